//! The groups of rows. To add one, write its file and list it here.

mod bulk;
mod card;
mod history;
mod import;
mod scale;
mod write;

use anyhow::Result;

use crate::bench::Bench;
use crate::row::Row;

type Measure = fn(&Bench) -> Result<Vec<Row>>;

/// Groups that use the library come last: they grow this process, and its children inherit its peak memory.
pub(crate) const GROUPS: &[(&str, Measure)] = &[
    ("card", card::measure),
    ("import", import::measure),
    ("bulk", bulk::measure),
    ("scale", scale::measure),
    ("write", write::measure),
    ("history", history::measure),
];
