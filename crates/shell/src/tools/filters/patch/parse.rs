//! Reading a unified diff. Whatever GNU's `patch` might take for another kind of diff is refused.

use bstr::{BString, ByteSlice};

use crate::bytes::{decimal, is_space, split_while};
use crate::escapes::{Dialect, unescape};
use crate::stop::{Result, Stop, unsupported};
use crate::tools::filters::input::whole_lines;

/// The changes to one file.
pub(super) struct FilePatch<'a> {
    pub(super) old: Header,
    pub(super) new: Header,
    pub(super) hunks: Vec<PatchHunk<'a>>,
    pub(super) is_from_git: bool,
    /// Its header ends in CRLF, so each of its lines has lost a carriage return.
    pub(super) lost_returns: bool,
}

/// What a patch says of the file before or after it.
pub(super) struct Header {
    /// `None` for `/dev/null`.
    pub(super) name: Option<BString>,
    /// Its name or its time says that there is no such file.
    pub(super) is_absent: bool,
    /// The mode of a file that git has made or deleted.
    pub(super) mode: Option<u32>,
}

pub(super) struct PatchHunk<'a> {
    pub(super) old: HunkSide<'a>,
    pub(super) new: HunkSide<'a>,
    /// How many lines of context it starts with, and ends with.
    pub(super) leading: usize,
    pub(super) trailing: usize,
}

/// The lines of a hunk on one side.
pub(super) struct HunkSide<'a> {
    /// How many lines of the file are said to be before them.
    pub(super) start: usize,
    pub(super) lines: Vec<PatchLine<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct PatchLine<'a> {
    pub(super) text: &'a [u8],
    pub(super) has_newline: bool,
}

impl<'a> PatchLine<'a> {
    pub(super) fn of(whole: &'a [u8]) -> Self {
        Self { text: whole.strip_suffix(b"\n").unwrap_or(whole), has_newline: whole.ends_with(b"\n") }
    }
}

impl FilePatch<'_> {
    pub(super) fn reverse(&mut self) {
        std::mem::swap(&mut self.old, &mut self.new);
        for hunk in &mut self.hunks {
            std::mem::swap(&mut hunk.old, &mut hunk.new);
        }
    }
}

/// The patches in `text`. Other text between them, such as that of a mail, is passed over.
pub(super) fn parse(text: &[u8], keeps_returns: bool) -> Result<Vec<FilePatch<'_>>> {
    let mut parser = PatchParser { lines: whole_lines(text, b'\n').collect(), taken: 0, keeps_returns };
    let mut patches = Vec::new();
    while let Some(line) = parser.peek() {
        if line.starts_with(b"diff --git ") || line.starts_with(b"--- ") {
            patches.push(parser.file_patch()?);
        } else if may_start_other_diff(line) || !line.ends_with(b"\n") {
            return Err(parser.refusal());
        } else {
            parser.taken += 1;
        }
    }
    Ok(patches)
}

/// Whether `line` may belong to an indented diff, a context diff, a normal diff or a script for `ed`.
fn may_start_other_diff(line: &[u8]) -> bool {
    let line = split_while(line, |byte| b" \tX".contains(&byte)).1;
    let starts = ["@@ -", "--- ", "+++ ", "- --- ", "*** ", "********", "diff --git ", "Prereq:"];
    let after_numbers = |text| split_while(text, |byte| byte.is_ascii_digit() || byte == b',').1;
    let is_command = match after_numbers(line) {
        [b'a' | b'c' | b'd' | b'i', rest @ ..] => after_numbers(rest).trim_ascii().is_empty(),
        rest => rest.starts_with(b"s/.//"),
    };
    is_command || starts.iter().any(|start| line.starts_with(start.as_bytes()))
}

struct PatchParser<'a> {
    lines: Vec<&'a [u8]>,
    taken: usize,
    keeps_returns: bool,
}

impl<'a> PatchParser<'a> {
    fn peek(&self) -> Option<&'a [u8]> {
        self.lines.get(self.taken).copied()
    }

    /// Takes the next line if it starts with `start` and is whole, and gives the rest of it without its newline.
    fn take(&mut self, start: &str) -> Option<&'a [u8]> {
        let rest = self.peek()?.strip_prefix(start.as_bytes())?.strip_suffix(b"\n")?;
        self.taken += 1;
        Some(rest)
    }

    fn refusal(&self) -> Stop {
        let line = self.lines.len().min(self.taken + 1);
        unsupported(format!("`patch` on input that at line {line} is not a well-formed unified diff of text"))
    }

    fn file_patch(&mut self) -> Result<FilePatch<'a>> {
        let is_from_git = self.take("diff --git ").is_some();
        let old_mode = self.git_mode("deleted file mode ")?;
        let new_mode = self.git_mode("new file mode ")?;
        if self.take("index ").is_some_and(|line| line.ends_with(b" 120000") || line.ends_with(b" 160000")) {
            return Err(self.refusal());
        }
        let old = self.take("--- ").and_then(|line| header(line, old_mode)).ok_or_else(|| self.refusal())?;
        let line = self.take("+++ ").ok_or_else(|| self.refusal())?;
        let new = header(line, new_mode).ok_or_else(|| self.refusal())?;
        let lost_returns = line.ends_with(b"\r") && !self.keeps_returns;
        let mut hunks = Vec::new();
        while let Some(line) = self.take("@@ -") {
            hunks.push(self.hunk(line, lost_returns).ok_or_else(|| self.refusal())?);
        }
        let modes_fit = (new_mode.is_none() || old.is_absent) && (old_mode.is_none() || new.is_absent);
        if hunks.is_empty() || !modes_fit {
            return Err(self.refusal());
        }
        Ok(FilePatch { old, new, hunks, is_from_git, lost_returns })
    }

    fn git_mode(&mut self, start: &str) -> Result<Option<u32>> {
        match self.take(start).map(<[u8]>::trim_ascii) {
            None => Ok(None),
            Some(b"100644") => Ok(Some(0o644)),
            Some(b"100755") => Ok(Some(0o755)),
            Some(_) => Err(self.refusal()),
        }
    }

    /// Reads the hunk whose first line goes on with `ranges`.
    fn hunk(&mut self, ranges: &[u8], loses_returns: bool) -> Option<PatchHunk<'a>> {
        let (old, new) = ranges.split_once_str(" @@")?.0.split_once_str(" +")?;
        let ((mut old, old_length), (mut new, new_length)) = (stretch(old)?, stretch(new)?);
        let mut leading = None;
        let mut context = 0;
        while old.lines.len() < old_length || new.lines.len() < new_length {
            let whole = self.take("")?;
            let whole = match whole {
                [line @ .., b'\r'] if loses_returns => line,
                _ => whole,
            };
            let (mark, text) = match whole {
                [mark @ (b' ' | b'-' | b'+'), text @ ..] => (*mark, text),
                // An editor has taken the space from a line of context.
                [] | [b'\t', ..] => (b' ', whole),
                _ => return None,
            };
            let line = PatchLine { text, has_newline: self.take("\\").is_none() };
            if mark != b'+' {
                old.lines.push(line);
            }
            if mark != b'-' {
                new.lines.push(line);
            }
            if mark == b' ' {
                context += 1;
            } else {
                leading.get_or_insert(context);
                context = 0;
            }
        }
        let has_its_lengths = old.lines.len() == old_length && new.lines.len() == new_length;
        has_its_lengths.then_some(PatchHunk { old, new, leading: leading?, trailing: context })
    }
}

/// Reads a range such as `12,5`. Gives a stretch that is still empty, and its length.
fn stretch<'a>(range: &[u8]) -> Option<(HunkSide<'a>, usize)> {
    let (first, length) = range.split_once_str(",").unwrap_or((range, b"1"));
    let (first, length) = (decimal(first)?, decimal(length)?);
    // An empty range names the line before it.
    let start = if length == 0 { first } else { first.checked_sub(1)? };
    Some((HunkSide { start, lines: Vec::new() }, length))
}

/// Reads a name and perhaps a time. The name may have spaces if it is in quotes, or if a tab follows it.
fn header(line: &[u8], mode: Option<u32>) -> Option<Header> {
    let line = line.trim_ascii_start();
    let (name, stamp) = if let Some(rest) = line.strip_prefix(b"\"") {
        let (name, stamp) = rest.rsplit_once_str("\"")?;
        (unescape(name, Dialect::Format).bytes, stamp)
    } else {
        let (name, stamp) = line.split_once_str("\t").unwrap_or_else(|| split_while(line, |byte| !is_space(byte)));
        (name.trim_ascii_end().to_vec(), stamp)
    };
    if name == b"/dev/null" {
        return Some(Header { name: None, is_absent: true, mode });
    }
    // `diff -N` gives an absent file the time 0.
    let is_absent =
        ["1970", "1969"].iter().any(|year| stamp.split(|it| !it.is_ascii_digit()).any(|it| it == year.as_bytes()));
    if is_absent {
        let time = jiff::Timestamp::strptime("%Y-%m-%d %H:%M:%S%.f %z", stamp.trim_ascii()).ok();
        time.filter(|time| *time == jiff::Timestamp::UNIX_EPOCH)?;
    }
    Some(Header { name: Some(name.into()), is_absent, mode })
}
