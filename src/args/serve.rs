//! The grammar of `serve`, `console` and `token`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};

#[derive(Subcommand)]
pub(crate) enum ServeCommand {
    /// Serve the store and the console over HTTP to other machines; the first line printed is its URL
    #[command(after_help = example!("soulfs serve", "soulfs serve --listen 0.0.0.0:7685 --tls-cert cert.pem --tls-key key.pem"))]
    Serve(ServeArgs),
    /// Open the console in a browser; the first line printed is a link that signs in once
    #[command(after_help = example!("soulfs console", "soulfs console --no-open --port 7686"))]
    Console(ConsoleArgs),
    /// Make, list or revoke the tokens that `serve` accepts
    #[command(subcommand, after_help = example!("soulfs token create laptop --write ada --read shared"))]
    Token(TokenCommand),
}

#[derive(Args)]
pub(crate) struct ServeArgs {
    /// The address and port; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7685")]
    pub(crate) listen: String,
    /// Serve TLS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub(crate) tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub(crate) tls_key: Option<PathBuf>,
    /// Serve without TLS on an address other than loopback, behind a VPN or a proxy
    #[arg(long, conflicts_with = "tls_cert")]
    pub(crate) allow_plain_http: bool,
    /// Let browsers reach the console under this name, through a proxy or a VPN; give it as in the address bar
    #[arg(long, value_name = "NAME[:PORT]")]
    pub(crate) console_host: Vec<String>,
}

#[derive(Args)]
pub(crate) struct ConsoleArgs {
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, default_value_t = 0)]
    pub(crate) port: u16,
    /// Only print the link
    #[arg(long)]
    pub(crate) no_open: bool,
}

#[derive(Subcommand)]
pub(crate) enum TokenCommand {
    /// Print a new token; it cannot be shown again
    #[command(
        group = ArgGroup::new("rights").required(true).multiple(true),
        after_help = example!("soulfs token create laptop --all", "soulfs token create ci --write ada --read shared"),
    )]
    Create {
        /// Recorded with each write that the token makes
        name: String,
        /// Allow everything, in every vault
        #[arg(long, group = "rights", conflicts_with_all = ["read", "write"])]
        all: bool,
        /// Allow reading these vaults
        #[arg(long, group = "rights", value_name = "VAULT", num_args = 1..)]
        read: Vec<String>,
        /// Allow reading and writing these vaults
        #[arg(long, group = "rights", value_name = "VAULT", num_args = 1..)]
        write: Vec<String>,
    },
    /// List the tokens' names and rights
    #[command(after_help = example!("soulfs token list"))]
    List,
    /// End a token at once, on every server of this store
    #[command(after_help = example!("soulfs token revoke laptop"))]
    Revoke {
        /// The token's name
        name: String,
    },
}
