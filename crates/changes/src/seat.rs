//! Knowing a client again after its server has restarted, when it names no conversation.
//!
//! Each running server of a client holds a **seat**: a locked file that says under which name its reading is kept. A new
//! server takes over the seat that is free. If several are, it cannot tell which was its own, and so has seen nothing.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use soulfs_gate::CHANGES_FOLDER;
use soulfs_vfs::FileLock;

use crate::calls::Author;
use crate::project::{make_private_folder, name_for};

/// A server that starts this long after the last call on its seat has a new conversation.
const LONGEST_PAUSE: Duration = Duration::from_secs(12 * 60 * 60);
const PATIENCE: Duration = Duration::from_secs(1);

/// A running server's claim to what the server before it had seen.
pub struct Seat {
    occupant: Occupant,
    lock: FileLock,
}

/// What a seat's file says.
#[derive(Serialize, Deserialize)]
struct Occupant {
    reader: String,
    began: SystemTime,
}

/// A seat that no server holds.
struct FreeSeat {
    file: PathBuf,
    occupant: Option<Occupant>,
    is_recent: bool,
}

impl Seat {
    /// Takes one of the seats of `client`, for the server that has `started` under the name `actor`.
    pub(crate) fn take(home: &Path, client: &str, actor: &str, started: SystemTime) -> io::Result<Self> {
        let folder = home.join(CHANGES_FOLDER).join("seats").join(name_for(client.as_bytes()));
        make_private_folder(&folder)?;
        let _choosing = FileLock::take(File::open(&folder)?, true, PATIENCE)?.ok_or(io::ErrorKind::TimedOut)?;
        let free = free_seats(&folder)?;
        let reader = match &free[..] {
            [FreeSeat { occupant: Some(only), .. }] => only.reader.clone(),
            _ => format!("seat of {actor}"),
        };
        let recent = free.iter().filter(|seat| seat.is_recent).filter_map(|seat| seat.occupant.as_ref());
        let began = recent.map(|occupant| occupant.began).fold(started, SystemTime::min);

        let (file, occupant) = (folder.join(name_for(actor.as_bytes())), Occupant { reader, began });
        fs::write(&file, serde_json::to_vec(&occupant)?)?;
        let lock = FileLock::take(File::open(&file)?, true, Duration::ZERO)?.ok_or(io::ErrorKind::WouldBlock)?;
        free.iter().filter(|seat| seat.file != file).try_for_each(|seat| fs::remove_file(&seat.file))?;
        Ok(Self { occupant, lock })
    }

    /// Who makes a call from this seat under the name `actor`.
    pub fn author(&self, actor: String) -> Author {
        // Without this, a restart is only taken for a new conversation sooner.
        let _ = self.lock.file().set_modified(SystemTime::now());
        Author { reader: self.occupant.reader.clone(), began: Some(self.occupant.began), ..Author::agent(actor) }
    }
}

fn free_seats(folder: &Path) -> io::Result<Vec<FreeSeat>> {
    let mut free = Vec::new();
    for entry in fs::read_dir(folder)? {
        let file = entry?.path();
        let Some(lock) = FileLock::take(File::open(&file)?, true, Duration::ZERO)? else { continue };
        let pause = lock.file().metadata()?.modified()?.elapsed().unwrap_or_default();
        let occupant = serde_json::from_slice(&fs::read(&file)?).ok();
        free.push(FreeSeat { file, occupant, is_recent: pause < LONGEST_PAUSE });
    }
    Ok(free)
}
