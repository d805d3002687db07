//! Which files git shows: those that it is given, and those of the changes or commits that it is asked for.

use std::path::Path;

use super::Analysis;
use super::arg::{Arg, UNKNOWN, is_number};
use super::options::Given;
use super::sorting::Sorted;
use super::table::{Role, Trait};
use super::world::World;
use crate::intent::{Access, Filter, GitView, Reach, Versions};
use crate::place::{fold_dots, join, repository_around, text};

/// These choose commits or files, and run nothing. They are handed on when git is asked for names.
const CHOOSING: &str = "--all --branches --tags --remotes --glob --reflog -g --walk-reflogs --first-parent -m -c --cc \
    --merges --no-merges --no-walk --follow --full-diff --full-history --reverse --topo-order --date-order --since \
    --after --until --before --author --committer --grep -i --merge-base";
/// These change only how a commit is printed.
const STYLING: &str = "-p -u --patch -U --unified --stat --oneline --format --pretty --date --color --no-color --graph \
    --decorate --no-decorate --abbrev-commit --word-diff --color-words --no-ext-diff -w -b -W --stdout --patch-with-stat";
const LATEST_STASH: &str = "refs/stash";

fn is_among(names: &str, option: &Given) -> bool {
    names.split(' ').any(|name| name == option.name)
}

/// What an operand of git is.
enum Operand<'a> {
    /// `HEAD:path`, or `:path` for the index.
    Version(&'a str),
    Path,
    /// As in `:!path`, which names nothing to show.
    Magic,
    /// Or a path that is gone.
    Revision,
}

impl<'a> Operand<'a> {
    fn of(text: &'a str, is_after_dashes: bool, world: &World) -> Self {
        if [":!", ":^", ":(", ":/"].iter().any(|start| text.starts_with(start)) {
            return Self::Magic;
        }
        if is_after_dashes || text.contains('*') || Path::new(&world.absolute(text)).exists() {
            return Self::Path;
        }
        // The braces of `main@{10:00}:path` may hold a colon.
        let after_braces = text.rfind('}').filter(|_| text.contains("@{")).map_or(text, |at| &text[at..]);
        let after_stage = [":0", ":1", ":2", ":3"].iter().find_map(|stage| text.strip_prefix(stage)?.strip_prefix(':'));
        after_stage.or(after_braces.split_once(':').map(|(_, path)| path)).map_or(Self::Revision, Self::Version)
    }
}

/// Where the `path` of `REVISION:path` is: it starts at the top of the repository, unless it starts with dots.
fn versioned_path(path: &str, world: &World) -> String {
    let is_relative = path.starts_with("./") || path.starts_with("../");
    match repository_around(Path::new(&world.cwd)).filter(|_| !is_relative) {
        Some(root) => join(&text(root), path),
        None => world.absolute(path),
    }
}

/// Given a path outside the repository, `git diff` compares files as `diff -r` does.
fn compares_outside(operands: &[&Arg], world: &World) -> bool {
    let [a, b] = operands else { return false };
    let paths = [a, b].map(|arg| fold_dots(&world.absolute(&arg.text)));
    let is_outside =
        |path: &String| repository_around(Path::new(&world.cwd)).is_none_or(|root| !Path::new(path).starts_with(root));
    paths.iter().all(|path| Path::new(path).exists()) && paths.iter().any(is_outside)
}

impl Analysis {
    /// `subcommand` is as in the table, such as `diff` or `stash/show`.
    pub(super) fn git(&mut self, subcommand: &str, sorted: &Sorted<'_>, world: &World) {
        let shows_text = sorted.has(Trait::InFull) || (sorted.has(Trait::Diffs) && !sorted.has(Trait::Summary));
        let operands = || sorted.operands.iter().enumerate().filter(|(_, (role, _))| *role == Role::Revision);
        let args: Vec<&Arg> = operands().map(|(_, (_, arg))| arg).collect();
        let is_on_disk = sorted.has(Trait::OnDisk) || (subcommand == "diff" && compares_outside(&args, world));
        let (mut revisions, mut pathspecs, mut has_versions) = (Vec::new(), Vec::new(), false);
        for (position, (role, arg)) in operands() {
            let is_after_dashes = sorted.before_dashes.is_some_and(|before| position >= before);
            match Operand::of(&arg.text, is_after_dashes, world) {
                Operand::Version(path) => {
                    has_versions = true;
                    self.touch(world, &versioned_path(path, world), Access::Read, Reach::Itself);
                }
                Operand::Path => {
                    pathspecs.push(arg.text.clone());
                    let reach = match arg.below {
                        Some(_) => sorted.reach(arg, *role, world),
                        None if !is_on_disk => Reach::Itself,
                        None if shows_text => Reach::Files(Box::new(sorted.filter(&arg.text, world))),
                        None => Reach::Names(Box::new(sorted.filter(&arg.text, world))),
                    };
                    self.touch(world, &arg.text, if shows_text { Access::Read } else { Access::Name }, reach);
                }
                Operand::Magic => pathspecs.push(arg.text.clone()),
                Operand::Revision => {
                    revisions.push(arg.text.clone());
                    self.touch(world, &arg.text, if shows_text { Access::Look } else { Access::Name }, Reach::Itself);
                }
            }
        }
        let shows_only_versions = has_versions && revisions.is_empty();
        // `git log -L` shows only the file that it names.
        let follows_lines = sorted.values_of(Role::Lines).next().is_some();
        if (shows_text || sorted.has(Trait::Lists)) && !is_on_disk && !shows_only_versions && !follows_lines {
            let versions = versions_shown(subcommand, sorted, revisions);
            self.git_shows(GitView { versions, pathspecs }, shows_text, world);
        }
        self.note_staging(subcommand, sorted, world);
    }

    fn git_shows(&mut self, mut view: GitView, shows_text: bool, world: &World) {
        if view.versions.is_empty() {
            return;
        }
        if view.pathspecs.iter().any(|pathspec| pathspec.contains(UNKNOWN)) {
            view.pathspecs.clear();
        }
        // Git can only be asked about now, and in `git add . && git diff --cached` that is too early.
        if let Some(added) = self.added_to_git.clone().filter(|_| shows_text && view.versions != [Versions::Unstaged]) {
            view.versions.extend([Versions::Staged(None), Versions::Unstaged]);
            let untracked = Filter { skips_ignored: true, skips_tracked: true, ..Filter::default() };
            let is_narrowed = !view.pathspecs.is_empty() && view.pathspecs.iter().all(|it| !it.starts_with(':'));
            for path in if is_narrowed && !added.is_empty() { &view.pathspecs } else { &added } {
                self.touch(world, path, Access::Look, Reach::Files(Box::new(untracked.clone())));
            }
        }
        let filter = Box::new(Filter { git: Some(view), skips_ignored: true, ..Filter::default() });
        match shows_text {
            true => self.touch(world, ".", Access::Read, Reach::Files(filter)),
            false => self.touch(world, ".", Access::Name, Reach::Names(filter)),
        }
    }

    fn note_staging(&mut self, subcommand: &str, sorted: &Sorted<'_>, world: &World) {
        match subcommand {
            "add" | "stage" => {
                let paths = sorted.operands.iter().map(|(_, arg)| world.absolute(&arg.text));
                self.added_to_git.get_or_insert_default().extend(paths);
            }
            "stash" if sorted.rest.is_some() => {}
            "commit" | "stash" | "stash/push" | "stash/save" => _ = self.added_to_git.get_or_insert_default(),
            _ => {}
        }
    }
}

fn versions_shown(subcommand: &str, sorted: &Sorted<'_>, revisions: Vec<String>) -> Vec<Versions> {
    let has = |name: &str| sorted.options.iter().any(|option| option.name == name);
    let is_staged = has("--cached") || has("--staged");
    let is_range = |revision: &String| ["..", "^!", "^-", "^@"].iter().any(|sign| revision.contains(sign));
    let with_choices = |revisions: &[String]| [chosen_commits(sorted), revisions.to_vec()].concat();
    match (subcommand, &revisions[..]) {
        ("blame" | "annotate" | "cat-file" | "commit", _) if !sorted.has(Trait::InFull) => Vec::new(),
        _ if revisions.iter().any(|revision| revision.contains(UNKNOWN)) => vec![Versions::Tracked],
        ("grep" | "archive", [_, ..]) => revisions.into_iter().map(Versions::Tree).collect(),
        ("grep" | "archive" | "ls-files" | "range-diff", _) => vec![Versions::Tracked],
        ("show", _) | ("diff-tree", [_]) => vec![Versions::Shown(with_choices(&revisions))],
        ("format-patch", [since]) if !is_range(since) && !has("--root") && !sorted.options.iter().any(is_count) => {
            vec![Versions::Logged(vec![format!("{since}..")])]
        }
        ("log" | "whatchanged" | "format-patch", _) => vec![Versions::Logged(with_choices(&revisions))],
        ("reflog" | "reflog/show", _) => {
            vec![Versions::Logged([vec!["--walk-reflogs".to_owned()], with_choices(&revisions)].concat())]
        }
        ("stash/list", _) => {
            let stashes = ["--walk-reflogs", "-m", "--ignore-missing", LATEST_STASH];
            vec![Versions::Logged(stashes.map(str::to_owned).into())]
        }
        ("stash/show", _) => {
            let stash = match revisions.first() {
                Some(number) if is_number(number) => format!("stash@{{{number}}}"),
                named => named.map_or(LATEST_STASH, String::as_str).to_owned(),
            };
            // Its third parent, if it has one, holds the untracked files.
            let mut versions = vec![Versions::Between(vec![format!("{stash}^1"), stash.clone()])];
            if has("-u") || has("--include-untracked") || has("--only-untracked") {
                versions.push(Versions::Shown(vec![format!("{stash}^3")]));
            }
            versions
        }
        ("diff" | "difftool" | "diff-files", []) if !is_staged => vec![Versions::Unstaged],
        ("diff" | "difftool" | "diff-index" | "diff-tree", [_, _, ..]) => {
            vec![Versions::Between(with_choices(&revisions))]
        }
        ("diff" | "difftool", [range]) if is_range(range) => vec![Versions::Between(revisions)],
        (_, [base]) if has("--merge-base") => {
            vec![Versions::Between(vec![format!("{base}...HEAD")]), Versions::Staged(None), Versions::Unstaged]
        }
        _ if is_staged => vec![Versions::Staged(revisions.first().cloned())],
        _ => vec![Versions::Staged(revisions.first().cloned()), Versions::Unstaged],
    }
}

fn is_count(option: &Given) -> bool {
    is_number(&option.word[1..]) || is_among("-n --max-count --skip", option)
}

/// The options that choose commits, as git takes them.
fn chosen_commits(sorted: &Sorted<'_>) -> Vec<String> {
    let is_known = |option: &Given| option.value.as_ref().is_none_or(|value| !value.text.contains(UNKNOWN));
    let is_chosen = |option: &Given| is_among(CHOOSING, option) && is_known(option);
    // An option that is left out may narrow the commits, and then the first few are other ones.
    let can_count =
        sorted.options.iter().all(|it| is_chosen(it) || is_among(STYLING, it) || (is_count(it) && is_known(it)));
    let spelled = |option: &Given| match (option.name.as_str(), option.value.as_ref().filter(|_| option.role.is_some()))
    {
        _ if is_number(&option.word[1..]) => option.word.clone(),
        ("-n", Some(count)) => format!("--max-count={}", count.text),
        (name, Some(value)) => format!("{name}={}", value.text),
        (name, None) => name.to_owned(),
    };
    sorted.options.iter().filter(|option| is_chosen(option) || (can_count && is_count(option))).map(spelled).collect()
}
