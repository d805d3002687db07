//! Scripts over the namespace.
