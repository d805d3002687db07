//! Keeping the project's history from a hook. Whatever goes wrong there is told to the person, and stops no call.

use std::cell::RefCell;
use std::path::PathBuf;

use soulfs_door::changes::{Author, CallEnd, Recorder};
use soulfs_door::{Result, absolute};
use soulfs_harness::{Harness, HookEvent, Payload, actor_name, explains};

use crate::failure::surviving_panic;
use crate::setup::{HookAnswer, Setup};

/// The history, as one hook uses it.
pub(crate) struct Recording {
    recorder: Option<Recorder>,
    pub(crate) author: Author,
    /// The first fault.
    fault: RefCell<Option<String>>,
}

impl Recording {
    pub(crate) fn new(harness: &Harness, payload: &Payload, setup: &Setup) -> Self {
        let author = Author {
            subagent: payload.subagent().map(str::to_owned),
            may_run_unreported: harness.dialect.may_run_unreported,
            ends_batches: harness.dialect.ends_batches,
            ..Author::agent(actor_name(harness.name, payload.conversation.as_deref()))
        };
        let home = setup.home.as_ref().ok().and_then(|home| absolute(home).ok());
        match home.map(|home| Recorder::of(&home, setup.door.program.clone())).transpose() {
            Ok(recorder) => Self { recorder: recorder.flatten(), author, fault: RefCell::default() },
            Err(error) => Self { recorder: None, author, fault: Some(error.message().to_owned()).into() },
        }
    }

    /// Does `work` if a history is kept. If that fails, the answer is the default.
    pub(crate) fn attempt<T: Default>(&self, work: impl FnOnce(&Recorder) -> Result<T>) -> T {
        let Some(recorder) = &self.recorder else { return T::default() };
        let why = match surviving_panic(|| work(recorder)) {
            Some(Ok(answer)) => return answer,
            Some(Err(error)) => format!("{}; {}", error.message(), error.hint()),
            None => "soulfs has a bug here; please report it".to_owned(),
        };
        self.fault.borrow_mut().get_or_insert(why);
        T::default()
    }

    /// `answer`, with a word for the person if there has been a fault.
    pub(crate) fn reported_in(self, answer: HookAnswer) -> HookAnswer {
        answer.telling(self.fault.into_inner().map(|why| format!("soulfs may not be able to undo this: {why}")))
    }
}

/// The folder in which the conversation works, wherever its shell has gone since.
pub(crate) fn conversations_folder(harness: &Harness, payload: &Payload) -> Result<PathBuf> {
    (harness.dialect.project)(payload).filter(|folder| folder.is_absolute()).map_or_else(|| payload.cwd(), Ok)
}

/// After a call, after all the calls of one reply, or between turns.
pub(crate) fn answer(harness: &Harness, event: &HookEvent, payload: &Payload, setup: &Setup) -> HookAnswer {
    let recording = Recording::new(harness, payload, setup);
    let author = &recording.author;
    recording.attempt(|recorder| match event {
        HookEvent::AfterBatch => recorder.end_batch(author, &payload.batch_keys()),
        HookEvent::BetweenTurns | HookEvent::Prompt { ends_turn: true } => recorder.end_turn(author),
        HookEvent::Prompt { ends_turn: false } => Ok(()),
        _ => {
            let explains = &|before: Option<&[u8]>, after: Option<&[u8]>| explains(&payload.input, before, after);
            let end = CallEnd { duration: payload.duration(), goes_on: (harness.dialect.goes_on)(payload), explains };
            // A command that turns out to be a patch is announced twice, and its end once.
            let keys = [payload.key()].into_iter().chain(payload.parent_key());
            keys.into_iter().try_for_each(|key| recorder.end(author, &key, &end))
        }
    });
    recording.reported_in(HookAnswer::Silence)
}
