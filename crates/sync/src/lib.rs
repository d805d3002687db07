//! One sync engine for three kinds of peer: a git remote, a soulfs server and a plain folder.
//!
//! A peer has one line of batches for each vault. A round merges each new batch of the peer's into the local notes, and
//! then makes the peer's notes equal to them, with a compare-and-swap. `docs/convergence.md` argues why that is enough.
//!
//! This crate is internal to soulfs and may change in any release.
//!
//! # What a merge gives
//!
//! | Meanwhile, on two machines | Result | Listed |
//! |---|---|---|
//! | Both append, or both create the same note | Both texts, whole; identical ones once | |
//! | Different lines, or different front-matter keys | Merged | |
//! | One rewrites or tidies the note, one appends | The append lands on the new text | |
//! | One renames, one edits or appends | The change follows the rename | |
//! | Folders that differ only by case | Both get the spelling that sorts first | |
//! | The same line | Both versions stay, next to each other | Yes |
//! | One edits, one deletes | The edit stays | Yes |
//! | Two renames | The name that was synced first stays | Yes |
//! | Notes whose names differ only by case, a rename onto a new note, or bytes that are not text | The note that was synced first keeps the name, and the other gets a number: `a (2).md` | Yes |
//! | A merge would break an identity note | The valid one stays, and the other is held | Yes |
//!
//! A hand edit in the store's own folder is sent too. In a vault of over 2,000 notes, sync looks for those at most once
//! a minute.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod folder;
mod git;
mod holds;
mod joining;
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
pub use git::GitPeer;
pub use holds::Answer;
pub use link::{Link, LinkOutcome, Synced};
pub use peer::{Blob, Outgoing, Peer, PeerBatch, PeerChange, PeerContent, PeerLog};
pub use reconcile::{Reconciled, reconcile};
pub use round::Counts;
pub use server::ServerPeer;
pub use state::{LinkState, Trouble, VaultState};

/// The actor of the batches that sync itself makes.
const ACTOR: &str = "sync";
/// The actor of what was changed at a peer without soulfs.
const OUTSIDE: &str = "outside";
