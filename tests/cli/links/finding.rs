//! What counts as a link, and where it leads.

use serde_json::json;

use crate::fixtures::{STORES, column};
use crate::support::Scratch;

/// The case `notes-link-forms`.
#[test]
fn every_form_of_wikilink_is_found_and_code_is_not() {
    let text = "| a |\n|---|\n| [[Owl\\|bird]] |\n\n[[Owl#Diet]] ![[Owl]] `[[Nope]]`\n";
    for store in STORES {
        let scratch = Scratch::with_soul(store, &[("Owl.md", "# Diet\n"), ("n.md", text)]);
        let links = scratch.links_of("n.md");
        assert_eq!(column(&links["outgoing"], "target"), ["soul://ada/Owl.md"; 3]);
        assert_eq!(column(&links["outgoing"], "text"), ["[[Owl\\|bird]]", "[[Owl#Diet]]", "![[Owl]]"]);
        let second = json!({
            "source": "soul://ada/n.md", "target": "soul://ada/Owl.md", "heading": "Diet", "text": "[[Owl#Diet]]",
            "kind": "wiki", "embed": false, "line": 5, "start": 31, "end": 43,
        });
        assert_eq!((&links["outgoing"][1], &links["broken"]), (&second, &json!([])));
        assert_eq!(scratch.links_of("Owl.md")["incoming"], links["outgoing"]);
    }
}

#[test]
fn each_link_leads_where_obsidian_would_take_it() {
    let cases = [
        ("[[owl]] [[OWL.md]] [[ Owl ]] [[/Owl]] [[../Owl]]", "Owl.md Owl.md Owl.md Owl.md Owl.md"),
        (
            "[[./Owl]] [x](Owl.md) [x](./Owl) [x](/Owl.md) [x](../Owl.md#Diet)",
            "a/Owl.md a/Owl.md a/Owl.md Owl.md Owl.md",
        ),
        (
            "[[Kit]] [[b/Kit]] [[deep/Kit]] [x](Kit.md) [[/Kit]] [[eep/Kit]]",
            "a/deep/Kit.md b/Kit.md a/deep/Kit.md a/deep/Kit.md - -",
        ),
        ("[[#Top]] [x](#top) [[Owl#^block|x]] [[v1.2]] [[v1.3]]", "a/n.md a/n.md Owl.md v1.2.md -"),
        ("[x](../C%23.md) [x](../C#.md) [x](../50%25.md) [x](../50%.md)", "C#.md C#.md 50%.md 50%.md"),
        ("[[Cafe\u{301}]] [x](../Cafe%CC%81.md) soul://ada/Cafe\u{301}.md", "Caf\u{e9}.md Caf\u{e9}.md Caf\u{e9}.md"),
        ("[x][r] [r][] [r]\n\n[r]: <../Owl.md> 'title'\n[unused]:\n  ../b/Kit.md", "Owl.md Owl.md Owl.md b/Kit.md"),
        (
            "(soul://ada/Owl.md), <soul://shared/instructions.md> soul://ada/owl.md.",
            "Owl.md soul://shared/instructions.md -",
        ),
        ("soul://ada/core/*.md and soul://ada, or any.md, or soul://ada/Owl.md.bak", ""),
        ("![[a.png]] ![](../a.png) [x](https://a.example/Owl.md) [[1]](https://a.example) [x](mailto:a@b.md)", ""),
        ("```\n[[Owl]]\n```\n\n    [x](Owl.md)\n\n\\[[Owl]] ``a ` [[Owl]]`` [[]] [[Owl\n]]\n\n[^1]: Owl.md", ""),
        ("- a\n\n    - [[Owl]]\n\n> [x](\n> ../Owl.md)\n\n<b>\n[[Owl]]\n</b>", "Owl.md Owl.md Owl.md"),
        ("---\nup: \"[[Owl]]\"\nsee:\n    - '[[Bob''s]]'\n    - \"[x](Owl.md)\"\n---\n", "Owl.md Bob's.md a/Owl.md"),
        ("[here](.) [x](deep/..) [[a]]", "a.md"),
        ("[[../../Owl]] [x](../../Owl.md) [[Nope]] [x](nope.md)", "- - - -"),
    ];
    let names = ["a", "Owl", "a/Owl", "a/deep/Kit", "b/Kit", "v1.2", "C#", "50%", "Caf\u{e9}", "Bob's"]
        .map(|it| format!("{it}.md"));
    let scratch = Scratch::with_soul("delta", &names.each_ref().map(|name| (name.as_str(), "")));
    for (text, targets) in cases {
        scratch.feed(&["write", "soul://ada/a/n.md", "--force"], text).ok();
        assert_eq!(scratch.targets_of("a/n.md").join(" "), targets, "{text}");
    }
}

#[test]
fn links_are_current_after_writes_and_hand_edits() {
    let scratch = Scratch::with_soul("delta", &[("Owl.md", "[[Hawk]]\n"), ("a/n.md", "\n[[Owl|\x1b[31m]] [[Gone]]")]);
    let shown = "outgoing: none\nincoming:\n  soul://ada/a/n.md:2: [[Owl|\\u001b[31m]]\nbroken:\n  1: [[Hawk]]\n";
    assert_eq!(scratch.line("links soul://ada/Owl.md").ok(), shown);
    assert_eq!(column(&scratch.line("links soul://ada --json").json()["broken"], "text"), ["[[Hawk]]", "[[Gone]]"]);
    assert_eq!(scratch.line("links soul://ada/a").ok(), "soul://ada/a/n.md:2: [[Gone]]\n");

    scratch.line("rm soul://ada/a/n.md").ok();
    scratch.put("home/store/notes/ada/b/Hawk.md", "[[owl]]");
    scratch.feed(&["append", "soul://shared/instructions.md"], "\nSee soul://ada/Owl.md, not [[Owl]].").ok();
    assert_eq!(scratch.targets_of("Owl.md"), ["b/Hawk.md"]);
    let sources = ["soul://ada/b/Hawk.md", "soul://shared/instructions.md"];
    assert_eq!(column(&scratch.links_of("Owl.md")["incoming"], "source"), sources);
    assert_eq!(scratch.line("links soul://ada").ok(), "no broken links\n");

    scratch.line("links soul://ada/owl.md").fails("note_not_found");
    scratch.line("links soul://ada/typo").fails("not_found");
    scratch.line("links soul://bob").fails("vault_not_found");
}

#[test]
fn text_full_of_brackets_is_no_trouble() {
    let scratch = Scratch::with_soul("delta", &[]);
    for piece in ["[[", "]]", "[a](", "![", "soul://", "[[é", "[a]: <", "> ", "`[[a]]"] {
        scratch.feed(&["write", "soul://ada/n.md", "--force"], piece.repeat(20_000) + "\n\n[[MEMORY]]").ok();
        assert_eq!(scratch.links_of("MEMORY.md")["incoming"][0]["line"], 3, "{piece}");
    }
}
