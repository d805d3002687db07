//! What a tool answers, and keeping it within what the client will pass on whole.
//!
//! A cut reply says how to get the rest. Its last line is the notice, and all before that line break is exact text.
//! Pages of a whole file join to its text, line endings included. Line ranges are joined with LF. If a file of up to
//! 256 MiB has changed since the page before, the reply's first line says so. A long error, or a script's standard
//! error, is only cut.

use rmcp::model::{CallToolResult, ContentBlock, MetaObject};
use serde::Deserialize;
use serde_json::{Map, Value};
use soulfs_door::Error;
use soulfs_harness::Harness;

/// Room for the notice at a cut.
const NOTICE_BYTES: usize = 240;
/// Shown whatever the budget, so that reading on always gets further, even past a line's number.
const LEAST_BYTES: usize = 64;
/// Anything smaller could not hold a notice and the text that it is about.
const SMALLEST_BUDGET: usize = 500;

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
    pub(crate) fn no_such_tool(name: &str) -> Self {
        Self::BadCall(format!("Tool {name:.100} not found"))
    }

    pub(crate) fn text(&self, budget: Budget) -> String {
        match self {
            Self::Named(error) => {
                let hint = format!("\nhint: {:.600}", error.hint());
                budget.after(&hint).fit(format!("error[{}]: {}", error.code(), error.message()), "") + &hint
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
    /// What the client takes, unless the user has chosen. A choice of 0 is no bound.
    pub(crate) fn new(harness: Option<&Harness>, chosen: Option<usize>) -> Self {
        let (bytes, escaped) = match (chosen, harness) {
            (Some(0), _) => (usize::MAX, false),
            (Some(bytes), _) => (bytes, false),
            (None, Some(Harness { client, .. })) => (client.reply_bytes, client.escapes_replies),
            (None, None) => (40_000, false),
        };
        Self { bytes: bytes.max(SMALLEST_BUDGET), escaped }
    }

    pub(crate) fn bytes(self) -> usize {
        self.bytes
    }

    pub(crate) fn less(self, bytes: usize) -> Self {
        Self { bytes: self.bytes.saturating_sub(bytes), ..self }
    }

    pub(crate) fn at_most(self, bytes: usize) -> Self {
        Self { bytes: self.bytes.min(bytes), ..self }
    }

    /// What is left once `text` has been said.
    pub(crate) fn after(self, text: &str) -> Self {
        self.less(text.bytes().map(|byte| self.cost(byte)).sum())
    }

    fn cost(self, byte: u8) -> usize {
        match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' if self.escaped => 2,
            0..0x20 if self.escaped => 6,
            _ => 1,
        }
    }

    /// The length of the longest start of `text` that fits.
    fn room(self, text: &str) -> usize {
        if !self.escaped || text.len() <= self.bytes / 6 {
            return text.floor_char_boundary(self.bytes.max(LEAST_BYTES));
        }
        let mut used = 0;
        let fits = |&byte: &u8| {
            used += self.cost(byte);
            used <= self.bytes
        };
        text.floor_char_boundary(text.bytes().take_while(fits).count().max(LEAST_BYTES))
    }

    /// `None` if all of `text` fits. Otherwise where to cut it, after a whole line unless that wastes half the room.
    fn cut(self, text: &str) -> Option<usize> {
        if self.room(text) == text.len() {
            return None;
        }
        let room = self.less(NOTICE_BYTES).room(text);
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
            // The line break always belongs to the notice, so that what comes before it is exactly the text.
            let notice = format!("The reply is truncated here: it was cut to fit. {}", rest(&text));
            text += &format!("\n[{}]", notice.trim_end());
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

/// Some clients show the model only `content` and others only `structuredContent`, so both say everything. An error
/// has no structured part, which clients would check against the tool's schema. Nor has an image, since those that
/// prefer that part would show its base64 as text.
pub(crate) fn result(outcome: Result<Reply, Failure>, budget: Budget) -> CallToolResult {
    let (block, structured) = match outcome {
        Ok(Reply::Text(text)) => {
            let text = budget.fit(text, "Ask for less to see the rest.");
            (ContentBlock::text(text.clone()), Some(Value::String(text)))
        }
        Ok(Reply::Media(item)) => match ContentBlock::deserialize(&item) {
            Ok(block) => (block, None),
            Err(cause) => return CallToolResult::error(vec![ContentBlock::text(cause.to_string())]),
        },
        Err(failure) => {
            let mut result = CallToolResult::error(vec![ContentBlock::text(failure.text(budget))]);
            if let Failure::Named(error) = failure {
                result.meta =
                    Some(MetaObject(Map::from_iter([("soulfs/code".to_owned(), error.code().as_str().into())])));
            }
            return result;
        }
    };
    let mut result = CallToolResult::success(vec![block]);
    result.structured_content = structured.map(|text| Value::from_iter([("content", text)]));
    result.is_error = None;
    result
}

/// A line break in a name would pass for another entry.
pub(crate) fn one_line(name: &str) -> String {
    name.replace('\n', "\\n").replace('\r', "\\r")
}
