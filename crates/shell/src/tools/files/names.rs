//! Taking paths apart and putting them together, as text. Nothing here looks at a file.

use bstr::{BString, ByteSlice};

/// `path` without the slashes at its end. The root keeps one.
pub(crate) fn without_end_slashes(path: &[u8]) -> &[u8] {
    let length = path.iter().rposition(|byte| *byte != b'/').map_or(path.len().min(1), |last| last + 1);
    &path[..length]
}

/// The last name in `path`, as `basename` gives it.
pub(super) fn last_name(path: &[u8]) -> &[u8] {
    match without_end_slashes(path) {
        b"/" => b"/",
        path => path.rsplit_once_str("/").map_or(path, |(_, name)| name),
    }
}

/// All but the last name in `path`, as `dirname` gives it.
pub(super) fn folder_of(path: &[u8]) -> &[u8] {
    let path = without_end_slashes(path);
    path.rfind_byte(b'/').map_or(b".", |slash| without_end_slashes(&path[..=slash]))
}

/// Whether the last name in `path` is `.` or `..`.
pub(super) fn ends_in_dots(path: &[u8]) -> bool {
    matches!(last_name(path), b"." | b"..")
}

/// The path of the entry `name` in `folder`, which is kept as it is spelled.
pub(crate) fn child(folder: &[u8], name: impl AsRef<[u8]>) -> BString {
    let slash: &[u8] = if folder.ends_with(b"/") { b"" } else { b"/" };
    [folder, slash, name.as_ref()].concat().into()
}

/// `path` with at most one slash at its end. A bare scheme, such as `soul://`, needs both of its own.
pub(super) fn with_one_end_slash(path: &[u8]) -> &[u8] {
    if path.ends_with(b"://") {
        return path;
    }
    &path[..path.len().min(without_end_slashes(path).len() + 1)]
}

/// The path of the entry `name` in `folder`, with one slash between them.
pub(super) fn joined(folder: &[u8], name: impl AsRef<[u8]>) -> BString {
    child(with_one_end_slash(folder), name)
}

/// The folders that `path` names on the way to its last name, shortest first: `a` and `a/b` for `a/b/c`.
pub(super) fn ancestors(path: &[u8]) -> Vec<&[u8]> {
    let path = without_end_slashes(path);
    let ends_name = |index: &usize| path[*index] == b'/' && path[index - 1] != b'/';
    let is_scheme = |prefix: &[u8]| !prefix.contains(&b'/') && path[prefix.len() - 1..].starts_with(b"://");
    (1..path.len()).filter(ends_name).map(|end| &path[..end]).filter(|prefix| !is_scheme(prefix)).collect()
}

#[cfg(test)]
mod tests {
    use super::{ancestors, joined};

    #[test]
    fn a_scheme_is_not_taken_for_a_folder() {
        assert_eq!(joined(b"soul://", "notes"), "soul://notes");
        assert_eq!(ancestors(b"soul://notes/a/b"), [&b"soul://notes"[..], b"soul://notes/a"]);
    }
}
