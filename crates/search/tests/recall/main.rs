//! Which prompts recall speaks up for, and with which notes.

mod quality;
mod rule;
mod support;
