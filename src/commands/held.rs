//! The owner's answers to outside changes.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;
use soulfs_door::json::Bytes;
use soulfs_door::{Confirmation, Error, ErrorCode, Held, Result, Vault, VaultName, diff};

use super::receipt::{print_receipt, warn_of_unused_id};
use crate::args::WriteArgs;
use crate::args::held::{HeldChoice, HeldCommand};
use crate::context::Context;
use crate::output::{self, lines, one_line};

pub(super) fn run(context: &Context, command: Option<HeldCommand>) -> Result<()> {
    let door = context.door()?;
    let vault = door.vault();
    match command.unwrap_or(HeldCommand::List { past: false }) {
        HeldCommand::List { past } => {
            let held = in_every_vault(vault, if past { Vault::past_held } else { Vault::held })?;
            if held.is_empty() && !context.out.json {
                output::tell("There are none.");
            }
            let line = if past { describe_past } else { describe };
            context.out.result(|| json!({ "held": held }), || lines(&held, line))
        }
        HeldCommand::Show { id } => show(context, vault, &id),
        HeldCommand::Accept { choice, write } => accept(context, vault, choice, write),
        HeldCommand::Discard(choice) => {
            let discarded =
                answer(vault, choice, "discarded", |name, ids, shown| vault.discard_held_as_shown(name, ids, shown))?;
            let discarded = discarded.concat();
            if discarded.iter().any(|held| held.revision.is_some()) && !context.out.json {
                output::tell(
                    "`soulfs read ID --rev REV` prints the discarded bytes, and `soulfs restore` brings them back.",
                );
            }
            let as_text = || lines(&discarded, |held| format!("discarded {}", describe_past(held)));
            context.out.result(|| json!({ "discarded": discarded }), as_text)
        }
    }
}

pub(super) fn in_every_vault(vault: &Vault, list: fn(&Vault, &VaultName) -> Result<Vec<Held>>) -> Result<Vec<Held>> {
    Ok(vault.vaults()?.iter().map(|name| list(vault, name)).collect::<Result<Vec<_>>>()?.concat())
}

pub(super) fn describe(held: &Held) -> String {
    let rename = held.other_half.as_ref().map(|other| format!("; one rename with {}", one_line(other)));
    format!(
        "{:8}  {}  ({}{})",
        held.kind.as_str(),
        one_line(&held.id),
        one_line(&held.reason),
        rename.unwrap_or_default()
    )
}

fn describe_past(held: &Held) -> String {
    let revision = held.revision.map(|revision| format!(", revision {}", revision.short())).unwrap_or_default();
    format!("{} ({}{revision})", one_line(&held.id), held.kind.as_str())
}

#[derive(Serialize)]
struct HeldShown {
    #[serde(flatten)]
    held: Held,
    diff: String,
    #[serde(flatten)]
    bytes: Option<Bytes>,
}

/// Several changes can be held at one id. JSON gives the newest at its top level, and all of them under `held`.
fn show(context: &Context, vault: &Vault, id: &str) -> Result<()> {
    let (mut text, mut all) = (String::new(), Vec::new());
    let at_id = vault.held_at(id)?;
    let confirm = Confirmation::of_held(&at_id).to_string();
    for held in at_id {
        let versions = vault.held_versions(&held)?;
        let diff = diff::unified_or_named(&held.id, versions.base.as_deref(), versions.held.as_deref());
        text += &format!("{}\n{diff}", describe(&held));
        all.push(json!(HeldShown { held, diff, bytes: versions.held.map(Bytes::from) }));
    }
    let as_json = || {
        let mut fields = all.last().cloned().unwrap_or_default();
        fields["held"] = json!(all);
        fields["confirm"] = json!(confirm);
        fields
    };
    context.out.result(as_json, || text)?;
    if !context.out.json {
        output::tell(&format!("To answer just this, give `held accept` or `held discard` `--confirm {confirm}`."));
    }
    Ok(())
}

/// One batch for each vault, under one request id.
fn accept(context: &Context, vault: &Vault, choice: HeldChoice, write: WriteArgs) -> Result<()> {
    let given_id = write.request_id.clone();
    let request = context.request(write)?;
    let receipts = answer(vault, choice, "accepted", |name, ids, shown| {
        vault.accept_held_as_shown(&request, name, ids, shown).map(|accepted| accepted.receipt)
    })?;
    if receipts.iter().all(|receipt| receipt.changes.is_empty()) {
        warn_of_unused_id(given_id.as_deref());
    }
    let merged = receipts.into_iter().reduce(|mut all, receipt| {
        all.changes.extend(receipt.changes);
        (all.seq, all.batch_id, all.replayed) = (None, None, all.replayed && receipt.replayed);
        all
    });
    match merged {
        Some(receipt) => print_receipt(context, &receipt),
        None => context.out.result(
            || json!({ "request_id": request.id(), "seq": null, "replayed": false, "changes": [], "batch_id": null }),
            || "nothing to change".to_owned(),
        ),
    }
}

/// Answers vault by vault. A failure leaves the other vaults answered, and must say so.
fn answer<T>(
    vault: &Vault,
    choice: HeldChoice,
    verb: &'static str,
    in_vault: impl Fn(&VaultName, &[&str], Option<Confirmation>) -> Result<T>,
) -> Result<Vec<T>> {
    let shown = choice.confirm.as_deref().map(str::parse).transpose()?;
    if shown.is_some() && choice.ids.len() > 1 {
        let hint = "answer one id at a time, each with the code that `held show` gives it";
        return Err(Error::new(ErrorCode::InvalidConfig, "--confirm is for one id", hint));
    }
    let (mut results, mut answered, mut failure) = (Vec::new(), Vec::new(), None);
    for (name, mut ids) in by_vault(vault, choice)? {
        match in_vault(&name, &ids.iter().map(String::as_str).collect::<Vec<_>>(), shown) {
            Ok(result) => {
                results.push(result);
                ids.dedup();
                answered.extend(ids);
            }
            Err(error) => failure = failure.or(Some((error, name))),
        }
    }
    failure.map_or(Ok(results), |(error, name)| Err(done_in_part(error, verb, &answered, &name)))
}

fn done_in_part(error: Error, verb: &'static str, answered: &[String], at: &VaultName) -> Error {
    let done = match answered {
        [] => return error,
        [only] => only.clone(),
        [first, rest @ ..] => format!("{first} and {} more", rest.len()),
    };
    error.about(format!("{verb} {done}, but nothing in the vault {at}")).with(verb, answered.to_vec())
}

fn by_vault(vault: &Vault, choice: HeldChoice) -> Result<BTreeMap<VaultName, Vec<String>>> {
    let ids =
        if choice.all { in_every_vault(vault, Vault::held)?.into_iter().map(|it| it.id).collect() } else { choice.ids };
    let mut grouped: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for id in ids {
        grouped.entry(VaultName::split_url(&id)?.0).or_default().push(id);
    }
    Ok(grouped)
}
