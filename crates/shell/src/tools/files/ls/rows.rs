//! The lines that `ls` prints.

use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use jiff::tz::TimeZone;

use super::Item;
use crate::interpreter::Shell;
use crate::options::Args;
use crate::stop::Result;
use crate::tools::files::facts::{self, FULL_TIME, human_size, room, show_time};
use crate::tools::files::modes::{EXECUTE, kind_and_letters, unknown_kind};
use crate::{Kind, Stat};

/// A time within this much of the past is shown with its hour, and any other with its year.
const HALF_A_YEAR: Duration = Duration::from_secs(31_556_952 / 2);

pub(super) struct Printer<'a> {
    args: &'a Args,
    pub(super) is_long: bool,
    /// Whether names are marked as `-F` does. `-p` marks only folders.
    pub(super) classifies: bool,
    old_layout: &'a [u8],
    recent_layout: &'a [u8],
    zone: TimeZone,
}

/// One field of a line, which is padded to the widest in its column.
struct Cell {
    text: String,
    is_left_aligned: bool,
}

fn right(text: impl ToString) -> Cell {
    Cell { text: text.to_string(), is_left_aligned: false }
}

fn left(text: impl ToString) -> Cell {
    Cell { text: text.to_string(), is_left_aligned: true }
}

impl<'a> Printer<'a> {
    pub(super) fn new(shell: &Shell, args: &'a Args) -> Result<Self> {
        let is_long = args.last_of(&["-l", "-g", "-o", "-n", "--full-time"]).is_some();
        let style = args.last_of(&["--time-style", "--full-time"]);
        let style = style.map(|given| given.value.as_ref().map_or(&b"full-iso"[..], |style| style.as_bytes()));
        let (old_layout, recent_layout): (&[u8], &[u8]) = match style {
            None => (b"%b %e  %Y", b"%b %e %H:%M"),
            Some(b"full-iso") => (FULL_TIME, FULL_TIME),
            Some(b"long-iso") => (b"%Y-%m-%d %H:%M", b"%Y-%m-%d %H:%M"),
            Some(b"iso") => (b"%Y-%m-%d ", b"%m-%d %H:%M"),
            Some([b'+', layout @ ..]) if !layout.contains(&b'\n') => (layout, layout),
            Some(style) => return Err(args.refuse(format!("--time-style={}", style.as_bstr()))),
        };
        let zone = if is_long { shell.time_zone()? } else { TimeZone::UTC };
        let classifies = args.last_of(&["-F", "-p"]).is_some_and(|given| given.name == "-F");
        Ok(Self { args, is_long, classifies, old_layout, recent_layout, zone })
    }

    /// Whether a folder's list starts with the room that its entries take.
    pub(super) fn has_total(&self) -> bool {
        self.is_long || self.args.has("-s")
    }

    pub(super) fn print_total(&self, shell: &mut Shell, items: &[Item]) {
        if self.has_total() {
            let total = items.iter().filter_map(|item| item.stat.as_ref()).map(room).sum();
            shell.print_line(format!("total {}", self.show_room(total)));
        }
    }

    /// Prints the items that `is_shown`, in columns that are wide enough for all of them.
    pub(super) fn print(&mut self, shell: &mut Shell, items: &[Item], is_shown: impl Fn(&Item) -> bool) -> Result<()> {
        let rows: Vec<Vec<Cell>> = items.iter().map(|item| self.cells(item)).collect::<Result<_>>()?;
        let widest = |column: usize| rows.iter().map(|row| row[column].text.chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
        for (item, row) in items.iter().zip(&rows).filter(|(item, _)| is_shown(item)) {
            for (Cell { text, is_left_aligned }, &width) in row.iter().zip(&widths) {
                shell.print(if *is_left_aligned { format!("{text:<width$} ") } else { format!("{text:>width$} ") });
            }
            if self.is_long {
                shell.print(self.time(item)?);
                shell.print(" ");
            }
            self.print_name(shell, item)?;
        }
        Ok(())
    }

    /// The fields before the time. What is not known is `?`.
    fn cells(&mut self, item: &Item) -> Result<Vec<Cell>> {
        let stat = item.stat.as_ref();
        let number = |show: &dyn Fn(&Stat) -> String| right(stat.map_or("?".to_owned(), show));
        let mut cells = Vec::new();
        if self.args.has("-s") {
            cells.push(number(&|stat| self.show_room(room(stat))));
        }
        if !self.is_long {
            return Ok(cells);
        }
        cells.push(left(stat.map_or(Ok("d?????????".to_owned()), |stat| kind_and_letters(stat, &item.path))?));
        cells.push(number(&|stat| facts::links(stat).to_string()));
        let shows_names = !self.args.has("-n");
        let owner = |name: Option<String>, id: u32| match name {
            Some(name) if shows_names => left(name),
            _ => right(id),
        };
        if !self.args.has("-g") {
            cells.push(stat.map_or(left("?"), |stat| owner(stat.user_name.clone(), facts::user(stat))));
        }
        if !self.args.has("-o") && !self.args.has("-G") {
            cells.push(stat.map_or(left("?"), |stat| owner(stat.group_name.clone(), facts::group(stat))));
        }
        cells.push(number(&|stat| if self.args.has("-h") { human_size(stat.size) } else { stat.size.to_string() }));
        Ok(cells)
    }

    fn show_room(&self, bytes: u64) -> String {
        if self.args.has("-h") { human_size(bytes) } else { bytes.div_ceil(1024).to_string() }
    }

    fn time(&self, item: &Item) -> Result<Vec<u8>> {
        let Some(time) = item.stat.as_ref().and_then(|stat| stat.modified) else {
            let width = show_time(SystemTime::UNIX_EPOCH, self.old_layout, &self.zone)?.len();
            return Ok([b" ".repeat(width.saturating_sub(1)), b"?".to_vec()].concat());
        };
        let is_recent = time.elapsed().is_ok_and(|age| age < HALF_A_YEAR);
        show_time(time, if is_recent { self.recent_layout } else { self.old_layout }, &self.zone)
    }

    fn print_name(&self, shell: &mut Shell, item: &Item) -> Result<()> {
        shell.print(&item.name);
        if !self.is_long || !item.is_link() {
            shell.print_line(self.mark(item.stat.as_ref(), &item.path)?);
            return Ok(());
        }
        let text = shell.read_link(&item.path).map_err(|error| self.args.refuse(format!("{}: {error}", item.path)))?;
        shell.print(" -> ");
        shell.print(text);
        // The real one marks where a link leads only if it has had a reason to look there.
        let has_looked = self.classifies || self.args.has("--group-directories-first");
        if has_looked && let Ok(target) = shell.stat(&item.path) {
            shell.print(self.mark(Some(&target), &item.path)?);
        }
        shell.print("\n");
        Ok(())
    }

    /// What `-F` or `-p` puts after a name.
    fn mark(&self, stat: Option<&Stat>, path: &[u8]) -> Result<&'static str> {
        Ok(match stat.map_or(Kind::Folder, |stat| stat.kind) {
            Kind::Folder if self.classifies || self.args.has("-p") => "/",
            _ if !self.classifies => "",
            Kind::Link => "@",
            Kind::Special => return Err(unknown_kind(path)),
            _ if stat.is_some_and(|stat| stat.mode & EXECUTE != 0) => "*",
            _ => "",
        })
    }
}
