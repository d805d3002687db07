//! The scripts.
