//! The main job: from a folder of notes to the text that an agent starts with.

use crate::support::{ADA, Scratch};

#[test]
fn init_prints_a_card_that_points_at_the_whole_bundle() {
    let scratch = Scratch::new();
    let printed = scratch.run(&["init", "ada", "--from", ADA]).ok();
    let card = scratch.run(&["card", "--json"]).json();
    assert_eq!(card["text"], printed);
    assert!(printed.starts_with("You are Ada"), "{printed}");
    let saved = std::fs::read_to_string(card["path"].as_str().unwrap()).unwrap();
    assert_eq!(saved, scratch.run(&["bundle"]).ok());
    assert!(saved.contains(&std::fs::read_to_string(format!("{ADA}/core/values.md")).unwrap()));
}

#[test]
fn a_saved_memory_loads_next_time() {
    let scratch = Scratch::with_ada();
    scratch.feed(&["append", "soul://ada/MEMORY.md"], "- The south gauge is new.\n").ok();
    assert!(scratch.run(&["bundle"]).ok().contains("- The south gauge is new.\n"));
}

#[test]
fn without_a_home_the_hint_is_init() {
    let scratch = Scratch::new();
    scratch.put("unrelated.md", "");
    assert!(scratch.run(&["card"]).fails("vault_not_found").contains("soulfs init"));
    assert!(!scratch.home().exists());
}

#[test]
fn a_soul_that_was_made_empty_takes_its_folder_later() {
    let scratch = Scratch::new();
    scratch.run(&["init", "kit"]).ok();
    scratch.put("kit/SOUL.md", "Be kind.\n");
    scratch.put("kit/MEMORY.md", "- Tea, no milk.\n");
    scratch.run(&["init", "kit", "--from", "kit"]).ok();
    let bundle = scratch.run(&["bundle"]).ok();
    assert!(bundle.contains("Be kind.\n") && bundle.contains("- Tea, no milk.\n"), "{bundle}");
}
