//! One simple command: its assignments, its forms for the rules, and who works out its paths.

use soulfs_harness::Harness;

use super::arg::{Arg, Stream, UNKNOWN};
use super::expand::unescaped;
use super::flow::After;
use super::syntax::{Assigned, Assignment, Node, Redirect, Word};
use super::table::Spec;
use super::world::{Status, World};
use super::{Analysis, SeenAs};
use crate::intent::{Access, Reach};
use crate::place::file_name;

/// A program of a known name is taken for the known program only here, or by `PATH`.
const SYSTEM_FOLDERS: [&str; 6] = ["/bin", "/usr/bin", "/sbin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"];
/// A longer value is unknown, so that a variable that doubles itself costs little.
const MAX_VALUE_BYTES: usize = 16 << 10;

/// Whether a variable changes which code a later command runs, or how its words are split.
pub(super) fn steers(name: &str) -> bool {
    const NAMES: [&str; 12] = [
        "PATH",
        "IFS",
        "ENV",
        "CDPATH",
        "PAGER",
        "MANPAGER",
        "EDITOR",
        "VISUAL",
        "SHELLOPTS",
        "PS4",
        "HOME",
        "XDG_CONFIG_HOME",
    ];
    const STARTS: [&str; 8] = ["LD_", "DYLD_", "GIT_", "BASH", "NODE_OPTIONS", "RIPGREP_", "LESS", "PERL5"];
    NAMES.contains(&name) || STARTS.iter().any(|start| name.starts_with(start))
}

/// The name under which the table may have a program. On a Mac's volume `GIT` runs git, and in zsh so does `=git`.
pub(super) fn program_name(program: &str) -> String {
    let name = file_name(program.strip_prefix('=').unwrap_or(program));
    let is_in_other_case = name.contains(char::is_uppercase) && Spec::of(name).is_none();
    // Only the shell's own `cd` changes its folder.
    let changes_folder = ["cd", "pushd", "popd"].iter().any(|builtin| builtin.eq_ignore_ascii_case(name));
    if is_in_other_case && !changes_folder { name.to_lowercase() } else { name.to_owned() }
}

pub(super) fn joined(args: &[Arg]) -> String {
    args.iter().map(|arg| arg.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// Whom `soulfs`, given these arguments, would take its caller for.
fn seen_as(args: &[Arg], world: &World) -> SeenAs {
    let attached = args.iter().filter_map(|arg| arg.text.strip_prefix("--actor="));
    let apart = args.windows(2).filter(|pair| pair[0].text == "--actor").map(|pair| pair[1].text.as_str());
    SeenAs { is_disguised: world.is_disguised, actors: attached.chain(apart).map(str::to_owned).collect() }
}

/// Whether this is a harness's own way to edit its config, as in `claude mcp add`.
fn changes_a_harness(program: &str, args: &[Arg]) -> bool {
    let harnesses = Harness::ALL.iter().filter(|harness| harness.shell.program == program);
    harnesses.flat_map(|harness| harness.shell.config_commands).any(|words| {
        let mut given = args.iter();
        words.iter().all(|word| given.any(|arg| arg.text == *word))
    })
}

impl Analysis {
    pub(super) fn simple(
        &mut self,
        assignments: &[Assignment],
        words: &[Word],
        redirects: &[Redirect],
        world: World,
        input: &Stream,
    ) -> After {
        let listed = self.listed.len();
        let after = self.as_command(|this| {
            let (hazards, downloads) = (this.script.hazards.len(), this.downloads.count);
            let fields: Vec<_> = words.iter().flat_map(|word| this.fields(word, &world)).collect();
            this.globbed_folders.clear();
            let (args, input) = (this.globbed(&fields, &world), this.redirect(redirects, &world, input));
            let has_download = this.downloads.count > downloads;
            // An assignment before a command lasts only for that command.
            let before = assignments.iter().filter(|_| !args.is_empty());
            let before: Vec<_> = before.map(|it| (&it.name, world.list(&it.name).map(<[_]>::to_vec))).collect();
            let mut inner = world.with(Status::Either);
            let typed: Vec<_> = assignments.iter().map(|it| this.assign(it, &mut inner, !args.is_empty())).collect();
            // What its substitutions print goes to this command, which may or may not print it in turn.
            let substituted = this.script.hazards.len();
            if args.is_empty() {
                this.take_as_handed_over(hazards, substituted);
                this.downloads.reach_variables |= this.downloads.count > downloads;
                if typed.is_empty() && !redirects.is_empty() {
                    this.note_bare_input(&input, &inner);
                }
                let is_worth_judging = this.current.is_opaque || !redirects.is_empty() || !this.current.is_read_only;
                if is_worth_judging {
                    this.current.forms.push(if typed.is_empty() { ":".into() } else { typed.join(" ") });
                }
                return (vec![inner], Stream::Unknown);
            }
            let words: Vec<_> = fields.iter().map(|field| unescaped(field)).collect();
            this.current.forms.extend([[typed, words.clone()].concat().join(" "), words.join(" ")]);
            this.current.words = words;
            this.current.folder.clone_from(&inner.cwd);
            let outer_input = this.downloads.reach_input;
            (this.downloads.reach_arguments, this.downloads.reach_input) = (has_download, has_download || outer_input);
            this.follow_with_listed(&args, &inner);
            let (mut after, output) = this.dispatch(&args, inner, &input);
            (this.downloads.reach_arguments, this.downloads.reach_input) = (false, outer_input);
            if !this.printing.passes_on {
                this.take_as_handed_over(hazards, substituted);
            }
            if this.downloads.count > downloads {
                this.note_saving_of_download(redirects, &after);
            }
            for (name, value) in before {
                after.iter_mut().for_each(|after| after.set(name, value.clone()));
            }
            (after, output)
        });
        self.listed.truncate(listed);
        after
    }

    /// As in `curl URL > FILE`.
    fn note_saving_of_download(&mut self, redirects: &[Redirect], worlds: &[World]) {
        for (redirect, world) in redirects.iter().zip(worlds.iter().take(1).cycle()) {
            if let Redirect::Write(word) = redirect {
                let file = self.text_of(word, world);
                self.note_downloaded_file(&file, world);
            }
        }
    }

    /// Makes an assignment in `world`, and gives it as `NAME=value`.
    fn assign(&mut self, Assignment { name, value, adds }: &Assignment, world: &mut World, is_prefix: bool) -> String {
        let earlier =
            if *adds { world.list(name).map_or_else(|| vec![UNKNOWN.to_string()], <[_]>::to_vec) } else { Vec::new() };
        self.spend(earlier.len() / 32);
        let values = match value {
            Assigned::Text(word) => {
                let text = earlier.concat() + &self.text_of(word, world);
                vec![if text.len() > MAX_VALUE_BYTES { UNKNOWN.to_string() } else { text }]
            }
            Assigned::List(words) | Assigned::Partial(words) => {
                let fields: Vec<_> = words.iter().flat_map(|word| self.fields(word, world)).collect();
                earlier.into_iter().chain(self.globbed(&fields, world).into_iter().map(|arg| arg.text)).collect()
            }
        };
        let typed = format!("{name}={}", values.join(" "));
        self.set_variable(name, &values.join(" "), world, is_prefix);
        world.set(name, Some(values).filter(|_| !matches!(value, Assigned::Partial(_))));
        typed
    }

    pub(super) fn set_variable(&mut self, name: &str, value: &str, world: &mut World, is_for_one_command: bool) {
        if steers(name) && !(is_for_one_command && name == "IFS") {
            self.current.is_read_only = false;
            self.current.is_opaque |= !is_for_one_command;
        }
        if steers(name) || is_for_one_command {
            self.touch(world, value, Access::Near, Reach::Itself);
        }
        world.set(name, Some(vec![value.to_owned()]));
    }

    /// The current command could do anything.
    pub(super) fn give_up(&mut self) {
        (self.current.is_opaque, self.current.is_read_only) = (true, false);
    }

    /// Follows a command that another one starts.
    pub(super) fn start(&mut self, args: &[Arg], world: &World, input: &Stream) -> After {
        self.nested(vec![world.clone()], |this, worlds| {
            if args.is_empty() {
                return (worlds, Stream::Unknown);
            }
            this.as_command(|this| {
                this.current.forms.push(joined(args));
                this.current.folder.clone_from(&world.cwd);
                this.current.words = args.iter().map(|arg| arg.text.clone()).collect();
                this.dispatch(args, world.clone(), input)
            })
        })
    }

    /// Follows a call of a function.
    fn call(&mut self, body: &Node, args: &[Arg], caller: &World, input: &Stream) -> After {
        let (mut callee, locals, returned) = (caller.clone(), self.locals.len(), self.returned.len());
        callee.set("@", Some(args.iter().map(|arg| arg.text.clone()).collect()));
        let (mut after, output) = self.nested(vec![callee], |this, worlds| this.run(body, worlds, input));
        after.extend(self.returned.drain(returned..));
        for name in self.locals.drain(locals..).chain(["@".to_owned()]) {
            after.iter_mut().for_each(|after| after.set(&name, caller.list(&name).map(<[_]>::to_vec)));
        }
        (after, output)
    }

    /// Follows a command as a function, a built-in or a row of the table.
    fn dispatch(&mut self, args: &[Arg], world: World, input: &Stream) -> After {
        let Some((Arg { text: program, below }, rest)) = args.split_first() else {
            return (vec![world], Stream::Unknown);
        };
        let name = file_name(program);
        self.current.is_opaque |= program.contains(UNKNOWN) || below.is_some();
        if let Some((folder, _)) = program.rsplit_once('/') {
            self.current.is_read_only &=
                SYSTEM_FOLDERS.contains(&folder) || (name == "soulfs" && program.starts_with('/'));
            self.touch(&world, program, Access::Near, Reach::Itself);
            let plain = self.current.forms.last().and_then(|form| form.strip_prefix(folder)?.strip_prefix('/'));
            self.current.forms.push(plain.map_or_else(|| format!("{name} {}", joined(rest)), str::to_owned));
        }
        let usual_name = program_name(program);
        if usual_name != name {
            self.current.is_read_only = false;
            let shown = self.current.forms.last().cloned();
            self.current.forms.push(format!("{usual_name} {}", joined(rest)).trim_end().to_owned());
            self.current.forms.extend(shown);
        }
        // As in `npx soulfs@latest`.
        let name = usual_name.split('@').next().unwrap_or_default();
        if name == "soulfs" {
            self.current.soulfs_as = Some(seen_as(rest, &world));
        }
        self.current.is_owners |= changes_a_harness(name, rest);
        self.note_running(program, name, rest, &world);
        self.note_login(&world);
        self.printing.passes_on = false;
        // Its body was judged where it was defined, and its arguments are judged as any unknown command's.
        self.current.is_opaque |= self.is_hurried() && self.functions.contains_key(program);
        // Taken out while it runs, so that recursion ends.
        if !self.is_hurried()
            && let Some(body) = self.functions.remove(program)
        {
            let (after, output) = self.call(&body, rest, &world, input);
            self.functions.insert(program.clone(), body);
            // The definition may not have run, so the program of that name counts too.
            if Spec::of_any(name, self.start.own_rows).is_some() {
                self.by_table(name, rest, world, input);
            }
            return (after, output);
        }
        match self.built_in(name, rest, &world, input) {
            Some(after) => after,
            None => self.by_table(name, rest, world, input),
        }
    }
}
