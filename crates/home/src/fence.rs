//! The fence: whether a path reaches a store's bytes. It lets a caller keep its file tools out, and offers no way in.

use std::path::{Component, Path, PathBuf};

use soulfs_gate::SecondPaths;
use soulfs_vault::storage::fold;
use soulfs_vfs::Result;

use crate::attempt::Attempt;
use crate::paths::{absolute, resolve};
use crate::record::Record;

/// How a path stands to a [`Footprint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PathRelation {
    /// It is in the footprint.
    Inside,
    /// A search from there would reach the footprint.
    Contains,
}

/// Every local folder that holds bytes of a home's stores, retired ones included, and the home's secrets.
#[derive(Clone, Debug)]
pub struct Footprint {
    /// Each folder under each of its spellings, as folded segments.
    folders: Vec<Vec<String>>,
    /// Where each leads.
    real_folders: Vec<PathBuf>,
}

impl Footprint {
    /// Works this out from the record, without opening a store. With no record it is where the first store would be.
    pub fn of(home: &Path) -> Result<Self> {
        let home = absolute(home)?;
        let mut folders = store_folders(&home, Record::read(&home)?.as_ref())?;
        folders.push(home.join(crate::secrets::FOLDER));
        Self::of_folders(&folders)
    }

    #[doc(hidden)]
    pub fn of_folders(folders: &[PathBuf]) -> Result<Self> {
        Ok(Self {
            folders: folders.iter().map(|folder| spellings(folder)).collect::<Result<Vec<_>>>()?.concat(),
            real_folders: folders.iter().map(|folder| resolve(folder)).collect::<Result<_>>()?,
        })
    }

    /// Compares whole segments after resolving links, second paths, NFC and case folding. The path need not exist.
    pub fn path_relation(&self, path: &Path) -> Result<Option<PathRelation>> {
        let (real, mut spellings) = (resolve(path)?, spellings(path)?);
        let first_path = SecondPaths::of(self.real_folders.clone()).first_path(&real);
        spellings.extend(first_path.as_deref().map(segments));
        let any = |holds: fn(&[String], &[String]) -> bool| {
            spellings.iter().any(|path| self.folders.iter().any(|folder| holds(path, folder)))
        };
        if any(|path, folder| path.starts_with(folder)) {
            return Ok(Some(PathRelation::Inside));
        }
        let holds_second_path = |folder: &PathBuf| SecondPaths::depth_below(&real, folder).is_some();
        let contains = any(|path, folder| folder.starts_with(path)) || self.real_folders.iter().any(holds_second_path);
        Ok(contains.then_some(PathRelation::Contains))
    }
}

/// The folders of the current store, the retired ones, and those that a migration has begun to fill.
pub(crate) fn store_folders(home: &Path, record: Option<&Record>) -> Result<Vec<PathBuf>> {
    let mut folders = match record {
        Some(record) => record.stores().flat_map(|store| store.footprint(home)).collect(),
        None => vec![home.join("store")],
    };
    folders.extend(Attempt::read(home)?.iter().flat_map(Attempt::dirs).map(|dir| home.join(dir)));
    Ok(folders)
}

/// The path where it leads, and also as written, unless a `..` makes that meaningless.
fn spellings(path: &Path) -> Result<Vec<Vec<String>>> {
    let written = absolute(path)?;
    let plain = !written.components().any(|part| part == Component::ParentDir);
    let both = [Some(resolve(&written)?), plain.then_some(written)].into_iter().flatten();
    Ok(both.map(|path| segments(&path)).collect())
}

fn segments(path: &Path) -> Vec<String> {
    path.iter().map(|name| fold(&name.to_string_lossy())).collect()
}
