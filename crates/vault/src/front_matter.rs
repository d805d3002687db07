//! YAML front matter, read from the parser's events so that aliases are counted and never expanded.

use std::collections::HashMap;
use std::rc::Rc;

use saphyr_parser::{Event, Parser, ScalarStyle};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::limits::{FRONT_MATTER_BYTES, FRONT_MATTER_DEPTH};

/// How large the front matter may be with its aliases written out, in bytes and values.
const EXPANDED_SIZE: usize = 16 * FRONT_MATTER_BYTES;

/// A YAML value. Scalars stay text, so `1.10` and `2031-04-09` are what was typed.
#[derive(Debug, PartialEq)]
pub(crate) enum YamlValue {
    Null,
    Text(String),
    List(Vec<Rc<YamlValue>>),
    Map(Vec<(String, Rc<YamlValue>)>),
}

/// Fails if a note's text has front matter that cannot be read. Such a note is still stored and served whole.
pub fn check_front_matter(text: &str) -> Result<()> {
    parse(text).map(drop)
}

/// A note's front matter. One that cannot be read counts as none.
pub struct FrontMatter(Option<Rc<YamlValue>>);

impl FrontMatter {
    /// That of `text`.
    pub fn of(text: &str) -> Self {
        Self(parse(text).ok())
    }

    /// The text under `key`, in any case, or each text in the list there.
    pub fn texts(&self, key: &str) -> Vec<String> {
        let Some(YamlValue::Map(pairs)) = self.0.as_deref() else { return Vec::new() };
        let values = pairs.iter().filter(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value);
        let items =
            values.flat_map(|it| if let YamlValue::List(items) = &**it { items } else { std::slice::from_ref(it) });
        items.filter_map(|item| if let YamlValue::Text(text) = &**item { Some(text.clone()) } else { None }).collect()
    }
}

/// The front matter of `text`: [`YamlValue::Null`] if it has none.
pub(crate) fn parse(text: &str) -> Result<Rc<YamlValue>> {
    let Some((lines_before, yaml)) = block(text)? else {
        return Ok(Rc::new(YamlValue::Null));
    };
    let mut builder = Builder::default();
    for event in Parser::new_from_str(&yaml) {
        let (event, span) = event.map_err(|error| unreadable(lines_before + error.marker().line(), error.info()))?;
        builder.accept(event, lines_before + span.start.line())?;
    }
    Ok(builder.root.unwrap_or_else(|| Rc::new(YamlValue::Null)))
}

/// The YAML between the fences, with LF endings, and the number of lines before it.
pub(crate) fn block(text: &str) -> Result<Option<(usize, String)>> {
    // Any mix of endings, since an append can add LF lines to a note that was saved with CR.
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let mut lines = lines.map(str::trim_end).zip(1..).skip_while(|(line, _)| line.is_empty());
    let Some(("---", opened_at)) = lines.next() else {
        return Ok(None);
    };
    let mut yaml = String::new();
    let (mut size, mut says_what_loads) = (0, false);
    for (line, _) in lines {
        if line == "---" || line == "..." {
            if size > FRONT_MATTER_BYTES {
                let hint = "move long text below the front matter";
                return Err(Error::new(ErrorCode::TooLarge, "the front matter is larger than 64 KiB", hint));
            }
            return Ok(Some((opened_at, yaml)));
        }
        says_what_loads |= ["load:", "presets:"].iter().any(|key| line.trim_start().starts_with(key));
        size += line.len() + 1;
        if size <= FRONT_MATTER_BYTES {
            yaml.extend([line, "\n"]);
        }
    }
    // An opening fence alone is a horizontal rule, unless it was plainly meant as more.
    if says_what_loads { Err(unreadable(opened_at, "it has no closing `---` line")) } else { Ok(None) }
}

struct Open {
    is_map: bool,
    anchor: usize,
    size_before: usize,
    items: Vec<Rc<YamlValue>>,
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    anchors: HashMap<usize, (Rc<YamlValue>, usize)>,
    size: usize,
    root: Option<Rc<YamlValue>>,
}

impl Builder {
    fn accept(&mut self, event: Event<'_>, line: usize) -> Result<()> {
        let size_before = self.size;
        let (value, anchor, size_before) = match event {
            Event::DocumentStart(_) if self.root.is_some() => {
                return Err(unreadable(line, "`---` has text after it, which starts a second document"));
            }
            Event::SequenceStart(anchor, ..) => return self.start(false, anchor),
            Event::MappingStart(anchor, ..) => return self.start(true, anchor),
            Event::Scalar(text, style, anchor, ..) => {
                self.size += 1 + text.len();
                let null = style == ScalarStyle::Plain && matches!(&*text, "" | "~" | "null");
                (Rc::new(if null { YamlValue::Null } else { YamlValue::Text(text.into_owned()) }), anchor, size_before)
            }
            Event::Alias(anchor) => {
                let (value, size) =
                    self.anchors.get(&anchor).ok_or_else(|| unreadable(line, "an alias names itself"))?;
                self.size += size;
                (Rc::clone(value), 0, size_before)
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(open) = self.open.pop() else { return Ok(()) };
                let value = if open.is_map { map(&open.items) } else { YamlValue::List(open.items) };
                (Rc::new(value), open.anchor, open.size_before)
            }
            _ => return Ok(()),
        };
        if self.size > EXPANDED_SIZE {
            let message = "the front matter's aliases expand without bound";
            return Err(Error::new(ErrorCode::LimitExceeded, message, "write the values out instead"));
        }
        if anchor != 0 {
            self.anchors.insert(anchor, (Rc::clone(&value), self.size - size_before));
        }
        match self.open.last_mut() {
            Some(parent) => parent.items.push(value),
            None => self.root = Some(value),
        }
        Ok(())
    }

    fn start(&mut self, is_map: bool, anchor: usize) -> Result<()> {
        if self.open.len() == FRONT_MATTER_DEPTH {
            let message = "the front matter is nested more than 32 deep";
            return Err(Error::new(ErrorCode::LimitExceeded, message, "flatten it"));
        }
        self.open.push(Open { is_map, anchor, size_before: self.size, items: Vec::new() });
        self.size += 1;
        Ok(())
    }
}

fn map(items: &[Rc<YamlValue>]) -> YamlValue {
    let pairs = items.as_chunks::<2>().0.iter().map(|[key, value]| match &**key {
        YamlValue::Text(key) => (key.clone(), Rc::clone(value)),
        _ => (String::new(), Rc::clone(value)),
    });
    YamlValue::Map(pairs.collect())
}

fn unreadable(line: usize, why: &str) -> Error {
    let message = format!("the front matter cannot be read at line {line}: {why}");
    let hint = "correct the YAML: indent with spaces, and quote a value that has `: ` in it or starts with `*`";
    Error::new(ErrorCode::InvalidIdentity, message, hint).with("line", line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_is_found_however_it_was_saved() {
        let expected = YamlValue::Map(vec![("title".into(), Rc::new(YamlValue::Text("1.10".into())))]);
        for text in [
            "---\ntitle: 1.10\n---\nx",
            "---\r\ntitle: 1.10\r\n---\r\n",
            "---\rtitle: 1.10\r---\r",
            "---\rtitle: 1.10\r---\rappended\n",
            "\n\n--- \ntitle: 1.10 # why\n...",
        ] {
            assert_eq!(*parse(text).unwrap(), expected, "{text:?}");
        }
        for text in ["", "x\n---\na: b\n---\n", "---\njust a rule above\n", "---\n---\n"] {
            assert_eq!(*parse(text).unwrap(), YamlValue::Null, "{text:?}");
        }
    }

    #[test]
    fn broken_front_matter_names_its_line() {
        let error = parse("---\nok: 1\ntitle: Soup: part two\n---\n").unwrap_err();
        assert!(error.message().contains("line 3"), "{error}");
        assert_eq!(parse("---\nload: [a.md]\n# Ada\n").unwrap_err().code(), ErrorCode::InvalidIdentity);
    }

    #[test]
    fn the_limits_hold_just_above_and_not_below() {
        let code = |yaml: String| parse(&format!("---\n{yaml}\n---\n")).err().map(|error| error.code());
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert_eq!(code(nested(32)), None);
        assert_eq!(code(nested(33)), Some(ErrorCode::LimitExceeded));
        assert_eq!(code("x".repeat(FRONT_MATTER_BYTES - 1)), None);
        assert_eq!(code("x".repeat(FRONT_MATTER_BYTES)), Some(ErrorCode::TooLarge));
        let laughs = (1..30).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect::<String>();
        assert_eq!(code(format!("k0: &a0 x\n{laughs}")), Some(ErrorCode::LimitExceeded));
    }
}
