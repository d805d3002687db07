//! Profiles for the sandbox of macOS. Of two rules that match, the later one counts.
//!
//! Each path is a parameter of the profile, so that no name can be taken for a part of its text.
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::confinement::Confinement;

/// Where people's files are. The worker's libraries and time zones are elsewhere.
const USERS_FOLDERS: [&str; 4] = ["/Users", "/Volumes", "/private/tmp", "/private/var/folders"];

pub(crate) struct Profile {
    text: String,
    /// The value of `P0`, `P1` and so on.
    parameters: Vec<PathBuf>,
}

impl Profile {
    fn allowing_all() -> Self {
        Self { text: "(version 1)\n(allow default)\n".to_owned(), parameters: Vec::new() }
    }

    /// `filter` is `subpath` or `literal`.
    fn add(&mut self, rule: &str, filter: &str, path: &Path) {
        self.text += &format!("({rule} ({filter} (param \"P{}\")))\n", self.parameters.len());
        self.parameters.push(path.to_owned());
    }
}

pub(crate) fn profile(confinement: &Confinement) -> Profile {
    let mut profile = Profile::allowing_all();
    confinement.outermost_unchangeable().for_each(|path| profile.add("deny file-write* file-link", "subpath", path));
    // Its size and time can still be seen, or listing its folder would fail.
    let hiding = "deny file-read-data file-read-xattr file-write* file-link";
    confinement.outermost_hidden().for_each(|path| profile.add(hiding, "subpath", path));
    confinement.folders_above().into_iter().for_each(|folder| profile.add("deny file-write-unlink", "literal", folder));
    confinement.way.links.iter().for_each(|link| profile.add("deny file-write-unlink", "literal", link));
    confinement.hatch.iter().for_each(|hatch| profile.add("allow file-read-data file-write-data", "subpath", hatch));
    profile
}

pub(crate) fn worker_profile(program: &Path) -> Profile {
    let mut profile = Profile::allowing_all();
    profile.text += "(deny network*)\n(deny file-write*)\n(deny process-fork)\n";
    USERS_FOLDERS.iter().for_each(|folder| profile.add("deny file-read-data", "subpath", Path::new(folder)));
    profile.add("allow file-read-data", "literal", &program.canonicalize().unwrap_or_else(|_| program.to_owned()));
    profile
}

/// The command to confine follows as its arguments.
pub(crate) fn command(profile: &Profile) -> Command {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command.args(["-p", &profile.text]);
    for (number, path) in profile.parameters.iter().enumerate() {
        command.arg("-D").arg(OsString::from_iter([format!("P{number}=").as_ref(), path.as_os_str()]));
    }
    command.arg("--");
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_never_part_of_the_profiles_text_and_the_hatch_comes_last() {
        let odd = "/u/\") (allow default) (\"";
        let confinement = Confinement {
            hidden: ["/u/h/relays".into(), odd.into(), format!("{odd}/below").into()].into(),
            unchangeable: ["/u/h".into()].into(),
            hatch: Some("/u/h/relays/own".into()),
            ..Confinement::default()
        };
        let profile = profile(&confinement);
        let rules: Vec<_> = profile.text.lines().skip(2).map(|line| line.split(" (").next().unwrap()).collect();
        let hiding = "(deny file-read-data file-read-xattr file-write* file-link";
        let [pinning, opening] = ["(deny file-write-unlink", "(allow file-read-data file-write-data"];
        assert_eq!(rules, ["(deny file-write* file-link", hiding, hiding, pinning, pinning, pinning, opening]);
        let paths = ["/u/h", odd, "/u/h/relays", "/", "/u", "/u/h", "/u/h/relays/own"];
        assert_eq!(profile.parameters, paths.map(PathBuf::from));
        let command = command(&profile);
        assert!(command.get_args().any(|word| *word == *format!("P1={odd}")) && !profile.text.contains("/u"));
    }

    #[test]
    fn a_worker_can_still_load_its_own_program() {
        let profile = worker_profile(Path::new("/Users/none/soulfs"));
        assert!(profile.text.ends_with("(allow file-read-data (literal (param \"P4\")))\n"), "{}", profile.text);
        assert_eq!(profile.parameters[4], Path::new("/Users/none/soulfs"));
    }
}
