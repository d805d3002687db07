//! Failing closed. Status 2 with a reason on stderr is the one refusal that every harness honours.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Write};
use std::panic::AssertUnwindSafe;
use std::sync::Mutex;
use std::time::Duration;
use std::{panic, process, thread};

use soulfs_door::gate::Verdict;
use soulfs_harness::{Harness, Ruling};

/// Half of the time after which a harness gives up on a hook and runs the tool.
const PATIENCE: Duration = Duration::from_secs(30);

thread_local! {
    static SURVIVES_PANIC: Cell<bool> = const { Cell::new(false) };
}

/// The harness that waits for this process.
static WAITING: Mutex<Option<&Harness>> = Mutex::new(None);

/// Refuses the call because the hook itself has failed.
pub fn block(why: impl Display) -> ! {
    let reason = format!("soulfs blocked this because its hook failed: {why}");
    let _ = writeln!(io::stderr(), "{reason}");
    let waiting = WAITING.lock().ok().and_then(|waiting| *waiting);
    if let Some(dialect) = waiting.map(|harness| &harness.dialect).filter(|dialect| !dialect.shows_stderr) {
        let denial = (dialect.reply)(Ruling { verdict: Verdict::Deny, reason: &reason, is_built_in: true });
        let _ = io::stdout().write_all(denial.map(dialect.print).unwrap_or_default().as_bytes());
    }
    process::exit(2)
}

/// From now on a failure is told in the words of `harness`.
pub(crate) fn word_failures_for(harness: &'static Harness) {
    if let Ok(mut waiting) = WAITING.lock() {
        *waiting = Some(harness);
    }
}

/// From now on a panic blocks, and so does a hang where the harness cannot be told to block on one.
pub fn block_on_failure(harness: &'static Harness) {
    word_failures_for(harness);
    panic::set_hook(Box::new(|panic| {
        if !SURVIVES_PANIC.get() {
            block(format_args!("it {panic}\nhint: this is a bug; please report it"));
        }
    }));
    if harness.dialect.passes_on_timeout {
        thread::spawn(|| {
            thread::sleep(PATIENCE);
            block(format_args!("it had no answer after {PATIENCE:?}\nhint: run `soulfs doctor`"))
        });
    }
}

/// Does `work`, on which no verdict rests. `None` if it panics.
pub(crate) fn surviving_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    SURVIVES_PANIC.set(true);
    let done = panic::catch_unwind(AssertUnwindSafe(work));
    SURVIVES_PANIC.set(false);
    done.ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_blocks_with_a_reason() {
        if std::env::var_os("PANIC_HERE").is_some() {
            block_on_failure(Harness::ALL[0]);
            assert_eq!(surviving_panic(|| -> u8 { panic!("to be survived") }), None);
            panic!("on purpose");
        }
        let mut again = process::Command::new(std::env::current_exe().unwrap());
        let ran = again.args(["a_panic_blocks_with_a_reason", "--nocapture"]).env("PANIC_HERE", "").output().unwrap();
        let said = String::from_utf8_lossy(&ran.stderr);
        assert!(
            ran.status.code() == Some(2) && said.contains("soulfs blocked") && said.contains("on purpose"),
            "{said}"
        );
    }
}
