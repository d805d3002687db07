//! The arguments of `search`.

use std::ffi::OsString;

use clap::Args;

#[derive(Args)]
pub(crate) struct SearchArgs {
    /// A question or some words; it has no syntax
    #[arg(allow_hyphen_values = true)]
    pub(crate) query: OsString,
    #[arg(hide = true)]
    pub(crate) more_words: Vec<OsString>,
    /// Search this vault; may be repeated [default: the soul's and the doctrine, or with no soul every vault]
    #[arg(long = "vault", value_name = "VAULT")]
    pub(crate) vaults: Vec<String>,
    /// Search this soul's vault and the doctrine [env: SOULFS_SOUL]
    #[arg(long, conflicts_with = "vaults")]
    pub(crate) soul: Option<String>,
    /// Only notes below this folder of their vault
    #[arg(long, value_name = "PATH")]
    pub(crate) folder: Option<String>,
    /// Only notes with this tag; if repeated, with all of them
    #[arg(long = "tag", value_name = "TAG")]
    pub(crate) tags: Vec<String>,
    /// Print at most N notes
    #[arg(long, value_name = "N", default_value = "10")]
    pub(crate) limit: usize,
}
