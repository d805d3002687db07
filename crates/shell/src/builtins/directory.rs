//! `cd`, `pushd` and `popd`.

use std::rc::Rc;

use bstr::{BString, ByteSlice};

use crate::command::Command;
use crate::interpreter::{Shell, VariableValue};
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};
use crate::{FileError, FileResult};

pub(super) static COMMANDS: &[Command] = &[
    Command { name: "cd", syntax: Syntax::Leading, options: "-P", run: cd },
    Command { name: "pushd", syntax: Syntax::Leading, options: "", run: pushd },
    Command { name: "popd", syntax: Syntax::Leading, options: "", run: popd },
];

/// The variable that has the folders to go back to, here with the newest last. No script can read or set it.
const STACK: &str = "DIRSTACK";

fn cd(shell: &mut Shell, args: &Args) -> Result<u8> {
    let (target, is_back) = match &args.operands[..] {
        [] => (shell.home()?, false),
        [back] if back == "-" => (shell.setting("OLDPWD").cloned().ok_or_else(|| failed(1, "OLDPWD not set"))?, true),
        [target] => (target.clone(), false),
        _ => return Err(failed(1, "too many arguments")),
    };
    change_directory(shell, args, &target, args.has("-P"))?;
    if is_back {
        shell.print_line(shell.state.directory.clone());
    }
    Ok(0)
}

fn change_directory(shell: &mut Shell, args: &Args, target: &BString, is_physical: bool) -> Result<()> {
    // Bash stays where it is, with status 0, so `cd "$unset" && rm -r *` would empty the wrong folder.
    if target.is_empty() {
        return Err(args.refuse("\"\""));
    }
    let before = BString::from(shell.state.directory.clone());
    shell.enter(target, is_physical).map_err(|error| failed(1, format!("{target}: {error}")))?;
    shell.set_variable("OLDPWD", before)?;
    shell.set_variable("PWD", shell.state.directory.clone().into())?;
    Ok(())
}

fn pushd(shell: &mut Shell, args: &Args) -> Result<u8> {
    shell.state.grammar.only_in_bash("`pushd`")?;
    let mut stack = saved_folders(shell);
    let target = match &args.operands[..] {
        [] => stack.pop().ok_or_else(|| failed(1, "no other directory"))?,
        [target] if !target.starts_with(b"+") && target != "-" => target.clone(),
        words => return Err(args.refuse(bstr::join(" ", words).as_bstr())),
    };
    stack.push(shell.state.directory.clone().into());
    change_with_stack(shell, args, &target, stack)
}

fn popd(shell: &mut Shell, args: &Args) -> Result<u8> {
    shell.state.grammar.only_in_bash("`popd`")?;
    if let Some(word) = args.operands.first() {
        return Err(args.refuse(word));
    }
    let mut stack = saved_folders(shell);
    let target = stack.pop().ok_or_else(|| failed(1, "directory stack empty"))?;
    change_with_stack(shell, args, &target, stack)
}

fn saved_folders(shell: &Shell) -> Vec<BString> {
    match shell.state.scopes[0].variables.get(STACK).map(|variable| &variable.value) {
        Some(VariableValue::List(folders)) => folders.values().cloned().collect(),
        _ => Vec::new(),
    }
}

/// Enters `target`, saves `stack`, and prints both, with `~` for the home folder.
fn change_with_stack(shell: &mut Shell, args: &Args, target: &BString, stack: Vec<BString>) -> Result<u8> {
    match change_directory(shell, args, target, false) {
        // Bash has swapped the folders by then, without having moved.
        Err(_) if args.name() == "pushd" && args.operands.is_empty() => return Err(args.refuse(target)),
        changed => changed?,
    }
    let home = shell.setting("HOME").filter(|home| home.len() > 1);
    let shorten = |folder: &[u8]| match home.and_then(|home| folder.strip_prefix(home.as_bytes())) {
        Some(below @ ([] | [b'/', ..])) => [b"~", below].concat(),
        _ => folder.to_vec(),
    };
    let mut shown = vec![shorten(shell.state.directory.as_bytes())];
    shown.extend(stack.iter().rev().map(|folder| shorten(folder)));
    shell.print_line(bstr::join(" ", shown));
    let variable = shell.state.scopes[0].variables.entry(STACK.to_owned()).or_default();
    Rc::make_mut(variable).value = VariableValue::List((0..).zip(stack).collect());
    Ok(0)
}

impl Shell {
    /// Makes `target` the working directory. Unless `is_physical`, `..` takes back a name and does not follow links.
    pub(crate) fn enter(&mut self, target: &[u8], is_physical: bool) -> FileResult<()> {
        let logical = if is_physical { None } else { self.logical_path(target) };
        self.state.directory = match logical {
            Some(path) => path,
            None if self.stat(target)?.is_folder() => self.real_path(target)?,
            None => return Err(FileError::NotAFolder),
        };
        Ok(())
    }

    /// `None` if `target`, read as text, leads through or to something that is no folder.
    fn logical_path(&mut self, target: &[u8]) -> Option<String> {
        let target = self.without_scheme(target.to_str().ok()?);
        let start = if target.starts_with('/') { String::new() } else { self.state.directory.clone() };
        let mut names: Vec<&str> = start.split('/').filter(|name| !name.is_empty()).collect();
        let mut folder = |names: &[&str]| {
            let path = format!("/{}", names.join("/"));
            self.stat(path.as_bytes()).is_ok_and(|stat| stat.is_folder()).then_some(path)
        };
        for (index, name) in target.split('/').enumerate() {
            match name {
                "" | "." => {}
                ".." => {
                    // A script can leave a working directory that it has removed.
                    if index > 0 {
                        folder(&names)?;
                    }
                    names.pop();
                }
                _ => names.push(name),
            }
        }
        folder(&names)
    }
}
