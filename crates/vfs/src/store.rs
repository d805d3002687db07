//! [`Store`]: eight simple operations on text, for scripts.

use crate::backend::if_found;
use crate::{Access, Error, ErrorCode, FileType, Glob, LineRange, Planned, Result, decode_text};

pub(crate) const MOUNT: &str = "/_soulfs/store";
const MAX_PATH_BYTES: usize = 1024;

/// A facade that is confined to the mount `/_soulfs/store`.
///
/// Paths are relative, and are refused rather than repaired: `invalid_path`, whose `cause` detail names the rule.
#[derive(Clone, Copy)]
pub struct Store<'a>(&'a Access);

impl<'a> Store<'a> {
    /// Where its files are in the namespace.
    pub const MOUNT: &'static str = MOUNT;

    pub(crate) fn new(access: &'a Access) -> Self {
        Self(access)
    }

    /// Creates or replaces a file.
    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        self.0.write(&self.confine(path)?, text.as_bytes()).map(drop)
    }

    /// Adds to a file's end, creating it if need be.
    pub fn append(&self, path: &str, text: &str) -> Result<()> {
        self.0.append(&self.confine(path)?, text.as_bytes()).map(drop)
    }

    /// A file's exact text, or some of its lines.
    pub fn read(&self, path: &str, lines: Option<LineRange>) -> Result<String> {
        let bytes = self.0.read(&self.confine(path)?)?;
        let text = decode_text(&bytes).map_err(|error| error.about(path))?;
        match lines {
            Some(lines) => lines.select(&text),
            None => Ok(str::from_utf8(&bytes).unwrap_or(&text).to_owned()),
        }
    }

    /// A file's lines, or some of them, each after its number.
    pub fn read_numbered(&self, path: &str, lines: Option<LineRange>) -> Result<String> {
        lines.unwrap_or(LineRange::ALL).select_numbered(self.read(path, None)?.trim_start_matches('\u{feff}'))
    }

    /// Replaces the one occurrence of `old`.
    pub fn str_replace(&self, path: &str, old: &str, new: &str) -> Result<()> {
        self.0.str_replace(&self.confine(path)?, old, new).map(drop)
    }

    /// Removes a file or an empty folder. It succeeds if there is none.
    pub fn delete(&self, path: &str) -> Result<()> {
        if_found(self.0.remove(&self.confine(path)?, false)).map(drop)
    }

    /// The files that match a [`Glob`], sorted.
    pub fn glob(&self, pattern: &str) -> Result<Vec<String>> {
        let found = self.0.glob(&self.confine_pattern(pattern)?)?.entries.into_iter();
        let files = found.filter(|(_, kind)| *kind == FileType::File);
        let mut paths: Vec<_> =
            files.filter_map(|(path, _)| Some(crate::path::below(&path, MOUNT)?.to_owned())).collect();
        paths.sort();
        Ok(paths)
    }

    /// Whether a file or folder is there.
    pub fn exists(&self, path: &str) -> Result<bool> {
        self.0.exists(&self.confine(path)?)
    }

    /// Takes the claims that `planned` will need on `path`, as [`Access::reserve`] does.
    #[doc(hidden)]
    pub fn reserve(&self, path: &str, planned: &Planned) -> Result<()> {
        let confined = if *planned == Planned::Glob { self.confine_pattern(path) } else { self.confine(path) };
        self.0.reserve(&confined?, planned)
    }

    /// The pattern in the namespace for one in the store.
    fn confine_pattern(&self, pattern: &str) -> Result<String> {
        Glob::new(pattern)?;
        if pattern.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
            let message = format!("the pattern {pattern:?} is absolute, or has an empty, `.` or `..` segment");
            return Err(Error::new(ErrorCode::InvalidPattern, message, "write it as in out/*.md"));
        }
        if let Some((folder, _)) = pattern.split('*').next().unwrap_or_default().rsplit_once('/') {
            self.stay_inside(format!("{MOUNT}/{folder}"))?;
        }
        Ok(format!("{MOUNT}/{pattern}"))
    }

    /// The path in the namespace for one in the store.
    fn confine(&self, path: &str) -> Result<String> {
        match broken_rule(path) {
            None => self.stay_inside(format!("{MOUNT}/{path}")),
            Some((cause, words)) => {
                let message = format!("the path {:?} {words}", &path[..path.floor_char_boundary(200)]);
                let hint = "give a plain relative path, such as out/summary.md";
                Err(Error::new(ErrorCode::InvalidPath, message, hint).with("cause", cause))
            }
        }
    }

    /// Refuses a path whose links lead to another mount.
    fn stay_inside(&self, path: String) -> Result<String> {
        let real = self.0.resolve(&path)?;
        // The store may itself be another name for a folder.
        if crate::path::below(&real, MOUNT).is_some() || crate::path::below(&real, &self.0.resolve(MOUNT)?).is_some() {
            return Ok(path);
        }
        Err(Error::new(ErrorCode::Denied, "its link leads out of the store", "use a file in the store").about(path))
    }
}

fn broken_rule(path: &str) -> Option<(&'static str, &'static str)> {
    let whole = [
        (path.is_empty(), ("empty", "is empty")),
        (path.len() > MAX_PATH_BYTES, ("too_long", "is longer than 1,024 bytes")),
        (path.starts_with('/'), ("absolute", "is absolute")),
        (path.bytes().any(|byte| byte.is_ascii_control()), ("control", "has a control character")),
        (path.contains('\\'), ("backslash", "has a backslash")),
    ];
    let segments = path.split('/').flat_map(|segment| {
        [
            (segment.is_empty(), ("empty_segment", "has an empty segment")),
            (segment == "." || segment == "..", ("traversal", "has a `.` or `..` segment")),
            (segment.ends_with(['.', ' ']), ("unsafe_suffix", "has a name that ends in a dot or a space")),
            (is_reserved(segment), ("reserved_name", "has a name that Windows reserves for a device")),
        ]
    });
    whole.into_iter().chain(segments).find_map(|(broken, rule)| broken.then_some(rule))
}

fn is_reserved(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().to_ascii_uppercase();
    matches!(
        stem.as_bytes(),
        b"CON" | b"PRN" | b"AUX" | b"NUL" | [b'C', b'O', b'M', b'1'..=b'9'] | [b'L', b'P', b'T', b'1'..=b'9']
    )
}
