//! `--include`, `--exclude` and their kin.

use bstr::ByteSlice;

use super::TROUBLE;
use crate::interpreter::Shell;
use crate::options::Args;
use crate::pattern::Pattern;
use crate::stop::{Result, failed};

/// Which files and folders are left out.
pub(super) struct NameFilter {
    files: Vec<NameRule>,
    folders: Vec<NameRule>,
}

struct NameRule {
    pattern: Pattern,
    excludes: bool,
}

impl NameFilter {
    pub(super) fn new(shell: &mut Shell, args: &Args) -> Result<Self> {
        let mut filter = Self { files: Vec::new(), folders: Vec::new() };
        let rule = |glob: &[u8], excludes| Pattern::new(glob).map(|pattern| NameRule { pattern, excludes });
        for given in &args.options {
            let Some(value) = &given.value else { continue };
            match given.name {
                "--include" => filter.files.push(rule(value, false)?),
                "--exclude" => filter.files.push(rule(value, true)?),
                "--exclude-dir" => filter.folders.push(rule(value.trim_end_with(|it| it == '/'), true)?),
                "--exclude-from" => {
                    let text = shell.read_input(value).map_err(|error| failed(TROUBLE, format!("{value}: {error}")))?;
                    for line in text.lines().map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty()) {
                        filter.files.push(rule(line, true)?);
                    }
                }
                _ => {}
            }
        }
        Ok(filter)
    }

    /// Whether an entry that was found in a folder is left out.
    pub(super) fn skips_entry(&self, name: &[u8], is_folder: bool) -> bool {
        self.skips(is_folder, |pattern| pattern.matches(name))
    }

    /// Whether an operand is left out. A pattern may match all of it, or all that follows one of its slashes.
    pub(super) fn skips_operand(&self, operand: &[u8], is_folder: bool) -> bool {
        let tails = || operand.find_iter("/").map(|slash| &operand[slash + 1..]).filter(|it| !it.starts_with(b"/"));
        self.skips(is_folder, |pattern| pattern.matches(operand) || tails().any(|tail| pattern.matches(tail)))
    }

    /// The last rule that matches decides. If none does, the opposite of the first rule holds.
    fn skips(&self, is_folder: bool, matches: impl Fn(&Pattern) -> bool) -> bool {
        let rules = if is_folder { &self.folders } else { &self.files };
        match rules.iter().rfind(|rule| matches(&rule.pattern)) {
            Some(rule) => rule.excludes,
            None => rules.first().is_some_and(|first| !first.excludes),
        }
    }
}
