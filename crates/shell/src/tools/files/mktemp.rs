//! `mktemp`.

use std::hash::{BuildHasher, RandomState};

use bstr::{BString, ByteSlice};

use super::modes::carry_mode;
use super::names::joined;
use super::operands::misuse;
use super::quoting::in_curly_quotes;
use crate::FileError;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "mktemp",
    syntax: Syntax::Anywhere,
    options: "-d,--directory -u,--dry-run -q,--quiet -p= --tmpdir? -t --suffix=",
    run: mktemp,
}];

const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
const MIN_RANDOM_LETTERS: usize = 3;
/// How many names are tried before all are taken to be in use.
const ATTEMPTS: usize = 1000;

/// A path with a run of random letters in it.
struct Template {
    before: BString,
    random_letters: usize,
    after: BString,
}

fn mktemp(shell: &mut Shell, args: &Args) -> Result<u8> {
    let template = Template::of(shell, args)?;
    let path = match create(shell, args, &template) {
        Ok(path) => path,
        Err(_) if args.has("-q") => return Ok(1),
        Err(error) => {
            let kind = if args.has("-d") { "directory" } else { "file" };
            let shown = in_curly_quotes(&template.fill(|| b'X'));
            return Err(failed(1, format!("failed to create {kind} via template {shown}: {error}")));
        }
    };
    if !args.has("-u") {
        carry_mode(shell, &path, if args.has("-d") { 0o700 } else { 0o600 } & !shell.umask)?;
    }
    shell.print_line(path);
    Ok(0)
}

fn create(shell: &mut Shell, args: &Args, template: &Template) -> Result<BString, FileError> {
    // Each `RandomState` has keys of its own, which start from the system's randomness.
    let random_letter = || LETTERS[RandomState::new().hash_one(()) as usize % LETTERS.len()];
    for _ in 0..ATTEMPTS {
        let path = template.fill(random_letter);
        match shell.stat_to_change(&path, false) {
            Ok(_) => continue,
            Err(FileError::NotFound) if args.has("-u") => {}
            Err(FileError::NotFound) if args.has("-d") => shell.make_folder(&path)?,
            Err(FileError::NotFound) => shell.write(&path, b"")?,
            Err(error) => return Err(error),
        }
        return Ok(path);
    }
    Err(FileError::Exists)
}

impl Template {
    fn of(shell: &Shell, args: &Args) -> Result<Self> {
        let text = match &args.operands[..] {
            [] => b"tmp.XXXXXXXXXX",
            [text] => text.as_bytes(),
            _ => return Err(misuse(args, "too many templates")),
        };
        let (head, tail) = text.split_at(text.rfind_byte(b'X').map_or(text.len(), |last| last + 1));
        let random_letters = head.iter().rev().take_while(|byte| **byte == b'X').count();
        if random_letters < MIN_RANDOM_LETTERS {
            return Err(failed(1, format!("too few X's in template {}", in_curly_quotes(text))));
        }
        let after = args.value("--suffix").map_or(tail, |suffix| suffix.as_bytes());
        let folder = folder(shell, args);
        let is_misplaced = (args.has("-t") && text.contains(&b'/')) || (folder.is_some() && text.starts_with(b"/"));
        if is_misplaced || after.contains(&b'/') || (args.has("--suffix") && !tail.is_empty()) {
            return Err(args.refuse(text.as_bstr()));
        }
        let before = &head[..head.len() - random_letters];
        let before = folder.map_or(before.into(), |folder| joined(&folder, before));
        Ok(Self { before, random_letters, after: after.into() })
    }

    fn fill(&self, letter: impl Fn() -> u8) -> BString {
        let mut path = self.before.clone();
        path.extend(std::iter::repeat_with(letter).take(self.random_letters));
        path.extend_from_slice(&self.after);
        path
    }
}

/// The folder that the template is relative to, unless that is the working one.
fn folder(shell: &Shell, args: &Args) -> Option<BString> {
    let option = args.last_of(&["-p", "--tmpdir"]);
    if option.is_none() && !args.has("-t") && !args.operands.is_empty() {
        return None;
    }
    let given = option.and_then(|option| option.value.as_ref());
    let from_environment = shell.environment_variable("TMPDIR");
    let choices = if args.has("-t") { [from_environment, given] } else { [given, from_environment] };
    Some(choices.into_iter().flatten().find(|folder| !folder.is_empty()).cloned().unwrap_or("/tmp".into()))
}
