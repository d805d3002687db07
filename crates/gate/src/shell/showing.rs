//! Which files a script prints for the agent to see, as against those that it only hands to a program.

use std::path::Path;

use soulfs_harness::Sought;

use super::Analysis;
use super::aims::is_among;
use super::arg::{Arg, Stream, UNKNOWN, shown};
use super::line::CommandLine;
use super::sorting::Sorted;
use super::table::{Role, Trait};
use super::world::World;
use crate::hazard::Hazard;
use crate::intent::Reach;
use crate::place::{NOTES, file_name, join};
use crate::plan::Aim;

/// These print the text of what they read, in some form. `soulfs/grep` and the searches are told by their options.
const PRINTING: &str = "cat gcat tac gtac rev head tail ghead gtail more less zless most bat batcat zcat nl od hexdump hd \
    xxd strings base64 base32 basenc cut paste join column fold fmt pr sort gsort uniq shuf iconv comm diff colordiff \
    sdiff diff3 jq gojq jaq yq xmllint sed gsed awk gawk mawk nawk perl expand unexpand col look glow vi vim nvim view \
    vimdiff nano emacs sqlite3 plutil openssl";
/// These print their input or their arguments, and read no file that they name.
const PASSING_ON: &str = "echo printf tee tr xargs envsubst pbcopy xclip wl-copy nc";
const SEARCHING: &str = "grep egrep fgrep ggrep zgrep rgrep rg ag ack git/grep soulfs/grep";
/// Their patterns are POSIX's basic ones, unless an option says otherwise.
const BASIC_SEARCHING: &str = "grep ggrep zgrep rgrep git/grep";
const PRINTING_NO_LINE: &str = "-l -L -c -q --files --files-with-matches --files-without-match --count --count-matches \
    --quiet --silent --name-only";
const PRINTING_OTHER_LINES: &str = "-v --invert-match -f --file --passthru --passthrough -z --null-data -U --multiline";
/// These print a login that their program keeps. Each is written as a `[shell]` rule is.
pub(crate) const PRINTING_LOGINS: &str = "gh auth token *, gh auth status --show-token *, gh auth status -t *, \
    git credential fill *, aws configure export-credentials *, aws configure get *secret* *, aws configure get *token* *, \
    aws ecr get-login-password *, aws sts get-session-token *, gcloud auth * print-access-token *, \
    gcloud auth * print-identity-token *, az account get-access-token *, kubectl config view --raw *, \
    npm config get *authToken *, security find-generic-password -w *, security find-internet-password -w *, \
    gpg --export-secret-keys *, heroku auth:token *";
/// What a program that is spelled out has in it if it reads a file, and if it prints.
const READING_WORDS: [&str; 4] = ["open(", "read", "File.", "dotenv_values"];
const PRINTING_WORDS: [&str; 5] = ["print", "console.", "puts", "stdout", "echo"];

/// What a program that is spelled out has just before the name of a file or folder that it removes.
const REMOVING_CALLS: [&str; 6] = ["rmtree(", "os.remove(", "os.unlink(", "rmSync(", "unlinkSync(", "rm_rf("];
/// It prints the project's settings with the values of `.env` filled in, unless it has one of the options below.
const PRINTING_DOTENV: [&str; 2] = ["docker compose config *", "docker-compose config *"];
const PRINTING_NO_VALUE: &str = "-q --quiet --services --volumes --images --profiles --hash --no-interpolate";

/// Whether the program `name` prints the files that it is given, or removes them.
fn prints_or_removes(name: &str) -> bool {
    name == "rm" || is_among(PRINTING, name)
}

/// A basic regular expression as an extended one: the signs that need a backslash change places.
fn as_extended(basic: &str) -> String {
    const SWAPPED: &str = "(){}|+?";
    let (mut extended, mut chars) = (String::new(), basic.chars());
    while let Some(c) = chars.next() {
        match (c, (c == '\\').then(|| chars.next()).flatten()) {
            (_, Some(sign)) if SWAPPED.contains(sign) => extended.push(sign),
            (_, Some(other)) => extended.extend(['\\', other]),
            (sign, None) if SWAPPED.contains(sign) => extended.extend(['\\', sign]),
            (plain, None) => extended.push(plain),
        }
    }
    extended
}

/// Which lines the search `name` prints.
fn sought_by(name: &str, sorted: &Sorted<'_>) -> Sought {
    // To ripgrep, `-L` follows links.
    let prints_no_line =
        sorted.options.iter().any(|it| is_among(PRINTING_NO_LINE, &it.name) && !it.has(Trait::Follows));
    if prints_no_line {
        return Sought::Nothing;
    }
    let given = sorted.options.iter().filter(|it| is_among("-e --regexp", &it.name)).filter_map(|it| it.value.as_ref());
    let first = sorted.operands.first().filter(|_| !sorted.has(Trait::Given)).map(|(_, pattern)| pattern);
    let written: Vec<&str> = given.chain(first).flat_map(|pattern| pattern.text.split('\n')).collect();
    if written.is_empty() || written.concat().contains(UNKNOWN) || sorted.has_option(PRINTING_OTHER_LINES) {
        return Sought::Everything;
    }
    let is_literal = name == "fgrep" || sorted.has_option("-F --fixed-strings -Q --literal");
    let is_extended = sorted.has_option("-E --extended-regexp -P --perl-regexp");
    let is_basic = is_among(BASIC_SEARCHING, name) && !is_literal && !is_extended;
    let is_whole_word = !is_literal && sorted.has_option("-w --word-regexp");
    let as_regex = |written: &&str| {
        let pattern = if is_basic { as_extended(written) } else { (*written).to_owned() };
        if is_whole_word { format!(r"\b{{start-half}}(?:{pattern})\b{{end-half}}") } else { pattern }
    };
    let ignores_case = name == "ag" || sorted.has_option("-i -y --ignore-case -S --smart-case");
    Sought::Lines { patterns: written.iter().map(as_regex).collect(), is_literal, ignores_case }
}

/// Which lines the command `name` prints of what it reads.
fn printed_by(name: &str, sorted: &Sorted<'_>) -> Sought {
    let value_of = |names: &str| {
        let option = sorted.options.iter().find(|option| is_among(names, &option.name));
        option.and_then(|option| option.value.as_ref()).map(|value| value.text.as_str())
    };
    let is_quiet = match name {
        // That is how a careful agent lists the names in a `.env` file.
        "cut" => value_of("-d --delimiter") == Some("=") && value_of("-f --fields") == Some("1"),
        "diff" => sorted.has_option("-q --brief"),
        "sed" if sorted.operands.first().is_some_and(|(_, script)| masks_values(&script.text)) => true,
        "openssl" if sorted.has_option("-out") || !sorted.has_option("-in") => true,
        "openssl" => sorted.has_option("-noout -pubout") && !sorted.has_option("-text"),
        _ => sorted.has(Trait::Edits),
    };
    let is_on_disk = sorted.has(Trait::OnDisk);
    match name {
        "git/grep" | "git/diff" if !is_on_disk => Sought::Nothing,
        _ if name.starts_with("python") && value_of("-m") == Some("json.tool") => Sought::Everything,
        _ if is_among(SEARCHING, name) => sought_by(name, sorted),
        _ if (is_among(PRINTING, name) || name == "git/diff") && !is_quiet => Sought::Everything,
        _ => Sought::Nothing,
    }
}

/// Whether a sed script is just `s/=.*/TEXT/`, which hides what follows the name in each line.
fn masks_values(script: &str) -> bool {
    let replacement = script.strip_prefix("s/=.*/").and_then(|rest| rest.strip_suffix('/'));
    replacement.is_some_and(|text| !text.contains(['&', '\\', '/', ';', '\n']))
}

impl Analysis {
    fn note_hazard(&mut self, hazard: Hazard) {
        if self.spend(self.script.hazards.len() / 256) && !self.script.hazards.contains(&hazard) {
            self.script.hazards.push(hazard);
        }
    }

    fn show(&mut self, world: &World, path: &str, reach: Reach, sought: &Sought) {
        if !path.is_empty() && path != "-" && !path.starts_with(NOTES) && !path.starts_with("soul:") {
            self.note_hazard(Hazard::Shows { path: shown(&world.absolute(path)), reach, sought: sought.clone() });
        }
    }

    /// Notes what a command of the table prints. `name` is its row's.
    pub(super) fn note_showing(&mut self, name: &str, sorted: &Sorted<'_>, world: &World, input: &Stream) {
        let sought = printed_by(name, sorted);
        let passes_all_on = is_among(PASSING_ON, name);
        self.printing.passes_on = passes_all_on || sought != Sought::Nothing;
        if sought != Sought::Nothing {
            let is_fed = !matches!(input, Stream::Unknown);
            let files =
                sorted.operands.iter().filter(|(role, _)| matches!(role, Role::Read | Role::Revision | Role::Any));
            for (role, file) in files.filter(|(_, file)| !(is_fed && file.text == "." && file.below.is_none())) {
                self.show(world, &file.text, sorted.reach(file, *role, world), &sought);
            }
        }
        if let Stream::File(file) = input {
            match name {
                "read" | "mapfile" | "readarray" => self.printing.loaded.push(Hazard::shows_whole(shown(file))),
                // What they print is their arguments.
                "echo" | "printf" => {}
                _ if passes_all_on => self.show(world, file, Reach::Itself, &Sought::Everything),
                _ => self.show(world, file, Reach::Itself, &sought),
            }
        }
        self.note_other_showing(name, sorted, world);
    }

    /// Follows a command that prints or removes files once more, with the listed files for its unknown operands.
    pub(super) fn follow_with_listed(&mut self, args: &[Arg], world: &World) {
        let Some((program, rest)) = args.split_first().filter(|_| !self.listed.is_empty()) else { return };
        let is_unknown = |arg: &Arg| arg.text == UNKNOWN.to_string();
        if !prints_or_removes(file_name(&program.text)) || !rest.iter().any(is_unknown) {
            return;
        }
        let known = args.iter().filter(|arg| !is_unknown(arg));
        let with_listed: Vec<_> = known.chain(&self.listed).cloned().collect();
        self.start(&with_listed, world, &Stream::Unknown);
    }

    /// With no command, `$(<FILE)` gives the file's text, and in zsh `<FILE` prints it.
    pub(super) fn note_bare_input(&mut self, input: &Stream, world: &World) {
        if let Stream::File(file) = input {
            self.show(world, file, Reach::Itself, &Sought::Everything);
        }
    }

    /// The ways to show a file other than by printing it.
    fn note_other_showing(&mut self, name: &str, sorted: &Sorted<'_>, world: &World) {
        let args = || sorted.operands.iter().chain(&sorted.values).map(|(_, arg)| arg.text.as_str());
        let prints_variables = match name {
            "echo" | "printf" => args().any(|arg| arg.contains(UNKNOWN)),
            "env" | "set" | "export" | "declare" => sorted.operands.is_empty() && sorted.rest.is_none(),
            _ => name == "printenv",
        };
        // `set -a` prints nothing.
        let only_sets_options = name == "set" && !sorted.options.is_empty();
        if prints_variables && !only_sets_options {
            std::mem::take(&mut self.printing.loaded).into_iter().for_each(|hazard| self.note_hazard(hazard));
        }
        let sent: Vec<&str> = match name {
            "source" | "." => {
                let file = args().next().map(|file| Hazard::shows_whole(shown(&world.absolute(file))));
                return self.printing.loaded.extend(file);
            }
            "dd" if !args().any(|arg| arg.starts_with("of=")) => {
                args().filter_map(|it| it.strip_prefix("if=")).collect()
            }
            // What git tracks, it shows in diffs and sends with a push.
            "git/add" if sorted.has_option("-f --force") => args().collect(),
            "curl" | "wget" => {
                let uploads = sorted.options.iter().filter(|it| is_among("-T --upload-file --post-file", &it.name));
                let uploads = uploads.filter_map(|option| Some(option.value.as_ref()?.text.as_str()));
                let as_data = |arg: &'_ str| arg.starts_with('@') || arg.contains("=@");
                uploads
                    .chain(args().filter(|arg| as_data(arg)).filter_map(|arg| Some(arg.split_once('@')?.1)))
                    .collect()
            }
            _ => Vec::new(),
        };
        sent.into_iter().for_each(|file| self.show(world, file, Reach::Itself, &Sought::Everything));
    }

    /// Notes the current command if it prints a login that its program keeps.
    pub(super) fn note_login(&mut self, world: &World) {
        let words = &self.current.words;
        let prints_dotenv = PRINTING_DOTENV.iter().any(|rule| CommandLine::new(words).is_a_spelling_of(rule));
        if prints_dotenv && !words.iter().any(|word| is_among(PRINTING_NO_VALUE, word)) {
            let dotenv = world.absolute(".env");
            if Path::new(&dotenv).is_file() {
                self.show(world, &dotenv, Reach::Itself, &Sought::Everything);
            }
        }
        let line = CommandLine::new(&self.current.words);
        if PRINTING_LOGINS.split(", ").any(|rule| line.is_a_spelling_of(rule)) {
            self.note_hazard(Hazard::ShowsLogin(self.current.words.iter().map(|word| shown(word)).collect()));
        }
    }

    pub(super) fn note_second_name(&mut self, from: &Arg, to: &str, world: &World) {
        let [from, to] = [from.text.as_str(), to].map(|path| shown(&world.absolute(path)));
        self.note_hazard(Hazard::Copies { from, to });
    }

    /// What has been printed from `start` on went to a variable or to a program, and not to the agent.
    pub(super) fn take_as_handed_over(&mut self, start: usize, end: usize) {
        let hazards = &mut self.script.hazards;
        let range = start.min(hazards.len())..end.min(hazards.len());
        let is_printing = |hazard: &mut Hazard| matches!(hazard, Hazard::Shows { .. } | Hazard::ShowsLogin(_));
        self.printing.loaded.extend(hazards.extract_if(range, is_printing));
    }

    /// The same for what no later command can print.
    pub(super) fn take_as_swallowed(&mut self, start: usize, end: usize) {
        let loaded = self.printing.loaded.len();
        self.take_as_handed_over(start, end);
        self.printing.loaded.truncate(loaded);
    }

    /// Notes the files that a program which is spelled out prints or rewrites, as far as their names stand in quotes.
    pub(super) fn note_hazards_in_code(&mut self, code: &str, world: &World) {
        self.note_removals_in_code(code, world);
        let has_any = |words: &[&str]| words.iter().any(|word| code.contains(word));
        let prints = has_any(&PRINTING_WORDS) || self.current.words.iter().any(|word| word == "-p");
        let shows = prints && has_any(&READING_WORDS);
        let writes = has_any(&["'w'", "'a'", "\"w\"", "\"a\"", "write_text", "writeFile", "appendFile"]);
        let is_name = |text: &&str| text.contains('.') && text.len() < 1024 && !text.contains([' ', '\n', '(', ')']);
        for name in code.split(['\'', '"', '`']).filter(is_name).filter(|_| shows || writes) {
            let from_home = name.strip_prefix("~/").zip(world.get("HOME"));
            let path = shown(&from_home.map_or_else(|| world.absolute(name), |(rest, home)| join(home, rest)));
            self.note_hazard(if writes { Hazard::Rewrites(path) } else { Hazard::shows_whole(path) });
        }
    }

    /// Notes what such a program removes, where the path stands in quotes right in the call.
    fn note_removals_in_code(&mut self, code: &str, world: &World) {
        for (start, call) in REMOVING_CALLS.iter().flat_map(|call| code.match_indices(call)) {
            let argument = code[start + call.len()..].trim_start().trim_start_matches("os.path.expanduser(");
            let quoted = argument.strip_prefix(['\'', '"']).and_then(|rest| rest.split_once(['\'', '"']));
            // Otherwise it is only the start of the path.
            let Some((name, _)) = quoted.filter(|(_, after)| after.starts_with([')', ','])) else { continue };
            let from_home = name.strip_prefix("~/").zip(world.get("HOME"));
            let path = from_home.map_or_else(|| name.to_owned(), |(rest, home)| join(home, rest));
            self.aim(world, &path, Aim::Sweep(Box::default()));
        }
    }
}
