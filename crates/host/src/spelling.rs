//! Which spellings a folder takes for one name, and which of them it has stored.
//!
//! A Mac's volumes ignore Unicode form, and most ignore case too; so can a folder on Linux. No call asks that of every
//! kind of volume, and it can differ from folder to folder. So it is found out by looking a name up in another case.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use soulfs_vfs::backend::Spelling;
use soulfs_vfs::locked;
use unicode_normalization::UnicodeNormalization;

use crate::resolve::{has_other_forms, names_in, only_other_form};

/// How long what is known of the folders is trusted. Another volume can be mounted in the place of one.
const TRUSTED_FOR: Duration = Duration::from_secs(2);
/// Past this many folders, a session's listings are dropped and made again.
const MOST_LISTINGS: usize = 256;

/// What a folder ignores when it looks a name up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Folding {
    Nothing,
    Form,
    CaseAndForm,
}

impl Folding {
    /// For a folder in which case matters.
    const NOT_CASE: Self = if soulfs_platform::IS_MACOS { Self::Form } else { Self::Nothing };

    fn fold(self, name: &str) -> String {
        match self {
            Self::Nothing => name.to_owned(),
            Self::Form => name.nfc().collect(),
            Self::CaseAndForm => fold(name),
        }
    }
}

/// `name` without its case and its Unicode form.
pub(crate) fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    caseless::Caseless::default_case_fold(name.nfd()).nfc().collect()
}

/// What each folder of a mount has lately been found to ignore. Its sessions share it.
#[derive(Default)]
pub(crate) struct Folders(Mutex<Option<(Instant, HashMap<PathBuf, Folding>)>>);

impl Folders {
    /// What `folder` ignores; `None` unless it is a folder, and no link. `name` is likely to be in it.
    fn ignores(&self, folder: &Path, name: &str) -> Option<Folding> {
        if let Some((since, known)) = &*locked(&self.0)
            && since.elapsed() < TRUSTED_FOR
            && let Some(ignores) = known.get(folder)
        {
            return Some(*ignores);
        }
        let meta = fs::symlink_metadata(folder).ok().filter(Metadata::is_dir)?;
        let ignores = if ignores_case(folder, &meta, name) { Folding::CaseAndForm } else { Folding::NOT_CASE };
        let mut known = locked(&self.0);
        known.take_if(|(since, _)| since.elapsed() >= TRUSTED_FOR);
        let (_, known) = known.get_or_insert_with(|| (Instant::now(), HashMap::new()));
        known.insert(folder.to_owned(), ignores);
        Some(ignores)
    }
}

/// `name` in another case, if it has a letter that every volume gives one.
fn other_case(name: &str) -> Option<String> {
    [name.to_ascii_uppercase(), name.to_ascii_lowercase()].into_iter().find(|other| other != name)
}

fn is_there(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

fn ignores_case(folder: &Path, meta: &Metadata, likely_name: &str) -> bool {
    if let Some(answer) = ask_entries(folder, likely_name) {
        return answer;
    }
    // A folder takes after the one that it was made in.
    let above = folder.parent().and_then(|parent| Some((parent, fs::metadata(parent).ok()?)));
    match above.filter(|(_, above)| above.dev() == meta.dev()) {
        Some((parent, above)) => {
            let own_name = folder.file_name().and_then(|name| name.to_str());
            ignores_case(parent, &above, own_name.unwrap_or_default())
        }
        None => ask_with_new_file(folder),
    }
}

/// Whether `folder` ignores case, if one of its entries can show that.
fn ask_entries(folder: &Path, likely_name: &str) -> Option<bool> {
    let tells_apart = |name: &str, other: &str| !is_there(&folder.join(other)) && is_there(&folder.join(name));
    if other_case(likely_name).is_some_and(|other| tells_apart(likely_name, &other)) {
        return Some(false);
    }
    for name in names_in(folder) {
        let Some(other) = other_case(&name) else { continue };
        if tells_apart(&name, &other) {
            return Some(false);
        }
        if !is_there(&folder.join(&other)) {
            continue;
        }
        // Linux may show a folder, as in `pwd`, by the spelling that was last looked up.
        is_there(&folder.join(&name));
        // The other spelling may be an entry of its own. With neither listed, the name has just come and gone.
        match names_in(folder).filter(|listed| *listed == name || *listed == other).count() {
            0 => {}
            spellings => return Some(spellings == 1),
        }
    }
    None
}

/// Whether an empty volume ignores case. If nothing can be made in it, no two spellings can meet there either.
fn ask_with_new_file(volume: &Path) -> bool {
    let name = format!(".soulfs-case-{}-{:?}", std::process::id(), std::thread::current().id());
    let file = volume.join(&name);
    if fs::File::create_new(&file).is_err() {
        return false;
    }
    let answers_to_other_case = is_there(&volume.join(name.to_ascii_uppercase()));
    let _ = fs::remove_file(file);
    answers_to_other_case
}

/// A folder's names by their folded form, and the folder's inode and time of change when they were read.
struct FoldedListing {
    version: (u64, i64, i64),
    names: HashMap<String, Vec<String>>,
}

/// One session's knowledge of spellings.
#[derive(Default)]
pub(crate) struct Speller {
    folders: Arc<Folders>,
    listings: HashMap<PathBuf, FoldedListing>,
}

impl Speller {
    pub(crate) fn new(folders: Arc<Folders>) -> Self {
        Self { folders, listings: HashMap::new() }
    }

    /// Drops the listings after a rename or a removal, since a folder's time is too coarse to show those.
    pub(crate) fn forget_listings(&mut self) {
        self.listings.clear();
    }

    /// How `path` is spelled below `root`. `None` if it has no other spelling.
    pub(crate) fn spell(&mut self, root: &Path, path: &str) -> Option<Spelling> {
        if self.is_only_spelling(root, path) {
            return None;
        }
        let (mut stored, mut identity, mut found) = (Vec::new(), Vec::new(), 0);
        let (mut folder, mut ignores) = (root.to_owned(), Folding::Nothing);
        for (position, name) in path.split('/').enumerate() {
            let in_folder = if found == position { self.folders.ignores(&folder, name) } else { None };
            // A folder that has yet to be made will take after the last one that exists.
            ignores = in_folder.unwrap_or(ignores);
            let listed = in_folder.and_then(|ignores| self.stored_name(&folder, name, ignores));
            found += usize::from(listed.is_some());
            let name = listed.unwrap_or_else(|| name.to_owned());
            folder.push(&name);
            identity.push(ignores.fold(&name));
            stored.push(name);
        }
        Some(Spelling { stored: stored.join("/"), identity: identity.join("/"), found })
    }

    /// Whether the folder that `path` is in, or would be made in, ignores Unicode form.
    pub(crate) fn ignores_form(&self, root: &Path, path: &str) -> bool {
        let entry = root.join(path);
        let ignores = entry.ancestors().skip(1).find_map(|folder| self.folders.ignores(folder, ""));
        ignores.is_some_and(|ignores| ignores != Folding::Nothing)
    }

    /// Whether `path` can have no other spelling. It needs no system call once the folders on the way are known.
    fn is_only_spelling(&self, root: &Path, path: &str) -> bool {
        let mut folder = root.to_owned();
        for name in path.split_terminator('/') {
            match self.folders.ignores(&folder, name) {
                None => break,
                Some(Folding::CaseAndForm) => return false,
                Some(_) if has_other_forms(name) => return false,
                Some(_) => folder.push(name),
            }
        }
        Folding::NOT_CASE == Folding::Nothing || !has_other_forms(path)
    }

    /// The name of the entry that `name` stands for in `folder`, if there is one.
    fn stored_name(&mut self, folder: &Path, name: &str, ignores: Folding) -> Option<String> {
        let entry = folder.join(name);
        let Ok(meta) = fs::symlink_metadata(&entry) else { return only_other_form(folder, name) };
        if ignores != Folding::CaseAndForm && !answers_to_other_form(folder, name) {
            return Some(name.to_owned());
        }
        if soulfs_platform::IS_MACOS
            && !meta.is_symlink()
            && let Some(stored) = name_from_system(folder, name, |path| fs::canonicalize(path).ok())
        {
            return Some(stored);
        }
        Some(self.listed_name(folder, name, &meta).unwrap_or_else(|| name.to_owned()))
    }

    /// Finds `name`, which leads to the entry `meta`, in a listing of `folder`.
    fn listed_name(&mut self, folder: &Path, name: &str, meta: &Metadata) -> Option<String> {
        let version = fs::symlink_metadata(folder).map(|it| (it.ino(), it.ctime(), it.ctime_nsec())).ok()?;
        let folded = fold(name);
        let is_usable = |listing: &FoldedListing| listing.version == version && listing.names.contains_key(&folded);
        if !self.listings.get(folder).is_some_and(is_usable) {
            if self.listings.len() == MOST_LISTINGS {
                self.listings.clear();
            }
            let mut names: HashMap<String, Vec<String>> = HashMap::new();
            for listed in names_in(folder) {
                names.entry(fold(&listed)).or_default().push(listed);
            }
            self.listings.insert(folder.to_owned(), FoldedListing { version, names });
        }
        // A volume may ignore less than `fold` does, and then holds several of these.
        let is_same_entry =
            |other: &&String| fs::symlink_metadata(folder.join(other)).is_ok_and(|it| it.ino() == meta.ino());
        match &self.listings.get(folder)?.names.get(&folded)?[..] {
            [only] => Some(only.clone()),
            several if several.iter().any(|listed| listed == name) => Some(name.to_owned()),
            several => several.iter().find(is_same_entry).cloned(),
        }
    }
}

fn answers_to_other_form(folder: &Path, name: &str) -> bool {
    let forms: [String; 2] = [name.nfc().collect(), name.nfd().collect()];
    forms.iter().any(|form| form != name && is_there(&folder.join(form)))
}

/// Asks `real_path` for the stored name, which on a Mac spares a listing. A volume may only repeat what it was asked,
/// so it is asked in another case, and believed only if it corrects that.
fn name_from_system(folder: &Path, name: &str, real_path: impl Fn(&Path) -> Option<PathBuf>) -> Option<String> {
    let asked = other_case(name)?;
    let real = real_path(&folder.join(&asked))?;
    let stored = real.file_name()?.to_str()?;
    (stored != asked && fold(stored) == fold(name) && name.is_ascii()).then(|| stored.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_system_is_believed_only_when_it_corrects_the_spelling() {
        let folder = Path::new("/p");
        assert_eq!(name_from_system(folder, "readme.md", |_| Some("/p/ReadMe.md".into())).unwrap(), "ReadMe.md");
        assert_eq!(name_from_system(folder, "readme.md", |asked| Some(asked.to_owned())), None);
        assert_eq!(name_from_system(folder, "readme.md", |_| Some("/p/its other hard link".into())), None);
    }
}
