//! A shell that does what bash 5.2 and GNU's tools do in the locale `C.UTF-8`, or else refuses by name.
//!
//! Every command, option and form here is compared with the real one by a test. Whatever is not written here is
//! [`Refusal::Unsupported`], so a gap cannot pass for a result. Wrapping an existing shell library was turned down:
//! those accept what they do not implement, and treat files as Unicode text, so each gap has to be found one by one.
//!
//! The crate starts no program and opens no file. All that a script sees and does goes through a [`Host`].
//!
//! A script is parsed whole (`syntax`), and run (`interpreter`) with its words expanded (`expand`). A command is one of
//! the shell's own (`builtins`) or stands in for a program (`tools`). Both reach files only through `files`, which
//! turns operands into paths and fails as the system calls would. `stock` hands the interpreter its table of
//! commands.
//!
//! This crate is internal to soulfs and may change in any release.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod builtins;
mod bytes;
mod command;
mod escapes;
mod expand;
mod files;
mod host;
mod interpreter;
mod options;
mod pattern;
mod regex;
mod sources;
mod stock;
mod stop;
mod syntax;
mod tools;

pub use host::{Channel, FileError, FileResult, FolderEntry, Host, Kind, OnDisk, Stat};
pub use interpreter::Script;
pub use sources::Sources;
pub use stock::{Vocabulary, run, vocabulary};
pub use stop::Refusal;
