//! Steering the gate of this home, and reading its decisions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use soulfs_door::gate::{Approvals, HARNESSES, Log, Project, Query, Settings, Standing, mode_name, mode_named};
use soulfs_door::json::FailureFields;
use soulfs_door::vfs::locked;
use soulfs_door::{Error, ErrorCode, Result, open_gate, working_folder};
use soulfs_harness::Harness;

use super::ask::{Ask, invalid};

const LOG_PAGE: usize = 30;

pub(super) fn overview(ask: &Ask<'_>) -> Result<Value> {
    let (settings, (log, damaged)) = (Settings::read(ask.door.home())?, Log::of(ask.door.home()).entries()?);
    let named = locked(&ask.console.named_projects).clone();
    let known = settings.projects().chain(log.iter().map(|it| it.project.as_str())).map(Path::new);
    let folders: BTreeSet<_> = known.chain(named.iter().map(PathBuf::as_path)).collect();
    let projects = folders.into_iter().filter(|it| it.is_absolute() && it.is_dir()).map(Project::of);
    let projects = projects.filter(|project| !settings.is_unlisted(project));
    let modes: BTreeMap<_, _> = projects.map(|it| (it.root().to_owned(), mode_name(settings.mode(&it)))).collect();
    let here = ask.console.options.local.as_ref().and_then(|it| it.folder.as_deref()).map(Project::of);
    // A damaged file of answers is told of on every page, by the poll.
    let standing = Approvals::of(ask.door.home()).standing().unwrap_or_default();
    Ok(json!({
        "blocking": blocking(ask, modes.keys()),
        "standing": standing.iter().rev().map(Standing::to_json).collect::<Vec<_>>(),
        "modes": modes,
        "here": here.as_ref().map(Project::root),
        "decisions": log.iter().rev().skip(ask.skip()).take(LOG_PAGE).collect::<Vec<_>>(),
        "total": log.len(),
        "page": LOG_PAGE,
        "damaged": damaged,
    }))
}

/// The errors, such as a policy that cannot be parsed, for which the gate blocks every call in some project or in all.
fn blocking<'a>(ask: &Ask<'_>, projects: impl Iterator<Item = &'a String>) -> Vec<FailureFields> {
    let folders = projects.map(Path::new).chain([Path::new("/")]);
    let errors = folders.filter_map(|folder| open_gate(ask.door.home(), folder, &ask.console.options.gate).err());
    let by_message: BTreeMap<_, _> = errors.map(|it| (it.message().to_owned(), FailureFields::from(&it))).collect();
    by_message.into_values().collect()
}

/// The server's own working directory means nothing to someone at a browser.
fn folder(ask: &Ask<'_>) -> Result<PathBuf> {
    let typed = ask.text("project")?;
    let from_home = typed.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    let folder = Some(from_home.unwrap_or_else(|| typed.into())).filter(|it| it.is_absolute()).ok_or_else(|| {
        Error::new(ErrorCode::InvalidPath, format!("{typed:.200?} is not a whole path"), "start it with / or ~/")
    })?;
    working_folder(Some(folder))
}

/// Lists a project from now on, and sets its mode if one is given.
pub(super) fn project(ask: &Ask<'_>) -> Result<Value> {
    let project = Project::of(&folder(ask)?);
    if let Some(name) = ask.optional("mode") {
        let mode = mode_named(name).ok_or_else(|| invalid("the mode is not ask, plan or agent".into()))?;
        Settings::set_mode(ask.door.home(), &project, mode)?;
    }
    Settings::list(ask.door.home(), &project)?;
    locked(&ask.console.named_projects).insert(project.root().into());
    Ok(json!({ "project": project.root() }))
}

pub(super) fn remove_project(ask: &Ask<'_>) -> Result<Value> {
    Settings::unlist(ask.door.home(), &Project::of(&folder(ask)?)).map(|()| json!({}))
}

/// The rules in force in a project, as `soulfs policy show` lists them.
pub(super) fn rules(ask: &Ask<'_>) -> Result<Value> {
    Ok(json!({ "rules": open_gate(ask.door.home(), &folder(ask)?, &ask.console.options.gate)?.rules()? }))
}

/// Whom a call can be tried as.
pub(super) fn agents(ask: &Ask<'_>) -> Result<Value> {
    let connected = ask.console.options.agents.map(|find| find()).unwrap_or_default();
    // While the store is out of reach, the connected souls can still be tried.
    let souls = ask.vault.souls().unwrap_or_default();
    let mut souls: BTreeSet<_> = souls.iter().map(ToString::to_string).collect();
    souls.extend(connected.iter().map(|(_, soul)| soul.clone()));
    let connected: Vec<_> =
        connected.iter().map(|(harness, soul)| json!({ "harness": harness, "soul": soul })).collect();
    let tools = Harness::ALL.map(|Harness { name, tools, .. }| {
        (*name, json!({ "shell": [tools.shell], "read": tools.reading, "write": tools.writing }))
    });
    Ok(json!({ "connected": connected, "souls": souls, "harnesses": HARNESSES, "tools": Value::from_iter(tools) }))
}

/// A path as a person types or pastes it into a box, in the form that an agent's tool would be given.
fn path_meant(typed: &str) -> Result<String> {
    let typed = typed.trim();
    let path =
        ['"', '\'', '`'].iter().find_map(|quote| typed.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(typed);
    let below_home = ["$HOME", "${HOME}"].iter().find_map(|home| path.strip_prefix(home));
    match below_home.filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => Ok(format!("~{rest}")),
        None if path.starts_with('$') => {
            let hint = "write the path out, or start it with ./ if the $ is part of its name";
            Err(Error::new(ErrorCode::InvalidPath, "of the variables, only $HOME is known here", hint))
        }
        None => Ok(path.to_owned()),
    }
}

pub(super) fn check(ask: &Ask<'_>) -> Result<Value> {
    let query: Query = serde_json::from_value(ask.fields["query"].clone())
        .map_err(|cause| invalid(format!("the query cannot be read: {cause}")))?;
    let query = match query {
        Query::Read(path) => Query::Read(path_meant(&path)?),
        Query::Write(path) => Query::Write(path_meant(&path)?),
        Query::Tool(name) => Query::Tool(name.trim().to_owned()),
        script @ Query::Shell(_) => script,
    };
    let mut options = ask.console.options.gate.clone();
    options.soul = ask.optional("soul").map(str::parse).transpose()?;
    let [tool, harness] = ["tool", "harness"].map(|name| ask.optional(name).map(str::to_owned));
    let gate = open_gate(ask.door.home(), &folder(ask)?, &options)?;
    Ok(gate.check(&query.into_call(tool, harness))?.to_json())
}

pub(super) fn revoke(ask: &Ask<'_>) -> Result<Value> {
    Approvals::of(ask.door.home()).revoke(ask.text("id")?, &ask.owner.name).map(|_| json!({}))
}
