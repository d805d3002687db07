//! What one conversation has seen, and when its commands ran.
//!
//! It is a file of JSON lines that is only added to, so that a read costs no lock and no database.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use soulfs_gate::CHANGES_FOLDER;
use soulfs_host::stored_path;
use soulfs_vault::Revision;
use soulfs_vault::storage::fold;

use crate::calls::{Author, OpenCall};
use crate::clock::{self, Nanos};
use crate::entry::is_absence;
use crate::journal::key;
use crate::project::{make_private_folder, name_for};

pub(crate) fn conversations_folder(home: &Path) -> PathBuf {
    home.join(CHANGES_FOLDER).join("conversations")
}

#[derive(Serialize, Deserialize)]
enum Line {
    Began(Nanos),
    Saw(String, Glimpse),
    /// With the subagent's id first.
    SubagentSaw(String, String, Glimpse),
    /// A call that began then has thrown away what the file held.
    Discarded(String, Nanos),
    Ran(Nanos, Nanos),
    /// A command in the background wrote its output to the file from the first time to the second.
    Wrote(String, Nanos, Nanos),
}

impl Line {
    /// A line starts with its line end, so that one which a full disk has cut short does not spoil the next.
    fn to_bytes(&self) -> io::Result<Vec<u8>> {
        Ok([b"\n", &serde_json::to_vec(self)?[..]].concat())
    }
}

/// A file as an agent last saw it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Glimpse {
    pub(crate) time: Nanos,
    /// `None` if it was missing, or too large.
    pub(crate) revision: Option<Revision>,
}

pub(crate) struct Conversation {
    file: PathBuf,
    began: Option<Nanos>,
    /// The file is shared by the actors that one client has after each restart.
    outlasts_actor: bool,
    /// Whose reading is meant, if not the main agent's.
    subagent: Option<String>,
}

/// All that a conversation's file says.
#[derive(Default)]
pub(crate) struct Recollection {
    pub(crate) began: Nanos,
    /// By each path's folded form, oldest first.
    glimpses: HashMap<String, Vec<(String, Glimpse)>>,
    discards: HashMap<PathBuf, Nanos>,
    commands: Vec<(Nanos, Nanos)>,
    outputs: Vec<(PathBuf, Nanos, Nanos)>,
}

impl Conversation {
    pub(crate) fn of(home: &Path, author: &Author) -> Self {
        let file = conversations_folder(home).join(name_for(author.reader.as_bytes()));
        Self {
            file,
            began: author.began.map(clock::of),
            outlasts_actor: author.reader != author.actor,
            subagent: author.subagent.clone(),
        }
    }

    /// That in which `call` was made, for what does not depend on who in it has read what.
    pub(crate) fn of_call(home: &Path, call: &OpenCall) -> Self {
        Self::of(home, &Author::agent(call.reader.clone()))
    }

    /// Notes that it has begun by now.
    pub(crate) fn begin(&self) -> io::Result<()> {
        if self.file.exists() { Ok(()) } else { self.add(&Line::Began(clock::now())) }
    }

    /// `time` is from before the file at the absolute `path` was read.
    pub(crate) fn saw(&self, path: &Path, time: Nanos, revision: Option<Revision>) -> io::Result<()> {
        self.add(&self.sighting(path, Glimpse { time, revision }))
    }

    fn sighting(&self, path: &Path, glimpse: Glimpse) -> Line {
        let path = path.to_string_lossy().into_owned();
        match &self.subagent {
            Some(subagent) => Line::SubagentSaw(subagent.clone(), path, glimpse),
            None => Line::Saw(path, glimpse),
        }
    }

    /// Notes the files that the call with this `key` will show if it runs. They count once it [has](Self::has_ended).
    pub(crate) fn may_see(&self, key: &str, glimpses: &[(&Path, Glimpse)]) -> io::Result<()> {
        let mut lines = Vec::new();
        for (path, glimpse) in glimpses {
            lines.extend(self.sighting(path, *glimpse).to_bytes()?);
        }
        append(&self.awaiting_end(key), &lines)
    }

    /// The call with this `key` has run, and has shown what it was to show.
    pub(crate) fn has_ended(&self, key: &str) -> io::Result<()> {
        let awaiting = self.awaiting_end(key);
        match fs::read(&awaiting) {
            Err(cause) if is_absence(&cause) => Ok(()),
            lines => append(&self.file, &lines?).and_then(|()| fs::remove_file(awaiting)),
        }
    }

    fn awaiting_end(&self, key: &str) -> PathBuf {
        self.file.with_extension(name_for(key.as_bytes()))
    }

    /// Notes that a call which began at `time` has thrown away what the file at the absolute `path` held.
    pub(crate) fn discarded(&self, path: &Path, time: Nanos) -> io::Result<()> {
        self.add(&Line::Discarded(path.to_string_lossy().into_owned(), time))
    }

    /// Notes when a command ran.
    pub(crate) fn ran(&self, from: Nanos, to: Nanos) -> io::Result<()> {
        self.add(&Line::Ran(from, to))
    }

    /// Notes when a command in the background wrote its output to the absolute `path`.
    pub(crate) fn wrote(&self, path: &Path, from: Nanos, to: Nanos) -> io::Result<()> {
        self.add(&Line::Wrote(path.to_string_lossy().into_owned(), from, to))
    }

    fn add(&self, line: &Line) -> io::Result<()> {
        append(&self.file, &line.to_bytes()?)
    }

    pub(crate) fn recollect(&self) -> io::Result<Recollection> {
        let (mut first_began, mut known) = (None, Recollection::default());
        let file = match File::open(&self.file) {
            Err(cause) if is_absence(&cause) => None,
            file => Some(file?),
        };
        for line in file.into_iter().flat_map(|file| BufReader::new(file).split(b'\n')) {
            match serde_json::from_slice(&line?) {
                Ok(Line::Began(time)) => _ = first_began.get_or_insert(time),
                Ok(Line::Ran(from, to)) => known.commands.push((from, to)),
                Ok(Line::Wrote(path, from, to)) => known.outputs.push((path.into(), from, to)),
                Ok(Line::Discarded(path, time)) => _ = known.discards.insert(path.into(), time),
                Ok(Line::Saw(path, glimpse)) if self.subagent.is_none() => {
                    first_began.get_or_insert(glimpse.time);
                    known.add_glimpse(path, glimpse);
                }
                Ok(Line::SubagentSaw(subagent, path, glimpse)) if self.subagent.as_ref() == Some(&subagent) => {
                    known.add_glimpse(path, glimpse);
                }
                Ok(Line::Saw(..) | Line::SubagentSaw(..)) | Err(_) => {}
            }
        }
        let began = first_began.filter(|_| !self.outlasts_actor).into_iter().chain(self.began).min();
        Ok(Recollection { began: began.unwrap_or_else(clock::now), ..known })
    }

    /// The roots of the projects in which it has made a call that may write.
    pub(crate) fn projects(&self) -> io::Result<Vec<PathBuf>> {
        let listed = match fs::read(self.file.with_extension("projects")) {
            Err(cause) if is_absence(&cause) => Vec::new(),
            listed => listed?,
        };
        let roots = listed.split(|byte| *byte == 0).filter(|root| !root.is_empty());
        Ok(roots.map(|root| OsStr::from_bytes(root).into()).collect())
    }

    pub(crate) fn enter(&self, root: &Path) -> io::Result<()> {
        if self.projects()?.iter().any(|known| known == root) {
            return Ok(());
        }
        append(&self.file.with_extension("projects"), &[b"\0", key(root)].concat())
    }
}

fn append(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let open = || File::options().append(true).create(true).mode(0o600).open(file);
    let mut opened = open().or_else(|_| make_private_folder(file.parent().unwrap_or(file)).and_then(|()| open()))?;
    opened.write_all(bytes)
}

impl Recollection {
    fn add_glimpse(&mut self, path: String, glimpse: Glimpse) {
        let spellings = self.glimpses.entry(fold(&path)).or_default();
        spellings.retain(|(earlier, _)| *earlier != path);
        spellings.push((path, glimpse));
    }

    /// The last time that it saw the file at the absolute `path`, under any spelling that the volume takes for it.
    pub(crate) fn glimpse(&self, path: &Path) -> Option<Glimpse> {
        let text = path.to_string_lossy();
        let is_it = |(seen, _): &&(String, Glimpse)| *seen == text || stored_path(Path::new(seen)) == path;
        self.glimpses.get(&fold(&text))?.iter().rfind(is_it).map(|(_, glimpse)| *glimpse)
    }

    /// When it last threw away what the file at the absolute `path` held.
    pub(crate) fn discarded_at(&self, path: &Path) -> Option<Nanos> {
        self.discards.get(path).copied()
    }

    /// Whether one of its commands was writing its output to the absolute `path` at `time`.
    pub(crate) fn was_writing_at(&self, path: &Path, time: Nanos) -> bool {
        self.outputs.iter().any(|(output, from, to)| output == path && (*from..=*to).contains(&time))
    }

    /// Whether one of its commands was running at `time`.
    pub(crate) fn was_running_at(&self, time: Nanos) -> bool {
        self.commands.iter().any(|(from, to)| (*from..=*to).contains(&time))
    }
}
