//! The digests by which a script's run is known again. Homes keep them, so what they hash must never change.

use serde_json::json;
use soulfs_script::{Job, Language};
use soulfs_vault::Revision;

use crate::mounts::Workspace;

/// A digest of all that makes this very run: the script, what it is given, and what it sees.
pub fn fingerprint(workspace: &Workspace, job: &Job<'_>) -> String {
    let folders: Vec<_> = workspace.folders.iter().map(|folder| (&folder.what, folder.read_only)).collect();
    let vaults: Vec<_> = workspace.vaults.iter().map(|vault| (vault.what.as_str(), vault.read_only)).collect();
    let parts = json!([language(job), job.source, digest(job.input), job.args, job.store, folders, vaults]);
    digest(parts.to_string())
}

/// The name of the file that holds the receipt of the request `id` on these mounts.
pub(crate) fn receipt_name(workspace: &Workspace, id: &str) -> String {
    digest(json!([id, mount_names(workspace)]).to_string())
}

/// The same two as soulfs 0.1.0 made them, to know its receipts. It hashed what `Debug` printed, so that text is
/// spelled out here as far as it came from our own types. Nothing new is stored under these.
pub(crate) mod format_1 {
    use super::{Job, Revision, Workspace, digest, language, mount_names};

    pub(crate) fn fingerprint(workspace: &Workspace, job: &Job<'_>) -> String {
        let [source, input] = [job.source.as_bytes(), job.input].map(|bytes| Revision::of(bytes).digest());
        let folders = list(workspace.folders.iter().map(|it| (format!("{:?}", it.what), it.read_only)));
        let vaults = list(workspace.vaults.iter().map(|it| (format!("VaultName(\"{}\")", it.what), it.read_only)));
        digest(format!(
            "({}, {source:?}, {input:?}, {:?}, {:?}, [{folders}], [{vaults}])",
            language(job),
            job.args,
            job.store
        ))
    }

    pub(crate) fn receipt_name(workspace: &Workspace, id: &str) -> String {
        digest(format!("{id:?} {:?}", mount_names(workspace)))
    }

    fn list(mounts: impl Iterator<Item = (String, bool)>) -> String {
        let spelled = mounts.map(|(what, read_only)| format!("MountSpec {{ what: {what}, read_only: {read_only} }}"));
        spelled.collect::<Vec<_>>().join(", ")
    }
}

fn language(job: &Job<'_>) -> &'static str {
    match job.language {
        Language::Lua => "Lua",
        Language::Shell => "Shell",
    }
}

/// The mounted folders and vaults, sorted.
fn mount_names(workspace: &Workspace) -> Vec<&str> {
    let mut names: Vec<_> = workspace.folders.iter().map(|folder| folder.what.as_str()).collect();
    names.extend(workspace.vaults.iter().map(|vault| vault.what.as_str()));
    names.sort_unstable();
    names
}

fn digest(bytes: impl AsRef<[u8]>) -> String {
    Revision::of(bytes.as_ref()).to_string()
}
