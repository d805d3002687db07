//! `iconv`, among UTF-8, UTF-16, ASCII, Latin-1 and Windows-1252.

use bstr::ByteSlice;

use super::input::read_streamed;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "iconv",
    syntax: Syntax::Anywhere,
    options: "-f,--from-code= -t,--to-code= -o,--output= -c",
    run: iconv,
}];

/// What Windows-1252 has from 0x80 on, where Latin-1 has controls. NUL stands for nothing.
const WINDOWS_EXTRAS: &str = "€\0‚ƒ„…†‡ˆ‰Š‹Œ\0Ž\0\0‘’“”•–—˜™š›œ\0žŸ";
const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone, Copy, PartialEq, Eq)]
enum Charset {
    Utf8,
    Ascii,
    Latin1,
    Windows,
    /// Little-endian unless it starts with another byte order mark.
    Utf16,
    Utf16Little,
    Utf16Big,
}

fn iconv(shell: &mut Shell, args: &Args) -> Result<u8> {
    let [operand] = &args.inputs()[..] else { return Err(args.refuse("with several files")) };
    let name_of = |option| args.value(option).map_or(b"UTF-8".to_vec(), |name| name.to_ascii_uppercase());
    let (source, target) = (name_of("-f"), name_of("-t"));
    let plain_target = target.strip_suffix(b"//TRANSLIT").or(target.strip_suffix(b"//IGNORE"));
    let named = |name: &[u8]| Charset::named(name).ok_or_else(|| args.refuse(format!("with {}", name.as_bstr())));
    let (mut from, to) = (named(&source)?, named(plain_target.unwrap_or(&target))?);
    let bytes = read_streamed(shell, operand)?
        .map_err(|error| failed(1, format!("cannot open input file `{operand}': {error}")))?;
    let mut position = 0;
    if from == Charset::Utf16 {
        from = if bytes.starts_with(b"\xfe\xff") { Charset::Utf16Big } else { Charset::Utf16Little };
        if let (Some(BYTE_ORDER_MARK), length) = from.decode(&bytes) {
            position = length;
        }
    }
    let mut output = Vec::with_capacity(bytes.len());
    let skips = args.has("-c");
    while position < bytes.len() {
        let (character, length) = from.decode(&bytes[position..]);
        if !character.is_some_and(|character| to.encode(character, &mut output)) {
            let is_doubtful = character.map_or_else(|| from.is_doubtful(&bytes[position..]), is_tag);
            if plain_target.is_some() || args.has("-o") || is_doubtful {
                return Err(args.refuse(format!("on text that cannot be converted at byte {position}")));
            }
            if !skips {
                shell.print(output);
                return Err(failed(1, format!("illegal input sequence at position {position}")));
            }
        }
        position += length;
    }
    match args.value("-o").filter(|name| *name != "-") {
        None => shell.print(output),
        Some(name) if output.is_empty() || shell.is_same_file(operand, name) => {
            return Err(args.refuse("-o with no output, or onto its input"));
        }
        Some(name) => {
            shell.write(name, &output).map_err(|error| failed(1, format!("cannot open output file: {error}")))?
        }
    }
    Ok(0)
}

/// glibc drops these silently where it cannot encode them.
fn is_tag(character: char) -> bool {
    matches!(character, '\u{e0000}'..='\u{e007f}')
}

impl Charset {
    fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"UTF-8" | b"UTF8" => Self::Utf8,
            b"ASCII" | b"US-ASCII" => Self::Ascii,
            b"LATIN1" | b"ISO-8859-1" | b"ISO8859-1" => Self::Latin1,
            b"WINDOWS-1252" | b"CP1252" => Self::Windows,
            b"UTF-16" | b"UTF16" => Self::Utf16,
            b"UTF-16LE" | b"UTF16LE" => Self::Utf16Little,
            b"UTF-16BE" | b"UTF16BE" => Self::Utf16Big,
            _ => return None,
        })
    }

    /// The first character of `bytes` if it is valid, and how many bytes to go on by.
    fn decode(self, bytes: &[u8]) -> (Option<char>, usize) {
        let Some(&first) = bytes.first() else { return (None, 0) };
        match self {
            Self::Utf8 => bstr::decode_utf8(bytes),
            Self::Ascii => (first.is_ascii().then_some(char::from(first)), 1),
            Self::Windows if (0x80..0xa0).contains(&first) => {
                (WINDOWS_EXTRAS.chars().nth(usize::from(first) - 0x80).filter(|extra| *extra != '\0'), 1)
            }
            Self::Latin1 | Self::Windows => (Some(char::from(first)), 1),
            _ => {
                let unit = if self == Self::Utf16Big { u16::from_be_bytes } else { u16::from_le_bytes };
                let character =
                    char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit)).next().and_then(Result::ok);
                (character, character.map_or(2, |character| 2 * character.len_utf16()))
            }
        }
    }

    /// Whether glibc may not just skip the invalid start of `bytes`: it may be cut short, or lie past Unicode's end.
    fn is_doubtful(self, bytes: &[u8]) -> bool {
        match self {
            Self::Utf8 => {
                let continuations = bytes[1..].iter().take(5).take_while(|byte| matches!(byte, 0x80..=0xbf)).count();
                let reaches_end = bytes[0] >= 0xc2 && continuations + 1 == bytes.len();
                reaches_end || (bytes[0] >= 0xed && continuations >= 2)
            }
            Self::Ascii | Self::Latin1 | Self::Windows => false,
            _ => true,
        }
    }

    /// Adds `character` to `output`, or gives `false` if this encoding does not have it.
    fn encode(self, character: char, output: &mut Vec<u8>) -> bool {
        let as_latin1 = u8::try_from(character).ok();
        let byte = match self {
            Self::Ascii => as_latin1.filter(u8::is_ascii),
            Self::Latin1 => as_latin1,
            Self::Windows => as_latin1.filter(|byte| !(0x80..0xa0).contains(byte)).or_else(|| {
                WINDOWS_EXTRAS.chars().position(|extra| extra == character).map(|index| index as u8 + 0x80)
            }),
            Self::Utf8 => {
                output.extend(character.encode_utf8(&mut [0; 4]).bytes());
                return true;
            }
            _ => {
                if self == Self::Utf16 && output.is_empty() {
                    Self::Utf16Little.encode(BYTE_ORDER_MARK, output);
                }
                let bytes = if self == Self::Utf16Big { u16::to_be_bytes } else { u16::to_le_bytes };
                output.extend(character.encode_utf16(&mut [0; 2]).iter().copied().flat_map(bytes));
                return true;
            }
        };
        output.extend(byte);
        byte.is_some()
    }
}
