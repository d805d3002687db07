//! `declare` and its like, `unset` and `let`.

use std::rc::Rc;

use bstr::{BString, ByteSlice};

use crate::command::Command;
use crate::interpreter::{NewValue, Shell, VariableValue};
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed, unsupported};
use crate::syntax::is_name;

pub(super) static COMMANDS: &[Command] = &[
    Command { name: "declare", syntax: Syntax::Leading, options: "-a -A -g -i -r -x", run: declare },
    Command { name: "typeset", syntax: Syntax::Leading, options: "-a -A -i", run: declare },
    Command { name: "local", syntax: Syntax::Leading, options: "-a -A -i -r", run: declare },
    Command { name: "export", syntax: Syntax::Leading, options: "", run: declare },
    Command { name: "readonly", syntax: Syntax::Leading, options: "", run: declare },
    Command { name: "unset", syntax: Syntax::Leading, options: "-f -v", run: unset },
    Command { name: "let", syntax: Syntax::Own, options: "", run: evaluate },
];

/// An expanded argument. Only `declare` and its like get assignments.
pub(crate) enum Declared {
    Word(BString),
    Assignment { name: String, subscript: Option<BString>, is_append: bool, value: NewValue },
}

impl Declared {
    pub(crate) fn into_word(self) -> Option<BString> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }
}

/// Runs a declaration that has assignments among its arguments. The first item is its name.
pub(crate) fn run_items(shell: &mut Shell, mut items: Vec<Declared>) -> Result<u8> {
    let words = items.iter().take_while(|item| matches!(item, Declared::Word(_))).count();
    let rest = items.split_off(words);
    let words: Vec<_> = items.into_iter().filter_map(Declared::into_word).collect();
    let command = words
        .first()
        .filter(|name| !shell.state.functions.contains_key(*name))
        .and_then(|it| shell.commands.builtin(it));
    let command = command.ok_or_else(|| unsupported("a function with the name of a declaration"))?;
    declare_all(shell, &command.parse(&words[1..])?, rest)
}

fn declare(shell: &mut Shell, args: &Args) -> Result<u8> {
    if args.operands.is_empty() {
        return Err(args.refuse("without a name"));
    }
    declare_all(shell, args, Vec::new())
}

fn declare_all(shell: &mut Shell, args: &Args, more: Vec<Declared>) -> Result<u8> {
    if matches!(args.name(), "declare" | "typeset") || !args.options.is_empty() {
        shell.state.grammar.only_in_bash("`declare` and its options")?;
    }
    for item in args.operands.iter().cloned().map(Declared::Word).chain(more) {
        match item {
            Declared::Assignment { name, subscript, is_append, value } => {
                prepare(shell, args, &name)?;
                shell.assign(&name, subscript.as_ref().map(|it| it.as_bytes()), is_append, value)?;
                finish(shell, args, &name)?;
            }
            Declared::Word(word) => declare_word(shell, args, &word)?,
        }
    }
    Ok(0)
}

/// Declares `name`, or a `name=value` that an expansion has made.
fn declare_word(shell: &mut Shell, args: &Args, word: &[u8]) -> Result<()> {
    let (name, value) = word.split_once_str("=").map_or((word, None), |(name, value)| (name, Some(value)));
    // Bash would parse such a value as an array, and go on after a bad name.
    let is_plain = !value.is_some_and(|value| value.starts_with(b"(")) && crate::syntax::is_name(name);
    if !is_plain {
        return Err(args.refuse(word.as_bstr()));
    }
    let name = variable_name(name)?;
    prepare(shell, args, &name)?;
    if let Some(value) = value {
        shell.set_variable(&name, value.into())?;
    }
    finish(shell, args, &name)
}

fn has(args: &Args, option: &str) -> bool {
    args.options.iter().any(|given| given.name == option)
}

/// Makes the variable in the right scope, and gives it the attributes that an assignment goes by.
fn prepare(shell: &mut Shell, args: &Args, name: &str) -> Result<()> {
    let function = shell.state.scopes.iter().rposition(|scope| scope.is_function);
    let is_hidden = |shell: &Shell| shell.state.scopes[1..].iter().any(|scope| scope.variables.contains_key(name));
    match (args.name(), function) {
        ("local", None) => return Err(failed(1, "can only be used in a function")),
        ("declare", _) if has(args, "-g") && is_hidden(shell) => return Err(args.refuse("-g of a local variable")),
        ("local" | "declare" | "typeset", Some(function)) if !has(args, "-g") => {
            let outer = shell.variable(name)?;
            if outer.is_readonly {
                return Err(shell.mistake(format!("{name}: readonly variable")));
            }
            let local = shell.state.scopes[function].variables.entry(name.to_owned()).or_default();
            Rc::make_mut(local).is_exported |= outer.is_exported;
        }
        _ => {}
    }
    let variable = shell.variable_mut(name)?;
    variable.is_integer |= has(args, "-i");
    match (&variable.value, has(args, "-a"), has(args, "-A")) {
        (VariableValue::Unset, false, true) => variable.value = VariableValue::Table(Default::default()),
        (VariableValue::Table(_), false, _) | (_, false, false) => {}
        (VariableValue::Unset | VariableValue::Text(_) | VariableValue::List(_), true, false) => {
            variable.value.make_list()
        }
        _ => return Err(args.refuse(format!("{name} as another kind of array"))),
    }
    Ok(())
}

/// Gives the attributes that would have been in an assignment's way.
fn finish(shell: &mut Shell, args: &Args, name: &str) -> Result<()> {
    let variable = shell.variable_mut(name)?;
    variable.is_exported |= args.name() == "export" || has(args, "-x");
    variable.is_readonly |= args.name() == "readonly" || has(args, "-r");
    Ok(())
}

fn unset(shell: &mut Shell, args: &Args) -> Result<u8> {
    for word in &args.operands {
        let is_variable = shell.state.scopes.iter().any(|scope| scope.variables.contains_key(&*word.to_str_lossy()));
        let is_function = shell.state.functions.contains_key(word) && !is_variable && !args.has("-v");
        if args.has("-f") || is_function {
            Rc::make_mut(&mut shell.state.functions).remove(word);
        } else if let Some((name, subscript)) = word.strip_suffix(b"]").and_then(|rest| rest.split_once_str("[")) {
            unset_element(shell, args, &variable_name(name)?, subscript)?;
        } else if crate::syntax::is_name(word) {
            unset_variable(shell, &word.to_str_lossy())?;
        } else {
            return Err(args.refuse(word));
        }
    }
    Ok(0)
}

fn unset_element(shell: &mut Shell, args: &Args, name: &str, subscript: &[u8]) -> Result<()> {
    // `unset 'list[$i]'` expands its subscript itself.
    let subscript = match subscript.strip_prefix(b"$").filter(|rest| crate::syntax::is_name(rest)) {
        Some(holder) => shell.variable(&holder.to_str_lossy())?.value.text().cloned().unwrap_or_default(),
        None if subscript.find_byteset("$`'\"\\@*").is_some() => {
            return Err(args.refuse(format!("{name}[{}]", subscript.as_bstr())));
        }
        None => subscript.into(),
    };
    let key = shell.key(name, &subscript)?;
    shell.writable_variable(name)?.value.remove(&key);
    Ok(())
}

fn unset_variable(shell: &mut Shell, name: &str) -> Result<()> {
    let Some(holder) = shell.state.scopes.iter().rposition(|scope| scope.variables.contains_key(name)) else {
        return Ok(());
    };
    shell.writable_variable(name)?;
    let scopes = &mut shell.state.scopes;
    // A function's own variable stays local, and keeps hiding those outside.
    if scopes.iter().rposition(|scope| scope.is_function) == Some(holder) {
        scopes[holder].variables.insert(name.to_owned(), Rc::default());
    } else {
        scopes[holder].variables.remove(name);
    }
    Ok(())
}

fn evaluate(shell: &mut Shell, args: &Args) -> Result<u8> {
    shell.state.grammar.only_in_bash("`let`")?;
    let mut last = None;
    for expression in &args.operands {
        last = Some(shell.evaluate(expression)?);
    }
    last.map(|value| u8::from(value == 0)).ok_or_else(|| failed(1, "expression expected"))
}

/// `word` as a variable's name.
pub(super) fn variable_name(word: &[u8]) -> Result<String> {
    if word.contains(&b'[') {
        return Err(unsupported(format!("`{:.80}` in place of a variable's name", word.to_str_lossy())));
    } else if !is_name(word) {
        return Err(failed(1, format!("`{}': not a valid identifier", word.as_bstr())));
    }
    Ok(word.to_str_lossy().into_owned())
}
