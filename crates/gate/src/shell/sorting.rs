//! Sorting a command's arguments by its row of the table.

use super::regex::sure_word;
use super::table::{Role, Spec, Trait};
use super::world::World;
use super::{Arg, Stream, UNKNOWN};
use crate::intent::{Filter, Reach};

/// Options that take no value in any common program.
const SWITCHES: [&str; 15] = [
    "--",
    "--debug",
    "--frozen",
    "--global",
    "--json",
    "--locked",
    "--offline",
    "--quiet",
    "--silent",
    "--verbose",
    "--yes",
    "-g",
    "-q",
    "-s",
    "-y",
];

/// Whether a word is an option that the table lacks, of which the next word could be the value.
pub(super) fn may_take_value(spec: &Spec, word: &str) -> bool {
    let is_switch = word.contains('=') || word.starts_with("--no-") || SWITCHES.contains(&word);
    word.starts_with('-') && !is_switch && spec.option(word).is_none()
}

/// A command's arguments, each with its role.
pub(super) struct Sorted<'a> {
    traits: Vec<Trait>,
    pub(super) values: Vec<(Role, Arg)>,
    pub(super) operands: Vec<(Role, Arg)>,
    /// The command or subcommand that it runs, with its arguments.
    pub(super) rest: Option<(Role, &'a [Arg])>,
}

impl<'a> Sorted<'a> {
    pub(super) fn new(spec: &Spec, args: &'a [Arg]) -> Self {
        let mut sorted = Self { traits: spec.traits.clone(), values: Vec::new(), operands: Vec::new(), rest: None };
        let runs = spec.operands.iter().position(|it| matches!(it.0, Role::Command | Role::Words | Role::Subcommand));
        let (mut operands, mut args, mut has_options) = (Vec::new(), args.iter(), true);
        while let (from_here, Some(arg)) = (args.as_slice(), args.next()) {
            match arg.text.as_str() {
                "--" if has_options => has_options = false,
                text if has_options && text.len() > 1 && text.starts_with('-') => {
                    sorted.option(spec, text, &mut args);
                    has_options = !sorted.has(Trait::Ends);
                    if sorted.has(Trait::Runs) {
                        sorted.rest = Some((Role::Command, args.as_slice()));
                        break;
                    }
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
            let option = spec.option(name).or_else(|| spec.abbreviated(name, attached.is_some()));
            if option.as_ref().is_some_and(|option| option.traits.contains(&Trait::Second)) {
                args.next();
            }
            let role = option.as_ref().map_or(attached.map(|_| Role::Any), |option| option.value);
            self.values
                .extend(role.and_then(|role| Some((role, attached.map(Arg::new).or_else(|| args.next().cloned())?))));
            return self.traits.extend(option.into_iter().flat_map(|option| option.traits));
        }
        // What follows a space is prose, as in `echo '- see /etc/app'`.
        for (at, letter) in text.char_indices().skip(1).take(32).take_while(|(_, c)| !c.is_whitespace()) {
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

    pub(super) fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    pub(super) fn values_of(&self, wanted: Role) -> impl Iterator<Item = String> {
        self.values.iter().filter(move |(role, _)| *role == wanted).map(|(_, arg)| arg.text.clone())
    }

    fn filter(&self) -> Filter {
        // A filter that is not fully known could let anything through.
        let known = |role| Some(self.values_of(role).collect::<Vec<_>>()).filter(|it| !it.concat().contains(UNKNOWN));
        let (mut skip_names, mut skip_folders): (Vec<_>, Vec<_>) =
            (self.values_of(Role::Skip).collect(), self.values_of(Role::SkipFolder).collect());
        if self.has(Trait::Untracked) {
            let sign = if self.has(Trait::Inverts) { "!" } else { "" };
            skip_names = skip_names.iter().filter_map(|line| line.strip_prefix(sign)).map(str::to_owned).collect();
            skip_folders.clone_from(&skip_names);
        }
        skip_folders.iter_mut().for_each(|name| name.truncate(name.trim_end_matches('/').len()));
        Filter {
            only_names: known(Role::Only).unwrap_or_default(),
            skip_names,
            skip_folders,
            globs: known(Role::Glob).unwrap_or_default(),
            types: known(Role::Type).unwrap_or_default(),
            skips_hidden: self.has(Trait::NoHidden) && !self.has(Trait::Hidden),
            skips_ignored: self.has(Trait::NoIgnored) && !self.has(Trait::Ignored),
            skips_tracked: self.has(Trait::Untracked),
            follows_links: self.has(Trait::Follows),
            max_depth: self.values_of(Role::Depth).last().and_then(|depth| depth.parse().ok()),
            keeps_contents: self.has(Trait::Modes),
            ..Filter::default()
        }
    }

    /// The files whose names it prints.
    pub(super) fn listed(&self, world: &World) -> Stream {
        let is_by_content = self.has(Trait::Matches) && !self.has(Trait::Inverts) && !self.has(Trait::Given);
        let pattern = self.operands.first().filter(|_| is_by_content);
        let below = Some(Filter {
            max_depth: if self.has(Trait::Deep) { self.filter().max_depth } else { Some(1) },
            holding: pattern.and_then(|(_, pattern)| sure_word(&pattern.text)).map(str::to_owned),
            ..self.filter()
        });
        let listed = self.operands.iter().filter(|(role, _)| *role != Role::Text);
        Stream::Names(listed.map(|(_, arg)| Arg { text: world.absolute(&arg.text), below: below.clone() }).collect())
    }

    /// How far the command goes from one of its operands.
    pub(super) fn reach(&self, arg: &Arg, role: Role) -> Reach {
        let is_deep = self.has(Trait::Deep) || role == Role::Move;
        match &arg.below {
            Some(_) if role == Role::Look || self.has(Trait::Names) => Reach::Below,
            Some(filter) => Reach::Files(Box::new(Filter {
                takes_whole_folders: is_deep,
                keeps_contents: self.has(Trait::Modes),
                ..filter.clone()
            })),
            None if is_deep && self.has(Trait::Names) => Reach::Below,
            None if is_deep => Reach::Files(Box::new(self.filter())),
            None => Reach::Itself,
        }
    }
}
