//! The paths inside programs that are given as text: sed's, awk's, any other language's, a diff, and a `soulfs batch`.

use std::path::Path;

use serde_json::Value;

use super::Analysis;
use super::arg::{Stream, UNKNOWN};
use super::world::World;
use crate::intent::{Access, Reach};
use crate::place::join;

impl Analysis {
    /// An interpreter can open any file, so this only catches a path that is written out.
    pub(super) fn code(&mut self, code: &str, world: &World) {
        self.paths_in_code(code, world);
        self.note_hazards_in_code(code, world);
        let code = code.replace('"', "'");
        // As in `Path.home() / ".soulfs" / "store"`.
        if code.contains("'.soulfs'") {
            let joined =
                ["' / '", "'/'", "', '", "','"].iter().fold(code.clone(), |code, glue| code.replace(glue, "/"));
            self.paths_in_code(&joined, world);
        }
        // That is how agents change a settings file.
        if ["'w'", "'a'", ".write"].iter().any(|sign| code.contains(sign)) {
            for name in code.split('\'').filter(|it| it.ends_with(".json") || it.ends_with(".toml")) {
                let from_home = name.strip_prefix("~/").zip(world.get("HOME"));
                let path = from_home.map_or_else(|| world.absolute(name), |(rest, home)| join(home, rest));
                if Path::new(&path).is_file() {
                    self.touch(world, &path, Access::Mention, Reach::Itself);
                }
            }
        }
    }

    fn paths_in_code(&mut self, code: &str, world: &World) {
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
        if script == "\0" {
            return self.give_up();
        }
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
                    self.give_up();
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
            statement == "\0"
                || statement.replace(' ', "").contains("system(")
                || statement.contains("getline") && statement.contains('|')
                || statement.split_once("print").is_some_and(|(_, printed)| printed.contains(['>', '|']))
        };
        if bare.split([';', '{', '}', '\n']).any(acts) {
            self.give_up();
            self.code(program, world);
        }
    }

    /// The files that a unified diff changes.
    pub(super) fn diff(&mut self, diff: &Stream, world: &World) {
        let Some(diff) = diff.text() else { return };
        for (old, new) in diff.lines().zip(diff.lines().skip(1)) {
            let Some((old, new)) = old.strip_prefix("--- ").zip(new.strip_prefix("+++ ")) else { continue };
            for path in [old, new].map(|name| name.split('\t').next().unwrap_or(name)) {
                let path = path.strip_prefix("a/").or(path.strip_prefix("b/")).unwrap_or(path);
                self.touch(world, path, Access::Write, Reach::Itself);
            }
        }
    }

    pub(super) fn batch(&mut self, input: &Stream, world: &World) {
        let text = input.text().map(|text| text.trim_start_matches('\u{feff}').replace(UNKNOWN, "\\u0000"));
        let batch = text.and_then(|text| serde_json::from_str::<Value>(&text).ok());
        let changes = batch.as_ref().and_then(|batch| batch["changes"].as_array());
        let is_rewritten = matches!(input, Stream::File(file) if self.seen_paths.contains(&(file.clone(), Access::Write, Reach::Itself)));
        if changes.is_none() || is_rewritten {
            self.give_up();
            self.changes_unknown_notes = true;
        }
        let Some(changes) = changes else { return };
        for id in changes.iter().flat_map(|change| [&change["id"], &change["to"]]).filter_map(Value::as_str) {
            self.changes_unknown_notes |= id.starts_with(UNKNOWN);
            self.touch(world, id, Access::Write, Reach::Itself);
        }
        // A moved note can be read under its new id, and an edit tells whether a text, a heading or a key is there.
        let is_blind = |change: &Value| matches!(change["op"].as_str(), Some("put" | "append" | "delete"));
        let reading = changes.iter().filter(|change| !is_blind(change));
        for id in reading.filter_map(|change| change["id"].as_str()) {
            self.touch(world, id, Access::Read, Reach::Itself);
        }
    }
}

/// What follows the first `delimiter` that no backslash escapes.
fn after_delimiter(text: &str, delimiter: char) -> &str {
    super::expand::active(text).find(|(_, c)| *c == delimiter).map_or("", |(at, _)| &text[at + delimiter.len_utf8()..])
}
