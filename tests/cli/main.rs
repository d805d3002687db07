//! The real binary, on real files, as its users run it.

mod architecture;
mod circles;
mod console;
mod conventions;
mod every_store;
mod first_run;
mod fixtures;
mod gate;
mod harness;
mod identity;
mod import;
mod limits;
mod links;
mod mac;
mod manual;
mod mcp;
mod old_homes;
mod refusals;
mod remote;
mod scripts;
mod search;
mod snapshots;
mod stock_git;
mod storage;
mod support;
mod writers;
