//! A soulfs home: its record, its fence, its secrets and tokens, and the store that is current.
//!
//! This crate is internal to soulfs and may change in any release; embedders use `soulfs-door`.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod address;
mod attempt;
pub mod copies;
mod current;
mod erasures;
mod fence;
pub mod files;
mod home;
mod note_names;
pub mod paths;
mod peer;
mod record;
pub mod redactions;
mod secrets;
mod store;
mod surroundings;
mod syncing;
mod tokens;

pub use address::StoreAddress;
pub use attempt::Attempt;
pub use current::{Generation, lock_home};
pub use fence::{Footprint, PathRelation};
pub use home::{DoorOptions, Home, StoreChoice, checked_home};
pub use peer::{PeerKind, SyncPeer};
pub use record::Record;
pub use store::{Location, Opened, StoreInfo, StoreKind};
pub use surroundings::{GateOptions, open_gate, surroundings, working_folder};
pub use syncing::{Occasion, Syncer, take_requests};
pub use tokens::{Keyring, Token, new_secret};
