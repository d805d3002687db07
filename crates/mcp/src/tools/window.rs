//! The part of a file that one reply needs, without holding all of a large file.

use soulfs_door::vfs::{Access, Encoding};
use soulfs_door::{Error, ErrorCode, Result, Revision, decode_text};

const CHUNK_BYTES: u64 = 4 << 20;

/// Where a read begins.
#[derive(Clone, Copy)]
pub(super) enum ReadStart {
    /// This many bytes into the text.
    Byte(usize),
    /// In a line, counted from 1, this many bytes in.
    Line(usize, usize),
    /// This many lines before the end, and this many bytes into that line.
    Last(usize, usize),
}

/// Text from where a read begins, and the number of its first line if it began by one.
pub(super) struct Window {
    pub(super) text: String,
    pub(super) line: usize,
    /// How far into the text, or into that line, it begins.
    pub(super) skipped: usize,
}

impl ReadStart {
    /// The line and the bytes to skip, given a way to count the lines.
    fn locate(self, lines: impl FnOnce() -> Result<usize>) -> Result<(usize, usize)> {
        Ok(match self {
            Self::Byte(skip) => (1, skip),
            Self::Line(line, skip) => (line, skip),
            Self::Last(count, skip) => (lines()?.saturating_sub(count) + 1, skip),
        })
    }

    /// Refuses to skip into a later line, which would then get the wrong number.
    fn check_skip(self, skip: usize, line_bytes: impl FnOnce() -> Result<u64>) -> Result<()> {
        if matches!(self, Self::Byte(_)) || skip == 0 || (skip as u64) < line_bytes()? {
            return Ok(());
        }
        let message = "skip_bytes is past the end of the first line";
        Err(Error::new(ErrorCode::InvalidRange, message, "the file may have changed; leave skip_bytes out"))
    }
}

/// The window of a file that is held whole.
pub(super) fn of_bytes(bytes: &[u8], start: ReadStart) -> Result<Window> {
    // Most files are plain UTF-8, which `std` is slow to confirm where it is not ASCII.
    let is_unmarked = matches!(Encoding::of(bytes), Encoding::Utf8) && memchr::memchr(0, bytes).is_none();
    let text = match simdutf8::basic::from_utf8(bytes) {
        Ok(text) if is_unmarked => text.into(),
        _ => decode_text(bytes)?,
    };
    let (line, skip) = start.locate(|| Ok(text.lines().count()))?;
    let rest = &text[text.split_inclusive('\n').take(line - 1).map(str::len).sum::<usize>()..];
    start.check_skip(skip, || Ok(rest.split_inclusive('\n').next().map_or(0, str::len) as u64))?;
    let skipped = rest.floor_char_boundary(skip);
    Ok(Window { text: rest[skipped..].to_owned(), line, skipped })
}

/// About `length` bytes of a UTF-8 file.
pub(super) fn of_file(access: &Access, path: &str, start: ReadStart, length: u64) -> Result<Window> {
    // Binary data is refused before its lines are counted.
    let top = access.read_range(path, 0, 1 << 16)?;
    decode_text(without_split_character(&top))?;
    let (line, skip) = start.locate(|| Ok(line_start(access, path, usize::MAX)?.1))?;
    let mark_bytes = Encoding::of(&top).encode("").len() as u64;
    let offset = line_start(access, path, line)?.0.max(mark_bytes);
    start.check_skip(skip, || Ok(line_start(access, path, line.saturating_add(1))?.0.saturating_sub(offset)))?;
    let bytes = access.read_range(path, offset.saturating_add(skip as u64).min(access.stat(path)?.size), length)?;
    let split = bytes.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count();
    // With a mark of its own, the part's first bytes cannot be taken for one.
    let marked = [&Encoding::Utf8Bom.encode("")[..], without_split_character(&bytes[split..])].concat();
    Ok(Window { text: decode_text(&marked)?.into_owned(), line, skipped: skip.saturating_add(split) })
}

pub(super) fn revision(access: &Access, path: &str) -> Result<Revision> {
    Revision::of_parts(chunks(access, path))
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
