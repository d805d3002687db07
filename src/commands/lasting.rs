//! A path to this binary that a harness's settings can keep: with the binary gone, its hook blocks every tool call.

use std::path::{Path, PathBuf};
use std::{fs, io};

use soulfs_door::{Error, Result};
use soulfs_harness::WRAPPERS_FOLDER;

/// Where in `home` a copy of `program` must be kept, if its own place will not last.
pub(super) fn place_of_copy(program: &Path, home: &Path) -> Option<PathBuf> {
    let is_fleeting = cache_around(program).is_some_and(|cache| !is_cargos(cache)) || is_in_passing_package(program);
    is_fleeting.then(|| home.join(WRAPPERS_FOLDER).join("soulfs"))
}

/// Puts a copy of `program` at `place`. A hook that runs meanwhile finds the old one or the new.
pub(super) fn keep_copy(program: &Path, place: &Path) -> Result<()> {
    let unfinished = place.with_extension(std::process::id().to_string());
    let copy = || -> io::Result<()> {
        place.parent().map(fs::create_dir_all).transpose()?;
        fs::copy(program, &unfinished)?;
        fs::File::open(&unfinished)?.sync_all()?;
        fs::rename(&unfinished, place)
    };
    copy().map_err(|cause| {
        let _ = fs::remove_file(&unfinished);
        Error::io(format!("keep a copy of soulfs at {}", place.display()), &cause)
    })
}

/// A build in a checkout is not copied: whoever runs one wants the hooks to follow the next build.
pub(super) fn warning_if_built(program: &Path) -> Option<String> {
    let cache = cache_around(program)?.display();
    Some(format!(
        "this soulfs is in the cache {cache}, and clearing that would block every tool call; install soulfs, and connect again"
    ))
}

/// `uvx`, `pipx run` and `cargo run` start the binary from a folder that is tagged as safe to delete.
fn cache_around(program: &Path) -> Option<&Path> {
    // uv also tags each virtual environment, which is no cache.
    program.ancestors().find(|dir| dir.join("CACHEDIR.TAG").exists() && !dir.join("pyvenv.cfg").exists())
}

fn is_cargos(cache: &Path) -> bool {
    fs::read_to_string(cache.join("CACHEDIR.TAG")).is_ok_and(|tag| tag.contains("cargo"))
}

/// Of npm's places only the global one lasts, and only if it is not that of one version of Node.
fn is_in_passing_package(program: &Path) -> bool {
    let path = program.to_string_lossy();
    let is_version = |name: &str| {
        name.trim_start_matches('v').split_once('.').is_some_and(|(major, _)| major.parse::<u32>().is_ok())
    };
    let is_lasting = path.contains("/lib/node_modules/") && !path.split('/').any(is_version);
    path.contains("/node_modules/") && !is_lasting
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_npms_global_place_lasts() {
        let is_copied = |folder: &str| place_of_copy(&Path::new(folder).join("soulfs"), Path::new("/h")).is_some();
        for folder in ["/usr/local/bin", "/opt/homebrew/lib/node_modules/soulfs", "/opt/soulfs-0.1.0"] {
            assert!(!is_copied(folder), "{folder}");
        }
        for folder in
            ["/u/.npm/_npx/ab/node_modules/x", "/u/.nvm/versions/node/v22.1.0/lib/node_modules/x", "/p/node_modules/x"]
        {
            assert!(is_copied(folder), "{folder}");
        }
    }
}
