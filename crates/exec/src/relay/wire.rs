//! What goes through a relay's pipes: parts, each after its length. A message that is cut short is never taken for whole.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Room for the largest batch.
const MAX_BYTES: u64 = 300 << 20;

/// One `soulfs` command.
pub struct Request {
    /// Its working directory.
    pub cwd: PathBuf,
    /// Its standard input.
    pub input: Vec<u8>,
    /// Its arguments.
    pub args: Vec<OsString>,
}

/// How it ended.
pub struct Reply {
    /// Its exit status.
    pub status: u8,
    /// What it printed.
    pub stdout: Vec<u8>,
    /// Its warnings and errors.
    pub stderr: Vec<u8>,
}

/// Puts a new pair of pipes in place of the old.
pub(super) fn make_pipes(folder: &Path) -> io::Result<()> {
    for name in ["out", "in"] {
        let new = folder.join("new");
        let _ = fs::remove_file(&new);
        soulfs_platform::make_pipe(&new)?;
        fs::rename(new, folder.join(name))?;
    }
    Ok(())
}

fn write_parts(mut pipe: impl Write, parts: &[&[u8]]) -> io::Result<()> {
    pipe.write_all(&(parts.len() as u64).to_le_bytes())?;
    for part in parts {
        pipe.write_all(&(part.len() as u64).to_le_bytes())?;
        pipe.write_all(part)?;
    }
    Ok(())
}

fn read_number(mut pipe: impl Read) -> io::Result<u64> {
    let mut bytes = [0; 8];
    pipe.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))
}

fn read_parts(mut pipe: impl Read) -> io::Result<std::vec::IntoIter<Vec<u8>>> {
    let mut parts = Vec::new();
    for _ in 0..read_number(&mut pipe)? {
        let (length, mut part) = (read_number(&mut pipe)?, Vec::new());
        if (&mut pipe).take(length).read_to_end(&mut part)? as u64 != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        parts.push(part);
    }
    Ok(parts.into_iter())
}

impl Request {
    pub(super) fn write_to(&self, pipe: impl Write) -> io::Result<()> {
        let mut parts = vec![self.cwd.as_os_str().as_bytes(), &self.input];
        parts.extend(self.args.iter().map(|arg| arg.as_bytes()));
        write_parts(pipe, &parts)
    }

    pub(super) fn read_from(pipe: impl Read) -> io::Result<Self> {
        let mut parts = read_parts(pipe.take(MAX_BYTES))?;
        let (cwd, input) = parts.next().zip(parts.next()).ok_or(io::ErrorKind::InvalidData)?;
        Ok(Self { cwd: OsString::from_vec(cwd).into(), input, args: parts.map(OsString::from_vec).collect() })
    }

    /// Gives `command` its arguments and its folder.
    pub(super) fn apply_to(&self, command: &mut Command) {
        command.args(&self.args).current_dir(&self.cwd);
    }
}

impl Reply {
    pub(super) fn write_to(&self, pipe: impl Write) -> io::Result<()> {
        write_parts(pipe, &[&[self.status], &self.stdout, &self.stderr])
    }

    pub(super) fn read_from(pipe: impl Read) -> io::Result<Self> {
        let mut parts = read_parts(pipe)?;
        match (parts.next().as_deref(), parts.next(), parts.next()) {
            (Some(&[status]), Some(stdout), Some(stderr)) => Ok(Self { status, stdout, stderr }),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }
}
