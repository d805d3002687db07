//! The failures that several stores name alike.

use soulfs_vfs::{Error, ErrorCode};

/// For something that another process holds for longer than the caller will wait.
pub(crate) fn busy(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::Busy, message, "try again; if it lasts, look for a soulfs process that is stopped or stuck")
}

/// For a local store whose folder is not there.
pub(crate) fn folder_is_missing() -> Error {
    let hint = "mount or restore the folder that `soulfs store show` names";
    Error::new(ErrorCode::BackendUnavailable, "the store's folder is missing", hint)
}

/// For a rewrite that finds a note which its caller has not yet dealt with.
pub(crate) fn written_meanwhile() -> Error {
    busy("a note was written meanwhile")
}

/// For a writer whose vault has been renamed or removed while it waited.
pub(crate) fn vault_is_gone(vault: &soulfs_vault::VaultName) -> Error {
    let hint =
        "it has been renamed or removed, or the store restored from a backup; `soulfs vaults` lists what there is";
    Error::new(ErrorCode::VaultNotFound, format!("there is no vault named {vault}"), hint)
}
