//! What a query finds, and what is shown of it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::json;
use soulfs_door::{Door, DoorOptions, LineRange, SearchQuery};

use super::NONE;
use crate::fixtures::{STORES, column};
use crate::mcp::client::Client;
use crate::support::{Ran, Scratch};

/// The case `search-punctuation-cjk`, and its kin.
#[test]
fn words_are_found_through_punctuation_accents_endings_and_unspaced_text() {
    let notes = [
        ("n.md", "can't find INV-42 in docs/tax\n明天去图书馆还书\n", "can't|INV-42|docs/tax|图书馆|还书|书|can’t"),
        ("ja.md", "昨日は東京タワーに行きました", "東京|タワー|ﾀﾜｰ"),
        ("ko.md", "어제 도서관에서 책을 빌렸다", "도서관|도서관은|책|책이|\u{1103}\u{1169}\u{1109}\u{1165}"),
        ("th.md", "พรุ่งนี้ฉันจะไปห้องสมุด", "ห้องสมุด|พรุ่งนี้"),
        ("fr.md", "L'e\u{301}cole de Zürich, STRASSE", "école|ECOLE|zurich|straße"),
        ("ru.md", "Я купил новую книгу", "КНИГА"),
        ("en.md", "She bought toys for the children", "buying|child|toy"),
        ("log/2031-04-09.md", "Nothing new.", "9 April 2031|April 9th|4/9/2031|in april"),
    ];
    for store in STORES {
        let scratch = Scratch::with_soul(store, &notes.map(|(path, text, _)| (path, text)));
        for (path, _, queries) in notes {
            for query in queries.split('|') {
                assert_eq!(scratch.found(query, &["--limit=1"]), [path], "{query}");
            }
        }
    }
}

#[test]
fn no_query_is_an_error() {
    let scratch = Scratch::with_soul("delta", &[("n.md", "kelp and NEAR or not")]);
    let long = "é".repeat(50_000);
    for query in
        ["", " ", "\"", "*", "-", "--- ?", "\u{301}", "\u{200d}", "'t", "@", "9999-99-99", "1é2é345", "🦀", &long]
    {
        assert_eq!(scratch.found(query, &[]), NONE, "{query:.20}");
    }
    for query in
        ["\"kelp", "-kelp", "kelp AND (", "NEAR(kelp, 2)", "text:kelp*", "kelp'; DROP TABLE notes; --", "or not"]
    {
        assert_eq!(scratch.found(query, &[])[0], "n.md", "{query}");
    }
    let latin = scratch.command(&["search"]).arg(OsStr::from_bytes(b"gr\xfcn kelp")).output().unwrap();
    assert!(latin.stdout.starts_with(b"soul://ada/n.md"), "{latin:?}");
}

/// The cases `notes-fm-invalid`, `notes-fm-bom-crlf`, `notes-fm-types` and `notes-slug-collision`.
#[test]
fn a_note_is_found_and_titled_however_it_was_saved() {
    let notes: [(&str, &[u8], &str, &str); 13] = [
        ("a.md", b"---\ntitle: Soup: part two\n---\nx\n", "soup", "a"),
        ("b.md", b"---\njust a rule above\n", "rule above", "b"),
        ("c.md", b"fine\n", "fine", "c"),
        ("bom.md", b"\xef\xbb\xbf---\r\ntitle: Kite\r\n---\r\nx\r\n", "kite", "Kite"),
        ("date.md", b"---\ntitle: 2031-04-09\n---\n", "2031-04-09", "2031-04-09"),
        ("number.md", b"---\ntitle: 1.10\n---\n", "1.10", "1.10"),
        ("null.md", b"---\ntitle:\n---\n", "null", "null"),
        ("tea time.md", b"oolong\n", "oolong", "tea time"),
        ("tea-time.md", b"# Assam\n", "assam", "Assam"),
        ("wide.md", b"\xff\xfey\0a\0k\0\r\0\n\0", "yak", "wide"),
        ("latin.md", b"Gr\xfc\xdfe aus Bonn\n", "bonn", "latin"),
        ("nul.md", b"padded\0\n", "padded", "nul"),
        ("binary.md", b"\0\xff\0\x01", "binary", "binary"),
    ];
    for store in STORES {
        let scratch = Scratch::with_soul(store, &[]);
        notes.iter().for_each(|(path, bytes, ..)| drop(scratch.put(&format!("src/{path}"), bytes)));
        assert!(column(&scratch.line("import src box --json").json()["flawed"], "path").contains(&"a.md"));
        for (path, bytes, query, title) in notes {
            let (id, hit) = (format!("soul://box/{path}"), &scratch.hits(query, &["--vault=box"])[0]);
            assert_eq!((&hit["id"], &hit["title"]), (&json!(id), &json!(title)));
            assert_eq!(scratch.run(&["read", &id]).stdout, bytes);
        }
    }
}

/// The cases `name-case-collision` and `name-case-rename`.
#[test]
fn a_note_is_found_under_its_one_spelling() {
    let scratch = Scratch::with_soul("delta", &[("garden.md", "beds\n"), ("Work/plan.md", "quince\n")]);
    assert!(
        scratch.feed(&["write", "soul://ada/Work/Plan.md"], "quince").fails("invalid_note_id").contains("Work/plan.md")
    );
    assert_eq!(scratch.found("quince beds", &[]).len(), 2);
    scratch.line("mv soul://ada/garden.md soul://ada/Garden.md").ok();
    assert_eq!(scratch.found("beds", &[]), ["Garden.md"]);
    assert_eq!(column(&scratch.line("history soul://ada/Garden.md --json").json()["entries"], "actor").len(), 2);
}

#[test]
fn a_short_passage_in_a_long_note_beats_scattered_words_and_is_shown_with_its_lines() {
    let filler = |lines: usize| "The tide came in and the boats went out as usual.\r\n".repeat(lines);
    let long = format!("{}We decided to drop the Redis cache.\r\n{}", filler(300), filler(300));
    let scattered = format!("Redis is up.\n{0}The cache is warm.\n{0}A drop of rain.\n{0}Undecided.", filler(12));
    let scratch =
        Scratch::with_soul("delta", &[("long.md", &long), ("scattered.md", &scattered), ("c.md", &filler(9))]);
    let question = "when did we decide to drop the Redis cache?";
    assert_eq!(scratch.found(question, &[]), ["long.md", "scattered.md"]);
    let printed = scratch.run(&["search", question, "--limit=1"]).ok();
    assert_eq!(printed, "soul://ada/long.md lines 301-301\n  We decided to drop the Redis cache.\n");

    scratch.feed(&["write", "soul://ada/front.md"], "---\nseen: egret\n---\nA little tern.\n").ok();
    assert_eq!(scratch.line("search egret tern").ok(), "soul://ada/front.md lines 4-4\n  A little tern.\n");

    scratch.feed(&["write", "soul://ada/line.md"], format!("{0} heron {0}", "é ".repeat(9000))).ok();
    let snippet = scratch.hits("heron", &[])[0]["snippet"].as_str().unwrap().to_owned();
    assert!(snippet.len() < 700 && snippet.starts_with("…é") && snippet.contains("heron") && snippet.ends_with('…'));
}

#[test]
fn a_sentence_finds_near_misses_and_the_askers_own_words_but_keywords_do_not() {
    let notes = [
        ("osaka.md", "Grandma grew up in Osaka."),
        ("2031-08-20.md", "Yesterday was the race."),
        ("advice.md", "A commute is long."),
        ("own.md", "My commute is long."),
    ];
    let scratch = Scratch::with_soul("delta", &notes);
    scratch.line("import src box").ok();
    let found = |query| scratch.found(query, &["--vault=box"]).join(" ").replace("soul://box/", "");
    assert_eq!(found("Where was her grandmother from?"), "osaka.md");
    assert_eq!(found("What happened on 19 August 2031?"), "2031-08-20.md");
    assert_eq!(found("How long is my commute?"), "own.md advice.md");
    assert_eq!(found("grandmother") + &found("19 August"), "");
}

#[test]
fn titles_aliases_and_headings_outweigh_the_body() {
    let notes = [
        ("body.md", "Birds\n\nOwl\n\nsee more\n"),
        ("heading.md", "Birds\n\n## Owl\n\nsee more\n"),
        ("alias.md", "---\naliases: [Owl]\n---\nsee more\n"),
    ];
    assert_eq!(Scratch::with_soul("delta", &notes).found("owls", &[]), ["alias.md", "heading.md", "body.md"]);
}

#[test]
fn filters_apply_before_the_limit() {
    let notes = [
        ("top.md", "kelp kelp kelp `#sea` #42\n```\n#sea\n```\n"),
        ("café/a.md", "---\ntags: [Sea/North, food]\n---\nsome kelp among other words"),
        ("cafés/b.md", "a little kelp among many more other words than that, #sea."),
    ];
    let scratch = Scratch::with_soul("delta", &notes);
    scratch.line("import src other").ok();
    let first = |options: &[&str]| scratch.found("kelp", &[options, &["--limit=1"]].concat());
    assert_eq!(scratch.found("kelp", &[]).len(), 6);
    assert_eq!(first(&["little", "--vault=ada"]), ["cafés/b.md"]);
    assert_eq!(first(&["--vault=other"]), ["soul://other/top.md"]);
    assert_eq!(first(&["--folder=cafe\u{301}/"]), ["café/a.md"]);
    assert_eq!(first(&["--folder=soul://other/cafés"]), ["soul://other/cafés/b.md"]);
    assert_eq!(first(&["--tag=#SEA", "--tag=food"]), ["café/a.md"]);
    assert_eq!(first(&["--tag=sea/north", "--folder=cafés"]), NONE);
    assert_eq!(scratch.found("kelp", &["--tag=sea", "--soul=ada"]), ["café/a.md", "cafés/b.md"]);
    assert_eq!(scratch.found("kelp", &["--limit=0"]), NONE);
    scratch.line("search kelp --vault nowhere").fails("vault_not_found");

    let mut as_ada = scratch.command(&["search", "kelp", "--folder=soul://other"]);
    as_ada.env("SOULFS_SOUL", "ada");
    Ran::of(as_ada, b"").fails("vault_not_found");
}

#[test]
fn any_jumble_is_indexed_and_searched_and_its_snippet_is_on_its_lines() {
    let parts: Vec<_> = "\n|\r\n| |---\n|# |#|```|/|-|.|'t|’|\u{301}|\u{200d}|ـ|ﷺ|İ|ß|é|月|年|日|책|\u{1161}|น้ำ|🦀|2031|4|09T|8th|may|of|kelp"
        .split('|')
        .collect();
    let mut state = 1u64;
    let mut jumble = |length: usize| {
        let mut part = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            parts[(state >> 33) as usize % parts.len()]
        };
        (0..length).map(|_| part()).collect::<String>()
    };
    let (scratch, texts) = (Scratch::new(), Vec::from_iter((0..150).map(|number| jumble(number * 4))));
    texts.iter().enumerate().for_each(|(number, text)| drop(scratch.put(&format!("src/{number}.md"), text)));
    scratch.line("import src box").ok();
    let door = Door::open(&scratch.home(), &DoorOptions::default()).unwrap();
    let hits: Vec<_> =
        (0..100).flat_map(|length| door.search(&SearchQuery::new(jumble(length % 20))).unwrap()).collect();
    assert!(hits.len() > 300);
    for hit in hits {
        let text = &texts[hit.id.path().replace(".md", "").parse::<usize>().unwrap()];
        let lines = LineRange::new(hit.start_line as usize, Some(hit.end_line as usize)).unwrap().select(text).unwrap();
        assert!(lines.contains(hit.snippet.trim_matches('…')) && hit.score > 0.0, "{hit:?} is not in {lines:?}");
    }
}

#[test]
fn names_versions_and_languages_are_found_as_programmers_write_them() {
    let notes = [
        ("camel.md", "PaymentService calls getUserProfile."),
        ("snake.md", "See get_user_profile."),
        ("21.md", "Pinned at v1.0.21."),
        ("2.md", "Pinned at 1.0.2 on the 21st, with 1 fix and 0 bugs."),
        ("driver.md", "Written in C."),
        ("engine.md", "Written in C++17."),
        ("launcher.md", "Written in C#."),
    ];
    let scratch = Scratch::with_soul("delta", &notes);
    for (query, paths) in [
        ("payment service", "camel.md"),
        ("paymentservice", "camel.md"),
        ("getUserProfile", "camel.md snake.md"),
        ("get_user_profile", "camel.md snake.md"),
        ("1.0.21", "21.md"),
        ("v1.0.2", "2.md"),
        ("1.0", "21.md 2.md"),
        ("c", "driver.md"),
        ("C++", "engine.md"),
        ("c#", "launcher.md"),
    ] {
        let mut found = scratch.found(query, &[]);
        // The soul's own notes may have such words too.
        found.retain(|path| notes.iter().any(|(own, _)| own == path));
        assert_eq!(found.join(" "), paths, "{query}");
    }
}

#[test]
fn a_note_is_shown_with_up_to_three_passages() {
    let filler = "The tide came in and the boats went out as usual.\n".repeat(9);
    let text =
        ["A heron.", "The grey heron nests.", "Grey heron, again.", "One grey heron.", ""].join(&format!("\n{filler}"));
    let scratch = Scratch::with_soul("delta", &[("n.md", &text)]);
    let shown = "soul://ada/n.md lines 11-11\n  The grey heron nests.\nand lines 21-21\n  Grey heron, again.\n\
        and lines 31-31\n  One grey heron.";
    assert_eq!(scratch.line("search grey heron").ok().trim_end(), shown);
    assert_eq!(Client::start(&scratch, "--soul ada").ok("search_notes", json!({ "query": "grey heron" })), shown);
    let second = json!({ "snippet": "Grey heron, again.", "start_line": 21, "end_line": 21 });
    assert_eq!(scratch.hits("grey heron", &[])[0]["more_passages"][0], second);
    assert_eq!(scratch.hits("nests", &[])[0]["more_passages"], json!([]));
}
