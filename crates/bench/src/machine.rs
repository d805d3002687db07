//! What the figures were taken on.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::bench::Bench;
use crate::peers;
use crate::process::{command, output};

/// Fails if a peer is missing or the scratch space is not on a disk.
pub(crate) fn describe(bench: &Bench) -> Result<String> {
    let file_system = file_system(&bench.binary).unwrap_or_else(|| "unknown".into());
    ensure!(!["tmpfs", "ramfs"].contains(&&*file_system), "a sync costs nothing on {file_system}: give another --dir");
    let mut versions = vec![output(command(&bench.binary).arg("--version"))?.trim().to_owned()];
    versions.extend(peers::versions()?);
    Ok(format!(
        "- CPU: {}, {} cores\n- System: {}\n- File system: {file_system}\n- Versions: {}",
        cpu().unwrap_or_else(|| std::env::consts::ARCH.into()),
        std::thread::available_parallelism()?,
        output(command("uname").arg("-sr"))?.trim(),
        versions.join(", "),
    ))
}

fn cpu() -> Option<String> {
    let info = fs::read_to_string("/proc/cpuinfo").ok()?;
    let (_, model) = info.lines().find(|line| line.starts_with("model name"))?.split_once(':')?;
    Some(model.trim().to_owned())
}

fn file_system(path: &Path) -> Option<String> {
    let table = output(command("df").arg("--output=fstype").arg(path)).ok()?;
    Some(table.lines().nth(1)?.trim().to_owned())
}
