//! Ranked search, over any store. Internal to soulfs: embedders use `soulfs-door`.

#![forbid(unsafe_code)]

mod index;
mod link_keys;
mod note;
mod query;
mod rank;
mod search;
mod snippet;
mod text;
mod wording;

pub use index::Index;
pub use query::{SearchHit, SearchQuery};
pub use search::Look;
pub use wording::Wording;
