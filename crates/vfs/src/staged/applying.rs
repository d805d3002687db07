//! Committing to several mounts in an order in which a failure loses nothing that was moved or copied.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use super::StagedView;
use crate::access::Op;
use crate::backend::{self, if_found};
use crate::commit::{self, Phase};
use crate::{ChangeSet, Detail, Error, ErrorCode, FileChange, Result, Update, VfsPath, locked};

/// One mount's changes, and one phase of them unless its backend takes them all at once.
type Turn<'a> = (usize, &'a ChangeSet, Option<Phase>);

/// A copy of a file that has to go before its new place can be written, as in a swap.
struct Spare<'a> {
    mount: usize,
    of: &'a FileChange,
    path: VfsPath,
}

impl StagedView {
    /// Has each mount's backend apply its changes, with spares of what a failure halfway would lose.
    pub(super) fn commit(&self, op: &mut Op<'_>, sets: &[(usize, ChangeSet)]) -> Result<()> {
        let mut turns = Vec::new();
        for (mount, set) in sets.iter().filter(|(_, set)| !set.is_empty()) {
            if op.session(*mount)?.commits_in_phases() {
                turns.extend(Phase::ALL.map(|phase| (*mount, set, Some(phase))));
            } else if set.paths().next().is_some() || !set.attributes.is_empty() {
                turns.push((*mount, set, None));
            }
        }
        // A whole commit both adds and removes, so it comes after all other writes and before all other removals.
        turns.sort_by_key(|(_, _, phase)| (phase.unwrap_or(Phase::Replace), phase.is_none()));
        let (mut spares, mut applied) = (Vec::new(), Vec::new());
        let mut done = self.take_turns(op, &turns, &mut spares, &mut applied);
        for Spare { mount, of, path } in &spares {
            let [file, spare] = [&of.path, path].map(|path| self.shown(*mount, path.as_str()));
            let mut remove = || op.session(*mount).and_then(|backend| if_found(backend.remove(path, false)));
            done = match done {
                Ok(()) => {
                    remove().map(drop).map_err(|it| self.locate(*mount, it.with("path", path.as_str()), &applied))
                }
                Err(error) if may_have_changed(&error, &file) => {
                    Err(error.about(format!("the earlier {file} is kept as {spare}")))
                }
                Err(error) => {
                    // The first failure is the one to report.
                    let _ = remove();
                    Err(error)
                }
            };
        }
        done
    }

    /// Makes the spares, and then applies each turn until one fails. `made` and `applied` are left with what was done.
    fn take_turns<'a>(
        &self,
        op: &mut Op<'_>,
        turns: &[Turn<'a>],
        made: &mut Vec<Spare<'a>>,
        applied: &mut Vec<String>,
    ) -> Result<()> {
        for spare in self.spares(turns)? {
            spare.make(op).map_err(|error| self.locate(spare.mount, error, &[]))?;
            made.push(spare);
        }
        for &(mount, set, phase) in turns {
            let paths = op.session(mount).and_then(|backend| match phase {
                Some(phase) => commit::apply_phase(backend, set, phase, Vec::new()),
                None => backend.commit(set).map(|()| set.paths().map(VfsPath::to_string).collect()),
            });
            let paths = paths.map_err(|error| self.locate(mount, error, applied))?;
            applied.extend(paths.iter().map(|path| self.shown(mount, path)));
        }
        Ok(())
    }

    /// The spares that `turns` need. A backend that commits all at once gets none, since that would take a second commit.
    fn spares<'a>(&self, turns: &[Turn<'a>]) -> Result<Vec<Spare<'a>>> {
        let (ledger, mut gone, mut spares) = (locked(&self.ledger), HashMap::new(), Vec::new());
        for &(mount, set, phase) in turns {
            let files = phase.map_or_else(|| set.files.iter().collect(), |phase| set.files_in(phase));
            let removed: HashSet<_> = set.removed_folders.iter().collect();
            let old_spellings: HashMap<_, _> = set.respelled.iter().map(|(old, new)| (new, old)).collect();
            for file in files {
                let path = self.outer(mount, &file.path);
                spares.extend(ledger.entries.get(&path).and_then(|entry| gone.remove(entry.origin.as_ref()?)));
                if phase.is_some() && file.before.is_some() {
                    let mut folders = std::iter::successors(file.path.parent(), VfsPath::parent);
                    let folder = folders.find(|it| !removed.contains(it)).unwrap_or_else(|| VfsPath::intern("/"));
                    let origin = old_spellings.get(&file.path).map_or(&file.path, |old| *old);
                    gone.insert(self.outer(mount, origin), (mount, file, folder));
                }
            }
        }
        // One that an earlier failure has left must not be in the way.
        let run = RandomState::new().hash_one(()) as u32;
        let spare = |(number, (mount, of, folder)): (usize, (usize, &'a FileChange, VfsPath))| {
            let name = format!(".soulfs-kept-{run:08x}-{number}-{:.40}", of.path.name());
            Ok(Spare { mount, of, path: folder.join(&name)? })
        };
        spares.into_iter().enumerate().map(spare).collect()
    }

    /// Makes a new file private if it has the very bytes of a private one. It is a copy too, as `sed -i.bak` makes it.
    pub(super) fn keep_duplicates_private(&self, op: &mut Op<'_>, sets: &mut [(usize, ChangeSet)]) -> Result<()> {
        let is_plain_new = |file: &FileChange| file.before.is_none() && file.mode.is_none();
        let new = sets.iter().flat_map(|(_, set)| &set.files).filter(|file| is_plain_new(file));
        let new: HashSet<_> = new.filter_map(|file| file.after.clone()).filter(|bytes| !bytes.is_empty()).collect();
        let (sizes, mut modes): (HashSet<_>, _) = (new.iter().map(|bytes| bytes.len()).collect(), HashMap::new());
        for (mount, set) in sets.iter() {
            let seen =
                set.files.iter().map(|it| (&it.path, &it.before)).chain(set.read.iter().map(|it| (&it.0, &it.1)));
            for (path, bytes) in seen.filter_map(|(path, bytes)| Some((path, bytes.as_ref()?))) {
                if sizes.contains(&bytes.len()) && new.contains(bytes) {
                    let mode = if_found(op.session(*mount)?.stat(path))?.and_then(|stat| stat.mode);
                    if let Some(private) = mode.filter(|mode| mode & 0o004 == 0) {
                        *modes.entry(bytes.clone()).or_insert(0o666) &= private | 0o600;
                    }
                }
            }
        }
        for file in
            sets.iter_mut().flat_map(|(_, set)| &mut set.files).filter(|it| !modes.is_empty() && is_plain_new(it))
        {
            file.mode = file.after.as_ref().and_then(|bytes| modes.get(bytes)).copied();
        }
        Ok(())
    }
}

fn may_have_changed(error: &Error, path: &str) -> bool {
    error.code() == ErrorCode::OutcomeUnknown
        || matches!(error.detail("applied"), Some(Detail::List(paths)) if paths.contains(&path.into()))
}

impl Spare<'_> {
    fn make(&self, op: &mut Op<'_>) -> Result<()> {
        let mut write = |there: Option<&[u8]>| match there {
            Some(_) => Err(backend::already_exists()),
            None => Ok(Update::Write(self.of.before.as_deref().unwrap_or_default().to_vec())),
        };
        let made = op.session(self.mount)?.update_with_mode(&self.path, 0o600, &mut write);
        made.map(drop).map_err(|error| error.with("path", self.path.as_str()))
    }
}
