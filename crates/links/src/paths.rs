//! Arithmetic on paths within a vault.

/// The folder of the note at `path`; empty at the top.
pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(crate) fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// An import renames `.MD` and `.markdown` to `.md`, and leaves the links as they are.
pub(crate) fn without_ending(path: &str) -> &str {
    match path.rsplit_once('.') {
        Some((stem, ending)) if ["md", "markdown"].iter().any(|it| ending.eq_ignore_ascii_case(it)) => stem,
        _ => path,
    }
}

pub(crate) fn starts_with_dots(target: &str) -> bool {
    target.starts_with("./") || target.starts_with("../")
}

/// Where `relative` leads from `folder`. Above the vault, that starts with `..`.
pub(crate) fn join(folder: &str, relative: &str) -> String {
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
