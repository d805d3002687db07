//! psql's password file, whose lines are `HOST:PORT:DATABASE:USER:PASSWORD`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use soulfs_vault::Warnings;

use crate::disk::if_present;

/// The host, the port, the database and the user of a connection.
pub(super) type Wanted<'a> = [&'a str; 4];

/// The password that `file` has for a connection. As in psql, a file that is open to others is passed over.
pub(super) fn look_up(file: &Path, wanted: Wanted<'_>, warnings: &Warnings) -> Option<String> {
    let pass_over = |why: &str| warnings.warn(&format!("the password file {} was not used: {why}", file.display()));
    let read = || Ok((fs::metadata(file)?.permissions().mode(), fs::read_to_string(file)?));
    let (mode, text) = if_present(read()).inspect_err(|cause| pass_over(&cause.to_string())).ok()??;
    let is_open_to_others = mode & 0o077 != 0;
    if is_open_to_others {
        pass_over("others have access to it; run `chmod 600` on it");
        return None;
    }
    text.lines().find_map(|line| password_in(line, wanted))
}

/// The line's password, if the line is about this connection. A comment matches no host.
fn password_in(line: &str, wanted: Wanted<'_>) -> Option<String> {
    let fields = fields_of(line);
    let is_match = fields.iter().zip(wanted).all(|(field, value)| field == "*" || field == value);
    fields.into_iter().nth(wanted.len()).filter(|_| is_match)
}

/// Splits at each colon. A backslash takes the next character as it is.
fn fields_of(line: &str) -> Vec<String> {
    let (mut fields, mut field) = (Vec::new(), String::new());
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            other => field.push(other),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_matches_by_each_field_or_a_star() {
        for (line, password) in [
            (r"\:\:1:5432:souls:kim:a\:b\\c", Some(r"a:b\c")),
            ("*:*:*:*:any:ignored", Some("any")),
            ("*:6432:*:*:other port", None),
            ("*:*:*:ada:other user", None),
            ("#*:*:*:*:a comment", None),
            ("*:*:*:*", None),
            ("", None),
        ] {
            assert_eq!(password_in(line, ["::1", "5432", "souls", "kim"]).as_deref(), password, "{line}");
        }
    }
}
