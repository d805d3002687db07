//! Cases by name. The random ones, with a model of each line's identity, are in `soulfs-contract`.

use soulfs_vfs::Detail;

use super::*;

fn merged(base: &str, current: &str, incoming: &str) -> Result<String> {
    merge("n", base.as_bytes(), current.as_bytes(), incoming.as_bytes()).map(|it| String::from_utf8(it).unwrap())
}

/// A text with a `|` for each newline.
fn text(short: &str) -> String {
    short.replace('|', "\n")
}

/// Each case is the base, the two sides and the result, which must not depend on which side is the current one.
#[track_caller]
fn assert_merge(cases: &[[&str; 4]]) {
    for case in cases {
        let [base, one, other, result] = case.map(text);
        assert_eq!(merged(&base, &one, &other).as_ref().ok(), Some(&result), "{case:?}");
        assert_eq!(merged(&base, &other, &one).as_ref().ok(), Some(&result), "{case:?}, swapped");
    }
}

#[track_caller]
fn assert_collide(cases: &[[&str; 3]]) {
    for case in cases {
        let [base, one, other] = case.map(text);
        for outcome in [merged(&base, &one, &other), merged(&base, &other, &one)] {
            assert_eq!(outcome.map_err(|error| error.code()), Err(ErrorCode::MergeConflict), "{case:?}");
        }
    }
}

#[test]
fn changes_to_different_lines_merge_even_when_they_touch() {
    assert_merge(&[
        ["a|b|c|", "A|b|c|", "a|b|C|", "A|b|C|"],
        ["a|b|", "A|b|", "a|B|", "A|B|"],
        ["a|mine|", "a|mine|yours|", "a|", "a|yours|"],
        ["a|b|c|d|", "a|b|new|c|d|", "a|d|", "a|new|d|"],
        ["a|b|", "a|new|b|", "x|y|", "x|new|y|"],
        ["buy tea|call Kim|", "buy tea|new|call Kim|", "call Kim today|pay|", "new|call Kim today|pay|"],
    ]);
}

#[test]
fn a_change_that_both_made_is_made_once() {
    assert_merge(&[
        ["a|b|c|", "a|B|c|d|", "a|B|c|", "a|B|c|d|"],
        ["a|b|c|", "a|c|d|", "a|c|", "a|c|d|"],
        ["a|b|c|d|", "a|d|", "a|b|", "a|"],
        ["a|b|", "A|b|new|", "a|b|new|", "A|b|new|"],
        ["a||b||c|", "a||c|d|", "a||c|", "a||c|d|"],
    ]);
}

#[test]
fn lines_that_both_added_at_one_place_are_all_kept() {
    assert_eq!(merged("a\n", "a\nx\n", "a\ny\n").unwrap(), "a\nx\ny\n");
    assert_eq!(merge_in_order("n", b"a\n", b"a\nx\n", b"a\ny\n", FirstAtEnd::Incoming).unwrap(), b"a\ny\nx\n");
    assert_merge(&[
        ["## Mon|", "## Mon|## Tue|- coffee|", "## Mon|- coffee|", "## Mon|- coffee|## Tue|- coffee|"],
        ["a||b|", "a||new||b|", "a|more||b|", "a|more||new||b|"],
    ]);
}

#[test]
fn changes_to_the_same_lines_collide_by_number() {
    for (base, current, incoming, lines) in [
        ("a|b|c|", "z|a|X|c|", "a|Y|c|", vec![3_u64]),
        ("a|b|c|", "a|X|c|", "a|c|", vec![2]),
        ("a|b|c|", "X|b|", "Y|b|Z|", vec![1, 2]),
    ] {
        let error = merged(&text(base), &text(current), &text(incoming)).unwrap_err();
        assert_eq!(error.detail("lines"), Some(&Detail::from(lines)), "{base:?} {current:?} {incoming:?}");
    }
}

#[test]
fn repeated_lines_merge_where_it_is_clear_or_of_no_account_which_was_meant() {
    assert_merge(&[
        ["x|x|x|", "x|Y|x|", "x|x|Z|", "x|Y|Z|"],
        ["x|x|", "x|x|x|x|", "x|", "x|x|x|"],
        ["# A|done|# B|done|", "# A|open|# B|done|", "# A|done|# B|late|", "# A|open|# B|late|"],
        ["# A|done|", "# A|done|# B|done|", "# A|open|", "# A|open|# B|done|"],
        ["# A|done|# B|done|", "# A|done|", "# A|open|# B|done|", "# A|open|"],
        ["# A|is: done|", "# A|# B|is: done|", "# A|is: open|", "# A|# B|is: open|"],
        ["a||b||", "a||b||c||", "a||", "a||c||"],
        ["a||b||c||d|", "a||c||d|", "a||b||d|", "a||d|"],
    ]);
}

#[test]
fn repeated_lines_collide_where_it_matters_which_was_meant() {
    assert_collide(&[
        ["x|x|", "x|", "x|Y|"],
        ["x|", "x|x|", "Y|"],
        ["a|b|x|x|", "A|b|x|", "a|b|x|"],
        ["a|b|x|", "A|b|x|x|", "a|b|x|x|"],
        ["a|", "a|x|y|", "a|y|"],
        ["a|b|c|", "a|new|b|c|", "z|"],
        ["# A|is: done|", "# A|is: late|# B|is: done|", "# A|is: open|"],
        ["# A|is: open|# B|is: done|", "# A|is: done|", "# A|is: open|# B|is: late|"],
    ]);
}

#[test]
fn a_change_to_moved_text_collides() {
    assert_collide(&[
        ["## A|done||## B|done||", "## B|done||## A|done||", "## A|open||## B|done||"],
        ["x|y|z|BAD|", "BAD|x|y|z|", "x|y|z|"],
        ["x|y|z|a BAD line|", "a BAD line, edited|x|y|z|", "x|y|z|"],
        ["x|BAD|y|z|BAD|", "BAD|x|BAD|y|z|", "x|BAD|y|z|"],
        ["# A|a|# B|b|c|", "# B|b|c|# A|a|", "# A|a|more|# B|b|c|"],
        ["# A|open|# B|done|", "# A|done|# B|open|", "# A|late|# B|done|"],
        ["x|x|y|y|x|y|", "y|y|x|x|x|y|", "x|X|y|y|x|y|"],
    ]);
}

#[test]
fn a_move_elsewhere_is_no_obstacle() {
    assert_merge(&[
        ["a|b|c|d|e|", "e|a|b|c|d|", "a|B|c|d|e|", "e|a|B|c|d|"],
        ["# A|x|# B|x|# C|x|", "# B|x|# A|x|# C|x|", "# A|x|# B|x|# C|y|", "# B|x|# A|x|# C|y|"],
    ]);
}

#[test]
fn endings_and_the_final_newline_never_collide() {
    assert_merge(&[
        ["a|b", "a|b|c|", "a|B", "a|B|c|"],
        ["a|b", "a|b|", "a|B", "a|B|"],
        ["a|x|", "a|x|y|", "a", "a|y|"],
        ["a|x", "a|x|y", "a", "a|y"],
        ["a\r|b\r|", "new\r|a\r|b\r|", "b\r|", "new\r|b\r|"],
        ["a|b|c", "a\r|b\r|c", "a|B|c|d|", "a\r|B\r|c\r|d\r|"],
        ["a\r|b|", "a\r|b|c|", "a\r|", "a\r|c|"],
    ]);
    assert_eq!(merged("a\r\n", "a\r\nx", "a\r\ny").unwrap(), "a\r\nx\r\ny");
}

#[test]
fn the_encoding_survives() {
    let [base, current, incoming, result] =
        ["a\nb\n", "é\nb\n", "a\nü\n", "é\nü\n"].map(|text| Encoding::Utf16Le.encode(text));
    assert_eq!(merge("n", &base, &current, &incoming).unwrap(), result);
    assert_eq!(merge("n", b"\xfc\nb\n", b"\xfc\nb\nc\n", b"\xfc\n").unwrap(), b"\xfc\nc\n");
    assert_eq!(merge("n", b"\0\nb\n", b"\0\nb\nc\n", b"\0\n").unwrap_err().code(), ErrorCode::MergeConflict);
}

#[test]
fn long_notes_merge_whether_or_not_their_lines_repeat() {
    for different_lines in [usize::MAX, 7, 1] {
        let note = |edited: &[usize]| -> String {
            let line = |at: usize| {
                if edited.contains(&at) { format!("edit {at}\n") } else { format!("{}\n", at % different_lines) }
            };
            (0..20_000).map(line).collect()
        };
        let result = merged(&note(&[]), &note(&[5, 10_000, 19_990]), &note(&[300, 10_001])).unwrap();
        assert!(result == note(&[5, 300, 10_000, 10_001, 19_990]), "{different_lines} different lines");
    }
    let note = |lines: usize| "- again\n".repeat(lines);
    assert!(merged(&note(2_000), &note(20_000), &note(1_999)).unwrap() == note(19_999));
}
