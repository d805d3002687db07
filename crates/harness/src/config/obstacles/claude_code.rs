//! The settings of Claude Code that shut soulfs out.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{HOOKS, REMOVE, Settings, Survey, TOOLS};
use crate::config::SERVER;

/// Where an administrator's settings are on Linux and on macOS.
const MANAGED_FOLDERS: [&str; 2] = ["etc/claude-code", "Library/Application Support/ClaudeCode"];
/// What `--bare` and `--safe-mode` set.
const MODE_VARIABLES: [&str; 2] = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];

pub(super) fn check(survey: &mut Survey<'_>) {
    let managed = managed_files(survey);
    let own_server = survey.read(survey.user.servers.clone()).get("mcpServers.soulfs").clone();
    let all = survey.all_settings(managed.clone());
    for settings in &all {
        survey.check_switch(settings, "disableAllHooks", true, HOOKS);
        survey.check_switch(settings, "permissions.deny", "mcp__soulfs", TOOLS);
        survey.check_switch(settings, "permissions.deny", "mcp__soulfs__*", TOOLS);
        if lists_server(settings, "deniedMcpServers", &own_server) {
            survey.report_setting(settings, "deniedMcpServers", TOOLS, REMOVE);
        }
        for key in MODE_VARIABLES.map(|variable| format!("env.{variable}")) {
            if settings.get(&key).as_str().is_some_and(is_on) {
                survey.report_setting(settings, &key, HOOKS, REMOVE);
            }
        }
        if managed.contains(&settings.file) {
            survey.check_switch(settings, "allowManagedHooksOnly", true, HOOKS);
            survey.check_switch(settings, "strictPluginOnlyCustomization", true, HOOKS);
            survey.check_switch(settings, "strictPluginOnlyCustomization", "hooks", HOOKS);
            survey.check_switch(settings, "strictPluginOnlyCustomization", "mcp", TOOLS);
        }
    }
    // The lists of all files count together.
    if !all.iter().any(|settings| lists_server(settings, "allowedMcpServers", &own_server)) {
        for settings in all.iter().filter(|settings| settings.get("allowedMcpServers").is_array()) {
            survey.report_setting(settings, "allowedMcpServers", TOOLS, r#"add {"serverName": "soulfs"} to it"#);
        }
    }
    for variable in MODE_VARIABLES.into_iter().filter(|it| std::env::var(it).is_ok_and(|value| is_on(&value))) {
        survey.report(format_args!("the variable {variable} {HOOKS}"), "unset it");
    }
    check_server_switches(survey);
}

fn is_on(value: &str) -> bool {
    ["1", "true", "yes", "on"].contains(&value.trim().to_lowercase().as_str())
}

fn managed_files(survey: &Survey<'_>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for folder in MANAGED_FOLDERS.map(|folder| survey.system.join(folder)) {
        files.push(folder.join("managed-settings.json"));
        let parts = fs::read_dir(folder.join("managed-settings.d")).into_iter().flatten().flatten();
        files.extend(parts.map(|entry| entry.path()).filter(|file| file.extension().is_some_and(|it| it == "json")));
    }
    files
}

/// Whether the list at `key` has our server, by its name or by its command line.
fn lists_server(settings: &Settings, key: &str, server: &Value) -> bool {
    let words = [&server["command"]].into_iter().chain(server["args"].as_array().into_iter().flatten());
    let command = json!(words.collect::<Vec<_>>());
    let mut entries = settings.get(key).as_array().into_iter().flatten();
    entries.any(|entry| entry["serverName"] == SERVER || entry["serverCommand"] == command)
}

/// What `/mcp` has switched off for this project, and an administrator's list that replaces the user's servers.
fn check_server_switches(survey: &mut Survey<'_>) {
    let state = survey.read(survey.user.servers.clone());
    let is_disabled_in = |folder: &PathBuf| {
        let disabled = &state.root["projects"][&*folder.to_string_lossy()]["disabledMcpServers"];
        disabled.as_array().is_some_and(|names| names.contains(&json!(SERVER)))
    };
    if survey.folders.iter().any(is_disabled_in) {
        survey.report_setting(
            &state,
            "this project's disabledMcpServers",
            TOOLS,
            "start claude, and enable it under /mcp",
        );
    }
    for file in MANAGED_FOLDERS.map(|folder| survey.system.join(folder).join("managed-mcp.json")) {
        let managed = survey.read(file);
        if managed.file.exists() && managed.get("mcpServers.soulfs").is_null() {
            survey.report_setting(&managed, "mcpServers", TOOLS, "have your administrator add soulfs to it");
        }
    }
}
