//! What the gate makes of a command and of a rule. Most tests are tables; `user.rs` explains their form.

#[macro_use]
mod user;

mod allowances;
mod defaults;
mod disguises;
mod false_alarms;
mod git;
mod guarded;
mod mac;
mod policy;
mod rules;
mod shell;
mod spellings;
