//! Regular expressions. jq's are Oniguruma's, and are run as Perl's wherever the two match alike.

use std::ops::Range;
use std::rc::Rc;

use super::interrupt::{JqResult, refuse};
use super::machine::Machine;
use super::number::calculated;
use super::value::Value;
use super::write::unfit;
use crate::regex::{Captures, Dialect, Flags, Regex};
use crate::syntax::is_name;

/// A compiled pattern.
pub(super) struct JqRegex {
    regex: Regex,
    /// The name of each group, or null.
    names: Vec<Value>,
    /// Tests for the characters beyond ASCII that Oniguruma might match otherwise with this pattern.
    doubts: Vec<fn(char) -> bool>,
}

/// A pattern and the text that it is to match.
pub(super) struct RegexSearch {
    matcher: Rc<JqRegex>,
    text: Rc<str>,
    is_global: bool,
}

/// Where a match lies, and where its groups do.
#[derive(PartialEq)]
struct MatchSpans {
    whole: Range<usize>,
    groups: Captures,
}

impl Machine<'_> {
    pub(super) fn search(&self, text: &Value, pattern: &Value, flags: &Value) -> JqResult<RegexSearch> {
        let Value::Text(text) = text else { return Err(unfit("a regular expression", text)) };
        let (pattern, flags) = match (pattern, flags) {
            (Value::Text(pattern), Value::Null) => (pattern, ""),
            (Value::Text(pattern), Value::Text(flags)) if flags.chars().all(|it| "gi".contains(it)) => {
                (pattern, &**flags)
            }
            _ => return Err(refuse("a regular expression that is no string, or has flags besides `g` and `i`")),
        };
        let key = (pattern.to_string(), flags.contains('i'));
        let known = self.matchers.borrow().get(&key).cloned();
        let matcher = match known {
            Some(matcher) => matcher,
            None => Rc::new(JqRegex::new(pattern, flags.contains('i'))?),
        };
        self.matchers.borrow_mut().insert(key, Rc::clone(&matcher));
        let is_doubtful = |it: &char| !it.is_ascii() && matcher.doubts.iter().any(|doubt| doubt(*it));
        if let Some(character) = text.chars().chain(pattern.chars()).find(is_doubtful) {
            return Err(refuse(format!("matching {character:?} with the regular expression `{pattern:.80}`")));
        }
        Ok(RegexSearch { matcher, text: text.clone(), is_global: flags.contains('g') })
    }
}

/// Whether a character's other case is several characters, as that of `ß` is.
fn folds_to_several(character: char) -> bool {
    character.to_lowercase().flat_map(char::to_uppercase).count() > 1
}

/// Whether a character beyond ASCII may be part of a word. Dashes, quotation marks, arrows and emoji are not.
fn may_be_in_word(character: char) -> bool {
    !matches!(character, '\u{2010}'..='\u{2027}' | '\u{2190}'..='\u{21ff}' | '\u{2600}'..='\u{2767}' | '\u{1f300}'..='\u{1faff}')
}

impl JqRegex {
    fn new(pattern: &str, ignores_case: bool) -> JqResult<Self> {
        let unknown = |part: &str| refuse(format!("`{part:.12}` in the regular expression `{pattern:.80}`"));
        let mut rest = pattern.strip_prefix("(?i)").unwrap_or(pattern);
        let ignores_case = ignores_case || rest.len() < pattern.len();
        let mut doubts: Vec<fn(char) -> bool> = if ignores_case { vec![folds_to_several] } else { Vec::new() };
        let mut names = Vec::new();
        let mut perl = String::new();
        let mut is_in_set = false;
        while let Some(first) = rest.chars().next() {
            let mut length = first.len_utf8();
            match rest.as_bytes() {
                [b'\\', letter, ..] => {
                    match letter.to_ascii_lowercase() {
                        b'd' => doubts.push(char::is_numeric),
                        b's' => doubts.push(|it| it.is_whitespace() || it == '\u{180e}'),
                        b'w' | b'b' => doubts.push(may_be_in_word),
                        _ if b"nrtfAz123456789 ".contains(letter) || letter.is_ascii_punctuation() => {}
                        _ => return Err(unknown(rest)),
                    }
                    length = 2;
                }
                [b'[', b':', ..] if is_in_set && !rest.starts_with("[:punct") && !rest.starts_with("[:^") => {
                    doubts.push(|_| true);
                    length = rest.find(":]").ok_or_else(|| unknown(rest))? + 2;
                }
                [b'[', b':', ..] | [b'[', b']', ..] | [b'[', b'^', b']', ..] => return Err(unknown(rest)),
                [b'[', ..] => is_in_set = true,
                [b']', ..] => is_in_set = false,
                _ if is_in_set => {}
                [b'{', b',', ..] | [b'}', b'+' | b'?', ..] => return Err(unknown(rest)),
                [b'$', after @ ..] => {
                    // It also matches before a newline at the end.
                    perl.push_str("(?=\\n?\\z)");
                    rest = &rest[rest.len() - after.len()..];
                    continue;
                }
                [b'(', b'?', b':' | b'=' | b'!' | b'>', ..] | [b'(', b'?', b'<', b'=' | b'!', ..] => {}
                [b'(', b'?', ..] => {
                    let named = rest.strip_prefix("(?<").and_then(|after| after.split_once('>'));
                    let (name, after) =
                        named.filter(|(name, _)| is_name(name.as_bytes())).ok_or_else(|| unknown(rest))?;
                    names.push(name.into());
                    perl.push('(');
                    rest = after;
                    continue;
                }
                [b'(', ..] => names.push(Value::Null),
                _ => {}
            }
            perl.push_str(&rest[..length]);
            rest = &rest[length..];
        }
        let regex = Regex::any_of(&[perl.as_bytes()], Dialect::Perl, Flags { ignores_case, ..Flags::default() })?;
        Ok(Self { regex, names, doubts })
    }

    fn find(&self, text: &str, start: usize) -> JqResult<Option<MatchSpans>> {
        let Some(mut groups) = self.regex.captures_at(text.as_bytes(), start)? else { return Ok(None) };
        Ok(groups.remove(0).map(|whole| MatchSpans { whole, groups }))
    }
}

impl RegexSearch {
    pub(super) fn test(&self) -> JqResult<bool> {
        Ok(self.matcher.find(&self.text, 0)?.is_some())
    }

    fn find_all(&self) -> JqResult<Vec<MatchSpans>> {
        let mut all = Vec::new();
        let mut start = 0;
        while let Some(found) = self.matcher.find(&self.text, start)? {
            if found.whole.is_empty() && (self.is_global || !found.groups.is_empty()) {
                return Err(refuse("a regular expression that matches an empty string, with `g` or with groups"));
            }
            start = found.whole.end;
            all.push(found);
            if !self.is_global || start == self.text.len() {
                break;
            }
        }
        Ok(all)
    }

    /// An array of the objects that `match` gives.
    pub(super) fn matches(&self) -> JqResult<Value> {
        let mut matches = Vec::new();
        for found in self.find_all()? {
            let mut captures = Vec::new();
            for (group, name) in found.groups.iter().zip(&self.matcher.names) {
                let mut fields = self.describe(group.as_ref())?;
                // jq has the fields of an empty group in another order.
                if group.as_ref().is_none_or(Range::is_empty) {
                    fields.swap(1, 2);
                }
                fields.push(("name", name.clone()));
                captures.push(Value::object(fields));
            }
            let mut fields = self.describe(Some(&found.whole))?;
            fields.push(("captures", captures.into()));
            matches.push(Value::object(fields));
        }
        Ok(matches.into())
    }

    fn describe(&self, range: Option<&Range<usize>>) -> JqResult<Vec<(&'static str, Value)>> {
        let Some(range) = range else {
            return Ok(vec![("offset", calculated(-1.0)?), ("length", 0.into()), ("string", Value::Null)]);
        };
        let offset = self.text[..range.start].chars().count();
        let part = &self.text[range.clone()];
        Ok(vec![("offset", offset.into()), ("length", part.chars().count().into()), ("string", part.into())])
    }

    /// Puts in place of each match what `replace` makes of the object of its named groups.
    pub(super) fn substitute(&self, replace: impl Fn(&Value) -> JqResult<Value>) -> JqResult<Value> {
        let mut result = String::new();
        let mut done = 0;
        for found in self.find_all()? {
            self.check_alike_in_rest(done, Some(&found))?;
            let mut named = Vec::new();
            for (group, name) in found.groups.iter().zip(&self.matcher.names) {
                if let Value::Text(name) = name {
                    named.push((name.clone(), group.clone().map_or(Value::Null, |range| self.text[range].into())));
                }
            }
            result.push_str(&self.text[done..found.whole.start]);
            match replace(&Value::object(named))? {
                Value::Text(new) => result.push_str(&new),
                Value::Null => {}
                other => return Err(unfit("a replacement", &other)),
            }
            done = found.whole.end;
        }
        if self.is_global && done < self.text.len() {
            self.check_alike_in_rest(done, None)?;
        }
        Ok(format!("{result}{}", &self.text[done..]).into())
    }

    /// The `gsub` of jq 1.6 goes on in the text after `done` as if it began there, where `^` then matches again.
    fn check_alike_in_rest(&self, done: usize, expected: Option<&MatchSpans>) -> JqResult {
        let shift = |range: Range<usize>| range.start + done..range.end + done;
        let found = self.matcher.find(&self.text[done..], 0)?.map(|found| MatchSpans {
            whole: shift(found.whole),
            groups: found.groups.into_iter().map(|group| group.map(shift)).collect(),
        });
        if found.as_ref() == expected { Ok(()) } else { Err(refuse("`gsub` with an anchor that follows a match")) }
    }
}
