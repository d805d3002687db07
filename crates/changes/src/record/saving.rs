//! Saving what a call is seen to change where no walk covers it, and naming what cannot be saved.

use std::path::{Path, PathBuf};

use soulfs_gate::{EffectKind, Objection, Verdict};

use crate::calls::OpenCall;
use crate::credit::Sitting;
use crate::entry::{Entry, born_at, changed_at};
use crate::fault::Fallible;
use crate::look::{Coverage, Hold};
use crate::steps::MAX_UNSAVED;
use crate::unseen::{Guard, some_of};

/// What has been done for the paths that a call names.
#[derive(Default)]
pub(super) struct Saved {
    /// What is held, since no walk covers it, in the order of the paths.
    pub(super) held: Vec<(PathBuf, Entry)>,
    /// What could not be saved.
    pub(super) unsaved: Vec<PathBuf>,
    /// Of that, what would be lost for good.
    endangered: Vec<PathBuf>,
}

impl Saved {
    pub(super) fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.unsaved.iter().take(MAX_UNSAVED).map(|path| shown(path)).collect();
        if self.unsaved.len() > MAX_UNSAVED {
            names.push(format!("and {} more", self.unsaved.len() - MAX_UNSAVED));
        }
        names
    }

    pub(super) fn question(&self, root: &Path) -> Option<Objection> {
        let path = root.join(self.endangered.first()?);
        let named = some_of(self.endangered.iter().map(|path| shown(path)));
        let why = format!("it would destroy {named}, which soulfs cannot save first, so that could not be undone");
        Some(Objection { verdict: Verdict::Ask, rule: "cannot be undone", path, why, diff: String::new() })
    }
}

fn shown(path: &Path) -> String {
    if path == Path::new("") { ".".to_owned() } else { path.to_string_lossy().into_owned() }
}

/// Something to hold.
struct Unwatched {
    path: PathBuf,
    kind: EffectKind,
    /// What it is named by if it cannot be held: the outermost ignored folder around it.
    part_of: PathBuf,
    is_rebuilt: bool,
}

impl Sitting<'_> {
    pub(super) fn save_targets(
        &mut self,
        call: &OpenCall,
        targets: &[(PathBuf, EffectKind, Coverage)],
        guard: &Guard<'_>,
    ) -> Fallible<Saved> {
        // Each path that is not saved, and whether losing it would matter.
        let (mut unwatched, mut unsaved) = (Vec::new(), Vec::new());
        for (path, kind, coverage) in targets {
            let is_swept = kind.is_recursive() && self.look.root().join(path).is_dir();
            match coverage {
                Coverage::Ignored(outermost) => unwatched.push(self.ignored(path, *kind, outermost)),
                // No walk would see the new file, so an undo would leave it there.
                Coverage::Watched(None) if self.look.ignoring.first_ignored(path, false).is_some() => {
                    unwatched.push(self.ignored(path, *kind, path));
                }
                Coverage::Watched(_) if is_swept && call.walks && !call.is_blind => {
                    for (below, known) in self.journal.known_below(path)? {
                        match known.state {
                            None => unwatched.push(self.ignored(&below, *kind, &below)),
                            Some(state) if state.is_unsaved() => unsaved.push((below, kind.destroys())),
                            Some(_) => {}
                        }
                    }
                }
                Coverage::Watched(state) if !is_swept => {
                    unsaved.extend(state.filter(Entry::is_unsaved).map(|_| (path.clone(), kind.destroys())));
                }
                Coverage::Watched(_) | Coverage::Unwalked => {
                    let is_missing = |folder: &&Path| !self.look.root().join(folder).exists();
                    for path in [&**path].into_iter().chain(path.ancestors().skip(1).take_while(is_missing)) {
                        unwatched.push(Unwatched {
                            path: path.into(),
                            kind: *kind,
                            part_of: path.into(),
                            is_rebuilt: false,
                        });
                    }
                }
            }
        }

        // What cannot be made again has the first claim on the room.
        unwatched.sort_by_key(|it| it.is_rebuilt);
        let mut hold = Hold::for_call(call.id);
        for Unwatched { path, kind, part_of, is_rebuilt } in unwatched {
            let (held_before, matters) = (hold.entries.len(), kind.destroys() && !is_rebuilt);
            let is_given_up = unsaved.last().is_some_and(|(last, _)| *last == part_of);
            if !is_given_up && !self.look.hold(&mut hold, &path, kind.is_recursive())? {
                unsaved.push((part_of, matters));
            }
            let too_large = hold.entries[held_before..].iter().filter(|(_, state)| state.is_unsaved());
            unsaved.extend(too_large.map(|(file, _)| (file.clone(), matters)));
        }

        hold.entries.sort_by(|one, other| one.0.cmp(&other.0));
        let mut saved = Saved { held: hold.entries, ..Saved::default() };
        for (path, matters) in unsaved {
            if matters && !self.is_made_by_agent(&path, guard)? {
                saved.endangered.push(path.clone());
            }
            saved.unsaved.push(path);
        }
        Ok(saved)
    }

    fn ignored(&self, path: &Path, kind: EffectKind, outermost: &Path) -> Unwatched {
        let is_rebuilt = self.look.is_rebuilt(path, outermost);
        Unwatched { path: path.to_owned(), kind, part_of: outermost.to_owned(), is_rebuilt }
    }

    /// Whether it came into being, and was last changed, while commands of this agent ran.
    fn is_made_by_agent(&self, path: &Path, guard: &Guard<'_>) -> Fallible<bool> {
        let absolute = self.look.root().join(path);
        let Ok(meta) = absolute.symlink_metadata() else { return Ok(false) };
        let Some(born) = born_at(&absolute, &meta) else { return Ok(false) };
        Ok(guard.is_own_time(path, born)? && guard.is_own_time(path, changed_at(&meta))?)
    }
}
