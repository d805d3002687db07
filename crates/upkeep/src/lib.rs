//! The owner's care of a home: import, export, backup, changing its store, renaming and removing vaults, redaction,
//! the probe and the doctor.
//!
//! This crate is internal to soulfs and may change in any release; embedders use `soulfs-door`.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod backup;
mod connect;
mod credentials;
mod doctor;
mod export;
mod import;
mod migrate;
pub mod peers;
mod permissions;
mod probe;
mod redact;
mod unfinished;
mod vaults;

pub use backup::{BackedUp, Restored, back_up, restore_backup};
pub use connect::connect;
pub use doctor::{Diagnosis, check_identities, doctor, repair};
pub use export::export;
pub use import::{ImportOptions, ImportReport, ImportSource, Remark, ScanOptions, check_before_create, import};
pub use migrate::{MigrateOptions, Migration, migrate};
pub use permissions::check_permissions;
pub use probe::{Probed, harnesses_of, probe};
pub use redact::redact;
pub use vaults::alter_vault;
