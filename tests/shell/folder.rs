//! A fresh copy of `files.json` to run one script in, and what is in it afterwards.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, fchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use serde_json::{Map, Value};

/// Root ignores modes, and a case that goes wrong in real bash must not be able to do harm.
const NOBODY: u32 = 65534;
/// A time closer to now than this counts as now, since the two runs do not happen at the same moment.
const RECENTLY: Duration = Duration::from_secs(1800);

static FILES: LazyLock<Map<String, Value>> =
    LazyLock::new(|| serde_json::from_str(include_str!("files.json")).unwrap());

/// Each entry by its path.
pub(crate) type Tree = BTreeMap<PathBuf, Described>;

/// One entry, in words.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Described {
    /// Its kind, its mode and its bytes.
    pub(crate) what: String,
    /// A file's time, as [`NOW`] or in seconds.
    pub(crate) written: Option<String>,
}

pub(crate) const NOW: &str = "now";

/// The folder `w`, in a temporary folder of its own.
pub(crate) struct Folder {
    outer: tempfile::TempDir,
}

pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    /// Escaped, and with the temporary folder's name taken out.
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Folder {
    /// `written` is the time of each entry that `files.json` gives none.
    pub(crate) fn new(setup: &str, written: SystemTime) -> Self {
        assert!(rustix::process::geteuid().is_root(), "only root can run the cases as `nobody`");
        let folder = Self { outer: tempfile::tempdir().unwrap() };
        fs::set_permissions(folder.outer.path(), Permissions::from_mode(0o755)).unwrap();
        for (name, entry) in FILES.iter() {
            make(&folder.path().join(name), entry);
        }
        for path in entries(folder.outer.path()).into_iter().chain([folder.outer.path().to_owned()]) {
            let name = path.strip_prefix(folder.path()).ok().and_then(Path::to_str);
            let seconds = name.and_then(|name| FILES.get(name)?["modified"].as_u64());
            let time = seconds.map_or(written, |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds));
            File::open(&path).unwrap().set_modified(time).unwrap();
            chown(&path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        if !setup.is_empty() {
            let ran = folder.run("bash", &["-c", setup]);
            assert_eq!(ran.status, Some(0), "the set-up `{setup}` failed: {}", ran.stderr);
        }
        folder
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.outer.path().join("w")
    }

    pub(crate) fn run(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Ran {
        let [(stdout, their_stdout), (stderr, their_stderr)] = [(); 2].map(|()| std::io::pipe().unwrap());
        // Only its owner can open a pipe again, as `> /dev/stderr` does.
        for pipe in [&their_stdout, &their_stderr] {
            fchown(pipe, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut command = Command::new(program);
        command.args(args).current_dir(self.path()).stdin(Stdio::null()).stdout(their_stdout).stderr(their_stderr);
        command.env_clear().envs([("PATH", "/usr/bin:/bin"), ("LANG", "C.UTF-8"), ("TZ", "UTC")]);
        command.uid(NOBODY).gid(NOBODY);
        let mut child = command.spawn().unwrap();
        // It holds the pipes' other ends.
        drop(command);
        let (stdout, stderr) = std::thread::scope(|scope| {
            let stderr = scope.spawn(|| self.read(stderr));
            (self.read(stdout), stderr.join().unwrap())
        });
        Ran { status: child.wait().unwrap().code(), stdout, stderr }
    }

    fn read(&self, mut pipe: impl Read) -> String {
        let mut bytes = Vec::new();
        pipe.read_to_end(&mut bytes).unwrap();
        self.escape(&bytes)
    }

    fn escape(&self, bytes: &[u8]) -> String {
        bytes.escape_ascii().to_string().replace(self.outer.path().to_str().unwrap(), "/ROOT")
    }

    /// Every entry, also beside `w`: its kind, its mode, and for a file its bytes and its time.
    pub(crate) fn tree(&self) -> Tree {
        let mut tree = Tree::new();
        for path in entries(self.outer.path()) {
            let meta = fs::symlink_metadata(&path).unwrap();
            let mode = meta.mode() & 0o7777;
            let what = if meta.is_symlink() {
                format!("a link to {:?}", fs::read_link(&path).unwrap())
            } else if meta.is_file() {
                format!("mode {mode:o}: {:?}", fs::read(&path).map(|bytes| self.escape(&bytes)).ok())
            } else {
                format!("no file, mode {mode:o}")
            };
            let is_recent = meta.modified().unwrap().elapsed().is_ok_and(|age| age < RECENTLY);
            let time = if is_recent { NOW.to_owned() } else { meta.mtime().to_string() };
            let written = meta.is_file().then_some(time);
            tree.insert(path.strip_prefix(self.outer.path()).unwrap().to_owned(), Described { what, written });
        }
        tree
    }
}

/// Makes one entry of `files.json`: a text, or an object with `text`, `hex` or `folder`, and perhaps `mode`.
fn make(path: &Path, entry: &Value) {
    if entry["folder"] == true {
        return fs::create_dir_all(path).unwrap();
    }
    let bytes = match entry["hex"].as_str() {
        Some(digits) => hex::decode(digits).unwrap(),
        None => entry.as_str().or(entry["text"].as_str()).unwrap().into(),
    };
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
    let mode = u32::from_str_radix(entry["mode"].as_str().unwrap_or("644"), 8).unwrap();
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Every entry below `folder`. Links are not followed.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().map(Result::unwrap) {
        if entry.file_type().unwrap().is_dir() {
            found.extend(entries(&entry.path()));
        }
        found.push(entry.path());
    }
    found
}
