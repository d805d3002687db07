//! `soulfs search`: what it finds, how it ranks, and that its index is never behind.

mod finding;
mod freshness;
mod quality;

use serde_json::Value;

use crate::fixtures::column;
use crate::support::Scratch;

impl Scratch {
    /// The hits for a query, with these other arguments.
    #[track_caller]
    pub(crate) fn hits(&self, query: &str, options: &[&str]) -> Value {
        self.run(&[&["search", query, "--json"], options].concat()).json()["hits"].take()
    }

    /// The ids of the hits, best first, with those of `ada` as bare paths.
    #[track_caller]
    pub(crate) fn found(&self, query: &str, options: &[&str]) -> Vec<String> {
        column(&self.hits(query, options), "id").iter().map(|id| id.replace("soul://ada/", "")).collect()
    }
}

pub(crate) const NONE: [&str; 0] = [];
