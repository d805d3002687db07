//! The one-liners in `cases/`.
//!
//! A file has one case a line. `#` starts a comment, and a line that starts with `|` continues the case before it.
//! In `SETUP @@ SCRIPT`, real bash first runs `SETUP` in both folders. `@refused` marks a case that must be refused.

use std::{fmt, fs};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shell/cases");

pub(crate) struct Case {
    /// The name of its file, without the extension.
    pub(crate) file: String,
    pub(crate) setup: String,
    pub(crate) script: String,
    pub(crate) is_refused: bool,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.setup.is_empty() { "" } else { " @@ " };
        // The generator's cases all have one long set-up.
        write!(f, "{}: {:.200}{separator}{}", self.file, self.setup.replace('\n', " "), self.script)
    }
}

impl Case {
    /// Whether it prints what it finds in the order of a folder's entries, which differs from disk to disk.
    pub(crate) fn walks_folders(&self) -> bool {
        let has = |command: &str| self.words_from(command).next().is_some();
        let greps_folders = self.words_from("grep").any(|word| gives_option(word, "-r") || gives_option(word, "-R"));
        (greps_folders || ["du", "find", "rg", "tar"].into_iter().any(has)) && !has("sort")
    }

    /// The script's words from the first `command` on, roughly split.
    pub(crate) fn words_from(&self, command: &str) -> impl Iterator<Item = &str> {
        let words = self.script.split(|it: char| it.is_whitespace() || ";|&()`'\"".contains(it));
        words.skip_while(move |word| *word != command)
    }
}

/// Whether `word` gives the option `spelling`, alone, with a value, or among other letters.
pub(crate) fn gives_option(word: &str, spelling: &str) -> bool {
    let Some(letters) = word.strip_prefix('-') else { return word == spelling };
    match spelling.as_bytes() {
        b"-NUM" => letters.parse::<u64>().is_ok(),
        [b'-', letter] => !letters.starts_with('-') && letters.as_bytes().contains(letter),
        _ => word.split('=').next() == Some(spelling),
    }
}

pub(crate) fn all() -> Vec<Case> {
    let mut paths: Vec<_> = fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut cases = Vec::new();
    for path in paths {
        let file = path.file_stem().unwrap().to_str().unwrap();
        for text in texts(&fs::read_to_string(&path).unwrap()) {
            let unmarked = text.strip_prefix("@refused ");
            let body = unmarked.unwrap_or(&text);
            let (setup, script) = body.rsplit_once(" @@ ").unwrap_or(("", body));
            let is_refused = unmarked.is_some();
            cases.push(Case { file: file.to_owned(), setup: setup.to_owned(), script: script.to_owned(), is_refused });
        }
    }
    cases
}

/// The text of each case in a file, with its lines joined.
fn texts(file: &str) -> Vec<String> {
    let mut texts: Vec<String> = Vec::new();
    for line in file.split('\n') {
        if let Some(more) = line.strip_prefix('|') {
            let text = texts.last_mut().unwrap();
            text.push('\n');
            text.push_str(more.strip_prefix(' ').unwrap_or(more));
        } else if !line.trim().is_empty() && !line.starts_with('#') {
            texts.push(line.to_owned());
        }
    }
    texts
}
