//! The one place where an operand becomes a path.

use bstr::ByteSlice;

use crate::interpreter::Shell;
use crate::{FileError, FileResult};

const MAX_NAME_BYTES: usize = 255;
const MAX_PATH_BYTES: usize = 4095;

/// What an operand names.
pub(super) struct Located {
    /// Absolute and tidy, with its links still in it.
    pub(super) path: String,
    /// It ends in `/`, `.` or `..`, and so can only name a folder.
    pub(super) wants_folder: bool,
    /// It ends in `.` or `..`, which nothing may remove or rename.
    pub(super) ends_in_dots: bool,
}

/// The folder that holds `path`. The root holds itself.
pub(super) fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) | None => "/",
        Some((parent, _)) => parent,
    }
}

/// Whether `path` is `folder` or lies below it.
pub(super) fn is_within(path: &str, folder: &str) -> bool {
    folder == "/" || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Shell {
    pub(super) fn locate(&mut self, operand: &[u8]) -> FileResult<Located> {
        if operand.is_empty() {
            return Err(FileError::NotFound);
        }
        let Ok(text) = operand.to_str() else {
            return Err(self.disk.refuse(format!("the name {:.80?}, which is not UTF-8", operand.as_bstr())));
        };
        // A host takes a backslash for a slash, so it would reach another file than bash does.
        if text.contains('\\') {
            return Err(self.disk.refuse(format!("the name {text:.80?}, which has a backslash")));
        }
        if text.len() > MAX_PATH_BYTES || text.split('/').any(|name| name.len() > MAX_NAME_BYTES) {
            return Err(FileError::NameTooLong);
        }
        let text = self.without_scheme(text);
        let mut path = if text.starts_with('/') { "/".to_owned() } else { self.state.directory.clone() };
        for name in text.split('/') {
            match name {
                "" | "." => {}
                // The kernel goes up from where the path really leads, and only if that is a folder.
                ".." => {
                    self.expect_folder(&path)?;
                    path = parent(&self.disk.real_path(&path)?).to_owned();
                }
                _ if path == "/" => path.push_str(name),
                _ => path = format!("{path}/{name}"),
            }
        }
        let last = text.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let ends_in_dots = matches!(last, "." | "..");
        Ok(Located { path, wants_folder: ends_in_dots || text.ends_with('/'), ends_in_dots })
    }

    /// A URL of the script's scheme as the path that it stands for, and any other text as it is.
    pub(crate) fn without_scheme(&self, text: &str) -> String {
        match &self.scheme {
            Some((scheme, folder)) if text.starts_with(scheme) => format!("{folder}/{}", &text[scheme.len()..]),
            _ => text.to_owned(),
        }
    }

    pub(super) fn expect_folder(&mut self, path: &str) -> FileResult<()> {
        if self.disk.host().stat(path, true)?.is_folder() { Ok(()) } else { Err(FileError::NotAFolder) }
    }

    /// Checks that there is a folder for a new entry at `path`.
    ///
    /// Below the scheme's folder, a folder exists only through the notes in it, so a note brings its own.
    pub(super) fn expect_parent(&mut self, path: &str) -> FileResult<()> {
        let makes_folders = self.scheme.as_ref().is_some_and(|(_, folder)| is_within(path, folder));
        match self.expect_folder(parent(path)) {
            Err(FileError::NotFound) if makes_folders => Ok(()),
            checked => checked,
        }
    }
}
