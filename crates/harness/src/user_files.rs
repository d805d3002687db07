//! The files of every harness that the default rules must know.

use std::path::Path;

use soulfs_rules::escape_glob;

use crate::description::Harness;

/// Each as an absolute glob, or as one that starts with `**/` and holds in any project.
#[derive(Default)]
pub struct HarnessFiles {
    /// They hold a login.
    pub logins: Vec<String>,
    /// They are loaded into each of the user's conversations.
    pub instructions: Vec<String>,
    /// A harness has its agent rewrite them as a matter of course.
    pub scratch: Vec<String>,
}

impl HarnessFiles {
    /// Those of the user who runs this.
    pub fn of_this_user() -> Self {
        let mut files = Self::default();
        let Some(user_home) = std::env::home_dir() else { return files };
        for Harness { config, .. } in Harness::ALL {
            let settings = (config.user_files)(&user_home).settings;
            let folder = escape_glob(&settings.parent().unwrap_or(Path::new("/")).to_string_lossy());
            let absolute = |glob: &&str| match glob.strip_prefix("~/") {
                Some(rest) => format!("{}/{rest}", escape_glob(&user_home.to_string_lossy())),
                None if glob.starts_with("**/") => (*glob).to_owned(),
                None => format!("{folder}/{glob}"),
            };
            let placed = |globs: &'static [&str]| globs.iter().map(absolute);
            files.logins.extend(placed(config.logins));
            files.instructions.extend(placed(config.instructions));
            files.scratch.extend(placed(config.scratch));
        }
        files
    }
}
