//! The ground floor of soulfs: its one error type, and the text operations that every part shares.
//!
//! This crate depends on `std` alone, so embedding it brings nothing else along.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod edit;
mod error;
mod glob;
mod lines;
mod text;

pub use edit::replace_anchor;
pub use error::{Detail, Error, ErrorCode, Result};
pub use glob::Glob;
pub use lines::LineRange;
pub use text::{Encoding, decode_text};
