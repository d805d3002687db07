//! Markdown as steps from which the page builds elements, so that no HTML is ever written or parsed.
//!
//! A string is text, `[NAME, DETAILS]` opens an element, and `null` closes the last one.

use std::ops::Range;

use pulldown_cmark::{Alignment, Event, LinkType, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};
use soulfs_door::{Link, LinkKind, NoteId, written_links};

/// A longer note is shown up to here.
const RENDERED_BYTES: usize = 1 << 20;
/// Deeper elements are flattened, since they can stop a browser.
const DEPTH: usize = 48;

/// `links` are those that were found in this very text, in order. Only they lead to notes.
pub(super) fn render(text: &str, links: &[Link]) -> Value {
    steps(text, links, "note")
}

/// With no look at another note. Its links read as they will, and lead nowhere yet.
pub(super) fn render_alone(id: &NoteId, text: &str) -> Value {
    steps(text, &written_links(id, &text[..text.floor_char_boundary(RENDERED_BYTES)]), "pending")
}

fn steps(text: &str, links: &[Link], link_name: &str) -> Value {
    // The parser ends some lines only at LF. No byte moves, so the links keep their places.
    let shown = text[..text.floor_char_boundary(RENDERED_BYTES)].split("\r\n");
    let shown = &shown.map(|lines| lines.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n");
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut page = Page { text: shown, links, link_name, ..Page::default() };
    for (event, range) in Parser::new_ext(shown, options).into_offset_iter() {
        page.add(event, range);
    }
    json!({ "steps": page.steps, "cut": shown.len() < text.len() })
}

/// A passage's words on one line, without its marks.
pub(super) fn plain(text: &str) -> String {
    let mut words = String::new();
    let options = Options::ENABLE_TASKLISTS | Options::ENABLE_TABLES | Options::ENABLE_WIKILINKS;
    for event in Parser::new_ext(&without_cut_links(text), options) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => words += &text,
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image) => {}
            // A heading or an item has no full stop to part it from the next.
            Event::End(_) | Event::Start(Tag::List(_)) if words.ends_with(char::is_alphanumeric) => words += " · ",
            Event::Start(_) => {}
            _ if words.ends_with(' ') => {}
            _ => words.push(' '),
        }
    }
    words.trim_end_matches(" · ").trim().to_owned()
}

/// A passage may start or end inside a link, which the parser would then show with its marks and its address.
fn without_cut_links(passage: &str) -> String {
    // In a table, a wikilink's bar is escaped.
    let mut text = passage.replace("\\|", "|");
    if text.starts_with('…')
        && let Some(close) = text.find(['[', ']'])
    {
        let rest = &text[close..];
        let marks = if rest.starts_with("](") {
            rest.find(')').map(|end| end + 1)
        } else {
            rest.starts_with("]]").then_some(2)
        };
        text.replace_range(close..close + marks.unwrap_or(0), "");
    }
    if text.ends_with('…')
        && let Some(open) = text.rfind('[')
    {
        let (before, inside) = (text[..open].trim_end_matches(['[', '!']), &text[open + 1..]);
        match inside.split_once(']') {
            None => return format!("{before}{}", inside.rsplit('|').next().unwrap_or(inside)),
            Some((label, address)) if address.starts_with('(') && !address.contains(')') => {
                return format!("{before}{label}…");
            }
            Some(_) => {}
        }
    }
    text
}

#[derive(Default)]
struct Page<'a> {
    text: &'a str,
    links: &'a [Link],
    /// The element that each of them becomes.
    link_name: &'a str,
    /// Where the last link that was written as plain text ends.
    linked_to: usize,
    steps: Vec<Value>,
    depth: usize,
    /// How deep the parser is inside something that was shown as it was written.
    skipping: usize,
    columns: Vec<Alignment>,
    column: usize,
    is_in_head: bool,
}

fn is_on_the_web(url: &str) -> bool {
    let starts_with = |scheme: &str| url.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme));
    ["https://", "http://", "mailto:"].into_iter().any(starts_with)
}

/// A wikilink's label, or else what it names.
fn label(link: &Link) -> &str {
    let inside = link
        .text
        .trim_start_matches('!')
        .strip_prefix("[[")
        .and_then(|rest| rest.strip_suffix("]]"))
        .unwrap_or(&link.text);
    inside.split_once('|').map(|(_, label)| label).filter(|label| !label.trim().is_empty()).unwrap_or(inside)
}

fn destination(link: &Link) -> Value {
    json!({ "id": link.target, "heading": link.heading, "embed": link.embed })
}

impl Page<'_> {
    fn open(&mut self, name: &str, details: Value) {
        self.depth += 1;
        self.steps.extend((self.depth <= DEPTH).then(|| json!([name, details])));
    }

    fn close(&mut self) {
        self.steps.extend((self.depth <= DEPTH).then_some(Value::Null));
        self.depth -= 1;
    }

    fn text(&mut self, text: &str) {
        self.steps.extend((!text.is_empty()).then(|| text.into()));
    }

    fn leaf(&mut self, name: &str, details: Value, text: &str) {
        self.open(name, details);
        self.text(text);
        self.close();
    }

    /// To the parser, wikilinks and ids are text, which it may hand over in several pieces.
    fn linked_text(&mut self, text: &str, range: Range<usize>) {
        if self.text.get(range.clone()) != Some(text) {
            return self.text(if range.start < self.linked_to { "" } else { text });
        }
        let first = self.links.partition_point(|link| link.range.start < range.start.max(self.linked_to));
        let mut shown_to = range.start.max(self.linked_to);
        for link in self.links[first..].iter().take_while(|link| link.range.start < range.end) {
            if link.kind != LinkKind::Markdown {
                self.text(self.text.get(shown_to..link.range.start).unwrap_or_default());
                self.leaf(self.link_name, destination(link), label(link));
                (shown_to, self.linked_to) = (link.range.end, link.range.end);
            }
        }
        self.text(self.text.get(shown_to..range.end).unwrap_or_default());
    }

    fn link(&mut self, url: &str, is_image: bool, range: Range<usize>) {
        let found = self.links.binary_search_by_key(&range.start, |link| link.range.start).map(|at| &self.links[at]);
        match found {
            Ok(link) if link.kind == LinkKind::Markdown => self.open(self.link_name, destination(link)),
            _ if is_image => self.open("image", json!({ "url": url })),
            _ if is_on_the_web(url) => self.open("web", json!({ "url": url })),
            // An attachment.
            _ if !url.contains(':') || url.starts_with("soul://") => self.open("span", json!({})),
            _ => {
                self.skipping = 1;
                self.text(&self.text[range]);
            }
        }
    }

    fn add(&mut self, event: Event<'_>, range: Range<usize>) {
        match event {
            Event::Start(_) if self.skipping > 0 => self.skipping += 1,
            Event::End(_) if self.skipping > 0 => self.skipping -= 1,
            _ if self.skipping > 0 => {}
            Event::Start(tag) => self.start(tag, range),
            Event::End(end) => {
                self.is_in_head &= end != TagEnd::TableHead;
                self.close();
            }
            Event::Text(text) | Event::Html(text) => self.linked_text(&text, range),
            Event::InlineHtml(text) => self.text(&text),
            Event::Code(text) | Event::InlineMath(text) | Event::DisplayMath(text) => {
                self.leaf("code", json!({}), &text)
            }
            Event::FootnoteReference(label) => self.leaf("sup", json!({}), &label),
            Event::SoftBreak => self.text("\n"),
            Event::HardBreak => self.leaf("br", json!({}), ""),
            Event::Rule => self.leaf("hr", json!({}), ""),
            Event::TaskListMarker(is_done) => self.leaf("task", json!({ "done": is_done }), ""),
        }
    }

    fn start(&mut self, tag: Tag<'_>, range: Range<usize>) {
        let name = match tag {
            Tag::Paragraph => "p",
            Tag::Heading { level, .. } => return self.open(&level.to_string(), json!({})),
            Tag::BlockQuote(_) => "blockquote",
            Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
            Tag::MetadataBlock(_) => "front",
            Tag::List(Some(start)) => return self.open("ol", json!({ "start": start })),
            Tag::List(None) => "ul",
            Tag::Item => "li",
            Tag::FootnoteDefinition(label) => return self.open("footnote", json!({ "label": &*label })),
            Tag::Table(columns) => {
                self.columns = columns;
                "table"
            }
            Tag::TableHead | Tag::TableRow => {
                (self.column, self.is_in_head) = (0, tag == Tag::TableHead);
                "tr"
            }
            Tag::TableCell => return self.cell(),
            Tag::Emphasis => "em",
            Tag::Strong => "strong",
            Tag::Strikethrough => "del",
            Tag::Link { link_type: LinkType::Email, dest_url, .. } => {
                return self.open("web", json!({ "url": format!("mailto:{dest_url}") }));
            }
            Tag::Link { dest_url, .. } => return self.link(&dest_url, false, range),
            Tag::Image { dest_url, .. } => return self.link(&dest_url, true, range),
            _ => "span",
        };
        self.open(name, json!({}));
    }

    fn cell(&mut self) {
        let align = match self.columns.get(self.column) {
            Some(Alignment::Center) => "center",
            Some(Alignment::Right) => "right",
            _ => "start",
        };
        self.column += 1;
        self.open(if self.is_in_head { "th" } else { "td" }, json!({ "align": align }));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_passage_reads_as_one_line() {
        let text = "# Surge\r\n\r\nSee *what* she holds,\r\n[[gauge]] and `x`.\r\n\r\n- [x] One\r\n  - Two\r\n";
        assert_eq!(super::plain(text), "Surge · See what she holds, gauge and x. One · Two");
    }

    #[test]
    fn a_passage_has_no_marks_of_links_even_where_it_cuts_one() {
        for (passage, words) in [
            ("See [[tides/Spring|the spring tide]] and ![[chart]].", "See the spring tide and chart."),
            ("| [[a\\|b]] |", "| b |"),
            ("…of tides](https://example.com/t) and [[more]]", "…of tides and more"),
            ("…tide]] is high, see [the chart](https://exam…", "…tide is high, see the chart…"),
            ("see [[tides/Spring|the spring…", "see the spring…"),
            ("…a[0] and b[1]…", "…a[0] and b[1]…"),
        ] {
            assert_eq!(super::plain(passage), words);
        }
    }
}
