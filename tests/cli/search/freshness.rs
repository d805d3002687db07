//! The index follows the notes, whatever happens to either.

use std::fs;
use std::path::PathBuf;

use serde_json::json;
use soulfs_door::{Change, Door, DoorOptions, Expect, Request, SearchQuery};

use super::NONE;
use crate::fixtures::{STORES, files_below};
use crate::mcp::client::Client;
use crate::support::Scratch;

fn write(scratch: &Scratch, path: &str, text: &str) {
    scratch.feed(&["write", &format!("soul://ada/{path}"), "--force"], text).ok();
}

fn index_files(scratch: &Scratch) -> Vec<PathBuf> {
    let paths = files_below(&scratch.home()).into_keys().filter(|path| path.contains("/index/"));
    paths.map(|path| scratch.home().join(path)).collect()
}

fn remove_index(scratch: &Scratch) {
    index_files(scratch).into_iter().for_each(|file| fs::remove_file(file).unwrap());
}

#[test]
fn a_write_a_move_a_deletion_and_a_hand_edit_show_at_once_in_other_processes() {
    for store in STORES {
        let scratch = Scratch::with_soul(store, &[]);
        let mut agent = Client::start(&scratch, "--soul ada");
        let mut expect = |query: &str, paths: &[&str]| {
            let reply = agent.ok("search_notes", json!({ "query": query }));
            let ids = reply.lines().filter_map(|line| line.strip_prefix("soul://ada/")?.split(' ').next());
            assert_eq!(ids.collect::<Vec<_>>(), paths);
            assert_eq!(scratch.found(query, &[]), paths);
        };
        expect("kelp", &[]);
        write(&scratch, "a.md", "kelp");
        expect("kelp", &["a.md"]);
        write(&scratch, "a.md", "wrack");
        expect("kelp", &[]);
        scratch.line("mv soul://ada/a.md soul://ada/b.md").ok();
        expect("wrack", &["b.md"]);
        let notes = scratch.line("store show --json").json()["notes_dir"].as_str().map(PathBuf::from).unwrap();
        fs::write(notes.join("ada/b.md"), "dulse").unwrap();
        expect("dulse", &["b.md"]);
        scratch.line("rm soul://ada/b.md").ok();
        expect("dulse wrack", &[]);

        assert!(files_below(&notes).keys().all(|path| path.ends_with(".md")));
        assert!(!index_files(&scratch).is_empty());
        for file in index_files(&scratch) {
            assert_eq!(scratch.run(&["fence", file.to_str().unwrap()]).ok(), "inside\n");
            let verdict = scratch.run(&["check", "--json", "--read", file.to_str().unwrap()]).json();
            assert_eq!(verdict["verdict"], "deny");
        }
    }
}

#[test]
fn in_a_large_vault_an_agent_is_never_shown_a_note_that_was_changed_by_hand() {
    let scratch = Scratch::with_source(&[("a.md", "kelp"), ("b.md", "wrack")]);
    (0..1200).for_each(|number| drop(scratch.put(&format!("src/{}/{number}.md", number % 3), "sand")));
    scratch.line("init ada --from src").ok();
    let mut agent = Client::start(&scratch, "--soul ada");
    let mut search = |query: &str| agent.ok("search_notes", json!({ "query": query }));
    assert_eq!(search("kelp"), "soul://ada/a.md lines 1-1\n  kelp");
    scratch.put("home/store/notes/ada/a.md", "dulse");
    assert_eq!(search("kelp"), "No notes match");
    write(&scratch, "c.md", "kelp");
    assert!(search("kelp").starts_with("soul://ada/c.md"));
    // The same size as before, so that only its times give it away.
    scratch.put("home/store/notes/ada/2/1199.md", "surf");
    assert_eq!(scratch.found("surf", &[]), ["2/1199.md"]);
    scratch.put("home/store/notes/ada/typed.md", "laver");
    assert_eq!(search("laver"), "soul://ada/typed.md lines 1-1\n  laver");
}

#[test]
fn damage_anywhere_in_the_index_changes_no_answer_and_heals() {
    let scratch = Scratch::with_ada();
    let answer = || scratch.hits("why is the north pier gauge stale?", &["--vault=ada"]);
    let (expected, files) = (answer(), index_files(&scratch));
    assert!(expected.as_array().unwrap().len() > 1 && files.len() == 2);
    for file in &files {
        let sound = fs::read(file).unwrap();
        let flips = (0..sound.len()).step_by(sound.len() / 12).map(|at| {
            let mut bytes = sound.clone();
            bytes[at] ^= 1;
            bytes
        });
        for damaged in flips.chain([Vec::new(), sound[..sound.len() / 2].to_vec(), vec![0; sound.len()]]) {
            fs::write(file, damaged).unwrap();
            assert_eq!(answer(), expected);
            assert_eq!(fs::read(file).unwrap(), sound);
        }
    }
    fs::remove_dir_all(scratch.path("home/store/index")).unwrap();
    scratch.put("home/store/index", "in the way");
    assert_eq!(answer(), expected);
    assert_eq!(index_files(&scratch), files);
}

#[test]
fn an_index_is_not_trusted_across_a_restore_a_repair_or_a_migration() {
    let scratch = Scratch::with_soul("delta", &[]);
    let backup = files_below(&scratch.home());
    write(&scratch, "a.md", "kelp");
    assert_eq!(scratch.found("kelp", &[]), ["a.md"]);

    // The restored store gives the same batch number to another write.
    for path in files_below(&scratch.home()).keys().filter(|path| !path.contains("/index/")) {
        fs::remove_file(scratch.home().join(path)).unwrap();
    }
    backup.iter().for_each(|(path, bytes)| drop(scratch.put(&format!("home/{path}"), bytes)));
    write(&scratch, "a.md", "wrack");
    assert_eq!(scratch.found("kelp", &[]), NONE);
    assert_eq!(scratch.found("wrack", &[]), ["a.md"]);

    write(&scratch, "b.md", "dulse");
    scratch.put("home/store/state.db", "damaged");
    scratch.put("home/store/state.db-wal", "");
    scratch.line("search wrack").fails("backend_unavailable");
    scratch.line("doctor --repair").ok();
    assert_eq!(scratch.found("dulse", &[]), ["b.md"]);

    let mut agent = Client::start(&scratch, "--soul ada");
    for (to, word) in [("folder", "laver"), ("delta", "nori")] {
        agent.ok("search_notes", json!({ "query": word }));
        scratch.run(&["store", "migrate", "--to", to, "--drop-history"]).ok();
        write(&scratch, "b.md", word);
        assert!(agent.ok("search_notes", json!({ "query": word })).starts_with("soul://ada/b.md"));
    }
}

#[test]
fn an_index_that_grew_by_steps_answers_as_a_new_one_does() {
    const WORDS: [&str; 7] = ["kelp", "wrack", "dulse", "laver", "nori", "sand", "surf"];
    let scratch = Scratch::with_soul("delta", &[]);
    let door = Door::open(&scratch.home(), &DoorOptions::default()).unwrap();
    let mut query = SearchQuery::new("kelp wrack dulse");
    query.limit = 100;
    let mut most_files = 0;
    for step in 0..90 {
        let id: soulfs_door::NoteId = format!("soul://ada/{}.md", step * step % 37).parse().unwrap();
        // Padded, so that several segments form and merge.
        let text =
            (0..=step).map(|nth| WORDS[nth * step % 7]).collect::<Vec<_>>().join(" ") + &" ".repeat(step % 5 * 9000);
        let is_deleted = step % 7 == 3 && door.vault().stat(&id).is_ok();
        let change = if is_deleted { Change::delete(id) } else { Change::put(id, text).expecting(Expect::Any) };
        door.vault().write_batch(&Request::new("test").unwrap(), &[change]).unwrap();
        let grown = door.search(&query).unwrap();
        if step % 15 == 14 {
            most_files = most_files.max(index_files(&scratch).len());
            remove_index(&scratch);
            assert_eq!(door.search(&query).unwrap(), grown, "at step {step}");
        }
    }
    assert!((5..12).contains(&most_files), "{most_files}");
}

#[test]
fn processes_that_write_and_search_at_once_each_find_their_own_note() {
    let scratch = Scratch::with_soul("delta", &[]);
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let scratch = &scratch;
            scope.spawn(move || {
                for round in 0..6 {
                    let (path, word) = (format!("{writer}.md"), format!("w{writer}r{round}"));
                    write(scratch, &path, &word);
                    assert_eq!(scratch.found(&word, &[]), [path]);
                }
            });
        }
    });
}
