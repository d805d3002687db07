//! The namespace of a server's client: the vaults that its token may read, and nothing of the server's machine.

use soulfs_home::{Home, Token};
use soulfs_vault::VaultName;
use soulfs_vfs::Result;

use crate::mounts::{MountSpec, NamespaceOptions, TokenScope, Workspace};

impl Workspace {
    /// Mounts each vault that `token` may read, its soul's first, and read-only unless the token may write it.
    #[doc(hidden)]
    pub fn for_token(home: &Home, token: &Token, scope: TokenScope) -> Result<Self> {
        let home = home.narrowed_to(&token.name, token.rights.clone());
        let soul = match &scope.soul {
            Some(named) => Some(home.vault().find_soul(Some(named))?),
            None => only_soul(&home, token)?,
        };
        let mut names = home.vault().vaults()?;
        names.sort_by_key(|name| Some(name) != soul.as_ref());
        let mount = |name: VaultName| MountSpec { read_only: !token.rights.may_write(&name), what: name };
        let vaults = names.into_iter().map(mount).collect();
        let options = NamespaceOptions { soul: soul.clone(), ..NamespaceOptions::default() };
        let mut namespace = Self::unmounted(home.dir(), home.options(), options, Some(home.clone()), vaults)?;
        namespace.token_scope = Some(TokenScope { soul, ..scope });
        namespace.mount(&[])?;
        Ok(namespace)
    }

    /// The soul and the project of a server's client, if this is the namespace of one.
    #[doc(hidden)]
    pub fn token_scope(&self) -> Option<&TokenScope> {
        self.token_scope.as_ref()
    }
}

fn only_soul(home: &Home, token: &Token) -> Result<Option<VaultName>> {
    let mut souls = home.vault().souls()?;
    if souls.len() > 1 {
        souls.retain(|soul| token.rights.may_write(soul));
    }
    Ok(if souls.len() == 1 { souls.pop() } else { None })
}
