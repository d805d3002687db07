//! [`AccessPath`], and the one function that turns it into strings. Its fields are private to this file.

use std::path::Path;

use crate::place::{NOTES, fold_dots, follow_links, text};

/// A path's spellings. It can be made anywhere, and neither shown nor taken apart:
///
/// ```
/// let path = soulfs_gate::AccessPath::new("/etc/../etc/hosts");
/// ```
///
/// ```compile_fail
/// let path = soulfs_gate::AccessPath::new("/etc/../etc/hosts");
/// let _ = path.canonical;
/// ```
///
/// ```compile_fail
/// let path = soulfs_gate::AccessPath::new("/etc/../etc/hosts");
/// let _ = format!("{path:?}");
/// ```
pub struct AccessPath {
    lexical: String,
    canonical: String,
}

impl AccessPath {
    /// An absolute path, or a note's id.
    pub fn new(path: &str) -> Self {
        match path.strip_prefix(NOTES) {
            Some(id) => Self::as_named(format!("{NOTES}{}", &fold_dots(id)[1..])),
            None => Self { lexical: fold_dots(path), canonical: text(&follow_links(Path::new("/"), Path::new(path))) },
        }
    }

    /// The entry itself, for what does not follow a link at the path's end.
    pub(crate) fn entry(path: &str) -> Self {
        match path.rsplit_once('/') {
            Some((folder, name)) if !path.starts_with(NOTES) && !matches!(name, "" | "." | "..") => {
                let canonical = follow_links(Path::new("/"), Path::new(folder)).join(name);
                Self { lexical: fold_dots(path), canonical: text(&canonical) }
            }
            _ => Self::new(path),
        }
    }

    /// A path that is already canonical, or whose links are judged in turn.
    pub(crate) fn as_named(path: String) -> Self {
        Self { lexical: path, canonical: String::new() }
    }

    /// Its spellings, of which the last is where it really is.
    pub(super) fn into_spellings(self) -> Vec<String> {
        let is_same = self.canonical.is_empty() || self.canonical == self.lexical;
        if is_same { vec![self.lexical] } else { vec![self.lexical, self.canonical] }
    }
}
