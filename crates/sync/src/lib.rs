//! One sync engine for three kinds of peer: a git remote, a soulfs server and a plain folder.
//!
//! A peer has one line of batches for each vault. A round merges each new batch of the peer's into the local notes, and
//! then makes the peer's notes equal to them, with a compare-and-swap. `docs/convergence.md` argues why that is enough.
//!
//! This crate is internal to soulfs and may change in any release.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod folder;
mod git;
mod holds;
mod link;
mod local;
mod names;
mod peer;
mod peer_notes;
mod pull;
mod push;
mod reconcile;
mod redacting;
mod round;
mod server;
mod state;

pub use folder::FolderPeer;
pub use git::{GitPeer, MIRROR};
pub use holds::Answer;
pub use link::{Link, LinkOutcome, Synced};
pub use peer::{Blob, Outgoing, Peer, PeerBatch, PeerChange, PeerContent, PeerLog};
pub use round::Counts;
pub use server::ServerPeer;
pub use state::{LinkState, Trouble, VaultState};

/// The actor of the batches that sync itself makes.
const ACTOR: &str = "sync";
/// The actor of what was changed at a peer without soulfs.
const OUTSIDE: &str = "outside";
