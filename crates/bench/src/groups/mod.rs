//! The groups of rows. To add one, write its file and list it here.

mod bulk;
mod card;
mod changes;
mod checks;
mod console;
mod exec;
mod grep;
mod growth;
mod history;
mod hook;
mod host_write;
mod import;
mod lost;
mod mcp;
mod postgres;
mod reach;
mod recall;
mod resident;
mod scale;
mod scripts;
mod search;
mod sync;
mod vfs;
mod write;

use anyhow::Result;

use crate::bench::Bench;
use crate::row::Row;

type Measure = fn(&Bench) -> Result<Vec<Row>>;

/// Groups that use the library come last: they grow this process, and its children inherit its peak memory.
pub(crate) const GROUPS: &[(&str, Measure)] = &[
    ("card", card::measure),
    ("hook", hook::measure),
    ("reach", reach::measure),
    ("changes", changes::measure),
    ("exec", exec::measure),
    ("sh", scripts::measure_shell),
    ("mcp", mcp::measure),
    ("lost", lost::measure),
    ("host-write", host_write::measure),
    ("write", write::measure),
    ("grep", grep::measure),
    ("search", search::measure),
    ("recall", recall::measure),
    ("resident", resident::measure),
    ("import", import::measure),
    ("sync", sync::measure),
    ("bulk", bulk::measure),
    ("scale", scale::measure),
    ("console", console::measure),
    ("vfs", vfs::measure),
    ("fanout", scripts::measure_fanout),
    ("postgres", postgres::measure),
    ("history", history::measure),
    ("growth", growth::measure),
    ("checks", checks::measure),
];
