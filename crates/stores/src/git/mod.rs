//! A bare git repository that soulfs alone writes, and that stock git may read, verify and repack.

mod commit;
mod deflate;
mod pack;
mod pack_file;
mod recent;
mod rejoin;
mod repack;
mod replace;
mod source_pack;
mod tree;

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};

pub(crate) use commit::{CommitInfo, SealedBatch};
pub(crate) use deflate::Effort;
pub(crate) use gix_hash::ObjectId;
use gix_object::{Exists, Find, Kind};
pub(crate) use pack::{NoteBlob, PackWriter};
use sha1::{Digest, Sha1};
use soulfs_vfs::{Error, ErrorCode, Result};
pub(crate) use tree::TreeEditor;
pub use tree::{path_from_git, path_in_git};

use crate::disk::{self, NameFailure};

const HASH: gix_hash::Kind = gix_hash::Kind::Sha1;
const BRANCH: &str = "refs/heads/main";
const TAGS: &str = "refs/tags/";
/// Packs are mapped, and what has been read of them stays resident. So they are opened afresh after this much.
const MAPPED_BYTES: usize = 32 << 20;

/// The repository in one folder, whose objects are opened when they are first read.
pub(crate) struct Repo {
    dir: PathBuf,
    objects: RefCell<Option<gix_odb::Handle>>,
    bytes_read: Cell<usize>,
}

impl Repo {
    /// Opens nothing yet. Make one for each operation: packs come and go.
    pub(crate) fn at(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), objects: RefCell::default(), bytes_read: Cell::default() }
    }

    pub(crate) fn create(dir: &Path) -> Result<Self> {
        let config = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n";
        let created = ["objects/pack", "refs/heads", "refs/tags"]
            .iter()
            .try_for_each(|folder| disk::create_dir_durably(&dir.join(folder)))
            .and_then(|()| disk::replace_durably(&dir.join("config"), config.as_bytes()))
            .and_then(|()| disk::replace_durably(&dir.join("HEAD"), format!("ref: {BRANCH}\n").as_bytes()));
        created.doing("create the git history").map(|()| Self::at(dir))
    }

    /// Refuses a folder that lacks a part of every repository.
    pub(crate) fn check_present(&self) -> Result<()> {
        match ["HEAD", "objects", "refs"].iter().find(|part| !self.dir.join(part).exists()) {
            Some(part) => Err(damaged(format!("it has no {part}"))),
            None => Ok(()),
        }
    }

    pub(crate) fn check_writable(&self) -> std::io::Result<()> {
        disk::check_writable(&self.dir).and_then(|()| disk::check_writable(&self.pack_dir()))
    }

    fn pack_dir(&self) -> PathBuf {
        self.dir.join("objects/pack")
    }

    fn open_objects(&self) -> Result<gix_odb::Handle> {
        let mut objects =
            gix_odb::at(self.dir.join("objects"), HASH).map_err(|_| damaged("its objects cannot be opened"))?;
        // A seal asks after every new object, and each miss would list the packs again.
        objects.refresh_never();
        objects.set_pack_cache(|| Box::<recent::RecentObjects>::default());
        Ok(objects)
    }

    fn with_objects<T>(&self, look: impl FnOnce(&gix_odb::Handle) -> T) -> Result<T> {
        let mut objects = self.objects.borrow_mut();
        if let Some(objects) = objects.as_ref().filter(|_| self.bytes_read.get() < MAPPED_BYTES) {
            return Ok(look(objects));
        }
        self.bytes_read.set(0);
        Ok(look(objects.insert(self.open_objects()?)))
    }

    pub(crate) fn contains(&self, id: &ObjectId) -> Result<bool> {
        self.with_objects(|objects| objects.exists(id))
    }

    pub(crate) fn blob(&self, id: &ObjectId) -> Result<Vec<u8>> {
        self.read(id, Kind::Blob)
    }

    /// An object's bytes, verified against its id.
    fn read(&self, id: &ObjectId, kind: Kind) -> Result<Vec<u8>> {
        let find = |objects: &gix_odb::Handle| {
            let mut buffer = Vec::new();
            let data = objects.try_find(id, &mut buffer).ok()??.data;
            self.bytes_read.set(self.bytes_read.get() + data.len());
            (object_id(kind, data) == *id).then(|| data.to_vec())
        };
        // A miss may only mean that packs were merged just now.
        let found = self.with_objects(find)?.or_else(|| (0..3).find_map(|_| find(&self.open_objects().ok()?)));
        found.ok_or_else(|| damaged(format!("the {kind} {id} is missing or unreadable")))
    }

    fn refs(&self) -> gix_ref::file::Store {
        gix_ref::file::Store::at(self.dir.clone(), HASH)
    }

    /// The newest commit.
    pub(crate) fn tip(&self) -> Result<Option<ObjectId>> {
        let found = self.refs().try_find(BRANCH).map_err(|_| damaged("its branch cannot be read"))?;
        found
            .map(|it| it.target.try_id().map(ToOwned::to_owned).ok_or_else(|| damaged("its branch is a link")))
            .transpose()
    }

    pub(crate) fn set_tip(&self, commit: &ObjectId) -> Result<()> {
        self.set_ref(BRANCH, commit)
    }

    /// Each tag's name and target.
    pub(crate) fn tags(&self) -> Result<Vec<(String, ObjectId)>> {
        let unreadable = || damaged("its tags cannot be read");
        let refs = self.refs();
        let platform = refs.iter().map_err(|_| unreadable())?;
        let mut tags = Vec::new();
        for reference in platform.all().map_err(|_| unreadable())? {
            let reference = reference.map_err(|_| unreadable())?;
            let name = reference.name.as_bstr().to_string();
            if let Some((name, id)) = name.strip_prefix(TAGS).zip(reference.target.try_id()) {
                tags.push((name.to_owned(), id.to_owned()));
            }
        }
        Ok(tags)
    }

    /// Tags `commit`. A tag is never moved.
    pub(crate) fn tag(&self, label: &str, commit: &ObjectId) -> Result<()> {
        let nested = |outer: &str, inner: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
        let clashes = |name: &str| {
            let [name, label] = [name, label].map(soulfs_vault::storage::fold);
            nested(&name, &label) || nested(&label, &name)
        };
        match self.tags()?.into_iter().find(|(name, _)| clashes(name)) {
            None => self.set_ref(&format!("{TAGS}{label}"), commit),
            Some((name, target)) if name == label && target == *commit => Ok(()),
            Some((name, _)) => {
                let message = format!("the history is sealed, but the label {name:?} is already in use");
                Err(Error::new(ErrorCode::AlreadyExists, message, "choose another label"))
            }
        }
    }

    fn set_ref(&self, name: &str, commit: &ObjectId) -> Result<()> {
        disk::replace_durably(&self.dir.join(name), format!("{commit}\n").as_bytes()).doing("update the git history")
    }
}

/// Refuses a label that git would not take for a tag.
pub(crate) fn check_label(label: &str) -> Result<()> {
    let valid = gix_ref::FullName::try_from(format!("{TAGS}{label}")).is_ok();
    if valid && label.len() <= 200 && !label.starts_with('-') && label != "HEAD" {
        return Ok(());
    }
    let hint = "use a name that git takes for a tag, such as before-cleanup";
    Err(Error::new(ErrorCode::InvalidPath, format!("{label:?} cannot be a label"), hint))
}

pub(crate) fn blob_id(bytes: &[u8]) -> ObjectId {
    object_id(Kind::Blob, bytes)
}

/// Plain SHA-1, several times faster than gix's collision-detecting one. A collision cannot pass unseen, since every
/// note read from git is checked against its SHA-256.
fn object_id(kind: Kind, bytes: &[u8]) -> ObjectId {
    let digest = Sha1::new().chain_update(format!("{kind} {}\0", bytes.len())).chain_update(bytes).finalize();
    ObjectId::from_bytes_or_panic(&digest)
}

/// The error for a history that cannot be read. A sound one looks so too while no more files can be opened.
pub(crate) fn damaged(why: impl std::fmt::Display) -> Error {
    if let Some(cause) = disk::lack_of_open_files() {
        return Error::io("read the git history", &cause);
    }
    let message = format!("the store's git history is damaged: {why}");
    Error::new(ErrorCode::BackendUnavailable, message, "run `soulfs doctor --repair`").with("damaged", "history")
}
