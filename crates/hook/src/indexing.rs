//! Bringing the search index up to date in the background, since no prompt can wait for that.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use soulfs_door::operations::{Caller, Recall};
use soulfs_door::{Door, VaultName, absolute};
use soulfs_harness::{AGENTS_FOLDER, Harness};

use crate::setup::Setup;

/// One that was started so recently is most likely still at work.
const PAUSE: Duration = Duration::from_secs(30);

/// Whether the first prompt of a conversation of `soul` would find the index too far behind.
pub(crate) fn is_index_behind(door: &Door, soul: &VaultName) -> bool {
    let is_local = door.vault().remote().is_none();
    let recall = Recall { vaults: vec![soul.clone()], ..Recall::default() };
    is_local && door.open_for(Caller::Owner).run(recall).is_ok_and(|recalled| recalled.is_behind)
}

/// Starts a search of every vault, which catches the index up and shows nothing to anyone.
pub(crate) fn index_in_background(setup: &Setup) {
    let home = setup.home.as_ref().ok().and_then(|home| absolute(home).ok());
    let Some((home, program)) = home.zip(setup.door.program.as_ref()) else { return };
    let stamp = home.join(AGENTS_FOLDER).join("indexing");
    let age = stamp.metadata().and_then(|meta| meta.modified()).ok().and_then(|time| time.elapsed().ok());
    if age.is_some_and(|age| age < PAUSE) {
        return;
    }
    let _ = fs::write(&stamp, std::process::id().to_string());
    let mut command = Command::new(program);
    command.args(["search", "", "--home"]).arg(&home).current_dir("/").env_remove("SOULFS_SOUL");
    for variable in Harness::ALL.iter().flat_map(|harness| harness.marks()) {
        command.env_remove(variable);
    }
    // A harness waits for its hook's pipes to close, and may end the hook's whole group.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    let _ = command.spawn();
}
