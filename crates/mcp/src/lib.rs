//! The MCP server: the tools of `@modelcontextprotocol/server-filesystem`, and a few more, over a namespace.
//!
//! On standard input, calls are answered one at a time, in the order that they arrive. Running them side by side was
//! turned down: each takes a fraction of a millisecond, and one queue is the whole argument that no call overtakes
//! another. Only a ping and a cancellation are heard out of turn. Over HTTP, each request stands alone.
//!
//! This crate is internal to soulfs and may change in any release.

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
