//! What the prose names must exist: commands, options, pages, headings and error codes.

use std::collections::BTreeSet;
use std::path::Path;

use soulfs_door::ErrorCode;

use super::page::{Page, ROOT};
use crate::support::Scratch;

#[test]
fn every_command_and_option_in_the_prose_exists() {
    let spans: BTreeSet<_> = Page::all().iter().flat_map(Page::spans).filter(|it| it.starts_with("soulfs ")).collect();
    assert!(spans.contains("soulfs doctor --repair"));
    let scratch = Scratch::new();
    for span in spans {
        let words = Vec::from_iter(span.split_whitespace().skip(1));
        let help = |depth| scratch.run(&[&words[..depth], &["--help"]].concat());
        let is_name = |depth: usize| words.get(depth).is_some_and(|it| it.starts_with(char::is_lowercase));
        let mut depth = 0;
        while is_name(depth) && (depth == 0 || help(depth).text().contains("\nCommands:")) {
            depth += 1;
        }
        let help = help(depth);
        assert_eq!(help.status, Some(0), "`{span}`: {}", help.stderr);
        for option in words.iter().filter(|word| word.starts_with("--")) {
            assert!(help.text().split_whitespace().any(|word| word == *option), "`{span}`: no {option}");
        }
    }
}

#[test]
fn every_link_leads_somewhere_and_every_page_is_linked() {
    let (pages, root) = (Page::all(), Path::new(ROOT).canonicalize().unwrap());
    let mut linked = BTreeSet::from([root.join("README.md")]);
    for page in &pages {
        let outside_code: String = page.prose.split("\n\n").flat_map(|it| it.split('`').step_by(2)).collect();
        let targets = outside_code.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let own = root.join(&page.path);
            let file = if file.is_empty() { Ok(own) } else { own.with_file_name(file).canonicalize() };
            let file = file.unwrap_or_else(|cause| panic!("{}: {target}: {cause}", page.path));
            let has_anchor = |it: &Page| root.join(&it.path) == file && it.anchors().iter().any(|it| it == anchor);
            assert!(anchor.is_empty() || pages.iter().any(has_anchor), "{}: {target} is no heading", page.path);
            linked.insert(file);
        }
    }
    for page in pages {
        assert!(linked.contains(&root.join(&page.path)), "nothing links to {}", page.path);
    }
}

#[test]
fn troubleshooting_has_one_entry_for_each_error_code() {
    let prose = Page::read("docs/troubleshooting.md").prose;
    let (_, by_code) = prose.split_once("## By error code").unwrap();
    let mut entries =
        Vec::from_iter(by_code.lines().filter_map(|row| Some(row.strip_prefix("| `")?.split_once('`')?.0)));
    // The codes cannot be listed through the API, so they are taken from where they are declared.
    let declared = include_str!("../../../crates/vfs/src/error.rs").split('"');
    let codes = Vec::from_iter(BTreeSet::from_iter(declared.filter(|name| ErrorCode::named(name).is_some())));
    entries.sort();
    assert!(codes.contains(&"io_error"));
    assert_eq!(entries, codes);
}
