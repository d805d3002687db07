//! Pipelines, and catching what commands print.

use std::rc::Rc;

use super::Shell;
use crate::files::{Descriptor, Pipe, Stream, StreamReader};
use crate::stop::{Result, unsupported};
use crate::syntax::{Pipeline, Statement};

/// What a pipe holds before its writer has to wait, and so before that writer can meet a reader that has gone.
const PIPE_BYTES: usize = 64 << 10;

/// Whether so much of a pipe is unread that bash would have killed its writer.
fn is_left_full(pipe: &Descriptor) -> bool {
    matches!(&*pipe.borrow(), Stream::Reader(reader) if reader.unread() > PIPE_BYTES)
}

impl Shell {
    pub(super) fn run_pipeline(&mut self, pipeline: &Pipeline) -> Result<u8> {
        if pipeline.is_negated {
            let status = self.testing(|shell| shell.run_stages(&pipeline.stages))?;
            return Ok(u8::from(status == 0));
        }
        self.run_stages(&pipeline.stages)
    }

    /// Runs each stage to its end before the next, which is one of the orders that bash could run them in.
    fn run_stages(&mut self, stages: &[Statement]) -> Result<u8> {
        if let [statement] = stages {
            return self.run_statement(statement);
        }
        let mut statuses = Vec::new();
        let mut input: Option<Descriptor> = None;
        let mut is_cut_short = false;
        for (index, stage) in stages.iter().enumerate() {
            let given = input.take();
            let run = |shell: &mut Self| {
                shell.state.descriptors.extend(given.clone().map(|stream| (0, stream)));
                shell.run_statement(stage)
            };
            if index + 1 == stages.len() {
                statuses.push(self.subshell(run)?);
            } else {
                let (status, pipe) = self.capture(run)?;
                statuses.push(status);
                input = Some(Stream::Reader(StreamReader::of(pipe)).into_descriptor());
            }
            is_cut_short |= given.as_ref().is_some_and(is_left_full);
        }
        if is_cut_short && self.state.settings.pipefail {
            let what = "`pipefail` on a pipeline that leaves more than 64 KiB unread, where bash would fail";
            return Err(unsupported(what));
        }
        let last_failure = statuses.iter().rfind(|status| **status != 0).filter(|_| self.state.settings.pipefail);
        let status = last_failure.or(statuses.last()).copied().unwrap_or_default();
        self.state.pipe_statuses = if is_cut_short { Vec::new() } else { statuses };
        self.unless_fatal(status)
    }

    /// Runs `work` in a subshell, and gives its status and what it printed.
    pub(crate) fn capture(&mut self, work: impl FnOnce(&mut Self) -> Result<u8>) -> Result<(u8, Pipe)> {
        let output = Stream::Pipe(Pipe::default()).into_descriptor();
        let status = self.subshell(|shell| {
            shell.state.descriptors.insert(1, Rc::clone(&output));
            work(shell)
        })?;
        let pipe = if let Stream::Pipe(pipe) = output.replace(Stream::Null) { pipe } else { Pipe::default() };
        Ok((status, pipe))
    }

    /// Makes `bytes` the standard input from now on. It is meant for a [`subshell`](Self::subshell).
    pub(crate) fn set_input(&mut self, bytes: Vec<u8>) {
        let stream = self.input_of(bytes);
        self.state.descriptors.insert(0, stream);
    }

    /// A stream of `bytes`, which the running command has made.
    pub(super) fn input_of(&self, bytes: Vec<u8>) -> Descriptor {
        Stream::Reader(StreamReader::of(Pipe { bytes, sources: self.disk.flow.clone(), endless: None }))
            .into_descriptor()
    }
}
