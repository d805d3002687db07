//! Showing links, and moving a note with or without them.

use serde_json::json;
use soulfs_door::wire::Wire;
use soulfs_door::{Change, Expect, Link, NoteId, Result, VaultName};

use super::notes::describe_receipt;
use super::sight::Sight;
use crate::args::notes::ChangeArgs;
use crate::context::Context;
use crate::output::{counted, lines, one_line, warn};

pub(super) fn links(context: &Context, url: &str, all: bool) -> Result<()> {
    let (vault, filter) = VaultName::split_url(url)?;
    if !filter.ends_with(".md") || filter.contains('*') {
        let broken = context.door()?.links().broken(&vault, filter)?;
        let as_text = || if broken.is_empty() { "no broken links".to_owned() } else { lines(&broken, with_source) };
        return context.out.result(|| json!({ "broken": broken.to_wire() }), as_text);
    }
    let mut links = context.door()?.links().of(&url.parse()?)?;
    let unlisted = unlist(context, &vault, &mut links.incoming, |link| all || *link.source.vault() == vault)?;
    let as_json = || {
        let mut fields = links.to_wire();
        fields["unlisted"] = unlisted.into();
        fields
    };
    let as_text = || {
        let (whole, broken): (Vec<_>, Vec<_>) = links.outgoing.iter().partition(|link| link.target.is_some());
        let own = |link: &Link| format!("{}: {}{}", link.line, one_line(&link.text), arrow(link));
        section("outgoing", whole, own)
            + &section("incoming", &links.incoming, with_source)
            + &section("broken", broken, own)
            + &describe_unlisted(unlisted, "incoming link", "--all lists them")
    };
    context.out.result(as_json, as_text)
}

/// Takes out and counts the links from or to notes that the agent of `vault` may not read, except those that are `sure`.
fn unlist(context: &Context, vault: &VaultName, links: &mut Vec<Link>, sure: impl Fn(&Link) -> bool) -> Result<usize> {
    let before = links.len();
    if !links.iter().all(&sure) {
        let sight = Sight::of(context, vault)?;
        let is_open = |link: &Link| sight.is_open(&link.source) && !link.target.iter().any(|id| sight.is_denied(id));
        links.retain(|link| sure(link) || is_open(link));
    }
    Ok(before - links.len())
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

pub(super) fn mv(context: &Context, args: ChangeArgs, to: &str, update_links: bool, all: bool) -> Result<()> {
    let (id, expect): (NoteId, _) = (args.id.parse()?, args.expect.as_deref().map_or(Ok(Expect::Any), str::parse)?);
    let (request, door) = (context.request(args.write)?, context.door()?);
    let vault = id.vault().clone();
    let moves = [Change::rename(id, to.parse()?).expecting(expect)];
    let (receipt, links) = if update_links {
        door.links().move_notes(&request, &moves, None).map(|moved| (moved.receipt, Ok(moved.links)))?
    } else {
        let links = door.links().preview_moves(&moves, Some(&[]));
        let receipt = door.vault().write_batch(&request, &moves)?;
        let links = if receipt.replayed { Ok(Default::default()) } else { links };
        (receipt, links)
    };
    let mut unlisted = 0;
    let links = links.and_then(|mut links| {
        unlisted = unlist(context, &vault, &mut links.dangling, |_| all)?;
        Ok(links)
    });
    // A move does not depend on the list: an older server, for one, cannot give it.
    let links = links.inspect_err(|error| warn(&format!("links were not checked: {}", error.message()))).ok();
    let as_json = || {
        let mut fields = receipt.to_wire();
        fields["updated"] = links.as_ref().map(|links| links.updated.clone()).unwrap_or_default().to_wire();
        fields["dangling"] = links.as_ref().map(|links| links.dangling.clone()).to_wire();
        fields["unlisted"] = unlisted.into();
        fields
    };
    let as_text = || {
        let mut text = describe_receipt(&receipt) + "\n";
        let Some(links) = &links else { return text };
        if !links.updated.is_empty() {
            text += &format!("updated {}\n", counted(links.updated.len(), "link"));
        }
        if !links.dangling.is_empty() {
            let why = if update_links {
                "in other vaults, or in notes that are not text"
            } else {
                "(--update-links rewrites those in this vault)"
            };
            let title = format!("left {} dangling {why}", counted(links.dangling.len(), "link"));
            text += &section(&title, &links.dangling, with_source);
        }
        text + &describe_unlisted(unlisted, "dangling link", "`soulfs links soul://VAULT` finds them")
    };
    context.out.result(as_json, as_text)
}
