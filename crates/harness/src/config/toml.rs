//! Our tables in a TOML file, edited by splicing: printing the document would lose CRLF and a BOM.

use std::ops::Range;

use serde_json::Value;
use soulfs_vfs::Result;
use toml_edit::{Document, Item, Key};

use super::SERVER;
use super::file::{broken, line_ending};

pub(super) const SERVERS: &str = "mcp_servers";

/// The document's tables, lists, strings, booleans and whole numbers, as JSON.
pub(crate) fn value(text: &str) -> Result<Value> {
    Ok(as_json(parse(text)?.as_item()))
}

/// Adds our table, or if it is there, brings its command and arguments up to date.
pub(super) fn set_server(text: &mut String, entry: &Value) -> Result<()> {
    let document = parse(text)?;
    if let Some((_, server)) = our_table(&document, SERVERS)? {
        let stale = ["command", "args"].into_iter().filter_map(|key| {
            let old = server.get(key).filter(|old| as_json(old) != entry[key])?;
            Some((old.span()?, render(&entry[key])))
        });
        let mut stale: Vec<_> = stale.collect();
        stale.sort_by_key(|(span, _)| span.start);
        stale.into_iter().rev().for_each(|(span, new)| text.replace_range(span, &new));
        return Ok(());
    }
    append_table(text, &format!("{SERVERS}.{SERVER}"), entry);
    Ok(())
}

/// Adds a table with the keys of the object `keys`, and keeps how the file ends.
pub(super) fn append_table(text: &mut String, name: &str, keys: &Value) {
    let eol = line_ending(text);
    let line = |(key, value): (&String, &Value)| format!("{eol}{} = {}", Key::new(key), render(value));
    let table = format!("[{name}]{}", keys.as_object().into_iter().flatten().map(line).collect::<String>());
    *text += &match text.trim_start_matches('\u{feff}') {
        "" => format!("{table}{eol}"),
        old if old.ends_with('\n') => format!("{eol}{table}{eol}"),
        _ => format!("{eol}{eol}{table}"),
    };
}

/// Changes the value of a key above the first table. Gives false if there is no such key.
pub(super) fn set_top_value(text: &mut String, key: &str, value: &Value) -> Result<bool> {
    let span = parse(text)?.get(key).and_then(Item::span);
    Ok(span.map(|span| text.replace_range(span, &render(value))).is_some())
}

/// Removes the lines of our table in `parent` and of those below it, each table with the blank line above it.
pub(super) fn remove_our_table(text: &mut String, parent: &str) -> Result<()> {
    let (document, mut spans) = (parse(text)?, Vec::new());
    if let Some((key, server)) = our_table(&document, parent)? {
        collect_spans(key, server, &mut spans);
    }
    spans.sort_by_key(|span| span.start);
    let first = text.len() - text.trim_start_matches('\u{feff}').len();
    for span in spans.into_iter().rev() {
        let mut start = text[..span.start].rfind('\n').map_or(first, |at| at + 1);
        let end = text[span.end..].find('\n').map(|at| span.end + at + 1);
        let back = |at: usize| text[..at].strip_suffix('\n').map(|rest| rest.strip_suffix('\r').unwrap_or(rest).len());
        if span.is_empty() {
            start = back(start).filter(|&blank| blank == first || back(blank).is_some()).unwrap_or(start);
        }
        let lines = end.map_or_else(|| back(start).unwrap_or(start)..text.len(), |end| start..end);
        text.replace_range(lines, "");
    }
    parse(text).map(drop)
}

/// A header is given as the empty span at its start.
fn collect_spans(key: &Key, item: &Item, spans: &mut Vec<Range<usize>>) {
    let tables: Vec<_> = match item {
        Item::Table(table) => vec![table],
        Item::ArrayOfTables(tables) => tables.iter().collect(),
        value => return spans.extend(key.span().zip(value.span()).map(|(key, value)| key.start..value.end)),
    };
    for table in tables {
        spans.extend(table.span().filter(|_| !table.is_implicit() && !table.is_dotted()).map(|it| it.start..it.start));
        for (key, item) in table.iter().filter_map(|(name, _)| table.get_key_value(name)) {
            collect_spans(key, item, spans);
        }
    }
}

fn our_table<'a>(document: &'a Document<String>, parent: &str) -> Result<Option<(&'a Key, &'a Item)>> {
    match document.get(parent) {
        None => Ok(None),
        Some(Item::Table(servers)) => Ok(servers.get_key_value(SERVER)),
        Some(_) => Err(broken(format!("{parent} is not written as [{parent}.NAME] tables, so none can be added"))),
    }
}

fn parse(text: &str) -> Result<Document<String>> {
    Document::parse(text.to_owned()).map_err(|cause| {
        // Not the parser's own display, which quotes the line: it may hold a key.
        let line = cause.span().map_or(0, |span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
        broken(format!("{} on line {}", cause.message().trim(), line + 1))
    })
}

fn as_json(item: &Item) -> Value {
    if let Some(table) = item.as_table_like() {
        table.iter().map(|(key, item)| (key, as_json(item))).collect()
    } else if let Some(array) = item.as_array() {
        array.iter().map(|value| as_json(&Item::Value(value.clone()))).collect()
    } else {
        let plain = item.as_bool().map(Value::from).or_else(|| item.as_integer().map(Value::from));
        item.as_str().map(Value::from).or(plain).unwrap_or_default()
    }
}

fn render(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(render).collect::<Vec<_>>().join(", ")),
        Value::String(text) => toml_edit::Value::from(text).to_string(),
        other => other.to_string(),
    }
}
