//! A quick pass over the names below a folder, on every core.
//!
//! Most recursive calls reach nothing that is protected, and names alone can show that. Only where they do not is the
//! folder [walked](super::walk) as the command would walk it, which costs about ten times as much.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::look::{Look, MAX_ENTRIES};
use super::walk::{any_matches, exclusions};

/// So many names count as one entry against [`MAX_ENTRIES`].
const NAMES_PER_ENTRY: usize = 10;
/// With more, the names tell too little.
const MAX_SUSPECTS: usize = 20_000;
/// Fewer folders are not worth a thread.
const FOLDERS_PER_THREAD: usize = 16;
const MAX_THREADS: usize = 8;

/// What to look for, and where.
pub(super) struct Survey<'a> {
    pub(super) look: &'a Look<'a>,
    /// Whether a folder may hold what is looked for.
    pub(super) enters: &'a (dyn Fn(&Path) -> bool + Sync),
    /// Whether an entry with this name needs a closer look.
    pub(super) is_suspect: &'a (dyn Fn(&str) -> bool + Sync),
}

/// What some folders hold.
#[derive(Default)]
struct Listed {
    folders: Vec<PathBuf>,
    suspects: Vec<PathBuf>,
}

impl Survey<'_> {
    /// The entries with a suspect name, among at least all that the command reaches. `None` if that cannot be told quickly.
    pub(super) fn suspects(&self) -> Option<Vec<PathBuf>> {
        let filter = self.look.filter;
        let may_reach_more = filter.follows_links || filter.inside.is_some();
        let may_reach_far_less =
            filter.skips_ignored || filter.max_depth.is_some() || !filter.skip_folder_paths.is_empty();
        if may_reach_more || may_reach_far_less {
            return None;
        }
        let skipped = exclusions(filter.skip_folders.iter().filter(|glob| !glob.contains('/')));
        let enters = |name: &str, path: &Path| !any_matches(&skipped, name) && (self.enters)(path);
        let (mut level, mut suspects) = (vec![self.look.folder.to_owned()], Vec::new());
        while !level.is_empty() {
            for listed in self.list_on_every_core(&std::mem::take(&mut level), &enters)? {
                level.extend(listed.folders);
                suspects.extend(listed.suspects);
            }
            if suspects.len() > MAX_SUSPECTS {
                return None;
            }
        }
        Some(suspects)
    }

    fn list_on_every_core(
        &self,
        folders: &[PathBuf],
        enters: &(dyn Fn(&str, &Path) -> bool + Sync),
    ) -> Option<Vec<Listed>> {
        let next = AtomicUsize::new(0);
        let list_a_share = || {
            let mut listed = Listed::default();
            while let Some(folder) = folders.get(next.fetch_add(1, Ordering::Relaxed)) {
                self.list(folder, enters, &mut listed)?;
            }
            Some(listed)
        };
        let threads = match folders.len() / FOLDERS_PER_THREAD {
            0 | 1 => 1,
            worthwhile => thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(worthwhile),
        };
        thread::scope(|scope| {
            let helpers =
                Vec::from_iter((1..threads).filter_map(|_| soulfs_platform::spawn_helper(scope, list_a_share)));
            let own_share = list_a_share();
            helpers.into_iter().map(|helper| helper.join().ok().flatten()).chain([own_share]).collect()
        })
    }

    /// Adds what `folder` holds to `listed`. `None` past a bound.
    fn list(&self, folder: &Path, enters: &dyn Fn(&str, &Path) -> bool, listed: &mut Listed) -> Option<()> {
        // What this process cannot read, the command cannot read either.
        for (count, entry) in fs::read_dir(folder).into_iter().flatten().flatten().enumerate() {
            let is_counted = count % NAMES_PER_ENTRY == 0;
            let is_spent = is_counted && self.look.entries_seen.fetch_add(1, Ordering::Relaxed) >= MAX_ENTRIES;
            if is_spent || listed.suspects.len() > MAX_SUSPECTS {
                return None;
            }
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if (self.is_suspect)(&name) {
                listed.suspects.push(entry.path());
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                listed.folders.extend(Some(entry.path()).filter(|path| enters(&name, path)));
            }
        }
        Some(())
    }
}
