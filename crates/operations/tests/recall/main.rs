//! Recall, as the operation runs it on a store of this machine.

mod choosing;
mod freshness;
mod support;
