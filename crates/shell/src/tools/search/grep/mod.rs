//! `grep`, `egrep` and `fgrep`: their options, and which files they read.

mod filter;
mod report;

use bstr::{BString, ByteSlice};

use self::filter::NameFilter;
use self::report::{Binary, Report, Reporter};
use super::lines::Selection;
use super::source::{InputBytes, kind_of, path_in};
use crate::command::Command;
use crate::files::Stream;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::regex::{Dialect, Flags, MatchExtent, Regex};
use crate::stop::{Result, failed};
use crate::{FileError, Kind};

const OPTIONS: &str = "-E,--extended-regexp -F,--fixed-strings -G,--basic-regexp -P,--perl-regexp -e,--regexp= \
    -f,--file= -i,--ignore-case --no-ignore-case -w,--word-regexp -x,--line-regexp -z,--null-data -s,--no-messages \
    -v,--invert-match -m,--max-count= -b,--byte-offset -n,--line-number --line-buffered -H,--with-filename \
    -h,--no-filename --label= -o,--only-matching -q,--quiet,--silent --binary-files= -a,--text -I -d,--directories= \
    -r,--recursive -R,--dereference-recursive --include= --exclude= --exclude-from= --exclude-dir= \
    -L,--files-without-match -l,--files-with-matches -c,--count -Z,--null -B,--before-context= -A,--after-context= \
    -C,--context= -NUM --group-separator= --no-group-separator --color,--colour? -U,--binary";

pub(super) static COMMANDS: &[Command] = &[
    Command { name: "grep", syntax: Syntax::Anywhere, options: OPTIONS, run: grep },
    Command { name: "egrep", syntax: Syntax::Own, options: "", run: |shell, args| grep_with(shell, "-E", args) },
    Command { name: "fgrep", syntax: Syntax::Own, options: "", run: |shell, args| grep_with(shell, "-F", args) },
];

const TROUBLE: u8 = 2;

fn grep_with(shell: &mut Shell, option: &str, args: &Args) -> Result<u8> {
    shell.run_program(&[&["grep".into(), option.into()], &args.operands[..]].concat())
}

fn grep(shell: &mut Shell, args: &Args) -> Result<u8> {
    if let Some(when) = args.values("--color").find(|when| !matches!(when.as_bytes(), b"never" | b"auto")) {
        return Err(args.refuse(format!("--color={when}")));
    }
    let report = report(shell, args);
    if report != Report::Lines {
        shell.only_describe();
    }
    let (patterns, operands) = patterns_and_operands(shell, args)?;
    let selection = selection(args)?;
    let flags = flags(args);
    let matches_every_line = !patterns.is_empty() && patterns.iter().all(|it| it.is_empty());
    let selects_nothing = match selection.is_inverted {
        true => matches_every_line && flags.extent == MatchExtent::Any,
        false => patterns.is_empty(),
    };
    let reporter = Reporter::new(args, compile(args, &patterns, flags)?, selection, report, binary(args)?);
    let (folders, filter) = (folders(args)?, NameFilter::new(shell, args)?);
    if (selects_nothing || selection.most == 0) && report != Report::NamesWithout {
        return Ok(1);
    }
    let has_several = operands.len() > 1;
    let mut search = GrepRun { args, reporter, filter, folders, has_several, has_match: false, has_trouble: false };
    match operands {
        [] if folders == FolderHandling::Recurse => search.folder(shell, b"", &mut Vec::new())?,
        [] => search.file(shell, b"-", false)?,
        _ => operands.iter().try_for_each(|operand| search.operand(shell, operand))?,
    }
    Ok(if search.has_trouble && !search.is_over() { TROUBLE } else { u8::from(!search.has_match) })
}

fn patterns_and_operands<'a>(shell: &mut Shell, args: &'a Args) -> Result<(Vec<BString>, &'a [BString])> {
    let mut lists: Vec<BString> = args.values("-e").map(BString::from).collect();
    for file in args.values("-f") {
        let text = shell.read_input(file).map_err(|error| failed(TROUBLE, format!("{file}: {error}")))?;
        if !text.is_empty() {
            lists.push(text.strip_suffix(b"\n").unwrap_or(&text).into());
        }
    }
    let mut operands = &args.operands[..];
    if !args.has("-e") && !args.has("-f") {
        lists.push(operands.split_off_first().ok_or_else(|| args.refuse("without a pattern"))?.clone());
    }
    Ok((lists.iter().flat_map(|list| list.split_str("\n")).map(BString::from).collect(), operands))
}

fn flags(args: &Args) -> Flags {
    let extent = match (args.has("-x"), args.has("-w")) {
        (true, _) => MatchExtent::Whole,
        (false, true) => MatchExtent::Words,
        (false, false) => MatchExtent::Any,
    };
    let ignores_case = args.last_of(&["-i", "--no-ignore-case"]).is_some_and(|given| given.name == "-i");
    Flags { ignores_case, extent, is_multiline: false }
}

fn compile(args: &Args, patterns: &[BString], flags: Flags) -> Result<Regex> {
    let dialects = [("-G", Dialect::Basic), ("-E", Dialect::Egrep), ("-F", Dialect::Fixed), ("-P", Dialect::Perl)];
    let mut given = dialects.into_iter().filter(|(option, _)| args.has(option));
    let dialect = given.next().map_or(Dialect::Basic, |(_, dialect)| dialect);
    if given.next().is_some() {
        return Err(args.refuse("with two kinds of pattern"));
    }
    if dialect == Dialect::Perl && patterns.len() > 1 {
        return Err(args.refuse("-P with several patterns"));
    }
    if args.has("-o") && args.has("-w") && args.has("-x") {
        return Err(args.refuse("-o with both -w and -x"));
    }
    let patterns: Vec<&[u8]> = patterns.iter().map(|pattern| pattern.as_bytes()).collect();
    Regex::any_of(&patterns, dialect, flags)
}

fn selection(args: &Args) -> Result<Selection> {
    let around = args.last_of(&["-C", "-NUM"]).map_or("-C", |given| given.name);
    let around = args.number(around)?.unwrap_or(0);
    Ok(Selection {
        is_inverted: args.has("-v"),
        most: args.number("-m")?.unwrap_or(usize::MAX),
        before: args.number("-B")?.unwrap_or(around),
        after: args.number("-A")?.unwrap_or(around),
        terminator: if args.has("-z") { 0 } else { b'\n' },
    })
}

fn report(shell: &Shell, args: &Args) -> Report {
    // `grep` notices this too, and then does not even say that a binary file matches.
    let prints_to_null = shell.open_descriptor(1).is_ok_and(|output| matches!(*output.borrow(), Stream::Null));
    match args.last_of(&["-l", "-L"]).map(|given| given.name) {
        _ if args.has("-q") || prints_to_null => Report::Nothing,
        Some("-l") => Report::NamesWith,
        Some(_) => Report::NamesWithout,
        None if args.has("-c") => Report::Counts,
        None => Report::Lines,
    }
}

fn binary(args: &Args) -> Result<Binary> {
    let Some(given) = args.last_of(&["-a", "-I", "--binary-files"]) else { return Ok(Binary::Announce) };
    match (given.name, given.value.as_ref().map(|value| value.as_bytes())) {
        ("-a", _) | (_, Some(b"text")) => Ok(Binary::AsText),
        ("-I", _) | (_, Some(b"without-match")) => Ok(Binary::Skip),
        (_, Some(b"binary")) => Ok(Binary::Announce),
        (_, kind) => Err(args.refuse(format!("--binary-files={}", kind.unwrap_or_default().as_bstr()))),
    }
}

/// What is done with an operand that is a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FolderHandling {
    Read,
    Skip,
    Recurse,
}

fn folders(args: &Args) -> Result<FolderHandling> {
    let Some(given) = args.last_of(&["-r", "-R", "-d"]) else { return Ok(FolderHandling::Read) };
    match given.value.as_ref().map(|value| value.as_bytes()) {
        None | Some(b"recurse") => Ok(FolderHandling::Recurse),
        Some(b"read") => Ok(FolderHandling::Read),
        Some(b"skip") => Ok(FolderHandling::Skip),
        Some(action) => Err(args.refuse(format!("-d {}", action.as_bstr()))),
    }
}

/// One run through the operands.
struct GrepRun<'a> {
    args: &'a Args,
    reporter: Reporter<'a>,
    filter: NameFilter,
    folders: FolderHandling,
    has_several: bool,
    has_match: bool,
    has_trouble: bool,
}

impl GrepRun<'_> {
    fn is_over(&self) -> bool {
        self.has_match && self.args.has("-q")
    }

    fn complain(&mut self, shell: &mut Shell, path: &[u8], problem: impl std::fmt::Display) {
        self.has_trouble = true;
        if !self.args.has("-s") {
            shell.complain(format!("{}: {problem}", path.as_bstr()));
        }
    }

    fn operand(&mut self, shell: &mut Shell, operand: &[u8]) -> Result<()> {
        if self.is_over() {
            return Ok(());
        }
        if operand == b"-" {
            return self.file(shell, operand, false);
        }
        match shell.stat(operand).map(|stat| stat.is_folder()) {
            Err(error) => self.complain(shell, operand, error),
            Ok(is_folder) if self.filter.skips_operand(operand, is_folder) => {}
            Ok(true) if self.folders == FolderHandling::Skip => {}
            Ok(true) if self.folders == FolderHandling::Recurse => {
                let mut folder = operand;
                while folder.len() > 2 && folder.ends_with(b"//") {
                    folder = &folder[..folder.len() - 1];
                }
                self.folder(shell, folder, &mut Vec::new())?;
            }
            Ok(_) => self.file(shell, operand, false)?,
        }
        Ok(())
    }

    /// Searches all that is in `path`, which is empty for the working folder. `above` has the real paths that led here.
    fn folder(&mut self, shell: &mut Shell, path: &[u8], above: &mut Vec<String>) -> Result<()> {
        let operand = if path.is_empty() { b"." } else { path };
        let follows_links = self.args.has("-R");
        if follows_links {
            let real = shell.real_path(operand).unwrap_or_default();
            if above.contains(&real) {
                return Err(self.args.refuse("-R through a loop of links"));
            }
            above.push(real);
        }
        let entries = shell.list(operand).unwrap_or_else(|error| {
            self.complain(shell, operand, error);
            Vec::new()
        });
        for entry in entries {
            if self.is_over() {
                break;
            }
            let child = path_in(path, &entry.name);
            let kind = kind_of(shell, &child, entry.stat.kind, follows_links);
            match kind {
                _ if self.filter.skips_entry(entry.name.as_bytes(), kind == Ok(Kind::Folder)) => {}
                Ok(Kind::Folder) => self.folder(shell, &child, above)?,
                Ok(Kind::File) => self.file(shell, &child, true)?,
                Ok(Kind::Special) if follows_links => return Err(self.args.refuse("-R on a special file")),
                Ok(Kind::Link | Kind::Special) => {}
                Err(error) => self.complain(shell, &child, error),
            }
        }
        above.pop();
        Ok(())
    }

    fn file(&mut self, shell: &mut Shell, path: &[u8], is_in_folder: bool) -> Result<()> {
        let is_input = path == b"-" && !is_in_folder;
        let operand = if path == b"-" && is_in_folder { b"./-" } else { path };
        let label = self.args.value("--label").map_or(&b"(standard input)"[..], |label| label);
        let name = if is_input { label } else { path };
        if self.reporter.may_feed_itself() && shell.is_output(operand) {
            self.complain(shell, name, "input file is also the output");
            return Ok(());
        }
        let source = match InputBytes::read(shell, operand) {
            Ok(source) => source,
            Err(error) => {
                self.complain(shell, name, &error);
                // A folder opens, and so is counted and listed like an empty file.
                if error != FileError::IsAFolder {
                    return Ok(());
                }
                InputBytes::default()
            }
        };
        let asked = self.args.last_of(&["-H", "-h"]).map(|given| given.name == "-H");
        let shows_name = asked.unwrap_or(self.has_several || is_in_folder);
        let outcome = self.reporter.search(shell, &source, name, shows_name)?;
        self.has_match |= outcome.has_match;
        if is_input {
            shell.give_back_input(outcome.unread);
        }
        Ok(())
    }
}
