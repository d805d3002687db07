//! Linux's way.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::buffer::spare_capacity;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, StatxFlags, XattrFlags, fgetxattr, fremovexattr, fsetxattr};
use rustix::io::Errno;
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use rustix::time::{ClockId, clock_gettime};

use crate::Process;

/// How exactly a process's start is known. Linux counts it in hundredths of a second, whatever its own clock does.
pub const PROCESS_TICK: Duration = Duration::from_millis(10);
/// These open an entry without reading it, and without following a link.
const HOLD: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

fn read_clock(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}

/// The time since the machine started, sleep included.
pub fn uptime() -> Duration {
    read_clock(ClockId::Boottime)
}

/// What stands for this boot, unless a sandbox hides it.
pub fn boot_id() -> Option<String> {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()
}

/// No file that is changed from now on gets an earlier time. Files are stamped by a clock that lags by a tick.
pub fn earliest_file_time() -> SystemTime {
    SystemTime::UNIX_EPOCH + read_clock(ClockId::RealtimeCoarse)
}

/// When the entry at `path` was made, where the standard library does not tell. With musl it does not ask.
pub fn birth_time(path: &Path) -> Option<SystemTime> {
    let stat = rustix::fs::statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BTIME).ok()?;
    let is_told = stat.stx_mask & StatxFlags::BTIME.bits() != 0;
    let since_epoch = Duration::new(stat.stx_btime.tv_sec.try_into().ok()?, stat.stx_btime.tv_nsec);
    SystemTime::UNIX_EPOCH.checked_add(since_epoch).filter(|_| is_told)
}

/// Makes a named pipe that only its owner can use.
pub fn make_pipe(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?)
}

/// Syncs the whole volume of `path`, and says whether the system can do that.
pub fn sync_volume(path: &Path) -> io::Result<bool> {
    rustix::fs::syncfs(File::open(path)?)?;
    Ok(true)
}

/// Whether some process has `file` open for writing, if the system can tell.
#[allow(unsafe_code)]
pub fn has_writer(file: &Path) -> Option<bool> {
    const F_SETSIG: libc::c_int = 10;

    let opened = rustix::fs::open(file, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok()?;
    // The kernel refuses a read lease exactly while a writer has the file open. Breaking a lease signals its holder,
    // so the signal is first changed to one that is ignored by default. Closing the descriptor ends the lease.
    // SAFETY: the descriptor is open, and both commands take a plain integer.
    let leased = unsafe {
        libc::fcntl(opened.as_raw_fd(), F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(opened.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) == 0
    };
    if leased {
        return Some(false);
    }
    (io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock).then_some(true)
}

/// Sets the mode of an entry that its owner cannot read. Gives false, and does nothing, if that is a link.
pub fn set_mode_of_unreadable(folder: BorrowedFd<'_>, name: &str, permissions: Permissions) -> io::Result<bool> {
    let held = File::from(rustix::fs::openat(folder, name, HOLD, Mode::empty())?);
    if held.metadata()?.is_symlink() {
        return Ok(false);
    }
    fs::set_permissions(format!("/proc/self/fd/{}", held.as_raw_fd()), permissions)?;
    Ok(true)
}

/// Keeps the file `name` in being, if its volume is slow to free a file and hides nothing in its place, as NFS would.
pub fn hold_if_slow_to_free(folder: BorrowedFd<'_>, name: &str) -> Option<OwnedFd> {
    const EXT4: rustix::fs::FsWord = 0xef53;
    rustix::fs::fstatfs(folder).ok().filter(|volume| volume.f_type == EXT4)?;
    rustix::fs::openat(folder, name, HOLD, Mode::empty()).ok()
}

/// Makes the access list of `new` that of `old`. It is in an extended attribute.
pub fn copy_access_list(old: &File, new: &File) -> io::Result<()> {
    const ATTRIBUTE: &str = "system.posix_acl_access";
    const LONGEST_ATTRIBUTE: usize = 1 << 16;
    let read = |file: &File| {
        let mut list = Vec::with_capacity(LONGEST_ATTRIBUTE);
        match fgetxattr(file, ATTRIBUTE, spare_capacity(&mut list)) {
            Ok(_) | Err(Errno::NODATA | Errno::NOTSUP) => Ok(list),
            Err(errno) => Err(errno),
        }
    };
    match read(old)? {
        list if list == read(new)? => Ok(()),
        list if list.is_empty() => Ok(fremovexattr(new, ATTRIBUTE)?),
        list => Ok(fsetxattr(new, ATTRIBUTE, &list, XattrFlags::empty())?),
    }
}

/// The process of this number. Its `stat` holds `PID (NAME) STATE PARENT`, 17 other fields, and the start.
pub fn process(pid: u32) -> Option<Process> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let (name, fields) = stat.split_once(" (")?.1.rsplit_once(") ")?;
    let fields: Vec<_> = fields.split(' ').collect();
    Some(Process { parent: fields.get(1)?.parse().ok()?, start: (*fields.get(19)?).to_owned(), name: name.to_owned() })
}

/// Its command line.
pub fn command_line(pid: u32) -> Vec<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line).split_terminator('\0').map(str::to_owned).collect()
}

/// The processes at work in `root`, each with its start.
pub fn processes_in(root: &Path) -> Vec<(u32, SystemTime)> {
    let boot = SystemTime::now() - uptime();
    let with_start = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        fs::read_link(entry.path().join("cwd")).ok().filter(|folder| folder.starts_with(root))?;
        let ticks: f64 = process(pid)?.start.parse().ok()?;
        Some((pid, boot + PROCESS_TICK.mul_f64(ticks)))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(with_start).collect()
}

/// Whether it still runs. One that has ended has no folder, even if its parent has not waited for it.
pub fn is_alive(pid: u32) -> bool {
    fs::read_link(format!("/proc/{pid}/cwd")).is_ok()
}

/// The files that it has open for writing.
pub fn files_written_by(pid: u32) -> Vec<PathBuf> {
    const WRITABLE: u32 = 0o200;
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    // The mode of each link there says how its file was opened.
    let written = descriptors.filter(|link| link.metadata().is_ok_and(|meta| meta.mode() & WRITABLE != 0));
    written.filter_map(|link| fs::read_link(link.path()).ok()).collect()
}

/// Gives what a helper thread calls first, to keep off the core that this thread is on.
///
/// Linux may start a thread on its parent's core and leave it there for milliseconds, which is all that a short walk takes.
pub(crate) fn core_leaver() -> impl FnOnce() + Send {
    let taken = sched_getcpu();
    move || {
        if let Ok(mut allowed) = sched_getaffinity(None)
            && taken < CpuSet::MAX_CPU
        {
            allowed.unset(taken);
            // With no other core this fails, and the thread stays.
            let _ = sched_setaffinity(None, &allowed);
        }
    }
}
