//! The mark: up to which batch a vault's files have been written, and in which boot.
//!
//! It lives in the vault's lock file and is never synced. Within one boot, what was written can be read back, synced
//! or not; after a reboot the mark vouches for nothing. It is written only after a durable commit, so a mark ahead
//! of the database proves that the database has lost batches.

use std::fs::File;
use std::os::unix::fs::FileExt;

use rusqlite::Connection;
use soulfs_vault::VaultName;
use soulfs_vfs::Result;

use super::boot::{self, BootMoment};
use super::failure::damaged;
use super::{query, rows};
use crate::disk::{Lock, NameFailure};

/// Each of its two lines is padded to this many bytes.
const LINE: usize = 128;

/// A mark as it was read.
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
            let mut bytes = [0; 2 * LINE];
            let length = file.read_at(&mut bytes, 0).reading("a vault's mark")?;
            if let Some(mark) = Self::parse(&String::from_utf8_lossy(&bytes[..length])) {
                return Ok(mark);
            }
        }
        Ok(Self::default())
    }

    fn parse(text: &str) -> Option<Self> {
        let (first, second) = text.split_once('\n').unwrap_or((text, ""));
        let ["1", boot_id, seq, checksum] = first.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        if checksum != checksum_of(seq) {
            return None;
        }
        Some(Self { seq: seq.parse().ok()?, this_boot: boot::is_this_boot(boot_id, parse_moment(second, boot_id)) })
    }

    /// Marks the files as written up to batch `seq`, in this boot.
    pub(super) fn write(lock: &Lock, seq: u64) -> Result<()> {
        let BootMoment { started, uptime } = BootMoment::now();
        let first = format!("1 {} {seq} {}", boot::id(), checksum_of(&seq.to_string()));
        let moment = format!("{} {started} {uptime}", boot::id());
        let second = format!("{moment} {}", checksum_of(&moment));
        let text = format!("{first:<0$}\n{second:<0$}\n", LINE - 1);
        lock.file().write_all_at(text.as_bytes(), 0).doing("write a vault's mark")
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
        Ok(query::number(db, sql, [vault.as_str()])?.checked_sub(1).unwrap_or(last))
    }
}

/// The moment in a mark's second line, unless the line is missing or torn, or was not written under `boot_id`.
fn parse_moment(line: &str, boot_id: &str) -> Option<BootMoment> {
    let (moment, checksum) = line.trim_end().rsplit_once(' ')?;
    let (started, uptime) = moment.strip_prefix(boot_id)?.strip_prefix(' ')?.split_once(' ')?;
    (checksum == checksum_of(moment))
        .then_some(BootMoment { started: started.parse().ok()?, uptime: uptime.parse().ok()? })
}

fn checksum_of(text: &str) -> String {
    format!("{:08x}", crc32fast::hash(text.as_bytes()))
}
