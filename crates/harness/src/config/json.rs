//! JSON with comments, edited by splicing so that every other byte stays. Removing a member undoes adding it.
//!
//! A syntax tree's own printer would do, but that it spreads a one-line object over several when it gains a member.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, parse_to_ast};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};
use soulfs_vfs::Result;

use super::file::{broken, line_ending};

/// The document's value. One with none, as an editor leaves a new file, is an empty object.
pub(crate) fn value(text: &str) -> Result<Value> {
    match parse(&masked(text))? {
        None => Ok(json!({})),
        Some(root @ ast::Value::Object(_)) => Ok(root.into()),
        Some(_) => Err(broken("it does not hold a JSON object")),
    }
}

/// Sets the value at a JSON pointer, making the objects above it. A last step of `-` appends to an array.
pub(crate) fn set(text: &mut String, pointer: &str, new: &Value) -> Result<()> {
    let masked = masked(text);
    let Some(root) = parse(&masked)? else {
        let eol = line_ending(text);
        let gap = if masked.trim().is_empty() || text.ends_with('\n') { "" } else { eol };
        *text += &format!("{gap}{{}}{eol}");
        return set(text, pointer, new);
    };
    if let Some(old) = find(&root, pointer) {
        if Value::from(old.clone()) != *new {
            let shown = render(text, new, is_spread(text, &root).then(|| indent_at(text, old.start())));
            text.replace_range(span(old), &shown);
        }
        return Ok(());
    }
    let (above, key) = pointer.rsplit_once('/').unwrap_or_default();
    match (find(&root, above), key) {
        (None, "-") => set(text, above, &json!([new]))?,
        (None, _) => set(text, above, &json!({ key: new }))?,
        (Some(parent @ ast::Value::Array(_)), "-") => append(text, &root, parent, "", new),
        (Some(_), "-") => return Err(broken(format!("{above} is not a list"))),
        (Some(parent @ ast::Value::Object(_)), _) => append(text, &root, parent, &format!("{}: ", json!(key)), new),
        (Some(_), _) => return Err(broken(format!("{above} is not an object"))),
    }
    Ok(())
}

/// Removes the value at a JSON pointer, and each container that this empties unless `original` has it too.
pub(crate) fn remove(text: &mut String, pointer: &str, original: &str) -> Result<()> {
    let (masked, masked_original) = (masked(text), masked(original));
    let (Some(root), Some((above, _))) = (parse(&masked)?, pointer.rsplit_once('/')) else { return Ok(()) };
    let (Some(parent), Some(gone)) = (find(&root, above), find(&root, pointer)) else { return Ok(()) };
    let members = members(parent);
    let Some(at) = members.iter().position(|member| member.end == gone.end()) else { return Ok(()) };
    let (member, whole) = (members[at].clone(), span(parent));

    let has_company = !text[whole.start + 1..member.start].trim().is_empty()
        || !text[member.end..whole.end - 1].trim_matches(|c: char| c == ',' || c.is_whitespace()).is_empty();
    if has_company {
        let own_comma = comma_after(text, member.end);
        let earlier_comma = at.checked_sub(1).and_then(|before| comma_after(text, members[before].end));
        own_comma.map(|comma| text.remove(comma));
        // The line break stays if more follows on our line, which a comment above would swallow.
        let lead = text[..member.start].trim_end().len();
        let ends_line = text[member.end..].trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
        let between = &text[at.checked_sub(1).map_or(whole.start, |before| members[before].end)..lead];
        let keeps_lead = !ends_line && between.rsplit('\n').next().is_some_and(|line| line.contains("//"));
        text.replace_range(if keeps_lead { member.start } else { lead }..member.end, "");
        earlier_comma.filter(|_| own_comma.is_none()).map(|comma| text.remove(comma));
        return Ok(());
    }
    let old_root = parse(&masked_original).ok().flatten();
    match old_root.as_ref().and_then(|old| find(old, above)).map(|old| &original[span(old)]) {
        Some(old) if old.len() > 1 && old.get(1..old.len() - 1).is_some_and(|inner| inner.trim().is_empty()) => {
            text.replace_range(whole, old)
        }
        None if !above.is_empty() => return remove(text, above, original),
        None if [&text[..whole.start], &text[whole.end..]].concat().trim() == original.trim() => {
            *text = original.to_owned()
        }
        _ => text.replace_range(whole.start + 1..whole.end - 1, ""),
    }
    Ok(())
}

/// Last, since Codex remembers which hooks are trusted by their positions.
fn append(text: &mut String, root: &ast::Value, parent: &ast::Value, label: &str, new: &Value) {
    let (whole, eol, last) = (span(parent), line_ending(text), members(parent).pop());
    let end = text[..whole.end - 1].trim_end().len();
    let outer = indent_at(text, whole.start);
    let indent = match &last {
        Some(last) => text[whole.start..last.start].contains('\n').then(|| indent_at(text, last.start)),
        None => (is_spread(text, root) || text[whole.clone()].contains('\n')).then(|| outer.clone() + &step(text)),
    };
    let after_comment = text[end..whole.end].contains('\n') && last.as_ref().is_some_and(|last| last.end < end);
    let lead = match &indent {
        Some(indent) => format!("{eol}{indent}"),
        None if after_comment => eol.to_owned(),
        None => String::new(),
    };
    let has_comma = last.as_ref().is_some_and(|last| comma_after(text, last.end).is_some());
    let tail = match has_comma {
        true => ",".to_owned(),
        false if indent.is_some() && end == whole.start + 1 && !text[whole].contains('\n') => format!("{eol}{outer}"),
        false => String::new(),
    };
    text.insert_str(end, &format!("{lead}{label}{}{tail}", render(text, new, indent)));
    if let Some(last) = last.filter(|_| !has_comma) {
        text.insert(last.end, ',');
    }
}

/// A value in the document's style: on one line, or on several that begin with `indent`.
fn render(text: &str, value: &Value, indent: Option<String>) -> String {
    let (step, mut bytes) = (step(text), Vec::new());
    let mut printer = Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(step.as_bytes()));
    match indent.filter(|_| value.serialize(&mut printer).is_ok()) {
        Some(indent) => String::from_utf8_lossy(&bytes).replace('\n', &format!("{}{indent}", line_ending(text))),
        None => value.to_string(),
    }
}

fn is_spread(text: &str, root: &ast::Value) -> bool {
    members(root).is_empty() || text[span(root)].contains('\n')
}

/// One level of the document's indentation.
fn step(text: &str) -> String {
    let indents = text.lines().filter_map(|line| line.split_once('"')).map(|(indent, _)| indent);
    let mut indents = indents.filter(|indent| !indent.is_empty() && indent.chars().all(|c| c == ' ' || c == '\t'));
    indents.next().unwrap_or("  ").to_owned()
}

fn indent_at(text: &str, at: usize) -> String {
    text[..at].rsplit('\n').next().unwrap_or_default().chars().take_while(|c| matches!(c, ' ' | '\t')).collect()
}

/// Where the comma is, if one is the next thing after `at` but for comments.
fn comma_after(text: &str, at: usize) -> Option<usize> {
    let mut rest = text[at..].trim_start();
    loop {
        rest = match rest.get(..2) {
            Some("//") => rest.split_once('\n')?.1.trim_start(),
            Some("/*") => rest[2..].split_once("*/")?.1.trim_start(),
            _ => return rest.starts_with(',').then(|| text.len() - rest.len()),
        };
    }
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn members(container: &ast::Value) -> Vec<Range<usize>> {
    match container {
        ast::Value::Object(object) => object.properties.iter().map(span).collect(),
        ast::Value::Array(array) => array.elements.iter().map(span).collect(),
        _ => Vec::new(),
    }
}

/// Of two equal keys the last counts, as in JavaScript.
fn find<'t, 'a>(root: &'t ast::Value<'a>, pointer: &str) -> Option<&'t ast::Value<'a>> {
    pointer.split('/').skip(1).try_fold(root, |node, step| match node {
        ast::Value::Object(object) => object.properties.iter().rfind(|it| it.name.as_str() == step).map(|it| &it.value),
        ast::Value::Array(array) => array.elements.get(step.parse::<usize>().ok()?),
        _ => None,
    })
}

fn parse(masked: &str) -> Result<Option<ast::Value<'_>>> {
    let strict = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
    };
    let collect = CollectOptions { comments: CommentCollectionStrategy::Off, tokens: false };
    parse_to_ast(masked, &collect, &strict).map(|parsed| parsed.value).map_err(broken)
}

/// The text with the same offsets, less a byte order mark and the halves of characters that JavaScript writes when
/// it has cut a string short.
fn masked(text: &str) -> String {
    let mut masked = text.strip_prefix('\u{feff}').map_or_else(|| text.to_owned(), |rest| format!("   {rest}"));
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let is_high = |at| unit(at).is_some_and(|unit| (0xd800..0xdc00).contains(&unit));
    let is_low = |at| unit(at).is_some_and(|unit| (0xdc00..0xe000).contains(&unit));
    for (at, _) in text.match_indices("\\u") {
        if is_high(at) && !is_low(at + 6) || is_low(at) && !at.checked_sub(6).is_some_and(is_high) {
            masked.replace_range(at..at + 6, "\\ufffd");
        }
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removing_undoes_adding_whatever_stands_between_the_tokens() {
        let gaps = ["", " ", "\r\n\t", "/* , \" } */", " // , ] é\n", "\n/**/ "];
        let shapes = [
            "_{_}_",
            r#"{_"a":_[_]_}"#,
            r#"{"a":[_1_]_}"#,
            r#"{"a":[1_,_]_}"#,
            r#"{"a":[_"//"_,2_]}"#,
            r#"_{"b":1_,_}"#,
            r#"{_"b":_{}_}"#,
            "___",
        ];
        for (shape, mut choice) in shapes.into_iter().flat_map(|shape| (0..6usize.pow(4)).map(move |it| (shape, it))) {
            let mut gap = || gaps[(choice % 6, choice /= 6).0];
            let original: String = shape.chars().map(|c| if c == '_' { gap().into() } else { c.to_string() }).collect();
            let (mut text, mut expected, new) = (original.clone(), value(&original).unwrap(), json!({ "x": ["//"] }));
            let old = expected["a"].as_array().cloned().unwrap_or_default();
            expected["a"] = old.iter().chain([&new]).cloned().collect();
            set(&mut text, "/a/-", &new).unwrap();
            assert_eq!(value(&text).ok(), Some(expected), "{original:?} became {text:?}");
            remove(&mut text, &format!("/a/{}", old.len()), &original).unwrap();
            assert_eq!(text, original);
        }
    }
}
