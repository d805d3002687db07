//! The order in which `for (key in array)` goes.
//!
//! POSIX leaves it open, but people compare what such a loop prints. So this keeps the keys where gawk's tables would
//! have them. The first key chooses the kind of table, and keys that it cannot hold go to another, which is listed first.

use std::collections::BTreeSet;

use super::array::Key;

/// The sizes that a hash table goes through.
const SIZES: [usize; 14] =
    [13, 127, 1021, 8191, 16381, 32749, 65497, 131_101, 262_147, 524_309, 1_048_583, 2_097_169, 4_194_319, 8_388_617];
/// A hash table grows once it has this many keys for each chain.
const FULL: usize = 3;
/// How many empty places the blocks of ascending keys may have.
const MAX_WASTE: usize = 2048;

#[derive(Default)]
pub(super) struct Order {
    table: Option<KeyTable>,
    others: Option<Box<Order>>,
}

enum KeyTable {
    /// Integers from 0 up, which take `room` in blocks.
    Ascending {
        keys: BTreeSet<i32>,
        room: usize,
    },
    Hashed(Hashed),
}

struct Hashed {
    is_for_integers: bool,
    /// In each, the oldest key is first.
    chains: Vec<Vec<Key>>,
    count: usize,
}

impl Order {
    pub(super) fn insert(&mut self, key: &Key) {
        let table = self.table.get_or_insert_with(|| match key {
            Key::Integer(0..) => KeyTable::Ascending { keys: BTreeSet::new(), room: 0 },
            _ => KeyTable::hashed_for(key),
        });
        if !table.insert(key) {
            let first = || Box::new(Self { table: Some(KeyTable::hashed_for(key)), others: None });
            self.others.get_or_insert_with(first).insert(key);
        }
    }

    pub(super) fn remove(&mut self, key: &Key) {
        let Some(table) = &mut self.table else { return };
        match (table.remove(key), &mut self.others) {
            (Some(0), _) => *self = self.others.take().map(|others| *others).unwrap_or_default(),
            (None, Some(others)) => {
                others.remove(key);
                self.others.take_if(|others| others.table.is_none());
            }
            _ => {}
        }
    }

    pub(super) fn keys(&self) -> Vec<Key> {
        let mut all = self.others.as_ref().map(|others| others.keys()).unwrap_or_default();
        match &self.table {
            Some(KeyTable::Ascending { keys, .. }) => all.extend(keys.iter().copied().map(Key::Integer)),
            Some(KeyTable::Hashed(table)) => all.extend(table.keys()),
            None => {}
        }
        all
    }
}

impl KeyTable {
    fn hashed_for(key: &Key) -> Self {
        let is_for_integers = matches!(key, Key::Integer(_));
        Self::Hashed(Hashed { is_for_integers, chains: vec![Vec::new(); SIZES[0]], count: 0 })
    }

    /// Adds a new key, and says whether it could.
    fn insert(&mut self, key: &Key) -> bool {
        match (self, key) {
            (Self::Ascending { keys, room }, Key::Integer(key @ 0..)) => {
                if *room + block_size(*key, 9) - keys.len() > MAX_WASTE {
                    return false;
                }
                *room += room_for(keys, *key);
                keys.insert(*key)
            }
            (Self::Hashed(table), _) if !table.is_for_integers || matches!(key, Key::Integer(_)) => {
                table.insert(key);
                true
            }
            _ => false,
        }
    }

    /// Removes a key if it has it, and then gives how many are left.
    fn remove(&mut self, key: &Key) -> Option<usize> {
        match (self, key) {
            (Self::Ascending { keys, room }, Key::Integer(key)) => {
                keys.take(key)?;
                *room -= room_for(keys, *key);
                Some(keys.len())
            }
            (Self::Hashed(table), _) => table.remove(key),
            _ => None,
        }
    }
}

/// The size of the block that holds `key`: the root of its magnitude, taken until it has at most `most_bits`.
fn block_size(key: i32, most_bits: u32) -> usize {
    let mut bits = key.max(1 << 10).ilog2().div_ceil(2);
    while bits > most_bits {
        bits = bits.div_ceil(2);
    }
    1 << bits
}

/// The room that `key` needs beside `keys`, which is none if one of them is in its block.
fn room_for(keys: &BTreeSet<i32>, key: i32) -> usize {
    let size = block_size(key, 10);
    let last_bits = size as i32 - 1;
    if keys.range(key & !last_bits..=key | last_bits).next().is_some() { 0 } else { size }
}

impl Hashed {
    fn chain(&mut self, key: &Key) -> &mut Vec<Key> {
        let hash = match key {
            Key::Integer(integer) if self.is_for_integers => {
                let mix = |hash: u32, (left, right): (u32, u32)| {
                    let hash = hash ^ (hash << left);
                    hash.wrapping_add(hash >> right)
                };
                [(3, 5), (4, 17), (25, 6)].into_iter().fold(*integer as u32, mix)
            }
            // The hash of sdbm, over signed bytes.
            _ => key.text().iter().fold(0, |hash: u32, byte| hash.wrapping_mul(65599).wrapping_add(*byte as i8 as u32)),
        };
        let index = hash as usize % self.chains.len();
        &mut self.chains[index]
    }

    fn insert(&mut self, key: &Key) {
        self.count += 1;
        if self.count >= FULL * self.chains.len()
            && let Some(size) = SIZES.into_iter().find(|size| *size > self.chains.len())
        {
            let keys = self.keys();
            self.chains = vec![Vec::new(); size];
            for key in keys {
                self.chain(&key).push(key);
            }
        }
        self.chain(key).push(key.clone());
    }

    fn remove(&mut self, key: &Key) -> Option<usize> {
        let is_in_pairs = self.is_for_integers;
        let chain = self.chain(key);
        let index = chain.iter().position(|it| it == key)?;
        if is_in_pairs {
            // The other of its pair moves up, and the newest key fills the gap.
            let gap = (index | 1).min(chain.len() - 1);
            chain.swap(index, gap);
            chain.swap_remove(gap);
        } else {
            chain.remove(index);
        }
        self.count -= 1;
        Some(self.count)
    }

    /// Each chain is listed from its newest link. A link holds one text, or two integers.
    fn keys(&self) -> Vec<Key> {
        let link = if self.is_for_integers { 2 } else { 1 };
        self.chains.iter().flat_map(|chain| chain.chunks(link).rev().flatten()).cloned().collect()
    }
}
