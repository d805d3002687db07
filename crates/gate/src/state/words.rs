//! A command as words: which of them a grant's `*` may stand for, and when two commands are one.
//!
//! A command's form has lost its quotes, so an argument with spaces counts as several words.

use std::path::Path;

use soulfs_rules::{Pattern, Text};

use crate::place::UNKNOWN_PART;

/// These take only names. Elsewhere the first operand often says what is done, as in `gh pr merge` or `npm run deploy`.
const TAKE_ONLY_NAMES: [&str; 4] = ["git push", "git pull", "git fetch", "git add"];
/// These do not make a rejected command another one.
const SLIGHT_OPTIONS: [&str; 7] = ["-v", "--verbose", "-q", "--quiet", "--progress", "--no-progress", "--"];

/// Whether a word only names something. An option, `+main`, `:main`, `X=1`, a URL or a glob may change what is done.
fn is_name(word: &str) -> bool {
    !word.starts_with('-') && word.chars().all(|c| c.is_alphanumeric() || "._/-".contains(c))
}

/// The pattern to offer for `command`, which starts with `stem` if it has a subcommand. None is offered for a command
/// with unknown words, since those could be anything the next time.
pub(super) fn pattern_for(command: &str, stem: Option<&str>) -> Option<String> {
    if command.contains(UNKNOWN_PART) {
        return None;
    }
    let operands = stem.and_then(|stem| command.strip_prefix(stem)).filter(|rest| rest.split(' ').all(is_name));
    let first_operand = operands.and_then(|operands| operands.split_whitespace().next());
    Some(match (stem, first_operand) {
        (Some(stem), _) if operands.is_some() && TAKE_ONLY_NAMES.contains(&stem) => format!("{stem} *"),
        (Some(stem), Some(first)) => format!("{} {first} *", escaped(stem)),
        _ => escaped(command),
    })
}

pub(super) fn escaped(text: &str) -> String {
    text.replace('*', r"\*")
}

/// Whether a grant's `pattern` covers `command`. Each word that is more than a name must be in the pattern itself.
pub(super) fn covers(pattern: &str, command: &str) -> bool {
    if command.contains(UNKNOWN_PART) || !Pattern::wildcard(pattern).matches(&Text::new(command)) {
        return false;
    }
    let mut spelled_out = pattern.split_whitespace().filter(|word| !word.starts_with('*')).map(Pattern::wildcard);
    let mut notable = command.split_whitespace().filter(|word| !is_name(word));
    notable.all(|word| spelled_out.any(|it| it.matches(&Text::new(word))))
}

struct CommandWords<'a> {
    /// The program, and then its operands in order.
    operands: Vec<&'a str>,
    options: Vec<String>,
}

impl<'a> CommandWords<'a> {
    fn of(command: &'a str) -> Self {
        let (mut operands, mut options) = (Vec::new(), Vec::new());
        let is_push = command.starts_with("git push ");
        for word in command.split_whitespace() {
            if word.starts_with("--") {
                options.push(word.to_owned());
            } else if let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                options.extend(letters.chars().map(|letter| format!("-{letter}")));
            } else if let Some(branch) = word.strip_prefix('+').filter(|_| is_push) {
                options.push("--force".to_owned());
                operands.push(branch);
            } else {
                operands.push(plain_path(word));
            }
        }
        options.retain(|option| !SLIGHT_OPTIONS.contains(&option.as_str()));
        Self { operands, options }
    }

    fn has_options_of(&self, other: &Self) -> bool {
        other.options.iter().all(|theirs| self.options.iter().any(|ours| is_same_option(ours, theirs)))
    }
}

/// `docs` for `./docs/`.
fn plain_path(word: &str) -> &str {
    let plain = word.trim_start_matches("./").trim_end_matches('/');
    if plain.is_empty() { word } else { plain }
}

/// Whether two operands may name one thing. Where a command ran is not known here, so `docs` may be `/app/docs`.
fn may_be_same(one: &str, other: &str) -> bool {
    let ends_with = |whole: &str, end: &str| whole.contains('/') && Path::new(whole).ends_with(end);
    one == other || ends_with(one, other) || ends_with(other, one)
}

/// A short option is taken for the long one that starts with its letter, as `-f` for `--force`.
fn is_same_option(one: &str, other: &str) -> bool {
    let abbreviates = |short: &str, long: &str| {
        !short.starts_with("--") && long.strip_prefix('-').is_some_and(|rest| rest.starts_with(short))
    };
    one == other || abbreviates(one, other) || abbreviates(other, one)
}

/// Whether they differ only in how their options are ordered, joined or abbreviated.
pub(super) fn is_same_command(one: &str, other: &str) -> bool {
    let (one, other) = (CommandWords::of(one), CommandWords::of(other));
    one.operands == other.operands && one.has_options_of(&other) && other.has_options_of(&one)
}

pub(super) fn have_same_operands(one: &str, other: &str) -> bool {
    let (one, other) = (CommandWords::of(one).operands, CommandWords::of(other).operands);
    one.len() == other.len() && one.iter().zip(&other).all(|(one, other)| may_be_same(one, other))
}

pub(super) fn without_slight_options(command: &str) -> String {
    command.split(' ').filter(|word| !SLIGHT_OPTIONS.contains(word)).collect::<Vec<_>>().join(" ")
}
