//! The state of a running program, and its variables.

use std::collections::HashMap;
use std::rc::Rc;

use bstr::{BString, ByteSlice};

use super::array::{Key, SharedArray};
use super::builtin::Builtin;
use super::errors::refuse;
use super::lexer::{self, AwkToken};
use super::output::Outputs;
use super::reader::Inputs;
use super::record::InputRecord;
use super::tree::{
    ARGC, ARGV, CONVFMT, ENVIRON, FILENAME, FNR, FS, IGNORECASE, NF, NR, OFMT, OFS, ORS, PROCINFO, Program, RLENGTH,
    RS, RSTART, RT, SUBSEP, Variable,
};
use super::value::{AwkText, AwkValue};
use crate::interpreter::Shell;
use crate::regex::Regex;
use crate::stop::Result;
use crate::syntax::is_name;
use crate::tools::compute::stack::Stack;

pub(super) struct Machine<'a> {
    pub(super) shell: &'a mut Shell,
    pub(super) program: &'a Program,
    pub(super) stack: Stack,
    globals: Vec<VariableSlot>,
    /// The parameters of the function that is running.
    pub(super) locals: Vec<VariableSlot>,
    pub(super) record: InputRecord,
    pub(super) inputs: Inputs,
    pub(super) outputs: Outputs,
    /// The program's own regular expressions, by number, as they match when case counts.
    pub(super) literals: Vec<Rc<Regex>>,
    /// Those that were made of strings, by their text and by whether they ignore case.
    pub(super) regexes: HashMap<(AwkText, bool), Rc<Regex>>,
    pub(super) ignores_case: bool,
    pub(super) edits_in_place: bool,
    pub(super) is_byte_locale: bool,
    pub(super) status: u8,
    warnings: Vec<String>,
}

/// What a variable holds.
#[derive(Clone)]
pub(super) enum VariableSlot {
    Scalar(AwkValue),
    /// Also a variable that has not been used, which a function that it is passed to may make an array.
    Array(SharedArray),
}

impl Default for VariableSlot {
    fn default() -> Self {
        Self::Array(SharedArray::default())
    }
}

impl<'a> Machine<'a> {
    pub(super) fn new(shell: &'a mut Shell, program: &'a Program, stack: Stack) -> Self {
        let mut globals: Vec<VariableSlot> = program.globals.iter().map(|_| VariableSlot::default()).collect();
        let separators = [(FS, " "), (OFS, " "), (ORS, "\n"), (RS, "\n"), (RT, ""), (SUBSEP, "\x1c")];
        for (slot, text) in separators.into_iter().chain([(CONVFMT, "%.6g"), (OFMT, "%.6g"), (FILENAME, "")]) {
            globals[slot] = VariableSlot::Scalar(AwkValue::text(text));
        }
        for slot in [NF, NR, FNR, RSTART, RLENGTH, IGNORECASE] {
            globals[slot] = VariableSlot::Scalar(AwkValue::count(0));
        }
        Self {
            is_byte_locale: shell.is_byte_locale(Shell::environment_variable),
            shell,
            program,
            stack,
            globals,
            locals: Vec::new(),
            record: InputRecord::default(),
            inputs: Inputs::default(),
            outputs: Outputs::default(),
            literals: Vec::new(),
            regexes: HashMap::new(),
            ignores_case: false,
            edits_in_place: false,
            status: 0,
            warnings: Vec::new(),
        }
    }

    /// Fills `ARGV` and `ENVIRON`.
    pub(super) fn set_arguments(&mut self, name: &str, operands: &[BString]) -> Result<()> {
        let arguments = self.array(Variable::Global(ARGV))?;
        arguments.borrow_mut().fill(operands.iter().map(AwkValue::input));
        *arguments.borrow_mut().element(Key::Integer(0)) = AwkValue::text(name);
        self.set_special(ARGC, AwkValue::count(operands.len() + 1));
        self.array(Variable::Global(PROCINFO))?;
        let environment = self.array(Variable::Global(ENVIRON))?;
        if self.program.uses_environment {
            for (name, value) in self.shell.environment() {
                // This records what the variable was made from.
                self.shell.variable(&name)?;
                *environment.borrow_mut().element(Key::of(name.as_bytes().into())) = AwkValue::input(value);
            }
        }
        Ok(())
    }

    /// Does a `name=value` of the command line.
    pub(super) fn assign_argument(&mut self, argument: &[u8]) -> Result<()> {
        let refusal = || refuse(format!("the assignment `{:.40}`", argument.to_str_lossy()));
        let (name, text) = argument.split_once_str("=").filter(|(name, _)| is_name(name)).ok_or_else(refusal)?;
        let [AwkToken::Name(name)] = &lexer::tokens(name, &mut Vec::new())?[..] else { return Err(refusal()) };
        let is_function = Builtin::named(name).is_some() || self.program.functions.contains_key(name);
        let is_regex = text.starts_with(b"@/") && text.ends_with(b"/");
        if is_function || is_regex {
            return Err(refusal());
        }
        self.check_escapes(text)?;
        let mut escaped = Vec::new();
        let value = AwkValue::input(lexer::unescape(text, &mut escaped)?);
        self.warn_of_escapes(&escaped);
        match self.program.globals.iter().position(|global| global == name) {
            Some(slot) => self.set_variable(Variable::Global(slot), value),
            None => Ok(()),
        }
    }

    /// In the locale `C` only ASCII is supported, so this refuses escapes that may stand for anything else.
    pub(super) fn check_escapes(&self, text: &[u8]) -> Result<()> {
        if self.is_byte_locale && ["\\2", "\\3", "\\x"].iter().any(|escape| text.contains_str(escape)) {
            return Err(refuse("a byte by its number in the locale `C`"));
        }
        Ok(())
    }

    pub(super) fn warn_of_escapes(&mut self, letters: &[u8]) {
        for letter in letters.iter().copied().map(char::from) {
            self.warn_once(format!("escape sequence `\\{letter}' treated as plain `{letter}'"));
        }
    }

    pub(super) fn warn_once(&mut self, message: String) {
        if !self.warnings.contains(&message) {
            self.shell.complain(format!("cmd. line:1: warning: {message}"));
            self.warnings.push(message);
        }
    }

    pub(super) fn slot(&mut self, variable: Variable) -> &mut VariableSlot {
        match variable {
            Variable::Global(slot) => &mut self.globals[slot],
            Variable::Local(slot) => &mut self.locals[slot],
        }
    }

    pub(super) fn array(&mut self, variable: Variable) -> Result<SharedArray> {
        let VariableSlot::Array(array) = self.slot(variable) else { return Err(refuse("using a scalar as an array")) };
        array.borrow_mut().is_used = true;
        Ok(array.clone())
    }

    /// The array that a variable holds, if it has been used as one.
    pub(super) fn used_array(&mut self, variable: Variable) -> Option<SharedArray> {
        match self.slot(variable) {
            VariableSlot::Array(array) if array.borrow().is_used => Some(array.clone()),
            _ => None,
        }
    }

    pub(super) fn variable(&mut self, variable: Variable) -> Result<AwkValue> {
        if variable == Variable::Global(NF) {
            return self.field_count().map(AwkValue::count);
        } else if let VariableSlot::Scalar(value) = self.slot(variable) {
            return Ok(value.clone());
        }
        self.set_variable(variable, AwkValue::Unset)?;
        Ok(AwkValue::Unset)
    }

    pub(super) fn set_variable(&mut self, variable: Variable, mut value: AwkValue) -> Result<()> {
        if self.used_array(variable).is_some() {
            return Err(refuse("using an array as a scalar"));
        }
        match variable {
            Variable::Global(NF) => return self.set_field_count(value.number()),
            Variable::Global(NR | FNR) => value = AwkValue::Number(value.number().trunc()),
            // The record has the separator that there was when its fields changed.
            Variable::Global(OFS) => drop(self.field(0)?),
            Variable::Global(IGNORECASE) => {
                self.field_count()?;
                self.ignores_case = value.is_true()?;
            }
            _ => {}
        }
        *self.slot(variable) = VariableSlot::Scalar(value);
        if matches!(variable, Variable::Global(FS | RS | IGNORECASE)) {
            self.choose_separators()?;
        }
        Ok(())
    }

    /// The value of one of awk's own scalars.
    pub(super) fn special(&self, slot: usize) -> &AwkValue {
        if let VariableSlot::Scalar(value) = &self.globals[slot] { value } else { &AwkValue::Unset }
    }

    pub(super) fn special_text(&self, slot: usize) -> Result<AwkText> {
        self.text(self.special(slot))
    }

    pub(super) fn set_special(&mut self, slot: usize, value: AwkValue) {
        self.globals[slot] = VariableSlot::Scalar(value);
    }
}
