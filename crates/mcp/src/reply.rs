//! What a tool answers, and keeping it within what the client will pass on whole.

use serde_json::Value;
use soulfs_door::Error;

/// Room for the notice at a cut.
const NOTICE_BYTES: usize = 240;

pub(crate) enum Reply {
    Text(String),
    /// An image, a sound or a blob, as a content block.
    Media(Value),
}

pub(crate) enum Failure {
    Named(Error),
    /// The call itself is wrong, so nothing was tried.
    BadCall(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Named(error)
    }
}

impl Failure {
    pub(crate) fn code(&self) -> Option<&'static str> {
        if let Self::Named(error) = self { Some(error.code().as_str()) } else { None }
    }

    pub(crate) fn text(&self, budget: Budget) -> String {
        match self {
            Self::Named(error) => {
                let hint = format!("\nhint: {:.600}", error.hint());
                budget.less(hint.len()).fit(format!("error[{}]: {}", error.code(), error.message()), "") + &hint
            }
            Self::BadCall(why) => budget.fit(format!("MCP error -32602: {why}"), ""),
        }
    }
}

/// The most that a reply may hold.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    bytes: usize,
    /// Whether the client shows the model the text as a JSON string, whose escapes count.
    escaped: bool,
}

impl Budget {
    /// Each figure is a little under the size past which that client cuts a result or moves it to a file.
    pub(crate) fn new(client: &str, chosen: Option<usize>) -> Self {
        let (bytes, escaped) = match (chosen, client) {
            (Some(0), _) => (usize::MAX, false),
            (Some(bytes), _) => (bytes, false),
            (None, "claude-code") => (48_000, true),
            (None, "codex-mcp-client") => (38_000, true),
            (None, "gemini-cli-mcp-client") => (39_000, false),
            (None, "pi") => (19_000, false),
            (None, _) => (40_000, false),
        };
        Self { bytes, escaped }
    }

    pub(crate) fn bytes(self) -> usize {
        self.bytes
    }

    pub(crate) fn less(self, bytes: usize) -> Self {
        Self { bytes: self.bytes.saturating_sub(bytes), ..self }
    }

    /// The length of the longest start of `text` that fits.
    fn room(self, text: &str) -> usize {
        if !self.escaped || text.len() <= self.bytes / 6 {
            return text.floor_char_boundary(self.bytes);
        }
        let mut used = 0;
        let fits = |byte: &u8| {
            used += match byte {
                b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
                0..0x20 => 6,
                _ => 1,
            };
            used <= self.bytes
        };
        text.floor_char_boundary(text.bytes().take_while(fits).count())
    }

    /// `None` if all of `text` fits. Otherwise where to cut it, after a whole line unless that wastes half the room.
    pub(crate) fn cut(self, text: &str) -> Option<usize> {
        if self.room(text) == text.len() {
            return None;
        }
        // At least a character, so that reading on always gets further.
        let room = self.less(NOTICE_BYTES).room(text).max(text.ceil_char_boundary(1));
        Some(text[..room].rfind('\n').map(|newline| newline + 1).filter(|&end| end > room / 2).unwrap_or(room))
    }

    /// `text`, or its start and a notice that ends with how to get the `rest`.
    pub(crate) fn fit(self, text: String, rest: &str) -> String {
        self.fit_with(text, |_| rest.to_owned())
    }

    /// [`fit`](Self::fit), where the way to the rest depends on the part that is shown.
    pub(crate) fn fit_with(self, mut text: String, rest: impl FnOnce(&str) -> String) -> String {
        if let Some(end) = self.cut(&text) {
            text.truncate(end);
            let (newline, rest) = (if text.ends_with('\n') { "" } else { "\n" }, rest(&text));
            text +=
                &format!("{newline}[{}]", format!("The reply is truncated here: it was cut to fit. {rest}").trim_end());
        }
        text
    }
}

/// A closing line that says what a search did not look at, if anything.
pub(crate) fn left_out(counts: &[(usize, &str)]) -> String {
    let parts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, why)| format!("{count} {why}")).collect();
    if parts.is_empty() { String::new() } else { format!("\n[Skipped: {}.]", parts.join("; ")) }
}
