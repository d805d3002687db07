//! `rg`, as ripgrep 13 behaves when its output is no terminal: its options, and which files it reads.

mod ignores;
mod matcher;
mod report;
mod types;

use bstr::{BString, ByteSlice};

use self::ignores::IgnoreRules;
use self::matcher::Patterns;
use self::report::{InputOrigin, Reporter};
use super::source::{InputBytes, kind_of, path_in};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::Result;
use crate::{FileError, Kind};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "rg",
    syntax: Syntax::Anywhere,
    options: "-e,--regexp= -f,--file= -F,--fixed-strings -P,--pcre2 -i,--ignore-case -s,--case-sensitive \
        -S,--smart-case -w,--word-regexp -x,--line-regexp -v,--invert-match -m,--max-count= -a,--text \
        -A,--after-context= -B,--before-context= -C,--context= --passthru -n,--line-number -N,--no-line-number \
        --column --vimgrep -b,--byte-offset -H,--with-filename -I,--no-filename --heading --no-heading -0,--null \
        -o,--only-matching -r,--replace= --trim -M,--max-columns= -c,--count --count-matches -l,--files-with-matches \
        --files-without-match --files -q,--quiet --no-messages -g,--glob= --iglob= -t,--type= -T,--type-not= \
        --hidden,-. --no-ignore --no-ignore-vcs --no-ignore-parent --no-require-git -u,--unrestricted -L,--follow \
        --max-depth,--maxdepth= --sort= --sort-files --color= -j,--threads= --no-config --line-buffered",
    run: rg,
}];

const TROUBLE: u8 = 2;
/// ripgrep maps its operands into memory if they are all files, and no more than this.
const MAX_MAPPED_FILES: usize = 10;

fn rg(shell: &mut Shell, args: &Args) -> Result<u8> {
    check_settings(args)?;
    let mut operands = &args.operands[..];
    let reporter = if args.has("--files") { None } else { Some(reporter(shell, args, &mut operands)?) };
    let mut search = RgRun {
        args,
        reporter,
        ignores: IgnoreRules::new(shell, args)?,
        max_depth: args.number("--max-depth")?.unwrap_or(usize::MAX),
        followed: Vec::new(),
        has_searched: false,
        has_match: false,
        has_trouble: false,
    };
    let has_input = !shell.input_is_null() && !args.has("--files") && !args.values("-f").any(|file| file == "-");
    let is_file = |operand: &BString| shell.stat(operand).is_ok_and(|stat| stat.kind == Kind::File);
    let is_mapped = operands.len() <= MAX_MAPPED_FILES && operands.iter().all(is_file);
    match operands {
        [] if has_input => search.file(shell, b"-", InputOrigin::Stream)?,
        [] => search.tree(shell, b"")?,
        _ => operands.iter().try_for_each(|operand| search.operand(shell, operand, is_mapped))?,
    }
    if operands.is_empty() && !search.has_searched && search.reporter.is_some() {
        search.complain(shell, NOTHING_SEARCHED);
    }
    Ok(if search.has_trouble && !search.is_over() { TROUBLE } else { u8::from(!search.has_match) })
}

const NOTHING_SEARCHED: &str = "No files were searched, which means ripgrep probably applied a filter you didn't \
    expect.\nRunning with --debug will show why files are being skipped.";

/// Refuses the values that would change the output, of the options that otherwise change nothing here.
fn check_settings(args: &Args) -> Result<()> {
    for (option, harmless) in [("--color", ["never", "auto"]), ("--sort", ["path", "none"])] {
        if let Some(value) = args.values(option).find(|value| !harmless.iter().any(|it| it == value)) {
            return Err(args.refuse(format!("{option} {value}")));
        }
    }
    args.number::<usize>("-j").map(drop)
}

/// Reads the patterns, of which one may be the first of `operands`, and the options that say what to print.
fn reporter<'a>(shell: &mut Shell, args: &'a Args, operands: &mut &[BString]) -> Result<Reporter<'a>> {
    let mut patterns: Vec<BString> = args.values("-e").map(BString::from).collect();
    // The parser of ripgrep's options has its own ways with such values.
    let is_odd = |value: &BString| value.starts_with(b"=");
    if let Some(given) = args.options.iter().find(|given| given.value.as_ref().is_some_and(is_odd)) {
        return Err(args.refuse(format!("{} with a value that starts with =", given.name)));
    }
    for file in args.values("-f") {
        let text = shell.read_input(file).map_err(|error| args.refuse(format!("-f {file}: {error}")))?;
        patterns.extend(text.lines().map(BString::from));
    }
    if !args.has("-e") && !args.has("-f") {
        patterns.extend(operands.split_off_first().cloned());
    }
    let has_several = match operands {
        [] => shell.input_is_null() || args.values("-f").any(|file| file == "-"),
        [only] => only != "-" && shell.stat(only).is_ok_and(|stat| stat.is_folder()),
        _ => true,
    };
    Reporter::new(shell, args, Patterns::new(args, &patterns)?, has_several)
}

/// One run through the operands.
struct RgRun<'a> {
    args: &'a Args,
    /// `None` under `--files`.
    reporter: Option<Reporter<'a>>,
    ignores: IgnoreRules,
    max_depth: usize,
    /// Under `-L`, the real paths of the folders that led here.
    followed: Vec<String>,
    has_searched: bool,
    has_match: bool,
    has_trouble: bool,
}

impl RgRun<'_> {
    fn is_over(&self) -> bool {
        self.has_match && self.args.has("-q")
    }

    fn complain(&mut self, shell: &mut Shell, message: &str) {
        self.has_trouble = true;
        if !self.args.has("--no-messages") {
            shell.print_error(format!("{message}\n"));
        }
    }

    fn complain_of(&mut self, shell: &mut Shell, path: &[u8], error: &FileError) {
        let number = if *error == FileError::NotFound { " (os error 2)" } else { "" };
        self.complain(shell, &format!("{}: {error}{number}", path.as_bstr()));
    }

    fn operand(&mut self, shell: &mut Shell, operand: &[u8], is_mapped: bool) -> Result<()> {
        if self.is_over() {
            return Ok(());
        }
        if operand == b"-" {
            return self.file(shell, operand, InputOrigin::Stream);
        }
        match shell.stat(operand) {
            Ok(stat) if stat.is_folder() => self.tree(shell, operand)?,
            Ok(_) if shell.is_output(operand) => return Err(self.args.refuse("on the file that it prints to")),
            Ok(_) => self.file(shell, operand, if is_mapped { InputOrigin::Mapped } else { InputOrigin::Named })?,
            Err(error) => self.complain_of(shell, operand, &error),
        }
        Ok(())
    }

    /// Searches the folder `root`, which is empty for the working folder.
    fn tree(&mut self, shell: &mut Shell, root: &[u8]) -> Result<()> {
        self.ignores.start_at(shell, or_dot(root))?;
        self.folder(shell, root, 0)
    }

    fn folder(&mut self, shell: &mut Shell, path: &[u8], depth: usize) -> Result<()> {
        if depth >= self.max_depth {
            return Ok(());
        }
        let follows_links = self.args.has("-L");
        if follows_links {
            let real = shell.real_path(or_dot(path)).unwrap_or_default();
            if self.followed.contains(&real) {
                return Err(self.args.refuse("-L through a loop of links"));
            }
            self.followed.push(real);
        }
        let entries = shell.list(or_dot(path)).unwrap_or_else(|error| {
            self.complain_of(shell, or_dot(path), &error);
            Vec::new()
        });
        self.ignores.enter(shell, or_dot(path), &entries)?;
        for entry in entries {
            if self.is_over() {
                break;
            }
            let child = path_in(path, &entry.name);
            let kind = kind_of(shell, &child, entry.stat.kind, follows_links);
            match kind {
                Err(error) => self.complain_of(shell, &child, &error),
                Ok(kind) if self.ignores.skips(&child, &entry.name, kind == Kind::Folder) => {}
                Ok(Kind::Folder) => self.folder(shell, &child, depth + 1)?,
                Ok(Kind::File) => self.file(shell, &child, InputOrigin::Found)?,
                Ok(Kind::Link | Kind::Special) => {}
            }
        }
        self.ignores.leave();
        self.followed.pop();
        Ok(())
    }

    fn file(&mut self, shell: &mut Shell, path: &[u8], origin: InputOrigin) -> Result<()> {
        let name = if origin == InputOrigin::Stream { b"<stdin>" } else { path };
        let operand = if origin == InputOrigin::Found && path == b"-" { b"./-" } else { path };
        let Some(reporter) = &mut self.reporter else {
            self.has_match = true;
            if !self.args.has("-q") {
                shell.print([name, if self.args.has("-0") { b"\0" } else { b"\n" }].concat());
            }
            return Ok(());
        };
        if origin == InputOrigin::Found && shell.is_output(operand) {
            return Ok(());
        }
        self.has_searched = true;
        match InputBytes::read(shell, operand) {
            Ok(source) => self.has_match |= reporter.search(shell, &source, name, origin)?,
            Err(error) => self.complain_of(shell, name, &error),
        }
        Ok(())
    }
}

fn or_dot(folder: &[u8]) -> &[u8] {
    if folder.is_empty() { b"." } else { folder }
}
