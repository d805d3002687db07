//! The objects that were last put together from patches.
//!
//! Whoever reads a history in order finds each object's base here, and applies one patch instead of a chain.

use std::collections::VecDeque;

use gix_object::Kind;
use gix_pack::cache::DecodeEntry;

const OBJECTS: usize = 64;
/// The latest object is kept whatever its size.
const BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct RecentObjects {
    newest_first: VecDeque<Object>,
    bytes: usize,
}

struct Object {
    pack: u32,
    offset: u64,
    kind: Kind,
    bytes: Vec<u8>,
    stored_size: usize,
}

impl DecodeEntry for RecentObjects {
    fn put(&mut self, pack: u32, offset: u64, bytes: &[u8], kind: Kind, stored_size: usize) {
        while (self.newest_first.len() >= OBJECTS || self.bytes > BYTES)
            && let Some(oldest) = self.newest_first.pop_back()
        {
            self.bytes -= oldest.bytes.len();
        }
        self.bytes += bytes.len();
        self.newest_first.push_front(Object { pack, offset, kind, bytes: bytes.to_vec(), stored_size });
    }

    fn get(&mut self, pack: u32, offset: u64, out: &mut Vec<u8>) -> Option<(Kind, usize)> {
        let object = self.newest_first.iter().find(|object| object.offset == offset && object.pack == pack)?;
        out.clone_from(&object.bytes);
        Some((object.kind, object.stored_size))
    }
}
