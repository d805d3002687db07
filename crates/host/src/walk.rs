//! A parallel walk that opens each folder and file from its parent's descriptor.
//!
//! The `ignore` crate's walker goes by path, so a folder swapped for a link would lead it out of the mount. Only its
//! `.gitignore` matcher is used.

use std::ffi::CString;
use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustix::fs::{AtFlags, FileType as Raw, Mode, OFlags};
use rustix::io::Errno;
use soulfs_vfs::backend::Select;
use soulfs_vfs::{FileType, Found, GrepResult, Result, locked};

use crate::folder::{Folder, Named, READ};
use crate::grep::FileSearch;

const MAX_THREADS: usize = 8;
/// Files are handed out this many at a time, so that threads share a large folder without queueing for each file.
const FILES_IN_A_JOB: usize = 32;

pub(crate) fn find(root: File, select: Select<'_>) -> Result<Found> {
    let tallies = Walk { select, search: None, queue: Queue::default() }.run(root, None)?;
    let mut found = Found::default();
    for tally in tallies {
        found.entries.extend(tally.entries);
        found.unreadable += tally.result.unreadable;
    }
    Ok(found)
}

pub(crate) fn grep(
    root: File,
    select: Select<'_>,
    search: &FileSearch<'_>,
    ignores: Option<Ignores>,
) -> Result<GrepResult> {
    let mut result = GrepResult::default();
    let walk = Walk { select, search: Some(search), queue: Queue::default() };
    for tally in walk.run(root, ignores)? {
        result.absorb(tally.result);
    }
    Ok(result)
}

/// The `.gitignore` files that bear on a folder, outermost first.
#[derive(Clone)]
pub(crate) struct Ignores {
    /// The walk's root, as a path from the mount's.
    base: Arc<str>,
    /// Each with the length of its folder's path from the mount's root.
    files: Vec<(usize, Arc<Gitignore>)>,
}

impl Ignores {
    /// Those from the mount's root down to just above `path`.
    pub(crate) fn above(root: &cap_std::fs::Dir, path: &str) -> Result<Self> {
        let base = if path.is_empty() { String::new() } else { format!("{path}/") };
        let mut ignores = Self { base: base.as_str().into(), files: Vec::new() };
        let starts = [0].into_iter().chain(base.match_indices('/').map(|(slash, _)| slash + 1));
        for start in starts.filter(|&start| start < base.len()) {
            ignores.add(Folder::open(root, &base[..start], false)?.fd(), start);
        }
        Ok(ignores)
    }

    fn add(&mut self, folder: std::os::fd::BorrowedFd<'_>, start: usize) {
        let is_file = rustix::fs::statat(folder, ".gitignore", AtFlags::SYMLINK_NOFOLLOW)
            .is_ok_and(|stat| Raw::from_raw_mode(stat.st_mode) == Raw::RegularFile);
        let (mut bytes, mut builder) = (Vec::new(), GitignoreBuilder::new("."));
        if is_file
            && let Ok(file) = rustix::fs::openat(folder, ".gitignore", READ, Mode::empty())
            && File::from(file).take(1 << 20).read_to_end(&mut bytes).is_ok()
        {
            for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
                // A line that git could not use ignores nothing.
                let _ = builder.add_line(None, line);
            }
            self.files.extend(builder.build().ok().map(|rules| (start, Arc::new(rules))));
        }
    }

    fn ignores(&self, path: &str, is_folder: bool) -> bool {
        if path == ".git" || path.ends_with("/.git") {
            return true;
        } else if self.files.is_empty() {
            return false;
        }
        let path = [&self.base, path].concat();
        let mut verdicts = self.files.iter().rev().map(|(start, rules)| rules.matched(&path[*start..], is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

/// An entry's name on the disk, and its path from the walk's root.
type NameAndPath = (CString, String);

enum WalkJob {
    Folder(Arc<OwnedFd>, NameAndPath, Option<Ignores>),
    Files(Arc<OwnedFd>, Vec<NameAndPath>),
}

/// The work that the threads share.
#[derive(Default)]
struct Queue {
    jobs: Mutex<Jobs>,
    changed: Condvar,
}

#[derive(Default)]
struct Jobs {
    /// Taken newest first, so that few folders are open at once.
    waiting: Vec<WalkJob>,
    being_done: usize,
}

/// Counts a job as done when dropped, also by a panic, so that no thread waits for it forever.
struct Doing<'q>(&'q Queue);

impl Queue {
    fn push(&self, job: WalkJob) {
        locked(&self.jobs).waiting.push(job);
        self.changed.notify_one();
    }

    /// Waits for a job. `None` once there is none, and none is being done that could add one.
    fn pop(&self) -> Option<(WalkJob, Doing<'_>)> {
        let waited = self.changed.wait_while(locked(&self.jobs), |jobs| jobs.waiting.is_empty() && jobs.being_done > 0);
        let mut jobs = waited.unwrap_or_else(PoisonError::into_inner);
        let job = jobs.waiting.pop()?;
        jobs.being_done += 1;
        Some((job, Doing(self)))
    }
}

impl Drop for Doing<'_> {
    fn drop(&mut self) {
        let mut jobs = locked(&self.0.jobs);
        jobs.being_done -= 1;
        if jobs.being_done == 0 && jobs.waiting.is_empty() {
            self.0.changed.notify_all();
        }
    }
}

/// What one thread has found.
#[derive(Default)]
struct Tally {
    entries: Vec<(String, FileType)>,
    result: GrepResult,
    buffer: Vec<u8>,
}

struct Walk<'a> {
    select: Select<'a>,
    search: Option<&'a FileSearch<'a>>,
    queue: Queue,
}

impl Walk<'_> {
    fn run(&self, root: File, ignores: Option<Ignores>) -> Result<Vec<Tally>> {
        let mut first = Tally::default();
        self.read_folder(root.into(), "", ignores, &mut first).named()?;
        let has_work = !locked(&self.queue.jobs).waiting.is_empty();
        let threads =
            if has_work { std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS) } else { 1 };
        Ok(std::thread::scope(|scope| {
            let spawn = |_| soulfs_platform::spawn_helper(scope, || self.work(Tally::default()));
            let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
            let own = self.work(first);
            let joined =
                helpers.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.chain([own]).collect()
        }))
    }

    fn work(&self, mut tally: Tally) -> Tally {
        while let Some((job, _doing)) = self.queue.pop() {
            match job {
                WalkJob::Folder(parent, (name, path), ignores) => {
                    let opened = rustix::fs::openat(&*parent, &name, READ | OFlags::DIRECTORY, Mode::empty());
                    let read = opened.and_then(|folder| self.read_folder(folder, &(path + "/"), ignores, &mut tally));
                    tally.result.unreadable += usize::from(read.is_err_and(|errno| errno != Errno::NOENT));
                }
                WalkJob::Files(folder, files) => {
                    let Some(search) = self.search else { continue };
                    for (name, path) in &files {
                        let opened = rustix::fs::openat(&*folder, name, READ, Mode::empty()).map_err(Into::into);
                        let read =
                            opened.and_then(|it| search.file(it.into(), path, &mut tally.buffer, &mut tally.result));
                        tally.result.unreadable +=
                            usize::from(read.is_err_and(|it| it.kind() != std::io::ErrorKind::NotFound));
                    }
                }
            }
        }
        tally
    }

    fn read_folder(
        &self,
        folder: OwnedFd,
        prefix: &str,
        mut ignores: Option<Ignores>,
        tally: &mut Tally,
    ) -> rustix::io::Result<()> {
        let (entries, folder) = (rustix::fs::Dir::read_from(&folder)?, Arc::new(folder));
        if let Some(ignores) = &mut ignores {
            ignores.add(std::os::fd::AsFd::as_fd(&folder), ignores.base.len() + prefix.len());
        }
        let mut files = Vec::new();
        for entry in entries {
            let entry = entry?;
            let name = entry.file_name();
            if name == c"." || name == c".." {
                continue;
            }
            let Some(kind) = kind_of(&folder, &entry) else { continue };
            let path = [prefix, &name.to_string_lossy()].concat();
            let is_folder = kind == FileType::Directory;
            let step = (self.select)(&path, kind);
            let takes = step.takes() && (self.search.is_none() || kind == FileType::File);
            let enters = step.enters() && is_folder;
            if (takes || enters) && ignores.as_ref().is_some_and(|ignores| ignores.ignores(&path, is_folder)) {
                tally.result.ignored += 1;
                continue;
            }
            if enters {
                self.queue.push(WalkJob::Folder(Arc::clone(&folder), (name.to_owned(), path.clone()), ignores.clone()));
            }
            if takes && self.search.is_none() {
                tally.entries.push((path, kind));
            } else if takes {
                files.push((name.to_owned(), path));
                if files.len() == FILES_IN_A_JOB {
                    self.queue.push(WalkJob::Files(Arc::clone(&folder), std::mem::take(&mut files)));
                }
            }
        }
        if !files.is_empty() {
            self.queue.push(WalkJob::Files(folder, files));
        }
        Ok(())
    }
}

/// What kind of entry this is. `None` if it has gone.
fn kind_of(folder: &OwnedFd, entry: &rustix::fs::DirEntry) -> Option<FileType> {
    let raw = match entry.file_type() {
        Raw::Unknown => {
            Raw::from_raw_mode(rustix::fs::statat(folder, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW).ok()?.st_mode)
        }
        known => known,
    };
    Some(match raw {
        Raw::RegularFile => FileType::File,
        Raw::Directory => FileType::Directory,
        Raw::Symlink => FileType::Symlink,
        Raw::Fifo => FileType::Fifo,
        Raw::BlockDevice => FileType::BlockDevice,
        Raw::CharacterDevice => FileType::CharDevice,
        Raw::Socket | Raw::Unknown => FileType::Socket,
    })
}
