//! Matching a field's globs against the disk.

use std::fs;
use std::path::Path;

use soulfs_rules::{Case, Pattern, Text};

use super::arg::{Arg, UNKNOWN};
use super::expand::{active, unescaped};
use super::world::World;
use super::{Analysis, MAX_GLOB_ENTRIES};
use crate::intent::{Access, Reach};

/// Set by `shopt -s dotglob`. No real variable has this name.
pub(super) const DOTGLOB: &str = "-dotglob";

fn is_glob(field: &str) -> bool {
    active(field).any(|(at, c)| matches!(c, '*' | '?' | '(') || (c == '[' && field[at..].contains(']')))
}

impl Analysis {
    /// The fields with their globs matched. A glob that matches nothing stays as it is.
    pub(super) fn globbed(&mut self, fields: &[String], world: &World) -> Vec<Arg> {
        let mut args = Vec::new();
        for field in fields {
            let is_plain = !is_glob(field) || field.contains(UNKNOWN) || field.contains("://");
            let matches = if is_plain { Vec::new() } else { self.matches(field, world) };
            match &matches[..] {
                [] => args.push(Arg::new(unescaped(field))),
                _ => args.extend(matches.into_iter().map(Arg::new)),
            }
        }
        args
    }

    fn matches(&mut self, glob: &str, world: &World) -> Vec<String> {
        // Each is empty, or ends in a slash, until the last segment.
        let (mut found, mut segments) = (vec![String::new()], glob.split('/').peekable());
        while let Some(segment) = segments.next() {
            let ending = if segments.peek().is_some() { "/" } else { "" };
            if !is_glob(segment) {
                found.iter_mut().for_each(|path| path.extend([&unescaped(segment), ending]));
                continue;
            }
            // What this grammar lacks, such as `!(a)` and `[[:alpha:]]`, is taken to match every name.
            let is_plain = !segment.contains("[:") && !active(segment).any(|(_, c)| c == '(');
            let pattern = Pattern::glob("", segment, Case::Exact).ok().filter(|_| is_plain);
            let sees_hidden = segment.starts_with('.') || world.get(DOTGLOB).is_some();
            // In zsh, and with `globstar`, `**` goes to any depth.
            let (is_deep, mut folders) = (segment == "**", std::mem::take(&mut found));
            found.extend(folders.iter().filter(|_| is_deep && !ending.is_empty()).cloned());
            while let Some(folder) = folders.pop() {
                let before = found.len();
                for entry in fs::read_dir(world.absolute(&folder)).into_iter().flatten().flatten() {
                    let name = entry.file_name().to_string_lossy().into_owned();
                    self.glob_entries += 1;
                    if !self.spend(usize::from(self.glob_entries > MAX_GLOB_ENTRIES)) {
                        return found;
                    }
                    let is_seen = sees_hidden || !name.starts_with('.');
                    if is_seen && pattern.as_ref().is_none_or(|it| it.matches(&Text::new(&name))) {
                        found.push(format!("{folder}{name}{ending}"));
                        self.fuel += 4 * usize::from(self.glob_entries <= MAX_GLOB_ENTRIES);
                        if is_deep && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                            folders.push(format!("{folder}{name}/"));
                        }
                    }
                }
                // Even `echo` then shows what the folder holds.
                if found.len() > before {
                    self.touch(world, &folder, Access::Near, Reach::Itself);
                    self.globbed_folders.push(folder);
                }
            }
        }
        found.retain(|path| Path::new(&world.absolute(path)).symlink_metadata().is_ok());
        found.sort_unstable();
        found
    }
}
