//! The list of cases, and the macro that turns it into tests.

use crate::store::{Fixture, Store};

/// Expands to a module `$name` that has one `#[test]` for each case, run on a fresh store from the [`Fixture`].
///
/// A third argument is an attribute for each test, such as `ignore`.
#[macro_export]
macro_rules! storage_suite {
    ($name:ident, $fixture:ty) => {
        $crate::storage_suite!($name, $fixture, cfg(test));
    };
    ($name:ident, $fixture:ty, $attribute:meta) => {
        $crate::with_cases!(storage_suite { @tests $name, $fixture, $attribute; });
    };
    (@tests $name:ident, $fixture:ty, $attribute:meta; $($group:ident { $($case:ident)* })*) => {
        mod $name {
            use super::*;

            type Subject = $fixture;

            $(mod $group {
                $(#[test]
                #[$attribute]
                fn $case() {
                    $crate::run_case::<super::Subject>(stringify!($group), stringify!($case));
                })*
            })*
        }
    };
    (@runner $($group:ident { $($case:ident)* })*) => {
        /// Runs a case by name. The cases stay private, so that the compiler notices one that the list lacks.
        pub fn run_case<F: Fixture>(group: &str, case: &str) {
            match (group, case) {
                $($((stringify!($group), stringify!($case)) => {
                    $crate::cases::$group::$case(Store::with_desk::<F>())
                })*)*
                _ => panic!("there is no case {group}::{case}"),
            }
        }
    };
}

/// Calls one of this crate's macros with `$arguments` and then every case.
#[doc(hidden)]
#[macro_export]
macro_rules! with_cases {
    ($callback:ident { $($arguments:tt)* }) => {
        $crate::$callback! {
            $($arguments)*
            ids {
                an_id_starts_with_the_scheme
                a_vault_name_is_a_lower_case_slug
                guest_souls_alone_is_no_vault
                a_path_is_not_empty
                a_path_is_not_absolute
                a_path_does_not_start_with_a_tilde
                no_segment_is_empty
                no_segment_is_one_or_two_dots
                no_segment_starts_with_a_dot
                a_path_has_no_backslash
                a_path_has_no_control_character
                a_path_is_in_nfc
                a_path_ends_in_md
                names_may_be_as_long_as_their_limits_and_no_longer
                punctuation_and_any_script_are_ordinary
                nothing_is_percent_decoded
                a_guest_is_apart_from_the_vault_with_its_slug
            }
            spelling {
                another_spelling_is_not_found
                writing_another_spelling_gives_the_stored_one
                case_is_folded_by_unicode_rules
                a_parent_folder_has_one_spelling
                a_hint_corrects_every_misspelled_segment
                names_that_only_start_alike_do_not_collide
                no_name_is_both_a_note_and_a_folder
                one_move_can_turn_a_note_into_a_folder_and_back
                a_note_can_be_renamed_by_case_alone
                a_folder_can_be_renamed_by_case_alone_but_only_whole
                deleting_frees_a_spelling
                spellings_are_judged_after_the_whole_batch
            }
            reading {
                vaults_are_sorted_and_exist_while_empty
                a_missing_vault_is_named_and_never_created
                a_revision_is_the_sha_256_of_the_bytes
                bytes_are_stored_exactly_and_decoded_only_for_text
                appends_and_edits_keep_the_encoding
                a_note_that_is_not_text_is_never_mangled
                a_listing_is_sorted_bytewise_at_every_depth
                a_prefix_lists_a_folder_or_the_start_of_a_path
                a_star_stays_in_its_segment_and_two_cross_folders
                every_other_glob_character_is_literal
                a_filter_that_no_note_could_match_is_refused
            }
            pages {
                a_folder_is_the_same_in_pages_of_any_size
                the_timeline_goes_back_and_outlines_a_large_batch
                a_change_has_its_sides_whatever_took_the_path_later
            }
            batches {
                a_receipt_names_the_request_and_what_it_left
                an_append_creates_the_note_and_adds_nothing_of_its_own
                an_append_can_start_on_a_new_line
                an_append_on_a_new_line_is_a_retry_of_an_exact_one_but_not_the_reverse
                an_edit_needs_exactly_one_match
                only_a_note_that_exists_can_be_edited_deleted_or_moved
                a_move_never_overwrites
                several_changes_land_together_in_the_order_sent
                one_failing_change_undoes_the_whole_batch
                a_batch_needs_an_actor_and_a_request_id
                a_batch_has_a_change_one_vault_and_no_id_twice
                a_note_holds_16_mib_and_no_more
                a_batch_holds_10_000_changes_and_no_more
                a_batch_holds_no_more_than_256_mib
                validation_comes_before_the_request_id_is_looked_up
                a_reused_request_id_comes_before_every_later_rule
                harm_to_an_identity_comes_before_a_conflict
                a_conflict_comes_before_anchors_and_spellings
            }
            requests {
                a_retry_gives_the_first_receipt_whatever_happened_since
                a_retried_append_appends_once_whoever_sends_it
                a_retried_batch_keeps_its_order
                a_request_id_outlives_its_handle
                the_same_id_with_other_content_is_refused
                request_ids_are_exact_and_per_vault
                a_failed_request_leaves_its_id_free
                a_request_id_never_expires
            }
            parts {
                an_edit_of_a_part_checks_its_expectation_applies_once_and_can_be_undone
                concurrent_edits_of_parts_all_land
                a_key_cannot_break_an_identity
            }
            expectations {
                a_put_only_creates_unless_told_otherwise
                every_kind_of_change_checks_its_expectation
                twelve_digits_or_more_name_a_revision
                a_conflict_gives_the_current_revision_and_who_made_it
                expecting_a_deleted_note_is_a_conflict
            }
            concurrency {
                a_write_is_seen_at_once_through_another_handle
                concurrent_appends_all_land_and_are_numbered_without_gaps
                concurrent_edits_of_different_lines_all_land
                one_of_the_writers_that_expect_a_revision_wins
                one_of_several_racing_spellings_wins
                racing_retries_apply_once
                racing_creations_of_a_soul_all_succeed
                readers_never_see_part_of_a_note
                readers_see_a_batch_whole_or_not_at_all
                a_reader_keeps_its_snapshot_and_holds_up_no_writer
            }
            history {
                history_says_who_wrote_and_why_newest_first
                history_follows_a_note_across_moves
                a_moved_note_does_not_take_on_the_history_of_others
                a_deleted_note_keeps_its_history
                a_limit_gives_the_newest_entries_across_moves
                blame_follows_moves_and_starts_anew_after_a_deletion
                a_note_that_never_existed_has_no_history
                old_revisions_come_back_exactly_before_and_after_a_seal
                the_current_revision_needs_no_history
                a_revision_of_another_note_is_not_found
                restore_is_a_new_write_that_applies_once
                restore_brings_a_deleted_note_back_if_its_spelling_is_free
                restore_follows_a_note_that_has_moved
                a_note_that_moved_in_hides_the_revisions_of_a_deleted_one
                a_confirmed_restore_does_only_what_was_shown
                restore_cannot_break_an_identity
                a_seal_takes_each_batch_once_and_changes_no_note
                history_never_lags_and_sealing_keeps_up_by_itself
            }
            events {
                an_event_tells_what_its_receipt_told
                the_same_request_in_two_vaults_makes_two_batch_ids_which_history_shows
                each_vault_counts_from_one
                failures_retries_and_reopening_leave_no_gap
                events_resume_after_a_cursor_that_exists
                a_follower_gets_what_is_written_later
            }
            undo {
                every_kind_of_change_can_be_undone_by_request
                a_batch_of_several_changes_is_undone_whole
                an_actor_is_undone_in_one_new_batch_even_after_a_seal
                a_harnesss_name_stands_for_all_its_conversations
                since_leaves_earlier_batches_alone
                later_work_by_others_is_merged_around
                a_created_note_stays_for_the_lines_that_others_added
                an_undo_follows_a_note_that_others_moved
                a_move_is_undone_with_later_edits_and_its_history
                a_swap_of_two_notes_is_undone_with_their_histories
                a_note_that_others_deleted_stays_deleted
                colliding_lines_are_named_and_nothing_changes
                an_undo_never_overwrites_a_note_that_took_the_place
                an_undo_obeys_the_rules_of_every_batch
                a_target_that_names_no_batch_is_not_found
                a_preview_shows_both_sides_and_changes_nothing
                a_confirmed_undo_does_only_what_was_shown
                an_undo_never_takes_a_like_line_for_its_own
                an_undo_does_not_pass_over_a_change_that_stands_elsewhere
                lines_that_are_put_back_come_before_later_appends
                an_edit_is_undone_once_a_later_one_to_its_line_has_been
                a_repeated_undo_changes_nothing
                a_repeated_undo_spares_what_others_wrote_since
                an_actor_can_be_undone_again_for_newer_batches
                an_edit_is_undone_in_a_note_that_was_deleted_and_brought_back
                a_line_that_was_removed_and_written_again_is_not_undone
                an_append_is_undone_among_many_that_repeat_it
                an_undo_can_be_undone
                a_retried_undo_applies_once
                an_undo_since_another_time_is_no_retry
            }
            souls {
                a_new_soul_loads_the_doctrine_itself_and_a_memory
                creating_a_soul_again_changes_nothing
                a_new_identity_note_lists_the_start_files_that_are_there
                a_soul_is_a_vault_with_a_root_note_named_like_it
                a_soul_may_be_named_like_a_start_file
                a_guest_is_a_soul_like_any_other
                the_doctrine_vault_is_no_soul
                the_soul_may_be_left_out_only_when_there_is_one
                an_identity_note_cannot_be_deleted_or_moved_away
                no_kind_of_change_leaves_front_matter_unreadable
                front_matter_must_say_something_that_can_load
                front_matter_has_limits
            }
            loading {
                the_order_is_doctrine_identity_load_and_harness
                without_a_load_the_usual_notes_load_where_present
                a_glob_loads_bytewise_and_each_note_once
                only_stars_are_special_in_a_load
                a_preset_takes_the_place_of_the_load
                only_the_named_harness_loads_and_only_where_it_has_a_note
                a_listed_note_that_is_missing_or_not_text_is_named
                a_soul_loads_without_a_doctrine_and_says_so
                the_doctrine_vault_can_have_another_name
                documents_are_whole_and_decoded
                the_same_notes_give_the_same_identity_however_they_came
            }
            merging {
                random_undos_agree_with_a_model_of_each_line
            }
            random {
                random_batches_agree_with_a_simple_model
            }
        }
    };
}

with_cases!(storage_suite { @runner });
