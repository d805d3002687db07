//! Reading one input of a command that may stop before the end.

use crate::files::Stream;
use crate::interpreter::Shell;
use crate::stop::{Result, past_limit};
use crate::{FileResult, Kind};

/// How much of an endless input is looked at.
const START_BYTES: usize = 1 << 20;

/// The bytes of a file or of standard input.
#[derive(Default)]
pub(super) struct InputBytes {
    pub(super) bytes: Vec<u8>,
    /// Whether they are only the first lines of an input without end, as from `yes`.
    is_endless: bool,
}

impl InputBytes {
    /// Reads `operand`, which is `-` for standard input.
    pub(super) fn read(shell: &mut Shell, operand: &[u8]) -> FileResult<Self> {
        let is_endless = operand == b"-"
            && shell
                .open_descriptor(0)
                .is_ok_and(|input| matches!(&*input.borrow(), Stream::Reader(reader) if reader.unread() == usize::MAX));
        let first_lines = |bytes: &[u8]| {
            let to_line_end = bytes.get(START_BYTES..)?.iter().position(|byte| *byte == b'\n')?;
            Some(START_BYTES + to_line_end + 1)
        };
        let bytes = if is_endless { shell.take_input_until(first_lines) } else { shell.read_input(operand)? };
        Ok(Self { bytes, is_endless })
    }

    /// Checks that the input really ends where its bytes do.
    pub(super) fn expect_end(&self) -> Result<()> {
        if self.is_endless { Err(past_limit("a command would read without end")) } else { Ok(()) }
    }
}

/// The path of the entry `name` in `folder`, as a search through that folder shows it.
pub(super) fn path_in(folder: &[u8], name: &str) -> Vec<u8> {
    let separator = if folder.is_empty() || folder.ends_with(b"/") { "" } else { "/" };
    [folder, separator.as_bytes(), name.as_bytes()].concat()
}

/// What the entry at `path` counts as, given the kind that its folder lists.
pub(super) fn kind_of(shell: &mut Shell, path: &[u8], listed: Kind, follows_links: bool) -> FileResult<Kind> {
    match listed {
        Kind::Link if follows_links => shell.stat(path).map(|stat| stat.kind),
        _ => Ok(listed),
    }
}
