//! Search and links. Both look for hand edits first, so the page shows a note without waiting for its links.

use serde_json::{Value, json};
use soulfs_door::operations::{Hits, ReadLinks, Search};
use soulfs_door::{Link, NoteId, Result, SearchQuery};

use super::ask::{Ask, if_found};
use super::markdown;

const HITS: usize = 30;
const BACKLINKS_PAGE: usize = 20;
/// On each side of a backlink.
const CONTEXT_BYTES: usize = 120;

pub(super) fn search(ask: &Ask<'_>) -> Result<Value> {
    let mut query = SearchQuery::new(ask.text("query")?);
    (query.vaults, query.limit) = (vec![ask.parsed("vault")?], HITS + 1);
    let Hits { mut hits } = ask.run(Search::from(query))?;
    let more = hits.len() > HITS;
    hits.truncate(HITS);
    hits.iter_mut().for_each(|hit| hit.snippet = markdown::plain(&hit.snippet));
    Ok(json!({ "hits": hits, "more": more }))
}

/// The note's page with its links in place, and a page of the notes that link to it.
pub(super) fn links(ask: &Ask<'_>) -> Result<Value> {
    let id: NoteId = ask.parsed("id")?;
    let (mut links, note) = (ask.run(ReadLinks { id: id.clone() })?.shown.links, ask.read(&id)?);
    // The links' places hold only in the text in which they were found.
    let is_wanted = note.revision == links.revision && !links.outgoing.is_empty() && ask.skip() == 0;
    let page = if is_wanted { markdown::render(&note.text()?, &links.outgoing) } else { Value::Null };
    links.incoming.dedup_by(|next, first| next.source == first.source);
    let backlink = |link: &Link| Ok(json!({ "id": link.source, "context": markdown::plain(&context(ask, link)?) }));
    let items =
        links.incoming.iter().skip(ask.skip()).take(BACKLINKS_PAGE).map(backlink).collect::<Result<Vec<_>>>()?;
    let more = links.incoming.len().saturating_sub(ask.skip()) > BACKLINKS_PAGE;
    Ok(json!({ "revision": links.revision, "page": page, "items": items, "more": more }))
}

/// The words around a link, on its line; only the link if its note has changed since.
fn context(ask: &Ask<'_>, link: &Link) -> Result<String> {
    let note = if_found(ask.read(&link.source))?;
    let text = note.as_ref().and_then(|note| note.text().ok()).unwrap_or_default();
    if text.get(link.range.clone()) != Some(&link.text) {
        return Ok(link.text.clone());
    }
    let before = text[..link.range.start].rsplit(['\n', '\r']).next().unwrap_or_default();
    let after = text[link.range.end..].split(['\n', '\r']).next().unwrap_or_default();
    let start = before.ceil_char_boundary(before.len().saturating_sub(CONTEXT_BYTES));
    let end = after.floor_char_boundary(CONTEXT_BYTES);
    let [lead, trail] = [start > 0, end < after.len()].map(|is_cut| if is_cut { "…" } else { "" });
    Ok([lead, &before[start..], &link.text, &after[..end], trail].concat())
}
