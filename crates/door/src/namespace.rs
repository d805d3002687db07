//! The namespace: a workspace, with the door to its home.

use std::ops::{Deref, DerefMut};
use std::path::Path;

use soulfs_home::{DoorOptions, Token};
use soulfs_vfs::Result;
use soulfs_workspace::{NamespaceOptions, TokenScope, Workspace};

use crate::door::Door;

/// Host folders and vaults in one virtual filesystem, from which the home's stores cannot be reached as files.
pub struct Namespace {
    workspace: Workspace,
    door: Option<Door>,
}

impl Namespace {
    /// Assembles the namespace. The home is opened only if a vault is named, and need not exist otherwise.
    pub fn open(home: &Path, door_options: &DoorOptions, options: &NamespaceOptions) -> Result<Self> {
        Workspace::open(home, door_options, options).map(Self::around)
    }

    /// The vaults that `token` has in the home of `door`, and no folder.
    #[doc(hidden)]
    pub fn for_token(door: &Door, token: &Token, scope: TokenScope) -> Result<Self> {
        Workspace::for_token(door, token, scope).map(Self::around)
    }

    fn around(workspace: Workspace) -> Self {
        Self { door: workspace.home().cloned().map(Door), workspace }
    }

    /// The home, if a vault is mounted. It reaches every vault, so
    /// [`authorize`](crate::vfs::Access::authorize) whatever is done through it.
    pub fn door(&self) -> Option<&Door> {
        self.door.as_ref()
    }
}

impl Deref for Namespace {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl DerefMut for Namespace {
    fn deref_mut(&mut self) -> &mut Workspace {
        &mut self.workspace
    }
}
