//! What an identity could lose on its way to or from a server, which has its own record and shows only a token's vaults.

use soulfs_vault::IdentityRequest;
use soulfs_vault::storage::Storage;
use soulfs_vfs::Result;

use crate::Door;
use crate::files::listing;

impl Door {
    /// A token inherits the doctrine without being able to copy it.
    pub(super) fn check_doctrine_comes_along(&self, source: &dyn Storage) -> Result<()> {
        let found = source.snapshot()?.has_vault(self.vault().doctrine());
        found.map(drop).map_err(|error| error.about("the doctrine cannot be copied"))
    }

    /// The roots by which bundles rewrite old paths now. `None` if no soul loads.
    pub(super) fn roots_in_force(&self) -> Option<Vec<String>> {
        let mut request = IdentityRequest::default();
        request.soul = Some(self.vault().souls().ok()?.pop()?);
        self.with_old_roots(self.vault().load_identity(&request).ok()?).ok()?.old_roots
    }

    pub(super) fn warn_of_lost_roots(&self, mut before: Vec<String>) {
        let Some(now) = self.roots_in_force() else { return };
        before.retain(|root| !now.contains(root));
        if !before.is_empty() {
            self.options.warnings.warn(&format!(
                "bundles no longer rewrite paths under these; add them to `legacy_roots` where the store is now:{}",
                listing(&before)
            ));
        }
    }
}
