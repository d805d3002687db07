//! Opening files, and keeping the streams that are open on them in step with what happens to them.

use std::rc::{Rc, Weak};

use super::Disk;
use super::descriptors::{Descriptor, FileWriter, Pipe, Stream, StreamReader};
use super::operand::is_within;
use crate::interpreter::Shell;
use crate::syntax::Opening;
use crate::{FileError, FileResult, Sources};

impl Disk {
    pub(super) fn has_open_files(&mut self) -> bool {
        self.open.retain(|stream| stream.strong_count() > 0);
        !self.open.is_empty()
    }

    /// The streams that are open on the file at `real` or, if that is a folder, below it.
    pub(super) fn streams_on(&mut self, real: &str) -> Vec<Descriptor> {
        if !self.has_open_files() {
            return Vec::new();
        }
        let is_on_it = |stream: &Descriptor| {
            let mut stream = stream.borrow_mut();
            stream.real_path().and_then(|path| path.as_deref()).is_some_and(|path| is_within(path, real))
        };
        self.open.iter().filter_map(Weak::upgrade).filter(is_on_it).collect()
    }

    pub(super) fn is_open(&mut self, real: &str) -> bool {
        !self.streams_on(real).is_empty()
    }

    /// Tells the streams that are open at or below `real` that their files no longer have those names.
    pub(super) fn detach_streams(&mut self, real: &str) {
        for stream in self.streams_on(real) {
            stream.borrow_mut().real_path().map(Option::take);
        }
    }

    /// Shows the other streams on a file that it has been emptied, or has had `added` put at its end.
    pub(super) fn show_change(&mut self, real: &str, added: Option<&[u8]>, by: Option<&Descriptor>) {
        for stream in self.streams_on(real) {
            if by.is_some_and(|writer| Rc::ptr_eq(writer, &stream)) {
                continue;
            }
            match (&mut *stream.borrow_mut(), added) {
                (Stream::Reader(reader), Some(added)) => reader.content.bytes.extend_from_slice(added),
                (Stream::Reader(reader), None) => reader.content.bytes.clear(),
                (Stream::Writer(writer), _) => writer.is_displaced = true,
                _ => {}
            }
        }
    }

    fn register(&mut self, stream: Stream) -> Descriptor {
        let descriptor = stream.into_descriptor();
        self.has_open_files();
        self.open.push(Rc::downgrade(&descriptor));
        descriptor
    }
}

impl Shell {
    /// The stream that `path` names, if it is one of the paths in `/dev` that the shell has.
    pub(super) fn device(&mut self, path: &str) -> Option<FileResult<Descriptor>> {
        let number = match path.strip_prefix("/dev/")? {
            "null" => return Some(Ok(Stream::Null.into_descriptor())),
            "stdin" => 0,
            "stdout" => 1,
            "stderr" => 2,
            name => match name.strip_prefix("fd/").and_then(|number| number.parse().ok()) {
                Some(number) => number,
                None => return Some(Err(self.disk.refuse(format!("the device {path:.80}")))),
            },
        };
        Some(self.state.descriptors.get(&number).cloned().ok_or(FileError::NotFound))
    }

    pub(crate) fn open_to_read(&mut self, operand: &[u8]) -> FileResult<Descriptor> {
        let located = self.locate(operand)?;
        if let Some(device) = self.device(&located.path) {
            return device;
        }
        if located.wants_folder {
            self.stat_located(&located, true)?;
        }
        let (bytes, sources) = self.disk.read(&located.path)?;
        Ok(Stream::Reader(StreamReader { is_file: true, ..StreamReader::of(Pipe { bytes, sources, endless: None }) })
            .into_descriptor())
    }

    /// Opens a file that stays open while other commands run, and so must show what they write to it.
    pub(crate) fn open_to_keep_reading(&mut self, operand: &[u8]) -> FileResult<Descriptor> {
        let descriptor = self.open_to_read(operand)?;
        let located = self.locate(operand)?;
        if self.device(&located.path).is_none() {
            let real = self.disk.real_path(&located.path)?;
            descriptor.borrow_mut().real_path().map(|path| path.replace(real));
            self.disk.open.push(Rc::downgrade(&descriptor));
        }
        Ok(descriptor)
    }

    pub(crate) fn open_to_write(&mut self, operand: &[u8], opening: Opening) -> FileResult<Descriptor> {
        let located = self.locate(operand)?;
        if let Some(device) = self.device(&located.path) {
            let device = device?;
            // Linux would open the file anew, and so empty it or write over it.
            if matches!(&*device.borrow(), Stream::Writer(writer) if !writer.appends || opening != Opening::Append) {
                return Err(self.disk.refuse(format!("opening {} while it leads to a file (use `>&`)", located.path)));
            }
            return Ok(device);
        }
        let there = self.entry_to_overwrite(&located)?;
        if there.is_some() && opening == Opening::Truncate && self.state.settings.noclobber {
            return Err(FileError::Exists);
        }
        let real = self.disk.real_path(&located.path)?;
        let appends = opening == Opening::Append;
        if there.is_none() || !appends {
            self.disk.host().write(&located.path, b"", &Sources::default())?;
        }
        if there.is_none() && self.disk.has_removed {
            self.drop_inherited_mode(&located.path, 0o666 & !self.umask)?;
        }
        if there.is_some_and(|stat| stat.size > 0) && !appends {
            self.disk.show_change(&real, None, None);
        }
        let writer = FileWriter { path: located.path, real_path: Some(real), appends, is_displaced: false };
        Ok(self.disk.register(Stream::Writer(writer)))
    }
}
