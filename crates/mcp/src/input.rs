//! Reading messages from standard input.
//!
//! While the client takes turns, the runtime's own thread reads whenever it has nothing to do, since waking a second
//! thread is a good part of a call's cost. Once the client gets ahead, or must be heard while something else waits, a
//! thread takes over for good. So a client that writes before it reads cannot block the server's writes.

mod intake;
mod lookout;
mod parse;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::{Arc, Mutex};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use soulfs_door::vfs::cancel::Cancellation;
use soulfs_door::vfs::locked;
use tokio::sync::mpsc::UnboundedSender;

use self::intake::Intake;
pub(crate) use self::intake::{Queued, Share, Ticket};
use self::lookout::Lookout;
pub(crate) use self::parse::Incoming;
use crate::output::Pongs;

/// Reading pauses while this much waits. Only a client that writes more before it reads any answer can block itself.
const BACKLOG_BYTES: usize = 256 << 20;

/// The input, and where its messages go.
struct LineSource {
    lines: BufReader<File>,
    intake: Intake,
}

impl LineSource {
    /// Waits for a message, and queues it with all that arrived together with it. `false` at the end of the input.
    fn read_some(&mut self) -> bool {
        let mut is_open = true;
        while is_open && !self.intake.holds_messages() {
            is_open = self.take_line();
        }
        self.take_buffered_lines();
        self.intake.hand_over() && is_open
    }

    fn take_line(&mut self) -> bool {
        let Ok(Some(line)) = parse::read_line(&mut self.lines) else { return false };
        if let Some(incoming) = line.incoming {
            self.intake.take(incoming, line.length);
        }
        true
    }

    fn take_buffered_lines(&mut self) {
        while self.lines.buffer().contains(&b'\n') {
            self.take_line();
        }
    }

    /// Queues the messages that have arrived, without waiting for any.
    fn catch_up(&mut self) {
        if self.lines.buffer().is_empty() && self.is_readable() && self.lines.fill_buf().is_ok() {
            self.take_buffered_lines();
            self.intake.hand_over();
        }
    }

    fn is_readable(&self) -> bool {
        let mut watched = [PollFd::new(self.lines.get_ref(), PollFlags::IN)];
        poll(&mut watched, Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
    }

    /// Whether the client has gone on sending while it waits for an answer.
    fn is_ahead(&self) -> bool {
        match self.intake.unanswered_requests() {
            0 => false,
            1 => !self.lines.buffer().is_empty(),
            _ => true,
        }
    }

    fn read_to_end(mut self, backlog_limit: usize) {
        loop {
            self.intake.wait_for_room(backlog_limit);
            let is_open = self.take_line();
            self.take_buffered_lines();
            if !self.intake.hand_over() || !is_open {
                return;
            }
        }
    }
}

/// The input, until it ends or a thread takes it over.
#[derive(Clone)]
pub(crate) struct Input {
    source: Arc<Mutex<Option<LineSource>>>,
    lookout: Arc<Lookout>,
}

impl Input {
    pub(crate) fn new(stdin: File, queue: UnboundedSender<Queued>, pongs: Pongs) -> Self {
        let source = LineSource { lines: BufReader::with_capacity(64 << 10, stdin), intake: Intake::new(queue, pongs) };
        Self { source: Arc::new(Mutex::new(Some(source))), lookout: Arc::default() }
    }

    /// Waits for at least one message and queues it.
    pub(crate) fn read_some(&self) {
        let mut slot = locked(&self.source);
        let Some(source) = &mut *slot else { return };
        if !source.read_some() {
            *slot = None;
        } else if source.is_ahead() {
            self.start_thread(slot.take());
        }
    }

    /// Does a call's work on this thread, while the client is still heard. `None` if it was cancelled in time.
    pub(crate) fn run_call<T>(&self, cancellation: &Cancellation, work: impl FnOnce() -> T) -> Option<T> {
        let input = self.clone();
        if !self.lookout.begin_call(move || input.hand_over_if_spoken_to()) {
            self.hand_to_thread();
        }
        let source = Arc::clone(&self.source);
        let catch_up = move || {
            if let Some(source) = &mut *locked(&source) {
                source.catch_up();
            }
        };
        let outcome = cancellation.run(catch_up, work);
        self.lookout.end_call();
        outcome
    }

    fn hand_over_if_spoken_to(&self) {
        // If it is locked, the runtime's thread is reading after all.
        let Ok(mut slot) = self.source.try_lock() else { return };
        if slot.as_ref().is_some_and(|source| source.is_readable() && source.intake.unanswered_requests() > 0) {
            self.start_thread(slot.take());
        }
    }

    pub(crate) fn hand_to_thread(&self) {
        let source = locked(&self.source).take();
        self.start_thread(source);
    }

    /// If no thread can be had, the input ends, and the client sees the server stop.
    fn start_thread(&self, source: Option<LineSource>) {
        if let Some(source) = source {
            self.lookout.dismiss();
            let _ = std::thread::Builder::new().spawn(move || source.read_to_end(BACKLOG_BYTES));
        }
    }

    pub(crate) fn close(&self) {
        self.lookout.dismiss();
        *locked(&self.source) = None;
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::fd::OwnedFd;

    use rmcp::model::JsonRpcMessage;
    use serde_json::json;
    use tokio::sync::mpsc::unbounded_channel;

    use super::intake::MESSAGE_BYTES;
    use super::*;
    use crate::output::Output;

    #[test]
    fn reading_pauses_at_the_limit_and_loses_nothing() {
        let (reader, mut writer) = std::io::pipe().unwrap();
        for id in 0..100 {
            writeln!(writer, "{}", json!({ "jsonrpc": "2.0", "id": id, "method": "tools/list" })).unwrap();
        }
        drop(writer);
        let (queue, mut queued) = unbounded_channel();
        let pongs = Pongs::new(Output::new(File::create("/dev/null").unwrap()));
        // With so small a buffer, no two lines arrive together.
        let lines = BufReader::with_capacity(1, File::from(OwnedFd::from(reader)));
        let source = LineSource { lines, intake: Intake::new(queue, pongs) };
        std::thread::spawn(move || source.read_to_end(10 * MESSAGE_BYTES));

        let held: Vec<_> = (0..10).map(|_| queued.blocking_recv().unwrap()).collect();
        std::thread::sleep(std::time::Duration::from_millis(100));
        assert!(queued.is_empty());
        drop(held);
        let id = |message: Queued| match &message.incoming {
            Incoming::Message(message) if let JsonRpcMessage::Request(request) = &**message => json!(request.id),
            _ => json!(null),
        };
        let rest: Vec<_> = std::iter::from_fn(|| queued.blocking_recv()).map(id).collect();
        assert_eq!(rest, (10..100).collect::<Vec<_>>());
    }
}
