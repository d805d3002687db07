//! The notes' side of the soak. Each line is unique, so the model is the set of lines that each note must have.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::OpenOptions;
use std::io::Write;
use std::sync::Mutex;

use fastrand::Rng;

use super::killer::Killer;
use crate::fixtures::files_below;
use crate::harness::user::User;

/// The notes that all agents of both homes write.
const SHARED: [&str; 3] = ["soak-a.md", "soak-b.md", "soak-c.md"];

#[derive(Default)]
pub(super) struct NotesModel {
    /// By note.
    lines: BTreeMap<String, BTreeSet<String>>,
    /// The lines, each with its note, that both homes had at the last check and that an agent may remove.
    settled: Vec<(String, String)>,
    written: usize,
}

impl NotesModel {
    fn new_line(&mut self, note: &str) -> String {
        self.written += 1;
        let line = format!("- Line {}.", self.written);
        self.lines.entry(note.to_owned()).or_default().insert(line.clone());
        line
    }

    /// Takes out some line that both homes have, and gives its note and itself.
    fn take_line(&mut self, random: &mut Rng) -> Option<(String, String)> {
        let place = random.choice(0..self.settled.len())?;
        let (note, line) = self.settled.swap_remove(place);
        self.lines.get_mut(&note).unwrap().remove(&line);
        Some((note, line))
    }

    pub(super) fn count(&self) -> usize {
        self.lines.values().map(BTreeSet::len).sum()
    }

    pub(super) fn check(&mut self, user: &User) {
        self.settled.clear();
        for (note, expected) in &self.lines {
            let text = user.line(&format!("read soul://ada/{note}")).ok();
            let mut counts = BTreeMap::from_iter(expected.iter().map(|line| (line.as_str(), -1)));
            text.lines().for_each(|line| *counts.entry(line).or_default() += 1);
            counts.retain(|_, surplus| *surplus != 0);
            assert!(counts.is_empty(), "in {note} of {}, too many or too few of: {counts:?}", user.home().display());
            if SHARED.contains(&note.as_str()) {
                let plain_lines = expected.iter().filter(|line| line.starts_with("- Line"));
                self.settled.extend(plain_lines.map(|line| (note.clone(), line.clone())));
            }
        }
    }
}

/// Adds or removes a line, with a request id so that it can be repeated.
pub(super) fn agent_writes(user: &User, agent: &str, model: &Mutex<NotesModel>, killer: &Killer, random: &mut Rng) {
    let request = format!("--actor {agent} --request-id r{}", random.u64(..));
    let removal = if random.u8(..3) == 0 { model.lock().unwrap().take_line(random) } else { None };
    if let Some((note, line)) = removal {
        let edit = || {
            let mut command = user.command_with_git(&format!("edit soul://ada/{note} {request}"));
            command.args([format!("--old={line}\n"), "--new=".to_owned()]);
            command
        };
        killer.finish(edit, "", random).ok();
        return;
    }
    let note = random.choice(SHARED).unwrap();
    let line = model.lock().unwrap().new_line(note);
    let append = || user.command_with_git(&format!("append soul://ada/{note} {request}"));
    killer.finish(append, &format!("{line}\n"), random).ok();
}

/// Adds a line to a file in the store's folder, behind soulfs's back.
pub(super) fn person_types(user: &User, place: usize, model: &Mutex<NotesModel>) {
    let note = format!("by-hand-{place}.md");
    let line = model.lock().unwrap().new_line(&note);
    let path = user.path(&format!("home/store/notes/ada/{note}"));
    let mut file = OpenOptions::new().create(true).append(true).open(path).unwrap();
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
}

/// What is typed just after a writer of the same note was killed cannot be told from debris, and waits for the owner.
pub(super) fn accept_held_typing(user: &User) {
    let listed = user.line("held list --json").json();
    for held in listed["held"].as_array().unwrap() {
        let (id, reason) = (held["id"].as_str().unwrap(), held["reason"].as_str().unwrap());
        assert!(id.contains("/by-hand-") && reason.contains("debris"), "{held}");
        println!("{id} was held");
        user.run(&["held", "accept", id]).ok();
    }
}

/// Gives both homes a line with a text that is to be erased, and gives that text.
pub(super) fn plant_secret(users: &[User], model: &Mutex<NotesModel>, round: usize) -> String {
    let secret = format!("the-word-of-round-{round}-is-kale");
    users[0].feed(&["append", &format!("soul://ada/{}", SHARED[0])], format!("- Round {round}: {secret}\n")).ok();
    for user in users {
        user.syncing("sync").ok();
    }
    let erased = format!("- Round {round}: (redacted)");
    model.lock().unwrap().lines.entry(SHARED[0].to_owned()).or_default().insert(erased);
    secret
}

/// The text is in no note of either home, and in no commit of theirs or of the remote.
pub(super) fn check_erased(users: &[User], secret: &str) {
    let commits_with_it = format!("log --all --format=%H -S{secret}");
    assert_eq!(users[0].git_in("remote.git", &commits_with_it), "");
    for user in users {
        user.line("seal").ok();
        assert_eq!(user.git_in("home/store/history.git", &commits_with_it), "");
        for (path, bytes) in files_below(&user.path("home/store/notes")) {
            assert!(!String::from_utf8_lossy(&bytes).contains(secret), "{path}");
        }
    }
}
