//! `find`: where it starts, which names it takes, and what it does with them.

use super::world::World;
use super::{Analysis, Arg, Stream, UNKNOWN};
use crate::intent::{Access, Filter, Reach};

const RUNS: [&str; 4] = ["-exec", "-execdir", "-ok", "-okdir"];
const NAME_TESTS: [&str; 2] = ["-name", "-iname"];

impl Analysis {
    pub(super) fn find(&mut self, args: &[Arg], world: &World) -> Stream {
        let options =
            args.iter().take_while(|arg| ["-H", "-L", "-P", "-E", "-x", "-s"].contains(&arg.text.as_str())).count();
        let starts = args[options..].iter().take_while(|arg| !arg.text.starts_with(['-', '(', '!'])).count();
        let (starts, expression) = args[options..].split_at(starts);
        let words: Vec<&str> = expression.iter().map(|arg| arg.text.as_str()).collect();
        let mut filter = filter_of(&words);
        filter.follows_links = words.contains(&"-follow") || args[..options].iter().any(|arg| arg.text == "-L");
        let starts = starts.iter().map(|start| start.text.as_str()).chain(starts.is_empty().then_some("."));
        let found: Vec<_> =
            starts.map(|start| Arg { text: world.absolute(start), below: Some(filter.clone()) }).collect();
        for start in &found {
            self.touch(world, &start.text, Access::Read, Reach::Below);
        }
        let mut position = 0;
        while let Some(word) = words.get(position) {
            position += 1;
            match *word {
                "-delete" => {
                    let reach = Reach::Files(Box::new(filter.clone()));
                    found.iter().for_each(|start| self.touch(world, &start.text, Access::Remove, reach.clone()));
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    self.touch(world, words.get(position).unwrap_or(&""), Access::Write, Reach::Itself);
                }
                _ if RUNS.contains(word) => {
                    let is_end = |at: &usize| words[*at] == ";" || (words[*at] == "+" && words[at - 1] == "{}");
                    let end = (position..words.len()).find(is_end).unwrap_or(words.len());
                    self.start(&filled(&expression[position..end], "{}", &found), world, &Stream::Unknown);
                    position = end;
                }
                _ => {}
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
        _ => vec![Arg { text: arg.text.replace(placeholder, &UNKNOWN.to_string()), below: arg.below.clone() }],
    };
    command.iter().flat_map(fill).collect()
}

/// In `TEST -prune -o REST`, an action in `REST` gets only what `REST` takes.
fn after_pruning(words: &[&str], tests: &[&str]) -> Option<Filter> {
    let at = tests.windows(2).rposition(|pair| pair == ["-prune", "-o"])?;
    let (pruned, rest) = (&words[..at], &words[at + 2..]);
    let count = |word| pruned.iter().filter(|it| **it == word).count();
    let acts = |word: &&str| RUNS.contains(word) || word.starts_with("-print") || *word == "-delete";
    if count("(") != count(")") || pruned.iter().any(acts) || !rest.iter().any(acts) {
        return None;
    }
    let mut filter = filter_of(rest);
    // `-delete` turns pruning off.
    match pruned {
        _ if rest.contains(&"-delete") || rest.contains(&"-depth") => {}
        ["-name", name] => filter.skip_folders.push((*name).to_owned()),
        ["-path", path] => filter.globs.extend(path.strip_prefix("./").map(|folder| format!("!/{folder}"))),
        _ => {}
    }
    Some(filter)
}

/// Leaves out only what the expression surely does: any test that it does not understand lets everything through.
fn filter_of(words: &[&str]) -> Filter {
    let tests = &words[..words.iter().position(|it| RUNS.contains(it) || *it == "-delete").unwrap_or(words.len())];
    if let Some(filter) = after_pruning(words, tests) {
        return filter;
    }
    let value_of = |option| tests.iter().position(|it| *it == option).and_then(|at| tests.get(at + 1));
    let mut filter = Filter { max_depth: value_of("-maxdepth").and_then(|it| it.parse().ok()), ..Filter::default() };
    let is_name = |at: Option<usize>| at.and_then(|at| tests.get(at)).is_some_and(|it| NAME_TESTS.contains(it));
    let is_negated = |at: usize| at > 0 && ["!", "-not"].contains(&tests[at - 1]);
    let mut alternatives = (0..words.len()).filter(|at| ["-o", "-or", ","].contains(&words[*at])).peekable();
    let has_alternatives = alternatives.peek().is_some();
    let is_simple = alternatives.all(|at| is_name(at.checked_sub(2)) && !is_negated(at - 2) && is_name(Some(at + 1)))
        && !(0..tests.len()).any(|at| tests[at] == "(" && is_negated(at));
    let surely_has = |test: &[&str]| {
        is_simple && !has_alternatives && (0..tests.len()).any(|at| tests[at..].starts_with(test) && !is_negated(at))
    };
    filter.skips_files = [["-type", "d"], ["-type", "l"], ["-xtype", "l"]].iter().any(|test| surely_has(test));
    filter.only_empty = surely_has(&["-empty"]);
    for (at, pair) in tests.windows(2).enumerate().filter(|(_, pair)| is_simple && !pair[1].contains(UNKNOWN)) {
        match (pair[0], is_negated(at)) {
            ("-name" | "-iname", false) => filter.only_names.push(pair[1].to_owned()),
            (_, true) if has_alternatives => {}
            ("-name", true) => filter.skip_names.push(pair[1].to_owned()),
            ("-path", true) => match (pair[1].strip_suffix("/*").unwrap_or_default().split_once('/'), pair[1]) {
                (Some(("*", folder)), _) if !folder.contains('/') => filter.skip_folders.push(folder.to_owned()),
                (Some((".", folder)), _) => filter.globs.push(format!("!/{folder}")),
                _ => {}
            },
            _ => {}
        }
    }
    filter
}
