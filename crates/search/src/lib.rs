//! Ranked search and links, over any store. Internal to soulfs: embedders use `soulfs-door`.

#![forbid(unsafe_code)]

pub mod links;
