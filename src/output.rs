//! Results to stdout, everything else to stderr, and users' text kept from steering the terminal.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};
use soulfs_door::json::Failure;
use soulfs_door::{Error, Result, Warnings};

pub(crate) struct Output {
    pub(crate) json: bool,
    pub(crate) warnings: Warnings,
    outlives_reader: AtomicBool,
}

impl Output {
    pub(crate) fn new(json: bool) -> Self {
        let said = Mutex::new(HashSet::new());
        let warnings = Warnings::new(move |warning| {
            let mut said = said.lock().unwrap_or_else(PoisonError::into_inner);
            // A server runs for long.
            if said.len() == 1000 {
                said.clear();
            }
            if said.insert(warning.to_owned()) {
                warn(warning);
            }
        });
        Self { json, warnings, outlives_reader: AtomicBool::new(false) }
    }

    /// From now on a closed pipe does not end the command, which has a status or a failure still to give.
    pub(crate) fn outlive_reader(&self) {
        self.outlives_reader.store(true, Relaxed);
    }

    /// Says so if the answer rests on a cached copy.
    fn marked(&self, mut fields: Value) -> Value {
        if let Some(age) = self.warnings.take_offline_age().filter(|_| fields.is_object()) {
            (fields["offline"], fields["offline_seconds"]) = (true.into(), age.as_secs().into());
        }
        fields
    }

    /// Prints one result, as JSON or as lines for people.
    pub(crate) fn result(&self, as_json: impl FnOnce() -> Value, as_text: impl FnOnce() -> String) -> Result<()> {
        if self.json {
            return self.exact(format!("{}\n", self.marked(as_json())).as_bytes());
        }
        let text = as_text();
        self.exact((if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }).as_bytes())
    }

    /// Prints these very bytes, except that a terminal is shown its control characters instead of obeying them.
    pub(crate) fn exact(&self, bytes: &[u8]) -> Result<()> {
        let mut stdout = io::stdout().lock();
        let written = if stdout.is_terminal() {
            stdout.write_all(printable(&String::from_utf8_lossy(bytes).replace("\r\n", "\n")).as_bytes())
        } else {
            stdout.write_all(bytes)
        };
        match written.and_then(|()| stdout.flush()) {
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => {
                if self.outlives_reader.load(Relaxed) {
                    Ok(())
                } else {
                    std::process::exit(0)
                }
            }
            other => other.map_err(|cause| Error::io("write to standard output", &cause)),
        }
    }

    pub(crate) fn error(&self, error: &Error) {
        // Not through `exact`: a closed pipe must not turn a failure into success.
        if !self.json || writeln!(io::stdout(), "{}", self.marked(json!(Failure::from(error)))).is_err() {
            let label = paint(&format!("error[{}]", error.code()), "1;31");
            let _ = writeln!(io::stderr(), "{label}: {}\nhint: {}", indented(error.message()), one_line(error.hint()));
        }
    }
}

pub(crate) fn warn(warning: &str) {
    let _ = writeln!(io::stderr(), "{}: {}", paint("warning", "1;33"), printable(warning));
}

/// Something for the person that is neither the result nor a warning.
pub(crate) fn tell(text: &str) {
    // In one write, so that the lines of processes that share a log stay whole.
    let _ = io::stderr().write_all(format!("{}\n", printable(text)).as_bytes());
}

fn wants_colour() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

fn paint(label: &str, style: &str) -> String {
    if wants_colour() { format!("\x1b[{style}m{label}\x1b[0m") } else { label.to_owned() }
}

fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |c| c != '\n' && c != '\t')
}

/// Later lines are indented, so that a name quoted in a message cannot pass for the `hint:` line.
fn indented(message: &str) -> String {
    printable(message).split('\n').map(str::trim_start).collect::<Vec<_>>().join("\n  ")
}

/// A user's text as one cell of one line.
pub(crate) fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, |_| true)
}

/// Writes out control characters, and those that reorder text, in the form that JSON uses.
fn escape(text: &str, also: fn(char) -> bool) -> Cow<'_, str> {
    let steers =
        |c: char| (c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')) && also(c);
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    let shown = |c: char| match c {
        '\n' | '\r' | '\t' if steers(c) => c.escape_default().to_string(),
        _ if steers(c) => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    };
    Cow::Owned(text.chars().map(shown).collect())
}

/// Each item on a line of its own.
pub(crate) fn lines<T>(items: impl IntoIterator<Item = T>, line: impl Fn(T) -> String) -> String {
    items.into_iter().map(|item| line(item) + "\n").collect()
}

/// `1 note`, `2 notes`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 {
        ""
    } else if noun.ends_with("ch") || noun.ends_with("sh") {
        "es"
    } else {
        "s"
    };
    format!("{count} {noun}{ending}")
}
