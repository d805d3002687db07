//! What a harness gives its model by itself: the user's instructions, and a memory of its own.

use std::path::{Path, PathBuf};

use crate::config::entry::UserFiles;
use crate::config::portable::user_home;
use crate::description::Harness;

/// Where a harness keeps those.
pub(crate) struct OwnContext {
    /// Its Markdown files for every project, given the folder of the user's settings. They need not exist.
    pub(crate) files: fn(&Path) -> Vec<OwnFile>,
    /// The file that it is sure to load whole from the folder in which it starts.
    pub(crate) project_file: fn(&Path) -> Option<PathBuf>,
    /// Whether it follows `@path` in those.
    pub(crate) follows_imports: bool,
    /// A memory for each project, which connecting turns off.
    pub(crate) memory: Option<OwnMemory>,
}

/// A harness's memory for each project.
pub(crate) struct OwnMemory {
    /// One for each project that it has worked in, whether or not it has saved anything there.
    pub(crate) all: fn(&UserFiles) -> Vec<MemoryFolder>,
    /// That of the project with this root.
    pub(crate) of_project: fn(&UserFiles, &Path) -> MemoryFolder,
}

/// A Markdown file of a harness's user.
pub struct OwnFile {
    /// Where it is.
    pub path: PathBuf,
    /// Whether the harness loads it into every conversation.
    pub always_loads: bool,
}

impl OwnFile {
    pub(crate) fn loaded(path: PathBuf) -> Self {
        Self { path, always_loads: true }
    }
}

/// A folder in which a harness keeps a `MEMORY.md`, and the notes that this points to.
#[derive(Clone, PartialEq, Eq)]
pub struct MemoryFolder {
    /// Where it is. It need not exist.
    pub dir: PathBuf,
    /// Whose memory it is.
    pub owner: MemoryOwner,
}

/// The projects in which a memory loads.
#[derive(Clone, PartialEq, Eq)]
pub enum MemoryOwner {
    /// The one in this folder.
    Folder(PathBuf),
    /// One whose folder is gone. The harness has only this name for it.
    Gone(String),
    /// All of them.
    Everywhere,
}

impl Harness {
    fn own_user_files(&self) -> Option<UserFiles> {
        user_home().ok().map(|home| (self.config.user_files)(&home))
    }

    /// The folder of the user's settings, if the harness has made it.
    pub fn settings_folder(&self) -> Option<PathBuf> {
        self.own_user_files()?.settings.parent().filter(|folder| folder.is_dir()).map(Path::to_owned)
    }

    /// The user's files in the settings `folder`.
    pub fn own_files(&self, folder: &Path) -> Vec<OwnFile> {
        let mut files = (self.context.files)(folder);
        files.retain(|file| file.path.is_file());
        files
    }

    /// The file that it loads from the `folder` in which it starts.
    pub fn own_project_file(&self, folder: &Path) -> Option<PathBuf> {
        (self.context.project_file)(folder).filter(|file| file.is_file())
    }

    /// Whether it follows `@path` in the files that it loads.
    pub fn follows_imports(&self) -> bool {
        self.context.follows_imports
    }

    /// Whether it has a memory of its own for each project, which is off while it is connected.
    pub fn has_own_memory(&self) -> bool {
        self.context.memory.is_some()
    }

    /// That memory's folder for each project that it has worked in.
    pub fn memory_folders(&self) -> Vec<MemoryFolder> {
        let memory = self.context.memory.as_ref().zip(self.own_user_files());
        memory.map(|(memory, files)| (memory.all)(&files)).unwrap_or_default()
    }

    /// That memory's folder for the project with this `root`.
    pub fn memory_folder_of(&self, root: &Path) -> Option<MemoryFolder> {
        Some((self.context.memory.as_ref()?.of_project)(&self.own_user_files()?, root))
    }
}
