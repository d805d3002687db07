//! Where `sed` writes: its output, the files of `w`, and a file that it edits in place.

use bstr::ByteSlice;

use super::input::{FATAL, Space, first_line};
use crate::FileError;
use crate::files::Descriptor;
use crate::interpreter::Shell;
use crate::options::Args;
use crate::stop::{Result, failed};
use crate::syntax::Opening;

/// Lines on their way to one place. One that lacks its terminator gets it after all if more follows.
pub(super) struct SedOutput {
    pub(super) bytes: Vec<u8>,
    terminator: u8,
    owes_terminator: bool,
}

impl SedOutput {
    pub(super) fn new(terminator: u8) -> Self {
        Self { bytes: Vec::new(), terminator, owes_terminator: false }
    }

    /// Adds `bytes` as they are.
    pub(super) fn add(&mut self, bytes: &[u8]) {
        if std::mem::take(&mut self.owes_terminator) {
            self.bytes.push(self.terminator);
        }
        self.bytes.extend_from_slice(bytes);
    }

    pub(super) fn add_line(&mut self, line: &[u8], is_terminated: bool) {
        self.add(line);
        if is_terminated {
            self.bytes.push(self.terminator);
        }
        self.owes_terminator = !is_terminated;
    }

    pub(super) fn add_first_line(&mut self, space: &Space) {
        match first_line(&space.text, self.terminator) {
            Some(line) => self.add_line(line, true),
            None => self.add_line(&space.text, space.is_terminated),
        }
    }

    /// Adds `text` as `l` shows it, in lines of at most `width` characters unless that is 0.
    pub(super) fn add_listing(&mut self, text: &[u8], width: usize) {
        let mut listing = String::new();
        let mut column = 0;
        for &byte in text {
            let shown = match byte {
                b'\\' => "\\\\".to_owned(),
                7..=13 => format!("\\{}", char::from(b"abtnvfr"[usize::from(byte - 7)])),
                b' '..=b'~' => char::from(byte).to_string(),
                _ => format!("\\{byte:03o}"),
            };
            if width > 0 && column + shown.len() >= width {
                listing.push('\\');
                listing.push(char::from(self.terminator));
                column = 0;
            }
            column += shown.len();
            listing.push_str(&shown);
        }
        listing.push('$');
        self.add_line(listing.as_bytes(), true);
    }
}

/// A file of the command `w`.
pub(super) struct WrittenFile {
    pub(super) output: SedOutput,
    /// `None` for `/dev/stdout`, whose lines go among the others that are printed.
    pub(super) descriptor: Option<Descriptor>,
}

impl WrittenFile {
    pub(super) fn open(shell: &mut Shell, name: &[u8], terminator: u8) -> Result<Self> {
        let unwritable = |error| failed(FATAL, format!("couldn't open file {}: {error}", name.as_bstr()));
        let descriptor = match name {
            b"/dev/stdout" => None,
            b"/dev/stderr" => Some(shell.open_descriptor(2)?),
            _ => Some(shell.open_to_write(name, Opening::Clobber).map_err(unwritable)?),
        };
        Ok(Self { output: SedOutput::new(terminator), descriptor })
    }
}

/// Puts `bytes` in the place of the file `name`, and first makes the backup that `-i` asks for.
pub(super) fn replace_file(shell: &mut Shell, args: &Args, name: &[u8], bytes: &[u8]) -> Result<()> {
    let cannot = |error| failed(FATAL, format!("cannot rename {}: {error}", name.as_bstr()));
    let real = if args.has("--follow-symlinks") { Some(shell.real_path(name).map_err(cannot)?) } else { None };
    let file = real.as_ref().map_or(name, String::as_bytes);
    let backup = match args.value("-i") {
        Some(suffix) if !suffix.contains(&b'*') => [file, suffix].concat(),
        Some(_) if file.contains(&b'/') => return Err(args.refuse("-i with `*`, on a file in another folder")),
        Some(template) => template.replace("*", file),
        None => file.to_vec(),
    };
    if backup != file {
        if shell.is_same_file(file, &backup) {
            return Err(args.refuse("-i with a backup that is the file itself"));
        }
        keep_copy(shell, file, &backup).map_err(cannot)?;
    }
    shell.replace(file, bytes).map_err(cannot)
}

/// Makes `backup` what it would be if `file` were moved there. A note stays at its path, and so keeps its history.
fn keep_copy(shell: &mut Shell, file: &[u8], backup: &[u8]) -> Result<(), FileError> {
    let modified = shell.stat(file)?.modified;
    if shell.lstat(backup).is_ok() {
        shell.remove_file(backup)?;
    }
    shell.copy_file(file, backup)?;
    match modified.map(|time| shell.set_modified(backup, time)) {
        None | Some(Err(FileError::NotKept)) => Ok(()),
        Some(result) => result,
    }
}
