//! Renaming and removing a soul or a vault, and moving a note to another.

use serde_json::json;

use crate::every_store::is_versioned;
use crate::mcp::client::Client;
use crate::support::Scratch;

fn with_two_vaults() -> Scratch {
    let scratch =
        Scratch::with_notes(&[("plan.md", "See [[Owl]].\n"), ("Owl.md", "Back to [the plan](plan.md#top).\n")]);
    scratch.put("more/r.md", "As in soul://ada/plan.md, and not soul://adam/plan.md.\n");
    scratch.run(&["import", "more", "recipes"]).ok();
    scratch
}

#[test]
fn a_renamed_soul_has_its_history_its_links_and_its_rules() {
    let scratch = with_two_vaults();
    scratch.put("home/policy.toml", "[path]\ndeny = ['soul://ada/Owl.md']\n");
    let mut running = Client::start(&scratch, "--soul ada");
    running.read("soul://ada/plan.md");
    assert!(scratch.line("vault rename ada kit").fails("approval_needed").contains("--yes"));
    scratch.line("vault rename ada recipes --yes").fails("already_exists");
    scratch.line("vault rename ada owl --yes").fails("already_exists");
    scratch.line("vault rename shared all --yes").fails("identity_protected");
    scratch.line("vault rename nosuch kit --yes").fails("vault_not_found");

    scratch.line("vault rename ada kit --yes").ok();
    assert_eq!(scratch.line("vaults").ok(), "kit\nrecipes\nshared\n");
    assert!(scratch.line("read soul://kit/Kit.md").ok().ends_with("# Kit\n\nYou are Kit.\n"));
    assert_eq!(
        scratch.line("read soul://recipes/r.md").ok(),
        "As in soul://kit/plan.md, and not soul://adam/plan.md.\n"
    );
    assert!(scratch.line("check --read soul://kit/Owl.md").text().starts_with("deny"));
    assert!(!is_versioned() || scratch.line("history soul://kit/plan.md").ok().contains("import"));
    running.fails("vault_not_found", "append_file", json!({ "path": "soul://ada/plan.md", "content": "lost?" }));
    assert_eq!(scratch.line("vaults").ok(), "kit\nrecipes\nshared\n");
    scratch.line("doctor").ok();
}

#[test]
fn a_removed_vault_can_be_brought_back_until_it_is_purged() {
    let scratch = with_two_vaults();
    scratch.line("vault remove recipes").fails("approval_needed");
    scratch.line("vault purge recipes --yes").fails("vault_not_found");
    scratch.line("vault remove recipes --yes").ok();
    assert_eq!(scratch.line("vaults").ok(), "ada\nshared\n");
    assert!(scratch.line("read soul://recipes/r.md").fails("vault_not_found").contains("recipes"));
    assert!(!scratch.line("search adam").text().contains("r.md"));
    assert!(scratch.line("vault removed").ok().ends_with("  recipes\n"));

    scratch.line("vault restore recipes").ok();
    assert!(scratch.line("read soul://recipes/r.md").ok().starts_with("As in"));
    scratch.line("vault remove recipes --yes").ok();
    assert!(scratch.line("import more recipes").ok().contains("Imported 1 note"));
    scratch.line("vault restore recipes").fails("already_exists");
    scratch.line("vault purge recipes --yes").ok();
    assert_eq!(scratch.line("vault removed").ok(), "");
    scratch.line("read soul://recipes/r.md").ok();
    scratch.line("doctor").ok();
}

#[test]
fn a_note_moves_to_another_vault_and_its_links_become_ids() {
    let scratch = with_two_vaults();
    scratch.line("mv soul://ada/Ada.md soul://recipes/Ada.md").fails("identity_protected");
    scratch.line("mv soul://ada/Owl.md soul://recipes/r.md").fails("revision_conflict");
    scratch.line("mv soul://ada/Owl.md soul://nosuch/r.md").fails("vault_not_found");
    assert_eq!(scratch.line("ls soul://recipes").ok(), "soul://recipes/r.md\n");

    assert!(
        scratch
            .line("mv soul://ada/Owl.md soul://recipes/birds/Owl.md --update-links")
            .ok()
            .contains("updated 2 links")
    );
    scratch.line("stat soul://ada/Owl.md").fails("note_not_found");
    assert_eq!(scratch.line("read soul://ada/plan.md").ok(), "See [[soul://recipes/birds/Owl.md]].\n");
    assert_eq!(scratch.line("read soul://recipes/birds/Owl.md").ok(), "Back to [the plan](soul://ada/plan.md#top).\n");
    let told = scratch.line("mv soul://ada/plan.md soul://recipes/plan.md --all").ok();
    assert!(told.contains("dangling") && told.contains("soul://recipes/birds/Owl.md:1:"), "{told}");
}

#[test]
fn a_note_that_came_from_another_vault_is_erased_there_too() {
    let scratch = with_two_vaults();
    let written = scratch.feed(&["write", "soul://ada/p.md", "--json"], "Private.\n").json();
    scratch.line("mv soul://ada/p.md soul://recipes/p.md").ok();
    scratch.line("redact soul://recipes/p.md").ok();
    let revision = written["changes"][0]["revision"].as_str().unwrap();
    assert_eq!(scratch.line(&format!("read soul://ada/p.md --rev {revision}")).text(), "");
}
