//! The commands that a table cannot describe: those that change the shell, run scripts, or have a grammar of their own.

use std::path::Path;

use super::Analysis;
use super::arg::{Arg, Stream, UNKNOWN};
use super::command::joined;
use super::expand::user_name;
use super::flow::After;
use super::glob::DOTGLOB;
use super::options::is_option;
use super::regex::sure_ending;
use super::world::{Status, World, names_who_runs};
use crate::config::read_if_present;
use crate::intent::{Access, Reach};
use crate::patch;
use crate::place::{Project, file_name, fold_dots, follow_links, join, text};
use crate::plan::Aim;

const MAX_SOURCED_BYTES: u64 = 1 << 20;
const TAR_LETTERS_WITH_VALUES: &str = "fCTXbI";

fn is_standard_input(arg: &Arg) -> bool {
    ["/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"].contains(&arg.text.as_str())
}

impl Analysis {
    pub(super) fn built_in(&mut self, name: &str, args: &[Arg], world: &World, input: &Stream) -> Option<After> {
        let operands = &args[args.iter().take_while(|arg| is_option(&arg.text)).count()..];
        let texts = |args: &[Arg]| args.iter().map(|arg| arg.text.clone()).collect::<Vec<_>>();
        let mut world = world.clone();
        match name {
            "cd" | "pushd" | "popd" => {
                return Some((self.change_folder(name, operands.first(), world), Stream::Unknown));
            }
            "eval" => {
                world.is_disguised |= joined(operands).contains(UNKNOWN);
                return Some(self.run_text(&joined(operands), vec![world], input));
            }
            "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" => self.shell(args, &world, input),
            "source" | "." if operands.first().is_some_and(is_standard_input) => match input {
                Stream::Text(script) => {
                    self.current.is_read_only = false;
                    if operands.len() > 1 {
                        world.set("@", Some(texts(&operands[1..])));
                    }
                    return Some(self.run_text(script, vec![world], &Stream::Unknown));
                }
                _ => {
                    world.is_disguised = true;
                    self.give_up();
                }
            },
            "source" | "." => {
                world.is_disguised |=
                    operands.first().is_none_or(|file| self.may_rename_agent(&world.absolute(&file.text)));
                return Some(self.by_table(name, args, world, input));
            }
            "find" | "gfind" => return Some((vec![world.clone()], self.find(args, &world))),
            "tar" | "gtar" | "bsdtar" => return Some(self.tar(args, world, input)),
            "apply_patch" | "applypatch" => self.patch(args, &world, input),
            ":" => {}
            "break" | "continue" => self.broken.push(world.clone()),
            "return" => self.returned.push(world.clone()),
            "exit" => world.status = Status::Exited,
            "set" if args.first().is_some_and(|it| it.text == "--" || !it.text.starts_with(['-', '+'])) => {
                world.set("@", Some(texts(operands)));
            }
            "shift" => {
                let count = args.first().map_or(Some(1), |count| count.text.parse().ok());
                world.set("@", count.and_then(|count: usize| Some(world.list("@")?.get(count..)?.to_vec())));
            }
            "shopt" if args.iter().any(|arg| arg.text == "dotglob") => world.set(DOTGLOB, Some(Vec::new())),
            "export" | "declare" | "typeset" | "local" | "readonly" => {
                let names = || operands.iter().filter_map(|it| it.text.split(['=', '+']).next());
                let has = |letter| args.iter().any(|it| is_option(&it.text) && it.text.contains(letter));
                // With `-n`, one variable stands for another.
                self.current.is_opaque |= names().any(|name| name.contains(UNKNOWN)) || has('n');
                if !matches!(name, "export" | "readonly") && !has('g') {
                    self.locals.extend(names().map(str::to_owned));
                }
                names().for_each(|name| world.disturb(name));
                return Some(self.by_table(name, args, world, input));
            }
            _ => return None,
        }
        Some((vec![world], Stream::Unknown))
    }

    /// Whether the script in `file` may change a variable that says who runs a command. One that cannot be read now may.
    fn may_rename_agent(&self, file: &str) -> bool {
        let is_rewritten = self.seen_paths.contains(&(file.to_owned(), Access::Write, Reach::Itself));
        let script = read_if_present(Path::new(file), MAX_SOURCED_BYTES).ok().flatten();
        is_rewritten || script.is_none_or(|script| names_who_runs(&String::from_utf8_lossy(&script)))
    }

    fn change_folder(&mut self, name: &str, operand: Option<&Arg>, mut world: World) -> Vec<World> {
        let mut moved = world.clone();
        let target = match (name, operand.map(|it| it.text.as_str())) {
            ("popd", _) => moved.folders.pop(),
            ("cd", None) => world.get("HOME").map(str::to_owned),
            (_, Some("-")) => world.get("OLDPWD").map(str::to_owned),
            (_, operand) => operand.map(str::to_owned),
        };
        // The way back from a folder that was never entered would lead out of the project.
        let target =
            target.filter(|it| !(world.is_astray && it.starts_with(".."))).unwrap_or_else(|| UNKNOWN.to_string());
        moved.cwd = fold_dots(&world.absolute(&target));
        // `..` after something unknown leads somewhere unknown.
        if world.absolute(&target).contains(UNKNOWN) && !moved.cwd.contains(UNKNOWN) {
            moved.cwd = join(&moved.cwd, &UNKNOWN.to_string());
        }
        self.touch(&world, &moved.cwd, Access::Read, Reach::Itself);
        moved.set("OLDPWD", Some(vec![world.cwd.clone()]));
        if name == "pushd" {
            moved.folders.push(world.cwd.clone());
        }
        let may_fail = !self.is_folder(&moved.cwd);
        world.is_astray |= target.contains(UNKNOWN) || self.script.commands.iter().rev().any(|it| !it.is_read_only);
        [moved.with(Status::Is(true))].into_iter().chain(may_fail.then(|| world.with(Status::Is(false)))).collect()
    }

    /// Whether `path` is a folder now, or will be once the script has made it.
    pub(super) fn is_folder(&self, path: &str) -> bool {
        self.made.contains(&fold_dots(path)) || Path::new(path).is_dir()
    }

    fn shell(&mut self, mut args: &[Arg], world: &World, input: &Stream) {
        let (mut is_inline, mut reads_input) = (false, false);
        while let [option, rest @ ..] = args
            && (option.text.starts_with('-') || option.text.starts_with('+'))
        {
            let letters = if option.text.starts_with("--") { "" } else { &option.text };
            (is_inline, reads_input) = (is_inline || letters.contains('c'), reads_input || letters.contains('s'));
            let takes_value =
                letters.ends_with(['o', 'O']) || ["--rcfile", "--init-file"].contains(&option.text.as_str());
            args = rest.get(usize::from(takes_value)..).unwrap_or_default();
        }
        if !is_inline && !reads_input && args.first().is_some_and(is_standard_input) {
            (reads_input, args) = (true, &args[1..]);
        }
        let mut child = world.clone();
        match (args, input) {
            ([script, rest @ ..], _) if is_inline => {
                // What `find` or `xargs` would hand over is no one path.
                let value = |arg: &Arg| if arg.below.is_some() { UNKNOWN.to_string() } else { arg.text.clone() };
                child.set("@", Some(rest.iter().skip(1).map(value).collect()));
                rest.iter().filter(|arg| arg.below.is_some()).for_each(|arg| self.mention(arg, world));
                self.run_text(&script.text, vec![child], input);
            }
            ([_, ..], _) if !reads_input => {
                self.current.is_read_only = false;
                args.iter().for_each(|arg| self.mention(arg, world));
            }
            (_, Stream::Text(script)) => {
                child.set("@", Some(args.iter().map(|arg| arg.text.clone()).collect()));
                self.run_text(script, vec![child], &Stream::Unknown);
            }
            _ => self.give_up(),
        }
    }

    /// What it does to its operands depends on its mode, and its first word may be options without a dash.
    fn tar(&mut self, args: &[Arg], world: World, input: &Stream) -> After {
        let (mut spelled, mut rest) = (Vec::new(), args.iter().cloned());
        if args.first().is_some_and(|first| !first.text.starts_with('-')) {
            for letter in rest.next().map(|first| first.text).unwrap_or_default().chars() {
                spelled.push(Arg::new(format!("-{letter}")));
                if TAR_LETTERS_WITH_VALUES.contains(letter) {
                    spelled.extend(rest.next());
                }
            }
        }
        spelled.extend(rest);
        let has = |letters: &[char], long: &[&str]| {
            spelled.iter().map(|arg| arg.text.as_str()).any(|text| match text.strip_prefix("--") {
                Some(name) => name.len() >= 3 && long.iter().any(|it| it.starts_with(name)),
                None => text.starts_with('-') && text.split(['f', 'C']).next().is_some_and(|it| it.contains(letters)),
            })
        };
        let row = match (has(&['x'], &["extract", "get"]), has(&['t'], &["list"])) {
            (true, _) => "tar/extract",
            (_, true) => "tar/list",
            _ => "tar/create",
        };
        self.by_table(row, &spelled, world, input)
    }

    fn patch(&mut self, args: &[Arg], world: &World, input: &Stream) {
        self.current.is_read_only = false;
        let patch = args.first().map(|arg| arg.text.clone()).or_else(|| input.text());
        match patch.as_deref().and_then(patch::files) {
            Some(files) => {
                for (path, access, kind) in files {
                    self.aim(world, path, if access == Access::Remove { Aim::Entry(kind) } else { Aim::File(kind) });
                    self.touch(world, path, access, Reach::Itself);
                }
            }
            None => self.current.is_opaque = true,
        }
    }
}

impl Stream {
    /// What it holds, if that is known and not huge.
    pub(super) fn text(&self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::File(file) => {
                String::from_utf8(crate::config::read_if_present(Path::new(file), 16 << 20).ok()??).ok()
            }
            _ => None,
        }
    }
}

/// What the few commands print whose output people use as a path or a script.
pub(super) fn printed(name: &str, args: &[Arg], world: &World, input: &Stream) -> Option<Stream> {
    let words: Vec<&str> = args.iter().map(|arg| arg.text.as_str()).collect();
    if args.iter().any(|arg| arg.below.is_some()) {
        return None;
    }
    Some(Stream::Text(match (name, &words[..]) {
        ("echo", ["-n" | "-e" | "-E", rest @ ..] | rest) => rest.join(" "),
        ("printf", ["%s" | "%s\\n" | "%s\\0", rest @ ..]) => rest.join("\n"),
        ("printf", [format]) if !format.contains('%') => format.replace("\\n", "\n"),
        ("pwd", _) => world.cwd.clone(),
        ("which", [name]) | ("command", ["-v", name]) => format!("{UNKNOWN}/{name}"),
        ("whoami", []) | ("id", ["-un"]) => user_name()?,
        ("basename", [path]) => file_name(path).to_owned(),
        ("dirname", [path]) if !path.contains(UNKNOWN) => match path.trim_end_matches('/').rsplit_once('/') {
            Some(("", _)) => "/".to_owned(),
            Some((folder, _)) => folder.to_owned(),
            None => ".".to_owned(),
        },
        ("realpath", [path]) | ("readlink", ["-f" | "-e" | "-m", path]) => {
            text(&follow_links(Path::new("/"), Path::new(&world.absolute(path))))
        }
        ("git", ["rev-parse", "--show-toplevel"]) => Project::around(Path::new(&world.cwd)).root().to_owned(),
        ("git", ["rev-parse", "--git-dir" | "--absolute-git-dir" | "--git-common-dir"]) => git_path(world, ""),
        ("git", ["rev-parse", "--git-path", path]) => git_path(world, path),
        ("cat", [] | ["-"]) | ("tee", _) => return Some(input.clone()),
        ("cat", [file]) => return Some(Stream::File(world.absolute(file))),
        ("grep", [pattern] | ["-E" | "-z", pattern])
            if let (Stream::Names(names), Some(ending)) = (input, sure_ending(pattern)) =>
        {
            let mut names = names.clone();
            let filters = names.iter_mut().filter_map(|name| name.below.as_mut());
            filters.filter(|it| it.only_names.is_empty()).for_each(|it| it.only_names.push(format!("*{ending}")));
            return Some(Stream::Names(names));
        }
        // These only leave names out.
        ("sort" | "head" | "tail" | "uniq" | "grep", _) if matches!(input, Stream::Names(_)) => {
            return Some(input.clone());
        }
        _ => return None,
    }))
}

/// Where git keeps `path` for the working directory. A worktree's own folder is not told from the shared one.
fn git_path(world: &World, path: &str) -> String {
    fold_dots(&join(Project::around(Path::new(&world.cwd)).root(), &format!(".git/{path}")))
}
