//! Links in vaults that were written with Logseq or Dendron.

use crate::support::Scratch;

fn logseq() -> Scratch {
    Scratch::with_notes(&[
        ("logseq/config.edn", "{}"),
        ("logseq/bak/pages/hub.md", "- [[old]]\n"),
        ("pages/plans___alpha.md", "alias:: First plan, [[P1]]\n\n- x\n"),
        ("pages/What%3F.md", "- x\n"),
        ("pages/sharp.md", "title:: C# tips\n"),
        ("journals/2031_04_09.md", "- x\n"),
        (
            "pages/hub.md",
            "- [[Plans/Alpha]] [[p1]] [it]([[plans/alpha]])\n- [[What?]] [[C# tips]] [[Apr 9th, 2031]] [[none]]\n",
        ),
    ])
}

fn dendron() -> Scratch {
    let hub = "[[tasks|proj.tasks#due]] [[proj.tasks]] [[Ours|dendron://main/proj.tasks]] [[tasks|none]]\n";
    Scratch::with_notes(&[
        ("dendron.yml", "version: 5\n"),
        ("proj.tasks.md", "x\n"),
        ("tasks.md", "y\n"),
        ("hub.md", hub),
    ])
}

#[test]
fn each_kind_of_vault_resolves_its_own_links() {
    let scratch = logseq();
    assert_eq!(scratch.line("links soul://ada").ok(), "soul://ada/pages/hub.md:2: [[none]]\n");
    let incoming = |scratch: &Scratch, id: &str| {
        scratch.run(&["links", id, "--json"]).json()["incoming"].as_array().unwrap().len()
    };
    assert_eq!(incoming(&scratch, "soul://ada/pages/plans___alpha.md"), 3);

    let scratch = dendron();
    assert_eq!(scratch.line("links soul://ada").ok(), "soul://ada/hub.md:1: [[tasks|none]]\n");
    assert_eq!(["proj.tasks", "tasks"].map(|name| incoming(&scratch, &format!("soul://ada/{name}.md"))), [3, 0]);
    // By Obsidian's rules, the target comes first.
    scratch.line("rm soul://ada/_vault.md").ok();
    assert_eq!(incoming(&scratch, "soul://ada/tasks.md"), 2);
}

#[test]
fn a_move_rewrites_them_in_their_own_style() {
    let scratch = logseq();
    scratch.line("mv soul://ada/pages/plans___alpha.md soul://ada/pages/done___beta.md --update-links").ok();
    assert!(
        scratch.line("read soul://ada/pages/hub.md").ok().starts_with("- [[done/beta]] [[p1]] [it]([[done/beta]])\n")
    );

    let scratch = dendron();
    scratch.line("mv soul://ada/proj.tasks.md soul://ada/team.tasks.md --update-links").ok();
    let hub = "[[tasks|team.tasks#due]] [[team.tasks]] [[Ours|dendron://main/team.tasks]] [[tasks|none]]\n";
    assert_eq!(scratch.line("read soul://ada/hub.md").ok(), hub);
}
