//! Ids, paths and globs, each beside a plain reading of its rules.

use soulfs_door::vfs::{Glob, Memory, VfsRef};
use soulfs_door::{Detail, ErrorCode, NoteId, VaultName};
use soulfs_rules::{Case, Pattern, Text, alternatives, escape_glob, split_fixed};
use unicode_normalization::UnicodeNormalization;

use crate::input::fields;

pub(crate) fn ids(input: &[u8]) {
    let [text] = fields(input);
    match NoteId::new(&text) {
        Ok(id) => {
            assert!(is_id(&text));
            assert_eq!(id.to_string(), text);
            assert_eq!(VaultName::split_url(&text).unwrap(), (id.vault().clone(), id.path()));
            assert_eq!(VaultName::new(id.vault().as_str()).unwrap().note(id.path()).unwrap(), id);
        }
        Err(error) => {
            assert!(!is_id(&text) && error.code() == ErrorCode::InvalidNoteId && error.detail("cause").is_some());
            if let Some(Detail::Text(suggestion)) = error.detail("suggestion") {
                assert!(is_id(suggestion), "{suggestion}");
            }
        }
    }
}

fn is_id(text: &str) -> bool {
    let Some(rest) = text.strip_prefix("soul://") else { return false };
    let Some((slug, path)) = rest.strip_prefix("guest-souls/").unwrap_or(rest).split_once('/') else { return false };
    let is_slug = slug.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-'));
    let is_name = |name: &str| (1..=255).contains(&name.len()) && !name.starts_with('.');
    (is_slug && is_name(slug) && !slug.starts_with(['_', '-']))
        && (path.len() <= 1024 && path.ends_with(".md") && !path.starts_with('~') && path.split('/').all(is_name))
        && (!path.contains(|c: char| c == '\\' || c.is_control()) && path.nfc().eq(path.chars()))
}

pub(crate) fn paths(input: &[u8]) {
    let [path] = fields(input);
    let vfs = VfsRef::builder().mount("/", Memory::new()).build().unwrap();
    let access = vfs.acquire("fuzz");
    let resolved = access.resolve(&path).ok();
    assert_eq!(resolved, canonical(&path));
    if let Some(resolved) = resolved {
        assert_eq!(access.resolve(&resolved).unwrap(), resolved);
    }
    // The store refuses what it would have to repair, so a file is found under the very name that it was given.
    let store = vfs.store(&access);
    if store.write(&path, "text").is_ok() {
        assert_eq!(store.glob("**").unwrap(), [path]);
    }
}

fn canonical(path: &str) -> Option<String> {
    let mut names = Vec::new();
    for name in path.replace('\\', "/").strip_prefix('/')?.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()?),
            _ => names.push(name.to_owned()),
        }
    }
    (path.len() <= 4096 && !path.contains('\0')).then(|| format!("/{}", names.join("/")))
}

pub(crate) fn globs(input: &[u8]) {
    let [pattern, path] = fields(input);
    let Ok(glob) = Glob::new(&pattern) else { return };
    // A final `**` is everything below, and not the folder itself.
    let spelled_out = if pattern.rsplit('/').next() == Some("**") { format!("{pattern}/*") } else { pattern };
    assert_eq!(glob.matches(&path), path_matches(&spelled_out, &path, None));
    if glob.matches(&path) {
        assert!(path.starts_with(glob.literal_prefix().trim_end_matches('/')));
        assert!(folders(&path).all(|folder| glob.may_match_below(folder)));
    }
}

pub(crate) fn policy_globs(input: &[u8]) {
    let [glob, path] = fields(input);
    let tidy = |text: &str| text.split('/').filter(|name| !name.is_empty()).flat_map(|name| ["/", name]).collect();
    let (glob, path): (String, String) = (tidy(&glob), tidy(&path));
    if glob.is_empty() || path.is_empty() {
        return;
    }
    let compile = |glob: &str, case| -> Result<Vec<Pattern>, &str> {
        let globs = alternatives(glob)?;
        globs.iter().map(|it| split_fixed(it)).map(|(fixed, rest)| Pattern::glob(&fixed, rest, case)).collect()
    };
    let matches = |patterns: &[Pattern], path: &str| patterns.iter().any(|it| it.matches(&Text::new(path)));
    assert!(matches(&compile(&escape_glob(&path), Case::Exact).unwrap(), &path));
    let (Ok(exact), Ok(folded)) = (compile(&glob, Case::Exact), compile(&glob, Case::Folded)) else { return };
    if !glob.contains(['[', '{', '\\']) {
        assert_eq!(matches(&exact, &path), path_matches(&glob, &path, Some('?')));
    }
    assert!(matches(&folded, &path) || !matches(&exact, &path), "ignoring case has lost a match");
    for patterns in [exact, folded].iter().filter(|patterns| matches(patterns, &path)) {
        let may_match_below = |folder| patterns.iter().any(|it| it.may_match_below(&Text::new(folder)));
        assert!(folders(&path).skip(1).all(may_match_below));
    }
}

fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

fn path_matches(glob: &str, path: &str, any_one: Option<char>) -> bool {
    let name_matches = |glob: &str, name: &str| {
        sequence_matches(glob.chars(), name.chars(), '*', |wanted, c| wanted == c || Some(wanted) == any_one)
    };
    sequence_matches(glob.split('/'), path.split('/'), "**", name_matches)
}

/// By the table of which starts of the pattern match which starts of the items.
fn sequence_matches<T: Copy + PartialEq>(
    pattern: impl Iterator<Item = T>,
    items: impl Iterator<Item = T>,
    star: T,
    takes: impl Fn(T, T) -> bool,
) -> bool {
    let items: Vec<T> = items.collect();
    let mut row: Vec<bool> = (0..=items.len()).map(|length| length == 0).collect();
    for token in pattern {
        let mut next = vec![token == star && row[0]];
        for (at, item) in items.iter().enumerate() {
            next.push(if token == star { next[at] || row[at + 1] } else { row[at] && takes(token, *item) });
        }
        row = next;
    }
    row[items.len()]
}
