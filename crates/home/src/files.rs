//! The home's own small files and folders, with errors that name them.

use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use soulfs_stores::disk;
use soulfs_vfs::{Error, ErrorCode, Result};

/// The `format` field of each of the home's JSON files.
pub const JSON_FORMAT: u64 = 1;

/// Reads the `bytes` of a JSON `file`. If they are of another format or damaged, the error has `hint` and quotes none.
pub fn parse_json<T: DeserializeOwned>(file: &Path, bytes: &[u8], hint: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Heading {
        format: u64,
    }
    match (serde_json::from_slice(bytes), serde_json::from_slice(bytes)) {
        (Ok(Heading { format: JSON_FORMAT }), Ok(content)) => Ok(content),
        _ => Err(unusable(file, "is not in a format that this soulfs knows", hint)),
    }
}

/// The file's bytes; `None` if there is no such file.
pub fn read(file: &Path) -> Result<Option<Vec<u8>>> {
    disk::if_present(fs::read(file)).map_err(|cause| Error::io(format!("read {}", file.display()), &cause))
}

/// Replaces the file durably, whole or not at all.
pub fn write(file: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    disk::replace_durably(file, text.as_ref()).map_err(|cause| Error::io(format!("write {}", file.display()), &cause))
}

/// Makes a folder that only its owner can enter, unless it exists.
pub fn create_private_dir(dir: &Path) -> Result<()> {
    let Some(parent) = dir.parent().filter(|_| !dir.is_dir()) else { return Ok(()) };
    let created = disk::create_dir_durably(parent)
        .and_then(|()| fs::DirBuilder::new().mode(0o700).recursive(true).create(dir))
        .and_then(|()| disk::sync(&fs::File::open(parent)?));
    created.map_err(|cause| match cause.kind() {
        std::io::ErrorKind::AlreadyExists => unusable(dir, "is a file, or lies below one", "choose another folder"),
        _ => Error::io(format!("make {}", dir.display()), &cause),
    })
}

/// The error for a file or folder that cannot serve. `why` follows its path.
pub fn unusable(dir: &Path, why: &str, hint: &str) -> Error {
    Error::new(ErrorCode::InvalidConfig, format!("{} {why}", dir.display()), hint)
}

/// The first items, a line each, for an error's message.
pub fn listing(items: &[String]) -> String {
    const SHOWN: usize = 50;
    let more = (items.len() > SHOWN).then(|| format!("and {} more", items.len() - SHOWN));
    items.iter().take(SHOWN).chain(&more).map(|item| format!("\n  {item}")).collect()
}
