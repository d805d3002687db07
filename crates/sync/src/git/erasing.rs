//! Rewriting a remote's branch without what a redaction has erased. All else stays: other vaults, other files, authors.

use std::io::{self, BufRead, BufReader, Read};
use std::time::SystemTime;

use soulfs_stores::path_in_git;
use soulfs_vault::replica::{NoticeSubject, RedactionNotice};
use soulfs_vault::{Erasure, MARKER, NoteId};
use soulfs_vfs::{Error, Result};

use super::commits::{BATCH_TRAILER, FIRST_ID_TRAILER, Trailer, split_trailer};
use super::mirror::{Mirror, OUTGOING};
use super::pushing::{self, Import, quoted};
use crate::ACTOR;

/// The file at the repository's root that has the notice of each redaction, a line each.
const REDACTIONS: &str = ".soulfs-redactions";

/// The bytes of the file of notices at `head`.
pub(super) fn notices_file(mirror: &Mirror, head: &str) -> Result<Vec<u8>> {
    if head.is_empty() {
        Ok(Vec::new())
    } else {
        Ok(mirror.object(&format!("{head}:{REDACTIONS}"))?.unwrap_or_default())
    }
}

/// Erases from the branch, if it has anything to erase. Says `false` if another writer has come first.
pub(super) fn erase(mirror: &Mirror, head: &str, notice: &RedactionNotice) -> Result<bool> {
    if head.is_empty() {
        return Ok(true);
    }
    let mut notices = notices_file(mirror, head)?;
    notices.extend(format!("{}\n", serde_json::json!(notice)).bytes());
    mirror.run(&["update-ref", OUTGOING, head], b"")?;
    let mut export = mirror.start(&["fast-export", "--no-data", "--show-original-ids", "--reencode=yes", OUTGOING])?;
    let mut stream = BufReader::new(export.0.stdout.take().ok_or_else(|| failed(io::ErrorKind::BrokenPipe.into()))?);
    let mut filter = Filter {
        mirror,
        notice,
        first_id: String::new(),
        later_paths: Vec::new(),
        is_notes_batch: false,
        has_erased: false,
        knows_note: false,
    };
    let new_head = pushing::import(mirror, |import| {
        let mut line = Vec::new();
        while stream.read_until(b'\n', &mut line).map_err(failed)? > 0 {
            filter.pass(&std::mem::take(&mut line), &mut stream, import)?;
        }
        import.commit(ACTOR, SystemTime::now(), "Tell the other machines of a redaction\n", "")?;
        import.file(REDACTIONS, Some(&notices))
    })?;
    if !export.0.wait().map_err(failed)?.success() {
        return Err(mirror.damaged("`git fast-export` has failed"));
    }
    let is_due = filter.has_erased && (filter.knows_note || matches!(notice.subject, NoticeSubject::Text(_)));
    if is_due { mirror.push(head, &new_head) } else { Ok(true) }
}

fn failed(cause: io::Error) -> Error {
    Error::io("read from git", &cause)
}

/// Copies the output of `git fast-export`, a line at a time.
struct Filter<'a> {
    mirror: &'a Mirror,
    notice: &'a RedactionNotice,
    /// The id of the commit that is being copied.
    first_id: String,
    /// Whether that commit is one of the batches that wrote the erased note,
    is_notes_batch: bool,
    /// and whether any has been.
    knows_note: bool,
    has_erased: bool,
    /// The paths to which another machine has moved the note since.
    later_paths: Vec<String>,
}

impl Filter<'_> {
    fn pass(&mut self, line: &[u8], stream: &mut dyn Read, import: &mut Import<'_>) -> Result<()> {
        let (word, rest) = split_word(line.strip_suffix(b"\n").unwrap_or(line));
        match word {
            b"original-oid" => {
                self.first_id = String::from_utf8_lossy(rest).into_owned();
                Ok(())
            }
            b"data" => {
                let mut message = Vec::new();
                let length = String::from_utf8_lossy(rest).parse().unwrap_or(0);
                stream.take(length).read_to_end(&mut message).map_err(failed)?;
                import.data(self.message(&String::from_utf8_lossy(&message))?.as_bytes())
            }
            b"D" => import.raw(format!("D {}\n", quoted(&self.path(&unquoted(rest))?)).as_bytes()),
            b"M" => {
                let (mode, rest) = split_word(rest);
                let (object, path) = split_word(rest);
                let [mode, object] = [mode, object].map(String::from_utf8_lossy);
                let path = unquoted(path);
                let erased = if mode.starts_with("100") { self.content(&path, &object)? } else { None };
                let source = if erased.is_some() { "inline" } else { &object };
                import.raw(format!("M {mode} {source} {}\n", quoted(&self.path(&path)?)).as_bytes())?;
                erased.map_or(Ok(()), |bytes| import.data(&bytes))
            }
            _ => import.raw(line),
        }
    }

    fn erasure_in(&mut self, bytes: &[u8]) -> Result<Option<Erasure>> {
        let erasure = self.notice.text_in(bytes).map(|text| Erasure::of_text(&text)).transpose()?;
        self.has_erased |= erasure.is_some();
        Ok(erasure)
    }

    /// An outside commit keeps its first id, from which every machine has made its batch's.
    fn message(&mut self, message: &str) -> Result<String> {
        let trailer =
            split_trailer(message, BATCH_TRAILER).and_then(|(_, json)| serde_json::from_str::<Trailer>(json).ok());
        let mut message = message.to_owned();
        if trailer.is_none() && split_trailer(&message, FIRST_ID_TRAILER).is_none() {
            message = format!("{}\n\n{FIRST_ID_TRAILER}{}\n", message.trim_end(), self.first_id);
        }
        if let NoticeSubject::Note { id, batches, .. } = &self.notice.subject {
            let first_id = split_trailer(&message, FIRST_ID_TRAILER).map_or("", |(_, first_id)| first_id);
            let outside = || {
                soulfs_vault::replica::BatchLabel::keyed(
                    &format!("{} {first_id}", id.vault()),
                    "",
                    SystemTime::now(),
                    "",
                )
            };
            for (to, from) in
                trailer.iter().filter(|trailer| trailer.vault == *id.vault()).flat_map(|trailer| &trailer.moves)
            {
                if self.knows_note && (from == id.path() || self.later_paths.contains(from)) {
                    self.later_paths.push(to.clone());
                }
            }
            let label = trailer.map_or_else(outside, |trailer| trailer.label);
            self.is_notes_batch = batches.contains(&label.name.batch_id);
            self.knows_note |= self.is_notes_batch;
        }
        Ok(match self.erasure_in(message.as_bytes())? {
            Some(erasure) => erasure.in_record(&message).into_owned(),
            None => message,
        })
    }

    fn path(&mut self, path: &[u8]) -> Result<Vec<u8>> {
        let erased = self.erasure_in(path)?.map(|erasure| erasure.in_path(&String::from_utf8_lossy(path)).into_owned());
        Ok(erased.map_or_else(|| path.to_vec(), String::into_bytes))
    }

    /// What the file at `path` becomes, if it changes.
    fn content(&mut self, path: &[u8], object: &str) -> Result<Option<Vec<u8>>> {
        if let NoticeSubject::Note { id, earlier_ids, .. } = &self.notice.subject {
            let is_at = |id: &NoteId| path == format!("{}/{}", id.vault(), path_in_git(id.path())).as_bytes();
            let has_moved_there =
                self.later_paths.iter().any(|later| id.vault().note(later).is_ok_and(|later| is_at(&later)));
            let is_the_note = is_at(id) || has_moved_there || (self.is_notes_batch && earlier_ids.iter().any(is_at));
            self.has_erased |= is_the_note;
            return Ok(is_the_note.then(|| format!("{MARKER}\n").into_bytes()));
        }
        let Some(bytes) = self.mirror.object(object)? else { return Ok(None) };
        Ok(self.erasure_in(&bytes)?.and_then(|erasure| erasure.in_file(&bytes)))
    }
}

fn split_word(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.iter().position(|byte| *byte == b' ').map_or((bytes, b""), |space| (&bytes[..space], &bytes[space + 1..]))
}

/// A path as git writes it, without its quotes and escapes.
fn unquoted(path: &[u8]) -> Vec<u8> {
    let Some(mut rest) = path.strip_prefix(b"\"").and_then(|path| path.strip_suffix(b"\"")) else {
        return path.to_vec();
    };
    let mut bytes = Vec::new();
    while let [first, after @ ..] = rest {
        let (byte, later) = match (first, after) {
            (b'\\', [high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', later @ ..]) => {
                ((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'), later)
            }
            // `\a` to `\r` are the bytes 7 to 13.
            (b'\\', [letter, later @ ..]) => {
                (b"abtnvfr".iter().position(|it| it == letter).map_or(*letter, |at| 7 + at as u8), later)
            }
            _ => (*first, after),
        };
        bytes.push(byte);
        rest = later;
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_path_comes_back_from_its_quotes() {
        let path = Vec::from_iter(1..=255);
        assert_eq!(unquoted(quoted(&path).as_bytes()), path);
        assert_eq!(unquoted(br#""a\t\"b\\\303\251""#), "a\t\"b\\é".as_bytes());
    }
}
