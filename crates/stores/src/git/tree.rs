//! Editing and comparing trees by note path, loading only the folders that are touched.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use gix_object::{Kind, TreeRefIter};
use soulfs_vfs::Result;

use super::{HASH, ObjectId, PackWriter, Repo, damaged};

/// Put before a name that git would take for one of its own. No note's name starts with a dot.
const ESCAPE: &str = ".soulfs-";

/// A tree's entries. A folder's name ends in `/`, which makes the map's order git's.
pub(super) type Entries = BTreeMap<String, ObjectId>;

pub(super) fn read_tree(repo: &Repo, id: Option<&ObjectId>) -> Result<Entries> {
    let Some(id) = id else { return Ok(Entries::new()) };
    let bytes = repo.read(id, Kind::Tree)?;
    let entries = TreeRefIter::from_bytes(&bytes, HASH).map(|entry| {
        let entry = entry.map_err(|_| damaged(format!("the tree {id} is malformed")))?;
        let name = String::from_utf8_lossy(entry.filename).into_owned();
        Ok((if entry.mode.is_tree() { name + "/" } else { name }, entry.oid.to_owned()))
    });
    entries.collect()
}

#[derive(Default)]
struct Folder {
    entries: Entries,
    open: HashMap<String, Folder>,
    changed: bool,
}

/// The working tree of a run of commits.
pub(crate) struct TreeEditor<'r> {
    repo: &'r Repo,
    root: Folder,
}

impl<'r> TreeEditor<'r> {
    pub(crate) fn new(repo: &'r Repo, commit: Option<&ObjectId>) -> Result<Self> {
        let tree = commit.map(|commit| repo.commit_links(commit)).transpose()?.map(|(tree, _)| tree);
        Ok(Self { repo, root: Folder { entries: read_tree(repo, tree.as_ref())?, ..Folder::default() } })
    }

    /// Makes `path` hold `blob`, or nothing, and says whether that changed anything.
    pub(crate) fn set(&mut self, path: &str, blob: Option<ObjectId>) -> Result<bool> {
        let (folders, name) = crate::disk::split_folder(path);
        let mut folder = &mut self.root;
        for name in folders.split_terminator('/') {
            folder.changed = true;
            let key = format!("{}/", escape(name));
            let stored = folder.entries.get(&key).copied();
            folder = match folder.open.entry(key) {
                std::collections::hash_map::Entry::Occupied(open) => open.into_mut(),
                std::collections::hash_map::Entry::Vacant(slot) => {
                    slot.insert(Folder { entries: read_tree(self.repo, stored.as_ref())?, ..Folder::default() })
                }
            };
        }
        folder.changed = true;
        let before = match blob {
            Some(blob) => folder.entries.insert(escape(name).into_owned(), blob),
            None => folder.entries.remove(&*escape(name)),
        };
        Ok(before != blob)
    }

    /// Writes the trees that changed, and gives the root's id.
    pub(crate) fn write(&mut self, pack: &mut PackWriter<'_>) -> Result<ObjectId> {
        match write_folder(&mut self.root, "", pack)? {
            Some(root) => Ok(root),
            None => pack.add_tree("", Vec::new()),
        }
    }
}

/// `None` for an empty folder, which git does not keep.
fn write_folder(folder: &mut Folder, path: &str, pack: &mut PackWriter<'_>) -> Result<Option<ObjectId>> {
    for (key, child) in folder.open.iter_mut().filter(|(_, child)| child.changed) {
        match write_folder(child, &format!("{path}{key}"), pack)? {
            Some(id) => folder.entries.insert(key.clone(), id),
            None => folder.entries.remove(key),
        };
    }
    folder.changed = false;
    let mut bytes = Vec::with_capacity(folder.entries.len() * 64);
    for (key, id) in &folder.entries {
        let (mode, name) = key.strip_suffix('/').map_or(("100644 ", &**key), |name| ("40000 ", name));
        for part in [mode.as_bytes(), name.as_bytes(), b"\0", id.as_bytes()] {
            bytes.extend_from_slice(part);
        }
    }
    (!bytes.is_empty()).then(|| pack.add_tree(path, bytes)).transpose()
}

/// Adds to `changes` each path below `prefix` that differs between two trees, with its new blob.
pub(super) fn diff(
    repo: &Repo,
    prefix: &str,
    [old, new]: [Option<&ObjectId>; 2],
    changes: &mut BTreeMap<String, Option<ObjectId>>,
) -> Result<()> {
    let (old, new) = (read_tree(repo, old)?, read_tree(repo, new)?);
    let removed = old.keys().filter(|key| !new.contains_key(*key));
    for key in removed.chain(new.iter().filter(|(key, id)| old.get(*key) != Some(id)).map(|(key, _)| key)) {
        let path = format!("{prefix}{}", key.strip_prefix(ESCAPE).unwrap_or(key));
        if key.ends_with('/') {
            diff(repo, &path, [old.get(key), new.get(key)], changes)?;
        } else {
            changes.insert(path, new.get(key).copied());
        }
    }
    Ok(())
}

/// The blob at `path` in a tree.
pub(super) fn find(repo: &Repo, tree: ObjectId, path: &str) -> Result<Option<ObjectId>> {
    path.split_inclusive('/').try_fold(Some(tree), |tree, key| {
        let key = key.strip_suffix('/').map_or_else(|| escape(key), |name| format!("{}/", escape(name)).into());
        Ok(read_tree(repo, tree.as_ref())?.get(&*key).copied())
    })
}

/// `git fsck` refuses names that NTFS or HFS+ would take for `.git` or `.gitmodules`, such as `git~1`.
fn escape(name: &str) -> Cow<'_, str> {
    let short = name.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']);
    let ntfs_alias = short.to_ascii_lowercase().rsplit_once('~').is_some_and(|(stem, digits)| {
        // The second kind is the short name that NTFS makes from a hash, once the first is taken.
        let is_hashed = short.len() == 8 && ["gi7eba", "gi7d29"].iter().any(|hashed| hashed.starts_with(stem));
        (["git", "gitmod", "gitatt"].contains(&stem) || is_hashed) && digits.parse::<u32>().is_ok()
    });
    let hfs_ignores =
        |c| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let hfs_alias = name.trim_start_matches(hfs_ignores).starts_with('.');
    if ntfs_alias || hfs_alias { format!("{ESCAPE}{name}").into() } else { name.into() }
}
