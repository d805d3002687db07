//! The real binary, on real files, as its users run it.

mod first_run;
mod storage;
mod support;
