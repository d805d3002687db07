//! Writing commits into the mirror, with `git fast-import`.

use std::io::{self, BufWriter, Read, Write};
use std::time::{SystemTime, UNIX_EPOCH};

use soulfs_stores::path_in_git;
use soulfs_vault::VaultName;
use soulfs_vault::replica::{BatchLabel, NoteWrite};
use soulfs_vfs::{Error, ErrorCode, Result};

use super::commits::{BATCH_TRAILER, COMMITTER, Trailer};
use super::mirror::{Mirror, OUTGOING};
use crate::peer::Outgoing;

/// The mark of the newest commit. `git fast-export` counts from 1, and never gets this far.
const NEWEST: &str = ":999999999";

/// The input of a running `git fast-import`.
pub(super) struct Import<'a> {
    input: &'a mut dyn Write,
}

/// Gives `write` the input of `git fast-import`, and gives the last commit that it has begun.
pub(super) fn import(mirror: &Mirror, write: impl FnOnce(&mut Import<'_>) -> Result<()>) -> Result<String> {
    let mut git = mirror.start(&["fast-import", "--quiet", "--force", "--done"])?;
    let Some(mut input) = git.0.stdin.take().map(BufWriter::new) else {
        return Err(failed(io::ErrorKind::BrokenPipe.into()));
    };
    let written = write(&mut Import { input: &mut input });
    let ended = input.write_all(format!("get-mark {NEWEST}\ndone\n").as_bytes()).and_then(|()| input.flush());
    drop(input);
    let (mut commit, mut complaint) = (String::new(), String::new());
    git.0.stdout.take().map(|mut output| output.read_to_string(&mut commit)).transpose().map_err(failed)?;
    git.0.stderr.take().map(|mut output| output.read_to_string(&mut complaint)).transpose().map_err(failed)?;
    let has_succeeded = git.0.wait().map_err(failed)?.success();
    match written {
        Err(error) if error.code() != ErrorCode::IoError => Err(error),
        _ if !has_succeeded => Err(mirror.damaged(complaint.lines().next().unwrap_or("`git fast-import` has failed"))),
        written => written.and(ended.map_err(failed)).map(|()| commit.trim().to_owned()),
    }
}

fn failed(cause: io::Error) -> Error {
    Error::io("write to git", &cause)
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl Import<'_> {
    pub(super) fn raw(&mut self, bytes: &[u8]) -> Result<()> {
        self.input.write_all(bytes).map_err(failed)
    }

    pub(super) fn data(&mut self, bytes: &[u8]) -> Result<()> {
        self.raw(format!("data {}\n", bytes.len()).as_bytes())?;
        self.raw(bytes)?;
        self.raw(b"\n")
    }

    /// Begins a commit, after `parent` or else after the one before it.
    pub(super) fn commit(&mut self, author: &str, time: SystemTime, message: &str, parent: &str) -> Result<()> {
        let author = author.replace(|c: char| c.is_control() || "<>".contains(c), " ");
        let (written, now) = (seconds(time), seconds(SystemTime::now()));
        let header = format!(
            "commit {OUTGOING}\nmark {NEWEST}\nauthor {} <soulfs@localhost> {written} +0000\ncommitter {COMMITTER} {now} +0000\n",
            author.trim()
        );
        self.raw(header.as_bytes())?;
        self.data(message.as_bytes())?;
        if parent.is_empty() { Ok(()) } else { self.raw(format!("from {parent}\n").as_bytes()) }
    }

    /// Makes the file at `path` hold `bytes`, or deletes it.
    pub(super) fn file(&mut self, path: &str, bytes: Option<&[u8]>) -> Result<()> {
        let path = quoted(path.as_bytes());
        let Some(bytes) = bytes else { return self.raw(format!("D {path}\n").as_bytes()) };
        self.raw(format!("M 100644 inline {path}\n").as_bytes())?;
        self.data(bytes)
    }
}

/// A path as git reads it, whatever its bytes.
pub(super) fn quoted(path: &[u8]) -> String {
    let escaped =
        |byte: &u8| if byte.is_ascii_alphanumeric() { char::from(*byte).to_string() } else { format!("\\{byte:03o}") };
    format!("\"{}\"", String::from_iter(path.iter().map(escaped)))
}

/// Makes a commit after `head` for each batch that `next` gives, and gives the last.
pub(super) fn commit(
    mirror: &Mirror,
    vault: &VaultName,
    head: &str,
    next: &mut dyn FnMut() -> Result<Option<Outgoing>>,
) -> Result<String> {
    import(mirror, |import| {
        let mut parent = head;
        while let Some(Outgoing { label, mut writes }) = next()? {
            import.commit(
                &label.actor,
                label.time,
                &message_of(vault, &label, &writes),
                std::mem::take(&mut parent),
            )?;
            // A note may take the name of a folder that the same batch empties.
            writes.sort_by_key(|write| write.bytes.is_some());
            for write in &writes {
                import.file(&format!("{vault}/{}", path_in_git(&write.path)), write.bytes.as_deref())?;
            }
        }
        Ok(())
    })
}

fn message_of(vault: &VaultName, label: &BatchLabel, writes: &[NoteWrite]) -> String {
    let trailer = Trailer {
        vault: vault.clone(),
        label: BatchLabel { message: String::new(), ..label.clone() },
        moves: writes.iter().filter_map(|write| Some((write.path.clone(), write.moved_from.clone()?))).collect(),
        verbs: writes.iter().filter_map(|write| Some((write.path.clone(), write.verb?.as_str().to_owned()))).collect(),
    };
    format!("{}\n\n{BATCH_TRAILER}{}\n", label.message, serde_json::json!(trailer))
}
