//! Lists of commands, and the compound commands.

use std::rc::Rc;

use super::Shell;
use crate::files::Stream;
use crate::stop::{Result, Stop};
use crate::syntax::{Arm, Body, Chain, Connector, List, Statement, Word};

/// How one round of a loop ended.
enum Round {
    Finished(u8),
    Continued,
    Broken,
}

impl Shell {
    pub(crate) fn run_list(&mut self, list: &List) -> Result<u8> {
        let mut status = 0;
        for chain in list {
            status = if chain.is_background { self.run_job(chain)? } else { self.run_chain(chain)? };
            self.state.status = status;
        }
        Ok(status)
    }

    /// Runs a background job to its end at once, which is one of the orders that bash could run it in.
    fn run_job(&mut self, chain: &Chain) -> Result<u8> {
        let status = self.subshell(|shell| {
            shell.state.descriptors.insert(0, Stream::Null.into_descriptor());
            shell.state.is_job = true;
            shell.run_chain(chain)
        })?;
        self.state.jobs.push(status);
        Ok(0)
    }

    fn run_chain(&mut self, chain: &Chain) -> Result<u8> {
        let first = (None, &chain.first);
        let rest = chain.rest.iter().map(|(link, pipeline)| (Some(*link), pipeline));
        for (index, (link, pipeline)) in [first].into_iter().chain(rest).enumerate() {
            let is_skipped = link.is_some_and(|link| (link == Connector::And) != (self.state.status == 0));
            if is_skipped {
                continue;
            }
            let is_last = index == chain.rest.len();
            self.state.status = if is_last {
                self.run_pipeline(pipeline)?
            } else {
                self.testing(|shell| shell.run_pipeline(pipeline))?
            };
        }
        Ok(self.state.status)
    }

    /// Runs `work` for its status, so that `set -e` does not apply in it.
    pub(super) fn testing(&mut self, work: impl FnOnce(&mut Self) -> Result<u8>) -> Result<u8> {
        let was_testing = std::mem::replace(&mut self.state.is_testing, true);
        let ran = work(self);
        self.state.is_testing = was_testing;
        ran
    }

    /// Ends the shell at a failure, if `set -e` applies.
    pub(super) fn unless_fatal(&self, status: u8) -> Result<u8> {
        let is_fatal = status != 0 && self.state.settings.errexit && !self.state.is_testing;
        if is_fatal { Err(Stop::Exit(status)) } else { Ok(status) }
    }

    /// Runs one command with its redirections.
    pub(super) fn run_statement(&mut self, statement: &Statement) -> Result<u8> {
        self.line = statement.line;
        let outer_flow = self.disk.flow.clone();
        let processes = self.process_descriptors();
        let ran = self.run_body(statement);
        self.close_process_descriptors(processes);
        self.disk.flow = outer_flow;
        self.disk.flush_output();
        self.disk.check()?;
        ran
    }

    fn run_body(&mut self, statement: &Statement) -> Result<u8> {
        if let Body::Simple { assignments, arguments } = &statement.body {
            let status = self.run_simple(assignments, arguments, &statement.redirects)?;
            return self.finish_leaf(status);
        }
        match self.redirected(&statement.redirects, |shell| shell.run_compound(&statement.body))? {
            Some(status) => Ok(status),
            None => self.finish_leaf(1),
        }
    }

    /// Deals with the status of a command whose own parts have not already been held to `set -e`.
    fn finish_leaf(&mut self, status: u8) -> Result<u8> {
        self.state.pipe_statuses.clear();
        self.state.pipe_statuses.push(status);
        self.unless_fatal(status)
    }

    fn run_compound(&mut self, body: &Body) -> Result<u8> {
        let status = match body {
            Body::Group(list) => return self.run_list(list),
            Body::If { branches, otherwise } => return self.run_if(branches, otherwise),
            Body::While { is_until, condition, body } => return self.run_while(*is_until, condition, body),
            Body::For { name, words, body } => return self.run_for(name, words.as_deref(), body),
            Body::Count { start, condition, step, body } => return self.run_count(start, condition, step, body),
            Body::Case { subject, arms } => return self.run_case(subject, arms),
            Body::Subshell(list) => self.subshell(|shell| shell.run_list(list))?,
            Body::Arithmetic(expression) => u8::from(self.evaluate_word(expression)? == 0),
            Body::Condition(condition) => u8::from(!self.holds(condition)?),
            Body::Function { name, body } => {
                Rc::make_mut(&mut self.state.functions).insert(name.clone(), Rc::clone(body));
                0
            }
            Body::Simple { .. } => unreachable!("`run_body` runs simple commands"),
        };
        self.finish_leaf(status)
    }

    fn run_if(&mut self, branches: &[(List, List)], otherwise: &List) -> Result<u8> {
        for (condition, body) in branches {
            if self.testing(|shell| shell.run_list(condition))? == 0 {
                return self.run_list(body);
            }
        }
        self.run_list(otherwise)
    }

    fn run_case(&mut self, subject: &Word, arms: &[Arm]) -> Result<u8> {
        let subject = self.expand_text(subject)?;
        self.expect_characters(&subject)?;
        for arm in arms {
            for pattern in &arm.patterns {
                if self.expand_pattern(pattern)?.matches(&subject) {
                    return self.run_list(&arm.body);
                }
            }
        }
        Ok(0)
    }

    /// Runs `work` as a part of a loop, and catches the `break` or `continue` that is meant for that loop.
    fn round(&mut self, work: impl FnOnce(&mut Self) -> Result<u8>) -> Result<Round> {
        self.state.loops += 1;
        let ran = work(self);
        self.state.loops -= 1;
        match ran {
            Ok(status) => Ok(Round::Finished(status)),
            Err(Stop::Break(1)) => Ok(Round::Broken),
            Err(Stop::Continue(1)) => Ok(Round::Continued),
            Err(Stop::Break(loops)) => Err(Stop::Break(loops - 1)),
            Err(Stop::Continue(loops)) => Err(Stop::Continue(loops - 1)),
            Err(stop) => Err(stop),
        }
    }

    /// Runs `body` for as long as `advance` says to.
    fn repeat(&mut self, body: &List, mut advance: impl FnMut(&mut Self) -> Result<bool>) -> Result<u8> {
        let mut status = 0;
        loop {
            match self.round(|shell| advance(shell).map(|goes_on| u8::from(!goes_on)))? {
                Round::Finished(0) => {}
                Round::Finished(_) => return Ok(status),
                Round::Continued => continue,
                Round::Broken => return Ok(0),
            }
            status = match self.round(|shell| shell.run_list(body))? {
                Round::Finished(status) => status,
                Round::Continued => 0,
                Round::Broken => return Ok(0),
            };
            self.state.status = status;
        }
    }

    fn run_while(&mut self, is_until: bool, condition: &List, body: &List) -> Result<u8> {
        self.repeat(body, |shell| Ok((shell.testing(|shell| shell.run_list(condition))? == 0) != is_until))
    }

    fn run_for(&mut self, name: &str, words: Option<&[Word]>, body: &List) -> Result<u8> {
        let items = match words {
            Some(words) => self.expand_words(words)?,
            None => self.state.positional.clone(),
        };
        let mut items = items.into_iter();
        self.repeat(body, |shell| match items.next() {
            Some(item) => shell.set_variable(name, item).map(|()| true),
            None => Ok(false),
        })
    }

    fn run_count(&mut self, start: &Word, condition: &Word, step: &Word, body: &List) -> Result<u8> {
        let mut before_test = start;
        self.repeat(body, |shell| {
            shell.evaluate_word(std::mem::replace(&mut before_test, step))?;
            let condition = shell.expand_text(condition)?;
            Ok(condition.trim_ascii().is_empty() || shell.evaluate(&condition)? != 0)
        })
    }
}
