//! `soulfs sh` beside real bash and GNU's tools. See "The shell beside bash" in docs/testing.md.
//!
//! | Cases | What must hold |
//! |---|---|
//! | One file for each group of commands | Each runs the same, or is refused if it is marked `@refused`. Every command and option of the shell occurs in one |
//! | `everyday.txt`, `survey.txt`, written without regard to what the shell has | None differs unannounced, and 90% run the same |
//! | Generated: awkward operands for each command that changes files | None differs unannounced |

#![cfg(target_os = "linux")]

mod awkward;
mod cases;
mod compare;
mod folder;

use std::collections::BTreeSet;

use self::cases::Case;
use self::compare::{Verdict, compare_all};

/// Files whose cases were written without regard to what the shell has, so that any of them may be refused.
const OPEN_FILES: [&str; 2] = ["everyday", "survey"];

fn is_open(case: &Case) -> bool {
    OPEN_FILES.contains(&case.file.as_str())
}

/// Fails with every case whose verdict is not `allowed`.
#[track_caller]
fn assert_all(verdicts: &[(Case, Verdict)], allowed: impl Fn(&Case, &Verdict) -> bool) {
    let wrong = verdicts.iter().filter(|(case, verdict)| !allowed(case, verdict));
    let wrong: Vec<_> = wrong.map(|(case, verdict)| format!("{case}\n    {verdict}")).collect();
    assert!(wrong.is_empty(), "{} of {} cases:\n{}", wrong.len(), verdicts.len(), wrong.join("\n"));
}

fn share_of_same(verdicts: &[(Case, Verdict)]) -> f64 {
    let same = verdicts.iter().filter(|(_, verdict)| *verdict == Verdict::Same).count();
    println!("{same} of {} cases run as in bash", verdicts.len());
    same as f64 / verdicts.len() as f64
}

#[test]
#[ignore = "needs root, bash 5.2, GNU's tools, jq and ripgrep"]
fn each_form_does_what_bash_does_or_is_refused_as_marked() {
    let mut cases: Vec<_> = cases::all().into_iter().filter(|case| !is_open(case)).collect();
    assert!(cases.len() >= 800, "only {} cases", cases.len());
    if let Ok(file) = std::env::var("SHELL_CASES") {
        cases.retain(|case| case.file == file);
        assert!(!cases.is_empty(), "tests/shell/cases/{file}.txt has no cases");
    }
    let verdicts = compare_all(cases);
    share_of_same(&verdicts);
    assert_all(&verdicts, |case, verdict| match verdict {
        Verdict::Same => !case.is_refused,
        Verdict::Refused(_) => case.is_refused,
        Verdict::Differs(_) => false,
    });
}

#[test]
#[ignore = "needs root, bash 5.2, GNU's tools, jq and ripgrep"]
fn nine_in_ten_everyday_commands_run_and_none_differs_unannounced() {
    for file in OPEN_FILES {
        let verdicts = compare_all(cases::all().into_iter().filter(|case| case.file == file).collect());
        assert_all(&verdicts, |_, verdict| !matches!(verdict, Verdict::Differs(_)));
        assert!(share_of_same(&verdicts) >= 0.9, "too few of {file}.txt run");
    }
}

#[test]
#[ignore = "needs root, bash 5.2 and GNU's tools"]
fn no_command_that_changes_files_differs_on_awkward_operands() {
    let number = |name: &str, usual: u64| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let verdicts = compare_all(awkward::cases(number("SHELL_SEED", 1), number("SHELL_ROUNDS", 12)));
    assert_all(&verdicts, |_, verdict| !matches!(verdict, Verdict::Differs(_)));
    // Refusing everything would pass too.
    assert!(share_of_same(&verdicts) >= 0.7);
}

#[test]
fn every_command_and_option_is_compared_with_the_real_one() {
    let compared: Vec<_> = cases::all().into_iter().filter(|case| !is_open(case) && !case.is_refused).collect();
    let mut missing = Vec::new();
    for command in soulfs_shell::vocabulary() {
        let words: BTreeSet<&str> = compared.iter().flat_map(|case| case.words_from(command.name)).collect();
        if words.is_empty() {
            missing.push(command.name.to_owned());
        }
        let spellings = command.options.iter().flatten();
        let unused = spellings.filter(|spelling| !words.iter().any(|word| cases::gives_option(word, spelling)));
        missing.extend(unused.map(|spelling| format!("{} {spelling}", command.name)));
    }
    assert!(missing.is_empty(), "no case in tests/shell/cases uses {missing:?}");
}

#[test]
fn the_manual_names_every_command() {
    let manual = include_str!("../../docs/scripts.md");
    let quoted: BTreeSet<&str> = manual.split('`').skip(1).step_by(2).flat_map(str::split_whitespace).collect();
    let names = soulfs_shell::vocabulary().into_iter().map(|command| command.name);
    let missing: Vec<_> = names.filter(|name| !quoted.contains(name)).collect();
    assert!(missing.is_empty(), "docs/scripts.md lacks {missing:?}");

    let table = manual.split_once("| For | Commands |").unwrap().1.split_once("\n\n").unwrap().0;
    let vocabulary = soulfs_shell::vocabulary();
    for name in table.split('`').skip(1).step_by(2) {
        assert!(vocabulary.iter().any(|command| command.name == name), "the shell has no `{name}`");
    }
}
