//! File operations as batches.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use soulfs_vfs::backend::{self, Modify, VfsAccess, if_found};
use soulfs_vfs::{
    Amendment, ChangeSet, Detail, Error, ErrorCode, FileType, Result, Update, VfsPath, Written, decode_text, locked,
    replace_anchor,
};

use super::{VaultAccess, below};
use crate::storage::Spellings;
use crate::{Change, Expect, NoteId, Request, Revision, limits};

/// How long a read-modify-write starts over while others get there first.
const PATIENCE: Duration = Duration::from_secs(20);

/// What a change expects of a note that was seen with these bytes, or not at all.
fn expect(bytes: Option<&[u8]>) -> Expect {
    bytes.map_or(Expect::Absent, |bytes| Revision::of(bytes).into())
}

/// The change that takes the note `id` from the bytes `before` to those `after`.
fn change_to(id: NoteId, amendment: Option<Amendment<'_>>, before: &[u8], after: Vec<u8>) -> Change {
    match amendment {
        Some(Amendment::Append(added)) => Change::append(id, added),
        Some(Amendment::AppendOnNewLine(added)) => Change::append_on_new_line(id, added),
        Some(Amendment::Edit) if let Some((old, new)) = as_one_edit(before, &after) => Change::edit(id, old, new),
        _ => Change::put(id, after),
    }
}

/// The anchor and the replacement that stand for any number of edits: the whole text before and after them.
///
/// `None` if that would not give exactly the bytes `after`, or if the two together are larger than a note may be.
fn as_one_edit(before: &[u8], after: &[u8]) -> Option<(String, String)> {
    let (old, new) = (decode_text(before).ok()?, decode_text(after).ok()?);
    let fits = old.len() + new.len() <= limits::NOTE_BYTES;
    (fits && replace_anchor(before, &old, &new).ok()? == after).then(|| (old.into_owned(), new.into_owned()))
}

impl VaultAccess {
    /// The id for writing a file at `path`.
    pub(super) fn file_id(&self, path: &VfsPath) -> Result<NoteId> {
        let id = self.mount.name.note(path.relative());
        if locked(&self.mount.empty_folders).contains(path.relative()) || (id.is_err() && self.mount.is_folder(path)?) {
            return Err(backend::is_a_directory());
        }
        id
    }

    pub(super) fn send(&self, changes: &[Change]) -> Result<Written> {
        self.send_as(&Request::new(&self.actor)?.with_message(&self.message), changes)
    }

    /// Writes one batch, and gives its failure the name that other backends give it.
    fn send_as(&self, request: &Request, changes: &[Change]) -> Result<Written> {
        if changes.is_empty() {
            return Ok(Written::default());
        }
        let sent = self.mount.vault.write_batch(request, changes);
        sent.map(|_| Written::default()).map_err(|error| match (error.code(), error.detail("stored")) {
            (ErrorCode::NoteNotFound, _) => backend::not_found(),
            (_, Some(Detail::Text(stored))) if error.detail("cause") == Some(&"note_and_folder".into()) => {
                let is_target = changes.iter().flat_map(Change::ids).any(|id| id.to_string() == *stored);
                if is_target { backend::is_a_directory() } else { backend::not_a_directory() }
            }
            _ => error,
        })
    }

    /// Writes what `modify` makes of a note, and starts over if someone else has changed it meanwhile.
    pub(super) fn compare_and_swap(
        &mut self,
        path: &VfsPath,
        amendment: Option<Amendment<'_>>,
        modify: Modify<'_>,
    ) -> Result<Written> {
        let started = Instant::now();
        loop {
            let before = self.mount.file_bytes(path)?;
            let change = match modify(before.as_deref())? {
                Update::Write(after) => {
                    change_to(self.file_id(path)?, amendment, before.as_deref().unwrap_or_default(), after)
                }
                Update::Remove if before.is_some() => {
                    self.mount.keep_folder(path.parent());
                    Change::delete(self.file_id(path)?)
                }
                _ => return Ok(Written::default()),
            };
            match self.send(&[change.expecting(expect(before.as_deref()))]) {
                Err(error) if error.code() == ErrorCode::RevisionConflict && started.elapsed() < PATIENCE => {}
                sent => return sent,
            }
        }
    }

    pub(super) fn remove_entry(&mut self, path: &VfsPath, recursive: bool) -> Result<()> {
        let mut changes = Vec::new();
        if self.mount.stat(path)?.kind == FileType::File {
            changes.push(Change::delete(self.file_id(path)?));
        } else {
            let tree = self.mount.tree(path)?;
            if !recursive && !tree.is_empty() {
                return Err(backend::directory_not_empty());
            }
            for (note, _) in tree.iter().filter(|(_, stat)| stat.kind == FileType::File) {
                changes.push(Change::delete(self.file_id(&path.join(note)?)?));
            }
        }
        self.send(&changes)?;
        self.forget_folder(path);
        Ok(())
    }

    fn forget_folder(&self, path: &VfsPath) {
        locked(&self.mount.empty_folders).retain(|folder| folder != path.relative() && below(folder, path).is_none());
        self.mount.keep_folder(path.parent());
    }

    pub(super) fn move_entry(&mut self, from: &VfsPath, to: &VfsPath, replace: bool) -> Result<()> {
        let (kind, there) = (self.mount.stat(from)?.kind, if_found(self.mount.stat(to))?.map(|stat| stat.kind));
        backend::expect_free(kind, there, replace)?;
        self.check_name(to, kind).and(self.mount.check_parents(to))?;
        let (mut changes, mut folders) = (Vec::new(), Vec::new());
        if there.is_some() {
            let bytes = self.read(from)?;
            changes.push(Change::delete(self.file_id(from)?).expecting(Revision::of(&bytes)));
            changes.push(Change::put(self.file_id(to)?, bytes).expecting(Expect::Any));
        } else if kind == FileType::File {
            changes.push(Change::rename(self.file_id(from)?, self.file_id(to)?));
        } else {
            let tree = self.mount.tree(from)?;
            folders.push(to.clone());
            for (rest, stat) in tree {
                match stat.kind {
                    FileType::File => {
                        changes.push(Change::rename(self.file_id(&from.join(&rest)?)?, self.file_id(&to.join(&rest)?)?))
                    }
                    _ => folders.push(to.join(&rest)?),
                }
            }
        }
        self.send(&changes)?;
        self.forget_folder(from);
        for folder in folders {
            self.mount.keep_folder(Some(folder));
        }
        Ok(())
    }

    /// Refuses a folder in which no note could ever be written.
    pub(super) fn check_folder_spelling(&self, folder: &VfsPath) -> Result<()> {
        let snapshot = self.mount.vault.storage.snapshot()?;
        let clash = Spellings::new(&*snapshot, &self.mount.name, &|_| false).add(&format!("{}/", folder.relative()))?;
        clash.map_or(Ok(()), |clash| Err(clash.error))
    }

    /// A staged view's changes as one batch.
    fn batch_of(&self, set: &ChangeSet) -> Result<Vec<Change>> {
        let id = |path: &VfsPath| self.mount.name.note(path.relative());
        let mut removed: HashMap<_, _> =
            set.files.iter().filter(|it| it.after.is_none()).map(|it| (&it.path, it)).collect();
        let mut changes = Vec::new();
        for (file, after) in set.files.iter().filter_map(|file| Some((file, file.after.as_ref()?))) {
            // A batch names an id once, so a note that is both moved and changed starts a new history.
            let is_plain_move = |from: &&VfsPath| removed.get(from).is_some_and(|source| source.before == file.after);
            changes.push(match file.moved_from.as_ref().filter(is_plain_move) {
                Some(from) => {
                    removed.remove(from);
                    Change::rename(id(from)?, id(&file.path)?).expecting(Revision::of(after))
                }
                None => Change::put(id(&file.path)?, &after[..]).expecting(expect(file.before.as_deref())),
            });
        }
        for file in set.files.iter().filter(|file| removed.contains_key(&file.path)) {
            changes.push(Change::delete(id(&file.path)?).expecting(expect(file.before.as_deref())));
        }
        Ok(changes)
    }

    fn request_of(&self, set: &ChangeSet) -> Result<Request> {
        let request = Request::new(&self.actor)?.with_message(set.message.clone().unwrap_or_default());
        Ok(match &set.request_id {
            Some(id) => request.with_id(id),
            None => request,
        })
    }

    pub(super) fn rehearse(&self, set: &ChangeSet) -> Result<()> {
        let (changes, request) = (self.batch_of(set)?, self.request_of(set)?);
        if changes.is_empty() {
            return Ok(());
        }
        self.mount.vault.rehearse_batch(&request, &changes).map_err(as_stale)
    }

    pub(super) fn commit_as_batch(&self, set: &ChangeSet) -> Result<()> {
        self.send_as(&self.request_of(set)?, &self.batch_of(set)?).map_err(as_stale)?;
        for file in set.files.iter().filter(|file| file.after.is_none()) {
            self.mount.keep_folder(file.path.parent());
        }
        for folder in &set.removed_folders {
            self.forget_folder(folder);
        }
        for folder in &set.new_folders {
            self.mount.keep_folder(Some(folder.clone()));
        }
        Ok(())
    }
}

/// Gives a conflict the name that it has on other mounts.
fn as_stale(error: Error) -> Error {
    match error.code() {
        ErrorCode::RevisionConflict => {
            Error::new(ErrorCode::StaleWrite, error.message(), backend::changed_meanwhile().hint())
        }
        _ => error,
    }
}
