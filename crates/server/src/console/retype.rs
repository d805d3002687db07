//! A browser's editor knows only LF and no byte order mark. These take a note there and back.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use soulfs_door::decode_text;
use soulfs_door::vfs::Encoding;

/// Past this, more lines count as changed and take their neighbours' ending.
const DIFF_TIME: Duration = Duration::from_secs(2);

pub(super) fn as_typed(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// `typed` in the encoding of `stored`. A line that was there keeps its ending, and a new one takes its neighbour's.
pub(super) fn retyped(stored: &[u8], typed: &str) -> Vec<u8> {
    let (old, typed) = (decode_text(stored).unwrap_or_default(), as_typed(typed));
    if !old.contains('\r') {
        return Encoding::of(stored).encode(&typed);
    }
    let endings = endings(&old);
    let old = as_typed(&old);
    let [old, new] = [&old, &typed].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut text = String::with_capacity(typed.len() + new.len());
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + DIFF_TIME)) {
        let (tag, from, to) = step.as_tag_tuple();
        for (offset, line) in new[to].iter().enumerate() {
            let ending = endings[(from.start + if tag == DiffTag::Equal { offset } else { 0 }).min(endings.len() - 1)];
            // An empty line's LF would join the CR before it into one ending.
            let ending = if *line == ending && text.ends_with('\r') { "\r\n" } else { ending };
            text.extend(line.strip_suffix('\n').map_or([*line, ""], |words| [words, ending]));
        }
    }
    Encoding::of(stored).encode(&text)
}

fn endings(mut text: &str) -> Vec<&str> {
    let mut endings = Vec::new();
    while let Some(start) = text.find(['\r', '\n']) {
        let end = start + if text[start..].starts_with("\r\n") { 2 } else { 1 };
        endings.push(&text[start..end]);
        text = &text[end..];
    }
    endings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_edited_lines_change() {
        for (stored, typed, saved) in [
            ("a\nb\n", "a\nx\nb\n", "a\nx\nb\n"),
            ("a\r\nb", "a\nb\nc\n", "a\r\nb\r\nc\r\n"),
            ("a\rb\r", "a\nx\n\nb\n", "a\rx\r\rb\r"),
            ("a\r\nb\nc\r\nd\n", "a\nb\nC\nd\n", "a\r\nb\nC\r\nd\n"),
            ("a\rb\n\nc\n", "a\n\nc\n", "a\r\r\nc\n"),
            ("a\r\n", "", ""),
        ] {
            for encoding in [Encoding::Utf8, Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be] {
                let bytes = encoding.encode(stored);
                assert_eq!(retyped(&bytes, typed), encoding.encode(saved), "{stored:?} as {encoding:?}");
                assert_eq!(retyped(&bytes, &as_typed(stored)), bytes);
            }
        }
    }
}
