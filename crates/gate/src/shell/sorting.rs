//! Sorting a command's arguments by its row of the table.

use std::slice::Iter;

use super::arg::Arg;
use super::options::{self, Given, is_option};
use super::table::{Role, Spec, Trait};

/// A command's arguments, each with its role.
#[derive(Default)]
pub(super) struct Sorted<'a> {
    traits: Vec<Trait>,
    pub(super) options: Vec<Given>,
    /// Of the options, and `NAME=value` before a command.
    pub(super) values: Vec<(Role, Arg)>,
    /// How many of those stand before the first operand.
    pub(super) leading_values: usize,
    pub(super) operands: Vec<(Role, Arg)>,
    /// How many of those stand before `--`, if that is there.
    pub(super) before_dashes: Option<usize>,
    /// The command or subcommand that it runs, with its arguments.
    pub(super) rest: Option<(Role, &'a [Arg])>,
}

impl<'a> Sorted<'a> {
    pub(super) fn new(spec: &Spec, args: &'a [Arg]) -> Self {
        let mut sorted = Self { traits: spec.traits.clone(), ..Self::default() };
        let runs = spec.runs_at();
        let (mut operands, mut args, mut has_options) = (Vec::new(), args.iter(), true);
        while let (from_here, Some(arg)) = (args.as_slice(), args.next()) {
            match arg.text.as_str() {
                "--" if has_options => (has_options, sorted.before_dashes) = (false, Some(operands.len())),
                text if has_options && is_option(text) => {
                    sorted.take_options(spec, text, &mut args);
                    if operands.is_empty() {
                        sorted.leading_values = sorted.values.len();
                    }
                    has_options = !sorted.has(Trait::Ends);
                    if sorted.has(Trait::Runs) {
                        sorted.rest = Some((Role::Command, args.as_slice()));
                        break;
                    }
                }
                // `env - cmd` is `env -i cmd`.
                "-" if sorted.has(Trait::Assigns) => sorted.traits.push(Trait::Clears),
                // As in `cargo +nightly test` and `env NAME=value cmd`.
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
        // So does `sed -i .bak`, and no script starts with a dot.
        let starts_with_script = roles.first().is_some_and(|(role, _)| *role == Role::Sed);
        if starts_with_script && operands.first().is_some_and(|first| first.text.starts_with('.')) {
            operands.remove(0);
        }
        sorted.give_roles(roles, &operands);
        sorted
    }

    fn give_roles(&mut self, roles: &[(Role, bool)], operands: &[Arg]) {
        let names_folder = self.values.iter().any(|it| it.0 == Role::Folder);
        let roles = if names_folder { &roles[..roles.len().min(1)] } else { roles };
        let repeating = roles.iter().position(|it| it.1);
        let role_at = |position: usize| match repeating {
            Some(star) if position >= star => {
                let from_end = operands.len() - position;
                // A lone operand is a source.
                roles[if from_end < roles.len() - star && position > star { roles.len() - from_end } else { star }].0
            }
            _ => roles.get(position).map_or(Role::Any, |it| it.0),
        };
        self.operands = operands.iter().enumerate().map(|(position, arg)| (role_at(position), arg.clone())).collect();
        if let Some(star) = repeating.filter(|star| self.has(Trait::Here) && operands.len() <= *star) {
            self.operands.push((roles[star].0, Arg::new(".")));
        }
    }

    fn take_options(&mut self, spec: &Spec, word: &str, later: &mut Iter<'_, Arg>) {
        for mut option in options::read(spec, word, later) {
            // `rg -uu`: the second reaches further than the first.
            if option.name == "-u" && option.has(Trait::Ignored) && self.has(Trait::Ignored) {
                self.traits.push(Trait::Hidden);
            }
            self.traits.extend(&option.traits);
            self.values.extend(option.role.zip(option.value.clone()));
            let next = later.as_slice().first().filter(|next| !is_option(&next.text));
            if !option.is_listed && option.value.is_none() {
                // Only a guess, so the word stays an operand too.
                option.value = next.filter(|_| word.ends_with(option.name.trim_start_matches('-'))).cloned();
            }
            if let Some(role) = option.role.filter(|_| option.has(Trait::Many)) {
                let count = later.as_slice().iter().take_while(|arg| !is_option(&arg.text)).count();
                self.values.extend(later.take(count).map(|arg| (role, arg.clone())));
            }
            self.options.push(option);
        }
    }

    pub(super) fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    pub(super) fn values_of(&self, wanted: Role) -> impl Iterator<Item = String> {
        self.values.iter().filter(move |(role, _)| *role == wanted).map(|(_, arg)| arg.text.clone())
    }
}
