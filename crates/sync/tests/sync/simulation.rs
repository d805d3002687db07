//! Seeded histories of a few machines that write, sync, are killed and are copied. Each line is a word of its own, so the
//! end can be checked against what was done to it.
//!
//! `SYNC_HISTORIES` is how many to run for each kind of peer, and `SYNC_SEED` the first seed.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashSet};
use std::fs;

use fastrand::Rng;
use soulfs_sync::{Answer, Blob, Outgoing, Peer, PeerLog};
use soulfs_vault::replica::RedactionNotice;
use soulfs_vault::{Change, ClashKind, Expect, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::on_each_peer;
use crate::world::{Kind, Machine, World, ada, id};

on_each_peer!(every_history_converges);

/// Few, so that machines meet in them.
const PATHS: [&str; 8] = ["a.md", "A.md", "b.md", "c.md", "x/d.md", "X/e.md", "x/a.md", "c.md/f.md"];

/// The seeds of histories that have shown a fault. They are run with any others.
const ONCE_FAILED: [u64; 6] = [398, 591, 2401, 2727, 4684, 10_213];

/// A peer that is reached by a process which dies at one of its steps. Another machine may sync just before its push.
struct Doomed<'a> {
    peer: Box<dyn Peer>,
    steps_left: Cell<u32>,
    rival: RefCell<Option<Box<dyn FnOnce() + 'a>>>,
}

impl Doomed<'_> {
    fn step(&self) -> Result<()> {
        self.steps_left.set(self.steps_left.get().saturating_sub(1));
        if self.is_dead() { Err(Error::new(ErrorCode::BackendUnavailable, "killed", "")) } else { Ok(()) }
    }

    fn is_dead(&self) -> bool {
        self.steps_left.get() == 0
    }
}

impl Peer for Doomed<'_> {
    fn fetch(&self) -> Result<()> {
        self.step().and_then(|()| self.peer.fetch())
    }

    fn vaults(&self) -> Result<Vec<VaultName>> {
        self.peer.vaults()
    }

    fn is_folder(&self) -> bool {
        self.peer.is_folder()
    }

    fn log(&self, vault: &VaultName, cursor: &str) -> Result<Option<PeerLog>> {
        let log = self.peer.log(vault, cursor)?;
        self.step().map(|()| log)
    }

    fn read(&self, vault: &VaultName, blobs: &[&Blob]) -> Result<Vec<Vec<u8>>> {
        self.step().and_then(|()| self.peer.read(vault, blobs))
    }

    /// What it has given out before it dies does land.
    fn push(
        &self,
        vault: &VaultName,
        head: &str,
        next: &mut dyn FnMut() -> Result<Option<Outgoing>>,
    ) -> Result<Option<String>> {
        self.step()?;
        self.rival.take().into_iter().for_each(|sync| sync());
        let mut first = next()?;
        let head = self.peer.push(vault, head, &mut || match first.take() {
            None if self.step().is_err() => Ok(None),
            None => next().or_else(|error| if self.is_dead() { Ok(None) } else { Err(error) }),
            first => Ok(first),
        })?;
        self.step().map(|()| head)
    }

    fn forget_until(&self, vault: &VaultName, cursor: &str) -> Result<()> {
        if self.is_dead() { Ok(()) } else { self.peer.forget_until(vault, cursor) }
    }

    fn redactions(&self) -> Result<Vec<RedactionNotice>> {
        Ok(Vec::new())
    }

    fn erase(&self, notice: &RedactionNotice) -> Result<bool> {
        self.peer.erase(notice)
    }
}

struct History {
    random: Rng,
    world: World,
    machines: Vec<Machine>,
    written: usize,
    /// The lines that someone has removed or replaced.
    removed: HashSet<String>,
    /// The lines of notes that someone has deleted. They stay if another machine has changed that note meanwhile.
    of_deleted_notes: HashSet<String>,
    /// The lines of each note as someone found it when about to change it.
    versions: Vec<Vec<String>>,
    /// The lines of notes that someone has renamed.
    of_moved_notes: HashSet<String>,
    story: Vec<String>,
}

impl History {
    fn new_line(&mut self) -> String {
        self.written += 1;
        format!("w{}", self.written)
    }

    fn write(&mut self, place: usize) {
        let notes = Vec::from_iter(self.machines[place].texts());
        let any_path = PATHS[self.random.usize(..PATHS.len())];
        let Some((path, text)) = self.random.choice(notes).filter(|_| self.random.u8(..8) > 0) else {
            let line = self.new_line();
            let is_written =
                self.apply(place, format!("create {any_path} {line}"), Change::put(id(any_path), format!("{line}\n")));
            self.removed.extend((!is_written).then_some(line));
            return;
        };
        let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
        self.versions.push(lines.clone());
        let some_line = self.random.usize(..lines.len().max(1));
        match self.random.u8(..20) {
            0 => {
                self.of_deleted_notes.extend(lines);
                self.apply(place, format!("delete {path}"), Change::delete(id(&path)));
                return;
            }
            1..3 => {
                self.of_moved_notes.extend(lines);
                self.apply(place, format!("move {path} {any_path}"), Change::rename(id(&path), id(any_path)));
                return;
            }
            3..6 if !lines.is_empty() => drop(self.removed.insert(lines.remove(some_line))),
            6..9 if !lines.is_empty() => {
                let line = self.new_line();
                self.removed.insert(std::mem::replace(&mut lines[some_line], line));
            }
            9 if !lines.is_empty() => {
                let line = lines.remove(some_line);
                lines.insert(self.random.usize(..=lines.len()), line);
            }
            10..13 => lines.insert(some_line, self.new_line()),
            _ => {
                let line = self.new_line();
                assert!(self.apply(
                    place,
                    format!("append {path} {line}"),
                    Change::append(id(&path), format!("{line}\n"))
                ));
                return;
            }
        }
        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        assert!(self.apply(
            place,
            format!("put {path} {lines:?}"),
            Change::put(id(&path), text).expecting(Expect::Any)
        ));
    }

    /// Says whether the machine has taken the change, which it does not where the name is in use.
    fn apply(&mut self, place: usize, words: String, change: Change) -> bool {
        let is_written = self.machines[place].try_write(&[change]).is_ok();
        self.story.extend(is_written.then(|| format!("{place}: {words}")));
        is_written
    }

    fn sync(&mut self, place: usize) {
        let steps = if self.random.u8(..3) == 0 { self.random.u32(1..12) } else { u32::MAX };
        let rival = Some(self.random.usize(..4 * self.machines.len()))
            .filter(|&rival| rival < self.machines.len() && rival != place);
        let (machine, world) = (&self.machines[place], &self.world);
        let rivals_sync = rival
            .map(|rival| &self.machines[rival])
            .map(|rival| Box::new(move || world.try_sync(rival, Some(Answer::Accept)).unwrap()) as Box<dyn FnOnce()>);
        let peer =
            Doomed { peer: world.peer_of(machine), steps_left: Cell::new(steps), rival: RefCell::new(rivals_sync) };
        let state_file = machine.dir.join("state.json");
        let state = fs::read(&state_file).unwrap_or_default();
        let outcome = machine.sync_with(&peer, Some(Answer::Accept));
        let is_dead = peer.is_dead();
        drop(peer);
        self.story
            .push(format!("{place}: sync, killed {is_dead} at {steps}, rival {rival:?} -> {:?}", machine.texts()));
        if is_dead {
            fs::write(state_file, state).unwrap();
        } else {
            outcome.unwrap_or_else(|error| panic!("{error}\n{}", self.story.join("\n")));
        }
    }

    fn run(&mut self) -> std::result::Result<(), String> {
        for _ in 0..self.random.usize(10..40) {
            let place = self.random.usize(..self.machines.len());
            match self.random.u8(..60) {
                0 if self.machines.len() < 5 && self.world.kind != Kind::Folder => {
                    let name = self.machines.len().to_string();
                    self.story.push(format!("{name}: a copy of {place}"));
                    self.machines.push(self.world.copy_of(&self.machines[place], &name));
                }
                0..24 => self.sync(place),
                _ => self.write(place),
            }
        }
        for machine in [&self.machines; 3].into_iter().flatten() {
            self.world.try_sync(machine, Some(Answer::Accept)).map_err(|error| error.to_string())?;
            let texts = format!("{:?}", machine.texts());
            if !self.story.last().is_some_and(|last| last.ends_with(&texts)) {
                self.story.push(format!("{}: last syncs -> {texts}", machine.name));
            }
        }
        self.check()
    }

    fn check(&self) -> std::result::Result<(), String> {
        let first = &self.machines[0];
        for machine in &self.machines {
            if machine.everything() != first.everything() {
                return Err(format!("{} differs", machine.name));
            }
            let ids: Vec<_> = machine.notes.events(&ada(), 0).unwrap().map(|event| event.unwrap().batch_id).collect();
            if BTreeSet::from_iter(&ids).len() != ids.len() {
                return Err(format!("{} has a batch twice", machine.name));
            }
        }
        let texts = first.texts();
        let has_kept_a_note = first.clashes().iter().any(|(_, kind)| *kind == ClashKind::Deleted);
        let has_clashes = !first.clashes().is_empty();
        let is_guessed = has_kept_a_note && self.world.kind == Kind::Folder;
        let last_versions = texts.values().map(|text| text.lines().map(str::to_owned).collect());
        let versions = Vec::from_iter(self.versions.iter().cloned().chain(last_versions));
        let [near_a_move, near_a_deletion] =
            [&self.of_moved_notes, &self.of_deleted_notes].map(|lines| of_the_same_notes(lines, &versions));
        for line in (1..=self.written).map(|number| format!("w{number}")) {
            let count = texts.values().flat_map(|text| text.lines()).filter(|other| *other == line).count();
            let may_look_new = self.world.kind == Kind::Folder && near_a_move.contains(&line);
            let allowed = match (self.removed.contains(&line), self.of_deleted_notes.contains(&line)) {
                // A folder tells no history. A note that was renamed and rewritten looks deleted, and if it was also
                // changed elsewhere, both stay.
                (false, false) if is_guessed => 1..=usize::MAX,
                _ if is_guessed => 0..=usize::MAX,
                (false, false) => 1..=1,
                (false, true) if has_kept_a_note => 0..=1,
                // A change or a deletion under the old name then misses the renamed note.
                _ if may_look_new && (has_clashes || near_a_deletion.contains(&line)) => 0..=1,
                _ => 0..=0,
            };
            if !allowed.contains(&count) {
                return Err(format!("{line} is there {count} times"));
            }
        }
        Ok(())
    }
}

/// `lines`, and all others that any version of their notes has had.
fn of_the_same_notes(lines: &HashSet<String>, versions: &[Vec<String>]) -> HashSet<String> {
    let related = versions.iter().filter(|version| version.iter().any(|line| lines.contains(line)));
    let more: HashSet<_> = related.flatten().chain(lines).cloned().collect();
    if more.len() == lines.len() { more } else { of_the_same_notes(&more, versions) }
}

fn every_history_converges(kind: Kind) {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let (first, count) = (setting("SYNC_SEED").unwrap_or(0), setting("SYNC_HISTORIES").unwrap_or(25));
    let mut failures = Vec::new();
    for seed in (first..first + count).chain(ONCE_FAILED) {
        let (mut random, world) = (Rng::with_seed(seed), World::new(kind));
        let machines = (0..random.usize(2..=5)).map(|number| world.machine(&number.to_string())).collect();
        let (removed, of_deleted_notes, of_moved_notes, versions) = Default::default();
        let mut history = History {
            random,
            world,
            machines,
            written: 0,
            removed,
            of_deleted_notes,
            of_moved_notes,
            versions,
            story: Vec::new(),
        };
        failures
            .extend(history.run().err().map(|why| (history.story.len(), format!("seed {seed}: {why}"), history.story)));
    }
    failures.sort();
    let all = Vec::from_iter(failures.iter().map(|(_, why, _)| why));
    let shortest = failures.iter().take(2).map(|(_, why, story)| format!("{why}\n{}\n\n", story.join("\n")));
    assert!(failures.is_empty(), "{}{} of {count}: {all:?}", String::from_iter(shortest), all.len());
}
