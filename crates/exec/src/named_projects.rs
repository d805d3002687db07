//! The projects whose rules a harness's own sandbox is given by their whole paths.
//!
//! That is needed where the harness is started in a subfolder, and where a denied path is a link. The sandbox then searches
//! the project for every command, wherever that runs, which is why not all projects are named.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// In the home. Each line is a project's root, as a JSON string.
const FOLDER: &str = "gate";
const FILE: &str = "named-projects.jsonl";

/// Those that are remembered in `home`, and still there.
pub fn read(home: &Path) -> BTreeSet<PathBuf> {
    let text = fs::read_to_string(home.join(FOLDER).join(FILE)).unwrap_or_default();
    let projects = text.lines().filter_map(|line| serde_json::from_str::<PathBuf>(line).ok());
    projects.filter(|project| project.is_dir()).collect()
}

/// Remembers `project` as one of them.
pub fn remember(home: &Path, project: &Path) -> io::Result<()> {
    if read(home).contains(project) {
        return Ok(());
    }
    let line = serde_json::to_string(project)? + "\n";
    DirBuilder::new().mode(0o700).recursive(true).create(home.join(FOLDER))?;
    File::options().create(true).append(true).open(home.join(FOLDER).join(FILE))?.write_all(line.as_bytes())
}
