//! Syncing with no daemon. Whoever wants a sync makes the file `wanted` and starts a process, which ends once that is gone.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use soulfs_stores::disk::Lock;
use soulfs_vault::storage::Wait;
use soulfs_vfs::Result;

use super::{Syncer, age_of, open_lock};
use crate::peer::sync_folder;

/// After a write, so that a burst of them is sent together.
const PAUSE: Duration = Duration::from_secs(1);
/// A request that nobody has taken for so long has lost its process. A prompt asks for a sync this often at most.
const STALE_AFTER: Duration = Duration::from_secs(60);

/// Why a sync is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// A conversation starts.
    Start,
    /// A conversation goes on.
    Prompt,
    /// A note has been written.
    Write,
}

impl Syncer {
    /// Has the peers that are not manual synced soon. It waits for nothing, and a failure is left to the next occasion.
    pub fn request(&self, occasion: Occasion) {
        let has_automatic = self.peers().iter().any(|peer| !peer.is_manual && !peer.is_folder());
        let Some(program) = self.program.as_ref().filter(|_| has_automatic) else { return };
        let (wanted, runner) = (sync_folder(&self.home).join("wanted"), sync_folder(&self.home).join("runner"));
        if occasion == Occasion::Prompt && age_of(&runner).is_some_and(|age| age < STALE_AFTER) {
            return;
        }
        if age_of(&wanted).is_some_and(|age| age >= STALE_AFTER) {
            let _ = fs::remove_file(&wanted);
        }
        let _ = fs::create_dir_all(sync_folder(&self.home));
        let Ok(mut file) = File::create_new(&wanted) else { return };
        if occasion == Occasion::Write {
            let _ = file.write_all(b"after a pause");
        }
        let mut command = Command::new(program);
        command.args(["sync", "--background", "--home"]).arg(&self.home).current_dir("/");
        // A harness waits for its hook's pipes to close.
        match command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
            // A server that lives on must not collect dead children.
            Ok(mut child) => drop(std::thread::Builder::new().spawn(move || child.wait())),
            Err(_) => drop(fs::remove_file(wanted)),
        }
    }
}

/// Does `sync` for as long as one is wanted in `home`.
pub fn take_requests(home: &Path, mut sync: impl FnMut() -> Result<()>) -> Result<()> {
    let (wanted, runner) = (sync_folder(home).join("wanted"), open_lock(&sync_folder(home).join("runner"))?);
    let _ = runner.set_modified(SystemTime::now());
    let _alone = Lock::exclusive(runner, Wait::Fully, "the background sync")?;
    while let Ok(request) = fs::metadata(&wanted) {
        if request.len() > 0 {
            std::thread::sleep(PAUSE);
        }
        if fs::remove_file(&wanted).is_err() {
            break;
        }
        sync()?;
    }
    Ok(())
}
