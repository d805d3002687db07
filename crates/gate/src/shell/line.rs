//! A command's options apart from its other words, so that a rule holds however the options are spelled.
//!
//! `git push --force *` is read as the words `git push *` and the option `--force`. So is `git push origin -uf`, with one
//! word and one option more.

use std::cell::OnceCell;

use soulfs_rules::{Pattern, Text};

use super::arg::{Arg, is_number};
use super::command::program_name;
use super::options::{self, Given, is_option, may_take_value, split_value};
use super::table::{Role, Spec, Trait};

/// A simple command's words, which are taken apart when a rule first needs that.
pub(crate) struct CommandLine<'a> {
    typed: &'a [String],
    /// The program's, without its folder.
    usual_name: String,
    parts: OnceCell<TakenApart>,
}

#[derive(Default)]
struct TakenApart {
    /// The program, its subcommands and its operands.
    words: Vec<PlainWord>,
    flags: Vec<Flag>,
    has_operands: bool,
}

struct PlainWord {
    text: String,
    /// It follows an option that the table lacks.
    may_be_value: bool,
}

struct Flag {
    typed: String,
    /// Its usual name, or several if it stands for them all, as `git branch -D` does.
    meanings: Vec<String>,
    value: Option<String>,
    /// The next word, if the table does not say whether that is its value.
    possible_value: Option<String>,
}

fn matches(pattern: &str, text: &str) -> bool {
    if pattern.contains(['*', '\\']) { Pattern::wildcard(pattern).matches(&Text::new(text)) } else { pattern == text }
}

impl<'a> CommandLine<'a> {
    pub(crate) fn new(typed: &'a [String]) -> Self {
        let usual_name = typed.first().map(|program| program_name(program)).unwrap_or_default();
        Self { typed, usual_name, parts: OnceCell::new() }
    }

    /// Whether it has the words of `rule` in their order, and each of its options anywhere.
    pub(crate) fn is_a_spelling_of(&self, rule: &str) -> bool {
        if !self.has_start_of(rule) {
            return false;
        }
        let wanted = TakenApart::of(rule.split(' '));
        // A rule for a bare `python` says nothing of `python --version`.
        if !rule.contains('*') && wanted.flags.is_empty() && !wanted.has_operands {
            return false;
        }
        let given = self.parts.get_or_init(|| TakenApart::of(self.typed.iter().map(String::as_str)));
        let is_open_ended = rule.ends_with('*') && !rule.ends_with(r"\*");
        // Either each of the rule's unknown options takes the next word, or none does.
        [false, true].into_iter().any(|takes_values| {
            let words = wanted.words.iter().skip(1).filter(|word| !(takes_values && word.may_be_value));
            let mut words: Vec<&str> = words.map(|word| word.text.as_str()).collect();
            if rule.starts_with('*') {
                words.insert(0, "*");
            }
            if is_open_ended {
                words.push("*");
            }
            wanted.flags.iter().all(|flag| given.has_flag(flag, takes_values)) && given.has_words(&words)
        })
    }

    /// Whether the program is the rule's, and the rule's first plain words may be there. That spares most rules a reading.
    fn has_start_of(&self, rule: &str) -> bool {
        let Some((program, args)) = self.typed.split_first() else { return false };
        let mut wanted = rule.split(' ');
        let first = wanted.next().unwrap_or_default();
        let is_program = matches(first, program) || first == self.usual_name;
        let mut plain = wanted.take_while(|word| !is_option(word) && !word.contains(['*', '\\']));
        is_program && plain.all(|word| args.iter().any(|arg| arg.ends_with(word)))
    }
}

impl TakenApart {
    fn of<'w>(typed: impl Iterator<Item = &'w str>) -> Self {
        let args: Vec<_> = typed.map(Arg::new).collect();
        let (mut parts, mut later) = (Self::default(), args.iter());
        let Some(program) = later.next() else { return parts };
        parts.words.push(PlainWord { text: program.text.clone(), may_be_value: false });
        let mut row = program_name(&program.text);
        let mut spec = Spec::of(&row).unwrap_or_else(Spec::unknown);
        let (mut operands, mut has_options, mut follows_unknown_option) = (0, true, false);
        while let Some(Arg { text, .. }) = later.next() {
            if has_options && is_option(text) {
                has_options = text != "--";
                let given = read_options(&spec, text, &mut later);
                let is_open = given.last().is_some_and(|last| !last.is_listed && last.value.is_none());
                follows_unknown_option = is_open && may_take_value(&spec, text);
                parts.flags.extend(given.into_iter().map(|option| Flag::new(option, &spec)));
                continue;
            }
            let mut may_be_value = std::mem::take(&mut follows_unknown_option);
            let runs = spec.runs_at().filter(|at| *at == operands).map(|at| spec.operands[at].0);
            let subcommand_row = format!("{row}/{text}");
            match runs {
                Some(_) if text.starts_with('+') || text.contains('=') => may_be_value = true,
                Some(Role::Subcommand) if may_be_value && Spec::of(&subcommand_row).is_none() => {}
                Some(Role::Subcommand) => {
                    spec = Spec::of_subcommand(&row, text, None).within(&spec);
                    (row, operands, may_be_value) = (subcommand_row, 0, false);
                    // In `npm -g install`, only the subcommand's row knows the option.
                    for flag in parts.flags.iter_mut().filter(|flag| flag.meanings == [flag.typed.as_str()]) {
                        flag.meanings = meanings(&flag.typed, &spec);
                    }
                }
                Some(_) => {
                    row = program_name(text);
                    spec = Spec::of(&row).unwrap_or_else(Spec::unknown);
                    (operands, has_options) = (0, true);
                }
                None => (operands, parts.has_operands) = (operands + 1, true),
            }
            if let Some(flag) = parts.flags.last_mut().filter(|_| may_be_value) {
                flag.possible_value.get_or_insert_with(|| text.clone());
            }
            let text = if row == "git/push" { parts.plain_refspec(text) } else { text };
            parts.words.push(PlainWord { text: text.to_owned(), may_be_value });
        }
        parts
    }

    /// `git push origin +main` forces, and `git push origin :main` deletes.
    fn plain_refspec<'t>(&mut self, refspec: &'t str) -> &'t str {
        for (sign, meaning) in [('+', "--force"), (':', "--delete")] {
            if let Some(name) = refspec.strip_prefix(sign).filter(|name| !name.is_empty()) {
                self.flags.push(Flag::new(Given::unlisted(meaning, meaning, None), &Spec::unknown()));
                return name;
            }
        }
        refspec
    }

    fn has_flag(&self, wanted: &Flag, takes_values: bool) -> bool {
        let wanted_value = wanted.value.as_ref().or(wanted.possible_value.as_ref().filter(|_| takes_values));
        let has_value = |flag: &Flag| {
            let value = flag.value.as_ref().or(flag.possible_value.as_ref());
            wanted_value.is_none_or(|wanted| value.is_some_and(|value| matches(wanted, value)))
        };
        let has_name = |flag: &Flag, name: &str| flag.meanings.iter().chain([&flag.typed]).any(|it| matches(name, it));
        wanted.meanings.iter().all(|name| self.flags.iter().any(|flag| has_name(flag, name) && has_value(flag)))
    }

    /// Whether the words after the program match `patterns`, of which a lone `*` takes any number.
    fn has_words(&self, patterns: &[&str]) -> bool {
        // Whether the words so far can be matched by the first 0, 1, 2 ... patterns.
        let mut reached = vec![false; patterns.len() + 1];
        reached[0] = true;
        let pass_stars = |reached: &mut [bool]| {
            for (at, pattern) in patterns.iter().enumerate() {
                reached[at + 1] |= reached[at] && *pattern == "*";
            }
        };
        pass_stars(&mut reached);
        for word in self.words.iter().skip(1) {
            let mut next = if word.may_be_value { reached.clone() } else { vec![false; reached.len()] };
            for (at, pattern) in patterns.iter().enumerate().filter(|(at, _)| reached[*at]) {
                match *pattern {
                    "*" => next[at] = true,
                    _ => next[at + 1] |= matches(pattern, &word.text),
                }
            }
            pass_stars(&mut next);
            reached = next;
        }
        reached[patterns.len()]
    }
}

/// As [`options::read`], but `-delete` and `-15` are one option each.
fn read_options(spec: &Spec, word: &str, later: &mut std::slice::Iter<'_, Arg>) -> Vec<Given> {
    let (name, value) = split_value(word);
    let is_one = word == "--" || is_number(&word[1..]) || spec.traits.contains(&Trait::LongOptions);
    if is_one && spec.option(name).is_none() {
        return vec![Given::unlisted(word, name, value)];
    }
    let mut given = options::read(spec, word, later);
    // In a rule, `-rf*` is `-r` and `-f`.
    given.retain(|option| option.name != "-*" || word == "-*");
    given
}

fn meanings(name: &str, spec: &Spec) -> Vec<String> {
    spec.meanings(name).into_iter().map(str::to_owned).collect()
}

impl Flag {
    fn new(option: Given, spec: &Spec) -> Self {
        let meanings = meanings(&option.name, spec);
        Self { meanings, typed: option.name, value: option.value.map(|arg| arg.text), possible_value: None }
    }
}
