//! The server's last answers, each whole in a file of its own, so that no two moments are ever mixed in one.
//!
//! A file is the SHA-256 of the rest on one line, and then JSON. It is not synced: a torn one fails that check.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use serde_json::Value;
use soulfs_host::{Privacy, Replacement};
use soulfs_vault::Revision;
use soulfs_vfs::locked;

const FORMAT: u64 = 1;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const IDENTITIES: &str = "identity";

pub(super) struct Cache {
    dir: PathBuf,
    /// Identities that could not be written, for the life of the process.
    unsaved: Mutex<HashMap<PathBuf, Vec<u8>>>,
}

pub(super) struct CachedAnswer {
    pub(super) answer: Value,
    pub(super) age: Duration,
}

impl Cache {
    pub(super) fn new(dir: PathBuf) -> Self {
        Self { dir, unsaved: Mutex::default() }
    }

    /// Each route has a folder.
    fn file(&self, target: &str) -> PathBuf {
        self.dir.join(target.split('?').next().unwrap_or_default()).join(Revision::of(target.as_bytes()).to_string())
    }

    pub(super) fn keep(&self, target: &str, answer: &Value) {
        let (file, time) = (self.file(target), Timestamp::now().as_millisecond());
        let body = format!(r#"{{"format":{FORMAT},"target":{},"time":{time},"answer":{answer}}}"#, Value::from(target));
        let bytes = format!("{}\n{body}", Revision::of(body.as_bytes())).into_bytes();
        let is_saved = self.save(&file, &bytes).is_ok();
        if target.starts_with(IDENTITIES) {
            if is_saved {
                locked(&self.unsaved).remove(&file);
                self.prune();
            } else {
                locked(&self.unsaved).insert(file, bytes);
            }
        }
    }

    fn save(&self, file: &Path, bytes: &[u8]) -> io::Result<()> {
        DirBuilder::new().mode(0o700).recursive(true).create(file.parent().unwrap_or(&self.dir))?;
        Replacement::of(file, Privacy::Private)?.holding(bytes)?.put_in_place()
    }

    pub(super) fn get(&self, target: &str) -> Option<CachedAnswer> {
        self.read(&self.file(target))
    }

    /// Every identity that is kept.
    pub(super) fn identities(&self) -> Vec<CachedAnswer> {
        let files: Vec<_> = paths_in(self.dir.join(IDENTITIES)).chain(locked(&self.unsaved).keys().cloned()).collect();
        files.iter().filter_map(|file| self.read(file)).collect()
    }

    fn read(&self, file: &Path) -> Option<CachedAnswer> {
        let bytes =
            locked(&self.unsaved).get(file).cloned().or_else(|| file.is_file().then(|| fs::read(file).ok())?)?;
        let (sum, body) = str::from_utf8(&bytes).ok()?.split_once('\n')?;
        let mut entry: Value = serde_json::from_str(body).ok().filter(Value::is_object)?;
        let is_whole = sum == Revision::of(body.as_bytes()).to_string();
        if !is_whole || entry["format"] != FORMAT || self.file(entry["target"].as_str()?) != *file {
            return None;
        }
        let age = (UNIX_EPOCH + Duration::from_millis(entry["time"].as_u64()?)).elapsed().unwrap_or_default();
        Some(CachedAnswer { answer: entry["answer"].take(), age })
    }

    /// Spares a copy that is still in use from pruning.
    pub(super) fn renew(&self, target: &str) {
        let _ = File::open(self.file(target)).and_then(|file| file.set_modified(SystemTime::now()));
    }

    pub(super) fn forget(&self, target: &str) {
        let file = self.file(target);
        locked(&self.unsaved).remove(&file);
        let _ = fs::remove_file(file);
    }

    pub(super) fn clear(&self) {
        locked(&self.unsaved).clear();
        let _ = fs::remove_dir_all(&self.dir);
    }

    /// Once a day, and only while the server answers, removes what has not been fetched for 30 days.
    fn prune(&self) {
        let is_older = |path: &Path, age| {
            fs::metadata(path).and_then(|it| it.modified()).map_or(true, |it| it.elapsed().is_ok_and(|it| it > age))
        };
        let mark = self.dir.join("pruned");
        if is_older(&mark, DAY) && self.save(&mark, b"").is_ok() {
            let files = paths_in(self.dir.clone()).flat_map(paths_in);
            files.filter(|file| is_older(file, 30 * DAY)).for_each(|file| drop(fs::remove_file(file)));
        }
    }
}

/// What a folder holds. A cache that cannot be read is an empty one.
fn paths_in(dir: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}
