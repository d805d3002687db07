//! `find`: where it starts, which names it takes, and what it does with them.

use super::Analysis;
use super::arg::{Arg, Stream, UNKNOWN};
use super::side_effects::Cause;
use super::world::World;
use crate::intent::{Access, Filter, Reach};
use crate::plan::Aim;

const RUNS: [&str; 4] = ["-exec", "-execdir", "-ok", "-okdir"];
const WRITES: [&str; 4] = ["-fprint", "-fprint0", "-fprintf", "-fls"];
const NAME_TESTS: [&str; 2] = ["-name", "-iname"];
/// The letters of GNU's and BSD's options before the first path.
const LEADING_OPTIONS: &str = "HLPEXdsxfO0123";

impl Analysis {
    pub(super) fn find(&mut self, args: &[Arg], world: &World) -> Stream {
        let is_leading = |arg: &&Arg| {
            let letters = arg.text.strip_prefix('-').filter(|letters| !letters.is_empty());
            letters.is_some_and(|letters| letters == "-" || letters.chars().all(|c| LEADING_OPTIONS.contains(c)))
        };
        let (options, rest) = args.split_at(args.iter().take_while(is_leading).count());
        let (starts, expression) =
            rest.split_at(rest.iter().take_while(|arg| !arg.text.starts_with(['-', '(', '!'])).count());
        let words: Vec<&str> = expression.iter().map(|arg| arg.text.as_str()).collect();
        let mut filter = filter_of(&words);
        filter.follows_links = words.contains(&"-follow") || options.iter().any(|arg| arg.text.contains('L'));
        let mut found = Vec::new();
        for start in starts.iter().map(|start| start.text.as_str()).chain(starts.is_empty().then_some(".")) {
            let filter = Filter { typed_start: start.to_owned(), ..filter.clone() };
            let access = self.listing(&world.absolute(start));
            self.touch(world, start, access, Reach::Names(Box::new(filter.clone())));
            found.push(Arg { text: world.absolute(start), below: Some(filter) });
        }
        let mut position = 0;
        while let Some(word) = words.get(position) {
            position += 1;
            let cause = || Cause::Option((*word).to_owned());
            if *word == "-delete" {
                self.aside(cause(), |this| {
                    for Arg { text, below } in &found {
                        let filter = Box::new(below.clone().unwrap_or_default());
                        this.aim(world, text, Aim::Sweep(filter.clone()));
                        this.touch(world, text, Access::Remove, Reach::Files(filter));
                    }
                });
            } else if let Some(file) = words.get(position).filter(|_| WRITES.contains(word)) {
                self.aside(cause(), |this| this.touch(world, file, Access::Write, Reach::Itself));
            } else if RUNS.contains(word) {
                let is_end = |at: &usize| words[*at] == ";" || (words[*at] == "+" && words[at - 1] == "{}");
                let end = (position..words.len()).find(is_end).unwrap_or(words.len());
                self.start(&filled(&expression[position..end], "{}", &found), world, &Stream::Unknown);
                position = end;
            }
        }
        Stream::Names(found)
    }
}

/// `command` with `items` wherever it has `placeholder`.
pub(super) fn filled(command: &[Arg], placeholder: &str, items: &[Arg]) -> Vec<Arg> {
    let fill = |arg: &Arg| match items {
        _ if arg.text == placeholder => items.to_vec(),
        [Arg { text, below: None }] => vec![Arg::new(arg.text.replace(placeholder, text))],
        _ if matches!(arg.text.strip_prefix(placeholder), Some("/" | "/.")) => items.to_vec(),
        _ => vec![Arg { text: arg.text.replace(placeholder, &UNKNOWN.to_string()), below: arg.below.clone() }],
    };
    command.iter().flat_map(fill).collect()
}

fn is_action(word: &&str) -> bool {
    RUNS.contains(word) || WRITES.contains(word) || word.starts_with("-print") || ["-delete", "-ls"].contains(word)
}

fn value_of<'a>(option: &str, words: &[&'a str]) -> Option<&'a str> {
    words.windows(2).rfind(|pair| pair[0] == option).map(|pair| pair[1])
}

/// Leaves out only what the expression surely does: any test that it does not understand lets everything through.
fn filter_of(words: &[&str]) -> Filter {
    let tests = &words[..words.iter().position(is_action).unwrap_or(words.len())];
    let mut filter = after_pruning(words, tests).unwrap_or_else(|| by_tests(words, tests));
    filter.max_depth = value_of("-maxdepth", tests).and_then(|depth| depth.parse().ok());
    filter.skips_start = value_of("-mindepth", tests).is_some_and(|depth| depth != "0");
    filter
}

/// In `TEST -prune -o REST`, an action in `REST` gets only what `REST` takes.
fn after_pruning(words: &[&str], tests: &[&str]) -> Option<Filter> {
    let at = tests.windows(2).rposition(|pair| pair == ["-prune", "-o"])?;
    let (pruned, rest) = (&words[..at], &words[at + 2..]);
    let count = |word| pruned.iter().filter(|it| **it == word).count();
    if count("(") != count(")") || !rest.iter().any(is_action) {
        return None;
    }
    let mut filter = by_tests(rest, &tests[at + 2..]);
    // `-delete` turns pruning off.
    if words.contains(&"-delete") || words.contains(&"-depth") {
        return Some(filter);
    }
    for group in pruned.split(|word| *word == "-prune") {
        let group = match group.strip_prefix(&["-o"]).unwrap_or(group) {
            ["-maxdepth", _, rest @ ..] | rest => rest,
        };
        let (is_only_folders, group) = group.strip_prefix(&["-type", "d"]).map_or((false, group), |rest| (true, rest));
        let choices: Vec<&[&str]> = match group {
            ["(", inner @ .., ")"] if !inner.contains(&"(") => inner.split(|word| *word == "-o").collect(),
            _ => vec![group],
        };
        for choice in choices {
            match choice {
                ["-name", name] if is_only_folders => filter.skip_folders.push((*name).to_owned()),
                ["-name", name] => filter.skip_name(name),
                ["-path", path] => filter.skip_folder_paths.push(Filter::across_folders(path)),
                _ => {}
            }
        }
    }
    Some(filter)
}

/// `tests` are those of `words` before the first action.
fn by_tests(words: &[&str], tests: &[&str]) -> Filter {
    let mut filter = Filter::default();
    let is_name = |at: Option<usize>| at.and_then(|at| tests.get(at)).is_some_and(|it| NAME_TESTS.contains(it));
    let is_negated = |at: usize| at > 0 && ["!", "-not"].contains(&tests[at - 1]);
    let mut alternatives = (0..words.len()).filter(|at| ["-o", "-or", ","].contains(&words[*at])).peekable();
    let has_alternatives = alternatives.peek().is_some();
    let is_simple = alternatives.all(|at| is_name(at.checked_sub(2)) && !is_negated(at - 2) && is_name(Some(at + 1)))
        && !(0..tests.len()).any(|at| tests[at] == "(" && is_negated(at));
    if !is_simple {
        return filter;
    }
    let mut is_any_name_unknown = false;
    for (at, test) in tests.iter().enumerate() {
        let value = tests.get(at + 1).copied().unwrap_or_default();
        match (*test, is_negated(at)) {
            ("-name" | "-iname", false) => {
                is_any_name_unknown |= value.contains(UNKNOWN);
                filter.only_names.push(value.to_owned());
            }
            // Such a test may hold for one of the names alone.
            _ if has_alternatives => {}
            ("-name", true) => filter.skip_names.push(value.to_owned()),
            ("-path", true) => filter.skip_path(value),
            ("-type", false) if value == "f" => filter.skips_folders = true,
            ("-type" | "-xtype", false) => filter.skips_files |= value == "l" || (*test, value) == ("-type", "d"),
            ("-empty", false) => filter.only_empty = true,
            ("-size", false) => filter.larger_than = least_bytes(value),
            _ => {}
        }
    }
    if is_any_name_unknown {
        filter.only_names.clear();
    }
    filter
}

/// The bytes that a file must exceed for `-size +10M` and the like.
fn least_bytes(size: &str) -> Option<u64> {
    let size = size.strip_prefix('+')?;
    let (count, unit) = size.split_at(size.find(|c: char| !c.is_ascii_digit()).unwrap_or(size.len()));
    let units = [("c", 1), ("", 512), ("k", 1 << 10), ("M", 1 << 20), ("G", 1 << 30)];
    let (_, bytes) = units.into_iter().find(|(name, _)| *name == unit)?;
    count.parse::<u64>().ok()?.checked_mul(bytes)
}
