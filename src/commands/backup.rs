//! `backup`, and its restore.

use std::path::Path;

use serde_json::json;
use soulfs_door::{Door, Result, absolute};

use crate::args::upkeep::{BackupArgs, BackupCommand};
use crate::context::Context;
use crate::output::{self, counted, one_line};

pub(super) fn run(context: &Context, BackupArgs { dir, command }: BackupArgs) -> Result<()> {
    match command {
        Some(BackupCommand::Restore { dir, replace }) => restore(context, &dir, replace),
        None => back_up(context, &dir.unwrap_or_default()),
    }
}

fn back_up(context: &Context, dir: &Path) -> Result<()> {
    let (backed_up, dir) = (context.door()?.back_up(dir)?, absolute(dir)?);
    for line in &backed_up.left_out {
        output::warn(&one_line(&format!("not in the backup: {line}")));
    }
    let dir = dir.to_string_lossy();
    context.out.result(
        || json!({ "dir": dir, "files": backed_up.files, "bytes": backed_up.bytes, "left_out": backed_up.left_out }),
        || {
            let (files, megabytes) = (counted(backed_up.files, "file"), backed_up.bytes as f64 / 1e6);
            let caution =
                "It has every note and login, and the gate does not guard it: keep it out of your agents' reach.";
            format!("Backed up {files} ({megabytes:.1} MB) to {}.\n{caution}", one_line(&dir))
        },
    )
}

fn restore(context: &Context, dir: &Path, replace: bool) -> Result<()> {
    let restored = Door::restore_backup(dir, &context.home()?, replace)?;
    let door = context.door()?;
    let (store, vaults) = (door.store()?, door.vault().vaults()?);
    let notes_dir = store.notes_dir.unwrap_or_default();
    let (notes_dir, replaced) = (notes_dir.to_string_lossy(), restored.replaced.as_deref().map(Path::to_string_lossy));
    context.out.result(
        || json!({ "files": restored.files, "vaults": vaults, "notes_dir": notes_dir, "replaced": replaced }),
        || {
            let (vaults, kind) = (counted(vaults.len(), "vault"), store.kind.as_str());
            let mut text = format!("Restored {vaults}, in a {kind} store. The notes are in {}.\n", one_line(&notes_dir));
            if let Some(replaced) = &replaced {
                text += &format!("The home that was here is now {}, which the gate does not guard. Restart your agents, and delete it once you need it no more.\n", one_line(replaced));
            }
            text + "On a new machine, run `soulfs setup` to connect its harnesses."
        },
    )
}
