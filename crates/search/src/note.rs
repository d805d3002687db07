//! What a note says of itself: its title, aliases, headings and tags.

use std::ops::Range;

use soulfs_links::body_start;
use soulfs_vault::FrontMatter;

use crate::text::plain;

const DATELINE_BYTES: usize = 200;

/// A tag as it is indexed and looked up.
pub(crate) fn plain_tag(tag: &str) -> String {
    plain(tag.trim().trim_start_matches('#').trim_end_matches('/'))
}

#[derive(Default)]
pub(crate) struct NoteOutline {
    /// From the front matter, else the opening heading, else the file's name.
    pub(crate) title: String,
    /// The title and the aliases, and the opening heading if that is not the title.
    pub(crate) names: Vec<String>,
    /// In bytes.
    pub(crate) headings: Vec<Range<usize>>,
    pub(crate) tags: Vec<String>,
    /// Where the text after the front matter starts.
    pub(crate) body: usize,
}

impl NoteOutline {
    pub(crate) fn of(path: &str, text: &str) -> Self {
        let front = FrontMatter::of(text);
        let mut outline = Self { names: front.texts("title"), body: body_start(text), ..Self::default() };
        outline.read_body(text);
        let opening = outline.headings.first().filter(|it| text[outline.body..it.start].trim().is_empty());
        outline.names.extend(opening.map(|it| text[it.clone()].trim_start_matches('#').to_owned()));
        let file = path.rsplit('/').next().unwrap_or(path).trim_end_matches(".md");
        let title = outline.names.iter().map(|name| name.trim()).find(|name| !name.is_empty()).unwrap_or(file);
        outline.title = title.chars().take(200).collect();
        outline.names.extend(["aliases", "alias"].into_iter().flat_map(|key| front.texts(key)));
        for listed in ["tags", "tag"].into_iter().flat_map(|key| front.texts(key)) {
            outline.tags.extend(listed.split([',', ' ']).chain([&*listed]).map(plain_tag).filter(|it| !it.is_empty()));
        }
        outline
    }

    /// A date before this offset, in the front matter or soon after it, is the note's own.
    pub(crate) fn dateline_end(&self) -> usize {
        self.body + DATELINE_BYTES
    }

    fn read_body(&mut self, text: &str) {
        let (mut end, mut fence) = (self.body, None);
        for line in text[self.body..].split_inclusive(['\n', '\r']) {
            end += line.len();
            let marker = ["```", "~~~"].into_iter().find(|marker| line.trim_start().starts_with(marker));
            if fence.is_some() || marker.is_some() {
                fence = if fence == marker { None } else { fence.or(marker) };
            } else if line.contains('#') {
                if line.starts_with('#') && line.trim_start_matches('#').starts_with([' ', '\t']) {
                    self.headings.push(end - line.len()..end);
                }
                let words = line.split('`').step_by(2).flat_map(str::split_whitespace);
                self.tags.extend(words.filter_map(inline_tag));
            }
        }
    }
}

/// `#42` is no tag.
fn inline_tag(word: &str) -> Option<String> {
    let plain = plain(word.strip_prefix('#')?);
    let tag = plain.split(|c: char| !c.is_alphanumeric() && !"-_/".contains(c)).next()?;
    tag.contains(char::is_alphabetic).then(|| plain_tag(tag))
}
