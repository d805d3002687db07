//! Expanding a word: variables, substitutions, braces, `~` and splitting.
//!
//! Until its globs are matched, a field has a backslash before each character that quotes made plain.

use uzers::os::unix::UserExt;

use super::arg::{Stream, UNKNOWN, is_number};
use super::syntax::{Part, Word};
use super::world::World;
use super::{Analysis, MAX_BYTES};
use crate::place::text;

/// Braces that stand for more words than this are unknown.
const MAX_BRACE_WORDS: usize = 10_000;

/// Adds `text` with a backslash before each character that must not be expanded again.
fn push_plain(field: &mut String, text: &str, quoted: bool) {
    let special = if quoted { "\\{},~*?[]( \t\n" } else { "\\{},~" };
    for c in text.chars() {
        if special.contains(c) {
            field.push('\\');
        }
        field.push(c);
    }
}

/// Each character that no backslash has made plain, and where it is.
pub(super) fn active(field: &str) -> impl Iterator<Item = (usize, char)> {
    let mut chars = field.char_indices();
    std::iter::from_fn(move || {
        loop {
            match chars.next()? {
                (_, '\\') => drop(chars.next()),
                found => return Some(found),
            }
        }
    })
}

pub(super) fn unescaped(field: &str) -> String {
    let (mut plain, mut chars) = (String::with_capacity(field.len()), field.chars());
    while let Some(c) = chars.next() {
        plain.push(if c == '\\' { chars.next().unwrap_or(c) } else { c });
    }
    plain
}

pub(super) fn user_name() -> Option<String> {
    uzers::get_current_username()?.into_string().ok()
}

impl Analysis {
    /// The word as one text, as an assignment or a here-document takes it.
    pub(super) fn text_of(&mut self, word: &Word, world: &World) -> String {
        unescaped(&with_home(self.substituted(word, world), world))
    }

    pub(super) fn fields(&mut self, word: &Word, world: &World) -> Vec<String> {
        let mut fields = Vec::new();
        for whole in braces(self.substituted(word, world)) {
            let whole = with_home(whole, world);
            let ends =
                active(&whole).filter(|(_, c)| matches!(c, ' ' | '\t' | '\n')).map(|(at, _)| at).chain([whole.len()]);
            let pieces = ends.scan(0, |start, end| Some(&whole[std::mem::replace(start, end + 1)..end]));
            fields.extend(pieces.filter(|piece| !piece.is_empty()).map(str::to_owned));
        }
        let keeps_empty = |part: &Part| {
            matches!(
                part,
                Part::Text { .. } | Part::Variable { quoted: true, all: false, .. } | Part::Output { quoted: true, .. }
            )
        };
        if fields.is_empty() && word.iter().any(keeps_empty) {
            fields.push(String::new());
        }
        self.spend(fields.len() / 4);
        fields
    }

    fn substituted(&mut self, word: &Word, world: &World) -> String {
        let mut field = String::new();
        for part in word {
            match part {
                Part::Text { text, quoted: true } => push_plain(&mut field, text, true),
                Part::Text { text, .. } => field.push_str(text),
                Part::Variable { name, all, default, quoted } => {
                    let default = default.as_ref().map(|default| self.substituted(default, world));
                    let user = matches!(name.as_str(), "USER" | "LOGNAME").then(user_name).flatten().map(|it| [it]);
                    match (world.list(name).or(user.as_ref().map(|it| &it[..])), default) {
                        (Some(values), Some(default)) if values.iter().all(String::is_empty) => {
                            field.push_str(&default)
                        }
                        (Some([first, others @ ..]), _) => {
                            push_plain(&mut field, first, *quoted);
                            for value in others.iter().filter(|_| *all) {
                                field.push(' ');
                                push_plain(&mut field, value, *quoted);
                            }
                        }
                        (Some([]), _) => {}
                        // Only a guess, since the environment may have it.
                        (None, Some(default)) => {
                            self.current.is_opaque = true;
                            field.push_str(&default);
                        }
                        (None, None) => field.push(UNKNOWN),
                    }
                }
                Part::Output { script, quoted } => match self.substitution(script, world) {
                    Stream::Text(text) => push_plain(&mut field, text.trim_end_matches('\n'), *quoted),
                    Stream::Names(names) => {
                        self.listed.extend(names);
                        field.push(UNKNOWN);
                    }
                    _ => field.push(UNKNOWN),
                },
                Part::Pipe(script) => {
                    self.substitution(script, world);
                    field.push_str("/dev/fd/63");
                }
                Part::Unknown(inner) => {
                    self.substituted(inner, world);
                    field.push(UNKNOWN);
                }
            }
            if field.len() > 2 * MAX_BYTES {
                field = UNKNOWN.to_string();
            }
        }
        self.spend(field.len() / 64);
        field
    }
}

/// Expands a `~` at the start, or after the `=` of what looks like an assignment, as in `dd if=~/a`.
fn with_home(field: String, world: &World) -> String {
    let is_name = |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let start = field.split_once('=').map(|(name, _)| name).filter(is_name).map_or(0, |name| name.len() + 1);
    let Some(rest) = field[start..].strip_prefix('~') else { return field };
    let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = match user {
        "" => world.get("HOME").map(str::to_owned),
        "+" => Some(world.cwd.clone()),
        "-" => world.get("OLDPWD").map(str::to_owned),
        _ => match uzers::get_user_by_name(user) {
            Some(user) => Some(text(user.home_dir())),
            None => return field,
        },
    };
    let mut expanded = field[..start].to_owned();
    push_plain(&mut expanded, &home.unwrap_or_else(|| UNKNOWN.to_string()), true);
    expanded + rest
}

/// The words that the braces in `word` stand for.
fn braces(word: String) -> Vec<String> {
    let (mut pending, mut done, mut bytes) = (vec![word], Vec::new(), 0);
    while let Some(word) = pending.pop() {
        match innermost_list(&word) {
            None => done.push(word),
            Some((before, items, after)) => {
                bytes += items.len() * word.len();
                if pending.len() + done.len() + items.len() > MAX_BRACE_WORDS || bytes > 8 * MAX_BYTES {
                    return vec![format!("{}{UNKNOWN}", &word[..word.find('{').unwrap_or(0)])];
                }
                pending.extend(items.iter().rev().map(|item| format!("{before}{item}{after}")));
            }
        }
    }
    // Expanding from the inside repeats the other items of an outer list.
    let mut seen = std::collections::HashSet::new();
    if done.len() > 1 {
        done.retain(|word| seen.insert(word.clone()));
    }
    done
}

/// The first braces to close that hold a list or a range: what is before them, their items, and what is after.
fn innermost_list(word: &str) -> Option<(&str, Vec<String>, &str)> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (at, c) in active(word) {
        match (c, open.last_mut()) {
            ('{', _) => open.push(vec![at]),
            (',', Some(cuts)) => cuts.push(at),
            ('}', Some(_)) => {
                let cuts = [open.pop()?, vec![at]].concat();
                let items = match cuts[..] {
                    [start, end] => range(&word[start + 1..end]),
                    _ => Some(cuts.windows(2).map(|cut| word[cut[0] + 1..cut[1]].to_owned()).collect()),
                };
                if let Some(items) = items {
                    return Some((&word[..cuts[0]], items, &word[at + 1..]));
                }
            }
            _ => {}
        }
    }
    None
}

/// The items of `1..9` or `a..z`. A step is ignored, which gives more words and never fewer.
fn range(text: &str) -> Option<Vec<String>> {
    let mut ends = text.get(..text.len().min(64))?.split("..");
    let (from, to) = (ends.next()?, ends.next()?);
    if let (&[from], &[to]) = (from.as_bytes(), to.as_bytes())
        && from.is_ascii_alphabetic()
        && to.is_ascii_alphabetic()
    {
        return Some(
            (from.min(to)..=from.max(to)).filter(u8::is_ascii_alphabetic).map(|it| char::from(it).into()).collect(),
        );
    }
    let width =
        [from, to].iter().filter(|end| is_number(end) && end.starts_with('0')).map(|end| end.len()).max().unwrap_or(0);
    let (from, to) = (from.parse::<i64>().ok()?, to.parse::<i64>().ok()?);
    Some((from.min(to)..=from.max(to)).take(MAX_BRACE_WORDS + 1).map(|number| format!("{number:0width$}")).collect())
}
