//! JSON-RPC lines on standard input and output.
//!
//! The SDK's own transport runs requests side by side and gives up on those still queued when the input ends. This
//! one hands over a request only once the last has been answered, and answers a malformed line itself.

mod line;

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ErrorCode, JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerRequest,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use rustix::fs::OFlags;
use serde_json::json;
use tokio::sync::mpsc;

use crate::input::{Incoming, Input, Queued, Ticket};
use crate::output::{Output, Pongs};

/// Ends a call that was cancelled in time. The protocol wants no answer to it, so this is never sent.
pub(crate) const CANCELLED: ErrorCode = ErrorCode(-32800);

pub(crate) struct Stdio {
    pub(crate) reader: Input,
    input: mpsc::UnboundedReceiver<Queued>,
    output: Output,
    pongs: Pongs,
    /// As they were, if the output has been made not to block.
    output_flags: Option<OFlags>,
    waiting: VecDeque<Queued>,
    answering: Option<Ticket>,
    /// The question that the call under way has put to the person.
    prompt: Option<RequestId>,
    has_asked: bool,
    input_ended: bool,
}

impl Stdio {
    pub(crate) fn start() -> io::Result<Self> {
        let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let (queue, input) = mpsc::unbounded_channel();
        // Only a pipe or a socket of its own may be made not to block: a terminal, or one socket for both directions,
        // shares that with others.
        let (out, inp) = (stdout.metadata()?, stdin.metadata()?);
        let is_own = (out.file_type().is_fifo() || out.file_type().is_socket()) && out.ino() != inp.ino();
        let output_flags = is_own.then(|| rustix::fs::fcntl_getfl(&stdout)).transpose()?;
        let output = Output::new(stdout);
        let pongs = Pongs::new(output.clone());
        let reader = Input::new(stdin, queue, pongs.clone());
        match output_flags {
            Some(flags) => rustix::fs::fcntl_setfl(io::stdout(), flags | OFlags::NONBLOCK)?,
            None => reader.hand_to_thread(),
        }
        Ok(Self {
            reader,
            input,
            output,
            pongs,
            output_flags,
            waiting: VecDeque::new(),
            answering: None,
            prompt: None,
            has_asked: false,
            input_ended: false,
        })
    }

    fn write(&self, line: serde_json::Result<Vec<u8>>) -> io::Result<()> {
        self.output.write(&line?, || self.reader.hand_to_thread())
    }

    /// Queues what has arrived, or gives it back if it must not wait its turn.
    fn sort(&mut self, arrived: Queued) -> Option<ClientJsonRpcMessage> {
        match arrived.incoming {
            Incoming::Message(answer) if matches!(*answer, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)) => {
                return self.has_asked.then_some(*answer);
            }
            // It took effect as it was read.
            Incoming::Message(ref message) if is_cancellation(message) => {
                self.waiting.retain(|other| !is_cancelled(other.ticket.as_ref()));
            }
            _ => self.waiting.push_back(arrived),
        }
        None
    }

    /// Ends an open prompt that nobody will answer, by answering it in the client's place.
    fn abandon_prompt(&mut self) -> Option<ClientJsonRpcMessage> {
        let is_call_cancelled = is_cancelled(self.answering.as_ref());
        let prompt = self.prompt.take_if(|_| is_call_cancelled || self.input_ended)?;
        if is_call_cancelled {
            // So that the client takes the question off the screen.
            let params = json!({ "requestId": prompt, "reason": "the call that asked was cancelled" });
            let notice = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params });
            let _ = self.write(line::plain(&notice));
        }
        Some(JsonRpcMessage::error(ErrorData::internal_error("the prompt was abandoned", None), Some(prompt)))
    }
}

fn is_cancellation(message: &ClientJsonRpcMessage) -> bool {
    let JsonRpcMessage::Notification(message) = message else { return false };
    matches!(message.notification, ClientNotification::CancelledNotification(_))
}

fn is_cancelled(ticket: Option<&Ticket>) -> bool {
    ticket.is_some_and(|ticket| ticket.cancellation.is_cancelled())
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match message {
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => (self.answering, self.prompt) = (None, None),
            JsonRpcMessage::Request(ref asking) => {
                if matches!(asking.request, ServerRequest::ElicitRequest(_)) {
                    self.prompt = Some(asking.id.clone());
                }
                self.has_asked = true;
                self.reader.hand_to_thread();
            }
            JsonRpcMessage::Notification(_) => {}
        }
        if matches!(&message, JsonRpcMessage::Error(failure) if failure.error.code == CANCELLED) {
            return std::future::ready(Ok(()));
        }
        let written = self.write(line::of(message));
        // Nobody would learn the outcome of further calls.
        if written.is_err() {
            self.reader.close();
            self.input.close();
            while self.input.try_recv().is_ok() {}
            self.waiting.clear();
        }
        std::future::ready(written)
    }

    /// The SDK drops this future to send, and then asks again, which is what ends a wait for an answer.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(answer) = self.abandon_prompt() {
                return Some(answer);
            }
            let arrived = match self.input.try_recv() {
                Ok(incoming) => Some(incoming),
                Err(_)
                    if self.answering.is_none()
                        && let Some(next) = self.waiting.pop_front() =>
                {
                    self.answering = next.ticket;
                    match next.incoming {
                        Incoming::Message(message) => return Some(*message),
                        Incoming::Malformed(answer) => self.write(line::plain(&answer)).ok()?,
                    }
                    continue;
                }
                Err(_) if self.input_ended && self.answering.is_some() => std::future::pending().await,
                Err(_) if self.input_ended => return None,
                Err(_) => self.input.recv().await,
            };
            self.input_ended = arrived.is_none();
            if let Some(urgent) = arrived.and_then(|incoming| self.sort(incoming)) {
                return Some(urgent);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Stdio {
    fn drop(&mut self) {
        self.reader.close();
        self.pongs.finish();
        if let Some(flags) = self.output_flags {
            let _ = rustix::fs::fcntl_setfl(io::stdout(), flags);
        }
    }
}
