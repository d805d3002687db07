//! The two merges: the vault's, which may refuse, and that of a sync, which may not.

use std::collections::HashSet;

use soulfs_door::ErrorCode;
use soulfs_vault::diff::{merge, merge_in_parts};

use crate::input::fields;

/// The lines that say something. A blank one, a rule or a fence may be shared between two sides' additions.
fn telling_lines(text: &str) -> HashSet<&str> {
    let is_telling = |line: &&str| line.contains(char::is_alphanumeric) && !line.trim_start().starts_with("```");
    text.lines().filter(is_telling).collect()
}

#[track_caller]
fn assert_is_a_merge(merged: &[u8], [base, ours, theirs]: &[String; 3]) {
    let merged = str::from_utf8(merged).unwrap();
    let [merged, base, ours, theirs] = [merged, base, ours, theirs].map(telling_lines);
    for line in ours.union(&theirs).filter(|line| !base.contains(*line)) {
        assert!(merged.contains(line), "{line:?} was added, and is lost");
    }
    for line in merged {
        assert!(ours.contains(line) || theirs.contains(line), "neither side has {line:?}");
    }
}

pub(crate) fn merges(input: &[u8]) {
    let texts = fields(input).map(|text| text.replace(['\0', '\r', '\u{feff}'], ""));
    let [base, ours, theirs] = texts.each_ref().map(String::as_bytes);
    match merge("note", base, ours, theirs) {
        Ok(merged) => assert_is_a_merge(&merged, &texts),
        Err(error) => assert_eq!(error.code(), ErrorCode::MergeConflict),
    }
    assert!(!merge_in_parts(&texts[0], &texts[1], &texts[2]).is_empty());
    assert_is_a_merge(&soulfs_sync::reconcile(base, ours, theirs).expect("they are text").bytes, &texts);
}
