//! Making a soul, and keeping its identity note loadable.

use soulfs_vault::IdentityRequest;
use soulfs_vfs::ErrorCode::{self, IdentityProtected, InvalidIdentity};

use super::loading::{assert_loads, soul};
use crate::store::{Store, append, assert_detail, by, create, delete, edit, id, overwrite, rename, request, vault};

const ADA: &str = "soul://ada/Ada.md";
const DOCTRINE: &str = "soul://shared/instructions.md";
const BROKEN: &str = "---\nload: [a.md\n---\n";

fn create_soul(store: &Store, name: &str) -> String {
    store.create_soul(&by("ann"), &vault(name)).unwrap().to_string()
}

pub(crate) fn a_new_soul_loads_the_doctrine_itself_and_a_memory(store: Store) {
    assert_eq!(create_soul(&store, "ada"), ADA);
    assert_eq!(store.vaults().unwrap(), ["ada", "desk", "shared"].map(vault));
    store.seed(&["soul://ada/core/values.md"]);
    let expected = ["shared/instructions.md", "ada/Ada.md", "ada/core/values.md", "ada/MEMORY.md"];
    assert!(assert_loads(&store, &soul("ada"), &expected).omissions.is_empty());
}

pub(crate) fn creating_a_soul_again_changes_nothing(store: Store) {
    let create = |request| store.create_soul(&request, &vault("ada")).unwrap();
    create(request("r"));
    for name in [ADA, DOCTRINE, "soul://ada/MEMORY.md"] {
        store.apply(overwrite(name, "my own"));
    }
    assert_eq!(store.unchanged_by(|| [create(request("r")), create(by("bob"))]), [id(ADA), id(ADA)]);
}

pub(crate) fn a_new_identity_note_lists_the_start_files_that_are_there(store: Store) {
    let start_files = ["SOUL.md", "IDENTITY.md", "USER.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md", "TOOLS.md"];
    let loaded = [&start_files[..], &["system/deep/persona.md", "core/a.md", "memory.md"]].concat();
    store.seed(&loaded);
    store.seed(&["README.md", "old/SOUL.md"]);
    create_soul(&store, "desk");
    let own = ["Desk.md"].iter().chain(&loaded).map(|path| format!("desk/{path}"));
    let expected: Vec<_> = ["shared/instructions.md".to_owned()].into_iter().chain(own).collect();
    assert!(assert_loads(&store, &soul("desk"), &expected).omissions.is_empty());
    assert_eq!(store.text("memory.md"), "memory.md");
}

pub(crate) fn a_soul_is_a_vault_with_a_root_note_named_like_it(store: Store) {
    store.seed(&["sub/Desk.md", "Desk2.md", "desk.md/a.md"]);
    assert!(store.souls().unwrap().is_empty());
    store.fails(InvalidIdentity, || store.load_identity(&soul("desk")));
    store.apply(rename("desk.md/a.md", "a.md"));
    store.apply(rename("a.md", "dESK.md"));
    assert_eq!(store.souls().unwrap(), [vault("desk")]);
    assert_eq!(create_soul(&store, "desk"), "soul://desk/dESK.md");
    assert_eq!(store.paths(""), ["Desk2.md", "dESK.md", "sub/Desk.md"]);
}

pub(crate) fn a_soul_may_be_named_like_a_start_file(store: Store) {
    for (name, note) in [("memory", "memory/Memory.md"), ("7", "7/7.md")] {
        assert_eq!(create_soul(&store, name), format!("soul://{note}"));
        assert!(store.load_identity(&soul(name)).unwrap().omissions.is_empty());
    }
}

pub(crate) fn a_guest_is_a_soul_like_any_other(store: Store) {
    let note = create_soul(&store, "guest-souls/kit");
    let expected = ["shared/instructions.md", "guest-souls/kit/Kit.md", "guest-souls/kit/MEMORY.md"];
    assert_loads(&store, &soul("guest-souls/kit"), &expected);
    assert_loads(&store, &soul("kit"), &expected);
    store.refuses(IdentityProtected, delete(&note));
    create_soul(&store, "kit");
    assert_loads(&store, &soul("kit"), &["shared/instructions.md", "kit/Kit.md", "kit/MEMORY.md"]);
}

pub(crate) fn the_doctrine_vault_is_no_soul(store: Store) {
    store.fails(InvalidIdentity, || store.create_soul(&by("ann"), &vault("shared")));
    create_soul(&store, "ada");
    store.seed(&["soul://shared/Shared.md"]);
    assert_eq!(store.souls().unwrap(), [vault("ada")]);
    store.apply(delete("soul://shared/Shared.md"));
}

pub(crate) fn the_soul_may_be_left_out_only_when_there_is_one(store: Store) {
    let load = || store.load_identity(&IdentityRequest::default());
    store.fails(ErrorCode::VaultNotFound, load);
    create_soul(&store, "ada");
    assert_eq!(load().unwrap().note, id(ADA));
    store.fails(ErrorCode::VaultNotFound, || store.load_identity(&soul("adda")));
    create_soul(&store, "guest-souls/kit");
    store.fails(ErrorCode::InvalidConfig, load);
}

pub(crate) fn an_identity_note_cannot_be_deleted_or_moved_away(store: Store) {
    create_soul(&store, "ada");
    for change in [delete(ADA), rename(ADA, "soul://ada/Eve.md"), rename(ADA, "soul://ada/old/Ada.md")] {
        assert_detail(&store.refuses(IdentityProtected, change), "id", ADA);
    }
    store.apply(rename(ADA, "soul://ada/ADA.md"));
    assert_eq!(store.load_identity(&soul("ada")).unwrap().note, id("soul://ada/ADA.md"));
}

pub(crate) fn no_kind_of_change_leaves_front_matter_unreadable(store: Store) {
    store.apply(create("broken.md", BROKEN));
    for change in [create("Desk.md", BROKEN), append("Desk.md", BROKEN), rename("broken.md", "Desk.md")] {
        store.refuses(InvalidIdentity, change);
    }
    store.apply(create("Desk.md", "---\nload: [a.md]\n---\n"));
    for change in [overwrite("Desk.md", BROKEN), edit("Desk.md", "]", ""), edit("Desk.md", "]\n---", "]")] {
        assert_detail(&store.refuses(InvalidIdentity, change), "id", "soul://desk/Desk.md");
    }
}

pub(crate) fn front_matter_must_say_something_that_can_load(store: Store) {
    create_soul(&store, "ada");
    let unusable =
        ["load: {a: b}", "load: [../x.md]", "load: [/a.md]", "load: [a**]", "presets: [a.md]", "load: []\nload: []"];
    for name in [ADA, DOCTRINE] {
        for yaml in unusable {
            store.refuses(InvalidIdentity, overwrite(name, format!("---\n{yaml}\n---\n")));
        }
        store.refuses(InvalidIdentity, overwrite(name, b"Gr\xfc\xdfe"));
    }
}

pub(crate) fn front_matter_has_limits(store: Store) {
    let identity = |value: String| overwrite("Desk.md", format!("---\nk: {value}\n---\n"));
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    store.apply(identity("x".repeat((64 << 10) - "k: \n".len())));
    store.refuses(ErrorCode::TooLarge, identity("x".repeat((64 << 10) - "k: ".len())));
    store.apply(identity(nested(31)));
    store.refuses(ErrorCode::LimitExceeded, identity(nested(32)));
    let doubling: String = (1..40).map(|n| format!("\nk{n}: &a{n} [*a{0}, *a{0}]", n - 1)).collect();
    store.refuses(ErrorCode::LimitExceeded, identity(format!("&a0 x{doubling}")));
}
