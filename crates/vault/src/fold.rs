//! Folding: the form in which a volume that ignores case and normalisation compares names.

use std::sync::atomic::{AtomicU8, Ordering};

use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// The form in which two paths are equal when a volume that ignores case and normalisation would confuse them.
pub fn fold(path: &str) -> String {
    if path.chars().all(|c| c.is_ascii() || is_inert(c)) { path.to_ascii_lowercase() } else { fold_fully(path) }
}

fn fold_fully(path: &str) -> String {
    caseless::Caseless::default_case_fold(path.nfd()).nfc().collect()
}

/// Whether folding leaves `c` as it is, whatever comes before it. Remembered, since Unicode's tables are slow to search.
fn is_inert(c: char) -> bool {
    const UNKNOWN: u8 = 0;
    const INERT: u8 = 1;
    static KNOWN: [AtomicU8; 1 << 16] = [const { AtomicU8::new(UNKNOWN) }; 1 << 16];
    let Some(known) = KNOWN.get(c as usize) else { return false };
    if known.load(Ordering::Relaxed) == UNKNOWN {
        let alone = || std::iter::once(c);
        let is_inert = canonical_combining_class(c) == 0
            && is_nfc_quick(alone()) == IsNormalized::Yes
            && caseless::Caseless::default_case_fold(alone().nfd()).eq(alone().nfd());
        known.store(if is_inert { INERT } else { INERT + 1 }, Ordering::Relaxed);
    }
    known.load(Ordering::Relaxed) == INERT
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_agrees_with_the_long_one() {
        for c in '\0'..='\u{ffff}' {
            let path = format!("{c}{c}A{c}\u{e9}{c}\u{1100}{c}\u{ac00}{c}");
            assert_eq!(fold(&path), fold_fully(&path), "{c:?}");
        }
    }
}
