//! Browsing and reading notes.

use serde_json::{Value, json};
use soulfs_door::operations::{FindSpelling, ListFolder, ListVaults, Names};
use soulfs_door::{Capability, Result, VaultName};
use soulfs_harness::Harness;

use super::ask::Ask;
use super::markdown;
use super::retype::as_typed;

/// The page sorts these as people would, so most folders come whole.
const FOLDER_PAGE: usize = 999;

pub(super) fn overview(ask: &Ask<'_>) -> Result<Value> {
    let vault = |name: &VaultName| {
        let is_doctrine = name == ask.vault.doctrine();
        let wanted = format!("{}.md", if is_doctrine { "instructions" } else { name.slug() });
        // Only a place to start, so the lack of an offline copy is no failure.
        let spelling = ask.run(FindSpelling { vault: name.clone(), name: wanted }).ok();
        let path = spelling.and_then(|spelling| spelling.path).filter(|path| !path.contains('/'));
        let front = path.and_then(|path| name.note(&path).ok());
        json!({ "name": name, "front": front, "is_doctrine": is_doctrine })
    };
    Ok(json!({
        "vaults": ask.run(ListVaults {})?.vaults.iter().map(vault).collect::<Vec<_>>(),
        "has_history": ask.vault.capabilities().has(Capability::DurableHistory),
        "store": ask.door.store()?.kind.as_str(),
        "owner": ask.owner.name,
        "harnesses": Harness::ALL.map(|harness| harness.name),
    }))
}

pub(super) fn folder(ask: &Ask<'_>) -> Result<Value> {
    let [path, after] = ["folder", "after"].map(|name| ask.optional(name).unwrap_or_default().to_owned());
    let Names { mut names } =
        ask.run(ListFolder { vault: ask.parsed("vault")?, path, after, count: Some(FOLDER_PAGE + 1) })?;
    let more = names.len() > FOLDER_PAGE;
    names.truncate(FOLDER_PAGE);
    Ok(json!({ "names": names, "more": more }))
}

/// Only the revision, if it is the one that the page `has`.
pub(super) fn note(ask: &Ask<'_>) -> Result<Value> {
    let note = ask.read(&ask.parsed("id")?)?;
    let revision = note.revision.to_string();
    if ask.optional("has") == Some(&revision) {
        return Ok(json!({ "revision": revision }));
    }
    let text = match note.text() {
        Ok(text) => as_typed(&text),
        // It can still be deleted, and has a history.
        Err(_) => return Ok(json!({ "revision": revision, "size": note.bytes.len(), "page": null, "text": null })),
    };
    let page = markdown::render_alone(&note.id, &text);
    Ok(json!({ "revision": revision, "size": note.bytes.len(), "page": page, "text": text }))
}
