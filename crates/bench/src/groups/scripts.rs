use anyhow::Result;

use crate::bench::Bench;
use crate::row::Row;

pub(super) fn measure_shell(_: &Bench) -> Result<Vec<Row>> {
    Ok(Vec::new())
}

pub(super) fn measure_fanout(_: &Bench) -> Result<Vec<Row>> {
    Ok(Vec::new())
}
