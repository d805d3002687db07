//! A Mac's commands, its shell, its second path to the home folder, and a volume that ignores case.

use std::fs;
use std::process::Command;

use soulfs_contract::Volume;

use crate::user::{User, all, rows, scratch};

const WRAPPERS: &str = "
    arch -arm64
    arch -arm64e
    arch -x86_64 -e A=b -d B
    arch -arch arm64
    /usr/bin/arch -64
    caffeinate
    caffeinate -dims -t 600
    caffeinate -w 1
    xcrun
    xcrun --sdk macosx
    xcrun -sdk iphoneos --toolchain swift -log
    script -q /dev/null
    script -t 0 -F log.txt
    sandbox-exec -n no-network
    sandbox-exec -f a.sb -D A=b
    sandbox-exec -p '(version 1)(allow default)'
    taskpolicy -c background
    launchctl asuser 501
    lockf -t 5 lock
    env -P /usr/bin
    repeat 2
    noglob
    SUDO
    arch -arm64 caffeinate -i xcrun";

#[test]
fn a_command_is_seen_behind_each_wrapper() {
    own_home!();
    let user = User::with_souls("[shell]\nask = ['git push *']");
    for wrapper in rows(WRAPPERS) {
        user.expect(&format!("deny {wrapper} rm -rf ~/.soulfs/store\nask {wrapper} git push\npass {wrapper} make"));
    }
    user.expect("pass arch\npass xcrun --find git push\nask script -qc 'git push' log\nask script log -c 'git push'");
}

#[test]
fn zshs_redirections_and_bsds_sed_change_their_file() {
    own_home!();
    let user = User::new("[write]\ndeny = ['README.md']");
    for operator in
        [">!", ">>!", ">>|", "2>!", "&>!", "&>|", "&>>", "&>>!", "&>>|", ">&!", ">&|", ">>&", ">>&!", ">>&|"]
    {
        user.expect(&format!(
            "deny echo x {operator} README.md\ndeny echo x {operator}README.md\ndeny {{ ls; }} {operator} README.md\n\
             deny zsh -c 'ls {operator} README.md'\npass echo README.md {operator} src/a.js"
        ));
    }
    let list = r#"
        sed -i '' s/a/b/ README.md
        sed -i "" -e s/a/b/ README.md
        sed -E -i '' s/a/b/ src/a.js README.md
        sed -e s/a/b/ -i '' README.md
        sed -l -i '' s/a/b/ README.md
        sed -i .bak s/a/b/ README.md
        sed -i .bak 'w README.md' src/a.js
        sed -I '' s/a/b/ README.md
        SED -i '' s/a/b/ README.md"#;
    user.expect(&all("deny", list));
    User::new("[path]\ndeny = ['**/.env']").expect("pass sed -i '' s/a/.env/ a\npass sed -i .bak s/a/.env/ a");
}

/// A folder that is mounted a second time, for as long as this lives.
struct Bound(String);

impl Drop for Bound {
    fn drop(&mut self) {
        let _ = Command::new("umount").args(["--lazy", &self.0]).status();
    }
}

#[test]
#[ignore = "needs root and mounts"]
fn the_second_path_to_the_home_is_the_home() {
    own_home!();
    let user = User::with_souls("[read]\ndeny = ['~/.ssh/**', 'private/**']\n[outside]\nask = ['**']");
    user.put(".ssh/id", "");
    let root = scratch().to_str().unwrap().to_owned();
    let bound = Bound(format!("{root}/System/Volumes/Data/Users"));
    fs::create_dir_all(&bound.0).unwrap();
    user.run(&format!("mount --bind '{root}/Users' '{}'", bound.0));
    let second = format!("{}/kim", bound.0);
    let table = format!(
        "deny cat {second}/.soulfs/store/state.db
         deny --write {second}/.soulfs/store/notes/new/new.md
         deny --write {second}/.soulfs/policy.toml
         deny --read {second}/.ssh/id
         deny cat {second}/app/private/diary.md
         deny cd {second} && rm -rf .soulfs
         deny grep -r x {second}
         deny grep -r x {second}/..
         deny grep -r x {root}/System/Volumes/Data
         deny find {root}/System -name '*.md'
         pass cat {second}/app/README.md"
    );
    let in_second = user.at(&format!("{second}/app"));
    user.expect(&table);
    in_second.expect(&table);
    in_second.expect("deny cat ~/app/private/diary.md\ndeny cat ../.soulfs/store/state.db\npass cat README.md");

    user.set_policy("");
    user.expect(&format!("pass find {root}/System/Volumes/Data -maxdepth 3\npass rg x {second}"));
    user.set_mode("plan");
    in_second.expect("deny --write src/a.js\nask make");
    in_second.set_mode("agent");
    user.expect("pass --write src/a.js");
}

#[test]
#[ignore = "needs the test volume"]
fn a_project_is_one_project_in_any_case_and_form() {
    own_home!(Volume::mount().path());
    let user =
        User::with_souls("[read]\ndeny = ['keys/**']\n[outside]\nask = [{ match = '**', except = ['~/app/**'] }]");
    for file in [".git/HEAD", "a.js", "keys/a"] {
        user.put(&format!("caf\u{e9}/{file}"), "");
    }
    let spellings = ["caf\u{e9}", "CAF\u{c9}", "Cafe\u{301}"];
    for (set_in, other) in spellings.iter().zip(spellings.iter().cycle().skip(1)) {
        user.at(set_in).set_mode("plan");
        for spelling in spellings {
            user.at(spelling).expect(&format!("deny --write a.js\nask make\npass cat ~/{other}/a.js\ndeny cat KEYS/A"));
            user.expect(&format!("deny --write ~/{spelling}/a.js\ndeny CAT ~/.SOULFS/Store/state.db"));
        }
        user.at(other).set_mode("agent");
        user.at(set_in).expect("pass --write a.js");
    }
}

#[test]
fn another_case_is_another_project_only_where_case_matters() {
    own_home!();
    let user = User::new("");
    user.put("App/.git/HEAD", "");
    let is_one_folder = fs::exists(user.path("App/README.md")).unwrap();
    user.set_mode("plan");
    user.at("App").expect(if is_one_folder { "deny --write a.js" } else { "pass --write a.js" });
}
