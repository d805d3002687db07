//! Whether a script runs what it has just downloaded: `curl URL | sh`, `bash <(curl URL)`, `curl -O URL && sh FILE`.

use super::Analysis;
use super::aims::is_among;
use super::arg::{Arg, UNKNOWN};
use super::options::is_option;
use super::sorting::Sorted;
use super::table::Role;
use super::world::World;
use crate::place::{file_name, fold_dots};

const DOWNLOADING: &str = "curl wget wget2 fetch http https xh aria2c";
const SHELLS: &str = "sh bash zsh dash ksh ash fish source . eval";
const INTERPRETERS: &str = "python node nodejs perl ruby php lua pwsh";
/// With one of these an interpreter has its program from the command line, and its input is only data.
const GIVING_A_PROGRAM: &str = "-c -m -e -E -p -r -ne -pe -lne -ane --eval --print";

impl Analysis {
    /// Notes the files that a command of the table downloads. `name` is its row's.
    pub(super) fn note_download(&mut self, name: &str, sorted: &Sorted<'_>, world: &World) {
        if !is_among(DOWNLOADING, name) {
            return;
        }
        self.downloads.count += 1;
        let addresses = sorted.operands.iter().filter(|(_, arg)| arg.text.contains("://"));
        let named_by_address = addresses.map(|(_, address)| file_name(&address.text).to_owned());
        sorted.values_of(Role::Output).chain(named_by_address).for_each(|file| self.note_downloaded_file(&file, world));
    }

    pub(super) fn note_downloaded_file(&mut self, file: &str, world: &World) {
        self.downloads.files.push(fold_dots(&world.absolute(file)));
    }

    /// Marks the current command if it runs a download. `name` is the usual name of its `program`.
    pub(super) fn note_running(&mut self, program: &str, name: &str, args: &[Arg], world: &World) {
        if self.downloads.count == 0 {
            return;
        }
        let is_downloaded = |file: &str| self.downloads.files.contains(&fold_dots(&world.absolute(file)));
        let is_shell = is_among(SHELLS, name);
        let is_interpreter = is_among(INTERPRETERS, name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
        let options = || args.iter().map(|arg| arg.text.as_str()).take_while(|text| is_option(text));
        let first = args.get(options().count()).map(|arg| arg.text.as_str());

        let has_program = !is_shell && options().any(|option| is_among(GIVING_A_PROGRAM, option));
        let takes_input = first.is_none_or(|first| ["-", "/dev/stdin"].contains(&first));
        let runs_input = !has_program && (takes_input || (is_shell && options().any(|option| option == "-s")));
        let runs_argument = first.is_some_and(|first| first.starts_with(UNKNOWN) || first.starts_with("/dev/fd/"));
        let only_checks = is_shell && options().any(|option| option == "-n");
        let may_run_variable = is_shell && self.downloads.reach_variables && (runs_input || runs_argument);
        let is_run = may_run_variable
            || (runs_input && self.downloads.reach_input)
            || (runs_argument && self.downloads.reach_arguments)
            || (first.is_some_and(is_downloaded) && !only_checks);
        let is_started = program.contains('/') && is_downloaded(program);
        self.current.runs_download |= is_started || ((is_shell || is_interpreter) && is_run);
    }
}
