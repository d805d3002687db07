//! `sync` and `attach`: keeping the notes in step with a git remote, a server or a folder.

use std::time::Duration;

use rustix::process::{Signal, kill_current_process_group, setsid};
use serde_json::{Value, json};
use soulfs_door::json::FailureFields;
use soulfs_door::sync::{
    Answer, PeerKind, PeerReport, PeerStatus, SyncOptions, SyncPeer, Synced, VaultState, VaultStatus, add_peer,
    folder_place, git_place, remove_peer, take_requests,
};
use soulfs_door::{Door, Error, ErrorCode, Result, StoreChoice, StoreKind, VaultName, absolute};

use crate::args::sync::{AddArgs, AttachArgs, SyncArgs, SyncCommand};
use crate::context::Context;
use crate::output::{self, counted, lines, one_line};

/// A sync in the background is ended after this, with the git that it may be waiting for. The next goes on from there.
const BACKGROUND_LIMIT: Duration = Duration::from_secs(600);

pub(super) fn run(context: &Context, SyncArgs { command, allow_secrets, background }: SyncArgs) -> Result<()> {
    let answer = match command {
        None if background => return in_background(context),
        None => allow_secrets.then_some(Answer::Send),
        Some(SyncCommand::Accept) => Some(Answer::Accept),
        Some(SyncCommand::Keep) => Some(Answer::Keep),
        Some(SyncCommand::Add(args)) => return add(context, args),
        Some(SyncCommand::Status) => return status(context),
        Some(SyncCommand::Remove { peer }) => {
            let peer = remove_peer(&*context.door()?, peer.as_deref())?;
            let as_text =
                || format!("No longer syncing with {}. Every note stays, here and there.", one_line(&peer.place));
            return context.out.result(|| json!({ "removed": peer.place }), as_text);
        }
    };
    sync_now(context, &context.door()?, answer, "")
}

fn in_background(context: &Context) -> Result<()> {
    // Without a terminal, neither git nor ssh can ask for a password. Nor does the harness end it with its hook.
    if setsid().is_ok() {
        std::thread::spawn(|| {
            std::thread::sleep(BACKGROUND_LIMIT);
            kill_current_process_group(Signal::KILL)
        });
    }
    let options = SyncOptions { answer: None, is_automatic: true };
    take_requests(&absolute(&context.home()?)?, || context.door()?.sync(options).map(drop))
}

fn add(context: &Context, AddArgs { url, vaults, manual, server, ca }: AddArgs) -> Result<()> {
    let vaults = vaults.iter().map(|name| name.parse()).collect::<Result<_>>()?;
    let address = server.then(|| super::store::address(context, &url, ca.as_deref())).transpose()?;
    let (kind, place) = match &address {
        None => (PeerKind::Git, git_place(&url)?),
        Some(address) if address.kind() == StoreKind::Remote => {
            (PeerKind::Server, address.location.url.clone().unwrap_or_default())
        }
        Some(_) => {
            let hint = "run `soulfs serve` on that database, and give the server's URL";
            return Err(Error::new(ErrorCode::InvalidConfig, "a database cannot be a peer by itself", hint));
        }
    };
    let door = Door::create(&context.home()?, &StoreChoice::default(), &context.door_options())?;
    let is_new_machine = door.vault().vaults()?.is_empty();
    add_peer(&door, &SyncPeer { kind, place, vaults, is_manual: manual }, address.as_ref())?;
    let when = if manual { "Run `soulfs sync` to sync again." } else { "From now on it syncs by itself." };
    let next = if is_new_machine { " Run `soulfs setup` to connect this machine's harnesses." } else { "" };
    sync_now(context, &door, None, &format!("{when}{next}"))
}

pub(super) fn attach(context: &Context, AttachArgs { dir, vault }: AttachArgs) -> Result<()> {
    let (vault, place): (VaultName, _) = (vault.parse()?, folder_place(&dir)?);
    let door = Door::create(&context.home()?, &StoreChoice::default(), &context.door_options())?;
    add_peer(&door, &SyncPeer { kind: PeerKind::Folder, place, vaults: vec![vault.clone()], is_manual: false }, None)?;
    let next = format!(
        "Its notes are soul://{vault}. To give them to an agent, run `soulfs connect HARNESS --vault {vault}`."
    );
    let syncer = door.syncer()?;
    let remote = syncer.peers().iter().find(|peer| !peer.is_folder() && peer.covers(&vault));
    let remote = remote.map(|peer| {
        format!(
            "
Like every vault here, it is synced with {}.",
            one_line(&peer.place)
        )
    });
    sync_now(context, &door, None, &(next + &remote.unwrap_or_default()))
}

fn sync_now(context: &Context, door: &Door, answer: Option<Answer>, last_line: &str) -> Result<()> {
    let syncer = door.syncer()?;
    if syncer.peers().is_empty() {
        let hint = "add one with `soulfs sync add URL` or `soulfs attach DIR VAULT`";
        return Err(Error::new(ErrorCode::NotFound, "this home has no peer to sync with", hint));
    }
    let reports = door.sync(SyncOptions { answer, is_automatic: false })?;
    for peer in syncer.peers() {
        let state = syncer.state_of(peer)?;
        if state.has_refused_a_redaction {
            output::warn(&format!("{} still has what you redacted; ask its owner to run `soulfs redact`", peer.place));
        }
        for (vault, state) in state.vaults {
            refusals(&vault, &state).iter().for_each(|refusal| output::warn(refusal));
        }
    }
    let as_json = || Value::from_iter(reports.iter().map(report_json));
    let Some(error) = failure_of(&reports) else {
        return context.out.result(|| json!({ "peers": as_json() }), || lines(&reports, describe) + last_line);
    };
    output::tell(lines(&reports, describe).trim_end());
    Err(error)
}

/// The first failure, with the messages of all.
pub(super) fn failure_of(reports: &[PeerReport]) -> Option<Error> {
    let mut failures = Vec::new();
    for PeerReport { peer, vaults, .. } in reports {
        let of_vaults = vaults.iter().flatten().filter_map(|(_, synced)| synced.failure.as_ref());
        failures
            .extend(vaults.as_ref().err().into_iter().chain(of_vaults).map(|error| error.clone().about(&peer.place)));
    }
    let first = failures.first()?;
    let told = |it: &Error| {
        if it.hint() == first.hint() { it.message().to_owned() } else { format!("{}; {}", it.message(), it.hint()) }
    };
    Some(Error::new(first.code(), Vec::from_iter(failures.iter().map(told)).join("\n  "), first.hint()))
}

fn report_json(PeerReport { peer, vaults, redactions }: &PeerReport) -> Value {
    let of_vault = |(vault, Synced { counts, failure }): (&VaultName, &Synced)| {
        let error = failure.as_ref().map(FailureFields::from);
        json!({ "vault": vault, "received": counts.received, "sent": counts.sent, "clashes": counts.clashes, "error": error })
    };
    let vaults = Vec::from_iter(vaults.iter().flatten().map(of_vault));
    json!({ "kind": peer.kind.as_str(), "place": peer.place, "vaults": vaults, "redactions": redactions })
}

fn describe(report: &PeerReport) -> String {
    let mut rows = Vec::new();
    for note in &report.redactions {
        let what = note.as_ref().map_or("a text".to_owned(), |id| format!("every revision of {id}"));
        rows.push(format!("erased {what}, as another machine has"));
    }
    for (vault, Synced { counts, failure }) in report.vaults.iter().flatten() {
        let clashes = format!("; {}, see `soulfs conflicts`", counted(counts.clashes, "clash"));
        let clashes = if counts.clashes > 0 { &clashes } else { "" };
        let ending = if failure.is_some() { "; not in step" } else { "" };
        rows.push(match counts.received + counts.sent {
            0 if failure.is_none() => format!("{vault}: in step"),
            _ => format!(
                "{vault}: received {}, sent {}{clashes}{ending}",
                counted(counts.received, "batch"),
                counts.sent
            ),
        });
    }
    if rows.is_empty() {
        rows.push(if report.vaults.is_ok() { "neither side has a vault yet" } else { "not synced" }.to_owned());
    }
    format!("{}\n{}", one_line(&report.peer.place), lines(rows, |row| format!("  {row}")).trim_end())
}

fn refusals(vault: &VaultName, state: &VaultState) -> Vec<String> {
    state
        .refused
        .iter()
        .map(|(path, why)| one_line(&format!("{vault}/{path} is left where it is: {why}")).into_owned())
        .collect()
}

fn status(context: &Context) -> Result<()> {
    let door = context.door()?;
    for vault in door.vault().vaults()? {
        // This adopts hand edits, which are unsent too.
        door.vault().held(&vault)?;
    }
    let peers = door.sync_status()?;
    let as_text = || {
        if peers.is_empty() {
            "This home syncs with nothing; see `soulfs sync add --help`.".to_owned()
        } else {
            peers.iter().map(describe_status).collect()
        }
    };
    context.out.result(|| json!({ "peers": peers.iter().map(PeerStatus::to_json).collect::<Vec<_>>() }), as_text)
}

fn describe_status(PeerStatus { peer, vaults, trouble }: &PeerStatus) -> String {
    let how = if peer.is_manual { ", manual" } else { "" };
    let mut text = format!("{} ({}{how})\n", one_line(&peer.place), peer.kind.as_str());
    for VaultStatus { vault, unsent, state } in vaults {
        let summary = match unsent {
            0 => "nothing to send".to_owned(),
            count => format!("{} since the last sync", counted(*count as usize, "batch")),
        };
        text += &format!("  {vault}: {summary}\n");
        text += &lines(refusals(vault, state), |refusal| format!("    {refusal}"));
        text += &lines(&state.trouble, |it| format!("    {}; {}", one_line(&it.message), it.hint));
    }
    text + &lines(trouble, |it| {
        format!("  failed {}: {}; {}", counted(it.rounds as usize, "time"), one_line(&it.message), it.hint)
    })
}
