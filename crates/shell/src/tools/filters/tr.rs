//! `tr`. As GNU's does, it works on bytes.

use bstr::ByteSlice;

use super::input::read_or_fail;
use crate::bytes::{decimal, split_while};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::pattern;
use crate::stop::{Result, failed, unsupported};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "tr",
    syntax: Syntax::Leading,
    options: "-c,-C,--complement -d,--delete -s,--squeeze-repeats -t,--truncate-set1",
    run: tr,
}];

fn tr(shell: &mut Shell, args: &Args) -> Result<u8> {
    let refuse = || args.refuse(bstr::join(" ", &args.operands).as_bstr());
    let (deletes, squeezes) = (args.has("-d"), args.has("-s"));
    let (mut first, second) = match &args.operands[..] {
        [first] if deletes != squeezes => (Set::parse(shell, first)?, None),
        [first, second] if !deletes || squeezes => (Set::parse(shell, first)?, Some(Set::parse(shell, second)?)),
        _ => return Err(refuse()),
    };
    if first.filler.is_some() || (deletes && second.as_ref().is_some_and(|set| set.filler.is_some())) {
        return Err(refuse());
    }
    if args.has("-c") {
        first.bytes = (0..=u8::MAX).filter(|byte| !first.bytes.contains(byte)).collect();
    }
    let mut table: [u8; 256] = std::array::from_fn(|byte| byte as u8);
    let last = match second {
        Some(second) if !deletes => {
            let replacements = second.fitted_to(&first, args).ok_or_else(refuse)?;
            for (from, to) in first.bytes.iter().zip(&replacements) {
                table[usize::from(*from)] = *to;
            }
            replacements
        }
        Some(second) => second.bytes,
        None => first.bytes.clone(),
    };
    let is_deleted = membership(if deletes { &first.bytes } else { &[] });
    let is_squeezed = membership(if squeezes { &last } else { &[] });
    let input = read_or_fail(shell, b"-", 1)?;
    let mut output = Vec::with_capacity(input.len());
    for byte in input.into_iter().filter(|byte| !is_deleted[usize::from(*byte)]) {
        let byte = table[usize::from(byte)];
        if !is_squeezed[usize::from(byte)] || output.last() != Some(&byte) {
            output.push(byte);
        }
    }
    shell.print(output);
    Ok(0)
}

fn membership(bytes: &[u8]) -> [bool; 256] {
    let mut is_member = [false; 256];
    for byte in bytes {
        is_member[usize::from(*byte)] = true;
    }
    is_member
}

/// One operand, with its ranges and classes spelled out.
#[derive(Default)]
struct Set {
    bytes: Vec<u8>,
    /// Where each class starts in `bytes`, and whether it is `upper` or `lower`.
    classes: Vec<(usize, bool)>,
    ends_in_class: bool,
    /// Where `[x*]` stands in `bytes`, and its byte.
    filler: Option<(usize, u8)>,
}

/// A byte of an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SetByte {
    Plain(u8),
    /// Written with a backslash, and so without any special meaning.
    Escaped(u8),
}

impl SetByte {
    fn byte(self) -> u8 {
        let (Self::Plain(byte) | Self::Escaped(byte)) = self;
        byte
    }
}

impl Set {
    fn parse(shell: &mut Shell, text: &[u8]) -> Result<Self> {
        use SetByte::Plain;
        let refuse = || unsupported(format!("`tr` with the set {:.80}", text.as_bstr()));
        let tokens = tokens(shell, text).ok_or_else(refuse)?;
        let mut set = Self::default();
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            let classes_before = set.classes.len();
            let is_closed = |inside: &[SetByte]| inside.contains(&Plain(b']'));
            rest = match rest {
                [Plain(b'['), Plain(mark @ (b':' | b'=')), inside @ ..] if closing(inside, *mark).is_some() => {
                    set.add_class(inside, *mark).ok_or_else(refuse)?
                }
                [Plain(b'['), repeated, Plain(b'*'), inside @ ..] if is_closed(inside) => {
                    set.add_repeat(repeated.byte(), inside).ok_or_else(refuse)?
                }
                [low, Plain(b'-'), high, after @ ..] => {
                    let (low, high) = (low.byte(), high.byte());
                    if high < low {
                        let range = [low, b'-', high].escape_ascii().to_string();
                        let message = format!("range-endpoints of '{range}' are in reverse collating sequence order");
                        return Err(failed(1, message));
                    }
                    set.bytes.extend(low..=high);
                    after
                }
                _ => {
                    set.bytes.push(rest[0].byte());
                    &rest[1..]
                }
            };
            set.ends_in_class = set.classes.len() > classes_before;
        }
        Ok(set)
    }

    /// Adds the class whose name `inside` starts with, and gives what follows it.
    fn add_class<'a>(&mut self, inside: &'a [SetByte], mark: u8) -> Option<&'a [SetByte]> {
        let length = closing(inside, mark)?;
        let name: String = inside[..length].iter().map(|token| char::from(token.byte())).collect();
        let is_member = match mark {
            b':' => pattern::class(&name)?,
            _ => return None,
        };
        self.classes.push((self.bytes.len(), name == "upper" || name == "lower"));
        self.bytes.extend((0..=127).filter(|byte| is_member(char::from(*byte))));
        Some(&inside[length + 2..])
    }

    /// Adds `[x*]` or `[x*3]`, of which `inside` follows the star, and gives what follows it.
    fn add_repeat<'a>(&mut self, byte: u8, inside: &'a [SetByte]) -> Option<&'a [SetByte]> {
        let length = inside.iter().position(|token| *token == SetByte::Plain(b']'))?;
        let digits: Vec<u8> = inside[..length].iter().map(|token| token.byte()).collect();
        match digits[..] {
            [] if self.filler.is_none() => self.filler = Some((self.bytes.len(), byte)),
            [b'1'..=b'9', ..] if digits.len() <= 4 => self.bytes.extend(std::iter::repeat_n(byte, decimal(&digits)?)),
            _ => return None,
        }
        Some(&inside[length + 1..])
    }

    /// What each byte of `first` becomes. `None` if GNU's `tr` may not accept the pair.
    fn fitted_to(mut self, first: &Self, args: &Args) -> Option<Vec<u8>> {
        let faces_case = |class: &(usize, bool)| class.1 && first.classes.contains(class);
        let may_have_classes = !args.has("-c") && self.filler.is_none();
        if !self.classes.iter().all(|class| may_have_classes && faces_case(class)) {
            return None;
        }
        let missing = first.bytes.len().saturating_sub(self.bytes.len());
        if let Some((index, byte)) = self.filler {
            self.bytes.splice(index..index, std::iter::repeat_n(byte, missing));
        } else if missing > 0 && !args.has("-t") {
            let last = match self.bytes.last() {
                Some(last) if !self.ends_in_class => *last,
                _ => return None,
            };
            self.bytes.resize(first.bytes.len(), last);
        }
        let maps_all_to_one = self.bytes.len() == first.bytes.len() && self.bytes.windows(2).all(|it| it[0] == it[1]);
        let must_map_all_to_one = args.has("-c") && !first.classes.is_empty();
        (maps_all_to_one || !must_map_all_to_one).then_some(self.bytes)
    }
}

/// Where `:]` or `=]` is.
fn closing(tokens: &[SetByte], mark: u8) -> Option<usize> {
    tokens.windows(2).position(|pair| pair == [SetByte::Plain(mark), SetByte::Plain(b']')])
}

/// `None` for an octal number that is too large for a byte.
fn tokens(shell: &mut Shell, mut text: &[u8]) -> Option<Vec<SetByte>> {
    let mut tokens = Vec::new();
    while !text.is_empty() {
        let (token, length) = match text {
            [b'\\'] => {
                shell.complain("warning: an unescaped backslash at end of string is not portable");
                (SetByte::Plain(b'\\'), 1)
            }
            [b'\\', b'0'..=b'7', ..] => {
                let digits = split_while(&text[1..text.len().min(4)], |byte| matches!(byte, b'0'..=b'7')).0;
                (SetByte::Escaped(u8::from_str_radix(digits.to_str().ok()?, 8).ok()?), digits.len() + 1)
            }
            [b'\\', letter, ..] => {
                let control = b"abtnvfr".find_byte(*letter).map(|index| index as u8 + 7);
                (SetByte::Escaped(control.unwrap_or(*letter)), 2)
            }
            _ => (SetByte::Plain(text[0]), 1),
        };
        tokens.push(token);
        text = &text[length..];
    }
    Some(tokens)
}
