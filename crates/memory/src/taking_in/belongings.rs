//! Finding what a harness's user has in it, and where in a soul's vault each file belongs. Nothing is changed.

use std::fs;
use std::path::{Path, PathBuf};

use soulfs_harness::{Harness, MemoryFolder, MemoryOwner, OwnFile, expanded};
use soulfs_vault::start_files::{IMPORT_DEPTH, TAKEN_INSTRUCTIONS, imports_in};
use soulfs_vault::{ProjectName, VaultName, limits};
use soulfs_vfs::{Error, Result, decode_text};
use unicode_normalization::UnicodeNormalization;

use crate::project::KnownProject;

/// Where a harness's files go that it does not load into every conversation. Recall and search find them there.
const OTHER_FILES: &str = "imported/other/";
/// The file of a memory that loads, and points to the others.
pub(super) const INDEX: &str = "MEMORY.md";
/// A memory's notes may lie this deep, which also ends a circle of links.
const MEMORY_DEPTH: usize = 4;

/// What a harness's user has in it.
pub struct Belongings {
    /// The harness.
    pub harness: &'static Harness,
    /// The settings folder in which its instructions were looked for, if they were.
    pub(super) folder: Option<PathBuf>,
    /// Its instructions, and its other files for every project.
    pub instructions: Vec<OwnNote>,
    /// Each memory that holds anything.
    pub memories: Vec<ProjectMemory>,
    /// Each file that cannot be taken in, and why.
    pub left_out: Vec<(PathBuf, String)>,
}

/// One file of a harness's.
pub struct OwnNote {
    /// Where it is.
    pub source: PathBuf,
    /// Its path in the vault, or in its project's folder there, unless another note has that.
    pub path: String,
    pub(super) bytes: Vec<u8>,
}

/// A harness's memory of one project.
pub struct ProjectMemory {
    /// The project, or none for the memory that holds everywhere.
    pub project: Option<KnownProject>,
    /// Whether the project's folder is gone, so that its memory loads nowhere until a project takes it.
    pub is_gone: bool,
    /// The folder that it was kept for, if that is no project, as the user's home folder is not. It then loads nowhere.
    pub outside_projects: Option<PathBuf>,
    /// Its files.
    pub notes: Vec<OwnNote>,
}

impl OwnNote {
    /// Whether it loads into every conversation.
    pub fn always_loads(&self) -> bool {
        self.path.starts_with(TAKEN_INSTRUCTIONS)
    }
}

impl ProjectMemory {
    /// The folder in a vault that its notes go to.
    pub(super) fn folder(&self) -> String {
        match (&self.project, &self.outside_projects) {
            (Some(project), _) => project.name_in_use().folder(),
            (None, Some(_)) => format!("{OTHER_FILES}outside-projects/"),
            (None, None) => String::new(),
        }
    }
}

impl Belongings {
    pub(super) fn none_of(harness: &'static Harness) -> Self {
        Self { harness, folder: None, instructions: Vec::new(), memories: Vec::new(), left_out: Vec::new() }
    }

    /// The memories of `harness`. `home` need not exist.
    pub fn memories_of(home: &Path, harness: &'static Harness) -> Result<Self> {
        let mut belongings = Self::none_of(harness);
        harness.memory_folders().into_iter().try_for_each(|folder| belongings.add_memory(home, folder))?;
        Ok(belongings)
    }

    /// Its memories and its instructions.
    pub fn all_of(home: &Path, harness: &'static Harness) -> Result<Self> {
        let mut belongings = Self::memories_of(home, harness)?;
        if let Some(folder) = harness.settings_folder() {
            belongings.add_instructions(folder);
        }
        Ok(belongings)
    }

    pub(super) fn add_instructions(&mut self, folder: PathBuf) {
        for file in self.harness.own_files(&folder) {
            self.add_with_imports(&folder, file, 0);
        }
        self.folder = Some(folder);
    }

    /// Adds a file in or outside the settings `folder`, and after it those that it imports.
    pub(super) fn add_with_imports(&mut self, folder: &Path, file: OwnFile, depth: usize) {
        let real = |path: &Path| path.canonicalize().ok();
        if self.instructions.iter().any(|note| real(&note.source) == real(&file.path)) {
            return;
        }
        let is_plain = |name: &&Path| !name.to_string_lossy().split('/').any(|part| part.starts_with('.'));
        let name = file.path.strip_prefix(folder).ok().filter(is_plain).or(file.path.file_name().map(Path::new));
        let name = name.unwrap_or(&file.path).to_string_lossy();
        let top = if file.always_loads { TAKEN_INSTRUCTIONS } else { OTHER_FILES };
        let path = format!("{top}{}/{}", self.harness, name.trim_start_matches('.'));
        let Some(note) = self.read(file.path, &path) else { return };
        let follows = self.harness.follows_imports() && depth < IMPORT_DEPTH;
        let imports = if follows { imports_of(&note) } else { Vec::new() };
        self.instructions.push(note);
        for path in imports {
            if path.extension().is_some_and(|ending| ending == "md") {
                self.add_with_imports(folder, OwnFile { path, always_loads: file.always_loads }, depth + 1);
            } else {
                self.left_out.push((path, "it is imported, but is no Markdown file".to_owned()));
            }
        }
    }

    pub(super) fn add_memory(&mut self, home: &Path, MemoryFolder { dir, owner }: MemoryFolder) -> Result<()> {
        let mut notes = Vec::new();
        self.add_memory_notes(&dir, "", MEMORY_DEPTH, &mut notes);
        if notes.is_empty() {
            return Ok(());
        }
        let project = match &owner {
            MemoryOwner::Folder(root) => KnownProject::around(home, root)?,
            MemoryOwner::Gone(name) => Some(name_of_gone(name)?.into()),
            MemoryOwner::Everywhere => None,
        };
        let is_gone = matches!(owner, MemoryOwner::Gone(_));
        let outside_projects = match owner {
            MemoryOwner::Folder(folder) if project.is_none() => Some(folder),
            _ => None,
        };
        self.memories.push(ProjectMemory { project, is_gone, outside_projects, notes });
        Ok(())
    }

    fn add_memory_notes(&mut self, dir: &Path, prefix: &str, depth: usize, notes: &mut Vec<OwnNote>) {
        let mut entries: Vec<_> = fs::read_dir(dir).into_iter().flatten().flatten().collect();
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
            let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
            if entry.path().is_dir() && depth > 0 {
                self.add_memory_notes(&entry.path(), &format!("{path}/"), depth - 1, notes);
            } else {
                notes.extend(self.read(entry.path(), &path));
            }
        }
    }

    /// The file at `source` as the note at `path`, unless it must be left out.
    fn read(&mut self, source: PathBuf, path: &str) -> Option<OwnNote> {
        let path: String = path.nfc().collect();
        let checked = VaultName::new("soul").and_then(|any| any.note(&path)).and_then(|_| read_note(&source));
        match checked.and_then(|bytes| decode_text(&bytes).map(drop).map(|()| bytes)) {
            Ok(bytes) => Some(OwnNote { source, path, bytes }),
            Err(error) => {
                let why = if path.ends_with(".md") { error.message() } else { "it is no Markdown file" };
                self.left_out.push((source, why.to_owned()));
                None
            }
        }
    }
}

/// The bytes of a file that could be a note.
pub(super) fn read_note(file: &Path) -> Result<Vec<u8>> {
    let failed = |cause| Error::io(format!("read {}", file.display()), &cause);
    let meta = fs::metadata(file).map_err(failed)?;
    if !meta.is_file() {
        return Err(failed(std::io::Error::other("it is not a regular file")));
    }
    if meta.len() > limits::NOTE_BYTES as u64 {
        return Err(limits::note_too_large(file.display()));
    }
    fs::read(file).map_err(failed)
}

/// The files that `note` imports, as far as they exist.
fn imports_of(note: &OwnNote) -> Vec<PathBuf> {
    let text = decode_text(&note.bytes).unwrap_or_default();
    // A file that is linked from the user's dotfiles has its neighbours there.
    let places = [note.source.canonicalize().ok(), Some(note.source.clone())];
    let file_for = |written: &str| {
        let mut candidates = places.iter().flatten().filter_map(|place| Some(place.parent()?.join(expanded(written))));
        candidates.find(|file| file.is_file())
    };
    imports_in(&text).into_iter().filter_map(file_for).collect()
}

/// A name for a project of which only the harness's own `name` is left. No folder has it.
fn name_of_gone(name: &str) -> Result<ProjectName> {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let last_words = words[words.len().saturating_sub(2)..].join("-");
    crate::project::local_name(&last_words, name.as_bytes())
}
