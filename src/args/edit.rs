//! The grammar of `edit`: which part of a note, and what is done to it.

use clap::{ArgGroup, Args};

#[derive(Args)]
#[command(group = ArgGroup::new("part").args(["old", "section", "key"]).required(true))]
#[command(group = ArgGroup::new("action").args(["new", "append", "json_value", "remove"]).required(true))]
pub(crate) struct EditArgs {
    /// The exact text to replace, which must occur once
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) old: Option<String>,
    /// The section under this heading; if several have it, a path such as 'Plans > June'
    #[arg(long, value_name = "HEADING", allow_hyphen_values = true)]
    pub(crate) section: Option<String>,
    /// This top-level key of the front matter
    #[arg(long, allow_hyphen_values = true)]
    pub(crate) key: Option<String>,
    /// What takes the place of the text, of all that is below the heading, or of the key's value
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) new: Option<String>,
    /// Add these lines to the section
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["old", "key"])]
    pub(crate) append: Option<String>,
    /// Set the key to this JSON, such as '["tides", "ops"]'
    #[arg(long, value_name = "JSON", allow_hyphen_values = true, conflicts_with_all = ["old", "section"])]
    pub(crate) json_value: Option<String>,
    /// Remove the section with its heading, or the key
    #[arg(long, conflicts_with = "old")]
    pub(crate) remove: bool,
}
