//! The files that a harness may open for a path as the model typed it. Each tidies paths in its own way first.

use std::collections::VecDeque;
use std::fs;
use std::path::Path;

use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

use super::mentions::without_file_scheme;
use crate::Harness;

/// Gemini CLI looks in 50, but skips those that git ignores.
const FOLDERS_SEARCHED: usize = 2000;

pub(super) fn of(harness: Harness, typed: &str) -> Vec<String> {
    let mut paths = match harness {
        Harness::ClaudeCode => vec![fold_dots(typed.trim(), true)],
        Harness::Codex => vec![without_file_scheme(typed), fold_dots(&without_file_scheme(typed), true)],
        Harness::GeminiCli => {
            let plain = typed.replace('\0', "");
            let bare = plain.strip_prefix('@').map(|rest| rest.trim_start_matches(['/', '\\']).to_owned());
            // It decodes a path each time that it resolves it.
            let decoded = |path: &String| Some(percent_decode_str(path).decode_utf8().ok()?.into_owned());
            let each = [without_file_scheme(&plain)].into_iter().chain(bare);
            each.flat_map(|path| std::iter::successors(Some(path), decoded).take(4))
                .map(|it| fold_dots(&it, false))
                .collect()
        }
        Harness::Pi => {
            // Since 1.11 it takes a path as it was typed. Before that it dropped a leading `@`.
            let each = [typed].into_iter().chain(typed.strip_prefix('@')).map(without_file_scheme);
            each.flat_map(|path| tried_by_pi(&path)).map(|path| fold_dots(&path, true)).collect()
        }
    };
    paths.sort();
    paths.dedup();
    paths
}

/// For a file that is missing, pi tries plain spaces, and the names that macOS gives to screenshots.
fn tried_by_pi(path: &str) -> Vec<String> {
    let is_space = |c| matches!(c, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}');
    let mut tried = Vec::new();
    for path in [path.to_owned(), path.replace(is_space, " ")] {
        let mut timed = path.clone();
        for time in ["AM.", "Am.", "aM.", "am.", "PM.", "Pm.", "pM.", "pm."] {
            timed = timed.replace(&format!(" {time}"), &format!("\u{202f}{time}"));
        }
        let decomposed: String = path.nfd().collect();
        tried.extend([timed, path.replace('\'', "’"), decomposed.replace('\'', "’"), decomposed, path]);
    }
    tried
}

/// They drop `name/..` before they follow any link, which the system would not.
fn fold_dots(path: &str, has_tilde: bool) -> String {
    if path.contains("://") {
        return path.to_owned();
    }
    let mut names: Vec<&str> = Vec::new();
    for name in path.split('/').filter(|name| !name.is_empty() && *name != ".") {
        let can_go =
            names.last().is_some_and(|last| *last != "..") && !(has_tilde && names == ["~"] && path.starts_with('~'));
        if name == ".." && can_go { names.truncate(names.len() - 1) } else { names.push(name) }
    }
    let is_plain_name =
        names.first().is_none_or(|first| first.starts_with('~') && !(has_tilde && path.starts_with('~')));
    let lead = if path.starts_with('/') {
        "/"
    } else if is_plain_name {
        "./"
    } else {
        ""
    };
    format!("{lead}{}", names.join("/"))
}

/// Where Gemini CLI is to edit a relative path that does not exist, it edits a nearby file whose path ends so.
pub(super) fn ending_in(path: &str, cwd: &Path) -> Vec<String> {
    let (mut folders, mut found) = (VecDeque::from([cwd.to_owned()]), Vec::new());
    if Path::new(path).is_absolute() || cwd.join(path).exists() {
        return found;
    }
    for _ in 0..FOLDERS_SEARCHED {
        let Some(folder) = folders.pop_front() else { break };
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders
                    .extend((entry.file_name() != ".git" && entry.file_name() != "node_modules").then(|| entry.path()));
            } else if Path::new(path).file_name() == Some(&entry.file_name()) {
                found.extend(entry.path().to_str().filter(|it| it.ends_with(path)).map(str::to_owned));
            }
        }
    }
    found
}
