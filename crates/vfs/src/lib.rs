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
//!
//! # Mounts
//!
//! The longest prefix wins, by whole segments. Listings and searches show and cross mount points. A path outside every
//! mount is `denied`, and a change to a read-only mount is `read_only`. A move across mounts removes its source only
//! once the whole copy is durable, and is `unsupported` for a link or a folder that holds one.
//!
//! A host folder that is mounted at its own path is also reached by its other paths: in another spelling, through a
//! link to a folder, or where the system has mounted it twice. So with `/private/tmp/p` mounted on a Mac, `/tmp/p/x` is
//! a file in that mount, also in a script, whose `/tmp` is otherwise scratch space.
//!
//! | Built on a namespace | Is |
//! |---|---|
//! | `overlay(prefix, backend)` | One more mount, which hides what was there. It shares the claims and the policy, and overlays nest |
//! | `staged()` | A copy-on-write view. `changes` gives its diff, `rehearse` asks the backends whether they would take it, `apply` commits it, and dropping it drops the changes. Nothing is applied if a file that it read or replaced has changed underneath it |
//! | `store(&access)` | Eight simple operations on text, confined to `/_soulfs/store` |
//!
//! Scripts run on a staged view. In one:
//!
//! - A `Deny` refuses at once, and so does an `Ask` about a read. An `Ask` about a change waits for `apply`, which puts
//!   every change to the policy before it fails; a denial outweighs a question. The policy is not asked about unmounted
//!   paths.
//! - `with_cap` bounds the bytes read and written. `with_scratch` adds memory that is never applied or put to the
//!   policy. `with_request` gives the vaults' batches an id and a message.
//! - No link can be made, removed or moved. Modes and times are set last, and `attribute_changes` lists the entries of
//!   which nothing else changes.
//! - Listings, and the `stat` of what exists, are not preconditions, so a file that someone adds to a folder that was
//!   only listed does not stop `apply`.
//!
//! # Spellings
//!
//! A Mac's volume takes `Notes.txt` and `notes.txt` for one name, and `é` as one character or as two. soulfs finds out
//! what each folder ignores by looking a name up in another case; on an empty volume it makes a hidden file for an
//! instant. Where spellings are told apart, they are different files. Where they are not:
//!
//! - A file has one identity, whether or not it exists yet: for mounts and their read-only marks, claims, staged views
//!   and the MCP server's memory of what an agent has read. `Access::resolve` gives the spelling that a listing shows.
//! - A write keeps the file's spelling. A new file gets the one that it is first written with.
//! - A move to another spelling renames the file or folder. A script reports it as a deletion and an addition, and
//!   applies it as one rename.
//! - A folder with two such names in it is not moved there from another mount: that is `already_exists`.
//! - A script that makes a name with a character that the volume refuses is `invalid_path`, and applies nothing.
//! - Glob patterns match the stored spelling, and case matters in them.
//!
//! On Linux, such a rename goes through the name `.soulfs-renamed-…`, under which a killed process can leave the entry.
//!
//! # Policy
//!
//! A policy answers `Allow`, `Deny` (`denied`) or `Ask` (`approval_needed`). It also judges every entry that a listing,
//! search, folder move or recursive removal reaches. A search leaves out what is not allowed, and counts it. A move or
//! a removal is refused whole.
//!
//! # Claims
//!
//! - Separately acquired accesses conflict while both live.
//! - `fork` gives children, and the parent is idle until `join`. A child's claims last until the join, and then pass to
//!   the parent. So whether a program conflicts never depends on timing.
//!
//! Claims live in one process. Between processes, the backends keep writes apart.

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
