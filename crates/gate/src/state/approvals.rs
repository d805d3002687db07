//! The queue of questions, and the owner's answers.

use std::path::{Path, PathBuf};

use serde_json::Value;
use soulfs_vfs::{Error, ErrorCode, Result};

use super::entries::{AnswerState, StoredQuestion, StoredQuestions, stored_bytes};
use super::grant::Granted;
use super::{Log, Question, StateFile, Waiver};
use crate::{Call, Preview, finding};

const APPROVALS_FILE: &str = "approvals.json";

/// How much a yes covers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// That call, once.
    Once,
    /// That call and these `KIND:PATTERN`s, or if there are none the question's own, for the rest of its conversation.
    Conversation(Vec<String>),
}

impl Scope {
    /// `once` or `conversation`.
    pub fn name(&self) -> &'static str {
        if *self == Self::Once { "once" } else { "conversation" }
    }
}

/// An answer that still holds.
#[derive(Clone, Debug)]
pub struct Standing {
    /// What was asked. For a conversation, its patterns are those that were granted.
    pub question: Question,
    /// How much a yes covers, or `None` for a rejection.
    pub scope: Option<Scope>,
    /// The patterns that are out of force, because they take in something that was rejected in that conversation.
    pub overruled: Vec<String>,
}

impl Standing {
    fn of(entry: &StoredQuestion, all: &[StoredQuestion]) -> Self {
        let question = entry.question.clone();
        let scope = match entry.state {
            AnswerState::Rejected => None,
            AnswerState::Conversation => Some(Scope::Conversation(question.patterns.clone())),
            _ => Some(Scope::Once),
        };
        let rejections = all.iter().filter(|it| it.state == AnswerState::Rejected && it.shares_conversation(&question));
        let rejected: Vec<_> = rejections.flat_map(|rejection| &rejection.question.deeds).collect();
        let is_overruled = |pattern: &&String| {
            Granted::parse(pattern).is_ok_and(|it| rejected.iter().any(|deed| it.is_overruled_by(deed)))
        };
        let granted = if entry.state == AnswerState::Conversation { &question.patterns[..] } else { &[] };
        Self { overruled: granted.iter().filter(is_overruled).cloned().collect(), question, scope }
    }

    /// `once`, `conversation` or `rejected`.
    pub fn answer(&self) -> &'static str {
        self.scope.as_ref().map_or("rejected", Scope::name)
    }

    /// What the owner is shown of it. Programs rely on these fields.
    pub fn to_json(&self) -> Value {
        let Question { id, time, harness, conversation, project, tool, command, reason, .. } = &self.question;
        let patterns = if let Some(Scope::Conversation(patterns)) = &self.scope { &patterns[..] } else { &[] };
        serde_json::json!({
            "id": id, "answer": self.answer(), "time": time, "harness": harness, "conversation": conversation,
            "project": project, "tool": tool, "command": command, "reason": reason, "patterns": patterns,
            "overruled": self.overruled,
        })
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
        Ok(self
            .read()?
            .current()
            .drain(..)
            .filter(|it| it.state == AnswerState::Waiting)
            .map(|it| it.question)
            .collect())
    }

    /// The approvals and rejections that still hold, oldest first.
    pub fn standing(&self) -> Result<Vec<Standing>> {
        let mut entries = self.read()?;
        let all = &*entries.current();
        Ok(all.iter().filter(|entry| entry.is_standing()).map(|entry| Standing::of(entry, all)).collect())
    }

    pub(crate) fn read(&self) -> Result<StoredQuestions> {
        self.file.read()
    }

    /// What the answers say of a call. `known` is a recent reading. With `uses_up`, an answer that holds once is used
    /// up, under the lock, so that no two calls can both have it.
    pub(crate) fn waiver(
        &self,
        known: &StoredQuestions,
        call: &Call,
        cwd: &str,
        project: &str,
        uses_up: bool,
    ) -> Result<Waiver> {
        let answered = known.questions.iter().filter(|entry| entry.state != AnswerState::Waiting).cloned().collect();
        let mut answered = StoredQuestions { questions: answered };
        let before = answered.current().clone();
        let waiver = answered.claim(call, cwd, project);
        if answered.questions == before || !uses_up {
            return Ok(waiver);
        }
        self.file.update(|entries: &mut StoredQuestions| Ok(entries.claim(call, cwd, project)))
    }

    /// [`waiver`](Self::waiver) for one of soulfs's own tools, which has not begun. A rejected call goes no further.
    pub(crate) fn claim_from(&self, known: &StoredQuestions, call: &Call, project: &str) -> Result<Waiver> {
        let waiver = self.waiver(known, call, project, project, true)?;
        let Some(refusal) = waiver.refusal(call, &[]) else { return Ok(waiver) };
        let decision = finding::decision(&[refusal]);
        Log::of(&self.home).decided(call, project, &decision);
        Err(Error::new(ErrorCode::Denied, decision.reason, "do without it, or ask the user"))
    }

    /// A call that is made again before its answer keeps its id, as long as it would still do what was shown.
    pub(crate) fn queue(&self, question: Question) -> Result<Question> {
        self.file.update(|entries: &mut StoredQuestions| {
            let is_same_call = |entry: &StoredQuestion| {
                entry.state == AnswerState::Waiting
                    && entry.question.fingerprint == question.fingerprint
                    && entry.question.conversation == question.conversation
            };
            let is_same = |other: &Question| other.rules == question.rules && other.basis == question.basis;
            if let Some(same) = entries.current().iter().find(|entry| is_same_call(entry) && is_same(&entry.question)) {
                return Ok(same.question.clone());
            }
            entries.make_room(stored_bytes(&question));
            entries.questions.push(StoredQuestion { state: AnswerState::Waiting, question: question.clone() });
            Ok(question)
        })
    }

    /// Says yes, or with `None` no, to a question that has no answer yet. The answer is logged as `actor`'s.
    pub fn answer(&self, id: &str, scope: Option<&Scope>, actor: &str) -> Result<Question> {
        // First without the lock, which would make a home.
        waiting(self.read()?.current(), id)?;
        let question = self.file.update(|entries: &mut StoredQuestions| {
            let entry = waiting(entries.current(), id)?;
            entry.settle(scope)?;
            let answered = entry.question.clone();
            entry.question.preview = Preview::default();
            Ok(answered)
        })?;
        Log::of(&self.home).answered(&question, scope, actor);
        Ok(question)
    }

    /// Keeps the answer that a person gave in a client's own prompt, to a question that was never queued.
    pub fn record(&self, call: &Call, question: &Question, scope: Option<&Scope>, actor: &str) -> Result<()> {
        let mut entry = StoredQuestion { state: AnswerState::Waiting, question: question.clone() };
        entry.question.preview = Preview::default();
        entry.settle(scope)?;
        self.file.update(|entries: &mut StoredQuestions| {
            entries.current().push(entry);
            Ok(())
        })?;
        let log = Log::of(&self.home);
        log.asked(call, question);
        log.answered(question, scope, actor);
        Ok(())
    }

    /// Takes back an approval or a rejection, so that its call asks again. That is logged as `actor`'s.
    pub fn revoke(&self, id: &str, actor: &str) -> Result<Standing> {
        let position = |entries: &[StoredQuestion]| {
            entries.iter().position(|entry| entry.question.id == id && entry.is_standing()).ok_or_else(|| {
                let message = format!("no answer {id:?} stands; it may have been used or revoked, or have expired");
                Error::new(ErrorCode::NotFound, message, "`soulfs grants` lists those that do")
            })
        };
        position(self.read()?.current())?;
        let revoked = self.file.update(|entries: &mut StoredQuestions| {
            let entries = entries.current();
            let entry = entries.remove(position(entries)?);
            Ok(Standing::of(&entry, entries))
        })?;
        Log::of(&self.home).revoked(&revoked.question, actor);
        Ok(revoked)
    }

    /// The id of a rejection that refuses what `question` asks, whatever is answered to that.
    pub(crate) fn rejection_of(&self, question: &Question) -> Result<Option<String>> {
        let mut entries = self.read()?;
        let rejections = entries.current().iter().filter(|it| it.state == AnswerState::Rejected);
        let rejections = rejections.filter(|it| it.shares_conversation(question)).map(|it| &it.question);
        Ok(Waiver::first_refusing(rejections, question))
    }
}

/// The question `id`, if it still waits. A second answer must not overturn the first, which whoever gives it may not know of.
fn waiting<'a>(entries: &'a mut [StoredQuestion], id: &str) -> Result<&'a mut StoredQuestion> {
    let answered = |how: &str| {
        let hint = format!("to take that back, run `soulfs revoke {id}`");
        Error::new(ErrorCode::NotFound, format!("the question {id} has been {how} already"), hint)
    };
    match entries.iter_mut().find(|entry| entry.question.id == id && entry.state != AnswerState::Used) {
        Some(entry) if entry.state == AnswerState::Waiting => Ok(entry),
        Some(entry) if entry.state == AnswerState::Rejected => Err(answered("rejected")),
        Some(_) => Err(answered("approved")),
        None => {
            let message = format!("no question {id:?} is waiting; it may have been answered, or be over a day old");
            Err(Error::new(ErrorCode::NotFound, message, "`soulfs approvals` lists those that are"))
        }
    }
}
