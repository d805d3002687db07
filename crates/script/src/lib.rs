//! Lua runs and the shell, over a virtual filesystem.
//!
//! The interpreter runs in a worker process that holds no file. It sends each file operation to the process that
//! called [`run`], which has the namespace, the policy and the staged changes, and which ends the worker at a conflict
//! or a limit. Interpreting in a thread was turned down: nothing can stop a Lua pattern that backtracks in C, and a
//! script that allocates without end aborts the whole process.
//!
//! This crate is internal to soulfs and may change in any release.
//!
//! # Under a policy
//!
//! The gate judges each file that a script touches, by the path as given and by each link on the way. The call itself
//! is the tool `bash` or `run_lua`. `[shell]` rules are for host commands, and are not applied here. Scratch space and
//! the `store` in memory are never judged.
//!
//! All the changes that need approval make one question. After `soulfs approve ID`, the same script with the same
//! arguments, input and mounts runs again and is applied once, unless the files that it uses have changed since its
//! diff was shown. A dry run asks only about reads. The policy and the mode are read when a run starts.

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
