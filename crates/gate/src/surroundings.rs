//! What the gate is told of the home. It opens no store itself.

use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::Arc;

use soulfs_vfs::Result;

use crate::shell::OwnRows;
use crate::state::GrantedVaults;

/// What the gate must know of the home. Its folders are absolute.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// The soulfs home, which need not exist.
    pub home: PathBuf,
    /// Whether it does, and so the default rules hold.
    pub has_home: bool,
    /// Every folder that holds a store's bytes.
    pub stores: Vec<PathBuf>,
    /// Which notes there are, if there is a store. It is asked only where a rule could match one that a call reaches.
    pub note_names: Option<Arc<dyn NoteNames>>,
    /// Each vault that is attached to a folder, and that folder. The rules for its notes hold for those files too.
    pub attached: Vec<(String, PathBuf)>,
    /// The vault that every soul inherits.
    pub doctrine: String,
    /// The soul that the agent is.
    pub soul: Option<String>,
    /// The other vaults that it has in each harness.
    pub granted_vaults: GrantedVaults,
    /// Whether mounts decide which vaults can be reached, so that no rule has to.
    pub mounts_confine: bool,
    /// Whether only the built-in rules hold.
    pub skip_policy: bool,
    /// Files whose change asks: absolute, or relative to the project.
    pub guarded: Vec<PathBuf>,
    /// What each `soulfs` command does. Without this, all of them are the owner's.
    pub own_rows: Option<OwnRows>,
}

/// Asks the store which notes there are, so that a verdict is the same wherever they are kept.
pub trait NoteNames: Debug + Send + Sync {
    /// The ids in the vault that `url` lies in, or in every vault if it names none.
    fn in_vault_of(&self, url: &str) -> Result<Vec<String>>;

    /// Every id that the notes in the history of `id` have had, before it and since.
    fn trail(&self, id: &str) -> Result<Vec<String>>;
}
