//! The store on its bad days: crashes, full disks, sandboxes, editors, moves and damage.

mod backup;
mod crashes;
mod editors;
mod fence;
mod format_2;
mod held;
mod home;
mod kinds;
mod linked;
mod migrate;
mod outside;
mod permissions;
mod power_loss;
mod random_kills;
mod repair;
mod rewrites;
mod sandbox;
mod search;
mod strace;
mod undo;
mod unwritable;
