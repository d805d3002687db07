//! The memories in a note's text: its list items and its other lines of prose.

use std::ops::Range;

use jiff::civil::Date;
use soulfs_vault::storage::fold;
use unicode_normalization::UnicodeNormalization;

/// One memory: a line, and the lines that are indented below it.
#[derive(Clone, Debug)]
pub(crate) struct Entry<'a> {
    /// Its bytes in the note's text, with the last line's ending.
    pub(crate) range: Range<usize>,
    /// Those bytes.
    pub(crate) text: &'a str,
    /// The heading that it stands under, unless that is the note's title.
    pub(crate) heading: Option<&'a str>,
    pub(crate) is_list_item: bool,
}

impl Entry<'_> {
    pub(crate) fn date(&self) -> Option<Date> {
        split_date(without_marker(self.text)).0
    }
}

/// Each line of `text` with its ending, and where it starts. A lone CR ends a line too.
fn lines_of(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let content = rest.find(['\r', '\n']).unwrap_or(rest.len());
        let ending = if rest[content..].starts_with("\r\n") { 2 } else { 1 };
        let line = &rest[..rest.len().min(content + ending)];
        start += line.len();
        Some((start - line.len(), line))
    })
}

/// Where the text after the front matter starts.
fn body_start(text: &str) -> usize {
    let mut lines = lines_of(text).skip_while(|(_, line)| line.trim().is_empty());
    if lines.next().is_none_or(|(_, first)| first.trim_end() != "---") {
        return 0;
    }
    let closing = lines.find(|(_, line)| ["---", "..."].contains(&line.trim_end()));
    closing.map_or(0, |(start, line)| start + line.len())
}

/// The memories of a note, in their order. Headings, front matter and fenced code are none.
pub(crate) fn entries(text: &str) -> Vec<Entry<'_>> {
    let body = body_start(text);
    let mut found: Vec<Entry<'_>> = Vec::new();
    let (mut heading, mut open_fence) = (None, None);
    // Whether an indented line would belong to the last entry.
    let mut is_in_item = false;
    for (start, line) in lines_of(text).filter(|(start, line)| *start >= body && !line.trim().is_empty()) {
        let end = start + line.len();
        let fence = ["```", "~~~"].into_iter().find(|fence| line.trim_start().starts_with(fence));
        let is_indented_below = |last: &Entry<'_>| is_in_item && indent_of(line) > indent_of(last.text);
        if let Some(last) = found.last_mut().filter(|last| is_indented_below(last)) {
            last.range.end = end;
            last.text = &text[last.range.clone()];
            continue;
        }
        is_in_item = false;
        if open_fence.is_some() || fence.is_some() {
            open_fence = if open_fence == fence { None } else { open_fence.or(fence) };
        } else if line.starts_with('#') && line.trim_start_matches('#').starts_with([' ', '\t']) {
            heading = Some(line.trim_end()).filter(|_| line.starts_with("##"));
        } else if line.contains(char::is_alphanumeric) {
            is_in_item = without_marker(line).len() < line.trim_start().len();
            found.push(Entry { range: start..end, text: line, heading, is_list_item: is_in_item });
        }
    }
    found
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// `line` without a list's bullet.
fn without_marker(line: &str) -> &str {
    let line = line.trim_start();
    let after_bullet = line.strip_prefix(['-', '*', '+']).filter(|rest| rest.starts_with([' ', '\t']));
    after_bullet.map_or(line, str::trim_start)
}

/// Splits off a date as in `2031-04-09: TEXT` or `[2031-04-09] TEXT`. One that starts a sentence is part of the fact.
fn split_date(text: &str) -> (Option<Date>, &str) {
    let dated = || {
        let (date, rest) = text.trim_start_matches(['[', '(', '*']).split_at_checked("2031-04-09".len())?;
        let date: Date = date.parse().ok().filter(|_| date.matches('-').count() == 2)?;
        let after_bracket = rest.trim_start_matches([']', ')', '*']);
        let after_mark = after_bracket.trim_start().strip_prefix([':', '-', '–', '—']);
        let fact = after_mark.or(Some(after_bracket).filter(|it| it.len() < rest.len()))?;
        Some((Some(date), fact.trim_start_matches('*').trim_start()))
    };
    dated().unwrap_or((None, text))
}

/// `text` on one line, with single spaces and nothing that a terminal would act on.
pub(crate) fn on_one_line(text: &str) -> String {
    let is_gap = |c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}';
    Vec::from_iter(text.split(is_gap).filter(|word| !word.is_empty())).join(" ")
}

/// What a memory says, without its bullet and its date, and that date.
pub(crate) fn fact_and_date(text: &str) -> (String, Option<Date>) {
    let line = on_one_line(text);
    let (date, fact) = split_date(without_marker(&line));
    (fact.to_owned(), date)
}

/// What two ways of writing one fact share. Symbols count, since `C++` is not `C#`.
pub(crate) fn gist(text: &str) -> String {
    let fact: String = fact_and_date(text).0.nfc().collect();
    fold(fact.trim_end_matches(['.', '!', '。', ' ']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_takes_its_indented_lines_and_code_is_no_memory() {
        let text = "---\n- a: 1\n---\n# Memory\n\nProse.\n## Ops\n- One\n  more\n\n  ```\n  x\n  ```\n* Two\n```\n- code\n```\n---\n- Last";
        for ending in ["\n", "\r\n", "\r"] {
            let text = text.replace('\n', ending);
            let found: Vec<_> =
                entries(&text).iter().map(|it| (on_one_line(it.text), it.heading, it.is_list_item)).collect();
            let item = |text: &str| (text.to_owned(), Some("## Ops"), true);
            assert_eq!(
                found,
                [("Prose.".to_owned(), None, false), item("- One more ``` x ```"), item("* Two"), item("- Last")]
            );
        }
    }

    #[test]
    fn a_fact_is_the_same_whatever_its_date_case_and_spacing() {
        for same in [
            "- 2031-04-09: Cafe\u{301} uses  C++.\r\n",
            "* [2030-01-01] café uses c++",
            "**2030-01-01:** Café uses C++!",
        ] {
            assert_eq!(gist(same), gist("Café uses C++"), "{same}");
        }
        for [one, other] in [
            ["Uses C++", "Uses C#"],
            ["2031-04-09 is the launch", "2031-05-09 is the launch"],
            ["-5 is the floor", "5 is the floor"],
        ] {
            assert_ne!(gist(one), gist(other));
        }
    }
}
