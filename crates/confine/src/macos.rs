//! macOS: a process is confined by starting it through the system's own `sandbox-exec`.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use crate::confinement::{Confinement, Means};
use crate::seatbelt;

/// No sandbox can be made inside another, such as a harness's own.
static CAN_SANDBOX: LazyLock<bool> = LazyLock::new(|| {
    let mut trial = seatbelt::command(&seatbelt::profile(&Confinement::default()));
    trial.arg("/usr/bin/true").stdin(Stdio::null()).stderr(Stdio::null());
    trial.status().is_ok_and(|status| status.success())
});

/// There are no namespaces here.
pub fn probe() -> bool {
    false
}

/// The means that this machine allows, if any.
pub fn available_means(_: &Path) -> Option<Means> {
    CAN_SANDBOX.then_some(Means::Seatbelt)
}

/// The command that runs `words` under `confinement`, or `None` if the machine allows no means.
pub fn confined(confinement: &Confinement, words: &[OsString], _: &Path) -> io::Result<Option<Command>> {
    let mut command = seatbelt::command(&seatbelt::profile(confinement));
    command.args(words);
    Ok(CAN_SANDBOX.then_some(command))
}

/// The command that starts `program` as a script's worker, with no network and no file of the user's.
pub fn worker_command(program: &Path) -> Command {
    if !*CAN_SANDBOX {
        return Command::new(program);
    }
    let mut command = seatbelt::command(&seatbelt::worker_profile(program));
    command.arg(program);
    command
}

/// [`worker_command`] has confined it already.
pub fn confine_worker() -> io::Result<()> {
    Ok(())
}
