//! The policy as a profile for a harness's own sandbox.
//!
//! One profile serves every project. So what the user's policy says of "the project" is written from the workspace's root,
//! and each project's own rules by their whole paths. The [named projects](crate::named_projects) get the user's rules
//! by their whole paths too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use soulfs_gate::{Gate, PRIVATE_FOLDERS, PathDenial};
use soulfs_harness::{Glob, Harness, SandboxProfile};
use soulfs_home::{GateOptions, open_gate};
use soulfs_vfs::Result;

use crate::guarded::{PROJECT_POLICY, denied_links, is_linked};
use crate::own_paths;

/// Stands for any project that has no policy of its own.
const ANY_PROJECT: &str = "/nonexistent/project";
/// A command must reach its relay, and knows itself by its announcement.
const LEFT_READABLE: [&str; 2] = ["relays", "agents"];

/// The profile for `harness`, given the `projects` that it may be used in, and those that are `named`. It is empty if
/// nothing is to be confined.
pub fn profile_for(
    harness: &Harness,
    home: &Path,
    soul: &str,
    projects: &[PathBuf],
    named: &BTreeSet<PathBuf>,
) -> Result<SandboxProfile> {
    let gate_of = |folder: &Path| open_gate(home, folder, &GateOptions::default());
    let anywhere = gate_of(Path::new(ANY_PROJECT))?;
    // A project whose file is broken blocks its own calls, and no other's.
    let with_policy = projects.iter().filter(|project| project.join(PROJECT_POLICY).exists());
    let gates: Vec<Gate> = with_policy.chain(named).filter_map(|project| gate_of(project).ok()).collect();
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
    avoid_links(&mut profile, named);
    let users_names: BTreeSet<_> = users.iter().map(PathDenial::name).collect();
    for gate in gates.iter().filter(|gate| gate.confines(harness)) {
        let root = gate.project().to_string_lossy();
        let needs_users_rules = named.contains(gate.project());
        for denial in gate.path_denials(Some(harness)) {
            if needs_users_rules || !users_names.contains(denial.name()) {
                add_within(&mut profile, &denial, &root);
            }
        }
        if needs_users_rules {
            // The sandbox's own search passes over links.
            let links = denied_links(&gate.path_denials(Some(harness)), gate.project());
            profile.hidden.extend(links.iter().filter(|(_, is_hidden)| *is_hidden).map(|(link, _)| whole(link)));
        }
        // The sandbox would put a placeholder where there is no such file.
        let policy = gate.project().join(PROJECT_POLICY);
        if policy.exists() {
            profile.unchangeable.insert(whole(&policy));
        }
    }
    // The sandbox cannot start with a path that is missing from the home, since it can put no placeholder there. The
    // private folders are made before it is given the profile, and a bundle may be removed at any time.
    let is_one_of = |path: &Path, names: &[&str]| names.iter().any(|name| path == home.join(name));
    for path in own_paths::hidden(home, Some(soul))? {
        let will_be_there = path.exists() || is_one_of(&path, &PRIVATE_FOLDERS);
        if will_be_there && !is_one_of(&path, &LEFT_READABLE) {
            profile.hidden.insert(whole(&path));
        }
    }
    for gate in gates.iter().chain([&anywhere]) {
        let bundles = own_paths::denied_bundles(home, soul, gate, harness);
        profile.hidden.extend(bundles.iter().filter_map(|file| searched_for(file)));
    }
    profile.unchangeable.insert(whole(home));
    Ok(mountable(profile))
}

/// Whether the project of `gate` must be named because of a link: in it, or at a denied path of one that is `named`.
pub fn is_hindered_by_link(gate: &Gate, harness: &Harness, named: &BTreeSet<PathBuf>) -> bool {
    let denials = gate.path_denials(Some(harness));
    let is_linked_elsewhere = |glob: Glob| {
        let in_project = Path::new(&glob.start).strip_prefix(gate.project());
        in_project.is_ok_and(|path| is_linked_in_any(named, path))
    };
    denials.iter().flat_map(|denial| denial.as_globs().0).any(is_linked_elsewhere)
        || !denied_links(&denials, gate.project()).is_empty()
}

fn is_linked_in_any(projects: &BTreeSet<PathBuf>, path: &Path) -> bool {
    path.is_relative() && projects.iter().any(|project| is_linked(&project.join(path)))
}

/// Takes out each path from the workspace's root that is a link in one of the `named` projects: the sandbox would not start
/// there. A hidden file is searched for instead.
fn avoid_links(profile: &mut SandboxProfile, named: &BTreeSet<PathBuf>) {
    let is_link = |glob: &Glob| glob.rest == "**" && is_linked_in_any(named, Path::new(&glob.start));
    let searches = profile.hidden.iter().filter(|glob| is_link(glob));
    let searches: Vec<Glob> = searches.filter_map(|glob| searched_for(Path::new(&glob.start))).collect();
    profile.hidden.retain(|glob| !is_link(glob));
    profile.hidden.extend(searches);
    profile.unchangeable.retain(|glob| !is_link(glob));
}

/// A wildcard that matches only `file`. The sandbox passes over it where there is no such file.
fn searched_for(file: &Path) -> Option<Glob> {
    let name = file.file_name()?.to_str()?;
    let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it));
    let (first, others) = name.split_at_checked(1).filter(|_| is_plain)?;
    Some(Glob { start: file.parent()?.to_string_lossy().into_owned(), rest: format!("[{first}]{others}") })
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
