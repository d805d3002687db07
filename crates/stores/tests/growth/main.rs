//! The room that a note's history takes, and reading it back, on both stores that keep history.

mod git;
mod postgres;
mod writer;
