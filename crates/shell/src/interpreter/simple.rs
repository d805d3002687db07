//! Simple commands: assignments, and calling a function, a builtin or a tool.

use std::rc::Rc;

use bstr::{BString, ByteSlice};

use super::{NewValue, Shell, Speaker, VariableScope};
use crate::builtins::declare::{self, Declared};
use crate::command::Command;
use crate::files::ReadMode;
use crate::stop::{Result, Stop, unsupported};
use crate::syntax::{Argument, Assigned, Assignment, Redirect, Statement};
use crate::tools::launch;

/// The commands that treat text alike whether a character is one byte or several.
const BLIND_TO_LOCALE: &str = "base64 basename bash cat cd cmp comm cp cut dirname echo env export gunzip gzip head \
    local mapfile md5sum mkdir mv readarray rm rmdir sh sha1sum sha256sum sha512sum sort split tac tail tee test \
    touch tr uniq xargs zcat [ :";
/// Where bash would find the programs that the tools stand in for.
const PROGRAM_FOLDERS: [&str; 2] = ["/usr/bin/", "/bin/"];

impl Shell {
    pub(super) fn run_simple(
        &mut self,
        assignments: &[Assignment],
        arguments: &[Argument],
        redirects: &[Redirect],
    ) -> Result<u8> {
        self.substitution_status = None;
        let line = self.line;
        let items = self.expand_arguments(arguments)?;
        if items.is_empty() {
            for assignment in assignments {
                self.run_assignment(assignment)?;
            }
            let status = self.substitution_status.unwrap_or(0);
            return Ok(self.redirected(redirects, |_| Ok(status))?.unwrap_or(1));
        }
        if matches!(&items[..], [Declared::Word(name)] if name == "exec") && assignments.is_empty() {
            return self.redirect_all(redirects).map(|is_done| u8::from(!is_done));
        }
        let scope = self.scope_for_one_command(assignments)?;
        let status = self.redirected(redirects, |shell| {
            shell.line = line;
            shell.state.scopes.push(scope);
            let ran = shell.call(items);
            shell.state.scopes.pop();
            ran
        });
        Ok(status?.unwrap_or(1))
    }

    fn expand_arguments(&mut self, arguments: &[Argument]) -> Result<Vec<Declared>> {
        let mut items = Vec::new();
        for argument in arguments {
            match argument {
                Argument::Word(word) => {
                    items.extend(self.expand_words(std::slice::from_ref(word))?.into_iter().map(Declared::Word));
                }
                Argument::Assignment(assignment) => {
                    let (subscript, value) = self.expand_assignment(assignment)?;
                    let (name, is_append) = (assignment.name.clone(), assignment.is_append);
                    items.push(Declared::Assignment { name, subscript, is_append, value });
                }
            }
        }
        Ok(items)
    }

    fn expand_assignment(&mut self, assignment: &Assignment) -> Result<(Option<BString>, NewValue)> {
        let value = match &assignment.value {
            Assigned::Word(word) => NewValue::Text(self.expand_text(word)?),
            Assigned::Elements(words) => {
                let mut elements = Vec::new();
                for (subscript, word) in words {
                    if let Some(subscript) = subscript {
                        elements.push((Some(self.expand_text(subscript)?), self.expand_text(word)?));
                    } else {
                        let fields = self.expand_words(std::slice::from_ref(word))?;
                        elements.extend(fields.into_iter().map(|field| (None, field)));
                    }
                }
                NewValue::Elements(elements)
            }
        };
        let subscript = assignment.subscript.as_ref().map(|word| self.expand_text(word)).transpose()?;
        Ok((subscript, value))
    }

    fn run_assignment(&mut self, assignment: &Assignment) -> Result<()> {
        let (subscript, value) = self.expand_assignment(assignment)?;
        self.assign(&assignment.name, subscript.as_ref().map(|it| it.as_bytes()), assignment.is_append, value)
    }

    /// The variables that are set in front of a command. Each can see those before it.
    fn scope_for_one_command(&mut self, assignments: &[Assignment]) -> Result<VariableScope> {
        self.state.scopes.push(VariableScope::default());
        let assigned = assignments.iter().try_for_each(|assignment| match self.expand_assignment(assignment)? {
            (None, NewValue::Text(text)) if !assignment.is_append => {
                self.export_in_innermost_scope(&assignment.name, text)
            }
            _ => Err(unsupported("an array or `+=` in front of a command")),
        });
        let scope = self.state.scopes.pop().unwrap_or_default();
        assigned.map(|()| scope)
    }

    pub(crate) fn export_in_innermost_scope(&mut self, name: &str, text: BString) -> Result<()> {
        if self.variable(name)?.is_readonly {
            return Err(self.mistake(format!("{name}: readonly variable")));
        }
        if let Some(scope) = self.state.scopes.last_mut() {
            scope.variables.insert(name.to_owned(), Rc::default());
        }
        self.export(name, text)
    }

    fn call(&mut self, items: Vec<Declared>) -> Result<u8> {
        let has_assignments = items.iter().any(|item| matches!(item, Declared::Assignment { .. }));
        if has_assignments {
            return self.speaking_as(Speaker::Builtin("declare"), |shell| declare::run_items(shell, items));
        }
        let words: Vec<BString> = items.into_iter().filter_map(Declared::into_word).collect();
        match self.state.functions.get(&words[0]).cloned() {
            Some(body) => self.call_function(&body, words[1..].to_vec()),
            None => self.run_command(&words),
        }
    }

    fn call_function(&mut self, body: &Statement, arguments: Vec<BString>) -> Result<u8> {
        let positional = std::mem::replace(&mut self.state.positional, arguments);
        let loops = std::mem::take(&mut self.state.loops);
        self.state.scopes.push(VariableScope { is_function: true, ..VariableScope::default() });
        let ran = self.until_return(|shell| shell.nested(|shell| shell.run_statement(body)));
        self.state.scopes.pop();
        self.state.loops = loops;
        self.state.positional = positional;
        ran
    }

    /// Runs `work` as something that `return` leaves.
    pub(crate) fn until_return(&mut self, work: impl FnOnce(&mut Self) -> Result<u8>) -> Result<u8> {
        let could_return = std::mem::replace(&mut self.state.can_return, true);
        let ran = work(self);
        self.state.can_return = could_return;
        match ran {
            Err(Stop::Return(status)) => Ok(status),
            ran => ran,
        }
    }

    /// Runs a builtin or a tool. `words` starts with its name.
    pub(crate) fn run_command(&mut self, words: &[BString]) -> Result<u8> {
        match words.first().and_then(|name| self.commands.builtin(name)) {
            Some(builtin) => self.start(builtin, Speaker::Builtin(builtin.name), &words[1..]),
            None => self.run_program(words),
        }
    }

    /// Runs a tool or a script file, as `xargs` and `find -exec` do. `words` starts with its name.
    pub(crate) fn run_program(&mut self, words: &[BString]) -> Result<u8> {
        let Some((name, arguments)) = words.split_first() else { return Ok(0) };
        let in_folder = PROGRAM_FOLDERS.iter().find_map(|folder| name.strip_prefix(folder.as_bytes()));
        match self.commands.tool(in_folder.unwrap_or(name)) {
            Some(tool) => self.nested(|shell| shell.start(tool, Speaker::Tool(tool.name), arguments)),
            None if in_folder.is_none() && name.contains(&b'/') => {
                self.speaking_as(Speaker::Shell, |shell| launch::script_file(shell, name, arguments))
            }
            None => Err(self.commands.unknown(name)),
        }
    }

    fn start(&mut self, command: &'static Command, speaker: Speaker, arguments: &[BString]) -> Result<u8> {
        let look_up = if matches!(speaker, Speaker::Tool(_)) { Self::environment_variable } else { Self::setting };
        let needs_ascii = self.is_byte_locale(look_up) && !BLIND_TO_LOCALE.split(' ').any(|name| name == command.name);
        let outer = std::mem::replace(&mut self.disk.reading, ReadMode { only_describes: false, needs_ascii });
        for argument in arguments {
            self.disk.check_characters(argument);
        }
        let ran = self.speaking_as(speaker, |shell| (command.run)(shell, &command.parse(arguments)?));
        self.disk.reading = outer;
        self.disk.check()?;
        ran
    }

    /// Runs a command, and turns its failure into a complaint and a status.
    fn speaking_as(&mut self, speaker: Speaker, work: impl FnOnce(&mut Self) -> Result<u8>) -> Result<u8> {
        let outer = std::mem::replace(&mut self.speaker, speaker);
        let ran = match work(self) {
            Err(Stop::Failed { status, message }) => {
                self.speaker = speaker;
                self.complain(message);
                Ok(status)
            }
            ran => ran,
        };
        self.speaker = outer;
        ran
    }

    /// Ends this shell, because a variable that had to be set is not.
    pub(crate) fn fail_expansion(&mut self, message: impl std::fmt::Display) -> Stop {
        self.speaker = Speaker::Shell;
        self.complain(message);
        Stop::Exit(if self.state.settings.errexit { 1 } else { self.state.status_of_failed_expansion })
    }
}
