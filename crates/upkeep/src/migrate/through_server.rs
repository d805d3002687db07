//! What an identity could lose on its way to or from a server, which has its own record and shows only a token's vaults.

use soulfs_home::Home;
use soulfs_home::files::listing;
use soulfs_vault::IdentityRequest;
use soulfs_vault::storage::Storage;
use soulfs_vfs::Result;

/// Fails if `source` hides the doctrine, which a token inherits without being able to copy it.
pub(super) fn check_doctrine_comes_along(home: &Home, source: &dyn Storage) -> Result<()> {
    let found = source.snapshot()?.has_vault(home.vault().doctrine());
    found.map(drop).map_err(|error| error.about("the doctrine cannot be copied"))
}

/// The roots by which bundles rewrite old paths now. `None` if no soul loads.
pub(super) fn roots_in_force(home: &Home) -> Option<Vec<String>> {
    let request = IdentityRequest::of_soul(home.vault().souls().ok()?.pop()?);
    let identity = home.vault().load_identity(&request).ok()?;
    Some(home.generation().ok()?.record.old_roots(&identity).into_spellings())
}

/// Warns of those roots from `before` the migration that are no longer in force.
pub(super) fn warn_of_lost_roots(home: &Home, mut before: Vec<String>) {
    let now = if before.is_empty() { None } else { roots_in_force(home) };
    let Some(now) = now else { return };
    before.retain(|root| !now.contains(root));
    if !before.is_empty() {
        home.options().warnings.warn(&format!(
            "bundles no longer rewrite paths under these; add them to `legacy_roots` where the store is now:{}",
            listing(&before)
        ));
    }
}
