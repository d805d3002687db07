//! Permission bits: reading `u+x` and `644`, showing `rwxr-xr-x`, and setting them.

use bstr::ByteSlice;

use super::quoting::quoted;
use crate::interpreter::Shell;
use crate::stop::{Result, Stop, failed, unsupported};
use crate::{FileError, Kind, Stat};

/// The bits for reading, writing and running, without setuid, setgid and sticky.
pub(super) const PERMISSIONS: u32 = 0o777;
/// The bits that let someone run a file or enter a folder.
pub(super) const EXECUTE: u32 = 0o111;

/// A mode as `chmod` takes it, without setuid, setgid and sticky bits.
pub(super) struct ModeChange {
    steps: Vec<ModeClause>,
}

struct ModeClause {
    /// The bits of the classes that were named. With none, the umask says which bits may change.
    classes: u32,
    operator: u8,
    bits: Bits,
}

enum Bits {
    /// `executes_if_any` stands for `X`.
    Given { bits: u32, executes_if_any: bool },
    /// Those that one class has, as in `g=u`. The number is how far up that class's bits lie.
    OfClass(u32),
}

impl ModeChange {
    /// `None` if `text` is no mode, or names a special bit.
    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        if text.first()?.is_ascii_digit() {
            let bits = u32::from_str_radix(text.to_str().ok()?, 8).ok().filter(|bits| *bits <= PERMISSIONS)?;
            let bits = Bits::Given { bits, executes_if_any: false };
            return Some(Self { steps: vec![ModeClause { classes: PERMISSIONS, operator: b'=', bits }] });
        }
        let mut steps = Vec::new();
        for clause in text.split_str(",") {
            let (letters, mut rest) = clause.split_at(clause.find_byteset("+-=")?);
            let mut classes = 0;
            for letter in letters {
                classes |= if *letter == b'a' { PERMISSIONS } else { 0o7 << shift_of(*letter)? };
            }
            while let Some((&operator, after)) = rest.split_first() {
                let letters;
                (letters, rest) = after.split_at(after.find_byteset("+-=").unwrap_or(after.len()));
                steps.push(ModeClause { classes, operator, bits: Bits::parse(letters)? });
            }
        }
        Some(Self { steps })
    }

    /// What becomes of `mode`.
    pub(super) fn apply(&self, mut mode: u32, is_folder: bool, umask: u32) -> u32 {
        for step in &self.steps {
            let bits = match step.bits {
                Bits::Given { bits, executes_if_any: true } if is_folder || mode & EXECUTE != 0 => bits | EXECUTE,
                Bits::Given { bits, .. } => bits,
                Bits::OfClass(shift) => (mode >> shift & 0o7) * EXECUTE,
            };
            let (allowed, cleared) = match step.classes {
                0 => (!umask, PERMISSIONS),
                classes => (classes, classes),
            };
            mode = match step.operator {
                b'+' => mode | (bits & allowed),
                b'-' => mode & !(bits & allowed),
                _ => (mode & !cleared) | (bits & allowed),
            };
        }
        mode
    }
}

impl Bits {
    fn parse(letters: &[u8]) -> Option<Self> {
        if let [letter] = letters
            && let Some(shift) = shift_of(*letter)
        {
            return Some(Self::OfClass(shift));
        }
        let mut bits = 0;
        for letter in letters {
            bits |= match letter {
                b'r' => 0o444,
                b'w' => 0o222,
                b'x' => EXECUTE,
                b'X' => 0,
                _ => return None,
            };
        }
        Some(Self::Given { bits, executes_if_any: letters.contains(&b'X') })
    }
}

fn shift_of(class: u8) -> Option<u32> {
    match class {
        b'u' => Some(6),
        b'g' => Some(3),
        b'o' => Some(0),
        _ => None,
    }
}

/// `mode` as nine letters, such as `rwxr-xr-x`.
pub(crate) fn letters(mode: u32) -> String {
    let mut text = String::new();
    for (shift, special_bit, special) in [(6, 0o4000, 's'), (3, 0o2000, 's'), (0, 0o1000, 't')] {
        let bits = mode >> shift;
        text.push(if bits & 4 != 0 { 'r' } else { '-' });
        text.push(if bits & 2 != 0 { 'w' } else { '-' });
        text.push(match (mode & special_bit != 0, bits & 1 != 0) {
            (true, true) => special,
            (true, false) => special.to_ascii_uppercase(),
            (false, true) => 'x',
            (false, false) => '-',
        });
    }
    text
}

/// An entry's kind and mode as ten letters, such as `drwxr-xr-x`.
pub(super) fn kind_and_letters(stat: &Stat, path: &[u8]) -> Result<String> {
    let kind = match stat.kind {
        Kind::File => '-',
        Kind::Folder => 'd',
        Kind::Link => 'l',
        Kind::Special => return Err(unknown_kind(path)),
    };
    Ok(format!("{kind}{}", letters(stat.mode)))
}

/// The refusal to say whether `path` is a pipe, a socket or a device, which no host tells.
pub(super) fn unknown_kind(path: &[u8]) -> Stop {
    unsupported(format!("telling what kind of special file {:.80} is", quoted(path)))
}

/// Gives an entry the mode that the script has asked for.
pub(super) fn set_mode(shell: &mut Shell, path: &[u8], mode: u32) -> Result<()> {
    check_special_bits(shell, path, mode)?;
    shell.set_mode(path, mode).map_err(|error| cannot_change(path, &error))
}

/// Gives a copy the mode of its original, unless it lies where no modes are kept.
pub(super) fn carry_mode(shell: &mut Shell, path: &[u8], mode: u32) -> Result<()> {
    check_special_bits(shell, path, mode)?;
    match shell.set_mode(path, mode) {
        Ok(()) | Err(FileError::NotKept) => Ok(()),
        Err(error) => Err(cannot_change(path, &error)),
    }
}

/// Refuses to change a mode that has, or is to have, a setuid, setgid or sticky bit.
fn check_special_bits(shell: &mut Shell, path: &[u8], mode: u32) -> Result<()> {
    let old = shell.stat(path).map_or(0, |stat| stat.mode);
    if old != mode && (old | mode) > PERMISSIONS {
        return Err(unsupported(format!("a setuid, setgid or sticky bit in the mode of {:.80}", quoted(path))));
    }
    Ok(())
}

fn cannot_change(path: &[u8], error: &FileError) -> Stop {
    failed(1, format!("changing permissions of {}: {error}", quoted(path)))
}
