//! Canonical paths, interned so that equality is one comparison, and freed with their last user.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, LazyLock, Mutex, Weak};

use crate::{Error, ErrorCode, Result, locked};

const SHARDS: usize = 64;
const MAX_BYTES: usize = 4096;

/// An absolute path with `/` separators and no empty, `.` or `..` segment. Case is kept, and matters here;
/// a namespace takes each spelling of a file to one such path.
#[derive(Clone)]
pub struct VfsPath(Arc<Interned>);

struct Interned {
    text: Arc<str>,
    hash: u64,
}

/// A cache line of its own, so that threads on different shards do not slow each other.
#[derive(Default)]
#[repr(align(128))]
struct Shard(Mutex<HashMap<Arc<str>, Weak<Interned>>>);

static TABLE: LazyLock<(RandomState, [Shard; SHARDS])> =
    LazyLock::new(|| (RandomState::new(), std::array::from_fn(|_| Shard::default())));

fn shard_of(hash: u64) -> &'static Mutex<HashMap<Arc<str>, Weak<Interned>>> {
    &TABLE.1[hash as usize % SHARDS].0
}

impl Drop for Interned {
    fn drop(&mut self) {
        let mut shard = locked(shard_of(self.hash));
        // Another thread may already have interned the same text anew.
        if shard.get(&self.text).is_some_and(|entry| entry.strong_count() == 0) {
            shard.remove(&self.text);
            if shard.capacity() > 64 && shard.len() < shard.capacity() / 8 {
                shard.shrink_to_fit();
            }
        }
    }
}

impl VfsPath {
    pub(crate) fn new(path: &str) -> Result<Self> {
        canonicalise(path).map(|canonical| Self::intern(&canonical))
    }

    /// The one shared value for a path that is already canonical.
    pub(crate) fn intern(canonical: &str) -> Self {
        let hash = TABLE.0.hash_one(canonical);
        let mut shard = locked(shard_of(hash));
        Self(shard.get(canonical).and_then(Weak::upgrade).unwrap_or_else(|| {
            let interned = Arc::new(Interned { text: canonical.into(), hash });
            shard.insert(Arc::clone(&interned.text), Arc::downgrade(&interned));
            interned
        }))
    }

    /// The whole path, from its leading `/`.
    pub fn as_str(&self) -> &str {
        &self.0.text
    }

    /// The path without its leading `/`; empty for the root.
    pub fn relative(&self) -> &str {
        &self.as_str()[1..]
    }

    /// Whether this is `/`.
    pub fn is_root(&self) -> bool {
        self.relative().is_empty()
    }

    /// The last segment; empty for the root.
    pub fn name(&self) -> &str {
        self.as_str().rsplit('/').next().unwrap_or_default()
    }

    /// The folder above, unless this is the root.
    pub fn parent(&self) -> Option<Self> {
        ancestors(self.as_str()).next_back().map(Self::intern)
    }

    /// The entry at `names` below this path, as a listing or a search gave them.
    ///
    /// Names that canonicalising would change, such as one with a backslash, are `invalid_path`.
    pub fn join(&self, names: &str) -> Result<Self> {
        let joined = join(self.as_str(), names);
        match canonicalise(&joined)? {
            Cow::Borrowed(canonical) => Ok(Self::intern(canonical)),
            Cow::Owned(_) => Err(invalid(&joined, "has a name that no path can spell")),
        }
    }

    /// The rest of this path below `folder`: empty if they are equal, and `None` if it is elsewhere.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        below(self.as_str(), folder.as_str())
    }
}

pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    match path.strip_prefix(folder)? {
        rest if rest.is_empty() || folder == "/" => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

pub(crate) fn join(folder: &str, rest: &str) -> String {
    [folder, if rest.is_empty() || folder.is_empty() || folder.ends_with('/') { "" } else { "/" }, rest].concat()
}

/// The folders above a path, from the outermost down.
pub(crate) fn ancestors(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    let below_root = if path == "/" { "" } else { path };
    below_root.match_indices('/').map(|(slash, _)| &path[..slash.max(1)])
}

/// Puts a folder just before what it holds, as a walk does: `/` sorts before every other byte.
pub(crate) fn tree_order(a: &str, b: &str) -> std::cmp::Ordering {
    let common = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let next = |path: &str| path.as_bytes().get(common).map(|&byte| if byte == b'/' { 0 } else { byte });
    next(a).cmp(&next(b))
}

pub(crate) fn canonicalise(path: &str) -> Result<Cow<'_, str>> {
    if path.len() > MAX_BYTES {
        return Err(invalid(path, "is longer than 4,096 bytes"));
    } else if path.contains('\0') {
        return Err(invalid(path, "has a NUL character"));
    } else if !path.starts_with(['/', '\\']) {
        return Err(invalid(path, if path.is_empty() { "is empty" } else { "is relative" }));
    } else if path == "/" || (!path.contains('\\') && path[1..].split('/').all(|it| !matches!(it, "" | "." | ".."))) {
        return Ok(Cow::Borrowed(path));
    }
    let mut segments = Vec::new();
    for segment in path.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop().ok_or_else(|| invalid(path, "climbs above the root"))?),
            _ => segments.push(segment),
        }
    }
    Ok(Cow::Owned(format!("/{}", segments.join("/"))))
}

fn invalid(path: &str, why: &str) -> Error {
    let message = format!("the path {:?} {why}", &path[..path.floor_char_boundary(200)]);
    Error::new(ErrorCode::InvalidPath, message, "give an absolute path, such as /project/notes.md")
}

impl PartialEq for VfsPath {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for VfsPath {}

impl Hash for VfsPath {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl fmt::Display for VfsPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for VfsPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_path_is_one_value() {
        let path = VfsPath::new("/a/B c").unwrap();
        for spelling in ["//a/./B c/", "\\a\\B c", "/a/x/../B c"] {
            assert_eq!(VfsPath::new(spelling).unwrap(), path, "{spelling}");
        }
        assert_ne!(VfsPath::new("/a/b c").unwrap(), path);
        for refused in ["", "a", "./a", "/..", "/a/../..", "/a\0", &"/a".repeat(2049)] {
            assert_eq!(VfsPath::new(refused).unwrap_err().code(), ErrorCode::InvalidPath, "{refused}");
        }
        assert!(path.join("..").is_err() && path.join("x\\y").is_err());
    }

    #[test]
    fn a_path_is_freed_with_its_last_user() {
        let is_interned = |text: &str| locked(shard_of(TABLE.0.hash_one(text))).contains_key(text);
        let text = "/only/this/test";
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..5000).for_each(|_| assert_eq!(VfsPath::intern(text), VfsPath::intern(text))));
            }
        });
        assert!(!is_interned(text));
        let _path = VfsPath::intern(text);
        assert!(is_interned(text));
    }
}
