//! [`Memory`]: the notes in which a soul keeps its memories, as one caller has them in one project.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;
use soulfs_bundle::Rendered;
use soulfs_harness::Harness;
use soulfs_home::Home;
use soulfs_operations::{BatchBody, Layer, WriteBatch};
use soulfs_search::Wording;
use soulfs_vault::{Change, Identity, IdentityRequest, NoteId, Receipt, Request};
use soulfs_vfs::{Error, ErrorCode, Glob, Result};

use crate::adopting::bring_notes_along;
use crate::crowding::Crowding;
use crate::entry::{Entry, fact_and_date, on_one_line};
use crate::project::KnownProject;
use crate::sheet::Sheet;

/// The most lines that a reply lists.
pub(crate) const MOST_LISTED: usize = 5;
/// A longer line is listed by its start.
const LISTED_BYTES: usize = 400;

/// Which memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MemoryScope {
    /// The one that loads in this project alone.
    Project,
    /// The soul's own, which loads everywhere.
    Global,
}

/// A memory, and the note that has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct MemoryLine {
    /// The note.
    pub id: NoteId,
    /// The memory, on one line. If it is long, it ends in `[...]`.
    pub line: String,
}

impl MemoryLine {
    pub(crate) fn of(sheet: &Sheet, entry: &Entry<'_>) -> Self {
        let mut line = on_one_line(entry.text);
        if line.len() > LISTED_BYTES {
            line.truncate(line.floor_char_boundary(LISTED_BYTES));
            line += " [...]";
        }
        Self { id: sheet.id.clone(), line }
    }
}

impl fmt::Display for MemoryLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}  {}", self.id, self.line)
    }
}

/// A soul's memories, as one caller has them in one project.
pub struct Memory<'a> {
    pub(crate) home: &'a Home,
    pub(crate) notes: &'a Layer<'a>,
    pub(crate) identity: Identity,
    /// The project's folder, where that is known.
    pub(crate) root: Option<PathBuf>,
}

impl<'a> Memory<'a> {
    /// Opens the memories of the identity that `wanted` asks for, in `project`.
    pub fn open(
        home: &'a Home,
        notes: &'a Layer<'a>,
        mut wanted: IdentityRequest,
        project: Option<&KnownProject>,
    ) -> Result<Self> {
        if let Some(project) = project {
            bring_notes_along(home, project)?;
            wanted.project = Some(project.name.clone());
        }
        Ok(Self { home, notes, identity: notes.run(wanted)?, root: project.and_then(|project| project.root.clone()) })
    }

    /// The scope that was asked for, or else the project's where there is a project.
    pub(crate) fn scope(&self, asked: Option<MemoryScope>) -> Result<MemoryScope> {
        match (asked, &self.identity.project) {
            (Some(MemoryScope::Project), None) => {
                let hint = "work in the project's folder, or use the global memory";
                Err(Error::new(ErrorCode::NotFound, "this is in no project, so there is no project memory", hint))
            }
            (Some(scope), _) => Ok(scope),
            (None, Some(_)) => Ok(MemoryScope::Project),
            (None, None) => Ok(MemoryScope::Global),
        }
    }

    /// The note to which memories of this scope are added.
    pub(crate) fn note(&self, scope: MemoryScope) -> Result<NoteId> {
        let soul = self.identity.note.vault();
        match (scope, &self.identity.project, self.identity.memory_note()) {
            (MemoryScope::Project, Some(project), _) => project.memory_note(soul),
            (_, _, Some(loaded)) => loaded.parse(),
            (_, _, None) => soul.note("MEMORY.md"),
        }
    }

    /// The notes with memories that hold here, those of `first` first. One that the caller may not read is left out.
    pub(crate) fn sheets(&self, first: MemoryScope) -> Result<Vec<Sheet>> {
        let other = if first == MemoryScope::Global { MemoryScope::Project } else { MemoryScope::Global };
        let mut memories = vec![self.note(first)?, self.note(other)?];
        memories.dedup();
        let mut ids = Vec::new();
        for memory in memories {
            ids.extend([memory.clone(), archive_of(&memory)?]);
        }
        ids.into_iter().filter(|id| self.notes.may_read(id)).map(|id| Sheet::read(self.notes, id)).collect()
    }

    /// The entry of the load order by which the note `id` loads, or would if it were there.
    pub(crate) fn pattern_that_loads(&self, id: &NoteId) -> Option<&String> {
        let vault = format!("soul://{}/", id.vault());
        let glob_of = |pattern: &str| Glob::new(pattern.strip_prefix(&vault)?).ok();
        self.identity.patterns.iter().find(|pattern| glob_of(pattern).is_some_and(|glob| glob.matches(id.path())))
    }

    pub(crate) fn write(&self, request: &Request, changes: Vec<Change>) -> Result<Receipt> {
        self.notes.authorize_unnamed(&changes)?;
        self.notes.run(WriteBatch { body: BatchBody::new(request, changes) })
    }

    /// The size of the bundle of `identity`.
    pub(crate) fn bundle_bytes(&self, identity: &Identity) -> Result<usize> {
        Ok(Rendered::new(identity, &self.home.generation()?.record.old_roots(identity)).bytes())
    }

    /// The harnesses whose limits count: the one that the identity is loaded for, or else those that are in use.
    pub(crate) fn harnesses(&self) -> Vec<&'static Harness> {
        let own = self.identity.harness.as_deref().and_then(Harness::named);
        own.map_or_else(Harness::in_use, |harness| vec![harness])
    }

    /// Whether the identity, as it is stored now, is near a harness's limit.
    pub(crate) fn crowding_now(&self) -> Result<Option<Crowding>> {
        let identity = self.notes.run(self.identity.request())?;
        Ok(Crowding::of(&identity, self.bundle_bytes(&identity)?, &self.harnesses()))
    }
}

/// Where `tidy` moves the old lines of a memory note.
pub(crate) fn archive_of(memory: &NoteId) -> Result<NoteId> {
    memory.vault().note(&format!("{}-archive.md", memory.path().trim_end_matches(".md")))
}

/// The memories in `sheets` that are about the same thing as `fact`, the closest first.
pub(crate) fn close_matches(sheets: &[Sheet], fact: &str) -> Vec<MemoryLine> {
    let wording = Wording::of(fact);
    let mut close = Vec::new();
    for sheet in sheets {
        // The newest first, so that it wins among equals.
        for entry in sheet.entries().iter().rev() {
            let closeness = wording.closeness(&Wording::of(&fact_and_date(entry.text).0));
            close.extend(closeness.map(|closeness| (closeness, MemoryLine::of(sheet, entry))));
        }
    }
    close.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    close.into_iter().take(MOST_LISTED).map(|(_, line)| line).collect()
}

/// Each memory on an indented line of its own, which starts with a line break.
pub(crate) fn listed(lines: &[MemoryLine]) -> String {
    lines.iter().map(|line| format!("\n  {line}")).collect()
}
