//! The programs that soulfs is measured against. One that is missing is an error that says how to get it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::{cargo, command, output};

pub(crate) const SERVER_FILESYSTEM: &str = "server-filesystem";
pub(crate) const RUST_MCP_FILESYSTEM: &str = "rust-mcp-filesystem";
const RUST_MCP_FILESYSTEM_VERSION: &str = "0.4.5";

/// Each program, and the package that has it.
const PROGRAMS: [(&str, &str); 3] = [("git", "git"), ("rg", "ripgrep"), ("node", "nodejs")];

/// Installs the two servers if need be.
pub(crate) fn versions() -> Result<Vec<String>> {
    let mut versions = Vec::new();
    for (program, package) in PROGRAMS {
        let printed = output(command(program).arg("--version"))
            .with_context(|| format!("{program} is a peer: install it, such as with `apt install {package}`"))?;
        let number = printed.split_whitespace().find(|word| word.contains('.')).unwrap_or("unknown");
        versions.push(format!("{program} {}", number.trim_start_matches('v')));
    }
    let package: Value = serde_json::from_slice(&fs::read(server_package()?.join("package.json"))?)?;
    versions.push(format!("{SERVER_FILESYSTEM} {}", package["version"].as_str().unwrap_or("unknown")));
    install_rust_server()?;
    versions.push(format!("{RUST_MCP_FILESYSTEM} {RUST_MCP_FILESYSTEM_VERSION}"));
    Ok(versions)
}

/// The command that serves `dir`.
pub(crate) fn server_filesystem(dir: &Path) -> Result<Command> {
    let mut node = command("node");
    node.arg(server_package()?.join("dist/index.js")).arg(dir);
    Ok(node)
}

/// The command that serves `dir`, for writing too.
pub(crate) fn rust_mcp_filesystem(dir: &Path) -> Command {
    let mut server = command(rust_server());
    server.arg("--allow-write").arg(dir);
    server
}

fn install_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/peers")
}

fn rust_server() -> PathBuf {
    install_root().join("bin").join(RUST_MCP_FILESYSTEM)
}

fn install_rust_server() -> Result<()> {
    let installed = output(command(rust_server()).arg("--version")).unwrap_or_default();
    if !installed.split_whitespace().any(|word| word == RUST_MCP_FILESYSTEM_VERSION) {
        let package = format!("{RUST_MCP_FILESYSTEM}@{RUST_MCP_FILESYSTEM_VERSION}");
        eprintln!("building the peer {package} in target/peers, once");
        output(cargo().args(["install", "--locked", &package, "--root"]).arg(install_root()).stderr(Stdio::inherit()))
            .with_context(|| {
                format!("{package} is a peer: run `cargo install --locked --root target/peers {package}`")
            })?;
    }
    Ok(())
}

/// The pinned package, installed first if need be.
fn server_package() -> Result<PathBuf> {
    let peers = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/peers");
    let package = peers.join("node_modules/@modelcontextprotocol/server-filesystem");
    if !package.join("dist/index.js").exists() {
        // npm keeps the user's settings, which say where its registry is.
        output(Command::new("npm").arg("ci").current_dir(&peers))
            .with_context(|| format!("{SERVER_FILESYSTEM} is a peer: install npm, and run `npm ci` in tests/peers"))?;
    }
    Ok(package)
}
