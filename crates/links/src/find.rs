//! Finding the links in a note's text, with the exact bytes that name each target.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;

use crate::markdown::{self, ParsedMarkdown};
use crate::text::body_start;
use crate::{Dialect, ID_SCHEME, LinkKind, html};

/// Longer than any id with a heading and a label. It bounds the work on text that is full of brackets.
const LINK_BYTES: usize = 4096;

/// One way to understand a link.
#[derive(Clone, Debug)]
pub(crate) struct LinkReading {
    /// A name, a path or an id, with its escapes undone. Empty for the note itself.
    pub(crate) target: String,
    /// The bytes that spell it.
    pub(crate) range: Range<usize>,
    pub(crate) heading: Option<String>,
}

/// A link as it is written.
#[derive(Clone, Debug)]
pub(crate) struct WrittenLink {
    pub(crate) kind: LinkKind,
    /// All of it, with an embed's `!`.
    pub(crate) range: Range<usize>,
    /// The first that leads to a note counts.
    pub(crate) readings: Vec<LinkReading>,
    pub(crate) label: Option<Range<usize>>,
    pub(crate) embed: bool,
    pub(crate) place: Surround,
}

/// What surrounds a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Surround {
    Body,
    /// An attribute of an HTML tag in the body.
    Html,
    /// With the quote that its YAML string is in.
    FrontMatter(Option<char>),
}

/// The links of `text`, in order.
pub(crate) fn find(text: &str, dialect: Dialect) -> Vec<WrittenLink> {
    let has = |mark: &str| memmem::find(text.as_bytes(), mark.as_bytes()).is_some();
    let has_markdown = has("](") || has("]:") || html::may_have_links(text);
    if !has_markdown && !has("[[") && !has(ID_SCHEME) {
        return Vec::new();
    }
    let text = &*without_lone_returns(text);
    let body = body_start(text);
    let needs_parser = has_markdown || ["`", "~~~", "\t", "    "].into_iter().any(has);
    let mut parsed = if needs_parser { markdown::parse(text, body) } else { ParsedMarkdown::default() };
    let mut links = wikilinks(text, &parsed, dialect);
    let mut taken: Vec<_> = links.iter().map(|link| link.range.clone()).collect();
    links.extend(parsed.links_outside(&taken).into_iter().map(|link| as_page_link(text, link, dialect)));
    taken.extend(parsed.code.into_iter().chain(parsed.destinations));
    taken.sort_by_key(|range| range.start);
    links.extend(bare_ids(text, &taken));
    links.sort_by_key(|link| link.range.start);
    place_in_front_matter(&text[..body], &mut links);
    links
}

/// `text` with an LF for each lone CR, at which the parser would not end a line of code. No byte changes its place.
fn without_lone_returns(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    let lone = memchr::memchr_iter(b'\r', text.as_bytes()).filter(|at| !text[at + 1..].starts_with('\n'));
    lone.collect::<Vec<_>>().into_iter().for_each(|at| text.to_mut().replace_range(at..=at, "\n"));
    text
}

/// Whether `at` lies in one of the sorted, disjoint `ranges`.
pub(crate) fn is_within(ranges: &[Range<usize>], at: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= at)).is_some_and(|range| range.start <= at)
}

fn wikilinks(text: &str, parsed: &ParsedMarkdown, dialect: Dialect) -> Vec<WrittenLink> {
    let (mut links, mut from) = (Vec::new(), 0);
    for close in memmem::find_iter(text.as_bytes(), "]]") {
        let earliest = std::mem::replace(&mut from, close + 2).max(close.saturating_sub(LINK_BYTES));
        let Some(open) = memmem::rfind(&text.as_bytes()[earliest..close], b"[[").map(|at| earliest + at) else {
            continue;
        };
        let is_escaped = text[..open].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
        let is_code = is_within(&parsed.code, open) || is_within(&parsed.code, close);
        let is_other = parsed.citations.contains(&open) || is_within(&parsed.destinations, open);
        if !is_escaped && !is_code && !is_other && !text[open..close].contains(['\n', '\r']) {
            links.extend(wikilink(text, open, close, dialect));
        }
    }
    links
}

/// The wikilink between the brackets at `open` and `close`, unless it is empty or leads to the web.
fn wikilink(text: &str, open: usize, close: usize, dialect: Dialect) -> Option<WrittenLink> {
    let (mut start, inside) = (open + 2, &text[open + 2..close]);
    // In a table the bar is escaped.
    let parts = inside.split_once('|').map(|(first, second)| (first.strip_suffix('\\').unwrap_or(first), second));
    let (mut address, label) = match (parts, dialect) {
        (Some((address, label)), Dialect::Obsidian) => (address, Some(close - label.len()..close)),
        (Some((label, address)), Dialect::Dendron) => {
            start = close - address.len();
            (address, Some(open + 2..open + 2 + label.len()))
        }
        _ => (inside, None),
    };
    // Dendron may name the note's vault first.
    let in_vault = address.trim_start().strip_prefix("dendron://").and_then(|rest| rest.split_once('/'));
    if let Some((_, rest)) = in_vault.filter(|_| dialect == Dialect::Dendron) {
        start += address.len() - rest.len();
        address = rest;
    }
    let with_heading = address.split_once('#').filter(|_| dialect != Dialect::Logseq);
    let (name, heading) = with_heading.map_or((address, ""), |(name, heading)| (name, heading.trim()));
    let (start, name) = (start + name.len() - name.trim_start().len(), name.trim());
    if (name.is_empty() && heading.is_empty()) || (name.contains("://") && !name.starts_with(ID_SCHEME)) {
        return None;
    }
    let heading = (!heading.is_empty()).then(|| heading.to_owned());
    let embed = text[..open].ends_with('!');
    Some(WrittenLink {
        kind: LinkKind::Wiki,
        range: open - usize::from(embed)..close + 2,
        readings: vec![LinkReading { target: name.to_owned(), range: start..start + name.len(), heading }],
        label,
        embed,
        place: Surround::Body,
    })
}

/// Logseq writes a link with a label as `[label]([[page]])`.
fn as_page_link(text: &str, link: WrittenLink, dialect: Dialect) -> WrittenLink {
    let target = &link.readings[0].range;
    let names_page = dialect == Dialect::Logseq && text[target.start..].starts_with("[[");
    let close = text[target.start..].find("]]").map(|at| target.start + at).filter(|close| *close < target.end);
    match close.filter(|_| names_page).and_then(|close| wikilink(text, target.start, close, dialect)) {
        Some(page) => WrittenLink { kind: LinkKind::Wiki, readings: page.readings, ..link },
        None => link,
    }
}

/// The ids in the text between the `taken` ranges. One runs to its first `.md`, on one line.
fn bare_ids(text: &str, taken: &[Range<usize>]) -> Vec<WrittenLink> {
    let (mut links, mut from) = (Vec::new(), 0);
    for next in taken.iter().chain([&(text.len()..text.len())]) {
        let gap = text.get(from..next.start).unwrap_or_default();
        let mut starts = memmem::find_iter(gap.as_bytes(), ID_SCHEME).peekable();
        while let Some(start) = starts.next() {
            let end = gap.floor_char_boundary(start + LINK_BYTES).min(starts.peek().map_or(usize::MAX, |next| *next));
            let line = gap[start..end].split(['\n', '\r']).next().unwrap_or_default();
            let Some(end) = line.match_indices(".md").map(|(at, _)| at + 3).find(|end| ends_id(&line[*end..])) else {
                continue;
            };
            let heading = line[end..].strip_prefix('#').and_then(|rest| rest.split(|c| !is_in_anchor(c)).next());
            let heading = heading.filter(|heading| !heading.is_empty()).map(str::to_owned);
            let range = from + start..from + start + end;
            links.push(WrittenLink {
                kind: LinkKind::Id,
                range: range.start..range.end + heading.as_ref().map_or(0, |heading| heading.len() + 1),
                readings: vec![LinkReading { target: line[..end].to_owned(), range, heading }],
                label: None,
                embed: false,
                place: Surround::Body,
            });
        }
        from = from.max(next.end);
    }
    links
}

/// Whether an id ends before `rest`. A full stop ends one where it ends a sentence, but not in `a.md.bak`.
fn ends_id(rest: &str) -> bool {
    !rest.starts_with('/') && !rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_alphanumeric())
}

fn is_in_anchor(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '-' | '_' | '^')
}

/// Notes which links are in `yaml` and how they are quoted, and undoes that quoting in their targets.
fn place_in_front_matter(yaml: &str, links: &mut [WrittenLink]) {
    let (mut chars, mut quote, mut last) = (yaml.char_indices().peekable(), None, '\n');
    for link in links.iter_mut().take_while(|link| link.range.start < yaml.len()) {
        while let Some((_, c)) = chars.next_if(|(at, _)| *at < link.range.start) {
            match (quote, c) {
                (_, '\n' | '\r') => quote = None,
                (None, '"' | '\'') if matches!(last, ':' | '-' | '[' | '{' | ',' | '\n' | '\r') => quote = Some(c),
                (Some('"'), '\\') => drop(chars.next()),
                (Some('\''), '\'') if chars.next_if(|(_, next)| *next == '\'').is_some() => {}
                (Some(open), _) if c == open => quote = None,
                _ => {}
            }
            last = if c == ' ' { last } else { c };
        }
        link.place = Surround::FrontMatter(quote);
        for reading in &mut link.readings {
            match quote {
                Some('\'') => reading.target = reading.target.replace("''", "'"),
                Some(_) => reading.target = reading.target.replace("\\\"", "\""),
                None => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_mix_of_syntax_gives_ranges_within_the_text() {
        let pieces: Vec<_> =
            "[|]|[[|]]|](|]: |(|)|<|>|!|\\|`|```|\n|\r|\n\n|\t| |    |---\n|- |> |'|\"|#|é|a.md|%|&#39;|\
            soul://a/|[a]|[^a]|*|<a>|<a href=|<img src=\"|\u{b}|1. "
                .split('|')
                .chain(["|"])
                .collect();
        let (mut seed, mut found) = (1_u64, 0);
        for _ in 0..20_000 {
            let mut piece = || {
                seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                pieces[(seed >> 33) as usize % pieces.len()]
            };
            let text: String = (0..24).map(|_| piece()).collect();
            let dialect = [Dialect::Obsidian, Dialect::Logseq, Dialect::Dendron][text.len() % 3];
            for link in std::panic::catch_unwind(|| find(&text, dialect)).unwrap_or_else(|_| panic!("{text:?}")) {
                let mut ranges = link.readings.into_iter().map(|it| it.range).chain(link.label).chain([link.range]);
                assert!(ranges.all(|range| text.get(range).is_some()), "{text:?}");
                found += 1;
            }
        }
        assert!(found > 1000, "{found}");
    }
}
