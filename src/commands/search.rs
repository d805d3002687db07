//! `soulfs search`.

use std::ffi::OsStr;

use serde_json::json;
use soulfs_door::gate::Verdict;
use soulfs_door::operations::Search;
use soulfs_door::{Door, Result, SearchHit, SearchQuery, VaultName};

use crate::args::search::SearchArgs;
use crate::context::{Context, soul_or_variable};
use crate::output::{self, lines};

pub(super) fn search(context: &Context, args: SearchArgs) -> Result<()> {
    let text = [vec![args.query], args.more_words].concat().join(OsStr::new(" "));
    let (door, mut query) = (context.door()?, SearchQuery::new(text.to_string_lossy()));
    let named: Vec<_> = args.vaults.iter().chain(&args.soul).map(|vault| format!("soul://{vault}")).collect();
    let soul = soul_or_variable(args.soul).or(context.agent()?.and_then(|agent| agent.soul));
    let soul: Option<VaultName> = soul.filter(|_| args.vaults.is_empty()).map(|soul| soul.parse()).transpose()?;
    query.vaults = match &soul {
        Some(soul) => vaults_of(&door, soul)?,
        None => args.vaults.iter().map(|vault| vault.parse()).collect::<Result<_>>()?,
    };
    (query.tags, query.limit) = (args.tags, args.limit);
    let caller = match soul {
        // The hook has asked about the soul's own vault, if it had to, but not about the doctrine.
        Some(soul) => context.caller_or_any_agent(Some((soul, Verdict::Ask)))?,
        None => context.caller()?,
    };
    let search = Search::from(query.in_folder(&args.folder.unwrap_or_default())?);
    let found = door.open_for(caller.naming(named)).run(search)?;
    if found.hits.is_empty() && !context.out.json {
        output::tell("no notes match");
    }
    let shown = |hit: &SearchHit| {
        let indented = |snippet: &str| lines(snippet.lines(), |line| format!("  {line}"));
        let id = output::one_line(&hit.id.to_string()).into_owned();
        let mut text = format!("{id} lines {}-{}\n{}", hit.start_line, hit.end_line, indented(&hit.snippet));
        for more in &hit.more_passages {
            text += &format!("and lines {}-{}\n{}", more.start_line, more.end_line, indented(&more.snippet));
        }
        text
    };
    context.out.result(|| json!(found), || Vec::from_iter(found.hits.iter().map(shown)).join("\n"))
}

fn vaults_of(door: &Door, soul: &VaultName) -> Result<Vec<VaultName>> {
    let (soul, mut vaults) = (door.vault().find_soul(Some(soul))?, door.vault().vaults()?);
    vaults.retain(|vault| vault == door.vault().doctrine());
    vaults.push(soul);
    Ok(vaults)
}
