//! Steps and their changes, as they are stored.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::Row;
use serde::{Deserialize, Serialize};
use soulfs_vault::Revision;

use crate::clock::{self, Nanos};
use crate::entry::Entry;
use crate::fault::Fallible;
use crate::journal::{Journal, key, keys_below, path_in};

/// The actor of a change that no call made.
pub const OUTSIDE: &str = "outside";
/// A step names no more than this many paths that were not saved.
pub(crate) const MAX_UNSAVED: usize = 50;

/// What one call changed, or what changed between calls.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    /// Its number in its project.
    #[serde(skip)]
    pub id: i64,
    #[serde(skip)]
    pub(crate) time: Nanos,
    /// `HARNESS:CONVERSATION`, a person's name, or [`OUTSIDE`].
    pub actor: String,
    /// The tool that was called.
    pub tool: String,
    /// The start of its command, if it had one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub command: String,
    /// Which of its agent's turns it was in. Nobody else has turns.
    pub turn: Option<i64>,
    /// Why it is not sure that the actor made these changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
    /// The other actors who may have made them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<String>,
    /// Whether git's `HEAD` moved to another commit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub moved_head: bool,
    /// What it may have changed, but could not be saved first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unsaved: Vec<String>,
    /// The steps that it reversed, if it is an undo.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<i64>,
    /// What it did to each path.
    #[serde(skip)]
    pub changes: Vec<FileChange>,
}

/// Why a step is uncertain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// Another agent's call was under way too.
    Overlap,
    /// The command ran on after its call.
    Background,
    /// Nothing has told of the call's end.
    Unfinished,
    /// The history was behind, or had a fault, so changes from another time may be among these.
    Gap,
    /// The call waited before it ran, as for a person's answer, and what was saved meanwhile may be among these.
    Waited,
}

impl Doubt {
    /// Completes "uncertain: ...".
    pub fn describe(self) -> &'static str {
        match self {
            Self::Overlap => "another call ran at the same time",
            Self::Background => "it ran on in the background",
            Self::Unfinished => "its end was not seen",
            Self::Gap => "the history was not up to date",
            Self::Waited => "it may hold what was saved while it waited to run",
        }
    }
}

/// One change at one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    /// From the project's root.
    pub path: PathBuf,
    /// What was there, if anything.
    pub before: Option<Entry>,
    /// What is there afterwards.
    pub after: Option<Entry>,
}

impl FileChange {
    /// `added`, `deleted` or `modified`.
    pub fn kind(&self) -> &'static str {
        match (self.before, self.after) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "modified",
        }
    }
}

/// A change with its place in the history. Changes are in the order of their rows, which that of their steps need not be.
#[derive(Clone)]
pub(crate) struct Recorded {
    pub(crate) step: i64,
    pub(crate) time: Nanos,
    /// The conversation for which it is surely its own work.
    pub(crate) author: Option<String>,
    pub(crate) change: FileChange,
    /// What tells the entry that was removed, or that has come to the path, from all others.
    pub(crate) identity: Option<i64>,
    /// The file, or its bytes, may have been under another name before the step.
    pub(crate) is_brought_in: bool,
    /// The work of others that its author has kept or moved without seeing it, if no other change at this path shows that.
    pub(crate) carried: Option<Carried>,
}

impl Recorded {
    /// A change of which no more is known than that.
    pub(crate) fn plain(step: i64, time: Nanos, author: Option<String>, change: FileChange) -> Self {
        Self { step, time, author, change, identity: None, is_brought_in: false, carried: None }
    }
}

/// Someone else's work that is in a file.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Carried {
    pub(crate) who: String,
    /// The file without it, if that is known.
    pub(crate) without: Option<Revision>,
}

impl Step {
    /// When its first change was seen.
    pub fn time(&self) -> SystemTime {
        clock::as_time(self.time)
    }

    /// Whether it is, or may be, by `name` or by any of that harness's conversations.
    pub fn is_by(&self, name: &str) -> bool {
        let mut rests = self.others.iter().chain([&self.actor]).filter_map(|actor| actor.strip_prefix(name));
        rests.any(|rest| rest.is_empty() || rest.starts_with(':'))
    }

    /// Why an undo takes it only when told to.
    pub fn reservation(&self) -> Option<&'static str> {
        self.doubt.map(Doubt::describe).or(self.moved_head.then_some("it moved git's HEAD"))
    }
}

impl Journal {
    /// Stores `step` without its changes, and gives it its id if it has none.
    pub(crate) fn put_step(&self, step: &mut Step) -> Fallible<()> {
        let id = Some(step.id).filter(|id| *id != 0);
        step.id = self.insert("REPLACE INTO steps VALUES (?, ?, ?)", (id, step.time, serde_json::to_string(step)?))?;
        Ok(())
    }

    /// The steps with these ids, oldest first, without their changes.
    pub(crate) fn steps(&self, first: i64, last: i64) -> Fallible<Vec<Step>> {
        let sql = "SELECT id, time, record FROM steps WHERE id BETWEEN ? AND ? ORDER BY id";
        let rows = self.all(sql, [first, last], |row| Ok((row.get("id")?, row.get("time")?, row.get("record")?)))?;
        let parse = |(id, time, record): (_, _, String)| Ok(Step { id, time, ..serde_json::from_str(&record)? });
        rows.into_iter().map(parse).collect()
    }

    pub(crate) fn step(&self, id: i64) -> Fallible<Option<Step>> {
        Ok(self.steps(id, id)?.pop())
    }

    pub(crate) fn add_change(&self, recorded: &Recorded) -> Fallible<()> {
        let Recorded { step, time, author, change, identity, is_brought_in, .. } = recorded;
        let sql = "INSERT INTO changes (step, path, before, after, time, author, identity, is_brought_in)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        self.run(sql, (step, key(&change.path), change.before, change.after, time, author, identity, is_brought_in))
    }

    /// Notes that what `step` did to `path` is not surely its actor's own work.
    pub(crate) fn disown(&self, step: i64, path: &Path) -> Fallible<()> {
        self.run(
            "UPDATE changes INDEXED BY changes_by_path SET author = NULL WHERE path = ? AND step = ?",
            (key(path), step),
        )
    }

    pub(crate) fn mark_carried(&self, step: i64, path: &Path, carried: &Carried) -> Fallible<()> {
        let sql = "UPDATE changes INDEXED BY changes_by_path SET carried = ? WHERE path = ? AND step = ?";
        self.run(sql, (serde_json::to_string(carried)?, key(path), step))
    }

    /// What a step did to each path in all, in the order of the paths.
    pub(crate) fn net_changes(&self, step: i64) -> Fallible<Vec<FileChange>> {
        self.joined_changes(step, |_, _| true)
    }

    /// The same, but a path comes again where someone else changed it in between. So a diff has no other's lines.
    pub(crate) fn unbroken_changes(&self, step: i64) -> Fallible<Vec<FileChange>> {
        self.joined_changes(step, |earlier, later| earlier.after == later.before)
    }

    fn joined_changes(&self, step: i64, joins: fn(&FileChange, &FileChange) -> bool) -> Fallible<Vec<FileChange>> {
        let mut net: Vec<FileChange> = Vec::new();
        for Recorded { change, .. } in
            self.all("SELECT * FROM changes WHERE step = ? ORDER BY path, id", [step], read)?
        {
            match net.last_mut().filter(|last| last.path == change.path && joins(last, &change)) {
                Some(earlier) => earlier.after = change.after,
                None => net.push(change),
            }
        }
        Ok(net)
    }

    /// Oldest first, as the next three.
    pub(crate) fn changes_of(&self, step: i64) -> Fallible<Vec<Recorded>> {
        self.all("SELECT * FROM changes WHERE step = ? ORDER BY id", [step], read)
    }

    pub(crate) fn changes_at(&self, path: &Path) -> Fallible<Vec<Recorded>> {
        self.all("SELECT * FROM changes WHERE path = ? ORDER BY id", [key(path)], read)
    }

    pub(crate) fn changes_below(&self, folder: &Path) -> Fallible<Vec<Recorded>> {
        self.all("SELECT * FROM changes WHERE path >= ? AND path < ? ORDER BY id", keys_below(folder), read)
    }

    /// All from the first that this step or a later one made.
    pub(crate) fn changes_from(&self, step: i64) -> Fallible<Vec<Recorded>> {
        let sql = "SELECT * FROM changes WHERE id >= (SELECT min(id) FROM changes WHERE step >= ?) ORDER BY id";
        self.all(sql, [step], read)
    }
}

fn read(row: &Row<'_>) -> rusqlite::Result<Recorded> {
    let change = FileChange { path: path_in(row, "path")?, before: row.get("before")?, after: row.get("after")? };
    let carried: Option<String> = row.get("carried")?;
    Ok(Recorded {
        identity: row.get("identity")?,
        is_brought_in: row.get("is_brought_in")?,
        carried: carried.and_then(|json| serde_json::from_str(&json).ok()),
        ..Recorded::plain(row.get("step")?, row.get("time")?, row.get("author")?, change)
    })
}
