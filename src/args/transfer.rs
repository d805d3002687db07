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
    /// Also copy what git ignores
    #[arg(long, requires = "from")]
    pub(crate) no_ignore: bool,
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
    /// The folder of notes, or one file; it is never changed
    #[arg(value_name = "DIR|FILE")]
    pub(crate) dir: PathBuf,
    /// The vault's bare name, or a place in it: a folder, or for one file also a note's id
    #[arg(value_name = "VAULT|soul://VAULT/PLACE")]
    pub(crate) vault: String,
    /// Also copy images and other files, unversioned and invisible to agents
    #[arg(long)]
    pub(crate) attachments: bool,
    /// Also replace notes that were changed or deleted in the vault since the last import
    #[arg(long)]
    pub(crate) force: bool,
    /// Also copy what git ignores
    #[arg(long)]
    pub(crate) no_ignore: bool,
    #[command(flatten)]
    pub(crate) write: WriteArgs,
}
