//! Import: copying a folder's notes into a vault, altering neither the folder nor a note's bytes.
//!
//! `import` never alters its source or a note's bytes. It reports each of these, past 20 skips for one reason only with
//! `--json`:
//!
//! - Names are brought to NFC, and `.MD` or `.markdown` to `.md`.
//! - Hidden files and folders, links that leave the folder, and names that cannot be ids are skipped. So is what git
//!   ignores, unless you pass `--no-ignore`. The notes among them are counted.
//! - Attachments are skipped. `--attachments` copies them beside the notes, unversioned and invisible to agents, so
//!   that images still show in an editor.
//! - A note that is not text, or whose front matter is broken, is imported whole. So is one with a credential.
//!
//! Names that would collide, a note that is over 16 MiB or may not be read, a broken identity note, and a source inside
//! the vault's own folder make it fail before anything is written.
//!
//! Repeating an import brings in only what changed in the source, and finishes an interrupted one. A note that was
//! changed or deleted in the vault, or that did not come from this folder, is left so and listed, unless you pass
//! `--force`. Import never deletes: a note whose file has gone from the source stays, and is listed. Only the home that
//! imported knows what was deleted since, so an import from another home brings such a note back. Attachments are not
//! tracked: one that differs needs `--force`, and a deleted one returns.

mod attachments;
mod ignoring;
mod ledger;
mod pipeline;
mod source;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

pub(crate) use attachments::copy_attachment;
pub(crate) use ledger::{forget_imports, sources_of};
use soulfs_home::files::listing;
use soulfs_home::{Home, Opened, Record, StoreChoice, checked_home};
use soulfs_links::DIALECT_NOTE;
use soulfs_vault::storage::Spellings;
use soulfs_vault::{
    Capability, Change, Expect, NoteChange, NoteId, Request, Revision, Vault, VaultName, VaultOptions,
    check_front_matter,
};
use soulfs_vfs::{Error, ErrorCode, Result, decode_text};
pub(crate) use source::Attachment;
pub use source::{ImportSource, ScanOptions};

use self::ledger::ImportLedger;
use self::source::SourceNote;
use crate::doctor::unloaded_start_files;

/// The size of one batch of a large copy: big enough to share its syncs, small enough to let other writers in.
pub(crate) const BATCH_NOTES: usize = 2500;
pub(crate) const BATCH_BYTES: usize = 8 << 20;

/// How to import.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// Also replace notes that were changed or deleted in the vault since the last import.
    pub force: bool,
    /// Also copy the other files beside the notes, unversioned and invisible to agents.
    pub attachments: bool,
}

/// Something to know about one file of the source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    /// Its path below the source folder.
    pub path: String,
    /// What to know.
    pub reason: String,
}

/// What an import did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportReport {
    /// The notes written.
    pub changes: Vec<NoteChange>,
    /// The number of the last batch, if the store numbers them and there was one.
    pub seq: Option<u64>,
    /// That batch's id.
    pub batch_id: Option<soulfs_vault::BatchId>,
    /// How many notes the vault already had with the same bytes.
    pub unchanged: usize,
    /// Notes left as they are in the vault, because they were changed or deleted there, or came from elsewhere.
    pub kept: Vec<Remark>,
    /// Notes that an earlier import brought and that the source no longer has. They stay in the vault.
    pub gone: Vec<NoteId>,
    /// Files whose id is spelled otherwise than their name.
    pub renamed: Vec<(String, NoteId)>,
    /// Attachments that were left out.
    pub attachments_skipped: Vec<String>,
    /// Other files and folders that were left out.
    pub skipped: Vec<Remark>,
    /// How many notes were left out because they are hidden or ignored, also those within a folder that is.
    pub notes_skipped: usize,
    /// Notes that were imported whole but are not text, or whose front matter cannot be read.
    pub flawed: Vec<Remark>,
    /// How many attachments are now beside the notes.
    pub attachments: usize,
}

/// A note to write, and what it must replace.
type PlannedNote<'s> = (&'s SourceNote, Expect);

/// Where there is no home yet, refuses now what making `soul` or importing `source` would refuse once there is
/// one, so that a failed start leaves nothing behind.
pub fn check_before_create(
    home: &Path,
    choice: &StoreChoice,
    soul: Option<&VaultName>,
    source: Option<&ImportSource>,
) -> Result<()> {
    let home = checked_home(home)?;
    if Record::read(&home)?.is_some() {
        return Ok(());
    }
    let store = choice.location(&home)?;
    let rules = Vault::new(store.open_read_only(&home)?, VaultOptions::default());
    if let Some(soul) = soul {
        rules.check_soul_name(soul)?;
    }
    let Some(source) = source else { return Ok(()) };
    source.check_apart(&home, &store)?;
    source.notes.iter().try_for_each(|note| rules.check_identity(&note.id, || source.read(note)))
}

/// Copies the notes of `source` into its vault, which is made if need be, and seals.
///
/// A repeat brings in only what changed in the source, so an interrupted import is finished by running it again.
/// `progress` gets the number of notes written and the number to write.
pub fn import(
    home: &Home,
    request: &Request,
    source: &ImportSource,
    options: &ImportOptions,
    progress: &mut dyn FnMut(usize, usize),
) -> Result<ImportReport> {
    request.validate()?;
    let generation = home.generation()?;
    // Against a cached listing, notes that the server lacks could pass for unchanged.
    if let Opened::Remote(server) = &generation.store {
        server.doctrine()?;
    }
    let store = generation.record.store.clone();
    source.check_apart(home.dir(), &store)?;
    let vault_dir = store.notes_dir(home.dir()).map(|notes| notes.join(source.vault.as_str()));
    if options.attachments && vault_dir.is_none() {
        let message = format!("a {} store has no folder to keep attachments in", store.kind.as_str());
        return Err(Error::new(ErrorCode::Unsupported, message, "leave out --attachments"));
    }
    let mut ledger = ImportLedger::lock_and_read(home.dir(), &source.vault, &source.origin, &source.place)?;
    let mut report = ImportReport {
        skipped: source.skipped.clone(),
        notes_skipped: source.notes_skipped,
        ..ImportReport::default()
    };
    let (respellings, planned) = plan_import(home, source, options, &mut ledger, &mut report)?;
    home.vault().create_vault(&source.vault)?;
    for change in &respellings {
        home.vault().write_batch(&request.new_part("take the imported spelling")?, std::slice::from_ref(change))?;
    }
    let (written, saved) = pipeline::seal_alongside(home.vault(), |seal_soon| {
        let written = write_notes(home, request, source, &planned, &mut report, &mut |done, total| {
            progress(done, total);
            if done > 0 && (done < total || total > BATCH_NOTES) {
                seal_soon();
            }
        });
        for change in &report.changes {
            if let Some(revision) = &change.revision {
                ledger.record(change.id.path(), revision);
            }
        }
        // Also after a failure, so that a repeat knows which notes this import brought.
        (written, ledger.save())
    });
    written.map_err(|error| stopped_halfway(error, report.changes.len(), planned.len()))?;
    saved?;
    note_dialect(home, request, source)?;
    if home.vault().is_new_soul(&source.vault)? {
        // Its identity note is written anew, to list the start files that have come and the memory as it is now spelled.
        home.vault().create_soul(request, &source.vault)?;
    }
    // A vault that is no soul has no start files, and a soul that does not load says so itself.
    for warning in unloaded_start_files(home.vault(), &source.vault).unwrap_or_default() {
        home.options().warnings.warn(&warning);
    }

    for Attachment { path, file } in &source.attachments {
        let Some(vault_dir) = vault_dir.as_ref().filter(|_| options.attachments) else {
            report.attachments_skipped.push(file.clone());
            continue;
        };
        if copy_attachment(&source.root.join(file), &vault_dir.join(path), options.force)? {
            report.attachments += 1;
        } else {
            report.kept.push(Remark { path: file.clone(), reason: "another file is in its place".to_owned() });
        }
    }
    if home.vault().capabilities().has(Capability::DurableHistory)
        && let Err(error) = home.vault().seal(None)
    {
        home.options().warnings.warn(&format!("the notes are imported, but their git history is pending: {error}"));
    }
    Ok(report)
}

/// Puts on record that the source's links follow other rules than Obsidian's, unless the vault says which already.
fn note_dialect(home: &Home, request: &Request, source: &ImportSource) -> Result<()> {
    let Some(dialect) = source.dialect else { return Ok(()) };
    if !source.place.is_empty() {
        let warning =
            format!("the links of {dialect:?} resolve only in a vault of their own; import the folder as one");
        home.options().warnings.warn(&warning);
        return Ok(());
    }
    let change = Change::put(source.vault.note(DIALECT_NOTE)?, dialect.note());
    match home.vault().write_batch(&request.new_part("say how links are written")?, &[change]) {
        Err(error) if error.code() == ErrorCode::RevisionConflict => Ok(()),
        written => written.map(drop),
    }
}

/// Decides each note's fate, and fails now for whatever would otherwise fail halfway.
///
/// First come the moves that give placeholders the spelling of the notes that replace them.
fn plan_import<'s>(
    home: &Home,
    source: &'s ImportSource,
    options: &ImportOptions,
    ledger: &mut ImportLedger,
    report: &mut ImportReport,
) -> Result<(Vec<Change>, Vec<PlannedNote<'s>>)> {
    let mut stored: HashMap<NoteId, Revision> = match home.vault().list(&source.vault, "") {
        Err(error) if error.code() == ErrorCode::VaultNotFound => {
            // The ledger is then of an earlier vault, and would make every note look deleted.
            ledger.clear();
            HashMap::new()
        }
        listed => listed?.into_iter().map(|note| (note.id, note.revision)).collect(),
    };
    let mut respellings = Vec::new();
    for (id, revision) in home.vault().placeholders(&stored) {
        let twin = source.notes.iter().find(|note| note.id.path().eq_ignore_ascii_case(id.path()));
        if let Some(twin) = twin.filter(|twin| !stored.contains_key(&twin.id)) {
            stored.remove(&id);
            stored.insert(twin.id.clone(), revision);
            respellings.push(Change::rename(id, twin.id.clone()).expecting(revision));
        }
    }
    let in_source: HashSet<&NoteId> = source.notes.iter().map(|note| &note.id).collect();
    report.gone.extend(stored.keys().filter(|id| ledger.came_from_here(id.path()) && !in_source.contains(id)).cloned());
    report.gone.sort();
    let snapshot = home.generation()?.store.storage().snapshot()?;
    let (mut spellings, mut clashes) = (Spellings::new(&*snapshot, &source.vault, &|_| false), Vec::new());
    let mut planned = Vec::new();
    for note in &source.notes {
        let (path, current) = (note.id.path(), stored.get(&note.id));
        if note.is_respelled {
            report.renamed.push((note.file.clone(), note.id.clone()));
        }
        let kept_because = match current {
            None => ledger.knows(path).then_some("deleted or moved in the vault"),
            Some(current) if *current == Revision::of(&source.read(note)?) => {
                ledger.record(path, current);
                report.unchanged += 1;
                continue;
            }
            Some(current) if ledger.brought_from_here(path, current) => None,
            Some(current) if home.vault().is_placeholder(&note.id, current) => None,
            Some(_) if ledger.came_from_here(path) => Some("changed in the vault"),
            Some(_) => Some("the vault has another note by this name"),
        };
        if let Some(reason) = kept_because.filter(|_| !options.force) {
            report.kept.push(Remark { path: note.file.clone(), reason: reason.to_owned() });
            continue;
        }
        if current.is_none() && !stored.is_empty() {
            clashes.extend(spellings.add(path)?.map(|clash| format!("{} and the note {}", note.file, clash.with)));
        }
        home.vault().check_identity(&note.id, || source.read(note))?;
        planned.push((note, current.map_or(Expect::Absent, |&revision| revision.into())));
    }
    collisions(clashes).map(|()| (respellings, planned))
}

fn write_notes(
    home: &Home,
    request: &Request,
    source: &ImportSource,
    planned: &[PlannedNote<'_>],
    report: &mut ImportReport,
    progress: &mut dyn FnMut(usize, usize),
) -> Result<()> {
    let most = if home.vault().capabilities().has(Capability::AtomicBatch) { BATCH_NOTES } else { 1 };
    // The first and the last batch are smaller, as nothing overlaps the reading of one or the sealing of the other.
    let mut rest = planned;
    let batches = std::iter::from_fn(move || {
        (!rest.is_empty()).then(|| {
            let enough = (planned.len() - rest.len()).min(rest.len() / 2).clamp(most / 5, most / 2);
            read_batch(source, &mut rest, enough..most)
        })
    });
    progress(0, planned.len());
    pipeline::read_ahead(batches, |(changes, flawed)| {
        // A fresh part each time: it is the plan, not the id, that makes a repeated import apply once.
        let message = format!("import {} note{}", changes.len(), if changes.len() == 1 { "" } else { "s" });
        let receipt = home.vault().write_batch(&request.new_part(&message)?, &changes)?;
        (report.seq, report.batch_id) = (receipt.seq, receipt.batch_id);
        report.changes.extend(receipt.changes);
        report.flawed.extend(flawed);
        progress(report.changes.len(), planned.len());
        Ok(())
    })
}

/// Takes one batch's notes from the front of `planned`, and gives them with the flaws that they have.
///
/// Once it has enough, it ends with a folder, since a store places a whole new one fastest.
fn read_batch(
    source: &ImportSource,
    planned: &mut &[PlannedNote<'_>],
    size_range: Range<usize>,
) -> Result<(Vec<Change>, Vec<Remark>)> {
    let (mut changes, mut flawed, mut size) = (Vec::new(), Vec::new(), 0);
    let folder = |(note, _): &PlannedNote<'_>| note.id.path().rsplit_once('/').map(|(folder, _)| folder.to_owned());
    let mut last_folder = None;
    while changes.len() < size_range.end
        && (changes.len() < size_range.start.max(1) || planned.first().map(folder) == last_folder)
        && size < BATCH_BYTES
        && let Some(next @ (note, expect)) = planned.split_off_first()
    {
        last_folder = Some(folder(next));
        let bytes = source.read(note)?;
        if let Err(flaw) = decode_text(&bytes).and_then(|text| check_front_matter(&text)) {
            flawed.push(Remark { path: note.file.clone(), reason: flaw.message().to_owned() });
        }
        size += bytes.len();
        changes.push(Change::put(note.id.clone(), bytes).expecting(expect.clone()));
    }
    Ok((changes, flawed))
}

/// Says how far an import got. Unlike any other failed write, it has changed the vault.
fn stopped_halfway(error: Error, done: usize, total: usize) -> Error {
    if done == 0 {
        return error;
    }
    error.about(format!("the import stopped after {done} of {total} notes; repeat it to finish")).with("imported", done)
}

/// Fails if there are any `clashes`, each a pair of names in words.
pub(crate) fn collisions(clashes: Vec<String>) -> Result<()> {
    if clashes.is_empty() {
        return Ok(());
    }
    let message = format!("these names would collide, so nothing was copied:{}", listing(&clashes));
    let hint = "rename one of each pair (a note with `soulfs mv`); \
                names may not differ only by case, Unicode form or Markdown ending";
    Err(Error::new(ErrorCode::InvalidNoteId, message, hint).with("cause", "case_collision").with("collisions", clashes))
}
