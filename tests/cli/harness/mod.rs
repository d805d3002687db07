//! Hooks, connecting, and the real harnesses.

mod connect;
mod doctor;
mod failures;
mod payloads;
mod real;
mod start;
mod tools;
mod user;
