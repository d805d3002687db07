//! A project's name, and the folder of a soul's vault that holds its notes.
//!
//! A name is a host and at least two more parts, joined by `+`, as in `github.com+acme+shop`. That tells a project's folder
//! from any other that the owner keeps under `projects/`.

use std::fmt;
use std::str::FromStr;

use soulfs_vfs::{Error, ErrorCode, Glob, Result};

use crate::json::as_text;
use crate::soul::MEMORY_NOTE;
use crate::storage::Scope;
use crate::{NoteId, NoteStat, Vault, VaultName};

const PROJECTS: &str = "projects/";

/// The name of a project, which is the same in each of its clones.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProjectName(String);

impl ProjectName {
    /// The longest name.
    pub const BYTES: usize = 200;

    /// Stands in the place of a host in the name of a project that has no remote.
    pub const NO_HOST: &str = "local";

    /// Checks `name`.
    pub fn new(name: &str) -> Result<Self> {
        if is_project_name(name) {
            return Ok(Self(name.to_owned()));
        }
        let shown = &name[..name.floor_char_boundary(Self::BYTES)];
        let hint = "a project's name looks like github.com+acme+shop; `soulfs project` prints that of a folder";
        Err(Error::new(ErrorCode::InvalidConfig, format!("{shown:?} is not a project's name"), hint))
    }

    /// The project whose folder holds the note at `path`, if there is one.
    pub fn of_note(path: &str) -> Option<Self> {
        let (folder, _) = path.strip_prefix(PROJECTS)?.split_once('/')?;
        is_project_name(folder).then(|| Self(folder.to_owned()))
    }

    /// The whole name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name as people write it: `github.com/acme/shop`, or for a project without a remote, its folder's name.
    pub fn readable(&self) -> String {
        match self.0.split('+').collect::<Vec<_>>()[..] {
            [Self::NO_HOST, folder, _] => folder.to_owned(),
            ref parts => parts.join("/"),
        }
    }

    /// The path of its folder in a vault, ending in `/`.
    pub fn folder(&self) -> String {
        format!("{PROJECTS}{}/", self.0)
    }

    /// The note that loads at each start in this project.
    pub fn memory_note(&self, soul: &VaultName) -> Result<NoteId> {
        soul.note(&format!("{}{MEMORY_NOTE}", self.folder()))
    }
}

impl Vault {
    /// The projects in which `soul` has a memory.
    pub fn projects_of(&self, soul: &VaultName) -> Result<Vec<ProjectName>> {
        let memories = self.list_quickly(soul, &format!("{PROJECTS}*/{MEMORY_NOTE}"))?;
        Ok(memories.iter().filter_map(|note| ProjectName::of_note(note.id.path())).collect())
    }

    /// The notes that `soul` has in `project`.
    #[doc(hidden)]
    pub fn notes_of_project(&self, soul: &VaultName, project: &ProjectName) -> Result<Vec<NoteStat>> {
        self.list_quickly(soul, &format!("{}**", project.folder()))
    }

    /// Looks for hand edits only where `glob` matches, so its cost does not grow with the vault.
    fn list_quickly(&self, vault: &VaultName, glob: &str) -> Result<Vec<NoteStat>> {
        let scope = Scope { globs: vec![Glob::new(glob)?], ..Scope::default() };
        Self::list_in(&*self.fresh_snapshot(vault, &scope)?, vault, glob)
    }
}

fn is_project_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_allowed = |c: char| is_plain(c) || matches!(c, '.' | '_' | '-' | '+');
    let parts: Vec<_> = name.split('+').collect();
    let starts_with_host = parts[0].contains('.') || parts[0] == ProjectName::NO_HOST;
    let has_parts = starts_with_host && parts.len() >= 3 && !parts.contains(&"");
    name.len() <= ProjectName::BYTES && name.starts_with(is_plain) && has_parts && name.chars().all(is_allowed)
}

as_text!(ProjectName, { "type": "string", "pattern": "^(local|[a-z0-9][a-z0-9_-]*\\.[a-z0-9._-]*)(\\+[a-z0-9._-]+){2,}$", "examples": ["github.com+acme+shop"] });

impl FromStr for ProjectName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::new(name)
    }
}

impl fmt::Display for ProjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_with_a_projects_name_is_a_projects() {
        let named = |path| ProjectName::of_note(path).map(|name| name.to_string());
        assert_eq!(named("projects/github.com+acme+shop/a/b.md").as_deref(), Some("github.com+acme+shop"));
        for path in [
            "projects/shop/MEMORY.md",
            "projects/c++/notes.md",
            "projects/node.js+vite/a.md",
            "projects/a+b+c/a.md",
            "projects/a+b.md",
            "old/projects/a+b/c.md",
        ] {
            assert_eq!(named(path), None, "{path}");
        }
    }
}
