//! The decision log: every `deny` and `ask`, and each answer, as JSON lines in two files of bounded size.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use soulfs_vfs::Result;

use super::{FORMAT, Question, STATE_FOLDER, Scope, too_new};
use crate::config::read_if_present;
use crate::finding::clip;
use crate::{Call, Decision, Verdict};

/// The older one first.
const FILES: [&str; 2] = ["decisions.1.jsonl", "decisions.jsonl"];
const FILE_BYTES: u64 = 1 << 20;
/// Room for the longest line.
const TAIL_BYTES: u64 = 64 << 10;

/// One line of the log. It holds paths and the start of a command, and no file's contents.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LogEntry {
    format: u64,
    /// When.
    pub time: String,
    /// `deny` or `ask`, or the owner's `approved`, `rejected` or `revoked`.
    pub verdict: String,
    /// The harness or MCP client.
    pub harness: Option<String>,
    /// Its conversation or connection.
    pub conversation: Option<String>,
    /// The project's folder.
    pub project: String,
    /// The tool.
    pub tool: String,
    /// What it was about.
    pub reason: String,
    /// The rule that decided.
    pub rule: Option<String>,
    /// The question's id.
    pub approval: Option<String>,
    /// Who answered.
    pub by: Option<String>,
    /// `once` or `conversation`, for an approval.
    pub scope: Option<String>,
}

/// The log of a home.
pub struct Log {
    home: PathBuf,
}

impl Log {
    /// That of `home`. Without a home nothing is logged.
    pub fn of(home: &Path) -> Self {
        Self { home: home.to_owned() }
    }

    /// Every entry, oldest first, and how many lines could not be understood.
    pub fn entries(&self) -> Result<(Vec<LogEntry>, usize)> {
        let (mut entries, mut damaged) = (Vec::new(), 0);
        for name in FILES {
            let file = self.home.join(STATE_FOLDER).join(name);
            let bytes = read_if_present(&file, 64 * FILE_BYTES)?.unwrap_or_default();
            for line in bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
                match serde_json::from_slice::<LogEntry>(line) {
                    Ok(entry) if entry.format == FORMAT => entries.push(entry),
                    _ if let Some(format) = format_of(line).filter(|it| *it > FORMAT) => {
                        return Err(too_new(format, &file));
                    }
                    _ => damaged += 1,
                }
            }
        }
        Ok((entries, damaged))
    }

    pub(crate) fn decided(&self, call: &Call, project: &str, decision: &Decision) {
        self.add(LogEntry {
            verdict: decision.verdict.as_str().to_owned(),
            harness: call.harness.clone(),
            conversation: call.conversation.as_deref().map(clip),
            project: project.to_owned(),
            tool: clip(&call.tool),
            reason: decision.reason.clone(),
            rule: decision.rule.clone(),
            approval: decision.approval.clone(),
            ..LogEntry::default()
        });
    }

    pub(crate) fn asked(&self, call: &Call, question: &Question) {
        let decision = Decision {
            verdict: Verdict::Ask,
            reason: question.reason.clone(),
            rule: question.rules.first().cloned(),
            is_built_in: false,
            approval: Some(question.id.clone()),
        };
        self.decided(call, &question.project, &decision);
    }

    pub(crate) fn answered(&self, question: &Question, scope: Option<&Scope>, actor: &str) {
        let verdict = if scope.is_some() { "approved" } else { "rejected" };
        self.add(LogEntry { scope: scope.map(|it| it.name().to_owned()), ..answer_entry(question, verdict, actor) });
    }

    pub(crate) fn revoked(&self, question: &Question, actor: &str) {
        self.add(answer_entry(question, "revoked", actor));
    }

    /// A log that cannot be written changes no verdict: in a read-only sandbox, a denial must still give its reason.
    fn add(&self, entry: LogEntry) {
        if self.home.is_dir() {
            let _ = self.append(&LogEntry { format: FORMAT, time: super::now(), ..entry });
        }
    }

    fn append(&self, entry: &LogEntry) -> io::Result<()> {
        let folder = self.home.join(STATE_FOLDER);
        let [older, newer] = FILES.map(|name| folder.join(name));
        let _lock = super::lock(&folder, Duration::from_secs(1))?;
        let mut line = serde_json::to_string(entry)? + "\n";
        let open = || OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(&newer);
        let mut file = open()?;
        let (length, end) = known_end(&file)?;
        if length + line.len() as u64 > FILE_BYTES {
            File::open(&older).ok().as_ref().map(known_end).transpose()?;
            fs::rename(&newer, older)?;
            file = open()?;
        } else if end.is_some_and(|byte| byte != b'\n') {
            // A line that a crash cut short must not take this one with it.
            line.insert(0, '\n');
        }
        file.write_all(line.as_bytes())
    }
}

fn answer_entry(question: &Question, verdict: &str, actor: &str) -> LogEntry {
    LogEntry {
        verdict: verdict.to_owned(),
        harness: question.harness.clone(),
        conversation: question.conversation.as_deref().map(clip),
        project: question.project.clone(),
        tool: clip(&question.tool),
        reason: question.reason.clone(),
        approval: Some(question.id.clone()),
        by: Some(actor.to_owned()),
        ..LogEntry::default()
    }
}

/// A file's length and last byte. It fails if a newer soulfs wrote the last line, since that log must stay as it is.
fn known_end(file: &File) -> io::Result<(u64, Option<u8>)> {
    let length = file.metadata()?.len();
    let mut tail = vec![0; length.min(TAIL_BYTES) as usize];
    file.read_exact_at(&mut tail, length.saturating_sub(TAIL_BYTES))?;
    match tail.rsplit(|byte| *byte == b'\n').find_map(format_of) {
        Some(format) if format > FORMAT => Err(io::ErrorKind::InvalidData.into()),
        _ => Ok((length, tail.pop())),
    }
}

fn format_of(line: &[u8]) -> Option<u64> {
    serde_json::from_slice::<serde_json::Value>(line).ok()?["format"].as_u64()
}
