//! Reading text: whole, by lines, and from files of any size.

use std::cell::{Cell, LazyCell};

use soulfs_door::vfs::Encoding;
use soulfs_door::{CutRead, Error, ErrorCode, LineRange, Result, Revision};

use super::window::{self, ReadStart, Window};
use super::work::{Answer, Work, for_notes};
use crate::reply::Budget;

/// Of a larger file, only the part that is asked for is held.
const HELD_BYTES: usize = 16 << 20;
/// The largest file that can be replaced, and so the largest whose version is worth knowing.
pub(super) const WHOLE_BYTES: usize = 256 << 20;
const CHANGED: &str =
    "[The file has changed since the page before, which this one may not continue. Read it again from its start.]\n";

#[derive(Clone, Copy)]
struct LinesWanted {
    start: ReadStart,
    end_line: Option<usize>,
    numbered: bool,
}

pub(super) fn read_text_file(work: &mut Work<'_>) -> Answer {
    let place = work.place("path")?;
    let (head, tail) = (work.args.optional_from_one("head")?, work.args.optional_from_one("tail")?);
    let (first, last) = (work.args.optional_from_one("start_line")?, work.args.optional_from_one("end_line")?);
    let (numbered, skip): (bool, usize) = (work.args.or_default("numbered")?, work.args.or_default("skip_bytes")?);
    work.args.finish()?;
    LineRange::new(first.unwrap_or(1), last)?;
    let (start, end_line) = match (head, tail, first.or(last)) {
        (None, None, None) if !numbered => (ReadStart::Byte(skip), None),
        (None, None, _) => (ReadStart::Line(first.unwrap_or(1), skip), last),
        (Some(_), None, None) => (ReadStart::Line(1, skip), head),
        (None, Some(count), None) => (ReadStart::Last(count, skip), None),
        _ => {
            let message = "cannot specify both head and tail, or either with start_line or end_line";
            return Err(Error::new(ErrorCode::InvalidRange, message, "give one of them").into());
        }
    };
    Ok(read(work, &place.absolute, LinesWanted { start, end_line, numbered }, work.budget)?)
}

pub(super) fn read_multiple_files(work: &mut Work<'_>) -> Answer {
    let paths: Vec<String> = work.args.required("paths")?;
    work.args.finish()?;
    if paths.is_empty() {
        return Err(work.args.wrong("`paths` is empty"));
    }
    let whole = LinesWanted { start: ReadStart::Byte(0), end_line: None, numbered: false };
    // Less room for the closing notice.
    let (mut parts, mut left) = (Vec::new(), work.budget.less(100));
    for (index, path) in paths.iter().enumerate() {
        let (room, to_go) = (left.after(path).less(16), paths.len() - index);
        // A file counts as seen once it is read, so none is read that could not be shown.
        if room.bytes() < 400 && index > 0 {
            parts.push(format!("[The reply is truncated here. Ask again for the last {to_go} paths.]"));
            break;
        }
        // One long file does not crowd out those after it.
        let share = room.less((room.bytes() / 2).min(1000 * (to_go - 1)));
        let part = match work.namespace.absolute(path).and_then(|absolute| read(work, &absolute, whole, share)) {
            Ok(text) => format!("{path}:\n{text}\n"),
            // The call is made again once it is approved.
            Err(error) if error.code() == ErrorCode::ApprovalNeeded => return Err(error.into()),
            Err(error) => {
                let error = for_notes(error);
                let why = format!("{}: {} ({})", error.code(), error.message(), error.hint());
                format!("{path}: Error - {}", share.fit(why, ""))
            }
        };
        left = left.after(&part).less(8);
        parts.push(part);
    }
    Ok(parts.join("\n---\n"))
}

/// A file's first `length` bytes, and one more if it has them. A client that is told of its absence has seen that.
pub(super) fn read_start(work: &mut Work<'_>, key: &str, path: &str, length: usize) -> Result<Vec<u8>> {
    work.access.read_range(path, 0, length as u64 + 1).inspect_err(|error| {
        if error.code() == ErrorCode::NotFound {
            let key = key.to_owned();
            work.once_shown(move |seen| seen.moved(&key, None));
        }
    })
}

fn read(work: &mut Work<'_>, path: &str, wanted: LinesWanted, budget: Budget) -> Result<String> {
    let (key, budget) = (work.access.identity(path)?, budget.at_most(WHOLE_BYTES));
    let explain = |error: Error| match error.code() {
        ErrorCode::NotText => Error::new(error.code(), error.message(), "read_media_file gives its bytes").about(path),
        _ => error,
    };
    let mut bytes = read_start(work, &key, path, HELD_BYTES)?;
    let is_large = bytes.len() > HELD_BYTES && matches!(Encoding::of(&bytes), Encoding::Utf8 | Encoding::Utf8Bom);
    let (window, large_revision) = if is_large {
        read_large(work, path, wanted.start, budget).map_err(explain)?
    } else {
        if bytes.len() > HELD_BYTES {
            bytes = work.access.read(path)?;
        }
        (window::of_bytes(&bytes, wanted.start).map_err(explain)?, None)
    };
    let revision = LazyCell::new(|| if is_large { large_revision } else { Some(Revision::of(&bytes)) });
    let cut = work.seen.cut(&key);
    let goes_on = match wanted.start {
        ReadStart::Line(line, 0) => line > 1 && cut.is_some_and(|cut| cut.line == line),
        ReadStart::Byte(skip) | ReadStart::Line(_, skip) | ReadStart::Last(_, skip) => skip > 0,
    };
    let earlier = cut.map_or_else(|| work.seen.revision(&key), |cut| cut.revision);
    let warning = if goes_on && earlier.is_some_and(|earlier| Some(earlier) != *revision) { CHANGED } else { "" };
    // A read that fails has shown nothing.
    let (shown, next_line) = show(window, wanted, budget.after(warning))?;
    let cut = next_line.map(|line| CutRead { revision: *revision, line });
    work.once_shown(move |seen| {
        seen.set_cut(&key, cut);
        // A later page does not show a change to the earlier ones, so the version that was seen stays the first page's.
        match (goes_on && seen.knows(&key), is_large) {
            (true, _) => {}
            (false, true) => seen.record_revision(&key, large_revision),
            (false, false) => seen.record(&key, &bytes),
        }
    });
    Ok(if warning.is_empty() { shown } else { format!("{warning}{shown}") })
}

fn read_large(work: &Work<'_>, path: &str, start: ReadStart, budget: Budget) -> Result<(Window, Option<Revision>)> {
    let before = work.access.stat(path)?;
    // More than a reply holds, even once each CRLF has become an LF.
    let window = window::of_file(&work.access, path, start, budget.bytes() as u64 * 2 + 16)?;
    let revision = (before.size <= WHOLE_BYTES as u64).then(|| window::revision(&work.access, path)).transpose()?;
    let after = work.access.stat(path)?;
    // A log only grows, and what was read of it still holds.
    let is_intact = after.size > before.size || (after.size, after.modified) == (before.size, before.modified);
    if after.created != before.created || !is_intact {
        return Err(Error::new(
            ErrorCode::Busy,
            format!("{path} was replaced while it was being read"),
            "read it again",
        ));
    }
    Ok((window, revision))
}

/// As much as fits, and the arguments that give the rest. If it is cut, also the line that they start at.
fn show(window: Window, wanted: LinesWanted, budget: Budget) -> Result<(String, Option<usize>)> {
    let (Window { text, line, skipped }, next_line) = (window, Cell::new(None));
    let advice = |arguments: String| format!("For the rest, call read_text_file with {arguments}.");
    // Going on by lines would lose the line endings.
    if let ReadStart::Byte(_) = wanted.start {
        let shown = budget.fit_with(text, |shown| {
            next_line.set(Some(line));
            "Choose lines with start_line and end_line. ".to_owned()
                + &advice(format!("skip_bytes={}", skipped + shown.len()))
        });
        return Ok((shown, next_line.get()));
    }
    let selected = LineRange::new(line, wanted.end_line)?.select_in_part(&text, line, wanted.numbered)?;
    let shown = budget.fit_with(selected, |shown| {
        let whole_lines = shown.matches('\n').count();
        next_line.set(Some(line + whole_lines));
        let mut part = shown.rsplit('\n').next().unwrap_or_default();
        if wanted.numbered {
            part = part.split_once("| ").map_or("", |(_, text)| text);
        }
        let skip = part.len() + if whole_lines == 0 { skipped } else { 0 };
        let arguments = [
            Some(format!("start_line={}", line + whole_lines)),
            wanted.end_line.map(|end| format!("end_line={end}")),
            (skip > 0).then(|| format!("skip_bytes={skip}")),
            wanted.numbered.then(|| "numbered=true".to_owned()),
        ];
        advice(arguments.into_iter().flatten().collect::<Vec<_>>().join(", "))
    });
    Ok((shown, next_line.get()))
}
