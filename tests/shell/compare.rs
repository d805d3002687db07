//! Running a case in both shells, and saying whether they agree.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};
use std::{fmt, thread};

use crate::cases::Case;
use crate::folder::{Folder, NOW, Tree};

/// Cases under way at once. Much of their time is spent waiting for the disk.
const THREADS: usize = 4;
/// What bash must find. Otherwise both sides could agree in failing.
const PROGRAMS: &str =
    "bc cmp column diff file find gawk grep gzip hexdump iconv jq patch rg sed strings tar tree xargs xxd";

#[derive(PartialEq)]
pub(crate) enum Verdict {
    /// The same output, status and files. If the script failed, soulfs changed nothing, whatever bash left.
    Same,
    /// soulfs ended the run with this named error, and changed nothing.
    Refused(String),
    Differs(String),
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Same => write!(f, "runs as in bash"),
            Self::Refused(error) => write!(f, "is refused: {error:.300}"),
            Self::Differs(how) => write!(f, "differs: {how}"),
        }
    }
}

pub(crate) fn compare_all(cases: Vec<Case>) -> Vec<(Case, Verdict)> {
    let check = format!("hash {PROGRAMS} && awk --version | grep -q GNU && [ $(umask) = 0022 ]");
    drop(Folder::new(&check, SystemTime::now()));
    // The user that scripts run as may not be able to reach the build's own folder.
    let shelf = tempfile::tempdir().unwrap();
    fs::set_permissions(shelf.path(), Permissions::from_mode(0o755)).unwrap();
    let binary = shelf.path().join("soulfs");
    // `cp` does the writing, since a child that another thread starts meanwhile would hold the file open and busy.
    let copied = std::process::Command::new("cp").arg(env!("CARGO_BIN_EXE_soulfs")).arg(&binary).status();
    assert!(copied.unwrap().success());

    let waiting = Mutex::new(cases.into_iter());
    let next = || waiting.lock().unwrap().next();
    let work = || {
        let judged = std::iter::from_fn(next).map(|case| (compare(&binary, &case), case));
        judged.map(|(verdict, case)| (case, verdict)).collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..THREADS).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}

/// A whole minute, about an hour ago.
fn an_hour_ago() -> SystemTime {
    let minutes = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 60;
    SystemTime::UNIX_EPOCH + Duration::from_mins(minutes - 60)
}

fn compare(binary: &Path, case: &Case) -> Verdict {
    let written = an_hour_ago();
    let ours = Folder::new(&case.setup, written);
    let before = ours.tree();
    let home = binary.with_file_name("no-home");
    let ran = ours.run(binary, &["--home", home.to_str().unwrap(), "sh", "-c", &case.script, "."]);
    let after = ours.tree();
    if let Some((_, error)) = ran.stderr.rsplit_once("error[") {
        return match first_difference(&before, &after) {
            None if ran.status == Some(1) && !error.contains("interpreter stopped") => {
                Verdict::Refused(error.to_owned())
            }
            change => Verdict::Differs(format!("error[{error}, with the status {:?} and {change:?}", ran.status)),
        };
    }

    let theirs = Folder::new(&case.setup, written);
    let real = theirs.run("bash", &["-c", &case.script]);
    let has_failed = real.status != Some(0);
    // soulfs adds that a failed script has changed nothing.
    let complains_alike = real.stderr.is_empty() == ran.stderr.is_empty() || (has_failed && real.stderr.is_empty());
    let prints_alike =
        real.stdout == ran.stdout || (case.walks_folders() && sorted(&real.stdout) == sorted(&ran.stdout));
    if real.status != ran.status || !prints_alike || !complains_alike {
        let [real, ran] =
            [real, ran].map(|it| format!("{:?} \"{:.400}\" \"{:.300}\"", it.status, it.stdout, it.stderr));
        return Verdict::Differs(format!("bash gave {real}, and soulfs {ran}"));
    }
    let mut expected = if has_failed { before.clone() } else { theirs.tree() };
    if !case.script.contains("touch") {
        keep_times_of_unchanged_files(&mut expected, &before, &after);
    }
    first_difference(&expected, &after).map_or(Verdict::Same, Verdict::Differs)
}

/// The lines of an escaped output, sorted.
fn sorted(output: &str) -> Vec<&str> {
    let mut lines: Vec<_> = output.split(r"\n").collect();
    lines.sort_unstable();
    lines
}

/// soulfs leaves a file alone if a script gives it the bytes that it had, where bash renews its time.
fn keep_times_of_unchanged_files(expected: &mut Tree, before: &Tree, after: &Tree) {
    for (path, old) in before.iter().filter(|(path, old)| after.get(*path) == Some(old)) {
        if let Some(entry) = expected.get_mut(path)
            && entry.what == old.what
            && entry.written.as_deref() == Some(NOW)
        {
            *entry = old.clone();
        }
    }
}

fn first_difference(expected: &Tree, found: &Tree) -> Option<String> {
    let path = expected.keys().chain(found.keys()).find(|path| expected.get(*path) != found.get(*path))?;
    let [expected, found] = [expected, found].map(|tree| match tree.get(path) {
        Some(entry) => format!("{:.300}, written {:?}", entry.what, entry.written),
        None => "absent".to_owned(),
    });
    Some(format!("{path:?} should be {expected}, and is {found}"))
}
