//! The namespace that agents see: host folders at their own paths, the named vaults, and the gate as its policy.

use std::path::{Path, PathBuf};

use soulfs_gate::{FilePolicy, Surroundings};
use soulfs_home::{DoorOptions, GateOptions, Home, paths, surroundings};
use soulfs_host::{Host, path_below, stored_path};
use soulfs_vault::{IdentityRequest, ProjectName, VaultBackend, VaultName};
use soulfs_vfs::backend::Vfs;
use soulfs_vfs::{Access, Error, ErrorCode, Result, VfsBuilder, VfsRef};

/// Something to mount, and whether it may be changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MountSpec<T> {
    /// The folder or the vault.
    pub what: T,
    /// Whether every change is refused.
    pub read_only: bool,
}

impl<T> MountSpec<T> {
    /// Mounts `what`, read-only or not.
    pub fn new(what: T, read_only: bool) -> Self {
        Self { what, read_only }
    }
}

/// What a namespace holds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct NamespaceOptions {
    /// Host folders. Relative paths start from the first.
    pub folders: Vec<MountSpec<PathBuf>>,
    /// A soul to mount, with the doctrine vault read-only.
    pub soul: Option<VaultName>,
    /// Other vaults.
    pub vaults: Vec<MountSpec<VaultName>>,
    /// The vault of a script's `store`. If it is mounted already, it gains no rights by this.
    #[doc(hidden)]
    pub store_vault: Option<VaultName>,
    /// Mounts everything read-only.
    pub read_only: bool,
    /// Files whose change needs approval: absolute, or relative to the project.
    pub guarded: Vec<PathBuf>,
    /// For the owner's own use: only the built-in rules hold, and no policy file or mode.
    pub skip_policy: bool,
    /// For a script that the owner runs: a write that adds a credential to a note is only warned of.
    #[doc(hidden)]
    pub allow_secrets: bool,
}

/// Whose memory a server's client works with. It has no folder from which that could be told.
#[derive(Clone, Debug, Default)]
pub struct TokenScope {
    /// The soul that it is. Without one, it is the only soul that the token may write, or else the only one it may read.
    pub soul: Option<VaultName>,
    /// The project that it works in.
    pub project: Option<ProjectName>,
}

/// Host folders and vaults in one virtual filesystem, from which the home's stores cannot be reached as files.
pub struct Workspace {
    pub(crate) vfs: VfsRef,
    guard: FilePolicy,
    pub(crate) options: NamespaceOptions,
    /// Each folder under each of its spellings.
    pub(crate) folders: Vec<MountSpec<String>>,
    pub(crate) vaults: Vec<MountSpec<VaultName>>,
    home: Option<Home>,
    /// Absolute. There need be no home there.
    pub(crate) home_dir: PathBuf,
    pub(crate) door_options: DoorOptions,
    /// Set if it is the namespace of a server's client.
    pub(crate) token_scope: Option<TokenScope>,
}

impl Workspace {
    /// Assembles the namespace. The home is opened only if a vault is named, and need not exist otherwise.
    pub fn open(home_dir: &Path, door_options: &DoorOptions, options: &NamespaceOptions) -> Result<Self> {
        let mut options = options.clone();
        let needs_home = options.soul.is_some() || !options.vaults.is_empty() || options.store_vault.is_some();
        let home = needs_home.then(|| Home::open(home_dir, door_options)).transpose()?;
        let mut vaults = Vec::new();
        if let Some(home) = &home {
            options.soul = options.soul.map(|soul| home.vault().find_soul(Some(&soul))).transpose()?;
            vaults = vaults_to_mount(home, &options)?;
        }
        let mut namespace = Self::unmounted(home_dir, door_options, options, home, vaults)?;
        namespace.mount(&namespace.options.folders.clone())?;
        Ok(namespace)
    }

    /// The namespace with its policy, before anything is mounted.
    pub(crate) fn unmounted(
        home_dir: &Path,
        door_options: &DoorOptions,
        options: NamespaceOptions,
        home: Option<Home>,
        vaults: Vec<MountSpec<VaultName>>,
    ) -> Result<Self> {
        let (home_dir, skip_policy) = (paths::absolute(home_dir)?, options.skip_policy);
        let mut gate = GateOptions::default();
        (gate.soul, gate.guarded) = (options.soul.clone(), options.guarded.clone());
        let of_gate = home_dir.clone();
        let around = move || Ok(Surroundings { mounts_confine: true, skip_policy, ..surroundings(&of_gate, &gate)? });
        // A policy can be mended while the namespace is in use, but nothing is served without a sound record.
        let guard = around().map(|_| FilePolicy::new(around))?;
        Ok(Self {
            vfs: VfsRef::builder().build()?,
            guard,
            options,
            folders: Vec::new(),
            vaults,
            home,
            home_dir,
            door_options: door_options.clone(),
            token_scope: None,
        })
    }

    /// Mounts `folders` in place of those mounted now. Whatever was to be read-only stays so.
    pub fn set_folders(&mut self, folders: &[PathBuf]) -> Result<()> {
        let protected = self.options.folders.iter().filter(|folder| folder.read_only);
        let protected = protected.map(|folder| real_folder(&folder.what)).collect::<Result<Vec<_>>>()?;
        let (mut specs, mut protected_inside) = (Vec::new(), Vec::new());
        for folder in folders {
            let real = real_folder(folder)?;
            specs.push(MountSpec::new(folder.clone(), protected.iter().any(|it| holds(it, &real))));
            protected_inside.extend(
                protected
                    .iter()
                    .filter(|it| holds(&real, it) && it.is_dir())
                    .map(|it| MountSpec::new(it.clone(), true)),
            );
        }
        self.mount(&[specs, protected_inside].concat())
    }

    pub(crate) fn mount(&mut self, folders: &[MountSpec<PathBuf>]) -> Result<()> {
        let mut builder = VaultBackend::accept_ids(VfsRef::builder())
            .policy(self.guard.clone())
            .regex_engine(soulfs_host::regex_engine);
        let (mut mounted, mut spellings) = (Vec::new(), Vec::new());
        let real_folders = folders.iter().map(|folder| real_folder(&folder.what)).collect::<Result<Vec<_>>>()?;
        for (MountSpec { what, read_only }, real) in folders.iter().zip(&real_folders) {
            // Its case is no part of how it was written: a retry must find the same mounts, however it spells them.
            let written = paths::absolute(what)?;
            let written = path_text(&if written == *real { written } else { stored_path(&written) })?;
            let real = path_text(&one_path(real, &real_folders))?;
            let read_only = *read_only || self.options.read_only;
            // With a `..` in it, the written form means another place to the router than to the system.
            if written != real && !written.split('/').any(|name| name == "..") {
                builder = builder.alias(&written, &real);
                add_once(&mut spellings, MountSpec::new(written, read_only));
            }
            add_once(&mut spellings, MountSpec::new(real.clone(), read_only));
            add_once(&mut mounted, MountSpec::new(real, read_only));
        }
        for folder in &mounted {
            builder = mount(builder, &folder.what, Host::rooted(&folder.what)?, folder.read_only);
        }
        for vault in &self.vaults {
            let Some(home) = &self.home else { break };
            let notes = home.vault().clone().refusing_credentials(!self.options.allow_secrets);
            let backend = VaultBackend::new(&notes, &vault.what)?;
            builder = mount(builder, &backend.mount_point(), backend, vault.read_only);
        }
        (self.vfs, self.folders) = (builder.build()?, spellings);
        let mut projects = folders.iter().map(|folder| paths::absolute(&folder.what)).collect::<Result<Vec<_>>>()?;
        if projects.is_empty() {
            // Where a server was started has no bearing on its clients.
            let working_folder = std::env::current_dir().ok().filter(|_| self.token_scope.is_none());
            projects.push(working_folder.unwrap_or_else(|| "/".into()));
        }
        self.guard.set_folders(projects);
        Ok(())
    }

    /// An access for one call or one run. The policy, the mode and the fence are first brought up to date.
    pub fn acquire(&self, name: &str) -> Result<Access> {
        self.guard.refresh().map(|()| self.vfs.acquire(name))
    }

    /// The policy, through which a tool call gets its approvals.
    #[doc(hidden)]
    pub fn policy(&self) -> &FilePolicy {
        &self.guard
    }

    /// `typed` as an [`Access`] takes it: with `~` expanded, and a relative path taken from the first folder, or with
    /// no folder from the first vault.
    pub fn absolute(&self, typed: &str) -> Result<String> {
        let refuse = |why: &str| {
            Err(Error::new(
                ErrorCode::InvalidPath,
                format!("the path {typed:?} {why}"),
                "give an absolute path or a soul:// id",
            ))
        };
        let has_drive = matches!(typed.as_bytes(), [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
        let scheme = typed
            .split_once(":/")
            .map(|(scheme, _)| scheme)
            .filter(|it| it.bytes().all(|byte| byte.is_ascii_alphabetic()));
        let is_host_path = typed.starts_with('/') || typed == "~" || typed.starts_with("~/");
        if is_host_path && self.token_scope.is_some() {
            let message = format!("the path {typed:?} is no note's, and a token reaches only notes");
            return Err(Error::new(ErrorCode::InvalidPath, message, "give a soul:// id"));
        }
        match (self.folders.first(), self.vaults.first()) {
            _ if typed.starts_with('/') || typed.starts_with("soul://") => Ok(typed.to_owned()),
            _ if scheme.is_some_and(|it| it.eq_ignore_ascii_case("soul")) => {
                VaultName::split_url(typed).map(|_| typed.to_owned())
            }
            _ if has_drive || scheme.is_some() => refuse("is a URL or a Windows path"),
            _ if typed == "~" || typed.starts_with("~/") => match std::env::home_dir() {
                Some(home) => Ok(path_text(&home)? + &typed[1..]),
                None => refuse("starts with `~`, but this user has no home folder"),
            },
            (Some(folder), _) => Ok(format!("{}/{typed}", folder.what)),
            // An id is never repaired, so the path is tidied first. A `..` that climbs out stays, to be refused.
            (None, Some(vault)) => Ok(format!("soul://{}/{}", vault.what, soulfs_links::join("", typed))),
            (None, None) => refuse("is relative, and no folder is mounted"),
        }
    }

    /// The host folders, each under every spelling that it has.
    pub fn folders(&self) -> &[MountSpec<String>] {
        &self.folders
    }

    /// The vaults.
    pub fn vaults(&self) -> &[MountSpec<VaultName>] {
        &self.vaults
    }

    /// The home, if a vault is mounted. It reaches every vault, so [`Access::authorize`] whatever is done through it.
    pub fn home(&self) -> Option<&Home> {
        self.home.as_ref()
    }

    /// A request for the identity of a mounted soul: `named`, else the namespace's own, else its first vault.
    pub fn identity_request(&self, named: Option<VaultName>) -> Result<IdentityRequest> {
        let wanted = named.as_ref().or(self.options.soul.as_ref());
        if wanted.is_none() && self.token_scope.is_some() {
            let message = "this token has no soul, or several";
            return Err(Error::new(ErrorCode::InvalidConfig, message, "choose one in the URL, as in /mcp?soul=NAME"));
        }
        let is_wanted = |vault: &&VaultName| wanted.is_none_or(|it| it == *vault || it.as_str() == vault.slug());
        let soul = self.vaults.iter().map(|vault| &vault.what).find(is_wanted).ok_or_else(|| {
            Error::new(ErrorCode::VaultNotFound, "no such soul is mounted", "leave the soul out, or name a mounted one")
        })?;
        Ok(IdentityRequest::of_soul(soul.clone()))
    }
}

/// The soul's vault, the doctrine that it inherits, and the vaults that are named, each once.
fn vaults_to_mount(home: &Home, options: &NamespaceOptions) -> Result<Vec<MountSpec<VaultName>>> {
    let mut vaults = Vec::new();
    if let Some(soul) = &options.soul {
        vaults.push(MountSpec::new(soul.clone(), options.read_only));
        if home.vault().vaults()?.contains(home.vault().doctrine()) {
            vaults.push(MountSpec::new(home.vault().doctrine().clone(), true));
        }
    }
    // What is named outweighs what a soul implies.
    vaults.retain(|implied| options.vaults.iter().all(|named| named.what != implied.what));
    let for_script = options.store_vault.clone().map(|vault| MountSpec::new(vault, false));
    for named in options.vaults.iter().chain(&for_script) {
        add_once(&mut vaults, MountSpec::new(named.what.clone(), named.read_only || options.read_only));
    }
    Ok(vaults)
}

/// A folder's path with its links followed, and spelled as its volume has stored it.
fn real_folder(folder: &Path) -> Result<PathBuf> {
    paths::resolve(folder).map(|real| stored_path(&real))
}

/// Whether `inner` is the folder `outer` or lies in it, by whichever of their paths they are named.
fn holds(outer: &Path, inner: &Path) -> bool {
    inner.starts_with(outer) || path_below(outer, inner, true).is_some()
}

/// `folder` by its path through the outermost of `all` that holds it, so that no file is mounted under two paths.
fn one_path(folder: &Path, all: &[PathBuf]) -> PathBuf {
    if all.len() == 1 {
        return folder.to_owned();
    }
    let holders = all.iter().filter_map(|outer| Some((outer, path_below(outer, folder, true)?)));
    match holders.min_by_key(|(_, rest)| std::cmp::Reverse(rest.len())) {
        Some((outer, rest)) => outer.join(rest).components().collect(),
        None => folder.to_owned(),
    }
}

/// Adds `spec` unless it is there. What is named twice is read-only if either says so.
fn add_once<T: PartialEq>(specs: &mut Vec<MountSpec<T>>, spec: MountSpec<T>) {
    match specs.iter_mut().find(|other| other.what == spec.what) {
        Some(other) => other.read_only |= spec.read_only,
        None => specs.push(spec),
    }
}

fn mount(builder: VfsBuilder, prefix: &str, backend: impl Vfs + 'static, read_only: bool) -> VfsBuilder {
    if read_only { builder.mount_read_only(prefix, backend) } else { builder.mount(prefix, backend) }
}

/// `path` as a mount point.
fn path_text(path: &Path) -> Result<String> {
    path.to_str().filter(|text| !text.contains('\\')).map(str::to_owned).ok_or_else(|| {
        Error::new(ErrorCode::InvalidPath, format!("{path:?} has a backslash, or is not UTF-8"), "rename the folder")
    })
}
