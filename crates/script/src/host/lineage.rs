//! Refusing a run that destroys a mounted file while what it made from that file lies only in scratch space.
//!
//! Scratch space is dropped when the run ends, so `tar czf /tmp/backup.tgz data && rm -r data` would lose the data. A
//! run keeps a journal of its reads and writes. Only if it has both destroyed a file and left one in scratch space is
//! the journal replayed, to see which version of which file was made from which.

use std::collections::{BTreeMap, HashMap, HashSet};

use soulfs_shell::Sources;
use soulfs_vfs::{Access, Error, ErrorCode, FileUse, Result, StagedView, Store};

/// One file operation that has succeeded, with its paths as the script gave them.
pub(super) enum FileEvent {
    Read(String),
    Write { path: String, made_from: Sources, keeps_old: bool },
    Copy { from: String, to: String },
    Move { from: String, to: String },
    Remove(String),
}

#[derive(Default)]
pub(super) struct Journal {
    events: Vec<FileEvent>,
    reads: u32,
}

impl Journal {
    pub(super) fn record(&mut self, events: impl IntoIterator<Item = FileEvent>) {
        for event in events {
            self.reads += u32::from(matches!(event, FileEvent::Read(_)));
            self.events.push(event);
        }
    }

    /// Every read so far. Nothing follows data through Lua, so any of them may be in what a Lua script writes.
    pub(super) fn all_reads(&self) -> Sources {
        Sources::of(0..self.reads)
    }

    /// Fails if applying `view` would lose a file in this way.
    pub(super) fn check_nothing_stranded(&self, view: &StagedView, caller: &str) -> Result<()> {
        let scratch = view.scratch_files()?;
        if scratch.iter().all(|(_, bytes)| bytes.is_empty()) {
            return Ok(());
        }
        let uses = view.uses();
        // Bytes that lie in a mounted file afterwards are safe, however they got there.
        let mounted: HashSet<&[u8]> = uses.iter().filter_map(|file| file.after.as_deref()).collect();
        let destroyed: Vec<_> = uses.iter().filter(|file| is_destroyed(file, &mounted)).collect();
        if destroyed.is_empty() {
            return Ok(());
        }
        let family = Family::replay(&self.events, &uses, &view.vfs().acquire(caller));
        let changed = uses.iter().filter(|file| file.after.as_ref().is_some_and(|bytes| !bytes.is_empty()));
        let kept = family.ancestors(changed.filter_map(|file| family.current.get(&file.path).copied()));

        let afterwards: HashMap<&str, &[u8]> =
            uses.iter().filter_map(|file| Some((file.path.as_str(), file.after.as_deref()?))).collect();
        let edited = |file: &FileUse| afterwards.get(file.moved_to.as_deref().unwrap_or(&file.path)).copied();
        let gone: HashMap<&[u8], &str> = destroyed
            .iter()
            .filter(|file| edited(file).is_none())
            .filter_map(|file| Some((file.before.as_deref()?, file.path.as_str())))
            .collect();

        let mut examined = Ancestors::none(&family);
        for (place, bytes) in scratch.iter().filter(|(_, bytes)| !bytes.is_empty() && !mounted.contains(&bytes[..])) {
            if let Some(path) = gone.get(&bytes[..])
                && !mounted.iter().any(|longer| longer.starts_with(bytes))
            {
                return Err(stranded(path, place));
            }
            // What a mounted file was made from has done its work.
            let unused = family.current.get(place).copied().filter(|version| !kept.has(*version));
            if !unused.is_some_and(|version| examined.add(&family, version)) {
                continue;
            }
            // Lua's `store` is working memory, where little is a backup and much merely follows a read.
            let is_working_memory = place.starts_with(Store::MOUNT);
            for file in &destroyed {
                let original = family.originals[&file.path];
                let is_only_edited = edited(file).is_some_and(|after| !is_cut_down(file, after));
                let lives_on = kept.has(original) && (is_only_edited || is_working_memory);
                if examined.has(original) && !lives_on {
                    return Err(stranded(&file.path, place));
                }
            }
        }
        Ok(())
    }
}

/// Whether an edit has taken lines out of `file`, or most of its bytes, rather than changed some.
fn is_cut_down(file: &FileUse, after: &[u8]) -> bool {
    let before = file.before.as_deref().unwrap_or_default();
    let lines = |bytes: &[u8]| bytes.split_inclusive(|byte| *byte == b'\n').count();
    lines(after) < lines(before) || after.len() < before.len() / 2
}

/// Whether a file's bytes are gone from the mounts: it was not only added to, and no file has them now.
fn is_destroyed(file: &FileUse, mounted: &HashSet<&[u8]>) -> bool {
    let Some(before) = file.before.as_deref().filter(|bytes| !bytes.is_empty()) else { return false };
    !file.after.as_ref().is_some_and(|after| after.starts_with(before)) && !mounted.contains(before)
}

fn stranded(path: &str, place: &str) -> Error {
    let message = format!("its only copy would be {place}, in scratch space, which is dropped when the run ends");
    let hint = format!("nothing was changed; keep {place} in a mounted folder, or remove it too if it is meant to go");
    Error::new(ErrorCode::Unsupported, message, hint).about(path).with("path", path)
}

/// What one file held for a while.
#[derive(Default)]
struct HeldContent {
    made_from: Sources,
    /// The version that this is a copy of, or has added to.
    parent: Option<usize>,
}

/// Every version of every file in a run, by its index.
#[derive(Default)]
struct Family {
    versions: Vec<HeldContent>,
    /// The version that each numbered read got. `None` if the run has neither made nor destroyed it.
    reads: Vec<Option<usize>>,
    /// By real path: what the mounted files held at the start, and what each file holds now.
    originals: HashMap<String, usize>,
    current: BTreeMap<String, usize>,
}

impl Family {
    fn replay(events: &[FileEvent], uses: &[FileUse], access: &Access) -> Self {
        let mut family = Self::default();
        for file in uses.iter().filter(|file| file.before.is_some()) {
            let version = family.put(file.path.clone(), HeldContent::default());
            family.originals.insert(file.path.clone(), version);
        }
        // A run cannot change a link, so a path still leads where it did.
        let mut resolved = HashMap::new();
        let mut real = |path: &String| {
            resolved
                .entry(path.clone())
                .or_insert_with(|| access.resolve(path).unwrap_or_else(|_| path.clone()))
                .clone()
        };
        for event in events {
            match event {
                FileEvent::Read(path) => family.reads.push(family.current.get(&real(path)).copied()),
                FileEvent::Write { path, made_from, keeps_old } => {
                    let parent = if *keeps_old { family.current.get(&real(path)).copied() } else { None };
                    family.put(real(path), HeldContent { made_from: made_from.clone(), parent });
                }
                FileEvent::Copy { from, to } => {
                    let parent = family.current.get(&real(from)).copied();
                    family.put(real(to), HeldContent { parent, ..HeldContent::default() });
                }
                FileEvent::Move { from, to } => {
                    let to = real(to);
                    for (rest, version) in family.take_tree(&real(from)) {
                        family.current.insert(format!("{to}{rest}"), version);
                    }
                }
                FileEvent::Remove(path) => drop(family.take_tree(&real(path))),
            }
        }
        family
    }

    fn put(&mut self, path: String, version: HeldContent) -> usize {
        self.versions.push(version);
        self.current.insert(path, self.versions.len() - 1);
        self.versions.len() - 1
    }

    /// Takes away the file at `path` or those below it, and gives each with the rest of its path.
    fn take_tree(&mut self, path: &str) -> Vec<(String, usize)> {
        // `0` is the character after `/`.
        let below = self.current.extract_if(format!("{path}/")..format!("{path}0"), |_, _| true);
        let mut taken: Vec<_> = below.map(|(full, version)| (full[path.len()..].to_owned(), version)).collect();
        taken.extend(self.current.remove(path).map(|version| (String::new(), version)));
        taken
    }

    fn ancestors(&self, versions: impl Iterator<Item = usize>) -> Ancestors {
        let mut ancestors = Ancestors::none(self);
        for version in versions {
            ancestors.add(self, version);
        }
        ancestors
    }
}

/// Some versions, and all that they were made from.
struct Ancestors {
    has_version: Vec<bool>,
    /// The reads that have not been followed yet, so that none is followed twice.
    unfollowed: std::collections::BTreeSet<u32>,
}

impl Ancestors {
    fn none(family: &Family) -> Self {
        Self { has_version: vec![false; family.versions.len()], unfollowed: (0..family.reads.len() as u32).collect() }
    }

    fn has(&self, version: usize) -> bool {
        self.has_version[version]
    }

    /// Adds `version` with its ancestors, and says whether one of the files from before the run is new among them.
    fn add(&mut self, family: &Family, version: usize) -> bool {
        let mut has_new_original = false;
        let mut waiting = vec![version];
        while let Some(version) = waiting.pop() {
            if std::mem::replace(&mut self.has_version[version], true) {
                continue;
            }
            // The originals were numbered first.
            has_new_original |= version < family.originals.len();
            let HeldContent { made_from, parent } = &family.versions[version];
            waiting.extend(parent);
            for run in made_from.runs() {
                let reads = self.unfollowed.extract_if(run.clone(), |_| true);
                waiting.extend(reads.filter_map(|read| family.reads[read as usize]));
            }
        }
        has_new_original
    }
}
