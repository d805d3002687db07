//! What `ls`, `stat`, `du` and `find` show of an entry: its room, its owners and its time.

use std::time::SystemTime;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::interpreter::Shell;
use crate::stop::{Result, unsupported};
use crate::tools::compute::dates;
use crate::{Kind, Stat};

/// The unit in which room on a disk is counted.
pub(super) const BLOCK_BYTES: u64 = 512;
/// How much room most file systems give at once.
const ALLOCATION_BYTES: u64 = 4096;
/// The layout of a time with all its digits, as `stat` shows it.
pub(super) const FULL_TIME: &[u8] = b"%Y-%m-%d %H:%M:%S.%N %z";

/// The room that an entry takes. One that lies on no disk is given what it would take on a common one.
pub(super) fn room(stat: &Stat) -> u64 {
    match (&stat.on_disk, stat.kind) {
        (Some(on_disk), _) => on_disk.blocks.saturating_mul(BLOCK_BYTES),
        (None, Kind::Folder) => ALLOCATION_BYTES,
        (None, _) => stat.size.div_ceil(ALLOCATION_BYTES).saturating_mul(ALLOCATION_BYTES),
    }
}

pub(super) fn links(stat: &Stat) -> u64 {
    stat.on_disk.as_ref().map_or(1, |on_disk| on_disk.links)
}

pub(super) fn user(stat: &Stat) -> u32 {
    stat.on_disk.as_ref().map_or_else(uzers::get_effective_uid, |on_disk| on_disk.user)
}

pub(super) fn group(stat: &Stat) -> u32 {
    stat.on_disk.as_ref().map_or_else(uzers::get_effective_gid, |on_disk| on_disk.group)
}

/// A size as `-h` shows it, rounded up: `512`, `4.0K`, `12M`.
pub(super) fn human_size(bytes: u64) -> String {
    if bytes < 1024 {
        return bytes.to_string();
    }
    let bytes = u128::from(bytes);
    let mut unit = 1;
    for letter in "KMGTPE".chars() {
        unit *= 1024;
        let (tenths, whole) = ((bytes * 10).div_ceil(unit), bytes.div_ceil(unit));
        if tenths < 100 {
            return format!("{}.{}{letter}", tenths / 10, tenths % 10);
        } else if whole < 1024 {
            return format!("{whole}{letter}");
        }
    }
    bytes.to_string()
}

/// `time` as `date +LAYOUT` writes it.
pub(crate) fn show_time(time: SystemTime, layout: &[u8], zone: &TimeZone) -> Result<Vec<u8>> {
    let time = Timestamp::try_from(time).map_err(|_| unsupported("a file's time past the year 9999"))?;
    dates::format(layout, &time.to_zoned_datetime(zone.clone()))
}

/// Refuses to go on if one of these variables, which change what the real command prints, is set.
pub(crate) fn check_unset(shell: &Shell, names: &[&str]) -> Result<()> {
    match names.iter().find(|name| shell.environment_variable(name).is_some()) {
        Some(name) => Err(unsupported(format!("`{}` with `{name}` set", shell.speaker()))),
        None => Ok(()),
    }
}
