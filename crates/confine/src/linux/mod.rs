//! Linux: namespaces where they are allowed, and else Landlock.

mod landlock;
mod masks;
mod mounts;
mod namespaces;
mod ssh;
#[cfg(test)]
mod worker_tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::confinement::{Confinement, Means, PROBE_COMMAND};

/// What a script's worker has no use for: the network, other programs and other processes.
const WORKER_NEVER_CALLS: [i64; 12] = [
    libc::SYS_socket,
    libc::SYS_connect,
    libc::SYS_bind,
    libc::SYS_execve,
    libc::SYS_execveat,
    libc::SYS_ptrace,
    libc::SYS_process_vm_writev,
    libc::SYS_kill,
    libc::SYS_io_uring_setup,
    libc::SYS_unshare,
    libc::SYS_fchmodat,
    libc::SYS_fchownat,
];

/// Whether this process can be confined by namespaces. It is spent afterwards.
pub fn probe() -> bool {
    namespaces::enter().and_then(|()| namespaces::apply(&Confinement::default(), &BTreeSet::new())).is_ok()
}

fn probe_in_child(program: &Path) -> bool {
    let mut child = Command::new(program);
    child.arg(PROBE_COMMAND).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    child.status().is_ok_and(|status| status.success())
}

/// The means that this machine allows, if any. `program` calls [`probe`] when it is given [`PROBE_COMMAND`].
pub fn available_means(program: &Path) -> Option<Means> {
    if probe_in_child(program) { Some(Means::Namespaces) } else { landlock::is_available().then_some(Means::Landlock) }
}

/// Whether a namespace may be given and then be of no use, as under Ubuntu's AppArmor or a container's filter. There is no
/// way back out of one, so a child must try first.
fn may_be_a_trap() -> bool {
    let is_restricted = fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let is_unfiltered = status.contains("\nSeccomp:\t0") && status.contains("\nNoNewPrivs:\t0");
    is_restricted.is_ok_and(|value| value.trim() != "0") || !is_unfiltered
}

/// The command that runs `words` under `confinement`, or `None` if the machine allows no means.
///
/// This process is confined from now on, and must have no other thread. `program` is as for [`available_means`].
pub fn confined(confinement: &Confinement, words: &[OsString], program: &Path) -> io::Result<Option<Command>> {
    let ssh_settings = ssh::roots_settings();
    let has_namespace = (!may_be_a_trap() || probe_in_child(program)) && namespaces::enter().is_ok();
    if has_namespace {
        namespaces::apply(confinement, &ssh_settings)?;
    } else if landlock::is_available() {
        landlock::apply(confinement)?;
    } else {
        return Ok(None);
    }
    let mut command = Command::new(words.first().ok_or(io::ErrorKind::InvalidInput)?);
    command.args(&words[1..]);
    Ok(Some(command))
}

/// The command that starts `program` as a script's worker. Here it confines itself.
pub fn worker_command(program: &Path) -> Command {
    Command::new(program)
}

/// Takes the network and every file from this thread and those that it starts, as far as the kernel can. Only the time
/// zones and the size of its own memory can still be read.
pub fn confine_worker() -> io::Result<()> {
    landlock::allow_only_reading(&["/etc/localtime", "/usr/share/zoneinfo", "/etc/zoneinfo", "/proc/self/statm"])?;
    let Ok(architecture) = std::env::consts::ARCH.try_into() else { return Ok(()) };
    let calls = BTreeMap::from(WORKER_NEVER_CALLS.map(|call| (call, Vec::new())));
    let refusal = SeccompAction::Errno(libc::EACCES.cast_unsigned());
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, refusal, architecture);
    let filter = filter.and_then(BpfProgram::try_from).map_err(io::Error::other)?;
    // A kernel without filters still has the worker's own lack of any way to the network.
    let _ = seccompiler::apply_filter(&filter);
    Ok(())
}
