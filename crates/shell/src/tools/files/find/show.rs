//! `find -printf`.

use bstr::ByteSlice;

use super::{FindRun, Visited, cannot_reach, type_letter};
use crate::Kind;
use crate::interpreter::Shell;
use crate::stop::{Result, Stop, unsupported};
use crate::tools::files::facts::{self, BLOCK_BYTES, show_time};
use crate::tools::files::layout::{Directive, LayoutPiece};
use crate::tools::files::modes::kind_and_letters;
use crate::tools::files::names::last_name;

impl FindRun {
    pub(super) fn print_formatted(
        &mut self,
        shell: &mut Shell,
        pieces: &[LayoutPiece],
        found: &mut Visited,
    ) -> Result<()> {
        let mut output = Vec::new();
        for piece in pieces {
            match piece {
                LayoutPiece::Byte(byte) => output.push(*byte),
                LayoutPiece::Directive(directive) => {
                    directive.write(&self.value(shell, directive, found)?, &mut output)
                }
            }
        }
        shell.print(output);
        Ok(())
    }

    fn value(&mut self, shell: &mut Shell, directive: &Directive, found: &mut Visited) -> Result<Vec<u8>> {
        let path = &found.path;
        // For these two a precision is a least number of digits.
        if b"dm".contains(&directive.letter) && directive.precision.is_some() {
            return Err(unknown(directive));
        }
        Ok(match directive.letter {
            b'p' => path.to_vec(),
            b'H' => found.start.to_vec(),
            b'P' => {
                let below = &path[found.start.len()..];
                below.strip_prefix(b"/").unwrap_or(below).to_vec()
            }
            b'f' | b'h' if last_name(path) == b"/" || path.ends_with(b"//") => return Err(unknown(directive)),
            b'f' if path.ends_with(b"/") => [last_name(path), b"/"].concat(),
            b'f' => last_name(path).to_vec(),
            b'h' if path.ends_with(b"/") => return Err(unknown(directive)),
            b'h' => path.rsplit_once_str("/").map_or(&b"."[..], |(folder, _)| folder).to_vec(),
            b'd' => found.depth.to_string().into_bytes(),
            b'y' => vec![type_letter(found)?],
            b'l' if found.stat.kind != Kind::Link => Vec::new(),
            b'l' => shell.read_link(path).map_err(|error| cannot_reach(path, &error))?.into(),
            _ => {
                self.describe(shell, found)?;
                self.fact(shell, directive, found)?
            }
        })
    }

    fn fact(&mut self, shell: &Shell, directive: &Directive, found: &Visited) -> Result<Vec<u8>> {
        let stat = &found.stat;
        let text = match directive.letter {
            b's' => stat.size.to_string(),
            b'k' => facts::room(stat).div_ceil(1024).to_string(),
            b'b' => (facts::room(stat) / BLOCK_BYTES).to_string(),
            b'n' => facts::links(stat).to_string(),
            b'm' => format!("{:o}", stat.mode),
            b'M' => kind_and_letters(stat, &found.path)?,
            b'u' => stat.user_name.clone().unwrap_or_else(|| facts::user(stat).to_string()),
            b'g' => stat.group_name.clone().unwrap_or_else(|| facts::group(stat).to_string()),
            b'U' => facts::user(stat).to_string(),
            b'G' => facts::group(stat).to_string(),
            b't' | b'T' => {
                let layout = time_layout(directive.time_letter).ok_or_else(|| unknown(directive))?;
                return show_time(shell.modified(stat, &found.path)?, layout.as_bytes(), &shell.time_zone()?);
            }
            _ => return Err(unknown(directive)),
        };
        Ok(text.into_bytes())
    }
}

/// The layout of `date` for `%T` with this letter, or for `%t`. Seconds have ten decimals.
fn time_layout(letter: Option<u8>) -> Option<String> {
    Some(match letter {
        None => "%a %b %e %H:%M:%S.%N0 %Y".to_owned(),
        Some(b'@') => "%s.%N0".to_owned(),
        Some(b'+') => "%Y-%m-%d+%H:%M:%S.%N0".to_owned(),
        Some(b'S') => "%S.%N0".to_owned(),
        Some(b'T' | b'X') => "%H:%M:%S.%N0".to_owned(),
        Some(letter) if b"aAbBcdDeFhHIjklmMprRsUwWxyYzZ".contains(&letter) => format!("%{}", char::from(letter)),
        Some(_) => return None,
    })
}

fn unknown(directive: &Directive) -> Stop {
    let letters: Vec<u8> = std::iter::once(directive.letter).chain(directive.time_letter).collect();
    unsupported(format!("`find -printf %{}` as it is used here", letters.as_bstr()))
}
