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

use crate::calls::Author;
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
    Ran(Nanos, Nanos),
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
}

/// All that a conversation's file says.
pub(crate) struct Recollection {
    pub(crate) began: Nanos,
    /// By each path's folded form, oldest first.
    glimpses: HashMap<String, Vec<(String, Glimpse)>>,
    commands: Vec<(Nanos, Nanos)>,
}

impl Conversation {
    pub(crate) fn of(home: &Path, author: &Author) -> Self {
        let file = conversations_folder(home).join(name_for(author.reader.as_bytes()));
        Self { file, began: author.began.map(clock::of), outlasts_actor: author.reader != author.actor }
    }

    /// Notes that it has begun by now.
    pub(crate) fn begin(&self) -> io::Result<()> {
        if self.file.exists() { Ok(()) } else { self.add(&Line::Began(clock::now())) }
    }

    /// `time` is from before the file at the absolute `path` was read.
    pub(crate) fn saw(&self, path: &Path, time: Nanos, revision: Option<Revision>) -> io::Result<()> {
        self.add(&Line::Saw(path.to_string_lossy().into_owned(), Glimpse { time, revision }))
    }

    /// Notes that a command which began at `from` has ended.
    pub(crate) fn ran(&self, from: Nanos) -> io::Result<()> {
        self.add(&Line::Ran(from, clock::now()))
    }

    /// A line starts with its line end, so that one which a full disk has cut short does not spoil the next.
    fn add(&self, line: &Line) -> io::Result<()> {
        append(&self.file, &[b"\n", &serde_json::to_vec(line)?[..]].concat())
    }

    pub(crate) fn recollect(&self) -> io::Result<Recollection> {
        let (mut first_began, mut glimpses, mut commands) = (None, HashMap::<_, Vec<_>>::new(), Vec::new());
        let file = match File::open(&self.file) {
            Err(cause) if is_absence(&cause) => None,
            file => Some(file?),
        };
        for line in file.into_iter().flat_map(|file| BufReader::new(file).split(b'\n')) {
            match serde_json::from_slice(&line?) {
                Ok(Line::Began(time)) => _ = first_began.get_or_insert(time),
                Ok(Line::Ran(from, to)) => commands.push((from, to)),
                Ok(Line::Saw(path, glimpse)) => {
                    first_began.get_or_insert(glimpse.time);
                    let spellings = glimpses.entry(fold(&path)).or_default();
                    spellings.retain(|(earlier, _)| *earlier != path);
                    spellings.push((path, glimpse));
                }
                Err(_) => {}
            }
        }
        let began = first_began.filter(|_| !self.outlasts_actor).into_iter().chain(self.began).min();
        Ok(Recollection { began: began.unwrap_or_else(clock::now), glimpses, commands })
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
    /// The last time that it saw the file at the absolute `path`, under any spelling that the volume takes for it.
    pub(crate) fn glimpse(&self, path: &Path) -> Option<Glimpse> {
        let text = path.to_string_lossy();
        let is_it = |(seen, _): &&(String, Glimpse)| *seen == text || stored_path(Path::new(seen)) == path;
        self.glimpses.get(&fold(&text))?.iter().rfind(is_it).map(|(_, glimpse)| *glimpse)
    }

    /// Whether one of its commands was running at `time`.
    pub(crate) fn was_running_at(&self, time: Nanos) -> bool {
        self.commands.iter().any(|(from, to)| (*from..=*to).contains(&time))
    }
}
