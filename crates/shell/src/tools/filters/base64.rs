//! `base64`.

use base64::Engine;
use base64::engine::DecodePaddingMode;
use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig, STANDARD};

use super::input::read_or_fail;
use crate::bytes::split_while;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "base64",
    syntax: Syntax::Anywhere,
    options: "-d,--decode -w,--wrap= -i,--ignore-garbage",
    run: base64,
}];

const DEFAULT_WIDTH: usize = 76;
/// Decodes digits whose padding has been taken off.
const DECODER: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireNone),
);

fn base64(shell: &mut Shell, args: &Args) -> Result<u8> {
    let [operand] = &args.inputs()[..] else { return Err(args.refuse("with several files")) };
    let width = args.number::<u32>("-w")?.map_or(DEFAULT_WIDTH, |width| width as usize);
    let mut bytes = read_or_fail(shell, operand, 1)?;
    if args.has("-d") {
        let drops_garbage = args.has("-i");
        bytes.retain(|byte| if drops_garbage { is_digit(*byte) || *byte == b'=' } else { *byte != b'\n' });
        return decode(shell, &bytes);
    }
    let text = STANDARD.encode(bytes);
    if width == 0 {
        shell.print(text);
    } else {
        for line in text.as_bytes().chunks(width) {
            shell.print_line(line);
        }
    }
    Ok(0)
}

fn is_digit(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/'
}

/// Prints what `text` holds up to its first flaw. Several padded texts may follow each other.
fn decode(shell: &mut Shell, mut text: &[u8]) -> Result<u8> {
    let invalid = || failed(1, "invalid input");
    while !text.is_empty() {
        let (digits, rest) = split_while(text, is_digit);
        // One digit alone is less than a byte.
        let usable = digits.len() - usize::from(digits.len() % 4 == 1);
        shell.print(DECODER.decode(&digits[..usable]).map_err(|_| invalid())?);
        text = match (digits.len() % 4, rest) {
            (0, []) => rest,
            (2, [b'=', b'=', after @ ..]) | (3, [b'=', after @ ..]) => after,
            _ => return Err(invalid()),
        };
    }
    Ok(0)
}
