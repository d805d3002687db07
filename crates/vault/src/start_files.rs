//! The start files of other agent layouts, such as `CLAUDE.md`, and the notes that they pull in with `@path`.

use std::collections::HashSet;

use pulldown_cmark::{Event, Parser, Tag};
use soulfs_vfs::{Glob, Result, decode_text};
use unicode_normalization::UnicodeNormalization;

use crate::soul::{DOCTRINE_NOTE, LoadRules, root_note};
use crate::storage::{Scope, Snapshot};
use crate::vault::stored_spelling;
use crate::{IdentityRequest, NoteId, Vault, VaultName};

/// In the order in which they read best.
pub(crate) const START_FILES: [&str; 8] =
    ["SOUL.md", "IDENTITY.md", "USER.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md", "TOOLS.md", DOCTRINE_NOTE];
/// In a soul's vault: the copies of each harness's own user instructions. They load without being listed.
pub const TAKEN_INSTRUCTIONS: &str = "imported/instructions/";
/// How many imports may lie between a start file and a note. Claude Code follows as many.
pub const IMPORT_DEPTH: usize = 5;

/// Whether the note at `path` is a start file, in any case.
pub fn is_start_file(path: &str) -> bool {
    START_FILES.iter().any(|name| name.eq_ignore_ascii_case(path))
}

/// What follows each `@` that starts a word outside code: the paths that `text` imports, and names such as `@types/node`.
pub fn imports_in(text: &str) -> Vec<&str> {
    if !text.contains('@') {
        return Vec::new();
    }
    let is_code =
        |event: &Event<'_>| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock));
    let code: Vec<_> =
        Parser::new(text).into_offset_iter().filter(|(event, _)| is_code(event)).map(|it| it.1).collect();
    let mut imports = Vec::new();
    for (at, _) in text.match_indices('@') {
        let starts_word = text[..at].chars().next_back().is_none_or(|before| before.is_whitespace() || before == '(');
        let in_code = code.get(code.partition_point(|range| range.end <= at)).is_some_and(|range| range.start <= at);
        if starts_word && !in_code {
            let word = text[at + 1..].split(|c: char| c.is_whitespace() || c == '#').next().unwrap_or_default();
            imports.push(word.trim_end_matches(['.', ',', ';', ':', ')', '!', '?']));
        }
    }
    imports
}

/// The notes that the start files of one soul import.
#[derive(Default)]
pub(crate) struct Imports {
    followed: HashSet<String>,
    /// The imports that lead out of the vault, as they are written.
    pub(crate) outside: Vec<String>,
}

impl Imports {
    /// The paths that the note at `path`, which has `bytes`, imports at any depth, in order. They need not exist.
    pub(crate) fn of(
        &mut self,
        snapshot: &dyn Snapshot,
        soul: &VaultName,
        (path, bytes): (&str, &[u8]),
        depth: usize,
    ) -> Result<Vec<String>> {
        self.followed.insert(path.to_owned());
        let (text, mut paths) = (decode_text(bytes).unwrap_or_default(), Vec::new());
        for written in imports_in(&text).into_iter().filter(|word| word.ends_with(".md") && !word.contains('*')) {
            let Some(wanted) = beside(path, written).filter(|wanted| soul.note(wanted).is_ok()) else {
                self.outside.push(format!("@{written} in {}", soul.url(path)));
                continue;
            };
            // It may have been written on a volume that ignores case.
            let imported = stored_spelling(snapshot, soul, &wanted)?.unwrap_or(wanted);
            if !self.followed.insert(imported.clone()) {
                continue;
            }
            paths.push(imported.clone());
            if let Some(content) = snapshot.read(soul, &imported)?.filter(|_| depth + 1 < IMPORT_DEPTH) {
                paths.extend(self.of(snapshot, soul, (&imported, &content.bytes), depth + 1)?);
            }
        }
        Ok(paths)
    }
}

/// Where `relative` leads from the note at `path`, unless that is outside the vault.
fn beside(path: &str, relative: &str) -> Option<String> {
    if relative.starts_with(['/', '~']) {
        return None;
    }
    let mut names: Vec<&str> = path.split('/').collect();
    names.pop();
    for name in relative.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name == ".." {
            names.pop()?;
        } else {
            names.push(name);
        }
    }
    Some(names.join("/").nfc().collect())
}

/// The start files at the top of `soul`, as they are spelled there.
pub(crate) fn stored_start_files(snapshot: &dyn Snapshot, soul: &VaultName) -> Result<Vec<String>> {
    START_FILES.iter().filter_map(|name| root_note(snapshot, soul, name).transpose()).collect()
}

impl Vault {
    /// The start files of `soul` whose text loads neither as usual nor with any preset.
    #[doc(hidden)]
    pub fn unloaded_start_files(&self, soul: &VaultName) -> Result<Vec<NoteId>> {
        let identity = self.load_identity_without_vaults(&IdentityRequest::of_soul(soul.clone()))?;
        let top = Scope { paths: Vec::new(), globs: vec![Glob::new("*.md")?] };
        let snapshot = self.fresh_snapshot(soul, &top)?;
        let own = Self::read_in(&*snapshot, &identity.note)?;
        let presets = LoadRules::read(soul, own.id.path(), &own.bytes)?.presets;
        let mut unloaded = Vec::new();
        for entry in snapshot.list(soul, &top.globs[0])?.into_iter().filter(|entry| is_start_file(&entry.path)) {
            let loads = identity.documents.iter().any(|document| document.revision == entry.revision);
            let is_in_preset = presets.iter().flat_map(|(_, globs)| globs).any(|glob| glob.matches(&entry.path));
            if !loads && !is_in_preset {
                unloaded.push(soul.note(&entry.path)?);
            }
        }
        Ok(unloaded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_starts_a_word_and_is_not_in_code() {
        let text = "@a.md\r\nSee @docs/b.md#part, (@../c.md). Not `@d.md` or kim@e.md\n\n```\n@f.md\n```\n- @~/g.md";
        assert_eq!(imports_in(text), ["a.md", "docs/b.md", "../c.md", "~/g.md"]);
    }

    #[test]
    fn an_import_is_relative_to_its_note_and_stays_in_the_vault() {
        assert_eq!(beside("docs/a.md", "./../b/c.md").as_deref(), Some("b/c.md"));
        assert_eq!([beside("a.md", "../b.md"), beside("a.md", "~/b.md"), beside("a.md", "/b.md")], [None, None, None]);
    }
}
