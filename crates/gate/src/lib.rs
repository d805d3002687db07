//! The gate: one policy for soulfs's own file tools and for a harness's built-in ones.
//!
//! | Layer | Modules | Knows paths? |
//! |---|---|---|
//! | Gates turn a call into intents | `tools`, `shell`, `patch`, `files` | Yes; they build [`AccessPath`]s |
//! | The resolver adds built-in rules, the mode and approvals | `resolver` | Yes; one function unwraps them |
//! | Rules judge strings | the `soulfs-rules` crate | No |
//!
//! This crate is internal to soulfs and may change in any release.
//!
//! # The road of a tool call
//!
//! 1. `hook` turns a payload into a `Call` of `Action`s, by the harness's description. Before a command or a call to
//!    our server it leaves word of the agent in the home (`harness/src/agent.rs`), where that process finds it. `mcp`
//!    instead runs the tool, and the namespace asks about each file.
//! 2. A gate (`gate/src/tools.rs`, `shell/`, `files.rs`) makes intents: a tool's or a command's text, or an
//!    `AccessPath`.
//! 3. The resolver unwraps each into strings, and puts them to the built-in rules, the mode and the policy files. The
//!    default rules (`resolver/defaults/`) judge what none of those speaks of. Only if a rule could match below a
//!    recursive call's folder does it look there (`resolver/look.rs`), or ask git for names (`git.rs`).
//! 4. The owner's answers apply (`state/waiver.rs`): a rejection denies, and otherwise an approval turns an `ask` into
//!    `allow`. Both compare **deeds**, which say what is done however it was spelled. The strictest finding is the
//!    verdict.
//! 5. A question that is left gets a `Preview` of what the call would do, and a digest of the files which that rests
//!    on.
//!
//! The gate also tells the call's `Effects`: the files that it shows, edits, replaces or discards, and the folders in
//! which it may write unseen. Unless a rule denies the call, `changes::Recorder` saves what those may touch, and gives
//! back `Objection`s, which join the findings before step 4. The hook after the call has it look again, and the
//! difference is the call's step. A change keeps the identity of its file, a hash of the inode and the birth time, by
//! which an undo and the guard follow a rename.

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
