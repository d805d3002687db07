//! Moving files, and with notes the links to them.

use std::collections::BTreeSet;

use soulfs_door::vfs::{Access, FileType, Operation, Planned};
use soulfs_door::{Change, Door, ErrorCode, Link, Moved, Request, Result, VaultName};

use super::work::{Answer, NamedPath, Work};
use crate::reply::one_line;

pub(super) fn move_file(work: &mut Work<'_>) -> Answer {
    let (source, destination) = (work.place("source")?, work.place("destination")?);
    let update_links = work.args.optional("update_links")?.unwrap_or(true);
    work.args.finish()?;
    let kind = work.access.lstat(&source.absolute)?.kind;
    let from = (kind != FileType::Symlink).then(|| work.key(&source)).transpose()?;
    let moves = match work.namespace.door() {
        Some(door) => note_moves(door, from.as_deref(), work.resolve(&destination).ok().as_deref(), kind)?,
        None => Vec::new(),
    };
    let (moved, remarks) = match work.namespace.door().filter(|_| !moves.is_empty()) {
        Some(door) => move_notes(work, door, [&source, &destination], &moves, update_links)?,
        None => work.access.rename_new(&source.absolute, &destination.absolute).map(|()| (None, String::new()))?,
    };
    if let Some((from, to)) = from.zip(work.key(&destination).ok()).filter(|(from, to)| from != to) {
        work.seen.moved(&to, None);
        work.seen.moved(&from, Some(&to));
        // A rewritten note is not as the client saw it, so replacing it needs another read.
        if moved.is_some() {
            carry_empty_folders(&work.access, &from, &to);
        }
    }
    let done = format!("Successfully moved {} to {}{remarks}", source.typed, destination.typed);
    Ok(work.budget.fit(done, "The move is complete."))
}

/// Each note's move, if both places are in one vault. A bad name is left for the plain move to refuse.
fn note_moves(door: &Door, from: Option<&str>, to: Option<&str>, kind: FileType) -> Result<Vec<Change>> {
    let [Some((vault, from)), Some((other, to))] = [from, to].map(|url| VaultName::split_url(url?).ok()) else {
        return Ok(Vec::new());
    };
    let rests = match kind {
        _ if vault != other || from.is_empty() || from == to => Vec::new(),
        FileType::File => vec![String::new()],
        _ => {
            // A star in a filter cannot be escaped.
            let filter = if from.contains('*') { String::new() } else { format!("{from}/") };
            let notes = door.vault().list(&vault, &filter)?;
            let rests = notes.iter().filter_map(|note| note.id.path().strip_prefix(from));
            rests.filter(|rest| rest.starts_with('/')).map(str::to_owned).collect()
        }
    };
    let at = |place: &str, rest: &str| vault.note(&format!("{place}{rest}")).ok();
    let moves = rests.iter().map(|rest| Some(Change::rename(at(from, rest)?, at(to, rest)?)));
    Ok(moves.collect::<Option<_>>().unwrap_or_default())
}

/// Gives the batch, if links were rewritten, and what the reply says of links.
fn move_notes(
    work: &Work<'_>,
    door: &Door,
    [source, destination]: [&NamedPath; 2],
    moves: &[Change],
    update_links: bool,
) -> Result<(Option<Moved>, String)> {
    let plain_move = |access: &Access| access.rename_new(&source.absolute, &destination.absolute);
    // An approval lasts for one call, so the question must be about the move and its fixes together.
    let question = match work.access.reserve(&source.absolute, &Planned::Move { to: destination.absolute.clone() }) {
        Err(error) if error.code() == ErrorCode::ApprovalNeeded => {
            let _ = work.access.authorize(&destination.absolute, Operation::Write);
            Err(error)
        }
        reserved => Ok(reserved?),
    };
    if work.access.exists(&destination.absolute).unwrap_or(false) {
        return plain_move(&work.access).map(|()| (None, String::new()));
    }
    let affected = door.links().preview_moves(moves, (!update_links).then_some(&[]))?;
    let only = question.and(work.caller().rewritable(moves, &affected.updated, door.vault()))?;
    if only.is_empty() {
        let left = if affected.updated.is_empty() { affected } else { door.links().preview_moves(moves, Some(&[]))? };
        return plain_move(&work.access).map(|()| (None, describe(work, &left.dangling)));
    }
    let moved = door.links().move_notes(&Request::new(work.access.caller().name())?, moves, Some(&only));
    let moved = moved.map_err(|error| match error.code() {
        ErrorCode::UnsupportedCapability => {
            let hint = "nothing was moved; with update_links false it is, and the reply lists the links to mend";
            soulfs_door::Error::new(error.code(), error.message(), hint)
        }
        _ => error,
    })?;
    let notes: BTreeSet<_> = moved.links.updated.iter().map(|link| link.source.to_string()).collect();
    let updated: String = notes.iter().map(|id| format!("\n  {id}")).collect();
    let updated = if notes.is_empty() { updated } else { format!("\nUpdated the links in:{updated}") };
    let remarks = describe(work, &moved.links.dangling) + &updated;
    Ok((Some(moved), remarks))
}

/// What the reply says of the links that a move leaves dangling.
fn describe(work: &Work<'_>, dangling: &[Link]) -> String {
    let (shown, hidden): (Vec<_>, Vec<_>) = dangling.iter().partition(|link| work.caller().may_read(&link.source));
    let mut text = if shown.is_empty() { "" } else { "\nLeft these links dangling:" }.to_owned();
    text.extend(shown.iter().map(|link| format!("\n  {}:{}: {}", link.source, link.line, one_line(&link.text))));
    text + &crate::reply::left_out(&[(hidden.len(), "links in notes that you may not read")])
}

/// A vault's mount keeps its empty folders itself, and has not seen the batch. They hold nothing, so failure is no loss.
fn carry_empty_folders(access: &Access, from: &str, to: &str) {
    let _ = from.rsplit_once('/').map(|(parent, _)| access.mkdir(parent, true));
    let Ok(listing) = access.list(from) else { return };
    for entry in listing.entries.iter().filter(|entry| entry.stat.kind == FileType::Directory) {
        carry_empty_folders(access, &format!("{from}/{}", entry.name), &format!("{to}/{}", entry.name));
    }
    let _ = (access.mkdir(to, true), access.remove(from, false));
}
