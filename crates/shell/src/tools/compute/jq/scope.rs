//! What a program's names stand for while it runs.

use super::interrupt::JqResult;
use super::paths::get_path;
use super::tree::{Destructuring, Filter};
use super::value::Value;

pub(super) enum Binding<'a> {
    Variable(Value),
    /// The body of a `def`, which is alone in its scope.
    Function(&'a Filter),
    /// An argument of a call, with the scope of the caller.
    Argument(&'a Filter, &'a JqScope<'a>),
    Label(usize),
}

/// What was bound together, the innermost last, and what was bound before.
pub(super) struct JqScope<'a> {
    bindings: Vec<Binding<'a>>,
    outer: Option<&'a JqScope<'a>>,
}

const MISMATCH: &str = "the parser binds the same names in the same order";

impl<'a> JqScope<'a> {
    pub(super) fn of_variables(values: impl Iterator<Item = Value>) -> Self {
        Self { bindings: values.map(Binding::Variable).collect(), outer: None }
    }

    pub(super) fn with(&'a self, bindings: Vec<Binding<'a>>) -> Self {
        Self { bindings, outer: Some(self) }
    }

    pub(super) fn with_pattern(&'a self, pattern: &Destructuring, value: &Value) -> JqResult<Self> {
        let variables = pattern.iter().map(|keys| get_path(value, keys).map(Binding::Variable));
        Ok(self.with(variables.collect::<JqResult<_>>()?))
    }

    /// A binding, and the scope that has it.
    fn find(&self, mut distance: usize) -> (&Binding<'a>, &Self) {
        let mut scope = self;
        while distance >= scope.bindings.len() {
            distance -= scope.bindings.len();
            scope = scope.outer.expect(MISMATCH);
        }
        (&scope.bindings[scope.bindings.len() - 1 - distance], scope)
    }

    pub(super) fn variable(&self, distance: usize) -> Value {
        let (Binding::Variable(value), _) = self.find(distance) else { unreachable!("{MISMATCH}") };
        value.clone()
    }

    /// What a call runs, and the scope that it runs in.
    pub(super) fn function(&self, distance: usize) -> (&'a Filter, &Self) {
        match self.find(distance) {
            (Binding::Function(body), home) => (body, home),
            (Binding::Argument(body, caller), _) => (body, caller),
            _ => unreachable!("{MISMATCH}"),
        }
    }

    pub(super) fn label(&self, distance: usize) -> usize {
        let (Binding::Label(label), _) = self.find(distance) else { unreachable!("{MISMATCH}") };
        *label
    }
}
