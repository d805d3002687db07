//! The options that several commands take.

use std::path::PathBuf;

use clap::Args;

#[derive(Args, Default)]
pub(crate) struct WriteArgs {
    /// Makes a retry apply once [default: a new random id]
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    pub(crate) request_id: Option<String>,
    /// Why, for the history
    #[arg(short, long, allow_hyphen_values = true)]
    pub(crate) message: Option<String>,
}

#[derive(Args)]
pub(crate) struct IdentityArgs {
    /// The soul; needed only if there are several [env: SOULFS_SOUL]
    #[arg(long)]
    pub(crate) soul: Option<String>,
    /// Also load harness/HARNESS.md, for a harness that `connect` knows or your own
    #[arg(long)]
    pub(crate) harness: Option<String>,
    /// Load this preset in place of the soul's usual notes
    #[arg(long)]
    pub(crate) preset: Option<String>,
    /// Also load this project's memory; give a folder in it, or its name
    #[arg(long, value_name = "DIR|NAME")]
    pub(crate) project: Option<PathBuf>,
}
