//! JSON-RPC lines on standard input and output.
//!
//! The SDK's own transport runs requests side by side and gives up on those still queued when the input ends. This
//! one hands over a request only once the last has been answered, and answers a malformed line itself.

mod line;

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerRequest,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::OFlags;
use tokio::sync::mpsc;

use crate::input::{Incoming, Input, Queued, request_id};

pub(crate) struct Stdio {
    pub(crate) reader: Input,
    input: mpsc::UnboundedReceiver<Queued>,
    output: File,
    /// As they were, if the output has been made not to block.
    output_flags: Option<OFlags>,
    waiting: VecDeque<Queued>,
    answering: Option<RequestId>,
    /// The question that the call under way has put to the person.
    prompt: Option<RequestId>,
    has_asked: bool,
    input_ended: bool,
}

impl Stdio {
    pub(crate) fn start() -> io::Result<Self> {
        let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let (sender, input) = mpsc::unbounded_channel();
        // Only a pipe or a socket of its own may be made not to block: a terminal, or one socket for both directions,
        // shares that with others.
        let (out, inp) = (output.metadata()?, stdin.metadata()?);
        let is_own = (out.file_type().is_fifo() || out.file_type().is_socket()) && out.ino() != inp.ino();
        let output_flags = is_own.then(|| rustix::fs::fcntl_getfl(&output)).transpose()?;
        let reader = Input::new(stdin, sender);
        match output_flags {
            Some(flags) => rustix::fs::fcntl_setfl(&output, flags | OFlags::NONBLOCK)?,
            None => reader.hand_to_thread(),
        }
        let waiting = VecDeque::new();
        Ok(Self {
            reader,
            input,
            output,
            output_flags,
            waiting,
            answering: None,
            prompt: None,
            has_asked: false,
            input_ended: false,
        })
    }

    fn write(&mut self, line: serde_json::Result<Vec<u8>>) -> io::Result<()> {
        let mut rest = &line?[..];
        while !rest.is_empty() {
            match self.output.write(rest) {
                Ok(written) => rest = &rest[written..],
                Err(full) if full.kind() == io::ErrorKind::WouldBlock => {
                    self.reader.hand_to_thread();
                    rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&self.output, PollFlags::OUT)], None))?;
                }
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(())
    }

    /// Queues what has arrived, or gives it back if it must not wait its turn.
    fn sort(&mut self, (incoming, share): Queued) -> Option<ClientJsonRpcMessage> {
        match incoming {
            Incoming::Message(message) => match *message {
                answer @ (JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)) => {
                    return self.has_asked.then_some(answer);
                }
                // A call that has begun is carried through, so only one that still waits can be cancelled.
                JsonRpcMessage::Notification(ref it)
                    if let ClientNotification::CancelledNotification(cancel) = &it.notification =>
                {
                    self.waiting.retain(|(other, _)| {
                        request_id(other).is_none_or(|id| Some(id) != cancel.params.request_id.as_ref())
                    });
                    if cancel.params.request_id == self.answering {
                        return self.abandon_prompt();
                    }
                }
                _ => self.waiting.push_back((Incoming::Message(message), share)),
            },
            malformed => self.waiting.push_back((malformed, share)),
        }
        None
    }

    /// Answers an open prompt in the client's place, since nobody else will.
    fn abandon_prompt(&mut self) -> Option<ClientJsonRpcMessage> {
        let error = |id| JsonRpcMessage::error(ErrorData::internal_error("the prompt was abandoned", None), Some(id));
        self.prompt.take().map(error)
    }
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
            let arrived = match self.input.try_recv() {
                Ok(incoming) => Some(incoming),
                Err(_)
                    if self.answering.is_none()
                        && let Some((next, _)) = self.waiting.pop_front() =>
                {
                    self.answering = request_id(&next).cloned();
                    match next {
                        Incoming::Message(message) => return Some(*message),
                        Incoming::Malformed(answer) => self.write(line::plain(&answer)).ok()?,
                    }
                    continue;
                }
                Err(_) if self.input_ended && self.prompt.is_some() => return self.abandon_prompt(),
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
        if let Some(flags) = self.output_flags {
            let _ = rustix::fs::fcntl_setfl(&self.output, flags);
        }
    }
}
