//! Which ids are refused, and that every other one can be stored.

use soulfs_vault::{NoteId, VaultName};
use soulfs_vfs::ErrorCode;

use crate::store::{Store, assert_detail, assert_hints, create, delete, desk, id, vault};

/// Each bad id is refused for `cause`. Where it has a valid spelling, the hint gives it and the store takes it.
#[track_caller]
fn assert_refused(store: &Store, cause: &str, ids: &[(&str, Option<&str>)]) {
    for &(bad, valid) in ids {
        let error = store.fails(ErrorCode::InvalidNoteId, || NoteId::new(bad));
        assert_detail(&error, "cause", cause);
        assert_detail(&error, "suggestion", valid);
        if let Some(valid) = valid {
            assert_hints(&error, valid);
            assert_storable(store, valid);
        }
    }
}

#[track_caller]
fn assert_storable(store: &Store, name: &str) {
    let note = id(name);
    store.create_vault(note.vault()).unwrap();
    store.seed(&[name]);
    assert_eq!(store.text(name), name);
    let listed: Vec<_> = store.list(note.vault(), "").unwrap().into_iter().map(|note| note.id).collect();
    assert_eq!(listed, [note]);
    store.apply(delete(name));
}

const PLAIN: Option<&str> = Some("soul://desk/a.md");
const NESTED: Option<&str> = Some("soul://desk/a/b.md");

pub(crate) fn an_id_starts_with_the_scheme(store: Store) {
    let ids = [("desk/a.md", PLAIN), ("SOUL://desk/a.md", PLAIN), ("soul:/desk/a.md", PLAIN), ("/desk/a.md", None)];
    assert_refused(&store, "scheme", &ids);
}

pub(crate) fn a_vault_name_is_a_lower_case_slug(store: Store) {
    let ids = [
        ("soul://Desk/a.md", PLAIN),
        ("soul://my desk/a.md", Some("soul://my-desk/a.md")),
        ("soul://guest-souls/Kit/a.md", Some("soul://guest-souls/kit/a.md")),
        ("soul://-desk/a.md", None),
        ("soul://.desk/a.md", None),
        ("soul://../a.md", None),
        ("soul://guest-souls/../a.md", None),
        ("soul://dèsk/a.md", None),
    ];
    assert_refused(&store, "vault_name", &ids);
    for name in ["soul://7/a.md", "soul://v1.2_b-c/a.md", "soul://notes.md/a.md", "soul://guest-souls2/a.md"] {
        assert_storable(&store, name);
    }
}

pub(crate) fn guest_souls_alone_is_no_vault(store: Store) {
    assert_refused(&store, "guest_slug", &[("soul://guest-souls", None), ("soul://guest-souls/", None)]);
    assert_detail(&VaultName::new("guest-souls").unwrap_err(), "cause", "guest_slug");
    assert_storable(&store, "soul://guest-souls/kit/a/b.md");
    assert_eq!(store.vaults().unwrap(), [desk(), vault("guest-souls/kit")]);
}

pub(crate) fn a_path_is_not_empty(store: Store) {
    let ids = [("soul://desk", None), ("soul://desk/", None), ("soul://guest-souls/kit", None)];
    assert_refused(&store, "empty_path", &ids);
}

pub(crate) fn a_path_is_not_absolute(store: Store) {
    assert_refused(&store, "absolute", &[("soul://desk//a.md", PLAIN)]);
}

pub(crate) fn a_path_does_not_start_with_a_tilde(store: Store) {
    assert_refused(&store, "home", &[("soul://desk/~/a.md", None), ("soul://desk/~a.md", None)]);
    assert_storable(&store, "a/~b~.md");
}

pub(crate) fn no_segment_is_empty(store: Store) {
    assert_refused(&store, "empty_segment", &[("soul://desk/a//b.md", NESTED), ("soul://desk/a.md/", PLAIN)]);
}

pub(crate) fn no_segment_is_one_or_two_dots(store: Store) {
    let ids = [("soul://desk/./a.md", PLAIN), ("soul://desk/b/../a.md", PLAIN), ("soul://desk/../a.md", None)];
    assert_refused(&store, "dot_segment", &ids);
}

pub(crate) fn no_segment_starts_with_a_dot(store: Store) {
    let ids = ["soul://desk/.a.md", "soul://desk/.git/a.md", "soul://desk/a/.md"];
    assert_refused(&store, "hidden_segment", &ids.map(|bad| (bad, None)));
}

pub(crate) fn a_path_has_no_backslash(store: Store) {
    assert_refused(&store, "backslash", &[("soul://desk/a\\b.md", NESTED)]);
}

pub(crate) fn a_path_has_no_control_character(store: Store) {
    for control in ['\0', '\t', '\n', '\u{1b}', '\u{7f}', '\u{85}'] {
        assert_refused(&store, "control_character", &[(&format!("soul://desk/a{control}b.md"), None)]);
    }
}

pub(crate) fn a_path_is_in_nfc(store: Store) {
    let latin = ("soul://desk/cafe\u{301}.md", Some("soul://desk/caf\u{e9}.md"));
    let hangul = ("soul://desk/\u{1112}\u{1161}\u{11ab}/a.md", Some("soul://desk/\u{d55c}/a.md"));
    assert_refused(&store, "not_nfc", &[latin, hangul]);
}

pub(crate) fn a_path_ends_in_md(store: Store) {
    let ids = ["soul://desk/a", "soul://desk/a.MD", "soul://desk/a.markdown", "soul://desk/a.txt"];
    assert_refused(&store, "extension", &ids.map(|bad| (bad, PLAIN)));
}

pub(crate) fn names_may_be_as_long_as_their_limits_and_no_longer(store: Store) {
    let at_limit_plus = |extra: usize| {
        [
            format!("soul://desk/{}.md", "n".repeat(252 + extra)),
            format!("soul://desk/{}{}.md", "語".repeat(84), "n".repeat(extra)),
            format!("soul://desk/{}/a.md", "f".repeat(255 + extra)),
            format!("soul://desk/{}{}.md", format!("{}/", "f".repeat(199)).repeat(5), "n".repeat(21 + extra)),
            format!("soul://{}/a.md", "v".repeat(255 + extra)),
            format!("soul://guest-souls/{}/a.md", "g".repeat(255 + extra)),
        ]
    };
    for (longest, too_long) in at_limit_plus(0).iter().zip(at_limit_plus(1)) {
        assert_storable(&store, longest);
        assert_refused(&store, "too_long", &[(&too_long, None)]);
    }
}

pub(crate) fn punctuation_and_any_script_are_ordinary(store: Store) {
    let names = [
        "my notes/week 1.md",
        " padded / name .md",
        "100%.md",
        "#tag#.md",
        "why?.md",
        "[draft] {x} (1).md",
        "it's \"so\"; a&b=c+d: $e|f.md",
        "a*b.md",
        "-rf.md",
        "a/~$b.md",
        "a..b./c.tmp.md",
        "日本語/заметка 🍑.md",
    ];
    for name in names {
        assert_storable(&store, name);
    }
}

pub(crate) fn nothing_is_percent_decoded(store: Store) {
    let names = ["%2e%2e/a.md", "a b.md", "a%20b.md", "a%2Fb.md", "a/b.md"];
    store.seed(&names);
    assert_eq!(store.paths(""), names);
    assert_eq!(names.map(|name| store.text(name)), names);
}

pub(crate) fn a_guest_is_apart_from_the_vault_with_its_slug(store: Store) {
    store.create_vault(&VaultName::guest("desk").unwrap()).unwrap();
    store.apply(create("a.md", "host"));
    store.apply(create("soul://guest-souls/desk/a.md", "guest"));
    assert_eq!([store.text("a.md"), store.text("soul://guest-souls/desk/a.md")], ["host", "guest"]);
    assert_eq!(store.paths(""), ["a.md"]);
}
