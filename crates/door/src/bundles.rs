//! Bundles and cards of a home, and the files in `bundles/` that cards point to.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use soulfs_bundle::{Bundle, Card, CardPlace, OldRoots, Rendered};
use soulfs_host::{Privacy, Replacement};
use soulfs_vault::{Identity, IdentityRequest, Revision, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::Door;

const UNUSED_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// A longer path to the binary would not leave a card under its limit.
const PROGRAM_BYTES: usize = 300;

impl Door {
    /// The whole text of an identity.
    pub fn bundle(&self, request: &IdentityRequest) -> Result<Bundle> {
        self.bundle_of(&self.vault().load_identity(request)?)
    }

    /// [`bundle`](Self::bundle), for an identity that is already loaded.
    #[doc(hidden)]
    pub fn bundle_of(&self, identity: &Identity) -> Result<Bundle> {
        Ok(Rendered::new(identity, &self.old_roots_for(identity)?).into_bundle())
    }

    /// [`bundle`](Self::bundle), failing with `bundle_changed` unless it still has this digest.
    pub fn bundle_with_digest(&self, request: &IdentityRequest, digest: &str) -> Result<Bundle> {
        self.bundle_of_with_digest(&self.vault().load_identity(request)?, digest)
    }

    /// [`bundle_with_digest`](Self::bundle_with_digest), for an identity that is already loaded.
    #[doc(hidden)]
    pub fn bundle_of_with_digest(&self, identity: &Identity, digest: &str) -> Result<Bundle> {
        let bundle = self.bundle_of(identity)?;
        if bundle.digest.eq_ignore_ascii_case(digest) {
            return Ok(bundle);
        }
        let message = format!("the identity's digest is now {}, not {digest}", bundle.digest);
        let hint = format!("read it again from its first line, by the same command with --digest {}", bundle.digest);
        Err(Error::new(ErrorCode::BundleChanged, message, hint).with("digest", bundle.digest))
    }

    /// Saves an identity's bundle if it can, and gives the card that points to it.
    pub fn card(&self, request: &IdentityRequest) -> Result<Card> {
        self.card_of(&self.vault().load_identity(request)?)
    }

    /// [`card`](Self::card), for an identity that is already loaded.
    #[doc(hidden)]
    pub fn card_of(&self, identity: &Identity) -> Result<Card> {
        let bundle = Rendered::new(identity, &self.old_roots_for(identity)?);
        let bundles = self.dir().join("bundles");
        let file = self.bundle_file(identity.note.vault(), &bundle.digest);
        let place = match save(&file, &bundle) {
            Ok(()) => CardPlace::File(file.display().to_string()),
            Err(cause) => CardPlace::Unsaved(cause.to_string()),
        };
        if matches!(place, CardPlace::File(_)) {
            prune(&bundles, &file);
        }
        let program = self.options().program.as_deref().and_then(Path::to_str).filter(|it| it.len() <= PROGRAM_BYTES);
        let mut card =
            Card::render(identity, &bundle, place, program.unwrap_or("soulfs"), &self.dir().to_string_lossy());
        if !self.syncer()?.lasting_troubles().is_empty() {
            card.text += Card::SYNC_FAILS;
        }
        Ok(card)
    }

    /// The bundle of `soul` that a card with this digest has pointed to, while that file is there and whole.
    #[doc(hidden)]
    pub fn saved_bundle(&self, soul: &VaultName, digest: &str) -> Option<String> {
        let text = fs::read_to_string(self.bundle_file(soul, digest)).ok()?;
        (Revision::of(text.as_bytes()).short() == digest).then_some(text)
    }

    fn bundle_file(&self, soul: &VaultName, digest: &str) -> PathBuf {
        self.dir().join("bundles").join(soul.as_str()).join(format!("{digest}.md"))
    }

    fn old_roots_for(&self, identity: &Identity) -> Result<OldRoots> {
        Ok(self.generation()?.record.old_roots(identity))
    }
}

/// Not synced: a file is pointed at only after its bytes have been compared, so a torn one is just written again.
fn save(file: &Path, bundle: &Rendered<'_>) -> io::Result<()> {
    let could_match =
        fs::symlink_metadata(file).is_ok_and(|meta| meta.is_file() && meta.len() == bundle.bytes() as u64);
    if could_match && starts_with(file, bundle).unwrap_or(false) {
        let _ = File::open(file).and_then(|used| used.set_modified(SystemTime::now()));
        return Ok(());
    }
    // Private even where the home is a folder that was already there, and open to others.
    fs::DirBuilder::new().mode(0o700).recursive(true).create(file.parent().unwrap_or(file))?;
    Replacement::of(file, Privacy::Ordinary)?.holding(bundle.parts().collect::<String>().as_bytes())?.put_in_place()
}

/// Reads through a small buffer: touching fresh memory is most of what a card costs.
fn starts_with(file: &Path, bundle: &Rendered<'_>) -> io::Result<bool> {
    let mut file = BufReader::with_capacity(32 << 10, File::open(file)?);
    for mut expected in bundle.parts().map(str::as_bytes) {
        while !expected.is_empty() {
            let stored = file.fill_buf()?;
            let length = stored.len().min(expected.len());
            if length == 0 || stored[..length] != expected[..length] {
                return Ok(false);
            }
            file.consume(length);
            expected = &expected[length..];
        }
    }
    Ok(true)
}

/// Removes the bundle files below `dir` that no card has pointed to for 30 days, and what killed saves left.
fn prune(dir: &Path, keep: &Path) {
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let (path, Ok(meta)) = (entry.path(), entry.metadata()) else { continue };
        let is_ours = path.extension().is_some_and(|extension| extension == "md" || extension == "lock");
        if meta.is_dir() {
            prune(&path, keep);
        } else if is_ours
            && path != keep
            && meta.modified().is_ok_and(|it| it.elapsed().is_ok_and(|age| age > UNUSED_FOR))
        {
            let _ = fs::remove_file(path);
        }
    }
}
