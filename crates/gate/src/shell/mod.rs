//! The gate for shell scripts: which simple commands could run, and on which paths.
//!
//! A script is followed as the shell would run it, on every branch, without running anything.
//!
//! Each simple command is judged wherever it stands: in lists, pipelines, substitutions, loops and functions, in
//! `sh -c`, `eval` and text fed to `sh` or `source /dev/stdin`, and behind `env`, `sudo`, `timeout`, `xargs`,
//! `find -exec` or a Mac's `arch`, `caffeinate`, `xcrun`, `script` and `sandbox-exec`. zsh's `>!` and its kin are
//! redirections. `cd`, `~`, braces, globs and variables set in the script are worked out. `${name%suffix}` and the
//! like, and what `read` reads, are not.
//!
//! # Which files a command reaches
//!
//! - The table says which arguments of common commands are paths. A message, a pattern or a here-document is not one.
//!   For any other command, an argument that names a fenced or denied path counts. An interpreter's inline program is
//!   searched for the store's path.
//! - A command that shows only a denied file's name or size passes: `ls -l .env`, `stat`, `du -s`, `git rm --cached`,
//!   `git log -- .env`. Listing a denied folder by its name is a read.
//! - A recursive read asks if it would really reach a file that a rule denies or asks about, given its depth,
//!   `--include`, `--exclude`, `find -name` and what `rg` skips. A recursive change gets that rule's verdict. After
//!   200,000 entries the look stops, and asks.
//! - The store is looked at in the same way, so in your home folder `rg TODO`, `tree -L 1` and `find . -name '*.pdf'`
//!   pass, and `grep -r TODO .` is denied.
//! - `git diff`, `git show`, `git log -p`, `git grep`, `git archive` and their kin ask if such a file is among those
//!   that they would show. Where a rule could match in the repository, the gate reads git's index, and for commits asks
//!   git for the files' names; after 3 seconds it asks you. For a revision that cannot be worked out, every tracked
//!   file counts. A blob that is named by its hash is not seen, nor is a git alias.
//! - `git clean` is a recursive removal of what git does not track, as if `-d` were given; `-e NAME` leaves a file out.
//!   `git checkout` and `git reset` get no look below a folder.
//!
//! # What cannot be worked out
//!
//! - If a script changes notes whose ids cannot be worked out, as in `jq ... | soulfs batch`, each `soul://` id in its
//!   text that the agent may not change asks. An id that is not in the text is not seen, even with `--soul`.
//! - A command whose name or paths cannot be worked out gets the default, but never `allow`. A script that cannot be
//!   parsed asks. One over 1 MiB, or nested more than 64 deep, is refused. Among comments, here-documents and single
//!   quotes, `$(...)` may be refused from about 57 deep, which is the parser's own bound.
//! - Past about 10,000 commands and paths, counting each turn of a loop, loops and calls of functions are no longer
//!   followed value by value. What depends on those values then cannot be worked out.
//! - The look does not follow `find`'s tests of time or `-regex`. If it then reaches a protected file, add `-name` or
//!   name a narrower folder.

mod aims;
mod arg;
mod builtins;
mod command;
mod downloads;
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
mod showing;
mod side_effects;
mod so_far;
mod sorting;
mod syntax;
mod table;
mod world;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use soulfs_vfs::{Error, ErrorCode, Result};

use self::arg::{Stream, UNKNOWN, is_number, shown};
pub(crate) use self::line::CommandLine;
pub(crate) use self::showing::PRINTING_LOGINS;
pub(crate) use self::side_effects::SideEffect;
use self::so_far::{Downloads, Printing};
use self::syntax::Node;
pub use self::table::OwnRows;
use self::world::World;
use crate::effects::EffectKind;
use crate::hazard::Hazard;
use crate::intent::{Access, AccessIntent, Reach};
use crate::place::{NOTES, UNKNOWN_PART, fold_dots, join, text};
use crate::plan::{Aim, FilePlan};

const MAX_BYTES: usize = 1 << 20;
const MAX_NESTING: usize = 64;
/// Roughly, after how many simple commands and paths each remaining one is followed only once.
const HURRY_AFTER: usize = 10_000;
/// How many entries of folders a script's globs may look at.
const MAX_GLOB_ENTRIES: usize = 500_000;
/// Reading or writing these touches no file.
const DEVICES: [&str; 9] = ["null", "zero", "full", "random", "urandom", "tty", "stdin", "stdout", "stderr"];

/// All that a script could do.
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
    pub(crate) plan: FilePlan,
    /// The files whose text reaches the agent, in the order in which they were met.
    shown: Vec<String>,
    pub(crate) hazards: Vec<Hazard>,
}

impl Script {
    /// What it means to do to files, if it starts in `cwd`.
    pub(crate) fn take_plan(&mut self, cwd: &str) -> FilePlan {
        let mut plan = std::mem::take(&mut self.plan);
        self.shown.drain(..).for_each(|path| plan.add(path, Aim::File(EffectKind::Shows)));
        let writers = self.commands.iter().filter(|command| !command.is_read_only);
        plan.writes_from.extend(writers.map(|command| shown(&command.folder)));
        let changes_a_file = plan.aims.iter().any(|(_, aim)| *aim != Aim::File(EffectKind::Shows));
        if changes_a_file || self.unparsed.is_some() || !plan.writes_from.is_empty() {
            plan.writes_from.push(cwd.to_owned());
        }
        plan.writes_from.retain(|folder| folder.starts_with('/') && !folder.contains(UNKNOWN_PART));
        plan.goes_on &= !self.commands.iter().any(|command| command.words == ["wait"]);
        plan
    }
}

/// One simple command that could run.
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
    /// It runs what the script has downloaded.
    pub(crate) runs_download: bool,
    /// It prints an identity, less what the rules of its own folder deny.
    pub(crate) loads_identity: bool,
    /// One of the owner's `soulfs` commands.
    pub(crate) is_owners: bool,
    /// If it is `soulfs`, whom that would take its caller for.
    pub(crate) soulfs_as: Option<SeenAs>,
}

/// Whom a `soulfs` command takes the agent for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct SeenAs {
    /// The script has changed a variable that says who runs it.
    pub(crate) is_disguised: bool,
    /// The values of `--actor`.
    pub(crate) actors: Vec<String>,
}

/// Why a script cannot be followed to its end.
enum Stop {
    Unparsed(String),
    TooDeep,
}

/// An absolute path or a note's id, and what is done to it.
type Touch = (String, Access, Reach);

/// A script while it is being followed. The files of this module each add the methods for one part of the language.
#[derive(Default)]
struct Analysis {
    start: Start,
    /// Some notes are left to a `soulfs` command's own filter.
    relies_on_filter: bool,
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
    /// The script has taken changes out of git's index, so what is staged now will not be put back from there.
    has_unstaged: bool,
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
    /// The files that an unknown word most likely stands for, as within `for f in $(find ...)` or `cat $(find ...)`.
    listed: Vec<arg::Arg>,
    printing: Printing,
    /// Whether the command that was followed last shows the text that is piped to it.
    shows_its_input: bool,
    downloads: Downloads,
    changes_unknown_notes: bool,
    depth: usize,
    spent: usize,
    /// Past this the script is too involved. It grows with the script, and with what its globs match.
    fuel: usize,
    glob_entries: usize,
    stop: Option<Stop>,
}

/// Where and for whom a script starts.
#[derive(Clone, Default)]
pub(crate) struct Start {
    /// Absolute.
    pub(crate) cwd: String,
    pub(crate) user_home: Option<String>,
    pub(crate) own_rows: Option<OwnRows>,
    /// Whether a `soulfs` command that ran there would know this agent, and apply the policy that the gate does.
    pub(crate) shows_agent: bool,
    /// The soul whose notes such a command would search when it names none, wherever it ran.
    pub(crate) soul: Option<String>,
}

/// Follows `source` from where it starts.
pub(crate) fn analyse(source: &str, start: &Start) -> Result<Script> {
    if source.len() > MAX_BYTES {
        return Err(Error::new(ErrorCode::TooLarge, "the command is longer than 1 MiB", "put long text in a file"));
    }
    let mut analysis = Analysis { start: start.clone(), fuel: 4 * HURRY_AFTER + source.len(), ..Analysis::default() };
    let mut world = World::new(&start.cwd, start.user_home.as_deref());
    analysis.touch(&world, &start.cwd, Access::Near, Reach::Itself);
    if source.contains(UNKNOWN) {
        analysis.stop = Some(Stop::Unparsed("it has a NUL byte".to_owned()));
    }
    // A sum can assign, and is not followed.
    let sums = source.split("((").skip(1).filter_map(|rest| Some(rest.split_once("))")?.0));
    world.is_disguised = sums.chain(source.split("let ").skip(1)).any(world::names_who_runs);
    analysis.run_text(source, vec![world], &Stream::Unknown);
    // Any other command could hide the agent from soulfs in a way that is not followed here, as a sourced file can.
    let is_plain = |command: &Simple| command.is_read_only && !command.is_opaque;
    if analysis.relies_on_filter && !(analysis.stop.is_none() && analysis.script.commands.iter().all(is_plain)) {
        return analyse(source, &Start { shows_agent: false, ..start.clone() });
    }
    if analysis.changes_unknown_notes {
        let forms = analysis.script.commands.iter().flat_map(|command| &command.forms).map(String::as_str);
        let ids: BTreeSet<_> = forms.chain([source]).flat_map(ids_in).collect();
        analysis.script.suspected =
            ids.into_iter().map(|id| AccessIntent::new(id, Access::Write, Reach::Itself)).collect();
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

/// The notes' ids in `text`, each as far as it is written out.
fn ids_in(text: &str) -> impl Iterator<Item = &str> {
    let ends = |c: char| c.is_whitespace() || "'\"`\\$%(){}[]<>|&;,:".contains(c);
    text.match_indices(NOTES).filter_map(move |(at, _)| {
        let length = text[at + NOTES.len()..].split(ends).next()?.len();
        (length > 0).then(|| &text[at..at + NOTES.len() + length])
    })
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
        let path = shown(&path);
        if access.is_change() {
            let aim = if access == Access::Remove { Aim::Entry } else { Aim::File };
            self.script.plan.add(path.clone(), aim(EffectKind::Edits));
        }
        let is_new = self.seen_paths.insert((path.clone(), access, reach.clone()));
        match self.changes_aside.as_mut().filter(|_| access.is_change()) {
            Some(changes) => changes.push((path, access, reach)),
            None if is_new => self.script.paths.push(AccessIntent::new(&path, access, reach)),
            None => {}
        }
    }

    /// What a listing does to the absolute `path`: it reads a folder, but of a file it sees only the name.
    fn listing(&self, path: &str) -> Access {
        let may_be_folder = path.ends_with('/') || path.contains(UNKNOWN) || self.is_folder(path);
        if may_be_folder { Access::Read } else { Access::Name }
    }
}
