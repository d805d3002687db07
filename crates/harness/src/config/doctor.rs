//! Whether each connected harness will really run the hooks and the server.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use soulfs_door::{Diagnosis, Door, DoorOptions, Error, ErrorCode, IdentityRequest, Result};

use super::entries::{Entry, layout};
use super::{Connection, Plan, file, obstacles, user_home};
use crate::Harness;

/// Adds what is wrong with any connection to `diagnosis`, and gives each connected harness with its soul.
pub fn check_connections(diagnosis: &mut Diagnosis) -> Vec<(Harness, String)> {
    let (Ok(user_home), mut connected) = (user_home(), Vec::new()) else { return Vec::new() };
    for harness in Harness::ALL {
        let problems = connection(harness, &user_home).and_then(|found| {
            let Some(connection) = found else { return Ok(Vec::new()) };
            connected.push((harness, connection.soul.clone()));
            problems(harness, &connection)
        });
        diagnosis.problems.extend(problems.unwrap_or_else(|error| vec![error]).into_iter().map(|it| it.about(harness)));
    }
    connected
}

/// A file that never names soulfs is not ours to complain about.
fn connection(harness: Harness, user_home: &Path) -> Result<Option<Connection>> {
    let mut found: Option<Connection> = None;
    for (path, entries) in layout(harness, user_home) {
        let is_ours = |text: &String| text.contains("--soul");
        let Some(text) = file::read(&path).ok().flatten().filter(is_ours) else { continue };
        for &entry in entries {
            match (entry.find(harness, &text).map_err(|error| error.about(path.display()))?, &mut found) {
                (Some(server), Some(hooks)) if entry == Entry::Server => hooks.files = server.files,
                (first @ Some(_), None) => found = first,
                _ => {}
            }
        }
    }
    Ok(found)
}

fn problems(harness: Harness, to: &Connection) -> Result<Vec<Error>> {
    let again = format!("run `soulfs connect {harness}` again");
    let mut problems = Vec::new();
    if !Path::new(&to.program).metadata().is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0) {
        let message = format!("its hooks run {}, which is not a program, so every tool call is blocked", to.program);
        problems.push(Error::new(ErrorCode::NotFound, message, &again));
    }
    problems.extend(load_identity(harness, to).err().map(|error| error.about("its identity does not load")));
    let plan = Plan::new(harness, Some(to))?;
    problems.extend(plan.changes.iter().map(|change| {
        let message = format!("soulfs's entries in {} are missing or altered", change.path.display());
        Error::new(ErrorCode::InvalidConfig, message, &again)
    }));
    problems.extend(obstacles::find(harness, &Plan::default())?);
    Ok(problems)
}

fn load_identity(harness: Harness, to: &Connection) -> Result<()> {
    let mut request = IdentityRequest::default();
    (request.soul, request.preset) = (Some(to.soul.parse()?), to.preset.clone());
    request.harness = Some(harness.name().to_owned());
    Door::open(Path::new(&to.home), &DoorOptions::default())?.vault().load_identity(&request).map(drop)
}
