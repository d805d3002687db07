//! Paths written from `~`, so that a settings file which is shared through dotfiles works under another home folder.

use std::path::{Path, PathBuf};

use soulfs_vfs::{Error, ErrorCode, Result};

/// No harness but pi expands `~` in a server's command, so a shell does. It is gone once the program starts.
const SHELL: [&str; 2] = ["/bin/sh", "-c"];
const SCRIPT_END: &str = " \"$@\"";

/// The user's home folder. Only the variable counts: a process that was started without one is not to guess whose settings it may change.
pub(crate) fn user_home() -> Result<PathBuf> {
    std::env::var_os("HOME").map(PathBuf::from).filter(|home| home.is_absolute()).ok_or_else(|| {
        Error::new(ErrorCode::InvalidConfig, "HOME does not say where the harness's settings are", "set HOME")
    })
}

/// The absolute `path` from `~`, if it lies in the user's home folder.
pub(super) fn abbreviated(path: &str, user_home: &Path) -> String {
    let homes = [Some(user_home.to_owned()), user_home.canonicalize().ok()];
    // A container's user may have `/` for a home, and then nothing is theirs in particular.
    let mut homes = homes.into_iter().flatten().filter(|home| home.parent().is_some());
    let rest = homes.find_map(|home| Path::new(path).strip_prefix(home).ok());
    rest.map_or_else(|| path.to_owned(), |rest| format!("~/{}", rest.display()))
}

/// Where a path from a settings file is for this user.
pub fn expanded(path: &str) -> PathBuf {
    match path.strip_prefix("~/").zip(user_home().ok()) {
        Some((rest, home)) => home.join(rest),
        None => path.into(),
    }
}

/// The words that start `program` where no shell reads them. Its arguments follow.
pub(super) fn launcher(program: &str) -> Vec<String> {
    if !program.starts_with("~/") {
        return vec![program.to_owned()];
    }
    let script = format!("exec {}{SCRIPT_END}", path_word(program));
    [SHELL[0], SHELL[1], &script, "soulfs"].map(str::to_owned).into()
}

/// The program that `words` start, with or without a [`launcher`], and its arguments.
pub(super) fn launched<'a>(words: &'a [&'a str]) -> Option<(String, &'a [&'a str])> {
    match words {
        [shell, option, script, "soulfs", arguments @ ..] if [*shell, *option] == SHELL => {
            let program = shlex::split(script.strip_prefix("exec ")?.strip_suffix(SCRIPT_END)?)?.pop()?;
            // A script that does anything else is not ours.
            (launcher(&program).get(2)? == script).then_some((program, arguments))
        }
        [program, arguments @ ..] => Some(((*program).to_owned(), arguments)),
        [] => None,
    }
}

/// A path as one word for a shell, which expands its leading `~`.
pub(super) fn path_word(path: &str) -> String {
    path.strip_prefix("~/").map_or_else(|| shell_word(path), |rest| format!("~/{}", shell_word(rest)))
}

/// Means the same to sh, bash, zsh and fish: Codex runs a hook in the user's own shell.
pub(super) fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c)) {
        return text.to_owned();
    }
    let escaped = |c: char| if c == '\'' || c == '\\' { format!("'\\{c}'") } else { c.to_string() };
    format!("'{}'", text.chars().map(escaped).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_in_the_home_folder_is_abbreviated() {
        let from = |path, home| abbreviated(path, Path::new(home));
        assert_eq!(from("/u/kim/.cargo/bin/soulfs", "/u/kim/"), "~/.cargo/bin/soulfs");
        assert_eq!(from("/u/kimberly/soulfs", "/u/kim"), "/u/kimberly/soulfs");
        assert_eq!(from("/usr/bin/soulfs", "/"), "/usr/bin/soulfs");
    }

    #[test]
    fn a_launcher_is_read_back_and_no_other_script_passes_for_one() {
        for program in ["/opt/soulfs", "~/bin/soulfs", r#"~/it's "a" \ `b`; é/soulfs"#] {
            let words = launcher(program);
            let words: Vec<_> = words.iter().map(String::as_str).chain(["mcp"]).collect();
            assert_eq!(launched(&words), Some((program.to_owned(), &["mcp"][..])));
        }
        assert_eq!(launched(&["/bin/sh", "-c", "exec other ~/bin/soulfs \"$@\"", "soulfs", "mcp"]), None);
    }
}
