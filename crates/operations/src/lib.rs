//! Operations on notes, as data, and the one layer through which every caller runs them.
//!
//! An [`Operation`] is a serde type that declares its route, what it reads and writes, and its answer. [`Layer::run`]
//! authorises it for a [`Caller`], performs it here or sends it to the home's server, and filters the answer.
//!
//! This crate is internal to soulfs and may change in any release; embedders use `soulfs-door`.
//!
//! # Callers
//!
//! | Caller | Is authorised by | Is not shown |
//! |---|---|---|
//! | `Owner` | Nothing | |
//! | `Token` | Its rights | Vaults that it may not read |
//! | `Tool`: an agent over MCP | Its mounts and the policy, note by note | Notes that the policy denies or asks about |
//! | `Agent`: an agent in its shell | The hook, before the command starts | The same, and other souls' vaults |
//! | `MaybeAgent`: no agent shows, but the hook does not cover all that the command shows | The hook, if there is one | What is kept from any harness |
//!
//! The hook judges a `soulfs` command by a row of the gate's table, which `src/gate_rows.rs` makes from the command's
//! grammar and its operation's `ACT`. Answering a held change, import and export are no operations: only the owner does
//! them, on this machine.
//!
//! # Adding an operation
//!
//! | File | Add | If you forget |
//! |---|---|---|
//! | One of `notes`, `history`, `finding` and `links` in `crates/operations/src` | The type with its `Message` and its `Operation`, and its entry in `all` | It does not compile, or `every_operation_is_listed` fails |
//! | `src/args/notes.rs` | The command, its line in `acts_of`, and its arm in `relaying` | It does not compile, or a test of `gate_rows` fails |
//! | `src/commands/notes.rs` | Build it, `context.run` it, print the answer | It does not compile |
//! | `crates/mcp/src/catalog.rs` | The tool's description, if agents need a tool | Clients are not offered it |
//! | `crates/mcp/src/tools/notes.rs` | Build it, run it, word the reply | The tool's row in `denied_notes.txt` fails |
//!
//! The route, its OpenAPI, a token's rights, the remote client and the gate's row follow from the first two, and the
//! console's endpoints can `run` it. Tests then ask for new snapshots, and for a row in
//! `tests/cli/harness/denied_notes.txt`, which fails if the answer's `filter` lets a denied note through.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod act;
mod agent;
mod caller;
mod finding;
mod history;
mod layer;
mod links;
mod moving;
mod moving_across;
mod notes;
mod remote;
mod rights;
mod syncing;
mod trail;
mod upkeep;

pub use act::{Act, ActTarget, Need};
pub use agent::{Agent, MaybeAgent};
pub use caller::Caller;
pub use finding::*;
pub use history::*;
pub use layer::{FromOperation, Layer, Operation, Site};
pub use links::*;
pub use notes::*;
pub use remote::{ERASED_HEADER, RemoteStore, ServerUrl};
pub use rights::Rights;
pub use soulfs_search::{Recalled, RecalledPassage};
pub use soulfs_vault::messages::*;
pub use trail::{or_none, trail_of};
pub use upkeep::*;

/// Every operation, as a `T` each. The server makes its routes and its OpenAPI document from this.
pub fn all<T: FromOperation>() -> impl Iterator<Item = T> {
    [notes::all(), finding::all(), history::all(), links::all(), upkeep::all(), syncing::all()].into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    impl FromOperation for String {
        fn of<O: Operation>() -> Self {
            std::any::type_name::<O>().rsplit("::").next().unwrap().to_owned()
        }
    }

    /// One that is left out would have no route, and so fail on a remote home.
    #[test]
    fn every_operation_is_listed() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap();
        let source: String = files.filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok()).collect();
        let implemented =
            source.lines().filter_map(|line| line.strip_prefix("impl Operation for ")?.strip_suffix(" {"));
        let (mut implemented, mut listed) = (Vec::from_iter(implemented), Vec::from_iter(all::<String>()));
        implemented.sort_unstable();
        listed.sort_unstable();
        assert_eq!(implemented, listed);
    }
}
