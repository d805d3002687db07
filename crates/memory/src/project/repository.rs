//! A git repository's folder and its remote, read from its files. No program is started.

use std::fs;
use std::path::{Path, PathBuf};

use gix_config::file::{Metadata, includes, init};
use gix_config::{File as GitConfig, Source};
use soulfs_gate::git_folder;
use soulfs_vfs::{Error, ErrorCode, Result};

use super::real;
use super::remote::Remote;

/// The remotes that stand for a project, the best first. Failing these, it is the first on another machine.
const USUAL_REMOTES: [&str; 2] = ["origin", "upstream"];

pub(super) struct Repository {
    /// The `.git` that all its worktrees share, or a bare repository.
    common: PathBuf,
}

impl Repository {
    /// The repository of which `root` is a work tree, if it is one.
    pub(super) fn of_work_tree(root: &Path) -> Option<Self> {
        let own = git_folder(root).filter(|git| git.exists())?;
        let pointer = fs::read_to_string(own.join("commondir")).unwrap_or_default();
        Some(Self { common: real(&own.join(pointer.trim())) })
    }

    /// The repository that a remote's path names: a work tree, its `.git` or a bare one. It need not exist any more.
    pub(super) fn at(path: &Path) -> Self {
        Self::of_work_tree(path).unwrap_or_else(|| Self { common: path.to_owned() })
    }

    /// Its main work tree, or where it has none, its own folder.
    pub(super) fn folder(&self) -> PathBuf {
        let work_tree = self.common.parent().filter(|_| self.common.ends_with(".git"));
        work_tree.unwrap_or(&self.common).to_owned()
    }

    /// The remote that says which project it is.
    pub(super) fn remote(&self, user_home: Option<&Path>) -> Result<Option<Remote>> {
        let own_config = read_config(vec![self.common.join("config")], user_home)?;
        let mut urls = values_by_subsection(&own_config, "remote", "url");
        urls.retain(|(_, url)| !url.is_empty());
        let url_of = |wanted: &&str| urls.iter().find(|(name, _)| name == wanted);
        // A folder that is only fetched from, such as a template, is another project.
        let is_hosted = |(_, url): &&(String, String)| matches!(Remote::parse(url, None), Remote::Hosted(_));
        let chosen = USUAL_REMOTES.iter().find_map(url_of).or_else(|| urls.iter().find(is_hosted));
        let Some((_, url)) = chosen else { return Ok(None) };

        let users_files =
            user_home.into_iter().flat_map(|home| [".config/git/config", ".gitconfig"].map(|it| home.join(it)));
        let users_config = read_config(users_files.collect(), user_home)?;
        let shorthands = [&users_config, &own_config].map(|config| values_by_subsection(config, "url", "insteadOf"));
        Ok(Some(Remote::parse(&without_shorthand(url, &shorthands.concat()), user_home)))
    }
}

/// Spells out a shorthand such as `gh:` that the config gives by `insteadOf`.
///
/// A whole URL stays as it is: a rule that sends it to a mirror holds on this machine alone.
fn without_shorthand(url: &str, shorthands: &[(String, String)]) -> String {
    let is_whole = |start: &str| start.contains('.') && (start.contains("://") || start.contains('@'));
    let fitting = shorthands.iter().filter(|(_, short)| url.starts_with(short.as_str()) && !is_whole(short));
    match fitting.max_by_key(|(_, short)| short.len()) {
        Some((in_full, short)) => format!("{in_full}{}", &url[short.len()..]),
        None => url.to_owned(),
    }
}

/// Those of `files` that exist, with what they include.
fn read_config(mut files: Vec<PathBuf>, user_home: Option<&Path>) -> Result<GitConfig> {
    files.retain(|file| file.is_file());
    let options =
        init::Options { includes: includes::Options::follow_without_conditional(user_home), ..Default::default() };
    let sources = files.iter().map(|file| Metadata::from(Source::Local).at(file));
    GitConfig::from_paths_metadata(sources, options).map(Option::unwrap_or_default).map_err(|_| {
        // The cause may quote a line with a password.
        let names: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
        let message = format!("cannot tell which project this is, since {} cannot be read", names.join(" or "));
        Error::new(ErrorCode::InvalidConfig, message, "`git config --list` there names the mistake")
    })
}

/// Each value of `key` in a section such as `[remote "origin"]`, after the name of its subsection.
fn values_by_subsection(config: &GitConfig, section: &str, key: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for section in config.sections_by_name(section).into_iter().flatten() {
        let name = section.header().subsection_name().unwrap_or_default().to_string();
        found.extend(section.values(key).iter().map(|value| (name.clone(), value.to_string())));
    }
    found
}
