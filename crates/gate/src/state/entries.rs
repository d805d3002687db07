//! What `approvals.json` holds: each question with its answer, and how long that lasts.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use soulfs_vfs::{Error, ErrorCode, Result};

use super::grant::Granted;
use super::question::{Question, fingerprint};
use super::{Scope, Waiver};
use crate::Call;

/// So that a looping agent cannot grow the file without end.
const MAX_WAITING: usize = 200;
const MAX_WAITING_BYTES: usize = 8 << 20;
const DAY: i64 = 24 * 60 * 60;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum AnswerState {
    Waiting,
    Once,
    /// Used, by the call whose id the question now has. Codex reports a patch in a shell command twice.
    Used,
    Conversation,
    Rejected,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct StoredQuestion {
    pub(super) state: AnswerState,
    #[serde(flatten)]
    pub(super) question: Question,
}

impl StoredQuestion {
    fn is_current(&self) -> bool {
        let days = match self.state {
            AnswerState::Conversation => 7,
            AnswerState::Rejected if self.question.conversation.is_some() => 30,
            _ => 1,
        };
        let age = self.question.time.parse().map(|asked: Timestamp| Timestamp::now().as_second() - asked.as_second());
        age.is_ok_and(|age| age < days * DAY)
    }

    pub(super) fn is_standing(&self) -> bool {
        matches!(self.state, AnswerState::Once | AnswerState::Conversation | AnswerState::Rejected)
    }

    /// Calls that name no conversation share one for each project.
    fn is_of(&self, harness: &Option<String>, conversation: &Option<String>, project: &str) -> bool {
        let question = &self.question;
        let is_same_name = question.harness == *harness && question.conversation == *conversation;
        is_same_name && (conversation.is_some() || question.project == project)
    }

    pub(super) fn shares_conversation(&self, other: &Question) -> bool {
        self.is_of(&other.harness, &other.conversation, &other.project)
    }

    /// Gives a waiting question its answer.
    pub(super) fn settle(&mut self, scope: Option<&Scope>) -> Result<()> {
        self.state = match scope {
            None => AnswerState::Rejected,
            Some(Scope::Once) => AnswerState::Once,
            Some(Scope::Conversation(_)) if self.question.conversation.is_none() => {
                return Err(Error::new(ErrorCode::Unsupported, "that call named no conversation", "approve it once"));
            }
            Some(Scope::Conversation(patterns)) => {
                for pattern in patterns {
                    Granted::parse(pattern).map_err(|why| {
                        let hint = "write it as `soulfs approvals` does";
                        Error::new(ErrorCode::InvalidPattern, format!("{pattern:?}: {why}"), hint)
                    })?;
                }
                if !patterns.is_empty() {
                    self.question.patterns.clone_from(patterns);
                }
                AnswerState::Conversation
            }
        };
        Ok(())
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredQuestions {
    pub(super) questions: Vec<StoredQuestion>,
}

impl StoredQuestions {
    /// Drops what has expired. A rejection stays as long as its conversation has a grant, which it may be holding back.
    pub(super) fn current(&mut self) -> &mut Vec<StoredQuestion> {
        let grants =
            self.questions.iter().filter(|entry| entry.state == AnswerState::Conversation && entry.is_current());
        let grants: Vec<_> = grants.map(|entry| entry.question.clone()).collect();
        let holds_back = |entry: &StoredQuestion| {
            entry.state == AnswerState::Rejected && grants.iter().any(|grant| entry.shares_conversation(grant))
        };
        self.questions.retain(|entry| entry.is_current() || holds_back(entry));
        for entry in &mut self.questions {
            entry.question.upgrade();
        }
        &mut self.questions
    }

    /// What they say of `call`. An answer that holds once is used up.
    pub(super) fn claim(&mut self, call: &Call, cwd: &str, project: &str) -> Waiver {
        let (mut waiver, mut own_print) = (Waiver::default(), None);
        waiver.staged = call.staged.clone();
        self.current().retain_mut(|entry| {
            let is_same_talk = entry.is_of(&call.harness, &call.conversation, project);
            let StoredQuestion { state, question } = entry;
            let mut is_same_call = || {
                question.tool == call.tool
                    && question.fingerprint == *own_print.get_or_insert_with(|| fingerprint(call, cwd))
            };
            match state {
                AnswerState::Once if is_same_call() => {
                    waiver.add_once(question);
                    (*state, question.call_id) = (AnswerState::Used, call.id.clone());
                    return call.id.is_some();
                }
                AnswerState::Rejected if is_same_talk => waiver.add_rejection(question, call, is_same_call()),
                AnswerState::Conversation if is_same_talk && question.project == project => {
                    if is_same_call() {
                        waiver.add_once(question);
                    }
                    waiver.add_patterns(question, &question.patterns);
                }
                AnswerState::Used if is_same_talk && question.call_id == call.id && question.tool != call.tool => {
                    waiver.add_reported_before(question);
                }
                _ => {}
            }
            true
        });
        waiver
    }

    /// Drops the oldest questions until one more of `bytes` fits.
    pub(super) fn make_room(&mut self, bytes: usize) {
        let (mut count, mut bytes) = (1, bytes);
        self.questions.reverse();
        self.questions.retain(|entry| {
            if entry.state != AnswerState::Waiting {
                return true;
            }
            count += 1;
            bytes += stored_bytes(&entry.question);
            count <= MAX_WAITING && bytes <= MAX_WAITING_BYTES
        });
        self.questions.reverse();
    }
}

pub(super) fn stored_bytes(question: &Question) -> usize {
    serde_json::to_string(question).map_or(0, |text| text.len())
}
