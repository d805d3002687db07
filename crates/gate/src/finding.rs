//! What one rule says about one part of a call.

use soulfs_rules::{Rule, Surface, Verdict};

use crate::Decision;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Finding {
    pub(crate) verdict: Verdict,
    pub(crate) rule: Option<String>,
    pub(crate) why: Option<String>,
    pub(crate) subject: Subject,
    pub(crate) is_built_in: bool,
}

/// What a finding is about.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Subject {
    pub(crate) surface: Surface,
    /// A path's spellings, a command, or a tool's name.
    pub(crate) values: Vec<String>,
    /// For a command, how it starts if that says what it does, as `git push` does.
    pub(crate) stem: Option<String>,
}

impl Subject {
    pub(crate) fn new(surface: Surface, values: &[String]) -> Self {
        Self { surface, values: values.to_vec(), stem: None }
    }

    /// In one short line, so that it holds no file's contents.
    pub(crate) fn describe(&self) -> String {
        let shown = clip(self.values.first().map_or("", String::as_str));
        match (self.surface, &self.values[..]) {
            (Surface::Shell, _) => format!("running `{shown}`"),
            (Surface::Tool, _) => format!("the tool {shown}"),
            (surface, values) => {
                let verb = if surface == Surface::Write { "changing" } else { "reading" };
                let leads = values.get(1).map(|real| format!(" (really {})", clip(real)));
                format!("{verb} {shown}{}", leads.unwrap_or_default())
            }
        }
    }
}

pub(crate) fn clip(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    let shown = &line[..line.floor_char_boundary(300)];
    if shown.len() < text.len() { format!("{shown} [...]") } else { shown.to_owned() }
}

impl Finding {
    pub(crate) fn by(rule: &Rule, subject: Subject) -> Self {
        let why = rule.reason.as_deref().map(|why| why[..why.floor_char_boundary(1000)].to_owned());
        Self { verdict: rule.verdict, rule: Some(clip(&rule.name)), why, subject, is_built_in: false }
    }

    pub(crate) fn built_in(verdict: Verdict, name: &str, why: impl Into<String>, subject: Subject) -> Self {
        Self { verdict, rule: Some(format!("built-in: {name}")), why: Some(why.into()), subject, is_built_in: true }
    }

    /// No rule spoke.
    pub(crate) fn pass(why: &str, subject: Subject) -> Self {
        Self { verdict: Verdict::Pass, rule: None, why: Some(why.to_owned()), subject, is_built_in: false }
    }

    pub(crate) fn reason(&self) -> String {
        let state = match self.verdict {
            Verdict::Allow => "is allowed",
            Verdict::Pass => "is left to the harness",
            Verdict::Ask => "needs approval",
            Verdict::Deny => "is denied",
        };
        let why = self.why.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        let rule = self.rule.as_ref().map(|rule| format!(" ({rule})")).unwrap_or_default();
        format!("{} {state}{why}{rule}", self.subject.describe())
    }
}

/// The first of the strictest.
pub(crate) fn strictest(findings: &[Finding]) -> Option<&Finding> {
    findings.iter().rev().max_by_key(|finding| finding.verdict)
}

/// A question names everything that a yes would cover, as far as a prompt can hold it.
pub(crate) fn reasons<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    const SHOWN: usize = 8;
    let (mut shown, mut more) = (Vec::new(), 0);
    for finding in findings {
        match shown.len() {
            SHOWN => more += 1,
            _ => shown.extend(Some(finding.reason()).filter(|reason| !shown.contains(reason))),
        }
    }
    shown.extend((more > 0).then(|| format!("and {more} more")));
    shown.join("; ")
}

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
