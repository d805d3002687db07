//! Names as GNU's tools quote them in messages.

use bstr::ByteSlice;

use crate::bytes::c_escape;

/// A name in quotes that a shell could read back, as in `rm: cannot remove 'a b'`.
pub(crate) fn quoted(name: &[u8]) -> String {
    if name.contains(&b'\'') && suits_double_quotes(name) {
        return format!("\"{}\"", name.as_bstr());
    }
    let mut text = String::from("'");
    let mut is_in_escapes = false;
    for (bytes, printable) in characters(name) {
        match printable {
            Some('\'') => text.push_str("'\\''"),
            Some(character) => {
                if is_in_escapes {
                    text.push_str("''");
                }
                text.push(character);
            }
            None => {
                if !is_in_escapes {
                    text.push_str("'$'");
                }
                text.extend(bytes.iter().map(c_escape));
            }
        }
        is_in_escapes = printable.is_none();
    }
    text + "'"
}

/// A name that is [`quoted`] only if a shell would misread it or it has a colon, as in `cat: a.txt: Is a directory`.
pub(crate) fn quoted_if_needed(name: &[u8]) -> String {
    let is_special =
        |(_, printable): (_, Option<char>)| printable.is_none_or(|it| " !\"$&'()*:;<=>?[\\^`|".contains(it));
    let is_special_here = matches!(name, [] | [b'#' | b'~', ..] | [b'{' | b'}']);
    if is_special_here || characters(name).any(is_special) { quoted(name) } else { name.as_bstr().to_string() }
}

/// Text in curly quotes, as in `mkdir: cannot create directory ‘a’`.
pub(crate) fn in_curly_quotes(name: &[u8]) -> String {
    let mut text = String::from("‘");
    for (bytes, printable) in characters(name) {
        match printable {
            Some(character @ ('\\' | '’')) => text.extend(['\\', character]),
            Some(character) => text.push(character),
            None => text.extend(bytes.iter().map(c_escape)),
        }
    }
    text + "’"
}

fn suits_double_quotes(name: &[u8]) -> bool {
    let rest = if matches!(name, [b'#' | b'~', ..]) { &name[1..] } else { name };
    characters(rest).all(|(_, printable)| printable.is_some_and(|it| !"!\"#$&()*;<=>?[\\^`{|}~".contains(it)))
}

/// The bytes of each character, and the character if it can be printed.
fn characters(name: &[u8]) -> impl Iterator<Item = (&[u8], Option<char>)> {
    name.char_indices().map(|(start, end, character)| {
        let bytes = &name[start..end];
        let is_printable = bytes.is_utf8() && !character.is_control() && !matches!(character, '\u{2028}' | '\u{2029}');
        (bytes, is_printable.then_some(character))
    })
}
