//! Where an agent's relay is, and keeping it running.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use rustix::fs::Access;
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use soulfs_harness::{Agent, Harness};

/// Names the relay's folder to a confined command.
pub const RELAY_VARIABLE: &str = "SOULFS_RELAY";
/// The hidden command that starts a relay, and that runs a command for one.
pub const RELAY_COMMAND: &str = "relay";
const RELAYS_FOLDER: &str = "relays";
/// Scripts use the descriptors below 10 by number, and shells take the next few.
const LEASE_DESCRIPTOR: i32 = 60;

/// Whose commands a relay runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sender {
    /// The agent's harness. A command that a person has confined has none.
    pub harness: Option<String>,
    /// Its conversation.
    pub conversation: Option<String>,
    /// The soul that it is.
    pub soul: Option<String>,
    /// The folder whose policy holds for it, wherever a command is run.
    pub project: PathBuf,
}

impl Sender {
    /// `agent`, or with none a person, at work in `project`.
    pub fn new(agent: Option<&Agent>, project: &Path) -> Self {
        Self {
            harness: agent.map(|agent| agent.harness.name.to_owned()),
            conversation: agent.and_then(|agent| agent.conversation.clone()),
            soul: agent.and_then(|agent| agent.soul.clone()),
            project: project.to_owned(),
        }
    }

    /// The agent that it stands for.
    pub fn agent(&self) -> Option<Agent> {
        let harness = Harness::named(self.harness.as_deref()?)?;
        let (conversation, soul) = (self.conversation.clone(), self.soul.clone());
        Some(Agent { harness, conversation, soul, project: Some(self.project.clone()) })
    }
}

/// One relay's folder.
pub struct Relay {
    pub(super) folder: PathBuf,
}

/// Keeps a relay from ending while it lasts.
pub struct Lease(File);

impl Lease {
    /// Lets the next program of this process hold it, and all that this starts.
    pub(crate) fn hand_down(self) {
        if let Ok(copy) = fcntl_dupfd_cloexec(&self.0, LEASE_DESCRIPTOR)
            && fcntl_setfd(&copy, FdFlags::empty()).is_ok()
        {
            std::mem::forget(copy);
        }
    }
}

impl Relay {
    /// The one for `sender`, which need not be running.
    pub fn of(home: &Path, sender: &Sender) -> Self {
        let Sender { harness, conversation, soul, project } = sender;
        let key = serde_json::json!([harness, conversation, soul, project.to_string_lossy()]).to_string();
        Self { folder: home.join(RELAYS_FOLDER).join(hex::encode(&Sha256::digest(key)[..16])) }
    }

    /// The one in `folder`.
    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The one that this process must use to reach the notes of `home`, if it is confined or in a harness's sandbox.
    pub fn needed_here(home: &Path) -> Option<Self> {
        if let Some(named) = Self::named_here(home) {
            return Some(named);
        }
        rustix::fs::access(home, Access::WRITE_OK).err()?;
        let agent = Agent::of_this_command(home).ok()??;
        Some(Self::of(home, &Sender::new(Some(&agent), agent.project.as_deref()?))).filter(Self::is_alive)
    }

    /// The one of `home` that `soulfs exec` has named to this process.
    pub fn named_here(home: &Path) -> Option<Self> {
        let named = Self { folder: std::env::var_os(RELAY_VARIABLE)?.into() };
        (named.home().canonicalize().ok()? == home.canonicalize().ok()?).then_some(named)
    }

    /// Whether this process is confined, so that it can reach `home` only through a relay.
    pub fn is_only_way_to(home: &Path) -> bool {
        if Self::named_here(home).is_some() {
            return File::options().append(true).open(home.join("record.toml")).is_err();
        }
        // A harness's own sandbox names no relay, and hides the gate's folder only if it has our profile.
        let is_hidden = fs::read_dir(home.join("gate")).is_err_and(|it| it.kind() == io::ErrorKind::PermissionDenied);
        is_hidden && Self::needed_here(home).is_some()
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The home that it serves.
    pub fn home(&self) -> &Path {
        self.folder.ancestors().nth(2).unwrap_or(&self.folder)
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Whose commands it runs.
    pub fn sender(&self) -> io::Result<Sender> {
        Ok(serde_json::from_slice(&fs::read(self.file("sender.json"))?)?)
    }

    pub(super) fn is_alive(&self) -> bool {
        File::open(self.file("alive")).is_ok_and(|alive| alive.try_lock_shared().is_err())
    }

    /// Starts it unless it is running, and tells it that it is still wanted.
    pub fn keep_running(&self, program: &Path, sender: &Sender) -> io::Result<Lease> {
        let lease = self.lease()?;
        if !self.is_alive() {
            // Of several commands that start together, one starts the relay.
            let turn = File::create(self.file("turn"))?;
            turn.lock()?;
            if !self.is_alive() {
                fs::write(self.file("sender.json"), serde_json::to_vec(sender)?)?;
                self.start(program)?;
            }
        }
        Ok(lease)
    }

    /// A relay that is ending removes its folder, with the lease locked.
    fn lease(&self) -> io::Result<Lease> {
        loop {
            DirBuilder::new().mode(0o700).recursive(true).create(&self.folder)?;
            File::create(self.file("lease"))?.set_modified(SystemTime::now())?;
            // A confined command must get no way to write from it.
            let lease = File::open(self.file("lease"))?;
            lease.lock_shared()?;
            if rustix::fs::fstat(&lease)?.st_nlink > 0 {
                return Ok(Lease(lease));
            }
        }
    }

    /// The relay is started by a child that ends at once, so that the agent's command has no child which it did not start.
    /// It inherits the lock on `alive`, and so is alive from here on.
    fn start(&self, program: &Path) -> io::Result<()> {
        let alive = File::create(self.file("alive"))?;
        alive.lock()?;
        super::wire::make_pipes(&self.folder)?;
        let mut starter = Command::new("/bin/sh");
        starter.args(["-c", r#""$@" &"#, "sh"]).arg(program).arg(RELAY_COMMAND).arg(&self.folder);
        // A harness waits for its command's pipes to close, and may end its whole group.
        starter.stdin(Stdio::null()).stdout(alive).stderr(Stdio::null()).process_group(0).current_dir("/");
        starter.status().map(drop)
    }
}
