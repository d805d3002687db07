//! `bundle` and `card`.

use serde_json::{Value, json};
use soulfs_door::memory::{ProjectChoices, bring_notes_along};
use soulfs_door::{Bundle, Card, Door, IdentityRequest, Result};

use super::project::named_project;
use crate::args::IdentityArgs;
use crate::context::{Context, identity_request};

pub(super) fn bundle(context: &Context, args: IdentityArgs, digest: Option<String>) -> Result<()> {
    let (request, door) = request_in_project(context, args)?;
    let bundle = match digest {
        Some(digest) => with_digest(context, &door, request, &digest)?,
        None => door.bundle_of(&door.open_for(context.caller_or_any_agent(None)?).run(request)?)?,
    };
    let (text, digest, documents) = (&bundle.text, &bundle.digest, bundle.documents);
    let as_json = || json!({ "text": text, "digest": digest, "documents": documents, "bytes": text.len() });
    context.out.result(as_json, || text.clone())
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
        let as_handed = door.open_for(context.agent_of(harness, None)?).run(request.clone())?;
        if let Ok(bundle) = door.bundle_of_with_digest(&as_handed, digest) {
            return Ok(bundle);
        }
    }
    door.bundle_of_with_digest(&door.open_for(context.caller_or_any_agent(None)?).run(request)?, digest)
}

pub(super) fn card(context: &Context, args: IdentityArgs) -> Result<()> {
    let (request, door) = request_in_project(context, args)?;
    let card = door.card_of(&door.open_for(context.caller_or_any_agent(None)?).run(request)?)?;
    context.out.result(|| card_json(&card), || card.text.clone())
}

pub(super) fn card_json(card: &Card) -> Value {
    let Card { text, digest, documents, bytes, path, command, offline, .. } = card;
    json!({
        "text": text, "digest": digest, "documents": documents, "bytes": bytes,
        "path": path, "command": command, "offline": offline,
    })
}
