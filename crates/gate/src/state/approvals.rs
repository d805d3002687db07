//! The queue of questions, and the owner's answers.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use soulfs_vfs::{Error, ErrorCode, Result};

use super::question::{Question, Waiver, compile, fingerprint};
use super::{Log, StateFile};
use crate::Call;

const APPROVALS_FILE: &str = "approvals.json";
/// So that a looping agent cannot grow the file without end.
const MAX_WAITING: usize = 200;
const DAY: i64 = 24 * 60 * 60;

/// How much a yes covers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// That call, once.
    Once,
    /// These `KIND:PATTERN`s, or if there are none the question's own, for the rest of its conversation.
    Conversation(Vec<String>),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Waiting,
    Once,
    /// Used, by the call whose id the question now has. Codex reports a patch in a shell command twice.
    Used,
    Conversation,
    Rejected,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Entry {
    state: State,
    #[serde(flatten)]
    question: Question,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entries {
    questions: Vec<Entry>,
}

impl Entries {
    fn without_expired(&mut self) -> &mut Vec<Entry> {
        self.questions.retain(|Entry { state, question }| {
            let age = question.time.parse().map(|asked: Timestamp| Timestamp::now().as_second() - asked.as_second());
            age.is_ok_and(|age| age < if *state == State::Conversation { 7 * DAY } else { DAY })
        });
        &mut self.questions
    }

    /// What they say of `call`. An answer that holds once is used up.
    fn claim(&mut self, call: &Call, cwd: &str) -> Waiver {
        let (mut waiver, mut own_print) = (Waiver::default(), None);
        self.without_expired().retain_mut(|Entry { state, question }| {
            let is_same_talk = question.conversation == call.conversation && question.harness == call.harness;
            let mut is_same_call = || {
                question.tool == call.tool
                    && question.fingerprint == *own_print.get_or_insert_with(|| fingerprint(call, cwd))
            };
            match state {
                State::Once if is_same_call() => {
                    waiver.add_once(question);
                    (*state, question.call_id) = (State::Used, call.id.clone());
                    return call.id.is_some();
                }
                State::Rejected if is_same_call() => {
                    waiver.is_rejected = true;
                    return false;
                }
                State::Conversation if is_same_talk => {
                    if is_same_call() {
                        waiver.add_once(question);
                    }
                    waiver.add_patterns(question, &question.patterns);
                }
                State::Used if is_same_talk && question.call_id == call.id && question.tool != call.tool => {
                    waiver.add_patterns(question, &question.exactly);
                }
                _ => {}
            }
            true
        });
        waiver
    }
}

/// The questions of a home.
pub struct Approvals {
    home: PathBuf,
    file: StateFile,
}

impl Approvals {
    /// Those of `home`, which need not exist yet.
    pub fn of(home: &Path) -> Self {
        Self { home: home.to_owned(), file: StateFile::new(home, APPROVALS_FILE) }
    }

    /// Those that have no answer yet, oldest first.
    pub fn waiting(&self) -> Result<Vec<Question>> {
        let mut entries = self.read()?;
        Ok(entries.without_expired().drain(..).filter(|it| it.state == State::Waiting).map(|it| it.question).collect())
    }

    pub(crate) fn read(&self) -> Result<Entries> {
        self.file.read()
    }

    pub(crate) fn claim(&self, call: &Call, cwd: &str) -> Result<Waiver> {
        self.claim_from(&self.read()?, call, cwd)
    }

    /// `known` is a recent reading. The lock is taken only to use an answer up, which no two calls can then both do.
    pub(crate) fn claim_from(&self, known: &Entries, call: &Call, cwd: &str) -> Result<Waiver> {
        let answered = known.questions.iter().filter(|entry| entry.state != State::Waiting).cloned().collect();
        let mut answered = Entries { questions: answered };
        let (before, waiver) = (answered.without_expired().clone(), answered.claim(call, cwd));
        if answered.questions == before {
            return Ok(waiver);
        }
        self.file.update(|entries: &mut Entries| Ok(entries.claim(call, cwd)))
    }

    /// A call that is made again before its answer keeps its id.
    pub(crate) fn queue(&self, question: Question) -> Result<Question> {
        self.file.update(|entries: &mut Entries| {
            let entries = entries.without_expired();
            let is_waiting = |entry: &Entry| entry.state == State::Waiting;
            let is_same = |other: &Question| {
                (&other.fingerprint, &other.rules, &other.conversation)
                    == (&question.fingerprint, &question.rules, &question.conversation)
            };
            if let Some(same) = entries.iter().find(|entry| is_waiting(entry) && is_same(&entry.question)) {
                return Ok(same.question.clone());
            }
            if entries.iter().filter(|entry| is_waiting(entry)).count() >= MAX_WAITING {
                entries.iter().position(is_waiting).map(|oldest| entries.remove(oldest));
            }
            entries.push(Entry { state: State::Waiting, question: question.clone() });
            Ok(question)
        })
    }

    /// Says yes, or with `None` no. The answer is logged as `actor`'s.
    pub fn answer(&self, id: &str, scope: Option<&Scope>, actor: &str) -> Result<Question> {
        let not_found = || {
            let message = format!("no question {id:?} is waiting; it may have been answered, or be over a day old");
            Error::new(ErrorCode::NotFound, message, "`soulfs approvals` lists those that are")
        };
        let is_it = |entry: &Entry| entry.question.id == id && matches!(entry.state, State::Waiting | State::Rejected);
        // First without the lock, which would make a home.
        self.read()?.questions.iter().find(|entry| is_it(entry)).ok_or_else(not_found)?;
        let question = self.file.update(|entries: &mut Entries| {
            let entry = entries.without_expired().iter_mut().find(|entry| is_it(entry)).ok_or_else(not_found)?;
            entry.state = match scope {
                None => State::Rejected,
                Some(Scope::Once) => State::Once,
                Some(Scope::Conversation(_)) if entry.question.conversation.is_none() => {
                    return Err(Error::new(
                        ErrorCode::Unsupported,
                        "that call named no conversation",
                        "approve it once",
                    ));
                }
                Some(Scope::Conversation(patterns)) => {
                    for pattern in patterns {
                        compile(pattern).map_err(|why| {
                            Error::new(
                                ErrorCode::InvalidPattern,
                                format!("{pattern:?}: {why}"),
                                "write it as `soulfs approvals` does",
                            )
                        })?;
                    }
                    if !patterns.is_empty() {
                        entry.question.patterns.clone_from(patterns);
                    }
                    State::Conversation
                }
            };
            Ok(entry.question.clone())
        })?;
        Log::of(&self.home).answered(&question, scope, actor);
        Ok(question)
    }
}
