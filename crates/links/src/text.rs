//! The text of a note, in which its links and its words are looked for.

use std::borrow::Cow;

use soulfs_vfs::decode_text;

/// A note's text. In a legacy encoding or beside a stray NUL its words are still found, but binary data has none.
pub fn searchable(bytes: &[u8]) -> Cow<'_, str> {
    let is_binary = || bytes.iter().filter(|byte| **byte == 0).count() > 1 + bytes.len() / 1000;
    decode_text(bytes).unwrap_or_else(|_| if is_binary() { "".into() } else { String::from_utf8_lossy(bytes) })
}

/// Where the text after the front matter starts; 0 if there is none.
pub fn body_start(text: &str) -> usize {
    let mut end = 0;
    let lines = text.split_inclusive(['\n', '\r']).map(|line| {
        end += line.len();
        (line.trim_end(), end)
    });
    let mut lines = lines.skip_while(|(line, _)| line.is_empty());
    let opens = lines.next().is_some_and(|(line, _)| line == "---");
    lines.take_while(|_| opens).find(|(line, _)| matches!(*line, "---" | "...")).map_or(0, |(_, end)| end)
}
