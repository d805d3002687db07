//! The names by which Logseq knows a page: one from its file or its `title`, and any in its `alias`.

use percent_encoding::percent_decode_str;

use crate::paths::{last_name, without_ending};

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// The names that a page gives itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct PageProperties {
    title: Option<String>,
    pub(crate) aliases: Vec<String>,
}

impl PageProperties {
    /// Reads the first block of `text`, whose properties are the page's. They may also be front matter.
    pub(crate) fn of(text: &str) -> Self {
        let mut properties = Self::default();
        let separator = if text.starts_with("---") { ":" } else { "::" };
        let lines = text.lines().skip(usize::from(separator == ":")).map(str::trim).skip_while(|line| line.is_empty());
        for (number, line) in lines.take_while(|line| *line != "---").enumerate() {
            let line = if number == 0 { line.trim_start_matches("- ") } else { line };
            let property = line.split_once(separator).filter(|_| !line.starts_with('-'));
            match property.map(|(key, value)| (key.to_lowercase(), value.trim())) {
                Some((key, value)) if key == "title" => properties.title = Some(bare(value)),
                Some((key, value)) if key == "alias" => properties.aliases = names_in(value),
                None if separator == "::" => break,
                _ => {}
            }
        }
        properties
    }

    /// The name of the page, which is at `path`.
    pub(crate) fn name(&self, path: &str) -> String {
        let stem = without_ending(last_name(path));
        let of_file = || percent_decode_str(&stem.replace("___", "/")).decode_utf8_lossy().into_owned();
        let of_journal = || path.starts_with("journals/").then(|| day_named(stem)).flatten();
        self.title.clone().filter(|title| !title.is_empty()).or_else(of_journal).unwrap_or_else(of_file)
    }
}

/// The names in a list such as `a, [[b, c]], #d`.
fn names_in(list: &str) -> Vec<String> {
    let (mut names, mut rest) = (Vec::new(), list);
    while let Some((before, inside)) = rest.split_once("[[")
        && let Some((name, after)) = inside.split_once("]]")
    {
        names.extend(before.split(',').map(bare));
        names.push(name.trim().to_owned());
        rest = after;
    }
    names.extend(rest.split(',').map(bare));
    names.retain(|name| !name.is_empty());
    names
}

fn bare(name: &str) -> String {
    name.trim().trim_start_matches('#').trim_matches(['"', '\'', '[', ']']).to_owned()
}

/// `Apr 9th, 2031` for `2031_04_09`, as Logseq names a journal unless it is told otherwise.
fn day_named(stem: &str) -> Option<String> {
    let [year, month, day] = stem.split('_').map(str::parse).collect::<Result<Vec<usize>, _>>().ok()?[..] else {
        return None;
    };
    let ending = match day {
        1 | 21 | 31 => "st",
        2 | 22 => "nd",
        3 | 23 => "rd",
        _ => "th",
    };
    Some(format!("{} {day}{ending}, {year}", MONTHS.get(month.checked_sub(1)?)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_named_by_its_title_its_day_or_its_file() {
        let name = |path, text| PageProperties::of(text).name(path);
        assert_eq!(name("pages/plans___What%3F.md", "- title: no\n"), "plans/What?");
        assert_eq!(name("journals/2031_04_22.md", ""), "Apr 22nd, 2031");
        assert_eq!(name("pages/a.b.md", "type:: x\r\nTitle:: a/b\r\n\r\n- text"), "a/b");
        assert_eq!(name("pages/a.md", "---\ntitle: \"The A\"\n---\n"), "The A");
        assert_eq!(name("pages/a.md", "- first\n- title:: of a later block\n"), "a");
    }

    #[test]
    fn aliases_are_a_list_with_or_without_brackets() {
        assert_eq!(PageProperties::of("- alias:: one, [[two, three]] #four\n").aliases, ["one", "two, three", "four"]);
    }
}
