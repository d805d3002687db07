//! The files that a patch in Codex's format touches.

use crate::effects::EffectKind;
use crate::intent::Access;

/// `None` if it names no file, and so is not such a patch.
pub(crate) fn files(patch: &str) -> Option<Vec<(&str, Access, EffectKind)>> {
    let (mut files, mut updated) = (Vec::new(), None);
    // Codex takes an indented header too. Within an update, one space marks a line of context.
    for line in patch.lines() {
        let is_context = updated.is_some() && line.starts_with(" *");
        let header = line.trim().strip_prefix("*** ").and_then(|header| header.split_once(':'));
        let Some((kind, path)) = header.map(|(kind, path)| (kind, path.trim())).filter(|_| !is_context) else {
            continue;
        };
        match kind {
            "Add File" => files.push((path, Access::Write, EffectKind::Replaces)),
            "Delete File" => files.push((path, Access::Remove, EffectKind::Replaces)),
            "Update File" => files.extend([Access::Write, Access::Read].map(|it| (path, it, EffectKind::Edits))),
            "Move to" => {
                files.extend(updated.map(|from| (from, Access::Remove, EffectKind::Moves)));
                files.push((path, Access::Write, EffectKind::Replaces));
            }
            _ => continue,
        }
        updated = matches!(kind, "Update File" | "Move to").then_some(path);
    }
    (!files.is_empty()).then_some(files)
}
