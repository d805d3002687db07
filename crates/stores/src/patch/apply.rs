//! Applying patches. Only the last result is put together, so a chain costs little more than one copy of the note.

use soulfs_vault::limits::NOTE_BYTES;

use super::COPY;

/// What `patches` make of `base`, one after the other. `None` if one is malformed or was made for another length.
pub fn apply_all<'a>(base: &'a [u8], patches: impl IntoIterator<Item = &'a [u8]>) -> Option<Vec<u8>> {
    let mut text = Pieces::default();
    text.push(base);
    for patch in patches {
        text = text.patched(patch)?;
    }
    Some(text.pieces.concat())
}

/// A text, as the parts of a base and of patches that make it up.
#[derive(Default)]
struct Pieces<'a> {
    pieces: Vec<&'a [u8]>,
    /// Where each piece starts in the text.
    starts: Vec<usize>,
    length: usize,
}

impl<'a> Pieces<'a> {
    fn push(&mut self, piece: &'a [u8]) {
        self.pieces.push(piece);
        self.starts.push(self.length);
        self.length += piece.len();
    }

    /// Adds `length` bytes of `source`, from `offset` on. `None` if it has fewer.
    fn copy(&mut self, source: &Self, mut offset: usize, length: usize) -> Option<()> {
        let end = offset.checked_add(length).filter(|&end| end <= source.length)?;
        let mut index = source.starts.partition_point(|&start| start <= offset) - 1;
        while offset < end {
            let rest = &source.pieces[index][offset - source.starts[index]..];
            let taken = rest.len().min(end - offset);
            self.push(&rest[..taken]);
            offset += taken;
            index += 1;
        }
        Some(())
    }

    fn patched(&self, mut patch: &'a [u8]) -> Option<Self> {
        let (base_length, length) = (take_length(&mut patch)?, take_length(&mut patch)?);
        if base_length != self.length || length > NOTE_BYTES {
            return None;
        }
        let mut result = Self::default();
        while result.length < length {
            match *patch.split_off_first()? {
                0 => return None,
                instruction if instruction & COPY == 0 => result.push(patch.split_off(..usize::from(instruction))?),
                instruction => {
                    let offset = take_number(&mut patch, instruction & 0b1111)?;
                    let copied = take_number(&mut patch, (instruction >> 4) & 0b111)?;
                    // Git writes 65,536 as no length at all.
                    result.copy(self, offset, if copied == 0 { 1 << 16 } else { copied })?;
                }
            }
        }
        (result.length == length && patch.is_empty()).then_some(result)
    }
}

/// Reads a number that has seven bits to a byte, the lowest first.
fn take_length(patch: &mut &[u8]) -> Option<usize> {
    let mut number = 0;
    for shift in [0, 7, 14, 21] {
        let byte = *patch.split_off_first()?;
        number |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// Reads a little-endian number, of which only the bytes with a bit in `present` are stored.
fn take_number(patch: &mut &[u8], present: u8) -> Option<usize> {
    let mut number = 0;
    for place in (0..4).filter(|place| present & (1 << place) != 0) {
        number |= usize::from(*patch.split_off_first()?) << (8 * place);
    }
    Some(number)
}
