//! What is read out of a note's text, or changed in it.

use std::collections::BTreeSet;

use soulfs_bundle::OldRoots;
use soulfs_door::vfs::{Encoding, replace_anchor};
use soulfs_door::{Detail, ErrorCode, VaultName};
use soulfs_vault::check_front_matter;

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
