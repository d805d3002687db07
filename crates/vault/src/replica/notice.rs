//! How one machine tells the others what it has erased, without saying it.
//!
//! The notice has the text's length and a salted hash, and not the text.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use soulfs_vfs::{ErrorCode, Result, decode_text};

use crate::{BatchId, Erasure, NoteId, Request, Revision, Stored, Vault};

/// Word of one redaction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RedactionNotice {
    /// Random. It also salts the digests.
    pub id: String,
    /// What was erased.
    pub subject: NoticeSubject,
}

/// What a redaction has erased.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum NoticeSubject {
    /// A text, by the fingerprint of each way to write it. Only someone who has the text can tell which it is.
    Text(Vec<Fingerprint>),
    /// Every revision of a note.
    Note {
        /// The note.
        id: NoteId,
        /// The other ids that it has had.
        earlier_ids: Vec<NoteId>,
        /// The batches that wrote it. Where none of them has been, a note of that id is another note.
        batches: Vec<BatchId>,
    },
}

/// Finds a text among others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fingerprint {
    length: u32,
    /// The sum of its bytes, which rules most places out with no hashing.
    sum: u8,
    digest: Revision,
}

/// What to redact here, to do as another machine has.
pub enum RedactionTarget {
    /// This text.
    Text(String),
    /// This note.
    Note(NoteId),
}

fn sum_of(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum.wrapping_add(*byte))
}

fn salted(salt: &str, bytes: &[u8]) -> Revision {
    Revision::from_digest(Sha256::new().chain_update(salt).chain_update(bytes).finalize().into())
}

/// The id that a note has now, or had last, which had `id` after batch `seq`.
fn last_id(notes: &Vault, id: &NoteId, seq: u64) -> Result<NoteId> {
    let (snapshot, mut path) = (notes.snapshot_of(id.vault())?, id.path().to_owned());
    let mut later = snapshot.landmarks(id.vault(), seq + 1)?;
    later.sort_unstable();
    later.dedup();
    for seq in later {
        let changes = snapshot.changes_of(id.vault(), seq)?;
        if let Some(arrival) = changes.into_iter().find(|change| change.moved_from.as_ref() == Some(&path)) {
            path = arrival.path;
        }
    }
    id.vault().note(&path)
}

impl Fingerprint {
    fn find_in<'a>(&self, salt: &str, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let length = usize::try_from(self.length).ok().filter(|length| (1..=bytes.len()).contains(length))?;
        let mut sum = sum_of(&bytes[..length - 1]);
        bytes.windows(length).find(|window| {
            sum = sum.wrapping_add(window[length - 1]);
            let is_match = sum == self.sum && salted(salt, window) == self.digest;
            sum = sum.wrapping_sub(window[0]);
            is_match
        })
    }
}

impl RedactionNotice {
    /// The notice of an erased text.
    pub fn of_text(erasure: &Erasure) -> Result<Self> {
        let id = Request::new("")?.id;
        let of_spelling = |text: &String| Fingerprint {
            length: text.len() as u32,
            sum: sum_of(text.as_bytes()),
            digest: salted(&id, text.as_bytes()),
        };
        let subject = NoticeSubject::Text(erasure.spellings().iter().map(of_spelling).collect());
        Ok(Self { id, subject })
    }

    /// The notice of the note `id`, which is in `notes`.
    pub fn of_note(notes: &Vault, id: &NoteId) -> Result<Self> {
        let history = notes.history(id)?;
        let mut earlier_ids: Vec<_> = history.iter().map(|entry| entry.id.clone()).filter(|it| it != id).collect();
        earlier_ids.dedup();
        let batches = history.iter().map(|entry| entry.batch_id).collect();
        Ok(Self { id: Request::new("")?.id, subject: NoticeSubject::Note { id: id.clone(), earlier_ids, batches } })
    }

    /// The erased note, unless it is of a text.
    pub fn note(&self) -> Option<&NoteId> {
        if let NoticeSubject::Note { id, .. } = &self.subject { Some(id) } else { None }
    }

    /// Leaves out the note's earlier ids that `is_kept` refuses.
    pub fn keep_earlier_ids(&mut self, is_kept: impl Fn(&NoteId) -> bool) {
        if let NoticeSubject::Note { earlier_ids, .. } = &mut self.subject {
            earlier_ids.retain(is_kept);
        }
    }

    /// The erased text, if `bytes` hold it.
    pub fn text_in(&self, bytes: &[u8]) -> Option<String> {
        let NoticeSubject::Text(fingerprints) = &self.subject else { return None };
        let text = decode_text(bytes).ok();
        let bytes = text.as_ref().map_or(bytes, |text| text.as_bytes());
        let found = fingerprints.iter().find_map(|fingerprint| fingerprint.find_in(&self.id, bytes))?;
        String::from_utf8(found.to_vec()).ok().filter(|text| Erasure::of_text(text).is_ok())
    }

    /// What `notes` still have of it.
    pub fn target_in(&self, notes: &Vault) -> Result<Option<RedactionTarget>> {
        if let NoticeSubject::Note { id, earlier_ids, batches } = &self.subject {
            for id in [id].into_iter().chain(earlier_ids) {
                let history = match notes.history(id) {
                    Err(error) if matches!(error.code(), ErrorCode::NoteNotFound | ErrorCode::VaultNotFound) => {
                        continue;
                    }
                    history => history?,
                };
                if let Some(entry) = history.iter().find(|entry| batches.contains(&entry.batch_id)) {
                    return Ok(Some(RedactionTarget::Note(last_id(notes, &entry.id, entry.seq)?)));
                }
            }
            return Ok(None);
        }
        let (notes, mut found) = (notes.clone().with_removed(), None::<String>);
        for vault in notes.vaults()? {
            notes.for_each_stored(&vault, |stored| {
                found = found.take().or_else(|| match stored {
                    Stored::Origin(origin) => self.text_in(origin.message.as_bytes()),
                    Stored::Revision { path, bytes, .. } => {
                        self.text_in(bytes).or_else(|| self.text_in(path.as_bytes()))
                    }
                });
            })?;
        }
        Ok(found.map(RedactionTarget::Text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notice_finds_its_text_in_any_spelling_and_does_not_hold_it() {
        let notice = RedactionNotice::of_text(&Erasure::of_text("café\nsecret").unwrap()).unwrap();
        assert_eq!(notice.text_in("a café\nsecret".as_bytes()).as_deref(), Some("café\nsecret"));
        assert_eq!(notice.text_in("café\r\nsecret b".as_bytes()).as_deref(), Some("café\r\nsecret"));
        assert_eq!([notice.text_in("café\nsecrte".as_bytes()), notice.text_in(b"")], [None, None]);
        assert!(!serde_json::json!(notice).to_string().contains("secret"));
    }
}
