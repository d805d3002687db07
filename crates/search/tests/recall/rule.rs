//! Each way in which a passage bears on a prompt, beside a prompt that falls just short.

use crate::support::Notes;

/// Checks for each prompt whether it recalls the only note of a vault.
#[track_caller]
fn check(path: &str, text: &str, related: &[&str], unrelated: &[&str]) {
    let notes = Notes::with(&[(path, text)]);
    for prompt in related {
        assert_eq!(notes.recall(prompt), [path], "{prompt}");
    }
    for prompt in unrelated {
        assert!(notes.recall(prompt).is_empty(), "{prompt}");
    }
}

#[test]
fn one_rare_word_is_enough_in_a_short_prompt_and_one_common_word_is_not() {
    let unrelated =
        ["draw a map of the river", "draw a cormorant with a heron", "draw a red heron on a wide stone wall"];
    check("a.md", "A heron nests by the river.", &["draw a picture of the heron"], &unrelated);
}

#[test]
fn one_common_word_is_enough_for_a_question_about_ones_own_affairs() {
    let related = ["What colour is my boat?", "Where did I leave the boat?"];
    let unrelated = ["How does a boat float?", "How do I steer a boat?", "Why is my boat shader in Python wrong?"];
    check("a.md", "The boat is green, and lies at the north pier.", &related, &unrelated);
}

#[test]
fn a_name_is_enough_for_a_question_unless_everyone_knows_it() {
    check("a.md", "Lunch with Rose, who is back from Spain.", &["What does Rose teach?"], &["Who rules Spain?"]);
}

#[test]
fn a_title_of_one_common_word_does_not_count_at_the_start_of_a_phrase() {
    check("garden.md", "# Garden\nBeans go in after the frost.", &["plan the garden"], &["plan a garden party"]);
}

#[test]
fn a_verb_and_its_particle_find_their_compound() {
    check("a.md", "The handover is at noon.", &["when do we hand over?"], &["when do we hand it in?"]);
}

#[test]
fn one_sentence_of_a_long_prompt_must_match_closely() {
    let log = "worker stalled, socket closed, buffer drained, thread parked, queue empty, signal lost, disk busy";
    let close = format!("Paint the garden fence.\n{log}");
    let loose = format!("Paint a picture of a wooden garden fence in winter.\n{log}");
    check("a.md", "We paint the garden fence each May.", &[&close], &[&loose]);
}
