//! The settings of pi that shut soulfs out.

use std::path::Path;

use soulfs_door::vfs::Glob;

use super::{HOOKS, REMOVE, Settings, Survey, TOOLS};
use crate::config::portable::expanded;

pub(super) fn check(survey: &mut Survey<'_>) {
    for settings in &survey.all_settings([]) {
        if settings.file == survey.user.settings && leaves_out(settings, &survey.user.hooks) {
            survey.report_setting(settings, "extensions", HOOKS, REMOVE);
        }
        survey.check_switch(settings, "extensions", "-builtin:mcp", TOOLS);
        survey.check_switch(settings, "mcpServers.soulfs.enabled", false, TOOLS);
        survey.check_switch(settings, "mcpServers.soulfs.exposure", "hidden", TOOLS);
    }
}

/// In `extensions`, `!GLOB` leaves files out, `+PATH` takes one back, and `-PATH` leaves one out whatever else is said.
fn leaves_out(settings: &Settings, extension: &Path) -> bool {
    let marked = |mark| settings.texts("extensions").filter_map(move |entry| entry.strip_prefix::<char>(mark));
    let folder = settings.file.parent().unwrap_or(extension);
    let is_named = |path: &str| folder.join(expanded(path)) == extension;
    let spellings = [extension.strip_prefix(folder).ok(), extension.file_name().map(Path::new), Some(extension)];
    let is_matched = |pattern: &str| {
        let Ok(glob) = Glob::new(expanded(pattern).to_string_lossy().trim_start_matches('/')) else { return false };
        spellings.iter().flatten().any(|path| glob.matches(path.to_string_lossy().trim_start_matches('/')))
    };
    marked('-').any(is_named) || (marked('!').any(is_matched) && !marked('+').any(is_named))
}
