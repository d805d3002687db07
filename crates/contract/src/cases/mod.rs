//! The cases, by subject. Each is listed in `suite.rs`; one that is not is reported as dead code.

pub(crate) mod batches;
pub(crate) mod concurrency;
pub(crate) mod events;
pub(crate) mod expectations;
pub(crate) mod history;
pub(crate) mod ids;
mod line_model;
pub(crate) mod loading;
pub(crate) mod merging;
pub(crate) mod pages;
pub(crate) mod parts;
pub(crate) mod random;
pub(crate) mod reading;
pub(crate) mod requests;
pub(crate) mod souls;
pub(crate) mod spelling;
pub(crate) mod undo;
