//! Setting and removing a top-level key of the front matter.
//!
//! The YAML parser says on which line each key starts. Where a value ends and a comment begins is found by asking it
//! too: a piece of text is no part of a value if the front matter reads the same without it.
//!
//! The key is a top-level one, in its exact case; a dot in it is an ordinary character. A new key goes last, and a note
//! without front matter gets one. The other keys, their order and the comments stay as they are. So do the key's own
//! quotes, the comment on its line, and the form of a list that has an item on each line. Removing a key removes its
//! own lines.
//!
//! | Given | Written |
//! |---|---|
//! | `--new` with `true`, `false`, or a number such as `3` or `2.5` | Bare, unless the old value was in quotes |
//! | A date or a time, such as `2031-04-09`, or a text that YAML reads as that text | The same |
//! | Any other text, such as `no`, `1.10`, `a: b`, `[[link]]` or several lines | In quotes, on one line |
//! | `--json-value` with a text, a number, a truth value or a list of those | With that type, so `'"3"'` is a text |
//!
//! Removing a key that is not there is `anchor_not_found`, and a key that is there twice is `anchor_ambiguous`. These
//! are `invalid_edit`, and need `--old` and `--new`:
//!
//! - Front matter that is not valid YAML, is never closed, is TOML, or is written as `{a: 1}`.
//! - A value that another key shares through an alias.
//! - Replacing a value that has comments among its lines.

use std::ops::Range;
use std::rc::Rc;

use saphyr_parser::{Event, Parser};
use serde_json::Value;
use soulfs_vfs::{Error, ErrorCode, Result};
use unicode_normalization::UnicodeNormalization;

use super::lines::Lines;
use super::refusal::{invalid_edit, with_choices};
use super::value::KeyValue;
use super::yaml::{self, Quotes};
use crate::front_matter::{self, YamlValue};

const EDIT_BY_TEXT: &str = "edit these lines by their old and new text";

/// The keys of a front matter with their values, in order.
type Pairs = Vec<(String, Rc<YamlValue>)>;

/// `note` with `key` set to `value`. A new key goes last, and a note without front matter gets one.
pub(super) fn set(note: &str, key: &str, value: &KeyValue) -> Result<String> {
    check_name(key)?;
    let lines = Lines::of(note);
    let Some(block) = YamlBlock::of(&lines)? else { return with_new_block(&lines, key, &value.to_json(false)) };
    let mut expected = block.pairs.clone();
    let edited = match block.position_of(key)? {
        Some(position) => {
            let old = block.pair_at(position)?;
            let quotes = Quotes::of(&note[old.value.start..lines.end(old.last_line)]);
            let value = value.to_json(quotes != Quotes::AsNeeded);
            expected[position].1 = yaml::as_read(&value);
            block.require_no_comment_inside(position, &old)?;
            with_value(&lines, &old, &value, quotes)
        }
        None => {
            let value = value.to_json(false);
            expected.push((key.to_owned(), yaml::as_read(&value)));
            let indent = block.key_lines.first().map_or("", |&line| indent_of(lines.words(line)));
            let ending = lines.ending_near(block.closing_line - 1);
            let place = lines.start(block.closing_line);
            lines.replacing(place..place, &format!("{indent}{}{ending}", new_pair(key, &value)))
        }
    };
    checked(edited, &expected)
}

/// `note` without the lines of `key` and its value. The comments above and below them stay.
pub(super) fn remove(note: &str, key: &str) -> Result<String> {
    check_name(key)?;
    let lines = Lines::of(note);
    let Some(block) = YamlBlock::of(&lines)? else {
        let message = format!("the note has no front matter, and so no key {key:.200?}");
        return Err(Error::new(ErrorCode::AnchorNotFound, message, "there is nothing to remove"));
    };
    let position = block.position_of(key)?.ok_or_else(|| block.no_such_key(key))?;
    let old = block.pair_at(position)?;
    let mut expected = block.pairs.clone();
    expected.remove(position);
    checked(lines.replacing(lines.start(old.first_line)..lines.start(old.last_line + 1), ""), &expected)
}

/// The first line after the front matter, be that YAML or TOML.
pub(super) fn first_line_of_body(lines: &Lines<'_>) -> Result<usize> {
    let closing_line = match front_matter::block(lines.text).map_err(as_invalid_edit)? {
        Some((first_line, yaml)) => Some(first_line + yaml.lines().count()),
        None => closing_line_of_toml(lines),
    };
    Ok(closing_line.map_or(0, |line| line + 1))
}

/// Some site generators keep front matter as TOML, between two lines of `+++`.
fn closing_line_of_toml(lines: &Lines<'_>) -> Option<usize> {
    let is_fence = |line: &usize| lines.words(*line).trim_end() == "+++";
    if is_fence(&0) { (1..lines.count()).find(is_fence) } else { None }
}

fn check_name(key: &str) -> Result<()> {
    if key.is_empty() || key.trim() != key || key.contains(char::is_control) {
        let message = format!("the key {key:.200?} is empty, has a control character, or has white space at an end");
        return Err(Error::new(ErrorCode::InvalidAnchor, message, "give the key's name alone, such as `status`"));
    }
    Ok(())
}

/// The reader of front matter names its failures for an identity note, which this note need not be.
fn as_invalid_edit(error: Error) -> Error {
    match error.code() {
        ErrorCode::InvalidIdentity => invalid_edit(error.message(), error.hint()),
        _ => error,
    }
}

/// The pairs in the front matter of `text`.
fn pairs_of(text: &str) -> Result<Pairs> {
    match &*front_matter::parse(text).map_err(as_invalid_edit)? {
        YamlValue::Map(pairs) => Ok(pairs.clone()),
        YamlValue::Null => Ok(Vec::new()),
        _ => Err(invalid_edit("what stands between the note's first two `---` lines has no keys", EDIT_BY_TEXT)),
    }
}

/// Gives `edited` back if its front matter reads as `expected`.
fn checked(edited: String, expected: &Pairs) -> Result<String> {
    match pairs_of(&edited) {
        Ok(pairs) if pairs == *expected => Ok(edited),
        Err(error) if error.code() == ErrorCode::TooLarge => Err(error),
        _ => {
            let message = "the edit would change other keys too, as it does where they share a value or a line";
            Err(invalid_edit(message, EDIT_BY_TEXT))
        }
    }
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn new_pair(key: &str, value: &Value) -> String {
    format!("{}: {}", yaml::text_value(key, Quotes::AsNeeded), yaml::inline(value, Quotes::AsNeeded))
}

/// The note below a new front matter with one key. Refuses to put that above what may be meant as one.
fn with_new_block(lines: &Lines<'_>, key: &str, value: &Value) -> Result<String> {
    if closing_line_of_toml(lines).is_some() {
        return Err(invalid_edit("the note's front matter is TOML, and only YAML is edited by key", EDIT_BY_TEXT));
    }
    let mut filled = (0..lines.count()).filter(|&line| !lines.is_blank(line)).map(|line| lines.words(line));
    let starts_with_fence = filled.next().is_some_and(|line| line.trim_start_matches('\u{feff}').trim() == "---");
    if starts_with_fence && filled.next().is_some_and(|line| line.contains(':')) {
        let hint = "give it a first and a last line that hold `---` and nothing else";
        return Err(invalid_edit("the note seems to start with front matter that is not fenced right", hint));
    }
    let block = ["---", &new_pair(key, value), "---", ""].join(lines.ending_near(0));
    checked(lines.replacing(0..0, &block), &vec![(key.to_owned(), yaml::as_read(value))])
}

/// The note with `value` in place of the one in `old`. A list that has an item on each line keeps that form.
fn with_value(lines: &Lines<'_>, old: &WrittenPair, value: &Value, quotes: Quotes) -> String {
    let rest_of_line = &lines.text[old.value.end..lines.end(old.first_line)];
    let below = (old.first_line + 1..=old.last_line).map(|line| lines.words(line)).find(|line| !line.trim().is_empty());
    let first_item = below.filter(|line| old.value.is_empty() && line.trim_start().starts_with('-'));
    let new = match (value.as_array(), first_item) {
        (Some(items), Some(first_item)) if !items.is_empty() => {
            let (ending, indent) = (lines.ending_near(old.first_line), indent_of(first_item));
            let item_line = |item| format!("{ending}{indent}- {}", yaml::inline(item, quotes));
            rest_of_line.to_owned() + &items.iter().map(item_line).collect::<String>()
        }
        _ => {
            // An empty value starts right after the colon.
            let space = if old.value.is_empty() { " " } else { "" };
            format!("{space}{}{rest_of_line}", yaml::inline(value, quotes))
        }
    };
    lines.replacing(old.value.start..lines.end(old.last_line), &new)
}

/// Where one key and its value are written.
struct WrittenPair {
    first_line: usize,
    last_line: usize,
    /// The bytes of the value on the first line, without the spaces and the comment around them.
    value: Range<usize>,
}

/// A note's front matter.
struct YamlBlock<'a> {
    lines: &'a Lines<'a>,
    closing_line: usize,
    pairs: Pairs,
    /// The line on which each of `pairs` starts.
    key_lines: Vec<usize>,
}

impl<'a> YamlBlock<'a> {
    fn of(lines: &'a Lines<'a>) -> Result<Option<Self>> {
        let Some((first_line, yaml)) = front_matter::block(lines.text).map_err(as_invalid_edit)? else {
            return Ok(None);
        };
        let pairs = pairs_of(lines.text)?;
        let key_lines = lines_of_keys(&yaml).into_iter().map(|line| first_line + line).collect();
        Ok(Some(Self { lines, closing_line: first_line + yaml.lines().count(), pairs, key_lines }))
    }

    /// Each key's line and name.
    fn keys(&self) -> impl ExactSizeIterator<Item = (usize, String)> {
        self.key_lines.iter().zip(&self.pairs).map(|(&line, (name, _))| (line, name.clone()))
    }

    /// Where `key` is among the pairs, if it is.
    fn position_of(&self, key: &str) -> Result<Option<usize>> {
        let repeats: Vec<_> = self.keys().filter(|(_, name)| name.nfc().eq(key.nfc())).collect();
        if repeats.len() > 1 {
            let message = format!("the front matter has the key {key:.200?} {} times:", repeats.len());
            return Err(with_choices(ErrorCode::AnchorAmbiguous, message, EDIT_BY_TEXT, repeats.into_iter()));
        }
        Ok(self.keys().position(|(_, name)| name.nfc().eq(key.nfc())))
    }

    fn no_such_key(&self, key: &str) -> Error {
        let choices = if self.pairs.is_empty() { "it has no keys" } else { "its keys are:" };
        let message = format!("the front matter has no key {key:.200?}; {choices}");
        with_choices(ErrorCode::AnchorNotFound, message, "name a top-level key, in its own case", self.keys())
    }

    fn pair_at(&self, position: usize) -> Result<WrittenPair> {
        let (lines, first_line, key) = (self.lines, self.key_lines[position], &self.pairs[position].0);
        let Some(after_colon) = after_key(lines.words(first_line), key) else {
            let message = format!("the key {key:.200?} does not start its line in the form `key: value`");
            return Err(invalid_edit(message, EDIT_BY_TEXT));
        };
        let line_end = lines.end(first_line);
        let colon_end = line_end - after_colon.len();
        let follows_space = |at: &usize| lines.text[..*at].ends_with([' ', '\t']);
        let hashes: Vec<_> =
            after_colon.match_indices('#').map(|(at, _)| colon_end + at).filter(follows_space).collect();
        let in_value = hashes.partition_point(|&at| self.needs(at..line_end));
        let comment_start = hashes.get(in_value).copied().unwrap_or(line_end);

        let value_end = colon_end + lines.text[colon_end..comment_start].trim_end().len();
        let value_start = colon_end + indent_of(&lines.text[colon_end..value_end]).len();
        Ok(WrittenPair { first_line, last_line: self.last_line_of(position), value: value_start..value_end })
    }

    /// The last line of a value. Blank lines and comments may follow it, but a long text may also end in such lines.
    fn last_line_of(&self, position: usize) -> usize {
        let first_line = self.key_lines[position];
        let next = self.key_lines.get(position + 1).copied().unwrap_or(self.closing_line);
        let may_be_spare = |line: &usize| {
            let words = self.lines.words(*line).trim();
            words.is_empty() || words.starts_with('#')
        };
        let last_certain = (first_line + 1..next).rfind(|line| !may_be_spare(line)).unwrap_or(first_line);
        let doubtful: Vec<_> = (last_certain + 1..next).collect();
        last_certain + doubtful.partition_point(|&line| self.needs(self.lines.start(line)..self.lines.start(next)))
    }

    /// Whether the front matter would read otherwise without these bytes.
    fn needs(&self, range: Range<usize>) -> bool {
        let text = self.lines.text;
        let without = [&text[..range.start], &text[range.end..self.lines.end(self.closing_line)]].concat();
        !pairs_of(&without).is_ok_and(|pairs| pairs == self.pairs)
    }

    /// Refuses to replace a value that has comments among its lines, since they would be lost.
    fn require_no_comment_inside(&self, position: usize, old: &WrittenPair) -> Result<()> {
        let (key, value) = &self.pairs[position];
        let first = &self.lines.text[old.value.clone()];
        let below = &self.lines.text[self.lines.end(old.first_line)..self.lines.end(old.last_line)];
        // Each `#` that is written and not read back is in a comment.
        if first.matches('#').count() + below.matches('#').count() > hashes_in(value) {
            let message = format!("the value of {key:.200?} has comments among its lines, which would be lost");
            return Err(invalid_edit(message, "edit these lines by their old and new text, or remove the key first"));
        }
        Ok(())
    }
}

/// What follows `key:` on a line that starts with it, bare or in quotes.
fn after_key<'l>(line: &'l str, key: &str) -> Option<&'l str> {
    let spellings = [key.to_owned(), yaml::text_value(key, Quotes::Single), yaml::text_value(key, Quotes::Double)];
    let line = line.trim_start_matches(' ');
    spellings.iter().find_map(|spelling| line.strip_prefix(spelling)?.trim_start_matches([' ', '\t']).strip_prefix(':'))
}

/// The line of `yaml`, from 0, on which each top-level key starts.
fn lines_of_keys(yaml: &str) -> Vec<usize> {
    let (mut depth, mut starts) = (0_usize, Vec::new());
    for (event, span) in Parser::new_from_str(yaml).map_while(Result::ok) {
        let opens = matches!(event, Event::MappingStart(..) | Event::SequenceStart(..));
        let starts_a_node = opens || matches!(event, Event::Scalar(..) | Event::Alias(_));
        if starts_a_node && depth == 1 {
            starts.push(span.start.line().saturating_sub(1));
        }
        if opens {
            depth += 1;
        } else if matches!(event, Event::MappingEnd | Event::SequenceEnd) {
            depth = depth.saturating_sub(1);
        }
    }
    // Keys and values take turns.
    starts.into_iter().step_by(2).collect()
}

fn hashes_in(value: &YamlValue) -> usize {
    match value {
        YamlValue::Null => 0,
        YamlValue::Text(text) => text.matches('#').count(),
        YamlValue::List(items) => items.iter().map(|item| hashes_in(item)).sum(),
        YamlValue::Map(pairs) => pairs.iter().map(|(key, value)| key.matches('#').count() + hashes_in(value)).sum(),
    }
}
