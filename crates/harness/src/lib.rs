//! Each harness's hook dialect and config files (internal).
