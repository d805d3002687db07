//! Which `deny` rule the kernel holds in a harness's shell, and why not.

use serde::Serialize;
use soulfs_confine::{Confinement, Means};
use soulfs_gate::{Confine, Gate, PathDenial};
use soulfs_harness::Harness;

use crate::guarded::{Guarded, denied_links};

/// What is to hold the rules.
#[derive(Clone, Copy)]
pub enum Sandbox {
    /// Ours, by the means that the machine allows, if any.
    Ours(Option<Means>),
    /// The harness's own.
    Its {
        /// Whether a command can change the project.
        can_write: bool,
    },
}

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
/// `obstacle` is what keeps the harness's own settings from confining its shell.
pub fn holdings(gate: &Gate, harness: &'static Harness, obstacle: Option<&str>, sandbox: Sandbox) -> Vec<Holding> {
    let holding = |denial: &PathDenial<'_>| {
        let outcome = outcome(gate, denial, obstacle, sandbox);
        let held = outcome.is_ok();
        let (Ok(why) | Err(why)) = outcome;
        Holding { rule: denial.name().to_owned(), harness: harness.name, held, why }
    };
    gate.path_denials(Some(harness)).iter().map(holding).collect()
}

/// By which means and how far `denial` is held, or else why it is not.
fn outcome(gate: &Gate, denial: &PathDenial<'_>, obstacle: Option<&str>, sandbox: Sandbox) -> Result<String, String> {
    if gate.confine() == Confine::Never {
        return Err("the policy has confine = \"never\"".to_owned());
    }
    if let Some(why) = denial.obstacle().or(obstacle) {
        return Err(why.to_owned());
    }
    let mut how = match sandbox {
        Sandbox::Ours(means) => by_our_sandbox(denial, means)?,
        Sandbox::Its { can_write } => by_its_sandbox(gate, denial, can_write)?,
    };
    if denial.is_held_only_nearby() {
        how += ", in and around the project";
    }
    if denial.has_wildcard() {
        how += ", for what exists when a command starts";
    }
    match sandbox {
        Sandbox::Its { .. } => how += ", unless an option such as `-s` chooses another",
        Sandbox::Ours(Some(Means::Landlock)) => how += ", which also fixes the entries of each folder above it",
        Sandbox::Ours(_) => {}
    }
    Ok(how)
}

fn by_our_sandbox(denial: &PathDenial<'_>, means: Option<Means>) -> Result<String, String> {
    let means =
        means.ok_or("this machine allows neither user namespaces nor Landlock, or this is a sandbox already")?;
    if denial.is_searched_in_part() {
        return Err("the project is /, of which only the top is searched; start in a project's folder".to_owned());
    }
    if let Some(path) = denial.absent_path().filter(|_| denial.forbids_making()) {
        return Err(format!("{path} does not exist, so a program can make it; it is held once you have made it"));
    }
    Ok(format!("by {}", means.as_str()))
}

fn by_its_sandbox(gate: &Gate, denial: &PathDenial<'_>, can_write: bool) -> Result<String, String> {
    let (_, is_whole) = denial.as_globs();
    if !is_whole {
        return Err("its sandbox takes no exception, and no wildcard in a rule for writing alone".to_owned());
    }
    if can_write && denial.rests_on_folder_name() {
        return Err("its sandbox lets a program rename a folder that the rule goes by; it holds a rule for a whole \
                    folder at the top of the project, or for a file's name anywhere"
            .to_owned());
    }
    if can_write && let Some((link, _)) = denied_links(std::slice::from_ref(denial), gate.project()).first() {
        return Err(format!("its sandbox lets a program move the link {}; deny what that leads to", link.display()));
    }
    Ok("by its own sandbox".to_owned())
}

/// What will not work if Landlock is to hold the rules of `gate`. A right on a folder reaches all that is below it, so a
/// folder above a guarded path can be given next to none.
pub fn landlock_notice(gate: &Gate, harness: &Harness) -> String {
    let mut confinement = Confinement::default();
    Guarded::find(gate, Some(harness)).add_to(&mut confinement);
    let is_project_fixed = confinement.folders_above().contains(gate.project());
    let project = if is_project_fixed { format!("{}, ", gate.project().display()) } else { String::new() };
    format!(
        "This machine forbids user namespaces, so Landlock confines the agent's commands. Directly in {project}your home \
         folder and each other folder above a guarded path, they cannot write a new file, or replace, rename or remove \
         one, and may be unable to make a folder. So `sed -i`, `git checkout`, `git config --global` and a first build can \
         fail there. Allow user namespaces to lift this."
    )
}

/// What git cannot do in a confined command, if it tracks a file that `gate` guards.
pub fn tracked_notice(gate: &Gate, harness: &Harness) -> Option<String> {
    let mut guarded = Guarded::find(gate, Some(harness));
    let file = guarded.tracked_file()?.display();
    Some(format!("git tracks {file}, so a confined git cannot stage a change to it, or check out another version"))
}
