//! What one shell has of its own, and a subshell gets a copy of.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use bstr::BString;

use super::values::{Variable, VariableScope, VariableValue};
use crate::files::Descriptor;
use crate::syntax::{Grammar, Statement};

/// The status with which `bash -c` ends when a variable that must be set is not.
const STATUS_OF_FAILED_COMMAND_TEXT: u8 = 127;

#[derive(Clone)]
pub(crate) struct State {
    pub(crate) grammar: Grammar,
    /// `$0`.
    pub(crate) name: BString,
    /// `$1` and so on.
    pub(crate) positional: Vec<BString>,
    /// The global variables first, and the innermost last.
    pub(crate) scopes: Vec<VariableScope>,
    pub(crate) functions: Rc<HashMap<BString, Rc<Statement>>>,
    pub(crate) settings: Settings,
    pub(crate) descriptors: BTreeMap<u32, Descriptor>,
    /// As `cd` was given it, with its links still in it.
    pub(crate) directory: String,
    /// `$?`.
    pub(crate) status: u8,
    /// `$PIPESTATUS`. It is empty after a pipeline in which bash would have killed a command.
    pub(crate) pipe_statuses: Vec<u8>,
    /// Whether this is a background job, or a part of one.
    pub(crate) is_job: bool,
    /// The statuses of the background jobs, which have all ended.
    pub(crate) jobs: Vec<u8>,
    pub(crate) exit_trap: Option<BString>,
    /// What a bare `exit` in the `EXIT` trap ends with.
    pub(crate) status_before_trap: Option<u8>,
    /// The status with which an unset variable ends this shell.
    pub(crate) status_of_failed_expansion: u8,
    /// How many loops `break` could leave.
    pub(crate) loops: usize,
    /// Whether `return` has a function or a sourced file to leave.
    pub(crate) can_return: bool,
    /// Whether a status is being tested, so that `set -e` does not apply.
    pub(crate) is_testing: bool,
    /// Which letter of `$OPTIND`'s word `getopts` takes next.
    pub(crate) option_letter: usize,
}

/// The options of `set` and `shopt`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Settings {
    pub(crate) errexit: bool,
    pub(crate) nounset: bool,
    pub(crate) pipefail: bool,
    pub(crate) noclobber: bool,
    pub(crate) noglob: bool,
    pub(crate) allexport: bool,
    pub(crate) nullglob: bool,
    pub(crate) dotglob: bool,
    pub(crate) globstar: bool,
    pub(crate) inherit_errexit: bool,
}

impl State {
    /// A shell as `bash -c` starts it.
    pub(crate) fn new(directory: String, descriptors: BTreeMap<u32, Descriptor>, grammar: Grammar) -> Self {
        let mut globals = VariableScope::default();
        for (name, text, is_exported) in [("IFS", " \t\n", false), ("OPTIND", "1", false), ("PWD", &directory, true)] {
            let variable = Variable { value: VariableValue::Text(text.into()), is_exported, ..Variable::default() };
            globals.variables.insert(name.to_owned(), Rc::new(variable));
        }
        Self {
            grammar,
            name: if grammar == Grammar::Bash { "bash" } else { "sh" }.into(),
            positional: Vec::new(),
            scopes: vec![globals],
            functions: Rc::default(),
            settings: Settings::default(),
            descriptors,
            directory,
            status: 0,
            pipe_statuses: vec![0],
            is_job: false,
            jobs: Vec::new(),
            exit_trap: None,
            status_before_trap: None,
            status_of_failed_expansion: STATUS_OF_FAILED_COMMAND_TEXT,
            loops: 0,
            can_return: false,
            is_testing: false,
            option_letter: 0,
        }
    }

    pub(super) fn for_subshell(&self) -> Self {
        Self { exit_trap: None, status_before_trap: None, status_of_failed_expansion: 1, loops: 0, ..self.clone() }
    }
}
