//! `bundle` and `card`.

use serde_json::{Value, json};
use soulfs_door::{Card, Result};

use crate::args::IdentityArgs;
use crate::context::{Context, identity_request};

pub(super) fn bundle(context: &Context, args: IdentityArgs, digest: Option<String>) -> Result<()> {
    let (request, door) = (identity_request(args)?, context.door()?);
    let bundle = digest.map_or_else(|| door.bundle(&request), |it| door.bundle_with_digest(&request, &it))?;
    let (text, digest, documents) = (&bundle.text, &bundle.digest, bundle.documents);
    let as_json = || json!({ "text": text, "digest": digest, "documents": documents, "bytes": text.len() });
    context.out.result(as_json, || text.clone())
}

pub(super) fn card(context: &Context, args: IdentityArgs) -> Result<()> {
    let request = identity_request(args)?;
    let card = context.door()?.card(&request)?;
    context.out.result(|| card_json(&card), || card.text.clone())
}

pub(super) fn card_json(card: &Card) -> Value {
    let Card { text, digest, documents, bytes, path, command, offline, .. } = card;
    json!({
        "text": text, "digest": digest, "documents": documents, "bytes": bytes,
        "path": path, "command": command, "offline": offline,
    })
}
