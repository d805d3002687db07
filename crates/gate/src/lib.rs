//! The gate: one policy for soulfs's own file tools and for a harness's built-in ones.
//!
//! | Layer | Modules | Knows paths? |
//! |---|---|---|
//! | Gates turn a call into intents | `tools`, `shell`, `patch`, `files` | Yes; they build [`AccessPath`]s |
//! | The resolver adds built-in rules, the mode and approvals | `resolver` | Yes; one function unwraps them |
//! | Rules judge strings | the `soulfs-rules` crate | No |
//!
//! This crate is internal to soulfs and may change in any release.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod call;
mod config;
mod effects;
mod files;
mod finding;
mod gate;
mod hazard;
mod intent;
mod listing;
mod patch;
mod patience;
mod place;
mod plan;
mod policy;
mod preview;
mod query;
mod resolver;
mod setting;
mod shell;
mod state;
mod surroundings;
mod tools;

pub use call::{Asking, Call, Decision};
pub use config::{Section, TomlFile};
pub use effects::{EffectKind, Effects, FileEffect, Objection};
pub use files::FilePolicy;
pub use gate::Gate;
pub use listing::ListedRule;
pub use place::{PROJECT_POLICY, Project, SecondPaths, follow_links, is_folder_operand};
pub use policy::{Confine, POLICY_TEMPLATE, PolicyFile, PolicyImport, USER_POLICY};
pub use preview::{ChangeKind, Preview, ShownChange, Staged};
pub use query::Query;
pub use resolver::{
    AccessPath, KNOWN_FOLDERS, PRIVATE_FOLDERS, PROJECT_CHOICES, PathDenial, StagedVersions, denied_paths, git_folder,
    settle_index, tracked_names,
};
pub use shell::OwnRows;
pub use soulfs_harness::{Action, HARNESSES, Proposal};
pub use soulfs_rules::Verdict;
pub use state::{
    Approvals, CHANGES_FOLDER, GrantedVaults, Log, LogEntry, Question, Scope, Settings, Standing, mode_name, mode_named,
};
pub use surroundings::{NoteNames, Surroundings};
