//! A walk: a look at the whole project.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::Looking;
use super::head::head_of;
use super::listing::{Listed, digest_of, list};
use super::scan::{Scan, Scanned};
use crate::entry::{self, is_ordinary};
use crate::fault::Fallible;
use crate::journal::key;

const HEADS: &str = "heads";

impl Looking<'_> {
    /// Gives whether it has finished in time.
    pub(crate) fn walk(&mut self) -> Fallible<bool> {
        let digests = self.journal.digests()?;
        let is_as_known =
            |folder: &Path, digest: i64| digests.get(key(folder)).is_some_and(|it| [digest, !digest].contains(it));
        let scan = Scan::keeping_entries(self.root(), self.ignoring, self.deadline, &|path, digest| {
            !is_as_known(path, digest)
        });
        scan.map_or(Ok(false), |scan| self.compare_with(&scan, &digests))
    }

    /// The scan only says which folders to read again, so it need not be fresh.
    pub(crate) fn walk_from(&mut self, scan: &Scan) -> Fallible<bool> {
        self.compare_with(scan, &self.journal.digests()?)
    }

    fn compare_with(&mut self, Scan { folders, started }: &Scan, digests: &HashMap<Vec<u8>, i64>) -> Fallible<bool> {
        self.compare_heads(folders)?;
        for folder in folders {
            let is_finished = match digests.get(key(&folder.path)) {
                Some(&digest) if digest == folder.digest => true,
                Some(&digest) if digest == !folder.digest => self.compare_unsettled(folder)?,
                _ => self.compare_folder(folder)?,
            };
            if !is_finished {
                return Ok(false);
            }
        }
        self.walked_at = Some(*started);
        Ok(true)
    }

    /// For a folder whose stamps are all as they were, though some were too new to be relied on. A command's own files are
    /// so when its hook looks at them, and the next hook need read only those.
    fn compare_unsettled(&mut self, folder: &Scanned) -> Fallible<bool> {
        // It may have gone with its parent just now.
        let Some(false) = self.journal.is_new_folder(&folder.path)? else { return self.compare_folder(folder) };
        let mut is_settled = true;
        for (name, known) in self.journal.unsettled_in(&folder.path)? {
            let path = folder.path.join(name);
            let meta = entry::metadata(&self.root().join(&path)).ok().flatten().filter(|meta| meta.is_file());
            let Some(meta) = meta.filter(|_| !self.is_out_of_time()) else { return self.compare_folder(folder) };
            is_settled &= self.compare(&path, &meta, Some(known), false)?;
        }
        self.journal.put_folder(&folder.path, Some(if is_settled { folder.digest } else { !folder.digest }), false)?;
        Ok(true)
    }

    fn compare_heads(&mut self, folders: &[Scanned]) -> Fallible<()> {
        let repositories = folders.iter().filter(|folder| folder.is_repository);
        let head =
            |Scanned { path, .. }: &Scanned| (path.to_string_lossy().into_owned(), head_of(&self.root().join(path)));
        let now: BTreeMap<String, Option<String>> = repositories.map(head).collect();
        let before: BTreeMap<String, Option<String>> = self.journal.fact(HEADS)?;
        self.head_moved |= before.iter().any(|(path, was)| now.get(path).is_some_and(|is| is != was));
        if now == before { Ok(()) } else { self.journal.set_fact(HEADS, &now) }
    }

    /// Gives whether it has finished in time.
    fn compare_folder(&mut self, Scanned { path: folder, rules, entries, .. }: &Scanned) -> Fallible<bool> {
        // It may have gone, or have become unreadable, since the scan.
        let Some(is_new) = self.journal.is_new_folder(folder)? else { return Ok(true) };
        let mut listed_now = Vec::new();
        if entries.is_none()
            && list(self.root(), folder, (self.ignoring, rules), |listed| listed_now.push(listed)).is_err()
        {
            return Ok(true);
        }
        let mut unmet = self.journal.known_in(folder)?;
        let (mut digest, mut is_settled) = (0_i64, true);
        for Listed { name, stamp, .. } in entries.as_ref().unwrap_or(&listed_now) {
            if self.is_out_of_time() {
                return Ok(false);
            }
            let known = unmet.get(name).copied();
            if stamp.is_some() && known.is_some_and(|known| known.stamp == *stamp) {
                unmet.remove(name);
                digest = digest.wrapping_add(digest_of(name, *stamp));
                continue;
            }
            let path = folder.join(name);
            let meta = match stamp.map(|_| entry::metadata(&self.root().join(&path))) {
                None => None,
                Some(Ok(Some(meta))) => Some(meta).filter(is_ordinary),
                // It has gone since the folder was listed.
                Some(Ok(None)) => continue,
                Some(Err(_)) => return Ok(true),
            };
            unmet.remove(name);
            digest = digest.wrapping_add(digest_of(name, meta.as_ref().map(entry::stamp)));
            let was_ignored = known.map(|known| known.state.is_none());
            match &meta {
                Some(meta) => is_settled &= self.compare(&path, meta, known, was_ignored.unwrap_or(is_new))?,
                None if was_ignored == Some(true) => {}
                None => self.ignore(&path)?,
            }
        }
        for (name, known) in unmet {
            self.remove(&folder.join(name), known)?;
        }
        self.journal.put_folder(folder, Some(if is_settled { digest } else { !digest }), false)?;
        Ok(true)
    }
}
