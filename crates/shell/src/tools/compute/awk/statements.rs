//! Running rules and statements.

use super::errors::refuse;
use super::machine::Machine;
use super::tree::{Expression, Loop, OFMT, OFS, ORS, Redirection, Statement, Variable};
use super::value::AwkValue;
use crate::stop::{Result, Stop};

/// How a statement ended.
pub(super) enum Flow {
    Done,
    Break,
    Continue,
    Next,
    Return(AwkValue),
}

impl Machine<'_> {
    /// Runs the whole program, and gives its exit status.
    pub(super) fn run_program(&mut self) -> Result<u8> {
        let program = self.program;
        self.compile_literals()?;
        let ran = self.until_exit(|machine| {
            machine.run_block(&program.begin)?;
            if program.rules.is_empty() && program.end.is_empty() { Ok(()) } else { machine.run_rules() }
        });
        let ran = ran.and_then(|()| self.end_main_input());
        let ran = ran.and_then(|()| self.until_exit(|machine| machine.run_block(&program.end).map(drop)));
        match ran {
            Ok(()) => self.close_all().map(|()| self.status),
            Err(failure @ Stop::Failed { .. }) => self.flush_before_failing().and(Err(failure)),
            Err(stop) => Err(stop),
        }
    }

    /// Runs `work` as something that `exit` leaves, also from inside a function.
    fn until_exit(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        match work(self) {
            Err(Stop::Exit(status)) => {
                self.status = status;
                Ok(())
            }
            ran => ran,
        }
    }

    fn run_rules(&mut self) -> Result<()> {
        let rules = &self.program.rules;
        let mut open_ranges = vec![false; rules.len()];
        while let Some(text) = self.next_main_record()? {
            self.record.reset(AwkValue::Input(text));
            for (rule, is_open) in rules.iter().zip(&mut open_ranges) {
                if !*is_open && !self.holds_if_given(rule.pattern.as_ref())? {
                    continue;
                }
                *is_open = !self.holds_if_given(rule.until.as_ref())?;
                if let Flow::Next = self.run(&rule.action)? {
                    break;
                }
            }
        }
        Ok(())
    }

    fn holds_if_given(&mut self, condition: Option<&Expression>) -> Result<bool> {
        condition.map_or(Ok(true), |condition| self.holds(condition))
    }

    fn evaluate_if_given(&mut self, expression: Option<&Expression>) -> Result<AwkValue> {
        expression.map_or(Ok(AwkValue::Unset), |expression| self.evaluate(expression))
    }

    pub(super) fn run(&mut self, statement: &Statement) -> Result<Flow> {
        self.stack.check()?;
        match statement {
            Statement::Expression(expression) => self.evaluate(expression).map(|_| Flow::Done),
            Statement::Print { is_formatted, arguments, target } => {
                self.print(*is_formatted, arguments, target.as_ref())
            }
            Statement::Block(statements) => self.run_block(statements),
            Statement::If { condition, then, otherwise } => {
                let branch = if self.holds(condition)? { Some(then) } else { otherwise.as_ref() };
                branch.map_or(Ok(Flow::Done), |branch| self.run(branch))
            }
            Statement::Loop(it) => self.run_loop(it),
            Statement::ForIn { key, array, body } => self.run_for_each(*key, *array, body),
            Statement::Delete(array, subscripts) => self.delete(*array, subscripts),
            Statement::Break => Ok(Flow::Break),
            Statement::Continue => Ok(Flow::Continue),
            Statement::Next => Ok(Flow::Next),
            Statement::NextFile => self.end_main_file().map(|()| Flow::Next),
            Statement::Exit(None) => Err(Stop::Exit(self.status)),
            Statement::Exit(Some(status)) => Err(Stop::Exit(self.evaluate(status)?.number() as i64 as u8)),
            Statement::Return(value) => self.evaluate_if_given(value.as_ref()).map(Flow::Return),
        }
    }

    fn run_block(&mut self, statements: &[Statement]) -> Result<Flow> {
        for statement in statements {
            let flow = self.run(statement)?;
            if !matches!(flow, Flow::Done) {
                return Ok(flow);
            }
        }
        Ok(Flow::Done)
    }

    fn run_loop(&mut self, it: &Loop) -> Result<Flow> {
        self.evaluate_if_given(it.start.as_ref())?;
        let mut goes_on = it.runs_before_testing || self.holds_if_given(it.condition.as_ref())?;
        while goes_on {
            match self.run(&it.body)? {
                Flow::Done | Flow::Continue => {}
                Flow::Break => break,
                flow => return Ok(flow),
            }
            self.evaluate_if_given(it.step.as_ref())?;
            goes_on = self.holds_if_given(it.condition.as_ref())?;
        }
        Ok(Flow::Done)
    }

    fn run_for_each(&mut self, variable: Variable, array: Variable, body: &Statement) -> Result<Flow> {
        for key in self.keys_for_loop(array)? {
            self.set_variable(variable, AwkValue::Key(key.text()))?;
            match self.run(body)? {
                Flow::Done | Flow::Continue => {}
                Flow::Break => break,
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Done)
    }

    fn delete(&mut self, array: Variable, subscripts: &[Expression]) -> Result<Flow> {
        let array = self.array(array)?;
        if subscripts.is_empty() {
            array.borrow_mut().fill([]);
        } else {
            let key = self.key(subscripts)?;
            array.borrow_mut().remove(&key);
        }
        Ok(Flow::Done)
    }

    fn print(
        &mut self,
        is_formatted: bool,
        arguments: &[Expression],
        target: Option<&(Redirection, Expression)>,
    ) -> Result<Flow> {
        let target = match target {
            Some((redirection, name)) => Some((*redirection, self.evaluate_text(name)?)),
            None => None,
        };
        let values = self.evaluate_all(arguments)?;
        let output = target.map(|(redirection, name)| self.open_output(redirection, name)).transpose()?.flatten();
        let mut text = Vec::new();
        if is_formatted {
            let (format, values) = values.split_first().ok_or_else(|| refuse("`printf` without a format"))?;
            text = self.format(&self.text(format)?, values)?;
        } else {
            for (index, value) in values.iter().enumerate() {
                text.extend_from_slice(&self.text_by(OFMT, value)?);
                text.extend_from_slice(&self.special_text(if index + 1 == values.len() { ORS } else { OFS })?);
            }
        }
        self.write(output, &text)?;
        Ok(Flow::Done)
    }
}
