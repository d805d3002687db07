//! [`Erasure`]: what a redaction takes out, and what it leaves in each kind of place.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use memchr::memmem;
use serde_json::Value;
use soulfs_vfs::{Encoding, Error, ErrorCode, Result, decode_text};
use unicode_normalization::UnicodeNormalization;

use crate::{NoteId, Revision, VaultName};

/// What stands where a text was. It means nothing to YAML, Markdown or git, so no front matter or link breaks.
pub const MARKER: &str = "(redacted)";
/// A shorter text is part of too many others.
const SHORTEST_TEXT: usize = 6;
/// A shorter line of an erased note, such as a heading, says nothing about that note.
const SHORTEST_LINE: usize = 20;
/// How much of a text must be left in a line that was cut short, for that to be erased too.
const SHORTEST_START: usize = 10;
/// How the logs end a line that they have cut short.
const CUT: &str = " [...]";
/// A text of this length may have been cut short without that.
const SHORTEST_CUT: usize = 100;
/// The fields of soulfs's own records that hold its own words, and nobody's text.
const OWN_FIELDS: [&str; 6] = ["state", "verdict", "scope", "time", "harness", "soul"];

/// What to erase: a text wherever it is, or every revision of one note.
#[derive(Clone)]
pub struct Erasure {
    /// Each way in which the text may be written, the longest first. There are none for a note.
    spellings: Vec<String>,
    /// The longer lines of a note, or of a text that has several. They are erased from records, but not from other notes.
    lines: HashSet<String>,
    note: Option<ErasedNote>,
    /// Stands for the text in a path.
    path_marker: String,
}

#[derive(Clone)]
struct ErasedNote {
    id: NoteId,
    /// Every id that it has had.
    ids: BTreeSet<NoteId>,
    revisions: HashSet<Revision>,
}

impl Erasure {
    /// Of `text`, without the blanks around it. No error repeats it.
    pub fn of_text(text: &str) -> Result<Self> {
        let text = text.trim().replace("\r\n", "\n");
        let refused = |why: &str, hint| Err(Error::new(ErrorCode::InvalidPattern, format!("the text {why}"), hint));
        if text.len() < SHORTEST_TEXT {
            return refused("is shorter than 6 bytes, and so part of too many others", "give it with what follows it");
        }
        if text.contains(MARKER) || MARKER.contains(&text) {
            return refused("is or holds the marker that an erased text leaves", "give each side of the marker alone");
        }
        let in_json = Value::from(text.as_str()).to_string();
        let mut spellings = vec![
            text.nfc().collect(),
            text.nfd().collect(),
            text.replace('\n', "\r\n"),
            in_json[1..in_json.len() - 1].to_owned(),
            text.clone(),
        ];
        spellings.sort_by(|one: &String, other| other.len().cmp(&one.len()).then(one.cmp(other)));
        spellings.dedup();
        let mut erasure = Self { spellings, lines: HashSet::new(), note: None, path_marker: MARKER.to_owned() };
        if text.contains('\n') {
            erasure.add_lines(&text);
        }
        Ok(erasure)
    }

    /// Of the note `id`. Its revisions are given by [`add_revision`](Self::add_revision).
    pub fn of_note(id: &NoteId) -> Self {
        let note = ErasedNote { id: id.clone(), ids: BTreeSet::new(), revisions: HashSet::new() };
        Self { spellings: Vec::new(), lines: HashSet::new(), note: Some(note), path_marker: MARKER.to_owned() }
    }

    /// Takes in one revision of the note, which had it as `id`.
    pub fn add_revision(&mut self, id: &NoteId, bytes: &[u8]) {
        let Some(note) = self.note.as_mut().filter(|_| bytes != erased_note()) else { return };
        note.ids.insert(id.clone());
        note.revisions.insert(Revision::of(bytes));
        self.add_lines(&decode_text(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes)));
    }

    pub(crate) fn spellings(&self) -> &[String] {
        &self.spellings
    }

    fn add_lines(&mut self, text: &str) {
        let lines = text.lines().map(telling_part).filter(|line| line.len() >= SHORTEST_LINE && !line.contains(MARKER));
        self.lines.extend(lines.map(str::to_owned));
    }

    /// Has paths get a marker that none of `paths` has, so that no two notes end up with one name.
    #[must_use]
    pub fn avoiding<'a>(&self, paths: impl Iterator<Item = &'a String> + Clone) -> Self {
        let numbered = (2..).map(|number| MARKER.replace(')', &format!("-{number})")));
        let mut markers = std::iter::once(MARKER.to_owned()).chain(numbered);
        let is_free = |marker: &String| paths.clone().all(|path| !path.to_lowercase().contains(marker));
        Self { path_marker: markers.find(is_free).unwrap_or_default(), ..self.clone() }
    }

    /// What a revision at `path` becomes, if it changes.
    pub fn in_revision(&self, vault: &VaultName, path: &str, bytes: &[u8]) -> Option<Vec<u8>> {
        match &self.note {
            Some(note) if !note.ids.iter().any(|id| id.vault() == vault && id.path() == path) => None,
            _ => self.in_file(bytes),
        }
    }

    /// The same for bytes at a note's place that no batch has stored, such as a held change.
    pub fn in_unrecorded(&self, vault: &VaultName, path: &str, bytes: &[u8]) -> Option<Vec<u8>> {
        let is_the_note = self.note.as_ref().is_some_and(|note| note.id.vault() == vault && note.id.path() == path);
        if is_the_note && bytes != erased_note() { Some(erased_note()) } else { self.in_revision(vault, path, bytes) }
    }

    /// What the bytes of any file become, if they change: they hold the text, or are a revision of the note.
    pub fn in_file(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        if let Some(note) = &self.note {
            return (!bytes.is_empty() && note.revisions.contains(&Revision::of(bytes))).then(erased_note);
        }
        let encoding = Encoding::of(bytes);
        let wide_text = matches!(encoding, Encoding::Utf16Le | Encoding::Utf16Be).then(|| decode_text(bytes).ok());
        match wide_text.flatten() {
            Some(text) => Some(encoding.encode(&self.in_text(&text, MARKER)?)),
            None => self.in_bytes(bytes, MARKER),
        }
    }

    /// What a note's path becomes. Its ending stays, so that it is still a note's.
    pub fn in_path<'a>(&self, path: &'a str) -> Cow<'a, str> {
        let erased = self.in_text(path, &self.path_marker);
        let with_ending = |path: String| if path.ends_with(".md") { path } else { path + ".md" };
        erased.map(with_ending).map_or(Cow::Borrowed(path), Cow::Owned)
    }

    /// What a message, a command or another text in a record becomes.
    pub fn in_record<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = self.in_text(text, MARKER).map_or(Cow::Borrowed(text), Cow::Owned);
        for line in &self.lines {
            if text.len() >= line.len() && text.contains(line) {
                text = text.replace(line, MARKER).into();
            }
        }
        let Some(kept) = text.strip_suffix(CUT).or((text.len() >= SHORTEST_CUT).then_some(&text)) else { return text };
        match self.spellings.iter().chain(&self.lines).filter_map(|whole| start_at_end(kept, whole)).min() {
            Some(start) => format!("{}{MARKER}{}", &text[..start], &text[kept.len()..]).into(),
            None => text,
        }
    }

    /// Erases from each text in a record of soulfs's own, and says whether there was anything to erase.
    pub fn in_json(&self, value: &mut Value) -> bool {
        let mut is_changed = false;
        match value {
            Value::String(text) => {
                if let Cow::Owned(erased) = self.in_record(text) {
                    *text = erased;
                    is_changed = true;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| is_changed |= self.in_json(item)),
            Value::Object(fields) => {
                // A key that is a path can hold the text too.
                let count = fields.len();
                fields.retain(|key, _| !key.ends_with(".md") || self.in_text(key, MARKER).is_none());
                is_changed = fields.len() != count;
                for (_, field) in fields.iter_mut().filter(|(key, _)| !OWN_FIELDS.contains(&key.as_str())) {
                    is_changed |= self.in_json(field);
                }
            }
            _ => {}
        }
        is_changed
    }

    /// Whether a note that is not erased has one of the longer lines of what is.
    pub fn shares_a_line_with(&self, text: &str) -> bool {
        !self.lines.is_empty() && text.lines().any(|line| self.lines.contains(telling_part(line)))
    }

    fn in_text(&self, text: &str, marker: &str) -> Option<String> {
        self.in_bytes(text.as_bytes(), marker).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    fn in_bytes(&self, bytes: &[u8], marker: &str) -> Option<Vec<u8>> {
        let mut erased: Option<Vec<u8>> = None;
        // Twice, since a text that starts or ends with a bracket can form again beside a marker.
        for spelling in self.spellings.iter().chain(&self.spellings) {
            erased = replaced(erased.as_deref().unwrap_or(bytes), spelling, marker).or(erased);
        }
        erased
    }
}

/// All that is left of an erased note.
fn erased_note() -> Vec<u8> {
    format!("{MARKER}\n").into_bytes()
}

/// A line without its indent, the mark of a list or a quote, and the date that `remember` gives it.
fn telling_part(line: &str) -> &str {
    let line = line.trim_start_matches([' ', '\t', '-', '*', '>', '#']).trim_end();
    let is_date = |text: &str| text.len() == 10 && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    line.split_once(": ").filter(|(date, _)| is_date(date)).map_or(line, |(_, fact)| fact)
}

/// Where `text` ends with the start of `whole`, if it does.
fn start_at_end(text: &str, whole: &str) -> Option<usize> {
    let start = &whole[..whole.ceil_char_boundary(SHORTEST_START)];
    text.match_indices(start).map(|(at, _)| at).find(|&at| whole.starts_with(&text[at..]))
}

/// `bytes` with `marker` in the place of each `text`. `None` if there is none.
fn replaced(bytes: &[u8], text: &str, marker: &str) -> Option<Vec<u8>> {
    let (mut result, mut done) = (Vec::new(), 0);
    for at in memmem::find_iter(bytes, text) {
        result.extend_from_slice(&bytes[done..at]);
        result.extend_from_slice(marker.as_bytes());
        done = at + text.len();
    }
    (done > 0).then(|| [&result, &bytes[done..]].concat())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_text_is_erased_however_a_file_was_saved() {
        let erasure = Erasure::of_text("caf\u{e9} \"au\"\nlait\n").unwrap();
        for encoding in [Encoding::Utf8, Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be] {
            for written in ["caf\u{e9} \"au\"\nlait", "cafe\u{301} \"au\"\nlait", "caf\u{e9} \"au\"\r\nlait"] {
                let erased = erasure.in_file(&encoding.encode(&format!("a {written} b")));
                assert_eq!(erased, Some(encoding.encode("a (redacted) b")), "{written:?}");
            }
        }
        assert_eq!(erasure.in_file(b"\xff caf\xc3\xa9 \\\"au\\\"\\nlait"), Some(b"\xff (redacted)".to_vec()));
        assert_eq!(erasure.in_file(b"tea"), None);
    }

    #[test]
    fn a_record_loses_even_the_start_of_the_text_but_none_of_its_own_words() {
        let erasure = Erasure::of_text("rejected-by-the-bank").unwrap();
        let mut record =
            json!({ "state": "rejected-by-the-bank", "reasons": ["echo rejected-by-th [...]", "rejected"] });
        assert!(erasure.in_json(&mut record));
        assert_eq!(
            record,
            json!({ "state": "rejected-by-the-bank", "reasons": ["echo (redacted) [...]", "rejected"] })
        );
    }

    #[test]
    fn a_path_gets_a_marker_that_no_other_has() {
        let erasure = Erasure::of_text("Orchard.md").unwrap().avoiding(["a/(Redacted).md".to_owned()].iter());
        assert_eq!(erasure.in_path("a/Orchard.md"), "a/(redacted-2).md");
    }

    #[test]
    fn a_text_that_could_never_be_gone_is_refused() {
        for text in ["", "  abc \n", "redacted", "key (redacted) key"] {
            assert_eq!(Erasure::of_text(text).err().map(|error| error.code()), Some(ErrorCode::InvalidPattern));
        }
    }
}
