//! The namespace that an agent works in, and `mcp`, which serves it.

use std::path::{Path, PathBuf};

use soulfs_door::memory::{KnownProject, ProjectChoices};
use soulfs_door::{Error, MountSpec, Namespace, NamespaceOptions, Result, Warnings};
use soulfs_harness::SERVER_FOLDER_VARIABLE;
use soulfs_mcp::ServerOptions;

use crate::args::files::{McpArgs, MountArgs};
use crate::context::Context;

/// Splits off `:ro`.
pub(super) fn with_mode(spec: &str) -> (&str, bool) {
    spec.strip_suffix(":ro").map_or((spec, false), |name| (name, true))
}

/// A client's config reaches us without a shell to expand `~`.
pub(super) fn expand_home(dir: &Path) -> PathBuf {
    match (dir.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.components().chain(rest.components()).collect(),
        _ => dir.into(),
    }
}

/// An unplugged disk must not take the other folders with it. If none is usable they all stay, to be refused by name.
fn usable_folders(specs: &[String], warnings: &Warnings) -> Vec<MountSpec<PathBuf>> {
    let folders =
        specs.iter().map(|spec| with_mode(spec)).map(|(dir, ro)| MountSpec::new(expand_home(Path::new(dir)), ro));
    let (usable, unusable): (Vec<_>, Vec<_>) = folders.partition(|folder| folder.what.read_dir().is_ok());
    if usable.is_empty() {
        return unusable;
    }
    for folder in unusable {
        warnings.warn(&format!("skipped {}: it is not a folder that can be read", folder.what.display()));
    }
    usable
}

pub(super) fn namespace(context: &Context, args: MountArgs) -> Result<Namespace> {
    let mut mounts = NamespaceOptions::default();
    let door_options = context.door_options();
    mounts.folders = usable_folders(&args.dirs, &door_options.warnings);
    for (vault, read_only) in args.vaults.iter().map(|spec| with_mode(spec)) {
        mounts.vaults.push(MountSpec::new(vault.parse()?, read_only));
    }
    (mounts.store_vault, mounts.allow_secrets) = (args.store_vault, args.is_owners);
    let gate = context.gate_options(args.soul)?;
    (mounts.soul, mounts.guarded, mounts.read_only) = (gate.soul, gate.guarded, args.read_only);
    // Folders can be served with no home at all.
    let has_vaults = mounts.soul.is_some() || !mounts.vaults.is_empty() || mounts.store_vault.is_some();
    Namespace::open(&if has_vaults { context.home()? } else { context.home_or_none() }, &door_options, &mounts)
}

/// The soul that the owner has chosen for the project of the first folder, or else of the working directory.
fn chosen_soul(context: &Context, args: &MountArgs) -> Result<Option<String>> {
    let choices = ProjectChoices::read(&context.home()?)?;
    if !choices.has_souls() {
        return Ok(None);
    }
    let first = args.dirs.first().map_or(".", |spec| with_mode(spec).0);
    let project = KnownProject::around(&context.home()?, &soulfs_door::absolute(&expand_home(Path::new(first)))?)?;
    Ok(choices.of(project.as_ref()).soul.map(|soul| soul.to_string()))
}

/// Goes to the project that a harness has named, if it starts its servers elsewhere. A window with no folder names none.
fn enter_named_folder(args: &MountArgs) -> Result<()> {
    let Some(folder) = std::env::var_os(SERVER_FOLDER_VARIABLE) else { return Ok(()) };
    match std::env::set_current_dir(expand_home(Path::new(&folder))) {
        // Whatever folder it was started in would be served in the project's place.
        Err(cause) if !args.dirs.is_empty() => {
            Err(Error::io(format!("enter the project {}", folder.display()), &cause))
        }
        _ => Ok(()),
    }
}

pub(super) fn mcp(context: &Context, mut args: McpArgs) -> Result<()> {
    enter_named_folder(&args.mounts)?;
    if args.mounts.soul.is_some() {
        args.mounts.soul = chosen_soul(context, &args.mounts)?.or(args.mounts.soul);
    }
    let namespace = namespace(context, args.mounts)?;
    let options = ServerOptions {
        home: soulfs_door::absolute(&context.home_or_none())?,
        ignore_roots: args.no_roots,
        is_hooked: args.hooked,
        max_reply_bytes: args.max_reply_bytes,
        actor: context.actor_option(),
        warnings: context.door_options().warnings,
    };
    soulfs_mcp::serve(namespace, options)
}
