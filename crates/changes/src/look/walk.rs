//! A walk: a look at the whole project.

use std::collections::BTreeMap;

use super::Looking;
use super::head::head_of;
use super::scan::{Scan, Scanned, list};
use crate::fault::Fallible;
use crate::journal::key;

const HEADS: &str = "heads";

impl Looking<'_> {
    /// Gives whether it has finished in time.
    pub(crate) fn walk(&mut self) -> Fallible<bool> {
        let scan = Scan::of(self.root(), self.ignoring, self.deadline);
        scan.map_or(Ok(false), |scan| self.walk_from(&scan))
    }

    /// The scan only says which folders to read again, so it need not be fresh.
    pub(crate) fn walk_from(&mut self, Scan { folders, started }: &Scan) -> Fallible<bool> {
        self.compare_heads(folders)?;
        let digests = self.journal.digests()?;
        for folder in folders.iter().filter(|folder| digests.get(key(&folder.path)) != Some(&folder.digest)) {
            if !self.compare_folder(folder)? {
                return Ok(false);
            }
        }
        self.walked_at = Some(*started);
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
    fn compare_folder(&mut self, Scanned { path: folder, rules, .. }: &Scanned) -> Fallible<bool> {
        // It may have gone, or have become unreadable, since the scan.
        let Some(is_new) = self.journal.is_new_folder(folder)? else { return Ok(true) };
        let mut entries = Vec::new();
        if list(self.root(), folder, (self.ignoring, rules), |listed| entries.push(listed)).is_err() {
            return Ok(true);
        }
        let mut unmet = self.journal.known_in(folder)?;
        let (mut digest, mut is_settled) = (0_i64, true);
        for listed in &entries {
            if self.is_out_of_time() {
                return Ok(false);
            }
            let (path, known) = (folder.join(&listed.name), unmet.remove(&listed.name));
            let was_ignored = known.map(|known| known.state.is_none());
            digest = digest.wrapping_add(listed.digest());
            match &listed.meta {
                Some(meta) => is_settled &= self.compare(&path, meta, known, was_ignored.unwrap_or(is_new))?,
                None if was_ignored == Some(true) => {}
                None => self.ignore(&path)?,
            }
        }
        for (name, known) in unmet {
            self.remove(&folder.join(name), known)?;
        }
        self.journal.put_folder(folder, is_settled.then_some(digest), false)?;
        Ok(true)
    }
}
