//! Reading and writing open streams, above all a command's standard ones.

use std::fmt::Display;

use bstr::ByteSlice;

use super::descriptors::{Descriptor, Stream, StreamReader};
use crate::interpreter::Shell;
use crate::stop::{Refusal, Result, unsupported};

const INPUT: u32 = 0;
const OUTPUT: u32 = 1;
const ERRORS: u32 = 2;

impl Shell {
    /// Writes to standard output.
    pub(crate) fn print(&mut self, bytes: impl AsRef<[u8]>) {
        match self.state.descriptors.get(&OUTPUT).cloned() {
            Some(stream) => self.write_to(&stream, bytes.as_ref()),
            None => drop(self.disk.refuse("writing to a closed standard output".to_owned())),
        }
    }

    /// Writes to standard output, and ends the line.
    pub(crate) fn print_line(&mut self, bytes: impl AsRef<[u8]>) {
        self.print(bytes);
        self.print("\n");
    }

    /// Writes to standard error.
    pub(crate) fn print_error(&mut self, bytes: impl AsRef<[u8]>) {
        if let Some(stream) = self.state.descriptors.get(&ERRORS).cloned() {
            self.write_to(&stream, bytes.as_ref());
        }
    }

    /// Writes a line to standard error, after the name of the running command.
    pub(crate) fn complain(&mut self, message: impl Display) {
        self.print_error(format!("{}: {message}\n", self.speaker()));
    }

    pub(crate) fn write_to(&mut self, descriptor: &Descriptor, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        let mut stream = descriptor.borrow_mut();
        match &mut *stream {
            Stream::Null => {}
            Stream::Terminal(channel) => self.disk.print(*channel, bytes),
            Stream::Reader(_) => drop(self.disk.refuse("writing to a descriptor that is open for reading".to_owned())),
            // Whoever reads the pipe never gets this far.
            Stream::Pipe(pipe) if pipe.endless.is_some() => {}
            Stream::Pipe(pipe) => {
                pipe.bytes.extend_from_slice(bytes);
                pipe.sources.add(&self.disk.flow);
            }
            Stream::Writer(writer) => match writer.real_path.clone() {
                Some(real) if writer.appends || !writer.is_displaced => {
                    self.disk.append_later(&writer.path, bytes);
                    drop(stream);
                    self.disk.show_change(&real, Some(bytes), Some(descriptor));
                }
                _ => {
                    let what =
                        format!("writing on to {} after it was moved, removed or written otherwise", writer.path);
                    self.disk.refuse(what);
                }
            },
        }
    }

    /// Writes `unit` to standard output without end, which only a pipe can take.
    pub(crate) fn print_forever(&mut self, unit: Vec<u8>) -> Result<()> {
        let stream = self.state.descriptors.get(&OUTPUT).cloned();
        match stream.as_ref().map(|stream| stream.borrow_mut()).as_deref_mut() {
            Some(Stream::Pipe(pipe)) => {
                pipe.endless.get_or_insert(unit);
                Ok(())
            }
            _ => Err(endless().into()),
        }
    }

    /// Takes what is left of standard input.
    pub(crate) fn take_input(&mut self) -> Vec<u8> {
        self.take_input_until(|_| None)
    }

    /// Takes the start of standard input, as `head` does. `end` says where that ends, or `None` if it needs more.
    ///
    /// The next command reads on from there in a file. From a pipe, the rest is gone with the block that it was in.
    pub(crate) fn take_input_until(&mut self, end: impl Fn(&[u8]) -> Option<usize>) -> Vec<u8> {
        let stream = self.descriptor_to_read(INPUT);
        self.take_from(&stream, end, false)
    }

    /// Takes `count` bytes of standard input, and not one more, as `head -c` does.
    pub(crate) fn take_input_bytes(&mut self, count: usize) -> Vec<u8> {
        let stream = self.descriptor_to_read(INPUT);
        self.take_from(&stream, |bytes| (bytes.len() >= count).then_some(count), true)
    }

    pub(super) fn take_all(&mut self, stream: &Descriptor) -> Vec<u8> {
        self.take_from(stream, |_| None, false)
    }

    /// Takes bytes up to and including `delimiter`, and not one more, as `read` does.
    pub(crate) fn take_record(&mut self, descriptor: u32, delimiter: u8) -> Vec<u8> {
        let stream = self.descriptor_to_read(descriptor);
        self.take_from(&stream, |bytes| bytes.find_byte(delimiter).map(|index| index + 1), true)
    }

    /// Gives the last `count` bytes that were taken back to standard input, if that is a file, as `sed q` does.
    pub(crate) fn give_back_input(&mut self, count: usize) {
        if let Stream::Reader(reader) = &mut *self.descriptor_to_read(INPUT).borrow_mut()
            && reader.is_file
        {
            reader.position = reader.position.saturating_sub(count);
        }
    }

    fn descriptor_to_read(&mut self, number: u32) -> Descriptor {
        self.state.descriptors.get(&number).cloned().unwrap_or_else(|| {
            self.disk.refuse(format!("reading from the closed descriptor {number}"));
            Stream::Null.into_descriptor()
        })
    }

    fn take_from(&mut self, stream: &Descriptor, end: impl Fn(&[u8]) -> Option<usize>, is_exact: bool) -> Vec<u8> {
        let mut stream = stream.borrow_mut();
        let reader = match &mut *stream {
            Stream::Reader(reader) => reader,
            Stream::Null => return Vec::new(),
            _ => {
                self.disk.refuse("reading from a descriptor that is open for writing".to_owned());
                return Vec::new();
            }
        };
        let Some(length) = reader.length_until(end) else {
            self.disk.refusal.get_or_insert(endless());
            return Vec::new();
        };
        let taken = reader.rest()[..length].to_vec();
        reader.position += if is_exact || reader.is_file {
            length
        } else {
            reader.rest().len().min(length.next_multiple_of(BLOCK_BYTES))
        };
        self.disk.take_in(&taken, &reader.content.sources);
        taken
    }

    /// Says that what the running command prints only describes what it reads, as a count, a checksum or a file's name
    /// does. Such output in scratch space is no reason to keep the files.
    pub(crate) fn only_describe(&mut self) {
        self.disk.reading.only_describes = true;
    }

    /// Whether standard input is a regular file.
    pub(crate) fn input_is_file(&self) -> bool {
        self.state
            .descriptors
            .get(&INPUT)
            .is_some_and(|stream| matches!(&*stream.borrow(), Stream::Reader(reader) if reader.is_file))
    }

    /// Whether standard input is `/dev/null`, as it is when a script is given none.
    pub(crate) fn input_is_null(&self) -> bool {
        self.state.descriptors.get(&INPUT).is_none_or(|stream| matches!(&*stream.borrow(), Stream::Null))
    }

    /// Whether standard output goes to the file that `operand` names. `-` names standard input.
    pub(crate) fn is_output(&mut self, operand: &[u8]) -> bool {
        let real_path = |shell: &Self, number| {
            let stream = shell.state.descriptors.get(&number)?;
            stream.borrow_mut().real_path()?.clone()
        };
        let Some(output) = real_path(self, OUTPUT) else { return false };
        if operand == b"-" {
            return real_path(self, INPUT) == Some(output);
        }
        !operand.starts_with(b"/dev/") && self.real_path(operand).is_ok_and(|real| real == output)
    }

    /// Refuses to go on with a descriptor that is not open.
    pub(crate) fn open_descriptor(&self, number: u32) -> Result<Descriptor> {
        self.state
            .descriptors
            .get(&number)
            .cloned()
            .ok_or_else(|| unsupported(format!("using the descriptor {number}, which is not open")))
    }
}

/// How much a program takes from a pipe at once.
const BLOCK_BYTES: usize = 8192;
/// How much of an endless input a command may look at.
const ENDLESS_BYTES: usize = 16 << 20;

fn endless() -> Refusal {
    Refusal::Limit("a command would read or write without end".to_owned())
}

impl StreamReader {
    fn rest(&self) -> &[u8] {
        self.content.bytes.get(self.position..).unwrap_or_default()
    }

    /// How much to take for `end` to be content. `None` if the input is endless and it never is.
    fn length_until(&mut self, end: impl Fn(&[u8]) -> Option<usize>) -> Option<usize> {
        loop {
            let available = self.rest().len();
            match (end(self.rest()), &self.content.endless) {
                (Some(length), _) => return Some(length.min(available)),
                (None, None) => return Some(available),
                (None, Some(_)) if available > ENDLESS_BYTES => return None,
                (None, Some(unit)) => self.content.bytes.extend(unit.repeat(available / unit.len() + 1)),
            }
        }
    }
}
