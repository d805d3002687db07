//! `tar -t`, and what it shares with `tar -x`: reading an archive and choosing its members.

use std::time::SystemTime;

use bstr::{BString, ByteSlice};

use super::base::{Base, TROUBLE, cannot_open, refuse_any};
use super::extract::Extractor;
use super::format::{self, Member, MemberOwner};
use super::names::{Trimmer, escaped, has_dot_dot, is_excluded, matches_start};
use crate::FileError;
use crate::interpreter::Shell;
use crate::options::Args;
use crate::pattern::{self, Pattern};
use crate::stop::{Result, failed, unsupported};
use crate::tools::files::modes::letters;
use crate::tools::files::names::without_end_slashes;
use crate::tools::filters::gzip;
use crate::tools::filters::input::local_time;

/// Gives whether all went well.
pub(super) fn list_or_extract(shell: &mut Shell, args: &Args, archive: &[u8]) -> Result<bool> {
    let lists = args.has("-t");
    check_options(args)?;
    if lists {
        shell.only_describe();
    }
    let mut choice = Choice::of(args)?;
    let bytes = read_archive(shell, args, archive)?;
    let mut base = Base::default();
    let mut folders = args.values("-C");
    let mut extractor = Extractor::new(args)?;
    let mut trimmer = Trimmer::of("member names");
    let mut lister = Lister { owner_width: 19 };
    let mut is_complete = true;
    for member in format::parse(&bytes)? {
        let safe_name = trimmer.trim(shell, &member.name);
        if !choice.takes(&member.name) {
            continue;
        }
        for folder in &mut folders {
            base.enter(shell, folder)?;
        }
        if lists {
            let line = if args.has("-v") { lister.describe(shell, &member)? } else { escaped(&member.name) };
            shell.print_line(line);
        } else if has_dot_dot(&member.name) {
            shell.complain(format!("{}: Member name contains '..'", escaped(&member.name)));
            is_complete = false;
        } else {
            extractor.extract(shell, &base, &member, safe_name)?;
        }
    }
    is_complete &= extractor.finish(shell);
    for (operand, _) in args.operands.iter().zip(&choice.wanted).filter(|(_, wanted)| !wanted.is_found) {
        shell.complain(format!("{}: Not found in archive", escaped(without_end_slashes(operand))));
        is_complete = false;
    }
    Ok(is_complete)
}

fn check_options(args: &Args) -> Result<()> {
    refuse_any(args, &["-T", "--null", "-h", "--sort", "--mtime"], "without -c but with")?;
    if args.has("-t") {
        refuse_any(args, &["-O", "--strip-components"], "-t")?;
    } else if args.count("-v") > 1 || (args.has("-k") && args.has("--skip-old-files")) {
        return Err(args.refuse("-x with -vv, or with two rules for old files"));
    }
    match args.last_of(&["-C", "--exclude", "--wildcards"]).filter(|given| given.operands_before > 0) {
        Some(given) => Err(args.refuse(format!("{} after the members", given.name))),
        None => Ok(()),
    }
}

/// The archive's bytes, unpacked if they are compressed.
fn read_archive(shell: &mut Shell, args: &Args, archive: &[u8]) -> Result<Vec<u8>> {
    let bytes = match shell.read_input(archive) {
        Ok(bytes) => bytes,
        Err(FileError::IsAFolder) => return Err(args.refuse("-f with a folder")),
        Err(error) if args.has("-z") => {
            let end = "Error is not recoverable: exiting now";
            shell.print_error(format!("tar (child): {}: Cannot open: {error}\ntar (child): {end}\n", escaped(archive)));
            return Err(failed(TROUBLE, format!("Child returned status 2\ntar: {end}")));
        }
        Err(error) => return Err(cannot_open(archive, error)),
    };
    if args.has("-z") {
        gzip::decompress(&bytes)
    } else if !gzip::is_compressed(&bytes) {
        Ok(bytes)
    } else if archive == b"-" || archive.starts_with(b"/dev/") {
        Err(args.refuse("on compressed input without -z"))
    } else {
        gzip::decompress(&bytes)
    }
}

/// Which members are meant.
struct Choice {
    /// One for each operand. Without any, all members are wanted.
    wanted: Vec<WantedMember>,
    excluded: Vec<Pattern>,
}

struct WantedMember {
    pattern: Pattern,
    is_found: bool,
}

impl Choice {
    fn of(args: &Args) -> Result<Self> {
        let mut wanted = Vec::new();
        for operand in &args.operands {
            let name = without_end_slashes(operand);
            let has_wildcards = name.find_byteset("*?[").is_some();
            if name.is_empty() || name.contains(&b'\\') || (has_wildcards && !args.has("--wildcards")) {
                return Err(args.refuse(format!("on the member {operand:?} without --wildcards")));
            }
            let pattern = if has_wildcards { Pattern::new(name)? } else { Pattern::new(&pattern::escape(name))? };
            wanted.push(WantedMember { pattern, is_found: false });
        }
        let excluded = args.values("--exclude").map(|text| Pattern::new(text)).collect::<Result<_>>()?;
        Ok(Self { wanted, excluded })
    }

    /// Only the first operand that matches a member counts as found by it.
    fn takes(&mut self, name: &[u8]) -> bool {
        if !self.wanted.is_empty() {
            let Some(wanted) = self.wanted.iter_mut().find(|it| matches_start(&it.pattern, name)) else { return false };
            wanted.is_found = true;
        }
        !is_excluded(&self.excluded, name)
    }
}

/// Makes the lines of `tar -tv`.
struct Lister {
    /// The room for the owners and the size together. It grows with the widest so far.
    owner_width: usize,
}

impl Lister {
    fn describe(&mut self, shell: &Shell, member: &Member) -> Result<BString> {
        let (kind, link) = match member.kind {
            format::FOLDER => ('d', String::new()),
            format::SYMBOLIC_LINK => ('l', format!(" -> {}", escaped(&member.link))),
            format::HARD_LINK => ('h', format!(" link to {}", escaped(&member.link))),
            _ => ('-', String::new()),
        };
        let shown = |it: &MemberOwner| if it.name.is_empty() { it.id.to_string() } else { it.name.to_string() };
        let owners = format!("{}/{} ", shown(&member.user), shown(&member.group));
        let size = member.data.len().to_string();
        self.owner_width = self.owner_width.max(owners.len() + size.len());
        let width = self.owner_width - owners.len();
        let time = SystemTime::UNIX_EPOCH.checked_add(member.modified);
        let time =
            local_time(shell, time.ok_or_else(|| unsupported("a member's time so far ahead"))?, "%Y-%m-%d %H:%M")?;
        let rights = letters(member.mode);
        let name = escaped(&member.name);
        Ok(format!("{kind}{rights} {owners}{size:>width$} {time} {name}{link}").into())
    }
}
