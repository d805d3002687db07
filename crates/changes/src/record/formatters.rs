//! What the user's own hooks do to a file after an edit, as a formatter does. It is part of that edit.
//!
//! They have finished by the time that the next call of the same reply begins, or that the reply's calls are all over.

use serde::{Deserialize, Serialize};
use soulfs_gate::EffectKind;

use crate::calls::{Author, OpenCall};
use crate::clock::{self, Nanos, SECOND};
use crate::credit::{Ended, Sitting};
use crate::entry::{self, changed_at};
use crate::fault::Fallible;
use crate::steps::Step;

/// How long after an edit a change is taken for its hooks', where another call may have waited for a person since.
const HOOKS_TIME: Nanos = 10 * SECOND;

/// An edit that has ended, and whose hooks may not have.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct LastEdit {
    pub(super) key: String,
    pub(super) step: i64,
    pub(super) ended: Nanos,
}

impl Sitting<'_> {
    /// Adds to the last edit of `author` what its hooks have done. They had finished by `until`.
    ///
    /// `last_key` is that of the last call of its reply, if that is over.
    pub(super) fn extend_last_edit(&mut self, author: &Author, until: Nanos, last_key: Option<&str>) -> Fallible<()> {
        let Some(LastEdit { key, step, ended }) = self.take_last_edit(author)? else { return Ok(()) };
        let Some(template) = self.journal.step(step)?.filter(|step| step.doubt.is_none()) else { return Ok(()) };
        let until = if last_key == Some(key.as_str()) { until } else { until.min(ended + HOOKS_TIME) };
        let mut call = OpenCall {
            reader: author.reader.clone(),
            // A file's clock lags.
            began: template.time - clock::TICK,
            template: Step { id: 0, ..template },
            steps: vec![step],
            ..OpenCall::default()
        };
        for change in self.journal.net_changes(step)? {
            let meta = entry::metadata(&self.look.root().join(&change.path))?;
            if meta.is_some_and(|meta| meta.is_file() && changed_at(&meta) <= until) {
                call.named.insert(change.path, EffectKind::Edits);
            }
        }
        self.journal.put_call(&mut call)?;
        let ended = Ended { call: call.id, ran_from: call.began, explains: &|_, _| false };
        self.calls.push(call);
        self.credit_named(ended)?;
        self.close(ended.call)
    }
}
