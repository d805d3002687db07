//! `getopts`.

use bstr::{BString, ByteSlice};

use super::declare::variable_name;
use crate::command::Command;
use crate::interpreter::{Shell, VariableValue};
use crate::options::{Args, Syntax};
use crate::stop::Result;

pub(super) static COMMANDS: &[Command] = &[Command { name: "getopts", syntax: Syntax::Own, options: "", run: getopts }];

fn getopts(shell: &mut Shell, args: &Args) -> Result<u8> {
    let [letters, name, given @ ..] = &args.operands[..] else { return Err(args.refuse("without letters and a name")) };
    let name = variable_name(name)?;
    let words = if given.is_empty() { shell.state.positional.clone() } else { given.to_vec() };
    let number = shell.setting("OPTIND").and_then(|text| text.to_str_lossy().parse::<usize>().ok());
    let mut index = number.unwrap_or(1).max(1) - 1;
    let mut position = shell.state.option_letter.max(1);
    shell.writable_variable("OPTARG")?.value = VariableValue::Unset;

    let word = words.get(index).filter(|word| word.starts_with(b"-") && word.len() > position);
    let Some(word) = word.filter(|word| *word != "--") else {
        let next = index.min(words.len()) + 1 + usize::from(word.is_some());
        shell.set_variable("OPTIND", next.to_string().into())?;
        shell.set_variable(&name, "?".into())?;
        return Ok(1);
    };
    let letter = word[position];
    let declared = if letter == b':' { None } else { letters.find_byte(letter) };
    let takes_value = declared.is_some_and(|at| letters.get(at + 1) == Some(&b':'));
    position += 1;
    let mut value = Some(BString::from(&word[position..])).filter(|rest| takes_value && !rest.is_empty());
    if takes_value || position == word.len() {
        (index, position) = (index + 1, 0);
    }
    if takes_value && value.is_none() {
        value = words.get(index).cloned();
        index += usize::from(value.is_some());
    }
    shell.set_variable("OPTIND", (index + 1).to_string().into())?;
    shell.state.option_letter = position;

    let is_silent = letters.starts_with(b":");
    let (sign_if_silent, problem) = match (declared, value) {
        (None, _) => ("?", "illegal option"),
        (Some(_), None) if takes_value => (":", "option requires an argument"),
        (Some(_), value) => {
            value.map(|value| shell.set_variable("OPTARG", value)).transpose()?;
            shell.set_variable(&name, vec![letter].into())?;
            return Ok(0);
        }
    };
    if is_silent {
        shell.set_variable("OPTARG", vec![letter].into())?;
    } else {
        shell.print_error(format!("{}: {problem} -- {}\n", shell.state.name, char::from(letter)));
    }
    shell.set_variable(&name, if is_silent { sign_if_silent } else { "?" }.into())?;
    Ok(0)
}
