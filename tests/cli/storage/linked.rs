//! A link among the vaults' folders is no vault: nothing behind it is served or changed.

use std::fs;
use std::os::unix::fs::symlink;

use super::home::{Home, STORES, text_of};

#[test]
fn a_linked_folder_is_no_vault() {
    for store in STORES {
        let home = Home::on(store);
        let notes = home.file("").parent().unwrap().to_owned();
        let file = home.put("mine/kit/Home.md", "mine");
        symlink(home.path("mine/kit"), notes.join("live")).unwrap();
        symlink(home.path("mine"), notes.join("guest-souls")).unwrap();
        for id in ["soul://live/Home.md", "soul://guest-souls/kit/Home.md"] {
            for command in ["read", "stat", "history", "append", "rm"] {
                let ran = home.feed(&[command, id], "more");
                assert_eq!(ran.status, Some(1), "{store}: {command} {id}");
            }
        }
        assert!(!home.run(&["vaults"]).ok().contains("kit"));
        assert_eq!(text_of(&file), "mine");
    }
}

#[test]
fn a_vault_whose_folder_has_become_a_link_is_not_changed_through_it() {
    let home = Home::new();
    fs::rename(home.store("notes/ada"), home.path("moved")).unwrap();
    symlink(home.path("moved"), home.store("notes/ada")).unwrap();
    let file = home.put("moved/n.md", "mine");
    home.run(&["rm", "soul://ada/n.md"]).fails("not_a_directory");
    assert_eq!((home.read("n.md"), text_of(&file)), ("v1\n".to_owned(), "mine".to_owned()));
}
