//! Finding the credentials that are already stored.

use std::collections::BTreeMap;

use soulfs_vault::{Stored, Vault, credentials_in};
use soulfs_vfs::{Result, decode_text};

/// A line for each credential in a note, or in its history. None repeats the credential.
pub(crate) fn stored_credentials(vault: &Vault) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for name in vault.vaults()? {
        // By path and credential: its kind, and its line if the note has it now.
        let mut found = BTreeMap::<(String, String), (&str, Option<usize>)>::new();
        vault.for_each_stored(&name, |stored| {
            let Stored::Revision { path, bytes, is_current } = stored else { return };
            let text = decode_text(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes));
            for credential in credentials_in(&text) {
                let key = (path.to_owned(), credential.text.to_owned());
                let (_, line) = found.entry(key).or_insert((credential.kind, None));
                *line = line.or(is_current.then_some(credential.line));
            }
        })?;
        lines.extend(found.into_iter().map(|((path, _), (kind, line))| match line {
            Some(line) => format!("soul://{name}/{path}, line {line}: {kind}"),
            None => format!("soul://{name}/{path}, in its history: {kind}"),
        }));
    }
    Ok(lines)
}
