//! Markdown as steps from which the page builds elements, so that no HTML is ever written or parsed.
//!
//! A string is text, `[NAME, DETAILS]` opens an element, and `null` closes the last one.

use pulldown_cmark::{Alignment, Event, LinkType, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

/// A longer note is shown up to here.
const RENDERED_BYTES: usize = 1 << 20;
/// Deeper elements are flattened, since they can stop a browser.
const DEPTH: usize = 48;

pub(super) fn render(text: &str) -> Value {
    let shown = &text[..text.floor_char_boundary(RENDERED_BYTES)];
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut page = Page::default();
    for (event, range) in Parser::new_ext(shown, options).into_offset_iter() {
        page.add(event, &shown[range]);
    }
    json!({ "steps": page.steps, "cut": shown.len() < text.len() })
}

#[derive(Default)]
struct Page {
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

impl Page {
    fn open(&mut self, name: &str, details: Value) {
        self.depth += 1;
        self.steps.extend((self.depth <= DEPTH).then(|| json!([name, details])));
    }

    fn close(&mut self) {
        self.steps.extend((self.depth <= DEPTH).then_some(Value::Null));
        self.depth -= 1;
    }

    fn text(&mut self, text: &str) {
        self.steps.push(text.into());
    }

    fn leaf(&mut self, name: &str, details: Value, text: &str) {
        self.open(name, details);
        self.text(text);
        self.close();
    }

    fn add(&mut self, event: Event<'_>, source: &str) {
        match event {
            Event::Start(_) if self.skipping > 0 => self.skipping += 1,
            Event::End(_) if self.skipping > 0 => self.skipping -= 1,
            _ if self.skipping > 0 => {}
            Event::Start(tag) => self.start(tag, source),
            Event::End(end) => {
                self.is_in_head &= end != TagEnd::TableHead;
                self.close();
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text),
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

    fn start(&mut self, tag: Tag<'_>, source: &str) {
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
            Tag::Link { dest_url, .. } if is_on_the_web(&dest_url) => {
                return self.open("web", json!({ "url": &*dest_url }));
            }
            Tag::Image { dest_url, .. } => return self.open("image", json!({ "url": &*dest_url })),
            Tag::Link { .. } => {
                self.skipping = 1;
                return self.text(source);
            }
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
