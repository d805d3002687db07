//! Hears what a builtin with a cap says on standard error, wherever the script sends that.
//!
//! Bashkit's hooks come after redirections and show no standard error. So each such builtin gets a stand-in, which runs
//! the real one with its standard error in a file that only this module has, and then says the same itself.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bashkit::{Builtin, BuiltinContext, BuiltinRegistry, ExecResult, ExecutionPlan, Result, SubCommand, async_trait};

use super::caps;
use crate::wire::Report;
use crate::worker::Link;

const CAPPED: [&str; 12] = ["awk", "dd", "expand", "find", "gawk", "jq", "mawk", "nawk", "numfmt", "sed", "seq", "yes"];
/// Followed by a number, it stands for one call: for its arguments, and for the file of its standard error.
const TICKET: &str = "/dev/.soulfs-";
const RUN: &str = ".soulfs-run";
const REPEAT: &str = ".soulfs-repeat";

#[derive(Clone)]
pub(super) struct Overheard {
    link: Link,
    pub(super) stand_ins: BuiltinRegistry,
    calls: Arc<Mutex<Calls>>,
}

#[derive(Default)]
struct Calls {
    count: u64,
    /// By ticket: the arguments, and what was said.
    open: HashMap<String, (Vec<String>, Vec<u8>)>,
}

impl Overheard {
    pub(super) fn new(link: Link) -> Self {
        let this = Self { link, stand_ins: BuiltinRegistry::new(), calls: Arc::default() };
        CAPPED.into_iter().for_each(|name| this.stand_in_for(name));
        this.stand_ins.insert(RUN, Arc::new(Run));
        this.stand_ins.insert(REPEAT, Arc::new(this.clone()));
        this
    }

    fn stand_in_for(&self, name: &'static str) {
        self.stand_ins.insert(name, Arc::new(StandIn(name, self.clone())));
    }

    fn calls(&self) -> MutexGuard<'_, Calls> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// As the real builtin starts, brings its stand-in back, and puts its arguments in place of its ticket. They never
    /// pass through the parser, so need no quoting.
    pub(super) fn restore(&self, name: &str, args: &mut Vec<String>) {
        if let [ticket] = &args[..]
            && let Some(name) = CAPPED.into_iter().find(|it| *it == name)
            && let Some((own, _)) = self.calls().open.get_mut(ticket)
        {
            *args = std::mem::take(own);
            self.stand_in_for(name);
        }
    }

    pub(super) fn is_ticket(path: &Path) -> bool {
        path.to_str().is_some_and(|path| path.starts_with(TICKET))
    }

    /// Keeps `bytes` if `path` is a call's ticket, and says whether it is.
    pub(super) fn hear(&self, path: &Path, bytes: &[u8]) -> bool {
        let mut calls = self.calls();
        path.to_str().and_then(|path| calls.open.get_mut(path)).map(|(_, said)| said.extend(bytes)).is_some()
    }
}

/// Given a ticket and a status, ends as that call did.
#[async_trait]
impl Builtin for Overheard {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        let [ticket, status] = context.args else { return Ok(ExecResult::with_code("", 2)) };
        let (_, said) = self.calls().open.remove(ticket).unwrap_or_default();
        if let Some(words) = caps::first_met(&String::from_utf8_lossy(&said), || CAPPED.map(str::to_owned).into()) {
            self.link.report(&Report::Capped(words));
        }
        Ok(ExecResult { stderr: said.into(), exit_code: status.parse().unwrap_or(2), ..ExecResult::default() })
    }
}

struct StandIn(&'static str, Overheard);

#[async_trait]
impl Builtin for StandIn {
    async fn execute(&self, _: BuiltinContext<'_>) -> Result<ExecResult> {
        without_plan()
    }

    async fn execution_plan(&self, context: &BuiltinContext<'_>) -> Result<Option<ExecutionPlan>> {
        let mut calls = self.1.calls();
        calls.count += 1;
        let ticket = format!("{TICKET}{}", calls.count);
        // The script's traps and options are for the stand-in alone. `Env` gives them back afterwards.
        // `builtin` passes over any function of the script's that has one of these names.
        let quiet = r"\builtin set +ex; \builtin trap - ERR DEBUG";
        let line = format!(r"{quiet}; \builtin {} {ticket} 2>>{ticket}; {REPEAT} {ticket} $?", self.0);
        calls.open.insert(ticket, (context.args.to_vec(), Vec::new()));
        // Nothing else reaches the real one.
        self.1.stand_ins.remove(self.0);
        let (name, stdin) = (RUN.to_owned(), context.stdin.cloned());
        let command = SubCommand { name, args: vec![line], stdin, assignments: Vec::new() };
        Ok(Some(ExecutionPlan::Env { command, clear: false, unset: Vec::new(), set: Vec::new(), chdir: None }))
    }
}

/// `eval`, under a name that `Env` will start.
struct Run;

#[async_trait]
impl Builtin for Run {
    async fn execute(&self, _: BuiltinContext<'_>) -> Result<ExecResult> {
        without_plan()
    }

    async fn execution_plan(&self, context: &BuiltinContext<'_>) -> Result<Option<ExecutionPlan>> {
        let (name, stdin) = ("builtin".to_owned(), context.stdin.cloned());
        let args = [&["eval".to_owned()], context.args].concat();
        Ok(Some(ExecutionPlan::Batch { commands: vec![SubCommand { name, args, stdin, assignments: Vec::new() }] }))
    }
}

fn without_plan() -> Result<ExecResult> {
    Err(bashkit::Error::Internal("a builtin was run without its plan".into()))
}
