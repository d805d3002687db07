//! The HTTP API: a home's [`Vault`](soulfs_door::Vault) for other machines, behind tokens. And the owner's console.
//!
//! This crate is internal to soulfs and may change in any release. It does not know which store it serves.
//! The router and the OpenAPI document are both made from the list of operations.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod api;
mod app;
mod body;
mod console;
mod listen;
mod log;
mod openapi;
mod query;
mod reply;
mod stream;
mod warnings;

pub use app::McpEndpoint;
pub use console::{ConsoleOptions, LocalConsole, Passes};
pub use listen::{ServeOptions, serve};
