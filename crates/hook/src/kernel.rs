//! Whether the kernel holds the `deny` rules in a harness's shell, for `doctor`, `check` and the start of a conversation.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use soulfs_door::Result;
use soulfs_door::changes::projects;
use soulfs_door::gate::{Confine, Gate};
use soulfs_exec::{Holding, Means, available_means, holdings, landlock_notice, profile_for};
use soulfs_harness::{ConfigPlan, Harness, SandboxProfile};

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
        *self.means.get_or_init(|| available_means(&std::env::current_exe().ok()?))
    }

    /// What the sandbox of `harness` must be given, for this project and for each that an agent has worked in.
    pub fn profile(&self, harness: &Harness, soul: &str) -> Result<SandboxProfile> {
        if !harness.has_own_sandbox() {
            return Ok(SandboxProfile::default());
        }
        let mut known: Vec<PathBuf> = projects(self.home).into_iter().map(|project| project.root).collect();
        known.push(self.gate.project().to_owned());
        profile_for(harness, self.home, soul, &known)
    }

    /// The changes that bring that profile up to date. There are none for a harness that is not connected.
    fn renewal(&self, harness: &Harness) -> Result<ConfigPlan> {
        let connection = if harness.has_own_sandbox() { harness.connection()? } else { None };
        match connection.filter(|connection| connection.has_home(self.home)) {
            Some(connection) => ConfigPlan::for_profile(harness, &self.profile(harness, &connection.soul)?),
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
        let means = if obstacle.is_none() && !harness.has_own_sandbox() { self.means() } else { None };
        holdings(self.gate, harness, obstacle.as_deref(), means)
    }

    fn obstacle(&self, harness: &Harness, is_its_hook: bool) -> Option<String> {
        harness.why_unconfined(self.home, &[self.gate.project().to_owned()], is_its_hook)
    }

    /// What the person must be told as a conversation starts. It also brings the harness's profile up to date, though
    /// only for the conversations to come.
    pub(crate) fn notice_at_start(&self, harness: &'static Harness) -> Option<String> {
        let renewed = self.renewal(harness).and_then(|renewal| renewal.apply().map(|()| !renewal.changes.is_empty()));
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
        let holdings = self.holdings_unless(harness, obstacle, true);
        let mut unheld = holdings.iter().filter(|holding| !holding.held);
        let Some(Holding { rule, why, .. }) = unheld.next() else {
            let is_by_landlock = self.means.get() == Some(&Some(Means::Landlock));
            return is_by_landlock.then(|| landlock_notice(self.gate, harness)).flatten();
        };
        let more = match unheld.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        Some(format!(
            "soulfs cannot enforce {rule}{more} for the programs that this agent starts: {why}. The agent's own calls are \
             still denied. See `soulfs doctor`."
        ))
    }
}
