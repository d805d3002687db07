//! The home's `secrets/`: logins, token hashes, a server's cached answers and search indexes, for the owner's eyes only.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use soulfs_host::{Privacy, Replacement};
use soulfs_vfs::{Error, Result};

use crate::files::{self, JSON_FORMAT, create_private_dir};

pub(crate) const FOLDER: &str = "secrets";

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u64,
    content: T,
}

/// Reads a file of secrets. A missing or empty one holds the default.
pub(crate) fn read<T: DeserializeOwned + Default>(file: &Path) -> Result<T> {
    let Some(bytes) = files::read(file)?.filter(|bytes| !bytes.is_empty()) else { return Ok(T::default()) };
    let hint = "upgrade soulfs, or remove the file and make its tokens or its connection again";
    files::parse_json(file, &bytes, hint).map(|versioned: Versioned<T>| versioned.content)
}

/// Replaces a file of secrets durably, in folders that only the owner can enter.
pub(crate) fn write(file: &Path, content: &impl Serialize) -> Result<()> {
    let folders: Vec<_> = file.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
    folders.into_iter().rev().try_for_each(create_private_dir)?;
    let text = serde_json::json!(Versioned { format: JSON_FORMAT, content }).to_string();
    let replace = || Replacement::of(file, Privacy::Private)?.holding(text.as_bytes())?.put_in_place_durably();
    replace().map_err(|cause| Error::io(format!("write {}", file.display()), &cause))
}
