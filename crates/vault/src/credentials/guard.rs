//! Keeping an agent from adding a credential to a note, and warning the owner who does.

use std::borrow::Cow;

use soulfs_vfs::{Error, ErrorCode, Result, decode_text};

use super::credentials_in;
use crate::batch::ChangeOp;
use crate::{Change, NoteId, Request, Vault};

/// A credential that a batch would add.
struct Addition<'a> {
    /// Where it would be, in words that do not repeat it.
    place: String,
    id: Option<&'a NoteId>,
    kind: &'static str,
}

impl Vault {
    /// This vault for a caller whose writes are refused if they add a credential, or else only warned of.
    #[doc(hidden)]
    #[must_use]
    pub fn refusing_credentials(self, refuses_credentials: bool) -> Self {
        Self { refuses_credentials, ..self }
    }

    /// Refuses or warns of the credentials that a batch adds, and says whether it adds any.
    pub(crate) fn check_credentials(&self, request: &Request, changes: &[Change]) -> Result<bool> {
        let added = self.added_credentials(request, changes);
        if let Some(Addition { place, id, kind }) = added.first().filter(|_| self.refuses_credentials) {
            let message = format!("that would put {kind} into {place}, where every later conversation could read it");
            let hint = "nothing was saved; leave the credential out, and note only where it is kept, such as a variable's name";
            return Err(Error::new(ErrorCode::SecretFound, message, hint).with("id", id.map(NoteId::to_string)));
        }
        for Addition { place, kind, .. } in &added {
            let warning =
                format!("{place} gets what looks like {kind}, which agents can read; `soulfs redact` erases it");
            self.options.warnings.warn(&warning);
        }
        Ok(!added.is_empty())
    }

    /// A credential that one of the batch's notes has already is not added, so an agent can still work on such a note.
    fn added_credentials<'a>(&self, request: &Request, changes: &'a [Change]) -> Vec<Addition<'a>> {
        let message = request.message.as_deref().zip(changes.first()).map(|(text, first)| (&first.id, text.as_bytes()));
        let sent = changes.iter().flat_map(|change| new_bytes(change).map(|bytes| (&change.id, bytes)));
        let (mut added, mut stored) = (Vec::new(), None);
        for id in changes.iter().filter(|change| change.name() != "delete").filter_map(|change| change.ids().last()) {
            let Some(credential) = credentials_in(id.path()).pop().filter(|_| self.stat(id).is_err()) else { continue };
            added.push(Addition { place: format!("a note's name in {}", id.vault()), id: None, kind: credential.kind });
        }
        for (id, bytes) in sent.chain(message) {
            for credential in credentials_in(&as_text(bytes)) {
                let stored = stored.get_or_insert_with(|| self.stored_credentials(changes));
                if !stored.iter().any(|text| text == credential.text) {
                    added.push(Addition { place: id.to_string(), id: Some(id), kind: credential.kind });
                }
            }
        }
        added
    }

    /// A note that cannot be read has none here. The write itself then fails for that.
    fn stored_credentials(&self, changes: &[Change]) -> Vec<String> {
        let mut stored = Vec::new();
        for note in changes.iter().filter_map(|change| self.read(&change.id).ok()) {
            stored.extend(credentials_in(&as_text(&note.bytes)).iter().map(|credential| credential.text.to_owned()));
        }
        stored
    }
}

/// The bytes that a change brings into its note.
fn new_bytes(change: &Change) -> [&[u8]; 2] {
    match &change.op {
        ChangeOp::Edit { new, .. } => [new.as_bytes(), b""],
        _ => change.content().1,
    }
}

fn as_text(bytes: &[u8]) -> Cow<'_, str> {
    decode_text(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes))
}
