//! A moved note's links to what is no note.

use crate::fixtures::column;
use crate::support::Scratch;

/// Each link of `trips/a.md`, and what it becomes in `old/2031/a.md`.
const LINKS: [(&str, &str); 27] = [
    ("![](assets/map.png)", "![](../../trips/assets/map.png)"),
    ("![](./assets/map.png 'title')", "![](../../trips/assets/map.png 'title')"),
    ("![](beside.png)", "![](../../trips/beside.png)"),
    ("![](../top.png)", "![](../../top.png)"),
    ("[x](<assets/tea time.pdf>)", "[x](<../../trips/assets/tea time.pdf>)"),
    ("[x](assets/tea%20time.pdf#page=2)", "[x](../../trips/assets/tea%20time.pdf#page=2)"),
    ("![](assets/map.png?raw=true&w=2)", "![](../../trips/assets/map.png?raw=true&w=2)"),
    ("[![](beside.png)](assets/map.png)", "[![](../../trips/beside.png)](../../trips/assets/map.png)"),
    ("![x][r]\n\n[r]: assets/map.png", "![x][r]\n\n[r]: ../../trips/assets/map.png"),
    ("[x](assets/) [x](LICENSE)", "[x](../../trips/assets/) [x](../../trips/LICENSE)"),
    ("![](never/imported.png)", "![](../../trips/never/imported.png)"),
    ("[x](../Unwritten.md) [x](../../outside.md)", "[x](../../Unwritten.md) [x](../../../outside.md)"),
    ("![[assets/map.png|200]]", "![[trips/assets/map.png|200]]"),
    ("![[./beside.png]]", "![[../../trips/beside.png]]"),
    ("<img width=9 src=\"assets/map.png\">", "<img width=9 src=\"../../trips/assets/map.png\">"),
    ("See <a href='b.md#h'>b</a>.", "See <a href='../../trips/b.md#h'>b</a>."),
    ("<p>\n  <video SRC=beside.png></video>\n</p>", "<p>\n  <video SRC=../../trips/beside.png></video>\n</p>"),
    // A namesake in the new folder would capture these.
    ("![[twin.png]]", "![[trips/twin.png]]"),
    ("![](files/logo.png)", "![](../../files/logo.png)"),
    // These are found by their name or from the top, wherever the note is.
    ("![[map.png]] ![](map.png)", "![[map.png]] ![](map.png)"),
    ("![](top.png) ![](/top.png)", "![](top.png) ![](/top.png)"),
    ("![[trips/beside.png]]", "![[trips/beside.png]]"),
    ("[[Unwritten]] ![[nowhere.png]]", "[[Unwritten]] ![[nowhere.png]]"),
    // These are no links to files.
    ("![](https://example.org/a.png) [x](#h)", "![](https://example.org/a.png) [x](#h)"),
    ("`<img src=\"beside.png\">`", "`<img src=\"beside.png\">`"),
    ("<!-- <img src=\"beside.png\"> -->", "<!-- <img src=\"beside.png\"> -->"),
    ("<img src=\"data:image/png;base64,AA\">", "<img src=\"data:image/png;base64,AA\">"),
];

const FILES: [&str; 10] = [
    "top.png",
    "files/logo.png",
    "trips/b.md",
    "trips/LICENSE",
    "trips/beside.png",
    "trips/twin.png",
    "trips/assets/map.png",
    "trips/assets/tea time.pdf",
    "old/2031/twin.png",
    "old/2031/files/logo.png",
];

fn trips(text: &str) -> Scratch {
    let scratch = Scratch::with_source(&FILES.map(|path| (path, "bytes")));
    scratch.put("src/trips/a.md", text);
    scratch.line("init ada").ok();
    scratch.line("import src ada --attachments").ok();
    scratch
}

#[test]
fn every_form_of_link_still_leads_where_it_did() {
    let scratch = trips(&LINKS.map(|(before, _)| before).join("\n\n"));
    scratch.line("mv soul://ada/trips/a.md soul://ada/old/2031/a.md --update-links").ok();
    assert_eq!(scratch.note_text("old/2031/a.md"), LINKS.map(|(_, after)| after).join("\n\n"));
}

#[test]
fn a_plain_move_lists_them_and_a_rename_leaves_them_alone() {
    let text = "![](assets/map.png) ![[map.png]] [x](../Unwritten.md)";
    let scratch = trips(text);
    scratch.line("mv soul://ada/trips/a.md soul://ada/trips/c.md --update-links").ok();
    assert_eq!(scratch.note_text("trips/c.md"), text);
    let moved = scratch.line("mv soul://ada/trips/c.md soul://ada/c.md --json").json();
    assert_eq!(column(&moved["dangling"], "text"), ["![](assets/map.png)"]);
}

#[test]
fn a_link_in_html_follows_the_note_that_it_leads_to() {
    let scratch = trips("<a href=\"b.md\">b</a>");
    scratch.run(&["mv", "soul://ada/trips/b.md", "soul://ada/Bob's \"b\".md", "--update-links"]).ok();
    assert_eq!(scratch.note_text("trips/a.md"), "<a href=\"../Bob%27s%20%22b%22.md\">b</a>");
}
