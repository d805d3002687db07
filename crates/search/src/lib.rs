//! Ranked search and links, over any store. Internal to soulfs: embedders use `soulfs-door`.

#![forbid(unsafe_code)]

mod index;
pub mod links;
mod note;
mod query;
mod rank;
mod search;
mod snippet;
mod text;

pub use index::Index;
pub use query::{SearchHit, SearchQuery};
pub use search::Look;
