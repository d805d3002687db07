//! The command `s`.

use bstr::ByteSlice;

use super::script::RegexOrLast;
use super::text::{Parsed, take_byte_escape};
use crate::regex::{Captures, Regex, to_lower, to_upper};
use crate::stop::{Result, unsupported};

pub(super) struct Substitution {
    pub(super) search: RegexOrLast,
    pub(super) replacement: ReplacementText,
    /// The number of the first match to replace.
    pub(super) first: usize,
    pub(super) is_global: bool,
    pub(super) prints: bool,
    /// The index of the file to write a changed line to.
    pub(super) file: Option<usize>,
}

pub(super) struct ReplacementText {
    parts: Vec<ReplacementPart>,
    /// The highest number of a group that it uses.
    pub(super) last_group: usize,
}

type Conversion = fn(char) -> char;

enum ReplacementPart {
    Text(Vec<u8>),
    Group(usize),
    /// `\U`, `\L` or `\E`.
    ConvertAll(Option<Conversion>),
    /// `\u` or `\l`.
    ConvertNext(Conversion),
}

impl Substitution {
    /// What `text` becomes, or `None` if nothing in it is replaced.
    pub(super) fn apply(&self, regex: &Regex, text: &[u8]) -> Result<Option<Vec<u8>>> {
        if self.replacement.last_group > regex.groups() {
            return Err(unsupported("`sed` with a replacement that names no group"));
        }
        let mut result = Vec::new();
        let (mut start, mut copied, mut count) = (0, 0, 0);
        let mut last_end = None;
        while let Some(captures) = self.find(regex, text, start)? {
            let found = captures[0].clone().unwrap_or_default();
            // An empty match does not count just after another match.
            if last_end != Some(found.end) {
                count += 1;
                if count >= self.first {
                    result.extend_from_slice(&text[copied..found.start]);
                    self.replacement.add_to(&mut result, text, &captures)?;
                    copied = found.end;
                    if !self.is_global {
                        break;
                    }
                }
            }
            last_end = Some(found.end);
            start = found.end;
            if found.is_empty() {
                let Some(next) = step_over_character(regex, text, start)? else { break };
                start = next;
            }
        }
        if count < self.first {
            return Ok(None);
        }
        result.extend_from_slice(&text[copied..]);
        Ok(Some(result))
    }

    fn find(&self, regex: &Regex, text: &[u8], start: usize) -> Result<Option<Captures>> {
        if self.replacement.last_group > 0 {
            return regex.captures_at(text, start);
        }
        Ok(regex.find_at(text, start)?.map(|found| vec![Some(found)]))
    }
}

/// Where to search on after an empty match at `position`, unless that is the end.
fn step_over_character(regex: &Regex, text: &[u8], position: usize) -> Result<Option<usize>> {
    let (character, width) = bstr::decode_utf8(&text[position..]);
    if character.is_none() || width == 1 {
        return Ok((width > 0).then_some(position + 1));
    }
    // GNU's `sed` steps over one byte, and so would cut the character in two.
    if regex.find_at(text, position + 1)?.is_some_and(|found| found.start < position + width) {
        return Err(unsupported("`sed` replacing an empty match inside a character that is not ASCII"));
    }
    Ok(Some(position + width))
}

impl ReplacementText {
    pub(super) fn parse(mut text: &[u8]) -> Parsed<Self> {
        let mut replacement = Self { parts: Vec::new(), last_group: 0 };
        while let Some(&byte) = text.split_off_first() {
            let part = match byte {
                b'&' => ReplacementPart::Group(0),
                b'\\' => take_escape(&mut text)?,
                _ => ReplacementPart::Text(vec![byte]),
            };
            if let ReplacementPart::Group(number) = part {
                replacement.last_group = replacement.last_group.max(number);
            }
            match (replacement.parts.last_mut(), part) {
                (Some(ReplacementPart::Text(earlier)), ReplacementPart::Text(more)) => earlier.extend(more),
                (_, part) => replacement.parts.push(part),
            }
        }
        Ok(replacement)
    }

    fn add_to(&self, result: &mut Vec<u8>, text: &[u8], captures: &Captures) -> Result<()> {
        let (mut for_all, mut for_next) = (None, None);
        // `\u` outlasts one empty group, but not two.
        let mut has_waited = false;
        for part in &self.parts {
            let bytes = match part {
                ReplacementPart::Text(bytes) => &bytes[..],
                ReplacementPart::Group(number) => &text[captures[*number].clone().unwrap_or_default()],
                ReplacementPart::ConvertAll(conversion) => {
                    (for_all, for_next) = (*conversion, None);
                    continue;
                }
                ReplacementPart::ConvertNext(conversion) => {
                    (for_next, has_waited) = (Some(*conversion), false);
                    continue;
                }
            };
            if bytes.is_empty() && !has_waited {
                has_waited = true;
            } else {
                add_converted(result, bytes, for_next.take(), for_all)?;
            }
        }
        Ok(())
    }
}

fn take_escape(text: &mut &[u8]) -> Parsed<ReplacementPart> {
    if let Some(byte) = take_byte_escape(text)? {
        return Ok(ReplacementPart::Text(vec![byte]));
    }
    Ok(match *text.split_off_first().ok_or("a backslash at the end of a replacement")? {
        digit @ b'0'..=b'9' => ReplacementPart::Group(usize::from(digit - b'0')),
        b'U' => ReplacementPart::ConvertAll(Some(to_upper)),
        b'L' => ReplacementPart::ConvertAll(Some(to_lower)),
        b'E' => ReplacementPart::ConvertAll(None),
        b'u' => ReplacementPart::ConvertNext(to_upper),
        b'l' => ReplacementPart::ConvertNext(to_lower),
        byte => ReplacementPart::Text(vec![byte]),
    })
}

fn add_converted(result: &mut Vec<u8>, bytes: &[u8], first: Option<Conversion>, all: Option<Conversion>) -> Result<()> {
    if first.is_none() && all.is_none() {
        result.extend_from_slice(bytes);
        return Ok(());
    }
    let text = bytes.to_str().ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| unsupported("`sed` changing the case of what is not text"))?;
    for (index, character) in text.char_indices() {
        let conversion = match index {
            0 => first.or(all),
            _ => all,
        };
        let converted = conversion.map_or(character, |convert| convert(character));
        result.extend_from_slice(converted.encode_utf8(&mut [0; 4]).as_bytes());
    }
    Ok(())
}
