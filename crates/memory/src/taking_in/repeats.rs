//! Keeping out of an identity the texts that its harness loads by itself.

use std::path::Path;

use soulfs_harness::{Harness, OwnFile};
use soulfs_vault::{Identity, NoteId};
use soulfs_vfs::decode_text;

use super::belongings::Belongings;
use super::taking::lacking_lines;

/// Takes out of `identity` each note whose text its harness loads anyway in a conversation that starts in `folder`, and
/// gives their ids.
pub fn leave_out_repeats(identity: &mut Identity, folder: &Path) -> Vec<NoteId> {
    let Some(harness) = identity.harness.as_deref().and_then(Harness::named) else { return Vec::new() };
    let mut own = Belongings::none_of(harness);
    if let Some(settings) = harness.settings_folder() {
        own.add_instructions(settings);
    }
    let loaded = own.instructions.iter().filter(|note| note.always_loads());
    let mut texts: Vec<_> = loaded.filter_map(|note| decode_text(&note.bytes).ok().map(|text| plain(&text))).collect();
    // Of a project's imports, a harness may load only those that the person has agreed to.
    let mut of_project = Belongings::none_of(harness);
    if let Some(path) = harness.own_project_file(folder) {
        of_project.add_with_imports(folder, OwnFile { path, always_loads: true }, 0);
    }
    let is_inside = |source: &Path| source.strip_prefix(folder).is_ok_and(|rest| !rest.iter().any(|name| name == ".."));
    let inside = of_project.instructions.iter().filter(|note| is_inside(&note.source));
    texts.extend(inside.filter_map(|note| decode_text(&note.bytes).ok().map(|text| plain(&text))));
    if texts.is_empty() {
        return Vec::new();
    }
    // Of a copy that has been edited here, the harness lacks only the new lines.
    for note in own.instructions.iter().filter(|note| note.always_loads()) {
        let Some(copy) = identity.documents.iter_mut().find(|document| document.id.path() == note.path) else {
            continue;
        };
        let lines: Vec<_> = copy.text.lines().map(str::to_owned).collect();
        let own_text = decode_text(&note.bytes).unwrap_or_default();
        copy.text = lacking_lines(&own_text, &lines).unwrap_or_else(|| own_text.into_owned());
    }
    identity
        .documents
        .extract_if(.., |document| texts.contains(&plain(&document.text)))
        .map(|document| document.id)
        .collect()
}

/// `text` without what an editor may add to it.
fn plain(text: &str) -> String {
    text.trim().replace("\r\n", "\n")
}
