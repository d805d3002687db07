//! Which store is current: showing it, moving it, and connecting to another.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use soulfs_door::{Capability, Door, Error, ErrorCode, MigrateOptions, Result, StoreAddress, StoreInfo, StoreKind};

use crate::args::store::{StoreCommand, StoreConnectArgs};
use crate::context::{Context, store_kind, variable};
use crate::output::{counted, lines};

pub(super) fn run(context: &Context, command: StoreCommand) -> Result<()> {
    match command {
        StoreCommand::Show => show(context),
        StoreCommand::Migrate { to, ca, store_dir, drop_history } => {
            migrate(context, &to, ca.as_deref(), store_dir, drop_history)
        }
        StoreCommand::Connect(args) => connect(context, &args),
    }
}

fn show(context: &Context) -> Result<()> {
    let store = context.door()?.store()?;
    context.out.result(|| store_json(&store), || store_text(&store))
}

fn migrate(context: &Context, to: &str, ca: Option<&Path>, dir: Option<PathBuf>, drop_history: bool) -> Result<()> {
    let mut options = MigrateOptions::default();
    match (to.contains("://"), &dir, ca) {
        (true, None, _) => options.address = Some(address(context, to, ca)?),
        (false, _, None) => options.to = store_kind(to)?,
        _ => {
            let message = "--store-dir goes with a kind of store, and --ca with a URL";
            return Err(Error::new(ErrorCode::InvalidConfig, message, "leave it out"));
        }
    }
    (options.dir, options.drop_history) = (dir, drop_history);
    let door = context.door()?;
    let (moved, store) = (door.migrate(&context.actor()?, &options)?, door.store()?);
    let as_json = || {
        let mut fields = store_json(&store);
        fields["moved"] = json!({ "vaults": moved.vaults, "notes": moved.notes, "history": moved.history });
        fields
    };
    context.out.result(as_json, || {
        let history = if moved.history { ", with their history" } else { "" };
        let (notes, vaults) = (counted(moved.notes, "note"), counted(moved.vaults, "vault"));
        format!(
            "Moved {notes} in {vaults}{history}. Edits in the old store no longer reach them.\n\n{}",
            store_text(&store)
        )
    })
}

fn connect(context: &Context, args: &StoreConnectArgs) -> Result<()> {
    let address = address(context, &args.url, args.ca.as_deref())?;
    let store = Door::connect(&context.home()?, &address, args.force, &context.door_options())?.store()?;
    context.out.result(|| store_json(&store), || format!("Connected.\n\n{}", store_text(&store)))
}

/// A token is never an argument, which other users and the shell's history could read.
pub(super) fn address(context: &Context, url: &str, authority: Option<&Path>) -> Result<StoreAddress> {
    let text = |name: &str| variable(name).map(|value| value.to_string_lossy().into_owned());
    let mut address = StoreAddress::completed(url, &text, &context.door_options().warnings)?;
    if let Some(file) = authority {
        address = address.with_authority(file)?;
    }
    let secret = match (address.kind(), text("SOULFS_TOKEN")) {
        (StoreKind::Postgres, _) => None,
        (_, None) if io::stdin().is_terminal() => {
            let typed = rpassword::prompt_password("Token: ").map_err(|cause| Error::io("read the token", &cause))?;
            Some(typed.trim().to_owned())
        }
        (_, token) => token.map(|token| token.trim().to_owned()),
    };
    Ok(secret.into_iter().fold(address, StoreAddress::with_secret))
}

fn store_json(store: &StoreInfo) -> Value {
    let retired = store.retired.iter().map(|(kind, dir)| json!({ "kind": kind.as_str(), "dir": dir }));
    let [dir, notes_dir] = [&store.dir, &store.notes_dir].map(|dir| dir.as_deref().map(Path::to_string_lossy));
    json!({
        "kind": store.kind.as_str(), "generation": store.generation, "dir": dir, "notes_dir": notes_dir, "url": store.url,
        "capabilities": store.capabilities, "retired": retired.collect::<Vec<_>>(),
    })
}

fn store_text(store: &StoreInfo) -> String {
    let capabilities: Vec<_> =
        Capability::ALL.iter().filter(|&&it| store.capabilities.has(it)).map(|it| it.as_str()).collect();
    let mut rows = vec![("kind", store.kind.as_str().to_owned()), ("generation", store.generation.to_string())];
    rows.extend(store.url.iter().map(|url| ("url", url.clone())));
    rows.extend(store.dir.iter().map(|dir| ("folder", dir.display().to_string())));
    rows.extend(store.notes_dir.iter().map(|dir| ("notes", dir.display().to_string())));
    rows.push(("capabilities", capabilities.join(", ")));
    rows.extend(store.retired.iter().map(|(kind, dir)| ("retired", format!("{dir} ({})", kind.as_str()))));
    lines(rows, |(name, value)| format!("{name:12}  {value}"))
}
