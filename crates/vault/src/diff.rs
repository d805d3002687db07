//! Two versions of a note as a unified diff, and three as a merge. This module is internal to soulfs.

use std::time::Duration;

use similar::TextDiff;
use soulfs_vfs::{Result, decode_text};

use crate::Revision;
use crate::merge::{FirstAtEnd, merge_in_order};
pub use crate::merge::{MergePart, merge, merge_in_parts};

/// Takes a change out of `current`: the one that made `with` of `without`. A conflict's message starts with a colon.
pub fn take_back(with: &[u8], current: &[u8], without: &[u8]) -> Result<Vec<u8>> {
    merge_in_order("", with, current, without, FirstAtEnd::Incoming)
}

/// The unified diff from `old` to `new`. `None` is a note that does not exist. Equal versions give nothing.
pub fn unified(id: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Result<String> {
    if old == new {
        return Ok(String::new());
    }
    let [old_text, new_text] =
        [old, new].map(|bytes| decode_text(bytes.unwrap_or_default()).map_err(|it| it.about(id)));
    let (old_text, new_text) = (old_text?, new_text?);
    let label =
        |bytes: Option<&[u8]>| bytes.map_or("/dev/null".into(), |it| format!("{id}\t{}", Revision::of(it).short()));
    let hunks = match old.zip(new) {
        Some(_) if old_text == new_text => "Only the encoding or the byte order mark differs.\n".to_owned(),
        // Past this time the diff is still right, only longer than it need be.
        _ => TextDiff::configure()
            .timeout(Duration::from_secs(5))
            .diff_lines(&*old_text, &*new_text)
            .unified_diff()
            .to_string(),
    };
    Ok(format!("--- {}\n+++ {}\n{hunks}", label(old), label(new)))
}

/// The [`unified`] diff, or a line for a note that is not text, so that one such does not cut a listing short.
pub fn unified_or_named(id: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> String {
    unified(id, old, new).unwrap_or_else(|_| format!("{id} differs, and is not text\n"))
}
