//! Turns a tool call into a verdict (internal).
