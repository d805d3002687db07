//! Making a home of a backup. It is copied beside its place and checked, and only then given its name.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use soulfs_home::files::{create_private_dir, unusable};
use soulfs_home::{checked_home, paths};
use soulfs_stores::disk::{self, Lock};
use soulfs_vault::storage::Wait;
use soulfs_vfs::{Error, ErrorCode, Result};

use super::manifest::Manifest;
use super::mirror::Mirror;
use super::{HOME, is_empty_or_missing};

/// What a restore has done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Restored {
    /// The number of files.
    pub files: usize,
    /// Where the home that it has replaced now is.
    pub replaced: Option<PathBuf>,
}

/// Makes `home` what it was at the `backup`. One that is there is kept under another name if `replace` is set, and
/// refused if not.
pub fn restore_backup(backup: &Path, home: &Path, replace: bool) -> Result<Restored> {
    let (backup, home) = (paths::resolve(backup)?, paths::resolve(&checked_home(home)?)?);
    let manifest = Manifest::read(&backup)?;
    if home.starts_with(&backup) || backup.starts_with(&home) {
        return Err(unusable(
            &backup,
            "and the home lie one inside the other",
            "move the backup, or choose another home",
        ));
    }
    let is_in_use = !is_empty_or_missing(&home)?;
    if is_in_use && !replace {
        let hint = "add --replace, which keeps it under another name, or restore to another --home";
        return Err(Error::new(ErrorCode::AlreadyExists, format!("{} is there already", home.display()), hint));
    }

    // What a killed restore has left here is taken up again.
    let staged = beside(&home, "restoring");
    let failed = |cause| Error::io(format!("restore {}", home.display()), &cause);
    create_private_dir(&staged)?;
    let _only_restore = Lock::exclusive(File::open(&staged).map_err(failed)?, Wait::No, "a restore")?;
    let copied = Mirror::default().update(&backup.join(HOME), &staged);
    if let Err(error) = copied.and_then(|()| manifest.check(&Manifest::of(&staged)?)) {
        let _ = fs::remove_dir_all(&staged);
        return Err(error);
    }

    let mut free_names = (1..).map(|number| beside(&home, &format!("replaced-{number}"))).filter(|it| !it.exists());
    let replaced = free_names.next().filter(|_| is_in_use);
    if let Some(aside) = &replaced {
        fs::rename(&home, aside).map_err(failed)?;
    }
    fs::rename(&staged, &home).map_err(failed)?;
    disk::sync(&File::open(home.parent().unwrap_or(&home)).map_err(failed)?).map_err(failed)?;
    Ok(Restored { files: manifest.count(), replaced })
}

/// `~/.soulfs.SUFFIX` for `~/.soulfs`.
fn beside(home: &Path, suffix: &str) -> PathBuf {
    home.with_added_extension(suffix)
}
