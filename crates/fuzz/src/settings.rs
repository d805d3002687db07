//! What is read out of other programs' settings.

use std::fs;

use serde_json::json;
use soulfs_door::gate::PolicyImport;
use soulfs_door::{ErrorCode, GateOptions, open_gate};
use soulfs_memory::KnownProject;

use crate::input::fields;

/// Whatever Claude Code's rules are, the policy that they become loads, and takes them only once.
pub(crate) fn imported_rules(input: &[u8]) {
    let [allowed, asked, denied] = fields(input);
    let permissions = json!({ "allow": [allowed], "ask": [asked], "deny": [denied] });
    let home = tempfile::tempdir().unwrap();
    let import = PolicyImport::of(home.path(), &permissions).unwrap();
    fs::write(home.path().join("policy.toml"), &import.text).unwrap();
    open_gate(home.path(), home.path(), &GateOptions::default()).unwrap();
    assert_eq!(PolicyImport::of(home.path(), &permissions).unwrap().text, import.text);
}

/// A project has a name whatever its remote and the user's ssh config are, and no password gets into it.
pub(crate) fn remotes(input: &[u8]) {
    let [url, ssh_config] = fields(input);
    let user = tempfile::tempdir().unwrap();
    for folder in [".ssh", "app/.git"] {
        fs::create_dir_all(user.path().join(folder)).unwrap();
    }
    fs::write(user.path().join(".ssh/config"), ssh_config).unwrap();
    let name_for = |url: &str| {
        let quoted = url.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
        fs::write(user.path().join("app/.git/config"), format!("[remote \"origin\"]\nurl = \"{quoted}\"\n")).unwrap();
        let project = KnownProject::for_user(&user.path().join("home"), &user.path().join("app"), Some(user.path()));
        project.map(|project| project.unwrap().name).map_err(|error| error.code())
    };
    assert!(matches!(name_for(&url), Ok(_) | Err(ErrorCode::InvalidConfig)));
    assert_eq!(name_for(&format!("https://kim:password@{url}")), name_for(&format!("https://{url}")));
}
