//! The command line of `jq`, which has options that take two values.

use bstr::{BString, ByteSlice};

use super::interrupt::{JqResult, refuse};
use super::read::{all_values, only_value, utf8};
use super::value::Value;
use super::write::Layout;
use crate::interpreter::Shell;
use crate::options::Args;

pub(super) const OPTIONS: &str = "-r,--raw-output -j,--join-output -c,--compact-output -n,--null-input -s,--slurp \
    -R,--raw-input -e,--exit-status -S,--sort-keys -f,--from-file -M,--monochrome-output --tab --indent= --arg= \
    --argjson= --slurpfile= --rawfile= --args --jsonargs";

#[derive(Default)]
pub(super) struct JqSettings {
    /// The first spelling of each option that was given.
    given: Vec<&'static str>,
    indent: Option<String>,
    /// The program's text, or under `-f` its file.
    pub(super) program: Option<BString>,
    pub(super) files: Vec<BString>,
    named: Vec<(String, Value)>,
    positional: Vec<Value>,
}

impl JqSettings {
    pub(super) fn parse(shell: &mut Shell, args: &Args) -> JqResult<Self> {
        let mut settings = Self::default();
        let mut words = args.operands.iter();
        while let Some(word) = words.next() {
            match word.as_bytes() {
                [b'-', b'-', ..] => settings.take_option(shell, args, word, &mut words)?,
                [b'-', letters @ ..] if !letters.is_empty() => {
                    for letter in letters {
                        settings.take_option(shell, args, &[b'-', *letter], &mut words)?;
                    }
                }
                _ if settings.program.is_none() => settings.program = Some(word.clone()),
                _ if settings.has("--args") => settings.positional.push(utf8(word)?.into()),
                _ if settings.has("--jsonargs") => settings.positional.push(only_value(utf8(word)?)?),
                _ => settings.files.push(word.clone()),
            }
        }
        if settings.has("--args") && settings.has("--jsonargs") {
            return Err(args.refuse("--args --jsonargs").into());
        }
        Ok(settings)
    }

    fn take_option<'a>(
        &mut self,
        shell: &mut Shell,
        args: &Args,
        spelling: &[u8],
        words: &mut impl Iterator<Item = &'a BString>,
    ) -> JqResult {
        let name = args.first_spelling(spelling).ok_or_else(|| args.refuse(spelling.as_bstr()))?;
        self.given.push(name);
        let mut next = || utf8(words.next().ok_or_else(|| args.refuse(format!("{name} without its values")))?);
        match name {
            "-c" => self.set_indent(String::new()),
            "--tab" => self.set_indent("\t".to_owned()),
            "--indent" => {
                let width = next()?.parse().ok().filter(|width| *width <= 7);
                self.set_indent(" ".repeat(width.ok_or_else(|| args.refuse("--indent other than 0 to 7"))?))
            }
            "--arg" | "--argjson" | "--slurpfile" | "--rawfile" => {
                let (variable, word) = (next()?, next()?);
                if ["ENV", "ARGS"].contains(&variable) || self.named.iter().any(|(other, _)| other == variable) {
                    return Err(refuse(format!("a second value for `${variable:.80}`")));
                }
                let value = match name {
                    "--arg" => word.into(),
                    "--argjson" => only_value(word)?,
                    "--slurpfile" => all_values(&read_text(shell, word.as_bytes())?)?.into(),
                    _ => read_text(shell, word.as_bytes())?.into(),
                };
                self.named.push((variable.to_owned(), value));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn set_indent(&mut self, indent: String) -> JqResult {
        if *self.indent.get_or_insert_with(|| indent.clone()) != indent {
            return Err(refuse("more than one of `-c`, `--tab` and `--indent`"));
        }
        Ok(())
    }

    pub(super) fn has(&self, option: &str) -> bool {
        self.given.contains(&option)
    }

    pub(super) fn layout(&self) -> Layout {
        Layout { indent: self.indent.as_deref().unwrap_or("  ").to_owned(), sorts_keys: self.has("-S"), rounds: false }
    }

    /// The variables that the program starts with.
    pub(super) fn variables(&self) -> Vec<(&str, Value)> {
        let all = [("positional", self.positional.clone().into()), ("named", Value::object(self.named.clone()))];
        let named = self.named.iter().map(|(name, value)| (name.as_str(), value.clone()));
        named.chain([("ARGS", Value::object(all))]).collect()
    }
}

/// Reads a file that an option names.
pub(super) fn read_text(shell: &mut Shell, file: &[u8]) -> JqResult<String> {
    let failed = |error| crate::stop::failed(2, format!("Could not open {}: {error}", file.as_bstr()));
    Ok(utf8(&shell.read(file).map_err(failed)?)?.to_owned())
}
