//! Going through a project's folders on several threads, to learn which of them differ from the last look.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Instant;

use super::ignoring::{IgnoreRules, Ignoring};
use super::listing::{Listed, digest_of, list};
use crate::clock::{self, Nanos};

const MAX_THREADS: usize = 8;
/// A scan keeps at most this many entries, which bounds its memory.
const MOST_KEPT: usize = 20_000;

/// Says, by a folder's path and digest, whether its entries are wanted.
type IsWanted<'a> = &'a (dyn Fn(&Path, i64) -> bool + Sync);

/// One folder that a scan could read.
pub(super) struct Scanned {
    pub(super) path: PathBuf,
    /// With its own.
    pub(super) rules: IgnoreRules,
    pub(super) digest: i64,
    pub(super) is_repository: bool,
    /// Its entries, if they were wanted and there was room.
    pub(super) entries: Option<Vec<Listed>>,
}

/// Each folder of a project that is not ignored, parents first.
pub(crate) struct Scan {
    pub(super) folders: Vec<Scanned>,
    pub(super) started: Nanos,
}

/// The folders that are still to be read, and how many are being read.
struct Backlog {
    waiting: Vec<(PathBuf, IgnoreRules)>,
    being_read: usize,
    is_late: bool,
}

struct Scanner<'a> {
    root: &'a Path,
    ignoring: &'a Ignoring,
    deadline: Option<Instant>,
    is_wanted: IsWanted<'a>,
    /// How many entries have been wanted.
    wanted: AtomicUsize,
    backlog: Mutex<Backlog>,
    changed: Condvar,
}

impl Scan {
    /// `None` if it has not finished by `deadline`.
    pub(crate) fn of(root: &Path, ignoring: &Ignoring, deadline: Option<Instant>) -> Option<Self> {
        Self::keeping_entries(root, ignoring, deadline, &|_, _| false)
    }

    /// The same for a look that follows at once, and so need not read the folders that it wants again.
    pub(super) fn keeping_entries(
        root: &Path,
        ignoring: &Ignoring,
        deadline: Option<Instant>,
        is_wanted: IsWanted<'_>,
    ) -> Option<Self> {
        let started = clock::now();
        let backlog =
            Backlog { waiting: vec![(PathBuf::new(), ignoring.outer_rules())], being_read: 0, is_late: false };
        let scanner = Scanner {
            root,
            ignoring,
            deadline,
            is_wanted,
            wanted: AtomicUsize::new(0),
            backlog: Mutex::new(backlog),
            changed: Condvar::new(),
        };
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let mut folders = thread::scope(|scope| {
            let spawn = |_| soulfs_platform::spawn_helper(scope, || scanner.work());
            let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
            let mut folders = scanner.work();
            for helper in helpers {
                folders.extend(helper.join().ok()?);
            }
            Some(folders)
        })?;
        folders.sort_unstable_by(|one, other| one.path.as_os_str().cmp(other.path.as_os_str()));
        let is_late = scanner.backlog.into_inner().ok()?.is_late;
        (!is_late).then_some(Self { folders, started })
    }
}

impl Scanner<'_> {
    fn work(&self) -> Vec<Scanned> {
        /// On a slow machine a small project is finished all the same.
        const ALWAYS_READ: usize = 50;
        let mut scanned = Vec::new();
        // Most folders' entries are not wanted, so one list serves for them all.
        let mut entries = Vec::new();
        while let Some((path, rules)) = self.next() {
            let mut subfolders = Vec::new();
            // What a folder that cannot be read holds is taken to be unchanged.
            scanned.extend(self.read(path, rules, &mut entries, &mut subfolders).ok());
            let mut backlog = self.backlog.lock().unwrap_or_else(PoisonError::into_inner);
            backlog.waiting.extend(subfolders);
            backlog.being_read -= 1;
            if scanned.len() > ALWAYS_READ && self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
                backlog.is_late |= !backlog.waiting.is_empty();
            }
            self.changed.notify_all();
        }
        scanned
    }

    /// Waits for a folder. `None` once there is none, and none is being read that could add one.
    fn next(&self) -> Option<(PathBuf, IgnoreRules)> {
        let backlog = self.backlog.lock().ok()?;
        let mut backlog = self.changed.wait_while(backlog, |it| it.waiting.is_empty() && it.being_read > 0).ok()?;
        let next = backlog.waiting.pop().filter(|_| !backlog.is_late)?;
        backlog.being_read += 1;
        Some(next)
    }

    fn read(
        &self,
        path: PathBuf,
        mut rules: IgnoreRules,
        entries: &mut Vec<Listed>,
        subfolders: &mut Vec<(PathBuf, IgnoreRules)>,
    ) -> io::Result<Scanned> {
        self.ignoring.enter(&path, &mut rules);
        entries.clear();
        let (mut digest, mut is_repository) = (0_i64, false);
        list(self.root, &path, (self.ignoring, &rules), |listed| {
            digest = digest.wrapping_add(digest_of(&listed.name, listed.stamp));
            is_repository |= listed.name == ".git";
            if listed.is_watched_folder {
                subfolders.push((path.join(&listed.name), rules.for_subfolder(&listed.treatment)));
            }
            if entries.len() < MOST_KEPT {
                entries.push(listed);
            }
        })?;
        let has_room = || self.wanted.fetch_add(entries.len(), Ordering::Relaxed) + entries.len() < MOST_KEPT;
        let is_kept = (self.is_wanted)(&path, digest) && has_room();
        Ok(Scanned { path, rules, digest, is_repository, entries: is_kept.then(|| std::mem::take(entries)) })
    }
}
