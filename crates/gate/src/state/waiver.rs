//! What the owner's answers make of one call.
//!
//! A rejection outweighs every approval in its conversation:
//!
//! | Rejected | Denied | No granted pattern covers |
//! |---|---|---|
//! | A command | That command in any script, behind any wrapper, with its options reordered, joined or abbreviated | The same operands with other options, which asks even if no rule does |
//! | Reading or removing a file | The same, by any tool or path | A recursive call that takes it in |
//! | A write | That text or that script, for that file | Any other change to that file |
//! | A tool's call | The same arguments, in any order | Other arguments |
//! | Several things at once | All of them together | Each one alone |
//!
//! A `shell:` or `tool:` pattern that would have covered the rejected call goes out of force, since a command has more
//! spellings than the gate can know. `soulfs grants` marks it.

use soulfs_rules::{Surface, Verdict};

use super::deed::{Deed, DeedKind};
use super::grant::Granted;
use super::question::{Question, content_digest};
use crate::finding::{Finding, Subject};
use crate::intent::Access;
use crate::{Call, Staged};

/// The answers that bear on one call. A rejection outweighs every approval, whichever came first.
#[derive(Clone, Default)]
pub(crate) struct Waiver {
    /// Yeses to this very call.
    approvals: Vec<Question>,
    /// Yeses to this call as another tool's, since Codex reports a patch in a shell command twice.
    reported_before: Vec<Question>,
    grants: Vec<Grant>,
    rejections: Vec<Rejection>,
    /// What this call's effect rests on, which must be what it rested on when the owner saw it.
    pub(crate) staged: Staged,
}

#[derive(Clone)]
struct Grant {
    rules: Vec<String>,
    deeds: Vec<Deed>,
    patterns: Vec<Granted>,
}

#[derive(Clone)]
struct Rejection {
    id: String,
    deeds: Vec<Deed>,
    /// This call has the text, the arguments or the script that was rejected.
    has_same_content: bool,
    is_same_call: bool,
}

impl Rejection {
    /// As it bears on a call with this script and this [`content_digest`].
    fn new(rejected: &Question, script: Option<&str>, content: &str, is_same_call: bool) -> Self {
        let scripts = rejected.command.as_deref().zip(script);
        let has_its_script = scripts.is_some_and(|(rejected, script)| script.contains(rejected.trim()));
        let has_same_content = has_its_script || rejected.content == content;
        Self { id: rejected.id.clone(), deeds: rejected.deeds.clone(), has_same_content, is_same_call }
    }

    /// The owner may have objected to any one of several deeds, so only all of them together are surely refused. One
    /// of them alone is asked about again.
    fn is_repeated_by(&self, deeds: &[Deed]) -> bool {
        let is_repeated = |rejected: &Deed| {
            (rejected.is_self_contained() || self.has_same_content) && deeds.iter().any(|it| rejected.is_same(it))
        };
        self.is_same_call || (!self.deeds.is_empty() && self.deeds.iter().all(is_repeated))
    }

    fn denial(&self, subject: Subject) -> Finding {
        let why = format!(
            "the user rejected it for this conversation. Do not try it in another form; only they can take that back, \
             with `soulfs revoke {}`",
            self.id
        );
        Finding::built_in(Verdict::Deny, "rejected", why, subject)
    }
}

impl Waiver {
    pub(crate) fn add_once(&mut self, question: &Question) {
        self.approvals.push(question.clone());
    }

    pub(super) fn add_reported_before(&mut self, question: &Question) {
        self.reported_before.push(question.clone());
    }

    pub(crate) fn add_patterns(&mut self, question: &Question, patterns: &[String]) {
        let patterns = patterns.iter().filter_map(|pattern| Granted::parse(pattern).ok()).collect();
        self.grants.push(Grant { rules: question.rules.clone(), deeds: question.deeds.clone(), patterns });
    }

    pub(super) fn add_rejection(&mut self, question: &Question, call: &Call, is_same_call: bool) {
        self.rejections.push(Rejection::new(question, call.any_script(), &content_digest(call), is_same_call));
    }

    /// The id of the first of `rejections` that refuses what `question` asks.
    pub(super) fn first_refusing<'a>(
        mut rejections: impl Iterator<Item = &'a Question>,
        question: &Question,
    ) -> Option<String> {
        let refuses = |rejected: &&Question| {
            let is_same_call = rejected.fingerprint == question.fingerprint;
            let rejection = Rejection::new(rejected, question.command.as_deref(), &question.content, is_same_call);
            rejection.is_repeated_by(&question.deeds)
        };
        rejections.find(refuses).map(|rejected| rejected.id.clone())
    }

    /// The rules that have been set aside for this very call.
    pub(super) fn lifted_rules(&self) -> impl Iterator<Item = &String> {
        self.approvals.iter().flat_map(|question| &question.rules)
    }

    /// The ids of the rejections that concern any of `deeds`.
    pub(super) fn rejections_near(&self, deeds: &[Deed]) -> Vec<String> {
        let is_near = |rejected: &Deed| deeds.iter().any(|deed| rejected.overlaps(deed));
        self.rejections.iter().filter(|it| it.deeds.iter().any(is_near)).map(|it| it.id.clone()).collect()
    }

    /// The denial of a call that does again what was rejected, even if no rule asks about that any more.
    pub(crate) fn refusal(&self, call: &Call, findings: &[Finding]) -> Option<Finding> {
        if self.rejections.is_empty() {
            return None;
        }
        let is_done = |it: &&Subject| !matches!(it.access, Some(Access::Look | Access::Near));
        let subjects: Vec<_> = findings.iter().map(|finding| &finding.subject).filter(is_done).collect();
        let deeds: Vec<_> = subjects.iter().map(|subject| Deed::of(subject)).collect();
        let rejection = self.rejections.iter().find(|rejection| rejection.is_repeated_by(&deeds))?;
        let named = deeds.iter().position(|deed| rejection.deeds.iter().any(|rejected| rejected.is_same(deed)));
        Some(rejection.denial(named.map_or_else(|| Subject::of_tool(&call.tool), |at| subjects[at].clone())))
    }

    /// A question for each command that no rule asks about, but that is a rejected one with other options.
    pub(crate) fn doubts(&self, findings: &[Finding]) -> Vec<Finding> {
        let rejected: Vec<_> = self.rejections.iter().flat_map(|rejection| &rejection.deeds).collect();
        let is_like_rejected = |subject: &Subject| rejected.iter().any(|deed| deed.overlaps(&Deed::of(subject)));
        let is_asked = |subject: &Subject| {
            findings.iter().any(|it| it.verdict == Verdict::Ask && it.subject.values == subject.values)
        };
        let commands = findings.iter().map(|finding| &finding.subject).filter(|it| it.surface == Surface::Shell);
        let doubted = commands.filter(|subject| is_like_rejected(subject) && !is_asked(subject));
        let why = "the same command with other options was rejected";
        doubted.map(|subject| Finding::built_in(Verdict::Ask, "rejected", why, subject.clone())).collect()
    }

    /// An approval turns `ask` into `allow`, and a rejection turns it into `deny`. Nothing else changes.
    pub(crate) fn apply(&self, finding: &mut Finding) {
        let Some(rule) = finding.rule.as_ref().filter(|_| finding.verdict == Verdict::Ask) else { return };
        let deed = Deed::of(&finding.subject);
        if let Some(rejection) = self.rejections.iter().find(|it| it.is_repeated_by(std::slice::from_ref(&deed))) {
            *finding = rejection.denial(finding.subject.clone());
            return;
        }
        let is_approved = self.approvals.iter().any(|it| it.rules.contains(rule) && self.is_as_shown(it, &deed))
            || self.reported_before.iter().any(|it| it.rules.contains(rule) && it.deeds.contains(&deed))
            || self.grants.iter().any(|it| it.rules.contains(rule) && self.is_granted(it, finding, &deed));
        if is_approved {
            finding.verdict = Verdict::Allow;
            finding.why = Some("the owner approved it".into());
            finding.is_built_in = false;
        }
    }

    /// A script reads before it is known what it will change, and is held to what was shown from then on.
    fn is_as_shown(&self, approval: &Question, deed: &Deed) -> bool {
        match (&approval.basis, self.staged.basis()) {
            (Some(shown), Some(now)) => *shown == now,
            (None, Some(_)) => deed.kind == DeedKind::Read || approval.deeds.contains(deed),
            (_, None) => true,
        }
    }

    fn is_granted(&self, grant: &Grant, finding: &Finding, deed: &Deed) -> bool {
        if finding.may_reach_denied || finding.subject.is_elsewhere {
            return false;
        }
        let rejected = || self.rejections.iter().flat_map(|rejection| &rejection.deeds);
        let is_the_approved_command = deed.kind == DeedKind::Shell && grant.deeds.contains(deed);
        if rejected().any(|it| if is_the_approved_command { it.is_same(deed) } else { it.overlaps(deed) }) {
            return false;
        }
        let stands = |pattern: &&Granted| is_the_approved_command || !rejected().any(|it| pattern.is_overruled_by(it));
        let is_covered = |value: &String| grant.patterns.iter().filter(stands).any(|it| it.covers(deed, value));
        // As with an `allow` rule, `GIT_SSH=x git push` is not the `git push` that was granted.
        match &finding.subject.typed {
            Some(typed) => is_covered(typed),
            None => finding.subject.values.iter().all(is_covered),
        }
    }
}
