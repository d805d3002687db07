//! `soulfs links`, and moves that keep links whole.

mod attachments;
mod beside_a_writer;
mod dialects;
mod finding;
mod moving;
mod random;

use serde_json::Value;

use crate::support::Scratch;

impl Scratch {
    fn links_of(&self, path: &str) -> Value {
        self.run(&["links", &format!("soul://ada/{path}"), "--json"]).json()
    }

    /// Where each link of a note leads, within `ada`; `-` for a broken one.
    fn targets_of(&self, path: &str) -> Vec<String> {
        let target = |link: &Value| link["target"].as_str().unwrap_or("-").replace("soul://ada/", "");
        self.links_of(path)["outgoing"].as_array().unwrap().iter().map(target).collect()
    }
}
