//! Reading a file's bytes, as an image, a sound or a blob.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Value, json};
use soulfs_door::{Error, ErrorCode, offline_notice};

use super::read::{WHOLE_BYTES, read_start};
use super::work::{Work, is_note};
use crate::reply::Failure;

/// Clients pass an image or a sound on whole, not as text, and models take none much larger than this.
const MEDIA_BYTES: usize = 16 << 20;
const NOT_IN_A_URL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'`')
    .add(b'{')
    .add(b'}')
    .add(b'[')
    .add(b']')
    .add(b'^')
    .add(b'|')
    .add(b'~');

pub(super) fn read_media_file(work: &mut Work<'_>) -> Result<Value, Failure> {
    let place = work.place("path")?;
    work.args.finish()?;
    let (path, key) = (work.resolve(&place)?, work.key(&place)?);
    let mime_type = mime_type(&path);
    let kind = mime_type.split('/').next().filter(|kind| *kind != "application");
    // Bytes cannot be cut and still be of use, so a file that does not fit is refused.
    let as_text = (work.budget.bytes() / 4 * 3).min(WHOLE_BYTES);
    let limit = if kind.is_some() { as_text.max(MEDIA_BYTES) } else { as_text };
    let bytes = read_start(work, &key, &place.absolute, limit)?;
    if bytes.len() > limit {
        let message = format!("{path} is larger than the {limit} bytes that one reply can hold of it");
        let hint = "read text with read_text_file; the user can raise the bound with --max-reply-bytes";
        return Err(Error::new(ErrorCode::TooLarge, message, hint).into());
    }
    let data = STANDARD.encode(&bytes);
    work.once_shown(move |seen| seen.record(&key, &bytes));
    let uri = if is_note(&path) { path } else { format!("file://{}", utf8_percent_encode(&path, NOT_IN_A_URL)) };
    Ok(match kind {
        Some(kind) => json!({ "type": kind, "data": data, "mimeType": mime_type }),
        None => json!({ "type": "resource", "resource": { "uri": uri, "mimeType": mime_type, "blob": data } }),
    })
}

/// Bytes have no room for the words that mark a copy.
pub(super) fn cannot_mark(age: Duration) -> Error {
    Error::new(ErrorCode::BackendUnavailable, offline_notice(age), "read the copy with read_text_file")
}

fn mime_type(path: &str) -> &'static str {
    match path.rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase()).as_deref() {
        Some("png") => "image/png",
        Some("jpg" | "jpeg") => "image/jpeg",
        Some("gif") => "image/gif",
        Some("webp") => "image/webp",
        Some("bmp") => "image/bmp",
        Some("svg") => "image/svg+xml",
        Some("mp3") => "audio/mpeg",
        Some("wav") => "audio/wav",
        Some("ogg") => "audio/ogg",
        Some("flac") => "audio/flac",
        _ => "application/octet-stream",
    }
}
