//! How long an answer may take.

/// Whether to do all that an answer can use, or only what takes a bounded time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pace {
    /// For a search, which someone has asked for.
    Thorough,
    /// For recall, which a prompt waits for.
    Hurried,
}
