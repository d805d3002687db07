//! What a tool's arguments say that it will do to host files. A script's effects are known only once it has run.

use serde_json::{Map, Value};
use soulfs_door::gate::{EffectKind, FileEffect};
use soulfs_door::vfs::Access;
use soulfs_door::{Namespace, effect_on};

/// One path of a call: as it was typed, what is done to it, and whether that is done to a link itself.
pub(super) struct Target(String, EffectKind, bool);

pub(super) fn targets_of(tool: &str, arguments: &Map<String, Value>) -> Vec<Target> {
    let is_set = |name: &str| arguments.get(name) == Some(&Value::Bool(true));
    let named: &[(&str, EffectKind, bool)] = match tool {
        "write_file" => &[("path", EffectKind::Replaces, false)],
        "edit_file" | "append_file" | "create_directory" => &[("path", EffectKind::Edits, false)],
        "move_file" => &[("source", EffectKind::Moves, true), ("destination", EffectKind::Moves, true)],
        "delete_file" if is_set("recursive") => &[("path", EffectKind::Discards, true)],
        "delete_file" => &[("path", EffectKind::Replaces, true)],
        _ => &[],
    };
    let target = |(name, kind, is_entry): &(&str, _, _)| {
        Some(Target(arguments.get(*name)?.as_str()?.to_owned(), *kind, *is_entry))
    };
    named.iter().filter_map(target).filter(|Target(path, ..)| !path.starts_with("soul://")).collect()
}

pub(super) fn effects_of(targets: &[Target], namespace: &Namespace, access: &Access) -> Vec<FileEffect> {
    let effect =
        |Target(typed, kind, is_entry): &Target| effect_on(access, &namespace.absolute(typed).ok()?, *kind, *is_entry);
    targets.iter().filter_map(effect).collect()
}
