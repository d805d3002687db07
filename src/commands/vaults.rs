//! `vault`: renaming, removing, restoring and purging a soul or a vault.

use serde_json::json;
use soulfs_door::memory::{ProjectChoices, follow_soul};
use soulfs_door::operations::{AlterVault, Alteration, AlterationBody, Altered, ListRemovedVaults};
use soulfs_door::{Door, Error, ErrorCode, Result, VaultName};
use soulfs_harness::{Connection, Harness};

use super::connecting::{Wanted, connect_harness};
use super::files::with_mode;
use crate::args::upkeep::{Agreement, VaultCommand};
use crate::confirm::confirm;
use crate::context::Context;
use crate::output::{self, counted, lines};
use crate::time;

pub(super) fn run(context: &Context, command: VaultCommand) -> Result<()> {
    let (action, vault, to, agreement) = match command {
        VaultCommand::Removed => return list_removed(context),
        VaultCommand::Rename { vault, name, agreement } => (Alteration::Rename, vault, Some(name), agreement),
        VaultCommand::Remove { vault, agreement } => (Alteration::Remove, vault, None, agreement),
        VaultCommand::Purge { vault, agreement } => (Alteration::Purge, vault, None, agreement),
        VaultCommand::Restore { vault } => (Alteration::Restore, vault, None, Agreement { yes: true, dry_run: false }),
    };
    // People write a name with a capital, and a vault's has none.
    let parse = |name: String| name.to_lowercase().parse::<VaultName>();
    let (vault, to) = (parse(vault)?, to.map(parse).transpose()?);
    let (door, actor) = (context.door()?, Some(context.person()));
    let body = AlterationBody { action, vault: vault.clone(), to: to.clone(), dry_run: true, actor };
    let mut altered = context.run(AlterVault { body: body.clone() })?;
    if action == Alteration::Remove {
        check_is_unused(&door, &vault)?;
    }
    let what = in_words(&body, &altered);
    if !agreement.dry_run {
        confirm(&format!("This will {what}. Go ahead?"), agreement.yes)?;
        altered = context.run(AlterVault { body: AlterationBody { dry_run: false, ..body.clone() } })?;
        match (action, &to) {
            (Alteration::Rename, Some(to)) => follow_rename(context, &door, &vault, to)?,
            (Alteration::Remove, _) => follow_soul(door.home(), &vault, None)?,
            _ => {}
        }
    }
    let as_json = || json!({ "action": action, "vault": vault, "to": to, "dry_run": agreement.dry_run, "notes": altered.notes, "mended": altered.mended });
    let has_retired = !door.store()?.retired.is_empty();
    context.out.result(as_json, || match action {
        _ if agreement.dry_run => format!("This would {what}. Nothing was changed."),
        Alteration::Rename => {
            let renamed = format!("Renamed {vault} to {}.\n", to.as_ref().unwrap_or(&vault));
            renamed + &lines(&altered.mended, |id| format!("mended the ids in {id}"))
        }
        Alteration::Remove => {
            format!("Removed {vault}. `soulfs vault restore {vault}` brings it back, and `soulfs vault purge {vault}` deletes it.")
        }
        Alteration::Restore => format!("Restored {vault}, with its history."),
        Alteration::Purge if has_retired => format!("Purged {vault}. Retired stores still have it; `soulfs store show` names them."),
        Alteration::Purge => format!("Purged {vault}."),
    })
}

fn in_words(AlterationBody { action, vault, to, .. }: &AlterationBody, altered: &Altered) -> String {
    let vault = format!("{vault} ({})", counted(altered.notes as usize, "note"));
    match action {
        Alteration::Rename => format!("rename {vault} to {}", to.as_ref().map_or("", VaultName::as_str)),
        Alteration::Remove => format!("remove {vault}, which can be restored until it is purged"),
        Alteration::Restore => format!("restore {vault}"),
        Alteration::Purge => format!("delete the removed {vault} and its history for good"),
    }
}

fn list_removed(context: &Context) -> Result<()> {
    let listed = context.run(ListRemovedVaults {})?;
    context.out.result(
        || json!(listed),
        || lines(&listed.removed, |vault| format!("{}  {}", time::format(vault.time), vault.name)),
    )
}

/// The harnesses on this home that have `vault`, as their soul or besides it.
fn connected_to(door: &Door, vault: &VaultName) -> Vec<(&'static Harness, Connection)> {
    let has_it = |connection: &Connection| {
        let mut vaults = connection.vaults.iter().map(|spec| with_mode(spec).0).chain([&*connection.soul]);
        connection.has_home(door.home()) && vaults.any(|name| name == vault.as_str())
    };
    Harness::ALL.into_iter().filter_map(|harness| Some((harness, harness.connection().ok()?.filter(has_it)?))).collect()
}

/// Each conversation that counts on the vault would start without its identity or its tools.
fn check_is_unused(door: &Door, vault: &VaultName) -> Result<()> {
    let refused = |message: String, hint: String| Err(Error::new(ErrorCode::IdentityProtected, message, hint));
    if let Some((harness, connection)) = connected_to(door, vault).first() {
        let how = if connection.soul == vault.as_str() { "with another --soul" } else { "without that --vault" };
        let hint = format!("run `soulfs connect {harness}` {how} first, or `soulfs disconnect {harness}`");
        return refused(format!("{harness} is connected to {vault}"), hint);
    }
    match ProjectChoices::read(door.home())?.project_of_soul(vault) {
        Some(project) => refused(
            format!("{vault} is the soul of the project {}", project.readable()),
            "run `soulfs project --reset` there first".to_owned(),
        ),
        None => Ok(()),
    }
}

/// Has this machine's projects and harnesses go on with the new name.
fn follow_rename(context: &Context, door: &Door, from: &VaultName, to: &VaultName) -> Result<()> {
    follow_soul(door.home(), from, Some(to))?;
    if ProjectChoices::read(door.home())?.project_of_soul(from).is_some() {
        ProjectChoices::update(door.home(), |choices| choices.rename_soul(from, to))?;
    }
    let renamed = |spec: &String| {
        if with_mode(spec).0 == from.as_str() { spec.replacen(from.as_str(), to.as_str(), 1) } else { spec.clone() }
    };
    for (harness, connection) in connected_to(door, from) {
        let Connection { soul, preset, files, vaults, .. } = connection;
        let wanted =
            Wanted { soul: Some(renamed(&soul).parse()?), preset, files, vaults: vaults.iter().map(renamed).collect() };
        let connected = connect_harness(context, door, harness, &wanted, false)
            .map_err(|error| error.about(format!("{from} is renamed, but {harness} must be connected again")))?;
        output::tell(&format!("{harness} has the new name from its next start."));
        connected.plan.warnings.iter().for_each(|warning| output::warn(warning));
    }
    Ok(())
}
