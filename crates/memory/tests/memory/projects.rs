//! Which project a folder is, in repositories that git itself has made.

use std::process::Command;

use soulfs_memory::{KnownProject, ProjectChoice, ProjectChoices, Remembered, Renaming, bring_notes_along};

use crate::{Ada, OWN, SHOP, request, shop};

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
        KnownProject::for_user(&self.0.path().join(".soulfs"), &self.0.path().join(folder), Some(self.0.path()))
            .unwrap()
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
        mkdir -p .ssh/more; printf 'Host a work\r\n  HostName=github.com\r\n' > .ssh/more/a.conf
        printf 'Include more/*.conf\nHost github.com\nHostName proxy.test\n' > .ssh/config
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

impl Ada {
    fn project(&self, machine: &Machine, folder: &str) -> KnownProject {
        KnownProject::for_user(self.home.dir(), &machine.0.path().join(folder), Some(machine.0.path()))
            .unwrap()
            .unwrap()
    }

    fn remember_in(&self, machine: &Machine, folder: &str, text: &str) -> Remembered {
        self.in_project(Some(&self.project(machine, folder)), |it| it.remember(&request(), text, None)).unwrap()
    }
}

#[test]
#[ignore = "needs git"]
fn a_project_keeps_its_notes_and_its_choice_when_it_moves_and_gains_a_remote_that_another_clone_has_used() {
    let (ada, machine) = (Ada::new(), Machine::after("mkdir draft"));
    ada.remember_in(&machine, "draft", "- 2020-01-01: Before git.");
    machine.run("mv draft shop; git init -q shop");
    let local = ada.remember_in(&machine, "shop", "Known to both.").id.to_string();
    ada.put(&local.replace("MEMORY", "design"), "Long text.");
    ada.put(OWN, format!("[design]({})", local.replace("MEMORY", "design")));
    ada.put(SHOP, "- Known to both.");
    let choice = ProjectChoice { recall: Some(false), ..ProjectChoice::default() };
    ProjectChoices::update(ada.home.dir(), |choices| choices.set(&ada.project(&machine, "shop"), choice)).unwrap();

    machine.run("git -C shop remote add origin git@github.com:acme/shop");
    assert!(ada.remember_in(&machine, "shop", "Before git").receipt.is_none());
    assert_eq!(ada.text(SHOP), "- Known to both.\n- 2020-01-01: Before git.\n");
    assert_eq!(ada.text(OWN), format!("[design]({})", SHOP.replace("MEMORY", "design")));
    assert_eq!(ada.home.vault().list(&"ada".parse().unwrap(), "projects/local").unwrap().len(), 0);
    assert!(!ProjectChoices::read(ada.home.dir()).unwrap().recalls_in(Some(&shop())));
}

#[test]
#[ignore = "needs git"]
fn notes_go_to_no_other_project_and_leave_no_rule_behind() {
    let (ada, machine) = (Ada::new(), Machine::after("git init -q app; git init -q template; git clone -q app copy"));
    let local = ada.remember_in(&machine, "app", "Kelp.").id.to_string();
    ada.remember_in(&machine, "copy", "Tides.");
    machine.run(
        "git -C app remote add side ../template; git -C copy remote set-url origin box.test:a/b
        mv app first; git init -q app; git -C app remote add origin github.com:acme/shop",
    );
    assert!(bring_notes_along(&ada.home, &ada.project(&machine, "app")).unwrap().is_none());
    assert!(matches!(bring_notes_along(&ada.home, &ada.project(&machine, "copy")), Ok(Some(Renaming::LeftBehind(_)))));
    machine.run(&format!("printf '[read]\\ndeny = [\"{local}\"]' > first/.soulfs.toml"));
    assert!(bring_notes_along(&ada.home, &ada.project(&machine, "first")).unwrap().is_none());
    assert!(ada.text(&local).contains("Kelp.") && ada.text(&local).contains("Tides."));
}
