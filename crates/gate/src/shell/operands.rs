//! Sorting a command's arguments by its row of the table, and noting the paths among them.

use std::fs;
use std::path::Path;

use super::builtins::printed;
use super::command::joined;
use super::find::filled;
use super::flow::After;
use super::table::{Role, Spec, Trait};
use super::world::World;
use super::{Analysis, Arg, Stream, UNKNOWN};
use crate::intent::{Access, Filter, Reach};
use crate::place::{NOTES, file_name, join};
use crate::tools::mentioned_paths;

/// A command's arguments, each with its role.
struct Sorted<'a> {
    traits: Vec<Trait>,
    values: Vec<(Role, Arg)>,
    operands: Vec<(Role, Arg)>,
    /// The command or subcommand that it runs, with its arguments.
    rest: Option<(Role, &'a [Arg])>,
}

impl<'a> Sorted<'a> {
    fn new(spec: &Spec, args: &'a [Arg]) -> Self {
        let mut sorted = Self { traits: spec.traits.clone(), values: Vec::new(), operands: Vec::new(), rest: None };
        let runs = spec.operands.iter().position(|it| matches!(it.0, Role::Command | Role::Words | Role::Subcommand));
        let (mut operands, mut args, mut has_options) = (Vec::new(), args.iter(), true);
        while let (from_here, Some(arg)) = (args.as_slice(), args.next()) {
            match arg.text.as_str() {
                "--" if has_options => has_options = false,
                text if has_options && text.len() > 1 && text.starts_with('-') => {
                    sorted.option(spec, text, &mut args);
                    has_options = !sorted.has(Trait::Ends);
                }
                // As in `cargo +nightly test`, `env - cmd` and `env NAME=value cmd`.
                text if runs.is_some() && (text.starts_with('+') || text == "-") => {}
                text if sorted.has(Trait::Assigns) && text.contains('=') => {
                    sorted.values.push((Role::Pair, arg.clone()))
                }
                _ if runs == Some(operands.len()) => {
                    sorted.rest = Some((spec.operands[operands.len()].0, from_here));
                    break;
                }
                // BSD's `sed -i ''` takes its suffix apart.
                "" if sorted.has(Trait::Attached) && operands.is_empty() => {}
                _ => operands.push(arg.clone()),
            }
        }
        let roles = &spec.operands[..runs.unwrap_or(spec.operands.len())];
        let roles = roles.get(usize::from(sorted.has(Trait::Given))..).unwrap_or_default();
        let roles =
            if sorted.values.iter().any(|it| it.0 == Role::Folder) { &roles[..roles.len().min(1)] } else { roles };
        let repeating = roles.iter().position(|it| it.1);
        let role_at = |position: usize| match repeating {
            Some(star) if position >= star => {
                let from_end = operands.len() - position;
                // A lone operand is a source.
                roles[if from_end < roles.len() - star && position > star { roles.len() - from_end } else { star }].0
            }
            _ => roles.get(position).map_or(Role::Any, |it| it.0),
        };
        sorted.operands = operands.iter().enumerate().map(|(position, arg)| (role_at(position), arg.clone())).collect();
        if let Some(star) = repeating.filter(|star| sorted.has(Trait::Here) && operands.len() <= *star) {
            sorted.operands.push((roles[star].0, Arg::new(".")));
        }
        sorted
    }

    fn option(&mut self, spec: &Spec, text: &str, args: &mut std::slice::Iter<'_, Arg>) {
        let (name, attached) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        if name.starts_with("--") || (name.len() > 2 && spec.option(name).is_some()) {
            let option = spec.option(name);
            if option.as_ref().is_some_and(|option| option.traits.contains(&Trait::Second)) {
                args.next();
            }
            let role = option.as_ref().map_or(attached.map(|_| Role::Any), |option| option.value);
            self.values
                .extend(role.and_then(|role| Some((role, attached.map(Arg::new).or_else(|| args.next().cloned())?))));
            return self.traits.extend(option.into_iter().flat_map(|option| option.traits));
        }
        for (at, letter) in text.char_indices().skip(1).take(32) {
            let rest = &text[at + letter.len_utf8()..];
            let Some(option) = spec.option(&format!("-{letter}")) else {
                // As in `-I/usr/include` and `-Dconfig=/etc/app`.
                if rest.starts_with(['/', '=']) {
                    return self.values.push((Role::Any, Arg::new(rest.trim_start_matches('='))));
                }
                continue;
            };
            // `rg -uu`: the second reaches further than the first.
            let again = option.traits.contains(&Trait::Ignored) && self.has(Trait::Ignored) && letter == 'u';
            self.traits.extend(option.traits.iter().copied().chain(again.then_some(Trait::Hidden)));
            if let Some(role) = option.value {
                let value = if rest.is_empty() { args.next().cloned() } else { Some(Arg::new(rest)) };
                return self.values.extend(value.map(|value| (role, value)));
            } else if option.traits.contains(&Trait::Attached) {
                return;
            }
        }
    }

    fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    fn values_of(&self, wanted: Role) -> impl Iterator<Item = String> {
        self.values.iter().filter(move |(role, _)| *role == wanted).map(|(_, arg)| arg.text.clone())
    }

    fn filter(&self) -> Filter {
        // A filter that is not fully known could let anything through.
        let known = |role| Some(self.values_of(role).collect::<Vec<_>>()).filter(|it| !it.concat().contains(UNKNOWN));
        Filter {
            only_names: known(Role::Only).unwrap_or_default(),
            skip_names: self.values_of(Role::Skip).collect(),
            skip_folders: self.values_of(Role::SkipFolder).map(|it| it.trim_end_matches('/').to_owned()).collect(),
            globs: known(Role::Glob).unwrap_or_default(),
            types: known(Role::Type).unwrap_or_default(),
            skips_hidden: self.has(Trait::NoHidden) && !self.has(Trait::Hidden),
            skips_ignored: self.has(Trait::NoIgnored) && !self.has(Trait::Ignored),
            follows_links: self.has(Trait::Follows),
            max_depth: self.values_of(Role::Depth).last().and_then(|depth| depth.parse().ok()),
            takes_whole_folders: false,
        }
    }

    /// How far the command goes from one of its operands.
    fn reach(&self, arg: &Arg, role: Role) -> Reach {
        let is_deep = self.has(Trait::Deep) || role == Role::Move;
        match &arg.below {
            Some(_) if role == Role::Look || self.has(Trait::Names) => Reach::Below,
            Some(filter) => Reach::Files(Box::new(Filter { takes_whole_folders: is_deep, ..filter.clone() })),
            None if is_deep && self.has(Trait::Names) => Reach::Below,
            None if is_deep => Reach::Files(Box::new(self.filter())),
            None => Reach::Itself,
        }
    }
}

impl Analysis {
    pub(super) fn by_table(&mut self, name: &str, args: &[Arg], world: World, input: &Stream) -> After {
        let spec = Spec::of(name).unwrap_or_else(Spec::unknown);
        let known = printed(name, args, &world, input);
        let (worlds, output) = self.by_spec(name, &spec, args, world, input);
        (worlds, known.unwrap_or(output))
    }

    fn by_spec(&mut self, name: &str, spec: &Spec, args: &[Arg], mut outer: World, input: &Stream) -> After {
        let sorted = Sorted::new(spec, args);
        let mut world = outer.clone();
        for (role, arg) in sorted.values.iter().filter(|it| it.0 != Role::Base) {
            self.argument(*role, arg, Reach::Itself, &sorted, &mut world, input);
        }
        for folder in sorted.values_of(Role::Base) {
            self.argument(Role::Cd, &Arg::new(folder), Reach::Itself, &sorted, &mut world, input);
        }
        // With something piped in, a search reads that and not the folder.
        let is_fed = matches!(input, Stream::Text(_) | Stream::File(_) | Stream::Names(_) | Stream::Piped);
        let is_implied =
            |arg: &Arg| arg.text == "." && args.iter().all(|it| it.text != ".") && sorted.has(Trait::NoHidden);
        for (role, arg) in sorted.operands.iter().filter(|(_, arg)| !(is_fed && is_implied(arg))) {
            self.argument(*role, arg, sorted.reach(arg, *role), &sorted, &mut world, input);
        }
        let targets = sorted.values.iter().chain(&sorted.operands).filter(|it| it.0 == Role::Variable);
        targets.for_each(|(_, variable)| outer.set(&variable.text, None));

        let asks_for_help = name.starts_with("soulfs")
            && matches!(args, [.., last] if ["--help", "-h"].contains(&last.text.as_str()))
            && args.len() <= 2;
        let is_safe = sorted.has(Trait::Safe) || (sorted.has(Trait::SafeBare) && sorted.operands.is_empty());
        let asks_for_version = matches!(args, [only] if only.text == "--version");
        let leaves_it_to_another = matches!(sorted.rest, Some((Role::Subcommand, _)));
        self.current.is_read_only &=
            !sorted.has(Trait::Acts) && (is_safe || leaves_it_to_another || asks_for_help || asks_for_version);
        self.current.is_owners |= sorted.has(Trait::Owner) && !asks_for_help;
        self.apply_traits(&sorted, &world, input);

        let output = match sorted.rest {
            Some((Role::Subcommand, rest)) => return (vec![outer], self.subcommand(name, spec, rest, world, input)),
            Some((Role::Words, words)) => self.run_text(&joined(words), vec![world], input).1,
            Some((_, command)) if sorted.has(Trait::Feeds) => self.feed(command, &sorted, &world, input),
            Some((_, command)) if sorted.has(Trait::Inline) => return self.start(command, &world, input),
            Some((_, command)) => self.start(command, &world, input).1,
            None if sorted.has(Trait::Lists) => {
                let below = Some(Filter { max_depth: (!sorted.has(Trait::Deep)).then_some(1), ..sorted.filter() });
                let listed = sorted.operands.iter().filter(|(role, _)| *role != Role::Text);
                Stream::Names(
                    listed.map(|(_, arg)| Arg { text: world.absolute(&arg.text), below: below.clone() }).collect(),
                )
            }
            None => Stream::Unknown,
        };
        (vec![outer], output)
    }

    fn apply_traits(&mut self, sorted: &Sorted<'_>, world: &World, input: &Stream) {
        if sorted.has(Trait::WritesHere) {
            self.touch(world, ".", Access::Write, Reach::Itself);
        }
        if sorted.has(Trait::Batch) {
            self.batch(input, world);
        }
        if let (true, Stream::Text(code)) = (sorted.has(Trait::Interprets), input) {
            self.code(code, world);
        }
        if let Some(soul) = world.get("SOULFS_SOUL").filter(|_| sorted.has(Trait::Soul)) {
            self.touch(world, &format!("{NOTES}{soul}"), Access::Look, Reach::Itself);
        }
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
        let spec = Spec::of(&row).or_else(|| Spec::of(&format!("{program}/*"))).unwrap_or_else(Spec::unknown);
        self.by_spec(&row, &spec.within(outer), args, world, input).1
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
        let text = arg.text.as_str();
        let accesses: &[Access] = match role {
            _ if text == "-" => &[],
            Role::Read if sorted.has(Trait::Edits) => &[Access::Read, Access::Write],
            Role::Read => &[Access::Read],
            Role::Look => &[Access::Look],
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
            Role::Revision => {
                // `HEAD:.env` is the file, as it was.
                let path = text.split_once(':').map_or(text, |(_, path)| path);
                let is_file = path != text || Path::new(&world.absolute(path)).exists();
                let reach = if reach == Reach::Itself { Reach::Below } else { reach };
                self.touch(world, path, if is_file { Access::Read } else { Access::Look }, reach);
            }
            Role::Pair => match text.split_once('=') {
                Some((name, value)) if sorted.has(Trait::Assigns) => self.set_variable(name, value, world, true),
                Some(("if", file)) => self.touch(world, file, Access::Read, reach),
                Some(("of", file)) => self.touch(world, file, Access::Write, reach),
                _ => {}
            },
            Role::Vault => self.touch(world, &format!("{NOTES}{text}"), Access::Look, Reach::Itself),
            Role::Cd => {
                self.touch(world, text, Access::Read, Reach::Itself);
                world.cwd = world.absolute(text);
            }
            Role::Code => self.code(text, world),
            Role::Sed => self.sed(text, world),
            Role::Awk => self.awk(text, world),
            Role::Script => drop(self.run_text(text, vec![world.clone()], input)),
            _ => {}
        }
    }

    /// Where a copy, move or link ends up.
    fn destination(&mut self, to: &str, is_folder: bool, sorted: &Sorted<'_>, world: &World) {
        let sources: Vec<&Arg> = sorted.operands.iter().filter(|it| it.0 != Role::Into).map(|it| &it.1).collect();
        let is_folder = is_folder || to.ends_with('/') || sources.len() > 1 || self.is_folder(&world.absolute(to));
        if !is_folder || to.starts_with(NOTES) {
            return self.touch(world, to, Access::Write, Reach::Itself);
        }
        for Arg { text, below } in sources {
            let is_contents = sorted.has(Trait::Exact)
                || matches!(file_name(text), "." | "..")
                || (sorted.has(Trait::Contents) && text.ends_with('/'));
            let names = match (below, is_contents) {
                (Some(_), _) => vec![UNKNOWN.to_string()],
                (_, true) => {
                    let entries = fs::read_dir(world.absolute(text)).into_iter().flatten().flatten();
                    entries
                        .map(|entry| entry.file_name().to_string_lossy().into_owned())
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
