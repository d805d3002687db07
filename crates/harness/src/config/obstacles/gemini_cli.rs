//! The settings of Gemini CLI that shut soulfs out.

use std::path::{Path, PathBuf};

use super::{HOOKS, REMOVE, Settings, Survey, TOOLS};
use crate::config::SERVER;

/// Where an administrator's settings are.
const SYSTEM_FOLDER: &str =
    if cfg!(all(target_os = "macos", not(test))) { "Library/Application Support/GeminiCli" } else { "etc/gemini-cli" };
const UNTRUSTED: &str = "and in such a folder it runs neither soulfs's hooks nor its MCP server";

pub(super) fn check(survey: &mut Survey<'_>) {
    let in_system = |name| survey.system.join(SYSTEM_FOLDER).join(name);
    let system = moved("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or_else(|| in_system("settings.json"));
    let defaults = moved("GEMINI_CLI_SYSTEM_DEFAULTS_PATH").unwrap_or_else(|| in_system("system-defaults.json"));
    let user = survey.read(survey.user.settings.clone());
    for settings in &survey.all_settings([system.clone(), defaults.clone()]) {
        let is_overridden = |key| settings.file == defaults && !user.get(key).is_null();
        if !is_overridden("hooksConfig.enabled") {
            survey.check_switch(settings, "hooksConfig.enabled", false, HOOKS);
        }
        survey.check_switch(settings, "hooksConfig.disabled", SERVER, HOOKS);
        let lists_ours = |key| settings.texts(key).any(|name| name.trim().eq_ignore_ascii_case(SERVER));
        if lists_ours("mcp.excluded") {
            survey.report_setting(settings, "mcp.excluded", TOOLS, REMOVE);
        }
        // An empty list allows every server.
        if settings.texts("mcp.allowed").next().is_some() && !lists_ours("mcp.allowed") {
            survey.report_setting(settings, "mcp.allowed", TOOLS, "add \"soulfs\" to it");
        }
    }
    let enablement = survey.read(user.file.with_file_name("mcp-server-enablement.json"));
    if *enablement.get("soulfs.enabled") == false {
        survey.report_setting(&enablement, "soulfs.enabled", TOOLS, "run `gemini mcp enable soulfs`");
    }
    let layers = [&survey.read(system), &user, &survey.read(defaults)];
    let has_folder_trust = layers.iter().find_map(|it| it.get("security.folderTrust.enabled").as_bool());
    check_trust(survey, has_folder_trust.unwrap_or(true));
}

fn moved(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn check_trust(survey: &mut Survey<'_>, has_folder_trust: bool) {
    let is_set = |variable: &str, value: &str| std::env::var(variable).is_ok_and(|it| it == value);
    for (variable, value) in [("GEMINI_RESTRICTED_MODE", "true"), ("GEMINI_CLI_TRUST_WORKSPACE", "false")] {
        if is_set(variable, value) {
            return survey.report(format_args!("with {variable}={value} it trusts no folder, {UNTRUSTED}"), "unset it");
        }
    }
    let Some(cwd) = survey.folders.first().cloned() else { return };
    if !has_folder_trust || is_set("GEMINI_CLI_TRUST_WORKSPACE", "true") {
        return;
    }
    let file = moved("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    let folders = survey.read(file.unwrap_or_else(|| survey.user.settings.with_file_name("trustedFolders.json")));
    let (here, file) = (cwd.display(), folders.file.display());
    match trust_in(&cwd, &folders) {
        Some("TRUST_FOLDER" | "TRUST_PARENT") => {}
        Some(_) => survey.report(
            format_args!("{file} marks {here} as untrusted, {UNTRUSTED}"),
            "start gemini there, and trust the folder under /permissions",
        ),
        None => survey.found.warnings.push(format!("it does not trust {here} yet, {UNTRUSTED}; say yes when it asks")),
    }
}

/// The level of the longest entry that covers `folder`.
fn trust_in<'a>(folder: &Path, folders: &'a Settings) -> Option<&'a str> {
    let covers = |path: &str, level: &str| {
        let path = Path::new(path);
        let covered = path.parent().filter(|_| level == "TRUST_PARENT").unwrap_or(path);
        folder.starts_with(covered.canonicalize().unwrap_or_else(|_| covered.to_owned()))
    };
    let entries = folders.root.as_object()?.iter().filter_map(|(path, level)| Some((path, level.as_str()?)));
    entries.filter(|(path, level)| covers(path, level)).max_by_key(|(path, _)| path.len()).map(|(_, level)| level)
}
