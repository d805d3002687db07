//! Confinement by Landlock, which can only allow.
//!
//! So each folder on the way to a guarded path gets a rule for every other entry that it has now. A right on the folder
//! itself would reach the guarded path too. What is made directly in such a folder later has no rule, and can be used only
//! from the next command on. Listing is allowed everywhere, or those folders could not be listed.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError,
};

use crate::confinement::Confinement;

/// Linux 6.2. An older Landlock lets any file be truncated.
const VERSION: ABI = ABI::V3;

fn ruleset() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(VERSION))?
        .create()
}

pub(crate) fn is_available() -> bool {
    ruleset().is_ok()
}

struct Rules<'a> {
    ruleset: RulesetCreated,
    confinement: &'a Confinement,
    folders_above: BTreeSet<&'a Path>,
}

pub(crate) fn apply(confinement: &Confinement) -> io::Result<()> {
    let ruleset = ruleset().map_err(io::Error::other)?;
    let mut rules = Rules { ruleset, confinement, folders_above: confinement.folders_above() };
    let root = Path::new("/");
    rules.allow(root, AccessFs::ReadDir.into())?;
    rules.allow_all_but_guarded(root, AccessFs::from_all(VERSION))?;
    confinement.hatch.iter().try_for_each(|hatch| rules.allow(hatch, AccessFs::ReadFile | AccessFs::WriteFile))?;
    rules.ruleset.restrict_self().map(drop).map_err(io::Error::other)
}

impl Rules<'_> {
    /// Gives `rights` on `path` and below it, as far as that reaches nothing guarded.
    fn allow_all_but_guarded(&mut self, path: &Path, mut rights: BitFlags<AccessFs>) -> io::Result<()> {
        if self.confinement.hidden.contains(path) {
            return Ok(());
        }
        if self.confinement.unchangeable.contains(path) {
            rights &= AccessFs::from_read(VERSION);
        }
        if !self.folders_above.contains(path) {
            return self.allow(path, rights);
        }
        self.allow(path, rights & self.harmless_in(path))?;
        // A rule on a link would be one on its target, which has its own.
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        let mut entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        entries.try_for_each(|entry| self.allow_all_but_guarded(&entry.path(), rights))
    }

    /// The rights that a folder on the way to a guarded path can have itself.
    fn harmless_in(&self, folder: &Path) -> BitFlags<AccessFs> {
        let Confinement { hidden, unchangeable, .. } = self.confinement;
        let leads_only_to_links = !hidden.iter().chain(unchangeable).any(|path| path.starts_with(folder));
        if leads_only_to_links {
            return AccessFs::from_all(VERSION) & !(AccessFs::RemoveFile | AccessFs::RemoveDir);
        }
        let mut rights = BitFlags::empty();
        if !hidden.iter().any(|path| path.starts_with(folder)) {
            rights |= AccessFs::from_read(VERSION);
        }
        if !hidden.iter().chain(unchangeable).any(|path| path.starts_with(folder) && path.is_dir()) {
            rights |= AccessFs::MakeDir | AccessFs::MakeReg;
        }
        rights
    }

    /// An entry that has gone, or that this user cannot reach, needs no rule.
    fn allow(&mut self, path: &Path, mut rights: BitFlags<AccessFs>) -> io::Result<()> {
        if !path.is_dir() {
            rights &= AccessFs::from_file(VERSION);
        }
        let Some(entry) = PathFd::new(path).ok().filter(|_| !rights.is_empty()) else { return Ok(()) };
        (&mut self.ruleset).add_rule(PathBeneath::new(entry, rights)).map(drop).map_err(io::Error::other)
    }
}

/// From now on this thread can read `paths`, and open nothing else. Without Landlock nothing changes.
pub(crate) fn allow_only_reading(paths: &[&str]) -> io::Result<()> {
    let Ok(ruleset) = ruleset() else { return Ok(()) };
    let mut rules = Rules { ruleset, confinement: &Confinement::default(), folders_above: BTreeSet::new() };
    for path in paths {
        // A file in /proc keeps its inode, and so its rule, only while it is open.
        std::mem::forget(PathFd::new(path));
        rules.allow(Path::new(path), AccessFs::ReadFile | AccessFs::ReadDir)?;
    }
    rules.ruleset.restrict_self().map(drop).map_err(io::Error::other)
}
