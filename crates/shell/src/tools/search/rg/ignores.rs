//! Which entries of a folder `rg` passes over: by `-g`, by ignore files, by `-t`, and because they are hidden.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};

use super::types;
use crate::interpreter::Shell;
use crate::options::Args;
use crate::stop::{Result, Stop, unsupported};
use crate::tools::search::source::path_in;
use crate::{FileError, FolderEntry};

/// The files that hold rules. A rule in an earlier one beats a rule in a later one, whatever their folders.
const RULE_FILES: [&str; 4] = [".rgignore", ".ignore", ".gitignore", ".git/info/exclude"];
/// The index of the first of those that count only in a git repository.
const FIRST_OF_GIT: usize = 2;

pub(super) struct IgnoreRules {
    globs: Override,
    types: Types,
    shows_hidden: bool,
    /// How many of the `RULE_FILES` are heeded.
    heeded: usize,
    heeds_parents: bool,
    needs_repository: bool,
    /// The folders from the root down to the current one.
    levels: Vec<Level>,
    /// The real path of the folder at which the search started.
    start: PathBuf,
}

struct Level {
    rules: [Option<Gitignore>; RULE_FILES.len()],
    is_repository: bool,
    is_above_start: bool,
}

impl IgnoreRules {
    pub(super) fn new(shell: &mut Shell, args: &Args) -> Result<Self> {
        let heeded = match args.has("--no-ignore") || args.count("-u") > 0 {
            true => 0,
            false if args.has("--no-ignore-vcs") => FIRST_OF_GIT,
            false => RULE_FILES.len(),
        };
        Ok(Self {
            globs: globs(&shell.real_path(b".").unwrap_or_default(), args).map_err(malformed)?,
            types: chosen_types(args)?,
            shows_hidden: args.has("--hidden") || args.count("-u") > 1,
            heeded,
            heeds_parents: !args.has("--no-ignore-parent"),
            needs_repository: !args.has("--no-require-git"),
            levels: Vec::new(),
            start: PathBuf::new(),
        })
    }

    /// Reads the rules of the folders above `root`, as far as they are mounted.
    pub(super) fn start_at(&mut self, shell: &mut Shell, root: &[u8]) -> Result<()> {
        self.levels.clear();
        self.start = shell.real_path(root).unwrap_or_default().into();
        if self.heeded == 0 {
            return Ok(());
        }
        for folder in self.start.ancestors().skip(1) {
            let folder = folder.to_string_lossy();
            let mut has = |name: &&str| {
                let path = path_in(folder.as_bytes(), name);
                shell.is_mounted(&path) && shell.stat(&path).is_ok()
            };
            let names: Vec<&str> = RULE_FILES.into_iter().map(first_name).filter(&mut has).collect();
            let heeded = if self.heeds_parents { self.heeded } else { 0 };
            let level = Level::read(shell, folder.as_bytes(), &RULE_FILES[..heeded], |name| names.contains(&name))?;
            self.levels.insert(0, Level { is_above_start: true, ..level });
        }
        Ok(())
    }

    /// Reads the rules of `folder`, which has these `entries`. They hold until [`leave`](Self::leave).
    pub(super) fn enter(&mut self, shell: &mut Shell, folder: &[u8], entries: &[FolderEntry]) -> Result<()> {
        let has = |name: &str| entries.iter().any(|entry| entry.name == name);
        self.levels.push(Level::read(shell, folder, &RULE_FILES[..self.heeded], has)?);
        Ok(())
    }

    pub(super) fn leave(&mut self) {
        self.levels.pop();
    }

    /// Whether the entry `name` of the current folder, which the search shows as `path`, is passed over.
    pub(super) fn skips(&self, path: &[u8], name: &str, is_folder: bool) -> bool {
        let path = path.strip_prefix(b"./").unwrap_or(path).to_str_lossy();
        let path = Path::new(&*path);
        if let Some(is_skipped) = verdict(self.globs.matched(path, is_folder)) {
            return is_skipped;
        }
        match (self.verdict_of_rules(path, is_folder), verdict(self.types.matched(path, is_folder))) {
            (Some(true), _) | (_, Some(true)) => true,
            (None, None) => name.starts_with('.') && !self.shows_hidden,
            _ => false,
        }
    }

    fn verdict_of_rules(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let first_of_git = match self.levels.iter().rposition(|level| level.is_repository) {
            _ if !self.needs_repository => 0,
            repository => repository.unwrap_or(self.levels.len()),
        };
        (0..self.heeded).find_map(|kind| {
            let levels = &self.levels[if kind < FIRST_OF_GIT { 0 } else { first_of_git }..];
            levels.iter().rev().find_map(|level| {
                let rules = level.rules[kind].as_ref()?;
                // ripgrep 13 joins these two, also where the path names the start again.
                let path = if level.is_above_start { &self.start.join(path) } else { path };
                verdict(rules.matched(path, is_folder))
            })
        })
    }
}

impl Level {
    /// Reads those of `files` that are in `folder`. `has` tells whether the folder has an entry.
    fn read(shell: &mut Shell, folder: &[u8], files: &[&str], has: impl Fn(&str) -> bool) -> Result<Self> {
        let mut level = Self { rules: Default::default(), is_repository: has(".git"), is_above_start: false };
        for (rules, file) in level.rules.iter_mut().zip(files).filter(|(_, file)| has(first_name(file))) {
            let path = path_in(folder, file);
            match shell.read(&path) {
                Ok(text) => *rules = Some(parse_rules(folder, &text)?),
                Err(FileError::NotFound | FileError::NotAFolder) => {}
                Err(error) => {
                    return Err(unsupported(format!("`rg` without the rules in {}: {error}", path.as_bstr())));
                }
            }
        }
        Ok(level)
    }
}

fn first_name(path: &str) -> &str {
    path.split_once('/').map_or(path, |(first, _)| first)
}

fn parse_rules(folder: &[u8], text: &[u8]) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(&*folder.to_str_lossy());
    builder.allow_unclosed_class(false);
    for line in text.to_str().map_err(|_| unsupported("`rg` with an ignore file that is not UTF-8"))?.lines() {
        builder.add_line(None, line).map_err(malformed)?;
    }
    builder.build().map_err(malformed)
}

fn globs(directory: &str, args: &Args) -> Result<Override, ignore::Error> {
    let mut builder = OverrideBuilder::new(directory);
    for option in ["-g", "--iglob"] {
        builder.case_insensitive(option == "--iglob")?;
        for glob in args.values(option) {
            builder.add(&glob.to_str_lossy())?;
        }
    }
    builder.build()
}

fn chosen_types(args: &Args) -> Result<Types> {
    let mut builder = TypesBuilder::new();
    for option in ["-t", "-T"] {
        for name in args.values(option) {
            let globs = types::globs(name).ok_or_else(|| args.refuse(format!("{option} {name}")))?;
            let name = name.to_str_lossy();
            globs.split(' ').try_for_each(|glob| builder.add(&name, glob)).map_err(malformed)?;
            if option == "-t" {
                builder.select(&name);
            } else {
                builder.negate(&name);
            }
        }
    }
    builder.build().map_err(malformed)
}

/// Whether a rule says to skip an entry, or `None` if no rule speaks of it.
fn verdict<T>(found: Match<T>) -> Option<bool> {
    (!found.is_none()).then(|| found.is_ignore())
}

fn malformed(error: ignore::Error) -> Stop {
    unsupported(format!("`rg` with a malformed glob ({error})"))
}
