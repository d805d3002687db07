//! The server's options.

use std::path::PathBuf;

use soulfs_door::Warnings;

/// How to serve.
#[derive(Default)]
pub struct ServerOptions {
    /// The namespace's home, which keeps the answers that a person gives in the client's prompt.
    pub home: PathBuf,
    /// Keep the namespace's folders, whatever roots the client has.
    pub ignore_roots: bool,
    /// The harness's hook judges each tool by its full name, so the server need not.
    pub is_hooked: bool,
    /// The most bytes in a reply, with 0 for no bound. Without it, what the connected client takes.
    pub max_reply_bytes: Option<usize>,
    /// The actor on writes. Without it, the client and its conversation or connection.
    pub actor: Option<String>,
    /// Where warnings go.
    pub warnings: Warnings,
}
