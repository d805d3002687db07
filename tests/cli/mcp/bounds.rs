//! Replies fit the client, and a cut's own advice leads to the rest.

use serde_json::{Value, json};

use super::client::{Client, Place, at, edit, put};

const NOTICE: &str = "\n[The reply is truncated here";

/// Every page of a reply, got by passing the `name=value` words of each cut.
pub(super) fn pages(client: &mut Client, tool: &str, mut arguments: Value, bound: usize) -> Vec<String> {
    let (mut pages, path) = (Vec::new(), arguments["path"].clone());
    loop {
        let reply = client.ok(tool, arguments.clone());
        assert!(reply.len() <= bound && pages.len() < 1000, "page {} has {} bytes", pages.len(), reply.len());
        let Some((page, notice)) = reply.rsplit_once(NOTICE) else { return [pages, vec![reply]].concat() };
        pages.push(page.to_owned());
        if !notice.contains("repeat this call") {
            arguments = json!({ "path": path });
        }
        for (name, value) in notice.split(' ').filter_map(|word| word.split_once('=')) {
            arguments[name] = serde_json::from_str(value.trim_end_matches([',', '.', ']'])).unwrap();
        }
    }
}

/// Numbered pages as plain lines, checking each number. A line that was cut has its number again.
fn without_numbers(pages: &[String], mut number: usize) -> String {
    let mut text = String::new();
    for line in pages.iter().flat_map(|page| page.split_inclusive('\n')) {
        let (label, line) = line.split_once("| ").unwrap();
        assert_eq!(label.trim().parse(), Ok(number));
        number += usize::from(line.ends_with('\n'));
        text += line;
    }
    text
}

#[test]
fn following_the_advice_gives_the_exact_text() {
    let texts = [
        (0..900).map(|number| format!("line | {number}\n")).collect(),
        (0..900).map(|number| format!("{number}\r\n\r\n")).collect(),
        format!("a\n{}\nb\n{}\r\nend\n", "QUJD".repeat(2000), "x| y".repeat(900)),
        format!("é\n{}\n\n{}\nz", "語🙂é\u{feff}".repeat(700), "🙂".repeat(700)),
    ];
    let place = Place::folder();
    for (text, mark) in texts.iter().zip(["", "\u{feff}"].iter().cycle()) {
        place.set("n.md", format!("{mark}{text}"));
        let mut client = Client::start(&place.scratch, "work --max-reply-bytes 1000");
        let mut read = |mut arguments: Value| {
            arguments["path"] = json!("n.md");
            pages(&mut client, "read_text_file", arguments, 1000)
        };
        assert_eq!(&read(json!({})).concat(), text);
        let lines: Vec<_> = text.lines().collect();
        let last = lines.len() - 1;
        assert_eq!(read(json!({ "head": last })).concat(), lines[..last].join("\n"));
        assert_eq!(read(json!({ "tail": last })).concat(), lines[1..].join("\n"));
        let numbered = read(json!({ "start_line": 2, "end_line": last, "numbered": true }));
        assert_eq!(without_numbers(&numbered, 2), lines[1..last].join("\n"));
    }
}

#[test]
fn a_file_too_large_to_hold_is_paged_exactly_and_still_protected() {
    let place = Place::folder();
    let last = "語".repeat(30_000);
    let text = format!("{}{last}\r\n", format!("{}\r\n", "é".repeat(524_287)).repeat(16));
    place.set("big", format!("\u{feff}{text}"));
    let mut client = place.serve();
    let skip = text.len() - 120_002;
    let rest = pages(&mut client, "read_text_file", json!({ "path": "big", "skip_bytes": skip }), 40_000);
    assert!(rest.concat() == text[skip..]);
    let tail = pages(&mut client, "read_text_file", json!({ "path": "big", "tail": 1, "numbered": true }), 40_000);
    assert!(without_numbers(&tail, 17) == last);
    assert!(text.starts_with(client.read("big").rsplit_once(NOTICE).unwrap().0));
    assert_eq!(client.ok("read_text_file", json!({ "path": "big", "skip_bytes": u64::MAX })), "");
    place.set("big", text);
    client.fails("stale_write", "write_file", put("big", ""));
}

#[test]
fn line_ranges_count_as_an_editor_does() {
    for place in Place::both() {
        place.set("n.md", "ash\nelm\noak\n");
        let mut client = place.serve();
        for (name, number, text) in
            [("tail", 1, "oak"), ("tail", 9, "ash\nelm\noak"), ("start_line", 3, "oak"), ("start_line", 4, "")]
        {
            assert_eq!(client.ok("read_text_file", json!({ "path": "n.md", name: number })), text);
        }
        for (name, number) in [("end_line", 1), ("head", 1), ("skip_bytes", 4)] {
            client.fails("invalid_range", "read_text_file", json!({ "path": "n.md", "start_line": 2, name: number }));
        }
        let from_zero = json!({ "path": "n.md", "start_line": 0, "end_line": 2 });
        assert_eq!(client.ok("read_text_file", from_zero), "ash\nelm");
    }
}

#[test]
fn every_kind_of_reply_fits_each_client() {
    let place = Place::folder();
    let text = "\"quoted\"\t\\\n".repeat(6000);
    place.set("n.md", &text);
    place.set("line.md", "QUJD".repeat(500_000));
    (0..300).for_each(|number| place.set(&format!("d/{number:0200}"), "\"\n".repeat(200)));
    let many: Vec<_> = (0..300).map(|number| format!("d/{number:0200}")).collect();
    let mut rewrite = edit("n.md", &text, "");
    rewrite["dryRun"] = json!(true);
    let calls = [
        ("read_text_file", at("n.md")),
        ("read_text_file", json!({ "path": "line.md", "head": 1 })),
        ("read_multiple_files", json!({ "paths": many })),
        ("list_directory", at("d")),
        ("list_directory_with_sizes", at("d")),
        ("directory_tree", at(".")),
        ("search_files", json!({ "path": ".", "pattern": "**" })),
        ("grep", json!({ "pattern": "quoted", "max_matches": 5000 })),
        ("edit_file", rewrite),
    ];
    // The first two clients show the model the structured part, as JSON.
    let clients = [
        ("claude-code", 50_000, true),
        ("codex-mcp-client", 40_000, true),
        ("gemini-cli-mcp-client", 40_000, false),
        ("pi", 20_000, false),
        ("unknown", 40_000, false),
    ];
    for (name, bound, as_json) in clients {
        let mut client = Client::silent(&place.scratch, "work").greet(name, json!({}));
        for (tool, arguments) in &calls {
            let reply = client.ok(tool, arguments.clone());
            let size = if as_json { json!({ "content": reply }).to_string().len() } else { reply.len() };
            assert!(size <= bound && size > bound / 2 && reply.contains(NOTICE), "{name} {tool}: {size}");
            assert!(*tool != "read_multiple_files" || reply.ends_with(" paths.]"), "{name}");
        }
        assert!(client.refusal("read_text_file", at(&"x".repeat(100_000))).len() <= bound);
    }
    assert!(Client::start(&place.scratch, "work --max-reply-bytes 0").read("n.md") == text);
    assert!(Client::start(&place.scratch, "work --max-reply-bytes 1").read("n.md").len() <= 500);
}

#[test]
fn a_page_of_a_file_that_has_changed_says_so_and_does_not_count_as_seeing_it() {
    let text = |word: &str| (0..500).map(|number| format!("{word} {number}\n")).collect::<String>();
    for place in Place::both() {
        for (first, name) in [(at("n.md"), "skip_bytes"), (json!({ "path": "n.md", "head": 500 }), "start_line")] {
            place.set("n.md", text("ash"));
            let mounts = if place.is_vault { "--soul ada" } else { "work" };
            let mut client = Client::start(&place.scratch, &format!("{mounts} --max-reply-bytes 1000"));
            let page = client.ok("read_text_file", first);
            let advised = page.rsplit_once(&format!("{name}=")).unwrap().1.split([',', '.']).next().unwrap();
            place.set("n.md", text("oak"));
            let page = client.ok("read_text_file", json!({ "path": "n.md", name: advised.parse::<u64>().unwrap() }));
            assert!(page.starts_with("[The file has changed") && page.contains("oak") && page.len() <= 1000, "{page}");
            client.fails("stale_write", "write_file", put("n.md", ""));
            assert_eq!(pages(&mut client, "read_text_file", at("n.md"), 1000).concat(), text("oak"));
            client.write("n.md", "");
        }
    }
}
