//! Matches strings against allow, ask and deny patterns (internal).
