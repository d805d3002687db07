//! Which `deny` rule the kernel holds in a harness's shell, and why not.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use soulfs_confine::Means;
use soulfs_gate::{Confine, Gate, PathDenial, denied_paths};
use soulfs_harness::Harness;

/// How one rule fares in one harness.
#[derive(Clone, Debug, Serialize)]
pub struct Holding {
    /// Where the rule is written, and what it says.
    pub rule: String,
    /// The harness.
    pub harness: &'static str,
    /// Whether no program that its agent starts can get past the rule.
    pub held: bool,
    /// By which means and how far, or else why not.
    pub why: String,
}

/// One for each `deny` rule about paths in the project of `gate`.
///
/// `obstacle` is what keeps the harness's own settings from confining its shell, and `means` what the machine allows.
pub fn holdings(gate: &Gate, harness: &'static Harness, obstacle: Option<&str>, means: Option<Means>) -> Vec<Holding> {
    let holding = |denial: &PathDenial<'_>| {
        let outcome = outcome(gate, denial, harness, obstacle, means);
        let held = outcome.is_ok();
        Holding {
            rule: denial.name().to_owned(),
            harness: harness.name,
            held,
            why: outcome.unwrap_or_else(str::to_owned),
        }
    };
    gate.path_denials(Some(harness)).iter().map(holding).collect()
}

fn outcome<'a>(
    gate: &Gate,
    denial: &PathDenial<'_>,
    harness: &Harness,
    obstacle: Option<&'a str>,
    means: Option<Means>,
) -> Result<String, &'a str> {
    if gate.confine() == Confine::Never {
        return Err("the policy has confine = \"never\"");
    }
    if let Some(why) = denial.obstacle().or(obstacle) {
        return Err(why);
    }
    let reach = if denial.is_held_only_nearby() { ", in and around the project" } else { "" };
    if harness.has_own_sandbox() {
        let (_, is_whole) = denial.as_globs();
        let why_not = "its sandbox takes no exception, and no wildcard in a rule for writing alone";
        return is_whole
            .then(|| format!("by its own sandbox{reach}, unless an option such as `-s` chooses another"))
            .ok_or(why_not);
    }
    let means =
        means.ok_or("this machine allows neither user namespaces nor Landlock, or this is a sandbox already")?;
    Ok(format!("by {}{reach}", means.as_str()))
}

/// What a person must know if Landlock is to hold the rules of `gate`: it cannot give a new file the rights of its
/// neighbours.
pub fn landlock_notice(gate: &Gate, harness: &Harness) -> Option<String> {
    let denied = denied_paths(&gate.path_denials(Some(harness)));
    let folders = denied.iter().flat_map(|(path, _)| path.ancestors().skip(1));
    let folders: BTreeSet<&Path> = folders.filter(|folder| folder.starts_with(gate.project())).collect();
    Some(format!(
        "This machine forbids user namespaces, so Landlock hides the denied paths. A command then cannot fill, rename or \
         remove a file that it makes directly in {}, or in another folder on the way to one.",
        folders.first()?.display()
    ))
}
