//! The store's state, its health and its fence.

use std::path::Path;

use serde_json::json;
use soulfs_door::memory::crowded_identities;
use soulfs_door::{Diagnosis, Door, Error, Footprint, Held, PathRelation, Probed, Result, Vault, absolute};
use soulfs_hook::Kernel;

use super::check::describe_holding;
use super::held;
use crate::context::Context;
use crate::output::{self, counted, lines, one_line};

/// What needs the owner's attention.
pub(super) struct Attention {
    pub(super) held: Vec<Held>,
    pub(super) problems: Vec<String>,
}

impl Attention {
    pub(super) fn of(context: &Context, door: &Door) -> Result<Self> {
        let vault = door.vault();
        let (held, identities) = (held::in_every_vault(vault, Vault::held)?, door.check_identities()?);
        let mut of_agents = Diagnosis::default();
        soulfs_hook::check_policy(door.home(), &mut of_agents);
        soulfs_hook::check_connections(&mut of_agents);
        soulfs_hook::check_histories(door.home(), &mut of_agents);
        let mut problems: Vec<_> = identities.problems.iter().map(|it| it.message().to_owned()).collect();
        problems.extend(identities.warnings);
        problems.extend(of_agents.problems.iter().map(with_hint));
        // A soul that does not load is among the problems already.
        let crowded = vault.souls()?.into_iter().flat_map(|soul| crowded_identities(door, &soul).unwrap_or_default());
        problems.extend(crowded.map(|crowding| crowding.to_string()));
        problems.extend(door.syncer()?.lasting_troubles());
        let conflicts = super::conflicts::in_every_vault(&door.open_for(context.caller()?))?;
        problems.extend(
            conflicts.iter().map(|it| format!("{}: {}; see `soulfs conflicts`", it.subject(), it.kind.outcome())),
        );
        Ok(Self { held, problems })
    }
}

pub(super) fn status(context: &Context) -> Result<()> {
    let door = context.door()?;
    let Attention { held, problems } = Attention::of(context, &door)?;
    let (store, vaults, unsealed) = (door.store()?, door.vault().vaults()?, door.unsealed()?);
    let as_json = || {
        json!({
            "store": store.kind.as_str(), "generation": store.generation,
            "vaults": vaults.iter().map(|vault| vault.as_str()).collect::<Vec<_>>(),
            "unsealed": unsealed, "held": held, "problems": problems,
        })
    };
    context.out.result(as_json, || {
        let lag =
            unsealed.filter(|&count| count > 0).map(|it| format!(", {} not yet in git", counted(it as usize, "batch")));
        let mut text =
            format!("{} store, {}{}\n", store.kind.as_str(), counted(vaults.len(), "vault"), lag.unwrap_or_default());
        text += &lines(&problems, |problem| one_line(problem).into_owned());
        if !held.is_empty() {
            text += &format!(
                "{} held; `soulfs held show ID`, then accept or discard:\n",
                counted(held.len(), "outside change")
            );
            text += &lines(&held, |held| format!("  {}", held::describe(held)));
        } else if problems.is_empty() {
            text += "Nothing needs attention.";
        }
        text
    })
}

fn with_hint(problem: &Error) -> String {
    format!("{}; {}", problem.message(), problem.hint())
}

pub(super) fn probe(context: &Context) -> Result<()> {
    let probed = context.door()?.probe()?;
    let fields = |it: &Probed| json!({ "soul": it.soul.as_str(), "harness": it.harness, "preset": it.preset, "digest": it.digest });
    let line = |it: &Probed| {
        let [harness, preset] = [&it.harness, &it.preset].map(|name| name.as_deref().unwrap_or("-"));
        format!("{}  {}  {harness:11}  {preset}", it.digest, it.soul)
    };
    context.out.result(
        || json!({ "ok": true, "identities": probed.iter().map(fields).collect::<Vec<_>>() }),
        || format!("{}Each of the {} loads alike with and without write access.", lines(&probed, line), probed.len()),
    )
}

pub(super) fn doctor(context: &Context, repair: bool) -> Result<()> {
    let mut diagnosis = match context.door() {
        Ok(door) if repair => door.repair()?,
        Ok(door) => door.doctor()?,
        Err(error) => {
            let permissions = Door::check_permissions(&context.home()?);
            if permissions.problems.is_empty() {
                return Err(error);
            }
            permissions
        }
    };
    soulfs_hook::check_policy(&context.home()?, &mut diagnosis);
    soulfs_hook::check_histories(&context.home()?, &mut diagnosis);
    let connected = soulfs_hook::check_connections(&mut diagnosis);
    let (home, gate) = (absolute(&context.home()?)?, context.gate(None).ok());
    let kernel = gate.as_ref().map(|gate| Kernel::new(&home, gate));
    let of_harness = |harness| kernel.as_ref().map(|it| it.holdings(harness)).unwrap_or_default();
    let holdings: Vec<_> = connected.iter().flat_map(|(harness, _)| of_harness(*harness)).collect();
    let (held, unheld): (Vec<_>, Vec<_>) = holdings.iter().partition(|holding| holding.held);
    diagnosis.warnings.extend(unheld.into_iter().map(describe_holding));
    if let Some(kernel) = &kernel {
        diagnosis.warnings.extend(connected.iter().flat_map(|(harness, _)| kernel.hindrances(harness)));
    }
    diagnosis.warnings.iter().for_each(|warning| output::warn(warning));
    let (warnings, repairs) = (&diagnosis.warnings, &diagnosis.repairs);
    let Some(first) = diagnosis.problems.first() else {
        let connections: Vec<_> =
            connected.iter().map(|(harness, soul)| json!({ "harness": harness.name, "soul": soul })).collect();
        let as_json = || json!({ "ok": true, "problems": [], "warnings": warnings, "repairs": repairs, "connections": connections, "kernel": holdings });
        let as_text = lines(&connected, |(harness, soul)| format!("{harness} is connected to {soul}."))
            + &lines(held, |holding| one_line(&describe_holding(holding)).into_owned());
        return context.out.result(as_json, || lines(repairs, String::clone) + &as_text + "Everything is intact.");
    };
    repairs.iter().for_each(|repair| output::tell(repair));
    let problems: Vec<&str> = diagnosis.problems.iter().map(Error::message).collect();
    // An error has one hint, so a problem that needs another carries its own.
    let told = |it: &Error| if it.hint() == first.hint() { it.message().to_owned() } else { with_hint(it) };
    let told: Vec<_> = diagnosis.problems.iter().map(told).collect();
    Err(Error::new(first.code(), told.join("\n  "), first.hint())
        .with("problems", problems)
        .with("warnings", warnings.clone())
        .with("repairs", repairs.clone()))
}

pub(super) fn fence(context: &Context, path: &Path) -> Result<()> {
    let relation = match Footprint::of(&context.home()?)?.path_relation(path)? {
        None => "none",
        Some(PathRelation::Contains) => "contains",
        Some(_) => "inside",
    };
    context.out.result(|| json!({ "path": path.to_string_lossy(), "relation": relation }), || relation.to_owned())
}
