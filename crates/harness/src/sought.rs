//! Which lines a search prints.

use serde_json::Value;

/// The lines of a file that a call would show.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Sought {
    /// Any of them.
    #[default]
    Everything,
    /// None: it gives names or counts.
    Nothing,
    /// Those that match one of these patterns.
    Lines {
        /// Regular expressions as ripgrep reads them, or plain texts.
        patterns: Vec<String>,
        /// Whether they are plain texts.
        is_literal: bool,
        /// Whether case is ignored.
        ignores_case: bool,
    },
}

impl Sought {
    /// The lines that match the argument `pattern` of a tool. One that has none reads whole files.
    pub(crate) fn by_pattern(input: &Value, is_literal: bool, ignores_case: bool) -> Self {
        match input["pattern"].as_str() {
            Some(pattern) => Self::Lines { patterns: vec![pattern.to_owned()], is_literal, ignores_case },
            None => Self::Everything,
        }
    }

    /// For a search that gives only the names of files, unless its `output_mode` asks for their lines.
    pub(crate) fn by_output_mode(input: &Value) -> Self {
        if input["output_mode"] == "content" {
            Self::by_pattern(input, false, input["-i"] == true)
        } else {
            Self::Nothing
        }
    }
}
