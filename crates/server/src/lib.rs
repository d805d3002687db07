//! The HTTP API: a home's [`Vault`](soulfs_door::Vault) for other machines, behind tokens. And the owner's console.
//!
//! This crate is internal to soulfs and may change in any release. It does not know which store it serves.
//! `routes.rs` lists every route once; the router and the OpenAPI document are both made from that list.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod app;
mod body;
mod call;
mod console;
mod handlers;
mod links;
mod listen;
mod log;
mod openapi;
mod reply;
mod routes;
mod stream;

use std::path::PathBuf;

pub use console::{ConsoleOptions, LocalConsole, Passes};
pub use listen::serve;

/// Where and how to serve.
pub struct ServeOptions {
    /// A host and a port.
    pub listen: String,
    /// The PEM files for TLS.
    pub certificate_and_key: Option<(PathBuf, PathBuf)>,
    /// Whether an address other than loopback may go without TLS.
    pub allow_plain_http: bool,
    /// Takes one line for each request.
    pub log: fn(&str),
    /// The console, which is served beside the API or in its place.
    pub console: ConsoleOptions,
}
