//! What a CommonMark parser knows of a note: where its code is, and its Markdown links.

use std::collections::HashSet;
use std::ops::Range;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::find::{LinkReading, Surround, WrittenLink, is_within};
use crate::html::linking_attributes;
use crate::{ID_SCHEME, LinkKind};

#[derive(Default)]
pub(crate) struct ParsedMarkdown {
    /// Sorted.
    pub(crate) code: Vec<Range<usize>>,
    /// Those of all links, also to the web. Sorted.
    pub(crate) destinations: Vec<Range<usize>>,
    /// Where a link such as `[[1]](https://example.org)` starts, which is no wikilink.
    pub(crate) citations: HashSet<usize>,
    links: Vec<WrittenLink>,
    definitions: Vec<WrittenLink>,
}

/// Parses the text from `body` on, and each value of the front matter before that.
pub(crate) fn parse(text: &str, body: usize) -> ParsedMarkdown {
    let (mut parsed, mut start) = (ParsedMarkdown::default(), 0);
    for line in text[..body].split_inclusive(['\n', '\r']) {
        if line.contains("](") {
            parsed.add(text, start + line.len() - line.trim_start().len()..start + line.len());
        }
        start += line.len();
    }
    parsed.add(text, body..text.len());
    parsed.destinations.sort_by_key(|range| range.start);
    parsed
}

impl ParsedMarkdown {
    /// The links that do not start in one of the `wikilinks`. A definition counts where it is used, or else by itself.
    pub(crate) fn links_outside(&mut self, wikilinks: &[Range<usize>]) -> Vec<WrittenLink> {
        let mut links = std::mem::take(&mut self.links);
        links.retain(|link| !is_within(wikilinks, link.range.start));
        let used: HashSet<_> = links.iter().map(|link| link.readings[0].range.start).collect();
        links.extend(self.definitions.drain(..).filter(|it| !used.contains(&it.readings[0].range.start)));
        links
    }

    fn add(&mut self, text: &str, part: Range<usize>) {
        let shift = |range: Range<usize>| part.start + range.start..part.start + range.end;
        // Without tables, whose parser drops the cells that an unescaped bar pushes out of a row.
        let mut events = Parser::new_ext(&text[part.clone()], Options::ENABLE_FOOTNOTES).into_offset_iter();
        let (mut open, mut references, mut reached) = (Vec::new(), Vec::new(), 0);
        for (event, range) in events.by_ref() {
            let range = shift(range);
            match event {
                Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => self.code.push(range.clone()),
                Event::InlineHtml(_) | Event::Start(Tag::HtmlBlock) => self.add_html(text, range.clone()),
                Event::Start(
                    Tag::Link { link_type, dest_url, id, .. } | Tag::Image { link_type, dest_url, id, .. },
                ) => {
                    open.push((link_type, dest_url, id));
                    reached = range.start;
                    continue;
                }
                Event::End(TagEnd::Link | TagEnd::Image) => match open.pop() {
                    Some((LinkType::Inline, url, _)) => self.add_inline(text, range.clone(), reached, &url),
                    Some((LinkType::Reference | LinkType::Collapsed | LinkType::Shortcut, _, label)) => {
                        references.push((range.clone(), label));
                    }
                    _ => {}
                },
                _ => {}
            }
            reached = range.end;
        }
        let definitions = events.reference_definitions();
        for (_, definition) in definitions.iter() {
            let range = shift(definition.span.clone());
            let Some(destination) = defined_destination(text, &range) else { continue };
            self.definitions.extend(link(text, range, &destination, &definition.dest));
            self.destinations.push(destination);
        }
        self.links.extend(references.into_iter().filter_map(|(range, label)| {
            let definition = definitions.get(&label)?;
            link(text, range, &defined_destination(text, &shift(definition.span.clone()))?, &definition.dest)
        }));
    }

    fn add_html(&mut self, text: &str, html: Range<usize>) {
        for attribute in linking_attributes(text, html) {
            let url = text[attribute.value.clone()].replace("&amp;", "&");
            // A template fills in such an address, and a wikilink is found as one.
            if url.contains(['{', '\n', '\r']) || url.contains("[[") {
                continue;
            }
            if let Some(link) = link(text, attribute.range, &attribute.value, &url) {
                self.links.push(WrittenLink { embed: attribute.embed, place: Surround::Html, ..link });
                self.destinations.push(attribute.value);
            }
        }
    }

    /// Adds a link of the form `[text](url)`, whose text ends at `reached` or a little later.
    fn add_inline(&mut self, text: &str, range: Range<usize>, reached: usize, url: &str) {
        let Some(middle) = text.get(reached..range.end).and_then(|rest| rest.find("](")) else { return };
        let destination = destination(text, reached + middle + 2..range.end);
        let label = range.start + if text[range.start..].starts_with('!') { 2 } else { 1 };
        if text[label..].starts_with('[') && url.contains(['/', '.', '#']) {
            self.citations.insert(label - 1);
        }
        let label = Some(label..reached + middle);
        self.links.extend(link(text, range, &destination, url).map(|link| WrittenLink { label, ..link }));
        self.destinations.push(destination);
    }
}

fn defined_destination(text: &str, definition: &Range<usize>) -> Option<Range<usize>> {
    let label = unescaped(text.get(definition.clone())?).find(|(_, c)| *c == ']')?.0;
    Some(destination(text, (definition.start + label + 2).min(definition.end)..definition.end))
}

/// The characters that no backslash escapes.
fn unescaped(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut after_backslash = false;
    text.char_indices().filter(move |(_, c)| {
        let is_escaped = after_backslash && c.is_ascii_punctuation();
        after_backslash = *c == '\\' && !is_escaped;
        !is_escaped
    })
}

/// The destination with which `within` starts, without its angle brackets.
fn destination(text: &str, within: Range<usize>) -> Range<usize> {
    let mut rest = text[within.clone()].trim_start_matches([' ', '\t']);
    if rest.starts_with(['\n', '\r']) {
        rest = rest.trim_start_matches(['\n', '\r', ' ', '\t', '>']);
    }
    let start = within.end - rest.len();
    if let Some(inside) = rest.strip_prefix('<') {
        return start + 1..start + 1 + unescaped(inside).find(|(_, c)| *c == '>').map_or(inside.len(), |it| it.0);
    }
    let mut depth = 0;
    let end = unescaped(rest).find(|(_, c)| {
        depth += i32::from(*c == '(') - i32::from(*c == ')');
        depth < 0 || *c <= ' '
    });
    start..start + end.map_or(rest.len(), |it| it.0)
}

/// A Markdown link; `None` if it leads out of the store. `url` is the `destination` with Markdown's own escapes undone.
fn link(text: &str, range: Range<usize>, destination: &Range<usize>, url: &str) -> Option<WrittenLink> {
    if url.is_empty() || url == "#" || (is_external(url) && !url.starts_with(ID_SCHEME)) {
        return None;
    }
    let (raw, start) = (&text[destination.clone()], destination.start);
    let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let heading = |part: &str| Some(decoded(part)).filter(|heading| !heading.is_empty());
    let (path, fragment) = url.split_once('#').unwrap_or((url, ""));
    // A character reference, as in `&#39;`, has a `#` too.
    let mut marks = raw.match_indices('#').map(|(at, _)| at).filter(|at| !raw[..*at].ends_with('&'));
    let end = marks.next().map_or(raw.len(), |at| raw[..at].trim_end_matches('\\').len());
    let mut readings =
        vec![LinkReading { target: decoded(path), range: start..start + end, heading: heading(fragment) }];
    // People also write `C#.md` and `50%25.md` just as the notes are named.
    let end = raw.find(".md#").map_or(raw.len(), |at| at + 3);
    let (name, fragment) = raw.split_at(end);
    if name.ends_with(".md") && name.contains(['%', '#']) && !name.starts_with('#') && name != readings[0].target {
        let heading = heading(fragment.trim_start_matches('#'));
        readings.push(LinkReading { target: name.to_owned(), range: start..start + end, heading });
    }
    let embed = text[range.start..].starts_with('!');
    Some(WrittenLink { kind: LinkKind::Markdown, range, readings, label: None, embed, place: Surround::Body })
}

fn is_external(url: &str) -> bool {
    let is_scheme = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.'))
    };
    url.starts_with("//") || url.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme))
}
