//! Bytes as text. An encoding is recognised by its byte order mark and never guessed.

use std::borrow::Cow;

use crate::{Error, ErrorCode, Result};

/// How a text file's characters are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// UTF-8 with no byte order mark.
    Utf8,
    /// UTF-8 after a byte order mark.
    Utf8Bom,
    /// Little-endian UTF-16 after a byte order mark.
    Utf16Le,
    /// Big-endian UTF-16 after a byte order mark.
    Utf16Be,
}

impl Encoding {
    /// The encoding that these bytes declare.
    pub fn of(bytes: &[u8]) -> Self {
        [Self::Utf8Bom, Self::Utf16Le, Self::Utf16Be]
            .into_iter()
            .find(|encoding| bytes.starts_with(encoding.mark()))
            .unwrap_or(Self::Utf8)
    }

    /// The bytes of a whole file that holds `text`, byte order mark included.
    pub fn encode(self, text: &str) -> Vec<u8> {
        let mut bytes = self.mark().to_vec();
        match self {
            Self::Utf8 | Self::Utf8Bom => bytes.extend_from_slice(text.as_bytes()),
            Self::Utf16Le => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Self::Utf16Be => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        }
        bytes
    }

    fn mark(self) -> &'static [u8] {
        match self {
            Self::Utf8 => b"",
            Self::Utf8Bom => b"\xef\xbb\xbf",
            Self::Utf16Le => b"\xff\xfe",
            Self::Utf16Be => b"\xfe\xff",
        }
    }
}

/// The text of a file, without its byte order mark.
///
/// Anything but UTF-8, or UTF-16 with a byte order mark, is `not_text`.
pub fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let encoding = Encoding::of(bytes);
    let body = &bytes[encoding.mark().len()..];
    let text = match encoding {
        Encoding::Utf8 | Encoding::Utf8Bom => Cow::Borrowed(str::from_utf8(body).map_err(|error| {
            let line = 1 + body[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
            not_text(&format!("line {line} is not UTF-8"))
        })?),
        Encoding::Utf16Le => Cow::Owned(decode_utf16(body, u16::from_le_bytes)?),
        Encoding::Utf16Be => Cow::Owned(decode_utf16(body, u16::from_be_bytes)?),
    };
    // Unmarked UTF-16 and UTF-32 can pass as valid; their NULs give them away.
    if text.contains('\0') {
        return Err(not_text("it holds NUL bytes, as binary data or UTF-16 without a byte order mark does"));
    }
    Ok(text)
}

fn decode_utf16(body: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let broken = || not_text("it is marked as UTF-16 but is not valid UTF-16");
    let (pairs, []) = body.as_chunks::<2>() else {
        return Err(broken());
    };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().map_err(|_| broken())
}

fn not_text(why: &str) -> Error {
    Error::new(ErrorCode::NotText, format!("not text: {why}"), "save it as UTF-8, or handle it whole as bytes")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_round_trips() {
        for encoding in [Encoding::Utf8, Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be] {
            let bytes = encoding.encode("plum 잼 🍑\r\n");
            assert_eq!(Encoding::of(&bytes), encoding);
            assert_eq!(decode_text(&bytes).unwrap(), "plum 잼 🍑\r\n");
        }
    }

    #[test]
    fn other_bytes_are_not_text() {
        let cases: [&[u8]; 5] = [b"Gr\xfc\xdfe", b"\xff\xfea", b"\xff\xfe\x00\xd8", b"a\0b\0", b"\xff\xfe\0\0a\0\0\0"];
        for bytes in cases {
            assert_eq!(decode_text(bytes).unwrap_err().code(), ErrorCode::NotText, "{bytes:?}");
        }
    }
}
