//! `record.toml`: which store is current, which came before it, and the home's few settings.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use soulfs_stores::disk;
use soulfs_vault::{OutsideEdits, VaultName, VaultOptions};
use soulfs_vfs::{Error, ErrorCode, Result, decode_text};
use toml_edit::{ArrayOfTables, Document, DocumentMut, Item, Table, TableLike, value};

use crate::StoreKind;
use crate::store::Location;

const FORMAT: i64 = 1;
const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) generation: u64,
    pub(crate) doctrine: VaultName,
    pub(crate) outside_edits: OutsideEdits,
    pub(crate) legacy_roots: Vec<String>,
    pub(crate) store: Location,
    pub(crate) retired: Vec<Location>,
    /// As the owner wrote it, so that a switch keeps their comments.
    text: String,
}

impl Record {
    pub(crate) fn file(home: &Path) -> PathBuf {
        home.join("record.toml")
    }

    /// `None` if the home has no record.
    pub(crate) fn read(home: &Path) -> Result<Option<Self>> {
        let file = Self::file(home);
        let mut bytes = Vec::new();
        let read = File::open(&file).and_then(|opened| opened.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        match disk::if_present(read) {
            Ok(None) => Ok(None),
            Ok(Some(length)) if length as u64 > MAX_BYTES => {
                Err(Error::new(ErrorCode::TooLarge, "it is larger than 1 MiB", "restore it").about(file.display()))
            }
            Ok(Some(_)) => Self::parse(&file, &bytes).map(Some),
            Err(cause) => {
                let message = format!("cannot read {}: {cause}", file.display());
                Err(Error::new(ErrorCode::InvalidConfig, message, "check that it is a file that you may read"))
            }
        }
    }

    fn parse(file: &Path, bytes: &[u8]) -> Result<Self> {
        let text = decode_text(bytes).map_err(|error| {
            Error::new(ErrorCode::InvalidConfig, error.message(), "save it as UTF-8").about(file.display())
        })?;
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let source = Source { file, text: &text };
        let document = Document::parse(text.as_str()).map_err(|error| {
            source.invalid(error.span(), error.message().trim_end(), "correct the TOML; text goes in straight quotes")
        })?;
        let top = Section { source, table: document.as_table(), span: None };
        // First, since a newer format may have keys that this one would call mistakes.
        let format = top.required("format", "a whole number", Item::as_integer)?;
        if format != FORMAT {
            let hint = if format > FORMAT { "upgrade soulfs; the home was left untouched" } else { "set `format = 1`" };
            return Err(top.invalid("format", &format!("format {format} is not one that this soulfs knows"), hint));
        }
        top.check_keys(&["format", "generation", "doctrine", "outside_edits", "legacy_roots", "store", "retired"])?;
        let positive = |item: &Item| u64::try_from(item.as_integer()?).ok().filter(|&number| number > 0);
        let vault = |item: &Item| VaultName::new(item.as_str()?).ok();
        let policy = |item: &Item| match item.as_str()? {
            "adopt" => Some(OutsideEdits::Adopt),
            "hold" => Some(OutsideEdits::Hold),
            _ => None,
        };
        let location = |table| Section { source, table, span: table.get("kind").and_then(Item::span) }.location();
        let retired = top.optional("retired", "a list of `[[retired]]` tables", tables)?.unwrap_or_default();
        Ok(Self {
            generation: top.required("generation", "a whole number from 1", positive)?,
            doctrine: top.optional("doctrine", "a vault's name", vault)?.unwrap_or(VaultOptions::default().doctrine),
            outside_edits: top.optional("outside_edits", "\"adopt\" or \"hold\"", policy)?.unwrap_or_default(),
            legacy_roots: top.roots("legacy_roots")?,
            store: location(top.required("store", "a `[store]` table", Item::as_table_like)?)?,
            retired: retired.into_iter().map(location).collect::<Result<_>>()?,
            text: text.clone(),
        })
    }

    pub(crate) fn write_first(home: &Path, store: &Location) -> Result<()> {
        let text = format!(
            "format = {FORMAT}\n\
             generation = 1\n\
             doctrine = \"shared\"       # the vault every soul inherits\n\
             outside_edits = \"adopt\"   # or \"hold\"\n\
             legacy_roots = []         # folders the notes once lived in\n\
             \n[store]\n{}",
            store_table(store)
        );
        write(home, &text)
    }

    /// Makes `store` current and retires the one that was.
    pub(crate) fn switch(&self, home: &Path, store: &Location) -> Result<()> {
        let mut document: DocumentMut = self.text.parse().expect("the record was parsed when it was read");
        let mut generation = toml_edit::Value::from(self.generation.saturating_add(1).min(i64::MAX as u64) as i64);
        *generation.decor_mut() = document["generation"].as_value().map(|old| old.decor().clone()).unwrap_or_default();
        document["generation"] = value(generation);
        document["store"]["kind"] = value(store.kind.as_str());
        document["store"]["dir"] = value(&store.dir);
        document["store"]["reference_roots"] = value(toml_edit::Array::new());
        let retired: ArrayOfTables = self.retired.iter().chain([&self.store]).map(store_table).collect();
        document.insert("retired", Item::ArrayOfTables(retired));
        write(home, &document.to_string())
    }

    pub(crate) fn stores(&self) -> impl Iterator<Item = &Location> {
        std::iter::once(&self.store).chain(&self.retired)
    }
}

fn write(home: &Path, text: &str) -> Result<()> {
    let file = Record::file(home);
    disk::replace_durably(&file, text.as_bytes())
        .map_err(|cause| Error::io(format!("write {}", file.display()), &cause))
}

fn store_table(store: &Location) -> Table {
    let roots = toml_edit::Array::from_iter(&store.reference_roots);
    Table::from_iter([
        ("kind", value(store.kind.as_str())),
        ("dir", value(&store.dir)),
        ("reference_roots", value(roots)),
    ])
}

fn tables(item: &Item) -> Option<Vec<&dyn TableLike>> {
    match item.as_array_of_tables() {
        Some(tables) => Some(tables.iter().map(|table| table as &dyn TableLike).collect()),
        None => item.as_array()?.iter().map(|it| Some(it.as_inline_table()? as &dyn TableLike)).collect(),
    }
}

#[derive(Clone, Copy)]
struct Source<'a> {
    file: &'a Path,
    text: &'a str,
}

impl Source<'_> {
    fn invalid(self, span: Option<Range<usize>>, message: &str, hint: &str) -> Error {
        let line = 1 + self.text.bytes().take(span.map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count();
        let file = self.file.display().to_string();
        Error::new(ErrorCode::InvalidConfig, format!("{file}, line {line}: {message}"), hint)
            .with("file", file)
            .with("line", line)
    }
}

/// One table of the record, read so that every mistake is named with its line.
struct Section<'a> {
    source: Source<'a>,
    table: &'a dyn TableLike,
    span: Option<Range<usize>>,
}

impl<'a> Section<'a> {
    fn invalid(&self, key: &str, message: &str, hint: &str) -> Error {
        self.source.invalid(self.table.key(key).and_then(|key| key.span()).or(self.span.clone()), message, hint)
    }

    fn check_keys(&self, known: &[&str]) -> Result<()> {
        let Some((key, _)) = self.table.iter().find(|(key, _)| !known.contains(key)) else { return Ok(()) };
        let hint = match known.iter().min_by_key(|known| strsim::osa_distance(key, known)) {
            _ if ["doctrine", "outside_edits", "legacy_roots"].contains(&key) => "move it above the first table".into(),
            nearest => format!("did you mean `{}`?", nearest.unwrap_or(&"")),
        };
        Err(self.invalid(key, &format!("unknown key `{key}`"), &hint))
    }

    fn optional<T>(&self, key: &str, form: &str, read: impl Fn(&'a Item) -> Option<T>) -> Result<Option<T>> {
        let wrong = || self.invalid(key, &format!("`{key}` must be {form}"), "correct its value");
        self.table.get(key).map(|item| read(item).ok_or_else(wrong)).transpose()
    }

    fn required<T>(&self, key: &str, form: &str, read: impl Fn(&'a Item) -> Option<T>) -> Result<T> {
        self.optional(key, form, read)?.ok_or_else(|| {
            match self.table.iter().find(|(other, _)| strsim::osa_distance(&other.to_lowercase(), key) <= 2) {
                Some((slip, _)) => {
                    self.invalid(slip, &format!("unknown key `{slip}`"), &format!("did you mean `{key}`?"))
                }
                None => self.invalid(key, &format!("`{key}` is missing"), &format!("add it, as {form}")),
            }
        })
    }

    fn roots(&self, key: &str) -> Result<Vec<String>> {
        let is_root = |root: &&str| ["/", "~/", "$HOME/"].iter().any(|start| root.starts_with(start)) && *root != "/";
        let read =
            |item: &Item| item.as_array()?.iter().map(|it| it.as_str().filter(is_root).map(str::to_owned)).collect();
        Ok(self.optional(key, "a list of folders that start with `/`, `~/` or `$HOME/`", read)?.unwrap_or_default())
    }

    fn location(&self) -> Result<Location> {
        self.check_keys(&["kind", "dir", "reference_roots"])?;
        let kind = |item: &Item| StoreKind::named(item.as_str()?);
        let dir = |item: &'a Item| {
            item.as_str().filter(|dir| !dir.is_empty() && !dir.starts_with('~') && !dir.contains('\0'))
        };
        Ok(Location {
            kind: self.required("kind", "\"delta\" or \"folder\"", kind)?,
            dir: self.required("dir", "a folder, absolute or relative to the home", dir)?.to_owned(),
            reference_roots: self.roots("reference_roots")?,
        })
    }
}
