//! A virtual filesystem in which no caller silently overwrites another, on `std` alone.
//!
//! A [`VfsRef`] is a namespace of mounted backends with one [`Policy`]. Every operation is a method of an [`Access`],
//! so it has a known caller, and goes: canonicalise the path, ask the policy, claim the region, call the backend.
//! Claims never wait. Two callers that touch the same region, one of them to write, get `claim_conflict`.
//!
//! # Embedding
//!
//! ```
//! use soulfs_vfs::{ErrorCode, Memory, Mode, ModePolicy, VfsRef};
//!
//! let mode = ModePolicy::new(Mode::Agent);
//! let vfs = VfsRef::builder().mount("/project", Memory::new()).policy(mode.clone()).build()?;
//!
//! // Forked callers that write their own files are merged by their parent after the join.
//! let (fork, arms) = vfs.acquire("lead").fork(2);
//! arms[0].write("/project/out/0.md", b"zero")?;
//! arms[1].write("/project/out/1.md", b"one")?;
//! assert_eq!(arms[1].read("/project/out/0.md").unwrap_err().code(), ErrorCode::ClaimConflict);
//! let lead = fork.join();
//! assert_eq!(lead.glob("/project/out/*.md")?.entries.len(), 2);
//!
//! mode.set(Mode::Plan);
//! assert_eq!(lead.write("/project/main.rs", b"").unwrap_err().code(), ErrorCode::Denied);
//! # Ok::<(), soulfs_vfs::Error>(())
//! ```
//!
//! To write a backend, see [`backend`]. This crate also holds the error type and the text operations of all soulfs.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod access;
pub mod backend;
#[doc(hidden)]
pub mod cancel;
mod claims;
mod commit;
mod edit;
mod error;
mod glob;
mod grep;
mod handle;
mod lines;
mod lock;
mod memory;
mod mounts;
mod namespace;
mod path;
mod policy;
mod staged;
mod store;
mod sync;
mod text;
mod value;

#[doc(hidden)]
pub use access::Planned;
pub use access::{Access, Fork};
pub use commit::{AttributeChange, ChangeSet, FileChange};
pub use edit::{append_on_new_line, append_text, replace_anchor};
pub use error::{Detail, Error, ErrorCode, Result};
pub use glob::Glob;
pub use grep::{GrepMatch, GrepQuery, GrepResult};
pub use handle::{VfsBuilder, VfsRef};
pub use lines::LineRange;
#[doc(hidden)]
pub use lock::FileLock;
pub use memory::Memory;
pub use path::VfsPath;
pub use policy::{AllowAll, Mode, ModePolicy, Operation, Policy, Verdict};
#[doc(hidden)]
pub use staged::FileUse;
pub use staged::StagedView;
pub use store::Store;
#[doc(hidden)]
pub use sync::sync;
pub use text::{Encoding, decode_text};
#[doc(hidden)]
pub use value::{Amendment, OnDisk};
pub use value::{Caller, DirEntry, ExecId, FileType, Found, Listing, Stat, Step, Update, Written};

/// Locks a mutex whose data stays valid if another holder panics.
#[doc(hidden)]
pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
