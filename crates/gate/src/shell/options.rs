//! Reading one word of options, such as `-rf`, `-m text` or `--output=file`, by a command's row of the table.

use std::slice::Iter;

use super::arg::Arg;
use super::table::{Role, Spec, Trait};

/// Options that take no value in any common program.
const SWITCHES: [&str; 15] = [
    "--",
    "--debug",
    "--frozen",
    "--global",
    "--json",
    "--locked",
    "--offline",
    "--quiet",
    "--silent",
    "--verbose",
    "--yes",
    "-g",
    "-q",
    "-s",
    "-y",
];
/// Of a longer word, the rest is no option.
const MAX_LETTERS: usize = 32;
/// As much of an option's word as is kept.
const MAX_WORD_BYTES: usize = 4096;

/// An option that a command was given.
pub(super) struct Given {
    /// The word that it stands in, perhaps with other options or its value.
    pub(super) word: String,
    /// Such as `-r` or `--output`.
    pub(super) name: String,
    pub(super) value: Option<Arg>,
    /// What the value is, if it matters.
    pub(super) role: Option<Role>,
    pub(super) traits: Vec<Trait>,
    /// Whether the table has it.
    pub(super) is_listed: bool,
}

impl Given {
    pub(super) fn unlisted(word: &str, name: &str, value: Option<&str>) -> Self {
        Self {
            word: word[..word.floor_char_boundary(MAX_WORD_BYTES)].to_owned(),
            name: name.to_owned(),
            value: value.map(Arg::new),
            role: value.map(|_| Role::Any),
            traits: Vec::new(),
            is_listed: false,
        }
    }

    pub(super) fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }
}

pub(super) fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

/// Whether a word is an option that the table lacks, of which the next word could be the value.
pub(super) fn may_take_value(spec: &Spec, word: &str) -> bool {
    let is_switch = word.contains('=') || word.starts_with("--no-") || SWITCHES.contains(&word);
    word.starts_with('-') && !is_switch && spec.option(word).is_none()
}

/// The name and the value of `name=value`.
pub(super) fn split_value(word: &str) -> (&str, Option<&str>) {
    word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)))
}

/// The options in `word`. A value that stands apart is taken from `later`.
pub(super) fn read(spec: &Spec, word: &str, later: &mut Iter<'_, Arg>) -> Vec<Given> {
    let (name, attached) = split_value(word);
    let is_long = name.starts_with("--") || (name.len() > 2 && spec.option(name).is_some());
    if !is_long {
        return letters(spec, word, later);
    }
    let mut given = Given::unlisted(word, name, attached);
    if let Some(option) = spec.option(name).or_else(|| spec.abbreviated(name, attached.is_some())) {
        (given.role, given.traits, given.is_listed) = (option.value, option.traits, true);
        if given.has(Trait::Second) {
            later.next();
        }
        if given.role.is_some() && given.value.is_none() {
            given.value = later.next().cloned();
        }
    }
    vec![given]
}

fn letters(spec: &Spec, word: &str, later: &mut Iter<'_, Arg>) -> Vec<Given> {
    let mut options = Vec::new();
    // What follows a space is prose, as in `echo '- see /etc/app'`.
    for (at, letter) in word.char_indices().skip(1).take(MAX_LETTERS).take_while(|(_, c)| !c.is_whitespace()) {
        let (name, rest) = (format!("-{letter}"), &word[at + letter.len_utf8()..]);
        let mut given = Given::unlisted(word, &name, None);
        match spec.option(&name) {
            Some(option) => {
                (given.role, given.traits, given.is_listed) = (option.value, option.traits, true);
                let takes_rest = given.role.is_some() || given.has(Trait::Attached);
                if takes_rest && !rest.is_empty() {
                    given.value = Some(Arg::new(rest));
                } else if given.role.is_some() {
                    given.value = later.next().cloned();
                }
            }
            // As in `-I/usr/include` and `-Dconfig=/etc/app`.
            None if rest.starts_with(['/', '=']) => {
                given = Given::unlisted(word, &name, Some(rest.trim_start_matches('=')));
            }
            None => {}
        }
        let ends_word = given.value.is_some();
        options.push(given);
        if ends_word {
            break;
        }
    }
    options
}
