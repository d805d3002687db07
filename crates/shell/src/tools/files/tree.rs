//! `tree`, as version 2.1 prints.

use bstr::{BString, ByteSlice};

use super::facts::check_unset;
use super::folders::is_folder;
use super::modes::{EXECUTE, unknown_kind};
use super::names::{child, without_end_slashes};
use super::operands::{check_depth, operands_or_here};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::pattern::Pattern;
use crate::stop::Result;
use crate::{FileError, FolderEntry, Kind, Stat};

const OPTIONS: &str = "-a -d -L= -I= -P= -f -F -i -r -n --dirsfirst --noreport --prune --charset=";

pub(super) static COMMANDS: &[Command] = &[Command { name: "tree", syntax: Syntax::Own, options: OPTIONS, run: tree }];

/// What is drawn before an entry, before the last one, and for each folder above that has more to come or has not.
type Branches = [&'static str; 4];
const UNICODE: Branches = ["├── ", "└── ", "│\u{a0}\u{a0} ", "    "];
const ASCII: Branches = ["|-- ", "`-- ", "|   ", "    "];

struct TreeEntry {
    label: BString,
    /// Whether it is a folder or a link to one.
    counts_as_folder: bool,
    children: Vec<TreeEntry>,
}

struct TreeRun<'a> {
    args: &'a Args,
    lines: Branches,
    levels: usize,
    ignored: Vec<Pattern>,
    wanted: Vec<Pattern>,
    folders: usize,
    files: usize,
}

fn tree(shell: &mut Shell, args: &Args) -> Result<u8> {
    let has_joined_value = |word: &&BString| match word.as_bytes() {
        [b'-', b'-', ..] => false,
        [b'-', letters @ .., _] => letters.find_byteset("LIP").is_some(),
        _ => false,
    };
    // The real one would not take such a value.
    if let Some(word) = args.operands.iter().find(has_joined_value) {
        return Err(args.refuse(word));
    }
    let args = &args.parse_again(Syntax::Anywhere, &args.operands)?;
    let mut tree = TreeRun::new(shell, args)?;
    let mut status = 0;
    for root in &operands_or_here(args) {
        status = status.max(tree.print_root(shell, if args.has("-f") { without_end_slashes(root) } else { root })?);
    }
    if !args.has("--noreport") {
        let count = |count: usize, one: &str, many: &str| format!("{count} {}", if count == 1 { one } else { many });
        let files = if args.has("-d") { String::new() } else { format!(", {}", count(tree.files, "file", "files")) };
        shell.print_line(format!("\n{}{files}", count(tree.folders, "directory", "directories")));
    }
    Ok(status)
}

/// The alternatives of each `-I` or `-P`.
fn patterns(args: &Args, option: &str) -> Result<Vec<Pattern>> {
    let compile = |text: &[u8]| {
        let is_common = text.is_ascii() && text.find_byteset("/\\[?").is_none() && !text.contains_str("**");
        if text.is_empty() || !is_common {
            return Err(args.refuse(format!("{option} '{}'", text.as_bstr())));
        }
        Pattern::new(text)
    };
    args.values(option).flat_map(|text| text.split_str("|")).map(compile).collect()
}

impl<'a> TreeRun<'a> {
    fn new(shell: &Shell, args: &'a Args) -> Result<Self> {
        check_unset(shell, &["TREE_CHARSET", "CLICOLOR_FORCE"])?;
        if shell.is_byte_locale(Shell::environment_variable) {
            return Err(args.refuse("in the locale `C`"));
        }
        if args.has("--prune") && (args.has("-L") || args.has("-d")) {
            return Err(args.refuse("--prune with -L or -d"));
        }
        let lines = match args.value("--charset").map(|name| name.to_ascii_lowercase()).as_deref() {
            _ if args.has("-i") => [""; 4],
            None | Some(b"utf-8" | b"utf8") => UNICODE,
            Some(b"ascii") => ASCII,
            Some(name) => return Err(args.refuse(format!("--charset={}", name.as_bstr()))),
        };
        let levels = match args.number::<u16>("-L")? {
            Some(_) if args.value("-L").is_some_and(|text| text.starts_with(b"0")) => return Err(args.refuse("-L 0")),
            levels => levels.map_or(usize::MAX, usize::from),
        };
        let (ignored, wanted) = (patterns(args, "-I")?, patterns(args, "-P")?);
        Ok(Self { args, lines, levels, ignored, wanted, folders: 0, files: 0 })
    }

    fn print_root(&mut self, shell: &mut Shell, root: &[u8]) -> Result<u8> {
        self.check_printable(root)?;
        let stat = match shell.lstat(root) {
            Ok(stat) if is_folder(shell, root) => stat,
            Err(FileError::NotFound) => {
                shell.print_line([root, b"  [error opening dir]"].concat());
                return Ok(2);
            }
            _ => return Err(self.args.refuse(format!("{}, which is no folder", root.as_bstr()))),
        };
        let nodes = self.read(shell, root, 1)?;
        if self.args.has("--prune") && nodes.is_empty() {
            return Err(self.args.refuse("--prune that leaves nothing"));
        }
        shell.print_line([root, self.mark(&stat, root)?.as_bytes()].concat());
        self.folders += usize::from(!nodes.is_empty());
        self.print(shell, &nodes, "");
        Ok(0)
    }

    fn read(&self, shell: &mut Shell, folder: &[u8], level: usize) -> Result<Vec<TreeEntry>> {
        check_depth(level)?;
        let entries = shell.list(folder).map_err(|error| self.args.refuse(format!("{}: {error}", folder.as_bstr())))?;
        let mut nodes = Vec::new();
        for entry in entries.iter().filter(|entry| self.is_shown(entry)) {
            let path = child(folder, &entry.name);
            let counts_as_folder = entry.stat.is_folder() || (entry.stat.kind == Kind::Link && is_folder(shell, &path));
            let is_opened = entry.stat.is_folder() && level < self.levels;
            let children = if is_opened { self.read(shell, &path, level + 1)? } else { Vec::new() };
            let is_left_out = match counts_as_folder {
                true => self.args.has("--prune") && children.is_empty(),
                false => self.args.has("-d"),
            };
            if !is_left_out {
                nodes.push(TreeEntry { label: self.label(shell, entry, &path)?, counts_as_folder, children });
            }
        }
        if self.args.has("-r") {
            nodes.reverse();
        }
        if self.args.has("--dirsfirst") {
            nodes.sort_by_key(|node| !node.counts_as_folder);
        }
        Ok(nodes)
    }

    fn is_shown(&self, entry: &FolderEntry) -> bool {
        let matches = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(entry.name.as_bytes()));
        let is_hidden = entry.name.starts_with('.') && !self.args.has("-a");
        let is_wanted = self.wanted.is_empty() || entry.stat.is_folder() || matches(&self.wanted);
        is_wanted && !is_hidden && !matches(&self.ignored)
    }

    fn label(&self, shell: &mut Shell, entry: &FolderEntry, path: &BString) -> Result<BString> {
        let mut label = if self.args.has("-f") { path.clone() } else { entry.name.as_str().into() };
        let mut marked = Some(entry.stat.clone());
        if entry.stat.kind == Kind::Link {
            let target = shell.read_link(path).map_err(|error| self.args.refuse(format!("{path}: {error}")))?;
            label.extend([b" -> ", target.as_bytes()].concat());
            marked = if self.args.has("-F") { shell.stat(path).ok() } else { None };
        }
        if let Some(stat) = marked {
            label.extend(self.mark(&stat, path)?.bytes());
        }
        self.check_printable(&label)?;
        Ok(label)
    }

    fn check_printable(&self, text: &[u8]) -> Result<()> {
        if text.chars().any(char::is_control) {
            return Err(self.args.refuse(format!("of the name {:?}", text.as_bstr())));
        }
        Ok(())
    }

    /// What `-F` puts after a name.
    fn mark(&self, stat: &Stat, path: &[u8]) -> Result<&'static str> {
        Ok(match stat.kind {
            _ if !self.args.has("-F") => "",
            Kind::Folder if !self.args.has("-d") => "/",
            Kind::File if stat.mode & EXECUTE != 0 => "*",
            Kind::Link => "@",
            Kind::Special => return Err(unknown_kind(path)),
            Kind::Folder | Kind::File => "",
        })
    }

    fn print(&mut self, shell: &mut Shell, nodes: &[TreeEntry], indent: &str) {
        let [branch, last_branch, trunk, gap] = self.lines;
        for (index, node) in nodes.iter().enumerate() {
            let (branch, below) = if index + 1 == nodes.len() { (last_branch, gap) } else { (branch, trunk) };
            shell.print([indent, branch].concat());
            shell.print_line(&node.label);
            self.folders += usize::from(node.counts_as_folder);
            self.files += usize::from(!node.counts_as_folder);
            self.print(shell, &node.children, &[indent, below].concat());
        }
    }
}
