//! Reading a vault's files on every core, for a search or for hand edits.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use rustix::fs::{AtFlags, Mode, OFlags};
use soulfs_vault::limits::NOTE_BYTES;
use soulfs_vault::storage::SearchNote;
use soulfs_vfs::{Glob, GrepResult};

use super::tree::looks_like_note;
use super::{Stamp, split_folder};

const MAX_THREADS: usize = 8;
const FILES_AT_A_TIME: usize = 32;
const STAMPS_AT_A_TIME: usize = 256;

/// The sorted paths of the files that look like notes and match `glob`, as spelled on the disk. `None` if one of them
/// is anything but a regular file with a UTF-8 name.
pub(crate) fn plain_note_files(root: &Path, glob: &Glob) -> Option<Vec<String>> {
    let (mut paths, mut folders) = (Vec::new(), vec![String::new()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder)).ok()? {
            let entry = entry.ok()?;
            let (name, kind) = (entry.file_name(), entry.file_type().ok()?);
            let name = name.to_str()?;
            let path = [&folder, name].concat();
            if name.starts_with('.') {
                continue;
            } else if kind.is_dir() {
                folders.extend((!name.is_ascii() || glob.may_match_below(&path)).then(|| path + "/"));
            } else if looks_like_note(name) && (glob.matches(&path) || !unicode_normalization::is_nfc(&path)) {
                paths.push(kind.is_file().then_some(path)?);
            }
        }
    }
    paths.sort_unstable();
    Some(paths)
}

/// Searches the files at `paths`. `None` if one cannot be read, or `is_sound` says, by its index, that it is not.
pub(crate) fn search_files(
    root: &Path,
    paths: &[&str],
    is_sound: &(dyn Fn(usize, &Metadata, &[u8]) -> bool + Sync),
    search: SearchNote<'_>,
) -> Option<GrepResult> {
    let (root, next, failed) = (File::open(root).ok()?, AtomicUsize::new(0), AtomicBool::new(false));
    let work = || {
        let (mut result, mut buffer) = (GrepResult::default(), Vec::new());
        while !failed.load(Ordering::Relaxed) {
            let start = next.fetch_add(FILES_AT_A_TIME, Ordering::Relaxed);
            let Some(rest) = paths.get(start..) else { break };
            for (index, path) in (start..).zip(rest.iter().take(FILES_AT_A_TIME)) {
                match read(&root, path, &mut buffer) {
                    Ok((meta, bytes)) if is_sound(index, &meta, bytes) => search(&mut result, path, bytes),
                    _ => failed.store(true, Ordering::Relaxed),
                }
            }
        }
        result
    };
    let mut result = GrepResult::default();
    on_every_core(paths.len() / FILES_AT_A_TIME, work).into_iter().for_each(|part| result.absorb(part));
    (!failed.into_inner()).then_some(result)
}

/// The indexes of the files, given by path, that do not have their stamp. `None` if one cannot be looked at.
pub(crate) fn changed_files(root: &Path, files: &[(&str, Option<Stamp>)]) -> Option<Vec<usize>> {
    let next = AtomicUsize::new(0);
    let work = || {
        // Kept open, so that the system looks up one name for each file and not its whole path.
        let (mut changed, mut open) = (Vec::new(), None::<(&str, File)>);
        loop {
            let start = next.fetch_add(STAMPS_AT_A_TIME, Ordering::Relaxed);
            let Some(rest) = files.get(start..) else { return Some(changed) };
            for (index, (path, stamp)) in (start..).zip(rest.iter().take(STAMPS_AT_A_TIME)) {
                let (folder, name) = split_folder(path);
                if open.as_ref().is_none_or(|(last, _)| *last != folder) {
                    open = Some((folder, File::open(root.join(folder)).ok()?));
                }
                let stat = rustix::fs::statat(&open.as_ref()?.1, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
                changed.extend((*stamp != Some(Stamp::of_stat(&stat))).then_some(index));
            }
        }
    };
    on_every_core(files.len() / STAMPS_AT_A_TIME, work).into_iter().collect::<Option<Vec<_>>>().map(|it| it.concat())
}

/// Runs `work` here, and on other threads up to `most` in all.
fn on_every_core<T: Send>(most: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let threads = if most > 1 { cores().min(MAX_THREADS).min(most) } else { 1 };
    std::thread::scope(|scope| {
        let helpers: Vec<_> =
            (1..threads).filter_map(|_| std::thread::Builder::new().spawn_scoped(scope, &work).ok()).collect();
        let own = work();
        let theirs = helpers.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        [own].into_iter().chain(theirs).collect()
    })
}

/// The metadata is taken after the bytes, so that a write in between shows in it.
fn read<'b>(root: &File, path: &str, buffer: &'b mut Vec<u8>) -> io::Result<(Metadata, &'b [u8])> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let (mut file, mut length) = (File::from(rustix::fs::openat(root, path, flags, Mode::empty())?), 0);
    loop {
        if length == buffer.len() {
            buffer.resize((2 * length).max(64 << 10), 0);
        }
        let read = file.read(&mut buffer[length..])?;
        let meta = file.metadata()?;
        length += read;
        if meta.is_file() && length as u64 == meta.len() && length <= NOTE_BYTES {
            return Ok((meta, &buffer[..length]));
        } else if read == 0 || length > NOTE_BYTES {
            return Err(io::ErrorKind::InvalidData.into());
        }
    }
}
