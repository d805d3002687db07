//! Links and search.

use std::sync::Arc;

use soulfs_door::{Change, ErrorCode, Link, NoteId, Request, SearchQuery, Vault};
use soulfs_links::Graph;
use soulfs_search::{Index, Look, RecallQuery};
use soulfs_vault::start_files::imports_in;
use unicode_normalization::UnicodeNormalization;

use crate::input::fields;
use crate::memory::Memory;

const NOTE: &str = "d/note.md";
const OWL: &str = "Owl.md";

/// A note with some text, and two that it may link to.
struct Notes {
    vault: Vault,
    index: Index,
}

impl Notes {
    fn with(text: &str) -> Self {
        let store = Memory::default();
        [(NOTE, text), (OWL, ""), ("d/tea time.md", "")].iter().for_each(|(path, text)| store.put(path, text));
        // The index cannot be saved there, and so stays in memory.
        Self { vault: Vault::new(Arc::new(store), Default::default()), index: Index::new("/dev/null/index".into()) }
    }

    fn graph(&self) -> Graph<'_, Index> {
        Graph::new(&self.vault, &self.index)
    }

    fn outgoing(&self, id: &NoteId) -> Vec<Link> {
        self.graph().links(id).unwrap().outgoing
    }
}

fn id(path: &str) -> NoteId {
    format!("soul://ada/{path}").parse().unwrap()
}

fn text_fields<const N: usize>(input: &[u8]) -> [String; N] {
    fields(input).map(|text| text.replace(['\0', '\r', '\u{feff}'], ""))
}

/// Each link is where it says, is seen from both its ends, and does not depend on the line endings.
pub(crate) fn links(input: &[u8]) {
    let [text] = text_fields(input);
    let gist = |links: &[Link]| Vec::from_iter(links.iter().map(|it| (it.line, it.kind, it.target.clone())));
    let notes = Notes::with(&text);
    let links = notes.outgoing(&id(NOTE));
    assert!(links.is_sorted_by_key(|link| link.range.start));
    for link in &links {
        assert!(text[link.range.clone()].starts_with(&link.text) && !link.text.is_empty(), "{link:?}");
        assert_eq!(link.line, 1 + text[..link.range.start].matches('\n').count() as u64);
    }
    let to_owl = Vec::from_iter(links.iter().filter(|link| link.target == Some(id(OWL))).cloned());
    assert_eq!(notes.graph().links(&id(OWL)).unwrap().incoming, to_owl);
    assert_eq!(gist(&Notes::with(&text.replace('\n', "\r\n")).outgoing(&id(NOTE))), gist(&links));
}

/// After a move to any name, each link leads to the note that it led to. A move that is refused changes nothing.
pub(crate) fn moves(input: &[u8]) {
    let [name, text] = text_fields(input);
    let Ok(to) = format!("soul://ada/{name}.md").parse::<NoteId>() else { return };
    let from = id(if input.len().is_multiple_of(4) { NOTE } else { OWL });
    let moved = |id: NoteId| if id == from { to.clone() } else { id };
    let notes = Notes::with(&text);
    let before = notes.outgoing(&id(NOTE));
    match notes.graph().move_notes(&Request::new("fuzz").unwrap(), &[Change::rename(from.clone(), to.clone())], None) {
        Ok(_) => {
            let after = notes.outgoing(&moved(id(NOTE)));
            let mut after = after.into_iter().map(|link| link.target);
            for target in before.into_iter().filter_map(|link| link.target).map(moved) {
                assert!(after.any(|now| now.as_ref() == Some(&target)), "a link to {target} is lost");
            }
        }
        Err(error) => {
            use ErrorCode::{AlreadyExists, InvalidBatch, InvalidNoteId, RevisionConflict, Unsupported};
            let code = error.code();
            assert!(
                matches!(code, AlreadyExists | InvalidBatch | InvalidNoteId | RevisionConflict | Unsupported),
                "{error}"
            );
            assert_eq!(notes.vault.read(&id(NOTE)).unwrap().bytes, text.as_bytes());
        }
    }
}

/// Any text is a query, and hides no word beside it. Case and Unicode form do not matter.
pub(crate) fn search(input: &[u8]) {
    let [query, text] = text_fields(input);
    let (query, text) = (format!("heron {query:.100}"), format!("{text}\n\nheron\n"));
    let notes = Notes::with(&text);
    let search = |query: &str| {
        let query = SearchQuery::new(query).in_folder("soul://ada/d").unwrap();
        notes.index.search(&notes.vault, &query, Look::Always, &|_| true).unwrap()
    };
    let hits = search(&query);
    let hit = hits.iter().find(|hit| hit.id == id(NOTE)).unwrap();
    assert!(hit.score.is_finite() && 1 <= hit.start_line && hit.start_line <= hit.end_line);
    let lines = text.lines().collect::<Vec<_>>()[hit.start_line as usize - 1..hit.end_line as usize].join("\n");
    assert!(lines.contains(hit.snippet.trim_matches('…')), "{hit:?}");
    assert_eq!(search(&String::from_iter(query.nfd())), hits);
}

/// Any text is a prompt, and what is recalled for it is text of the note. A start file imports only what it names.
pub(crate) fn recall(input: &[u8]) {
    let [prompt, text] = text_fields(input);
    let notes = Notes::with(&text);
    let query = RecallQuery { prompt, vaults: vec![id(NOTE).vault().clone()], ..RecallQuery::default() };
    let passages = notes.index.recall(&notes.vault, &query, &|_| true).unwrap().passages;
    assert!(passages.len() <= 3);
    for passage in passages.iter().filter(|passage| passage.id == id(NOTE)) {
        let from_its_line = text.lines().skip(passage.line - 1).collect::<Vec<_>>().join("\n");
        assert!(from_its_line.contains(passage.text.trim_matches('…')), "{passage:?}");
    }
    assert!(imports_in(&text).iter().all(|path| text.contains(&format!("@{path}"))));
}
