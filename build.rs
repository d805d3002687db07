//! Links the binary so that it starts quickly: with few shared libraries, and on Linux at a fixed address.
//!
//! soulfs starts before every conversation and tool call. A position-independent one spends a fifth of a `card` on
//! patching its tables, which costs a page fault for each page of them. The heap, the stack and the shared libraries
//! are still placed at random.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = std::env::var("TARGET").unwrap_or_default();
    let is_static = std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if target.ends_with("-darwin") {
        println!("cargo::rustc-link-arg-bins=-Wl,-dead_strip_dylibs");
    }
    if target.ends_with("-linux-gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // gcc's unwinder, in place of libgcc_s. Another linker, such as zig, may bring its own.
        if std::env::var_os("RUSTC_LINKER").is_none() {
            println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
        }
    }
}
