//! Vaults, listings, and bytes that come back exactly as they went in.

use soulfs_vault::Revision;
use soulfs_vfs::{Encoding, Error, ErrorCode};

use crate::store::{Store, append, create, delete, desk, edit, id, vault};

const LATIN_1: &[u8] = b"Gr\xfc\xdfe\n";

pub(crate) fn vaults_are_sorted_and_exist_while_empty(store: Store) {
    assert!(store.another_store().vaults().unwrap().is_empty());
    for name in ["zoo", "guest-souls/kit", "guest-souls-2", "ada"] {
        store.create_vault(&vault(name)).unwrap();
    }
    store.seed(&["soul://zoo/deep/a.md", "a.md"]);
    store.apply(delete("soul://zoo/deep/a.md"));
    store.unchanged_by(|| store.create_vault(&desk())).unwrap();
    let expected = ["ada", "desk", "guest-souls-2", "guest-souls/kit", "zoo"].map(vault);
    assert_eq!(store.another_handle().vaults().unwrap(), expected);
    assert!(store.list(&vault("zoo"), "").unwrap().is_empty());
}

pub(crate) fn a_missing_vault_is_named_and_never_created(store: Store) {
    for note in ["soul://dsek/a.md", "soul://guest-souls/desk/a.md"] {
        store.refuses(ErrorCode::VaultNotFound, create(note, "x"));
        let note = id(note);
        store.fails(ErrorCode::VaultNotFound, || store.read(&note));
        store.fails(ErrorCode::VaultNotFound, || store.stat(&note));
        store.fails(ErrorCode::VaultNotFound, || store.list(note.vault(), ""));
        store.fails(ErrorCode::VaultNotFound, || store.for_each_note(note.vault(), |_| Ok(())));
    }
}

pub(crate) fn a_revision_is_the_sha_256_of_the_bytes(store: Store) {
    let receipt = store.apply(create("a.md", "abc"));
    let stat = store.stat(&id("a.md")).unwrap();
    assert_eq!(stat.revision.to_string(), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_eq!((&stat.id, stat.size), (&id("a.md"), 3));
    assert_eq!(receipt.changes[0].revision, Some(stat.revision));
    assert_eq!(store.list(&desk(), "").unwrap(), [stat]);
}

pub(crate) fn bytes_are_stored_exactly_and_decoded_only_for_text(store: Store) {
    let every_byte: Vec<u8> = (0..=255).collect();
    let notes: [(&str, &[u8], Option<&str>); 9] = [
        ("empty.md", b"", Some("")),
        ("bom.md", b"\xef\xbb\xbfa\n", Some("a\n")),
        ("endings.md", b"a\r\nb\rc\nd ", Some("a\r\nb\rc\nd ")),
        ("nfd.md", b"e\xcc\x81", Some("e\u{301}")),
        ("utf-16le.md", b"\xff\xfe\xe9\0\n\0", Some("é\n")),
        ("utf-16be.md", b"\xfe\xff\0\xe9\0\n", Some("é\n")),
        ("broken-yaml.md", b"---\na: [\n---\n", Some("---\na: [\n---\n")),
        ("latin-1.md", LATIN_1, None),
        ("binary.md", &every_byte, None),
    ];
    for (name, bytes, _) in notes {
        store.apply(create(name, bytes));
    }
    let store = store.reopened();
    for (name, bytes, text) in notes {
        let note = store.read(&id(name)).unwrap();
        assert_eq!((&note.bytes[..], note.revision), (bytes, Revision::of(bytes)), "{name}");
        assert_eq!(store.stat(&note.id).unwrap().size, bytes.len() as u64, "{name}");
        assert_eq!(note.text().as_deref().map_err(Error::code), text.ok_or(ErrorCode::NotText), "{name}");
    }
}

pub(crate) fn appends_and_edits_keep_the_encoding(store: Store) {
    for encoding in [Encoding::Utf8, Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be] {
        let name = format!("{encoding:?}.md");
        store.apply(create(&name, encoding.encode("süd\r\nold\r\n")));
        store.apply(edit(&name, "old", "né\nw"));
        store.apply(append(&name, "ünd"));
        assert_eq!(store.bytes(&name), encoding.encode("süd\r\nné\r\nw\r\nünd"), "{name}");
    }
}

pub(crate) fn a_note_that_is_not_text_is_never_mangled(store: Store) {
    store.apply(create("a.md", LATIN_1));
    store.refuses(ErrorCode::NotText, edit("a.md", "Gr", "gr"));
    store.refuses(ErrorCode::NotText, append("a.md", "é"));
    store.apply(append("a.md", "ascii"));
    assert_eq!(store.bytes("a.md"), [LATIN_1, b"ascii"].concat());
}

pub(crate) fn a_listing_is_sorted_bytewise_at_every_depth(store: Store) {
    let sorted = ["10.md", "9.md", "Z.md", "a b.md", "a-b/c.md", "a.md", "a/b/c.md", "a0.md", "é.md", "～.md", "🍑.md"];
    for name in sorted.iter().rev() {
        store.seed(&[name]);
    }
    assert_eq!(store.paths(""), sorted);
    let mut visited = Vec::new();
    let visit = store.for_each_note(&desk(), |note| note.text().map(|text| visited.push(text.into_owned())));
    visit.unwrap();
    assert_eq!(visited, sorted);
}

#[track_caller]
fn assert_listings(store: &Store, listings: &[(&str, &[&str])]) {
    for (filter, paths) in listings {
        assert_eq!(store.paths(filter), *paths, "{filter}");
    }
}

pub(crate) fn a_prefix_lists_a_folder_or_the_start_of_a_path(store: Store) {
    store.seed(&["core/a.md", "core/deep/b.md", "corey.md", "log/2031-04.md", "log/2031-05.md", "log/2032-01.md"]);
    let listings: &[(&str, &[&str])] = &[
        ("core/", &["core/a.md", "core/deep/b.md"]),
        ("core", &["core/a.md", "core/deep/b.md"]),
        ("cor", &["core/a.md", "core/deep/b.md", "corey.md"]),
        ("cor/", &[]),
        ("log/2031", &["log/2031-04.md", "log/2031-05.md"]),
        ("corey.md", &["corey.md"]),
        ("nothing", &[]),
    ];
    assert_listings(&store, listings);
}

pub(crate) fn a_star_stays_in_its_segment_and_two_cross_folders(store: Store) {
    store.seed(&["a.md", "core/a.md", "core/deep/a.md", "core/deep/b.md", "core2/c.md"]);
    let listings: &[(&str, &[&str])] = &[
        ("*.md", &["a.md"]),
        ("core/*", &["core/a.md"]),
        ("core*/*.md", &["core/a.md", "core2/c.md"]),
        ("core/**", &["core/a.md", "core/deep/a.md", "core/deep/b.md"]),
        ("**/a.md", &["a.md", "core/a.md", "core/deep/a.md"]),
        ("core/**/b*", &["core/deep/b.md"]),
        ("a.md/**", &[]),
        ("missing/**", &[]),
    ];
    assert_listings(&store, listings);
}

pub(crate) fn every_other_glob_character_is_literal(store: Store) {
    let special = ["[a]", "?", "{a,b}", "%", "_"];
    store.seed(&["a/n.md"]);
    for folder in special {
        store.seed(&[&format!("{folder}/n.md")]);
    }
    for folder in special {
        let only = format!("{folder}/n.md");
        assert_listings(&store, &[(&format!("{folder}/*.md"), &[&only]), (folder, &[&only])]);
    }
}

pub(crate) fn a_filter_that_no_note_could_match_is_refused(store: Store) {
    for filter in ["../*", "/a", "a//b", ".git/**", "a\\*", "e\u{301}*"] {
        store.fails(ErrorCode::InvalidNoteId, || store.list(&desk(), filter));
    }
    for filter in ["a**", "a**/"] {
        store.fails(ErrorCode::InvalidPattern, || store.list(&desk(), filter));
    }
}
