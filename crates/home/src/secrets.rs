//! The home's `secrets/`: logins, token hashes, a server's cached answers and search indexes, for the owner's eyes only.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use soulfs_vfs::{Error, Result};

use crate::files::{self, create_private_dir, unusable};

pub(crate) const FOLDER: &str = "secrets";
const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u64,
    content: T,
}

/// A missing file holds the default. No error quotes what a file holds.
pub(crate) fn read<T: DeserializeOwned + Default>(file: &Path) -> Result<T> {
    let Some(bytes) = files::read(file)?.filter(|bytes| !bytes.is_empty()) else { return Ok(T::default()) };
    let parsed = serde_json::from_slice(&bytes).ok().filter(|it: &Versioned<T>| it.format == FORMAT);
    let hint = "upgrade soulfs, or remove the file and make its tokens or its connection again";
    parsed.map(|it| it.content).ok_or_else(|| unusable(file, "is not in a format that this soulfs knows", hint))
}

pub(crate) fn write(file: &Path, content: &impl Serialize) -> Result<()> {
    let folders: Vec<_> = file.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
    folders.into_iter().rev().try_for_each(create_private_dir)?;
    let text = serde_json::json!(Versioned { format: FORMAT, content }).to_string();
    // A replacement takes the mode of what it replaces, before it gets its bytes.
    let private = File::options().append(true).create(true).mode(0o600).open(file);
    private.map_err(|cause| Error::io(format!("write {}", file.display()), &cause))?;
    files::write(file, text)
}
