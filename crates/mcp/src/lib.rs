//! The MCP server: the tools of `@modelcontextprotocol/server-filesystem`, and a few more, over a namespace.
//!
//! On standard input, calls are answered one at a time, in the order that they arrive. Running them side by side was
//! turned down: each takes a fraction of a millisecond, and one queue is the whole argument that no call overtakes
//! another. Only a ping and a cancellation are heard out of turn. Over HTTP, each request stands alone.
//!
//! This crate is internal to soulfs and may change in any release.
//!
//! # Differences from server-filesystem
//!
//! `tests/peers/differential.mjs` compares replies with version 2026.8.31. These differences are deliberate:
//!
//! | Case | server-filesystem | soulfs |
//! |---|---|---|
//! | Errors | Node's message | `error[CODE]: ...` and a `hint:` line |
//! | `read_media_file` | Repeats the bytes in `structuredContent`, which Codex shows in place of the image | Sends them once, in `content` |
//! | A long reply | Sent whole | Cut to the bound |
//! | Edits in parallel | Some are lost | All apply, in order |
//! | `write_file` after someone else's change, or deletion | Overwrites | `stale_write` |
//! | `write_file` with a missing parent | Fails | Creates it |
//! | An anchor that is empty or matches twice | Edits the first place | Refused |
//! | An anchor with the wrong white space | First match of the trimmed lines, re-indented by guess | Only a unique match whose lines are all indented off by the same amount |
//! | Editing CRLF text | Converts the file to LF | Keeps the endings |
//! | A byte order mark | Shown by reads, dropped by writes | Hidden from reads, kept by writes |
//! | UTF-16 with a mark | Garbled | Read and written as text |
//! | Other bytes that are not UTF-8, or NUL | Read as text, with U+FFFD for invalid bytes | `not_text` |
//! | `tail` | Counts the final newline as a line | Counts lines |
//! | `head` on CRLF text | Keeps each CR | Joins lines with LF, as `tail` does |
//! | Changing a read-only file | Replaces it | Refused |
//! | Owner and hard links | Lost in silence | The owner is kept; the reply tells of parted links |
//! | `move_file` on a symlink | Moves its target | Moves the link |
//! | A pipe or a device | Opened | Refused |
//! | Listing a folder above the mounts | Refused | Shows only the way to the mounts |
//! | Globs | minimatch | `*`, `**`, `?`, `[...]` and `{a,b}`, in either Unicode form; a leading `!` or `/`, or a group such as `+(a\|b)`, is `invalid_pattern` |
//! | A misspelt argument such as `dry_run` | Ignored | Refused |
//! | `dryRun` on a tool that has none, or `append` on `write_file` | Ignored, and the file changes | Refused |
//! | A backslash in a path | Part of a name | A separator |
//! | A line break in a listed name | Printed | Shown as `\n` |
//! | Times in `get_file_info` | Local | UTC |

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod args;
mod asking;
mod attempt;
mod catalog;
mod client;
mod handler;
mod http;
mod input;
mod options;
mod output;
mod reply;
mod sent_change;
mod tools;
mod transport;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use soulfs_door::{Error, ErrorCode, Namespace, Result};

pub use crate::http::answer_http;
pub use crate::options::ServerOptions;

/// Serves on standard input and output until the input ends.
pub fn serve(namespace: Namespace, options: ServerOptions) -> Result<()> {
    let failed = |cause| Error::io("start the server", &cause);
    let transport = transport::Stdio::start().map_err(failed)?;
    let handler = handler::Handler::new(namespace, options, transport.reader.clone())?;
    let stopped = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorCode::IoError, format!("the MCP connection failed: {cause}"), "connect again")
    };
    let (reader, mut builder) = (transport.reader.clone(), tokio::runtime::Builder::new_current_thread());
    let runtime = builder.enable_time().on_thread_park(move || reader.read_some()).build().map_err(failed)?;
    // As a task, because the runtime counts as idle even when the future that it blocks on has work to do.
    let serving = runtime.spawn(async move {
        match handler.serve(transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|cause| stopped(&cause)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(stopped(&cause)),
        }
    });
    runtime.block_on(serving).map_err(|cause| stopped(&cause))?
}
