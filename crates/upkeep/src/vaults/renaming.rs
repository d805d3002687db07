//! Renaming a vault, and everything that names it: its identity note, ids in notes, rules and tokens.

use std::fs;
use std::path::Path;

use soulfs_gate::{PROJECT_POLICY, USER_POLICY};
use soulfs_home::{Home, Keyring, copies, files};
use soulfs_operations::{AlterVault, AlterationBody, Altered};
use soulfs_vault::storage::Rewrite;
use soulfs_vault::{Change, NoteId, RemovedVault, Request, Vault, VaultName};
use soulfs_vfs::{Encoding, Error, ErrorCode, Result, decode_text};

use super::{check_can_go, check_is_free, described, rewrite};
use crate::import::forget_imports;
use crate::unfinished::Unfinished;

pub(super) fn rename(home: &Home, request: &Request, body: &AlterationBody, to: &VaultName) -> Result<Altered> {
    let (from, server) = (&body.vault, home.vault().remote());
    let unfinished = Unfinished::of(home.dir(), &format!("vault rename {from} {to}"));
    let vaults = home.vault().vaults()?;
    let is_renamed = unfinished.is_set() && vaults.contains(to) && !vaults.contains(from);
    check_project_policies(home.dir(), from, to)?;
    let mut altered = match &server {
        Some(_) if is_renamed => described(home, to)?,
        Some(server) => server.send(&AlterVault { body: AlterationBody { dry_run: true, ..body.clone() } })?,
        None if is_renamed => described(home, to)?,
        None => check(home, from, to).and_then(|()| described(home, from))?,
    };
    if body.dry_run {
        return Ok(altered);
    }
    unfinished.set()?;
    match &server {
        _ if is_renamed => {}
        Some(server) => altered = server.send(&AlterVault { body: body.clone() })?,
        None => rewrite(home, Rewrite::Rename { from, to })?,
    }
    // First, since the notes that a rule hides are open to agents until it has their new ids.
    mend_policy(home.dir(), from, to)?;
    if server.is_none() {
        mend_tokens(home, from, to)?;
        altered.mended = mend_ids(home.vault(), request, from, to)?;
        home.vault().rename_identity(request, from, to)?;
    }
    forget_imports(home.dir(), from, Some(to))?;
    copies::drop_all(home.dir())?;
    unfinished.clear().map(|()| altered)
}

fn check(home: &Home, from: &VaultName, to: &VaultName) -> Result<()> {
    check_can_go(home, from)?;
    check_is_free(home, to, "choose another name, or remove that vault first")?;
    if RemovedVault::stored_as(to).is_some() {
        return Err(Error::new(
            ErrorCode::InvalidNoteId,
            format!("{to} is named as a removed vault is"),
            "choose another name",
        ));
    }
    home.vault().check_soul_name(to)?;
    let identity = format!("{}.md", to.slug());
    match home.vault().stored_spelling(from, &identity)? {
        Some(path) if from.slug() != to.slug() => {
            let message = format!("soul://{from}/{path} has the name that the identity note of {to} would have");
            Err(Error::new(ErrorCode::AlreadyExists, message, "move that note first, or choose another name"))
        }
        _ => Ok(()),
    }
}

/// `text` with the ids of the vault `from` as those of `to`, if it has any.
fn with_new_ids(text: &str, from: &VaultName, to: &VaultName) -> Option<String> {
    let old = format!("soul://{from}");
    let (mut result, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(&old) {
        // A full stop ends the name where it ends a sentence.
        let rest = &text[at + old.len()..];
        let goes_on = rest.trim_start_matches('.').starts_with(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
        if !goes_on {
            result += &format!("{}soul://{to}", &text[done..at]);
            done = at + old.len();
        }
    }
    (done > 0).then(|| result + &text[done..])
}

/// The same for a file's bytes, which keep their encoding.
fn bytes_with_new_ids(bytes: &[u8], from: &VaultName, to: &VaultName) -> Option<Vec<u8>> {
    Some(Encoding::of(bytes).encode(&with_new_ids(&decode_text(bytes).ok()?, from, to)?))
}

/// A project's policy lies in its repository, so it is the owner's to change.
fn check_project_policies(home: &Path, from: &VaultName, to: &VaultName) -> Result<()> {
    let roots = soulfs_changes::projects(home).into_iter().map(|project| project.root);
    for file in roots.chain(std::env::current_dir()).map(|root| root.join(PROJECT_POLICY)) {
        let policy = fs::read(&file).unwrap_or_default();
        let names = |vault| bytes_with_new_ids(&policy, vault, vault).is_some();
        if names(from) && !names(to) && file != home.join(USER_POLICY) {
            let message = format!("{} has rules for soul://{from}, which would no longer hold", file.display());
            return Err(Error::new(ErrorCode::InvalidConfig, message, format!("add the same for soul://{to} first")));
        }
    }
    Ok(())
}

fn mend_policy(home: &Path, from: &VaultName, to: &VaultName) -> Result<()> {
    // It may be a link into the user's dotfiles.
    let Ok(file) = home.join(USER_POLICY).canonicalize() else { return Ok(()) };
    let mended = files::read(&file)?.and_then(|policy| bytes_with_new_ids(&policy, from, to));
    mended.map_or(Ok(()), |policy| files::write(&file, policy))
}

fn mend_tokens(home: &Home, from: &VaultName, to: &VaultName) -> Result<()> {
    let generation = home.generation()?;
    let keyring = Keyring { home: home.dir(), store: &generation.store };
    let (mut tokens, mut is_changed) = (keyring.list()?, false);
    let rights = tokens.iter_mut().flat_map(|token| token.rights.read.iter_mut().chain(&mut token.rights.write));
    for vault in rights.filter(|vault| *vault == from.as_str()) {
        *vault = to.to_string();
        is_changed = true;
    }
    if is_changed { keyring.replace_with(tokens) } else { Ok(()) }
}

/// Gives the notes that it has changed.
fn mend_ids(vault: &Vault, request: &Request, from: &VaultName, to: &VaultName) -> Result<Vec<NoteId>> {
    let mut mended = Vec::new();
    for name in vault.vaults()? {
        let mut changes = Vec::new();
        vault.for_each_note(&name, |note| {
            if let Some(bytes) = bytes_with_new_ids(&note.bytes, from, to) {
                changes.push(Change::put(note.id.clone(), bytes).expecting(note.revision));
                mended.push(note.id);
            }
            Ok(())
        })?;
        for change in changes {
            vault.write_batch(&request.new_part(&format!("the vault is now called {to}"))?, &[change])?;
        }
    }
    Ok(mended)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_ids_of_that_very_vault_change() {
        let [from, to] = ["ada", "kit"].map(|name| name.parse().unwrap());
        let mended = |text| with_new_ids(text, &from, &to);
        assert_eq!(
            mended("[a](soul://ada/a.md) 'soul://ada' soul://ada.").unwrap(),
            "[a](soul://kit/a.md) 'soul://kit' soul://kit."
        );
        assert_eq!(mended("soul://adam/a.md soul://ada-2/a.md soul://ada.old/a.md soul://guest-souls/ada/a.md"), None);
    }
}
