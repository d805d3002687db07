//! Moving files, and with notes the links to them.

use std::collections::BTreeSet;

use soulfs_door::operations::Shown;
use soulfs_door::vfs::{Access, FileType, Operation, Planned};
use soulfs_door::{AffectedLinks, Change, Door, Error, ErrorCode, Receipt, Request, Result, VaultName};

use super::work::{Answer, NamedPath, Work};
use crate::reply::{left_out, one_line};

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
    let (batch, remarks) = match work.namespace.door() {
        Some(door) if !moves.is_empty() => move_notes(work, door, [&source, &destination], &moves, update_links)?,
        _ => work.access.rename_new(&source.absolute, &destination.absolute).map(|()| (None, String::new()))?,
    };
    if let Some((from, to)) = from.zip(work.key(&destination).ok()).filter(|(from, to)| from != to) {
        work.seen.moved(&to, None);
        // A rewritten note is not as the client saw it, so replacing it needs another read.
        work.seen.moved(&from, Some(&to));
        if batch.is_some() {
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
) -> Result<(Option<Receipt>, String)> {
    let notes = work.notes(door);
    // Through the mount, which takes empty folders along.
    let move_plainly = || work.access.rename_new(&source.absolute, &destination.absolute).map(|()| None);
    let reserved = work.access.reserve(&source.absolute, &Planned::Move { to: destination.absolute.clone() });
    if reserved.as_ref().is_err_and(|error| error.code() == ErrorCode::ApprovalNeeded) {
        // An approval lasts for one call, so the question must be about the move and its fixes together.
        let _ = work.access.authorize(&destination.absolute, Operation::Write);
        if update_links {
            let _ = notes.notes_to_mend(moves);
        }
    }
    reserved?;
    if work.access.exists(&destination.absolute).unwrap_or(false) {
        return Ok((move_plainly()?, String::new()));
    }
    let caller = work.access.caller();
    let request = Request::new(caller.name())?.with_message(caller.message().unwrap_or_default());
    let moved = notes.mv(&request, moves, update_links, move_plainly);
    let (batch, links) = moved.map_err(|error| match error.code() {
        ErrorCode::UnsupportedCapability | ErrorCode::Unsupported if update_links => {
            let hint = "nothing was moved; with update_links false it is, and the reply lists the links to mend";
            Error::new(error.code(), error.message(), hint)
        }
        _ => error,
    })?;
    Ok((batch, links.map_or_else(|error| format!("\n[Links were not checked: {}.]", error.message()), describe)))
}

fn describe(Shown { shown: links, unlisted }: Shown<AffectedLinks>) -> String {
    let dangling = links.dangling.iter().map(|link| format!("{}:{}: {}", link.source, link.line, one_line(&link.text)));
    let updated: BTreeSet<_> = links.updated.iter().map(|link| link.source.to_string()).collect();
    section("Left these links dangling", dangling)
        + &left_out(&[(unlisted, "links in notes that you may not read")])
        + &section("Updated the links in", updated)
}

/// `lines` under a title, or nothing if there are none.
fn section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let listed: String = lines.into_iter().map(|line| format!("\n  {line}")).collect();
    if listed.is_empty() { listed } else { format!("\n{title}:{listed}") }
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
