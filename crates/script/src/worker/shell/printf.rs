//! Bashkit's `printf` drops `\x00` from its format without a word, but prints the same byte when it is spelled in octal.

/// Respells the format among `printf`'s arguments.
pub(super) fn keep_zero_bytes(args: &mut [String]) {
    let mut args = args.iter_mut();
    let format = loop {
        match args.next() {
            Some(arg) if arg == "--" => break args.next(),
            Some(arg) if arg == "-v" => _ = args.next(),
            Some(arg) if arg.starts_with("-v") => {}
            first => break first,
        }
    };
    if let Some(format) = format.filter(|format| format.contains(r"\x0")) {
        // It takes the tail of `\\x00` for that escape too.
        let escaped = format.replace(r"\\", r"\134").replace(r"\x00", r"\000");
        let mut parts = escaped.split(r"\x0");
        let start = parts.next().unwrap_or_default().to_owned();
        *format = parts.fold(start, |text, rest| {
            text + if rest.starts_with(|c: char| c.is_ascii_hexdigit()) { r"\x0" } else { r"\000" } + rest
        });
    }
}
