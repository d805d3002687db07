//! `soulfs mcp` and `soulfs grep`, spoken to as a client would.

mod blanks;
mod bounds;
mod cancelling;
pub(crate) mod client;
mod editing;
mod finding;
mod links;
mod mounts;
mod notes;
mod peers;
mod policy;
mod protocol;
mod requests;
mod roots;
mod scripts;
mod writers;
