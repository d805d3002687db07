//! Asking the person before something that is hard to take back.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal};

use soulfs_door::{Error, ErrorCode, Result};

/// Where the answers come from, if a person is watching. Standard input may be in use for a text.
fn terminal() -> Option<File> {
    io::stderr().is_terminal().then(|| File::open("/dev/tty").ok()).flatten()
}

pub(crate) fn can_ask() -> bool {
    terminal().is_some()
}

/// What the person types after `question`. `None` if there is nobody to ask.
pub(crate) fn ask(question: &str) -> Option<String> {
    let (terminal, mut answer) = (terminal()?, String::new());
    eprint!("{question} ");
    BufReader::new(terminal).read_line(&mut answer).ok()?;
    Some(answer.trim().to_owned())
}

/// Fails unless the person says yes to `question`, or has with `--yes`.
pub(crate) fn confirm(question: &str, has_agreed: bool) -> Result<()> {
    if has_agreed {
        return Ok(());
    }
    let (message, hint) = match ask(&format!("{question} [y/N]")) {
        Some(answer) if ["y", "yes"].contains(&answer.to_lowercase().as_str()) => return Ok(()),
        Some(_) => ("nothing was changed", "run it again and answer y, if you want it after all"),
        None => ("nothing was changed, since there is no terminal to ask in", "run it again with --yes"),
    };
    Err(Error::new(ErrorCode::ApprovalNeeded, message, hint))
}
