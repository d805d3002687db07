use anyhow::Result;

use crate::bench::Bench;
use crate::row::Row;

pub(super) fn measure(_: &Bench) -> Result<Vec<Row>> {
    Ok(Vec::new())
}
