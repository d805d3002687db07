//! What a gate says that a call is about to do.

use soulfs_rules::Surface;

use crate::resolver::AccessPath;

/// What is about to be done to a path.
pub(crate) struct AccessIntent {
    pub(crate) path: AccessPath,
    pub(crate) access: Access,
    pub(crate) reach: Reach,
}

impl AccessIntent {
    /// `path` is absolute, or a note's id. A removal does not follow a link at its end.
    pub(crate) fn new(path: &str, access: Access, reach: Reach) -> Self {
        let path = if access == Access::Remove { AccessPath::entry(path) } else { AccessPath::new(path) };
        Self { path, access, reach }
    }
}

/// What is done to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    /// Its name and metadata are seen. That is never worth a question.
    Look,
    /// The same, by a command on the host. No rule about a file's text bears on that.
    Name,
    Read,
    Write,
    Remove,
    Mkdir,
    /// It is given to something unknown, and may not be a path at all.
    Mention,
    /// It occurs in a program's text, or a command runs in it. Only soulfs's own files matter.
    Near,
}

impl Access {
    pub(crate) fn is_change(self) -> bool {
        matches!(self, Self::Write | Self::Remove | Self::Mkdir)
    }

    /// Which rules speak of it.
    pub(crate) fn surface(self) -> Surface {
        if self.is_change() { Surface::Write } else { Surface::Read }
    }
}

/// How far below a path that goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reach {
    Itself,
    /// All that lies below it is concerned too, and needs no look.
    Below,
    /// The names of what lies below it and passes the filter. Only soulfs's own files matter.
    Names(Box<Filter>),
    /// The files below it that pass the filter.
    Files(Box<Filter>),
}

impl Reach {
    pub(crate) fn filter(&self) -> Option<&Filter> {
        match self {
            Self::Itself | Self::Below => None,
            Self::Names(filter) | Self::Files(filter) => Some(filter),
        }
    }

    /// What is left of it in a folder `depth` levels further down, or a little more. `None` if it stops above that.
    pub(crate) fn at_depth(&self, depth: usize) -> Option<Self> {
        let mut reach = self.clone();
        if let Self::Names(filter) | Self::Files(filter) = &mut reach {
            if filter.inside.is_some() {
                **filter = Filter::default();
            }
            if let Some(max_depth) = filter.max_depth {
                filter.max_depth = Some(max_depth.checked_sub(depth)?);
            }
            filter.skip_file_paths.clear();
            filter.skip_folder_paths.clear();
        }
        Some(reach)
    }
}

/// Which files a recursive command reaches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Filter {
    /// Globs for a file's name, of which one must match if there are any.
    pub(crate) only_names: Vec<String>,
    /// The same for its absolute path.
    pub(crate) only_paths: Vec<String>,
    /// Globs for the name of a file, and of a folder that is not entered.
    pub(crate) skip_names: Vec<String>,
    pub(crate) skip_folders: Vec<String>,
    /// The same for a path that starts with `typed_start`.
    pub(crate) skip_file_paths: Vec<String>,
    pub(crate) skip_folder_paths: Vec<String>,
    /// What the command calls the folder where it starts.
    pub(crate) typed_start: String,
    /// As `rg -g` takes them.
    pub(crate) globs: Vec<String>,
    /// The folder that those start from, if it is known.
    pub(crate) runs_in: Option<String>,
    /// As `rg -t` takes them.
    pub(crate) types: Vec<String>,
    pub(crate) skips_hidden: bool,
    pub(crate) skips_ignored: bool,
    pub(crate) skips_tracked: bool,
    pub(crate) follows_links: bool,
    pub(crate) max_depth: Option<usize>,
    /// What is reached within each folder that passes, as by the `rm -r` in `find -exec rm -r`.
    pub(crate) inside: Option<Box<Filter>>,
    /// It takes only folders or links.
    pub(crate) skips_files: bool,
    /// It enters folders, but takes none.
    pub(crate) skips_folders: bool,
    /// It does not take the folder where it starts.
    pub(crate) skips_start: bool,
    pub(crate) only_empty: bool,
    /// In bytes.
    pub(crate) larger_than: Option<u64>,
    /// A word that each file has in it, as after `grep -l`.
    pub(crate) holding: Option<String>,
    /// Only modes or owners change.
    pub(crate) keeps_contents: bool,
    /// The files come from the repository around the folder. The rest of the filter holds if git cannot tell.
    pub(crate) git: Option<GitView>,
}

impl Filter {
    pub(crate) fn leaves_nothing_out(&self) -> bool {
        let Self { follows_links, keeps_contents, skips_start, .. } = *self;
        let typed_start = self.typed_start.clone();
        *self == Self { typed_start, follows_links, keeps_contents, skips_start, ..Self::default() }
    }

    /// Leaves out the files and the folders with such a name.
    pub(crate) fn skip_name(&mut self, glob: &str) {
        self.skip_names.push(glob.to_owned());
        self.skip_folders.push(glob.to_owned());
    }

    /// Leaves out what `find ! -path` does. Only a final `*` covers what a folder holds.
    pub(crate) fn skip_path(&mut self, pattern: &str) {
        let glob = Self::across_folders(pattern);
        if pattern.ends_with('*') {
            self.skip_folder_paths.push(glob.clone());
        }
        self.skip_file_paths.push(glob);
    }

    /// A glob for most of what `pattern` matches where `*` takes slashes too, and for nothing else.
    pub(crate) fn across_folders(pattern: &str) -> String {
        match pattern.strip_prefix("*/") {
            Some(rest) => format!("**/{rest}"),
            None if pattern.starts_with('*') => format!("**/{pattern}"),
            None => pattern.to_owned(),
        }
    }
}

/// What a git command shows of its repository.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GitView {
    pub(crate) versions: Vec<Versions>,
    /// As git takes them after `--`.
    pub(crate) pathspecs: Vec<String>,
}

/// A set of files that git knows. Each list holds revisions, and options that choose among commits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Versions {
    Tracked,
    /// Those of a revision.
    Tree(String),
    /// Those that differ from the index.
    Unstaged,
    /// Those in which the index differs from a revision, or else from `HEAD`.
    Staged(Option<String>),
    /// Those in which two commits differ.
    Between(Vec<String>),
    /// Those that the commits of `git show` change.
    Shown(Vec<String>),
    /// Those that the commits of `git log` change.
    Logged(Vec<String>),
}
