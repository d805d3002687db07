//! A home with the example soul, and the ways in which these tests act on it and look at it.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde_json::Value;
use soulfs_door::{Door, DoorOptions};

use crate::support::{ADA, Scratch};

/// Texts by their path in a vault.
pub(super) type Notes = BTreeMap<String, String>;

pub(super) const STORES: [&str; 2] = ["delta", "folder"];

pub(super) struct Home(Scratch);

impl Deref for Home {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

pub(super) fn id(path: &str) -> String {
    format!("soul://ada/{path}")
}

impl Home {
    /// The example soul in a store of this kind, with `n.md` at `v1`.
    pub(super) fn on(store: &str) -> Self {
        let home = Self(Scratch::new());
        home.run(&["init", "ada", "--from", ADA, "--store", store]).ok();
        home.write("n.md", "v1\n");
        home
    }

    pub(super) fn new() -> Self {
        Self::on("delta")
    }

    /// A copy of the home that soulfs 0.1.0 wrote.
    pub(super) fn of_first_release() -> Self {
        Self(crate::old_homes::homes().swap_remove(0).0)
    }

    /// A delta home with `outside_edits = "hold"`.
    pub(super) fn holding() -> Self {
        let home = Self::new();
        let record = fs::read_to_string(home.path("home/record.toml")).unwrap();
        home.put("home/record.toml", record.replace("= \"adopt\"", "= \"hold\""));
        home
    }

    pub(super) fn copy(&self) -> Self {
        let copy = Self(Scratch::new());
        copy_tree(&self.home(), &copy.home());
        copy
    }

    pub(super) fn door(&self) -> Door {
        Door::open(&self.home(), &DoorOptions::default()).unwrap()
    }

    /// A part of the first store.
    pub(super) fn store(&self, part: &str) -> PathBuf {
        self.home().join("store").join(part)
    }

    /// A note's file in the current store.
    pub(super) fn file(&self, path: &str) -> PathBuf {
        self.door().store().unwrap().notes_dir.unwrap().join("ada").join(path)
    }

    pub(super) fn save_by_hand(&self, path: &str, text: &str) {
        let file = self.file(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }

    #[track_caller]
    pub(super) fn write(&self, path: &str, text: &str) {
        self.feed(&["write", &id(path), "--force"], text).ok();
    }

    #[track_caller]
    pub(super) fn read(&self, path: &str) -> String {
        self.run(&["read", &id(path)]).ok()
    }

    /// What readers get.
    pub(super) fn notes(&self) -> Notes {
        let mut notes = Notes::new();
        let keep = |note: soulfs_door::Note| {
            notes.insert(note.id.path().to_owned(), note.text()?.into_owned());
            Ok(())
        };
        self.door().vault().for_each_note(&"ada".parse().unwrap(), keep).unwrap();
        notes
    }

    /// What an editor sees.
    pub(super) fn files(&self) -> Notes {
        let root = self.file("");
        let named = |file: PathBuf| (file.strip_prefix(&root).unwrap().to_str().unwrap().to_owned(), text_of(&file));
        files_below(&root).into_iter().map(named).filter(|(path, _)| !path.starts_with('.')).collect()
    }

    /// Each held change as `KIND PATH`.
    pub(super) fn held(&self) -> Vec<String> {
        let listed = self.run(&["held", "list", "--json"]).json();
        let line = |it: &Value| format!("{} {}", word(&it["kind"]), word(&it["id"]).replace(&id(""), ""));
        listed["held"].as_array().unwrap().iter().map(line).collect()
    }

    /// Each revision of a note as `ACTOR: TEXT`, oldest first.
    pub(super) fn history(&self, path: &str) -> Vec<String> {
        let (door, id) = (self.door(), id(path).parse().unwrap());
        let line = |entry: &soulfs_door::HistoryEntry| {
            let note = entry.revision.map(|revision| door.vault().read_revision(&id, &revision.into()).unwrap());
            format!("{}: {}", entry.actor, String::from_utf8(note.map(|it| it.bytes).unwrap_or_default()).unwrap())
        };
        door.vault().history(&id).unwrap().iter().rev().map(line).collect()
    }

    /// The request id of each batch, in order.
    pub(super) fn requests(&self) -> Vec<String> {
        let events = self.door().vault().events(&"ada".parse().unwrap(), 0).unwrap();
        events.map(|event| event.unwrap().request_id).collect()
    }

    /// Readers and editors both see `expected`, and the doctor has nothing to say.
    #[track_caller]
    pub(super) fn assert_sound(&self, expected: &Notes) {
        assert_eq!(&self.notes(), expected);
        assert_eq!(&self.files(), expected);
        let diagnosis = self.run(&["doctor", "--json"]).json();
        assert_eq!(diagnosis["warnings"], serde_json::json!([]));
    }

    /// Moves the WAL into the database and removes the side files, as any other SQLite program does.
    pub(super) fn close_database(&self) {
        self.sql("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        assert!(!self.store("state.db-wal").exists());
    }

    pub(super) fn sql(&self, statements: &str) -> rusqlite::Result<()> {
        rusqlite::Connection::open(self.store("state.db"))?.execute_batch(statements)
    }

    /// Makes the vault's mark one from an earlier boot.
    pub(super) fn reboot(&self) {
        let file = self.store("locks/vault.ada");
        let mark = text_of(&file);
        let boot = mark.split(' ').nth(1).unwrap();
        fs::write(file, mark.replace(boot, &"0".repeat(boot.len()))).unwrap();
    }
}

pub(super) fn word(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub(super) fn text_of(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}

/// Everything below `path` and `path` itself, each folder before what is in it.
pub(super) fn tree(path: &Path) -> Vec<PathBuf> {
    let below = fs::read_dir(path).into_iter().flatten().flat_map(|entry| tree(&entry.unwrap().path()));
    std::iter::once(path.to_owned()).chain(below).collect()
}

pub(super) fn files_below(dir: &Path) -> Vec<PathBuf> {
    tree(dir).into_iter().filter(|path| path.is_file()).collect()
}

pub(super) fn copy_tree(from: &Path, to: &Path) {
    for path in tree(from) {
        let copy = to.join(path.strip_prefix(from).unwrap());
        if path.is_dir() { fs::create_dir_all(copy) } else { fs::copy(&path, copy).map(drop) }.unwrap();
    }
}

/// A batch with every kind of change, which also empties one folder and makes another.
pub(super) const BATCH: &str = r#"{"changes": [
    {"op": "append", "id": "soul://ada/n.md", "text": "once\n"},
    {"op": "put", "id": "soul://ada/new/deep/note.md", "text": "new\n"},
    {"op": "move", "id": "soul://ada/projects/stale-readings.md", "to": "soul://ada/Projects/moved.md"},
    {"op": "delete", "id": "soul://ada/journal/2026-03-10.md"}]}"#;

/// What [`BATCH`] makes of `notes`.
pub(super) fn after_batch(notes: &Notes) -> Notes {
    let mut notes = notes.clone();
    notes.get_mut("n.md").unwrap().push_str("once\n");
    notes.insert("new/deep/note.md".into(), "new\n".into());
    let moved = notes.remove("projects/stale-readings.md").unwrap();
    notes.insert("Projects/moved.md".into(), moved);
    notes.remove("journal/2026-03-10.md").unwrap();
    notes
}
