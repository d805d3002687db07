//! Reading records: the main input, and `getline`.

use bstr::ByteSlice;

use super::array::Key;
use super::errors::{fatal, refuse};
use super::machine::Machine;
use super::reader::{Reader, Terminator};
use super::tree::{ARGC, ARGV, FILENAME, FNR, GetlineSource, NR, Place, RT, Variable};
use super::value::{AwkText, AwkValue};
use crate::FileError;
use crate::stop::Result;
use crate::syntax::is_name;

impl Machine<'_> {
    /// What a string means as a value of `RS`.
    pub(super) fn terminator(&mut self, text: AwkText) -> Result<Terminator> {
        match *text {
            [] => return Ok(Terminator::BlankLines),
            [byte] => return Ok(Terminator::Byte(byte)),
            [b'^', b'$'] => return Ok(Terminator::Nothing),
            _ => {}
        }
        // Where an anchor matches depends on how much of the file gawk has read.
        let has_anchor = text.replace("[^", "").find_byteset("^$").is_some()
            || ["\\<", "\\>", "\\y", "\\B", "\\`", "\\'"].iter().any(|anchor| text.contains_str(anchor));
        let regex = self.regex_of(text)?;
        if has_anchor || regex.is_match(b"")? {
            return Err(refuse("an `RS` that has an anchor or matches nothing"));
        }
        Ok(Terminator::Regex(regex))
    }

    pub(super) fn next_main_record(&mut self) -> Result<Option<AwkText>> {
        loop {
            if let Some(reader) = &mut self.inputs.main
                && let Some((record, terminator)) = reader.take(&self.inputs.terminator)?
            {
                self.set_special(RT, AwkValue::Text(terminator));
                for counter in [NR, FNR] {
                    self.set_special(counter, AwkValue::Number(self.special(counter).number() + 1.0));
                }
                return Ok(Some(record));
            }
            self.end_main_file()?;
            let Some(name) = self.next_file_name()? else { return Ok(None) };
            self.open_main_file(name)?;
        }
    }

    /// Goes on through `ARGV` to its next file, doing the assignments on the way.
    fn next_file_name(&mut self) -> Result<Option<AwkText>> {
        let arguments = self.array(Variable::Global(ARGV))?;
        while f64::from(self.inputs.argument) + 1.0 < self.special(ARGC).number().min(i32::MAX.into()) {
            self.inputs.argument += 1;
            let argument = arguments.borrow().get(&Key::Integer(self.inputs.argument)).cloned().unwrap_or_default();
            let argument = self.text(&argument)?;
            let name = argument.split_once_str("=").map(|(name, _)| name.replace("::", "_"));
            if name.is_some_and(|name| is_name(&name)) {
                self.assign_argument(&argument)?;
            } else if !argument.is_empty() {
                self.inputs.has_had_file = true;
                return Ok(Some(argument));
            }
        }
        let has_had_file = std::mem::replace(&mut self.inputs.has_had_file, true);
        Ok(if has_had_file { None } else { Some(b"-"[..].into()) })
    }

    fn open_main_file(&mut self, name: AwkText) -> Result<()> {
        self.set_special(FILENAME, AwkValue::Input(name.clone()));
        self.set_special(FNR, AwkValue::count(0));
        let read = self.read_file(&name)?;
        if self.edits_in_place {
            if read.is_err() || *name == *b"-" || name.starts_with(b"/dev/") {
                return Err(refuse(format!("editing {:.80} in place", name.to_str_lossy())));
            }
            self.outputs.edited = Some(Vec::new());
        }
        match read {
            Ok(bytes) => self.inputs.main = Some(Reader::of_file(name, bytes)),
            Err(FileError::IsAFolder) => {
                self.flush_standard_output();
                let name = name.as_bstr();
                self.shell.complain(format!("warning: command line argument `{name}' is a directory: skipped"));
            }
            Err(error) => return Err(fatal(format!("cannot open file `{}' for reading: {error}", name.as_bstr()))),
        }
        Ok(())
    }

    fn read_file(&mut self, name: &AwkText) -> Result<Result<Vec<u8>, FileError>> {
        self.check_not_written(name)?;
        // Each reader would take its own blocks of it.
        let is_standard = |name: &[u8]| matches!(name, b"-" | b"/dev/stdin");
        if is_standard(name) && self.files_being_read().iter().any(|file| is_standard(file)) {
            return Err(refuse("reading standard input in two ways at once"));
        }
        Ok(self.shell.read_input(name))
    }

    pub(super) fn files_being_read(&self) -> Vec<AwkText> {
        let readers = self.inputs.main.iter().chain(self.inputs.open.values());
        readers.filter_map(|reader| reader.file.clone()).collect()
    }

    /// Leaves the file that is being read and, under `-i inplace`, replaces it.
    pub(super) fn end_main_file(&mut self) -> Result<()> {
        let name = self.inputs.main.take().and_then(|reader| reader.file);
        if let (Some(name), Some(edited)) = (name, self.outputs.edited.take()) {
            self.shell
                .replace(&name, &edited)
                .map_err(|error| fatal(format!("cannot replace `{}': {error}", name.as_bstr())))?;
        }
        Ok(())
    }

    /// Makes sure that `getline` finds no more records, before `END` runs.
    pub(super) fn end_main_input(&mut self) -> Result<()> {
        self.inputs.argument = i32::MAX;
        self.inputs.has_had_file = true;
        self.end_main_file()
    }

    pub(super) fn getline(&mut self, source: &GetlineSource, place: Option<&Place>) -> Result<AwkValue> {
        let name = match source {
            GetlineSource::Main => None,
            GetlineSource::File(name) | GetlineSource::Command(name) => Some(self.evaluate_text(name)?),
        };
        let target = place.map(|place| self.locate(place)).transpose()?;
        if let Some(target) = &target {
            // An element comes to exist even if nothing is read.
            self.load(target)?;
        }
        let record = match name {
            None => self.next_main_record()?,
            Some(name) if self.open_input(&name, matches!(source, GetlineSource::Command(_)))? => {
                self.take_from(&name)?
            }
            Some(_) => return Ok(AwkValue::Number(-1.0)),
        };
        let Some(record) = record.map(AwkValue::Input) else { return Ok(AwkValue::count(0)) };
        match target {
            Some(target) => self.store(target, record)?,
            None => self.record.reset(record),
        }
        Ok(AwkValue::count(1))
    }

    fn take_from(&mut self, name: &AwkText) -> Result<Option<AwkText>> {
        let Some(reader) = self.inputs.open.get_mut(name) else { return Ok(None) };
        let Some((record, terminator)) = reader.take(&self.inputs.terminator)? else { return Ok(None) };
        self.set_special(RT, AwkValue::Text(terminator));
        Ok(Some(record))
    }

    /// Opens a file or starts a command unless that is done, and says whether it could.
    fn open_input(&mut self, name: &AwkText, is_command: bool) -> Result<bool> {
        let reader = match self.inputs.open.get(name) {
            Some(reader) if reader.file.is_none() == is_command => return Ok(true),
            Some(_) => return Err(refuse("one name for both a file and a command")),
            None if name.is_empty() => return Err(fatal("expression for `<' redirection has null string value")),
            None if is_command => {
                let (status, bytes) = self.capture_command(name)?;
                Reader { file: None, bytes, position: 0, status }
            }
            None => match self.read_file(name)? {
                Ok(bytes) => Reader::of_file(name.clone(), bytes),
                Err(_) => return Ok(false),
            },
        };
        self.inputs.open.insert(name.clone(), reader);
        Ok(true)
    }
}
