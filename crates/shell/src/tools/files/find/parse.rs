//! Reading the words of `find`.

use std::cmp::Ordering;
use std::time::{Duration, SystemTime};

use bstr::{BStr, BString, ByteSlice};

use super::expression::{Fact, FindAction, FindExpression};
use super::{FindRun, LinkFollowing, cannot_reach};
use crate::interpreter::Shell;
use crate::options::Args;
use crate::pattern::Pattern;
use crate::regex::{Dialect, Flags, MatchExtent, Regex};
use crate::stop::{Result, Stop};
use crate::tools::compute::dates;
use crate::tools::files::batch::CommandBatch;
use crate::tools::files::layout;
use crate::tools::files::modes::ModeChange;

/// How deep parentheses and `!` may nest.
const MAX_NESTING: usize = 100;
const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(86_400);

struct FindParser<'a> {
    shell: &'a mut Shell,
    args: &'a Args,
    rest: &'a [BString],
    search: FindRun,
    /// `None` stands for the syntax of Emacs, which is the default.
    dialect: Option<Dialect>,
    now: SystemTime,
    has_action: bool,
    prunes: bool,
    deletes: bool,
}

pub(super) fn parse(shell: &mut Shell, args: &Args) -> Result<(FindRun, FindExpression)> {
    let mut search = FindRun { max_depth: usize::MAX, ..FindRun::default() };
    let mut rest = &args.operands[..];
    while let Some(links) = rest.first().and_then(|word| LinkFollowing::of_option(word)) {
        search.links = links;
        rest = &rest[1..];
    }
    let starts_expression = |word: &BString| matches!(word.as_bytes(), [b'-', _, ..] | b"(" | b"!");
    let (starts, rest) = rest.split_at(rest.iter().position(starts_expression).unwrap_or(rest.len()));
    search.starts = if starts.is_empty() { vec![".".into()] } else { starts.to_vec() };
    let now = SystemTime::now();
    let mut parser =
        FindParser { shell, args, rest, search, dialect: None, now, has_action: false, prunes: false, deletes: false };
    let mut expression = if rest.is_empty() { FindExpression::Constant(true) } else { parser.alternatives(0)? };
    if let Some(word) = parser.rest.first() {
        return Err(args.refuse(word));
    }
    if parser.deletes && ((parser.prunes && !parser.search.is_bottom_up) || parser.search.links != LinkFollowing::Never)
    {
        return Err(args.refuse("-delete with -prune, -L or -H"));
    }
    parser.search.is_bottom_up |= parser.deletes;
    if !parser.has_action {
        expression = FindExpression::All(vec![expression, FindExpression::Action(FindAction::Print(b'\n'))]);
    }
    Ok((parser.search, expression))
}

impl<'a> FindParser<'a> {
    /// Takes the next word if it is one of `words`.
    fn take(&mut self, words: &[&str]) -> bool {
        self.is_at(words) && self.rest.split_off_first().is_some()
    }

    fn is_at(&self, words: &[&str]) -> bool {
        self.rest.first().is_some_and(|next| words.iter().any(|word| next == word))
    }

    fn next(&mut self) -> Result<&'a BStr> {
        let word = self.rest.split_off_first().ok_or_else(|| self.args.refuse("with an expression that ends early"))?;
        Ok(word.as_bstr())
    }

    fn alternatives(&mut self, depth: usize) -> Result<FindExpression> {
        let mut alternatives = vec![self.conditions(depth)?];
        while self.take(&["-o", "-or"]) {
            alternatives.push(self.conditions(depth)?);
        }
        Ok(FindExpression::Any(alternatives))
    }

    fn conditions(&mut self, depth: usize) -> Result<FindExpression> {
        let mut conditions = vec![self.term(depth)?];
        while !self.rest.is_empty() && !self.is_at(&["-o", "-or", ")"]) {
            self.take(&["-a", "-and"]);
            conditions.push(self.term(depth)?);
        }
        Ok(FindExpression::All(conditions))
    }

    fn term(&mut self, depth: usize) -> Result<FindExpression> {
        if depth > MAX_NESTING {
            return Err(self.args.refuse(format!("with an expression more than {MAX_NESTING} deep")));
        }
        if self.take(&["!", "-not"]) {
            return Ok(FindExpression::Not(Box::new(self.term(depth + 1)?)));
        } else if self.take(&["("]) {
            let inner = self.alternatives(depth + 1)?;
            return if self.take(&[")"]) { Ok(inner) } else { Err(self.args.refuse("with a ( that is not closed")) };
        }
        let name = &*self.next()?.to_str_lossy();
        if let Some(action) = self.action(name)? {
            self.has_action |= !matches!(action, FindAction::Prune | FindAction::Quit);
            self.prunes |= matches!(action, FindAction::Prune);
            self.deletes |= matches!(action, FindAction::Delete);
            return Ok(FindExpression::Action(action));
        }
        Ok(match name {
            "-true" => FindExpression::Constant(true),
            "-false" => FindExpression::Constant(false),
            "-empty" => FindExpression::Empty,
            "-readable" => FindExpression::Fact(Fact::Allows(0o400)),
            "-executable" => FindExpression::Fact(Fact::Allows(0o100)),
            "-depth" => {
                self.search.is_bottom_up = true;
                FindExpression::Constant(true)
            }
            _ => {
                let value = self.rest.split_off_first().ok_or_else(|| self.args.refuse(name))?;
                self.term_with_value(name, value.as_bstr())?
            }
        })
    }

    fn term_with_value(&mut self, name: &str, value: &BStr) -> Result<FindExpression> {
        let args = self.args;
        let refusal = || args.refuse(format!("{name} {value}"));
        let fact = |fact: Option<Fact>| fact.map(FindExpression::Fact).ok_or_else(refusal);
        match name {
            "-name" => return Ok(FindExpression::Name(pattern(value, refusal)?)),
            "-iname" => return Ok(FindExpression::Name(pattern(value, refusal)?.ignoring_case())),
            "-path" | "-wholename" | "-ipath" | "-iwholename" => {
                return Ok(self.path_test(name, value, pattern(value, refusal)?));
            }
            "-regex" | "-iregex" => return self.regex(value, name == "-iregex").ok_or_else(refusal)?,
            "-type" => return type_letters(value).map(FindExpression::Type).ok_or_else(refusal),
            "-size" => return fact(size(value)),
            "-mtime" => return fact(age_in_days(value, self.now)),
            "-mmin" => return fact(age(value, self.now, MINUTE)),
            "-newer" => return fact(Some(Fact::ModifiedAfter(self.time_of(value)?))),
            "-newermt" => return fact(Some(Fact::ModifiedAfter(dates::parse(value, &self.shell.time_zone()?)?))),
            "-perm" => return fact(permissions(value)),
            "-user" => return fact(self.shell.user_id(&value.to_str_lossy()).map(Fact::User)),
            "-maxdepth" => self.search.max_depth = number::<u16>(value).ok_or_else(refusal)?.into(),
            "-mindepth" => self.search.min_depth = number::<u16>(value).ok_or_else(refusal)?.into(),
            "-regextype" => {
                self.dialect = match value.as_bytes() {
                    b"posix-extended" | b"posix-egrep" | b"egrep" => Some(Dialect::Extended),
                    b"posix-basic" | b"sed" | b"grep" => Some(Dialect::Basic),
                    _ => return Err(refusal()),
                }
            }
            _ => return Err(args.refuse(name)),
        }
        // A setting holds for the whole search, wherever it stands.
        Ok(FindExpression::Constant(true))
    }

    fn path_test(&mut self, name: &str, text: &BStr, pattern: Pattern) -> FindExpression {
        let pattern = if name.starts_with("-i") { pattern.ignoring_case() } else { pattern };
        if text.ends_with(b"/") && !self.search.starts.iter().any(|start| pattern.matches(start)) {
            self.shell.complain(format!("warning: {name} {text} will not match anything because it ends with /."));
        }
        FindExpression::Path(pattern)
    }

    fn regex(&self, text: &[u8], ignores_case: bool) -> Option<Result<FindExpression>> {
        let text = if self.dialect.is_some() { text.to_vec() } else { emacs_as_basic(text)? };
        let flags = Flags { ignores_case, extent: MatchExtent::Whole, ..Flags::default() };
        let regex = Regex::any_of(&[&text], self.dialect.unwrap_or(Dialect::Basic), flags);
        Some(regex.map(|regex| FindExpression::Regex(Box::new(regex))))
    }

    fn time_of(&mut self, path: &[u8]) -> Result<SystemTime> {
        let stat = self.shell.describe(path, self.search.links != LinkFollowing::Never);
        self.shell.modified(&stat.map_err(|error| cannot_reach(path, &error))?, path)
    }

    fn action(&mut self, name: &str) -> Result<Option<FindAction>> {
        Ok(Some(match name {
            "-print" => FindAction::Print(b'\n'),
            "-print0" => FindAction::Print(0),
            "-prune" => FindAction::Prune,
            "-quit" => FindAction::Quit,
            "-delete" => FindAction::Delete,
            "-exec" | "-execdir" => self.command(name)?,
            "-printf" => {
                let text = self.next()?;
                FindAction::Format(
                    layout::parse(text, true).ok_or_else(|| self.args.refuse(format!("-printf {text}")))?,
                )
            }
            _ => return Ok(None),
        }))
    }

    /// Takes the command of `-exec` or `-execdir`, with the `;` or `+` that ends it.
    fn command(&mut self, name: &str) -> Result<FindAction> {
        let rest = self.rest;
        let has_marker = |word: &BString| word.contains_str("{}");
        let is_end = |index: &usize| {
            rest[*index] == ";" || (rest[*index] == "+" && rest[..*index].last().is_some_and(has_marker))
        };
        let end = (0..rest.len()).find(is_end).filter(|end| *end > 0);
        let end =
            end.ok_or_else(|| self.args.refuse(format!("{name} without a command that ends in \\; or {{}} +")))?;
        self.rest = &rest[end + 1..];
        if rest[end] == ";" {
            return Ok(FindAction::Run { words: rest[..end].to_vec(), is_in_folder: name == "-execdir" });
        }
        let command = &rest[..end - 1];
        if name == "-execdir" || rest[end - 1] != "{}" || command.is_empty() || command.iter().any(has_marker) {
            return Err(self.args.refuse(format!("{name} {} +", bstr::join(" ", &rest[..end]).as_bstr())));
        }
        self.search.batches.push(CommandBatch::new(command));
        Ok(FindAction::Gather(self.search.batches.len() - 1))
    }
}

fn pattern(text: &[u8], refusal: impl Fn() -> Stop) -> Result<Pattern> {
    // Here a backslash at the end matches nothing, and not itself as in the shell.
    if text.ends_with(b"\\") { Err(refusal()) } else { Pattern::new(text) }
}

fn number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    text.first().filter(|first| first.is_ascii_digit())?;
    text.to_str().ok()?.parse().ok()
}

/// Splits `+3` or `-3` into how a value must compare with the number, and the number.
fn comparison(text: &[u8]) -> (Ordering, &[u8]) {
    match text {
        [b'+', number @ ..] => (Ordering::Greater, number),
        [b'-', number @ ..] => (Ordering::Less, number),
        _ => (Ordering::Equal, text),
    }
}

fn type_letters(text: &[u8]) -> Option<Vec<u8>> {
    let mut letters = Vec::new();
    for part in text.split_str(",") {
        match part {
            [letter] if b"fdlpsbc".contains(letter) && !letters.contains(letter) => letters.push(*letter),
            _ => return None,
        }
    }
    Some(letters)
}

fn size(text: &[u8]) -> Option<Fact> {
    let (ordering, text) = comparison(text);
    let (unit, digits) = match text.split_last()? {
        (b'c', digits) => (1, digits),
        (b'b', digits) => (512, digits),
        (b'k', digits) => (1 << 10, digits),
        (b'M', digits) => (1 << 20, digits),
        (b'G', digits) => (1 << 30, digits),
        _ => (512, text),
    };
    Some(Fact::Size { ordering, count: number(digits)?, unit })
}

/// Reads the value of `-mtime`, which counts only whole days: `+1` is at least two days ago, and `0` is less than one.
fn age_in_days(text: &[u8], now: SystemTime) -> Option<Fact> {
    let head_start = if text.starts_with(b"-") { Duration::from_secs(1) } else { DAY };
    age(text, now.checked_sub(head_start)?, DAY)
}

/// Reads an age in units of `unit` before `origin`. One without a sign stands for the unit that starts then.
fn age(text: &[u8], origin: SystemTime, unit: Duration) -> Option<Fact> {
    let (ordering, digits) = comparison(text);
    let length = Duration::try_from_secs_f64(number::<f64>(digits)? * unit.as_secs_f64()).ok()?;
    let then = origin.checked_sub(length)?;
    Some(match ordering {
        Ordering::Less => Fact::ModifiedAfter(then),
        Ordering::Greater => Fact::ModifiedBefore(then),
        Ordering::Equal => Fact::ModifiedWithin(then..=then.checked_add(unit)?),
    })
}

fn permissions(text: &[u8]) -> Option<Fact> {
    let bits = |text: &[u8]| match text.first()? {
        b'0'..=b'7' => u32::from_str_radix(text.to_str().ok()?, 8).ok().filter(|bits| *bits <= 0o7777),
        _ if text.contains(&b'X') => None,
        _ => Some(ModeChange::parse(text)?.apply(0, false, 0)),
    };
    match text {
        [b'-', mode @ ..] => bits(mode).map(Fact::ModeHasAll),
        [b'/', mode @ ..] => bits(mode).filter(|bits| *bits != 0).map(Fact::ModeHasAny),
        _ => bits(text).map(Fact::ModeIs),
    }
}

/// A regular expression of Emacs as a basic one, where it is `\+` and `\?` that repeat. `None` if it has what looks like
/// a class or an interval, which Emacs's syntax reads as plain text.
fn emacs_as_basic(mut text: &[u8]) -> Option<Vec<u8>> {
    if ["[:", "[.", "[="].iter().any(|opening| text.contains_str(format!("[{opening}"))) || text.contains_str(":]") {
        return None;
    }
    let mut basic = Vec::new();
    loop {
        let (taken, written) = match text {
            [] => return Some(basic),
            [b'\\', b'{' | b'}', ..] => return None,
            [b'\\', b'+' | b'?', ..] => (2, &text[1..2]),
            [b'\\', _, ..] => (2, &text[..2]),
            [b'+', ..] => (1, &b"\\+"[..]),
            [b'?', ..] => (1, &b"\\?"[..]),
            [b'[', ..] => {
                // The first member of a set may be `]`.
                let after_first = if text.starts_with(b"[^") { 3 } else { 2 };
                let length = after_first + text.get(after_first..)?.find_byte(b']')? + 1;
                (length, &text[..length])
            }
            _ => (1, &text[..1]),
        };
        basic.extend_from_slice(written);
        text = &text[taken..];
    }
}
