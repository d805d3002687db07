//! What a command of the table does to each of its arguments.

use std::fs;
use std::path::Path;

use super::Analysis;
use super::arg::{Arg, Stream, UNKNOWN};
use super::builtins::printed;
use super::command::{joined, steers};
use super::find::filled;
use super::flow::After;
use super::options::may_take_value;
use super::side_effects::Cause;
use super::sorting::Sorted;
use super::table::{Role, Spec, Trait};
use super::world::World;
use crate::effects::EffectKind;
use crate::intent::{Access, Filter, Reach};
use crate::place::{NOTES, PROJECT_POLICY, file_name, is_folder_operand, join};
use crate::plan::Aim;
use crate::tools::mentioned_paths;

/// How many words after options are tried as the first operand.
const MAX_GUESSES: usize = 8;

impl Analysis {
    pub(super) fn by_table(&mut self, name: &str, args: &[Arg], world: World, input: &Stream) -> After {
        let spec = Spec::of_any(name, self.start.own_rows).unwrap_or_else(Spec::unknown);
        let known = printed(name, args, &world, input);
        if spec.operands == [(Role::Any, true)] && !spec.traits.contains(&Trait::Interprets) {
            self.forms_past_options(name, &spec, args);
        }
        let (worlds, output) = self.by_spec(name, &spec, args, world, input);
        (worlds, known.unwrap_or(output))
    }

    /// `deny` and `ask` see `tool deploy` in `tool -v deploy` and in `tool --config f deploy`.
    fn forms_past_options(&mut self, name: &str, spec: &Spec, args: &[Arg]) {
        let is_option = |arg: &Arg| arg.text.starts_with('-');
        if !args.first().is_some_and(is_option) {
            return;
        }
        let shown = self.current.forms.last().cloned();
        for (at, _) in args.iter().enumerate().filter(|(_, arg)| !is_option(arg)).take(MAX_GUESSES) {
            let before = &args[at - 1].text;
            if spec.option(before).is_some_and(|option| option.value.is_some()) {
                continue;
            }
            self.current.forms.push(format!("{name} {}", joined(&args[at..])));
            if !may_take_value(spec, before) {
                break;
            }
        }
        self.current.forms.extend(shown);
    }

    fn by_spec(&mut self, name: &str, spec: &Spec, args: &[Arg], mut outer: World, input: &Stream) -> After {
        let sorted = Sorted::new(spec, args);
        let mut world = outer.clone();
        world.is_disguised |= sorted.has(Trait::Clears);
        for (role, arg) in sorted.values.iter().filter(|it| it.0 != Role::Base) {
            self.argument(*role, arg, Reach::Itself, &sorted, &mut world, input);
        }
        for folder in sorted.values_of(Role::Base) {
            self.argument(Role::Cd, &Arg::new(folder), Reach::Itself, &sorted, &mut world, input);
        }
        // With something piped in, a search reads that and not the folder.
        let is_fed = matches!(input, Stream::Text(_) | Stream::File(_) | Stream::Names(_) | Stream::Piped);
        let is_search = sorted.has(Trait::NoHidden) && !sorted.has(Trait::Names);
        let is_implied = |arg: &Arg| is_search && arg.text == "." && args.iter().all(|it| it.text != ".");
        for (role, arg) in sorted.operands.iter().filter(|(_, arg)| !(is_fed && is_implied(arg))) {
            let is_filtered = arg.text.starts_with(NOTES) && self.leaves_to_filter(&sorted, &world);
            let reach = if is_filtered { Reach::Itself } else { sorted.reach(arg, *role, &world) };
            self.argument(*role, arg, reach, &sorted, &mut world, input);
        }
        // `ls private/*` lists that folder.
        if sorted.operands.iter().any(|(role, _)| matches!(role, Role::List | Role::Name)) {
            for folder in std::mem::take(&mut self.globbed_folders) {
                self.touch(&world, &folder, Access::Look, Reach::Itself);
            }
        }
        self.side_effects(spec, &sorted, &world);
        self.note_aims(name, &sorted, &world, input);
        self.note_showing(name, &sorted, &world, input);
        self.note_download(name, &sorted, &world);
        if let Some(subcommand) = name.strip_prefix("git/") {
            self.git(subcommand, &sorted, &world);
        }
        let targets = sorted.values.iter().chain(&sorted.operands).filter(|it| it.0 == Role::Variable);
        for (_, variable) in targets {
            outer.set(&variable.text, None);
            if steers(&variable.text) && name != "unset" {
                self.give_up();
            }
        }

        let asks_for_help = name.starts_with("soulfs")
            && matches!(args, [.., last] if ["--help", "-h"].contains(&last.text.as_str()))
            && args.len() <= 2
            && args[0].text != "--";
        let is_safe = sorted.has(Trait::Safe) || (sorted.has(Trait::SafeBare) && sorted.operands.is_empty());
        let asks_for_version = matches!(args, [only] if only.text == "--version");
        let leaves_it_to_another = matches!(sorted.rest, Some((Role::Subcommand, _)));
        self.current.is_read_only &=
            !sorted.has(Trait::Acts) && (is_safe || leaves_it_to_another || asks_for_help || asks_for_version);
        let keeps_to_own_steps = sorted.has(Trait::OwnSteps) && self.is_about_own_steps(&sorted, &world);
        self.current.is_owners |= sorted.has(Trait::Owner) && !asks_for_help && !keeps_to_own_steps;
        self.apply_traits(&sorted, &world, input);
        self.changes_unknown_notes |= name.starts_with("soulfs/")
            && sorted.operands.iter().any(|(role, note)| {
                matches!(role, Role::Write | Role::Edit | Role::Remove | Role::Move) && note.text.starts_with(UNKNOWN)
            });

        let output = match sorted.rest {
            Some((Role::Subcommand, rest @ [first, _, ..]))
                if let [.., option] = &args[..args.len() - rest.len()]
                    && may_take_value(spec, &option.text)
                    && Spec::of_any(&format!("{name}/{}", first.text), self.start.own_rows).is_none() =>
            {
                self.subcommand_or_value(name, spec, rest, world, input)
            }
            Some((Role::Subcommand, rest)) => return (vec![outer], self.subcommand(name, spec, rest, world, input)),
            Some((Role::Words, words)) => self.run_text(&joined(words), vec![world], input).1,
            Some(_) if sorted.has(Trait::Locates) => Stream::Unknown,
            Some((_, command)) if sorted.has(Trait::Runs) && sorted.has(Trait::Lists) => {
                self.feed(command, &sorted, &world, &sorted.listed(&world))
            }
            Some((_, command)) if sorted.has(Trait::Feeds) => self.feed(command, &sorted, &world, input),
            Some((_, command)) if sorted.has(Trait::Inline) => return self.start(command, &world, input),
            Some((_, command)) => self.start(command, &world, input).1,
            None if sorted.has(Trait::Lists) => sorted.listed(&world),
            // Which files have changed is not worked out, so any that git does not ignore may be among them.
            None if sorted.options.iter().any(|option| option.name == "--name-only") => {
                let below = Some(Filter { skips_ignored: true, ..Filter::default() });
                Stream::Names(vec![Arg { text: ".".to_owned(), below }])
            }
            None => Stream::Unknown,
        };
        (vec![outer], output)
    }

    fn apply_traits(&mut self, sorted: &Sorted<'_>, world: &World, input: &Stream) {
        if sorted.has(Trait::Patches) && !sorted.has(Trait::Keeps) {
            let files = sorted.values.iter().chain(&sorted.operands).filter(|(role, _)| *role == Role::Read);
            let files = files.map(|(_, file)| Stream::File(world.absolute(&file.text)));
            files.chain([input.clone()]).for_each(|diff| self.diff(&diff, world));
        }
        if sorted.has(Trait::WritesHere) && !sorted.has(Trait::Keeps) {
            self.touch(world, ".", Access::Write, Reach::Itself);
        }
        if sorted.has(Trait::Batch) {
            self.batch(input, world);
        }
        for (_, note) in sorted.operands.iter().filter(|_| sorted.has(Trait::WholeVault)) {
            let Some(id) = note.text.strip_prefix(NOTES) else { continue };
            let names: Vec<_> = id.split('/').take(if id.starts_with("guest-souls/") { 2 } else { 1 }).collect();
            for access in [Access::Read].into_iter().chain(sorted.has(Trait::Edits).then_some(Access::Write)) {
                self.touch(world, &format!("{NOTES}{}", names.join("/")), access, Reach::Files(Box::default()));
            }
        }
        if let (true, Stream::Text(code)) = (sorted.has(Trait::Interprets), input) {
            self.code(code, world);
        }
        self.current.loads_identity |= sorted.has(Trait::Soul);
        if let Some(soul) = world.get("SOULFS_SOUL").filter(|_| sorted.has(Trait::Soul)) {
            self.touch(world, &format!("{NOTES}{soul}"), Access::Look, Reach::Itself);
        }
        if sorted.has(Trait::Searches) {
            let mut vaults: Vec<_> = sorted.values_of(Role::Vault).collect();
            if vaults.is_empty() {
                let of_agent = self.start.soul.as_deref().filter(|_| !world.is_disguised);
                vaults.push(world.get("SOULFS_SOUL").or(of_agent).unwrap_or_default().to_owned());
            }
            for vault in vaults {
                let reach = match self.leaves_to_filter(sorted, world) {
                    true if vault.is_empty() => continue,
                    true => Reach::Itself,
                    false => Reach::Files(Box::default()),
                };
                self.touch(world, &format!("{NOTES}{vault}"), Access::Read, reach);
            }
        }
    }

    /// Whether the notes that this command does not name can be left to the command itself. It must be one that filters
    /// them, and must find the same agent and the same project's policy as the gate has.
    fn leaves_to_filter(&mut self, sorted: &Sorted<'_>, world: &World) -> bool {
        let can_filter = sorted.has(Trait::Filtered) && self.start.shows_agent;
        let is_left = can_filter && !world.is_disguised && world.cwd == self.start.cwd;
        self.relies_on_filter |= is_left;
        is_left
    }

    /// Whether a `soulfs` command is about a project, and will find the agent whose steps alone it is to show or undo.
    fn is_about_own_steps(&mut self, sorted: &Sorted<'_>, world: &World) -> bool {
        let names_vault = sorted.operands.first().is_some_and(|(_, first)| !is_folder_operand(&first.text));
        let has_owners_option = sorted.options.iter().any(|option| option.has(Trait::Owner));
        (sorted.has(Trait::Here) || !names_vault) && !has_owners_option && self.leaves_to_filter(sorted, world)
    }

    fn subcommand(&mut self, program: &str, outer: &Spec, rest: &[Arg], world: World, input: &Stream) -> Stream {
        let Some((Arg { text: name, .. }, args)) = rest.split_first() else { return Stream::Unknown };
        let (row, stem) = (format!("{program}/{name}"), format!("{} {name}", program.replace('/', " ")));
        self.current.is_opaque |= name.contains(UNKNOWN);
        // The form with its globs unmatched is kept if it is already this plain.
        if !self.current.forms.last().is_some_and(|form| form.starts_with(&stem)) {
            self.current.forms.push(format!("{stem} {}", joined(args)).trim_end().to_owned());
        }
        self.current.stem = Some(stem).filter(|stem| !stem.contains(UNKNOWN));
        let spec = Spec::of_subcommand(program, name, self.start.own_rows).within(outer);
        self.by_spec(&row, &spec, args, world, input).1
    }

    /// In `npm --userconfig f publish`, the table cannot tell which word is the subcommand, so both are followed.
    fn subcommand_or_value(
        &mut self,
        program: &str,
        spec: &Spec,
        rest: &[Arg],
        world: World,
        input: &Stream,
    ) -> Stream {
        let shown = self.current.forms.last().cloned();
        self.subcommand(program, spec, rest, world.clone(), input);
        self.current.forms.extend(shown.clone());
        self.nested(vec![world.clone()], |this, _| this.by_spec(program, spec, &rest[1..], world, input));
        self.current.forms.extend(shown);
        self.current.stem = None;
        Stream::Unknown
    }

    /// `xargs`: what comes in becomes the command's arguments.
    fn feed(&mut self, command: &[Arg], sorted: &Sorted<'_>, world: &World, input: &Stream) -> Stream {
        let items = match input {
            Stream::Names(names) => names.clone(),
            other => match other.text().filter(|text| text.len() < 1 << 16) {
                Some(text) => text.split_whitespace().map(Arg::new).collect(),
                None => vec![Arg::new(UNKNOWN)],
            },
        };
        let command = match sorted.values_of(Role::Placeholder).last() {
            Some(placeholder) if !placeholder.is_empty() => filled(command, &placeholder, &items),
            _ if command.iter().any(|arg| arg.text == "{}") => filled(command, "{}", &items),
            _ => [command, &items].concat(),
        };
        self.start(&command, world, &Stream::Unknown).1
    }

    pub(super) fn mention(&mut self, arg: &Arg, world: &World) {
        if let Some(filter) = &arg.below {
            // It may go into a folder that it is given, which must not be one that holds soulfs's own files.
            let whole = Filter { inside: Some(Box::default()), ..filter.clone() };
            self.touch(world, &arg.text, Access::Name, Reach::Names(Box::new(whole)));
            return self.touch(world, &arg.text, Access::Read, Reach::Files(Box::new(filter.clone())));
        }
        self.current.is_opaque |= arg.text.contains(UNKNOWN);
        mentioned_paths(&arg.text, &world.cwd).for_each(|path| self.touch(world, path, Access::Mention, Reach::Itself));
    }

    fn argument(
        &mut self,
        role: Role,
        arg: &Arg,
        reach: Reach,
        sorted: &Sorted<'_>,
        world: &mut World,
        input: &Stream,
    ) {
        let (text, keeps) = (arg.text.as_str(), sorted.has(Trait::Keeps) && !sorted.has(Trait::Edits));
        let accesses: &[Access] = match role {
            _ if text == "-" => &[],
            Role::Edit if keeps => &[Access::Read],
            Role::Write | Role::Remove if keeps && sorted.has(Trait::Names) => &[Access::Name],
            Role::Read => &[Access::Read],
            Role::Look => &[Access::Look],
            Role::Name => &[Access::Name],
            Role::List if sorted.has(Trait::Shallow) => &[Access::Name],
            Role::List => &[self.listing(&world.absolute(text))],
            Role::Near => &[Access::Near],
            Role::Write => &[Access::Write],
            Role::Edit => &[Access::Read, Access::Write],
            Role::Remove => &[Access::Remove],
            Role::Move => &[Access::Read, Access::Remove],
            Role::Mkdir => &[Access::Mkdir],
            _ => &[],
        };
        accesses.iter().for_each(|access| self.touch(world, text, *access, reach.clone()));
        match role {
            Role::Any if reach != Reach::Itself && arg.below.is_none() => self.touch(world, text, Access::Read, reach),
            Role::Any => self.mention(arg, world),
            Role::Into | Role::Folder => self.destination(text, role == Role::Folder, sorted, world),
            Role::Lines => {
                let file = text.rsplit_once(':').map_or("", |(_, file)| file);
                self.touch(world, file, Access::Read, Reach::Itself);
            }
            Role::Pair => match text.split_once('=') {
                Some((name, value)) if sorted.has(Trait::Assigns) => self.set_variable(name, value, world, true),
                Some(("if", file)) => self.touch(world, file, Access::Read, reach),
                Some(("of", file)) => {
                    self.aim(world, file, Aim::File(EffectKind::Replaces));
                    self.touch(world, file, Access::Write, reach);
                }
                _ => {}
            },
            Role::Vault => self.touch(world, &format!("{NOTES}{text}"), Access::Look, Reach::Itself),
            Role::Cd => {
                self.touch(world, text, Access::Read, Reach::Itself);
                world.cwd = world.absolute(text);
            }
            Role::Unset => world.disturb(text),
            Role::Code => self.code(text, world),
            Role::Sed => self.aside(Cause::Argument, |this| this.sed(text, world)),
            Role::Awk => self.aside(Cause::Argument, |this| this.awk(text, world)),
            // It is more of `env`'s own arguments.
            Role::Script if text.starts_with('-') => {
                drop(self.run_text(&format!("env {text}"), vec![world.clone()], input))
            }
            Role::Script => drop(self.run_text(text, vec![world.clone()], input)),
            _ => {}
        }
    }

    /// Where a copy, move or link ends up.
    fn destination(&mut self, to: &str, is_folder: bool, sorted: &Sorted<'_>, world: &World) {
        let sources: Vec<&Arg> = sorted.operands.iter().filter(|it| it.0 != Role::Into).map(|it| &it.1).collect();
        let is_folder = is_folder || to.ends_with('/') || sources.len() > 1 || self.is_folder(&world.absolute(to));
        if !is_folder || to.starts_with(NOTES) {
            sources.iter().for_each(|source| self.note_copy(source, to, sorted, world));
            return self.touch(world, to, Access::Write, Reach::Itself);
        }
        for source @ Arg { text, below } in sources {
            let is_contents = sorted.has(Trait::Exact)
                || matches!(file_name(text), "." | "..")
                || (sorted.has(Trait::Contents) && text.ends_with('/'));
            if below.is_none() {
                self.note_copy(source, &join(to, if is_contents { "." } else { file_name(text) }), sorted, world);
            }
            let names = match (below, is_contents) {
                (Some(_), _) => vec![UNKNOWN.to_string()],
                (_, true) => {
                    let entries = fs::read_dir(world.absolute(text)).into_iter().flatten().flatten();
                    entries
                        .map(|entry| entry.file_name().to_string_lossy().into_owned())
                        // In a new folder it is the policy of nothing but the copy.
                        .filter(|name| name != PROJECT_POLICY || Path::new(&world.absolute(to)).exists())
                        .chain([".".to_owned()])
                        .collect()
                }
                _ => vec![file_name(text).to_owned()],
            };
            for name in names {
                // A folder that is there already is merged into.
                let is_merged = name != "." && sorted.has(Trait::Deep);
                self.touch(
                    world,
                    &join(to, &name),
                    Access::Write,
                    if is_merged { Reach::Files(Box::default()) } else { Reach::Itself },
                );
            }
        }
    }
}
