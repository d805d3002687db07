//! One spelling: the fixed rule for names that two machines have made to clash.
//!
//! A folder gets the spelling that sorts first. Of two notes with one name, the peer's keeps it and the other gets a
//! number. A note yields to a folder.

use std::collections::{HashMap, HashSet};

use soulfs_vault::storage::fold;
use soulfs_vault::{Revision, limits};

/// Leaves room for ` (NUMBER).md`.
const NUMBER_BYTES: usize = 16;

/// `a (2).md` for `a.md` and 2.
fn with_number(path: &str, number: usize) -> String {
    let (folder, name) = path.rsplit_once('/').map_or(("", path), |(_, name)| path.split_at(path.len() - name.len()));
    let stem = name.strip_suffix(".md").unwrap_or(name);
    let room = limits::SEGMENT_BYTES.min(limits::PATH_BYTES - folder.len()).saturating_sub(NUMBER_BYTES);
    match &stem[..stem.floor_char_boundary(room)] {
        "" => format!("{} ({number}).md", Revision::of(path.as_bytes()).short()),
        stem => format!("{folder}{stem} ({number}).md"),
    }
}

/// The reverse of giving a path a number.
pub(crate) fn without_number(path: &str) -> String {
    let parts = path.strip_suffix(").md").and_then(|rest| rest.rsplit_once(" ("));
    match parts.filter(|(_, number)| number.parse::<usize>().is_ok()) {
        Some((stem, _)) => format!("{stem}.md"),
        None => path.to_owned(),
    }
}

/// The folders that `path` leads through, outermost first.
fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// The path that each of `wanted` gets, so that all can be in one vault. An earlier one has the better claim.
pub(crate) fn settle_names(wanted: &[&str]) -> Vec<String> {
    let last_name = |folder: &str| folder.rsplit('/').next().unwrap_or_default().to_owned();
    let mut spellings = HashMap::<String, String>::new();
    for folder in wanted.iter().flat_map(|path| folders_of(path)) {
        let spelling = spellings.entry(fold(folder)).or_insert_with(|| last_name(folder));
        *spelling = last_name(folder).min(spelling.clone());
    }
    let respelled = |path: &str| {
        let folders: String = folders_of(path).map(|folder| format!("{}/", spellings[&fold(folder)])).collect();
        folders + &last_name(path)
    };
    let mut taken: HashSet<String> = spellings.keys().cloned().collect();
    let mut paths: Vec<_> = wanted.iter().map(|path| respelled(path)).collect();
    // Each note that can keep its name does so before any gets a number.
    let losers: Vec<_> = (0..paths.len()).filter(|&place| !taken.insert(fold(&paths[place]))).collect();
    for place in losers {
        let mut numbered = (2..).map(|number| with_number(&paths[place], number));
        paths[place] = numbered.find(|path| taken.insert(fold(path))).unwrap_or_default();
    }
    paths
}

/// Some notes' paths, which can all be in one vault if [`add`](Self::add) has said so.
#[derive(Clone, Default)]
pub(crate) struct Names {
    /// By folded name: each spelling that is in use, with a final `/` for a folder, and how many notes use it.
    uses: HashMap<String, HashMap<String, usize>>,
}

impl Names {
    fn names_of(path: &str) -> impl Iterator<Item = (String, String)> {
        folders_of(path).map(|folder| (fold(folder), format!("{folder}/"))).chain([(fold(path), path.to_owned())])
    }

    /// Adds a note, and says whether it fits beside the others.
    pub(crate) fn add(&mut self, path: &str) -> bool {
        let mut fits = true;
        for (folded, spelling) in Self::names_of(path) {
            let (spellings, is_folder) = (self.uses.entry(folded).or_default(), spelling.ends_with('/'));
            let count = spellings.entry(spelling).or_default();
            *count += 1;
            fits &= is_folder || *count == 1;
            fits &= spellings.len() == 1;
        }
        fits
    }

    pub(crate) fn remove(&mut self, path: &str) {
        for (folded, spelling) in Self::names_of(path) {
            let spellings = self.uses.entry(folded).or_default();
            spellings.entry(spelling).and_modify(|count| *count -= 1);
            spellings.retain(|_, count| *count > 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_gets_the_first_spelling_and_the_later_note_a_number() {
        assert_eq!(settle_names(&["a.md", "A.md", "a (2).md"]), ["a.md", "A (3).md", "a (2).md"]);
        assert_eq!(settle_names(&["x/y/a.md", "X/Y/b.md", "x/y/B.md"]), ["X/Y/a.md", "X/Y/b.md", "X/Y/B (2).md"]);
        assert_eq!(settle_names(&["a.md", "a.md/b.md"]), ["a (2).md", "a.md/b.md"]);
        let long = format!("{}.md", "é".repeat(126));
        assert!(settle_names(&[&long, &long])[1].len() <= limits::SEGMENT_BYTES);
        assert_eq!(without_number("x/a (12).md"), "x/a.md");
    }
}
