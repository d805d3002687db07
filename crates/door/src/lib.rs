//! The way into a soulfs home: its record, its store, and the identities in it.
//!
//! This crate re-exports everything else that an embedder needs.
//!
//! ```
//! use soulfs_door::{Change, Door, DoorOptions, IdentityRequest, Request, StoreChoice};
//!
//! # let scratch = tempfile::tempdir().unwrap();
//! # let home = scratch.path().join("home");
//! let door = Door::create(&home, &StoreChoice::default(), &DoorOptions::default())?;
//! let vault = door.vault();
//! vault.create_soul(&Request::new("me")?, &"ada".parse()?)?;
//! let memory = Change::append_on_new_line("soul://ada/MEMORY.md".parse()?, "- Deploys are on Tuesdays.\n");
//! vault.write_batch(&Request::new("me")?, &[memory])?;
//!
//! assert!(door.bundle(&IdentityRequest::default())?.text.contains("Deploys are on Tuesdays."));
//! # Ok::<(), soulfs_door::Error>(())
//! ```

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod bundles;
mod connect;
mod current;
mod doctor;
mod door;
mod export;
mod fence;
mod files;
mod import;
mod links;
mod migrate;
mod namespace;
mod note_names;
mod permissions;
mod probe;
mod record;
mod search;
mod secrets;
mod store;
mod surroundings;
mod tokens;

pub use connect::StoreAddress;
pub use doctor::Diagnosis;
pub use door::{Door, DoorOptions, StoreChoice};
#[doc(hidden)]
pub use fence::absolute;
pub use fence::{Footprint, PathRelation};
pub use import::{ImportOptions, ImportReport, ImportSource, Remark};
pub use links::Links;
pub use migrate::{MigrateOptions, Migration};
#[doc(hidden)]
pub use namespace::scripts;
pub use namespace::{MountSpec, Namespace, NamespaceOptions};
pub use probe::Probed;
pub use soulfs_bundle::{Bundle, Card};
#[doc(hidden)]
pub use soulfs_gate as gate;
pub use soulfs_host::{Host, regex_engine};
pub use soulfs_search::links::{AffectedLinks, Link, LinkKind, Moved, NoteLinks};
#[doc(hidden)]
pub use soulfs_search::links::{parse_moves, written_links};
pub use soulfs_search::{SearchHit, SearchQuery};
#[doc(hidden)]
pub use soulfs_stores::disk::{allow_open_files, sync};
pub use soulfs_vault::{
    Accepted, Capabilities, Capability, Change, Confirmation, Document, Event, Events, Expect, Held, HeldKind,
    HeldVersions, HistoryEntry, Identity, IdentityRequest, Note, NoteChange, NoteId, NoteStat, Omission, Receipt,
    Request, Reversal, Revision, RevisionPrefix, UndoTarget, Vault, VaultBackend, VaultName, Warnings, limits,
};
#[doc(hidden)]
pub use soulfs_vault::{ChangeFields, Outline, Sides, diff, offline_notice, wire};
/// The virtual filesystem.
pub use soulfs_vfs as vfs;
pub use soulfs_vfs::{Detail, Error, ErrorCode, LineRange, Result, decode_text};
pub use store::{StoreInfo, StoreKind};
#[doc(hidden)]
pub use surroundings::{GateOptions, open_gate, working_folder};
#[doc(hidden)]
pub use tokens::{Rights, Token, new_secret};
