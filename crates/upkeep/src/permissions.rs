//! Finding the files of a home and its store that their user cannot use, such as those left by one run as root.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, CWD, accessat};
use rustix::io::Errno;
use soulfs_bundle::shell_word;
use soulfs_home::files::listing;
use soulfs_home::{Record, StoreKind, paths};
use soulfs_vfs::{Error, ErrorCode};

use crate::Diagnosis;

/// Looks through `home` and its current store. It opens no store, so it works when nothing else does.
pub fn check_permissions(home: &Path) -> Diagnosis {
    let home = paths::resolve(home).unwrap_or_else(|_| home.to_owned());
    let store = Record::read(&home).ok().flatten().map(|record| record.store);
    let resolved = |path: PathBuf| paths::resolve(&path).unwrap_or(path);
    let mut survey = PermissionSurvey {
        user: User::of(&home),
        notes_dir: store.as_ref().and_then(|store| store.notes_dir(&home)).map(resolved),
        home: home.clone(),
        found: Vec::new(),
    };
    survey.look_through(&home);
    if let Some(dir) = store.as_ref().map(|store| resolved(store.path(&home))).filter(|dir| !dir.starts_with(&home)) {
        survey.look_through(&dir);
    }
    survey.found.sort_by(|a, b| a.path.cmp(&b.path));

    // The home or a folder store may be read-only on purpose, and a search does without its index.
    let is_folder_store = store.as_ref().is_some_and(|store| store.kind == StoreKind::Folder);
    let is_sandbox = survey.found.iter().any(|it| it.path == home && it.is_readable);
    let index_dir = store.map(|store| resolved(store.index_dir(&home)));
    let (minor, grave): (Vec<_>, Vec<_>) = survey.found.iter().partition(|it| {
        let is_in_index = index_dir.as_ref().is_some_and(|dir| it.path.starts_with(dir));
        let is_kept_read_only = is_sandbox || (is_folder_store && survey.is_among_notes(&it.path) && !it.is_foreign);
        is_in_index || (it.is_readable && is_kept_read_only)
    });
    let mut diagnosis = Diagnosis::default();
    if !grave.is_empty() {
        let all: Vec<_> = survey.found.iter().collect();
        let paths: Vec<_> = all.iter().map(|it| it.path.display().to_string()).collect();
        let error = Error::new(ErrorCode::IoError, survey.describe(&all), format!("run `{}`", survey.mend(&all)));
        diagnosis.problems.push(error.with("paths", paths));
    } else if !minor.is_empty() {
        diagnosis.warnings.push(format!("{}\nto change that, run `{}`", survey.describe(&minor), survey.mend(&minor)));
    }
    diagnosis
}

/// Whose files these are meant to be.
struct User {
    uid: u32,
    gid: u32,
    /// Whether root is looking on this user's behalf, so that the system cannot be asked.
    is_absent: bool,
}

impl User {
    /// Whoever is running, except that root stands in for the home's owner.
    fn of(home: &Path) -> Self {
        let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        match fs::metadata(home) {
            Ok(meta) if uid == 0 && meta.uid() != 0 => Self { uid: meta.uid(), gid: meta.gid(), is_absent: true },
            _ => Self { uid, gid, is_absent: false },
        }
    }

    /// Whether the entry's permissions let this user do what is `wanted`. A read-only volume is not their fault.
    fn may(&self, path: &Path, meta: &Metadata, wanted: Access) -> bool {
        let shift = match (meta.uid() == self.uid, meta.gid() == self.gid) {
            (true, _) => 6,
            (false, true) => 3,
            (false, false) => 0,
        };
        let bits = [(Access::READ_OK, 4), (Access::WRITE_OK, 2), (Access::EXEC_OK, 1)];
        let needed: u32 = bits.iter().filter(|(access, _)| wanted.contains(*access)).map(|(_, bit)| bit).sum();
        let mode_allows = (meta.mode() >> shift) & needed == needed;
        if self.is_absent || (mode_allows && meta.uid() == self.uid) {
            return mode_allows;
        }
        // Further groups and access lists count too.
        accessat(CWD, path, wanted, AtFlags::EACCESS) != Err(Errno::ACCESS)
    }
}

/// A file or folder that the user cannot use.
struct Unusable {
    path: PathBuf,
    /// The home or the store, whichever holds it.
    root: PathBuf,
    owner: u32,
    mode: u32,
    /// Whether it belongs to someone else.
    is_foreign: bool,
    /// If so, only writing is refused.
    is_readable: bool,
}

struct PermissionSurvey {
    user: User,
    home: PathBuf,
    notes_dir: Option<PathBuf>,
    found: Vec<Unusable>,
}

impl PermissionSurvey {
    /// Looks at `root` and all below it. Links are not followed.
    fn look_through(&mut self, root: &Path) {
        let mut waiting = vec![root.to_owned()];
        while let Some(path) = waiting.pop() {
            let Ok(meta) = fs::symlink_metadata(&path) else { continue };
            if !(meta.is_dir() || meta.is_file()) || self.is_unused(&path) {
                continue;
            }
            self.judge(root, &path, &meta);
            if meta.is_dir() {
                waiting.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
            }
        }
    }

    fn judge(&mut self, root: &Path, path: &Path, meta: &Metadata) {
        let reading = if meta.is_dir() { Access::READ_OK | Access::EXEC_OK } else { Access::READ_OK };
        let is_readable = self.user.may(path, meta, reading);
        if is_readable && (!self.is_written_in_place(path, meta) || self.user.may(path, meta, Access::WRITE_OK)) {
            return;
        }
        self.found.push(Unusable {
            path: path.to_owned(),
            root: root.to_owned(),
            owner: meta.uid(),
            mode: meta.mode() & 0o777,
            is_foreign: meta.uid() != self.user.uid,
            is_readable,
        });
    }

    fn is_among_notes(&self, path: &Path) -> bool {
        self.notes_dir.as_ref().is_some_and(|dir| path.starts_with(dir) && path != dir)
    }

    /// Whether soulfs never opens this, as an editor's settings.
    fn is_unused(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_hidden = name.starts_with('.') && !name.starts_with(".soulfs");
        name == "lost+found" || (self.is_among_notes(path) && is_hidden)
    }

    /// Whether it must be writable. Most files are only ever replaced or removed, which is a change to their folder.
    fn is_written_in_place(&self, path: &Path, meta: &Metadata) -> bool {
        if meta.is_dir() {
            return true;
        }
        if self.is_among_notes(path) {
            // Its user edits a note by hand, unless they have made it read-only themselves.
            return meta.uid() != self.user.uid && path.extension().is_some_and(|ending| ending == "md");
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_in = |folder: &str| path.parent().is_some_and(|parent| parent.ends_with(folder));
        let is_lock_or_log = is_in("locks") || name.ends_with(".lock") || name.ends_with(".jsonl");
        let is_receipt = path.starts_with(self.home.join("runs"));
        name.starts_with("state.db") || is_receipt || is_lock_or_log
    }

    fn describe(&self, found: &[&Unusable]) -> String {
        let line = |it: &&Unusable| {
            let refused = if it.is_readable { "written" } else { "read" };
            format!("{} cannot be {refused} (owner {}, mode {:03o})", it.path.display(), it.owner, it.mode)
        };
        let lines: Vec<_> = found.iter().map(line).collect();
        format!("the user with the id {} cannot use these files:{}", self.user.uid, listing(&lines))
    }

    /// The shell command that makes them usable.
    fn mend(&self, found: &[&Unusable]) -> String {
        let mut commands = Vec::new();
        let foreign: BTreeSet<_> = found.iter().filter(|it| it.is_foreign).map(|it| quoted(&it.root)).collect();
        if !foreign.is_empty() {
            commands.push(format!("sudo chown -R {} {}", self.user.uid, Vec::from_iter(foreign).join(" ")));
        }
        // Once it is theirs, the owner's bits count.
        let lacks_bits = |it: &&&Unusable| {
            let needed = if it.path.is_dir() { 0o700 } else { 0o600 };
            it.mode & needed != needed
        };
        let closed: BTreeSet<_> = found.iter().filter(lacks_bits).map(|it| quoted(&it.root)).collect();
        if !closed.is_empty() || commands.is_empty() {
            let roots = if closed.is_empty() { BTreeSet::from([quoted(&self.home)]) } else { closed };
            commands.push(format!("chmod -R u+rwX {}", Vec::from_iter(roots).join(" ")));
        }
        commands.join(" && ")
    }
}

fn quoted(path: &Path) -> String {
    shell_word(&path.to_string_lossy())
}
