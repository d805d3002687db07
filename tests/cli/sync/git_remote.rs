//! Two homes and a git remote, which a person also works on with stock git.

use std::collections::BTreeSet;
use std::fs;

use super::{MEMORY, eventually};
use crate::support::{Ran, Scratch};

fn two_laptops() -> [Scratch; 2] {
    let (first, second) = (Scratch::with_ada(), Scratch::new());
    let add = format!("sync add {} --manual", first.new_remote());
    first.syncing(&add).ok();
    assert!(second.syncing(&add).ok().contains("soulfs setup"));
    [first, second]
}

fn sync_all(homes: &[&Scratch]) {
    homes.iter().for_each(|home| drop(home.syncing("sync").ok()));
}

#[test]
#[ignore = "needs git"]
fn a_second_laptop_gets_the_soul_and_a_clash_is_listed_on_both_until_it_is_settled() {
    let [first, second] = two_laptops();
    assert_eq!(first.line("bundle").ok(), second.line("bundle").ok());
    first.feed(&["append", MEMORY, "--actor", "codex:1", "-m", "why"], "- Port 1.\n").ok();
    sync_all(&[&first, &second]);
    let newest = |home: &Scratch| home.run(&["history", MEMORY, "--json"]).json()["entries"][0].take();
    assert_eq!(newest(&first), newest(&second));

    first.run(&["edit", MEMORY, "--old", "Port 1", "--new", "Port 2"]).ok();
    second.run(&["edit", MEMORY, "--old", "Port 1", "--new", "Port 3"]).ok();
    assert!(second.syncing("sync status").ok().contains("ada: 1 batch since the last sync"));
    sync_all(&[&first, &second, &first]);
    for home in [&first, &second] {
        assert!(home.memory().ends_with("- Port 2.\n- Port 3.\n"));
        for command in ["conflicts", "status", "card"] {
            assert!(home.line(command).ok().contains(MEMORY), "{command}");
        }
        home.line("doctor").ok();
    }
    first.run(&["conflicts", "settle", MEMORY]).ok();
    sync_all(&[&first, &second]);
    assert_eq!(second.line("conflicts").ok(), "There is no conflict.\n");
    first.git_in("remote.git", "fsck --strict");
    second.line("vault remove ada --yes").fails("unsupported");
}

#[test]
#[ignore = "needs git"]
fn stock_git_can_commit_rename_and_merge_and_what_is_no_note_is_left_alone() {
    let [home, other] = two_laptops();
    home.git_in(".", "clone remote.git clone");
    home.save("- From soulfs.");
    sync_all(&[&home]);
    home.put("clone/ada/new note.md", "\u{feff}By hand.\r\n");
    home.put("clone/ada/bad\\name.md", "x");
    home.put("clone/ada/large.md", vec![b'x'; 17 << 20]);
    home.put("clone/ada/picture.png", "x");
    home.put("clone/README.md", "x");
    std::os::unix::fs::symlink("/etc/hostname", home.path("clone/ada/link.md")).unwrap();
    for line in [
        "add -A",
        "commit -m Add",
        "mv ada/MEMORY.md ada/OLD.md",
        "commit -m Move",
        "pull --no-rebase --no-edit",
        "push",
    ] {
        home.git_in("clone", line);
    }
    other.save("- Meanwhile.");
    let synced = other.syncing("sync");
    synced.ok();
    assert!(
        ["bad\\name.md", "large.md", "link.md"].iter().all(|name| synced.stderr.contains(name)),
        "{}",
        synced.stderr
    );
    assert_eq!(other.run(&["read", "soul://ada/new note.md"]).ok(), "\u{feff}By hand.\r\n");
    assert!(other.line("read soul://ada/OLD.md").ok().ends_with("- From soulfs.\n- Meanwhile.\n"));
    assert!(other.run(&["history", "soul://ada/new note.md"]).ok().contains("outside:Kim"));
    other.line("stat soul://ada/link.md").fails("note_not_found");
    home.git_in("clone", "pull");
    assert!(
        ["README.md", "ada/picture.png", "ada/large.md"]
            .iter()
            .all(|file| home.path(&format!("clone/{file}")).exists())
    );
}

#[test]
#[ignore = "needs git"]
fn a_remote_that_was_emptied_or_rewound_is_held_for_the_owner() {
    let [home, _] = two_laptops();
    let branch = home.git_in("remote.git", "symbolic-ref HEAD");
    let before = home.memory();
    home.save("- Dropped by a force push.");
    sync_all(&[&home]);
    home.git_in("remote.git", "update-ref HEAD HEAD~");
    assert!(home.syncing("sync").fails("approval_needed").contains("rewritten or emptied"));
    assert!(home.line("card").ok().contains("soulfs sync status") && home.line("status").ok().contains("rewritten"));
    home.syncing("sync accept").ok();
    assert_eq!(home.memory(), before);

    home.git_in("remote.git", &format!("update-ref -d {}", branch.trim()));
    home.syncing("sync").fails("approval_needed");
    home.syncing("sync keep").ok();
    assert_eq!(home.git_in("remote.git", "show HEAD:ada/MEMORY.md"), before);
    assert!(!home.line("card").ok().contains("sync"));
}

#[test]
#[ignore = "needs git and Python"]
fn a_redaction_reaches_the_remote_and_a_laptop_that_was_offline() {
    const TEXT: &str = "the door code is 77123456";
    let [first, second] = two_laptops();
    first.save(&format!("- {TEXT}"));
    first.feed(&["write", "soul://ada/private.md"], "My diagnosis is zygomycosis.\n").ok();
    sync_all(&[&first, &second]);
    first.git_in(".", "clone remote.git clone");
    first.put("clone/README.md", format!("{TEXT}\n"));
    ["add -A", "commit -m Add", "push"].iter().for_each(|line| drop(first.git_in("clone", line)));
    second.save("- Saved offline.");
    second.line("mv soul://ada/private.md soul://ada/renamed.md").ok();

    Ran::of(first.command_with_git("redact"), TEXT.as_bytes()).ok();
    first.syncing("redact soul://ada/private.md").ok();
    assert_eq!(second.syncing("sync").ok().matches("as another machine has").count(), 2);
    sync_all(&[&first, &second]);
    let history = first.git_in("remote.git", "log -p");
    assert!(!history.contains(TEXT) && !history.contains("zygomycosis") && history.contains("Author: Kim"));
    for home in [&first, &second] {
        assert_eq!([TEXT, "    zygomycosis."].map(|text| home.traces_of(text)), [BTreeSet::new(), BTreeSet::new()]);
        assert!(home.memory().ends_with("- (redacted)\n- Saved offline.\n"), "{}", home.memory());
        assert_eq!(home.line("conflicts").ok(), "There is no conflict.\n");
    }
}

#[test]
#[ignore = "needs git"]
fn a_credential_keeps_a_vault_back_until_it_is_redacted() {
    let ([home, _], key) = (two_laptops(), format!("ghp_{}", "aB3dE5gH7jK9".repeat(3)));
    let head = home.git_in("remote.git", "rev-parse HEAD");
    home.save(&key);
    assert!(!home.syncing("sync").fails("secret_found").contains(&key));
    assert_eq!(home.git_in("remote.git", "rev-parse HEAD"), head);
    Ran::of(home.command_with_git("redact"), key.as_bytes()).ok();
    assert!(home.git_in("remote.git", "show HEAD:ada/MEMORY.md").ends_with("(redacted)\n"));
    // The remote never had it, so it is neither rewritten nor told.
    assert!(home.git_in("remote.git", "rev-list HEAD").contains(&head));
    assert!(!home.git_in("remote.git", "ls-tree HEAD").contains("redactions"));
}

#[test]
#[ignore = "needs git"]
fn a_write_is_sent_by_itself_and_a_remote_that_stays_away_is_told_of() {
    let home = Scratch::with_ada();
    home.syncing(&format!("sync add {}", home.new_remote())).ok();
    home.syncing("remember Kelp --global").ok();
    eventually(|| home.git_in("remote.git", "show HEAD:ada/MEMORY.md").contains("Kelp"));

    fs::rename(home.path("remote.git"), home.path("away.git")).unwrap();
    for _ in 0..3 {
        home.syncing("sync").fails("backend_unavailable");
    }
    assert!(home.line("status").ok().contains("is failing"));
    home.syncing("sync remove").ok();
    assert!(home.line("status").ok().contains("Nothing needs attention"));
}

#[test]
fn a_peer_that_cannot_be_used_is_refused_and_leaves_nothing() {
    let home = Scratch::with_ada();
    assert!(!home.line("sync add https://kim:hunter2@127.0.0.1:1/x").fails("invalid_config").contains("hunter2"));
    home.line("sync add nowhere").fails("not_found");
    home.line("sync").fails("not_found");
    home.line("attach home/store/notes/ada copy").fails("invalid_path");
    home.line("attach . all").fails("invalid_path");
    let folder_store = Scratch::new();
    folder_store.line("init ada --store folder").ok();
    folder_store.put("notes/a.md", "");
    folder_store.line("attach notes other").fails("unsupported_capability");
}

#[test]
#[ignore = "needs git"]
fn a_redaction_is_not_repeated_in_what_was_never_synced() {
    const TEXT: &str = "Project Falcon";
    let [first, second] = two_laptops();
    let remote = first.path("remote.git").display().to_string();
    second.syncing(&format!("sync add {remote} --vault ada --manual")).ok();
    first.save(TEXT);
    sync_all(&[&first, &second]);
    let newcomer = Scratch::new();
    Ran::of(first.command_with_git("redact"), TEXT.as_bytes()).ok();
    for home in [&first, &second, &newcomer] {
        home.put("diary/day.md", TEXT);
        // The second laptop's remote is held from now on.
        home.syncing("attach diary diary");
    }
    assert!(second.syncing("sync").fails("approval_needed").contains("not synced with it"));
    newcomer.syncing(&format!("sync add {remote} --vault ada --manual")).ok();
    for home in [&first, &second, &newcomer] {
        assert_eq!(fs::read_to_string(home.path("diary/day.md")).unwrap(), TEXT);
    }
    second.syncing("sync accept").ok();
    assert!(second.memory().ends_with("(redacted)\n"));
}
