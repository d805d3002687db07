//! Recall follows the notes as far as it has time to, and says when it has not.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use soulfs_operations::Recalled;

use crate::support::{Notes, about};

const NONE: [&str; 0] = [];
const PROMPT: &str = "the kelp permit";
const SPRING: &str = "The kelp permit is renewed in spring.";
const AUTUMN: &str = "The kelp permit is renewed in autumn.";
const BEHIND: Recalled = Recalled { passages: Vec::new(), is_behind: true };

/// More notes than recall reads or looks through.
fn many(folder: &str) -> Vec<(String, &'static str)> {
    (0..520).map(|number| (format!("{folder}/{number}.md"), "sand")).collect()
}

fn large_vault() -> Notes {
    let notes = Notes::with(&many("a"));
    notes.write(&[("n.md", SPRING)]);
    notes.catch_up();
    notes
}

/// The folder of the one vault's index.
fn shelf(notes: &Notes) -> PathBuf {
    let only_child = |dir: PathBuf| fs::read_dir(dir).unwrap().next().unwrap().unwrap().path();
    only_child(only_child(notes.index_dir()))
}

#[test]
fn a_small_vault_is_indexed_on_the_spot_and_its_hand_edits_show_at_once() {
    for notes in [Notes::with(&[("a.md", "sand")]), Notes::in_folder()] {
        notes.write(&[("n.md", SPRING)]);
        assert_eq!(notes.texts(PROMPT), [SPRING]);
        fs::write(notes.file("n.md"), "Nothing now.").unwrap();
        fs::write(notes.file("typed.md"), AUTUMN).unwrap();
        assert_eq!(notes.texts(PROMPT), [AUTUMN]);
    }
}

#[test]
fn an_index_that_lacks_much_is_left_to_a_search_and_one_that_lacks_little_is_not() {
    let notes = Notes::with(&many("a"));
    notes.write(&[("n.md", SPRING)]);
    assert_eq!(notes.run(about(PROMPT)), BEHIND);
    notes.catch_up();
    notes.write(&[("n.md", AUTUMN)]);
    assert_eq!(notes.texts(PROMPT), [AUTUMN]);
    let long = " ".repeat(2 << 20);
    for lag in [many("b"), vec![("long.md".to_owned(), long.as_str())]] {
        notes.write(&lag);
        assert_eq!(notes.run(about(PROMPT)), BEHIND);
        notes.catch_up();
        assert_eq!(notes.texts(PROMPT), [AUTUMN]);
    }
}

#[test]
fn in_a_large_vault_a_hit_that_was_edited_by_hand_is_not_given() {
    let notes = large_vault();
    fs::write(notes.file("n.md"), AUTUMN).unwrap();
    assert_eq!(notes.run(about(PROMPT)), BEHIND);
    notes.catch_up();
    assert_eq!(notes.texts(PROMPT), [AUTUMN]);
}

#[test]
fn a_note_that_was_typed_into_a_large_vault_is_found_once_a_look_falls_due() {
    let (notes, prompt) = (large_vault(), "the otter census");
    fs::write(notes.file("typed.md"), "Otter census").unwrap();
    assert_eq!(notes.texts(prompt), NONE);
    let an_hour_ago = SystemTime::now() - Duration::from_secs(3600);
    File::create(shelf(&notes).join("looked")).unwrap().set_modified(an_hour_ago).unwrap();
    let overdue = notes.run(about(PROMPT));
    assert!(overdue.is_behind && overdue.passages.len() == 1);
    notes.catch_up();
    assert_eq!(notes.texts(prompt), ["Otter census"]);
}

#[test]
fn a_write_is_seen_while_another_process_holds_the_index() {
    let notes = large_vault();
    let held = File::open(shelf(&notes)).unwrap();
    held.lock().unwrap();
    notes.write(&[("n.md", AUTUMN)]);
    assert_eq!(notes.texts(PROMPT), [AUTUMN]);
}

#[test]
fn damage_that_only_recall_comes_upon_is_mended_by_the_next_search() {
    let notes = large_vault();
    let files = fs::read_dir(shelf(&notes)).unwrap().map(|entry| entry.unwrap().path());
    let segment = files.max_by_key(|file| fs::metadata(file).unwrap().len()).unwrap();
    let mut bytes = fs::read(&segment).unwrap();
    let word = bytes.windows(6).position(|bytes| bytes == b"permit").unwrap();
    bytes[word] ^= 1;
    fs::write(segment, bytes).unwrap();
    assert_eq!(notes.run(about(PROMPT)), BEHIND);
    notes.catch_up();
    assert_eq!(notes.texts(PROMPT), [SPRING]);
}
