//! The memories in a note's text: its list items and its other lines of prose.

use std::ops::Range;

use jiff::civil::Date;
use soulfs_vault::storage::fold;
use unicode_normalization::UnicodeNormalization;

/// One memory: a line, or a list's item with the lines that go on with it.
#[derive(Clone, Debug)]
pub(crate) struct Entry<'a> {
    /// Its bytes in the note's text, with the last line's ending.
    pub(crate) range: Range<usize>,
    /// Those bytes.
    pub(crate) text: &'a str,
    /// The heading that it stands under, unless that is the note's title.
    pub(crate) heading: Option<&'a str>,
    pub(crate) is_list_item: bool,
    /// Whether it can be taken out and leave the rest whole: it has no items below it, and is not part of a sentence.
    pub(crate) stands_alone: bool,
    /// Whether it has its meaning from what stands above it: another item, or a line that ends in a colon.
    pub(crate) is_subordinate: bool,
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

/// How many of `lines` make up the fenced code or the comment that starts with the first. One that never ends is none.
fn length_of_aside(lines: &[(usize, &str)]) -> Option<usize> {
    let first = lines.first()?.1.trim();
    if first.starts_with("<!--") {
        return lines.iter().position(|(_, line)| line.contains("-->")).map(|last| last + 1);
    }
    let fence = ["```", "~~~"].into_iter().find(|fence| first.starts_with(fence))?;
    let is_inline_code = first.trim_start_matches('`').contains('`');
    let is_closing = |line: &str| line.trim().starts_with(fence) && line.trim().trim_matches(['`', '~']).is_empty();
    let closing = lines[1..].iter().position(|(_, line)| is_closing(line)).filter(|_| !is_inline_code)?;
    Some(closing + 2)
}

fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with([' ', '\t'])
}

fn is_underline(line: &str) -> bool {
    ['=', '-'].into_iter().any(|sign| line.starts_with(sign) && line.trim().trim_matches(sign).is_empty())
}

fn is_item(line: &str) -> bool {
    without_marker(line).len() < line.trim_start().len()
}

fn is_prose(line: &str) -> bool {
    line.contains(char::is_alphanumeric) && !is_item(line) && !is_heading(line) && !line.trim_start().starts_with('|')
}

fn ends_sentence(line: &str) -> bool {
    line.trim_end().ends_with(['.', '!', '?', '。'])
}

/// How many of `lines` make up the item that starts with the first, without the items below it.
fn length_of_item(lines: &[(usize, &str)]) -> usize {
    let (indent, mut length) = (indent_of(lines[0].1), 1);
    let mut next = 1;
    while let Some((_, line)) = lines.get(next) {
        if line.trim().is_empty() {
            next += 1;
        } else if indent_of(line) > indent && !is_item(line) {
            next += length_of_aside(&lines[next..]).unwrap_or(1);
            length = next;
        } else {
            break;
        }
    }
    length
}

/// The memories of a note, in their order. Headings, front matter, tables, comments and fenced code are none.
pub(crate) fn entries(text: &str) -> Vec<Entry<'_>> {
    let body = body_start(text);
    let lines: Vec<_> = lines_of(text).filter(|(start, _)| *start >= body).collect();
    let line_at = |number: usize| lines.get(number).map_or("", |(_, line)| *line);
    let (mut found, mut heading, mut has_lead_in, mut number) = (Vec::new(), None, false, 0);
    while let Some(&(start, line)) = lines.get(number) {
        let aside = length_of_aside(&lines[number..]);
        let is_list_item = aside.is_none() && is_item(line);
        let length = if is_list_item { length_of_item(&lines[number..]) } else { aside.unwrap_or(1) };
        let (before, after) = (number.checked_sub(1).map_or("", line_at), line_at(number + length));
        number += length;
        let range = start..lines.get(number).map_or(text.len(), |(next, _)| *next);
        let entry = Entry {
            text: &text[range.clone()],
            range,
            heading,
            is_list_item,
            stands_alone: true,
            is_subordinate: false,
        };
        if is_list_item {
            let next = lines[number..].iter().map(|(_, line)| *line).find(|line| !line.trim().is_empty());
            let has_items_below = next.is_some_and(|next| indent_of(next) > indent_of(line));
            let goes_on = is_prose(after) && after.starts_with(char::is_lowercase) && !ends_sentence(entry.text);
            let is_subordinate = indent_of(line) >= 2 || (has_lead_in && entry.date().is_none());
            found.push(Entry { stands_alone: !has_items_below && !goes_on, is_subordinate, ..entry });
        } else if is_heading(line) {
            (heading, has_lead_in) = (Some(line.trim_end()).filter(|_| line.starts_with("##")), false);
        } else if aside.is_none() && is_prose(line) && !is_underline(after) {
            has_lead_in = line.trim_end().trim_end_matches('*').ends_with(':');
            let is_in_sentence =
                (is_prose(before) && !ends_sentence(before)) || (is_prose(after) && !ends_sentence(line));
            found.push(Entry { stands_alone: !is_in_sentence && !has_lead_in, ..entry });
        }
    }
    found
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// `line` without a list's bullet or number.
pub(crate) fn without_marker(line: &str) -> &str {
    let line = line.trim_start();
    let after_digits =
        Some(line.trim_start_matches(|c: char| c.is_ascii_digit())).filter(|rest| rest.len() < line.len());
    let after_marker = line.strip_prefix(['-', '*', '+']).or_else(|| after_digits?.strip_prefix(['.', ')']));
    after_marker.filter(|rest| rest.starts_with([' ', '\t'])).map_or(line, str::trim_start)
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
    gist_of_fact(&fact_and_date(text).0)
}

/// The same of a text that has no bullet, and whose date is part of what it says.
pub(crate) fn gist_of_fact(fact: &str) -> String {
    let fact: String = fact.nfc().collect();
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
    fn only_what_leaves_the_rest_whole_stands_alone() {
        let text = "Title\n=====\n| a | b |\n\n<!--\n- hidden\n-->\n```x``` is code.\n\nNever\nrun it.\nAlone.\n\nAvoid:\n- rm\n\n\
                    ## Data\n- Ports\n  - 80\n1. First\n   step\n```\n- 2030-01-01: After an open fence";
        let found: Vec<_> =
            entries(text).iter().map(|it| (on_one_line(it.text), it.stands_alone, it.is_subordinate)).collect();
        let expected = [
            ("```x``` is code.", true, false),
            ("Never", false, false),
            ("run it.", false, false),
            ("Alone.", true, false),
            ("Avoid:", false, false),
            ("- rm", true, true),
            ("- Ports", false, false),
            ("- 80", true, true),
            ("1. First step", true, false),
            ("- 2030-01-01: After an open fence", true, false),
        ];
        assert_eq!(found, expected.map(|(text, alone, subordinate)| (text.to_owned(), alone, subordinate)));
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
