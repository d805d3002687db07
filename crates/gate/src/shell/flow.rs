//! Following a script's lists, branches, loops and redirects, from each state that the shell could be in.

use std::sync::Arc;

use super::arg::{Stream, UNKNOWN, is_number, shown};
use super::command::steers;
use super::side_effects::Cause;
use super::syntax::{Node, Redirect, Word};
use super::world::{Status, World, merge};
use super::{Analysis, MAX_NESTING, Simple, Stop, lower};
use crate::effects::EffectKind;
use crate::intent::{Access, Reach};
use crate::plan::Aim;

/// The states after a piece of script, and what it prints.
pub(super) type After = (Vec<World>, Stream);

impl Analysis {
    /// Follows a script that is given as text.
    pub(super) fn run_text(&mut self, source: &str, worlds: Vec<World>, input: &Stream) -> After {
        self.current.is_opaque |= source.contains(UNKNOWN);
        if !self.spend(source.len() / 16) {
            return (worlds, Stream::Unknown);
        }
        match lower::parse(&source.replace(UNKNOWN, "${__unknown}"), self.depth) {
            // What is unknown may be just what it lacks.
            Ok(Node::Unparsed(_, rest)) if source.contains(UNKNOWN) => {
                self.nested(worlds, |this, worlds| this.run(&rest, worlds, input))
            }
            Ok(script) => self.nested(worlds, |this, worlds| this.run(&script, worlds, input)),
            Err(stop) => {
                self.stop.get_or_insert(stop);
                (worlds, Stream::Unknown)
            }
        }
    }

    /// Does `work` one level deeper. This is for whatever can go on without end, as a script that runs itself does.
    pub(super) fn nested(&mut self, worlds: Vec<World>, work: impl FnOnce(&mut Self, Vec<World>) -> After) -> After {
        if self.depth > MAX_NESTING {
            self.stop = Some(Stop::TooDeep);
            return (worlds, Stream::Unknown);
        }
        self.depth += 1;
        let after = work(self, worlds);
        self.depth -= 1;
        after
    }

    pub(super) fn run(&mut self, node: &Node, mut worlds: Vec<World>, input: &Stream) -> After {
        // A lone assignment copies no variables.
        let is_light = matches!(node, Node::Simple { words, .. } if words.is_empty()) && worlds.len() == 1;
        if !self.spend(worlds.iter().map(|world| 1 + if is_light { 0 } else { world.size() / 32 }).sum()) {
            return (worlds, Stream::Unknown);
        }
        let either = |worlds: Vec<World>| worlds.into_iter().map(|world| world.with(Status::Either)).collect();
        let mut output = Stream::Unknown;
        let worlds = match node {
            Node::Simple { assignments, words } => {
                return self.in_each(worlds, |this, world| this.simple(assignments, words, &[], world, input));
            }
            Node::Redirected(inner, redirects, is_diverted) => {
                let shown_before = self.script.shown.len();
                let after = self.in_each(worlds, |this, world| match &**inner {
                    Node::Simple { assignments, words } => this.simple(assignments, words, redirects, world, input),
                    _ => {
                        let input = this.as_command(|this| this.redirect_block(redirects, &world, input));
                        (this.run(inner, vec![world], &input).0, Stream::Unknown)
                    }
                });
                self.take_as_unshown_if(*is_diverted, shown_before);
                return after;
            }
            Node::Sequence(nodes) => {
                for node in nodes {
                    (worlds, output) = self.run_if(None, node, worlds, input);
                }
                return (worlds, if nodes.len() == 1 { output } else { Stream::Unknown });
            }
            Node::Chain(first, links) => {
                let worlds = self.run(first, worlds, input).0;
                links.iter().fold(worlds, |worlds, (status, node)| {
                    let shown_before = self.script.shown.len();
                    let after = self.run_if(Some(*status), node, worlds, input).0;
                    // What follows `||` most likely does not run.
                    self.take_as_unshown_if(!*status, shown_before);
                    after
                })
            }
            Node::Pipeline(stages) => {
                output = self.pipeline(stages, &worlds, input);
                either(worlds)
            }
            Node::Subshell(inner) | Node::Background(inner) => {
                self.script.plan.goes_on |= matches!(node, Node::Background(_));
                output = self.run(inner, worlds.clone(), input).1;
                either(worlds)
            }
            Node::Not(inner) => {
                let negated = |world: World| match world.status {
                    Status::Is(status) => world.with(Status::Is(!status)),
                    _ => world,
                };
                self.run(inner, worlds, input).0.into_iter().map(negated).collect()
            }
            Node::If(arms, otherwise) => {
                let mut done = Vec::new();
                for (test, body) in arms {
                    let tested = self.run(test, worlds, input).0;
                    done.extend(self.run(body, those_with(true, &tested), input).0);
                    worlds = those_with(false, &tested);
                }
                [done, self.run(otherwise, either(worlds), input).0].concat()
            }
            Node::Choice(arms) => {
                let done: Vec<_> = arms.iter().flat_map(|arm| self.run(arm, worlds.clone(), input).0).collect();
                [done, either(worlds)].concat()
            }
            Node::Loop(body) => self.with_breaks(|this| {
                // As in `find ... | while read f`.
                if let Stream::Names(names) = input {
                    this.listed.extend(names.iter().cloned());
                }
                this.repeat(body, either(worlds), input)
            }),
            Node::For { name, words, body } => self.with_breaks(|this| {
                this.in_each(worlds, |this, world| this.for_each(name, words, body, world, input)).0
            }),
            Node::Unparsed(why, rest) => {
                self.stop.get_or_insert_with(|| Stop::Unparsed(why.clone()));
                self.run(rest, worlds, input).0
            }
            Node::Function(name, body) => {
                // Judged even if nothing here calls it, since a later script may.
                let mut callers = worlds.clone();
                callers.iter_mut().for_each(|world| world.set("@", None));
                let (locals, returned) = (self.locals.len(), self.returned.len());
                self.unshown(|this| this.run(body, callers, &Stream::Unknown));
                self.locals.truncate(locals);
                self.returned.truncate(returned);
                self.functions.insert(name.clone(), Arc::clone(body));
                worlds
            }
            Node::Expand(word) => {
                worlds.iter().for_each(|world| _ = self.text_of(word, world));
                either(worlds)
            }
        };
        (merge(worlds, self.is_hurried()), output)
    }

    /// Follows each stage with what the one before it prints, and gives what the last one does.
    fn pipeline(&mut self, stages: &[Node], worlds: &[World], input: &Stream) -> Stream {
        let (start, downloads, outer_input) =
            (self.script.hazards.len(), self.downloads.count, self.downloads.reach_input);
        let (mut stream, shown_at_start) = (input.clone(), self.script.shown.len());
        for stage in stages {
            let shown_by_earlier_stages = shown_at_start..self.script.shown.len();
            self.shows_its_input = false;
            // A stage that is fed a whole file says for itself what it shows of that.
            if let Stream::File(_) = stream {
                self.take_as_swallowed(start, self.script.hazards.len());
            }
            let earlier = self.script.hazards.len();
            self.downloads.reach_input = outer_input || self.downloads.count > downloads;
            stream = match self.run(stage, worlds.to_vec(), &stream).1 {
                Stream::Unknown => Stream::Piped,
                known => known,
            };
            let is_one_command = matches!(stage, Node::Simple { .. } | Node::Redirected(..));
            if is_one_command && !self.printing.passes_on {
                self.take_as_swallowed(start, earlier);
            }
            if !(is_one_command && self.shows_its_input) {
                self.script.shown.drain(shown_by_earlier_stages);
            }
        }
        self.downloads.reach_input = outer_input;
        stream
    }

    /// Does `work` in each state.
    fn in_each(&mut self, worlds: Vec<World>, mut work: impl FnMut(&mut Self, World) -> After) -> After {
        let (after, outputs): (Vec<_>, Vec<_>) = worlds.into_iter().map(|world| work(self, world)).unzip();
        // What is printed is known only if there is one state to print it in.
        let output = <[Stream; 1]>::try_from(outputs).map_or(Stream::Unknown, |[only]| only);
        (merge(after.into_iter().flatten().collect(), self.is_hurried()), output)
    }

    /// Runs `node` where the status may be `wanted`. If that is nowhere it is judged anyway, and leaves no trace.
    fn run_if(&mut self, wanted: Option<bool>, node: &Node, worlds: Vec<World>, input: &Stream) -> After {
        let (mut running, mut skipping) = (Vec::new(), Vec::new());
        for world in worlds {
            match (world.status, wanted) {
                (Status::Either, Some(wanted)) => {
                    skipping.push(world.clone().with(Status::Is(!wanted)));
                    running.push(world);
                }
                (Status::Is(status), Some(wanted)) if status != wanted => skipping.push(world),
                (Status::Exited, _) => skipping.push(world),
                _ => running.push(world),
            }
        }
        if running.is_empty() {
            self.run(node, skipping.iter().map(|world| world.clone().with(Status::Either)).collect(), input);
            return (skipping, Stream::Unknown);
        }
        let (mut after, output) = self.run(node, running, input);
        after.extend(skipping);
        (merge(after, self.is_hurried()), output)
    }

    /// A loop may also end in the state of any `break` or `continue` in it. The files that it goes through end with it.
    fn with_breaks(&mut self, work: impl FnOnce(&mut Self) -> Vec<World>) -> Vec<World> {
        let (outer, listed) = (self.broken.len(), self.listed.len());
        let mut worlds = work(self);
        self.listed.truncate(listed);
        worlds.extend(self.broken.drain(outer..));
        worlds
    }

    /// A second turn shows what the first one's assignments and `cd`s lead to.
    fn repeat(&mut self, body: &Node, mut worlds: Vec<World>, input: &Stream) -> Vec<World> {
        for _ in 0..2 {
            let after = self.run_if(None, body, worlds.clone(), input).0;
            let after = merge([worlds.clone(), after].concat(), self.is_hurried());
            if std::mem::replace(&mut worlds, after) == worlds || self.is_hurried() {
                break;
            }
        }
        worlds
    }

    fn for_each(&mut self, name: &str, words: &[Word], body: &Node, world: World, input: &Stream) -> After {
        let fields: Vec<_> = words.iter().flat_map(|word| self.fields(word, &world)).collect();
        let values = self.globbed(&fields, &world);
        let mut worlds = vec![world.with(Status::Either)];
        let (count, mut values) = (values.len(), values.into_iter());
        if steers(name) {
            self.as_command(|this| {
                this.current.forms.push(format!("for {name}"));
                this.give_up();
            });
        }
        while !self.is_hurried()
            && let Some(value) = values.next()
        {
            worlds.iter_mut().for_each(|world| world.set(name, Some(vec![value.text.clone()])));
            worlds = self.run_if(None, body, worlds, input).0;
        }
        if count == 0 || values.len() > 0 {
            // The body may do anything to those that are left.
            for (value, world) in values.filter(|it| !is_number(&it.text)).zip(worlds.iter().take(1).cycle()) {
                self.as_command(|this| this.mention(&value, world));
            }
            worlds.iter_mut().for_each(|world| world.set(name, None));
            worlds = self.repeat(body, worlds, input);
        }
        (worlds, Stream::Unknown)
    }

    /// Does `work` as one simple command, which counts if `work` gives it a form.
    pub(super) fn as_command<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.current, Simple { is_read_only: true, ..Simple::default() });
        let done = work(self);
        let mut command = std::mem::replace(&mut self.current, outer);
        command.forms.iter_mut().chain(&mut command.words).for_each(|form| *form = shown(form));
        command.forms.dedup();
        if !command.forms.is_empty() && self.seen_commands.insert(command.clone()) {
            self.script.commands.push(command);
        }
        done
    }

    /// A block's redirects are no command, unless there is more to say of them than their paths.
    fn redirect_block(&mut self, redirects: &[Redirect], world: &World, input: &Stream) -> Stream {
        let input = self.redirect(redirects, world, input);
        if self.current.is_opaque {
            self.current.forms.push(format!("> {UNKNOWN}"));
        }
        input
    }

    /// Notes the files of these redirections, and gives what the command then reads.
    pub(super) fn redirect(&mut self, redirects: &[Redirect], world: &World, input: &Stream) -> Stream {
        let mut input = input.clone();
        for redirect in redirects {
            let (word, access) = match redirect {
                Redirect::Text(word) => {
                    input = Stream::Text(self.text_of(word, world));
                    continue;
                }
                Redirect::Read(word) => (word, Access::Read),
                Redirect::Write(word) | Redirect::Append(word) | Redirect::Duplicate(word) => (word, Access::Write),
            };
            let fields = self.fields(word, world);
            for file in self.globbed(&fields, world) {
                let is_descriptor = file.text == "-" || is_number(file.text.trim_end_matches('-'));
                if !(is_descriptor && matches!(redirect, Redirect::Duplicate(_))) {
                    self.aside(Cause::Redirection, |this| this.touch(world, &file.text, access, Reach::Itself));
                }
                if matches!(redirect, Redirect::Write(_)) && !file.text.starts_with("/dev/") {
                    self.aim(world, &file.text, Aim::File(EffectKind::Replaces));
                }
                if access == Access::Read {
                    input = Stream::File(world.absolute(&file.text));
                }
            }
        }
        input
    }
}

/// The states in which a test may have come out so, or failing that all of them, so that every branch is judged.
fn those_with(status: bool, worlds: &[World]) -> Vec<World> {
    let fits = |world: &&World| world.status == Status::Either || world.status == Status::Is(status);
    let is_any = worlds.iter().any(|world| fits(&world));
    worlds.iter().filter(|world| !is_any || fits(world)).map(|world| world.clone().with(Status::Either)).collect()
}
