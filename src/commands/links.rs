//! Showing links, and moving a note with or without them.

use serde::Serialize;
use serde_json::{Value, json};
use soulfs_door::gate::Verdict;
use soulfs_door::operations::{BatchBody, FindBrokenLinks, ReadLinks, Shown, WriteBatch};
use soulfs_door::{Change, Expect, Link, NoteId, Receipt, Result, VaultName};

use super::receipt::describe_receipt;
use crate::args::notes::ChangeArgs;
use crate::context::Context;
use crate::output::{counted, lines, one_line, warn};

pub(super) fn links(context: &Context, url: &str, all: bool) -> Result<()> {
    let (vault, filter) = VaultName::split_url(url)?;
    if !filter.ends_with(".md") || filter.contains('*') {
        let found = context.run(FindBrokenLinks { vault, filter: filter.to_owned() })?;
        let as_text =
            || if found.broken.is_empty() { "no broken links".to_owned() } else { lines(&found.broken, with_source) };
        return context.out.result(|| json!(found), as_text);
    }
    // The hook asks before an agent reads a whole vault that holds a protected note.
    let caller = if all { context.caller()? } else { context.caller_or_any_agent(Some((vault, Verdict::Deny)))? };
    let found = context.door()?.open_for(caller).run(ReadLinks { id: url.parse()? })?;
    let links = &found.shown.links;
    let as_text = || {
        let (whole, broken): (Vec<_>, Vec<_>) = links.outgoing.iter().partition(|link| link.target.is_some());
        let own = |link: &Link| format!("{}: {}{}", link.line, one_line(&link.text), arrow(link));
        section("outgoing", whole, own)
            + &section("incoming", &links.incoming, with_source)
            + &section("broken", broken, own)
            + &describe_unlisted(found.unlisted, "incoming link", "--all lists them for the owner")
    };
    context.out.result(|| json!(found), as_text)
}

fn describe_unlisted(count: usize, what: &str, how: &str) -> String {
    match count {
        0 => String::new(),
        _ => format!("not listed: {} in notes that this vault's agent may not read; {how}\n", counted(count, what)),
    }
}

fn section<'a>(title: &str, links: impl IntoIterator<Item = &'a Link>, line: impl Fn(&Link) -> String) -> String {
    match lines(links, |link| format!("  {}", line(link))) {
        listed if listed.is_empty() => format!("{title}: none\n"),
        listed => format!("{title}:\n{listed}"),
    }
}

fn with_source(link: &Link) -> String {
    format!("{}:{}: {}", link.source, link.line, one_line(&link.text))
}

fn arrow(link: &Link) -> String {
    link.target.as_ref().map(|target| format!(" -> {target}")).unwrap_or_default()
}

#[derive(Serialize)]
struct MoveShown<'a> {
    #[serde(flatten)]
    receipt: &'a Receipt,
    #[serde(flatten)]
    links: Value,
}

pub(super) fn mv(context: &Context, args: ChangeArgs, to: &str, update_links: bool, all: bool) -> Result<()> {
    let (id, expect): (NoteId, _) = (args.id.parse()?, args.expect.as_deref().map_or(Ok(Expect::Any), str::parse)?);
    let (request, door) = (context.request(args.write)?, context.door()?);
    // A move does not depend on the list of links, so a policy that cannot be read takes away only that.
    let (caller, may_list) = match context.caller_or_any_agent(Some((id.vault().clone(), Verdict::Pass))) {
        _ if all => (context.caller()?, Ok(())),
        Ok(caller) => (caller, Ok(())),
        Err(error) => (context.caller()?, Err(error)),
    };
    let (notes, to): (_, NoteId) = (door.open_for(caller), to.parse()?);
    let is_across = id.vault() != to.vault();
    let (receipt, links) = if is_across {
        notes.mv_across(&request, (&id, expect), &to, update_links).map(|(receipt, links)| (receipt, Ok(links)))?
    } else {
        let moves = vec![Change::rename(id, to).expecting(expect)];
        let move_plainly = || notes.run(WriteBatch { body: BatchBody::new(&request, moves.clone()) });
        notes.mv(&request, &moves, update_links, move_plainly)?
    };
    // The links of a replayed move are no longer those that it found.
    let links = if receipt.replayed { Ok(Shown::default()) } else { links };
    let links = may_list.and(links).inspect_err(|error| warn(&format!("links were not checked: {}", error.message())));
    let as_json = || {
        let unchecked = json!({ "updated": [], "dangling": null, "unlisted": 0 });
        json!(MoveShown { receipt: &receipt, links: links.as_ref().map_or(unchecked, |links| json!(links)) })
    };
    let as_text = || {
        let mut text = describe_receipt(&receipt) + "\n";
        let Ok(Shown { shown: links, unlisted }) = &links else { return text };
        if !links.updated.is_empty() {
            text += &format!("updated {}\n", counted(links.updated.len(), "link"));
        }
        if !links.dangling.is_empty() {
            let why = match (update_links, is_across) {
                (true, true) => "in notes that could not be rewritten",
                (true, false) => "in other vaults, or in notes that are not text",
                (false, true) => "(--update-links turns them into ids)",
                (false, false) => "(--update-links rewrites those in this vault)",
            };
            let title = format!("left {} dangling {why}", counted(links.dangling.len(), "link"));
            text += &section(&title, &links.dangling, with_source);
        }
        text + &describe_unlisted(*unlisted, "dangling link", "`soulfs links soul://VAULT` finds them")
    };
    context.out.result(as_json, as_text)
}
