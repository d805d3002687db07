//! [`Gate`]: the policy of one project, ready to judge calls.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use soulfs_rules::Verdict;
use soulfs_vfs::Result;

use crate::finding::{self, Finding};
use crate::place::text;
use crate::resolver::{NoteNames, Resolver};
use crate::state::{Approvals, Log, Question, Waiver};
use crate::{Asking, Call, Decision, tools};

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

    /// The answer to a real call: it uses approvals, queues a question if need be, and is logged.
    pub fn decide(&self, call: &Call, asking: Asking) -> Result<Decision> {
        let mut findings = tools::findings(&self.resolver, &self.cwd, call)?;
        let (approvals, project) = (Approvals::of(&self.home), self.resolver.project.root());
        let asks = |findings: &[Finding]| finding::strictest(findings).is_some_and(|it| it.verdict == Verdict::Ask);
        let mut waiver = Waiver::default();
        if asks(&findings) {
            waiver = approvals.claim(call, &self.cwd)?;
            findings.iter_mut().for_each(|finding| waiver.apply(finding));
        }
        let mut decision = finding::decision(&findings);
        if decision.verdict == Verdict::Ask && asking == Asking::Queue {
            let question = approvals.queue(Question::new(call, &self.cwd, project, &findings, &waiver))?;
            decision.reason = format!("approval_needed: {}. {}", decision.reason, question.next_step());
            decision.approval = Some(question.id);
        }
        if decision.verdict >= Verdict::Ask {
            Log::of(&self.home).decided(call, project, &decision);
        }
        Ok(decision)
    }
}
