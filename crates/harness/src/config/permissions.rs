//! A permission profile in a TOML file, in the form that Codex takes.

use std::path::Path;

use serde_json::{Value, json};
use soulfs_rules::escape_glob;
use soulfs_vfs::Result;

use super::connection::Connection;
use super::entry::ConfigEntry;
use super::file::line_ending;
use super::portable::{abbreviated, user_home};
use super::{SERVER, toml};
use crate::confining::{Glob, SandboxProfile, SandboxWriting};

/// The key that chooses the profile.
pub(crate) const CHOICE: &str = "default_permissions";
/// That key, where the file had none. In one that had, only the value changes, and the profile extends the old one.
const OUR_CHOICE: &str = "default_permissions = \"soulfs\" # with [permissions.soulfs] below";
const IN_WORKSPACE: &str = ":workspace_roots";
/// Without a depth it warns at each start.
const SEARCH_DEPTH: usize = 32;

const READ_ONLY: &str = ":read-only";
/// Marks our profile where the user has chosen no sandbox.
const UNCHOSEN: &str = "Follows sandbox_mode once that is set at the top of this file";

/// Our profile, and the choice of it.
pub(crate) struct Permissions;

/// The profile that ours adds to. `None` for full access, which no profile can extend.
///
/// With no choice of the user's, the harness writes only in the projects that it has asked them about. One profile cannot
/// tell those from the rest. So it writes everywhere once there is such a project, and [`writing`] tells where that is more.
pub(crate) fn base_profile(root: &Value) -> Option<&str> {
    let chosen = root[CHOICE].as_str();
    // The line that we added stands for no choice of the user's.
    let users = if chosen == Some(SERVER) { root["permissions"][SERVER]["extends"].as_str() } else { chosen };
    match (users, root["sandbox_mode"].as_str()) {
        (Some(":danger-full-access"), _) | (None, Some("danger-full-access")) => None,
        (Some(profile), _) => Some(profile),
        (None, Some("workspace-write")) => Some(":workspace"),
        (None, None) if root["projects"].as_object().is_some_and(|projects| !projects.is_empty()) => Some(":workspace"),
        (None, _) => Some(READ_ONLY),
    }
}

/// What a command can write under our profile, in the project at `folder`.
pub(crate) fn writing(root: &Value, folder: &Path) -> SandboxWriting {
    let is_unchosen = root["permissions"][SERVER]["description"] == UNCHOSEN && root["sandbox_mode"].is_null();
    let was_asked_about = |folder: &Path| root["projects"][&*folder.to_string_lossy()]["trust_level"].is_string();
    if base_profile(root) == Some(READ_ONLY) {
        SandboxWriting::Nothing
    } else if is_unchosen && !folder.ancestors().any(was_asked_about) {
        SandboxWriting::Widened
    } else {
        SandboxWriting::Project
    }
}

fn key_of(Glob { start, rest }: &Glob) -> Result<String> {
    let start = abbreviated(start, &user_home()?);
    let start = start.trim_end_matches('/');
    Ok(match rest.as_str() {
        "**" if start.is_empty() => ".".to_owned(),
        "**" => start.to_owned(),
        _ if start.is_empty() => rest.clone(),
        _ => format!("{}/{rest}", escape_glob(start)),
    })
}

/// The tables of our profile, each with its keys. `root` is the file without it.
fn tables(profile: &SandboxProfile, base: &str, root: &Value) -> Result<Vec<(String, Value)>> {
    let (mut anywhere, mut in_workspace) = (json!({ "glob_scan_max_depth": SEARCH_DEPTH }), json!({}));
    // These settings are of the sandbox that the profile replaces.
    let older = if base == ":workspace" { &root["sandbox_workspace_write"] } else { &Value::Null };
    for folder in older["writable_roots"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        anywhere[folder] = json!("write");
    }
    for (setting, folder) in [("exclude_slash_tmp", ":slash_tmp"), ("exclude_tmpdir_env_var", ":tmpdir")] {
        if older[setting] == true {
            anywhere[folder] = json!("read");
        }
    }
    for (globs, access) in [(&profile.unchangeable, "read"), (&profile.hidden, "deny")] {
        for glob in globs {
            let table = if glob.start.starts_with('/') { &mut anywhere } else { &mut in_workspace };
            table[key_of(glob)?] = json!(access);
        }
    }
    let name = format!("permissions.{SERVER}");
    let mut head = json!({ "extends": base });
    if root[CHOICE].is_null() && root["sandbox_mode"].is_null() {
        head["description"] = json!(UNCHOSEN);
    }
    let mut tables = vec![(name.clone(), head), (format!("{name}.filesystem"), anywhere)];
    if in_workspace != json!({}) {
        tables.push((format!("{name}.filesystem.\"{IN_WORKSPACE}\""), in_workspace));
    }
    if older["network_access"] == true {
        tables.push((format!("{name}.network"), json!({ "enabled": true })));
    }
    Ok(tables)
}

impl ConfigEntry for Permissions {
    fn find(&self, _: &str) -> Result<Option<Connection>> {
        Ok(None)
    }

    fn install(&self, _: &Connection, _: &mut String, _: &str) -> Result<()> {
        Ok(())
    }

    fn set_profile(&self, profile: &SandboxProfile, text: &mut String) -> Result<()> {
        let mut new = text.clone();
        self.remove(&mut new, "")?;
        let root = toml::value(&new)?;
        if let Some(base) = base_profile(&root).filter(|_| *profile != SandboxProfile::default()) {
            tables(profile, base, &root)?.iter().for_each(|(name, keys)| toml::append_table(&mut new, name, keys));
            if !toml::set_top_value(&mut new, CHOICE, &json!(SERVER))? {
                let start = new.len() - new.trim_start_matches('\u{feff}').len();
                new.insert_str(start, &format!("{OUR_CHOICE}{}", line_ending(text)));
            }
        }
        // The harness may have added tables after ours, which is no reason to move them.
        if toml::value(&new)? != toml::value(text)? {
            *text = new;
        }
        Ok(())
    }

    fn remove(&self, text: &mut String, _: &str) -> Result<()> {
        let root = toml::value(text)?;
        let our_line = format!("{OUR_CHOICE}{}", line_ending(text));
        if text.contains(&our_line) {
            *text = text.replacen(&our_line, "", 1);
        } else if root[CHOICE] == SERVER {
            toml::set_top_value(text, CHOICE, &json!(base_profile(&root).unwrap_or(READ_ONLY)))?;
        }
        if root["permissions"][SERVER].is_null() { Ok(()) } else { toml::remove_our_table(text, "permissions") }
    }
}
