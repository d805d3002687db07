//! Seeded runs of two agents and a person, against a model that knows who added each line.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use soulfs_changes::{CallEnd, OUTSIDE, UndoChoice};
use soulfs_gate::{Action, Verdict};

use crate::desk::{A, B, Begun, Desk, ENDED, by, shell};

const FILES: [&str; 3] = ["a", "b", "d/c"];

struct Run {
    desk: Desk,
    random: fastrand::Rng,
    /// Who added each line.
    authors: BTreeMap<String, &'static str>,
    /// For each agent and file, whether someone else has added a line since it last read that.
    unseen: BTreeSet<(&'static str, &'static str)>,
    /// The commands that are under way.
    open: BTreeMap<&'static str, Begun>,
}

impl Run {
    fn add_line(&mut self, author: &'static str, file: &'static str) {
        let line = format!("line {} of {author}", self.authors.len());
        let mut lines: Vec<_> = self.desk.read(file).lines().map(str::to_owned).collect();
        lines.insert(self.random.usize(..=lines.len()), line.clone());
        fs::write(self.desk.root.join(file), lines.join("\n") + "\n").unwrap();
        self.authors.insert(line, author);
        self.unseen.extend([A, B].into_iter().filter(|other| *other != author).map(|other| (other, file)));
    }

    fn act(&mut self) {
        let (actor, file) = ([A, B][self.random.usize(..2)], FILES[self.random.usize(..FILES.len())]);
        match self.random.usize(..8) {
            // What a person does while a command runs cannot be told from that command's work.
            0 if self.open.is_empty() => self.add_line(OUTSIDE, file),
            1 if self.open.contains_key(actor) => self.desk.end(&self.open.remove(actor).unwrap(), &ENDED),
            1 | 2 if !self.open.contains_key(actor) => {
                drop(self.open.insert(actor, self.desk.begin(actor, shell("make"))))
            }
            2 | 3 if self.open.contains_key(actor) => self.add_line(actor, file),
            4 => {
                let edit = self.desk.begin(actor, Action::Edit(file.into()));
                self.add_line(actor, file);
                self.desk.end(&edit, &CallEnd::OWN_TOOL);
                self.desk.end_batch(&edit);
            }
            5 => {
                self.desk.calls(actor, Action::Read(file.into()), "");
                self.unseen.remove(&(actor, file));
            }
            6 if self.open.is_empty() && self.unseen.contains(&(actor, file)) => {
                assert_eq!(self.desk.tries(actor, Action::Write(file.into())).verdict, Verdict::Deny);
            }
            7 => drop(self.desk.steps()),
            _ => {}
        }
    }

    /// Each line is in exactly one step, which is its author's or says that it may be. Gives those of certain steps.
    fn check_steps(&self) -> BTreeSet<String> {
        let (mut found, mut certain) = (Vec::new(), BTreeSet::new());
        for step in self.desk.steps() {
            let diffs: String =
                self.desk.history("").diffs_of(step.id, 99).unwrap().into_iter().map(|it| it.diff).collect();
            for line in diffs.lines().filter_map(|line| line.strip_prefix('+')).filter(|line| line.starts_with("line"))
            {
                let is_right = if step.doubt.is_some() {
                    step.is_by(self.authors[line])
                } else {
                    step.actor == self.authors[line]
                };
                assert!(is_right, "{line} is in {step:?}");
                found.push(line.to_owned());
                certain.extend(step.doubt.is_none().then(|| line.to_owned()));
            }
        }
        found.sort();
        found.dedup();
        assert!(found.iter().eq(self.authors.keys()));
        certain
    }

    fn lines(&self) -> Vec<String> {
        FILES.iter().flat_map(|file| Vec::from_iter(self.desk.read(file).lines().map(str::to_owned))).collect()
    }
}

#[test]
fn no_change_is_lost_or_credited_to_the_wrong_actor_and_an_undo_takes_just_one_actors_lines() {
    let seeds = std::env::var("CHANGES_SEEDS").map_or(30, |count| count.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let desk = Desk::new("mkdir d; for f in a b d/c; do seq 4 | sed \"s|^|$f |\" > $f; done");
        let random = fastrand::Rng::with_seed(seed);
        let mut run = Run { desk, random, authors: BTreeMap::new(), unseen: BTreeSet::new(), open: BTreeMap::new() };
        (0..60).for_each(|_| run.act());
        std::mem::take(&mut run.open).values().for_each(|call| run.desk.end(call, &ENDED));
        let (certain, mut expected, whole) = (run.check_steps(), run.lines(), run.desk.tree());
        if !run.desk.steps().iter().any(|step| step.is_by(A)) {
            continue;
        }
        let undone = run.desk.undo(&by(A)).unwrap();
        expected.retain(|line| !(certain.contains(line) && run.authors[line] == A));
        assert_eq!(run.lines(), expected);
        if let Some(id) = undone.step {
            run.desk.undo(&UndoChoice { step: Some(id), ..UndoChoice::default() }).unwrap();
            assert_eq!(run.desk.tree(), whole);
        }
    }
}
