//! A volume in memory, for tests, that treats names as a Mac's APFS does.
//!
//! It keeps the spelling that a name was given, finds it in any case and Unicode form, and refuses a name with a code
//! point that Unicode has not assigned. Mounting it needs Linux, root, `/dev/fuse` and `fusermount3`.
//!
//! - `soulfs-volume COMMAND...` runs the command with `TMPDIR` on a new volume.
//! - `soulfs-volume` prints the path of a new volume, and serves it until its input ends. Each line of input is two
//!   error numbers, with which syncs of files and of folders fail from then on; 0 lets them succeed. It is echoed.

#![forbid(unsafe_code)]

mod requests;
mod tree;

use std::io;
use std::process::{Command, ExitCode};
use std::sync::{Arc, Mutex};

use fuser::{Config, MountOption, SessionACL};

use crate::requests::{SyncErrors, Volume};

fn main() -> io::Result<ExitCode> {
    let mount_point = tempfile::Builder::new().prefix("volume-").tempdir()?;
    let sync_errors = Arc::<Mutex<SyncErrors>>::default();
    let mut config = Config::default();
    config.acl = SessionACL::All;
    config.mount_options.push(MountOption::DefaultPermissions);
    // Also if this process is killed.
    config.mount_options.push(MountOption::AutoUnmount);
    let _mounted = fuser::spawn_mount(Volume::new(Arc::clone(&sync_errors)), mount_point.path(), &config)?;

    let mut arguments = std::env::args_os().skip(1);
    if let Some(program) = arguments.next() {
        let status = Command::new(program).args(arguments).env("TMPDIR", mount_point.path()).status()?;
        return Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    println!("{}", mount_point.path().display());
    for line in io::stdin().lines() {
        let line = line?;
        let numbers: Result<Vec<i32>, _> = line.split(' ').map(str::parse).collect();
        let Ok(&[files, folders]) = numbers.as_deref() else {
            return Err(io::Error::other(format!("{line:?} is not two error numbers")));
        };
        *sync_errors.lock().unwrap() = SyncErrors { files, folders };
        println!("{line}");
    }
    Ok(ExitCode::SUCCESS)
}
