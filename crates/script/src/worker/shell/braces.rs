//! Finds a word whose braces Bashkit would expand only in part, which it does without a word.
//!
//! Commas in braces are everywhere in JSON, awk and regexes, so only the parser can tell which of them expand.

use bashkit::parser::{AssignmentValue, Command, CompoundCommand, Parser, Word, WordPart};

use super::PLENTY;
use super::caps::{BRACE_WORDS, range_length};

/// Bashkit stops at these totals, in which a word counts once for each group that it came from.
const TOTAL_WORDS: usize = 100_000;
const TOTAL_BYTES: usize = 10 << 20;
const DEPTH: usize = 100;

pub(super) fn first_cut(source: &str) -> Option<String> {
    source.contains('{').then(|| in_commands(&Parser::with_fuel(source, PLENTY).parse_recovering().0.commands))?
}

fn in_commands<'a>(commands: impl IntoIterator<Item = &'a Command>) -> Option<String> {
    commands.into_iter().find_map(in_command)
}

fn in_command(command: &Command) -> Option<String> {
    match command {
        Command::Simple(simple) => {
            let assigned = simple.assignments.iter().find_map(|assignment| match &assignment.value {
                AssignmentValue::Scalar(word) => within([word]),
                AssignmentValue::Array(words) => in_words(words),
            });
            let redirected = || within(simple.redirects.iter().map(|redirect| &redirect.target));
            assigned.or_else(|| in_words([&simple.name].into_iter().chain(&simple.args))).or_else(redirected)
        }
        Command::Pipeline(pipeline) => in_commands(&pipeline.commands),
        Command::List(list) => in_commands([&*list.first].into_iter().chain(list.rest.iter().map(|(_, it)| it))),
        Command::Compound(compound, redirects) => {
            in_compound(compound).or_else(|| within(redirects.iter().map(|redirect| &redirect.target)))
        }
        Command::Function(function) => in_command(&function.body),
    }
}

fn in_compound(compound: &CompoundCommand) -> Option<String> {
    match compound {
        CompoundCommand::If(it) => {
            let others = it.elif_branches.iter().flat_map(|(condition, branch)| condition.iter().chain(branch));
            in_commands(it.condition.iter().chain(&it.then_branch).chain(others).chain(it.else_branch.iter().flatten()))
        }
        CompoundCommand::For(it) => in_words(it.words.iter().flatten()).or_else(|| in_commands(&it.body)),
        CompoundCommand::Select(it) => in_words(&it.words).or_else(|| in_commands(&it.body)),
        CompoundCommand::ArithmeticFor(it) => in_commands(&it.body),
        CompoundCommand::While(it) => in_commands(it.condition.iter().chain(&it.body)),
        CompoundCommand::Until(it) => in_commands(it.condition.iter().chain(&it.body)),
        CompoundCommand::Case(it) => {
            within([&it.word]).or_else(|| in_commands(it.cases.iter().flat_map(|case| &case.commands)))
        }
        CompoundCommand::Subshell(commands) | CompoundCommand::BraceGroup(commands) => in_commands(commands),
        CompoundCommand::Time(it) => in_commands(it.command.as_deref()),
        CompoundCommand::Coproc(it) => in_command(&it.body),
        CompoundCommand::Conditional(words) => within(words),
        CompoundCommand::Arithmetic(_) => None,
    }
}

/// In what these words hold. Their own braces are not expanded.
fn within<'a>(words: impl IntoIterator<Item = &'a Word>) -> Option<String> {
    words.into_iter().flat_map(|word| &word.parts).find_map(in_part)
}

fn in_part(part: &WordPart) -> Option<String> {
    match part {
        WordPart::CommandSubstitution(commands) | WordPart::ProcessSubstitution { commands, .. } => {
            in_commands(commands)
        }
        WordPart::CompoundAssignment { elements, .. } => in_words(elements),
        _ => None,
    }
}

fn in_words<'a>(words: impl IntoIterator<Item = &'a Word>) -> Option<String> {
    words.into_iter().find_map(in_word)
}

fn in_word(word: &Word) -> Option<String> {
    let unquoted = word.parts.iter().enumerate().map(|(index, part)| match part {
        WordPart::Literal(text) if !word.part_quoted.get(index).unwrap_or(&word.quoted) => text,
        // As long as Bashkit's own placeholder.
        _ => "____",
    });
    let expands = !word.quoted || word.has_unquoted_glob;
    let is_cut = expands && Totals::default().expand(&unquoted.collect::<String>(), 0).is_none();
    if is_cut { Some(word.to_string()) } else { within([word]) }
}

#[derive(Default)]
struct Totals {
    words: usize,
    bytes: usize,
}

impl Totals {
    /// Counts as Bashkit does, and gives the words and bytes that `text` makes, or `None` where it would stop.
    fn expand(&mut self, text: &str, depth: usize) -> Option<(usize, usize)> {
        let is_plain = !text.contains('{') || !(text.contains(',') || text.contains(".."));
        if self.words >= TOTAL_WORDS || self.bytes >= TOTAL_BYTES || (depth >= DEPTH && !is_plain) {
            return None;
        }
        let mut marks = marks(text).skip_while(|(_, mark)| *mark != b'{');
        let Some((open, _)) = marks.next().filter(|_| !is_plain) else { return Some((1, text.len())) };
        let (mut items, mut start, mut nesting) = (Vec::new(), open + 1, 0);
        let close = marks.find(|&(at, mark)| {
            if nesting == 0 && mark != b'{' {
                items.push(&text[std::mem::replace(&mut start, at + 1)..at]);
            }
            nesting += i32::from(mark == b'{') - i32::from(mark == b'}');
            nesting < 0
        });
        if let [range] = items[..] {
            let length = range_length(range).unwrap_or(0);
            let widest = range.split("..").take(2).max_by_key(|end| end.len())?;
            items = (length <= BRACE_WORDS).then(|| vec![widest; length as usize])?;
        }
        let Some((close, _)) = close.filter(|_| !items.is_empty()) else {
            return self.expand(&text[open + 1..], depth + 1).map(|(words, bytes)| (words, bytes + words * (open + 1)));
        };
        items.into_iter().try_fold((0, 0), |sum, item| {
            let (words, bytes) = self.expand(&[&text[..open], item, &text[close + 1..]].concat(), depth + 1)?;
            (self.words, self.bytes) = (self.words + words, self.bytes + bytes);
            Some((sum.0 + words, sum.1 + bytes))
        })
    }
}

/// The braces and commas that no backslash escapes.
fn marks(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut escapes = false;
    text.bytes().enumerate().filter(move |(_, byte)| {
        let is_escaped = escapes;
        escapes = !is_escaped && *byte == b'\\';
        !is_escaped && b"{,}".contains(byte)
    })
}
