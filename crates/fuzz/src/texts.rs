//! What is read out of a note's text, or changed in it.

use std::collections::BTreeSet;

use soulfs_bundle::OldRoots;
use soulfs_door::vfs::{Encoding, decode_text, replace_anchor};
use soulfs_door::{Change, Detail, ErrorCode, NoteId, VaultName};
use soulfs_vault::{Erasure, check_front_matter, credentials_in};

use crate::input::fields;

pub(crate) fn front_matter(input: &[u8]) {
    let [yaml, body] = fields(input).map(|text| text.replace('\r', ""));
    let outcome = |text: &str| check_front_matter(text).map_err(|error| (error.code(), error.detail("line").cloned()));
    let note = format!("---\n{yaml}\n---\n");
    let read = outcome(&note);
    if let Err((_, Some(line))) = &read {
        assert!((1..=note.lines().count()).any(|number| *line == Detail::from(number)), "{line:?}");
    }
    for ending in ["\r\n", "\r"] {
        assert_eq!(outcome(&note.replace('\n', ending)), read, "{ending:?}");
    }
    assert_eq!(outcome(&format!("{note}{body}")), read);
    let quoted: String = yaml.chars().map(|c| format!("\\U{:08x}", u32::from(c))).collect();
    assert_eq!(outcome(&format!("---\ntitle: \"{quoted}\"\n---\n")), Ok(()));
}

pub(crate) fn old_paths(input: &[u8]) {
    let [text] = fields(input);
    let roots = OldRoots::new(["/srv/old", "~/My Notes"], Some("/home/kim"));
    let vaults = ["ada", "guest-souls/kit"].map(|name| VaultName::new(name).unwrap());
    let (spellings, mut outside) = (roots.clone().into_spellings(), BTreeSet::new());
    let shown = roots.rewrite(&text, &vaults, &mut outside);
    // The two differ only where a root before a vault's name has become `soul://`.
    let (mut before, mut after) = (text.as_str(), &*shown);
    while let Some(c) = before.chars().next() {
        (before, after) = match after.strip_prefix(c) {
            Some(rest) => (&before[c.len_utf8()..], rest),
            None => {
                let rest = spellings.iter().find_map(|root| before.strip_prefix(root)).unwrap();
                assert!(vaults.iter().any(|vault| rest.starts_with(vault.as_str())));
                (rest, after.strip_prefix("soul://").unwrap())
            }
        };
    }
    assert_eq!(after, "");
    assert!(outside.iter().all(|path| text.contains(path) && spellings.iter().any(|root| path.starts_with(root))));
    let saved_with_crlf = text.replace('\n', "\r\n");
    assert_eq!(roots.rewrite(&saved_with_crlf, &vaults, &mut outside), shown.replace('\n', "\r\n"));
}

pub(crate) fn edits(input: &[u8]) {
    let [text, old, new] = fields(input).map(|text| text.replace(['\0', '\u{feff}'], ""));
    let edit = |encoding: Encoding, text: &str, old: &str, new: &str| {
        replace_anchor(&encoding.encode(text), old, new).map_err(|error| error.code())
    };
    let edited = edit(Encoding::Utf8, &text, &old, &new).map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(edit(Encoding::Utf16Be, &text, &old, &new), edited.map(|text| Encoding::Utf16Be.encode(&text)));

    let [text, old, new] = [text, old, new].map(|text| text.replace('\r', ""));
    let expected = match text.char_indices().filter(|(at, _)| text[*at..].starts_with(&old)).count() {
        _ if old.is_empty() => Err(ErrorCode::InvalidAnchor),
        0 => Err(ErrorCode::AnchorNotFound),
        1 => Ok(text.replace(&old, &new)),
        _ => Err(ErrorCode::AnchorAmbiguous),
    };
    for ending in if text.contains('\n') { &["\n", "\r\n"][..] } else { &["\n"] } {
        let expected = expected.clone().map(|text| text.replace('\n', ending).into_bytes());
        assert_eq!(edit(Encoding::Utf8, &text.replace('\n', ending), &old, &new), expected);
    }
}

/// An edit of a section or a key does not depend on the line endings, and an append removes no line.
pub(crate) fn parts(input: &[u8]) {
    let [note, name, text] = fields(input).map(|text| text.replace(['\0', '\r', '\u{feff}'], ""));
    let id: NoteId = "soul://ada/note.md".parse().unwrap();
    let edit = |change: &Change, note: &str| {
        let edited = change.preview_part(note.as_bytes()).unwrap();
        edited.map(|bytes| String::from_utf8(bytes).unwrap()).map_err(|error| error.code())
    };
    let (append, set) = (Change::append_section(id.clone(), &name, &text), Change::set_key(id.clone(), &name, &text));
    if let Ok(edited) = edit(&append, &note) {
        let mut lines = edited.lines();
        assert!(note.lines().all(|line| lines.any(|later| later == line)), "{edited:?}");
    }
    if let Ok(edited) = edit(&set, &note) {
        check_front_matter(&edited).unwrap();
        assert_eq!(edit(&set, &edited), Ok(edited));
    }
    let others = [
        Change::replace_section(id.clone(), &name, &text),
        Change::remove_section(id.clone(), &name),
        Change::remove_key(id, &name),
    ];
    for change in [append, set].iter().chain(&others).filter(|_| note.contains('\n')) {
        let with_crlf = edit(change, &note).map(|edited| edited.replace('\n', "\r\n"));
        assert_eq!(edit(change, &note.replace('\n', "\r\n")), with_crlf, "{}", change.name());
    }
}

/// A credential is on the line that is given for it, and an erased text is gone in any encoding.
pub(crate) fn secrets(input: &[u8]) {
    let [secret, before, after] = fields(input).map(|text| text.replace(['\0', '\r', '\u{feff}'], ""));
    let note = format!("{before}{secret}{after}");
    for credential in credentials_in(&note) {
        let first_line = credential.text.lines().next().unwrap();
        assert!(note.lines().nth(credential.line - 1).unwrap().contains(first_line));
    }
    let Ok(erasure) = Erasure::of_text(&secret) else { return };
    for encoding in [Encoding::Utf8, Encoding::Utf16Le] {
        let erased = erasure.in_file(&encoding.encode(&note)).expect("the note has the text");
        assert!(!decode_text(&erased).unwrap().contains(secret.trim()));
    }
    assert!(!erasure.in_record(&note).contains(secret.trim()));
}
