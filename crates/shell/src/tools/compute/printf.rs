//! `printf`: bash's builtin, and the part of it that dash's builtin and the program of that name also have.

use bstr::{BString, ByteSlice};
use jiff::Timestamp;

use super::c_format::{Conversion, leading_float};
use super::dates;
use crate::bytes::{is_space, split_while};
use crate::command::Command;
use crate::escapes::{Dialect, unescape, unescape_one};
use crate::interpreter::{NewValue, Shell};
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed, unsupported};
use crate::syntax::{Grammar, is_name};

pub(crate) static BUILTIN: &[Command] = &[Command {
    name: "printf",
    syntax: Syntax::Leading,
    options: "-v=",
    run: |shell, args| printf(shell, args, shell.state.grammar == Grammar::Bash),
}];

pub(super) static PROGRAM: &[Command] =
    &[Command { name: "printf", syntax: Syntax::Leading, options: "", run: |shell, args| printf(shell, args, false) }];

/// How many significant digits a double always gets right.
const SURE_DIGITS: usize = 15;

struct Printer<'a> {
    shell: &'a mut Shell,
    /// The arguments that no conversion has taken yet.
    arguments: &'a [BString],
    is_bash: bool,
    output: Vec<u8>,
    /// Whether the output is printed, and not put in a variable.
    is_for_printing: bool,
    /// Whether `\c` has ended the output.
    is_cut: bool,
    status: u8,
}

fn printf(shell: &mut Shell, args: &Args, is_bash: bool) -> Result<u8> {
    let is_for_printing = args.options.is_empty();
    let mut printer =
        Printer { shell, arguments: &[], is_bash, output: Vec::new(), is_for_printing, is_cut: false, status: 0 };
    let Some((format, arguments)) = args.operands.split_first() else {
        printer.only_in_bash("no format")?;
        return Err(failed(2, "usage: printf [-v var] format [arguments]"));
    };
    printer.arguments = arguments;
    loop {
        let before = printer.arguments.len();
        printer.print_once(format)?;
        if printer.is_cut || printer.arguments.is_empty() {
            break;
        } else if printer.arguments.len() == before {
            printer.only_in_bash("arguments that the format does not use")?;
            break;
        }
    }
    if is_for_printing {
        printer.shell.print(printer.output);
    } else {
        printer.only_in_bash("`-v`")?;
        let target = args.value("-v").unwrap_or_default();
        let (name, subscript) = match target.strip_suffix(b"]").and_then(|it| it.split_once_str("[")) {
            Some((name, subscript)) => (name, Some(subscript)),
            None => (target.as_bytes(), None),
        };
        let is_plain = |it: &[u8]| !it.is_empty() && it.iter().all(|it| it.is_ascii_alphanumeric() || *it == b'_');
        if !is_name(name) || !subscript.is_none_or(is_plain) {
            return Err(args.refuse(format!("-v {target}")));
        }
        let text = printer.output.split_str("\0").next().unwrap_or_default();
        printer.shell.assign(&name.to_str_lossy(), subscript, false, NewValue::Text(text.into()))?;
    }
    Ok(printer.status)
}

impl<'a> Printer<'a> {
    fn only_in_bash(&self, what: &str) -> Result<()> {
        if self.is_bash { Ok(()) } else { Err(unsupported(format!("{what} in a `printf` that is not bash's own"))) }
    }

    /// Prints what bash would have printed by now, so that a complaint comes in its place among the output.
    fn print_whole_lines(&mut self) {
        if self.is_for_printing
            && let Some(last_newline) = self.output.rfind_byte(b'\n')
        {
            let lines: Vec<u8> = self.output.drain(..=last_newline).collect();
            self.shell.print(lines);
        }
    }

    fn print_once(&mut self, mut rest: &[u8]) -> Result<()> {
        while !self.is_cut
            && let Some(&byte) = rest.split_off_first()
        {
            match (byte, rest) {
                (b'\\', _) => {
                    self.check_escape(rest)?;
                    rest = &rest[unescape_one(rest, Dialect::Format, &mut self.output)..];
                }
                (b'%', [b'%', after @ ..]) => {
                    self.output.push(b'%');
                    rest = after;
                }
                (b'%', _) => self.convert(&mut rest)?,
                _ => self.output.push(byte),
            }
        }
        Ok(())
    }

    /// Refuses the escape that `text` starts with, after its backslash, if this `printf` would read it otherwise.
    fn check_escape(&self, text: &[u8]) -> Result<()> {
        let letter = text.first().copied().unwrap_or_default();
        if b"xuUeEc\"'?%".contains(&letter) {
            self.only_in_bash(&format!("`\\{}`", char::from(letter)))?;
        }
        let is_malformed = b"xuU".contains(&letter) && unescape_one(text, Dialect::Format, &mut Vec::new()) == 0;
        let depends_on_locale = b"uU".contains(&letter) && self.shell.is_byte_locale(Shell::setting);
        if is_malformed || depends_on_locale {
            return Err(unsupported(format!("the escape `\\{:.9}` in `printf`", text.to_str_lossy())));
        }
        Ok(())
    }

    fn argument(&mut self) -> &'a [u8] {
        self.arguments.split_off_first().map_or(b"", |argument| argument.as_bytes())
    }

    fn convert(&mut self, rest: &mut &[u8]) -> Result<()> {
        let whole = *rest;
        let conversion = Conversion::take(rest, || Ok(self.integer(true)? as i64))?;
        let spelling = whole[..whole.len() - rest.len()].to_str_lossy();
        let has_odd_flag = conversion.pads_with_zeros || conversion.is_alternate;
        let is_odd_text = b"sc".contains(&conversion.letter) && has_odd_flag;
        let is_padded_escapes = conversion.letter == b'b' && spelling != "b";
        if is_odd_text || is_padded_escapes || conversion.has_size || b"q(".contains(&conversion.letter) {
            self.only_in_bash(&format!("`%{spelling}`"))?;
        }
        match conversion.letter {
            b's' => conversion.bytes(self.argument(), &mut self.output),
            b'c' => conversion.pad(self.argument().get(..1).unwrap_or(b"\0"), 1, &mut self.output),
            b'q' => conversion.bytes(&quoted(self.argument())?, &mut self.output),
            b'b' => self.unescape_argument(&conversion)?,
            b'd' | b'i' => conversion.integer(self.integer(true)?, &mut self.output),
            b'u' | b'o' | b'x' | b'X' => conversion.integer(self.integer(false)?, &mut self.output),
            b'(' => conversion.bytes(&self.time(rest)?, &mut self.output),
            _ if conversion.is_float() => conversion.float(self.float(&conversion)?, &mut self.output),
            _ => return Err(unsupported(format!("`printf %{spelling}`"))),
        }
        Ok(())
    }

    fn unescape_argument(&mut self, conversion: &Conversion) -> Result<()> {
        let argument = self.argument();
        let mut rest = argument;
        while let Some((_, escape)) = rest.split_once_str("\\") {
            self.check_escape(escape)?;
            rest = escape.get(1..).unwrap_or_default();
        }
        let unescaped = unescape(argument, Dialect::Argument);
        self.is_cut = unescaped.is_cut;
        conversion.bytes(&unescaped.bytes, &mut self.output);
        Ok(())
    }

    /// Does `%(FORMAT)T`. `rest` starts with its `FORMAT`.
    fn time(&mut self, rest: &mut &[u8]) -> Result<Vec<u8>> {
        let refusal = || unsupported("this use of `printf %(...)T`");
        let (format, after) = rest.split_once_str(")T").ok_or_else(refusal)?;
        *rest = after;
        let seconds = if self.arguments.is_empty() { -1 } else { self.integer(true)? };
        let time = match seconds {
            -1 => Timestamp::now(),
            0.. => Timestamp::from_second(seconds as i64).map_err(|_| refusal())?,
            _ => return Err(refusal()),
        };
        let text = dates::format_as_c(format, &time.to_zoned_datetime(self.shell.time_zone()?))?;
        // bash gives the C library little room.
        let is_plain = format.find_byteset("()").is_none();
        if is_plain && (1..128).contains(&text.len()) { Ok(text) } else { Err(refusal()) }
    }

    /// Takes an argument as an integer in C's notation.
    fn integer(&mut self, is_signed: bool) -> Result<i128> {
        let argument = self.argument();
        if let Some(code) = self.character_code(argument)? {
            return Ok(code.into());
        }
        let text = split_while(argument, is_space).1;
        let unsigned = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
        let (radix, digits) = match unsigned {
            [b'0', b'x' | b'X', digits @ ..] if !digits.is_empty() => (16, digits),
            [b'0', ..] => (8, unsigned),
            _ => (10, unsigned),
        };
        let valid = digits.iter().map_while(|byte| char::from(*byte).to_digit(radix));
        let length = valid.clone().count();
        let value = valid.fold(0, |value: i128, digit| value.saturating_mul(radix.into()).saturating_add(digit.into()));
        let largest = if is_signed { i64::MAX.into() } else { u64::MAX.into() };
        if value > largest {
            return Err(unsupported(format!("`printf` of {:.40}, which is out of range", argument.to_str_lossy())));
        }
        if length < digits.len() || (length == 0 && !argument.is_empty()) {
            self.invalid_number(argument)?;
        }
        Ok(if text.starts_with(b"-") { -value } else { value })
    }

    /// Takes an argument as a double that prints as the long double which bash would make of it.
    fn float(&mut self, conversion: &Conversion) -> Result<f64> {
        let argument = self.argument();
        if let Some(code) = self.character_code(argument)? {
            return Ok(code.into());
        }
        let text = split_while(argument, is_space).1;
        let (value, length) = leading_float(text);
        let letters = text.trim_start_with(|it| it == '-' || it == '+').to_ascii_lowercase();
        let is_special = ["0x", "inf", "nan"].iter().any(|start| letters.starts_with_str(start));
        if is_special || !rounds_like_long_double(&text[..length].to_str_lossy(), value, conversion) {
            return Err(unsupported(format!(
                "`printf` of {:.40}, whose rounding depends on the processor",
                argument.to_str_lossy()
            )));
        }
        if length < text.len() || (length == 0 && !argument.is_empty()) {
            self.invalid_number(argument)?;
        }
        Ok(value)
    }

    /// The number that an argument such as `'A` stands for.
    fn character_code(&self, argument: &[u8]) -> Result<Option<u32>> {
        let [b'\'' | b'"', text @ ..] = argument else { return Ok(None) };
        if text.len() != 1 || !text.is_ascii() {
            self.only_in_bash("a quote before other than one ASCII character")?;
        }
        let byte = text.first().copied().unwrap_or_default();
        Ok(Some(bstr::decode_utf8(text).0.map_or(byte.into(), u32::from)))
    }

    fn invalid_number(&mut self, argument: &[u8]) -> Result<()> {
        self.only_in_bash("an invalid number")?;
        let kind = match argument {
            [b'0', b'0'..=b'9', ..] => "octal ",
            [b'0', b'x', ..] => "hex ",
            _ => "",
        };
        self.print_whole_lines();
        self.shell.complain(format!("{}: invalid {kind}number", argument.as_bstr()));
        self.status = 1;
        Ok(())
    }
}

/// Whether `value`, the double nearest to the decimal number `text`, prints as the nearest long double does.
fn rounds_like_long_double(text: &str, value: f64, conversion: &Conversion) -> bool {
    let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
    if !value.is_normal() {
        return !mantissa.contains(|it| matches!(it, '1'..='9'));
    }
    let value = value.abs();
    let [below, digits, above] = [value.next_down(), value, value.next_up()].map(|it| conversion.float_digits(it));
    if below == above {
        return true;
    }
    // The number is a tie, or more digits are printed than a double has. Work out its long double by division.
    let Some((numerator, denominator)) = fraction(text) else { return false };
    let (mut quotient, mut remainder) = (numerator / denominator, numerator % denominator);
    while quotient < 1 << 63 {
        quotient = quotient * 2 + remainder * 2 / denominator;
        remainder = remainder * 2 % denominator;
    }
    if remainder == 0 {
        return quotient.trailing_zeros() + quotient.leading_zeros() >= u128::BITS - f64::MANTISSA_DIGITS;
    }
    let shown = digits.trim_start_matches(['0', '.']).bytes().filter(u8::is_ascii_digit).count();
    let is_short = shown <= SURE_DIGITS && numerator < 10_u128.pow(SURE_DIGITS as u32);
    let is_rounded_up = remainder * 2 > denominator;
    is_short && digits == if is_rounded_up { above } else { below }
}

/// The size of the decimal number `text` as a numerator and a denominator, if those are small enough.
fn fraction(text: &str) -> Option<(u128, u128)> {
    let text = text.trim_start_matches(['-', '+']);
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, decimals) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits: u128 = [whole, decimals].concat().parse().ok()?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - i32::try_from(decimals.len()).ok()?;
    let scale = 10_u128.checked_pow(exponent.unsigned_abs()).filter(|scale| *scale < u128::MAX / 2)?;
    if exponent < 0 { Some((digits, scale)) } else { Some((digits.checked_mul(scale)?, 1)) }
}

/// `text` as `%q` quotes it.
fn quoted(text: &[u8]) -> Result<Vec<u8>> {
    // Beyond letters and the first planes' symbols, what counts as printable depends on the C library's version.
    let is_known =
        |it: char| it.is_alphanumeric() || matches!(it, '\0'..='\u{17f}' | '\u{2010}'..='\u{2027}' | '\u{fffd}');
    if let Some(odd) = text.chars().find(|it| !is_known(*it)) {
        return Err(unsupported(format!("`printf %q` of the character {}", odd.escape_unicode())));
    } else if text.is_empty() {
        return Ok(b"''".to_vec());
    } else if !text.is_utf8() || text.chars().any(char::is_control) {
        return Ok(dollar_quoted(text));
    }
    let mut output = Vec::new();
    let mut previous = None;
    for &byte in text {
        let is_special = match byte {
            b'#' => previous.is_none(),
            b'~' => matches!(previous, None | Some(b':' | b'=')),
            _ => b" !\"$&'()*,;<>?[\\]^`{|}".contains(&byte),
        };
        if is_special {
            output.push(b'\\');
        }
        output.push(byte);
        previous = Some(byte);
    }
    Ok(output)
}

/// `text` in the form `$'...'`.
fn dollar_quoted(text: &[u8]) -> Vec<u8> {
    let mut output = b"$'".to_vec();
    for (start, end, character) in text.char_indices() {
        let bytes = &text[start..end];
        if let Some(index) = "\x07\x08\t\n\x0b\x0c\r\x1b\\'".find(character) {
            output.extend([b'\\', b"abtnvfrE\\'"[index]]);
        } else if character.is_control() || !bytes.is_utf8() {
            output.extend(bytes.iter().flat_map(|byte| format!("\\{byte:03o}").into_bytes()));
        } else {
            output.extend_from_slice(bytes);
        }
    }
    output.push(b'\'');
    output
}
