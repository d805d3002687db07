//! Operations on notes, as data, and the one layer through which every caller runs them.
//!
//! An [`Operation`] is a serde type that declares its route, what it reads and writes, and its answer. [`Layer::run`]
//! authorises it for a [`Caller`], performs it here or sends it to the home's server, and filters the answer.
//!
//! This crate is internal to soulfs and may change in any release; embedders use `soulfs-door`.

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
