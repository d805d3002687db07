//! The gate for shell scripts: which simple commands could run, and on which paths.
//!
//! A script is followed as the shell would run it, on every branch, without running anything.

mod builtins;
mod command;
mod expand;
mod find;
mod flow;
mod git;
mod glob;
mod line;
mod lower;
mod operands;
mod options;
mod programs;
mod reach;
mod regex;
mod side_effects;
mod sorting;
mod syntax;
mod table;
mod world;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use soulfs_vfs::{Error, ErrorCode, Result};

pub(crate) use self::line::CommandLine;
pub(crate) use self::side_effects::SideEffect;
use self::syntax::Node;
use self::world::World;
use crate::intent::{Access, AccessIntent, Filter, Reach};
use crate::place::{NOTES, fold_dots, join, text};
use crate::resolver::AccessPath;

const MAX_BYTES: usize = 1 << 20;
const MAX_NESTING: usize = 64;
/// Roughly, after how many simple commands and paths each remaining one is followed only once.
const HURRY_AFTER: usize = 10_000;
/// How many entries of folders a script's globs may look at.
const MAX_GLOB_ENTRIES: usize = 500_000;
/// Stands for text that cannot be worked out. No real argument holds it.
const UNKNOWN: char = '\0';
/// Reading or writing these touches no file.
const DEVICES: [&str; 9] = ["null", "zero", "full", "random", "urandom", "tty", "stdin", "stdout", "stderr"];

#[derive(Default)]
pub(crate) struct Script {
    pub(crate) commands: Vec<Simple>,
    /// All but those that a side effect changes.
    pub(crate) paths: Vec<AccessIntent>,
    pub(crate) side_effects: Vec<SideEffect>,
    /// If it changes notes whose ids cannot be worked out, a write to each id that is anywhere in its text.
    pub(crate) suspected: Vec<AccessIntent>,
    /// Why some of it could not be followed.
    pub(crate) unparsed: Option<String>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Simple {
    /// As typed, and then plainer and plainer.
    pub(crate) forms: Vec<String>,
    /// The program and its arguments, with no glob matched.
    pub(crate) words: Vec<String>,
    /// Where it runs.
    pub(crate) folder: String,
    /// The program and its subcommand, if it has one.
    pub(crate) stem: Option<String>,
    /// Its name or a path in it cannot be worked out.
    pub(crate) is_opaque: bool,
    /// It changes nothing but notes that it names.
    pub(crate) is_read_only: bool,
    /// It prints an identity, less what the rules of its own folder deny.
    pub(crate) loads_identity: bool,
    /// One of the owner's `soulfs` commands.
    pub(crate) is_owners: bool,
}

enum Stop {
    Unparsed(String),
    TooDeep,
}

/// One argument, after expansion.
#[derive(Clone)]
struct Arg {
    text: String,
    /// It stands for the files below it, as `{}` does in `find -exec`.
    below: Option<Filter>,
}

impl Arg {
    fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), below: None }
    }
}

/// What a command reads on standard input, or prints.
#[derive(Clone, Default)]
enum Stream {
    #[default]
    Unknown,
    /// Unknown, but surely not a terminal.
    Piped,
    Text(String),
    /// The contents of this file.
    File(String),
    /// The names of files.
    Names(Vec<Arg>),
}

/// An absolute path or a note's id, and what is done to it.
type Touch = (String, Access, Reach);

#[derive(Default)]
struct Analysis {
    script: Script,
    seen_commands: HashSet<Simple>,
    seen_paths: HashSet<Touch>,
    seen_side_effects: HashSet<SideEffect>,
    /// While a side effect is being followed, what it changes.
    changes_aside: Option<Vec<Touch>>,
    /// The folders whose entries the globs of the current command have matched.
    globbed_folders: Vec<String>,
    /// Once the script has staged or committed something, the paths that it gave to `git add`.
    added_to_git: Option<Vec<String>>,
    functions: HashMap<String, Arc<Node>>,
    /// Folders that the script makes, so that `cd` into them succeeds.
    made: HashSet<String>,
    /// The variables that the functions now running have made their own.
    locals: Vec<String>,
    /// The states at each `break` or `continue` of the loops now running, and at each `return` of the functions.
    broken: Vec<World>,
    returned: Vec<World>,
    /// What is known so far of the simple command being followed.
    current: Simple,
    changes_unknown_notes: bool,
    depth: usize,
    spent: usize,
    /// Past this the script is too involved. It grows with the script, and with what its globs match.
    fuel: usize,
    glob_entries: usize,
    stop: Option<Stop>,
}

/// `cwd` is absolute.
pub(crate) fn analyse(source: &str, cwd: &str, user_home: Option<&str>) -> Result<Script> {
    if source.len() > MAX_BYTES {
        return Err(Error::new(ErrorCode::TooLarge, "the command is longer than 1 MiB", "put long text in a file"));
    }
    let mut analysis = Analysis { fuel: 4 * HURRY_AFTER + source.len(), ..Analysis::default() };
    let world = World::new(cwd, user_home);
    analysis.touch(&world, cwd, Access::Near, Reach::Itself);
    if source.contains(UNKNOWN) {
        analysis.stop = Some(Stop::Unparsed("it has a NUL byte".to_owned()));
    }
    analysis.run_text(source, vec![world], &Stream::Unknown);
    if analysis.changes_unknown_notes {
        let forms = analysis.script.commands.iter().flat_map(|command| &command.forms).map(String::as_str);
        let ids: BTreeSet<_> = forms.chain([source]).flat_map(ids_in).collect();
        let write = |id| AccessIntent::Path { path: AccessPath::new(id), access: Access::Write, reach: Reach::Itself };
        analysis.script.suspected = ids.into_iter().map(write).collect();
    }
    match analysis.stop {
        Some(Stop::TooDeep) => {
            let message = format!("the command nests too deeply; the limit is {MAX_NESTING} levels");
            Err(Error::new(ErrorCode::LimitExceeded, message, "split it into simpler commands"))
        }
        Some(Stop::Unparsed(why)) => Ok(Script { unparsed: Some(why), ..analysis.script }),
        None => Ok(analysis.script),
    }
}

/// Each as far as it is written out.
fn ids_in(text: &str) -> impl Iterator<Item = &str> {
    let ends = |c: char| c.is_whitespace() || "'\"`\\$%(){}[]<>|&;,:".contains(c);
    text.match_indices(NOTES).filter_map(move |(at, _)| {
        let length = text[at + NOTES.len()..].split(ends).next()?.len();
        (length > 0).then(|| &text[at..at + NOTES.len() + length])
    })
}

fn shown(text: &str) -> String {
    text.replace(UNKNOWN, "${...}")
}

impl Analysis {
    /// Whether there is fuel left for this much work.
    fn spend(&mut self, work: usize) -> bool {
        self.spent += work;
        if self.spent > self.fuel && self.stop.is_none() {
            self.stop = Some(Stop::Unparsed("it is too involved".to_owned()));
        }
        self.spent <= self.fuel && !matches!(self.stop, Some(Stop::TooDeep))
    }

    fn is_hurried(&self) -> bool {
        self.spent > HURRY_AFTER
    }

    /// Notes that the current command does `access` to `path`.
    fn touch(&mut self, world: &World, path: &str, access: Access, reach: Reach) {
        let is_device = |name: &str| DEVICES.contains(&name) || name.strip_prefix("fd/").is_some_and(is_number);
        if path.is_empty() || path.strip_prefix("/dev/").is_some_and(is_device) || !self.spend(1) {
            return;
        }
        // What comes before `/.soulfs/...` is most likely the user's home.
        if let Some((rest, home)) = path.strip_prefix("\0/").zip(world.get("HOME")) {
            self.touch(world, &join(home, rest), Access::Near, Reach::Itself);
        }
        let is_note = path.starts_with(NOTES);
        let path = if is_note { path.to_owned() } else { world.absolute(path) };
        // `..` after something unknown leads somewhere unknown.
        let path = match path.split_once(UNKNOWN) {
            Some((known, rest)) => format!("{known}{UNKNOWN}{}", rest.replace("/..", "/\0")),
            None => path,
        };
        self.current.is_opaque |= path.contains(UNKNOWN) && access != Access::Near;
        self.current.is_read_only &= is_note || !access.is_change();
        if access == Access::Mkdir {
            let folded = fold_dots(&path);
            let folders = Path::new(&folded).ancestors().take(MAX_NESTING);
            self.made.extend(folders.map(text));
        }
        // A note's name is as private as its text, and only the store can filter notes.
        let (access, reach) = match (access, reach) {
            (Access::Name, _) if is_note => (Access::Look, Reach::Itself),
            (_, Reach::Names(_)) if is_note => (access, Reach::Below),
            unchanged => unchanged,
        };
        // Judged all the same, since the part that is known may be enough for a rule.
        let touch = (shown(&path), access, reach);
        let is_new = self.seen_paths.insert(touch.clone());
        match self.changes_aside.as_mut().filter(|_| access.is_change()) {
            Some(changes) => changes.push(touch),
            None if is_new => self.script.paths.push(intent(touch)),
            None => {}
        }
    }

    /// What a listing does to the absolute `path`: it reads a folder, but of a file it sees only the name.
    fn listing(&self, path: &str) -> Access {
        let may_be_folder = path.ends_with('/') || path.contains(UNKNOWN) || self.is_folder(path);
        if may_be_folder { Access::Read } else { Access::Name }
    }
}

fn intent((path, access, reach): Touch) -> AccessIntent {
    let path = if access == Access::Remove { AccessPath::entry(&path) } else { AccessPath::new(&path) };
    AccessIntent::Path { path, access, reach }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
