//! The paths inside programs that are given as text: sed's, awk's, any other language's, and a `soulfs batch`.

use serde_json::Value;

use super::world::World;
use super::{Analysis, Stream, UNKNOWN};
use crate::intent::{Access, Reach};
use crate::place::join;

impl Analysis {
    /// An interpreter can open any file, so this only catches a path that is written out.
    pub(super) fn code(&mut self, code: &str, world: &World) {
        let home = world.get("HOME").unwrap_or_default();
        let quoted = code.split(['\'', '"', '`']).filter(|text| text.contains(' ') && text.starts_with(['/', '~']));
        let words = code.split(|c: char| c.is_whitespace() || "'\"`()[],;<>|=".contains(c));
        for word in quoted.chain(words).filter(|word| word.contains('/') && word.len() < 1024) {
            let word = word.strip_prefix("file://").or(word.strip_prefix("file:")).unwrap_or(word);
            // People write the home as `~`, as a variable, or as something that the rest is added to.
            let from_home =
                word.split_once('/').filter(|(start, _)| start.ends_with(['~', '}', 'E']) || start.is_empty());
            self.touch(world, word, Access::Near, Reach::Itself);
            self.touch(world, &join(home, from_home.map_or(word, |(_, rest)| rest)), Access::Near, Reach::Itself);
        }
    }

    pub(super) fn sed(&mut self, script: &str, world: &World) {
        let mut rest = script;
        while let Some(command) = rest.chars().next() {
            rest = &rest[command.len_utf8()..];
            let (line, after_line) = rest.split_once('\n').unwrap_or((rest, ""));
            rest = match command {
                '/' => after_delimiter(rest, '/'),
                '\\' | 's' | 'y' => {
                    let Some(delimiter) = rest.chars().next() else { break };
                    let rest = after_delimiter(&rest[delimiter.len_utf8()..], delimiter);
                    // The flags `w` and `e` mean what the commands do.
                    let flags = if command == '\\' { rest } else { after_delimiter(rest, delimiter) };
                    flags.trim_start_matches(|c: char| command == 's' && (c.is_ascii_digit() || "gpiImM".contains(c)))
                }
                'r' | 'R' | 'w' | 'W' => {
                    let access = if "rR".contains(command) { Access::Read } else { Access::Write };
                    self.touch(world, line.trim_start(), access, Reach::Itself);
                    after_line
                }
                'e' => {
                    (self.current.is_opaque, self.current.is_read_only) = (true, false);
                    self.code(line, world);
                    after_line
                }
                'a' | 'i' | 'c' | '#' => {
                    let is_end = |(at, _): &(usize, &str)| !rest[..*at].ends_with('\\');
                    rest.match_indices('\n').find(is_end).map_or("", |(at, _)| &rest[at..])
                }
                ':' | 'b' | 't' | 'T' => rest.trim_start_matches(|c| !";\n}".contains(c)),
                _ => rest,
            };
        }
    }

    pub(super) fn awk(&mut self, program: &str, world: &World) {
        // The code with its strings emptied, so that `print "a|b"` is no pipe.
        let (mut bare, mut rest) = (String::new(), program);
        while let Some((code, string)) = rest.split_once('"') {
            rest = after_delimiter(string, '"');
            let text = string[..string.len() - rest.len()].trim_end_matches('"');
            bare.push_str(code);
            let statement = bare[bare.rfind([';', '{', '\n']).map_or(0, |at| at + 1)..].trim_end();
            if statement.ends_with('<') && statement.contains("getline") {
                self.touch(world, text, Access::Read, Reach::Itself);
            } else if statement.ends_with('>') && statement.contains("print") {
                self.touch(world, text, Access::Write, Reach::Itself);
                bare.truncate(bare.trim_end_matches(['>', ' ']).len());
            }
            bare.push_str("\"\"");
            if !self.spend(bare.len() / 1024) {
                return;
            }
        }
        let bare = (bare + rest).replace("||", "").replace(">=", "");
        let acts = |statement: &str| {
            statement.contains("system")
                || statement.contains("getline") && statement.contains('|')
                || statement.split_once("print").is_some_and(|(_, printed)| printed.contains(['>', '|']))
        };
        if bare.split([';', '{', '}', '\n']).any(acts) {
            (self.current.is_opaque, self.current.is_read_only) = (true, false);
            self.code(program, world);
        }
    }

    pub(super) fn batch(&mut self, input: &Stream, world: &World) {
        let text = input.text().map(|text| text.trim_start_matches('\u{feff}').replace(UNKNOWN, "\\u0000"));
        let batch = text.and_then(|text| serde_json::from_str::<Value>(&text).ok());
        let Some(changes) = batch.as_ref().and_then(|batch| batch["changes"].as_array()) else {
            (self.current.is_opaque, self.current.is_read_only) = (true, false);
            return;
        };
        for id in changes.iter().flat_map(|change| [&change["id"], &change["to"]]).filter_map(Value::as_str) {
            self.touch(world, id, Access::Write, Reach::Itself);
        }
    }
}

/// What follows the first `delimiter` that no backslash escapes.
fn after_delimiter(text: &str, delimiter: char) -> &str {
    super::expand::active(text).find(|(_, c)| *c == delimiter).map_or("", |(at, _)| &text[at + delimiter.len_utf8()..])
}
