//! `soulfs search`.

use std::ffi::OsStr;

use serde_json::json;
use soulfs_door::wire::Wire;
use soulfs_door::{Door, Result, SearchHit, SearchQuery, VaultName};

use super::sight::Sight;
use crate::args::search::SearchArgs;
use crate::context::{Context, variable};
use crate::output::{self, lines};

pub(super) fn search(context: &Context, args: SearchArgs) -> Result<()> {
    let text = [vec![args.query], args.more_words].concat().join(OsStr::new(" "));
    let (door, mut query) = (context.door()?, SearchQuery::new(text.to_string_lossy()));
    let soul = args.soul.or_else(|| variable("SOULFS_SOUL").map(|soul| soul.to_string_lossy().into_owned()));
    let soul: Option<VaultName> = soul.filter(|_| args.vaults.is_empty()).map(|soul| soul.parse()).transpose()?;
    query.vaults = match &soul {
        Some(soul) => vaults_of(&door, soul)?,
        None => args.vaults.iter().map(|vault| vault.parse()).collect::<Result<_>>()?,
    };
    (query.tags, query.limit) = (args.tags, args.limit);
    let query = query.in_folder(&args.folder.unwrap_or_default())?;
    let hits = match &soul {
        Some(soul) => {
            let sight = Sight::of(context, soul)?;
            // The gate has asked about the soul's own vault, if it had to, but not about the doctrine.
            door.search_among(&query, &|id| if id.vault() == soul { !sight.is_denied(id) } else { sight.is_open(id) })?
        }
        None => door.search(&query)?,
    };
    if hits.is_empty() && !context.out.json {
        output::tell("no notes match");
    }
    let shown = |hit: &SearchHit| {
        let passage = lines(hit.snippet.lines(), |line| format!("  {line}"));
        format!("{} lines {}-{}\n{passage}", output::one_line(&hit.id.to_string()), hit.start_line, hit.end_line)
    };
    context.out.result(|| json!({ "hits": hits.to_wire() }), || Vec::from_iter(hits.iter().map(shown)).join("\n"))
}

fn vaults_of(door: &Door, soul: &VaultName) -> Result<Vec<VaultName>> {
    let (soul, mut vaults) = (door.vault().find_soul(Some(soul))?, door.vault().vaults()?);
    vaults.retain(|vault| vault == door.vault().doctrine());
    vaults.push(soul);
    Ok(vaults)
}
