//! Batch ids: the name of a batch on every machine.

use std::fmt;
use std::str::FromStr;
use std::time::{SystemTime, UNIX_EPOCH};

use sha2::{Digest, Sha256};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::VaultName;
use crate::json::as_text;

/// The name of a batch, which stays the same in every store that the batch reaches. It displays as 32 hex digits.
///
/// A batch's number, `seq`, only says where the batch stands in one store.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BatchId([u8; 16]);

impl BatchId {
    /// The id that a batch is given when it is made, and that one has which was stored without an id.
    ///
    /// Two batches get the same id only if one request changed one vault in the same way in the same millisecond.
    /// What is hashed here is part of every store's format.
    #[doc(hidden)]
    pub fn derive(vault: &VaultName, request_id: &str, request_hash: &[u8; 32], time: SystemTime) -> Self {
        let millis = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        let lines = format!("{vault}\n{request_id}\n{millis}\n");
        let digest = Sha256::new().chain_update(lines).chain_update(request_hash).finalize();
        Self(std::array::from_fn(|index| digest[index]))
    }

    /// The id with these raw bytes.
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    /// The raw bytes.
    pub fn as_bytes(&self) -> &[u8; 16] {
        &self.0
    }
}

as_text!(BatchId, { "type": "string", "pattern": "^[0-9a-f]{32}$" });

impl fmt::Display for BatchId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for BatchId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BatchId({self})")
    }
}

impl FromStr for BatchId {
    type Err = Error;

    fn from_str(digits: &str) -> Result<Self> {
        hex::FromHex::from_hex(digits).map(Self).map_err(|_| {
            let hint = "give 32 hex digits, as `soulfs history --json` shows them";
            Error::new(ErrorCode::InvalidPattern, format!("{digits:.80?} is not a batch id"), hint)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// From `{ printf 'ada\nr1\n1700000000123\n'; head -c 32 /dev/zero; } | sha256sum`.
    #[test]
    fn an_id_is_derived_as_the_manual_says_from_the_milliseconds_that_stores_keep() {
        let time = UNIX_EPOCH + Duration::from_micros(1_700_000_000_123_999);
        let id = BatchId::derive(&VaultName::new("ada").unwrap(), "r1", &[0; 32], time);
        assert_eq!(id, "296f0b39817b419641fb41a796a0aa18".parse().unwrap());
    }
}
