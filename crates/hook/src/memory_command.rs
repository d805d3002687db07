//! Telling a command that only saves or removes a memory, which needs no prompt of the harness's.

use std::path::{Path, PathBuf};

/// Whether `line` is nothing but this binary's `remember` or `forget` on `home`, with words that no shell would expand.
pub(crate) fn only_saves_a_memory(line: &str, home: &Path) -> bool {
    let Some(words) = is_literal(line).then(|| shlex::split(line)).flatten() else { return false };
    let [program, arguments @ ..] = &words[..] else { return false };
    let mut arguments = arguments.to_vec();
    // As the card spells it.
    if let Some(at) = arguments.windows(2).position(|pair| pair[0] == "--home" && Path::new(&pair[1]) == home) {
        arguments.drain(at..at + 2);
    }
    let [command, rest @ ..] = &arguments[..] else { return false };
    let has_other_option = rest.iter().any(|word| word.starts_with("--") && word != "--global");
    ["remember", "forget"].contains(&command.as_str()) && !has_other_option && is_this_binary(program)
}

/// Whether a shell would take `line` for one command, and each word as it stands.
fn is_literal(line: &str) -> bool {
    let mut quote = None;
    for c in line.trim().chars() {
        match (quote, c) {
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if c == open => quote = None,
            (Some('"'), '$' | '`' | '\\' | '!') => return false,
            (Some(_), _) => {}
            (None, _) if c.is_alphanumeric() || " -_./,:".contains(c) => {}
            (None, _) => return false,
        }
    }
    quote.is_none()
}

/// A bare name is looked up as the hook's own `PATH` has it, which the harness gives its shell too.
fn is_this_binary(program: &str) -> bool {
    let found = match Path::new(program) {
        path if path.is_absolute() => Some(path.to_owned()),
        _ if program == "soulfs" => {
            let path = std::env::var_os("PATH").unwrap_or_default();
            // A relative entry would mean another folder to the shell.
            let is_first = |file: &PathBuf| file.is_relative() || file.is_file();
            std::env::split_paths(&path).map(|folder| folder.join(program)).find(is_first).filter(|it| it.is_absolute())
        }
        _ => None,
    };
    let real = |path: PathBuf| path.canonicalize().ok();
    found.and_then(real).is_some_and(|found| std::env::current_exe().ok().and_then(real) == Some(found))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_command_of_this_binary_counts() {
        let program = format!("'{}'", std::env::current_exe().unwrap().display());
        let counts = |rest: &str| only_saves_a_memory(&format!("{program} {rest}"), Path::new("/h"));
        for rest in ["remember 'Costs $5; `x`' --global", "forget \"It's old\"", "--home /h remember two words"] {
            assert!(counts(rest), "{rest}");
        }
        for rest in [
            "remember \"$(cat key)\"",
            "remember a; rm b",
            "remember a\nrm b",
            "remember a > b",
            "remember *",
            "remember 'open",
            "remember a --home /other",
            "remember a --soul kit",
            "rm soul://ada/a.md",
        ] {
            assert!(!counts(rest), "{rest}");
        }
        assert!(!only_saves_a_memory("./soulfs remember a", Path::new("/h")));
        assert!(!only_saves_a_memory("/bin/echo remember a", Path::new("/h")));
    }
}
