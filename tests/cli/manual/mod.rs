//! The README and the pages under `docs/`, held to the real binary.

mod examples;
mod mentions;
mod page;
