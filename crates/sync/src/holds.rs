//! What a sync does not do without its owner: take a mass deletion, follow a rewritten peer, or send a credential.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::SystemTime;

use soulfs_vault::replica::BatchLabel;
use soulfs_vault::storage::everything;
use soulfs_vault::{CONFLICTS, VaultName, credentials_in};
use soulfs_vfs::{Error, ErrorCode, Result, decode_text};

use crate::OUTSIDE;
use crate::local::LocalHistory;
use crate::peer::{PeerBatch, PeerChange, PeerContent, PeerLog};
use crate::peer_notes::Sides;

/// So many lost notes always count as many; from `FEW` up they do when they are most of the vault.
const MANY: usize = 10;
const FEW: usize = 3;

/// The owner's word on what is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Do as the peer has done.
    Accept,
    /// Keep this machine's notes, and give them back to the peer.
    Keep,
    /// Send the unsent history, though it seems to hold a credential.
    Send,
}

fn held(what: String) -> Error {
    let hint = "`soulfs sync accept` does the same here, and `soulfs sync keep` keeps this machine's notes and sends them back";
    Error::new(ErrorCode::ApprovalNeeded, format!("{what}, so that is held and nothing has changed here"), hint)
}

pub(crate) fn rewritten(vault: &VaultName) -> Error {
    held(format!("the history of {vault} has been rewritten or emptied there"))
}

/// Refuses `batches` if, all told, they delete or empty many of the local notes.
pub(crate) fn refuse_mass_deletion<'a>(sides: Sides<'_>, batches: impl Iterator<Item = &'a PeerBatch>) -> Result<()> {
    let (mut lost, mut first_paths) = (HashMap::new(), HashMap::<&String, &String>::new());
    for batch in batches {
        let moves: HashMap<_, _> =
            batch.changes.iter().filter_map(|it| Some((it.moved_from.as_ref()?, &it.path))).collect();
        let moved: Vec<_> = moves.iter().map(|(from, to)| (*to, first_paths.remove(from).unwrap_or(from))).collect();
        first_paths.extend(moved);
        for change in batch.changes.iter().filter(|change| !moves.contains_key(&change.path)) {
            let first_path = first_paths.get(&change.path).copied().unwrap_or(&change.path);
            let is_emptied = change.blob().is_some_and(|blob| blob.size == Some(0));
            if change.is_deletion() || is_emptied {
                lost.insert(first_path, is_emptied);
            } else {
                lost.remove(first_path);
            }
        }
    }
    let mut count = 0;
    for (path, is_emptied) in lost.into_iter().filter(|(path, _)| !path.starts_with(CONFLICTS)) {
        count += usize::from(sides.local.stat(sides.vault, path)?.is_some_and(|note| !is_emptied || note.size > 0));
    }
    if count >= MANY || (count >= FEW && 2 * count as u64 > sides.local.count(sides.vault)?) {
        return Err(held(format!("{count} notes of {} have been deleted or emptied there", sides.vault)));
    }
    Ok(())
}

/// The whole line of a peer that was rewritten, as one outside change from the notes at the checkpoint.
pub(crate) fn as_one_change(sides: Sides<'_>, history: &LocalHistory, log: PeerLog) -> Result<PeerLog> {
    let current = sides.local.list(sides.vault, &everything())?.into_iter().map(|note| note.path);
    let touched = history.batches.iter().flat_map(|batch| &batch.changes).map(|change| change.path.clone());
    let mut contents: BTreeMap<_, _> = current.chain(touched).map(|path| (path, PeerContent::Gone)).collect();
    contents
        .extend(log.batches.into_iter().flat_map(|batch| batch.changes).map(|change| (change.path, change.content)));
    let mut changes = Vec::new();
    for (path, content) in contents {
        let here = sides.local_at(&path, history.since)?.map(|source| sides.revision(&source)).transpose()?;
        let change = PeerChange::new(path, content);
        let there =
            change.blob().map(|blob| sides.revision(&crate::peer_notes::Source::Peer(blob.clone()))).transpose()?;
        if here != there {
            changes.push((change, Some(String::new())));
        }
    }
    let key = format!("{} {} {}", sides.vault, log.head, history.since);
    let label = BatchLabel::keyed(&key, OUTSIDE, SystemTime::now(), "take the notes of a rewritten history");
    Ok(PeerLog { batches: PeerBatch::of_outside_change(label, changes), head: log.head })
}

/// Refuses to send the batches `unsent` if one of them adds a credential.
pub(crate) fn refuse_credentials(sides: Sides<'_>, history: &LocalHistory, unsent: &[u64]) -> Result<()> {
    let refusal = |kind: &str, place: String| {
        let message =
            format!("nothing of {} is sent, since its history has what looks like {kind} in {place}", sides.vault);
        let hint = "erase it with `soulfs redact`; if it is none, run `soulfs sync --allow-secrets`";
        Err(Error::new(ErrorCode::SecretFound, message, hint))
    };
    for (seq, batch) in unsent.iter().filter_map(|&seq| Some((seq, history.batch(seq)?))) {
        let names = batch.changes.iter().filter(|change| change.revision.is_some()).map(|change| &change.path);
        if let Some(credential) = names.chain([&batch.origin.message]).find_map(|text| credentials_in(text).pop()) {
            return refusal(credential.kind, format!("the message or a name of batch {seq}"));
        }
        for change in &batch.changes {
            let Some(source) = sides.local_at(&change.path, seq)? else { continue };
            let bytes = sides.bytes(&source)?;
            let text = as_text(&bytes);
            let credentials = credentials_in(&text);
            if credentials.is_empty() {
                continue;
            }
            let before = sides.local_at(change.moved_from.as_ref().unwrap_or(&change.path), seq - 1)?;
            let before = before.map(|source| sides.bytes(&source)).transpose()?.unwrap_or_default();
            let before = as_text(&before);
            let known: HashSet<_> = credentials_in(&before).iter().map(|credential| credential.text).collect();
            if let Some(added) = credentials.iter().find(|credential| !known.contains(credential.text)) {
                return refusal(added.kind, format!("{}, batch {seq}", sides.vault.note(&change.path)?));
            }
        }
    }
    Ok(())
}

fn as_text(bytes: &[u8]) -> Cow<'_, str> {
    decode_text(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes))
}
