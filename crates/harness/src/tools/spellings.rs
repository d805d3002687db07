//! How harnesses tidy a path that the model has typed, before they open it.

use percent_encoding::percent_decode_str;

/// The path in a `file://` URL, or else the text as it is.
pub(crate) fn without_file_scheme(text: &str) -> String {
    let Some(url) = text.strip_prefix("file://") else { return text.to_owned() };
    let path = url.strip_prefix("localhost").unwrap_or(url).split(['?', '#']).next().unwrap_or_default();
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}

/// Drops each `name/..` without following a link, which the system would not. `has_tilde` says whether a leading `~`
/// is the user's home folder to the harness, or a name like any other.
pub(crate) fn fold_dots(path: &str, has_tilde: bool) -> String {
    if path.contains("://") {
        return path.to_owned();
    }
    let is_from_home = has_tilde && path.starts_with('~');
    let mut names: Vec<&str> = Vec::new();
    for name in path.split('/').filter(|name| !name.is_empty() && *name != ".") {
        let is_at_top = matches!(names[..], [] | [.., ".."]) || (is_from_home && names == ["~"]);
        if name == ".." && !is_at_top { names.truncate(names.len() - 1) } else { names.push(name) }
    }
    let lead = match names.first() {
        _ if path.starts_with('/') => "/",
        Some(first) if is_from_home || !first.starts_with('~') => "",
        // An empty path, or a name that must not be taken for the home folder.
        _ => "./",
    };
    format!("{lead}{}", names.join("/"))
}
