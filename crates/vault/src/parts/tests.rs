//! Cases by name, each in every way that a note may be saved, and then random notes.

use super::*;
use soulfs_vfs::ErrorCode::{self, AnchorAmbiguous, AnchorNotFound, InvalidAnchor, InvalidEdit, NotText, TooLarge};

const ENCODINGS: [Encoding; 4] = [Encoding::Utf8, Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be];
const ENDINGS: [&str; 3] = ["\n", "\r\n", "\r"];

fn replace(section: &str, text: &str) -> PartEdit {
    PartEdit::ReplaceSection { section: section.into(), text: text.into() }
}

fn append(section: &str, text: &str) -> PartEdit {
    PartEdit::AppendSection { section: section.into(), text: text.into() }
}

fn remove(section: &str) -> PartEdit {
    PartEdit::RemoveSection { section: section.into() }
}

fn set(key: &str, text: &str) -> PartEdit {
    PartEdit::SetKey { key: key.into(), value: KeyValue::Typed(text.into()) }
}

fn set_json(key: &str, json: &str) -> PartEdit {
    PartEdit::SetKey { key: key.into(), value: serde_json::from_str(json).unwrap() }
}

fn unset(key: &str) -> PartEdit {
    PartEdit::RemoveKey { key: key.into() }
}

/// Asserts the edit in each encoding and with each line ending.
#[track_caller]
fn assert_edit(before: &str, edit: &PartEdit, after: &str) {
    let endings = if before.contains('\n') { &ENDINGS[..] } else { &ENDINGS[..1] };
    for ending in endings {
        for encoding in ENCODINGS {
            let [before, after] = [before, after].map(|text| text.replace('\n', ending));
            let edited = edit.apply(&encoding.encode(&before)).unwrap_or_else(|it| panic!("{before:?} {edit:?}: {it}"));
            assert_eq!(decode_text(&edited).unwrap(), after, "{before:?} {edit:?}");
            assert_eq!(Encoding::of(&edited), encoding);
        }
    }
}

/// Asserts the refusal, and gives its message.
#[track_caller]
fn refusal(note: &str, edit: &PartEdit, code: ErrorCode) -> String {
    let outcome = edit.apply(note.as_bytes()).map(|bytes| String::from_utf8(bytes).unwrap());
    let error = outcome.expect_err(&format!("{note:.200?} {edit:?}"));
    assert_eq!(error.code(), code, "{note:.200?} {edit:?}: {error}");
    error.message().to_owned()
}

fn fenced(yaml: &str) -> String {
    format!("---\n{yaml}---\nBody\n")
}

#[test]
fn a_section_runs_to_the_next_heading_that_is_not_deeper() {
    let note = "# T\n\n## A\n\none\n\n### Sub\ntwo\n\n## B\nthree\n";
    for (edit, after) in [
        (replace("A", "x\r\ny\n\n"), "# T\n\n## A\n\nx\ny\n\n## B\nthree\n"),
        (replace("B", ""), "# T\n\n## A\n\none\n\n### Sub\ntwo\n\n## B\n"),
        (append("A", "x"), "# T\n\n## A\n\none\nx\n\n### Sub\ntwo\n\n## B\nthree\n"),
        (append("A", "\n### New\nx"), "# T\n\n## A\n\none\n\n### Sub\ntwo\n\n### New\nx\n\n## B\nthree\n"),
        (append("T", "x"), "# T\nx\n\n## A\n\none\n\n### Sub\ntwo\n\n## B\nthree\n"),
        (append("B", ""), note),
        (remove("A"), "# T\n\n## B\nthree\n"),
        (remove("T"), ""),
    ] {
        assert_edit(note, &edit, after);
    }
}

#[test]
fn a_note_without_a_final_newline_gains_none() {
    assert_edit("# A\nold", &replace("A", "x\n"), "# A\nx");
    assert_edit("# A\nold", &append("A", "x\n"), "# A\nold\nx");
    assert_edit("# A", &replace("A", "x"), "# A\nx");
    assert_edit("top\n# A\nold", &remove("A"), "top\n");
    assert_edit("---\na: 1\n---", &set("b", "2"), "---\na: 1\nb: 2\n---");
}

#[test]
fn only_what_markdown_shows_as_a_heading_is_one() {
    for hidden in [
        "```\n# X\n```\n",
        "````md\n```\n# X\n```\n````\n",
        "~~~\nX\n===\n~~~\n",
        "    # X\n",
        "> # X\n",
        "- item\n  # X\n",
        "<!--\n# X\n-->\n",
        "#X\n",
    ] {
        let note = format!("# A\n\n{hidden}\n# B\n");
        refusal(&note, &remove("X"), AnchorNotFound);
        assert_edit(&note, &replace("A", "new"), "# A\n\nnew\n\n# B\n");
    }
    for front in ["---\n# X\nX: 1\n---\n", "\n---\n# X\nbroken: [\n...\n", "+++\n# X\n+++\n"] {
        assert_edit(&format!("{front}# X\nold\n"), &replace("X", "new"), &format!("{front}# X\nnew\n"));
    }
}

#[test]
fn an_underlined_heading_counts_and_is_never_joined_to_new_text() {
    assert_edit("A\n===\nold\n\nB\n---\nb\n", &replace("## B", "x"), "A\n===\nold\n\nB\n---\nx\n");
    assert_edit("Two\nlines\n---\nold\n", &replace("Two lines", "x"), "Two\nlines\n---\nx\n");
    assert_edit("## A\nB\n---\n", &append("A", "x"), "## A\nx\n\nB\n---\n");
    assert_edit("top\n## A\n\nB\n---\n", &remove("A"), "top\n\nB\n---\n");
    assert_edit("# A\nwords\n", &append("A", "---"), "# A\nwords\n\n---\n");
}

#[test]
fn a_heading_is_named_by_its_title_its_level_or_its_path() {
    let note = "# Log\n## Log\n## Mon\n### Todo\n## Tue\n### Todo\n## a > b\n## **Bold** `x` ##\n## Cafe\u{301}\n## go\n## Go\n";
    for (name, line) in [
        ("## Log", 1),
        ("Log > Log", 1),
        ("Mon > Todo", 3),
        ("# Log > ## Tue > ### Todo", 5),
        (" tue  >  TODO ", 5),
        ("a > b", 6),
        ("Bold x", 7),
        ("**Bold** `x`", 7),
        ("Café", 8),
        ("Go", 10),
    ] {
        let mut lines: Vec<_> = note.split('\n').collect();
        lines.insert(line + 1, "x");
        assert_edit(note, &append(name, "x"), &lines.join("\n"));
    }
    let message = refusal(note, &remove("Todo"), AnchorAmbiguous);
    assert!(message.ends_with("\n4| # Log > ## Mon > ### Todo\n6| # Log > ## Tue > ### Todo"), "{message}");
    assert!(refusal(note, &remove("Wed"), AnchorNotFound).contains("\n5| # Log > ## Tue\n"));
    for partial in ["odo", "# Mon", "Tue > Mon"] {
        refusal(note, &remove(partial), AnchorNotFound);
    }
    refusal(note, &remove(" "), InvalidAnchor);
    assert!(refusal(&"# A\n".repeat(100), &remove("A"), AnchorAmbiguous).ends_with("and 60 more"));
}

#[test]
fn a_text_that_would_reach_outside_its_section_is_refused() {
    for text in ["## A\nagain", "# Higher", "Peer\n---", "```\nnever closed", "<!-- never closed", "a\0b"] {
        refusal("## A\nold\n\n## B\n", &replace("A", text), InvalidEdit);
    }
    assert_eq!(remove("A").apply(b"# A\nGr\xfc\xdfe").unwrap_err().code(), NotText);
}

#[test]
fn a_key_keeps_its_place_its_quotes_and_its_comment() {
    for (before, edit, after) in [
        ("# top\nk:   old  # why\n# next\nz: 1\n", set("k", "new"), "# top\nk:   new  # why\n# next\nz: 1\n"),
        ("é: ü\nk: 'a # b' # why\n", set("k", "it's"), "é: ü\nk: 'it''s' # why\n"),
        ("\"k\" : \"3\"  \n", set("k", "4"), "\"k\" : \"4\"  \n"),
        ("cafe\u{301}: a\n", set("café", "b"), "cafe\u{301}: b\n"),
        ("k: \"no\"\n", set_json("k", "true"), "k: true\n"),
        ("k:\nz:\n", set("k", "3"), "k: 3\nz:\n"),
        ("z:\nk: # why\n", set("k", "3"), "z:\nk: 3 # why\n"),
        ("k: | # why\n  a\n  # text\n\n# next\nz: 1\n", set("k", "x"), "k: x # why\n\n# next\nz: 1\n"),
        ("k: \"a\n  # b\"\nz: 1\n", set("k", "x"), "k: \"x\"\nz: 1\n"),
        ("k: # why\n  - a\n  - b\n\nz: 1\n", set_json("k", r#"["c", 2]"#), "k: # why\n  - c\n  - 2\n\nz: 1\n"),
        ("k:\n- 'a'\n", set_json("k", r#"["b"]"#), "k:\n- 'b'\n"),
        ("k:\n- a\n", set_json("k", "[]"), "k: []\n"),
        ("k: [a,\n  b]\n", set_json("k", r#"["c, d", "e"]"#), "k: [\"c, d\", e]\n"),
        ("m:\n  k: 1\n", set("k", "2"), "m:\n  k: 1\nk: 2\n"),
        ("  a: 1\n", set("b: c", "2"), "  a: 1\n  \"b: c\": 2\n"),
        ("# only\n", set("k", ""), "# only\nk: \"\"\n"),
        ("", set("k", "v"), "k: v\n"),
        ("# top\nk: # why\n  - a\n# next\n\nz: 1\n", unset("k"), "# top\n# next\n\nz: 1\n"),
        ("k: 1\n", unset("k"), ""),
    ] {
        assert_edit(&fenced(before), &edit, &fenced(after));
    }
    assert_edit("\n--- \nk: 1\n...\n", &set("k", "2"), "\n--- \nk: 2\n...\n");
}

#[test]
fn a_note_without_front_matter_gets_one() {
    for note in ["", "# A\nk: 1\n", "---\na rule above\n"] {
        assert_edit(note, &set("k", "v"), &format!("---\nk: v\n---\n{note}"));
        refusal(note, &unset("k"), AnchorNotFound);
    }
}

#[test]
fn a_value_is_quoted_where_a_reader_could_take_it_for_something_else() {
    for bare in [
        "two words",
        "true",
        "3",
        "-2.5",
        "2031-04-09",
        "2031-04-09T14:00:00Z",
        "https://example.org/a#b",
        "C#",
        "Köln",
        "it's",
    ] {
        assert_edit("", &set("k", bare), &format!("---\nk: {bare}\n---\n"));
    }
    let quoted = [
        "a: b",
        "a #b",
        "a:",
        "no",
        "True",
        "null",
        "~",
        "007",
        "1.10",
        "12:30",
        "2031-13-45T99:00:00",
        "*a",
        "[[a]]",
        "- a",
        " a",
        "---",
    ];
    for text in quoted {
        assert_edit("", &set("k", text), &format!("---\nk: \"{text}\"\n---\n"));
    }
    assert_edit("", &set_json("k", "\"3\""), "---\nk: \"3\"\n---\n");
    let escaped = r#"k: "a\n---\nload: \"\\\u2028\u001b""#;
    assert_edit(&fenced("k: 'a'\n"), &set("k", "a\n---\nload: \"\\\u{2028}\u{1b}"), &fenced(&format!("{escaped}\n")));
}

#[test]
fn front_matter_that_cannot_be_edited_right_is_refused() {
    for yaml in ["k: [\n", "just words\n", "{k: 1, z: 2}\n", "k: &a 1\nz: *a\n", "? k\n: 1\n"] {
        refusal(&fenced(yaml), &set("k", "2"), InvalidEdit);
        refusal(&fenced(yaml), &unset("k"), InvalidEdit);
    }
    for note in ["---\nk: 1\nnever closed\n", "+++\nk = 1\n+++\n", &fenced("k:\n  - a # why\n")] {
        refusal(note, &set("k", "2"), InvalidEdit);
    }
    assert!(refusal(&fenced("k: 1\nk: 2\n"), &set("k", "3"), AnchorAmbiguous).ends_with("\n2| k\n3| k"));
    assert!(refusal(&fenced("Tags: 1\n"), &unset("tags"), AnchorNotFound).ends_with("\n2| Tags"));
    for key in ["", " k", "k\nload"] {
        refusal("", &set(key, "1"), InvalidAnchor);
    }
    refusal("", &set("k", &"x".repeat(64 << 10)), TooLarge);
    for json in ["{}", "[[1]]", "[null]"] {
        assert!(serde_json::from_str::<KeyValue>(json).is_err(), "{json}");
    }
}

/// A seeded source of choices.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// `text` with LF or CRLF, as it falls, for each of its line endings.
    fn with_mixed_endings(&mut self, text: &str) -> String {
        text.lines().map(|line| format!("{line}{}", self.pick(&ENDINGS[..2]))).collect()
    }
}

/// The note is put together from parts, so the bytes around the edited one are known without parsing anything.
#[test]
fn no_other_byte_changes_in_a_random_note() {
    const VALUES: [&str; 7] =
        [" old", " 'é # b'  # why", "", " [a,\n  b]", "\n  - a\n  - b", " |\n  # H0\n\n  k0: 1", "\n  k1: 2"];
    const BETWEEN_KEYS: [&str; 3] = ["", "\n", "# k0: H1\n"];
    const HEADINGS: [&str; 3] = ["## NAME", " ## NAME ##", "NAME\n---"];
    const BODIES: [&str; 5] = ["words 語  ", "```\n## H0\n```", "- a\n\t- b", "> ## H1", "one\n\n---\n\ntwo"];
    for seed in 0..1000 {
        let mut dice = Dice(seed);
        let (mut parts, count) = (vec!["---\n".to_owned()], 1 + dice.below(4));
        for number in 0..count {
            parts.push(format!("k{number}:{}\n", dice.pick(&VALUES)));
            parts.push(dice.pick(&BETWEEN_KEYS).to_owned());
        }
        parts.push("---\n".to_owned());
        for number in 0..count {
            parts.push(dice.pick(&HEADINGS).replace("NAME", &format!("H{number}")) + dice.pick(&["\n", "\n\n"]));
            parts.push(format!("{}\n", dice.pick(&BODIES)));
            parts.push(dice.pick(&["\n", " \n\n"]).to_owned());
        }
        let parts: Vec<_> = parts.iter().map(|part| dice.with_mixed_endings(part)).collect();

        let (number, encoding) = (dice.below(count), dice.pick(&ENCODINGS));
        let (key, section) = (format!("k{number}"), format!("H{number}"));
        let (pair, heading) = (1 + 2 * number, 2 + 2 * count + 3 * number);
        let set_pair = if parts[pair].contains("why") { "'new'  # why" } else { "new" };
        for (edit, changed, line) in [
            (set(&key, "new"), pair..pair + 1, format!("{key}: {set_pair}")),
            (set("added", "new"), 1 + 2 * count..1 + 2 * count, "added: new".to_owned()),
            (unset(&key), pair..pair + 1, String::new()),
            (replace(&section, "new"), heading + 1..heading + 2, "new".to_owned()),
            (append(&section, "new"), heading + 2..heading + 2, "new".to_owned()),
            (remove(&section), heading..heading + 3, String::new()),
        ] {
            let edited = edit.apply(&encoding.encode(&parts.concat())).unwrap_or_else(|it| panic!("{seed}: {it}"));
            // A new line ends as the last one that it replaces, or else as the one before it.
            let neighbours = parts[..changed.end].concat();
            let ending = if neighbours.ends_with("\r\n") { "\r\n" } else { "\n" };
            let written = if line.is_empty() { line } else { line + ending };
            let expected = [parts[..changed.start].concat(), written, parts[changed.end..].concat()].concat();
            assert_eq!(decode_text(&edited).unwrap(), expected, "seed {seed}: {edit:?}");
            assert_eq!(Encoding::of(&edited), encoding);
        }
    }
}

#[test]
fn a_key_reads_back_as_it_was_set_and_nothing_panics_among_random_scraps() {
    const SCRAPS: [&str; 26] = [
        "\n", "\n", "\n", "\r", "\r\n", "---\n", "k", "k: ", "z: ", ":", " ", "  ", "\t", "#", "# k", "- ", "'", "\"",
        "[", "]", "|", "é", "```", "===", "\u{2028}", "\u{a0}",
    ];
    let mut done = 0;
    for seed in 0..20_000 {
        let mut dice = Dice(seed);
        let mut scraps = |most| (0..dice.below(most)).map(|_| dice.pick(&SCRAPS)).collect::<String>();
        let (note, text) = (format!("---\nk: {}\n---\n{}", scraps(8), scraps(8)), scraps(5));
        for edit in [replace("k", &text), append("k", &text), remove("k"), unset("k")] {
            done += usize::from(edit.apply(note.as_bytes()).is_ok());
        }
        if let Ok(edited) = set("k", &text).apply(note.as_bytes()) {
            let front_matter = crate::FrontMatter::of(&decode_text(&edited).unwrap());
            assert_eq!(front_matter.texts("k"), [text], "{note:?}");
            done += 1;
        }
    }
    assert!(done > 10_000, "{done}");
}
