//! The relay's own process.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Command, Stdio};
use std::thread;
use std::time::{Duration, SystemTime};

use rustix::fs::{Mode, OFlags};

use super::place::{RELAY_COMMAND, RELAY_VARIABLE, Relay};
use super::wire::{Reply, Request, make_pipes};

/// A hook starts the relay before the person is asked about the command, so this allows for their answer.
const IDLE_TIME: Duration = Duration::from_secs(15 * 60);
const WATCH_EVERY: Duration = Duration::from_secs(1);
/// How often, a millisecond apart, a client that has opened one pipe is looked for at the other.
const TRIES: usize = 2000;

/// Runs the commands that come to `relay`, each as `program relay FOLDER -- ARGS`, until it is no longer wanted.
pub fn serve(relay: &Relay, program: &Path) -> io::Result<()> {
    thread::scope(|scope| {
        scope.spawn(|| end_when_idle(relay));
        loop {
            match take_pipes(relay) {
                Ok(Some(pipes)) => _ = scope.spawn(|| answer(relay, program, pipes)),
                Ok(None) => {}
                Err(_) => process::exit(1),
            }
        }
    })
}

/// `None` if the client has gone between the two pipes.
fn take_pipes(relay: &Relay) -> io::Result<Option<(File, File)>> {
    let from_client = File::open(relay.file("in"))?;
    let open_other = |_| {
        let opened =
            rustix::fs::open(relay.file("out"), OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty());
        opened.inspect_err(|_| thread::sleep(Duration::from_millis(1))).ok()
    };
    let Some(to_client) = (0..TRIES).find_map(open_other) else { return Ok(None) };
    rustix::fs::fcntl_setfl(&to_client, OFlags::empty())?;
    make_pipes(&relay.folder)?;
    Ok(Some((from_client, to_client.into())))
}

/// A client that goes away has nobody to be told of that.
fn answer(relay: &Relay, program: &Path, (from_client, mut to_client): (File, File)) -> io::Result<()> {
    let lease = File::open(relay.file("lease"))?;
    lease.lock_shared()?;
    lease.set_modified(SystemTime::now())?;
    to_client.write_all(&[0])?;
    let request = Request::read_from(from_client)?;
    let reply = run(relay, program, &request).unwrap_or_else(|cause| {
        let stderr = format!("error[io_error]: cannot run soulfs in {}: {cause}\n", request.cwd.display());
        Reply { status: 1, stdout: Vec::new(), stderr: stderr.into_bytes() }
    });
    reply.write_to(to_client)
}

fn run(relay: &Relay, program: &Path, request: &Request) -> io::Result<Reply> {
    let mut command = Command::new(program);
    command.arg0("soulfs").arg(RELAY_COMMAND).arg(&relay.folder).arg("--").env_remove(RELAY_VARIABLE);
    request.apply_to(&mut command);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take();
    let output = thread::scope(|scope| {
        // A command that refuses its input unread says why.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(&request.input)));
        child.wait_with_output()
    })?;
    let status = output.status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1);
    Ok(Reply { status, stdout: output.stdout, stderr: output.stderr })
}

fn end_when_idle(relay: &Relay) {
    loop {
        thread::sleep(WATCH_EVERY);
        // Without its folder, nobody can reach it.
        let Ok(lease) = File::open(relay.file("lease")) else { process::exit(0) };
        let is_idle = || {
            let last_wanted = lease.metadata().and_then(|meta| meta.modified());
            last_wanted.is_ok_and(|time| time.elapsed().is_ok_and(|idle| idle > IDLE_TIME))
        };
        if is_idle() && lease.try_lock().is_ok() && is_idle() {
            let _ = fs::remove_dir_all(&relay.folder);
            process::exit(0);
        }
    }
}
