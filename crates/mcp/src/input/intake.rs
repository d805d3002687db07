//! What becomes of each message as soon as it is read: a cancellation takes effect, a ping that would have to wait is
//! answered, and the rest is queued.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use rmcp::model::{ClientNotification, ClientRequest, JsonRpcMessage, RequestId};
use soulfs_door::vfs::cancel::Cancellation;
use soulfs_door::vfs::locked;
use tokio::sync::mpsc::UnboundedSender;

use super::parse::Incoming;
use crate::output::Pongs;

/// About what a message takes once parsed, beyond its line.
pub(super) const MESSAGE_BYTES: usize = 2 << 10;

/// A message on its way to the transport.
pub(crate) struct Queued {
    pub(crate) incoming: Incoming,
    /// Only a request has one.
    pub(crate) ticket: Option<Ticket>,
    _share: Share,
}

/// The requests that have been read and not yet answered, oldest first.
#[derive(Default)]
struct Unanswered {
    requests: VecDeque<(u64, RequestId, Cancellation)>,
    tickets_issued: u64,
}

/// Keeps a request among those that can be cancelled, until it is dropped.
pub(crate) struct Ticket {
    pub(crate) cancellation: Cancellation,
    number: u64,
    unanswered: Arc<Mutex<Unanswered>>,
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let requests = &mut locked(&self.unanswered).requests;
        if let Some(position) = requests.iter().position(|(number, ..)| *number == self.number) {
            requests.remove(position);
        }
    }
}

/// The bytes that have been read and not yet handed over.
#[derive(Default)]
struct Backlog {
    bytes: Mutex<usize>,
    shrunk: Condvar,
}

/// A message's part of the backlog, given back however it leaves the queue.
pub(crate) struct Share {
    backlog: Arc<Backlog>,
    bytes: usize,
}

impl Drop for Share {
    fn drop(&mut self) {
        *locked(&self.backlog.bytes) -= self.bytes;
        self.backlog.shrunk.notify_one();
    }
}

pub(super) struct Intake {
    queue: UnboundedSender<Queued>,
    pongs: Pongs,
    unanswered: Arc<Mutex<Unanswered>>,
    backlog: Arc<Backlog>,
    /// Held back until [`hand_over`](Self::hand_over), so that a call which came with its cancellation never starts.
    taken: Vec<Queued>,
}

impl Intake {
    pub(super) fn new(queue: UnboundedSender<Queued>, pongs: Pongs) -> Self {
        Self { queue, pongs, unanswered: Arc::default(), backlog: Arc::default(), taken: Vec::new() }
    }

    /// Takes in a message whose line had `length` bytes.
    pub(super) fn take(&mut self, mut incoming: Incoming, length: usize) {
        let share = Share { backlog: Arc::clone(&self.backlog), bytes: length + MESSAGE_BYTES };
        *locked(&self.backlog.bytes) += share.bytes;
        let mut ticket = None;
        if let Incoming::Message(message) = &mut incoming {
            match &mut **message {
                JsonRpcMessage::Request(request) => {
                    if matches!(request.request, ClientRequest::PingRequest(_)) && self.unanswered_requests() > 0 {
                        return self.pongs.answer(request.id.clone(), share);
                    }
                    let issued = self.issue_ticket(request.id.clone());
                    if let ClientRequest::CallToolRequest(call) = &mut request.request {
                        call.extensions.insert(issued.cancellation.clone());
                    }
                    ticket = Some(issued);
                }
                JsonRpcMessage::Notification(message) => {
                    if let ClientNotification::CancelledNotification(cancel) = &message.notification {
                        self.cancel(cancel.params.request_id.as_ref());
                    }
                }
                JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => {}
            }
        }
        self.taken.push(Queued { incoming, ticket, _share: share });
    }

    /// Queues all that has been taken in. `false` if nobody listens any more.
    pub(super) fn hand_over(&mut self) -> bool {
        self.taken.drain(..).all(|message| self.queue.send(message).is_ok())
    }

    /// Whether anything waits for [`hand_over`](Self::hand_over).
    pub(super) fn holds_messages(&self) -> bool {
        !self.taken.is_empty()
    }

    pub(super) fn unanswered_requests(&self) -> usize {
        locked(&self.unanswered).requests.len()
    }

    /// Waits until fewer than `limit` bytes are queued.
    pub(super) fn wait_for_room(&self, limit: usize) {
        let waited = self.backlog.shrunk.wait_while(locked(&self.backlog.bytes), |bytes| *bytes >= limit);
        drop(waited.unwrap_or_else(PoisonError::into_inner));
    }

    fn issue_ticket(&self, id: RequestId) -> Ticket {
        let cancellation = Cancellation::default();
        let mut unanswered = locked(&self.unanswered);
        unanswered.tickets_issued += 1;
        let number = unanswered.tickets_issued;
        unanswered.requests.push_back((number, id, cancellation.clone()));
        Ticket { cancellation, number, unanswered: Arc::clone(&self.unanswered) }
    }

    fn cancel(&self, wanted: Option<&RequestId>) {
        for (_, id, cancellation) in &locked(&self.unanswered).requests {
            if Some(id) == wanted {
                cancellation.cancel();
            }
        }
    }
}
