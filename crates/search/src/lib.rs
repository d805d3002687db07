//! Ranked search and recall, over any store. Internal to soulfs: embedders use `soulfs-door`.

#![forbid(unsafe_code)]

mod index;
mod link_keys;
mod note;
mod pace;
mod query;
mod rank;
mod recall;
mod search;
mod snippet;
mod text;
mod wording;

pub use index::Index;
pub use query::{SearchHit, SearchPassage, SearchQuery};
pub use recall::{RecallQuery, Recalled, RecalledPassage};
pub use search::Look;
pub use wording::Wording;
