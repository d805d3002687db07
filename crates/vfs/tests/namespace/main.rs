//! The namespace on the memory backend: claims, mounts, policy, staged views and the store.

mod claims;
mod mounts;
mod policy;
mod staged;
mod store;

use soulfs_vfs::{Access, ErrorCode, Memory, Result, VfsBuilder, VfsRef};

/// Memory at each of these prefixes.
fn mounting(prefixes: &[&str]) -> VfsBuilder {
    prefixes.iter().fold(VfsRef::builder(), |builder, prefix| builder.mount(prefix, Memory::new()))
}

/// A namespace in which each of `files` holds its own path.
fn with_files(builder: VfsBuilder, files: &[&str]) -> VfsRef {
    let vfs = builder.build().unwrap();
    for path in files {
        vfs.acquire("setup").write(path, path.as_bytes()).unwrap();
    }
    vfs
}

fn glob(access: &Access, pattern: &str) -> String {
    access.glob(pattern).unwrap().entries.into_iter().map(|(path, _)| path).collect::<Vec<_>>().join(" ")
}

fn code<T>(result: Result<T>) -> Option<ErrorCode> {
    result.err().map(|error| error.code())
}
