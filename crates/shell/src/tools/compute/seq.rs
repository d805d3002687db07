//! `seq`, counting in exact decimals where the real one counts in long doubles, and refusing where that could show.

use bstr::{BString, ByteSlice};

use super::c_format::{Conversion, leading_float};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed, unsupported};

const OPTIONS: &str = "-s,--separator= -w,--equal-width -f,--format=";

pub(super) static COMMANDS: &[Command] = &[Command { name: "seq", syntax: Syntax::Own, options: OPTIONS, run: start }];

/// The most digits of a whole number, all of which a long double holds.
const MAX_DIGITS: usize = 18;
/// Counted in its last decimal place, a number below this is exact enough as a double too.
const MAX_FRACTIONAL: u128 = 100_000_000_000_000;

/// An operand: `digits`, of which the last `decimals` follow the point.
struct Decimal {
    digits: i128,
    decimals: usize,
    /// How wide it was written before the point.
    whole_width: usize,
}

impl Decimal {
    fn parse(text: &[u8]) -> Result<Self> {
        let refusal = || unsupported(format!("`seq` with the number `{:.40}`", text.to_str_lossy()));
        let could_be_number = |it: &u8| b"0123456789iInN".contains(it);
        if !text.iter().any(could_be_number) {
            return Err(failed(1, format!("invalid floating point argument: ‘{}’", text.as_bstr())));
        }
        let text = text.to_str().map_err(|_| refusal())?.trim_start_matches(' ');
        let (whole, decimals) = text.split_once('.').unwrap_or((text, ""));
        let digits: i128 = [whole, decimals].concat().parse().map_err(|_| refusal())?;
        let is_odd = text.ends_with('.') || text.starts_with('+') || decimals.starts_with(['-', '+']);
        if is_odd || text.len() > MAX_DIGITS || (digits == 0 && text.starts_with('-')) {
            return Err(refusal());
        }
        Ok(Self { digits, decimals: decimals.len(), whole_width: whole.len() + usize::from(matches!(whole, "" | "-")) })
    }

    fn in_units_of(&self, decimals: usize) -> i128 {
        self.digits * 10_i128.pow((decimals - self.decimals) as u32)
    }
}

/// A format with its one conversion.
struct Format {
    before: Vec<u8>,
    conversion: Conversion,
    after: Vec<u8>,
}

impl Format {
    fn parse(text: &[u8]) -> Result<Self> {
        let refusal = || unsupported(format!("`seq -f {:.40}`", text.to_str_lossy()));
        let (before, mut after) = text.split_once_str("%").ok_or_else(refusal)?;
        let conversion = Conversion::take(&mut after, || Err(refusal()))?;
        if !conversion.is_float() || conversion.has_size || after.replace("%%", "").contains(&b'%') {
            return Err(refusal());
        }
        Ok(Self { before: before.to_vec(), conversion, after: after.replace("%%", "%") })
    }

    /// The number that a reader would take `value` for, once it is printed.
    fn read_back(&self, value: f64) -> f64 {
        leading_float(self.conversion.float_digits(value).as_bytes()).0.copysign(value)
    }

    /// Whether a fraction prints as itself, with none of the digits that binary cannot get right.
    fn shows_exactly(&self, value: f64) -> bool {
        let [below, above] = [1.0 - 1e-15, 1.0 + 1e-15].map(|error| self.conversion.float_digits(value * error));
        self.read_back(value) == value && below == above
    }
}

fn start(shell: &mut Shell, args: &Args) -> Result<u8> {
    let mut words: Vec<BString> = args.operands.clone();
    let mut index = 0;
    while let Some(word) = words.get(index) {
        match word.as_bytes() {
            [b'-', b'0'..=b'9' | b'.', ..] => words.insert(index, "--".into()),
            b"-s" | b"-f" | b"-ws" | b"--separator" | b"--format" => index += 2,
            b"--" => break,
            [b'-', _, ..] => index += 1,
            _ => break,
        }
    }
    seq(shell, &args.parse_again(Syntax::Leading, &words)?)
}

fn seq(shell: &mut Shell, args: &Args) -> Result<u8> {
    let numbers: Vec<Decimal> = args.operands.iter().map(|text| Decimal::parse(text)).collect::<Result<_>>()?;
    let one = Decimal { digits: 1, decimals: 0, whole_width: 1 };
    let (first, step, last) = match &numbers[..] {
        [] => return Err(failed(1, "missing operand")),
        [last] => (&one, &one, last),
        [first, last] => (first, &one, last),
        [first, step, last] => (first, step, last),
        _ => return Err(failed(1, format!("extra operand ‘{}’", args.operands[3]))),
    };
    if step.digits == 0 {
        return Err(failed(1, format!("invalid Zero increment value: ‘{}’", args.operands[1])));
    } else if args.has("-w") && args.has("-f") {
        return Err(failed(1, "format string may not be specified when printing equal width strings"));
    }
    let format = args.value("-f").map(|text| Format::parse(text)).transpose()?;
    let shown = first.decimals.max(step.decimals);
    let decimals = shown.max(last.decimals);
    let fraction_width = if shown == 0 { 0 } else { shown + 1 };
    let width = if args.has("-w") { first.whole_width.max(last.whole_width) + fraction_width } else { 0 };
    let [first, step, last] = [first, step, last].map(|number| number.in_units_of(decimals));
    let unit = 10_i128.pow(decimals as u32);
    let as_float = |number: i128| number as f64 / unit as f64;
    let is_in_range = |number: i128| if step > 0 { number <= last } else { number >= last };
    let is_exact_in_binary = [first, step].iter().all(|number| number % 5_i128.pow(decimals as u32) == 0);
    let is_large = [first, step, last].iter().any(|number| number.unsigned_abs() >= MAX_FRACTIONAL);
    let inexact = || args.refuse("with numbers whose rounding depends on the processor");
    if is_large && (decimals > 0 || format.is_some()) {
        return Err(inexact());
    }

    let separator = args.value("-s").map_or(&b"\n"[..], |text| text);
    let mut number = first;
    while is_in_range(number) {
        let mut text = if number == first { Vec::new() } else { separator.to_vec() };
        // Inexact steps can miss zero on either side, and the sign would show.
        let may_miss_zero = number == 0 && number != first;
        let may_show_error = format.as_ref().is_some_and(|format| !format.shows_exactly(as_float(number)));
        if !is_exact_in_binary && (may_miss_zero || may_show_error) {
            return Err(inexact());
        }
        match &format {
            Some(format) => {
                text.extend_from_slice(&format.before);
                format.conversion.float(as_float(number), &mut text);
                text.extend_from_slice(&format.after);
            }
            None if decimals == 0 => text.extend(format!("{number:0width$}").bytes()),
            None => text.extend(format!("{:0width$.shown$}", as_float(number)).bytes()),
        }
        shell.print(text);
        number += step;
    }
    if number == first {
        return Ok(0);
    }
    // The real one goes one step further if the format rounds that number to the last.
    if format.is_some_and(|format| format.read_back(as_float(number)) == as_float(last)) {
        return Err(inexact());
    }
    shell.print("\n");
    Ok(0)
}
