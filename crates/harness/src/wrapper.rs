//! The wrapper through which a harness starts its commands.

use std::ffi::OsString;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::confining::{WRAPPER_ENDING, WRAPPERS_FOLDER, Wrapped};
use crate::description::{Confining, Harness};

impl Harness {
    /// Whether it is confined by a profile for its own sandbox.
    pub fn has_own_sandbox(&self) -> bool {
        matches!(self.confining, Confining::OwnSandbox { .. })
    }

    pub(crate) fn wrapper_path(&self, home: &Path) -> PathBuf {
        home.join(WRAPPERS_FOLDER).join(format!("{self}{WRAPPER_ENDING}"))
    }

    /// Its wrapper in `home`, if it takes one.
    pub fn wrapper(&self, home: &Path) -> Option<PathBuf> {
        matches!(self.confining, Confining::Wrapper { .. }).then(|| self.wrapper_path(home))
    }

    /// The harness and the home, if `program` is the path of a wrapper.
    pub fn of_wrapper(program: &Path) -> Option<(&'static Self, &Path)> {
        let harness = Self::named(program.file_name()?.to_str()?.strip_suffix(WRAPPER_ENDING)?)?;
        Some((harness, program.parent()?.parent()?))
    }

    /// What its wrapper is to run, given these arguments.
    pub fn unwrapped(&self, args: Vec<OsString>) -> Option<Wrapped> {
        match self.confining {
            Confining::Wrapper { unwrap, .. } => Some(unwrap(args)),
            _ => None,
        }
    }

    /// Makes its wrapper lead to `program`, if it takes one.
    pub fn make_wrapper(&self, home: &Path, program: &Path) -> io::Result<()> {
        let is_right = |wrapper: &PathBuf| fs::read_link(wrapper).is_ok_and(|target| target == program);
        let Some(wrapper) = self.wrapper(home).filter(|wrapper| !is_right(wrapper)) else { return Ok(()) };
        fs::DirBuilder::new().mode(0o700).recursive(true).create(home.join(WRAPPERS_FOLDER))?;
        // A conversation that is under way must find a wrapper at every moment.
        let new = wrapper.with_extension(std::process::id().to_string());
        symlink(program, &new)?;
        fs::rename(new, wrapper)
    }
}
