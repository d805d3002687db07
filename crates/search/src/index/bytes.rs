//! The numbers and byte strings of which the index's files are made.

use soulfs_vfs::{Error, ErrorCode, Result};

/// Never reaches a user unless an index that was just rebuilt is damaged too.
pub(super) fn damaged() -> Error {
    let hint = "check the disk, and try again; no note is affected";
    Error::new(ErrorCode::IoError, "the search index is damaged", hint).with("damaged", "index")
}

pub(super) fn is_damage(error: &Error) -> bool {
    error.detail("damaged") == Some(&"index".into())
}

/// Seven bits a byte, the lowest first.
pub(super) fn put_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(super) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_number(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// What is left to read.
pub(super) struct ByteReader<'a>(pub(super) &'a [u8]);

impl<'a> ByteReader<'a> {
    #[inline]
    pub(super) fn number(&mut self) -> Result<u64> {
        let mut number = 0;
        for (index, byte) in self.0.iter().take(10).enumerate() {
            number |= u64::from(byte & 0x7f) << (7 * index);
            if *byte < 0x80 {
                self.0 = &self.0[index + 1..];
                return Ok(number);
            }
        }
        Err(damaged())
    }

    #[inline]
    pub(super) fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.number()? as usize;
        self.0.split_off(..length).ok_or_else(damaged)
    }

    pub(super) fn text(&mut self) -> Result<String> {
        text(self.bytes()?)
    }

    pub(super) fn is_done(&self) -> bool {
        self.0.is_empty()
    }
}

pub(super) fn text(bytes: &[u8]) -> Result<String> {
    String::from_utf8(bytes.to_vec()).map_err(|_| damaged())
}
