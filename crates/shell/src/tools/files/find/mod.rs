//! `find`: going through folders, and trying an expression on each entry.

mod expression;
mod parse;
mod show;

use bstr::{BString, ByteSlice};

use self::expression::{Fact, FindAction, FindExpression};
use super::batch::{self, CommandBatch};
use super::facts;
use super::modes::{EXECUTE, unknown_kind};
use super::names::{child, folder_of, last_name};
use super::operands::{check_depth, go_on, is_superuser};
use super::quoting::in_curly_quotes;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, Stop, failed, unsupported};
use crate::{FileError, Kind, Stat};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "find",
    syntax: Syntax::Own,
    options: "-P -L -H -maxdepth -mindepth -depth -regextype -not -a,-and -o,-or -true -false -name -iname \
        -path,-wholename -ipath,-iwholename -regex -iregex -type -size -empty -mtime -mmin -newer -newermt -perm \
        -readable -executable -user -print -print0 -printf -prune -quit -delete -exec -execdir",
    run: find,
}];

/// Which links are followed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum LinkFollowing {
    #[default]
    Never,
    Starts,
    Always,
}

impl LinkFollowing {
    fn of_option(word: &[u8]) -> Option<Self> {
        match word {
            b"-P" => Some(Self::Never),
            b"-H" => Some(Self::Starts),
            b"-L" => Some(Self::Always),
            _ => None,
        }
    }
}

/// The settings of one search, and how far it has come.
#[derive(Default)]
struct FindRun {
    starts: Vec<BString>,
    links: LinkFollowing,
    min_depth: usize,
    max_depth: usize,
    /// Whether a folder comes after what it holds.
    is_bottom_up: bool,
    batches: Vec<CommandBatch>,
    /// The real paths of the folders that it is in, if links could lead back to one.
    open_folders: Vec<String>,
    /// Whether a command has run, after which a listing may be out of date.
    has_run_command: bool,
    has_quit: bool,
    status: u8,
}

/// One entry that the search has come to.
struct Visited<'a> {
    start: &'a [u8],
    path: BString,
    depth: usize,
    stat: Stat,
    /// Whether `stat` stays as it is. The real one looks at a file once, when a test first needs more than its kind.
    is_described: bool,
    is_pruned: bool,
}

fn find(shell: &mut Shell, args: &Args) -> Result<u8> {
    let (mut search, expression) = parse::parse(shell, args)?;
    for start in std::mem::take(&mut search.starts) {
        let outcome = match shell.lstat(&start) {
            _ if search.has_quit => break,
            Ok(stat) => {
                let path = start.clone();
                let found = Visited { start: &start, path, depth: 0, stat, is_described: true, is_pruned: false };
                search.visit(shell, &expression, found)
            }
            Err(error) => Err(cannot_reach(&start, &error)),
        };
        search.status |= go_on(shell, outcome)?;
    }
    for index in 0..search.batches.len() {
        search.run_batch(shell, index)?;
    }
    Ok(search.status)
}

fn cannot_reach(path: &[u8], error: &FileError) -> Stop {
    failed(1, format!("{}: {error}", in_curly_quotes(path)))
}

impl FindRun {
    fn visit(&mut self, shell: &mut Shell, expression: &FindExpression, mut found: Visited) -> Result<()> {
        let follows = self.links == LinkFollowing::Always || (self.links == LinkFollowing::Starts && found.depth == 0);
        if follows && found.stat.kind == Kind::Link {
            match shell.stat(&found.path) {
                Ok(stat) => (found.stat, found.is_described) = (stat, true),
                Err(FileError::NotFound) => {}
                Err(error) => return Err(unsupported(format!("`find` through the link {:.80}: {error}", found.path))),
            }
        }
        let is_folder = found.stat.is_folder();
        let may_loop = is_folder && self.links == LinkFollowing::Always;
        if is_folder {
            self.describe(shell, &mut found)?;
        }
        if may_loop {
            self.open_folder(shell, &found.path)?;
        }
        let is_tried = found.depth >= self.min_depth;
        if is_tried && !self.is_bottom_up {
            self.evaluate(shell, expression, &mut found)?;
        }
        if is_folder && found.depth < self.max_depth && !found.is_pruned && !self.has_quit {
            let outcome = self.visit_entries(shell, expression, &found);
            self.status |= go_on(shell, outcome)?;
        }
        if may_loop {
            self.open_folders.pop();
        }
        if is_tried && self.is_bottom_up && !self.has_quit {
            self.evaluate(shell, expression, &mut found)?;
        }
        Ok(())
    }

    fn open_folder(&mut self, shell: &mut Shell, path: &[u8]) -> Result<()> {
        let real = shell.real_path(path).map_err(|error| cannot_reach(path, &error))?;
        if self.open_folders.contains(&real) {
            return Err(unsupported(format!("`find -L` through {:.80}, which leads in a circle", path.as_bstr())));
        }
        self.open_folders.push(real);
        Ok(())
    }

    fn visit_entries(&mut self, shell: &mut Shell, expression: &FindExpression, folder: &Visited) -> Result<()> {
        check_depth(folder.depth)?;
        for entry in shell.list(&folder.path).map_err(|error| cannot_reach(&folder.path, &error))? {
            if self.has_quit {
                break;
            }
            let (path, depth) = (child(&folder.path, entry.name), folder.depth + 1);
            let found =
                Visited { start: folder.start, path, depth, stat: entry.stat, is_described: false, is_pruned: false };
            let outcome = self.visit(shell, expression, found);
            self.status |= go_on(shell, outcome)?;
        }
        Ok(())
    }

    /// Brings `found.stat` up to date, the first time that it is needed.
    fn describe(&self, shell: &mut Shell, found: &mut Visited) -> Result<()> {
        if !found.is_described && self.has_run_command {
            // What the real one does then depends on the order in which it happens to list the folder.
            let gone = |_| unsupported(format!("`find` looking at {:.80} after a command has removed it", found.path));
            found.stat = shell.lstat(&found.path).map_err(gone)?;
        }
        found.is_described = true;
        Ok(())
    }

    fn evaluate(&mut self, shell: &mut Shell, expression: &FindExpression, found: &mut Visited) -> Result<bool> {
        match expression {
            FindExpression::All(parts) | FindExpression::Any(parts) => {
                let decisive = matches!(expression, FindExpression::Any(_));
                for part in parts {
                    if self.evaluate(shell, part, found)? == decisive || self.has_quit {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            FindExpression::Not(inner) => Ok(!self.evaluate(shell, inner, found)?),
            FindExpression::Constant(value) => Ok(*value),
            FindExpression::Name(pattern) => Ok(pattern.matches(last_name(&found.path))),
            FindExpression::Path(pattern) => Ok(pattern.matches(&found.path)),
            FindExpression::Regex(regex) => regex.is_match(&found.path),
            FindExpression::Type(letters) => match type_letter(found) {
                Ok(letter) => Ok(letters.contains(&letter)),
                Err(_) if letters.iter().all(|letter| b"fdl".contains(letter)) => Ok(false),
                Err(refusal) => Err(refusal),
            },
            FindExpression::Empty => self.is_empty(shell, found),
            FindExpression::Fact(fact) => {
                self.describe(shell, found)?;
                holds(shell, fact, found)
            }
            FindExpression::Action(action) => self.act(shell, action, found),
        }
    }

    fn is_empty(&mut self, shell: &mut Shell, found: &mut Visited) -> Result<bool> {
        self.describe(shell, found)?;
        if !found.stat.is_folder() {
            return Ok(found.stat.kind == Kind::File && found.stat.size == 0);
        }
        match shell.list(&found.path) {
            Ok(entries) => Ok(entries.is_empty()),
            Err(error) if self.has_gone_with_its_notes(found, &error) => Ok(true),
            Err(error) => self.fail(shell, cannot_reach(&found.path, &error)),
        }
    }

    /// Whether `error` only says that this folder of a vault has ceased to be, since its last note was deleted.
    fn has_gone_with_its_notes(&self, found: &Visited, error: &FileError) -> bool {
        *error == FileError::NotFound && found.stat.is_folder() && found.stat.modified.is_none()
    }

    /// Complains of a test or an action, which is then false.
    fn fail(&mut self, shell: &mut Shell, failure: Stop) -> Result<bool> {
        self.status |= go_on(shell, Err(failure))?;
        Ok(false)
    }

    fn act(&mut self, shell: &mut Shell, action: &FindAction, found: &mut Visited) -> Result<bool> {
        match action {
            FindAction::Print(end) => shell.print([&found.path[..], &[*end]].concat()),
            FindAction::Format(pieces) => self.print_formatted(shell, pieces, found)?,
            FindAction::Prune => found.is_pruned = true,
            FindAction::Quit => self.has_quit = true,
            FindAction::Delete => return self.delete(shell, found),
            FindAction::Run { words, is_in_folder } => return self.run(shell, words, *is_in_folder, found),
            FindAction::Gather(index) => {
                if self.batches[*index].is_too_full_for(&found.path) {
                    self.run_batch(shell, *index)?;
                }
                self.batches[*index].push(found.path.clone());
            }
        }
        Ok(true)
    }

    fn delete(&mut self, shell: &mut Shell, found: &Visited) -> Result<bool> {
        let removed = match found.stat.is_folder() {
            true if found.path == "." => Ok(()),
            true => shell.remove_folder(&found.path),
            false => shell.remove_file(&found.path),
        };
        match removed {
            Err(error) if !self.has_gone_with_its_notes(found, &error) => {
                self.fail(shell, failed(1, format!("cannot delete {}: {error}", in_curly_quotes(&found.path))))
            }
            _ => Ok(true),
        }
    }

    fn run(&mut self, shell: &mut Shell, words: &[BString], is_in_folder: bool, found: &Visited) -> Result<bool> {
        let (mut path, mut folder) = (found.path.clone(), None);
        if is_in_folder {
            let slash: &[u8] = if path.ends_with(b"/") { b"/" } else { b"" };
            if last_name(&path) == b"/" || (found.depth == 0 && shell.without_scheme(&path.to_string()) != path) {
                return Err(unsupported(format!("`find -execdir` on {path:.80} itself")));
            }
            folder = Some(shell.real_path(folder_of(&path)).map_err(|error| cannot_reach(&path, &error))?);
            path = [b"./", last_name(&path), slash].concat().into();
        }
        let words: Vec<BString> = words.iter().map(|word| word.replace("{}", &path).into()).collect();
        self.has_run_command = true;
        let status = batch::run(shell, &words, |shell| {
            if let Some(folder) = folder {
                shell.state.directory = folder;
            }
        })?;
        Ok(status == 0)
    }

    fn run_batch(&mut self, shell: &mut Shell, index: usize) -> Result<()> {
        if self.batches[index].waiting() > 0 {
            self.has_run_command = true;
            self.status |= u8::from(batch::run(shell, &self.batches[index].take(), |_| {})? != 0);
        }
        Ok(())
    }
}

/// The letter that `-type` has for the entry's kind.
fn type_letter(found: &Visited) -> Result<u8> {
    match found.stat.kind {
        Kind::File => Ok(b'f'),
        Kind::Folder => Ok(b'd'),
        Kind::Link => Ok(b'l'),
        Kind::Special => Err(unknown_kind(&found.path)),
    }
}

fn holds(shell: &mut Shell, fact: &Fact, found: &Visited) -> Result<bool> {
    let stat = &found.stat;
    Ok(match fact {
        Fact::Size { ordering, count, unit } => stat.size.div_ceil(*unit).cmp(count) == *ordering,
        Fact::ModifiedAfter(time) => shell.modified(stat, &found.path)? > *time,
        Fact::ModifiedBefore(time) => shell.modified(stat, &found.path)? < *time,
        Fact::ModifiedWithin(times) => times.contains(&shell.modified(stat, &found.path)?),
        Fact::ModeIs(bits) => stat.mode == *bits,
        Fact::ModeHasAll(bits) => stat.mode & bits == *bits,
        Fact::ModeHasAny(bits) => stat.mode & bits != 0,
        Fact::User(id) => facts::user(stat) == *id,
        Fact::Allows(bit) if stat.kind == Kind::Link => match shell.stat(&found.path) {
            Ok(target) => allows(&target, *bit)?,
            Err(_) => false,
        },
        Fact::Allows(bit) => allows(stat, *bit)?,
    })
}

/// Whether this process may read or run the entry. `bit` is the owner's bit for that.
fn allows(stat: &Stat, bit: u32) -> Result<bool> {
    let [owner, group, others] = [0, 3, 6].map(|shift| stat.mode & (bit >> shift) != 0);
    if is_superuser() {
        Ok(bit & EXECUTE == 0 || stat.is_folder() || owner || group || others)
    } else if facts::user(stat) == uzers::get_effective_uid() {
        Ok(owner)
    } else if group == others {
        Ok(others)
    } else {
        Err(unsupported("`find -readable` or `-executable` where the answer depends on the user's groups"))
    }
}
