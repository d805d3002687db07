//! One call of a Lua script as one operation of an [`Access`].

use std::time::SystemTime;

use soulfs_vfs::{
    Access, Error, ErrorCode, FileType, GrepQuery, LineRange, Planned, Result, Stat, Step, Store, VfsRef, decode_text,
};

use super::lineage::{FileEvent, Journal};
use crate::Locate;
use crate::wire::{EntryKind, FileAction, HostAnswer, LineSpan, LuaCall, LuaEntry, StoreAction};

pub(super) struct Performer<'a> {
    pub(super) vfs: &'a VfsRef,
    pub(super) locate: Locate<'a>,
}

pub(super) struct Performed {
    pub(super) answer: HostAnswer,
    /// Says what a listing or a search did not show.
    pub(super) left_out: Vec<String>,
}

impl From<HostAnswer> for Performed {
    fn from(answer: HostAnswer) -> Self {
        Self { answer, left_out: Vec::new() }
    }
}

impl Performed {
    fn leaving_out(answer: HostAnswer, path: &str, counts: &[(usize, &str)]) -> Self {
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        Self { answer, left_out: counts.map(|(count, why)| format!("{path}: left out {count} {why}")).collect() }
    }

    /// Roughly how many bytes the answer takes.
    pub(super) fn size(&self) -> usize {
        match &self.answer {
            HostAnswer::Bytes(bytes) => bytes.len(),
            HostAnswer::Paths(paths) => paths.iter().map(|path| size_of_val(path) + path.len()).sum(),
            HostAnswer::Entries(entries) => entries.iter().map(|it| size_of_val(it) + it.name.len()).sum(),
            HostAnswer::Matches(found) => found.iter().map(|it| size_of_val(it) + it.0.len() + it.2.len()).sum(),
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
            LuaCall::Fork(_) | LuaCall::Join => Ok(HostAnswer::Done.into()),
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
    fn plan(&self, action: &FileAction) -> Result<Planned> {
        Ok(match action {
            FileAction::Read(_) | FileAction::ReadNumbered(_) => Planned::Read,
            FileAction::Write(_) | FileAction::Append(_) => Planned::Write,
            FileAction::AppendText(_) | FileAction::Replace { .. } => Planned::Edit,
            FileAction::Remove { recursive } => Planned::Remove { recursive: *recursive },
            FileAction::Exists | FileAction::Stat => Planned::Stat,
            FileAction::List => Planned::List,
            FileAction::Glob => Planned::Glob,
            FileAction::Grep { .. } => Planned::Grep,
            FileAction::Mkdir => Planned::Mkdir,
            FileAction::Move { to, .. } => Planned::Move { to: (self.locate)(to)? },
            FileAction::Copy { to } => Planned::Copy { to: (self.locate)(to)? },
        })
    }

    /// Whether `call` is a removal that has failed with `error` on something that is there.
    pub(super) fn leaves_behind(&self, access: &Access, call: &LuaCall, error: &Error) -> bool {
        let LuaCall::Fs(typed, FileAction::Remove { .. }) = call else { return false };
        error.code() != ErrorCode::DirectoryNotEmpty && (self.locate)(typed).is_ok_and(|it| access.lstat(&it).is_ok())
    }

    /// Notes in `journal` what a call that has succeeded with `answer` did with the run's bytes.
    pub(super) fn record(&self, call: &LuaCall, answer: &HostAnswer, journal: &mut Journal) {
        let located = |typed: &String| (self.locate)(typed).unwrap_or_else(|_| typed.clone());
        let write = |path, keeps_old| FileEvent::Write { path, made_from: journal.all_reads(), keeps_old };
        let event = match call {
            LuaCall::Fs(typed, action) => {
                let path = located(typed);
                match (action, answer) {
                    (FileAction::Read(_) | FileAction::ReadNumbered(_), _) => FileEvent::Read(path),
                    (FileAction::Grep { .. }, HostAnswer::Matches(matches)) => {
                        return journal.record(matches.iter().map(|(path, ..)| FileEvent::Read(located(path))));
                    }
                    (FileAction::Write(_), _) => write(path, false),
                    (FileAction::Append(_) | FileAction::AppendText(_) | FileAction::Replace { .. }, _) => {
                        write(path, true)
                    }
                    (FileAction::Remove { .. }, _) => FileEvent::Remove(path),
                    (FileAction::Move { to, .. }, _) => FileEvent::Move { from: path, to: located(to) },
                    (FileAction::Copy { to }, _) => FileEvent::Copy { from: path, to: located(to) },
                    _ => return,
                }
            }
            LuaCall::Store(name, action) => {
                let path = format!("{}/{name}", Store::MOUNT);
                match action {
                    StoreAction::Read(_) | StoreAction::ReadNumbered(_) => FileEvent::Read(path),
                    StoreAction::Write(_) => write(path, false),
                    StoreAction::Append(_) | StoreAction::Replace { .. } => write(path, true),
                    StoreAction::Delete => FileEvent::Remove(path),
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

    fn in_namespace(&self, access: &Access, typed: &str, action: &FileAction) -> Result<Performed> {
        let path = &self.path(typed)?;
        let text = || Ok::<_, Error>(decode_text(&access.read(path)?).map_err(|it| it.about(path))?.into_owned());
        let answer = match action {
            FileAction::Read(lines) => match range(*lines)? {
                Some(range) => bytes(range.select(&text()?)?),
                None => bytes(access.read(path)?),
            },
            FileAction::ReadNumbered(lines) => {
                bytes(range(*lines)?.unwrap_or(LineRange::ALL).select_numbered(&text()?)?)
            }
            FileAction::Write(bytes) => done(access.write(path, bytes)?),
            FileAction::Append(bytes) => done(access.append(path, bytes)?),
            FileAction::AppendText(text) => done(access.append_text(path, text)?),
            FileAction::Replace { old, new } => done(access.str_replace(path, old, new)?),
            FileAction::Remove { recursive } => access.remove(path, *recursive).map(done)?,
            FileAction::Exists => HostAnswer::Truth(access.exists(path)?),
            FileAction::Stat => {
                let stat = access.stat(path)?;
                HostAnswer::Entry(entry(typed.rsplit('/').next().unwrap_or_default().to_owned(), &stat))
            }
            FileAction::Mkdir => match access.mkdir(path, true) {
                Err(error)
                    if error.code() == ErrorCode::AlreadyExists && access.stat(path)?.kind == FileType::Directory =>
                {
                    HostAnswer::Done
                }
                made => made.map(done)?,
            },
            FileAction::Move { to, replace: true } => access.rename(path, &(self.locate)(to)?).map(done)?,
            FileAction::Move { to, replace: false } => access.rename_new(path, &(self.locate)(to)?).map(done)?,
            FileAction::Copy { to } => done(access.copy(path, &(self.locate)(to)?)?),
            FileAction::List => {
                let listing = access.list(path)?;
                let entries = listing.entries.into_iter().map(|it| entry(it.name, &it.stat)).collect();
                return Ok(Performed::leaving_out(HostAnswer::Entries(entries), path, &[(listing.denied, DENIED)]));
            }
            FileAction::Glob => {
                let (found, shown) = (access.glob(path)?, self.as_typed(typed, path));
                let files = found.entries.into_iter().filter(|(_, kind)| *kind == FileType::File);
                let counts = [(found.denied, DENIED), (found.unreadable, UNREADABLE)];
                return Ok(Performed::leaving_out(
                    HostAnswer::Paths(files.map(|it| shown(it.0)).collect()),
                    path,
                    &counts,
                ));
            }
            FileAction::Grep { pattern, literal, ignore_case } => {
                let mut query = if *literal { GrepQuery::literal(pattern) } else { GrepQuery::regex(pattern) };
                query.ignore_case = *ignore_case;
                let select =
                    |path: &str, _| if path.rsplit('/').next() == Some(".git") { Step::Skip } else { Step::Take };
                let (found, shown) = (access.grep_where(path, &query, select)?, self.as_typed(typed, path));
                let matches = found.matches.into_iter().map(|it| (shown(it.path), it.line, it.text)).collect();
                let counts =
                    [(found.denied, DENIED), (found.unreadable, UNREADABLE), (found.not_text, "that are not text")];
                return Ok(Performed::leaving_out(HostAnswer::Matches(matches), path, &counts));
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

fn in_store(store: Store<'_>, path: &str, action: &StoreAction) -> Result<HostAnswer> {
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
        StoreAction::Glob => store.glob(path).map(HostAnswer::Paths),
        StoreAction::Exists => store.exists(path).map(HostAnswer::Truth),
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

fn done<T>(_: T) -> HostAnswer {
    HostAnswer::Done
}

fn bytes(bytes: impl Into<Vec<u8>>) -> HostAnswer {
    HostAnswer::Bytes(bytes.into().into())
}

fn range(lines: LineSpan) -> Result<Option<LineRange>> {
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
        FileType::File => EntryKind::File,
        FileType::Directory => EntryKind::Directory,
        FileType::Symlink => EntryKind::Link,
        _ => EntryKind::Special,
    };
    // What a folder takes on the disk differs from backend to backend, and means nothing to a script.
    let size = if kind == EntryKind::Directory { 0 } else { stat.size };
    LuaEntry { name, kind, size, modified: stat.modified.map(|time| time.max(SystemTime::UNIX_EPOCH)) }
}
