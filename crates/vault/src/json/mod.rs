//! What serde needs to read and write the JSON that the command line, the server and its client share.
//!
//! Programs rely on those shapes: add fields, never rename or remove one. The module itself is internal to soulfs.

mod failure;
mod reading;
mod values;

pub use self::failure::{Failure, FailureFields};
pub(crate) use self::reading::{Strict, invalid, unknown};
pub use self::reading::{at_most_a_batch, from_bytes, from_bytes_with, from_value, naming_errors, refuse};
pub use self::values::{Bytes, Time};
pub(crate) use self::values::{as_text, error_code, optional_bytes, time};
