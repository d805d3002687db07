//! `bundle` and `card`.

use serde_json::{Value, json};
use soulfs_door::memory::{Briefing, ProjectChoices, bring_notes_along, leave_out_repeats};
use soulfs_door::operations::Caller;
use soulfs_door::{Bundle, Card, Door, Identity, IdentityRequest, Result};

use super::project::named_project;
use crate::args::IdentityArgs;
use crate::context::{Context, identity_request};

pub(super) fn bundle(context: &Context, args: IdentityArgs, digest: Option<String>) -> Result<()> {
    let (request, door) = request_in_project(context, args)?;
    let bundle = match digest {
        Some(digest) => with_digest(context, &door, request, &digest)?,
        None => door.bundle_of(&load(context, &door, context.caller_or_any_agent(None)?, request)?)?,
    };
    let (text, digest, documents) = (&bundle.text, &bundle.digest, bundle.documents);
    let as_json = || json!({ "text": text, "digest": digest, "documents": documents, "bytes": text.len() });
    context.out.result(as_json, || text.clone())
}

/// The identity as its harness gets it here: without the texts that this loads by itself.
fn load(context: &Context, door: &Door, caller: Caller<'_>, request: IdentityRequest) -> Result<Identity> {
    let mut identity = door.open_for(caller).run(request)?;
    if identity.harness.is_some() {
        let briefing = context.agent()?.and_then(|agent| Briefing::of(door.home(), &agent.actor()));
        let folder = briefing.map(|briefing| briefing.folder).or_else(|| std::env::current_dir().ok());
        leave_out_repeats(&mut identity, &folder.unwrap_or_else(|| "/".into()));
    }
    Ok(identity)
}

/// With `--project`, what the owner has chosen for that project stands in for the options that are left out.
fn request_in_project(context: &Context, mut args: IdentityArgs) -> Result<(IdentityRequest, Door)> {
    let project = args.project.take().map(|named| named_project(context, &named)).transpose()?;
    // An agent that names no soul means its own.
    args.soul = args.soul.or(context.agent()?.and_then(|agent| agent.soul));
    let (names_soul, named_preset) = (args.soul.is_some(), args.preset.clone());
    let (mut request, door) = (identity_request(args)?, context.door()?);
    let Some(project) = project else { return Ok((request, door)) };
    if !names_soul {
        ProjectChoices::read(door.home())?.of(Some(&project)).apply_to(&mut request);
        request.preset = named_preset.or(request.preset);
    }
    bring_notes_along(&door, &project)?;
    request.project = Some(project.name);
    Ok((request, door))
}

/// Any agent can give any `--harness`, but only one that was handed a harness's card knows its digest.
fn with_digest(context: &Context, door: &Door, request: IdentityRequest, digest: &str) -> Result<Bundle> {
    if let Some(harness) = &request.harness {
        let as_handed = load(context, door, context.agent_of(harness, None)?, request.clone())?;
        if let Ok(bundle) = door.bundle_of_with_digest(&as_handed, digest) {
            return Ok(bundle);
        }
    }
    door.bundle_of_with_digest(&load(context, door, context.caller_or_any_agent(None)?, request)?, digest)
}

pub(super) fn card(context: &Context, args: IdentityArgs) -> Result<()> {
    let (request, door) = request_in_project(context, args)?;
    let card = door.card_of(&load(context, &door, context.caller_or_any_agent(None)?, request)?)?;
    context.out.result(|| card_json(&card), || card.text.clone())
}

pub(super) fn card_json(card: &Card) -> Value {
    let Card { text, digest, documents, bytes, path, command, offline, .. } = card;
    json!({
        "text": text, "digest": digest, "documents": documents, "bytes": bytes,
        "path": path, "command": command, "offline": offline,
    })
}
