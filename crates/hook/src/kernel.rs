//! Whether the kernel holds the `deny` rules in a harness's shell, for `doctor`, `check` and the start of a conversation.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use soulfs_door::changes::projects;
use soulfs_door::gate::{Confine, Gate};
use soulfs_door::{Error, Result};
use soulfs_exec::{
    Holding, Means, Sandbox, available_means, holdings, is_hindered_by_link, landlock_notice, make_private_folders,
    named_projects, profile_for, tracked_notice,
};
use soulfs_harness::{ConfigPlan, Harness, SandboxProfile, SandboxWriting};

/// One project's policy, and the machine that is to hold it.
pub struct Kernel<'a> {
    home: &'a Path,
    gate: &'a Gate,
    /// Finding out takes a process of its own.
    means: OnceLock<Option<Means>>,
}

impl<'a> Kernel<'a> {
    /// `gate` is one of the absolute `home`.
    pub fn new(home: &'a Path, gate: &'a Gate) -> Self {
        Self { home, gate, means: OnceLock::new() }
    }

    fn means(&self) -> Option<Means> {
        *self.means.get_or_init(|| available_means(&env::current_exe().ok()?))
    }

    /// What `connect` gives the sandbox of `harness`, for this project and for each that an agent has worked in.
    pub fn profile(&self, harness: &Harness, soul: &str) -> Result<SandboxProfile> {
        self.profile_with(harness, soul, self.may_need_naming(harness))
    }

    /// Readies the home for what [`profile`](Self::profile) gave, and has later profiles keep what it says of this project.
    pub fn prepare_for_profile(&self, harness: &Harness) -> Result<()> {
        self.prepare(harness, self.may_need_naming(harness))
    }

    /// Whether the profile is to name this project, in case of a start in a subfolder. The user's home is too large for that.
    fn may_need_naming(&self, harness: &Harness) -> bool {
        let project = self.gate.project();
        let is_users_home = env::home_dir().is_some_and(|home| home == project);
        (project.join(".git").exists() && !is_users_home) || self.needs_naming(harness)
    }

    /// Whether the profile must name this project, for a start in this folder. A harness runs its hooks where it started.
    fn needs_naming(&self, harness: &Harness) -> bool {
        if !harness.has_own_sandbox() {
            return false;
        }
        let is_below_root = |cwd: PathBuf| cwd.parent().is_some_and(|above| above.starts_with(self.gate.project()));
        env::current_dir().is_ok_and(is_below_root)
            || is_hindered_by_link(self.gate, harness, &named_projects::read(self.home))
    }

    fn prepare(&self, harness: &Harness, names_this_project: bool) -> Result<()> {
        if !harness.has_own_sandbox() {
            return Ok(());
        }
        make_private_folders(self.home);
        if !names_this_project || !self.gate.confines(harness) {
            return Ok(());
        }
        let remembered = named_projects::remember(self.home, self.gate.project());
        remembered.map_err(|cause| Error::io("remember this project for the sandbox's profile", &cause))
    }

    fn profile_with(&self, harness: &Harness, soul: &str, names_this_project: bool) -> Result<SandboxProfile> {
        if !harness.has_own_sandbox() {
            return Ok(SandboxProfile::default());
        }
        let mut known: Vec<PathBuf> = projects(self.home).into_iter().map(|project| project.root).collect();
        known.push(self.gate.project().to_owned());
        let mut named = named_projects::read(self.home);
        if names_this_project {
            named.insert(self.gate.project().to_owned());
        }
        profile_for(harness, self.home, soul, &known, &named)
    }

    /// The changes that bring that profile up to date. There are none for a harness that is not connected.
    fn renewal(&self, harness: &Harness) -> Result<ConfigPlan> {
        let connection = if harness.has_own_sandbox() { harness.connection()? } else { None };
        match connection.filter(|connection| connection.has_home(self.home)) {
            Some(connection) => ConfigPlan::for_profile(
                harness,
                &self.profile_with(harness, &connection.soul, self.needs_naming(harness))?,
            ),
            None => Ok(ConfigPlan::default()),
        }
    }

    /// How each `deny` rule about paths fares in `harness`.
    pub fn holdings(&self, harness: &'static Harness) -> Vec<Holding> {
        let is_behind = self.renewal(harness).is_ok_and(|renewal| !renewal.changes.is_empty());
        let behind = format!("its sandbox profile is behind the policy; run `soulfs connect {harness}`");
        self.holdings_unless(harness, is_behind.then_some(behind), false)
    }

    fn holdings_unless(&self, harness: &'static Harness, obstacle: Option<String>, is_its_hook: bool) -> Vec<Holding> {
        if self.gate.path_denials(Some(harness)).is_empty() {
            return Vec::new();
        }
        let obstacle = obstacle.or_else(|| self.obstacle(harness, is_its_hook));
        let sandbox = match harness.sandbox_writing(self.gate.project()) {
            Some(writing) => Sandbox::Its { can_write: writing != SandboxWriting::Nothing },
            None if obstacle.is_some() => Sandbox::Ours(None),
            None => Sandbox::Ours(self.means()),
        };
        holdings(self.gate, harness, obstacle.as_deref(), sandbox)
    }

    /// What works outside, and will not in the confined shell of `harness`.
    pub fn hindrances(&self, harness: &Harness) -> Vec<String> {
        let is_confined = self.gate.confines(harness) && self.obstacle(harness, false).is_none();
        let of_git = is_confined.then(|| tracked_notice(self.gate, harness)).flatten();
        let all = self.effect_on_writing(harness, false).into_iter().chain(of_git);
        all.map(|hindrance| format!("{harness}: {hindrance}")).collect()
    }

    /// How being confined changes what its commands can write, among the files that no rule is about.
    fn effect_on_writing(&self, harness: &Harness, is_its_hook: bool) -> Option<String> {
        let is_in_force = || self.obstacle(harness, is_its_hook).is_none();
        match harness.sandbox_writing(self.gate.project()) {
            Some(SandboxWriting::Widened) if is_in_force() => Some(format!(
                "Its commands can write in this folder, which you have not trusted: the profile that holds the `deny` rules \
                 is the same for all folders. To keep them from it, put sandbox_mode = \"read-only\" at the top of its \
                 config.toml, and run `soulfs connect {harness}`."
            )),
            None if self.gate.confines(harness) && is_in_force() && self.means() == Some(Means::Landlock) => {
                Some(landlock_notice(self.gate, harness))
            }
            _ => None,
        }
    }

    fn obstacle(&self, harness: &Harness, is_its_hook: bool) -> Option<String> {
        harness.why_unconfined(self.home, &[self.gate.project().to_owned()], is_its_hook)
    }

    /// What the person must be told as a conversation starts. It also brings the harness's profile up to date, though
    /// only for the conversations to come.
    pub(crate) fn notice_at_start(&self, harness: &'static Harness) -> Option<String> {
        let renewal = self.prepare(harness, self.needs_naming(harness)).and_then(|()| self.renewal(harness));
        let renewed = renewal.and_then(|renewal| renewal.apply().map(|()| !renewal.changes.is_empty()));
        let obstacle = match renewed {
            Ok(is_renewed) => {
                is_renewed.then(|| "its sandbox has the current rules only from its next start".to_owned())
            }
            Err(error) => Some(format!("its sandbox cannot be given the rules: {}", error.message())),
        };
        // Whoever has turned it off needs no reminder.
        if self.gate.confine() == Confine::Never {
            return None;
        }
        let unheld = unheld_notice(&self.holdings_unless(harness, obstacle, true));
        let notices: Vec<String> = unheld.into_iter().chain(self.effect_on_writing(harness, true)).collect();
        (!notices.is_empty()).then(|| notices.join(" "))
    }
}

/// Names the first rule that is not held, and counts the others.
fn unheld_notice(holdings: &[Holding]) -> Option<String> {
    let mut unheld = holdings.iter().filter(|holding| !holding.held);
    let Holding { rule, why, .. } = unheld.next()?;
    let more = match unheld.count() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    Some(format!(
        "soulfs cannot enforce {rule}{more} for the programs that this agent starts: {why}. The agent's own calls are \
         still denied. See `soulfs doctor`."
    ))
}
