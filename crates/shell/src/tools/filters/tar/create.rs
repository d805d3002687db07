//! `tar -c`.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use bstr::{BString, ByteSlice};
use flate2::GzBuilder;

use super::base::{Base, TROUBLE, cannot_open, refuse_any};
use super::format::{self, Member, MemberOwner};
use super::names::{Trimmer, escaped, is_excluded};
use crate::bytes::decimal;
use crate::interpreter::Shell;
use crate::options::{Args, Given};
use crate::pattern::Pattern;
use crate::stop::{Result, failed, unsupported};
use crate::syntax::Opening;
use crate::tools::files::names::child;
use crate::tools::files::names::without_end_slashes;
use crate::tools::filters::gzip;
use crate::tools::filters::input::lines;
use crate::{FileError, Kind, Stat};

/// Writes an archive. Gives whether it holds all that was asked for.
pub(super) fn create(shell: &mut Shell, args: &Args, archive: &[u8]) -> Result<bool> {
    refuse_any(args, &["-O", "-k", "--skip-old-files", "--strip-components", "--wildcards", "-m"], "-c")?;
    check_order(args)?;
    if args.values("--sort").any(|order| order != "name") || args.count("-v") > 1 {
        return Err(args.refuse("-c with -vv, or with another order than --sort=name"));
    }
    let compresses = args.has("-z") || (args.has("-a") && wants_gzip(args, archive)?);
    let fixed_time = args
        .value("--mtime")
        .map(|text| match text.strip_prefix(b"@").and_then(decimal) {
            Some(seconds) if !args.has("-v") => Ok(Duration::from_secs(seconds as u64)),
            _ => Err(args.refuse(format!("--mtime={text}"))),
        })
        .transpose()?;
    let file = match archive {
        b"-" => None,
        _ => Some(shell.open_to_write(archive, Opening::Clobber).map_err(|error| cannot_open(archive, error))?),
    };
    let mut packer = Packer {
        own_path: file.as_ref().and_then(|_| shell.real_path(archive).ok()),
        shell,
        args,
        compresses,
        fixed_time,
        base: Base::default(),
        excluded: Vec::new(),
        trimmer: Trimmer::of("member names"),
        link_trimmer: Trimmer::of("hard link targets"),
        packed: HashSet::new(),
        bytes: Vec::new(),
        is_complete: true,
    };
    for index in 0..=args.operands.len() {
        for given in args.options.iter().filter(|given| given.operands_before == index) {
            packer.follow(given)?;
        }
        if let Some(operand) = args.operands.get(index) {
            packer.pack_tree(operand)?;
        }
    }
    let Packer { mut bytes, is_complete, .. } = packer;
    format::finish(&mut bytes);
    if compresses {
        bytes = gzip::compress(&bytes, GzBuilder::new(), gzip::DEFAULT_LEVEL)?;
    }
    match file {
        Some(file) => shell.write_to(&file, &bytes),
        None => shell.print(bytes),
    }
    Ok(is_complete)
}

/// Checks that there are files to pack, and that the options which hold for what follows them have something there.
fn check_order(args: &Args) -> Result<()> {
    if args.operands.is_empty() && !args.has("-T") {
        let advice = "Try 'tar --help' or 'tar --usage' for more information.";
        return Err(failed(TROUBLE, format!("Cowardly refusing to create an empty archive\n{advice}")));
    }
    let last = args.last_of(&["-C", "--exclude", "--null", "-T"]);
    match last.filter(|given| given.name != "-T" && given.operands_before == args.operands.len()) {
        Some(given) => Err(args.refuse(format!("{} after the files", given.name))),
        None => Ok(()),
    }
}

/// Whether `-a` chooses gzip for an archive of this name.
fn wants_gzip(args: &Args, archive: &[u8]) -> Result<bool> {
    match archive.rsplit_str(".").next() {
        Some(b"gz" | b"tgz") => Ok(true),
        Some(b"tar") => Ok(false),
        _ => Err(args.refuse(format!("-a -f {}", archive.as_bstr()))),
    }
}

struct Packer<'a> {
    shell: &'a mut Shell,
    args: &'a Args,
    /// The archive's real path. `None` if it goes to standard output.
    own_path: Option<String>,
    compresses: bool,
    fixed_time: Option<Duration>,
    base: Base,
    excluded: Vec<Pattern>,
    trimmer: Trimmer,
    link_trimmer: Trimmer,
    packed: HashSet<EntryId>,
    bytes: Vec<u8>,
    is_complete: bool,
}

/// What tells that a file has been met before.
#[derive(PartialEq, Eq, Hash)]
enum EntryId {
    Inode((u64, u64)),
    Path(String),
}

impl Packer<'_> {
    /// Acts on an option whose place among the files matters.
    fn follow(&mut self, given: &Given) -> Result<()> {
        match (given.name, &given.value) {
            ("-C", Some(folder)) => self.base.enter(self.shell, folder)?,
            ("--exclude", Some(pattern)) => self.excluded.push(Pattern::new(pattern)?),
            ("-T", Some(list)) => {
                let mut earlier = self.args.options.iter().take_while(|other| !std::ptr::eq(*other, given));
                let end = if earlier.any(|other| other.name == "--null") { 0 } else { b'\n' };
                let text = self.shell.read_input(list).map_err(|error| cannot_open(list, error))?;
                for name in lines(&text, end).filter(|name| !name.is_empty()) {
                    // In a list of lines, these would be an option, white space to drop, or another kind of list.
                    if end != 0 && (name.starts_with(b"-") || name.trim_ascii() != name || name.contains(&0)) {
                        return Err(self.args.refuse(format!("-T with the line {:?}", name.as_bstr())));
                    }
                    self.pack_tree(name)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn pack_tree(&mut self, operand: &[u8]) -> Result<()> {
        // GNU's `tar` reads escapes in the names that it is given.
        if operand.is_empty() || operand.contains(&b'\\') {
            return Err(self.args.refuse(format!("on the name {:?}", operand.as_bstr())));
        }
        let operand: BString = operand.to_str().map_or(operand.into(), |text| self.shell.without_scheme(text).into());
        let mut pending = vec![BString::from(without_end_slashes(&operand))];
        while let Some(name) = pending.pop() {
            if !is_excluded(&self.excluded, &name) {
                let entries = self.pack(&name)?;
                pending.extend(entries.iter().rev().map(|entry| child(&name, entry.as_bytes())));
            }
        }
        Ok(())
    }

    fn fail(&mut self, name: &[u8], action: &str, error: FileError) -> Vec<String> {
        self.shell.complain(format!("{}: Cannot {action}: {error}", escaped(name)));
        self.is_complete = false;
        Vec::new()
    }

    /// Adds one member, and gives the names that it holds if it is a folder.
    fn pack(&mut self, name: &[u8]) -> Result<Vec<String>> {
        let path = self.base.join(self.shell, name);
        let stored_name = self.trimmer.trim(self.shell, name);
        let mut stat = match self.shell.lstat(&path) {
            Ok(stat) => stat,
            Err(error) => return Ok(self.fail(name, "stat", error)),
        };
        if stat.kind == Kind::Link && self.args.has("-h") {
            stat = self.shell.stat(&path).ok().filter(|target| target.kind == Kind::File).unwrap_or(stat);
        }
        let (mut data, mut entries) = (Vec::new(), Vec::new());
        let read = match stat.kind {
            Kind::File if self.is_archive(name, &path)? => return Ok(entries),
            Kind::File => self.shell.read(&path).map(|bytes| data = bytes),
            Kind::Folder => self.shell.list(&path).map(|all| entries.extend(all.into_iter().map(|entry| entry.name))),
            _ => return Err(unsupported(format!("`tar` on {}, which is a link or a special file", name.as_bstr()))),
        };
        if let Err(error) = read {
            return Ok(self.fail(name, "open", error));
        }
        let spelled = |name: &[u8]| if stat.is_folder() { child(name, b"") } else { name.into() };
        if self.args.has("-v") {
            let line = format!("{}\n", escaped(&spelled(name)));
            if self.own_path.is_some() { self.shell.print(line) } else { self.shell.print_error(line) }
        }
        if !stat.is_folder() {
            self.expect_first_visit(name, &path, &stat)?;
        }
        let (user, group) = owners_of(&stat);
        let member = Member {
            name: spelled(stored_name),
            kind: if stat.is_folder() { format::FOLDER } else { format::FILE },
            mode: stat.mode,
            user,
            group,
            modified: self.time_of(name, &stat)?,
            link: BString::default(),
            data: &data,
        };
        format::push(&mut self.bytes, &member);
        Ok(entries)
    }

    /// Whether the file is the archive itself, which is left out with a warning.
    fn is_archive(&mut self, name: &[u8], path: &[u8]) -> Result<bool> {
        let is_archive = match &self.own_path {
            Some(own_path) => self.shell.real_path(path).is_ok_and(|real| real == *own_path),
            None => self.shell.is_output(path),
        };
        // GNU's `tar` would pack as much of it as `gzip` has written by then.
        if is_archive && self.compresses {
            return Err(unsupported("`tar -z` with the archive among its own files (put it elsewhere, or exclude it)"));
        }
        if is_archive {
            self.shell.complain(format!("{}: file is the archive; not dumped", escaped(name)));
        }
        Ok(is_archive)
    }

    /// Refuses a file that was packed before, of which GNU's `tar` would make a hard link.
    fn expect_first_visit(&mut self, name: &[u8], path: &[u8], stat: &Stat) -> Result<()> {
        if self.args.operands.len() > 1 {
            self.link_trimmer.trim(self.shell, name);
        }
        let identity = match &stat.on_disk {
            Some(on_disk) => EntryId::Inode(on_disk.id),
            None => EntryId::Path(self.shell.real_path(path).unwrap_or_default()),
        };
        if self.packed.insert(identity) {
            return Ok(());
        }
        Err(unsupported(format!("`tar` on {} twice, or under two names", name.as_bstr())))
    }

    fn time_of(&self, name: &[u8], stat: &Stat) -> Result<Duration> {
        let time = match (self.fixed_time, stat.modified) {
            (Some(time), _) => return Ok(time),
            (None, Some(time)) => time.duration_since(SystemTime::UNIX_EPOCH).ok(),
            (None, None) => None,
        };
        let advice = "give one, as in `--mtime=@$(date +%s)`";
        time.ok_or_else(|| unsupported(format!("`tar` on {}, which has no time since 1970 ({advice})", name.as_bstr())))
    }
}

/// What is not on a disk yet belongs to whoever runs the script.
fn owners_of(stat: &Stat) -> (MemberOwner, MemberOwner) {
    let (user, group) = match &stat.on_disk {
        Some(on_disk) => (on_disk.user, on_disk.group),
        None => (uzers::get_effective_uid(), uzers::get_effective_gid()),
    };
    let owner =
        |id: u32, name: &Option<String>| MemberOwner { id: id.into(), name: name.clone().unwrap_or_default().into() };
    (owner(user, &stat.user_name), owner(group, &stat.group_name))
}
