//! Reading a command's options as GNU's `getopt_long` does, and refusing those that the command does not declare.

use std::str::FromStr;

use bstr::{BStr, BString, ByteSlice};

use crate::bytes::take_while;
use crate::stop::{Result, Stop, unsupported};

/// Where a command's options may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// Anywhere before `--`, as in `grep x file -n`.
    Anywhere,
    /// Only before the first operand, as in `xargs -r rm -f`.
    Leading,
    /// Every word is an operand, and the command makes its own sense of them, as `find` and `test` do.
    Own,
}

/// A command's parsed arguments. An option is asked for by its first declared spelling.
pub(crate) struct Args {
    name: &'static str,
    /// The options that the command has, as [`Command::options`](crate::command::Command::options) lists them.
    declared: &'static str,
    /// In the order given.
    pub(crate) options: Vec<Given>,
    pub(crate) operands: Vec<BString>,
}

/// One option as it was given.
pub(crate) struct Given {
    pub(crate) name: &'static str,
    pub(crate) value: Option<BString>,
    /// How many operands stand in front of it.
    pub(crate) operands_before: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum OptionValue {
    Nothing,
    Value,
    JoinedValue,
}

const NUMBER: &str = "-NUM";

/// The spellings of each of the `declared` options.
pub(crate) fn spellings(declared: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    declared.split_whitespace().map(|option| option.trim_end_matches(['=', '?']).split(',').collect())
}

impl Args {
    /// Parses the `words` that follow the command `name`, which has the `declared` options.
    pub(crate) fn parse(name: &'static str, declared: &'static str, syntax: Syntax, words: &[BString]) -> Result<Self> {
        let mut args = Self { name, declared, options: Vec::new(), operands: Vec::new() };
        let mut words = words.iter();
        while syntax != Syntax::Own
            && let Some(word) = words.next()
        {
            if word == "--" {
                break;
            } else if word.starts_with(b"--") {
                args.parse_long(word, &mut words)?;
            } else if word.starts_with(b"-") && word.len() > 1 {
                args.parse_short(&word[1..], &mut words)?;
            } else {
                args.operands.push(word.clone());
                if syntax == Syntax::Leading {
                    break;
                }
            }
        }
        args.operands.extend(words.cloned());
        Ok(args)
    }

    /// Parses `words` for the same command. One with [`Syntax::Own`] does so once it has put its words in the usual form.
    pub(crate) fn parse_again(&self, syntax: Syntax, words: &[BString]) -> Result<Self> {
        Self::parse(self.name, self.declared, syntax, words)
    }

    fn parse_long<'a>(&mut self, word: &[u8], rest: &mut impl Iterator<Item = &'a BString>) -> Result<()> {
        let (spelling, joined) = match word.split_once_str("=") {
            Some((spelling, value)) => (spelling, Some(BString::from(value))),
            None => (word, None),
        };
        let (name, takes) = self.look_up(spelling).ok_or_else(|| self.unknown_option(spelling))?;
        let value = match (takes, joined) {
            (OptionValue::Nothing, Some(_)) => return Err(self.refuse(word.as_bstr())),
            (OptionValue::Value, None) => Some(self.next_value(name, rest)?),
            (_, joined) => joined,
        };
        self.add(name, value);
        Ok(())
    }

    fn parse_short<'a>(&mut self, mut letters: &[u8], rest: &mut impl Iterator<Item = &'a BString>) -> Result<()> {
        while let Some((&letter, after)) = letters.split_first() {
            if letter.is_ascii_digit() && self.look_up(NUMBER.as_bytes()).is_some() {
                self.add(NUMBER, Some(take_while(&mut letters, |byte| byte.is_ascii_digit()).into()));
                continue;
            }
            let spelling = [b'-', letter];
            let (name, takes) = self.look_up(&spelling).ok_or_else(|| self.unknown_option(&spelling))?;
            let value = match takes {
                OptionValue::Value if after.is_empty() => Some(self.next_value(name, rest)?),
                OptionValue::Value | OptionValue::JoinedValue if !after.is_empty() => Some(after.into()),
                _ => None,
            };
            letters = if value.is_some() { &[] } else { after };
            self.add(name, value);
        }
        Ok(())
    }

    fn add(&mut self, name: &'static str, value: Option<BString>) {
        self.options.push(Given { name, value, operands_before: self.operands.len() });
    }

    fn next_value<'a>(&self, name: &str, rest: &mut impl Iterator<Item = &'a BString>) -> Result<BString> {
        rest.next().cloned().ok_or_else(|| unsupported(format!("`{} {name}` without a value", self.name)))
    }

    fn unknown_option(&self, spelling: &[u8]) -> Stop {
        let known: Vec<_> = spellings(self.declared).map(|spellings| spellings[0]).collect();
        let known = if known.is_empty() { "no options".to_owned() } else { known.join(" ") };
        unsupported(format!("`{} {:.80}` (it has {known})", self.name, spelling.to_str_lossy()))
    }

    /// The first spelling of the option that has this one, and what it takes.
    fn look_up(&self, spelling: &[u8]) -> Option<(&'static str, OptionValue)> {
        self.declared.split_whitespace().find_map(|option| {
            let takes = match option.as_bytes().last() {
                Some(b'=') => OptionValue::Value,
                Some(b'?') => OptionValue::JoinedValue,
                _ => OptionValue::Nothing,
            };
            let mut spellings = option.trim_end_matches(['=', '?']).split(',');
            let first = spellings.clone().next()?;
            spellings.any(|it| it.as_bytes() == spelling).then_some((first, takes))
        })
    }

    /// The name by which the option with this `spelling` is asked for, if the command has it.
    pub(crate) fn first_spelling(&self, spelling: &[u8]) -> Option<&'static str> {
        self.look_up(spelling).map(|(first, _)| first)
    }

    /// The command's name.
    pub(crate) fn name(&self) -> &'static str {
        self.name
    }

    /// Ends the run, naming this command with `words`, as in "`sort -M`".
    pub(crate) fn refuse(&self, words: impl std::fmt::Display) -> Stop {
        unsupported(format!("`{} {:.80}`", self.name, words.to_string()))
    }

    fn given<'a>(&'a self, name: &'a str) -> impl DoubleEndedIterator<Item = &'a Given> {
        debug_assert_eq!(self.first_spelling(name.as_bytes()), Some(name), "{}", self.name);
        self.options.iter().filter(move |given| given.name == name)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.given(name).next().is_some()
    }

    /// How often the option was given, as for `-vv`.
    pub(crate) fn count(&self, name: &str) -> usize {
        self.given(name).count()
    }

    /// The value that the option was last given.
    pub(crate) fn value<'a>(&'a self, name: &'a str) -> Option<&'a BStr> {
        self.given(name).next_back()?.value.as_ref().map(|value| value.as_bstr())
    }

    /// Each value that the option was given.
    pub(crate) fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a BStr> {
        self.given(name).filter_map(|given| given.value.as_ref()).map(|value| value.as_bstr())
    }

    /// The option's value as a plain decimal number. Any other form of a number is refused.
    pub(crate) fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let Some(value) = self.value(name) else { return Ok(None) };
        let digits = value.to_str().ok().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()));
        digits.and_then(|digits| digits.parse().ok()).map(Some).ok_or_else(|| self.refuse(format!("{name} {value}")))
    }

    /// Of options that override each other, such as `-f` and `-n`, the one that was given last.
    pub(crate) fn last_of(&self, names: &[&str]) -> Option<&Given> {
        self.options.iter().rfind(|given| names.contains(&given.name))
    }

    /// The operands, or `-` for standard input if there are none.
    pub(crate) fn inputs(&self) -> Vec<BString> {
        if self.operands.is_empty() { vec!["-".into()] } else { self.operands.clone() }
    }
}
