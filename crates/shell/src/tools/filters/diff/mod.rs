//! `diff`: which files are compared, and what is said of each pair.

mod align;
mod settings;
mod text;

use std::collections::BTreeSet;
use std::time::SystemTime;

use bstr::{BString, ByteSlice};

use self::settings::DiffSettings;
use self::text::Comparison;
use super::input::local_time;
use crate::bytes::c_escape;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, unsupported};
use crate::tools::files::names::child;
use crate::tools::files::quoting::quoted_if_needed;
use crate::{FileError, Kind, Stat};

pub(super) static COMMANDS: &[Command] =
    &[Command { name: "diff", syntax: Syntax::Own, options: settings::OPTIONS, run: diff }];

const SAME: u8 = 0;
const DIFFERENT: u8 = 1;
const TROUBLE: u8 = 2;
/// A NUL in the first block makes a file binary. No disk has smaller blocks than this, but some have larger ones.
const BLOCK_BYTES: usize = 4096;
const MAX_DEPTH: usize = 100;

fn diff(shell: &mut Shell, args: &Args) -> Result<u8> {
    let settings = DiffSettings::parse(args)?;
    if settings.args.has("-q") {
        shell.only_describe();
    }
    let mut names = [settings.args.operands[0].clone(), settings.args.operands[1].clone()];
    let is_folder = [0, 1].map(|side| names[side] != "-" && shell.stat(&names[side]).is_ok_and(|it| it.is_folder()));
    for (folder, file) in [(0, 1), (1, 0)] {
        if is_folder[folder] && (names[file] == "-" || names[folder].ends_with(b"//")) {
            return Err(args.refuse(format!("{} {}", names[0], names[1])));
        }
        if is_folder[folder] && !is_folder[file] && shell.stat(&names[file]).is_ok() {
            names[folder] = child(&names[folder], names[file].rsplit_str("/").next().unwrap_or_default());
        }
    }
    Differ { shell, settings: &settings, depth: 0 }.compare(names)
}

/// One of the two things that are compared.
struct Compared {
    name: BString,
    /// `None` for what is absent, and counts as empty under `-N`.
    stat: Option<Stat>,
}

struct Differ<'a> {
    shell: &'a mut Shell,
    settings: &'a DiffSettings,
    /// How many folders have been entered.
    depth: usize,
}

impl Differ<'_> {
    fn has(&self, option: &str) -> bool {
        self.settings.args.has(option)
    }

    fn say(&mut self, parts: &[&[u8]]) {
        self.shell.print_line(parts.concat());
    }

    /// Compares two entries of any kind, and gives the exit status.
    fn compare(&mut self, names: [BString; 2]) -> Result<u8> {
        let stats = [0, 1].map(|side| self.shell.stat(if names[side] == "-" { b"/dev/stdin" } else { &names[side] }));
        let may_be_absent = self.has("-N") && stats.iter().any(Result::is_ok);
        let mut status = SAME;
        for (name, stat) in names.iter().zip(&stats) {
            match stat {
                Ok(_) => {}
                Err(FileError::NotFound) if may_be_absent && self.shell.lstat(name).is_err() => {}
                Err(FileError::NotFound) if may_be_absent => {
                    return Err(unsupported(format!("`diff -N` on the link {name}, which leads nowhere")));
                }
                Err(error) => {
                    self.shell.complain(format!("{name}: {error}"));
                    status = TROUBLE;
                }
            }
        }
        if status == TROUBLE {
            return Ok(status);
        }
        let sides = [0, 1].map(|side| Compared { name: names[side].clone(), stat: stats[side].clone().ok() });
        let kinds: Vec<Kind> = stats.iter().flatten().map(|stat| stat.kind).collect();
        if self.depth > 0 && kinds.contains(&Kind::Special) {
            return Err(unsupported(format!("`diff` on the special file {}", names[0])));
        }
        if !kinds.contains(&Kind::Folder) {
            self.compare_files(&sides)
        } else if kinds.iter().all(|kind| *kind == Kind::Folder) {
            self.compare_folders(&sides)
        } else {
            let [one, other] = sides.each_ref().map(|side| match &side.stat {
                Some(stat) if stat.is_folder() => &b"directory"[..],
                Some(stat) if stat.size == 0 => b"regular empty file",
                _ => b"regular file",
            });
            let [old, new] = self.labels(&sides);
            self.say(&[b"File ", &old, b" is a ", one, b" while file ", &new, b" is a ", other]);
            Ok(DIFFERENT)
        }
    }

    fn compare_folders(&mut self, sides: &[Compared; 2]) -> Result<u8> {
        if self.shell.is_same_file(&sides[0].name, &sides[1].name) {
            return Ok(SAME);
        }
        if self.depth > 0 && !self.has("-r") {
            self.say(&[b"Common subdirectories: ", &sides[0].name, b" and ", &sides[1].name]);
            return Ok(SAME);
        }
        let mut listings = [BTreeSet::new(), BTreeSet::new()];
        for (side, listing) in sides.iter().zip(&mut listings).filter(|(side, _)| side.stat.is_some()) {
            if self.depth == MAX_DEPTH || (self.depth > 0 && self.leads_upwards(&side.name)) {
                return Err(unsupported(format!("`diff -r` on {:.80}, which leads too deep", side.name.to_string())));
            }
            match self.shell.list(&side.name) {
                Ok(entries) => listing.extend(entries.into_iter().map(|entry| entry.name)),
                Err(error) => {
                    self.shell.complain(format!("{}: {error}", side.name));
                    return Ok(TROUBLE);
                }
            }
            listing.retain(|name| !self.settings.excluded.iter().any(|pattern| pattern.matches(name.as_bytes())));
        }
        let mut status = SAME;
        self.depth += 1;
        for name in listings[0].union(&listings[1]) {
            let lacking = listings.iter().position(|listing| !listing.contains(name));
            if !self.has("-N")
                && let Some(lacking) = lacking
            {
                self.say(&[b"Only in ", &sides[1 - lacking].name, b": ", name.as_bytes()]);
                status = status.max(DIFFERENT);
            } else {
                status = status.max(self.compare(sides.each_ref().map(|side| child(&side.name, name.as_bytes())))?);
            }
        }
        self.depth -= 1;
        Ok(status)
    }

    /// Whether a folder that the walk has met is a link to one that holds it.
    fn leads_upwards(&mut self, folder: &[u8]) -> bool {
        let Some((parent, _)) = folder.rsplit_once_str("/") else { return false };
        let (Ok(parent), Ok(folder)) = (self.shell.real_path(parent), self.shell.real_path(folder)) else {
            return false;
        };
        std::path::Path::new(&parent).starts_with(folder)
    }

    fn compare_files(&mut self, sides: &[Compared; 2]) -> Result<u8> {
        let mut texts = [Vec::new(), Vec::new()];
        let is_one_file = sides[0].name == sides[1].name;
        for (side, text) in sides.iter().zip(&mut texts).filter(|(side, _)| side.stat.is_some() && !is_one_file) {
            match self.shell.read_input(&side.name) {
                Ok(bytes) => *text = bytes,
                Err(error) => {
                    self.shell.complain(format!("{}: {error}", side.name));
                    return Ok(TROUBLE);
                }
            }
            if self.depth > 0 && self.shell.is_output(&side.name) {
                return Err(unsupported(format!("`diff` on {}, which is its own output", side.name)));
            }
        }
        if texts[0] != texts[1] && self.show_difference(sides, texts)? {
            return Ok(DIFFERENT);
        }
        if self.has("-s") {
            let [old, new] = self.labels(sides);
            self.say(&[b"Files ", &old, b" and ", &new, b" are identical"]);
        }
        Ok(SAME)
    }

    /// Shows how two files with different bytes differ. Gives `false` if they do so only in what is ignored.
    fn show_difference(&mut self, sides: &[Compared; 2], mut texts: [Vec<u8>; 2]) -> Result<bool> {
        let DiffSettings { likeness, context, .. } = *self.settings;
        let [old, new] = self.labels(sides);
        let strips_returns = self.has("--strip-trailing-cr");
        let needs_lines = !self.has("-q") || !likeness.is_exact() || strips_returns;
        if needs_lines && !self.is_binary(&texts)? {
            if strips_returns {
                texts = texts.map(|text| text.replace("\r\n", "\n"));
            }
            let comparison = Comparison::of([&texts[0], &texts[1]], likeness, context.unwrap_or(0), self.has("-d"))?;
            if !comparison.differs() {
                return Ok(false);
            }
            if !self.has("-q") {
                self.print_headers(sides)?;
                self.shell.print(if context.is_some() { comparison.unified() } else { comparison.normal() });
                return Ok(true);
            }
        }
        let subject: &[u8] = if self.has("-q") { b"Files " } else { b"Binary files " };
        self.say(&[subject, &old, b" and ", &new, b" differ"]);
        Ok(true)
    }

    fn is_binary(&self, texts: &[Vec<u8>; 2]) -> Result<bool> {
        match texts.iter().filter_map(|text| text.find_byte(0)).min() {
            _ if self.has("-a") => Ok(false),
            Some(BLOCK_BYTES..) => Err(unsupported("`diff` on text with a NUL far from its start (use `-a` or `-q`)")),
            first_nul => Ok(first_nul.is_some()),
        }
    }

    /// What the two files are called in messages.
    fn labels(&self, sides: &[Compared; 2]) -> [BString; 2] {
        let mut labels = self.settings.args.values("-L");
        sides.each_ref().map(|side| labels.next().map_or_else(|| side.name.clone(), BString::from))
    }

    fn print_headers(&mut self, sides: &[Compared; 2]) -> Result<()> {
        if self.depth > 0 {
            let mut words = vec![b"diff".to_vec()];
            for word in &self.settings.option_words {
                if word.iter().any(|byte| *byte == b':' || byte.is_ascii_control()) {
                    return Err(self.settings.args.refuse(format!("on folders with the word {word:?}")));
                }
                words.push(quoted_if_needed(word).into_bytes());
            }
            words.extend(self.labels(sides).iter().map(|name| as_c_string(name)));
            self.shell.print_line(words.join(&b' '));
        }
        if self.settings.context.is_none() {
            return Ok(());
        }
        let mut labels = self.settings.args.values("-L");
        for (mark, side) in [b"--- ", b"+++ "].into_iter().zip(sides) {
            match labels.next() {
                Some(label) => self.say(&[mark, label]),
                None => self.say(&[mark, &as_c_string(&side.name), self.stamp(side)?.as_bytes()]),
            }
        }
        Ok(())
    }

    /// What follows a name in the unified format. A note has no time, and so has only its name, as in git's patches.
    fn stamp(&self, side: &Compared) -> Result<String> {
        let time = match &side.stat {
            None => SystemTime::UNIX_EPOCH,
            Some(stat) if side.name == "-" || stat.kind == Kind::Special => SystemTime::now(),
            Some(Stat { modified: Some(time), .. }) => *time,
            Some(_) => return Ok(String::new()),
        };
        local_time(self.shell, time, "\t%Y-%m-%d %H:%M:%S.%N %z")
    }
}

/// A name as a patch holds it: in double quotes and with escapes unless it is plain ASCII.
fn as_c_string(name: &[u8]) -> Vec<u8> {
    if name.iter().all(|byte| matches!(byte, b'!'..=0x7f) && !b"\"\\".contains(byte)) {
        return name.to_vec();
    }
    let mut text = vec![b'"'];
    for &byte in name {
        match byte {
            b'"' | b'\\' => text.extend([b'\\', byte]),
            b' '..=0x7f => text.push(byte),
            _ => text.extend(c_escape(&byte).bytes()),
        }
    }
    text.push(b'"');
    text
}
