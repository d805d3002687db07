//! Arithmetic on paths within a vault.

/// The folder of the note at `path`; empty at the top.
pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(crate) fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A Markdown file's name without its ending.
pub fn markdown_stem(name: &str) -> Option<&str> {
    let (stem, ending) = name.rsplit_once('.')?;
    (ending.eq_ignore_ascii_case("md") || ending.eq_ignore_ascii_case("markdown")).then_some(stem)
}

/// `path` without any Markdown ending. An import renames `.MD` and `.markdown` to `.md`, and leaves links as they are.
pub(crate) fn without_ending(path: &str) -> &str {
    markdown_stem(path).unwrap_or(path)
}

pub(crate) fn starts_with_dots(target: &str) -> bool {
    target.starts_with("./") || target.starts_with("../")
}

/// Where `relative` leads from `folder`. Above the vault, that starts with `..`.
pub fn join(folder: &str, relative: &str) -> String {
    let mut names = Vec::new();
    for name in folder.split('/').chain(relative.split('/')) {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names.join("/")
}

/// The way from `folder` to `path`.
pub(crate) fn relative(folder: &str, path: &str) -> String {
    let from: Vec<_> = folder.split('/').filter(|name| !name.is_empty()).collect();
    let to: Vec<_> = path.split('/').collect();
    let shared = from.iter().zip(&to[..to.len() - 1]).take_while(|(a, b)| a == b).count();
    "../".repeat(from.len() - shared) + &to[shared..].join("/")
}
