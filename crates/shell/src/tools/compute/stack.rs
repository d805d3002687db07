//! Stopping a program's recursion before it overflows the stack.

use crate::stop::{Result, past_limit};

/// How much of the stack one command may use. The shell's thread must have at least twice as much.
const MAX_BYTES: usize = 4 << 20;

/// Where the stack stood when a command started.
///
/// Bytes are measured and not calls, since what a call takes depends on what it nests and on how it was compiled.
#[derive(Clone, Copy)]
pub(super) struct Stack {
    start: usize,
}

impl Stack {
    pub(super) fn here() -> Self {
        let marker = 0_u8;
        Self { start: (&raw const marker).addr() }
    }

    /// Fails if the stack has grown too far since.
    pub(super) fn check(self) -> Result<()> {
        if self.start.abs_diff(Self::here().start) > MAX_BYTES {
            return Err(past_limit("a program of `awk` or `jq` nests or calls itself too deeply"));
        }
        Ok(())
    }
}
