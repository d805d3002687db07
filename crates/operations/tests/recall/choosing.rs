//! Which passages are given, and which are left out.

use soulfs_operations::Recall;
use soulfs_search::{Index, RecallQuery};

use crate::support::{Notes, about, id};

const NONE: [&str; 0] = [];
const KELP: &str = "The kelp permit is renewed in spring.";

#[test]
fn a_short_or_routine_prompt_brings_nothing_even_where_a_note_has_its_words() {
    let notes = Notes::with(&[
        ("tests.md", "# Tests\nFix the tests before you commit this. Yes, go on and run them all.\n"),
        ("proxy.md", "We run a reverse proxy.\n"),
        ("kelp.md", KELP),
    ]);
    for prompt in ["yes", "go on", "fix the tests", "commit this", "Run the tests and commit", "reverse a string"] {
        assert_eq!(notes.texts(prompt), NONE, "{prompt}");
    }
    assert_eq!(notes.paths(about("how do we run the tests?")), ["tests.md"]);
    assert_eq!(notes.texts("renew the kelp permit"), [KELP]);
}

#[test]
fn notes_that_are_left_out_take_no_place() {
    let mut all = vec![("projects/local+a+b/MEMORY.md".to_owned(), format!("{KELP} Ask the harbour office first."))];
    for number in 0..120 {
        for folder in ["projects/local+c+d", "loaded", "hidden"] {
            all.push((format!("{folder}/{number}.md"), format!("Kelp permit {folder} {number}")));
        }
    }
    let notes = Notes::with(&all);
    let recall = |project: Option<&str>| {
        let query = RecallQuery {
            prompt: "the kelp permit".to_owned(),
            vaults: vec!["ada".parse().unwrap()],
            project: project.map(|name| name.parse().unwrap()),
            loaded: (0..120).map(|number| id(&format!("loaded/{number}.md"))).collect(),
            given: Vec::new(),
        };
        let recalled =
            Index::new(notes.index_dir()).recall(&notes.vault, &query, &|id| !id.path().starts_with("hidden"));
        Vec::from_iter(recalled.unwrap().passages.iter().map(|passage| passage.id.path().to_owned()))
    };
    assert_eq!(recall(Some("local+a+b")), ["projects/local+a+b/MEMORY.md"]);
    assert_eq!(recall(None), NONE);
}

#[test]
fn a_given_passage_makes_room_for_one_as_good_but_not_for_a_worse_one() {
    let mut all = Vec::from_iter((0..7).map(|bay| (format!("{bay}.md"), format!("{KELP} Bay {bay}."))));
    all.push(("parking.md".to_owned(), "A parking permit costs little.".to_owned()));
    let notes = Notes::with(&all);
    let (mut given, mut counts) = (Vec::new(), Vec::new());
    for prompt in ["when is the kelp permit renewed?", "renew the kelp permit", "kelp permit", "the kelp permit again"]
    {
        let passages = notes.run(Recall { given: given.clone(), ..about(prompt) }).passages;
        assert!(passages.iter().all(|passage| passage.text.starts_with(KELP) && !given.contains(&passage.digest)));
        counts.push(passages.len());
        given.extend(passages.into_iter().map(|passage| passage.digest));
    }
    assert_eq!(counts, [3, 3, 1, 0]);
}

#[test]
fn an_archive_gives_just_the_lines_that_bear_on_the_prompt() {
    let mut lines =
        Vec::from_iter((0..3000).map(|nth| format!("- 2031-01-09: The service s{nth} listens on port {nth}.")));
    lines[700] = "- 2031-02-01: The billing service listens on port 8443.".to_owned();
    lines[2500] = "- 2031-06-01: The billing service listens on port 9443.".to_owned();
    // Neighbours, which have a prompt's words only between them.
    lines[10] = "- 2031-01-10: Otters are back.".to_owned();
    lines[11] = "- 2031-01-10: The jetty is rotten.".to_owned();
    let notes = Notes::with(&[("archive.md", lines.join("\n"))]);
    let passages = notes.run(about("which port does the billing service listen on?")).passages;
    let given = Vec::from_iter(passages.iter().map(|passage| (passage.line, &passage.text)));
    assert_eq!(given, [(2501, &lines[2500]), (701, &lines[700])]);
    assert_eq!(notes.texts("photograph otters at the jetty"), NONE);
}

#[test]
fn an_answer_keeps_to_its_size_and_shows_where_it_cuts() {
    let text = |nth: usize| format!("{0}kelp permit {nth} {0}", "é ".repeat(2000));
    for (folder, count) in [("short".to_owned(), 3), ("f".repeat(200), 2)] {
        let notes = Notes::with(&Vec::from_iter((0..5).map(|nth| (format!("{folder}/{nth}.md"), text(nth)))));
        let passages = notes.run(about("the kelp permit")).passages;
        assert_eq!(passages.len(), count);
        assert!(passages.iter().map(|it| it.text.len() + it.id.to_string().len()).sum::<usize>() <= 1600);
        assert!(
            passages.iter().all(|it| it.text.starts_with('…') && it.text.ends_with('…') && it.text.contains("kelp"))
        );
    }
}

#[test]
fn any_script_and_any_name_is_recalled() {
    let all = [
        ("zh.md", "数据库备份每天凌晨三点运行。", "数据库什么时候备份？"),
        ("ja.md", "本番環境のデプロイは火曜日です。", "デプロイはいつですか"),
        ("ru.md", "Резервные копии хранятся в Хельсинки.", "где хранятся резервные копии?"),
        ("camel.md", "PaymentService is frozen.", "change the payment service"),
        ("snake.md", "get_user_profile is slow.", "call getUserProfile"),
        ("version.md", "Avoid 1.0.21, which leaks.", "update to v1.0.21"),
    ];
    let notes = Notes::with(&all.map(|(path, text, _)| (path, text)));
    for (_, text, prompt) in all {
        assert_eq!(notes.texts(prompt), [text]);
    }
}

#[test]
fn no_prompt_is_an_error_and_a_huge_one_counts_by_its_ends() {
    let notes = Notes::with(&[("kelp.md", KELP), ("empty.md", ""), ("front.md", "---\ntitle: Lone otter\n---\n")]);
    for prompt in
        ["", " \n", "\0", "\u{301}", "🦀", "1.2.", "c#", "the lone otter", &"é".repeat(1 << 20), &"1.".repeat(9999)]
    {
        assert_eq!(notes.texts(prompt), NONE, "{prompt:.20}");
    }
    let log = String::from_iter((0..50_000).map(|nth| format!("WARN worker w{nth} stalled at 0x{nth:x}\n")));
    assert_eq!(notes.texts(&format!("Is the kelp permit renewed?\n{log}")), [KELP]);
    assert_eq!(notes.texts(&format!("{log}Is the kelp permit renewed?")), [KELP]);
    assert_eq!(notes.texts(&log), NONE);
}

#[test]
fn a_word_too_common_to_look_up_still_counts_in_a_passage() {
    let notes =
        Notes::with(&[("sand.md", "sand ".repeat(120_000)), ("otter.md", "An otter lay on the sand.".to_owned())]);
    assert_eq!(notes.texts("otter sand"), ["An otter lay on the sand."]);
    assert_eq!(notes.texts("Sand, sand!"), NONE);
}

#[test]
fn any_jumble_is_recalled_from_the_line_that_is_named() {
    let bits = "\n|\r\n| |. |---\n|# |- 2031-04-09: |```|.|1|v2|C++|#|aB|Ǆ|\u{301}|’t|İ|é|月|の|🦀|kelp|when|?";
    let bits: Vec<_> = bits.split('|').collect();
    let mut state = 1u64;
    let mut jumble = |length: usize| {
        let mut bit = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            bits[(state >> 33) as usize % bits.len()]
        };
        (0..length).map(|_| bit()).collect::<String>()
    };
    let all = Vec::from_iter((0..60).map(|number| (format!("{number}.md"), jumble(number * 12))));
    let notes = Notes::with(&all);
    let passages: Vec<_> = (0..150).flat_map(|length| notes.run(about(&jumble(length % 30))).passages).collect();
    assert!(passages.len() > 30, "{}", passages.len());
    for passage in passages {
        let (_, text) = all.iter().find(|(path, _)| path == passage.id.path()).unwrap();
        let lines: Vec<_> = text.lines().skip(passage.line - 1).take(passage.text.lines().count()).collect();
        assert!(lines.join("\n").contains(passage.text.trim_matches('…')), "{passage:?} is not in {lines:?}");
    }
}
