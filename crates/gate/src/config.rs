//! Reading a TOML file that a person keeps, so that every mistake is named with its line.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use soulfs_vfs::{Error, ErrorCode, Result, decode_text};
use toml_edit::{Document, Item, TableLike};

const MAX_BYTES: u64 = 1 << 20;

/// A parsed file.
pub struct TomlFile {
    file: PathBuf,
    document: Document<String>,
    line_ends: Vec<usize>,
}

/// `None` if there is certainly no such file. A dangling link is one that cannot be read.
pub(crate) fn read_if_present(file: &Path, max_bytes: u64) -> Result<Option<Vec<u8>>> {
    let read = |meta: fs::Metadata| {
        // Opening a pipe would wait for ever.
        if !(if meta.is_symlink() { fs::metadata(file)? } else { meta.clone() }).is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        let mut bytes = Vec::with_capacity(meta.len().min(max_bytes) as usize + 1);
        File::open(file)?.take(max_bytes + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    let meta = match fs::symlink_metadata(file) {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        meta => meta,
    };
    match meta.and_then(read) {
        Ok(bytes) if bytes.len() as u64 > max_bytes => {
            let message = format!("it is larger than {} MiB", max_bytes >> 20);
            Err(Error::new(ErrorCode::TooLarge, message, "shorten it, or restore it").about(file.display()))
        }
        Ok(bytes) => Ok(Some(bytes)),
        Err(cause) => {
            let message = format!("cannot read {}: {cause}", file.display());
            Err(Error::new(ErrorCode::InvalidConfig, message, "check that it is a file that you may read"))
        }
    }
}

impl TomlFile {
    /// `None` if there is no such file.
    pub fn read(file: &Path) -> Result<Option<Self>> {
        let Some(bytes) = read_if_present(file, MAX_BYTES)? else { return Ok(None) };
        let text = decode_text(&bytes).map_err(|error| {
            Error::new(ErrorCode::InvalidConfig, error.message(), "save it as UTF-8").about(file.display())
        })?;
        let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() };
        let line_ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        match Document::parse(text) {
            Ok(document) => Ok(Some(Self { file: file.to_owned(), document, line_ends })),
            Err(error) => {
                let hint = "correct the TOML; text goes in straight quotes";
                Err(invalid(file, line_of(&line_ends, error.span()), error.message().trim_end(), hint))
            }
        }
    }

    /// Its text, with LF line ends and no byte order mark.
    pub fn text(&self) -> &str {
        self.document.raw()
    }

    /// The keys above the first table, and the tables.
    pub fn top(&self) -> Section<'_> {
        Section { file: self, table: self.document.as_table(), span: None, top_keys: &[] }
    }

    pub(crate) fn line(&self, span: Option<Range<usize>>) -> usize {
        line_of(&self.line_ends, span)
    }

    pub(crate) fn invalid(&self, span: Option<Range<usize>>, message: &str, hint: &str) -> Error {
        invalid(&self.file, self.line(span), message, hint)
    }
}

fn line_of(line_ends: &[usize], span: Option<Range<usize>>) -> usize {
    1 + span.map_or(0, |span| line_ends.partition_point(|end| *end < span.start))
}

fn invalid(file: &Path, line: usize, message: &str, hint: &str) -> Error {
    let file = file.display().to_string();
    Error::new(ErrorCode::InvalidConfig, format!("{file}, line {line}: {message}"), hint)
        .with("file", file)
        .with("line", line)
}

/// One table of a [`TomlFile`].
pub struct Section<'a> {
    file: &'a TomlFile,
    table: &'a dyn TableLike,
    span: Option<Range<usize>>,
    top_keys: &'a [&'a str],
}

impl<'a> Section<'a> {
    /// A table within this one. `top_keys` are those that people add at the file's end, and so to the wrong table.
    pub fn inner(&self, table: &'a dyn TableLike, top_keys: &'a [&'a str]) -> Self {
        let span = table.iter().next().and_then(|(_, item)| item.span());
        Self { file: self.file, table, span, top_keys }
    }

    /// An error at the line of `key`.
    pub fn invalid(&self, key: &str, message: &str, hint: &str) -> Error {
        self.file.invalid(self.table.key(key).and_then(|key| key.span()).or(self.span.clone()), message, hint)
    }

    /// Refuses any other key, naming the nearest of these.
    pub fn check_keys(&self, known: &[&str]) -> Result<()> {
        let Some((key, _)) = self.table.iter().find(|(key, _)| !known.contains(key)) else { return Ok(()) };
        let start = &key[..key.floor_char_boundary(64)];
        let hint = match known.iter().min_by_key(|known| strsim::osa_distance(start, known)) {
            _ if self.top_keys.contains(&key) => "move it above the first table".into(),
            nearest => format!("did you mean `{}`?", nearest.unwrap_or(&"")),
        };
        Err(self.invalid(key, &format!("unknown key `{start}`"), &hint))
    }

    /// The value of `key`, which `read` must understand. `form` completes "must be ...".
    pub fn optional<T>(&self, key: &str, form: &str, read: impl Fn(&'a Item) -> Option<T>) -> Result<Option<T>> {
        let wrong = || self.invalid(key, &format!("`{key}` must be {form}"), "correct its value");
        self.table.get(key).map(|item| read(item).ok_or_else(wrong)).transpose()
    }

    /// [`optional`](Self::optional), for a key that must be there.
    pub fn required<T>(&self, key: &str, form: &str, read: impl Fn(&'a Item) -> Option<T>) -> Result<T> {
        self.optional(key, form, read)?.ok_or_else(|| {
            match self.table.iter().find(|(other, _)| strsim::osa_distance(&other.to_lowercase(), key) <= 2) {
                Some((slip, _)) => {
                    self.invalid(slip, &format!("unknown key `{slip}`"), &format!("did you mean `{key}`?"))
                }
                None => self.invalid(key, &format!("`{key}` is missing"), &format!("add it, as {form}")),
            }
        })
    }
}
