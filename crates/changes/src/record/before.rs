//! Before a call: the look, and the reasons against it.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use soulfs_gate::{EffectKind, Effects, Objection, Verdict};

use crate::calls::{Author, OpenCall};
use crate::clock;
use crate::conversation::Conversation;
use crate::credit::Sitting;
use crate::entry::Entry;
use crate::fault::Fallible;
use crate::histories::Histories;
use crate::look::Coverage;
use crate::project::{ProjectHistory, real};
use crate::steps::{Carried, Step};
use crate::unseen::{Guard, UnseenWork};

/// How much of a command a step keeps.
const COMMAND_BYTES: usize = 2000;
/// What a step says if the look before its call did not finish.
const NOT_REACHED: &str = "what the first look had not reached";

/// One call of a tool.
pub struct ToolUse<'a> {
    /// Who makes it.
    pub author: &'a Author,
    /// The folders in which its conversation works.
    pub folders: &'a [PathBuf],
    /// What its end will be known by.
    pub key: &'a str,
    /// The tool's name.
    pub tool: &'a str,
    /// Its command, or nothing.
    pub command: &'a str,
    /// The harness's id for its turn, if that is told.
    pub turn: Option<&'a str>,
}

/// What a call would do in one project.
pub(super) struct Part {
    pub(super) project: ProjectHistory,
    /// From the project's root.
    named: Vec<(PathBuf, EffectKind)>,
    walks: bool,
    goes_on: bool,
}

/// Sorts `effects` by project. A path that is neither in that of one of `folders` nor in any other is left out.
pub(super) fn parts(histories: &Histories, folders: &[PathBuf], effects: &Effects) -> Vec<Part> {
    let changed = effects.files.iter().filter(|file| file.kind != EffectKind::Shows);
    let places = changed.map(|file| (&file.path, Some(file.kind)));
    let places: Vec<_> = places.chain(effects.writes_from.iter().map(|folder| (folder, None))).collect();
    if places.is_empty() {
        return Vec::new();
    }
    let own: Vec<_> = folders.iter().map(|folder| ProjectHistory::around(&histories.home, &real(folder))).collect();
    let mut parts: Vec<Part> = Vec::new();
    for (path, kind) in places {
        let Some((project, inside)) = project_of(histories, &own, path) else { continue };
        let place = parts.iter().position(|part| part.project == project).unwrap_or_else(|| {
            parts.push(Part { project, named: Vec::new(), walks: false, goes_on: effects.goes_on });
            parts.len() - 1
        });
        let part = &mut parts[place];
        let reaches_any_file = kind.is_none_or(|kind| kind.is_recursive() && path.is_dir());
        // A command that names a file here may do more to it than the gate can see, as an archive does.
        part.walks |= (reaches_any_file || !effects.writes_from.is_empty()) && part.project.is_walked();
        part.named.extend(kind.map(|kind| (inside, kind)));
    }
    parts.retain(|part| (part.walks || !part.named.is_empty()) && histories.settings.is_on_in(&part.project.root));
    parts
}

/// The project that records the real `path`, and the path from its root.
fn project_of(histories: &Histories, own: &[ProjectHistory], path: &Path) -> Option<(ProjectHistory, PathBuf)> {
    let inside = |project: ProjectHistory| {
        // On a volume that ignores case, the root may be spelled in another way.
        let rest = path.strip_prefix(&project.root).ok().map(Path::to_owned);
        let rest = rest.or_else(|| soulfs_host::path_below(&project.root, path, false).map(PathBuf::from))?;
        Some((project, rest))
    };
    let holder = own.iter().find(|own| own.is_walked() && path.starts_with(&own.root)).cloned();
    let known = holder.or_else(|| ProjectHistory::known_around(&histories.home, path));
    known.into_iter().chain(own.iter().cloned()).find_map(inside)
}

impl Sitting<'_> {
    /// Gives the objections, and whether the look has finished.
    pub(super) fn begin_call(
        &mut self,
        call: &ToolUse<'_>,
        part: &Part,
        conversation: &Conversation,
    ) -> Fallible<(Vec<Objection>, bool)> {
        let mut named = HashMap::new();
        for (path, kind) in part.named.iter().filter(|(path, _)| !self.look.ignoring.is_own(path)) {
            let strongest = named.entry(self.look.spelled(path)?).or_insert(*kind);
            *strongest = (*kind).max(*strongest);
        }
        let turn = self.join_turn(call.author, call.turn, &named)?;
        self.extend_last_edit(call.author, clock::now(), None)?;
        let is_finished = !part.walks || self.catch_up(None)?;
        let mut targets = Vec::new();
        for (path, kind) in &named {
            targets.push((path.clone(), *kind, self.look.look_at(path)?));
        }
        targets.sort_by(|one, other| one.0.cmp(&other.0));
        self.credit(None)?;

        let mut command = call.command.to_owned();
        command.truncate(command.floor_char_boundary(COMMAND_BYTES));
        let mut open = OpenCall {
            key: call.key.to_owned(),
            reader: call.author.reader.clone(),
            template: Step {
                actor: call.author.actor.clone(),
                tool: call.tool.to_owned(),
                command,
                turn,
                ..Step::default()
            },
            began: clock::earliest_stamp(),
            walks: part.walks,
            is_blind: !is_finished,
            goes_on: part.goes_on,
            may_run_unreported: call.author.may_run_unreported,
            named,
            ..OpenCall::default()
        };
        self.journal.put_call(&mut open)?;
        let guard = Guard::new(self.journal, &call.author.reader, conversation, &self.calls);
        let saved = self.save_targets(&open, &targets, &guard)?;
        self.credit(None)?;

        let mut objections = Vec::new();
        if call.author.is_agent {
            objections = self.objections(&targets, &saved.held, &guard)?;
            open.unseen = self.unrecorded_work_kept(&targets, &saved.held, &guard)?;
            objections.extend(saved.question(self.look.root()));
        }
        if objections.iter().any(|objection| objection.verdict == Verdict::Deny) {
            self.journal.remove_call(open.id)?;
        } else if open.is_blind || !saved.unsaved.is_empty() || !open.unseen.is_empty() {
            open.template.unsaved = saved.names();
            open.template.unsaved.extend(open.is_blind.then(|| NOT_REACHED.to_owned()));
            self.journal.put_call(&mut open)?;
        }
        Ok((objections, is_finished))
    }

    /// Against destroying what the agent has not seen: a denial for one file, and a question for many.
    fn objections(
        &self,
        targets: &[(PathBuf, EffectKind, Coverage)],
        held: &[(PathBuf, Entry)],
        guard: &Guard<'_>,
    ) -> Fallible<Vec<Objection>> {
        let mut discarded = Vec::new();
        for (path, kind, _) in targets.iter().filter(|(_, kind, _)| kind.destroys()) {
            let mut unseen = guard.recorded_in(path)?;
            if unseen.is_empty() {
                unseen = guard.arrived_in(path)?;
                unseen.extend(self.unseen_in_held(path, *kind, held, guard)?);
            }
            for work in unseen {
                match kind {
                    EffectKind::Replaces if work.path == *path => return Ok(vec![guard.denial(&work)?]),
                    EffectKind::Reverts if guard.is_staged(&work)? => {}
                    EffectKind::Reverts | EffectKind::Discards => discarded.push(work),
                    _ => {}
                }
            }
        }
        discarded.dedup_by(|one, other| one.path == other.path);
        Ok(guard.question(&discarded).into_iter().collect())
    }

    /// The unseen work, by their times, in the `held` files to which `kind` is done at `path`.
    fn unseen_in_held(
        &self,
        path: &Path,
        kind: EffectKind,
        held: &[(PathBuf, Entry)],
        guard: &Guard<'_>,
    ) -> Fallible<Vec<UnseenWork>> {
        let mut unseen = Vec::new();
        let from_path = &held[held.partition_point(|(file, _)| file.as_path() < path)..];
        let at_or_below = from_path.iter().take_while(|(file, _)| file.starts_with(path));
        for (file, state) in at_or_below.filter(|(_, state)| !state.is_folder()) {
            // A person's tools rewrite these all day, so only a call that singles one out is kept off it.
            let is_swept_by_product = kind.is_recursive() && self.look.is_by_product(file, false);
            if !is_swept_by_product {
                unseen.extend(guard.unwatched_in(file, *state)?);
            }
        }
        Ok(unseen)
    }

    /// The unseen work that only a file's time shows, in what the call edits or moves. Afterwards that time is its own.
    fn unrecorded_work_kept(
        &self,
        targets: &[(PathBuf, EffectKind, Coverage)],
        held: &[(PathBuf, Entry)],
        guard: &Guard<'_>,
    ) -> Fallible<BTreeMap<String, Carried>> {
        let mut unseen = Vec::new();
        for (path, kind, _) in targets.iter().filter(|(_, kind, _)| !kind.destroys()) {
            unseen.extend(self.unseen_in_held(path, *kind, held, guard)?);
            if *kind == EffectKind::Moves {
                unseen.extend(guard.arrived_in(path)?);
            }
        }
        Ok(unseen.iter().map(|work| (work.path.to_string_lossy().into_owned(), work.carried())).collect())
    }
}
