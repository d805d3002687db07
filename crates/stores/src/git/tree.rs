//! Editing and comparing trees by note path, loading only the folders that are touched.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ffi::CStr;

use gix_object::{Kind, TreeRefIter};
use soulfs_vfs::Result;

use super::{HASH, ObjectId, PackWriter, Repo, damaged};
use crate::patch;

/// Put before a name that git would take for one of its own. No note's name starts with a dot.
const ESCAPE: &str = ".soulfs-";

/// A tree's entries. A folder's name ends in `/`, which makes the map's order git's.
pub(super) type TreeEntries = BTreeMap<String, ObjectId>;

pub(super) fn read_tree(repo: &Repo, id: Option<&ObjectId>) -> Result<TreeEntries> {
    parse_entries(&tree_bytes(repo, id)?)
}

/// A tree's bytes. No tree counts as an empty one.
fn tree_bytes(repo: &Repo, id: Option<&ObjectId>) -> Result<Vec<u8>> {
    id.map_or(Ok(Vec::new()), |id| repo.read(id, Kind::Tree))
}

fn parse_entries(bytes: &[u8]) -> Result<TreeEntries> {
    let entries = TreeRefIter::from_bytes(bytes, HASH).map(|entry| {
        let entry = entry.map_err(|_| damaged("a tree is malformed"))?;
        let name = String::from_utf8_lossy(entry.filename).into_owned();
        Ok((if entry.mode.is_tree() { name + "/" } else { name }, entry.oid.to_owned()))
    });
    entries.collect()
}

/// The length of the first entry in a tree's bytes: a mode and a name, a NUL, and an id.
fn entry_length(bytes: &[u8]) -> Option<usize> {
    let length = CStr::from_bytes_until_nul(bytes).ok()?.count_bytes() + 1 + HASH.len_in_bytes();
    (length <= bytes.len()).then_some(length)
}

/// The bytes of two trees without the entries that they share at their start and at their end.
///
/// A commit changes few entries of a large folder, and parsing them all would be most of the work of reading it.
fn differing_parts<'a>(old: &'a [u8], new: &'a [u8]) -> [&'a [u8]; 2] {
    let (same, mut start) = (patch::common_prefix(old, new), 0);
    while let Some(length) = entry_length(&old[start..same]) {
        start += length;
    }
    let [old, new] = [&old[start..], &new[start..]];
    let same = patch::common_suffix(old, new);
    // What is left of each after some whole entries, until that is one and the same.
    let [mut old_rest, mut new_rest] = [old, new];
    while old_rest.len() != new_rest.len() || old_rest.len() > same {
        let longer = if old_rest.len() > new_rest.len() { &mut old_rest } else { &mut new_rest };
        *longer = entry_length(longer).map_or(&[], |length| &longer[length..]);
    }
    [&old[..old.len() - old_rest.len()], &new[..new.len() - new_rest.len()]]
}

/// A tree that is being edited.
struct OpenTree {
    entries: TreeEntries,
    /// Those of its folders that have been read.
    open: HashMap<String, OpenTree>,
    changed: bool,
}

impl OpenTree {
    fn read(repo: &Repo, id: Option<&ObjectId>) -> Result<Self> {
        Ok(Self { entries: read_tree(repo, id)?, open: HashMap::new(), changed: false })
    }
}

/// The working tree of a run of commits.
pub(crate) struct TreeEditor<'r> {
    repo: &'r Repo,
    root: OpenTree,
}

impl<'r> TreeEditor<'r> {
    pub(crate) fn new(repo: &'r Repo, commit: Option<&ObjectId>) -> Result<Self> {
        let tree = commit.map(|commit| repo.commit_links(commit)).transpose()?.map(|(tree, _)| tree);
        Ok(Self { repo, root: OpenTree::read(repo, tree.as_ref())? })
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
                Entry::Occupied(open) => open.into_mut(),
                Entry::Vacant(slot) => slot.insert(OpenTree::read(self.repo, stored.as_ref())?),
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

/// Writes a tree and those below it that changed, and gives its id. `None` for an empty folder, which git does not
/// keep.
fn write_folder(folder: &mut OpenTree, path: &str, pack: &mut PackWriter<'_>) -> Result<Option<ObjectId>> {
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

/// The last tree that was read for each folder, by its path. The next commit to change that folder is compared with it.
pub(super) type LastTrees = HashMap<String, (ObjectId, Vec<u8>)>;

/// Adds to `changes` each path below `prefix` that differs between two trees, with its new blob.
pub(super) fn diff(
    repo: &Repo,
    last_trees: &mut LastTrees,
    prefix: &str,
    [old_id, new_id]: [Option<&ObjectId>; 2],
    changes: &mut BTreeMap<String, Option<ObjectId>>,
) -> Result<()> {
    let old_bytes = match last_trees.remove(prefix) {
        Some((id, bytes)) if Some(&id) == old_id => bytes,
        _ => tree_bytes(repo, old_id)?,
    };
    let new_bytes = tree_bytes(repo, new_id)?;
    let [old, new] = differing_parts(&old_bytes, &new_bytes);
    let (old, new) = (parse_entries(old)?, parse_entries(new)?);
    if let Some(&id) = new_id {
        last_trees.insert(prefix.to_owned(), (id, new_bytes));
    }
    let removed = old.keys().filter(|key| !new.contains_key(*key));
    for key in removed.chain(new.iter().filter(|(key, id)| old.get(*key) != Some(id)).map(|(key, _)| key)) {
        let path = format!("{prefix}{}", key.strip_prefix(ESCAPE).unwrap_or(key));
        if key.ends_with('/') {
            diff(repo, last_trees, &path, [old.get(key), new.get(key)], changes)?;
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

/// A note's path as a git repository has it.
pub fn path_in_git(path: &str) -> String {
    Vec::from_iter(path.split('/').map(escape)).join("/")
}

/// The reverse of [`path_in_git`].
pub fn path_from_git(path: &str) -> String {
    let unescaped = |name: &str| match name.strip_prefix(ESCAPE) {
        Some(plain) if escape(plain) == name => plain.to_owned(),
        _ => name.to_owned(),
    };
    Vec::from_iter(path.split('/').map(unescaped)).join("/")
}

/// A name as git has it. `git fsck` refuses names that NTFS or HFS+ would take for `.git` or `.gitmodules`, such as
/// `git~1`.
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

#[cfg(test)]
mod tests {
    use super::*;

    fn tree_of(entries: &TreeEntries) -> Vec<u8> {
        entries.iter().flat_map(|(name, id)| [b"100644 ", name.as_bytes(), b"\0", id.as_bytes()].concat()).collect()
    }

    fn only_in(own: &TreeEntries, other: &TreeEntries) -> TreeEntries {
        own.clone().into_iter().filter(|(name, id)| other.get(name) != Some(id)).collect()
    }

    #[test]
    fn the_differing_parts_of_two_trees_differ_as_the_whole_trees_do() {
        let mut random = fastrand::Rng::with_seed(1);
        // Ids that are all NULs or spaces, and names that end alike, can pass for the edge of an entry.
        let mut any_entry =
            move || ("a".repeat(random.usize(1..30)), ObjectId::from([[0, b' ', b'a'][random.usize(..3)]; 20]));
        for size in (0..12).cycle().take(2_000) {
            let old: TreeEntries = std::iter::repeat_with(&mut any_entry).take(size).collect();
            let mut new = old.clone();
            new.remove(&any_entry().0);
            new.extend([any_entry()]);
            let (old_bytes, new_bytes) = (tree_of(&old), tree_of(&new));
            let [old_part, new_part] = differing_parts(&old_bytes, &new_bytes).map(|part| parse_entries(part).unwrap());
            assert_eq!(only_in(&old_part, &new_part), only_in(&old, &new));
            assert_eq!(only_in(&new_part, &old_part), only_in(&new, &old));
        }
    }

    #[test]
    fn one_change_in_a_large_folder_leaves_one_entry_to_parse() {
        let old: TreeEntries = (0..1_000).map(|number| (format!("{number}.md"), ObjectId::from([1; 20]))).collect();
        let mut new = old.clone();
        new.insert("500.md".into(), ObjectId::from([2; 20]));
        let (old, new) = (tree_of(&old), tree_of(&new));
        assert_eq!(differing_parts(&old, &new).map(|part| parse_entries(part).unwrap().len()), [1, 1]);
    }
}
