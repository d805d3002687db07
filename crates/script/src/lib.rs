//! Lua runs and the shell, over a virtual filesystem (internal).
