//! Which notes make up an identity, and in what order.

use soulfs_vault::{Identity, IdentityRequest, Revision, Vault, VaultOptions};
use soulfs_vfs::{Encoding, ErrorCode};

use crate::store::{Store, assert_detail, by, create, delete, desk, overwrite, vault};

const DOCTRINE: &str = "shared/instructions.md";
const IDENTITY: &str = "desk/Desk.md";

pub(super) fn soul(name: &str) -> IdentityRequest {
    let mut request = IdentityRequest::default();
    request.soul = Some(vault(name));
    request
}

fn desk_with(harness: Option<&str>, preset: Option<&str>) -> IdentityRequest {
    let mut request = soul("desk");
    (request.harness, request.preset) = (harness.map(str::to_owned), preset.map(str::to_owned));
    request
}

/// `expected` are ids without their scheme.
#[track_caller]
pub(super) fn assert_loads(handle: &Vault, request: &IdentityRequest, expected: &[impl AsRef<str>]) -> Identity {
    let identity = handle.load_identity(request).unwrap();
    let loaded: Vec<_> = identity.documents.iter().map(|document| document.id.to_string()).collect();
    assert_eq!(loaded, expected.iter().map(|id| format!("soul://{}", id.as_ref())).collect::<Vec<_>>());
    identity
}

/// Makes `desk` a soul with this front matter, under a doctrine with that.
fn write_front_matter(store: &Store, own: &str, doctrine: &str) {
    store.create_vault(&vault("shared")).unwrap();
    for (name, yaml) in [(IDENTITY, own), (DOCTRINE, doctrine)] {
        store.apply(overwrite(&format!("soul://{name}"), format!("---\n{yaml}\n---\nbody\n")));
    }
}

fn omissions(identity: &Identity) -> Vec<(&str, ErrorCode)> {
    identity.omissions.iter().map(|omission| (&*omission.id, omission.cause)).collect()
}

pub(crate) fn the_order_is_doctrine_identity_load_and_harness(store: Store) {
    write_front_matter(&store, "load: [z.md, a.md]", "load: [rules/*.md]");
    store.seed(&["a.md", "z.md", "unlisted.md", "MEMORY.md", "rules/own.md", "harness/codex.md"]);
    store.seed(&["soul://shared/rules/r.md", "soul://shared/core/a.md", "soul://shared/harness/codex.md"]);
    let expected = [
        DOCTRINE,
        "shared/rules/r.md",
        IDENTITY,
        "desk/z.md",
        "desk/a.md",
        "shared/harness/codex.md",
        "desk/harness/codex.md",
    ];
    assert_loads(&store, &desk_with(Some("codex"), None), &expected);
}

pub(crate) fn without_a_load_the_usual_notes_load_where_present(store: Store) {
    write_front_matter(&store, "title: no load here", "");
    assert!(assert_loads(&store, &soul("desk"), &[DOCTRINE, IDENTITY]).omissions.is_empty());
    store.seed(&["MEMORY.md", "core/deep/a.md", "instructions.md", "other.md"]);
    let expected = [DOCTRINE, IDENTITY, "desk/instructions.md", "desk/core/deep/a.md", "desk/MEMORY.md"];
    assert_loads(&store, &soul("desk"), &expected);
    write_front_matter(&store, "load: []", "");
    assert_loads(&store, &soul("desk"), &[DOCTRINE, IDENTITY]);
}

pub(crate) fn a_glob_loads_bytewise_and_each_note_once(store: Store) {
    write_front_matter(&store, "load: [c/z.md, c/**, '**']", "load: ['**']");
    store.seed(&["c/é.md", "c/z.md", "c/a/b.md", "c/a.md", "c/B.md", "b.md"]);
    let own =
        ["Desk.md", "c/z.md", "c/B.md", "c/a.md", "c/a/b.md", "c/é.md", "b.md"].map(|path| format!("desk/{path}"));
    assert_loads(&store, &soul("desk"), &[&[DOCTRINE.to_owned()], &own[..]].concat());
}

pub(crate) fn only_stars_are_special_in_a_load(store: Store) {
    write_front_matter(&store, "load: ['[a]?.md', '{a,b}*']", "");
    store.seed(&["[a]?.md", "{a,b}.md", "ab.md"]);
    assert_loads(&store, &soul("desk"), &[DOCTRINE, IDENTITY, "desk/[a]?.md", "desk/{a,b}.md"]);
}

pub(crate) fn a_preset_takes_the_place_of_the_load(store: Store) {
    write_front_matter(&store, "load: [a.md]\npresets:\n  review: [review/*.md]\n  bare: []", "");
    store.seed(&["a.md", "review/b.md", "harness/pi.md"]);
    assert_eq!(assert_loads(&store, &soul("desk"), &[DOCTRINE, IDENTITY, "desk/a.md"]).presets, ["review", "bare"]);
    assert_loads(&store, &desk_with(None, Some("bare")), &[DOCTRINE, IDENTITY]);
    let expected = [DOCTRINE, IDENTITY, "desk/review/b.md", "desk/harness/pi.md"];
    assert_loads(&store, &desk_with(Some("pi"), Some("review")), &expected);
    let error = store.fails(ErrorCode::UnknownPreset, || store.load_identity(&desk_with(None, Some("Review"))));
    assert_detail(&error, "presets", vec!["review", "bare"]);
}

pub(crate) fn only_the_named_harness_loads_and_only_where_it_has_a_note(store: Store) {
    write_front_matter(&store, "", "");
    store.seed(&["soul://shared/harness/codex.md", "harness/pi.md"]);
    assert_loads(&store, &soul("desk"), &[DOCTRINE, IDENTITY]);
    for (harness, note) in [("codex", "shared/harness/codex.md"), ("pi", "desk/harness/pi.md")] {
        let identity = assert_loads(&store, &desk_with(Some(harness), None), &[DOCTRINE, IDENTITY, note]);
        assert!(identity.omissions.is_empty());
    }
    for harness in ["*", "../Desk", ""] {
        store.fails(ErrorCode::InvalidNoteId, || store.load_identity(&desk_with(Some(harness), None)));
    }
}

pub(crate) fn a_listed_note_that_is_missing_or_not_text_is_named(store: Store) {
    write_front_matter(&store, "load: [gone.md, A.md, core/**, empty/**, a.md, gone.md]", "load: [lost.md]");
    store.seed(&["a.md"]);
    store.apply(create("core/latin-1.md", b"Gr\xfc\xdfe"));
    let identity = assert_loads(&store, &soul("desk"), &[DOCTRINE, IDENTITY, "desk/a.md"]);
    let expected = [
        ("soul://shared/lost.md", ErrorCode::NoteNotFound),
        ("soul://desk/gone.md", ErrorCode::NoteNotFound),
        ("soul://desk/A.md", ErrorCode::NoteNotFound),
        ("soul://desk/core/latin-1.md", ErrorCode::NotText),
    ];
    assert_eq!(omissions(&identity), expected);
}

pub(crate) fn a_soul_loads_without_a_doctrine_and_says_so(store: Store) {
    let assert_doctrine_omitted = || {
        let identity = assert_loads(&store, &soul("desk"), &[IDENTITY]);
        assert_eq!(omissions(&identity), [("soul://shared/instructions.md", ErrorCode::NoteNotFound)]);
    };
    store.seed(&["Desk.md"]);
    assert_doctrine_omitted();
    write_front_matter(&store, "", "");
    store.apply(delete("soul://shared/instructions.md"));
    assert_doctrine_omitted();
}

pub(crate) fn the_doctrine_vault_can_have_another_name(store: Store) {
    write_front_matter(&store, "", "");
    let mut options = VaultOptions::default();
    options.doctrine = vault("house");
    let handle = store.open(options);
    handle.create_soul(&by("ann"), &desk()).unwrap();
    assert_loads(&handle, &soul("desk"), &["house/instructions.md", IDENTITY]);
}

pub(crate) fn documents_are_whole_and_decoded(store: Store) {
    write_front_matter(&store, "", "");
    let (own, long) = ("---\r\nload: [long.md]\r\n---\r\nSüd\r\n", "a line\n".repeat(100_000));
    let stored = Encoding::Utf16Le.encode(own);
    store.apply(overwrite("Desk.md", stored.clone()));
    store.apply(create("long.md", Encoding::Utf8Bom.encode(&long)));
    let documents = assert_loads(&store, &soul("desk"), &[DOCTRINE, IDENTITY, "desk/long.md"]).documents;
    assert_eq!((&*documents[1].text, documents[1].revision), (own, Revision::of(&stored)));
    assert!(documents[2].text == long);
}

pub(crate) fn the_same_notes_give_the_same_identity_however_they_came(store: Store) {
    let twin = store.another_store();
    twin.create_vault(&desk()).unwrap();
    twin.seed(&["core/b.md", "core/gone.md", "core/a.md"]);
    twin.apply(delete("core/gone.md"));
    store.seed(&["core/a.md", "core/b.md"]);
    let [first, second] = [store, twin].map(|store| {
        store.create_soul(&by("ann"), &desk()).unwrap();
        store.reopened().load_identity(&soul("desk")).unwrap()
    });
    assert_eq!(first, second);
}
