//! Writing new targets into a note's links, and proving that the result reads as it should.

use std::collections::BTreeMap;
use std::ops::Range;

use percent_encoding::percent_decode_str;
use soulfs_vault::{Note, NoteId, Vault, check_front_matter};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::find::{Surround, WrittenLink, find};
use crate::graph::LinkedNote;
use crate::paths::{folder_of, relative};
use crate::resolve::NameIndex;
use crate::{Dialect, ID_SCHEME, Link, LinkKind};

/// A new target for one link of a page.
pub(crate) struct Fix {
    pub(crate) index: usize,
    pub(crate) reading: usize,
    /// Not yet escaped.
    pub(crate) spelling: String,
    /// The note that it must lead to; `None` if it leads to something else.
    pub(crate) path: Option<String>,
}

/// The page's text with its `fixes`. `id` and `names` are as they will be.
///
/// Wikilinks and bare ids have no escapes, so one that cannot hold its new name becomes a Markdown link. What else a
/// name can upset, such as YAML or a stray backtick, shows when the result is read again.
pub(crate) fn rewrite(page: &LinkedNote, id: &NoteId, fixes: &[Fix], names: &NameIndex) -> Result<String> {
    let attempts: [fn(Surround) -> bool; 3] = [|_| false, |place| place != Surround::Body, |_| true];
    let mut texts = attempts.into_iter().map(|as_markdown| {
        // The uses of one reference share an edit.
        let edits = fixes.iter().map(|fix| edit(page, id, fix, as_markdown(page.links[fix.index].place)));
        splice(&page.text, edits.map(|(range, new)| (range.start, (range.end, new))).collect())
    });
    texts.find_map(|text| text.filter(|text| reads_rightly(page, id, fixes, names, text))).ok_or_else(|| {
        let message = format!("the links in {} cannot be rewritten safely, so nothing was moved", page.id);
        let hint = "choose a name with less punctuation, or move without updating links and mend them by hand";
        Error::new(ErrorCode::Unsupported, message, hint).with("id", page.id.to_string())
    })
}

/// The bytes of `note`, with each of its `links` leading to that link's target by its id.
pub fn pointing_at(vault: &Vault, note: &Note, links: &[Link]) -> Result<Vec<u8>> {
    note.text()?;
    let fixes_in = |page: &LinkedNote| {
        let fix = |link: &Link| {
            let index = page.links.iter().position(|written| written.range == link.range)?;
            let is_the_same = page.text[link.range.clone()].starts_with(&link.text);
            let spelling = link.target.as_ref().filter(|_| is_the_same)?.to_string();
            Some(Fix { index, reading: 0, spelling, path: None })
        };
        links.iter().map(fix).collect::<Option<Vec<_>>>()
    };
    let page = LinkedNote::of(note, Dialect::of(&*vault.snapshot_of(note.id.vault())?, note.id.vault())?);
    let changed = || Error::new(ErrorCode::RevisionConflict, format!("{} has changed meanwhile", note.id), "try again");
    let text = rewrite(&page, &note.id, &fixes_in(&page).ok_or_else(changed)?, &NameIndex::new(note.id.vault(), []))?;
    Ok(page.encoding.encode(&text))
}

/// `text` with each edit, given by its start, its end and its new text. `None` if two overlap.
fn splice(text: &str, edits: BTreeMap<usize, (usize, String)>) -> Option<String> {
    let (mut spliced, mut done) = (String::with_capacity(text.len()), 0);
    for (start, (end, new)) in &edits {
        spliced.extend([text.get(done..*start)?, new]);
        done = *end;
    }
    Some(spliced + &text[done..])
}

/// Whether the rewritten `text` has the same links as `page` but for the `fixes`, and each of those leads where it should.
fn reads_rightly(page: &LinkedNote, id: &NoteId, fixes: &[Fix], names: &NameIndex, text: &str) -> bool {
    let (links, mut fixes) = (find(text, page.dialect), fixes.iter().peekable());
    let is_right =
        |(index, (old, new)): (usize, (&WrittenLink, &WrittenLink))| match fixes.next_if(|fix| fix.index == index) {
            None => old.readings[0].target == new.readings[0].target,
            Some(Fix { path: None, spelling, .. }) => new.readings[0].target == *spelling,
            Some(Fix { path: Some(path), .. }) => names.resolve(id, new).is_some_and(|found| found.path == path),
        };
    links.len() == page.links.len()
        && page.links.iter().zip(&links).enumerate().all(is_right)
        && (check_front_matter(text).is_ok() || check_front_matter(&page.text).is_err())
}

/// The bytes to replace for `fix`, and their new text.
fn edit(page: &LinkedNote, id: &NoteId, fix: &Fix, as_markdown: bool) -> (Range<usize>, String) {
    let (link, name) = (&page.links[fix.index], fix.spelling.as_str());
    let range = link.readings[fix.reading].range.clone();
    let fits = match link.kind {
        LinkKind::Markdown => {
            let (range, name) = if fix.path.is_none() { before_query(&page.text, range, name) } else { (range, name) };
            let (before, after) = (&page.text[..range.start], &page.text[range.end..]);
            // An id is never percent-decoded elsewhere, so it is kept readable where it can be.
            let can_wrap = link.place != Surround::Html && !after.starts_with('#');
            let wraps = can_wrap && name.starts_with(ID_SCHEME) && name.contains([' ', '(', ')']);
            return match before.ends_with('<') {
                false if wraps => (range, format!("<{}>", escaped(name, true, link.place))),
                is_angled => (range, escaped(name, is_angled, link.place)),
            };
        }
        LinkKind::Wiki if page.dialect == Dialect::Logseq => name.trim() == name && !name.contains(['[', ']']),
        LinkKind::Wiki => name.trim() == name && !name.contains(['#', '|', '[', ']']),
        LinkKind::Id => name.match_indices(".md").count() == 1,
    };
    match link.place {
        _ if as_markdown || !fits => {
            let path = fix.path.as_ref().filter(|_| !name.starts_with(ID_SCHEME));
            let name = path.map_or_else(|| name.to_owned(), |path| relative(folder_of(id.path()), path));
            (link.range.clone(), markdown_link(page, link, &name))
        }
        Surround::FrontMatter(Some('\'')) => (range, name.replace('\'', "''")),
        Surround::FrontMatter(Some(_)) => (range, name.replace('"', "\\\"")),
        _ => (range, name.to_owned()),
    }
}

/// Leaves a query, as in `map.png?raw=true`, out of both the bytes to replace and the new name, so it is not escaped.
fn before_query<'a>(text: &str, range: Range<usize>, name: &'a str) -> (Range<usize>, &'a str) {
    let Some(mark) = text[range.clone()].find('?').map(|at| range.start + at) else { return (range, name) };
    let written = text[mark..range.end].replace("&amp;", "&");
    match name.strip_suffix(&*percent_decode_str(&written).decode_utf8_lossy()) {
        Some(path) => (range.start..mark, path),
        None => (range, name),
    }
}

/// A Markdown link to `name` that shows what `link` showed.
fn markdown_link(page: &LinkedNote, link: &WrittenLink, name: &str) -> String {
    let (reading, before) = (&link.readings[0], &page.text[..link.range.start]);
    let shown = &page.text[link.label.clone().unwrap_or(reading.range.clone())];
    let label = shown.trim_start_matches(ID_SCHEME).replace(['[', ']', '\\', '`'], "");
    let heading = reading.heading.as_ref().map(|heading| format!("#{}", escaped(heading, false, link.place)));
    let address = escaped(name, false, link.place) + &heading.unwrap_or_default();
    let written = format!("{}[{label}]({address})", if link.embed { "!" } else { "" });
    let starts_value = before.trim_end_matches(' ').ends_with([':', '-', '[', ',']);
    if link.place == Surround::FrontMatter(None) && starts_value { format!("\"{written}\"") } else { written }
}

/// Percent-encodes only what Markdown, a table or YAML would take for syntax.
fn escaped(name: &str, is_angled: bool, place: Surround) -> String {
    let mut text = String::with_capacity(name.len());
    for c in name.chars() {
        let is_syntax = match c {
            '%' | '#' | '?' | '<' | '>' | '[' | ']' | '|' | '`' | '"' | '\\' | '\t' => true,
            ' ' | '(' | ')' => !is_angled,
            // Before any slash, it would end a URL's scheme.
            ':' => !text.contains('/') && !name.starts_with(ID_SCHEME),
            '&' => name.contains(';'),
            '\'' => place != Surround::Body,
            _ => false,
        };
        if is_syntax { text.push_str(percent_encoding::percent_encode_byte(c as u8)) } else { text.push(c) }
    }
    text
}
