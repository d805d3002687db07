//! The grammar of `store`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub(crate) enum StoreCommand {
    /// Show which store is current, where it is and what it can do
    #[command(after_help = example!("soulfs store show"))]
    Show,
    /// Copy everything to a new store, verify it, and switch; the old one is left intact
    #[command(after_help = example!("soulfs store migrate --to folder --store-dir ~/souls --drop-history"))]
    Migrate {
        /// delta, folder, or the URL of an empty database or server
        #[arg(long, value_name = "KIND-OR-URL")]
        to: String,
        /// Trust the certificates in this PEM file instead of the public authorities
        #[arg(long, value_name = "FILE")]
        ca: Option<PathBuf>,
        /// An empty folder for it [default: a new one inside the home]
        #[arg(long, value_name = "DIR")]
        store_dir: Option<PathBuf>,
        /// Copy only the current notes
        #[arg(long)]
        drop_history: bool,
    },
    /// Use another machine's server, or a PostgreSQL database; nothing is copied
    Connect(StoreConnectArgs),
}

#[derive(Args)]
#[command(after_help = example!("soulfs store connect https://desk.example:7685", "soulfs store connect postgres://soulfs@db.example/souls"))]
pub(crate) struct StoreConnectArgs {
    /// A server, with its token in SOULFS_TOKEN or at a prompt; or a database, with its password here or in PGPASSWORD
    pub(crate) url: String,
    /// Trust the certificates in this PEM file instead of the public authorities
    #[arg(long, value_name = "FILE")]
    pub(crate) ca: Option<PathBuf>,
    /// Connect even though the local store holds notes; they stay in it, out of sight
    #[arg(long)]
    pub(crate) force: bool,
}
