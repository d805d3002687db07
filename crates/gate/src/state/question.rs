//! A question for the owner: what would happen, and what a yes would cover.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use soulfs_rules::{Verdict, split_fixed};

use super::deed::{Deed, DeedKind};
use super::{Waiver, grant};
use crate::finding::{Finding, reasons};
use crate::preview::{self, Preview, SHOWN_BYTES, cut};
use crate::{Action, Call, Proposal, Staged};

const MAX_PATTERNS: usize = 32;
const MAX_DEEDS: usize = 1000;
/// Nobody can read off a longer pattern what it covers.
const PATTERN_BYTES: usize = 1000;

/// A call that waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// What `soulfs approve` takes.
    pub id: String,
    /// When it was asked.
    pub time: String,
    /// The harness or MCP client.
    pub harness: Option<String>,
    /// Its conversation or connection.
    pub conversation: Option<String>,
    /// The project's folder.
    pub project: String,
    /// The tool.
    pub tool: String,
    /// The whole script, if it is one.
    pub command: Option<String>,
    /// What needs approval, and by which rules.
    pub reason: String,
    /// What a yes for the rest of the conversation would cover beside this very call, as `KIND:PATTERN`.
    pub patterns: Vec<String>,
    /// The folder in which the call is made.
    #[serde(default)]
    pub folder: String,
    /// What the call would do. It is dropped once the question is answered.
    #[serde(default)]
    pub preview: Preview,
    /// The ids of this conversation's rejections of something like it.
    #[serde(default)]
    pub rejected_before: Vec<String>,
    /// The rules that a yes sets aside. Any other still asks.
    pub(super) rules: Vec<String>,
    pub(super) fingerprint: String,
    pub(super) call_id: Option<String>,
    /// What it asks leave to do.
    #[serde(default)]
    pub(super) deeds: Vec<Deed>,
    /// The [`content_digest`] of the call.
    #[serde(default)]
    pub(super) content: String,
    /// A digest of the files that decided what the owner was shown.
    #[serde(default)]
    pub(super) basis: Option<String>,
    /// Whether `command` is for the host's shell, and is there whole.
    #[serde(default)]
    is_host_script: bool,
    /// What 0.1.0 stored in place of `deeds`.
    #[serde(default)]
    exactly: Vec<String>,
}

/// Equal for two calls only if one repeats the other to the letter.
pub(super) fn fingerprint(call: &Call, cwd: &str) -> String {
    // A server that is started again is the same conversation under a new name.
    let conversation = call.conversation.as_deref().filter(|_| !call.actions.is_empty());
    let parts = format!("{:?}", (&call.harness, conversation, cwd, &call.tool, &call.actions));
    hex::encode(Sha256::new().chain_update(parts).chain_update(&call.input).finalize())
}

/// Equal for two calls that write the same text, run the same script or have the same arguments, in any order.
pub(super) fn content_digest(call: &Call) -> String {
    let mut content = match (&call.proposal, call.host_script()) {
        (Some(Proposal::Text(text)), _) => json!(text),
        (Some(Proposal::Replacements(pairs)), _) => json!(pairs),
        (None, Some(script)) => json!(script),
        (None, None) => serde_json::from_str(&call.input).unwrap_or_else(|_| json!(call.input)),
    };
    content.sort_all_objects();
    hex::encode(Sha256::digest(content.to_string()))
}

fn asking(findings: &[Finding]) -> impl Iterator<Item = &Finding> {
    findings.iter().filter(|finding| finding.verdict == Verdict::Ask)
}

fn deeds_of(findings: &[Finding]) -> BTreeSet<Deed> {
    asking(findings).map(|finding| Deed::of(&finding.subject)).collect()
}

/// As many of them as are worth storing. A glob can name any number of files.
fn kept(deeds: BTreeSet<Deed>) -> Vec<Deed> {
    let mut bytes = 0;
    let fits = |deed: &Deed| {
        bytes += deed.value.len();
        bytes <= SHOWN_BYTES
    };
    deeds.into_iter().take(MAX_DEEDS).take_while(fits).collect()
}

/// What a harness's call comes to just now: the files that its globs and links name, and the text that it
/// would overwrite.
pub(crate) fn basis_of(call: &Call, cwd: &str, findings: &[Finding]) -> Staged {
    let mut parts = preview::overwritten(call, cwd);
    parts.push(json!(deeds_of(findings)).to_string().into_bytes());
    Staged::replacing(&parts)
}

impl Question {
    /// About those of `findings` that ask. What `waiver` covered of this call is covered by the new answer too.
    pub(crate) fn new(call: &Call, cwd: &str, project: &str, findings: &[Finding], waiver: &Waiver) -> Self {
        let patterns = asking(findings).flat_map(grant::offered).filter(|it| it.len() <= PATTERN_BYTES);
        let patterns: BTreeSet<_> = patterns.collect();
        let rules = asking(findings).filter_map(|finding| finding.rule.as_ref()).chain(waiver.lifted_rules());
        let rules: BTreeSet<_> = rules.cloned().collect();
        let (fingerprint, deeds) = (fingerprint(call, cwd), kept(deeds_of(findings)));
        let nanos = jiff::Timestamp::now().as_nanosecond().to_le_bytes();
        Self {
            id: hex::encode(&Sha256::new().chain_update(&fingerprint).chain_update(nanos).finalize()[..4]),
            time: super::now(),
            harness: call.harness.clone(),
            conversation: call.conversation.clone(),
            project: project.to_owned(),
            tool: call.tool.clone(),
            command: call.any_script().map(|script| cut(script, SHOWN_BYTES)),
            reason: reasons(asking(findings)),
            patterns: patterns.into_iter().take(MAX_PATTERNS).collect(),
            folder: call.folder(cwd),
            preview: Preview::of(call, cwd),
            rejected_before: waiver.rejections_near(&deeds),
            rules: rules.into_iter().collect(),
            fingerprint,
            call_id: call.id.clone(),
            deeds,
            content: content_digest(call),
            basis: waiver.staged.basis().or_else(|| call.staged.basis()),
            is_host_script: call.host_script().is_some_and(|script| script.len() <= SHOWN_BYTES),
            exactly: Vec::new(),
        }
    }

    /// Has a yes hold only while the call rests on `staged`, as it does now.
    pub fn rest_on(&mut self, staged: &Staged) {
        self.basis = staged.basis();
    }

    /// Whether the call rests on what it did when it was asked about.
    pub fn rests_on(&self, staged: &Staged) -> bool {
        self.basis == staged.basis()
    }

    /// Fills in what 0.1.0 did not store.
    pub(super) fn upgrade(&mut self) {
        if !self.folder.is_empty() {
            return;
        }
        self.folder = self.project.clone();
        // It offered to cover a tool whatever its arguments.
        self.patterns.retain(|pattern| !pattern.starts_with("tool:"));
        for written in std::mem::take(&mut self.exactly) {
            let (kind, pattern) = written.split_once(':').unwrap_or_default();
            let Some(kind) = DeedKind::named(kind) else { continue };
            let is_path = !matches!(kind, DeedKind::Shell | DeedKind::Tool);
            let value = if is_path { split_fixed(pattern).0 } else { pattern.replace(r"\*", "*") };
            self.deeds.push(Deed { kind, value, is_below: false, is_fed: false });
        }
    }

    /// A call that does what this one would, to learn what the rules say of it by now.
    pub(crate) fn as_call(&self) -> Call {
        let script = self.command.clone().filter(|_| self.is_host_script);
        let mut actions = Vec::from_iter(script.map(|command| Action::Shell { command, folder: None }));
        if actions.is_empty() {
            actions.extend(self.deeds.iter().filter_map(|deed| match deed.kind {
                DeedKind::Shell => Some(Action::Shell { command: deed.value.clone(), folder: None }),
                DeedKind::Read => Some(Action::Read(deed.value.clone())),
                DeedKind::Write | DeedKind::Remove => Some(Action::Write(deed.value.clone())),
                DeedKind::Tool | DeedKind::Mkdir => None,
            }));
            let changed = self.preview.changes.iter().flat_map(|change| [Some(&change.path), change.to.as_ref()]);
            actions.extend(changed.flatten().cloned().map(Action::Write));
        }
        let harness = self.harness.as_deref().map(soulfs_harness::name_in_rules).map(str::to_owned);
        Call { tool: self.tool.clone(), actions, harness, ..Call::default() }
    }

    /// What the owner is shown of it. Programs rely on these fields.
    pub fn to_json(&self) -> Value {
        json!({
            "id": self.id, "time": self.time, "harness": self.harness, "conversation": self.conversation,
            "project": self.project, "tool": self.tool, "command": self.command, "reason": self.reason,
            "patterns": self.patterns, "folder": self.folder, "arguments": self.preview.arguments,
            "changes": self.preview.changes, "rejected_before": self.rejected_before,
        })
    }

    /// What would happen, for a person to read: the script, the arguments and the changes. The lines are the agent's
    /// text, and may hold control characters.
    pub fn what_would_happen(&self) -> Vec<String> {
        let script = self.command.iter().flat_map(|script| script.split('\n')).map(str::to_owned);
        script.chain(self.preview.lines()).collect()
    }

    /// What a yes for the rest of the conversation covers, in words.
    pub fn coverage(&self) -> String {
        if self.patterns.is_empty() { "only this very call".to_owned() } else { self.patterns.join(", ") }
    }

    /// What the person should know before answering, if they have said no to something like it.
    pub fn reminder(&self) -> Option<String> {
        let ids = self.rejected_before.join(", ");
        (!ids.is_empty()).then(|| format!("You rejected something like it in this conversation ({ids})."))
    }

    /// What the agent is to do about it.
    pub fn next_step(&self) -> String {
        format!("Ask the user to run `soulfs approve {}`, and then make the very same call again.", self.id)
    }
}
