//! The mark: up to which batch a vault's files have been written, and in which boot.
//!
//! It lives in the vault's lock file and is never synced. Within one boot, what was written can be read back, synced
//! or not; after a reboot the mark vouches for nothing. It is written only after a durable commit, so a mark ahead
//! of the database proves that the database has lost batches.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

use rusqlite::Connection;
use soulfs_vault::VaultName;
use soulfs_vfs::Result;

use super::failure::damaged;
use super::{Store, rows};
use crate::disk::{self, Doing, Lock};
use crate::format::to_millis;

const LENGTH: usize = 128;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mark {
    /// 0 if there is no mark.
    pub(super) seq: u64,
    pub(super) this_boot: bool,
}

impl Mark {
    pub(super) fn read_from(file: &File) -> Result<Self> {
        // A read beside a write may be torn, which the checksum shows.
        for _ in 0..3 {
            let mut bytes = [0; LENGTH];
            let length = file.read_at(&mut bytes, 0).doing("read a vault's mark")?;
            if let Some(mark) = Self::parse(&String::from_utf8_lossy(&bytes[..length])) {
                return Ok(mark);
            }
        }
        Ok(Self::default())
    }

    fn parse(text: &str) -> Option<Self> {
        let ["1", boot, seq, checksum] = text.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        (checksum == checksum_of(seq)).then_some(Self { seq: seq.parse().ok()?, this_boot: boot == boot_id() })
    }

    pub(super) fn write(lock: &Lock, seq: u64) -> Result<()> {
        let line = format!("1 {:.64} {seq} {}", boot_id(), checksum_of(&seq.to_string()));
        lock.file().write_all_at(format!("{line:<0$}\n", LENGTH - 1).as_bytes(), 0).doing("write a vault's mark")
    }

    /// The newest batch up to which the files are known to have been written.
    ///
    /// The mark must have been read before `db`'s snapshot was taken.
    pub(super) fn written_through(self, db: &Connection, vault: &VaultName) -> Result<u64> {
        let last = rows::last_seq(db, vault)?;
        if self.seq > last {
            return Err(damaged(format!(
                "state.db ends at batch {last} of {vault}, but batch {} was written",
                self.seq
            )));
        }
        if self.this_boot {
            return Ok(self.seq);
        }
        let sql = "SELECT seq FROM journal CROSS JOIN changes ON id = change WHERE vault = ? ORDER BY change LIMIT 1";
        Ok(rows::number(db, sql, [vault.as_str()])?.checked_sub(1).unwrap_or(last))
    }
}

impl Store {
    pub(super) fn mark(&self, vault: &VaultName) -> Result<Mark> {
        let file = disk::if_present(File::open(self.vault_lock_file(vault))).doing("read a vault's mark")?;
        file.map_or(Ok(Mark::default()), |file| Mark::read_from(&file))
    }
}

fn checksum_of(seq: &str) -> String {
    format!("{:08x}", crc32fast::hash(seq.as_bytes()))
}

/// Where the system gives none, each process counts as a boot of its own, which errs towards holding.
fn boot_id() -> &'static str {
    static ID: OnceLock<String> = OnceLock::new();
    ID.get_or_init(|| {
        let id = system_boot_id().and_then(|id| Some(id.split_whitespace().next()?.chars().take(64).collect()));
        id.unwrap_or_else(|| format!("process-{}-{}", std::process::id(), to_millis(std::time::SystemTime::now())))
    })
}

#[cfg(not(target_os = "macos"))]
fn system_boot_id() -> Option<String> {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()
}

#[cfg(target_os = "macos")]
fn system_boot_id() -> Option<String> {
    use sysctl::Sysctl;
    sysctl::Ctl::new("kern.bootsessionuuid").and_then(|control| control.value_string()).ok()
}
