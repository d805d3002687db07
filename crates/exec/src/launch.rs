//! [`Launch`]: the command that runs confined.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use soulfs_confine::{Confinement, confined};
use soulfs_gate::{Gate, PathDenial};
use soulfs_harness::Harness;
use soulfs_vfs::{Error, Result};

use crate::guarded::Guarded;
use crate::own_paths;
use crate::relay::{RELAY_VARIABLE, Relay, Sender};

/// All that says how one command is confined.
pub struct Launch<'a> {
    /// The absolute home, which need not exist.
    pub home: &'a Path,
    /// The soulfs binary.
    pub program: &'a Path,
    /// The policy of the agent's project, and that of the working directory if it is another.
    pub gates: &'a [Gate],
    /// Whose command it is.
    pub sender: Sender,
}

impl Launch<'_> {
    /// The command that runs `words` confined, or `None` if this machine allows no means for that.
    ///
    /// This process may be confined from now on, and must have no other thread.
    pub fn command(&self, words: &[OsString]) -> Result<Option<Command>> {
        let has_home = self.home.join("record.toml").exists();
        let relay = has_home.then(|| Relay::of(self.home, &self.sender));
        // A home that cannot be written has no relay, and a note command then says so.
        let lease = relay.as_ref().and_then(|relay| relay.keep_running(self.program, &self.sender).ok());
        let mut confinement = self.confinement(has_home)?;
        relay.iter().for_each(|relay| confinement.leave_hatch(relay.folder()));

        let command = confined(&confinement, words, self.program);
        let mut command = command.map_err(|cause| Error::io("hide the denied paths", &cause))?;
        if let Some((command, relay)) = command.as_mut().zip(relay) {
            command.env(RELAY_VARIABLE, relay.folder());
            lease.into_iter().for_each(|lease| lease.hand_down());
        }
        Ok(command)
    }

    fn confinement(&self, has_home: bool) -> Result<Confinement> {
        let (mut confinement, harness) =
            (Confinement::default(), self.sender.harness.as_deref().and_then(Harness::named));
        for gate in self.gates {
            let mut guarded = Guarded::find(gate, harness);
            guarded.add_to(&mut confinement);
            guarded.spare_git(&mut confinement);
            // A saved bundle may hold a denied note. Only the store could say which does, since notes move.
            if gate.path_denials(harness).iter().any(PathDenial::may_hide_note) {
                confinement.hide(&self.home.join(own_paths::BUNDLES));
            }
        }
        if has_home {
            own_paths::make_private_folders(self.home);
            own_paths::hidden(self.home, self.sender.soul.as_deref())?.iter().for_each(|path| confinement.hide(path));
            // Either may be a link to a file among the user's dotfiles.
            ["", "policy.toml", "record.toml", soulfs_gate::PROJECT_CHOICES]
                .iter()
                .for_each(|name| confinement.keep_unchanged(&self.home.join(name)));
        }
        confinement.keep_unchanged(self.program);
        Ok(confinement)
    }
}
