//! A question for the owner, and what a yes to it covers.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use soulfs_rules::{Case, Pattern, Surface, Text, Verdict, alternatives, escape_glob, split_fixed};

use crate::finding::{Finding, Subject, reasons};
use crate::{Action, Call};

/// A call is shown whole up to this size.
const SHOWN_BYTES: usize = 16 << 10;
const MAX_PATTERNS: usize = 32;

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
    /// What a yes for the rest of the conversation would cover, as `KIND:PATTERN`.
    pub patterns: Vec<String>,
    /// The rules that a yes sets aside. Any other still asks.
    pub(super) rules: Vec<String>,
    pub(super) fingerprint: String,
    pub(super) call_id: Option<String>,
    /// The patterns that match just what it asks about.
    pub(super) exactly: Vec<String>,
}

pub(super) fn fingerprint(call: &Call, cwd: &str) -> String {
    // A server that is started again is the same conversation under a new name.
    let conversation = call.conversation.as_deref().filter(|_| !call.actions.is_empty());
    let parts = format!("{:?}", (&call.harness, conversation, cwd, &call.tool, &call.actions));
    hex::encode(Sha256::new().chain_update(parts).chain_update(&call.input).finalize())
}

fn kind(surface: Surface) -> &'static str {
    match surface {
        Surface::Shell => "shell",
        Surface::Tool => "tool",
        Surface::Write => "write",
        Surface::Read | Surface::Outside => "read",
    }
}

/// With `widely`, a command with the same subcommand or a file in the same folder matches too.
fn patterns_for(Subject { surface, values, stem }: &Subject, widely: bool) -> impl Iterator<Item = String> {
    values.iter().map(move |value| {
        let pattern = match (surface, stem, value.rsplit_once('/')) {
            (Surface::Shell, Some(stem), _) if widely => format!("{} *", stem.replace('*', r"\*")),
            (Surface::Shell | Surface::Tool, ..) => value.replace('*', r"\*"),
            (_, _, Some((folder, _))) if widely && !std::path::Path::new(value).is_dir() => {
                format!("{}/*", escape_glob(folder))
            }
            _ => escape_glob(value),
        };
        format!("{}:{pattern}", kind(*surface))
    })
}

impl Question {
    /// What the owner is shown of it. Programs rely on these fields.
    pub fn to_json(&self) -> serde_json::Value {
        let Self { id, time, harness, conversation, project, tool, command, reason, patterns, .. } = self;
        serde_json::json!({
            "id": id, "time": time, "harness": harness, "conversation": conversation, "project": project,
            "tool": tool, "command": command, "reason": reason, "patterns": patterns,
        })
    }

    /// About those of `findings` that ask. What `waiver` covered of this call is covered by the new answer too.
    pub(crate) fn new(call: &Call, cwd: &str, project: &str, findings: &[Finding], waiver: &Waiver) -> Self {
        let asking = || findings.iter().filter(|finding| finding.verdict == Verdict::Ask);
        let distinct = |texts: &mut dyn Iterator<Item = String>, most| {
            let set: std::collections::BTreeSet<_> = texts.filter(|text| text.len() <= SHOWN_BYTES).collect();
            set.into_iter().take(most).collect()
        };
        let patterns = |widely| distinct(&mut asking().flat_map(|it| patterns_for(&it.subject, widely)), MAX_PATTERNS);
        let typed = call
            .actions
            .iter()
            .find_map(|it| if let Action::Shell { command, .. } = it { Some(command) } else { None });
        let command = typed.or(call.script.as_ref()).map(|script| match script.len() {
            ..=SHOWN_BYTES => script.clone(),
            bytes => format!("{}\n[cut; it is {bytes} bytes]", &script[..script.floor_char_boundary(SHOWN_BYTES)]),
        });
        let (time, fingerprint) = (super::now(), fingerprint(call, cwd));
        let nanos = jiff::Timestamp::now().as_nanosecond().to_le_bytes();
        Self {
            id: hex::encode(&Sha256::new().chain_update(&fingerprint).chain_update(nanos).finalize()[..4]),
            harness: call.harness.clone(),
            conversation: call.conversation.clone(),
            project: project.to_owned(),
            tool: call.tool.clone(),
            reason: reasons(asking()),
            patterns: patterns(true),
            exactly: patterns(false),
            rules: distinct(
                &mut asking().filter_map(|it| it.rule.clone()).chain(waiver.for_this_call.clone()),
                usize::MAX,
            ),
            call_id: call.id.clone(),
            time,
            command,
            fingerprint,
        }
    }

    /// What the agent is to do about it.
    pub fn next_step(&self) -> String {
        format!("Ask the user to run `soulfs approve {}`, and then make the very same call again.", self.id)
    }
}

type KindAndPattern = (String, Pattern);

/// The approvals that bear on one call.
#[derive(Clone, Default)]
pub(crate) struct Waiver {
    /// Rules.
    for_this_call: Vec<String>,
    /// Rules, and the patterns for which they are set aside.
    by_pattern: Vec<(Vec<String>, Vec<KindAndPattern>)>,
    /// The owner has said no to this very call.
    pub(crate) is_rejected: bool,
}

/// `KIND:PATTERN`, ready to match.
pub(super) fn compile(written: &str) -> Result<Vec<KindAndPattern>, &'static str> {
    let (kind, pattern) = written.split_once(':').unwrap_or_default();
    let patterns = match kind {
        "shell" | "tool" => vec![Pattern::wildcard(pattern)],
        "read" | "write" if pattern.starts_with('/') || pattern.starts_with(crate::place::NOTES) => {
            let globs = alternatives(pattern)?;
            let globs = globs.iter().map(|glob| split_fixed(glob));
            globs.map(|(fixed, rest)| Pattern::glob(&fixed, rest, Case::Exact)).collect::<Result<_, _>>()?
        }
        "read" | "write" => return Err("its path is not absolute"),
        _ => return Err("it must start with shell:, tool:, read: or write:"),
    };
    Ok(patterns.into_iter().map(|pattern| (kind.to_owned(), pattern)).collect())
}

impl Waiver {
    pub(crate) fn add_once(&mut self, question: &Question) {
        self.for_this_call.extend(question.rules.iter().cloned());
    }

    pub(crate) fn add_patterns(&mut self, question: &Question, patterns: &[String]) {
        let patterns = patterns.iter().filter_map(|pattern| compile(pattern).ok()).flatten().collect();
        self.by_pattern.push((question.rules.clone(), patterns));
    }

    /// An approval turns `ask` into `allow`, and nothing else into anything.
    pub(crate) fn apply(&self, finding: &mut Finding) {
        let Some(rule) = finding.rule.as_ref().filter(|_| finding.verdict == Verdict::Ask) else { return };
        let covers = |patterns: &[KindAndPattern], value: &str| {
            patterns
                .iter()
                .any(|(of, pattern)| of == kind(finding.subject.surface) && pattern.matches(&Text::new(value)))
        };
        let mut by_pattern = self.by_pattern.iter().filter(|(rules, _)| rules.contains(rule));
        if self.for_this_call.contains(rule)
            || by_pattern.any(|(_, patterns)| finding.subject.values.iter().all(|value| covers(patterns, value)))
        {
            (finding.verdict, finding.why, finding.is_built_in) =
                (Verdict::Allow, Some("the owner approved it".into()), false);
        } else if self.is_rejected {
            (finding.verdict, finding.why) = (Verdict::Deny, Some("the owner rejected this call".into()));
        }
    }
}
