//! Whether the policy can be read, and each connected harness will really run the hooks and the server.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use soulfs_door::changes::{HistorySettings, projects};
use soulfs_door::gate::{GrantedVaults, PolicyFile, Project};
use soulfs_door::memory::ProjectChoices;
use soulfs_door::{Diagnosis, Door, DoorOptions, Error, ErrorCode, GateOptions, IdentityRequest, Result, open_gate};
use soulfs_harness::{ConfigPlan, Connection, Harness, expanded};

/// The working directory and the project that it is in, either of which may have settings for a harness.
pub fn working_folders() -> Vec<PathBuf> {
    std::env::current_dir().map(|cwd| vec![cwd.clone(), Project::of(&cwd).root().into()]).unwrap_or_default()
}

/// Adds to `diagnosis` whatever keeps the gate of `home` from opening in the working directory.
pub fn check_policy(home: &Path, diagnosis: &mut Diagnosis) {
    let cwd = std::env::current_dir().unwrap_or_else(|_| "/".into());
    // The gate stops at the first broken file, and the project's comes last.
    let errors =
        [open_gate(home, &cwd, &GateOptions::default()).err(), PolicyFile::of_project(&Project::of(&cwd)).err()];
    for error in errors.into_iter().chain([ProjectChoices::read(home).err()]).flatten() {
        if !diagnosis.problems.iter().any(|known| known.message().contains(error.message())) {
            diagnosis.problems.push(error.about("every tool call is blocked"));
        }
    }
}

/// Adds to `diagnosis` each project whose history has missed a call, and settings that keep all from being kept.
pub fn check_histories(home: &Path, diagnosis: &mut Diagnosis) {
    diagnosis.problems.extend(HistorySettings::read(home).err().map(|error| error.about("no project has a history")));
    for project in projects(home) {
        let Some(why) = project.fault().filter(|_| project.root.exists()) else { continue };
        let hint = format!("once that is mended, `soulfs changes` in {} catches up", project.root.display());
        diagnosis.problems.push(Error::new(ErrorCode::IoError, format!("a call was not recorded: {why}"), hint));
    }
}

/// Adds what is wrong with any connection to `diagnosis`, and gives each connected harness with its soul.
pub fn check_connections(diagnosis: &mut Diagnosis) -> Vec<(&'static Harness, String)> {
    let mut connected = Vec::new();
    for harness in Harness::ALL {
        let mut problems = match harness.connection() {
            Ok(None) => continue,
            Ok(Some(connection)) => {
                check_policy(&expanded(&connection.home), diagnosis);
                connected.push((harness, connection.soul.clone()));
                connection_problems(harness, &connection)
            }
            Err(error) => vec![error],
        };
        let obstacles = harness.obstacles(&[], &working_folders()).unwrap_or_default();
        problems.extend(obstacles.problems);
        diagnosis.problems.extend(problems.into_iter().map(|problem| problem.about(harness)));
        diagnosis.warnings.extend(obstacles.warnings.iter().map(|warning| format!("{harness}: {warning}")));
    }
    connected
}

/// What is wrong with soulfs's own part of the connection `to`.
pub fn connection_problems(harness: &Harness, to: &Connection) -> Vec<Error> {
    let again = format!("run `soulfs connect {harness}` again");
    let mut problems = Vec::new();
    if !expanded(&to.program).metadata().is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0) {
        let message = format!("its hooks run {}, which is not a program, so every tool call is blocked", to.program);
        problems.push(Error::new(ErrorCode::NotFound, message, &again));
    }
    if let Some(wrapper) =
        harness.wrapper(&expanded(&to.home)).filter(|wrapper| problems.is_empty() && !wrapper.exists())
    {
        let message = format!("it starts its commands through {}, which is missing", wrapper.display());
        problems.push(Error::new(ErrorCode::NotFound, message, &again));
    }
    problems.extend(load_identity(harness, to).err().map(|error| error.about("its identity does not load")));
    if GrantedVaults::read(&expanded(&to.home)).is_ok_and(|granted| granted.of(harness.name) != to.vaults) {
        let message = "its settings and this machine's gate disagree on which other vaults it has";
        problems.push(Error::new(ErrorCode::InvalidConfig, message, format!("{again}, with each --vault")));
    }
    match ConfigPlan::new(harness, Some(to)) {
        Ok(plan) => problems.extend(plan.changes.iter().map(|change| {
            let message = format!("soulfs's entries in {} are missing or altered", change.path.display());
            Error::new(ErrorCode::InvalidConfig, message, &again)
        })),
        Err(error) => problems.push(error),
    }
    problems
}

fn load_identity(harness: &Harness, to: &Connection) -> Result<()> {
    let mut request = IdentityRequest::default();
    (request.soul, request.preset) = (Some(to.soul.parse()?), to.preset.clone());
    request.harness = Some(harness.name.to_owned());
    Door::open(&expanded(&to.home), &DoorOptions::default())?.vault().load_identity(&request).map(drop)
}
