//! How often recall brings the right note, and how often it speaks up for nothing, on model-labelled prompts.
//!
//! Every second prompt is held out: look only at the others when changing the rule or a word list.

use crate::support::{Notes, about};

const COLLECTIONS: [(&str, &str); 4] = [
    ("shop", include_str!("shop.txt")),
    ("diary", include_str!("../../../../tests/cli/search/diary.txt")),
    ("chats", include_str!("../../../../tests/cli/search/chats.txt")),
    ("turns", include_str!("../../../../tests/cli/search/turns.txt")),
];
const HALVES: [&str; 2] = ["tuning", "held out"];
const TINY_VAULT: usize = 5;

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

/// For each half, how many of how many.
#[derive(Default)]
struct Tally([(u32, u32); 2]);

impl Tally {
    fn count(&mut self, half: usize, is_so: bool) {
        self.0[half].0 += u32::from(is_so);
        self.0[half].1 += 1;
    }

    /// Prints the counts, and gives each half's share.
    fn report(&self, what: &str) -> [f64; 2] {
        for (half, (some, all)) in HALVES.iter().zip(self.0) {
            println!("{what}, {half}: {some} of {all}");
        }
        self.0.map(|(some, all)| f64::from(some) / f64::from(all))
    }
}

/// The half that the `nth` prompt is in. The order turns at every fourth, so that no note's first prompts are all in
/// one.
fn half_of(nth: usize) -> usize {
    (nth + nth / 4) % 2
}

/// With `--nocapture`, it prints the figures of `docs/search.md`.
#[test]
fn a_related_prompt_brings_its_note() {
    let mut overall = Tally::default();
    for (name, file) in COLLECTIONS {
        let (collection, mut tally) = (Collection::read(file), Tally::default());
        let notes = Notes::with(&collection.notes);
        for (nth, (prompt, path)) in collection.prompts.iter().enumerate() {
            let recalled = notes.paths(about(prompt));
            let is_right = recalled.contains(path);
            if !is_right && half_of(nth) == 0 {
                println!("  missed {path} for {prompt:?}, and gave {recalled:?}");
            }
            tally.count(half_of(nth), is_right);
            overall.count(half_of(nth), is_right);
        }
        tally.report(&format!("right note in {name}"));
    }
    let shares = overall.report("right note");
    assert!(shares.iter().all(|share| *share >= 0.87), "{shares:?}");
}

#[test]
fn an_unrelated_prompt_brings_nothing() {
    let collections = COLLECTIONS.map(|(_, file)| Collection::read(file).notes);
    let (all, tiny) = (collections.concat(), collections[0][..TINY_VAULT].to_vec());
    let vaults = COLLECTIONS.iter().map(|(name, _)| *name).zip(collections);
    let mut overall = Tally::default();
    for (name, notes) in vaults.chain([("all", all), ("tiny", tiny)]) {
        let (notes, mut tally) = (Notes::with(&notes), Tally::default());
        for (nth, prompt) in include_str!("unrelated.txt").lines().skip(1).enumerate() {
            let recalled = notes.paths(about(&prompt.replace("\\n", "\n")));
            if !recalled.is_empty() && half_of(nth) == 0 {
                println!("  gave {recalled:?} for {prompt:?}");
            }
            tally.count(half_of(nth), !recalled.is_empty());
            overall.count(half_of(nth), !recalled.is_empty());
        }
        // One prompt is nearly 1% of a half, so a single vault has more leeway than all together.
        let shares = tally.report(&format!("spoke up in {name}"));
        assert!(shares.iter().all(|share| *share <= 0.05), "{name}: {shares:?}");
    }
    let shares = overall.report("spoke up");
    assert!(shares.iter().all(|share| *share <= 0.03), "{shares:?}");
}
