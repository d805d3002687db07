//! Turns a path pattern as written into the absolute patterns that it stands for.

use soulfs_rules::{Case, Pattern, alternatives, split_fixed};

use crate::place::{Folder, NOTES, Project};

/// The folders that patterns start from.
pub(crate) struct Anchors {
    project: Folder,
    pub(crate) user_home: Option<Folder>,
}

impl Anchors {
    pub(crate) fn new(project: &Project) -> Self {
        let user_home = std::env::home_dir().filter(|home| home.is_absolute());
        Self { project: project.0.clone(), user_home: user_home.map(|home| Folder::at(&home)) }
    }

    /// A pattern that `tightens` errs towards matching: it ignores case and Unicode form, follows every link in its
    /// fixed prefix, and with no wildcard covers what lies below too. Any other follows no link that the project holds,
    /// since that would lend its allowance to wherever the link leads.
    pub(crate) fn patterns(&self, written: &str, tightens: bool) -> Result<Vec<Pattern>, &'static str> {
        let (mut patterns, case) = (Vec::new(), if tightens { Case::Folded } else { Case::Exact });
        for mut glob in alternatives(&written.replacen("${HOME}", "$HOME", 1))? {
            if glob.ends_with('/') {
                glob.push_str("**");
            }
            let (fixed, rest) = split_fixed(&glob);
            if rest.split('/').any(|name| name == "." || name == "..") {
                return Err("it has `.` or `..` after a wildcard");
            }
            let follow = tightens || !rest.is_empty();
            let rest = if rest.is_empty() && tightens { "**" } else { rest };
            let from_home = ["~", "$HOME"].iter().find_map(|start| fixed.strip_prefix(start));
            let prefixes = match from_home.filter(|below| below.is_empty() || below.starts_with('/')) {
                Some(below) => {
                    let home = self.user_home.as_ref().ok_or("this user has no home folder")?;
                    home.spellings(below.trim_start_matches('/'), follow)
                }
                None if fixed.starts_with(['~', '$']) => return Err("only `~/` and `$HOME/` are expanded"),
                None if fixed == NOTES && rest.starts_with("*/") => vec![format!("{NOTES}guest-souls"), fixed],
                None if fixed.starts_with(NOTES) => vec![fixed],
                None if fixed.contains(":/") => return Err("a note's id starts with soul://"),
                None if fixed.starts_with('/') => Folder::root().spellings(&fixed, follow),
                None if fixed.is_empty() && (rest == "**" || rest.starts_with("**/")) => vec![fixed],
                None => self.project.spellings(&fixed, tightens),
            };
            for prefix in prefixes {
                patterns.push(Pattern::glob(&prefix, rest, case)?);
            }
        }
        Ok(patterns)
    }
}
