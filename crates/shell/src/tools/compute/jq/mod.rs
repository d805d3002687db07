//! `jq`, as version 1.6 runs it. Where 1.7 would give other data, above all for a `number`, it is refused.
//!
//! A program is parsed (`parser`, `terms`) to a `tree`, which the `machine` runs on each `value` of the `input`. Its
//! functions are in `library.jq`, `functions` and `generators`. An error in a program is refused and not reported,
//! since it might be something that a later jq has.

mod assign;
mod collections;
mod formats;
mod functions;
mod generators;
mod input;
mod interrupt;
mod machine;
mod matching;
mod number;
mod operators;
mod parser;
mod paths;
mod read;
mod scope;
mod settings;
mod terms;
mod tree;
mod value;
mod write;

use self::input::JqInput;
use self::interrupt::{Interrupt, JqResult, refuse};
use self::machine::Machine;
use self::scope::JqScope;
use self::settings::{JqSettings, OPTIONS, read_text};
use self::tree::Filter;
use self::value::Value;
use super::stack::Stack;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::failed;

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "jq",
    syntax: Syntax::Own,
    options: OPTIONS,
    run: |shell, args| jq(shell, args).map_err(Interrupt::into_stop),
}];

const STATUS_OF_BAD_JSON: u8 = 4;
const STATUS_OF_NO_OUTPUT: u8 = 4;
const STATUS_OF_ERROR: u8 = 5;

fn jq(shell: &mut Shell, args: &Args) -> JqResult<u8> {
    let settings = JqSettings::parse(shell, args)?;
    let source = match &settings.program {
        Some(file) if settings.has("-f") => read_text(shell, file)?,
        Some(text) => read::utf8(text)?.to_owned(),
        None if settings.has("-f") => return Err(args.refuse("-f without a file").into()),
        None => ".".to_owned(),
    };
    let stack = Stack::here();
    let (names, values): (Vec<_>, Vec<_>) = settings.variables().into_iter().unzip();
    let program = parser::parse(&source, &names, stack)?;
    let files = if settings.files.is_empty() { vec!["-".into()] } else { settings.files.clone() };
    let machine = Machine::new(shell, JqInput::new(files, settings.has("-R"), settings.has("-s")), stack);
    let scope = JqScope::of_variables(values.into_iter());
    let mut job = JqRun { machine, program: &program, scope, settings: &settings, has_printed: false };
    if settings.has("-n") { job.process(Value::Null) } else { job.process_all() }
}

/// A program that is ready for its inputs.
struct JqRun<'a> {
    machine: Machine<'a>,
    program: &'a Filter,
    scope: JqScope<'a>,
    settings: &'a JqSettings,
    has_printed: bool,
}

impl JqRun<'_> {
    /// Gives the status of the last input, as jq does.
    fn process_all(&mut self) -> JqResult<u8> {
        let mut status = None;
        loop {
            match self.machine.next_input() {
                Ok(Some(value)) => status = Some(self.process(value)?),
                Ok(None) => break,
                Err(Interrupt::Failure(why)) => {
                    return Err(failed(STATUS_OF_BAD_JSON, format!("parse error: {why}")).into());
                }
                Err(other) => return Err(other),
            }
        }
        // With `-e`, jq 1.6 goes by the last input, and 1.7 by the last output.
        match status {
            None if self.settings.has("-e") => Err(refuse("`-e` without any input")),
            Some(STATUS_OF_NO_OUTPUT) if self.has_printed => Err(refuse("`-e` with no output for the last input")),
            _ => Ok(status.unwrap_or(0)),
        }
    }

    /// Prints the outputs for one input, and gives the status that they make.
    fn process(&mut self, input: Value) -> JqResult<u8> {
        let layout = self.settings.layout();
        let joins = self.settings.has("-j");
        let is_raw = joins || self.settings.has("-r");
        let mut status = STATUS_OF_NO_OUTPUT;
        let ran = self.machine.run(self.program, &self.scope, input.into(), &mut |item| {
            let mut text = match &item.value {
                Value::Text(text) if is_raw => text.to_string(),
                value => layout.json(value)?,
            };
            if !joins {
                text.push('\n');
            }
            self.machine.shell.borrow_mut().print(text);
            self.has_printed = true;
            status = u8::from(!item.value.is_true());
            Ok(())
        });
        let message = match ran {
            Ok(()) => return Ok(if self.settings.has("-e") { status } else { 0 }),
            Err(Interrupt::Error(value)) => write::to_text(&value)?,
            Err(Interrupt::Failure(message)) => message,
            Err(other) => return Err(other),
        };
        self.machine.shell.borrow_mut().complain(format!("error: {message}"));
        Ok(STATUS_OF_ERROR)
    }
}
