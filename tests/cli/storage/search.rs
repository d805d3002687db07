//! Searching where the index cannot be saved.

use super::home::{Home, STORES};
use super::sandbox::Sandbox;
use crate::fixtures::column;

#[test]
#[ignore = "needs root, to mount and to be another user"]
fn a_reader_that_cannot_write_finds_what_the_index_lacks() {
    for (store, is_mount) in STORES.into_iter().flat_map(|store| [(store, true), (store, false)]) {
        let home = Home::on(store);
        let sandbox = if is_mount { Sandbox::read_only_mount(&home) } else { Sandbox::other_user(&home) };
        let search = |word: &str| column(&sandbox.run(&["search", word, "--json"]).json()["hits"], "id").join(" ");
        assert_eq!(search("v1"), "soul://ada/n.md");
        assert_eq!(home.found("v1", &[]), ["n.md"]);
        home.write("new.md", "kelp [[Ada]]");
        home.line("rm soul://ada/n.md").ok();
        assert_eq!(search("kelp v1"), "soul://ada/new.md");
        let links = sandbox.run(&["links", "soul://ada/Ada.md", "--json"]).json();
        assert_eq!(column(&links["incoming"], "source"), ["soul://ada/new.md"]);
    }
}

#[test]
#[ignore = "needs root, to be another user"]
fn the_doctor_tells_of_an_index_that_cannot_be_saved() {
    let home = Home::new();
    let owner = Sandbox::ordinary_owner(&home);
    std::fs::create_dir(home.store("index")).unwrap();
    assert!(owner.run(&["search", "v1"]).ok().starts_with("soul://ada/n.md"));
    assert!(owner.run(&["doctor", "--json"]).json()["warnings"].to_string().contains("the search index"));
}
