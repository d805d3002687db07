//! Reading variables, and assigning to them.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;

use bstr::{BString, ByteSlice};

use super::Shell;
use super::values::{AssociativeArray, Key, NewValue, Variable, VariableValue};
use crate::Sources;
use crate::stop::{Result, unsupported};

/// Bash keeps these up to date itself. Only those that [`Shell::variable`] knows can be read.
const KEPT_BY_BASH: &str = "_ BASH BASHOPTS BASHPID BASH_ARGC BASH_ARGV BASH_ARGV0 BASH_COMMAND BASH_LINENO \
    BASH_SUBSHELL BASH_VERSINFO BASH_VERSION DIRSTACK EPOCHREALTIME EPOCHSECONDS EUID FUNCNAME GROUPS HOSTNAME \
    HOSTTYPE LINENO MACHTYPE OSTYPE PIPESTATUS PPID RANDOM SECONDS SHELLOPTS SHLVL SRANDOM UID";
/// Setting one of these would change what bash or a tool does.
const CHANGING_BEHAVIOUR: &str = "AWKPATH BASH_COMPAT BASH_ENV BLOCKSIZE BLOCK_SIZE CDPATH DU_BLOCK_SIZE FUNCNEST \
    GLOBIGNORE GREP_OPTIONS GZIP LS_BLOCK_SIZE OPTERR PATCH_GET PATH POSIXLY_CORRECT QUOTING_STYLE \
    RIPGREP_CONFIG_PATH SIMPLE_BACKUP_SUFFIX TABSIZE TAPE TAR_OPTIONS TIME_STYLE VERSION_CONTROL";
const BYTE_LOCALES: [&str; 2] = ["C", "POSIX"];
const UTF8_LOCALES: [&str; 3] = ["", "C.UTF-8", "C.utf8"];

fn is_among(name: &str, names: &str) -> bool {
    let may_be_special = name.starts_with(|first: char| first.is_ascii_uppercase() || first == '_');
    may_be_special && names.split(' ').any(|special| special == name)
}

impl Shell {
    fn stored(&self, name: &str) -> Option<&Rc<Variable>> {
        self.state.scopes.iter().rev().find_map(|scope| scope.variables.get(name))
    }

    /// A variable that the script uses. What it was made from flows into the running command.
    pub(crate) fn variable(&mut self, name: &str) -> Result<Rc<Variable>> {
        let text = |number: u64| VariableValue::Text(number.to_string().into());
        let value = match name {
            "RANDOM" => text(RandomState::new().hash_one(()) % 32_768),
            "LINENO" => text(self.line as u64),
            "PIPESTATUS" if self.state.pipe_statuses.is_empty() => {
                return Err(unsupported("`$PIPESTATUS` after a pipeline that leaves more than 64 KiB unread"));
            }
            "PIPESTATUS" => VariableValue::List(
                (0..).zip(self.state.pipe_statuses.iter().map(|it| it.to_string().into())).collect(),
            ),
            _ if is_among(name, KEPT_BY_BASH) => return Err(unsupported(format!("`${name}`"))),
            _ => {
                let variable = self.stored(name).cloned().unwrap_or_default();
                self.disk.flow.add(&variable.sources);
                return Ok(variable);
            }
        };
        Ok(Rc::new(Variable { value, ..Variable::default() }))
    }

    /// The text of a variable that the shell itself goes by, such as `IFS`.
    pub(crate) fn setting(&self, name: &str) -> Option<&BString> {
        self.stored(name)?.value.text()
    }

    /// A variable as a program would see it.
    pub(crate) fn environment_variable(&self, name: &str) -> Option<&BString> {
        self.stored(name).filter(|variable| variable.is_exported).and_then(|variable| match &variable.value {
            VariableValue::Text(text) => Some(text),
            _ => None,
        })
    }

    /// Every variable that a program would see, sorted by name.
    pub(crate) fn environment(&self) -> BTreeMap<String, BString> {
        let names = self.state.scopes.iter().flat_map(|scope| scope.variables.keys());
        names.filter_map(|name| Some((name.clone(), self.environment_variable(name)?.clone()))).collect()
    }

    /// Whether a byte is a character, as under `LC_ALL=C`. `look_up` gives the variables that count.
    pub(crate) fn is_byte_locale(&self, look_up: for<'a> fn(&'a Self, &str) -> Option<&'a BString>) -> bool {
        let mut choices = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(|name| look_up(self, name));
        choices.find(|locale| !locale.is_empty()).is_none_or(|locale| BYTE_LOCALES.iter().any(|it| locale == it))
    }

    /// The variable that an assignment to `name` changes. It is made, as a global one, if there is none.
    pub(crate) fn variable_mut(&mut self, name: &str) -> Result<&mut Variable> {
        if is_among(name, CHANGING_BEHAVIOUR) || (is_among(name, KEPT_BY_BASH) && name != "_") {
            return Err(unsupported(format!("setting `{name}`")));
        }
        let scopes = &mut self.state.scopes;
        let index = scopes.iter().rposition(|scope| scope.variables.contains_key(name)).unwrap_or(0);
        Ok(Rc::make_mut(scopes[index].variables.entry(name.to_owned()).or_default()))
    }

    /// As [`variable_mut`](Self::variable_mut), for a change of its value.
    pub(crate) fn writable_variable(&mut self, name: &str) -> Result<&mut Variable> {
        if self.stored(name).is_some_and(|variable| variable.is_readonly) {
            return Err(self.mistake(format!("{name}: readonly variable")));
        }
        if name == "OPTIND" {
            self.state.option_letter = 0;
        }
        self.variable_mut(name)
    }

    /// The element of `name` that an expanded subscript means: by its text in a table, and else by its arithmetic.
    pub(crate) fn key(&mut self, name: &str, subscript: &[u8]) -> Result<Key> {
        if self.stored(name).is_some_and(|variable| matches!(variable.value, VariableValue::Table(_))) {
            if subscript.is_empty() {
                return Err(self.mistake(format!("{name}: bad array subscript, since it is empty")));
            }
            return Ok(Key::Name(subscript.into()));
        }
        let mut index = self.evaluate(subscript)?;
        if index < 0 {
            index += self.variable(name)?.value.next_index();
        }
        if index < 0 {
            return Err(self.mistake(format!("{name}[{}]: bad array subscript", subscript.as_bstr())));
        }
        Ok(Key::Index(index))
    }

    pub(crate) fn set_variable(&mut self, name: &str, text: BString) -> Result<()> {
        self.set_element(name, None, false, text)
    }

    /// Does `name=value`, or with `subscript` and `is_append` one of the other forms.
    pub(crate) fn assign(
        &mut self,
        name: &str,
        subscript: Option<&[u8]>,
        is_append: bool,
        value: NewValue,
    ) -> Result<()> {
        match value {
            NewValue::Text(text) => {
                let key = subscript.map(|subscript| self.key(name, subscript)).transpose()?;
                self.set_element(name, key, is_append, text)
            }
            NewValue::Elements(elements) => self.set_elements(name, is_append, elements),
        }
    }

    pub(crate) fn set_element(
        &mut self,
        name: &str,
        key: Option<Key>,
        is_append: bool,
        mut text: BString,
    ) -> Result<()> {
        let is_locale = name == "LANG" || name.starts_with("LC_");
        if is_locale && !BYTE_LOCALES.iter().chain(&UTF8_LOCALES).any(|locale| text == *locale) {
            return Err(unsupported(format!("the locale `{text:.40}`")));
        }
        let is_integer = self.writable_variable(name)?.is_integer;
        if is_integer {
            let variable = self.variable(name)?;
            let old = key.as_ref().map_or(variable.value.text(), |key| variable.value.get(key));
            let base = if is_append { self.evaluate(old.map_or(&b""[..], |old| old))? } else { 0 };
            text = base.wrapping_add(self.evaluate(&text)?).to_string().into();
        }
        let sources = self.disk.flow.clone();
        let exports_all = self.state.settings.allexport;
        let variable = self.variable_mut(name)?;
        let is_whole = key.is_none() && matches!(variable.value, VariableValue::Unset | VariableValue::Text(_));
        if is_whole && !is_append {
            variable.sources = Sources::default();
        }
        variable.sources.add(&sources);
        variable.is_exported |= exports_all;
        let slot = variable.value.slot(key);
        if is_append && !is_integer {
            slot.extend_from_slice(&text);
        } else {
            *slot = text;
        }
        Ok(())
    }

    fn set_elements(&mut self, name: &str, is_append: bool, elements: Vec<(Option<BString>, BString)>) -> Result<()> {
        let variable = self.writable_variable(name)?;
        let is_table = matches!(variable.value, VariableValue::Table(_));
        if !is_append {
            variable.value =
                if is_table { VariableValue::Table(AssociativeArray::default()) } else { VariableValue::Unset };
        }
        variable.value.make_list();
        let mut next = variable.value.next_index();
        for (subscript, text) in elements {
            let key = match subscript {
                Some(subscript) => self.key(name, &subscript)?,
                None if is_table => return Err(unsupported("an element of an associative array without its `[key]=`")),
                None => Key::Index(next),
            };
            if let Key::Index(index) = key {
                next = index.saturating_add(1);
            }
            self.set_element(name, Some(key), false, text)?;
        }
        Ok(())
    }

    /// Makes `name` a list of `items`.
    pub(crate) fn set_list(&mut self, name: &str, items: impl IntoIterator<Item = BString>) -> Result<()> {
        self.set_elements(name, false, items.into_iter().map(|item| (None, item)).collect())
    }
}
