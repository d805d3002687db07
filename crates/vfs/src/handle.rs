//! The handle to a namespace, and its builder.

use std::sync::Arc;

use crate::backend::{RegexEngine, Vfs};
use crate::mounts::{Mount, Mounts, Scheme};
use crate::namespace::SharedNamespace;
use crate::{Access, AllowAll, Memory, Policy, Result, StagedView, Store, VfsPath, store};

/// A namespace: mounts, a policy and the claims on it. Cheap to clone, and unharmed by a panic in another holder.
#[derive(Clone)]
pub struct VfsRef(pub(crate) Arc<SharedNamespace>);

impl VfsRef {
    /// The stock namespace: memory at `/_soulfs/store` for the [`Store`], and everything allowed.
    pub fn new() -> Self {
        Self::builder().with_store().build().expect("one mount at a constant path is valid")
    }

    /// Starts a namespace with nothing mounted.
    pub fn builder() -> VfsBuilder {
        VfsBuilder(Ok(SharedNamespace {
            mounts: Mounts::default(),
            policy: Arc::new(AllowAll),
            engine: None,
            claims: Arc::default(),
            ledger: None,
        }))
    }

    /// A new identity. It conflicts with every other for as long as both live.
    ///
    /// `name` appears in conflicts, is shown to the policy, and is the actor where a backend keeps history.
    pub fn acquire(&self, name: &str) -> Access {
        Access::new(Arc::clone(&self.0), name)
    }

    /// A handle in which `backend` hides whatever is at or below `prefix`. It shares this one's claims and policy.
    pub fn overlay(&self, prefix: &str, backend: impl Vfs + 'static) -> Result<Self> {
        let hidden = VfsPath::new(prefix)?;
        let mut namespace = SharedNamespace::clone(&self.0);
        namespace.mounts.table.retain(|mount| mount.prefix.below(&hidden).is_none());
        namespace.mounts.aliases.retain(|(alias, _)| alias.below(&hidden).is_none());
        VfsBuilder(Ok(namespace)).mount(prefix, backend).build()
    }

    /// A copy-on-write view of the whole namespace.
    pub fn staged(&self) -> StagedView {
        StagedView::new(self)
    }

    /// The simple facade for scripts, acting as `access`.
    pub fn store<'a>(&self, access: &'a Access) -> Store<'a> {
        Store::new(access)
    }
}

impl Default for VfsRef {
    fn default() -> Self {
        Self::new()
    }
}

/// Fixes a namespace's mounts and policy. A mistake is reported by [`build`](Self::build).
#[must_use]
pub struct VfsBuilder(Result<SharedNamespace>);

impl VfsBuilder {
    fn and(self, step: impl FnOnce(&mut SharedNamespace) -> Result<()>) -> Self {
        Self(self.0.and_then(|mut namespace| step(&mut namespace).map(|()| namespace)))
    }

    fn add(self, prefix: &str, backend: Arc<dyn Vfs>, read_only: bool) -> Self {
        self.and(|it| it.mounts.add(Mount { prefix: VfsPath::new(prefix)?, backend, read_only, is_scratch: false }))
    }

    /// Mounts `backend` at `prefix`.
    pub fn mount(self, prefix: &str, backend: impl Vfs + 'static) -> Self {
        self.add(prefix, Arc::new(backend), false)
    }

    /// Mounts `backend` at `prefix`, refusing every change before the backend is called.
    pub fn mount_read_only(self, prefix: &str, backend: impl Vfs + 'static) -> Self {
        self.add(prefix, Arc::new(backend), true)
    }

    /// Mounts memory at `/_soulfs/store`, for the [`Store`].
    pub fn with_store(self) -> Self {
        self.mount(store::MOUNT, Memory::new())
    }

    /// Makes `alias` another spelling of `real`, as a link would.
    pub fn alias(self, alias: &str, real: &str) -> Self {
        self.and(|it| {
            it.mounts.aliases.push((VfsPath::new(alias)?, VfsPath::new(real)?));
            Ok(())
        })
    }

    /// Accepts `NAME://REST` wherever a path is, for `folder/REST`, and shows paths in that folder so.
    ///
    /// `validate` sees the whole URL before anything is canonicalised.
    pub fn scheme(self, name: &str, folder: &str, validate: fn(&str) -> Result<()>) -> Self {
        self.and(|it| {
            it.mounts.schemes.push(Scheme { name: format!("{name}://"), folder: VfsPath::new(folder)?, validate });
            Ok(())
        })
    }

    /// Asks `policy` before every operation.
    pub fn policy(self, policy: impl Policy + 'static) -> Self {
        Self(self.0.map(|namespace| SharedNamespace { policy: Arc::new(policy), ..namespace }))
    }

    /// Gives regular expressions to the backends that have none of their own.
    pub fn regex_engine(self, engine: RegexEngine) -> Self {
        Self(self.0.map(|namespace| SharedNamespace { engine: Some(engine), ..namespace }))
    }

    /// The namespace, or the first malformed or repeated prefix as an error.
    pub fn build(self) -> Result<VfsRef> {
        self.0.map(|namespace| VfsRef(Arc::new(namespace)))
    }
}
