//! `test` and `[`.

use bstr::{BString, ByteSlice};

use crate::command::Command;
use crate::interpreter::{Shell, compare_files, test_one};
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed, unsupported};

const TESTS: &str = "-d -e -f -h -L -n -r -s -t -v -w -x -z -a -o -ef -nt -ot -eq -ne -lt -le -gt -ge";
const BINARY: [&str; 14] = ["=", "==", "!=", "<", ">", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-ef", "-nt", "-ot"];

pub(super) static COMMANDS: &[Command] = &[
    Command { name: "test", syntax: Syntax::Own, options: "", run: |shell, args| status(shell, &args.operands) },
    Command { name: "[", syntax: Syntax::Own, options: TESTS, run: bracket },
];

fn bracket(shell: &mut Shell, args: &Args) -> Result<u8> {
    match args.operands.split_last() {
        Some((last, words)) if last == "]" => status(shell, words),
        _ => Err(failed(2, "missing `]'")),
    }
}

fn status(shell: &mut Shell, words: &[BString]) -> Result<u8> {
    by_count(shell, words).map(|holds| u8::from(!holds))
}

fn is_unary(word: &[u8]) -> bool {
    matches!(word, [b'-', letter] if b"abcdefghknoprstuvwxzGLNORS".contains(letter))
}

fn is_binary(word: &BString) -> bool {
    BINARY.iter().any(|operator| word == operator)
}

/// POSIX goes by the number of words, so that an operand which looks like an operator is still an operand.
fn by_count(shell: &mut Shell, words: &[BString]) -> Result<bool> {
    match words {
        [] => Ok(false),
        [word] => Ok(!word.is_empty()),
        [left, operator, right] if is_binary(operator) => compare(shell, left, operator, right),
        [left, operator, right] if operator == "-a" => Ok(!left.is_empty() && !right.is_empty()),
        [left, operator, right] if operator == "-o" => Ok(!left.is_empty() || !right.is_empty()),
        [not, rest @ ..] if not == "!" && rest.len() <= 3 => Ok(!by_count(shell, rest)?),
        [operator, operand] if is_unary(operator) => test_one(shell, operator, operand),
        [operator, _] => Err(failed(2, format!("{operator}: unary operator expected"))),
        [open, inner @ .., close] if open == "(" && close == ")" && inner.len() <= 2 => by_count(shell, inner),
        [_, operator, _] => Err(failed(2, format!("{operator}: binary operator expected"))),
        _ => {
            let mut rest = words;
            let holds = any_of(shell, &mut rest)?;
            if rest.is_empty() { Ok(holds) } else { Err(failed(2, "too many arguments")) }
        }
    }
}

fn eat(words: &mut &[BString], wanted: &str) -> bool {
    words.first().is_some_and(|word| word == wanted) && words.split_off_first().is_some()
}

/// Tests that are joined by `-o` and `-a`. Bash carries out all of them.
fn any_of(shell: &mut Shell, words: &mut &[BString]) -> Result<bool> {
    let mut has_held = false;
    loop {
        let mut all_hold = one(shell, words)?;
        while eat(words, "-a") {
            all_hold &= one(shell, words)?;
        }
        has_held |= all_hold;
        if !eat(words, "-o") {
            return Ok(has_held);
        }
    }
}

fn one(shell: &mut Shell, words: &mut &[BString]) -> Result<bool> {
    if eat(words, "!") {
        return Ok(!one(shell, words)?);
    }
    if eat(words, "(") {
        let holds = any_of(shell, words)?;
        return if eat(words, ")") { Ok(holds) } else { Err(failed(2, "`)' expected")) };
    }
    let (holds, length) = match *words {
        [] => return Err(failed(2, "argument expected")),
        [left, operator, right, ..] if is_binary(operator) => (compare(shell, left, operator, right)?, 3),
        [operator, operand, ..] if is_unary(operator) => (test_one(shell, operator, operand)?, 2),
        [word, ..] => (!word.is_empty(), 1),
    };
    *words = &words[length..];
    Ok(holds)
}

fn compare(shell: &mut Shell, left: &BString, operator: &BString, right: &BString) -> Result<bool> {
    if let Some(holds) = compare_files(shell, left, operator, right)? {
        return Ok(holds);
    }
    if operator == "==" {
        shell.state.grammar.only_in_bash("`==`")?;
    }
    let order = if operator.starts_with(b"-") { integer(left)?.cmp(&integer(right)?) } else { left.cmp(right) };
    match operator.as_bytes() {
        b"=" | b"==" | b"-eq" => Ok(order.is_eq()),
        b"!=" | b"-ne" => Ok(order.is_ne()),
        b"<" | b"-lt" => Ok(order.is_lt()),
        b">" | b"-gt" => Ok(order.is_gt()),
        b"-le" => Ok(order.is_le()),
        b"-ge" => Ok(order.is_ge()),
        _ => Err(unsupported(format!("the test `{operator}`"))),
    }
}

fn integer(word: &BString) -> Result<i64> {
    let digits = word.trim_ascii_start().trim_end_with(|it| it == ' ' || it == '\t');
    digits.to_str_lossy().parse().map_err(|_| failed(2, format!("{word}: integer expression expected")))
}
