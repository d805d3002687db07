//! How far a command goes below its operands, and what its options leave out.
//!
//! A filter leaves out only what the command surely does. An option that is not understood lets everything through.

use super::arg::{Arg, Stream, UNKNOWN};
use super::regex::sure_word;
use super::sorting::Sorted;
use super::table::{Role, Trait};
use super::world::World;
use crate::intent::{Filter, Reach};
use crate::place::file_name;

impl Sorted<'_> {
    /// How far the command goes from one of its operands.
    pub(super) fn reach(&self, arg: &Arg, role: Role, world: &World) -> Reach {
        let is_deep = self.has(Trait::Deep) || role == Role::Move;
        let filter = match &arg.below {
            Some(listed) => {
                let mut inside = self.filter("", world);
                if !is_deep {
                    inside.max_depth.get_or_insert(1);
                }
                let inside = (is_deep || role == Role::List).then(|| Box::new(inside));
                Filter { inside, keeps_contents: self.has(Trait::Modes), ..listed.clone() }
            }
            None if is_deep => self.filter(&arg.text, world),
            None => return Reach::Itself,
        };
        let sees_only_names = matches!(role, Role::Look | Role::Name) || self.has(Trait::Names);
        if sees_only_names && !self.has(Trait::Edits) {
            Reach::Names(Box::new(filter))
        } else {
            Reach::Files(Box::new(filter))
        }
    }

    /// The files whose names it prints.
    pub(super) fn listed(&self, world: &World) -> Stream {
        let is_by_content = self.has(Trait::Matches) && !self.has(Trait::Inverts) && !self.has(Trait::Given);
        let pattern = self.operands.first().filter(|_| is_by_content);
        let holding = pattern.and_then(|(_, pattern)| sure_word(&pattern.text));
        let list = |(role, start): &(Role, Arg)| {
            // Given a file, `ls` prints just its name.
            if *role == Role::List && std::path::Path::new(&world.absolute(&start.text)).is_file() {
                return Arg::new(world.absolute(&start.text));
            }
            let mut filter = self.filter(&start.text, world);
            if !self.has(Trait::Deep) {
                filter.max_depth.get_or_insert(1);
            }
            filter.holding = holding.map(str::to_owned);
            filter.skips_folders = *role != Role::List;
            filter.skips_start = !self.has(Trait::Shallow);
            Arg { text: world.absolute(&start.text), below: Some(filter) }
        };
        Stream::Names(self.operands.iter().filter(|(role, _)| *role != Role::Text).map(list).collect())
    }

    /// For the operand that is typed as `start`.
    pub(super) fn filter(&self, start: &str, world: &World) -> Filter {
        let known = |role| Some(self.values_of(role).collect::<Vec<_>>()).filter(|it| !it.concat().contains(UNKNOWN));
        let depth = self.values_of(Role::Depth).last().and_then(|depth| depth.parse().ok());
        let mut filter = Filter {
            only_names: known(Role::Only).unwrap_or_default(),
            globs: known(Role::Glob).unwrap_or_default(),
            types: known(Role::Type).unwrap_or_default(),
            skips_hidden: self.has(Trait::NoHidden) && !self.has(Trait::Hidden),
            skips_ignored: self.has(Trait::NoIgnored) && !self.has(Trait::Ignored),
            skips_tracked: self.has(Trait::Untracked),
            follows_links: self.has(Trait::Follows),
            max_depth: if self.has(Trait::Shallow) { Some(0) } else { depth },
            keeps_contents: self.has(Trait::Modes),
            ..Filter::default()
        };
        for extension in known(Role::Extension).unwrap_or_default() {
            filter.only_names.push(format!("*.{}", extension.trim_start_matches('.')));
        }
        let is_by_name = self.has(Trait::ByName) && !self.has(Trait::Unfiltered) && filter.only_names.is_empty();
        if let Some((Role::Text, pattern)) = self.operands.first().filter(|_| is_by_name) {
            filter.only_names.extend(sure_word(&pattern.text).map(|word| format!("*{word}*")));
        }
        // With GNU grep, a file that no option matches is read unless the first of them is `--include`.
        let first_by_name = self.values.iter().find(|(role, _)| matches!(role, Role::Only | Role::Skip));
        if first_by_name.is_some_and(|(role, _)| *role == Role::Skip) {
            filter.only_names.clear();
        }
        if !filter.globs.is_empty() && !world.cwd.contains(UNKNOWN) {
            filter.runs_in = Some(world.cwd.clone());
        }
        if !self.has(Trait::Unfiltered) {
            self.leave_out(start, &mut filter);
        }
        filter
    }

    fn leave_out(&self, start: &str, filter: &mut Filter) {
        let values = if self.has(Trait::InOrder) { &self.values[..self.leading_values] } else { &self.values[..] };
        for (role, Arg { text: pattern, .. }) in values {
            match role {
                // A later `--include` may bring back what an `--exclude` left out.
                Role::Only => filter.skip_names.clear(),
                Role::Skip if self.has(Trait::Untracked) => {
                    let sign = if self.has(Trait::Inverts) { "!" } else { "" };
                    let Some(line) = pattern.strip_prefix(sign) else { continue };
                    filter.skip_names.push(line.to_owned());
                    filter.skip_folders.push(line.trim_end_matches('/').to_owned());
                }
                Role::Skip => filter.skip_names.push(pattern.clone()),
                Role::SkipFolder => filter.skip_folders.push(pattern.trim_end_matches('/').to_owned()),
                Role::SkipName => filter.skip_name(pattern),
                Role::SkipNames => pattern.split('|').for_each(|name| filter.skip_name(name)),
                Role::SkipPath => {
                    // zip stores a name without its leading `./`.
                    filter.typed_start = if start == "." { "" } else { start.trim_start_matches("./") }.to_owned();
                    filter.skip_path(pattern.trim_start_matches("./"));
                }
                Role::Exclude if self.has(Trait::Contents) => exclude_as_rsync(pattern, start, filter),
                Role::Exclude => exclude_as_tar(pattern, start, filter),
                _ => {}
            }
        }
    }
}

/// The pattern may match any end of the path as it was typed. With a final slash it matches nothing.
fn exclude_as_tar(pattern: &str, start: &str, filter: &mut Filter) {
    if pattern.ends_with('/') {
        return;
    }
    let glob = if pattern.starts_with('/') { pattern.to_owned() } else { format!("**/{pattern}") };
    filter.typed_start = start.to_owned();
    filter.skip_file_paths.push(glob.clone());
    filter.skip_folder_paths.push(glob);
}

/// A path starts where the copy does, and so does a pattern with a leading slash. A final slash means a folder.
fn exclude_as_rsync(pattern: &str, start: &str, filter: &mut Filter) {
    let is_contents = start.ends_with('/') || matches!(file_name(start), "." | "..");
    filter.typed_start = if is_contents { "" } else { file_name(start) }.to_owned();
    let glob = pattern.strip_prefix('/').map_or_else(|| format!("**/{pattern}"), str::to_owned);
    filter.skip_folder_paths.push(glob.trim_end_matches('/').to_owned());
    if !glob.ends_with('/') {
        filter.skip_file_paths.push(glob);
    }
}
