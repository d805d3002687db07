//! Turns a path pattern as written into the absolute patterns that it stands for.

use std::path::PathBuf;

use soulfs_rules::{Case, Pattern, Text, alternatives, escape_glob, split_fixed};

use crate::place::{Folder, NOTES, Project};

/// The folders that patterns start from.
pub(crate) struct Anchors {
    project: Folder,
    pub(crate) user_home: Option<Folder>,
    /// Each attached vault's name, and its folder.
    attached: Vec<(String, Folder)>,
}

impl Anchors {
    pub(crate) fn new(project: &Project) -> Self {
        let user_home = std::env::home_dir().filter(|home| home.is_absolute());
        Self { project: project.0.clone(), user_home: user_home.map(|home| Folder::at(&home)), attached: Vec::new() }
    }

    /// These, where a pattern for the notes of an attached vault also stands for their files.
    pub(crate) fn with_attached(self, attached: &[(String, PathBuf)]) -> Self {
        Self { attached: attached.iter().map(|(vault, folder)| (vault.clone(), Folder::at(folder))).collect(), ..self }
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
                for (vault, folder) in &self.attached {
                    let Some((fixed, rest)) = within_vault(vault, &prefix, rest, case) else { continue };
                    for prefix in folder.spellings(&fixed, follow) {
                        patterns.push(Pattern::glob(&prefix, rest, case)?);
                    }
                }
            }
        }
        Ok(patterns)
    }
}

/// What a pattern for notes' ids, given as its `fixed` start and its `rest`, says of the paths within `vault`.
fn within_vault<'a>(vault: &str, fixed: &str, mut rest: &'a str, case: Case) -> Option<(String, &'a str)> {
    let mut fixed_names = fixed.strip_prefix(NOTES)?.split('/').filter(|name| !name.is_empty());
    for name in vault.split('/') {
        let pattern = match fixed_names.next() {
            Some(fixed_name) => Pattern::glob("", &escape_glob(fixed_name), case),
            None if rest == "**" || rest.starts_with("**/") => break,
            None => {
                let (first, others) = rest.split_once('/').unwrap_or((rest, ""));
                rest = others;
                Pattern::glob("", first, case)
            }
        };
        if !pattern.ok()?.matches(&Text::new(name)) {
            return None;
        }
    }
    Some((Vec::from_iter(fixed_names).join("/"), rest))
}
