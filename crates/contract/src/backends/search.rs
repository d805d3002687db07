//! Globs and greps.

use soulfs_vfs::ErrorCode::*;
use soulfs_vfs::{Encoding, GrepQuery, Step};

use super::{Backend, Subject, fails};

fn lines(fs: &Subject, root: &str, query: &GrepQuery) -> Vec<String> {
    fs.grep(root, query).unwrap().matches.iter().map(|it| format!("{}:{}:{}", it.path, it.line, it.text)).collect()
}

pub(super) fn globs_match_by_segment(fs: &Subject) {
    fs.put(&[("/m/a.md", ""), ("/m/a/b.md", ""), ("/m/a/c/d.md", ""), ("/m/[a]?.md", "")]);
    for (pattern, paths) in [
        ("/m/*.md", "/m/[a]?.md /m/a.md"),
        ("/m/a*", "/m/a /m/a.md"),
        ("/m/a/**", "/m/a/b.md /m/a/c /m/a/c/d.md"),
        ("/**/d.md", "/m/a/c/d.md"),
        ("/m/[a]?.md", "/m/[a]?.md"),
        ("/m/none/*", ""),
        ("/m/a.md/*", ""),
    ] {
        let found: Vec<_> = fs.glob(pattern).unwrap().entries.into_iter().map(|(path, _)| path).collect();
        assert_eq!(found.join(" "), paths, "{pattern}");
    }
    for pattern in ["", "*.md", "/m/a**", "/m/*/../x"] {
        fails(fs.glob(pattern), InvalidPattern);
    }
    assert_eq!(fs.search("/m", |_, _| Step::TakeOnly).unwrap().entries.len(), 3);
}

pub(super) fn grep_gives_lines_in_order(fs: &Subject) {
    fs.put(&[("/m/a.md", "no\nÉ.x É.x\r\nÉax\né.X"), ("/m/a/b.md", "É.x\n")]);
    let mut query = GrepQuery::literal("É.x");
    assert_eq!(lines(fs, "/m", &query), ["/m/a/b.md:1:É.x", "/m/a.md:2:É.x É.x"]);
    assert_eq!(lines(fs, "/m/a", &query), ["/m/a/b.md:1:É.x"]);
    assert_eq!(fs.grep_where("/m", &query, |_, _| Step::TakeOnly).unwrap().matches.len(), 1);
    query.ignore_case = true;
    assert_eq!(lines(fs, "/m/a.md", &query), ["/m/a.md:2:É.x É.x", "/m/a.md:4:é.X"]);
    fails(fs.grep("/m/none", &query), NotFound);
    for pattern in ["", "a\nb"] {
        fails(fs.grep("/m", &GrepQuery::literal(pattern)), InvalidPattern);
    }
}

pub(super) fn grep_says_when_it_stops(fs: &Subject) {
    fs.put(&[("/m/a.md", "x\nx\n"), ("/m/b.md", "x\n"), ("/m/long.md", &format!("{0}needle{0}", "é".repeat(999)))]);
    let mut query = GrepQuery::literal("x");
    let all = fs.grep("/m", &query).unwrap().matches;
    for most in 0..=3 {
        query.max_matches = most;
        let result = fs.grep("/m", &query).unwrap();
        assert_eq!((&result.matches[..], result.truncated), (&all[..most], most < 3));
    }
    let window = &lines(fs, "/m", &GrepQuery::literal("needle"))[0];
    assert!(window.len() < 500 && window.contains("needle") && window.ends_with("[...]"), "{window}");
}

pub(super) fn grep_reads_marked_encodings_and_skips_the_rest(fs: &Subject) {
    for (index, encoding) in
        [Encoding::Utf8, Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be].iter().enumerate()
    {
        let path = format!("/m/{index}.md");
        fs.write(&path, &encoding.encode("süd\r\n\r\nsüden\r\n")).unwrap();
        assert_eq!(lines(fs, &path, &GrepQuery::regex("^s.d$")), [format!("{path}:1:süd")]);
        assert_eq!(lines(fs, &path, &GrepQuery::regex("^$")), [format!("{path}:2:")]);
    }
    fs.put(&[("/m/nul.md", "süd\0")]);
    fs.write("/m/latin.md", b"s\xc3\xbcd \xff").unwrap();
    let result = fs.grep("/m", &GrepQuery::literal("süd")).unwrap();
    assert_eq!((result.matches.len(), result.not_text), (8, 2));
}

pub(super) fn a_regex_needs_an_engine(fs: &Subject) {
    fails(fs.grep("/m", &GrepQuery::regex("(")), InvalidPattern);
    let bare = Subject::new(Backend { engine: None, ..fs.backend }).staged_if(fs.view.is_some());
    bare.put(&[("/m/a.md", "no\nÉa\n")]);
    let mut literal = GrepQuery::literal("éA");
    literal.ignore_case = true;
    assert_eq!(lines(&bare, "/m", &literal), ["/m/a.md:2:Éa"]);
    if bare.is_native() {
        assert_eq!(lines(&bare, "/m", &GrepQuery::regex(".a")), ["/m/a.md:2:Éa"]);
    } else {
        fails(bare.grep("/m", &GrepQuery::regex(".a")), Unsupported);
    }
}
