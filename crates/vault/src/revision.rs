//! Revisions: a note's content, named by its SHA-256.

use std::fmt;
use std::str::FromStr;

use sha2::{Digest, Sha256};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::json::as_text;

const SHORT_DIGITS: usize = 12;

/// The SHA-256 of a note's bytes. It displays as 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision([u8; 32]);

impl Revision {
    /// The revision of a note that holds `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The revision of the bytes that `parts` give in turn.
    pub fn of_parts<E>(parts: impl IntoIterator<Item = Result<impl AsRef<[u8]>, E>>) -> Result<Self, E> {
        let hasher =
            parts.into_iter().try_fold(Sha256::new(), |hasher, part| part.map(|part| hasher.chain_update(part)))?;
        Ok(Self(hasher.finalize().into()))
    }

    /// The revision with this raw digest.
    pub fn from_digest(digest: [u8; 32]) -> Self {
        Self(digest)
    }

    /// The raw digest.
    pub fn digest(&self) -> [u8; 32] {
        self.0
    }

    /// The first 12 hex digits, which every command accepts.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..SHORT_DIGITS / 2])
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

as_text!(Revision, { "type": "string", "pattern": "^[0-9a-f]{64}$" });

/// Parses all 64 hex digits.
impl FromStr for Revision {
    type Err = Error;

    fn from_str(digits: &str) -> Result<Self> {
        hex::FromHex::from_hex(digits).map(Self).map_err(|_| {
            Error::new(ErrorCode::InvalidPattern, format!("{digits:.80?} is not a revision"), "give 64 hex digits")
        })
    }
}

impl fmt::Debug for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Revision({})", self.short())
    }
}

/// A revision as people type it: its first 12 to 64 hex digits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RevisionPrefix(String);

impl RevisionPrefix {
    /// Whether `revision` starts with these digits.
    pub fn matches(&self, revision: &Revision) -> bool {
        revision.to_string().starts_with(&self.0)
    }
}

as_text!(RevisionPrefix, { "type": "string", "pattern": "^[0-9a-fA-F]{12,64}$" });

impl From<Revision> for RevisionPrefix {
    fn from(revision: Revision) -> Self {
        Self(revision.to_string())
    }
}

impl FromStr for RevisionPrefix {
    type Err = Error;

    fn from_str(digits: &str) -> Result<Self> {
        if (SHORT_DIGITS..=64).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Self(digits.to_ascii_lowercase()));
        }
        let shown: String = digits.chars().take(80).collect();
        let hint = "give 12 to 64 hex digits, as `soulfs stat` and `soulfs history` show them";
        Err(Error::new(ErrorCode::InvalidPattern, format!("{shown:?} is not a revision"), hint))
    }
}

impl fmt::Display for RevisionPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
