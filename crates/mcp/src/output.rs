//! Writing lines to standard output, from the runtime's thread or, for a ping, from a thread of its own.

use std::fs::File;
use std::io::{self, Write};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use rmcp::model::RequestId;
use rustix::event::{PollFd, PollFlags, poll};
use serde_json::json;
use soulfs_door::vfs::locked;

use crate::input::Share;

/// The output. Its clones write one whole line at a time.
#[derive(Clone)]
pub(crate) struct Output(Arc<Mutex<File>>);

impl Output {
    pub(crate) fn new(file: File) -> Self {
        Self(Arc::new(Mutex::new(file)))
    }

    /// Writes all of `line`. `before_waiting` is called whenever the client has yet to read what came before.
    pub(crate) fn write(&self, line: &[u8], before_waiting: impl Fn()) -> io::Result<()> {
        let mut file = self.0.try_lock().unwrap_or_else(|_| {
            before_waiting();
            locked(&self.0)
        });
        let mut rest = line;
        while !rest.is_empty() {
            match file.write(rest) {
                Ok(written) => rest = &rest[written..],
                Err(full) if full.kind() == io::ErrorKind::WouldBlock => {
                    before_waiting();
                    rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&*file, PollFlags::OUT)], None))?;
                }
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(())
    }
}

/// Answers pings out of turn. The reader does not write them itself, since it must go on while the output is full.
#[derive(Clone)]
pub(crate) struct Pongs {
    output: Output,
    /// Started by the first ping that needs it.
    writer: Arc<Mutex<Option<PongWriter>>>,
}

struct PongWriter {
    pings: Sender<(RequestId, Share)>,
    thread: JoinHandle<()>,
}

impl Pongs {
    pub(crate) fn new(output: Output) -> Self {
        Self { output, writer: Arc::default() }
    }

    /// Has the ping answered. It counts towards the backlog until then.
    pub(crate) fn answer(&self, id: RequestId, share: Share) {
        let mut writer = locked(&self.writer);
        if writer.is_none() {
            *writer = self.start_writer().ok();
        }
        match &*writer {
            Some(writer) => drop(writer.pings.send((id, share))),
            None => write_pong(&self.output, &id),
        }
    }

    /// Waits until every ping so far has been answered.
    pub(crate) fn finish(&self) {
        let writer = locked(&self.writer).take();
        if let Some(PongWriter { pings, thread }) = writer {
            drop(pings);
            let _ = thread.join();
        }
    }

    fn start_writer(&self) -> io::Result<PongWriter> {
        let (pings, waiting) = mpsc::channel();
        let output = self.output.clone();
        let thread = std::thread::Builder::new().spawn(move || {
            for (id, _share) in waiting {
                write_pong(&output, &id);
            }
        })?;
        Ok(PongWriter { pings, thread })
    }
}

/// If the output has broken, the transport finds that out with its own next line.
fn write_pong(output: &Output, id: &RequestId) {
    let line = format!("{}\n", json!({ "jsonrpc": "2.0", "id": id, "result": {} }));
    let _ = output.write(line.as_bytes(), || {});
}
