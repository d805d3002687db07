//! Running a filter. It hands each of its outputs to a sink at once, so that `first` and `limit` can stop it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::formats::Format;
use super::input::JqInput;
use super::interrupt::{Interrupt, JqResult, error, refuse};
use super::matching::JqRegex;
use super::operators::calculate;
use super::paths::{Item, Sink, index};
use super::scope::{Binding, JqScope};
use super::tree::{Calculation, Filter, Fold, Operator, TemplatePiece};
use super::value::Value;
use super::write::{described, unfit};
use crate::interpreter::Shell;
use crate::tools::compute::stack::Stack;

pub(super) struct Machine<'a> {
    pub(super) shell: RefCell<&'a mut Shell>,
    pub(super) input: RefCell<JqInput>,
    /// The regular expressions that were used, by their text and whether they ignore case.
    pub(super) matchers: RefCell<HashMap<(String, bool), Rc<JqRegex>>>,
    /// How many labels there have been.
    labels: Cell<usize>,
    /// How many outputs have come out of a `try`.
    tried_outputs: Cell<usize>,
    stack: Stack,
}

impl<'a> Machine<'a> {
    pub(super) fn new(shell: &'a mut Shell, input: JqInput, stack: Stack) -> Self {
        Self {
            shell: shell.into(),
            input: input.into(),
            matchers: RefCell::default(),
            labels: Cell::new(0),
            tried_outputs: Cell::new(0),
            stack,
        }
    }

    pub(super) fn next_input(&self) -> JqResult<Option<Value>> {
        self.input.borrow_mut().next(&mut self.shell.borrow_mut())
    }

    pub(super) fn check_stack(&self) -> JqResult {
        Ok(self.stack.check()?)
    }

    pub(super) fn run(&self, filter: &Filter, scope: &JqScope, input: Item, sink: Sink) -> JqResult {
        self.check_stack()?;
        match filter {
            Filter::Identity => sink(input),
            Filter::Literal(value) => sink(input.made(value.clone())),
            Filter::Variable(distance) => sink(input.made(scope.variable(*distance))),
            Filter::Template(pieces, format) => self.template(pieces, *format, "", scope, &input, sink),
            Filter::Format(format) => sink(input.made(format.apply(&input.value)?.into())),
            Filter::Index { target, key, is_optional } => self.index(target, key, *is_optional, scope, input, sink),
            Filter::Iterate { target, is_optional } => {
                self.run(target, scope, input, &mut |item| item.each_member(*is_optional, sink))
            }
            Filter::Array(elements) => sink(input.made(self.collect(elements, scope, &input.value)?.into())),
            Filter::Object(fields) => self.object(fields, &[], scope, &input, sink),
            Filter::Negate(operand) => self.each(operand, scope, &input.value, &mut |value| match value {
                Value::Number(number) => sink(input.made(Value::Number(number.negated()))),
                other => Err(error(format!("{} cannot be negated", described(&other)))),
            }),
            Filter::Binary(operator, left, right) => self.binary(*operator, left, right, scope, input, sink),
            Filter::If { condition, then, otherwise } => self.each(condition, scope, &input.value, &mut |truth| {
                self.run(if truth.is_true() { then } else { otherwise }, scope, input.clone(), sink)
            }),
            Filter::Try { body, handler } => self.attempt(body, handler.as_deref(), scope, input, sink),
            Filter::Bind { source, pattern, body } => self.each(source, scope, &input.value, &mut |value| {
                self.run(body, &scope.with_pattern(pattern, &value)?, input.clone(), sink)
            }),
            Filter::Reduce(fold) => sink(input.made(self.fold(fold, scope, &input, None)?)),
            Filter::Foreach(fold, extract) => {
                let mut step = |scope: &JqScope, state: Value| self.run(extract, scope, input.made(state), sink);
                self.fold(fold, scope, &input, Some(&mut step)).map(drop)
            }
            Filter::Define { body, rest } => self.run(rest, &scope.with(vec![Binding::Function(body)]), input, sink),
            Filter::Call(distance, arguments) => {
                let (body, home) = scope.function(*distance);
                let arguments = arguments.iter().map(|argument| Binding::Argument(argument, scope));
                self.run(body, &home.with(arguments.collect()), input, sink)
            }
            Filter::Native(name, arguments) => self.native(name, arguments, scope, input, sink),
            Filter::Label(body) => {
                self.labelled(|label| self.run(body, &scope.with(vec![Binding::Label(label)]), input, sink))
            }
            Filter::Break(distance) => Err(Interrupt::Break(scope.label(*distance))),
        }
    }

    /// Runs a filter for its values alone, also inside a path expression.
    pub(super) fn each(
        &self,
        filter: &Filter,
        scope: &JqScope,
        input: &Value,
        take: &mut dyn FnMut(Value) -> JqResult,
    ) -> JqResult {
        self.run(filter, scope, input.clone().into(), &mut |item| take(item.value))
    }

    pub(super) fn collect(&self, filter: &Filter, scope: &JqScope, input: &Value) -> JqResult<Vec<Value>> {
        let mut values = Vec::new();
        self.each(filter, scope, input, &mut |value| {
            values.push(value);
            Ok(())
        })?;
        Ok(values)
    }

    /// The output of a filter that must have exactly one. `what` names the filter.
    pub(super) fn single(&self, what: &str, filter: &Filter, scope: &JqScope, input: &Value) -> JqResult<Value> {
        let outputs = <[Value; 1]>::try_from(self.collect(filter, scope, input)?);
        outputs.map(|[value]| value).map_err(|_| refuse(format!("{what} with other than one output")))
    }

    /// Runs `work`, which collects outputs before it uses them, so that a `try` that gave one is no longer around.
    fn eagerly(&self, work: impl FnOnce() -> JqResult) -> JqResult {
        let before = self.tried_outputs.get();
        let ran = work();
        if self.tried_outputs.get() == before { ran } else { after_try(ran) }
    }

    /// Runs `work` with a new label, and ends it quietly if it breaks to that.
    pub(super) fn labelled(&self, work: impl FnOnce(usize) -> JqResult) -> JqResult {
        let label = self.labels.replace(self.labels.get() + 1);
        match work(label) {
            Err(Interrupt::Break(target)) if target == label => Ok(()),
            other => other,
        }
    }

    fn index(
        &self,
        target: &Filter,
        key: &Filter,
        is_optional: bool,
        scope: &JqScope,
        input: Item,
        sink: Sink,
    ) -> JqResult {
        self.each(key, scope, &input.value, &mut |key| {
            self.run(target, scope, input.clone(), &mut |item| match index(&item.value, &key) {
                Ok(value) => sink(item.member(&key, value)?),
                Err(Interrupt::Error(_) | Interrupt::Failure(_)) if is_optional => item.check_place(),
                Err(interrupt) => Err(interrupt),
            })
        })
    }

    /// Fills in a string from its end, since the first `\(...)` varies fastest. `tail` is the part that is done.
    fn template(
        &self,
        pieces: &[TemplatePiece],
        format: Format,
        tail: &str,
        scope: &JqScope,
        input: &Item,
        sink: Sink,
    ) -> JqResult {
        let Some((last, before)) = pieces.split_last() else { return sink(input.made(tail.into())) };
        let mut go_on = |text: &str| self.template(before, format, &format!("{text}{tail}"), scope, input, sink);
        match last {
            TemplatePiece::Text(text) => go_on(text),
            TemplatePiece::Filter(filter) => {
                self.each(filter, scope, &input.value, &mut |value| go_on(&format.apply(&value)?))
            }
        }
    }

    fn object(
        &self,
        fields: &[(Filter, Filter)],
        done: &[(Rc<str>, Value)],
        scope: &JqScope,
        input: &Item,
        sink: Sink,
    ) -> JqResult {
        let Some(((key, value), rest)) = fields.split_first() else {
            return sink(input.made(Value::object(done.iter().cloned())));
        };
        self.each(key, scope, &input.value, &mut |key| {
            self.each(value, scope, &input.value, &mut |value| {
                let Value::Text(key) = &key else { return Err(unfit("the key of an object", &key)) };
                self.object(rest, &[done, &[(key.clone(), value)]].concat(), scope, input, sink)
            })
        })
    }

    fn binary(
        &self,
        operator: Operator,
        left: &Filter,
        right: &Filter,
        scope: &JqScope,
        input: Item,
        sink: Sink,
    ) -> JqResult {
        match operator {
            Operator::Pipe => self.run(left, scope, input, &mut |item| self.run(right, scope, item, sink)),
            Operator::Comma => {
                self.run(left, scope, input.clone(), sink)?;
                self.run(right, scope, input, sink)
            }
            Operator::Alternative => self.alternative(left, right, scope, input, sink),
            Operator::Or | Operator::And => self.each(left, scope, &input.value, &mut |first| {
                let is_settled = first.is_true() == (operator == Operator::Or);
                let mut answer = |value: Value| sink(input.made(value.is_true().into()));
                if is_settled { answer(first) } else { self.each(right, scope, &input.value, &mut answer) }
            }),
            Operator::Calculate(calculation) => self.calculation(calculation, left, right, scope, input, sink),
            Operator::Assign => self.eagerly(|| self.assign(None, left, right, scope, input, sink)),
            Operator::UpdateBy(calculation) => {
                self.eagerly(|| self.assign(Some(calculation), left, right, scope, input, sink))
            }
            Operator::Update => self.eagerly(|| self.update(left, right, scope, input, sink)),
        }
    }

    fn alternative(&self, left: &Filter, right: &Filter, scope: &JqScope, input: Item, sink: Sink) -> JqResult {
        let mut has_output = false;
        self.run(left, scope, input.clone(), &mut |item| {
            has_output |= item.value.is_true();
            if item.value.is_true() { sink(item) } else { Ok(()) }
        })?;
        if has_output { Ok(()) } else { self.run(right, scope, input, sink) }
    }

    fn calculation(
        &self,
        calculation: Calculation,
        left: &Filter,
        right: &Filter,
        scope: &JqScope,
        mut input: Item,
        sink: Sink,
    ) -> JqResult {
        // `. + [x]` gives its input away, so that a `reduce` adds to its array and does not copy it each time.
        if let (Filter::Identity, Filter::Array(elements)) = (left, right) {
            let right = self.collect(elements, scope, &input.value)?.into();
            let result = calculate(calculation, std::mem::take(&mut input.value), &right)?;
            return sink(input.made(result));
        }
        self.each(right, scope, &input.value, &mut |right| {
            self.each(left, scope, &input.value, &mut |left| sink(input.made(calculate(calculation, left, &right)?)))
        })
    }

    fn attempt(&self, body: &Filter, handler: Option<&Filter>, scope: &JqScope, input: Item, sink: Sink) -> JqResult {
        let ran = self.run(body, scope, input.clone(), &mut |item| {
            self.tried_outputs.set(self.tried_outputs.get() + 1);
            after_try(sink(item))
        });
        match (ran, handler) {
            (Err(Interrupt::Error(_) | Interrupt::Failure(_)), None) => Ok(()),
            (Err(Interrupt::Error(value)), Some(handler)) => self.run(handler, scope, input.made(value), sink),
            (Err(Interrupt::Failure(_)), Some(handler)) if ignores_input(handler) => {
                self.run(handler, scope, input, sink)
            }
            (Err(Interrupt::Failure(message)), _) => Err(refuse(format!("using the text of this error ({message})"))),
            (Err(Interrupt::Break(_)), _) => Err(refuse("`break` inside `try`")),
            (ran, _) => ran,
        }
    }

    /// Gives the last state of a `reduce` or a `foreach`. `step` sees each state.
    fn fold(&self, fold: &Fold, scope: &JqScope, input: &Item, mut step: Option<Continuation>) -> JqResult<Value> {
        if input.is_in_path() {
            return Err(refuse("`reduce` or `foreach` in a path"));
        }
        let mut state = self.single("the start of `reduce` or `foreach`", &fold.start, scope, &input.value)?;
        self.each(&fold.source, scope, &input.value, &mut |value| {
            let scope = scope.with_pattern(&fold.pattern, &value)?;
            self.run(&fold.update, &scope, std::mem::take(&mut state).into(), &mut |item| {
                state = item.value;
                step.as_mut().map_or(Ok(()), |step| step(&scope, state.clone()))
            })
        })?;
        Ok(state)
    }
}

/// The `try` of jq 1.6 also catches what happens to its outputs later, and that of 1.7 does not.
fn after_try(later: JqResult) -> JqResult {
    match later {
        Err(Interrupt::Error(_) | Interrupt::Failure(_)) => Err(refuse("an error after a `try` or `(...)?`")),
        Err(Interrupt::Break(_)) => Err(refuse("`try` or `(...)?` inside `|=`, `first`, `limit` or the like")),
        other => other,
    }
}

type Continuation<'a> = &'a mut dyn FnMut(&JqScope, Value) -> JqResult;

fn ignores_input(filter: &Filter) -> bool {
    match filter {
        Filter::Literal(_) | Filter::Variable(_) | Filter::Native("empty", _) => true,
        Filter::Object(fields) => fields.iter().all(|(key, value)| ignores_input(key) && ignores_input(value)),
        _ => false,
    }
}
