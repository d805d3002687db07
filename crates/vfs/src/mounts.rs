//! The mount table: which backend serves a path. The longest prefix wins, by whole segments.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use crate::backend::Vfs;
use crate::path::{self, canonicalise};
use crate::{Error, ErrorCode, Result, VfsPath};

#[derive(Clone)]
pub(crate) struct Mount {
    pub(crate) prefix: VfsPath,
    pub(crate) backend: Arc<dyn Vfs>,
    pub(crate) read_only: bool,
    /// Whether it is a staged view's memory, which is dropped with the view.
    pub(crate) is_scratch: bool,
}

impl Mount {
    /// Whether it shows a folder of the host under that folder's own path.
    pub(crate) fn is_at_host_path(&self) -> bool {
        self.backend.host_root() == Some(Path::new(self.prefix.as_str()))
    }
}

/// A URL scheme whose rest is a path below `folder`.
#[derive(Clone)]
pub(crate) struct Scheme {
    pub(crate) name: String,
    pub(crate) folder: VfsPath,
    pub(crate) validate: fn(&str) -> Result<()>,
}

#[derive(Clone, Default)]
pub(crate) struct Mounts {
    /// Longest prefix first.
    pub(crate) table: Vec<Mount>,
    /// Other spellings of mount points, each with the real one.
    pub(crate) aliases: Vec<(VfsPath, VfsPath)>,
    pub(crate) schemes: Vec<Scheme>,
}

impl Mounts {
    pub(crate) fn add(&mut self, mount: Mount) -> Result<()> {
        if self.table.iter().any(|other| other.prefix == mount.prefix) {
            return Err(
                Error::new(ErrorCode::AlreadyExists, "it is mounted twice", "mount it once").about(&mount.prefix)
            );
        }
        let position = self.table.partition_point(|other| other.prefix.as_str().len() >= mount.prefix.as_str().len());
        self.table.insert(position, mount);
        Ok(())
    }

    /// The canonical path for what a caller typed. A URL is validated first, and so is never repaired.
    pub(crate) fn parse<'a>(&self, typed: &'a str) -> Result<Cow<'a, str>> {
        for scheme in &self.schemes {
            if let Some(rest) = typed.strip_prefix(&scheme.name) {
                (scheme.validate)(typed)?;
                return canonicalise(&path::join(scheme.folder.as_str(), rest)).map(|it| it.into_owned().into());
            }
        }
        canonicalise(typed)
    }

    /// A path as replies show it.
    pub(crate) fn display(&self, canonical: String) -> String {
        let shown =
            |scheme: &Scheme| Some(format!("{}{}", scheme.name, path::below(&canonical, scheme.folder.as_str())?));
        self.schemes.iter().find_map(shown).unwrap_or(canonical)
    }

    pub(crate) fn unalias(&self, path: &VfsPath) -> Result<VfsPath> {
        let real = |(alias, real): &(VfsPath, VfsPath)| Some(real.join(path.below(alias)?));
        self.aliases.iter().find_map(real).unwrap_or_else(|| Ok(path.clone()))
    }

    /// The mount's index, and the path as its backend sees it.
    pub(crate) fn route(&self, path: &VfsPath) -> Option<(usize, VfsPath)> {
        self.table.iter().enumerate().find_map(|(index, mount)| {
            let rest = path.below(&mount.prefix)?;
            let inner = if rest.is_empty() { "/" } else { &path.as_str()[path.as_str().len() - rest.len() - 1..] };
            Some((index, VfsPath::intern(inner)))
        })
    }

    /// The path at which a place on the host is mounted.
    pub(crate) fn locate(&self, host: &Path) -> Option<Result<VfsPath>> {
        let rest = |mount: &Mount| host.strip_prefix(mount.backend.host_root()?).ok()?.to_str();
        let by_name = self.table.iter().filter_map(|it| Some((it, rest(it)?))).min_by_key(|(_, rest)| rest.len());
        match by_name {
            Some((mount, rest)) => Some(mount.prefix.join(rest)),
            None => self.nearest(host, false, |_| true).map(|(mount, rest)| mount.prefix.join(&rest)),
        }
    }

    /// The innermost mount that `counts` and holds `host`, by whatever way that leads there, with the path below it.
    pub(crate) fn nearest(&self, host: &Path, follow: bool, counts: fn(&Mount) -> bool) -> Option<(&Mount, String)> {
        let candidates = self.table.iter().filter(|mount| counts(mount));
        let holders = candidates.filter_map(|mount| Some((mount, mount.backend.locate(host, follow)?)));
        holders.min_by_key(|(mount, rest)| (rest.len(), !mount.read_only))
    }

    /// The mounts strictly below `folder`, each with its index and its path from there.
    pub(crate) fn below<'a>(&'a self, folder: &'a VfsPath) -> impl Iterator<Item = (usize, &'a str)> {
        let rests =
            self.table.iter().enumerate().filter_map(|(index, mount)| Some((index, mount.prefix.below(folder)?)));
        rests.filter(|(_, rest)| !rest.is_empty())
    }

    pub(crate) fn outside(&self, why: &str) -> Error {
        let mut mounted: Vec<String> = self.table.iter().map(|mount| self.display(mount.prefix.to_string())).collect();
        mounted.sort();
        let hint = if mounted.is_empty() {
            "nothing is mounted".into()
        } else {
            format!("stay within {}", mounted.join(", "))
        };
        Error::new(ErrorCode::Denied, format!("access denied: {why} outside allowed directories"), hint)
    }
}
