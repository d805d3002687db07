//! What a command changes besides what it is for: `ls > file`, `git log --output=file`, `sed -i`.
//!
//! An allowance for the command covers such a change only if it was written for it.

use std::path::Path;

use soulfs_rules::{Pattern, Text};

use super::arg::{Arg, UNKNOWN, shown};
use super::options::{Given, is_option, split_value};
use super::sorting::Sorted;
use super::table::{Role, Spec, Trait};
use super::world::World;
use super::{Analysis, Touch};
use crate::intent::{Access, AccessIntent, Reach};

/// With these, a program that the table lacks changes the files that it would otherwise check.
const REWRITING: [&str; 4] = ["--fix", "--write", "--in-place", "--inplace"];
/// The same for a formatter, whose name has one of [`FORMATTERS`] in it. Elsewhere these letters mean other things.
const REWRITING_LETTERS: [&str; 2] = ["-w", "-i"];
const FORMATTERS: [&str; 7] = ["fmt", "fumpt", "format", "prettier", "imports", "yapf", "autopep8"];
/// The name of an option for a file to write has one of these in it, in lower case and without its dashes.
const OUTPUT_WORDS: [&str; 9] =
    ["output", "outfile", "outdir", "outpath", "junit", "logfile", "reportfile", "targetdir", "coverprofile"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct SideEffect {
    /// The simple command, as typed. A redirection has none.
    pub(crate) command: String,
    cause: Cause,
    /// Empty if what it changes is not known.
    changes: Vec<Touch>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Cause {
    Redirection,
    /// The option in this word.
    Option(String),
    /// An operand, or a program's text such as sed's `w file`.
    Argument,
}

impl SideEffect {
    pub(crate) fn changes(&self) -> impl ExactSizeIterator<Item = AccessIntent> {
        self.changes.iter().map(|(path, access, reach)| AccessIntent::new(path, *access, reach.clone()))
    }

    /// Whether `rule`, which matches the command, names this effect too.
    pub(crate) fn is_named_by(&self, rule: &str) -> bool {
        match &self.cause {
            Cause::Redirection => false,
            _ if !rule.contains('*') => true,
            Cause::Argument => false,
            Cause::Option(word) => {
                let has_name = |written: &&str| is_option(written) && written.contains(char::is_alphanumeric);
                rule.split(' ').filter(has_name).any(|written| {
                    let pattern = Pattern::wildcard(written);
                    let count = |text: &str| text.split(' ').filter(|it| pattern.matches(&Text::new(it))).count();
                    // `sort -o out *` was not written for a second `-o`.
                    pattern.matches(&Text::new(word)) && count(&self.command) <= count(rule)
                })
            }
        }
    }
}

impl Analysis {
    /// Does `work`, which starts no command. Each change that it notes is a side effect of the current command.
    pub(super) fn aside(&mut self, cause: Cause, work: impl FnOnce(&mut Self)) {
        self.changes_aside = Some(Vec::new());
        work(self);
        if let Some(changes) = self.changes_aside.take().filter(|changes| !changes.is_empty()) {
            self.note_side_effect(cause, changes);
        }
    }

    fn note_side_effect(&mut self, cause: Cause, changes: Vec<Touch>) {
        let typed = self.current.forms.first().filter(|_| cause != Cause::Redirection);
        let effect = SideEffect { command: typed.map(|it| shown(it)).unwrap_or_default(), cause, changes };
        if self.spend(effect.command.len() / 1024) && self.seen_side_effects.insert(effect.clone()) {
            self.script.side_effects.push(effect);
        }
    }

    /// Notes what the options and the operands of a command of the table write on the side.
    pub(super) fn side_effects(&mut self, spec: &Spec, sorted: &Sorted<'_>, world: &World) {
        // The table has every option by which such a command changes something.
        let is_described = spec.traits.contains(&Trait::Safe);
        let is_for_subcommand = matches!(sorted.rest, Some((Role::Subcommand, _)));
        // The second word counts too, for `npx prettier`.
        let mut names = self.current.words.iter().take(2);
        let is_formatter = names.any(|name| FORMATTERS.iter().any(|part| name.contains(part)));
        let handed_on = if is_described { Vec::new() } else { handed_on(sorted) };
        for option in sorted.options.iter().chain(&handed_on) {
            let cause = || Cause::Option(option.word.clone());
            let is_guessed = !option.is_listed && !is_described;
            let is_output = option.role == Some(Role::Output) || (is_guessed && looks_like_output(option, world));
            if let Some(file) = option.value.as_ref().filter(|file| is_output && file.text != "-") {
                self.aside(cause(), |this| this.touch(world, &file.text, Access::Write, Reach::Itself));
            }
            let acts = option.has(Trait::Acts) && is_described && !is_for_subcommand;
            let name = option.name.as_str();
            let rewrites = REWRITING.contains(&name) || (is_formatter && REWRITING_LETTERS.contains(&name));
            if acts || option.has(Trait::WritesHere) || (is_guessed && rewrites) {
                self.note_side_effect(cause(), Vec::new());
            }
        }
        for (_, file) in sorted.operands.iter().filter(|(role, file)| *role == Role::Output && file.text != "-") {
            self.aside(Cause::Argument, |this| this.touch(world, &file.text, Access::Write, Reach::Itself));
        }
        if let Some(option) = sorted.options.iter().find(|option| option.has(Trait::Edits)) {
            self.aside(Cause::Option(option.word.clone()), |this| {
                for (role, file) in
                    sorted.operands.iter().filter(|(role, file)| *role == Role::Read && file.text != "-")
                {
                    this.touch(world, &file.text, Access::Write, sorted.reach(file, *role, world));
                }
            });
        }
    }
}

/// The options among the operands, which go to another program, as in `npm test -- --fix`.
fn handed_on(sorted: &Sorted<'_>) -> Vec<Given> {
    let as_option = |(at, (_, arg)): (usize, &(Role, Arg))| {
        let (name, attached) = split_value(&arg.text);
        let next = sorted.operands.get(at + 1).map(|(_, next)| next.text.as_str()).filter(|next| !is_option(next));
        Given::unlisted(&arg.text, name, attached.or(next))
    };
    let operands = sorted.operands.iter().enumerate();
    operands.filter(|(_, (role, arg))| *role == Role::Any && is_option(&arg.text)).map(as_option).collect()
}

/// Whether an option that the table lacks most likely names a file to write, as `-o report.xml` does and `-o json` does not.
fn looks_like_output(option: &Given, world: &World) -> bool {
    // With one dash, `-coverprofile` was read as letters.
    let (whole, _) = split_value(&option.word);
    let name = whole.to_ascii_lowercase().replace(['-', '_'], "");
    let is_output = option.name == "-o" || whole.ends_with("-out") || OUTPUT_WORDS.iter().any(|it| name.contains(it));
    let is_file = |text: &str| {
        let is_setting = text.contains(['=', '{', ' ']) || text.contains("://");
        !is_setting && (text.contains(['.', '/', UNKNOWN]) || Path::new(&world.absolute(text)).exists())
    };
    is_output && option.value.as_ref().is_some_and(|value| is_file(&value.text))
}
