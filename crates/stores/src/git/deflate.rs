//! Compressing a pack's entries, as they are written or at a later merge.

use std::io;

use gix_pack::data::entry::Header;
use libdeflater::{CompressionLvl, Compressor};

/// Whether an entry is compressed when it is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effort {
    /// Leave the compressing to a merge.
    Store,
    Deflate,
}

/// Makes entries, with one compressor for each [`Effort`].
pub(super) struct Deflater {
    store: Compressor,
    deflate: Compressor,
    buffer: Vec<u8>,
}

impl Deflater {
    pub(super) fn new() -> Self {
        // `CompressionLvl::fastest` is 0, which only stores.
        let [store, deflate] = [0, 1].map(|level| Compressor::new(CompressionLvl::new(level).unwrap_or_default()));
        Self { store, deflate, buffer: Vec::new() }
    }

    /// An object as a pack holds it.
    pub(super) fn entry(&mut self, header: Header, bytes: &[u8], effort: Effort) -> io::Result<&[u8]> {
        let compressor = match effort {
            Effort::Store => &mut self.store,
            Effort::Deflate => &mut self.deflate,
        };
        self.buffer.clear();
        let start = header.write_to(bytes.len() as u64, &mut self.buffer)?;
        self.buffer.resize(start + compressor.zlib_compress_bound(bytes.len()), 0);
        let length = compressor.zlib_compress(bytes, &mut self.buffer[start..]).map_err(io::Error::other)?;
        Ok(&self.buffer[..start + length])
    }
}
