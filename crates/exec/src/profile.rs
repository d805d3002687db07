//! The policy as a profile for a harness's own sandbox.
//!
//! One profile serves every project. So what the user's policy says of "the project" is written from the workspace's root,
//! and each project's own rules by their whole paths. The workspace's root is where the harness was started, so a project in
//! which that is a subfolder needs the user's rules by their whole paths too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use soulfs_gate::{Gate, PathDenial};
use soulfs_harness::{Glob, Harness, SandboxProfile};
use soulfs_home::{GateOptions, open_gate};
use soulfs_vfs::Result;

use crate::guarded::PROJECT_POLICY;
use crate::own_paths;

/// Stands for any project that has no policy of its own.
const ANY_PROJECT: &str = "/nonexistent/project";
/// A command must reach its relay, and knows itself by its announcement.
const LEFT_READABLE: [&str; 2] = ["relays", "agents"];

/// The profile for `harness`, given the `projects` that it may be used in, and those that it may be `started_below` the
/// root of. It is empty if nothing is to be confined.
pub fn profile_for(
    harness: &Harness,
    home: &Path,
    soul: &str,
    projects: &[PathBuf],
    started_below: &BTreeSet<PathBuf>,
) -> Result<SandboxProfile> {
    let gate_of = |folder: &Path| open_gate(home, folder, &GateOptions::default());
    let anywhere = gate_of(Path::new(ANY_PROJECT))?;
    // A project whose file is broken blocks its own calls, and no other's.
    let with_policy = projects.iter().filter(|project| project.join(PROJECT_POLICY).exists());
    let gates: Vec<Gate> = with_policy.chain(started_below).filter_map(|project| gate_of(project).ok()).collect();
    let mut profile = SandboxProfile::default();
    if !gates.iter().chain([&anywhere]).any(|gate| gate.confines(harness)) {
        return Ok(profile);
    }

    let users = anywhere.path_denials(Some(harness));
    for denial in &users {
        add(&mut profile, denial, |start| {
            start.strip_prefix(ANY_PROJECT).map_or(start, |rest| rest.trim_start_matches('/'))
        });
    }
    let users_names: BTreeSet<_> = users.iter().map(PathDenial::name).collect();
    for gate in gates.iter().filter(|gate| gate.confines(harness)) {
        let root = gate.project().to_string_lossy();
        let needs_users_rules = started_below.contains(gate.project());
        for denial in gate.path_denials(Some(harness)) {
            if needs_users_rules || !users_names.contains(denial.name()) {
                add_within(&mut profile, &denial, &root);
            }
        }
        // The sandbox would put a placeholder where there is no such file.
        let policy = gate.project().join(PROJECT_POLICY);
        if policy.exists() {
            profile.unchangeable.insert(whole(&policy));
        }
    }
    let own = own_paths::hidden(home, Some(soul))?;
    let is_left = |path: &&PathBuf| LEFT_READABLE.iter().any(|name| **path == home.join(name));
    profile.hidden.extend(own.iter().filter(|path| !is_left(path)).map(|path| whole(path)));
    for gate in gates.iter().chain([&anywhere]) {
        profile.hidden.extend(own_paths::denied_bundles(home, soul, gate, harness).iter().map(|file| whole(file)));
    }
    profile.unchangeable.insert(whole(home));
    Ok(mountable(profile))
}

/// `profile` as a sandbox can mount it. A mount cannot be made through a link, nor in a folder that is hidden already.
fn mountable(profile: SandboxProfile) -> SandboxProfile {
    let hidden: BTreeSet<Glob> = profile.hidden.into_iter().map(without_links).collect();
    let is_hidden_already = |glob: &Glob| {
        let mut folders = hidden.iter().filter(|other| other.rest == "**" && *other != glob && !other.start.is_empty());
        folders.any(|folder| Path::new(&glob.start).starts_with(&folder.start))
    };
    let unchangeable = profile.unchangeable.into_iter().map(without_links);
    SandboxProfile {
        unchangeable: unchangeable.filter(|glob| !hidden.contains(glob) && !is_hidden_already(glob)).collect(),
        hidden: hidden.iter().filter(|glob| !is_hidden_already(glob)).cloned().collect(),
    }
}

fn without_links(glob: Glob) -> Glob {
    let start = Path::new(&glob.start);
    if start.is_relative() {
        return glob;
    }
    // Its end may not exist.
    let real = start.ancestors().find_map(|above| {
        let mut real = above.canonicalize().ok()?;
        real.extend(start.strip_prefix(above).ok()?);
        Some(real)
    });
    Glob { start: real.as_deref().unwrap_or(start).to_string_lossy().into_owned(), rest: glob.rest }
}

fn whole(path: &Path) -> Glob {
    Glob { start: path.to_string_lossy().into_owned(), rest: "**".to_owned() }
}

fn add(profile: &mut SandboxProfile, denial: &PathDenial<'_>, placed: impl Fn(&str) -> &str) {
    let list = if denial.hides() { &mut profile.hidden } else { &mut profile.unchangeable };
    let (globs, _) = denial.as_globs();
    let globs = globs.into_iter().filter(|_| denial.obstacle().is_none());
    list.extend(globs.map(|Glob { start, rest }| Glob { start: placed(&start).to_owned(), rest }));
}

/// A project's rule for any folder holds only in that project.
fn add_within(profile: &mut SandboxProfile, denial: &PathDenial<'_>, root: &str) {
    let mut own = SandboxProfile::default();
    add(&mut own, denial, |start| start);
    let rooted = |glob: Glob| if glob.start.is_empty() { Glob { start: root.to_owned(), ..glob } } else { glob };
    profile.hidden.extend(own.hidden.into_iter().map(rooted));
    profile.unchangeable.extend(own.unchangeable.into_iter().map(rooted));
}
