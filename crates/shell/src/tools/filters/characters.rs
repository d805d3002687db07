//! What glibc 2.36 knows of a character in `C.UTF-8`: whether it prints, and how wide it is.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicodeRange, HirKind};
use unicode_width::UnicodeWidthChar;

use crate::stop::{Result, unsupported};

/// A set of characters, as sorted ranges.
struct Set(Vec<ClassUnicodeRange>);

impl Set {
    fn of(class: &str) -> Self {
        match regex_syntax::parse(class).map(|parsed| parsed.into_kind()) {
            Ok(HirKind::Class(Class::Unicode(class))) => Self(class.ranges().to_vec()),
            _ => unreachable!("{class} is a class of characters"),
        }
    }

    fn contains(&self, character: char) -> bool {
        let index = self.0.partition_point(|range| range.end() < character);
        self.0.get(index).is_some_and(|range| range.start() <= character)
    }
}

static PRINTABLE: LazyLock<Set> = LazyLock::new(|| Set::of(r"[\p{Age:14.0}--[\p{Cn}\p{Cc}\p{Zl}\p{Zp}]]"));
static WITHOUT_WIDTH: LazyLock<Set> = LazyLock::new(|| Set::of(r"[[\p{Mn}\p{Me}\p{Cf}]--[\u00ad\p{PCM}]]"));
/// The characters that glibc and later versions of Unicode may give different widths.
static DISPUTED: LazyLock<Set> = LazyLock::new(|| {
    Set::of(concat!(
        r"[\u1160-\u11ff\u17a4\u17d8\u2630-\u2637\u268a-\u268f\u3248-\u324f\u4dc0-\u4dff\ud7b0-\ud7ff",
        r"\U0001171e\U0001d300-\U0001d376]"
    ))
});

pub(super) fn is_printable(character: char) -> bool {
    if character.is_ascii() { !character.is_ascii_control() } else { PRINTABLE.contains(character) }
}

/// How many columns of a terminal a printable character takes.
pub(super) fn width(character: char) -> Result<usize> {
    if character.is_ascii() {
        return Ok(1);
    }
    match character.width() {
        _ if DISPUTED.contains(character) => {}
        _ if WITHOUT_WIDTH.contains(character) => return Ok(0),
        Some(width @ (1 | 2)) => return Ok(width),
        _ => {}
    }
    Err(unsupported(format!("measuring the width of the character U+{:04X}", u32::from(character))))
}
