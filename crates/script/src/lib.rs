//! Lua runs and the shell, over a virtual filesystem.
//!
//! The interpreter runs in a worker process that holds no file. It sends each file operation to the process that
//! called [`run`], which has the namespace, the policy and the staged changes, and which ends the worker at a conflict
//! or a limit. Interpreting in a thread was turned down: nothing can stop a Lua pattern that backtracks in C, and a
//! script that allocates without end aborts the whole process.
//!
//! This crate is internal to soulfs and may change in any release.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod host;
mod job;
mod spawn;
mod wire;
mod worker;

pub use host::run;
pub use job::{Finished, Job, Language, Limits, Locate, Output, SCRATCH};
pub use spawn::{Standby, WORKER_COMMAND};
pub use worker::work;
