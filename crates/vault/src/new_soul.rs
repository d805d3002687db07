//! How a soul starts: the notes that are written for it where its own folder has none.

use std::collections::HashMap;

use soulfs_vfs::{Encoding, ErrorCode, Glob, Result};

use crate::soul::{DOCTRINE_NOTE, MEMORY_NOTE, invalid, root_note};
use crate::start_files::stored_start_files;
use crate::storage::{Scope, fold};
use crate::{Change, Expect, NoteId, Request, Revision, Vault, VaultName};

const NEW_DOCTRINE: &str = "\
# Shared instructions

Every soul loads this note first.

- Keep memories short, dated and true. Correct a wrong one instead of adding a second.
- Never save passwords, tokens or keys in a note.
";

const NEW_MEMORY: &str = "# Memory\n\n";

fn name_of(soul: &VaultName) -> String {
    soul.slug()[..1].to_uppercase() + &soul.slug()[1..]
}

fn new_identity(soul: &VaultName, load: &str) -> String {
    format!("---\nload: [{load}]\n---\n# {name}\n\nYou are {name}.\n", name = name_of(soul))
}

impl Vault {
    /// Makes `soul` a soul, and gives its identity note. Safe to repeat: it adds only what is missing.
    ///
    /// A new identity note loads the usual start files that the vault already holds, then `core/**` and `MEMORY.md`.
    pub fn create_soul(&self, request: &Request, soul: &VaultName) -> Result<NoteId> {
        request.validate()?;
        self.check_soul_name(soul)?;
        self.create_vault(self.doctrine())?;
        self.create_vault(soul)?;
        self.create_if_absent(request, self.doctrine().note(DOCTRINE_NOTE)?, NEW_DOCTRINE)?;
        let existing = self.identity_path(soul)?.map(|path| self.stat(&soul.note(&path)?)).transpose()?;
        match existing {
            None => {
                let identity = soul.note(&format!("{}.md", name_of(soul)))?;
                let (mut load, memory) = self.start_files(soul)?;
                if fold(&memory) != fold(identity.path()) {
                    self.create_if_absent(request, soul.note(&memory)?, NEW_MEMORY)?;
                    load = format!("{load}, {memory}");
                }
                self.create_if_absent(request, identity.clone(), &new_identity(soul, &load)).map(|()| identity)
            }
            // A soul that was made empty has since been given its folder.
            Some(note) if self.is_placeholder(&note.id, &note.revision) => {
                let (load, memory) = self.start_files(soul)?;
                let text = new_identity(soul, &format!("{load}, {memory}"));
                if Revision::of(text.as_bytes()) != note.revision {
                    self.put_unless_raced(request, note.id.clone(), &text, note.revision.into())?;
                }
                Ok(note.id)
            }
            Some(note) => Ok(note.id),
        }
    }

    /// Gives the identity note of a vault that was called `from` the name that it needs now that the vault is `to`. The
    /// lines that a new soul starts with get that name too. Safe to repeat.
    #[doc(hidden)]
    pub fn rename_identity(&self, request: &Request, from: &VaultName, to: &VaultName) -> Result<()> {
        let old_path = root_note(&*self.snapshot_of(to)?, to, &format!("{}.md", from.slug()))?;
        let Some(old_path) = old_path.filter(|_| from.slug() != to.slug()) else { return Ok(()) };
        let (note, request) =
            (self.read(&to.note(&old_path)?)?, || request.new_part(&format!("the soul is now called {to}")));
        let (old, new) = (name_of(from), name_of(to));
        let renamed = |line: &str| {
            let is_naming =
                [format!("# {old}"), format!("You are {old}.")].iter().any(|naming| naming == line.trim_end());
            if is_naming { line.replacen(&old, &new, 1) } else { line.to_owned() }
        };
        let bytes =
            Encoding::of(&note.bytes).encode(&note.text()?.split_inclusive('\n').map(renamed).collect::<String>());
        if bytes != note.bytes {
            self.write_batch(&request()?, &[Change::put(note.id.clone(), bytes).expecting(note.revision)])?;
        }
        self.write_batch(&request()?, &[Change::rename(note.id, to.note(&format!("{new}.md"))?)]).map(drop)
    }

    /// Refuses a name that [`create_soul`](Self::create_soul) would refuse.
    pub fn check_soul_name(&self, soul: &VaultName) -> Result<()> {
        if soul == self.doctrine() {
            let message = format!("{soul} is the doctrine vault, which every soul inherits");
            return Err(invalid(&message, "choose another name for the soul"));
        }
        soul.note(&format!("{}.md", soul.slug())).map(drop)
    }

    /// Whether this is a note just as [`create_soul`](Self::create_soul) writes it for an empty vault, which holds
    /// nothing worth keeping.
    #[doc(hidden)]
    pub fn is_placeholder(&self, id: &NoteId, revision: &Revision) -> bool {
        let text = match id.path() {
            path if self.is_identity(id.vault(), path) => new_identity(id.vault(), "core/**, MEMORY.md"),
            path if path.eq_ignore_ascii_case(MEMORY_NOTE) => NEW_MEMORY.to_owned(),
            _ => return false,
        };
        Revision::of(text.as_bytes()) == *revision
    }

    /// Whether the identity note of `soul` is a placeholder, which [`create_soul`](Self::create_soul) writes anew.
    #[doc(hidden)]
    pub fn is_new_soul(&self, soul: &VaultName) -> Result<bool> {
        let identity = self.identity_path(soul)?.map(|path| self.stat(&soul.note(&path)?)).transpose()?;
        Ok(identity.is_some_and(|note| self.is_placeholder(&note.id, &note.revision)))
    }

    /// The placeholders among `stored`, as long as the identity note is one, and so can be written anew to list them.
    #[doc(hidden)]
    pub fn placeholders(&self, stored: &HashMap<NoteId, Revision>) -> Vec<(NoteId, Revision)> {
        let found: Vec<_> = stored
            .iter()
            .filter(|(id, revision)| self.is_placeholder(id, revision))
            .map(|(id, revision)| (id.clone(), *revision))
            .collect();
        if found.iter().any(|(id, _)| self.is_identity(id.vault(), id.path())) { found } else { Vec::new() }
    }

    /// What a new identity note loads before the memory, as a YAML list's items, and the memory note's path.
    fn start_files(&self, soul: &VaultName) -> Result<(String, String)> {
        let snapshot = self.fresh_snapshot(soul, &Scope::all())?;
        let mut load = stored_start_files(&*snapshot, soul)?;
        load.retain(|path| !self.is_identity(soul, path));
        if !snapshot.list(soul, &Glob::new("system/**")?)?.is_empty() {
            load.push("system/**".to_owned());
        }
        load.push("core/**".to_owned());
        let memory = root_note(&*snapshot, soul, MEMORY_NOTE)?.unwrap_or_else(|| MEMORY_NOTE.to_owned());
        Ok((load.join(", "), memory))
    }

    fn create_if_absent(&self, request: &Request, id: NoteId, text: &str) -> Result<()> {
        match self.stat(&id) {
            Err(error) if error.code() == ErrorCode::NoteNotFound => {
                self.put_unless_raced(request, id, text, Expect::Absent)
            }
            other => other.map(drop),
        }
    }

    fn put_unless_raced(&self, request: &Request, id: NoteId, text: &str, expect: Expect) -> Result<()> {
        let part = Revision::of([id.path(), text].concat().as_bytes()).short();
        let request = request.part(&part, &format!("create {}", id.path()));
        match self.write_batch(&request, &[Change::put(id, text).expecting(expect)]) {
            Err(raced) if raced.code() == ErrorCode::RevisionConflict => Ok(()),
            other => other.map(drop),
        }
    }
}
