//! Which files a command shows, replaces whole, moves or discards. To the rules these are all just reads and changes.

use std::path::Path;

use super::Analysis;
use super::arg::{Arg, Stream, UNKNOWN, shown};
use super::sorting::Sorted;
use super::syntax::Node;
use super::table::{Role, Trait};
use super::world::World;
use crate::effects::EffectKind;
use crate::intent::{Filter, GitView, Reach, Versions};
use crate::place::{NOTES, UNKNOWN_PART, repository_around, text};
use crate::plan::Aim;

/// These print the text of the files that they read. A count, a hash or the lines that match would not show a change,
/// and a diff may be against a version that has it already.
const SHOWING: &str = "cat gcat tac head tail ghead gtail sed gsed nl less more bat batcat";
/// What these write to, they empty first.
const EMPTYING: &str = "tee sponge truncate";
const APPENDING: &str = "-a --append";
/// With one of these, a copy or a move replaces nothing.
const SPARING: &str = "-n --no-clobber --ignore-existing --dry-run";
/// With one of these, rsync removes from its target what its source lacks.
const MIRRORING: &str = "--delete --del --delete-before --delete-during --delete-after";
/// These leave a command running.
const DETACHING: &str = "setsid tmux screen";
/// The pathspec for every file.
const WHOLE_REPOSITORY: &str = ":/";

pub(super) fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// Whether the command `name` prints the text that it reads, rather than something that it works out from it.
fn prints_text(name: &str, sorted: &Sorted<'_>) -> bool {
    let program = sorted.operands.first().map_or("", |(_, program)| program.text.as_str());
    match name {
        "awk" | "gawk" => !program.contains('{') || program.contains("$0"),
        "jq" => program == ".",
        "sed" | "gsed" if program.ends_with('=') => false,
        _ => is_among(SHOWING, name),
    }
}

impl Sorted<'_> {
    pub(super) fn has_option(&self, names: &str) -> bool {
        self.options.iter().any(|option| is_among(names, &option.name))
    }
}

impl Analysis {
    pub(super) fn aim(&mut self, world: &World, path: &str, aim: Aim) {
        if !path.is_empty() && path != "-" && !path.starts_with(NOTES) {
            self.script.plan.add(shown(&world.absolute(path)), aim);
        }
    }

    fn note_shown(&mut self, world: &World, path: &str) {
        if !path.is_empty() && path != "-" && !path.starts_with(NOTES) {
            self.script.shown.push(shown(&world.absolute(path)));
        }
    }

    /// If `is_hidden`, the text of the files that were noted after the first `kept` does not reach the agent.
    pub(super) fn take_as_unshown_if(&mut self, is_hidden: bool, kept: usize) {
        if is_hidden {
            self.script.shown.truncate(kept);
        }
    }

    /// Follows a piece of script whose output the agent does not get.
    pub(super) fn unshown<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let kept = self.script.shown.len();
        let followed = follow(self);
        self.script.shown.truncate(kept);
        followed
    }

    /// Follows the `script` of `$(...)` or `<(...)`, and gives what it prints.
    pub(super) fn substitution(&mut self, script: &Node, world: &World) -> Stream {
        self.unshown(|this| this.run(script, vec![world.clone()], &Stream::Unknown).1)
    }

    /// Notes the aims of a command of the table. `name` is its row's.
    pub(super) fn note_aims(&mut self, name: &str, sorted: &Sorted<'_>, world: &World, input: &Stream) {
        let shows = prints_text(name, sorted) && self.current.is_read_only;
        let names_a_file = sorted.operands.iter().any(|(role, file)| *role == Role::Read && file.text != "-");
        self.shows_its_input = (shows && !names_a_file) || name == "tee";
        let empties = is_among(EMPTYING, name) && !sorted.has_option(APPENDING);
        for (role, arg) in sorted.operands.iter().chain(&sorted.values) {
            let aim = match role {
                Role::Read if shows => {
                    self.note_shown(world, &arg.text);
                    continue;
                }
                Role::Output => Aim::File(EffectKind::Replaces),
                Role::Write if empties => Aim::File(EffectKind::Replaces),
                Role::Move if arg.below.is_none() => Aim::Entry(EffectKind::Moves),
                Role::Remove if sorted.has(Trait::Keeps) => continue,
                Role::Remove => match sorted.reach(arg, *role, world) {
                    Reach::Files(filter) => Aim::Sweep(filter),
                    _ => Aim::Entry(EffectKind::Replaces),
                },
                _ => continue,
            };
            // What git is to clean lies in this folder, whatever its name turns out to be.
            let may_be_any_file = name == "git/clean" && arg.text.contains(UNKNOWN);
            self.aim(world, if may_be_any_file { "." } else { &arg.text }, aim);
        }
        if let (true, Stream::File(file)) = (shows, input) {
            self.note_shown(world, file);
        }
        if let Some(subcommand) = name.strip_prefix("git/") {
            self.note_git_aims(subcommand, sorted, world);
        }
        self.script.plan.goes_on |= is_among(DETACHING, name);
    }

    /// Notes that `source` is copied or moved to `target`.
    pub(super) fn note_copy(&mut self, source: &Arg, target: &str, sorted: &Sorted<'_>, world: &World) {
        if sorted.has_option(SPARING) {
            return;
        }
        self.aim(world, target, Aim::CopyOf(shown(&world.absolute(&source.text))));
        if sorted.has_option(MIRRORING) && self.is_folder(&world.absolute(target)) {
            let filter = sorted.filter(&source.text, world);
            self.aim(world, target, Aim::Sweep(Box::new(filter)));
        }
        // A link is followed when it is read, and what goes to another machine is not shown here.
        let is_link = sorted.operands.iter().any(|(role, _)| *role == Role::Any);
        if !is_link && !target.contains(':') {
            self.note_second_name(source, target, world);
        }
    }

    /// Notes the uncommitted work that a git command would throw away.
    fn note_git_aims(&mut self, subcommand: &str, sorted: &Sorted<'_>, world: &World) {
        let (revision, mut pathspecs) = revision_and_paths(subcommand, sorted, world);
        // A path that cannot be worked out may be that of any file.
        if pathspecs.iter().any(|pathspec| pathspec.contains(UNKNOWN_PART)) {
            pathspecs = vec![WHOLE_REPOSITORY.to_owned()];
        }
        let is_forced = sorted.has_option("-f --force --discard-changes");
        let all_since = |revision| vec![Versions::Unstaged, Versions::Staged(revision)];
        let mut versions = match subcommand {
            "checkout" if !pathspecs.is_empty() && revision.is_some() => all_since(revision),
            "checkout" if !pathspecs.is_empty() => vec![Versions::Unstaged],
            "checkout" | "switch" if is_forced => all_since(None),
            "restore" if sorted.has(Trait::Keeps) && !sorted.has(Trait::Edits) => {
                self.has_unstaged = true;
                return;
            }
            "restore" if sorted.has(Trait::Keeps) || revision.is_some() => all_since(revision),
            "restore" => vec![Versions::Unstaged],
            "reset" if sorted.has_option("--hard") => all_since(revision),
            "reset" if !sorted.has_option("--soft") => {
                self.has_unstaged = true;
                return;
            }
            "stash" if sorted.rest.is_some() => return,
            "stash" | "stash/push" | "stash/save" => {
                self.note_stashing_of_untracked(&pathspecs, sorted, world);
                all_since(None)
            }
            _ => return,
        };
        if self.has_unstaged && versions == [Versions::Unstaged] {
            versions.push(Versions::Staged(None));
        }
        self.aim(world, ".", Aim::GitReset(GitView { versions, pathspecs }));
    }

    fn note_stashing_of_untracked(&mut self, pathspecs: &[String], sorted: &Sorted<'_>, world: &World) {
        let takes_ignored = sorted.has_option("-a --all");
        if !takes_ignored && !sorted.has_option("-u --include-untracked") {
            return;
        }
        let untracked = Filter { skips_tracked: true, skips_ignored: !takes_ignored, ..Filter::default() };
        let takes_all = pathspecs.is_empty() || pathspecs == [WHOLE_REPOSITORY];
        let whole = repository_around(Path::new(&world.cwd)).filter(|_| takes_all).map(text);
        for start in pathspecs.iter().chain(&whole) {
            self.aim(world, start, Aim::Sweep(Box::new(untracked.clone())));
        }
    }
}

/// The revision that a git command takes files from, and its pathspecs.
fn revision_and_paths(subcommand: &str, sorted: &Sorted<'_>, world: &World) -> (Option<String>, Vec<String>) {
    let operands: Vec<String> = sorted.operands.iter().map(|(_, Arg { text, .. })| shown(text)).collect();
    let may_be_pattern = |text: &String| text.contains(['*', ':']) || text.contains(UNKNOWN_PART);
    let is_path = |text: &String| may_be_pattern(text) || Path::new(&world.absolute(text)).exists();
    let revisions = match subcommand {
        "restore" => {
            let source = sorted.options.iter().find(|option| is_among("-s --source", &option.name));
            return (source.and_then(|option| Some(shown(&option.value.as_ref()?.text))), operands);
        }
        "stash/push" => 0,
        "checkout" => sorted.before_dashes.unwrap_or(usize::from(!operands.first().is_some_and(is_path))),
        _ => operands.len(),
    };
    let (revisions, paths) = operands.split_at(revisions.min(operands.len()));
    (revisions.first().cloned(), paths.to_vec())
}
