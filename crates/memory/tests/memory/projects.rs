//! Which project a folder is, in repositories that git itself has made.

use std::process::Command;

use soulfs_memory::KnownProject;

use crate::{Ada, SHOP, request};

/// A user's home folder.
struct Machine(tempfile::TempDir);

impl Machine {
    fn after(script: &str) -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        machine.run(script);
        machine
    }

    fn run(&self, script: &str) {
        let commit = "commit() { git -C $1 -c user.name=k -c user.email=k@example.com commit -q --allow-empty -m a; }";
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!("{commit}\n{script}")]).env("HOME", self.0.path()).current_dir(self.0.path());
        let ran = shell.output().unwrap();
        assert!(ran.status.success(), "{ran:?}");
    }

    fn project(&self, folder: &str) -> Option<KnownProject> {
        KnownProject::for_user(&self.0.path().join(folder), Some(self.0.path())).unwrap()
    }

    fn name(&self, folder: &str) -> String {
        self.project(folder).unwrap().name.to_string()
    }
}

#[test]
#[ignore = "needs git"]
fn clones_worktrees_shorthands_and_aliases_agree() {
    let machine = Machine::after(
        r#"git init -q shop; commit shop; git -C shop remote add origin https://kim:pw@GitHub.com/Acme/shop.git
        mkdir -p shop/src/deep; git -C shop worktree add -q ../tree; git clone -q shop copy; ln -s shop link
        git config --global url.git@github.com:.insteadOf gh:
        git config --global url.https://mirror.test/.insteadOf https://GitHub.com/
        git init -q short; git -C short remote add backup box:other; git -C short remote add origin gh:acme/shop
        mkdir .ssh; printf 'Host a work\r\n  HostName=github.com\r\n' > .ssh/config
        git init -q alias; git -C alias remote add mine work:acme/shop"#,
    );
    for folder in ["shop", "shop/src/deep", "tree", "copy", "link", "short", "alias"] {
        assert_eq!(machine.name(folder), "github.com+acme+shop", "{folder}");
    }
}

#[test]
#[ignore = "needs git"]
fn without_a_remote_it_is_the_folder_and_the_home_folder_is_none() {
    let script = "git init -q .; git remote add origin box:dotfiles; mkdir -p a/Café b/Café
        git init -q shop; commit shop; git -C shop worktree add -q ../tree; git clone -q shop copy
        git -C shop remote add other ../copy";
    let (machine, laptop) = (Machine::after(script), Machine::after("mkdir -p a/Café"));
    assert_eq!(machine.project(""), None);
    assert!(machine.name("a/Café").starts_with("local+cafe+") && machine.name("a/Café") != machine.name("b/Café"));
    assert_eq!(machine.name("a/Café"), laptop.name("a/Café"));
    machine.run("git -C shop remote remove other");
    assert!(["tree", "copy"].iter().all(|folder| machine.name(folder) == machine.name("shop")));
}

#[test]
#[ignore = "needs git"]
fn any_remote_gives_a_name_of_its_own() {
    let machine = Machine::after("git init -q a");
    let long = format!("box:{}", "x/".repeat(300));
    let urls =
        ["box:a/b", "box:a+b", "local:a/b", "box:../..", "https://", "box:語", "box:話", "https://[::1]:8/a", &long];
    let name_for = |url| {
        machine.run(&format!("git -C a config remote.origin.url '{url}'"));
        machine.name("a")
    };
    let names = std::collections::BTreeSet::from(urls.map(name_for));
    assert_eq!(names.len(), urls.len(), "{names:?}");
}

#[test]
#[ignore = "needs git"]
fn a_project_keeps_its_notes_when_it_gains_a_remote_that_another_clone_has_used() {
    let (ada, machine) = (Ada::new(), Machine::after("mkdir shop"));
    let remember =
        |text| ada.in_project(machine.project("shop").as_ref(), |it| it.remember(&request(), text, None)).unwrap();
    let first = remember("2020-01-01: Before git.").id.to_string();
    machine.run("git init -q shop");
    assert_eq!(remember("2020-01-02: Known to both.").id.to_string(), first);
    ada.put(&first.replace("MEMORY", "design"), "Long text.");
    ada.put(SHOP, "- Known to both.");

    machine.run("git -C shop remote add origin git@github.com:acme/shop");
    assert!(remember("Before git").receipt.is_none());
    assert_eq!(ada.text(SHOP), "- Known to both.\n- 2020-01-01: Before git.\n");
    assert_eq!(ada.text(&SHOP.replace("MEMORY", "design")), "Long text.");
    assert_eq!(ada.home.vault().list(&"ada".parse().unwrap(), "projects/local").unwrap().len(), 0);
}
