//! Notes under `soul://` ids, and every rule about them.
//!
//! A [`Vault`] is one concrete type over a store's primitives ([`storage`]), so no store can override a rule and
//! conflict checks exist once. `soulfs-door` opens the `Vault` of a home.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod backend;
mod batch;
mod batch_id;
mod blame;
mod bodies;
mod capability;
mod confirmation;
mod conflicts;
mod credentials;
#[doc(hidden)]
pub mod diff;
mod draft;
mod erasure;
mod events;
mod fields;
mod fold;
mod front_matter;
mod held;
mod history;
mod id;
mod identity;
#[doc(hidden)]
pub mod json;
pub mod limits;
mod load_order;
mod merge;
mod moving;
mod new_soul;
mod options;
mod outside;
mod pages;
mod parts;
mod project;
mod remote;
mod removed;
#[doc(hidden)]
pub mod replica;
mod request;
mod restore;
mod revision;
mod revisions;
mod serving;
mod soul;
mod spelling;
#[doc(hidden)]
pub mod start_files;
pub mod storage;
mod undo;
mod vault;
mod warnings;
mod write;

pub use backend::VaultBackend;
pub use batch::{Change, Expect, NoteChange, Receipt};
pub use batch_id::BatchId;
pub use capability::{Capabilities, Capability};
pub use confirmation::Confirmation;
#[doc(hidden)]
pub use conflicts::{CONFLICTS, ClashKind, Conflict};
#[doc(hidden)]
pub use credentials::{Credential, credentials_in};
#[doc(hidden)]
pub use erasure::{Erasure, MARKER};
pub use events::{Event, Events};
#[doc(hidden)]
pub use front_matter::FrontMatter;
pub use front_matter::check_front_matter;
pub use held::{Accepted, Held, HeldKind, HeldVersions};
pub use history::HistoryEntry;
pub use id::{NoteId, VaultName};
pub use identity::{Document, Identity, IdentityRequest, Omission};
pub use options::{OutsideEdits, VaultOptions};
#[doc(hidden)]
pub use pages::{Outline, Sides};
pub use project::ProjectName;
#[doc(hidden)]
pub use removed::RemovedVault;
pub use request::Request;
pub use revision::{Revision, RevisionPrefix};
#[doc(hidden)]
pub use revisions::Stored;
pub use undo::{Reversal, UndoTarget};
pub use vault::{Note, NoteStat, Vault};
pub use warnings::Warnings;
#[doc(hidden)]
pub use warnings::offline_notice;

/// The operations that a [`Vault`] itself sends to a remote store, each declared beside the method that it stands for.
#[doc(hidden)]
pub mod messages {
    pub use crate::blame::{Blame, BlamedLine, ReadBlame};
    pub use crate::bodies::{BatchBody, Done, RehearseBatch, RequestBody, WriteBatch};
    pub use crate::conflicts::{Conflicts, ListConflicts};
    pub use crate::events::{EventPage, ReadEvents};
    pub use crate::held::{HeldChanges, ListHeld};
    pub use crate::history::{NoteHistory, ReadHistory, ReadNote};
    pub use crate::pages::{ReadSides, ReadTimeline, Timeline};
    pub use crate::remote::{Delivery, Message};
    pub use crate::restore::{PreviewRestore, Restore};
    pub use crate::undo::{PreviewUndo, Reversals, Undo};
}
