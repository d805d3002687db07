//! The history of each project's files: who changed what, undoing it, and keeping agents off work that they have not seen.
//!
//! A **look** compares the disk with what was last seen there. Each call that may write has one look before it and one
//! after, so a difference is the work of a call that is open at that moment, and with none open it came from outside.
//! The differences of one call are its **step**.
//!
//! | Module | Job |
//! |---|---|
//! | `record` | What happens before and after a call: [`Recorder`] |
//! | `look` | Finding differences |
//! | `credit` | Whose they are |
//! | `moves`, `arrivals` | Which of them are one file that has moved, or has come from where no walk reaches |
//! | `unseen`, `conversation`, `seat` | Which of them an agent has not seen |
//! | `history`, `undo` | The verbs: [`History`] |
//! | `journal`, `contents`, `steps`, `calls` | One SQLite database for each project |
//!
//! A shadow git repository was turned down: it needs git, takes a nested repository for a link to a commit, and rewrites
//! its whole index for each call.
//!
//! This crate is internal to soulfs and may change in any release.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod arrivals;
mod calls;
mod clock;
mod contents;
mod conversation;
mod credit;
mod entry;
mod erasing;
mod fault;
mod histories;
mod history;
mod journal;
mod json;
mod look;
mod moves;
mod processes;
mod project;
mod record;
mod seat;
mod settings;
mod steps;
mod text;
mod tidy;
mod undo;
mod unseen;
mod viewer;

pub use calls::Author;
pub use credit::Explains;
pub use entry::{Entry, EntryKind};
pub use erasing::{Traces, traces_in_histories};
pub use history::{FileDiff, FileVersion, History, StepFilter};
pub use project::{ProjectHistory, projects};
pub use record::{CallEnd, Recorder, ToolUse};
pub use seat::Seat;
pub use settings::HistorySettings;
pub use steps::{Doubt, FileChange, OUTSIDE, Step};
pub use undo::{Clash, UndoChoice, UndoOptions, Undone};
pub use unseen::UNSEEN_WORK;
pub use viewer::Viewer;
