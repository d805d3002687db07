//! `cd`.

use bstr::{BString, ByteSlice};

use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};
use crate::{FileError, FileResult};

pub(super) static COMMANDS: &[Command] = &[Command { name: "cd", syntax: Syntax::Leading, options: "-P", run: cd }];

fn cd(shell: &mut Shell, args: &Args) -> Result<u8> {
    let (target, is_back) = match &args.operands[..] {
        [] => (shell.home()?, false),
        [back] if back == "-" => (shell.setting("OLDPWD").cloned().ok_or_else(|| failed(1, "OLDPWD not set"))?, true),
        [target] => (target.clone(), false),
        _ => return Err(failed(1, "too many arguments")),
    };
    // Bash stays where it is, with status 0, so `cd "$unset" && rm -r *` would empty the wrong folder.
    if target.is_empty() {
        return Err(args.refuse("\"\""));
    }
    let before = BString::from(shell.state.directory.clone());
    shell.enter(&target, args.has("-P")).map_err(|error| failed(1, format!("{target}: {error}")))?;
    shell.set_variable("OLDPWD", before)?;
    shell.set_variable("PWD", shell.state.directory.clone().into())?;
    if is_back {
        shell.print_line(shell.state.directory.clone());
    }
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
