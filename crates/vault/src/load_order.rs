//! Load order: which notes make up an identity.
//!
//! The entries of `load` are paths or globs within the note's own vault; `core/` means `core/**`. YAML needs quotes
//! around an entry that starts with `*`. A glob passes over the notes of other projects. A listed note that is missing
//! or not text is named at the end of the bundle and, as far as there is room, on the card. A glob may match nothing,
//! but is named too if it cannot end in `.md` or spells a folder in the wrong case.

use std::collections::HashSet;

use soulfs_vfs::{Error, ErrorCode, Glob, Result, decode_text};
use unicode_normalization::UnicodeNormalization;

use crate::soul::{DOCTRINE_NOTE, LoadRules, MEMORY_NOTE};
use crate::start_files::{Imports, TAKEN_INSTRUCTIONS, is_start_file, stored_start_files};
use crate::storage::{Scope, Snapshot};
use crate::vault::some_of;
use crate::{Document, Identity, IdentityRequest, Note, NoteId, Omission, ProjectName, Revision, Vault, VaultName};

/// One line of the load order.
struct LoadStep {
    vault: VaultName,
    glob: Glob,
    /// Whether it is an omission when a path without a star names no note.
    required: bool,
}

impl LoadStep {
    fn is_exact(&self) -> bool {
        self.glob.literal_prefix() == self.glob.as_str()
    }
}

pub(crate) struct Plan {
    note: NoteId,
    steps: Vec<LoadStep>,
    presets: Vec<String>,
    warnings: Vec<String>,
    /// The imports that lead out of the vault.
    outside_imports: Vec<String>,
}

impl Plan {
    pub(crate) fn scope(&self, vault: &VaultName) -> Scope {
        let mut scope = Scope::default();
        for step in self.steps.iter().filter(|step| step.vault == *vault) {
            if step.is_exact() {
                scope.paths.push(step.glob.as_str().to_owned());
            } else {
                scope.globs.push(step.glob.clone());
            }
        }
        scope
    }
}

impl Vault {
    pub(crate) fn plan_identity(
        &self,
        snapshot: &dyn Snapshot,
        [doctrine, soul]: [&VaultName; 2],
        request: &IdentityRequest,
    ) -> Result<Plan> {
        let note = soul.note(&self.stored_identity_path(snapshot, soul)?.ok_or_else(|| self.not_a_soul(soul))?)?;
        let own_note = Self::read_in(snapshot, &note)?;
        let own = LoadRules::read(soul, note.path(), &own_note.bytes)?;
        let inherited = match snapshot.read(doctrine, DOCTRINE_NOTE)? {
            Some(content) => LoadRules::read(doctrine, DOCTRINE_NOTE, &content.bytes)?,
            None => LoadRules::default(),
        };
        let presets: Vec<String> = own.presets.iter().map(|(name, _)| name.clone()).collect();
        let listed = match &request.preset {
            None => own.load,
            Some(wanted) => {
                let chosen = own.presets.into_iter().find(|(name, _)| wanted.nfc().eq(name.chars()));
                Some(chosen.ok_or_else(|| unknown_preset(&note, wanted, &presets))?.1)
            }
        };

        let mut steps = Vec::new();
        let mut add = |vault: &VaultName, globs: Vec<Glob>, required| {
            steps.extend(globs.into_iter().map(|glob| LoadStep { vault: vault.clone(), glob, required }));
        };
        add(doctrine, globs(&[DOCTRINE_NOTE])?, true);
        add(doctrine, inherited.load.unwrap_or_default(), true);
        add(soul, globs(&[note.path()])?, true);
        add(soul, globs(&[&taken_instructions()])?, false);
        match listed {
            Some(listed) => add(soul, listed, true),
            // Its identity note is the folder's own `CLAUDE.md` or the like, for which nobody has written a list.
            None if is_start_file(note.path()) => {
                let start_files = stored_start_files(snapshot, soul)?;
                add(soul, globs(&Vec::from_iter(start_files.iter().map(String::as_str)))?, false);
                add(soul, globs(&["system/**", "core/**", MEMORY_NOTE])?, false);
            }
            None => add(soul, globs(&[DOCTRINE_NOTE, "core/**", MEMORY_NOTE])?, false),
        }
        if let Some(project) = &request.project {
            add(soul, globs(&[project.memory_note(soul)?.path()])?, false);
        }
        if let Some(harness) = &request.harness {
            let path = harness_note(harness)?;
            add(doctrine, globs(&[&path])?, false);
            add(soul, globs(&[&path])?, false);
        }

        let slips = [(doctrine.url(DOCTRINE_NOTE), inherited.near_misses), (note.to_string(), own.near_misses)];
        let warnings = slips.iter().flat_map(|(id, keys)| {
            keys.iter().map(move |(key, meant)| format!("{id}: the key `{key}` is ignored; did you mean `{meant}`?"))
        });
        let mut imports = Imports::default();
        let steps = with_imports(snapshot, &own_note, steps, &mut imports)?;
        Ok(Plan { note, steps, presets, warnings: warnings.collect(), outside_imports: imports.outside })
    }

    /// Reads the notes of `plan`.
    ///
    /// `None` if a note went between being listed and being read, as it can where the files are the truth.
    pub(crate) fn gather(
        &self,
        snapshot: &dyn Snapshot,
        plan: Plan,
        request: &IdentityRequest,
    ) -> Result<Option<Identity>> {
        let (mut documents, mut omissions, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for step in &plan.steps {
            let paths = if step.is_exact() {
                vec![step.glob.as_str().to_owned()]
            } else {
                snapshot.list(&step.vault, &step.glob)?.into_iter().map(|entry| entry.path).collect()
            };
            if paths.is_empty() && step.required && is_misspelled(snapshot, step)? {
                omissions.push(Omission { id: step.vault.url(step.glob.as_str()), cause: ErrorCode::NoteNotFound });
            }
            for path in paths {
                // A wide glob must not bring one project's notes into another.
                let is_of_another_project = ProjectName::of_note(&path).is_some_and(|it| Some(it) != request.project);
                if is_of_another_project && !step.is_exact() {
                    continue;
                }
                if !seen.insert((&step.vault, path.clone())) {
                    continue;
                }
                let mut omit = |cause| omissions.push(Omission { id: step.vault.url(&path), cause });
                let id = step.vault.note(&path).ok();
                let content = id.as_ref().map(|id| snapshot.read(id.vault(), id.path())).transpose()?.flatten();
                match id.zip(content) {
                    Some((id, content)) => match decode_text(&content.bytes) {
                        Ok(_) if is_second_copy(&id, content.revision, &documents) => {}
                        Ok(text) => documents.push(Document { id, revision: content.revision, text: text.into() }),
                        Err(error) => omit(error.code()),
                    },
                    None if !step.is_exact() => return Ok(None),
                    None if step.required => omit(ErrorCode::NoteNotFound),
                    None => {}
                }
            }
        }
        omissions
            .extend(plan.outside_imports.iter().map(|id| Omission { id: id.clone(), cause: ErrorCode::NoteNotFound }));
        let mut patterns: Vec<_> = plan.steps.iter().map(|step| step.vault.url(step.glob.as_str())).collect();
        if !documents.iter().any(|document| document.id.path().starts_with(TAKEN_INSTRUCTIONS)) {
            patterns.retain(|pattern| !pattern.ends_with(&taken_instructions()));
        }
        for warning in &plan.warnings {
            self.options.warnings.warn(warning);
        }
        Ok(Some(Identity {
            patterns,
            note: plan.note.clone(),
            harness: request.harness.clone(),
            preset: request.preset.as_ref().map(|preset| preset.nfc().collect()),
            project: request.project.clone(),
            presets: plan.presets.clone(),
            documents,
            omissions,
            held: Vec::new(),
            conflicts: Vec::new(),
            vaults: Vec::new(),
            offline_age: None,
            old_roots: None,
        }))
    }
}

fn taken_instructions() -> String {
    format!("{TAKEN_INSTRUCTIONS}**")
}

/// Puts after the identity note `own`, and after each start file, the notes that it imports.
fn with_imports(
    snapshot: &dyn Snapshot,
    own: &Note,
    steps: Vec<LoadStep>,
    imports: &mut Imports,
) -> Result<Vec<LoadStep>> {
    let (soul, mut all) = (own.id.vault(), Vec::new());
    for step in steps {
        let path = step.glob.as_str();
        let imported = if step.vault != *soul {
            Vec::new()
        } else if path == own.id.path() {
            imports.of(snapshot, soul, (path, &own.bytes), 0)?
        } else if is_start_file(path)
            && let Some(content) = snapshot.read(soul, path)?
        {
            imports.of(snapshot, soul, (path, &content.bytes), 0)?
        } else {
            Vec::new()
        };
        all.push(step);
        for path in imported {
            all.push(LoadStep { vault: soul.clone(), glob: Glob::new(&path)?, required: true });
        }
    }
    Ok(all)
}

/// Whether these are instructions that have loaded already, under the name that another harness knows them by.
fn is_second_copy(id: &NoteId, revision: Revision, loaded: &[Document]) -> bool {
    let is_instructions = is_start_file(id.path()) || id.path().starts_with(TAKEN_INSTRUCTIONS);
    is_instructions && loaded.iter().any(|document| document.revision == revision)
}

/// Whether a glob that matches nothing never could. One for a folder that is still empty is no mistake.
fn is_misspelled(snapshot: &dyn Snapshot, LoadStep { vault, glob, .. }: &LoadStep) -> Result<bool> {
    let ending = glob.as_str().rsplit('*').next().unwrap_or_default();
    if !ending.ends_with(".md") && !".md".ends_with(ending) {
        return Ok(true);
    }
    let Some((folder, _)) = glob.literal_prefix().rsplit_once('/') else { return Ok(false) };
    let stored = snapshot.find_folded(vault, folder, &|_| false)?;
    Ok(stored.is_some_and(|note| !note.starts_with(&format!("{folder}/"))))
}

fn globs(patterns: &[&str]) -> Result<Vec<Glob>> {
    patterns.iter().map(|pattern| Glob::new(pattern)).collect()
}

fn harness_note(harness: &str) -> Result<String> {
    if harness.len() <= 64 && VaultName::new(harness).is_ok_and(|name| !name.is_guest()) {
        return Ok(format!("harness/{harness}.md"));
    }
    let hint = "use a short lower-case name, such as claude-code";
    Err(Error::new(ErrorCode::InvalidNoteId, format!("{harness:?} is not a harness name"), hint)
        .with("cause", "harness_name"))
}

fn unknown_preset(note: &NoteId, wanted: &str, presets: &[String]) -> Error {
    let hint = match presets {
        [] => format!("add it under `presets` in the front matter of {note}"),
        _ => format!("the presets are {}", some_of(presets)),
    };
    Error::new(ErrorCode::UnknownPreset, format!("{} has no preset {wanted:?}", note.vault()), hint)
        .with("presets", presets.to_vec())
}
