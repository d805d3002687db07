//! `bundle` and `card`.

use serde_json::{Value, json};
use soulfs_door::{Bundle, Card, Door, Identity, Result};

use super::sight::Sight;
use crate::args::IdentityArgs;
use crate::context::{Context, identity_request};

pub(super) fn bundle(context: &Context, args: IdentityArgs, digest: Option<String>) -> Result<()> {
    let (request, door) = (identity_request(args)?, context.door()?);
    let mut identity = door.vault().load_identity(&request)?;
    let sight = Sight::of(context, identity.note.vault())?;
    let bundle = match digest {
        Some(digest) => with_digest(&door, &sight, identity, &digest)?,
        None => {
            sight.leave_out_denied(&mut identity);
            door.bundle_of(&identity)?
        }
    };
    let (text, digest, documents) = (&bundle.text, &bundle.digest, bundle.documents);
    let as_json = || json!({ "text": text, "digest": digest, "documents": documents, "bytes": text.len() });
    context.out.result(as_json, || text.clone())
}

/// Any agent can give any `--harness`, but only one that was handed a harness's card knows its digest.
fn with_digest(door: &Door, sight: &Sight, mut identity: Identity, digest: &str) -> Result<Bundle> {
    if let Some(harness) = identity.harness.clone() {
        let mut as_handed = identity.clone();
        as_handed.leave_out(|id| sight.is_denied_in(&harness, id));
        if let Ok(bundle) = door.bundle_of_with_digest(&as_handed, digest) {
            return Ok(bundle);
        }
    }
    sight.leave_out_denied(&mut identity);
    door.bundle_of_with_digest(&identity, digest)
}

pub(super) fn card(context: &Context, args: IdentityArgs) -> Result<()> {
    let (request, door) = (identity_request(args)?, context.door()?);
    let mut identity = door.vault().load_identity(&request)?;
    Sight::of(context, identity.note.vault())?.leave_out_denied(&mut identity);
    let card = door.card_of(&identity)?;
    context.out.result(|| card_json(&card), || card.text.clone())
}

pub(super) fn card_json(card: &Card) -> Value {
    let Card { text, digest, documents, bytes, path, command, offline, .. } = card;
    json!({
        "text": text, "digest": digest, "documents": documents, "bytes": bytes,
        "path": path, "command": command, "offline": offline,
    })
}
