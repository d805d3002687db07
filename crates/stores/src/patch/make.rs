//! Making a patch.

use std::ops::Range;

use super::COPY;

/// Between the common start and the common end, a copy is found by a block of this many bytes.
const BLOCK: usize = 16;
/// A shorter stretch is not worth a search.
const LEAST_SEARCHED: usize = 2 * BLOCK;
const LONGEST_COPY: usize = 0xff_ffff;
const LONGEST_INSERT: usize = 0x7f;
/// Comparing this many bytes at a time is many times faster than comparing each.
const CHUNK: usize = 128;

/// The patch that turns `base` into `target`, unless it would take more than three quarters of the room of `target`.
pub fn make(base: &[u8], target: &[u8]) -> Option<Vec<u8>> {
    let prefix = common_prefix(base, target);
    let suffix = common_suffix(&base[prefix..], &target[prefix..]);
    let mut patch = Instructions::default();
    patch.length(base.len());
    patch.length(target.len());
    patch.copy(0..prefix);
    patch.rewrite(&base[prefix..base.len() - suffix], prefix, &target[prefix..target.len() - suffix]);
    patch.copy(base.len() - suffix..base.len());
    (patch.0.len() < target.len() / 4 * 3).then_some(patch.0)
}

#[derive(Default)]
struct Instructions(Vec<u8>);

impl Instructions {
    /// Adds a number, seven bits to a byte and the lowest first.
    fn length(&mut self, mut number: usize) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    /// Adds the instructions that copy `range` of the base.
    fn copy(&mut self, range: Range<usize>) {
        for start in range.clone().step_by(LONGEST_COPY) {
            let offset = (start as u32).to_le_bytes();
            let length = ((range.end - start).min(LONGEST_COPY) as u32).to_le_bytes();
            let instruction = self.0.len();
            self.0.push(COPY);
            for (bit, &byte) in offset.iter().chain(&length[..3]).enumerate() {
                if byte != 0 {
                    self.0[instruction] |= 1 << bit;
                    self.0.push(byte);
                }
            }
        }
    }

    fn insert(&mut self, bytes: &[u8]) {
        for part in bytes.chunks(LONGEST_INSERT) {
            self.0.push(part.len() as u8);
            self.0.extend_from_slice(part);
        }
    }

    /// Adds the instructions that make `new`, copying what they can from `old`, which is at `offset` in the base.
    fn rewrite(&mut self, old: &[u8], offset: usize, new: &[u8]) {
        if old.len() < LEAST_SEARCHED || new.len() < LEAST_SEARCHED {
            return self.insert(new);
        }
        let blocks = Blocks::of(old);
        let (mut written, mut place) = (0, 0);
        while let Some(block) = new[place..].first_chunk() {
            let Some(found) = blocks.find(block) else {
                place += 1;
                continue;
            };
            let before = common_suffix(&old[..found], &new[written..place]);
            let after = common_prefix(&old[found..], &new[place..]);
            self.insert(&new[written..place - before]);
            self.copy(offset + found - before..offset + found + after);
            place += after;
            written = place;
        }
        self.insert(&new[written..]);
    }
}

/// A hash table of the blocks of a text. Of those that share a slot, it keeps the first.
struct Blocks<'a> {
    blocks: &'a [[u8; BLOCK]],
    /// The number of a block.
    slots: Vec<u32>,
}

impl<'a> Blocks<'a> {
    fn of(text: &'a [u8]) -> Self {
        let (blocks, _) = text.as_chunks();
        let mut table = Self { blocks, slots: vec![0; (2 * blocks.len()).next_power_of_two()] };
        for (number, block) in blocks.iter().enumerate().rev() {
            let slot = table.slot_of(block);
            table.slots[slot] = number as u32;
        }
        table
    }

    fn slot_of(&self, block: &[u8; BLOCK]) -> usize {
        const MIX: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
        // The top bits of a product depend on all the bits of the block.
        let bits = self.slots.len().trailing_zeros();
        (u128::from_le_bytes(*block).wrapping_mul(MIX) >> (u128::BITS - bits)) as usize
    }

    /// An offset at which the text has `block`.
    fn find(&self, block: &[u8; BLOCK]) -> Option<usize> {
        let number = self.slots[self.slot_of(block)] as usize;
        (self.blocks[number] == *block).then_some(number * BLOCK)
    }
}

/// How many bytes `a` and `b` share at their start.
pub(crate) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let chunks = a.chunks_exact(CHUNK).zip(b.chunks_exact(CHUNK));
    let skipped = chunks.take_while(|(a, b)| a == b).count() * CHUNK;
    let bytes = a[skipped..].iter().zip(&b[skipped..]);
    skipped + bytes.take_while(|(a, b)| a == b).count()
}

/// How many bytes `a` and `b` share at their end.
pub(crate) fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    let chunks = a.rchunks_exact(CHUNK).zip(b.rchunks_exact(CHUNK));
    let skipped = chunks.take_while(|(a, b)| a == b).count() * CHUNK;
    let bytes = a[..a.len() - skipped].iter().rev().zip(b[..b.len() - skipped].iter().rev());
    skipped + bytes.take_while(|(a, b)| a == b).count()
}
