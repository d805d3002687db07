//! A three-way merge that never fails on text: where the two sides clash, both stay.
//!
//! It tries the vault's careful merge first. That refuses whatever is in doubt, and [`keep_both`] then decides.

mod keep_both;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use soulfs_vault::diff::merge;
use soulfs_vault::limits;
use soulfs_vfs::{Encoding, decode_text};

use self::keep_both::keep_both;

/// The fences of a front matter that has no key.
const EMPTY_FRONT_MATTER: &[u8] = b"---\n---\n";

/// A merged note.
pub struct Reconciled {
    /// Its bytes.
    pub bytes: Vec<u8>,
    /// Whether a person should look at it.
    pub(crate) has_clash: bool,
}

/// Merges what `local` and `peer` have made of `base`. Where both have added lines at one place, the peer's come first.
///
/// `None` if they are not text, or are too large together.
pub fn reconcile(base: &[u8], local: &[u8], peer: &[u8]) -> Option<Reconciled> {
    if local == base || local == peer || peer == base {
        return Some(Reconciled { bytes: if peer == base { local } else { peer }.to_vec(), has_clash: false });
    }
    let merged = match [base, local, peer].map(decode_text) {
        [Ok(base_text), Ok(local_text), Ok(peer_text)] => {
            let merged = merge_lines(base_text.as_bytes(), local_text.as_bytes(), peer_text.as_bytes());
            let encoding = Encoding::of(if Encoding::of(local) == Encoding::of(base) { peer } else { local });
            Reconciled { bytes: encoding.encode(&String::from_utf8_lossy(&merged.bytes)), ..merged }
        }
        _ if [base, local, peer].iter().any(|bytes| bytes.contains(&0)) => return None,
        _ => merge_lines(base, local, peer),
    };
    (merged.bytes.len() <= limits::NOTE_BYTES).then_some(merged)
}

fn merge_lines(base: &[u8], local: &[u8], peer: &[u8]) -> Reconciled {
    let both_add_front_matter = keys_of(base).is_none() && keys_of(local).is_some() && keys_of(peer).is_some();
    let mut merged = if both_add_front_matter {
        let [(local_keys, local), (peer_keys, peer)] = [local, peer].map(split_front_matter);
        let keys = keep_both(EMPTY_FRONT_MATTER, local_keys, peer_keys);
        let body = reconcile(base, local, peer).unwrap_or_else(|| keep_both(base, local, peer));
        Reconciled { bytes: [keys.bytes, body.bytes].concat(), ..body }
    } else if local.starts_with(base) && peer.starts_with(base) {
        keep_both(base, local, peer)
    } else {
        let careful = merge("", base, peer, local).map(|bytes| Reconciled { bytes, has_clash: false });
        careful.unwrap_or_else(|_| keep_both(base, local, peer))
    };
    merged.has_clash |= repeats_a_key(&merged.bytes) && !repeats_a_key(local) && !repeats_a_key(peer);
    merged
}

/// The front matter with its fences, and the rest.
fn split_front_matter(bytes: &[u8]) -> (&[u8], &[u8]) {
    let (mut lines, is_fence) =
        (bytes.split_inclusive(|byte| *byte == b'\n'), |line: &[u8]| line.trim_ascii_end() == b"---");
    let Some(mut length) = lines.next().filter(|line| is_fence(line)).map(<[u8]>::len) else { return (b"", bytes) };
    for line in lines {
        length += line.len();
        if is_fence(line) {
            return bytes.split_at(length);
        }
    }
    (b"", bytes)
}

/// The top-level keys of the front matter, if there is one.
fn keys_of(bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let front_matter = Some(split_front_matter(bytes).0).filter(|it| !it.is_empty())?;
    let lines =
        front_matter.split(|byte| *byte == b'\n').filter(|line| line.first().is_some_and(u8::is_ascii_alphanumeric));
    Some(lines.filter_map(|line| Some(&line[..line.iter().position(|byte| *byte == b':')?])).collect())
}

fn repeats_a_key(bytes: &[u8]) -> bool {
    let mut seen = HashSet::new();
    keys_of(bytes).into_iter().flatten().any(|key| !seen.insert(key))
}

/// Whether two texts have most of their lines in common, as two versions of one note have.
pub(crate) fn are_alike(one: &[u8], other: &[u8]) -> bool {
    let [one, other] = [one, other].map(|bytes| {
        let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
        HashSet::<_>::from_iter(lines.filter(|line| keep_both::is_telling(line)))
    });
    let shared = one.intersection(&other).count();
    shared > 0 && 2 * shared >= one.len().max(other.len())
}
