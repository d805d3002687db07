//! Rules, and which of them decides.

use alloc::string::String;
use alloc::vec::Vec;

use crate::{Pattern, Text};

/// An answer. A greater one is stricter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Go ahead without asking.
    Allow,
    /// No opinion: the harness decides.
    Pass,
    /// A person decides.
    Ask,
    /// Refuse.
    Deny,
}

impl Verdict {
    /// Every verdict.
    pub const ALL: [Self; 4] = [Self::Allow, Self::Pass, Self::Ask, Self::Deny];

    /// The name that policies and replies use.
    pub fn as_str(self) -> &'static str {
        ["allow", "pass", "ask", "deny"][self as usize]
    }
}

/// What kind of string is judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surface {
    /// Something that is read.
    Read,
    /// Something that is changed.
    Write,
    /// Something outside the project.
    Outside,
    /// One simple command.
    Shell,
    /// A tool's name.
    Tool,
}

/// Who is calling, for the rules that hold only for some.
#[derive(Clone, Copy, Default)]
pub struct Source<'a> {
    /// The tool, or nothing.
    pub tool: &'a str,
    /// The harness, or nothing.
    pub harness: &'a str,
}

/// One entry of a policy.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Where it is written, and what it says.
    pub name: String,
    /// Its answer.
    pub verdict: Verdict,
    /// Where it speaks.
    pub surfaces: &'static [Surface],
    /// It matches what any of these does.
    pub patterns: Vec<Pattern>,
    /// Unless one of these matches too.
    pub except: Vec<Pattern>,
    /// If there are any, it holds only for these tools.
    pub tools: Vec<Pattern>,
    /// If there are any, it holds only in these harnesses.
    pub harnesses: Vec<String>,
    /// Why, for whoever is stopped.
    pub reason: Option<String>,
    /// Whether it comes from soulfs, and not from a policy file.
    pub is_built_in: bool,
}

impl Rule {
    /// A rule for every caller, with no exception.
    pub fn new(name: String, verdict: Verdict, surfaces: &'static [Surface], patterns: Vec<Pattern>) -> Self {
        let (except, tools, harnesses) = Default::default();
        Self { name, verdict, surfaces, patterns, except, tools, harnesses, reason: None, is_built_in: false }
    }

    /// Whether it holds for this tool of this harness.
    pub fn holds_for(&self, source: Source<'_>) -> bool {
        (self.tools.is_empty() || self.tools.iter().any(|tool| tool.matches(&Text::new(source.tool))))
            && (self.harnesses.is_empty() || self.harnesses.iter().any(|harness| harness == source.harness))
    }

    /// Whether it matches `text`.
    pub fn matches(&self, text: &Text<'_>) -> bool {
        self.patterns.iter().any(|it| it.matches(text)) && !self.except.iter().any(|it| it.matches(text))
    }

    /// Whether it could match something below `text`.
    pub fn may_match_below(&self, text: &Text<'_>) -> bool {
        self.patterns.iter().any(|pattern| pattern.may_match_below(text))
    }
}

/// Rules whose order does not matter.
#[derive(Clone, Debug, Default)]
pub struct Rules(pub Vec<Rule>);

impl Rules {
    /// Those that speak on `surface` to `source`.
    pub fn on<'a>(&'a self, surface: Surface, source: Source<'_>) -> impl Iterator<Item = &'a Rule> {
        self.0.iter().filter(move |rule| rule.surfaces.contains(&surface) && rule.holds_for(source))
    }

    /// The rule that decides, if the surface speaks at all.
    ///
    /// Each text is judged alone, by the strictest rule that matches it. A `deny` or `ask` on any stands, and anything
    /// milder must hold for all.
    pub fn judge(&self, surface: Surface, texts: &[Text<'_>], source: Source<'_>) -> Option<&Rule> {
        let stricter = |a: &'_ Rule, b: Option<&'_ Rule>| b.is_none_or(|b| a.verdict > b.verdict);
        let (mut strictest, mut all_matched) = (None, true);
        for text in texts {
            let mut matched = false;
            for rule in self.on(surface, source).filter(|rule| rule.matches(text)) {
                matched = true;
                if stricter(rule, strictest) {
                    strictest = Some(rule);
                }
            }
            all_matched &= matched;
        }
        strictest.filter(|rule| all_matched || rule.verdict >= Verdict::Ask)
    }
}
