//! One call of a Lua script as one operation of an [`Access`].

use std::time::SystemTime;

use soulfs_vfs::{
    Access, Error, ErrorCode, FileType, GrepQuery, LineRange, Planned, Result, Stat, Step, Store, VfsRef, decode_text,
};

use super::lineage::{Event, Journal};
use crate::Locate;
use crate::wire::{Action, Answer, Kind, Lines, LuaCall, LuaEntry, StoreAction};

pub(super) struct Performer<'a> {
    pub(super) vfs: &'a VfsRef,
    pub(super) locate: Locate<'a>,
}

pub(super) struct Performed {
    pub(super) answer: Answer,
    /// Says what a listing or a search did not show.
    pub(super) left_out: Vec<String>,
}

impl From<Answer> for Performed {
    fn from(answer: Answer) -> Self {
        Self { answer, left_out: Vec::new() }
    }
}

impl Performed {
    fn leaving_out(answer: Answer, path: &str, counts: &[(usize, &str)]) -> Self {
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        Self { answer, left_out: counts.map(|(count, why)| format!("{path}: left out {count} {why}")).collect() }
    }

    /// Roughly how many bytes the answer takes.
    pub(super) fn size(&self) -> usize {
        match &self.answer {
            Answer::Bytes(bytes) => bytes.len(),
            Answer::Paths(paths) => paths.iter().map(|path| size_of_val(path) + path.len()).sum(),
            Answer::Entries(entries) => entries.iter().map(|it| size_of_val(it) + it.name.len()).sum(),
            Answer::Matches(found) => found.iter().map(|it| size_of_val(it) + it.0.len() + it.2.len()).sum(),
            _ => 0,
        }
    }
}

pub(super) const DENIED: &str = "that the policy does not allow";
const UNREADABLE: &str = "that cannot be read";

impl Performer<'_> {
    pub(super) fn perform(&self, access: &Access, call: &LuaCall) -> Result<Performed> {
        match call {
            LuaCall::Fs(typed, action) => self.in_namespace(access, typed, action),
            LuaCall::Store(path, action) => in_store(self.vfs.store(access), path, action).map(Performed::from),
            LuaCall::Fork(_) | LuaCall::Join => Ok(Answer::Done.into()),
        }
    }

    /// Takes the claims that [`perform`](Self::perform) will need for `call`.
    pub(super) fn reserve(&self, access: &Access, call: &LuaCall) -> Result<()> {
        match call {
            LuaCall::Fs(typed, action) => access.reserve(&self.path(typed)?, &self.plan(action)?),
            LuaCall::Store(path, action) => self.vfs.store(access).reserve(path, &plan_in_store(action)),
            LuaCall::Fork(_) | LuaCall::Join => Ok(()),
        }
    }

    /// The operation that [`in_namespace`](Self::in_namespace) makes of `action`.
    fn plan(&self, action: &Action) -> Result<Planned> {
        Ok(match action {
            Action::Read(_) | Action::ReadNumbered(_) => Planned::Read,
            Action::Write(_) | Action::Append(_) => Planned::Write,
            Action::AppendText(_) | Action::Replace { .. } => Planned::Edit,
            Action::Remove { recursive } => Planned::Remove { recursive: *recursive },
            Action::Exists | Action::Stat => Planned::Stat,
            Action::List => Planned::List,
            Action::Glob => Planned::Glob,
            Action::Grep { .. } => Planned::Grep,
            Action::Mkdir => Planned::Mkdir,
            Action::Move { to, .. } => Planned::Move { to: (self.locate)(to)? },
            Action::Copy { to } => Planned::Copy { to: (self.locate)(to)? },
        })
    }

    /// Whether `call` is a removal that has failed with `error` on something that is there.
    pub(super) fn leaves_behind(&self, access: &Access, call: &LuaCall, error: &Error) -> bool {
        let LuaCall::Fs(typed, Action::Remove { .. }) = call else { return false };
        error.code() != ErrorCode::DirectoryNotEmpty && (self.locate)(typed).is_ok_and(|it| access.lstat(&it).is_ok())
    }

    /// Notes in `journal` what a call that has succeeded with `answer` did with the run's bytes.
    pub(super) fn record(&self, call: &LuaCall, answer: &Answer, journal: &mut Journal) {
        let located = |typed: &String| (self.locate)(typed).unwrap_or_else(|_| typed.clone());
        let write = |path, keeps_old| Event::Write { path, made_from: journal.all_reads(), keeps_old };
        let event = match call {
            LuaCall::Fs(typed, action) => {
                let path = located(typed);
                match (action, answer) {
                    (Action::Read(_) | Action::ReadNumbered(_), _) => Event::Read(path),
                    (Action::Grep { .. }, Answer::Matches(matches)) => {
                        return journal.record(matches.iter().map(|(path, ..)| Event::Read(located(path))));
                    }
                    (Action::Write(_), _) => write(path, false),
                    (Action::Append(_) | Action::AppendText(_) | Action::Replace { .. }, _) => write(path, true),
                    (Action::Remove { .. }, _) => Event::Remove(path),
                    (Action::Move { to, .. }, _) => Event::Move { from: path, to: located(to) },
                    (Action::Copy { to }, _) => Event::Copy { from: path, to: located(to) },
                    _ => return,
                }
            }
            LuaCall::Store(name, action) => {
                let path = format!("{}/{name}", Store::MOUNT);
                match action {
                    StoreAction::Read(_) | StoreAction::ReadNumbered(_) => Event::Read(path),
                    StoreAction::Write(_) => write(path, false),
                    StoreAction::Append(_) | StoreAction::Replace { .. } => write(path, true),
                    StoreAction::Delete => Event::Remove(path),
                    StoreAction::Glob | StoreAction::Exists => return,
                }
            }
            LuaCall::Fork(_) | LuaCall::Join => return,
        };
        journal.record([event]);
    }

    /// The path in the namespace for one that a script has typed.
    fn path(&self, typed: &str) -> Result<String> {
        if typed.is_empty() {
            return Err(Error::new(ErrorCode::InvalidPath, "the path is empty", "name a file, or `.` for the folder"));
        }
        (self.locate)(typed)
    }

    fn in_namespace(&self, access: &Access, typed: &str, action: &Action) -> Result<Performed> {
        let path = &self.path(typed)?;
        let text = || Ok::<_, Error>(decode_text(&access.read(path)?).map_err(|it| it.about(path))?.into_owned());
        let answer = match action {
            Action::Read(lines) => match range(*lines)? {
                Some(range) => bytes(range.select(&text()?)?),
                None => bytes(access.read(path)?),
            },
            Action::ReadNumbered(lines) => bytes(range(*lines)?.unwrap_or(LineRange::ALL).select_numbered(&text()?)?),
            Action::Write(bytes) => done(access.write(path, bytes)?),
            Action::Append(bytes) => done(access.append(path, bytes)?),
            Action::AppendText(text) => done(access.append_text(path, text)?),
            Action::Replace { old, new } => done(access.str_replace(path, old, new)?),
            Action::Remove { recursive } => access.remove(path, *recursive).map(done)?,
            Action::Exists => Answer::Truth(access.exists(path)?),
            Action::Stat => {
                let stat = access.stat(path)?;
                Answer::Entry(entry(typed.rsplit('/').next().unwrap_or_default().to_owned(), &stat))
            }
            Action::Mkdir => match access.mkdir(path, true) {
                Err(error)
                    if error.code() == ErrorCode::AlreadyExists && access.stat(path)?.kind == FileType::Directory =>
                {
                    Answer::Done
                }
                made => made.map(done)?,
            },
            Action::Move { to, replace: true } => access.rename(path, &(self.locate)(to)?).map(done)?,
            Action::Move { to, replace: false } => access.rename_new(path, &(self.locate)(to)?).map(done)?,
            Action::Copy { to } => done(access.copy(path, &(self.locate)(to)?)?),
            Action::List => {
                let listing = access.list(path)?;
                let entries = listing.entries.into_iter().map(|it| entry(it.name, &it.stat)).collect();
                return Ok(Performed::leaving_out(Answer::Entries(entries), path, &[(listing.denied, DENIED)]));
            }
            Action::Glob => {
                let (found, shown) = (access.glob(path)?, self.as_typed(typed, path));
                let files = found.entries.into_iter().filter(|(_, kind)| *kind == FileType::File);
                let counts = [(found.denied, DENIED), (found.unreadable, UNREADABLE)];
                return Ok(Performed::leaving_out(Answer::Paths(files.map(|it| shown(it.0)).collect()), path, &counts));
            }
            Action::Grep { pattern, literal, ignore_case } => {
                let mut query = if *literal { GrepQuery::literal(pattern) } else { GrepQuery::regex(pattern) };
                query.ignore_case = *ignore_case;
                let select =
                    |path: &str, _| if path.rsplit('/').next() == Some(".git") { Step::Skip } else { Step::Take };
                let (found, shown) = (access.grep_where(path, &query, select)?, self.as_typed(typed, path));
                let matches = found.matches.into_iter().map(|it| (shown(it.path), it.line, it.text)).collect();
                let counts =
                    [(found.denied, DENIED), (found.unreadable, UNREADABLE), (found.not_text, "that are not text")];
                return Ok(Performed::leaving_out(Answer::Matches(matches), path, &counts));
            }
        };
        Ok(answer.into())
    }

    /// Makes the paths that a search has found relative if its own was, so that it reads the same wherever it runs.
    fn as_typed(&self, typed: &str, located: &str) -> impl Fn(String) -> String + use<> {
        let start = (self.locate)("").ok().filter(|start| typed != located && located.starts_with(start));
        move |path| start.as_ref().and_then(|start| path.strip_prefix(start)).map(str::to_owned).unwrap_or(path)
    }
}

fn in_store(store: Store<'_>, path: &str, action: &StoreAction) -> Result<Answer> {
    let text = |bytes| {
        str::from_utf8(bytes).map_err(|_| {
            Error::new(ErrorCode::NotText, "the store holds only UTF-8 text", "use fs.write for other bytes")
                .about(path)
        })
    };
    match action {
        StoreAction::Read(lines) => store.read(path, range(*lines)?).map(bytes),
        StoreAction::ReadNumbered(lines) => store.read_numbered(path, range(*lines)?).map(bytes),
        StoreAction::Write(bytes) => store.write(path, text(bytes)?).map(done),
        StoreAction::Append(bytes) => store.append(path, text(bytes)?).map(done),
        StoreAction::Replace { old, new } => store.str_replace(path, old, new).map(done),
        StoreAction::Delete => store.delete(path).map(done),
        StoreAction::Glob => store.glob(path).map(Answer::Paths),
        StoreAction::Exists => store.exists(path).map(Answer::Truth),
    }
}

/// The operation that [`in_store`] makes of `action`.
fn plan_in_store(action: &StoreAction) -> Planned {
    match action {
        StoreAction::Read(_) | StoreAction::ReadNumbered(_) => Planned::Read,
        StoreAction::Write(_) | StoreAction::Append(_) => Planned::Write,
        StoreAction::Replace { .. } => Planned::Edit,
        StoreAction::Delete => Planned::Remove { recursive: false },
        StoreAction::Glob => Planned::Glob,
        StoreAction::Exists => Planned::Stat,
    }
}

fn done<T>(_: T) -> Answer {
    Answer::Done
}

fn bytes(bytes: impl Into<Vec<u8>>) -> Answer {
    Answer::Bytes(bytes.into().into())
}

fn range(lines: Lines) -> Result<Option<LineRange>> {
    match lines {
        (Some(start), end) => LineRange::new(start, end).map(Some),
        (None, None) => Ok(None),
        (None, Some(_)) => {
            Err(Error::new(ErrorCode::InvalidRange, "the range has no start", "give its first line too"))
        }
    }
}

fn entry(name: String, stat: &Stat) -> LuaEntry {
    let kind = match stat.kind {
        FileType::File => Kind::File,
        FileType::Directory => Kind::Directory,
        FileType::Symlink => Kind::Link,
        _ => Kind::Special,
    };
    // What a folder takes on the disk differs from backend to backend, and means nothing to a script.
    let size = if kind == Kind::Directory { 0 } else { stat.size };
    LuaEntry { name, kind, size, modified: stat.modified.map(|time| time.max(SystemTime::UNIX_EPOCH)) }
}
