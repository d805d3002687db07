//! The shell that runs scripts, and its tools. What they print is compared with bash's by `tests/shell`.

use soulfs_shell::Script;

use crate::folder::Folder;
use crate::input::{fields, text_and_bytes};

/// Runs `source` with `$A` set. Any status and any refusal will do.
fn run(source: String, argument: &str, input: &[u8]) {
    /// As much as the worker's main thread has.
    const STACK_BYTES: usize = 8 << 20;
    let script = Script {
        source,
        directory: "/work".to_owned(),
        variables: vec![("A".to_owned(), argument.replace('\0', ""))],
        input: input.to_vec(),
        scheme: None,
        umask: 0o022,
        time_zone: Some("UTC0".to_owned()),
    };
    let folder = Folder::with_input(input);
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    thread.spawn(|| drop(soulfs_shell::run(script, Box::new(folder)))).unwrap().join().unwrap();
}

pub(crate) fn scripts(input: &[u8]) {
    let [source] = fields(input);
    run(source, "", b"3 b\n1 a\n");
}

/// The input is a tool's name, its program, and what it reads.
pub(crate) fn tools(input: &[u8]) {
    let (name, rest) = text_and_bytes(input);
    let (program, input) = text_and_bytes(rest);
    let source = match name.as_str() {
        "awk" | "jq" | "sed" | "rg" | "grep" => &format!(r#"{name} "$A" in"#),
        "egrep" => r#"grep -Eo "$A" in"#,
        "pgrep" => r#"grep -Po "$A" in"#,
        "bc" => r#"bc <<< "$A""#,
        "date" => r#"date -d "$A" "+$(cat in)""#,
        "printf" => r#"printf "$A" $(cat in)"#,
        "sum" => r#"echo $(($A))"#,
        "tr" => r#"tr $A < in"#,
        "patch" => "patch < in",
        "tar" => "tar -tvf in; tar -xf in",
        "gzip" => "gzip -dc in",
        _ => return,
    };
    run(source.to_owned(), &program, input);
}
