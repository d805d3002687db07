//! Reading a vault's files on every core, for a search or for hand edits.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::iter::{once, repeat_with};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use rustix::fs::{AtFlags, Mode};
use soulfs_vault::limits::NOTE_BYTES;
use soulfs_vault::storage::SearchNote;
use soulfs_vfs::{Glob, GrepResult};
use unicode_normalization::is_nfc;

use super::observe::FLAGS;
use super::tree::looks_like_note;
use super::{FileStamp, split_folder};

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
            // The glob is in NFC, so it cannot rule out a name that may be in another form.
            match kind.is_dir() {
                _ if name.starts_with('.') => {}
                true if !name.is_ascii() || glob.may_match_below(&path) => folders.push(path + "/"),
                false if looks_like_note(name) && (glob.matches(&path) || !is_nfc(&path)) => {
                    paths.push(kind.is_file().then_some(path)?)
                }
                _ => {}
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
    let root = File::open(root).ok()?;
    let parts = on_every_core(paths.len(), FILES_AT_A_TIME, |indexes| {
        let (mut part, mut buffer) = (GrepResult::default(), Vec::new());
        for index in indexes {
            let read = read(&root, paths[index], &mut buffer).ok();
            let (_, bytes) = read.filter(|(meta, bytes)| is_sound(index, meta, bytes))?;
            search(&mut part, paths[index], bytes);
        }
        Some(part)
    })?;
    let mut result = GrepResult::default();
    parts.into_iter().for_each(|part| result.absorb(part));
    Some(result)
}

/// The indexes of the files, given by path, that do not have their stamp. `None` if one cannot be looked at.
pub(crate) fn changed_files(root: &Path, files: &[(&str, Option<FileStamp>)]) -> Option<Vec<usize>> {
    let parts = on_every_core(files.len(), STAMPS_AT_A_TIME, |indexes| {
        // The folder is kept open, so that the system looks up one name for each file and not its whole path.
        let (mut changed, mut open) = (Vec::new(), None::<(&str, File)>);
        for index in indexes {
            let (path, stamp) = files[index];
            let (folder, name) = split_folder(path);
            if open.as_ref().is_none_or(|(last, _)| *last != folder) {
                open = Some((folder, File::open(root.join(folder)).ok()?));
            }
            let stat = rustix::fs::statat(&open.as_ref()?.1, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
            if stamp != Some(FileStamp::of_stat(&stat)) {
                changed.push(index);
            }
        }
        Some(changed)
    });
    parts.map(|parts| parts.concat())
}

/// Deals the indexes below `count` out to threads, `at_a_time`, and gives what `work` made of them on each thread.
///
/// `None` if it gave that on any thread, after which the others get no more.
fn on_every_core<T: Send>(
    count: usize,
    at_a_time: usize,
    work: impl Fn(&mut dyn Iterator<Item = usize>) -> Option<T> + Sync,
) -> Option<Vec<T>> {
    let next = AtomicUsize::new(0);
    let work_on_share = || {
        let starts = repeat_with(|| next.fetch_add(at_a_time, Relaxed)).take_while(|start| *start < count);
        let outcome = work(&mut starts.flat_map(|start| start..count.min(start + at_a_time)));
        next.store(count, Relaxed);
        outcome
    };
    let threads = match count / at_a_time {
        0 | 1 => 1,
        shares => thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(shares),
    };
    thread::scope(|scope| {
        let helpers: Vec<_> =
            (1..threads).filter_map(|_| soulfs_platform::spawn_helper(scope, work_on_share)).collect();
        let theirs = helpers.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        once(work_on_share()).chain(theirs).collect()
    })
}

/// Reads a note's file into `buffer`. The metadata is taken after the bytes, so that a write in between shows in it.
fn read<'b>(root: &File, path: &str, buffer: &'b mut Vec<u8>) -> io::Result<(Metadata, &'b [u8])> {
    let (mut file, mut length) = (File::from(rustix::fs::openat(root, path, FLAGS, Mode::empty())?), 0);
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
