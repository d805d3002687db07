//! What the argument parser has to say: the help, or what is wrong with the usage.

use clap::error::{ContextKind, ContextValue, ErrorKind};

use crate::args::groups::grouped_grammar;

pub(crate) fn for_people(error: clap::Error) -> clap::Error {
    match error.kind() {
        ErrorKind::DisplayHelp => grouped_grammar().try_get_matches().err().unwrap_or(error),
        _ => without_secrets(error),
    }
}

/// Wrong usage is reported without repeating a password or a token that was put in the wrong place.
fn without_secrets(mut error: clap::Error) -> clap::Error {
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand] {
        if matches!(error.get(kind), Some(ContextValue::String(text)) if may_be_secret(text)) {
            error.insert(kind, ContextValue::String("(not shown: it may hold a secret)".to_owned()));
        }
    }
    error
}

fn may_be_secret(text: &str) -> bool {
    text.starts_with("soulfs_") || (text.contains("://") && !text.starts_with("soul://") && text.contains(['@', '=']))
}
