//! Reading text: whole, by lines, and from files of any size.

use soulfs_door::vfs::{Access, Encoding};
use soulfs_door::{Error, ErrorCode, LineRange, Result, Revision, decode_text};

use super::{Answer, Work, for_notes};
use crate::reply::Budget;

/// Of a larger file, only the part that is asked for is held.
const HELD_BYTES: u64 = 16 << 20;
/// The largest file that can be replaced, and so the largest whose version is worth knowing.
const WHOLE_BYTES: u64 = 256 << 20;
const CHUNK_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy)]
enum Lines {
    /// Exactly the text, line endings and all.
    Whole,
    From(usize, Option<usize>),
    Last(usize),
}

#[derive(Clone, Copy)]
struct Wanted {
    lines: Lines,
    numbered: bool,
    /// Bytes of the selection to leave out at its start.
    skip: usize,
}

pub(super) fn read_text_file(work: &mut Work<'_>) -> Answer {
    let place = work.place("path")?;
    // For the replaced server, 0 means that no number was given.
    let [head, tail] =
        [work.args.optional("head")?, work.args.optional("tail")?].map(|it| it.filter(|&it: &usize| it > 0));
    let (start, end) = (work.args.optional("start_line")?, work.args.optional("end_line")?);
    let (numbered, skip): (bool, usize) = (work.args.or_default("numbered")?, work.args.or_default("skip_bytes")?);
    work.args.finish()?;
    let lines = match (head, tail, start.or(end)) {
        (None, None, None) if !numbered => Lines::Whole,
        (None, None, _) => Lines::From(start.unwrap_or(1), end),
        (Some(_), None, None) => Lines::From(1, head),
        (None, Some(count), None) => Lines::Last(count),
        _ => {
            let message = "cannot specify both head and tail, or either with start_line or end_line";
            return Err(Error::new(ErrorCode::InvalidRange, message, "give one of them").into());
        }
    };
    Ok(read(work, &place.absolute, Wanted { lines, numbered, skip }, work.budget)?)
}

pub(super) fn read_multiple_files(work: &mut Work<'_>) -> Answer {
    let paths: Vec<String> = work.args.required("paths")?;
    work.args.finish()?;
    if paths.is_empty() {
        return Err(work.args.wrong("`paths` is empty"));
    }
    let mut reply = String::new();
    for (index, path) in paths.iter().enumerate() {
        let left = work.budget.less(reply.len() + reply.len() / 8 + path.len() + 200);
        // A file counts as seen once it is read, so none is read that could not be shown.
        if left.bytes() < 400 && index > 0 {
            return Ok(reply
                + &format!(
                    "\n---\n[The reply is truncated here. Ask again for the last {} paths.]",
                    paths.len() - index
                ));
        }
        let whole = Wanted { lines: Lines::Whole, numbered: false, skip: 0 };
        let share = left.less((left.bytes() / 2).min(1000 * (paths.len() - index - 1)));
        reply += if index == 0 { "" } else { "\n---\n" };
        reply += &match work
            .namespace
            .absolute(path)
            .and_then(|absolute| read(work, &absolute, whole, share))
            .map_err(for_notes)
        {
            Ok(text) => format!("{path}:\n{text}\n"),
            Err(error) => format!("{path}: Error - {}: {} ({})", error.code(), error.message(), error.hint()),
        };
    }
    Ok(reply)
}

/// Gives a file's first bytes, remembering its version, or that it is gone.
pub(super) fn read_start(work: &mut Work<'_>, path: &str, length: u64) -> Result<Vec<u8>> {
    let key = work.access.resolve(path)?;
    let bytes = work.access.read_range(path, 0, length.saturating_add(1)).inspect_err(|error| {
        if error.code() == ErrorCode::NotFound {
            work.seen.moved(&key, None);
        }
    })?;
    if bytes.len() as u64 <= length {
        work.seen.record(&key, &bytes);
    }
    Ok(bytes)
}

fn read(work: &mut Work<'_>, path: &str, wanted: Wanted, budget: Budget) -> Result<String> {
    if let Lines::From(start, end) = wanted.lines {
        LineRange::new(start, end)?;
    }
    let mut bytes = read_start(work, path, HELD_BYTES)?;
    let mut first_line = 1;
    if bytes.len() as u64 > HELD_BYTES {
        (bytes, first_line) = read_large(work, path, Encoding::of(&bytes), wanted, budget)?;
    }
    let text = decode_text(&bytes).map_err(|error| {
        Error::new(error.code(), error.message(), "read_media_file gives its bytes")
            .about(work.access.resolve(path).unwrap_or_default())
    })?;
    let (start, end) = match wanted.lines {
        Lines::Whole => (1, None),
        Lines::From(start, end) => (start, end),
        Lines::Last(count) => (first_line + text.lines().count().saturating_sub(count), None),
    };
    let selected = match wanted.lines {
        Lines::Whole => text.into_owned(),
        _ => LineRange::new(start, end)?.select_in_part(&text, first_line, wanted.numbered)?,
    };
    let skipped = selected.floor_char_boundary(wanted.skip);
    let start = start + selected[..skipped].matches('\n').count();
    let already = skipped - selected[..skipped].rfind('\n').map_or(0, |newline| newline + 1);
    let rest = if skipped == 0 { selected } else { selected[skipped..].to_owned() };
    Ok(budget.fit_with(rest, |shown| {
        let line = start + shown.matches('\n').count();
        let within = shown.rfind('\n').map_or(already + shown.len(), |newline| shown.len() - newline - 1);
        let numbered = if wanted.numbered { ", numbered=true" } else { "" };
        // The rest of a line is asked for without numbers, whose padding would shift it.
        match (within, end) {
            (0, None) => format!("For the rest, call read_text_file with start_line={line}{numbered}."),
            (0, Some(end)) => {
                format!("For the rest, call read_text_file with start_line={line}, end_line={end}{numbered}.")
            }
            _ => {
                let number_bytes = if wanted.numbered && already == 0 {
                    shown.rsplit('\n').next().and_then(|it| it.find("| ")).map_or(0, |at| at + 2)
                } else {
                    0
                };
                format!(
                    "For the rest, call read_text_file with start_line={line}, skip_bytes={}.",
                    within.saturating_sub(number_bytes)
                )
            }
        }
    }))
}

/// Enough of a large file to fill a reply, from the start of a line, and that line's number.
fn read_large(
    work: &mut Work<'_>,
    path: &str,
    encoding: Encoding,
    wanted: Wanted,
    budget: Budget,
) -> Result<(Vec<u8>, usize)> {
    let (access, key) = (&work.access, work.access.resolve(path)?);
    let before = access.stat(path)?;
    let length = (budget.bytes() as u64).saturating_mul(2).saturating_add(wanted.skip as u64).saturating_add(8);
    if before.size <= WHOLE_BYTES && (length >= before.size || !matches!(encoding, Encoding::Utf8 | Encoding::Utf8Bom))
    {
        let bytes = access.read(path)?;
        work.seen.record(&key, &bytes);
        return Ok((bytes, 1));
    }
    if !matches!(encoding, Encoding::Utf8 | Encoding::Utf8Bom) {
        let message = format!("{key} is UTF-16 and larger than 256 MiB");
        return Err(Error::new(ErrorCode::TooLarge, message, "search it with grep, or save it as UTF-8"));
    }
    // Said before counting the lines of what has none.
    decode_text(without_split_character(&access.read_range(path, 0, 1 << 16)?)).map_err(|error| error.about(&key))?;
    let (first_line, last_line) = match wanted.lines {
        Lines::Whole => (1, None),
        Lines::From(start, end) => (start, end),
        Lines::Last(count) => (line_start(access, path, usize::MAX)?.1.saturating_sub(count) + 1, None),
    };
    let (offset, _) = line_start(access, path, first_line)?;
    let end = last_line
        .filter(|_| length > HELD_BYTES)
        .map(|last| line_start(access, path, last.saturating_add(1)))
        .transpose()?;
    let bytes =
        access.read_range(path, offset, end.map_or(length, |(end, _)| length.min(end.saturating_sub(offset))))?;
    let revision = (before.size <= WHOLE_BYTES).then(|| Revision::of_parts(chunks(access, path))).transpose()?;
    let after = access.stat(path)?;
    // A log only grows, and what was read of it still holds.
    if (after.created, after.size >= before.size) != (before.created, true)
        || (after.size == before.size && after.modified != before.modified)
    {
        return Err(Error::new(
            ErrorCode::Busy,
            format!("{key} was replaced while it was being read"),
            "read it again",
        ));
    }
    work.seen.record_revision(&key, revision);
    Ok((without_split_character(&bytes).to_vec(), first_line))
}

fn chunks<'a>(access: &'a Access, path: &'a str) -> impl Iterator<Item = Result<Vec<u8>>> {
    let read = move |index: u64| access.read_range(path, index * CHUNK_BYTES, CHUNK_BYTES);
    (0..).map(read).take_while(|chunk| !chunk.as_ref().is_ok_and(Vec::is_empty))
}

/// The offset at which `line` starts, or the file's end; and how many lines come before that.
fn line_start(access: &Access, path: &str, line: usize) -> Result<(u64, usize)> {
    let (mut offset, mut lines, mut is_mid_line) = (0, 0, false);
    for chunk in chunks(access, path).take_while(|_| line > 1) {
        let chunk = chunk?;
        let newlines = chunk.iter().filter(|&&byte| byte == b'\n').count();
        if lines + newlines >= line - 1 {
            let skipped: usize =
                chunk.split_inclusive(|&byte| byte == b'\n').take(line - 1 - lines).map(<[u8]>::len).sum();
            return Ok((offset + skipped as u64, line - 1));
        }
        (offset, lines, is_mid_line) = (offset + chunk.len() as u64, lines + newlines, !chunk.ends_with(b"\n"));
    }
    Ok((offset, lines + usize::from(is_mid_line)))
}

fn without_split_character(bytes: &[u8]) -> &[u8] {
    match str::from_utf8(bytes) {
        Err(error) if error.error_len().is_none() => &bytes[..error.valid_up_to()],
        _ => bytes,
    }
}
