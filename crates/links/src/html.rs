//! The attributes of HTML tags that name a file, as in `<img src="map.png" width="200">`.

use std::ops::Range;

const LINKING: [&str; 4] = ["href", "src", "poster", "data"];

/// An attribute that names a file.
pub(crate) struct LinkAttribute {
    /// All of it, from its name to its closing quote.
    pub(crate) range: Range<usize>,
    /// Its value, without the quotes.
    pub(crate) value: Range<usize>,
    /// Whether the file is shown in place.
    pub(crate) embed: bool,
}

/// Whether `text` may have such an attribute. This is much quicker than parsing it.
pub(crate) fn may_have_links(text: &str) -> bool {
    memchr::memchr_iter(b'=', text.as_bytes()).any(|at| {
        let before = text[..at].trim_end().as_bytes();
        LINKING
            .iter()
            .any(|name| before[before.len().saturating_sub(name.len())..].eq_ignore_ascii_case(name.as_bytes()))
    })
}

/// Such attributes in the part of `text` that is `html`, in order. Comments have none.
pub(crate) fn linking_attributes(text: &str, html: Range<usize>) -> Vec<LinkAttribute> {
    let mut reader = HtmlReader { text: &text[..html.end], at: html.start };
    let mut found = Vec::new();
    loop {
        reader.skip_while(|c| c != '<');
        if reader.take("<!--") {
            reader.at += reader.rest().find("-->").unwrap_or(reader.rest().len());
        } else if !reader.take("<") {
            return found;
        } else if reader.rest().starts_with(|c: char| c.is_ascii_alphabetic()) {
            reader.read_tag(&mut found);
        }
    }
}

struct HtmlReader<'a> {
    text: &'a str,
    at: usize,
}

impl HtmlReader<'_> {
    /// Reads from a tag's name to its end.
    fn read_tag(&mut self, found: &mut Vec<LinkAttribute>) {
        loop {
            self.skip_while(|c| c.is_whitespace() || c == '/');
            let name = self.skip_while(|c| !c.is_whitespace() && !matches!(c, '=' | '/' | '<' | '>'));
            if name.is_empty() {
                return;
            }
            self.skip_while(char::is_whitespace);
            if !self.take("=") {
                continue;
            }
            self.skip_while(char::is_whitespace);
            let Some(value) = self.read_value() else { return };
            let is_named = |wanted: &str| self.text[name.clone()].eq_ignore_ascii_case(wanted);
            if LINKING.into_iter().any(is_named) {
                found.push(LinkAttribute { range: name.start..self.at, value, embed: !is_named("href") });
            }
        }
    }

    /// `None` if its quote is never closed.
    fn read_value(&mut self) -> Option<Range<usize>> {
        let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.take(quote)) else {
            return Some(self.skip_while(|c| !c.is_whitespace() && c != '>'));
        };
        let value = self.skip_while(|c| !quote.starts_with(c));
        self.take(quote).then_some(value)
    }

    fn rest(&self) -> &str {
        &self.text[self.at..]
    }

    /// Moves past `expected`, if that comes next.
    fn take(&mut self, expected: &str) -> bool {
        let is_next = self.rest().starts_with(expected);
        if is_next {
            self.at += expected.len();
        }
        is_next
    }

    /// Moves past the characters that are `wanted`, and gives their place.
    fn skip_while(&mut self, wanted: impl Fn(char) -> bool) -> Range<usize> {
        let start = self.at;
        self.at += self.rest().find(|c| !wanted(c)).unwrap_or(self.rest().len());
        start..self.at
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_attributes_that_name_a_file_are_found() {
        let html = "<p title='src=\"no\"'>src=no <IMG alt=\"a > b\" hidden SRC = 'a b.png'/><!-- <a href=no> -->\n\
                    <a data-src=no href=b.md>é < c</a><img src=\"never closed";
        let found = linking_attributes(html, 0..html.len());
        let values: Vec<_> = found.iter().map(|it| (&html[it.value.clone()], it.embed)).collect();
        assert_eq!(values, [("a b.png", true), ("b.md", false)]);
    }
}
