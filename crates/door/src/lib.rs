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
mod door;
mod keeper;
mod links;
mod namespace;
mod search;
mod syncing;

/// Keeping a home in step with its peers.
#[doc(hidden)]
pub mod sync {
    pub use soulfs_home::{Occasion, PeerKind, SyncPeer, take_requests};
    pub use soulfs_sync::{Answer, Synced, VaultState};
    pub use soulfs_upkeep::peers::{add_peer, folder_place, git_place, remove_peer};
    pub use soulfs_vault::{ClashKind, Conflict};

    pub use crate::syncing::{PeerReport, PeerStatus, SyncOptions, VaultStatus};
}

pub use door::Door;
pub use links::Links;
pub use namespace::Namespace;
#[doc(hidden)]
pub use soulfs_bundle::changes_between;
pub use soulfs_bundle::{Bundle, Card};
#[doc(hidden)]
pub use soulfs_changes as changes;
#[doc(hidden)]
pub use soulfs_gate as gate;
pub use soulfs_home::{DoorOptions, Footprint, Home, PathRelation, StoreAddress, StoreChoice, StoreInfo, StoreKind};
#[doc(hidden)]
pub use soulfs_home::{GateOptions, Token, new_secret, open_gate, paths::absolute, working_folder};
pub use soulfs_host::{Host, regex_engine};
#[doc(hidden)]
pub use soulfs_links::written_links;
pub use soulfs_links::{AffectedLinks, Link, LinkKind, Moved, NoteLinks};
#[doc(hidden)]
pub use soulfs_memory as memory;
#[doc(hidden)]
pub use soulfs_operations::{self as operations, Rights};
pub use soulfs_search::{SearchHit, SearchPassage, SearchQuery};
#[doc(hidden)]
pub use soulfs_stores::disk::{allow_open_files, sync};
pub use soulfs_upkeep::{
    BackedUp, Diagnosis, ImportOptions, ImportReport, ImportSource, MigrateOptions, Migration, Probed, Remark,
    Restored, ScanOptions,
};
pub use soulfs_vault::{
    Accepted, BatchId, Capabilities, Capability, Change, Confirmation, Document, Event, Events, Expect, Held, HeldKind,
    HeldVersions, HistoryEntry, Identity, IdentityRequest, Note, NoteChange, NoteId, NoteStat, Omission, ProjectName,
    Receipt, Request, Reversal, Revision, RevisionPrefix, UndoTarget, Vault, VaultBackend, VaultName, Warnings, limits,
};
#[doc(hidden)]
pub use soulfs_vault::{MARKER, Outline, Sides, diff, json, offline_notice};
/// The virtual filesystem.
pub use soulfs_vfs as vfs;
pub use soulfs_vfs::{Detail, Error, ErrorCode, LineRange, Result, decode_text};
#[doc(hidden)]
pub use soulfs_workspace::{CutRead, OwnCall, Seen, TokenScope, by_identity, effect_on, patch, scripts};
pub use soulfs_workspace::{MountSpec, NamespaceOptions, Workspace};
