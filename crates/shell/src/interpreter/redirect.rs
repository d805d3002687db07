//! Carrying out redirections.

use bstr::{BString, ByteSlice};

use super::{Shell, Speaker};
use crate::FileError;
use crate::files::{Descriptor, Pipe, Stream, StreamReader};
use crate::stop::{Result, Stop, failed, past_limit, unsupported};
use crate::syntax::{Opening, Redirect, RedirectTarget, Word};

/// Bash numbers the descriptors of `<(...)` downwards from here. A script's own are below 10.
const PROCESS_DESCRIPTORS: std::ops::RangeInclusive<u32> = 10..=63;

impl Shell {
    /// Runs `work` with `redirects` in force. `None` if one of them failed, so that `work` did not run.
    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        work: impl FnOnce(&mut Self) -> Result<u8>,
    ) -> Result<Option<u8>> {
        let numbers = redirects.iter().map(|redirect| redirect.descriptor);
        let before: Vec<_> = numbers.map(|number| (number, self.state.descriptors.get(&number).cloned())).collect();
        let ran = self.redirect_all(redirects).and_then(|is_done| is_done.then(|| work(self)).transpose());
        for (number, stream) in before {
            self.set_descriptor(number, stream);
        }
        ran
    }

    /// Carries out `redirects` for good, up to one that fails. Says whether none did.
    pub(super) fn redirect_all(&mut self, redirects: &[Redirect]) -> Result<bool> {
        for redirect in redirects {
            match self.open_target(&redirect.target) {
                Ok(stream) => self.set_descriptor(redirect.descriptor, stream),
                Err(Stop::Failed { message, .. }) => {
                    self.speaker = Speaker::Shell;
                    self.complain(message);
                    return Ok(false);
                }
                Err(stop) => return Err(stop),
            }
        }
        Ok(true)
    }

    fn set_descriptor(&mut self, number: u32, stream: Option<Descriptor>) {
        match stream {
            Some(stream) => self.state.descriptors.insert(number, stream),
            None => self.state.descriptors.remove(&number),
        };
    }

    /// `None` if the descriptor is to be closed.
    fn open_target(&mut self, target: &RedirectTarget) -> Result<Option<Descriptor>> {
        let stream = match target {
            RedirectTarget::Read(word) => {
                let name = self.one_field(word)?;
                self.open_to_keep_reading(&name).map_err(|error| match error {
                    // Bash opens it, and each command then fails in its own way.
                    FileError::IsAFolder => unsupported(format!("reading the folder {name:.80} with `<`")),
                    _ => failed(1, format!("{name}: {error}")),
                })?
            }
            RedirectTarget::Write(word, opening) => self.open_output(word, *opening)?,
            RedirectTarget::Duplicate(word) => match self.one_field(word)?.as_bytes() {
                b"-" => return Ok(None),
                [digit @ b'0'..=b'9'] => self.open_descriptor(u32::from(digit - b'0'))?,
                other => return Err(unsupported(format!("`>&{:.40}` (for a file, use `&>`)", other.as_bstr()))),
            },
            RedirectTarget::Document(text) => {
                let text = text.get().map(|word| self.expand_text(word)).transpose()?;
                self.input_of(text.unwrap_or_default().into())
            }
            RedirectTarget::Line(word) => {
                let mut line = self.expand_text(word)?;
                line.push(b'\n');
                self.input_of(line.into())
            }
        };
        Ok(Some(stream))
    }

    fn open_output(&mut self, word: &Word, opening: Opening) -> Result<Descriptor> {
        let name = self.one_field(word)?;
        self.open_to_write(&name, opening).map_err(|error| match error {
            FileError::Exists => failed(1, format!("{name}: cannot overwrite existing file")),
            _ => failed(1, format!("{name}: {error}")),
        })
    }

    fn one_field(&mut self, word: &Word) -> Result<BString> {
        let fields = self.expand_words(std::slice::from_ref(word))?;
        <[BString; 1]>::try_from(fields).map(|[field]| field).map_err(|_| failed(1, "ambiguous redirect"))
    }

    /// Opens the output of a `<(...)`, and gives the path by which a command can read it.
    pub(crate) fn open_process_output(&mut self, output: Pipe) -> Result<BString> {
        let number = PROCESS_DESCRIPTORS
            .rev()
            .find(|number| !self.state.descriptors.contains_key(number))
            .ok_or_else(|| past_limit("a command has too many `<(...)`"))?;
        self.state.descriptors.insert(number, Stream::Reader(StreamReader::of(output)).into_descriptor());
        Ok(format!("/dev/fd/{number}").into())
    }

    /// How many outputs of `<(...)` are open.
    pub(super) fn process_descriptors(&self) -> usize {
        self.state.descriptors.range(PROCESS_DESCRIPTORS).count()
    }

    /// Closes all but the first `kept` outputs of `<(...)`.
    pub(super) fn close_process_descriptors(&mut self, kept: usize) {
        let newest_kept = PROCESS_DESCRIPTORS.end() + 1 - kept as u32;
        self.state.descriptors.retain(|number, _| !(*PROCESS_DESCRIPTORS.start()..newest_kept).contains(number));
    }
}
