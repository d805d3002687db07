//! Hooks, connecting, and the real harnesses.

mod actors;
mod changes;
mod changes_broken;
mod compaction;
mod confined;
mod confined_paths;
mod confined_tools;
mod connect;
mod cursor;
mod denied_notes;
mod dialects;
mod doctor;
mod failures;
mod foreign;
mod granted_vaults;
mod memory;
mod payloads;
mod real;
mod redact;
mod secrets;
mod setup;
mod start;
mod synced;
mod tools;
mod unseen_programs;
mod user;
