//! Outside changes: which hand edits are adopted as batches, and which are held for the owner.
//!
//! A file that you rename keeps its history, whichever name is read first, if its bytes are still the same when soulfs
//! sees it. A touched file with equal bytes is no change. Hidden files, editors' temporary files and files that are not
//! Markdown are no notes. If another writer keeps the vault locked for over a second, a read gives the committed bytes
//! and a warning.
//!
//! A file outside every vault's folder, a folder whose name is not a vault's, and a link to a folder are neither
//! adopted nor held. `status` and `doctor` name them.
//!
//! `status`, `ls`, `search`, `held` and `doctor` look at the whole vault. Other commands look only at the notes that
//! they use, unless one of those is gone or emptied, or is a new file that may be the other half of a rename.

use std::collections::{BTreeSet, HashMap, HashSet};

use soulfs_vfs::{Error, ErrorCode, Result};

use crate::soul::LoadRules;
use crate::storage::{
    AsideState, Content, FileState, Origin, Outside, OutsideChange, Scope, Spellings, Wait, Write, Writer, everything,
};
use crate::vault::some_of;
use crate::{OutsideEdits, Request, Revision, Vault, VaultName};

const ACTOR: &str = "outside";
const MASS_LOSS: &str = "many notes were deleted or emptied at once";
/// So many lost notes always count as many; from `FEW` up they do when they are most of the vault.
const MANY: usize = 10;
const FEW: usize = 3;
/// A larger adoption is split, to bound its memory.
const ADOPTION_BYTES: usize = 32 << 20;
/// How often to look again when a file changes while it is being adopted.
const ROUNDS: usize = 3;

/// The outside changes of one look at a vault, sorted into those to adopt and those to hold.
#[derive(Default)]
pub(crate) struct Triage {
    pub(crate) adopt: Vec<OutsideChange>,
    pub(crate) hold: Vec<(OutsideChange, String)>,
    /// Those among `hold` that this look has found to be one loss of many notes.
    mass_loss: Vec<OutsideChange>,
    /// Whether the triage could differ if the whole vault were looked at.
    needs_whole_vault: bool,
}

impl Triage {
    /// Moves to `hold` the changes for which `reason` gives one.
    fn hold_where(&mut self, mut reason: impl FnMut(&OutsideChange) -> Result<Option<String>>) -> Result<()> {
        for change in std::mem::take(&mut self.adopt) {
            match reason(&change)? {
                Some(reason) => self.hold.push((change, reason)),
                None => self.adopt.push(change),
            }
        }
        Ok(())
    }

    fn moves(&self) -> HashMap<String, String> {
        moves(&Vec::from_iter(&self.adopt))
    }
}

/// For each added file among `changes` that is a deleted note's very bytes, gives that note's path.
pub(crate) fn moves(changes: &[&OutsideChange]) -> HashMap<String, String> {
    let mut deleted: HashMap<Revision, Vec<&str>> = HashMap::new();
    for change in changes.iter().rev().filter(|change| change.found == FileState::Missing) {
        if let Some(revision) = change.committed {
            deleted.entry(revision).or_default().push(&change.path);
        }
    }
    let added = changes.iter().filter(|change| change.committed.is_none());
    added.filter_map(|it| Some((it.path.clone(), deleted.get_mut(&it.found.revision()?)?.pop()?.into()))).collect()
}

impl Vault {
    /// Deals with the outside changes in `scope` before a read, and warns of those that the read will not show.
    #[doc(hidden)]
    pub fn refresh(&self, vault: &VaultName, scope: &Scope) -> Result<Vec<String>> {
        let triage = self.catch_up(vault, scope)?;
        let held: Vec<_> = triage.hold.iter().map(|(change, _)| vault.url(&change.path)).collect();
        if let [(_, reason), ..] = &triage.hold[..] {
            let shown = some_of(&held);
            self.options.warnings.warn(&format!(
                "an outside change to {shown} is held ({reason}), so this is the committed state; see `soulfs held`"
            ));
        }
        Ok(held)
    }

    /// Whether any file in `scope` differs from what is committed. It changes nothing.
    #[doc(hidden)]
    pub fn has_outside_changes(&self, vault: &VaultName, scope: &Scope) -> Result<bool> {
        Ok(!self.storage.outside_changes(vault, scope)?.changes.is_empty())
    }

    /// [`refresh`](Self::refresh), and the ids in `scope` with held changes, including ones that were set aside.
    pub(crate) fn refresh_and_list_held(&self, vault: &VaultName, scope: &Scope) -> Result<Vec<String>> {
        let mut held = BTreeSet::from_iter(self.refresh(vault, scope)?);
        let aside = self.storage.set_aside(vault, AsideState::Held)?;
        held.extend(aside.iter().filter(|aside| scope.covers(&aside.path)).map(|aside| vault.url(&aside.path)));
        Ok(Vec::from_iter(held))
    }

    /// Adopts what it can without a lock being held already. What it could not adopt is among the held.
    pub(crate) fn catch_up(&self, vault: &VaultName, scope: &Scope) -> Result<Triage> {
        self.look_at_attached(vault);
        let mut outside = self.storage.outside_changes(vault, scope)?;
        let unfinished = std::mem::take(&mut outside.unfinished);
        let mut triage = self.judge(vault, outside)?;
        let wait = match (triage.adopt.is_empty() && !triage.needs_whole_vault, unfinished.is_empty()) {
            (true, true) => return Ok(triage),
            // A live writer will finish by itself, and the committed bytes are right meanwhile.
            (true, false) => Wait::No,
            (false, _) => Wait::Briefly,
        };
        let settled = self.storage.lock(vault, wait).and_then(|mut writer| self.settle(&mut *writer, vault, scope));
        match settled {
            Ok(triage) => Ok(triage),
            Err(error) if matches!(error.code(), ErrorCode::ReadOnly | ErrorCode::Busy | ErrorCode::IoError) => {
                if error.code() != ErrorCode::Busy && !unfinished.is_empty() {
                    let ids: Vec<_> = unfinished.iter().map(|path| vault.url(path)).collect();
                    let ids = some_of(&ids);
                    self.options.warnings.warn(&format!(
                        "the file of {ids} differs after an unfinished write, so this is the committed state"
                    ));
                }
                triage.hold_where(|_| Ok(Some(format!("it cannot be adopted now: {}", error.message()))))?;
                Ok(triage)
            }
            Err(error) => Err(error),
        }
    }

    /// Adopts the outside changes in `scope` under the vault's lock, and gives those that stay held.
    pub(crate) fn settle(&self, writer: &mut dyn Writer, vault: &VaultName, scope: &Scope) -> Result<Triage> {
        let look = |scope: &Scope| self.judge(vault, self.storage.outside_changes(vault, scope)?);
        let mut round = 1;
        loop {
            let mut triage = look(scope)?;
            if *scope != Scope::all() && (triage.needs_whole_vault || self.adds_a_moved_note(vault, &triage)?) {
                triage = look(&Scope::all())?;
            }
            if !triage.mass_loss.is_empty() {
                // Otherwise the last few would be adopted once the owner had dealt with the rest.
                writer.keep_holding(&Vec::from_iter(&triage.mass_loss), MASS_LOSS)?;
            }
            if self.adopt(writer, vault, &triage, ACTOR)? || round == ROUNDS {
                triage.hold.retain(|(change, _)| scope.covers(&change.path));
                return Ok(Triage { hold: triage.hold, ..Triage::default() });
            }
            round += 1;
        }
    }

    /// Whether an added file has the bytes of a note whose own file is gone, which makes it half of a move.
    fn adds_a_moved_note(&self, vault: &VaultName, triage: &Triage) -> Result<bool> {
        let added: HashSet<Revision> = triage
            .adopt
            .iter()
            .filter(|change| change.committed.is_none())
            .filter_map(|change| change.found.revision())
            .collect();
        if added.is_empty() {
            return Ok(false);
        }
        let notes = self.storage.snapshot()?.list(vault, &everything())?;
        self.any_is_gone(vault, notes.into_iter().filter(|it| added.contains(&it.revision)).map(|it| it.path).collect())
    }

    fn any_is_gone(&self, vault: &VaultName, paths: Vec<String>) -> Result<bool> {
        if paths.is_empty() {
            return Ok(false);
        }
        let changes = self.storage.outside_changes(vault, &Scope { paths, globs: Vec::new() })?.changes;
        Ok(changes.iter().any(|it| it.found == FileState::Missing && it.held_because.is_none()))
    }

    /// After a store's state was rebuilt, commits the files that are newer than it as the actor `recovered`.
    ///
    /// What looks like damage is held, as ever. Gives the ids that it committed.
    #[doc(hidden)]
    pub fn commit_recovered(&self, vault: &VaultName) -> Result<Vec<String>> {
        let mut writer = self.lock(vault)?;
        let adopting = Self { forced_outside_edits: Some(OutsideEdits::Adopt), ..self.clone() };
        let triage = adopting.judge(vault, self.storage.outside_changes(vault, &Scope::all())?)?;
        self.adopt(&mut *writer, vault, &triage, "recovered")?;
        Ok(triage.adopt.iter().map(|change| vault.url(&change.path)).collect())
    }

    pub(crate) fn judge(&self, vault: &VaultName, outside: Outside) -> Result<Triage> {
        let mut triage = Triage { adopt: outside.changes, ..Triage::default() };
        // The loss must be on record before a write makes the folder again.
        triage.needs_whole_vault = outside.folder_is_gone && self.storage.snapshot()?.count(vault)? > 0;
        triage.hold_where(|change| self.reason_to_hold(vault, change))?;
        if triage.adopt.is_empty() {
            return Ok(triage);
        }
        let renamed = triage.adopt.iter().any(|it| self.is_identity(vault, &it.path) && it.committed.is_none());
        triage.hold_where(|change| {
            let deleted = change.found == FileState::Missing && self.is_identity(vault, &change.path) && !renamed;
            Ok(deleted.then(|| "it is the soul's identity note".to_owned()))
        })?;
        self.hold_mass_loss(vault, &mut triage, outside.folder_is_gone)?;
        self.hold_clashes(vault, &mut triage)?;
        triage.hold.sort_by(|(a, _), (b, _)| a.path.cmp(&b.path));
        Ok(triage)
    }

    /// The reasons that one change gives by itself.
    fn reason_to_hold(&self, vault: &VaultName, change: &OutsideChange) -> Result<Option<String>> {
        let failure = |error: Error| Some(error.message().to_owned());
        Ok(if let Some(reason) = &change.held_because {
            Some(reason.clone())
        } else if let FileState::Unusable(reason) = change.found {
            Some(reason.to_string())
        } else if let Err(error) = vault.note(&change.path) {
            failure(error)
        } else if self.outside_edits() == OutsideEdits::Hold {
            Some("outside_edits is \"hold\"".to_owned())
        } else if !self.steers_loading(vault, &change.path) {
            None
        } else if is_emptied(change) {
            Some("the note that says what loads was emptied".to_owned())
        } else {
            let bytes = self.storage.outside_bytes(vault, &change.path)?.unwrap_or_default();
            LoadRules::read(vault, &change.path, &bytes).err().and_then(failure)
        })
    }

    fn hold_mass_loss(&self, vault: &VaultName, triage: &mut Triage, folder_is_gone: bool) -> Result<()> {
        let moved: HashSet<String> = triage.moves().into_values().collect();
        let is_lost =
            |it: &OutsideChange| (it.found == FileState::Missing && !moved.contains(&it.path)) || is_emptied(it);
        let lost = triage.adopt.iter().filter(|change| is_lost(change)).count();
        triage.needs_whole_vault |= lost > 0 || !moved.is_empty();
        if lost == 0 {
            return Ok(());
        }
        let notes = self.storage.snapshot()?.count(vault)? as usize;
        let are_many = lost >= MANY || (lost >= FEW && 2 * lost > notes);
        // One note that is all of its vault may well be deleted on purpose, unless every soul inherits it.
        let already_held = triage.hold.iter().filter(|(change, _)| is_lost(change)).count();
        let are_all = lost + already_held == notes && (notes > 1 || vault == self.doctrine());
        if are_many || are_all || folder_is_gone {
            triage.mass_loss = triage.adopt.iter().filter(|change| is_lost(change)).cloned().collect();
            triage.hold_where(|change| Ok(is_lost(change).then(|| MASS_LOSS.to_owned())))?;
        }
        Ok(())
    }

    fn hold_clashes(&self, vault: &VaultName, triage: &mut Triage) -> Result<()> {
        let deleted: HashSet<String> = triage
            .adopt
            .iter()
            .filter(|change| change.found == FileState::Missing)
            .map(|change| change.path.clone())
            .collect();
        let is_removed = |path: &str| deleted.contains(path);
        let snapshot = self.storage.snapshot()?;
        let mut spellings = Spellings::new(&*snapshot, vault, &is_removed);
        let mut in_the_way = Vec::new();
        triage.hold_where(|change| {
            let clash = if change.committed.is_none() { spellings.add(&change.path)? } else { None };
            Ok(clash.map(|clash| {
                in_the_way.push(clash.with);
                clash.error.message().to_owned()
            }))
        })?;
        // If the other spelling is gone from disk, this was a rename whose other half is out of sight.
        triage.needs_whole_vault |= self.any_is_gone(vault, in_the_way)?;
        Ok(())
    }

    /// Commits `triage.adopt`, and says whether every file was still as it had been judged.
    fn adopt(&self, writer: &mut dyn Writer, vault: &VaultName, triage: &Triage, actor: &str) -> Result<bool> {
        let moves = triage.moves();
        let sources: HashSet<&String> = moves.values().collect();
        let (mut writes, mut size, mut complete) = (Vec::new(), 0, true);
        let on_disk = |path: &str, previous, content, moved_from| Write {
            moved_from,
            on_disk: true,
            ..Write::new(path.to_owned(), previous, content)
        };
        // Deletions go first, so that a split adoption never holds two spellings of a name.
        let (deleted, present): (Vec<_>, Vec<_>) = triage.adopt.iter().partition(|it| it.found == FileState::Missing);
        for change in deleted.into_iter().filter(|change| !sources.contains(&change.path)) {
            writes.push(on_disk(&change.path, change.committed, None, None));
        }
        for change in present {
            let content = self.storage.outside_bytes(vault, &change.path)?.map(Content::new);
            let Some(content) = content.filter(|content| change.found == FileState::File(content.revision)) else {
                complete = false;
                continue;
            };
            let source = moves.get(&change.path);
            writes.extend(source.map(|source| on_disk(source, Some(content.revision), None, None)));
            size += content.bytes.len();
            writes.push(on_disk(&change.path, change.committed, Some(content), source.cloned()));
            if size >= ADOPTION_BYTES {
                writer.apply(&adoption_origin(vault, actor, &writes)?, &writes)?;
                (writes, size) = (Vec::new(), 0);
            }
        }
        if !writes.is_empty() {
            writer.apply(&adoption_origin(vault, actor, &writes)?, &writes)?;
        }
        Ok(complete)
    }
}

fn is_emptied(change: &OutsideChange) -> bool {
    change.committed.is_some() && change.found == FileState::File(Revision::of(b""))
}

fn adoption_origin(vault: &VaultName, actor: &str, writes: &[Write<'_>]) -> Result<Origin> {
    let summary = match writes {
        [only] => format!("adopt the change to {}", only.path),
        _ => format!("adopt changes to {} files", writes.len()),
    };
    Ok(Origin::internal(vault, Request::new(actor)?.id, actor, &summary))
}
