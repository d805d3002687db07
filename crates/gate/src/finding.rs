//! What one rule says about one part of a call.

use std::collections::HashSet;

use soulfs_rules::{Rule, Surface, Verdict};

use crate::Decision;
use crate::intent::{Access, Reach};

/// How much of a command or a path a reason names, so that the rule still fits in three lines.
const NAMED_BYTES: usize = 100;
/// How the name of a built-in rule starts.
pub(crate) const BUILT_IN: &str = "built-in: ";
const ACCEPT_A_DENIAL: &str = "Do not try it in another form; do without it, or ask the user";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Finding {
    pub(crate) verdict: Verdict,
    pub(crate) rule: Option<String>,
    pub(crate) why: Option<String>,
    pub(crate) subject: Subject,
    pub(crate) is_built_in: bool,
    /// It asks about a call that may get at what a rule denies. No pattern of a grant covers that.
    pub(crate) may_reach_denied: bool,
    /// How the agent could do without approval, which is of no use to the person who is asked.
    pub(crate) advice: Option<&'static str>,
}

/// What a finding is about.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Subject {
    pub(crate) surface: Surface,
    /// A path's spellings, a command, or a tool's name.
    pub(crate) values: Vec<String>,
    /// For a command, how it starts if that says what it does, as `git push` does.
    pub(crate) stem: Option<String>,
    /// For a command, how it was typed: with its variables, its folder and its global options.
    pub(crate) typed: Option<String>,
    /// Whether a command is given input.
    pub(crate) is_fed: bool,
    /// Whether a command runs in another project than the call's, as after a `cd`.
    pub(crate) is_elsewhere: bool,
    /// What is done to a path.
    pub(crate) access: Option<Access>,
    /// Whether that is also done to what lies below the path.
    pub(crate) is_recursive: bool,
    /// The protected file below the path that the finding is really about.
    pub(crate) reached: Option<String>,
}

impl Subject {
    pub(crate) fn new(surface: Surface, values: &[String]) -> Self {
        Self {
            surface,
            values: values.to_vec(),
            stem: None,
            typed: None,
            is_fed: false,
            is_elsewhere: false,
            access: None,
            is_recursive: false,
            reached: None,
        }
    }

    pub(crate) fn of_tool(name: &str) -> Self {
        Self::new(Surface::Tool, &[name.to_owned()])
    }

    pub(crate) fn of_path(surface: Surface, values: &[String], access: Access, reach: &Reach) -> Self {
        Self { access: Some(access), is_recursive: *reach != Reach::Itself, ..Self::new(surface, values) }
    }

    /// In one short line, so that it holds no file's contents.
    pub(crate) fn describe(&self) -> String {
        let first = self.values.first().map_or("", String::as_str);
        let verb = match (self.surface, self.access) {
            (Surface::Shell, _) => return format!("running `{}`", start_of(first, NAMED_BYTES)),
            (Surface::Tool, _) => return format!("the tool {}", start_of(first, NAMED_BYTES)),
            (_, Some(Access::Remove)) => "removing",
            (Surface::Write, _) => "changing",
            _ => "reading",
        };
        match (&self.reached, self.values.get(1)) {
            (Some(reached), _) => format!("{verb} {}, which would reach {},", end_of(first), self.within(reached)),
            (None, Some(real)) => format!("{verb} {} (really {})", end_of(first), end_of(real)),
            (None, None) => format!("{verb} {}", end_of(first)),
        }
    }

    /// `path` from the folder that this is about, if it lies there.
    fn within(&self, path: &str) -> String {
        let rest = self.values.iter().find_map(|folder| path.strip_prefix(folder.as_str())?.strip_prefix('/'));
        end_of(rest.unwrap_or(path))
    }
}

/// A long path keeps its end, which names the file.
fn end_of(path: &str) -> String {
    match path.ceil_char_boundary(path.len().saturating_sub(NAMED_BYTES)) {
        0 => clip(path),
        start => format!("[...]{}", clip(&path[start..])),
    }
}

/// The start of the first line of `text`, marked if there is more.
pub(crate) fn clip(text: &str) -> String {
    start_of(text, 300)
}

fn start_of(text: &str, bytes: usize) -> String {
    let line = text.lines().next().unwrap_or_default();
    let shown = &line[..line.floor_char_boundary(bytes)];
    if shown.len() < text.len() { format!("{shown} [...]") } else { shown.to_owned() }
}

impl Finding {
    fn new(verdict: Verdict, rule: Option<String>, why: Option<String>, subject: Subject) -> Self {
        Self { verdict, rule, why, subject, is_built_in: false, may_reach_denied: false, advice: None }
    }

    /// What `rule` says of `subject`.
    pub(crate) fn by(rule: &Rule, subject: Subject) -> Self {
        let why = rule.reason.as_deref().map(|why| why[..why.floor_char_boundary(1000)].to_owned());
        // This outlasts a softening of the verdict, where it is not certain what a call would touch.
        let may_reach_denied = rule.verdict == Verdict::Deny;
        Self {
            may_reach_denied,
            is_built_in: rule.is_built_in,
            ..Self::new(rule.verdict, Some(clip(&rule.name)), why, subject)
        }
    }

    pub(crate) fn built_in(verdict: Verdict, name: &str, why: impl Into<String>, subject: Subject) -> Self {
        Self { is_built_in: true, ..Self::new(verdict, Some(format!("{BUILT_IN}{name}")), Some(why.into()), subject) }
    }

    /// No rule spoke.
    pub(crate) fn pass(why: &str, subject: Subject) -> Self {
        Self::new(Verdict::Pass, None, Some(why.to_owned()), subject)
    }

    /// The cause, then the rule, then the rest.
    pub(crate) fn reason(&self) -> String {
        let state = match self.verdict {
            Verdict::Allow => "is allowed",
            Verdict::Pass => "is left to the harness",
            Verdict::Ask => "needs approval",
            Verdict::Deny => "is denied",
        };
        let why = self.why.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        let rule = self.rule.as_ref().map(|rule| format!(" ({rule})")).unwrap_or_default();
        format!("{} {state}{rule}{why}", self.subject.describe())
    }
}

/// The first of the strictest.
pub(crate) fn strictest(findings: &[Finding]) -> Option<&Finding> {
    findings.iter().rev().max_by_key(|finding| finding.verdict)
}

/// A question names everything that a yes would cover, as far as a prompt can hold it.
pub(crate) fn reasons<'a>(mut findings: impl Iterator<Item = &'a Finding>) -> String {
    const SHOWN: usize = 8;
    let mut seen = HashSet::new();
    let shown: Vec<_> =
        findings.by_ref().map(Finding::reason).filter(|it| seen.insert(it.clone())).take(SHOWN).collect();
    match findings.count() {
        0 => shown.join("; "),
        more => format!("{}; and {more} more", shown.join("; ")),
    }
}

/// What an agent that is stopped by these findings can do instead. A built-in denial says so itself.
pub(crate) fn advice(findings: &[Finding]) -> Option<&'static str> {
    let top = strictest(findings)?;
    let general = (top.verdict == Verdict::Deny && !top.is_built_in).then_some(ACCEPT_A_DENIAL);
    findings.iter().filter(|it| it.verdict == top.verdict).find_map(|it| it.advice).or(general)
}

/// What the findings come to: the strictest decides.
pub(crate) fn decision(findings: &[Finding]) -> Decision {
    let top = strictest(findings);
    let verdict = top.map_or(Verdict::Pass, |finding| finding.verdict);
    let reason = match top {
        Some(_) if verdict == Verdict::Ask => reasons(findings.iter().filter(|it| it.verdict == verdict)),
        Some(finding) => finding.reason(),
        None => "no rule matches".to_owned(),
    };
    let is_built_in = verdict == Verdict::Allow && findings.iter().all(|finding| finding.is_built_in);
    Decision { verdict, reason, rule: top.and_then(|finding| finding.rule.clone()), is_built_in, approval: None }
}
