//! Homes that sync with a server, by a token's rights.

use std::collections::BTreeSet;

use super::MEMORY;
use crate::remote::served::{CLUSTER, Served};
use crate::support::{ADA, Scratch};

fn laptop(server: &Served, token: &str) -> Scratch {
    let home = Scratch::new();
    home.with_token(token, &["sync", "add", &server.url, "--server", "--manual"]).ok();
    home
}

fn a_team_works_offline(office: &Scratch) {
    office.line("init hidden").ok();
    let server = Served::start(office);
    let [kim, lee] =
        ["kim --write ada --read shared", "lee --all"].map(|rights| laptop(&server, &office.token(rights)));
    assert_eq!(kim.line("ls soul://ada").ok(), office.line("ls soul://ada").ok());
    kim.line("ls soul://hidden").fails("vault_not_found");

    kim.line("init mine").ok();
    for (home, line) in [(office, "- At the office."), (&kim, "- Kim."), (&lee, "- Lee."), (&kim, "- Kim.")] {
        home.save(line);
    }
    lee.run(&["edit", MEMORY, "--old", "- Lee.\n", "--new", "- Lee.\n- The door code is 77123456.\n"]).ok();
    [&kim, &lee, &kim].iter().for_each(|home| drop(home.line("sync").ok()));
    assert!(office.memory().ends_with("- At the office.\n- Kim.\n- Kim.\n- Lee.\n- The door code is 77123456.\n"));
    assert_eq!([kim.memory(), lee.memory()], [office.memory(), office.memory()]);
    office.line("ls soul://mine").fails("vault_not_found");
    assert_eq!(office.run(&["history", MEMORY, "--json"]).json()["entries"][0]["token"], "lee");

    // The same change on both sides is a batch with nothing in it.
    [&kim, &lee].iter().for_each(|home| drop(home.line("rm soul://ada/core/values.md").ok()));
    [&kim, &lee, &kim].iter().for_each(|home| drop(home.line("sync").ok()));

    lee.feed(&["redact"], "code is 77123456").ok();
    assert!(kim.line("sync").ok().contains("erased a text"));
    assert_eq!([office, &kim, &lee].map(|home| home.traces_of("code is 77123456")), [(); 3].map(|()| BTreeSet::new()));
    [office, &kim, &lee].iter().for_each(|home| drop(home.line("doctor").ok()));

    kim.save("- The pin is 11223344.");
    kim.line("sync").ok();
    assert!(kim.feed(&["redact"], "11223344").ok().contains("ask its owner"));
    assert!(office.memory().ends_with("- The pin is (redacted).\n") && kim.line("status").ok().contains("still has"));

    kim.feed(&["append", "soul://shared/instructions.md"], "Not mine to write.\n").ok();
    kim.save("- This still goes.");
    assert!(kim.line("sync").fails("unauthorized").contains("only read"));
    assert!(office.memory().ends_with("- This still goes.\n"));
}

#[test]
#[ignore = "needs git and Python"]
fn a_team_works_offline_with_a_delta_store() {
    a_team_works_offline(&Scratch::with_ada());
}

#[test]
#[ignore = "needs PostgreSQL, git and Python"]
fn a_team_works_offline_with_postgres() {
    let office = Scratch::connected(&CLUSTER.database(), "");
    office.run(&["init", "ada", "--from", ADA]).ok();
    a_team_works_offline(&office);
}
