//! Cutting a note into the parts that recall gives.
//!
//! The cuts do not depend on the prompt, so a part that was given for one prompt is known again for the next.

use std::ops::Range;

use crate::note::NoteOutline;
use crate::snippet::is_break;

/// Three such parts fit an answer, with their ids.
const PART_BYTES: usize = 440;

/// Some lines of a note, or a stretch of a long one.
pub(super) struct Part {
    /// In bytes.
    pub(super) span: Range<usize>,
    /// Whether it is a dated line, which has nothing to do with the lines around it.
    pub(super) is_memory: bool,
    /// A heading takes the text below it along.
    is_only_headings: bool,
}

/// The parts of `text` after its front matter, in order.
pub(super) fn parts(text: &str, outline: &NoteOutline) -> Vec<Part> {
    let (mut parts, mut next_line) = (Vec::<Part>::new(), outline.body);
    for line in text[outline.body..].split(is_break) {
        let whole = next_line..next_line + line.len();
        next_line = whole.end + 1;
        if line.trim().is_empty() {
            continue;
        }
        let is_heading = outline.headings.binary_search_by_key(&whole.start, |heading| heading.start).is_ok();
        let (is_memory, is_indented) = (is_dated_item(line), line.starts_with([' ', '\t']));
        let takes_line = |last: &Part| match (last.is_memory, last.is_only_headings) {
            _ if is_memory => false,
            (true, _) => is_indented,
            (false, true) => true,
            (false, false) => !is_heading,
        };
        for span in stretches(text, whole.clone()) {
            match parts.last_mut().filter(|last| takes_line(last) && span.end - last.span.start <= PART_BYTES) {
                Some(last) => {
                    last.span.end = span.end;
                    last.is_only_headings &= is_heading;
                }
                None => parts.push(Part { span, is_memory, is_only_headings: is_heading }),
            }
        }
    }
    // A heading says little by itself, unless it is all that there is.
    if parts.iter().any(|part| !part.is_only_headings) {
        parts.retain(|part| !part.is_only_headings);
    }
    parts
}

/// Whether `line` is an item of a list that starts with a date, as `- 2031-04-09: fact` does.
fn is_dated_item(line: &str) -> bool {
    let item = line.strip_prefix(['-', '*', '+']).unwrap_or_default().trim_start_matches([' ', '[', '(', '*']);
    let shape = item.bytes().take(10).map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    shape.eq(*b"0000-00-00")
}

/// The `line` of `text`, in stretches that each fit a part. A cut comes after a sentence if it can, and else after a
/// word.
fn stretches(text: &str, mut line: Range<usize>) -> Vec<Range<usize>> {
    let mut stretches = Vec::new();
    while line.len() > PART_BYTES {
        let earliest = text.floor_char_boundary(line.start + PART_BYTES / 2);
        let latest = text.floor_char_boundary(line.start + PART_BYTES);
        let after_last = |mark: &str| text[earliest..latest].rfind(mark).map(|at| earliest + at + mark.len());
        let after_sentence = [". ", "? ", "! ", "。"].into_iter().filter_map(after_last).max();
        let cut = after_sentence.or_else(|| after_last(" ")).unwrap_or(latest);
        stretches.push(line.start..line.start + text[line.start..cut].trim_end().len());
        line.start = cut;
    }
    stretches.push(line);
    stretches.retain(|span| !text[span.clone()].trim().is_empty());
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(text: &str) -> Vec<&str> {
        parts(text, &NoteOutline::of("n.md", text)).into_iter().map(|part| &text[part.span]).collect()
    }

    #[test]
    fn a_heading_starts_a_part_and_a_dated_line_is_one() {
        let text = "---\na: b\n---\n# A\n## B\none\n\ntwo\r\n## C\n- 2031-04-09: x\n  more\n* [2031-04-10] y\nz\n- w\n";
        assert_eq!(cut(text), ["# A\n## B\none\n\ntwo", "- 2031-04-09: x\n  more", "* [2031-04-10] y", "z\n- w"]);
        assert_eq!(cut("# Only this\n"), ["# Only this"]);
    }

    #[test]
    fn a_long_line_is_cut_after_sentences_and_nothing_is_lost() {
        let prose = "One two three four five. ".repeat(60);
        assert!(cut(&prose).iter().all(|part| part.starts_with("One") && part.trim_end().ends_with("five.")));
        for text in [prose, "é".repeat(999), "word ".repeat(300), format!("a{}b", " ".repeat(2000))] {
            assert!(cut(&text).iter().all(|part| part.len() <= PART_BYTES && !part.trim().is_empty()));
            assert_eq!(cut(&text).concat().replace(' ', ""), text.replace(' ', ""));
        }
    }
}
