//! Which `[shell]` rules hold for a simple command.
//!
//! What tightens errs towards matching, and sees the command in every spelling. What loosens sees only what was typed:
//! `./git` and `GIT_SSH=x git` are not the `git` that a rule trusts.
//!
//! | The rule | Also stops |
//! |---|---|
//! | `git push *` | `LANG=C /usr/bin/git -C api push`, and `GIT push`, which a Mac runs |
//! | `git push --force *` | `git push origin main -f`, `git push -uf`, `git push origin +main`; not `--force-with-lease` |
//! | `rm -rf *` | `rm -fr`, `rm -R -f`, `rm build --recursive --force` |
//! | `curl -X POST *` | `curl -sXPOST`, `curl URL --request=POST` |
//!
//! A rule's options may stand anywhere, and other options beside them. `shell/commands.txt` knows the long and short
//! names of common commands' options; for any other program, write a rule for each name. An option that the table lacks
//! is tried both with a value and without.
//!
//! `allow` matches only what was typed, and a wrapper needs an allowance of its own. A script is `allow` if every
//! command is allowed, and every path is inside the project or allowed.
//!
//! An allowance covers what its command is for, as `touch *` does, and no write on the side: a redirection,
//! `--output=FILE`, `sed -i`, `find -delete`, `--fix`. Such a write gets the default, unless the rule names the option
//! (`sed -i *`), the rule is `*`, or a `[write]` rule allows the file. For a program that the table lacks, the gate
//! goes by the option's name.

use soulfs_rules::{Pattern, Rule, Rules, Source, Surface, Text, Verdict};

use super::{Inquiry, Judged, Resolver};
use crate::finding::Subject;
use crate::shell::{CommandLine, SideEffect};

struct CommandForms<'a> {
    /// As typed, and then plainer and plainer.
    forms: Vec<Text<'a>>,
    line: CommandLine<'a>,
}

impl CommandForms<'_> {
    fn is_in_any_spelling(&self, patterns: &[Pattern]) -> bool {
        patterns.iter().filter_map(Pattern::as_wildcard).any(|written| self.line.is_a_spelling_of(written))
    }

    fn is_in_any_form(&self, patterns: &[Pattern]) -> bool {
        patterns.iter().any(|pattern| self.forms.iter().any(|form| pattern.matches(form)))
    }

    fn falls_under(&self, rule: &Rule) -> bool {
        if rule.verdict >= Verdict::Ask {
            let is_respelled = || self.is_in_any_spelling(&rule.patterns) && !self.is_in_any_form(&rule.except);
            return self.forms.iter().any(|form| rule.matches(form)) || is_respelled();
        }
        self.forms.first().is_some_and(|typed| rule.matches(typed)) && !self.is_in_any_spelling(&rule.except)
    }

    /// The first of the strictest.
    fn rule_among<'r>(&self, rules: &'r Rules, source: Source<'_>) -> Option<&'r Rule> {
        let holding = rules.on(Surface::Shell, source).filter(|rule| self.falls_under(rule));
        holding.min_by_key(|rule| std::cmp::Reverse(rule.verdict))
    }
}

impl Resolver {
    /// Notes in `inquiry` whatever asks about the command or denies it.
    pub(crate) fn judge_command(&self, forms: &[String], words: &[String], inquiry: &mut Inquiry<'_>) -> Judged {
        let command =
            CommandForms { forms: forms.iter().map(|form| Text::new(form)).collect(), line: CommandLine::new(words) };
        let plainest = forms.last().map_or(&[][..], std::slice::from_ref);
        let subject = Subject { typed: forms.first().cloned(), ..Subject::new(Surface::Shell, plainest) };
        let source = inquiry.source;
        let said = self.consult(|rules| command.rule_among(rules, source), |_| subject.clone(), inquiry);
        Judged { said, subject, is_outside: false }
    }

    /// Whether one of the user's rules was written for this side effect too, or allows every command whatever it does.
    pub(crate) fn has_rule_for(&self, effect: &SideEffect, source: Source<'_>) -> bool {
        let typed = Text::new(&effect.command);
        self.rules.on(Surface::Shell, source).filter(|rule| rule.matches(&typed)).any(|rule| {
            let matching = rule.patterns.iter().filter(|pattern| pattern.matches(&typed));
            matching.filter_map(Pattern::as_wildcard).any(|written| match written {
                "*" => rule.verdict < Verdict::Ask,
                _ => effect.is_named_by(written),
            })
        })
    }
}
