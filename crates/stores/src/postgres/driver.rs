//! A connection's own runtime, which can be waited on and dropped from any thread, also inside another runtime.

use std::pin::pin;
use std::time::{Duration, Instant};

use soulfs_vfs::cancel::{self, Cancellation};
use soulfs_vfs::{Error, Result};
use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};

/// The runtime is there until this is dropped.
pub(super) struct Driver(Option<Runtime>);

impl Driver {
    pub(super) fn new() -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_io().enable_time().build();
        Ok(Self(Some(runtime.map_err(|cause| Error::io("connect to the database", &cause))?)))
    }

    fn runtime(&self) -> &Runtime {
        self.0.as_ref().expect("only a drop takes the runtime")
    }

    /// Lets `task` go on whenever something is waited for.
    pub(super) fn spawn(&self, task: impl Future<Output: Send> + Send + 'static) {
        self.runtime().spawn(task);
    }

    /// Waits for `work`. `None` if it takes longer than `patience`; an error if the caller's work is cancelled.
    pub(super) fn wait<T: Send>(&self, patience: Duration, work: impl Future<Output = T> + Send) -> Result<Option<T>> {
        let cancellation = Cancellation::current();
        self.block_on(async move {
            let started = Instant::now();
            let mut work = pin!(work);
            while started.elapsed() < patience {
                if let Ok(outcome) = tokio::time::timeout(cancel::TICK, &mut work).await {
                    return Ok(Some(outcome));
                }
                cancellation.check()?;
            }
            Ok(None)
        })?
    }

    /// Tokio panics if a thread that is running one runtime's tasks starts to run another's.
    fn block_on<T: Send>(&self, work: impl Future<Output = T> + Send) -> Result<T> {
        let run = || self.runtime().block_on(work);
        match Handle::try_current().map(|outer| outer.runtime_flavor()) {
            Err(_) => Ok(run()),
            // This costs nothing on a thread that is meant to block, as the HTTP server's are.
            Ok(RuntimeFlavor::MultiThread) => Ok(tokio::task::block_in_place(run)),
            Ok(_) => std::thread::scope(|scope| {
                let helper = std::thread::Builder::new()
                    .spawn_scoped(scope, run)
                    .map_err(|cause| Error::io("wait for the database", &cause))?;
                Ok(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            }),
        }
    }
}

impl Drop for Driver {
    /// A plain drop would panic inside another runtime, and wait for a name look-up that hangs.
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes a driver, waits on its timer and drops it.
    fn use_a_driver() {
        let slept =
            Driver::new().unwrap().wait(Duration::from_secs(60), async { tokio::time::sleep(cancel::TICK).await });
        assert_eq!(slept.unwrap(), Some(()));
    }

    #[test]
    fn it_works_on_every_thread_of_another_runtime() {
        for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
            builder.build().unwrap().block_on(async {
                use_a_driver();
                tokio::spawn(async { use_a_driver() }).await.unwrap();
                tokio::task::spawn_blocking(use_a_driver).await.unwrap();
            });
        }
    }
}
