//! A soul's memory in each project: which project a folder is, saving and forgetting a line, staying small, and
//! taking in what a harness has kept by itself.
//!
//! A memory is one line of an ordinary note. Everything here reads and writes through the layer of operations, so the
//! caller's rights hold, and it works on every store.
//!
//! This crate is internal to soulfs and may change in any release; embedders use `soulfs-door`.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod adopting;
mod briefing;
mod choices;
mod crowding;
mod entry;
mod forgetting;
mod guarding;
mod memory;
mod project;
mod remembering;
mod sheet;
mod taking_in;
mod tidying;

pub use adopting::{Renaming, bring_notes_along, notes_of, take_notes};
pub use briefing::Briefing;
pub use choices::{ProjectChoice, ProjectChoices};
pub use crowding::{Crowding, crowded_identities};
pub use forgetting::Forgotten;
pub use memory::{Memory, MemoryLine, MemoryScope};
pub use project::KnownProject;
pub use remembering::Remembered;
pub use taking_in::{
    Belongings, Intake, OwnNote, ProjectMemory, catch_up, follow_soul, give_back, keep_erased, leave_out_repeats,
    own_files_holding, own_files_of, take_in,
};
pub use tidying::{Tidied, TidyOptions};
