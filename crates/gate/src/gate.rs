//! [`Gate`]: the policy of one project, ready to judge calls.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use soulfs_rules::Verdict;
use soulfs_vfs::Result;

use crate::finding::{self, Finding};
use crate::place::text;
use crate::resolver::{NoteNames, Resolver};
use crate::shell::OwnRows;
use crate::state::{Approvals, Log, Question, Waiver, basis_of};
use crate::{Asking, Call, Decision, setting, tools};

/// What the gate must know of the home. Its folders are absolute.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// The soulfs home, which need not exist.
    pub home: PathBuf,
    /// Every folder that holds a store's bytes.
    pub stores: Vec<PathBuf>,
    /// Which notes there are, if there is a store. It is asked only where a rule could match one that a call reaches.
    pub note_names: Option<Arc<dyn NoteNames>>,
    /// The vault that every soul inherits.
    pub doctrine: String,
    /// The soul that the agent is.
    pub soul: Option<String>,
    /// Whether mounts decide which vaults can be reached, so that no rule has to.
    pub mounts_confine: bool,
    /// Whether only the built-in rules hold.
    pub skip_policy: bool,
    /// Files whose change asks: absolute, or relative to the project.
    pub guarded: Vec<PathBuf>,
    /// What each `soulfs` command does. Without this, all of them are the owner's.
    pub own_rows: Option<OwnRows>,
}

/// Judges a harness's tool calls.
pub struct Gate {
    pub(crate) resolver: Resolver,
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
        tools::findings(&self.resolver, &self.cwd, call).map(|findings| finding::decision(&findings))
    }

    /// The answer to a real call: it obeys the owner's answers, queues a question if need be, and is logged.
    ///
    /// The reason for an `ask` in a prompt is written for the person, and for any refusal for the agent.
    pub fn decide(&self, call: &Call, asking: Asking) -> Result<Decision> {
        let mut findings = tools::findings(&self.resolver, &self.cwd, call)?;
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
        Ok(Decision { reason: format!("soulfs: {}.", sentences.join(". ")), ..decision })
    }

    /// Lifts the findings that the owner has approved, and denies a call that they have rejected.
    fn apply_answers(&self, call: &Call, findings: &mut Vec<Finding>) -> Result<Waiver> {
        let verdict = finding::strictest(findings).map(|finding| finding.verdict);
        if verdict == Some(Verdict::Deny) {
            return Ok(Waiver::default());
        }
        let (approvals, asks) = (Approvals::of(&self.home), verdict == Some(Verdict::Ask));
        let place = (self.cwd.as_str(), self.resolver.project.root());
        let mut waiver = approvals.waiver(&approvals.read()?, call, place, asks)?;
        if asks {
            setting::note(call.host_script().unwrap_or_default(), findings);
            waiver.staged = basis_of(call, &self.cwd, findings);
        }
        match waiver.refusal(call, findings) {
            Some(refusal) => findings.push(refusal),
            None => findings.iter_mut().for_each(|finding| waiver.apply(finding)),
        }
        Ok(waiver)
    }

    fn denial_of(&self, question: &Question) -> Result<Option<String>> {
        if let Some(id) = Approvals::of(&self.home).rejection_of(question)? {
            return Ok(Some(format!("you rejected the same thing; `soulfs revoke {id}` takes that back")));
        }
        let mut findings = tools::findings(&self.resolver, &self.cwd, &question.as_call())?;
        findings.retain(|finding| finding.verdict == Verdict::Deny);
        Ok(findings.first().map(Finding::reason))
    }
}

impl Question {
    /// Why its call would be denied even with a yes, if it would: the mode or the rules have changed since it was asked,
    /// or the same thing has been rejected. `gate` is that of its folder. One that cannot be opened blocks the call too.
    pub fn denial(&self, gate: Result<Gate>) -> Option<String> {
        gate.and_then(|gate| gate.denial_of(self)).unwrap_or_else(|error| Some(error.message().to_owned()))
    }
}
