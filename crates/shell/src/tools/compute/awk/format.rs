//! Turning values into text, by `printf` and otherwise.

use bstr::ByteSlice;

use super::errors::{fatal, refuse};
use super::machine::Machine;
use super::tree::CONVFMT;
use super::value::{AwkText, AwkValue, characters};
use crate::stop::Result;
use crate::tools::compute::c_format::Conversion;

impl Machine<'_> {
    pub(super) fn text(&self, value: &AwkValue) -> Result<AwkText> {
        self.text_by(CONVFMT, value)
    }

    /// `value` as text. A fraction is written by the format in the variable `slot`.
    pub(super) fn text_by(&self, slot: usize, value: &AwkValue) -> Result<AwkText> {
        let number = match value {
            AwkValue::Unset => return Ok(AwkText::default()),
            AwkValue::Text(text) | AwkValue::Input(text) | AwkValue::Key(text) => return Ok(text.clone()),
            AwkValue::Number(number) => finite(*number)?,
        };
        if number.fract() == 0.0 {
            let digits = if number.abs() < 1e18 { (number as i64).to_string() } else { format!("{number:.0}") };
            return Ok(digits.as_bytes().into());
        }
        match self.special(slot) {
            AwkValue::Text(format) | AwkValue::Input(format) if !format.contains(&b's') => {
                Ok(self.format(format, std::slice::from_ref(value))?.into())
            }
            _ => Err(refuse("this value of `CONVFMT` or `OFMT`")),
        }
    }

    /// What `sprintf` gives.
    pub(super) fn format(&self, mut format: &[u8], values: &[AwkValue]) -> Result<Vec<u8>> {
        let mut values = values.iter();
        let mut next = || values.next().ok_or_else(|| fatal("not enough arguments to satisfy format string"));
        let mut output = Vec::new();
        while let Some((before, after)) = format.split_once_str("%") {
            output.extend_from_slice(before);
            format = after;
            let conversion = Conversion::take(&mut format, || Ok(next()?.number() as i64))?;
            let spelling = &after[..after.len() - format.len()];
            let is_long = spelling.iter().filter(|byte| b"hlL".contains(byte)).count() > 1;
            match conversion.letter {
                _ if is_long => return Err(refuse(format!("the format `%{:.20}`", spelling.to_str_lossy()))),
                b'%' => output.push(b'%'),
                b's' => self.format_text(&conversion, &self.text(next()?)?, &mut output)?,
                b'c' => self.format_character(conversion, next()?, &mut output)?,
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => format_integer(&conversion, next()?.number(), &mut output)?,
                _ if conversion.is_float() => conversion.float(finite(next()?.number())?, &mut output),
                letter if b"aAjtzP$*.-+ #'".contains(&letter) || letter.is_ascii_digit() => {
                    return Err(refuse(format!("the format `%{:.20}`", spelling.to_str_lossy())));
                }
                _ => {
                    output.push(b'%');
                    output.extend_from_slice(spelling);
                }
            }
        }
        output.extend_from_slice(format);
        Ok(output)
    }

    fn format_text(&self, conversion: &Conversion, text: &[u8], output: &mut Vec<u8>) -> Result<()> {
        if text.is_ascii() || (conversion.width == 0 && conversion.precision.is_none()) {
            conversion.bytes(text, output);
        } else {
            let shown: String = characters(text)?.chars().take(conversion.precision.unwrap_or(usize::MAX)).collect();
            conversion.pad(shown.as_bytes(), shown.chars().count(), output);
        }
        Ok(())
    }

    fn format_character(&self, conversion: Conversion, value: &AwkValue, output: &mut Vec<u8>) -> Result<()> {
        let character = match (value, value.as_numeric()) {
            (AwkValue::Key(_), Some(_)) => None,
            (_, Some(code)) => u32::try_from(code as i64).ok().and_then(char::from_u32),
            (_, None) => Some(characters(&self.text(value)?)?.chars().next().unwrap_or('\0')),
        };
        let character = character
            .filter(|character| character.is_ascii() || !self.is_byte_locale)
            .ok_or_else(|| refuse("`%c` of this value"))?;
        conversion.pad(character.to_string().as_bytes(), 1, output);
        Ok(())
    }
}

fn format_integer(conversion: &Conversion, number: f64, output: &mut Vec<u8>) -> Result<()> {
    let integer = finite(number)? as i128;
    let is_in_range = match conversion.letter {
        b'd' | b'i' => number.abs() < 1e38,
        _ => (i128::from(i64::MIN)..=i128::from(u64::MAX)).contains(&integer),
    };
    // In these, gawk does not follow C.
    let has_odd_flags = conversion.precision.is_some_and(|it| conversion.is_alternate || (it == 0 && integer == 0));
    if !is_in_range || has_odd_flags {
        return Err(refuse(format!("this format for the number {number:e}")));
    }
    conversion.integer(integer, output);
    Ok(())
}

/// Refuses an infinity or what is not a number, whose text depends on the version and the processor.
fn finite(number: f64) -> Result<f64> {
    if number.is_finite() { Ok(number) } else { Err(refuse(format!("printing the number {number}"))) }
}
