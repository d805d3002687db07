//! What a token may do.

use serde::{Deserialize, Serialize};
use soulfs_vault::VaultName;
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::act::{ActTarget, Need};

/// What a token may do. Whoever may write a vault may read it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rights {
    /// Everything, in every vault.
    pub all: bool,
    /// The vaults to read.
    pub read: Vec<String>,
    /// The vaults to write.
    pub write: Vec<String>,
}

impl Rights {
    /// Whether these rights let one know of `vault`, and read it.
    pub fn may_read(&self, vault: &VaultName) -> bool {
        self.may_write(vault) || self.read.iter().any(|name| name == vault.as_str())
    }

    /// Whether they let one make `vault`, and change it.
    pub fn may_write(&self, vault: &VaultName) -> bool {
        self.all || self.write.iter().any(|name| name == vault.as_str())
    }

    /// Refuses what the token named `token` may not do. It judges by the vault's name alone, so that the refusal is the
    /// same whether or not the vault exists.
    pub(crate) fn authorize(&self, token: &str, Need { act, subject }: Need<'_>) -> Result<()> {
        let vault = match subject {
            ActTarget::Store if self.all => return Ok(()),
            ActTarget::Store => {
                return Err(out_of_scope(format!("the token {token} does not have full rights"), "--all"));
            }
            ActTarget::Soul(soul) if VaultName::guest(soul.as_str()).is_ok_and(|it| self.may_read(&it)) => {
                return Ok(());
            }
            ActTarget::Soul(vault) | ActTarget::Vault(vault) => vault,
            ActTarget::Note(id) => id.vault(),
        };
        let (verb, is_allowed) =
            if act.is_change() { ("write", self.may_write(vault)) } else { ("read", self.may_read(vault)) };
        if is_allowed {
            Ok(())
        } else {
            Err(out_of_scope(format!("the token {token} may not {verb} {vault}"), &format!("--{verb} VAULT")))
        }
    }
}

fn out_of_scope(message: String, option: &str) -> Error {
    let hint = format!("make one that may on the server, with `soulfs token create NAME {option}`");
    Error::new(ErrorCode::Unauthorized, message, hint).with("cause", "scope")
}
