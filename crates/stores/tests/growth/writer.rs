//! Seeded changes to one note, and the checks that hold on every store.

use std::sync::Arc;

use fastrand::Rng;
use soulfs_vault::storage::Storage;
use soulfs_vault::{Change, Expect, NoteId, Request, Revision, Vault, VaultOptions};

/// Changes a note, and remembers each revision.
pub(crate) struct Writer {
    storage: Arc<dyn Storage>,
    pub(crate) vault: Vault,
    pub(crate) id: NoteId,
    random: Rng,
    lines: Vec<String>,
    /// The batch, the path and the revision of each write.
    written: Vec<(u64, NoteId, Revision)>,
}

impl Writer {
    /// Starts a note with this many lines of about 70 bytes.
    pub(crate) fn new(storage: Arc<dyn Storage>, lines: usize) -> Self {
        let vault = Vault::new(Arc::clone(&storage), VaultOptions::default());
        let id = NoteId::new("soul://desk/log.md").unwrap();
        vault.create_vault(id.vault()).unwrap();
        let mut writer = Self { storage, vault, id, random: Rng::with_seed(7), lines: Vec::new(), written: Vec::new() };
        writer.replace(lines);
        writer
    }

    fn new_line(&mut self) -> String {
        let letters: String = (0..self.random.usize(40..100)).map(|_| self.random.lowercase()).collect();
        format!("- {letters}\n")
    }

    fn apply(&mut self, change: Change) {
        let receipt = self.vault.write_batch(&Request::new("kim").unwrap(), &[change]).unwrap();
        self.written.push((receipt.seq.unwrap(), self.id.clone(), Revision::of(self.lines.concat().as_bytes())));
    }

    fn put(&mut self) {
        self.apply(Change::put(self.id.clone(), self.lines.concat()).expecting(Expect::Any));
    }

    pub(crate) fn append(&mut self) {
        let line = self.new_line();
        self.lines.push(line.clone());
        self.apply(Change::append(self.id.clone(), line));
    }

    /// Replaces one line, anywhere.
    pub(crate) fn edit(&mut self) {
        let (place, new) = (self.random.usize(..self.lines.len()), self.new_line());
        let old = std::mem::replace(&mut self.lines[place], new.clone());
        self.apply(Change::edit(self.id.clone(), old, new));
    }

    /// Writes the whole note again, with a new first and last line and two lines exchanged.
    pub(crate) fn rewrite(&mut self) {
        let last = self.lines.len() - 1;
        self.lines[0] = self.new_line();
        self.lines[last] = self.new_line();
        self.lines.swap(self.random.usize(..last), self.random.usize(..last));
        self.put();
    }

    /// Writes a text that has nothing of the old one.
    fn replace(&mut self, lines: usize) {
        self.lines = (0..lines).map(|_| self.new_line()).collect();
        self.put();
    }

    /// Makes `count` changes of every kind, among them moves, deletions and returns to an earlier text.
    pub(crate) fn wander(&mut self, count: usize) {
        let mut earlier = self.lines.clone();
        for turn in 0..count {
            match self.random.usize(..60) {
                0 => {
                    let lines = self.random.usize(2..200);
                    self.replace(lines);
                }
                1 => {
                    let to = self.id.vault().note(&format!("moved/{turn}.md")).unwrap();
                    let from = std::mem::replace(&mut self.id, to.clone());
                    self.apply(Change::rename(from, to));
                }
                2 => {
                    self.vault.write_batch(&Request::new("kim").unwrap(), &[Change::delete(self.id.clone())]).unwrap();
                    self.put();
                }
                3..=8 => {
                    std::mem::swap(&mut self.lines, &mut earlier);
                    self.put();
                }
                9..=11 => earlier.clone_from(&self.lines),
                12..=22 => self.seal(),
                23..=32 => self.edit(),
                33..=40 => self.rewrite(),
                _ => self.append(),
            }
        }
    }

    pub(crate) fn seal(&self) {
        self.vault.seal(None).unwrap();
    }

    /// Checks that each revision reads back as it was written.
    pub(crate) fn assert_reads_back(&self) {
        assert_eq!(self.vault.read(&self.id).unwrap().bytes, self.lines.concat().as_bytes());
        let snapshot = self.storage.snapshot().unwrap();
        for (seq, id, revision) in &self.written {
            let bytes = snapshot.read_version(id.vault(), id.path(), *seq).unwrap();
            assert_eq!(Revision::of(&bytes), *revision, "batch {seq}");
        }
    }

    /// Checks that ten times the appends take at most twelve times the `room`.
    pub(crate) fn assert_appends_are_linear(&mut self, room: impl Fn() -> u64) {
        let [few, many] = [110, 990].map(|more| {
            (0..more).for_each(|_| self.append());
            self.seal();
            room()
        });
        assert!(many <= 12 * few, "{few} bytes, and then {many}");
        self.assert_reads_back();
    }

    /// Checks that each kind of small change to a note of 500 lines adds under a tenth of it to the `room`.
    pub(crate) fn assert_small_changes_take_little(&mut self, room: impl Fn() -> u64) {
        const CHANGES: u64 = 40;
        for change in [Self::append, Self::edit, Self::rewrite] {
            let before = room();
            for _ in 0..CHANGES {
                change(self);
                self.seal();
            }
            let each = room().saturating_sub(before) / CHANGES;
            assert!(each < self.lines.concat().len() as u64 / 10, "{each} bytes a change");
        }
        self.assert_reads_back();
    }
}
