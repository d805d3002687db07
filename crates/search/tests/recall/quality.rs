//! How often recall brings the right note, and how often it speaks up for nothing, on model-labelled prompts.
//!
//! Look only at the tuning set when changing the rule or a word list. With `--nocapture`, the tests print the figures
//! of `docs/search.md`, and the tuning set's mistakes.

use crate::support::Notes;

const TUNING_VAULTS: [(&str, &str); 5] = [
    ("shop", include_str!("tuning/shop.txt")),
    ("mixed", include_str!("tuning/mixed.txt")),
    ("diary", include_str!("../../../../tests/cli/search/diary.txt")),
    ("chats", include_str!("../../../../tests/cli/search/chats.txt")),
    ("turns", include_str!("../../../../tests/cli/search/turns.txt")),
];
const TUNING_UNRELATED: [&str; 2] = [include_str!("tuning/requests.txt"), include_str!("tuning/unrelated.txt")];
const HELD_OUT_VAULTS: [(&str, &str); 2] =
    [("sessions", include_str!("held-out/sessions.txt")), ("fleet", include_str!("held-out/fleet.txt"))];
const HELD_OUT_UNRELATED: [&str; 1] = [include_str!("held-out/unrelated.txt")];
/// The figures have one decimal place.
const ROUNDING: f64 = 0.05;

/// The notes of one vault, and the prompts that they bear on.
#[derive(Default)]
struct Collection {
    /// Paths and texts.
    notes: Vec<(String, String)>,
    /// Each with the path of its note.
    prompts: Vec<(String, String)>,
}

impl Collection {
    fn read(file: &str) -> Self {
        let mut collection = Self::default();
        for section in file.split("\n== ").skip(1) {
            let (head, body) = section.split_once('\n').unwrap();
            let (name, date) = head.split_once(" | ").unwrap_or((head, ""));
            let (path, mut text) = (format!("{name}.md"), format!("{date}\n"));
            for line in body.lines() {
                match line.strip_prefix("? ") {
                    Some(prompt) => collection.prompts.push((prompt.replace("\\n", "\n"), path.clone())),
                    None => text += &format!("{line}\n"),
                }
            }
            collection.notes.push((path, text));
        }
        collection
    }
}

/// The different prompts of some `files`, whose first lines say what they are.
fn prompts_of(files: &[&str]) -> Vec<String> {
    let lines = files.iter().flat_map(|file| file.lines().skip(1));
    let mut prompts: Vec<_> = lines.map(|line| line.replace("\\n", "\n")).collect();
    prompts.sort();
    prompts.dedup();
    prompts
}

/// How many prompts of how many.
#[derive(Clone, Copy)]
struct Tally {
    some: usize,
    all: usize,
}

impl Tally {
    fn pooled(tallies: &[Self]) -> Self {
        Self { some: tallies.iter().map(|tally| tally.some).sum(), all: tallies.iter().map(|tally| tally.all).sum() }
    }

    fn percent(self) -> f64 {
        100.0 * self.some as f64 / self.all as f64
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {} ({:.1}%)", self.some, self.all, self.percent())
    }
}

/// What recall did, with a tally for each vault.
#[derive(Default)]
struct Outcome {
    right_note: Vec<Tally>,
    spoke_up: Vec<Tally>,
    mistakes: Vec<String>,
}

impl Outcome {
    /// Puts each vault's own prompts to it, and all the unrelated ones.
    fn of(vaults: &[(&str, &str)], unrelated_files: &[&str]) -> Self {
        let unrelated = prompts_of(unrelated_files);
        let mut outcome = Self::default();
        for (name, file) in vaults {
            let collection = Collection::read(file);
            let notes = Notes::with(&collection.notes);
            let right_note = outcome.ask_related(&notes, &collection.prompts);
            let spoke_up = outcome.ask_unrelated(&notes, &unrelated);
            println!("{name}, {} notes: right note {right_note}, spoke up {spoke_up}", collection.notes.len());
            outcome.right_note.push(right_note);
            outcome.spoke_up.push(spoke_up);
        }
        let (right_note, spoke_up) = (Tally::pooled(&outcome.right_note), Tally::pooled(&outcome.spoke_up));
        println!("pooled: right note {right_note}, spoke up {spoke_up}");
        outcome
    }

    fn ask_related(&mut self, notes: &Notes, prompts: &[(String, String)]) -> Tally {
        let mut right_note = Tally { some: 0, all: prompts.len() };
        for (prompt, path) in prompts {
            let recalled = notes.recall(prompt);
            if recalled.contains(path) {
                right_note.some += 1;
            } else {
                self.mistakes.push(format!("missed {path} for {prompt:?}, and gave {recalled:?}"));
            }
        }
        right_note
    }

    fn ask_unrelated(&mut self, notes: &Notes, prompts: &[String]) -> Tally {
        let mut spoke_up = Tally { some: 0, all: prompts.len() };
        for prompt in prompts {
            let recalled = notes.recall(prompt);
            if !recalled.is_empty() {
                spoke_up.some += 1;
                self.mistakes.push(format!("gave {recalled:?} for {prompt:?}"));
            }
        }
        spoke_up
    }

    fn assert_no_worse_than(&self, figures: &Figures) {
        let right_note = Tally::pooled(&self.right_note).percent();
        let spoke_up = Tally::pooled(&self.spoke_up).percent();
        assert!(right_note >= figures.right_note - ROUNDING, "right note: {right_note}");
        assert!(spoke_up <= figures.spoke_up + ROUNDING, "spoke up: {spoke_up}");
        for tally in &self.right_note {
            assert!(tally.percent() >= figures.worst_right_note - ROUNDING, "right note in one vault: {tally}");
        }
        for tally in &self.spoke_up {
            assert!(tally.percent() <= figures.worst_spoke_up + ROUNDING, "spoke up in one vault: {tally}");
        }
    }
}

/// A row of the table in `docs/search.md`, in percent.
struct Figures {
    right_note: f64,
    worst_right_note: f64,
    spoke_up: f64,
    worst_spoke_up: f64,
}

#[test]
fn the_tuning_set_keeps_its_figures() {
    let outcome = Outcome::of(&TUNING_VAULTS, &TUNING_UNRELATED);
    println!("{}", outcome.mistakes.join("\n"));
    let figures = Figures { right_note: 89.1, worst_right_note: 83.6, spoke_up: 1.6, worst_spoke_up: 4.6 };
    outcome.assert_no_worse_than(&figures);
}

#[test]
fn the_held_out_set_keeps_its_figures() {
    let outcome = Outcome::of(&HELD_OUT_VAULTS, &HELD_OUT_UNRELATED);
    let figures = Figures { right_note: 91.5, worst_right_note: 87.7, spoke_up: 2.2, worst_spoke_up: 2.9 };
    outcome.assert_no_worse_than(&figures);
}

/// The pages change, so the limit has some room.
#[test]
fn the_manual_as_a_vault_speaks_up_for_at_most_a_tenth() {
    let mut pages = Vec::new();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap().to_owned();
        // The page on search quotes prompts as its examples.
        if name.ends_with(".md") && name != "search.md" {
            pages.push((name, std::fs::read_to_string(&path).unwrap()));
        }
    }
    let spoke_up = Outcome::default().ask_unrelated(&Notes::with(&pages), &prompts_of(&TUNING_UNRELATED));
    println!("docs, {} notes: spoke up {spoke_up}", pages.len());
    assert!(spoke_up.percent() <= 10.0, "{spoke_up}");
}
