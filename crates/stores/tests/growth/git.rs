//! The git history of the delta store.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use soulfs_stores::DeltaStore;
use soulfs_vault::Warnings;
use tempfile::TempDir;

use crate::writer::Writer;

struct Store {
    delta: Arc<DeltaStore>,
    dir: TempDir,
}

impl Store {
    fn with_note(lines: usize) -> (Self, Writer) {
        let dir = TempDir::new().unwrap();
        DeltaStore::create(dir.path()).unwrap();
        // A merge that fails only warns.
        let warnings = Warnings::new(|warning| panic!("{warning}"));
        let delta = Arc::new(DeltaStore::open(dir.path(), warnings).unwrap());
        let writer = Writer::new(delta.clone(), lines);
        writer.seal();
        (Self { delta, dir }, writer)
    }

    fn pack_files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.dir.path().join("history.git/objects/pack")).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    fn room(&self) -> u64 {
        self.pack_files().iter().map(|file| fs::metadata(file).unwrap().len()).sum()
    }

    fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        let output = git.current_dir(self.dir.path().join("history.git")).args(args).stdin(Stdio::null()).output();
        let output = output.unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Has both git and the store check everything, and gives the length of the longest chain of patches.
    fn check(&self) -> usize {
        assert!(self.delta.verify().unwrap().is_empty());
        assert_eq!(self.git(&["fsck", "--strict", "--full"]), "");
        let is_pack = |file: &&PathBuf| file.extension().is_some_and(|extension| extension == "pack");
        let report = |pack: &PathBuf| self.git(&["verify-pack", "--stat-only", pack.to_str().unwrap()]);
        let reports: String = self.pack_files().iter().filter(is_pack).map(report).collect();
        let length = |line: &str| line.strip_prefix("chain length = ")?.split_once(':')?.0.parse().ok();
        reports.lines().filter_map(length).max().unwrap_or(0)
    }

    /// Has git replace the packs by one of soulfs's own name, in which every object is whole.
    fn store_every_revision_whole(&self) {
        let old = self.pack_files();
        self.git(&["pack-objects", "--all", "--window=0", "--no-reuse-delta", "objects/pack/pack-soulfs"]);
        old.iter().map(Path::new).for_each(|file| fs::remove_file(file).unwrap());
    }
}

#[test]
#[ignore = "needs git"]
fn appends_take_linear_room_and_little_more_than_git_packs_them_in() {
    let (store, mut writer) = Store::with_note(0);
    writer.assert_appends_are_linear(|| store.room());
    assert!(store.check() <= 3 * 31);
    let own = store.room();
    store.git(&["repack", "-a", "-d", "-F"]);
    assert!(own <= 3 * store.room(), "{own} bytes, and git needs {}", store.room());
    writer.append();
    writer.seal();
    writer.assert_reads_back();
}

#[test]
#[ignore = "needs git"]
fn small_changes_take_little_room_even_if_each_is_sealed() {
    let (store, mut writer) = Store::with_note(500);
    writer.assert_small_changes_take_little(|| store.room());
    assert!(store.check() <= 2 * 31);
}

#[test]
#[ignore = "needs git"]
fn every_revision_survives_moves_deletions_returns_and_merges() {
    let (store, mut writer) = Store::with_note(100);
    writer.wander(600);
    writer.seal();
    writer.assert_reads_back();
    assert!(store.check() > 0);
}

#[test]
#[ignore = "needs git"]
fn a_repair_shrinks_a_history_of_whole_revisions_once() {
    let (store, mut writer) = Store::with_note(300);
    (0..100).for_each(|_| writer.append());
    writer.seal();
    let (packed, tip) = (store.room(), store.git(&["rev-parse", "HEAD"]));
    store.store_every_revision_whole();
    assert!(store.room() > 10 * packed);

    assert_eq!(store.delta.repair().unwrap().report.len(), 1);
    assert!(store.room() < 2 * packed, "{} bytes, and {packed} at first", store.room());
    assert_eq!(store.git(&["rev-parse", "HEAD"]), tip);
    store.check();
    writer.assert_reads_back();
    assert!(store.delta.repair().unwrap().report.is_empty());
}

#[test]
fn a_merge_that_was_killed_before_it_removed_its_parts_loses_nothing() {
    let (store, mut writer) = Store::with_note(500);
    for _ in 0..6 {
        let parts: Vec<_> = store.pack_files().into_iter().map(|file| (fs::read(&file).unwrap(), file)).collect();
        writer.append();
        writer.seal();
        assert!(parts.iter().all(|(_, file)| !file.exists()));
        parts.iter().for_each(|(bytes, file)| fs::write(file, bytes).unwrap());
    }
    writer.append();
    writer.seal();
    assert_eq!(store.pack_files().len(), 2);
    assert!(store.delta.verify().unwrap().is_empty());
    writer.assert_reads_back();
}

#[test]
#[ignore = "needs git"]
fn a_history_that_is_rebuilt_from_the_old_one_is_as_small() {
    let (store, mut writer) = Store::with_note(300);
    (0..100).for_each(|_| writer.append());
    writer.seal();
    let room = store.room();
    fs::write(store.dir.path().join("history.git/HEAD"), "damaged").unwrap();
    store.delta.repair().unwrap();
    assert!(store.room() < 2 * room);
    store.check();
    writer.assert_reads_back();
}
