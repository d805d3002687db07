//! Writing, appending and deleting.

use soulfs_door::vfs::{Amendment, Encoding, FileType, Update, Written, append_on_new_line, append_text, cancel};
use soulfs_door::{ErrorCode, Result};

use super::work::{Answer, NamedPath, Work, is_note};

/// A file's bytes around one change.
pub(super) struct Amended {
    pub(super) before: Option<Vec<u8>>,
    pub(super) after: Vec<u8>,
    pub(super) written: Written,
}

impl Work<'_> {
    /// Changes a file on top of whatever it holds now, in one step.
    pub(super) fn change(
        &mut self,
        place: &NamedPath,
        amendment: Amendment<'_>,
        make: impl Fn(Option<&[u8]>) -> Result<Vec<u8>>,
    ) -> Result<Amended> {
        let (key, mut sides) = (self.key(place)?, (None, Vec::new()));
        let written = self.access.update_as(&place.absolute, Some(amendment), |now| {
            let after = make(now)?;
            sides = (now.map(<[u8]>::to_vec), after.clone());
            Ok(if now == Some(&after) { Update::Keep } else { Update::Write(after) })
        })?;
        let (before, after) = sides;
        self.seen.changed(&key, before.as_deref(), &after);
        Ok(Amended { before, after, written })
    }
}

/// What the file lost by being replaced, which the model should be able to tell the user.
pub(super) fn remarks(written: Written) -> String {
    let remarks = [
        (written.parted_links, "\nThe file was parted from its other hard links, which keep the old bytes."),
        (written.owner_changed, "\nThe file now belongs to this server's user, who may not give it back."),
    ];
    remarks.iter().filter(|(holds, _)| *holds).map(|(_, remark)| *remark).collect()
}

/// `text` in the encoding of the file that it replaces. Reading shows no byte order mark, so writing back must not drop one.
pub(super) fn keeping_mark(replaced: Encoding, text: &str) -> Vec<u8> {
    match replaced {
        Encoding::Utf8 => text.into(),
        marked => marked.encode(text.strip_prefix('\u{feff}').unwrap_or(text)),
    }
}

pub(super) fn write_file(work: &mut Work<'_>) -> Answer {
    let (place, content): (_, String) = (work.place("path")?, work.args.required("content")?);
    work.args.finish()?;
    let (key, mut bytes) = (work.key(&place)?, Vec::new());
    let written = work.access.update(&place.absolute, |now| {
        work.seen.check(&key, now)?;
        bytes = keeping_mark(now.map_or(Encoding::Utf8, Encoding::of), &content);
        Ok(Update::Write(bytes.clone()))
    })?;
    work.seen.record(&key, &bytes);
    Ok(format!("Successfully wrote to {}{}", place.typed, remarks(written)))
}

pub(super) fn append_file(work: &mut Work<'_>) -> Answer {
    let (place, content): (_, String) = (work.place("path")?, work.args.required("content")?);
    let is_raw: bool = work.args.or_default("raw")?;
    work.args.finish()?;
    let added = content.as_bytes();
    let changed = if !is_raw && is_note(&work.resolve(&place)?) {
        work.change(&place, Amendment::AppendOnNewLine(added), |now| {
            append_on_new_line(now.unwrap_or_default(), added)
        })?
    } else {
        work.change(&place, Amendment::Append(added), |now| append_text(now.unwrap_or_default(), added))?
    };
    Ok(format!("Successfully appended to {}{}", place.typed, remarks(changed.written)))
}

pub(super) fn create_directory(work: &mut Work<'_>) -> Answer {
    let place = work.place("path")?;
    work.args.finish()?;
    // Making a folder waits for no lock, and in a vault it is no batch.
    cancel::commit()?;
    let is_folder = || work.access.stat(&place.absolute).is_ok_and(|stat| stat.kind == FileType::Directory);
    match work.access.mkdir(&place.absolute, true) {
        Err(error) if error.code() == ErrorCode::AlreadyExists && is_folder() => {}
        made => made?,
    }
    Ok(format!("Successfully created directory {}", place.typed))
}

pub(super) fn delete_file(work: &mut Work<'_>) -> Answer {
    let (place, recursive) = (work.place("path")?, work.args.or_default("recursive")?);
    work.args.finish()?;
    work.seen.remove(&work.access, &place.absolute, recursive)?;
    Ok(format!("Successfully deleted {}", place.typed))
}
