//! [`Gate`]: the policy of one project, ready to judge calls.

use std::path::{Path, PathBuf};

use soulfs_harness::{Harness, Sought};
use soulfs_rules::{Source, Verdict};
use soulfs_vfs::Result;

use crate::effects::{Effects, Objection};
use crate::finding::{self, Finding};
use crate::intent::{Access, AccessIntent, Reach};
use crate::place::{NOTES, text};
use crate::resolver::{AccessPath, Inquiry, PathDenial, Resolver};
use crate::state::{Approvals, Log, Question, Waiver, basis_of};
use crate::{Asking, Call, Confine, Decision, ListedRule, Surroundings, setting, tools};

/// Judges a harness's tool calls.
pub struct Gate {
    resolver: Resolver,
    home: PathBuf,
    cwd: String,
}

impl Gate {
    /// Reads the policies and the mode for the absolute folder `cwd`. Whatever cannot be understood is an error.
    pub fn open(around: &Surroundings, cwd: &Path) -> Result<Self> {
        Ok(Self { resolver: Resolver::open(around, cwd)?, home: around.home.clone(), cwd: text(cwd) })
    }

    /// What the rules say. It uses no approval and changes nothing.
    pub fn check(&self, call: &Call) -> Result<Decision> {
        tools::hear(&self.resolver, &self.cwd, call).map(|(findings, _)| finding::decision(&findings))
    }

    /// Whether a `deny` rule keeps the note `id` from this tool of this harness. The default is no such rule.
    pub fn denies_note(&self, id: &str, tool: &str, harness: &str) -> bool {
        self.resolver.denies_note(id, Source { tool, harness })
    }

    /// What the rules say to this tool of this harness reading the note `id`: the user's, and the one that keeps a
    /// soul out of other vaults. With no rule against it, that is `Pass` whatever the default is.
    pub fn note_verdict(&self, id: &str, tool: &str, harness: &str) -> Verdict {
        self.resolver.note_verdict(id, Source { tool, harness })
    }

    /// The answer to a real call: it obeys the owner's answers, queues a question if need be, and is logged.
    ///
    /// The reason for an `ask` in a prompt is written for the person, and for any refusal for the agent.
    pub fn decide(&self, call: &Call, asking: Asking) -> Result<Decision> {
        self.decide_with(call, asking, |_| Vec::new())
    }

    /// [`decide`](Self::decide), in which `review` may object to what a call that no rule denies would do to files.
    pub fn decide_with(
        &self,
        call: &Call,
        asking: Asking,
        review: impl FnOnce(Effects) -> Vec<Objection>,
    ) -> Result<Decision> {
        let (mut findings, effects) = tools::hear(&self.resolver, &self.cwd, call)?;
        let objections = effects.map(review).unwrap_or_default();
        findings.extend(objections.iter().map(|objection| objection.finding(call)));
        let waiver = self.apply_answers(call, &mut findings)?;
        let (mut decision, project) = (finding::decision(&findings), self.resolver.project.root());
        if decision.verdict < Verdict::Ask {
            return Ok(Decision { reason: format!("soulfs: {}", decision.reason), ..decision });
        }
        let mut sentences = vec![decision.reason.trim_end_matches('.').to_owned()];
        if decision.verdict == Verdict::Ask && asking == Asking::Queue {
            let question = Question::new(call, &self.cwd, project, &findings, &waiver);
            let question = Approvals::of(&self.home).queue(question)?;
            sentences.push(format!("approval_needed: {}", question.next_step().trim_end_matches('.')));
            decision.approval = Some(question.id);
        }
        if decision.verdict == Verdict::Deny || asking == Asking::Queue {
            sentences.extend(finding::advice(&findings).map(str::to_owned));
        }
        Log::of(&self.home).decided(call, project, &decision);
        let mut reason = format!("soulfs: {}.", sentences.join(". "));
        let denial = objections.iter().find(|objection| objection.verdict == Verdict::Deny);
        let harness = call.harness.as_deref().unwrap_or_default();
        if let Some(denial) = denial.filter(|it| !it.diff.is_empty() && self.lets_read(&it.path, harness)) {
            reason = format!("{reason}\n{}", denial.diff.trim_end());
        }
        Ok(Decision { reason, ..decision })
    }

    /// Whether no rule denies or asks about showing the file at `path` to an agent of `harness`, by any tool.
    pub fn lets_read(&self, path: &Path, harness: &str) -> bool {
        let tools = Harness::named(harness).map_or(&[""][..], |harness| harness.tools.reading);
        tools.iter().all(|tool| self.lets(path, Access::Read, Source { tool, harness }))
    }

    /// The same for changing it, which the mode also has a say in.
    pub fn lets_change(&self, path: &Path, harness: &str) -> bool {
        let tools = Harness::named(harness).map_or(&[""][..], |harness| harness.tools.writing);
        tools.iter().all(|tool| self.lets(path, Access::Write, Source { tool, harness }))
    }

    fn lets(&self, path: &Path, access: Access, source: Source<'_>) -> bool {
        let mut inquiry = Inquiry::new(source);
        self.resolver.judge(AccessIntent::new(&text(path), access, Reach::Itself), &mut inquiry);
        if access == Access::Read {
            self.resolver.judge_showing(
                AccessPath::new(&text(path)),
                &Reach::Itself,
                &Sought::Everything,
                &mut inquiry,
            );
        }
        inquiry.findings.iter().all(|finding| finding.verdict < Verdict::Ask)
    }

    /// Whether the note or the vault `id` is not among those that an agent of `harness` has.
    pub fn is_of_another_soul(&self, id: &str, harness: &str) -> bool {
        self.resolver.is_of_another_soul(id, harness)
    }

    /// The strictest rule about this tool of this harness changing the note `id`. The default is no such rule.
    pub fn note_change_verdict(&self, id: &str, tool: &str, harness: &str) -> Verdict {
        let mut inquiry = Inquiry::new(Source { tool, harness });
        self.resolver.judge(AccessIntent::new(id, Access::Write, Reach::Itself), &mut inquiry);
        inquiry.findings.iter().map(|finding| finding.verdict).max().unwrap_or(Verdict::Pass)
    }

    /// Whether `call` asks because it may get at a note that a rule denies, and that it does not name.
    pub fn may_reach_denied_note(&self, call: &Call) -> Result<bool> {
        let (findings, _) = tools::hear(&self.resolver, &self.cwd, call)?;
        Ok(findings
            .iter()
            .any(|finding| finding.may_reach_denied && finding.subject.values.iter().any(|it| it.starts_with(NOTES))))
    }

    /// The folder of its project.
    pub fn project(&self) -> &Path {
        Path::new(self.resolver.project.root())
    }

    /// Every rule, with its source.
    pub fn rules(&self) -> Result<Vec<ListedRule>> {
        self.resolver.listing(&self.home)
    }

    /// The `deny` rules about paths that hold for the shell of `harness`, or with none, for every shell.
    pub fn path_denials(&self, harness: Option<&Harness>) -> Vec<PathDenial<'_>> {
        self.resolver.path_denials(harness)
    }

    /// When the policy has commands confined.
    pub fn confine(&self) -> Confine {
        self.resolver.confine()
    }

    /// Whether it has those of `harness` confined.
    pub fn confines(&self, harness: &Harness) -> bool {
        match self.confine() {
            Confine::Auto => self.path_denials(Some(harness)).iter().any(|denial| denial.obstacle().is_none()),
            choice => choice == Confine::Always,
        }
    }

    /// Lifts the findings that the owner has approved, and denies a call that they have rejected.
    fn apply_answers(&self, call: &Call, findings: &mut Vec<Finding>) -> Result<Waiver> {
        let verdict = finding::strictest(findings).map(|finding| finding.verdict);
        if verdict == Some(Verdict::Deny) {
            return Ok(Waiver::default());
        }
        let (approvals, asks) = (Approvals::of(&self.home), verdict == Some(Verdict::Ask));
        let project = self.resolver.project.root();
        let answers = approvals.read()?;
        let mut waiver = approvals.waiver(&answers, call, &self.cwd, project, asks)?;
        let doubts = waiver.doubts(findings);
        let is_doubted = !doubts.is_empty();
        findings.extend(doubts);
        if is_doubted && !asks {
            // Only a call that asks uses up its approval.
            waiver = approvals.waiver(&answers, call, &self.cwd, project, true)?;
        }
        if asks || is_doubted {
            setting::note(call.host_script().unwrap_or_default(), findings);
            waiver.staged = basis_of(call, &self.cwd, findings);
        }
        match waiver.refusal(call, findings) {
            Some(refusal) => findings.push(refusal),
            None => findings.iter_mut().for_each(|finding| waiver.apply(finding)),
        }
        Ok(waiver)
    }

    /// Why the call of `question` would now be denied, if it would.
    fn denial_of(&self, question: &Question) -> Result<Option<String>> {
        if let Some(id) = Approvals::of(&self.home).rejection_of(question)? {
            return Ok(Some(format!("you rejected the same thing; `soulfs revoke {id}` takes that back")));
        }
        let decision = self.check(&question.as_call())?;
        Ok((decision.verdict == Verdict::Deny).then_some(decision.reason))
    }
}

impl Question {
    /// Why its call would be denied even with a yes, if it would: the mode or the rules have changed since it was asked,
    /// or the same thing has been rejected. `gate` is that of its folder. One that cannot be opened blocks the call too.
    pub fn denial(&self, gate: Result<Gate>) -> Option<String> {
        gate.and_then(|gate| gate.denial_of(self)).unwrap_or_else(|error| Some(error.message().to_owned()))
    }
}
