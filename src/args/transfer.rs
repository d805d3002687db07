//! The arguments of `init` and `import`.

use std::path::PathBuf;

use clap::Args;

use super::shared::WriteArgs;

#[derive(Args)]
pub(crate) struct InitArgs {
    /// The soul's name, in lower case
    pub(crate) soul: String,
    /// Copy in the notes of this folder
    #[arg(long, value_name = "DIR")]
    pub(crate) from: Option<PathBuf>,
    /// Also copy images and other files, unversioned and invisible to agents
    #[arg(long, requires = "from")]
    pub(crate) attachments: bool,
    /// Also replace notes that were changed or deleted in the vault since the last import
    #[arg(long, requires = "from")]
    pub(crate) force: bool,
    /// Make it a guest, at soul://guest-souls/SOUL
    #[arg(long)]
    pub(crate) guest: bool,
    /// The kind of store, for a new home [default: delta]
    #[arg(long, value_parser = ["delta", "folder"])]
    pub(crate) store: Option<String>,
    /// Where the store is [default: inside the home]
    #[arg(long, value_name = "DIR")]
    pub(crate) store_dir: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) write: WriteArgs,
}

#[derive(Args)]
pub(crate) struct ImportArgs {
    /// The folder of notes; it is never changed
    pub(crate) dir: PathBuf,
    /// The vault's bare name
    pub(crate) vault: String,
    /// Also copy images and other files, unversioned and invisible to agents
    #[arg(long)]
    pub(crate) attachments: bool,
    /// Also replace notes that were changed or deleted in the vault since the last import
    #[arg(long)]
    pub(crate) force: bool,
    #[command(flatten)]
    pub(crate) write: WriteArgs,
}
