//! Ties an undo, a restore or an answer to the preview that its maker saw.

use std::fmt;
use std::str::FromStr;

use soulfs_vfs::{Error, ErrorCode, Result};

use crate::json::as_text;
use crate::storage::Write;
use crate::{Revision, VaultName, batch};

const BYTES: usize = 8;

/// Stands for all that a preview showed. It displays as 16 hex digits.
///
/// A call that is given one goes ahead only if, under the vault's lock, it would still do just that. Otherwise it fails
/// with `revision_conflict`, whose `cause` is `preview`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Confirmation([u8; BYTES]);

impl Confirmation {
    /// Makes the confirmation that a preview of `writes` has.
    pub(crate) fn of_writes(vault: &VaultName, writes: &[Write<'_>]) -> Self {
        Self::of(writes.iter().map(|write| (vault.url(&write.path), write.previous, write.revision())))
    }

    /// Hashes each change's name, and the revisions before and after it.
    #[doc(hidden)]
    pub fn of(changes: impl Iterator<Item = (String, Option<Revision>, Option<Revision>)>) -> Self {
        let spelled = |revision: Option<Revision>| revision.map(|it| it.to_string()).unwrap_or_default();
        let words: Vec<_> = changes.flat_map(|(name, before, after)| [name, spelled(before), spelled(after)]).collect();
        let hash = batch::hash_words(words.iter().map(String::as_str));
        Self(std::array::from_fn(|index| hash[index]))
    }

    /// Fails unless this, which stands for what would be done now, is what was `shown`, if anything was.
    #[doc(hidden)]
    pub fn check(self, shown: Option<Confirmation>) -> Result<()> {
        if shown.is_none_or(|shown| shown == self) { Ok(()) } else { Err(changed_since_shown()) }
    }
}

/// Makes the refusal of a call whose preview is out of date.
pub(crate) fn changed_since_shown() -> Error {
    let message = "something has changed since this was shown";
    let hint = "nothing was done; look at it as it is now, and confirm that";
    Error::new(ErrorCode::RevisionConflict, message, hint).with("cause", "preview")
}

as_text!(Confirmation, { "type": "string", "pattern": "^[0-9a-fA-F]{16}$" });

impl fmt::Display for Confirmation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl FromStr for Confirmation {
    type Err = Error;

    fn from_str(digits: &str) -> Result<Self> {
        hex::FromHex::from_hex(digits).map(Self).map_err(|_| {
            let hint = "give the 16 hex digits that the preview gave as `confirm`";
            Error::new(ErrorCode::InvalidPattern, format!("{digits:.80?} does not confirm a preview"), hint)
        })
    }
}
