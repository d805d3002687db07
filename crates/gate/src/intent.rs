//! What a gate says that a call is about to do.

use soulfs_rules::Surface;

use crate::resolver::AccessPath;

pub(crate) enum AccessIntent {
    /// A tool's name or a simple command: as typed, and then the forms that `deny` and `ask` see through to.
    Tool {
        surface: Surface,
        forms: Vec<String>,
    },
    Path {
        path: AccessPath,
        access: Access,
        reach: Reach,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    /// Its name and metadata are seen. That is never worth a question.
    Look,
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
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reach {
    Itself,
    /// What lies below it is concerned too, but needs no look: only names are seen, or each entry is judged in turn.
    Below,
    /// The files below it that pass the filter.
    Files(Box<Filter>),
}

/// Which files a recursive command reaches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Filter {
    /// Globs for a file's name, of which one must match if there are any.
    pub(crate) only_names: Vec<String>,
    pub(crate) skip_names: Vec<String>,
    pub(crate) skip_folders: Vec<String>,
    /// As `rg -g` takes them.
    pub(crate) globs: Vec<String>,
    /// As `rg -t` takes them.
    pub(crate) types: Vec<String>,
    pub(crate) skips_hidden: bool,
    pub(crate) skips_ignored: bool,
    pub(crate) skips_tracked: bool,
    pub(crate) follows_links: bool,
    pub(crate) max_depth: Option<usize>,
    /// A folder with one of the wanted names counts with all that it holds.
    pub(crate) takes_whole_folders: bool,
    /// It takes only folders or links.
    pub(crate) skips_files: bool,
    pub(crate) only_empty: bool,
    /// A word that each file has in it, as after `grep -l`.
    pub(crate) holding: Option<String>,
    /// Only modes or owners change.
    pub(crate) keeps_contents: bool,
}
