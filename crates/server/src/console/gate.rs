//! Steering the gate of this home, and reading its decisions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use serde_json::{Value, json};
use soulfs_door::gate::{Log, Project, Query, Settings, mode_name, mode_named};
use soulfs_door::{Error, ErrorCode, Result, open_gate, working_folder};

use super::ask::{Ask, invalid};

const LOG_PAGE: usize = 30;

pub(super) fn overview(ask: &Ask<'_>) -> Result<Value> {
    let (settings, (log, damaged)) = (Settings::read(ask.door.home())?, Log::of(ask.door.home()).entries()?);
    let named = ask.console.named_projects.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let known = settings.projects().chain(log.iter().map(|it| it.project.as_str())).map(Path::new);
    let folders: BTreeSet<_> = known.chain(named.iter().map(PathBuf::as_path)).collect();
    let projects = folders.into_iter().filter(|it| it.is_absolute() && it.is_dir()).map(Project::of);
    let modes: BTreeMap<_, _> = projects.map(|it| (it.root().to_owned(), mode_name(settings.mode(&it)))).collect();
    let here = ask.console.options.local.as_ref().and_then(|it| it.folder.as_deref()).map(Project::of);
    Ok(json!({
        "modes": modes,
        "here": here.as_ref().map(Project::root),
        "decisions": log.iter().rev().skip(ask.skip()).take(LOG_PAGE).collect::<Vec<_>>(),
        "total": log.len(),
        "page": LOG_PAGE,
        "damaged": damaged,
    }))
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
    ask.console.named_projects.lock().unwrap_or_else(PoisonError::into_inner).insert(project.root().into());
    Ok(json!({ "project": project.root() }))
}

pub(super) fn check(ask: &Ask<'_>) -> Result<Value> {
    let query: Query = serde_json::from_value(ask.fields["query"].clone())
        .map_err(|cause| invalid(format!("the query cannot be read: {cause}")))?;
    let gate = open_gate(ask.door.home(), &folder(ask)?, &ask.console.options.gate)?;
    Ok(gate.check(&query.into_call(None, None))?.to_json())
}
