//! Edits that change no other byte: replacing the one occurrence of a literal text, and appending.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::{Encoding, Error, ErrorCode, Result, decode_text};

const MATCHES_NAMED: usize = 20;
const NEAREST_LINES_SHOWN: usize = 3;
const CHARS_SHOWN: usize = 160;

/// The bytes of `file` with the one occurrence of `old` replaced by `new`.
///
/// LF and CRLF match each other, and the replacement takes the line ending of the place where it lands. The byte
/// order mark and the encoding are kept. Overlapping occurrences count as several.
///
/// ```
/// let edited = soulfs_vfs::replace_anchor(b"kale\r\nleek\r\n", "kale\nleek", "kale\npeas\nleek")?;
/// assert_eq!(edited, b"kale\r\npeas\r\nleek\r\n");
/// # Ok::<(), soulfs_vfs::Error>(())
/// ```
pub fn replace_anchor(file: &[u8], old: &str, new: &str) -> Result<Vec<u8>> {
    check_anchor(old)?;
    let text = decode_text(file)?;
    let (haystack, anchor) = (with_lf(&text), with_lf(old));
    let found = only_match(&haystack, &anchor)?;
    let (start, end) = (offset_with_crlf(&text, found), offset_with_crlf(&text, found + anchor.len()));
    // An anchor that spells out its CRLF is about line endings, so its replacement is taken as typed.
    let typed_exactly = old.contains("\r\n") && &text[start..end] == old;
    let replacement = if typed_exactly {
        Cow::Borrowed(new)
    } else if ends_lines_with_crlf(&text, start) {
        Cow::Owned(with_lf(new).replace('\n', "\r\n"))
    } else if old.contains("\r\n") {
        with_lf(new)
    } else {
        Cow::Borrowed(new)
    };
    Ok(Encoding::of(file).encode(&[&text[..start], &replacement, &text[end..]].concat()))
}

pub(crate) fn check_anchor(old: &str) -> Result<()> {
    if old.is_empty() {
        let hint = "give the exact text to replace; to add text at the end, append instead";
        return Err(Error::new(ErrorCode::InvalidAnchor, "the text to replace is empty", hint));
    }
    Ok(())
}

/// The bytes of `file` with `added` at their end, in the file's own encoding.
///
/// What would leave the file in two encodings, which nothing could read, is `not_text`.
pub fn append_text(file: &[u8], added: &[u8]) -> Result<Vec<u8>> {
    match (decode_text(file), decode_text(added)) {
        _ if file.is_empty() => Ok(added.to_vec()),
        (Ok(text), Ok(added)) => Ok(Encoding::of(file).encode(&(text.into_owned() + &added))),
        (Ok(_), Err(error)) => Err(error.about("the bytes to append")),
        (Err(error), Ok(_)) if !added.is_ascii() || file.contains(&0) => Err(error),
        (Err(_), _) => Ok([file, added].concat()),
    }
}

/// The bytes of `file` with `added` at their end, as [`append_text`] gives them, but starting on a new line.
///
/// If the file's last line is not ended, and `added` does not start by ending it, it gets the ending of the line before.
///
/// ```
/// let appended = soulfs_vfs::append_on_new_line(b"kale\r\nleek", b"peas")?;
/// assert_eq!(appended, b"kale\r\nleek\r\npeas");
/// # Ok::<(), soulfs_vfs::Error>(())
/// ```
pub fn append_on_new_line(file: &[u8], added: &[u8]) -> Result<Vec<u8>> {
    // Line endings can be found even in bytes that are not text.
    let readable = |bytes| decode_text(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes));
    let (text, new) = (readable(file), readable(added));
    let is_in_a_line = !text.is_empty() && !text.ends_with(['\n', '\r']);
    let would_join_it = !new.is_empty() && !new.starts_with(['\n', '\r']);
    if !is_in_a_line || !would_join_it {
        return append_text(file, added);
    }
    let ending = match text.rfind(['\n', '\r']).map(|last| &text[..=last]) {
        Some(lines) if lines.ends_with("\r\n") => "\r\n",
        Some(lines) if lines.ends_with('\r') => "\r",
        None if new.contains("\r\n") => "\r\n",
        _ => "\n",
    };
    append_text(&append_text(file, ending.as_bytes())?, added)
}

fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains("\r\n") { Cow::Owned(text.replace("\r\n", "\n")) } else { Cow::Borrowed(text) }
}

/// Maps an offset in `with_lf(text)` back to `text`, never splitting a CRLF.
fn offset_with_crlf(text: &str, offset: usize) -> usize {
    let mut shifted = offset;
    for (position, _) in text.match_indices("\r\n") {
        if position >= shifted {
            break;
        }
        shifted += 1;
    }
    shifted
}

fn ends_lines_with_crlf(text: &str, at: usize) -> bool {
    let nearest_lf = text[at..].find('\n').map(|distance| at + distance).or_else(|| text.rfind('\n'));
    nearest_lf.is_some_and(|lf| text[..lf].ends_with('\r'))
}

fn only_match(text: &str, anchor: &str) -> Result<usize> {
    let step = anchor.chars().next().map_or(1, char::len_utf8);
    let next = |&from: &usize| text[from + step..].find(anchor).map(|distance| from + step + distance);
    let starts: Vec<usize> = std::iter::successors(text.find(anchor), next).take(MATCHES_NAMED + 1).collect();
    match starts[..] {
        [only] => Ok(only),
        [] => Err(not_found(text, anchor)),
        _ => Err(ambiguous(text, &starts)),
    }
}

fn ambiguous(text: &str, starts: &[usize]) -> Error {
    let lines: Vec<usize> = starts.iter().take(MATCHES_NAMED).map(|&at| 1 + text[..at].matches('\n').count()).collect();
    let list = lines.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let count = if starts.len() > lines.len() { format!("more than {}", lines.len()) } else { lines.len().to_string() };
    let message = format!("the text to replace has {count} matches (lines {list})");
    Error::new(ErrorCode::AnchorAmbiguous, message, "include more of the surrounding text, so that only one matches")
        .with("lines", lines)
}

fn not_found(text: &str, anchor: &str) -> Error {
    let mut message = String::from("the text to replace does not occur");
    let nearest = nearest_lines(text, anchor);
    if !nearest.is_empty() {
        message.push_str("; the nearest lines are:");
    }
    for (number, line) in &nearest {
        message.push_str(&format!("\n{number}| {line}"));
    }
    let hint = if nearest.iter().any(|(_, line)| line.contains('\t')) == anchor.contains('\t') {
        "read the current text and copy it exactly, spaces and punctuation included"
    } else {
        "read the current text and copy it exactly; one side uses tabs and the other does not"
    };
    Error::new(ErrorCode::AnchorNotFound, message, hint)
        .with("lines", nearest.iter().map(|(number, _)| *number).collect::<Vec<_>>())
}

/// The lines that share the most letter pairs with the anchor, in file order.
fn nearest_lines<'a>(text: &'a str, anchor: &str) -> Vec<(usize, &'a str)> {
    let wanted: HashSet<[u8; 2]> = letter_pairs(clip(anchor.trim())).collect();
    let mut scored: Vec<(usize, usize, &str)> = Vec::new();
    for (index, line) in text.lines().map(clip).enumerate() {
        let shared = letter_pairs(line.trim()).filter(|pair| wanted.contains(pair)).count().min(wanted.len());
        if shared > 0 {
            let score = 1000 * shared / (wanted.len() + line.trim().len());
            scored.insert(scored.partition_point(|(better, ..)| *better >= score), (score, index + 1, line));
            scored.truncate(NEAREST_LINES_SHOWN);
        }
    }
    let mut nearest: Vec<_> = scored.into_iter().map(|(_, number, line)| (number, line)).collect();
    nearest.sort_unstable();
    nearest
}

fn letter_pairs(text: &str) -> impl Iterator<Item = [u8; 2]> {
    text.as_bytes().windows(2).map(|pair| [pair[0].to_ascii_lowercase(), pair[1].to_ascii_lowercase()])
}

fn clip(line: &str) -> &str {
    line.char_indices().nth(CHARS_SHOWN).map_or(line, |(end, _)| &line[..end])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Detail;

    #[test]
    fn only_the_match_changes() {
        for (file, old, new, edited) in [
            ("red\nblue", "red", "pink", "pink\nblue"),
            ("red\nblue\n\n", "red", "pink", "pink\nblue\n\n"),
            ("a\nSLOT\n", "SLOT", "$$x $& $1", "a\n$$x $& $1\n"),
            ("the cat's “hi”", "cat's", "cat’s", "the cat’s “hi”"),
            ("a\r\nb\r\nc\r\n", "b", "x\ny", "a\r\nx\r\ny\r\nc\r\n"),
            ("a\r\nb\r\nc", "c", "x\ny", "a\r\nb\r\nx\r\ny"),
            ("a\r\nb\r\nc\r\n", "\nb\n", "\n", "a\r\nc\r\n"),
            ("a\nb\r\nc\r\nd\n", "b\nc", "x\ny", "a\nx\r\ny\r\nd\n"),
            ("a\r\nb\r\n", "a\r\nb", "a\nb", "a\nb\r\n"),
            ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
        ] {
            assert_eq!(replace_anchor(file.as_bytes(), old, new).unwrap(), edited.as_bytes(), "{file:?} {old:?}");
        }
    }

    #[test]
    fn the_encoding_is_kept_or_the_edit_refused() {
        for encoding in [Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be] {
            let edited = replace_anchor(&encoding.encode("# Süd\nold\n"), "old", "né").unwrap();
            assert_eq!(edited, encoding.encode("# Süd\nné\n"));
        }
        assert_eq!(replace_anchor(b"qty 3\nGr\xfc\xdfe", "3", "4").unwrap_err().code(), ErrorCode::NotText);
    }

    #[test]
    fn a_new_line_is_started_only_where_there_is_none() {
        for (file, added, appended) in [
            ("a", "b", "a\nb"),
            ("a\n", "b", "a\nb"),
            ("a", "\nb", "a\nb"),
            ("a", "", "a"),
            ("a\nb\r\nc", "d\n", "a\nb\r\nc\r\nd\n"),
            ("a\rb", "c", "a\rb\rc"),
            ("a", "b\r\n", "a\r\nb\r\n"),
            ("", "b", "b"),
        ] {
            for encoding in [Encoding::Utf8, Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be] {
                let result = append_on_new_line(&encoding.encode(file), added.as_bytes()).unwrap();
                assert_eq!(result, encoding.encode(appended), "{file:?} and {added:?} as {encoding:?}");
            }
        }
        assert_eq!(append_on_new_line(b"Gr\xfc\xdfe", b"b").unwrap(), b"Gr\xfc\xdfe\nb");
    }

    #[test]
    fn several_matches_are_named_by_line() {
        let error = replace_anchor(b"## Mon\n- run\r\n## Tue\n- run\n", "- run\n", "").unwrap_err();
        assert_eq!(error.code(), ErrorCode::AnchorAmbiguous);
        assert_eq!(error.detail("lines"), Some(&Detail::from(vec![2_u64, 4])));
        assert_eq!(replace_anchor("ééé".as_bytes(), "éé", "").unwrap_err().code(), ErrorCode::AnchorAmbiguous);
    }

    #[test]
    fn a_miss_shows_the_nearest_lines() {
        let error = replace_anchor(b"- trip\n\t- pack socks\n", "    - pack socks", "").unwrap_err();
        assert_eq!(error.code(), ErrorCode::AnchorNotFound);
        assert!(error.message().contains("2| \t- pack socks") && error.hint().contains("tabs"), "{error:?}");
        assert_eq!(replace_anchor(b"", "", "x").unwrap_err().code(), ErrorCode::InvalidAnchor);
    }
}
