//! The settings of Codex that shut soulfs out.

use serde_json::json;

use super::{HOOKS, Survey, TOOLS};
use crate::config::codex_trust;

const FEATURES: [&str; 2] = ["features.hooks", "features.codex_hooks"];

pub(super) fn check(survey: &mut Survey<'_>) {
    let [defaults, managed, requirements] =
        ["config.toml", "managed_config.toml", "requirements.toml"].map(|it| survey.system.join("etc/codex").join(it));
    for settings in &survey.all_settings([managed, requirements.clone()]) {
        for feature in FEATURES {
            survey.check_switch(settings, feature, false, HOOKS);
        }
        survey.check_switch(settings, "mcp_servers.soulfs.enabled", false, TOOLS);
        survey.check_switch(settings, "mcp_servers.soulfs.enabled_tools", json!([]), TOOLS);
    }

    let (defaults, user) = (survey.read(defaults), survey.read(survey.user.settings.clone()));
    for feature in FEATURES.into_iter().filter(|feature| user.get(feature).is_null()) {
        survey.check_switch(&defaults, feature, false, HOOKS);
    }
    let requirements = survey.read(requirements);
    survey.check_switch(&requirements, "allow_managed_hooks_only", true, HOOKS);
    if requirements.get("mcp_servers").is_object() && requirements.get("mcp_servers.soulfs").is_null() {
        survey.report_setting(&requirements, "mcp_servers", TOOLS, "have your administrator add soulfs to it");
    }

    let hooks = survey.read(survey.user.hooks.clone());
    let skipped = codex_trust::skipped_events(&hooks.file, &hooks.root, &user.root);
    if !skipped.is_empty() {
        survey.report(
            format_args!("Codex skips hooks that you have not trusted: {}", skipped.join(", ")),
            "start codex, type /hooks and trust soulfs's; `soulfs doctor` then checks it",
        );
    }
}
