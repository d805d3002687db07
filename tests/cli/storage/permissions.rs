//! The doctor names the files that their user cannot use, and its command mends them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::Path;
use std::process::Command;

use super::home::{Home, tree};
use super::sandbox::Sandbox;
use crate::support::Ran;

/// Asserts that the doctor names `path`, and runs the command that it gives, as root.
#[track_caller]
fn mend(doctor: &Ran, path: &Path) {
    let error = doctor.fails_as_json("io_error");
    let message = error["message"].as_str().unwrap();
    assert!(message.contains(&format!("{} cannot be", path.display())), "{error}");
    let command = error["hint"].as_str().unwrap().split('`').nth(1).unwrap();
    assert!(Command::new("sh").args(["-c", &command.replace("sudo ", "")]).status().unwrap().success());
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

#[test]
#[ignore = "needs root, to be another user"]
fn what_one_run_as_root_leaves_is_named_to_the_owner_and_to_root() {
    let home = Home::new();
    let owner = Sandbox::ordinary_owner(&home);
    home.line("seal").ok();
    home.line("mode plan").ok();
    owner.run(&["doctor", "--repair"]).fails("io_error");
    assert!(home.line("doctor").fails("io_error").contains("home/gate/projects.json cannot be read"));
    mend(&owner.run(&["doctor", "--json"]), &home.path("home/gate"));
    for line in ["doctor", "mode agent", "rm soul://ada/n.md", "seal"] {
        owner.run(&line.split(' ').collect::<Vec<_>>()).ok();
    }
}

#[test]
#[ignore = "needs root, to be another user"]
fn any_file_or_folder_that_is_closed_to_its_user_is_named() {
    for store in ["delta", "folder"] {
        let home = Home::on(store);
        home.line("card").ok();
        home.put(if store == "delta" { "home/store/notes/ada/map.png" } else { "home/store/ada/map.png" }, "");
        home.line("mode plan").ok();
        let owner = Sandbox::ordinary_owner(&home);
        let paths = tree(&home.home());
        assert!(paths.len() > 15, "{paths:?}");
        // SQLite removes its side files when it closes.
        for path in paths.iter().filter(|path| path.exists()) {
            chown(path, Some(0), Some(0)).unwrap();
            set_mode(path, if path.is_dir() { 0o700 } else { 0o600 });
            mend(&owner.run(&["doctor", "--json"]), path);
        }
        assert_eq!(owner.run(&["doctor", "--json"]).json()["warnings"].to_string(), "[]");
    }
}

#[test]
#[ignore = "needs root, to be another user"]
fn a_file_that_is_only_read_may_belong_to_root_and_a_mode_is_mended_too() {
    let home = Home::new();
    let owner = Sandbox::ordinary_owner(&home);
    home.put("home/policy.toml", "");
    set_mode(&home.put("home/store/notes/ada/.obsidian/app.json", "{}"), 0o600);
    owner.run(&["doctor"]).ok();
    set_mode(&home.store("state.db"), 0o444);
    mend(&owner.run(&["doctor", "--json"]), &home.store("state.db"));
    owner.feed(&["append", "soul://ada/n.md"], "v2\n").ok();
}

#[test]
#[ignore = "needs root, to be another user"]
fn a_store_outside_the_home_is_looked_through_too() {
    let home = Home::new();
    home.run(&["store", "migrate", "--to", "delta", "--store-dir", "Ada's store"]).ok();
    let owner = Sandbox::ordinary_owner(&home);
    mend(&owner.run(&["doctor", "--json"]), &home.path("Ada's store/locks"));
    owner.feed(&["append", "soul://ada/n.md"], "v2\n").ok();
    owner.run(&["doctor"]).ok();
}
