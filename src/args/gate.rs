//! The grammar of the commands that ask the gate, steer it, and read its decisions.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};

#[derive(Args)]
#[command(group = ArgGroup::new("what").args(["read", "write", "shell", "tool", "batch"]).required(true))]
pub(crate) struct CheckArgs {
    /// Reading this file or note
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    pub(crate) read: Option<String>,
    /// Writing this file or note
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    pub(crate) write: Option<String>,
    /// Running this script
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    pub(crate) shell: Option<String>,
    /// Calling this tool
    #[arg(long, value_name = "NAME")]
    pub(crate) tool: Option<String>,
    /// Each JSON line on standard input, such as {"shell": "ls"} or {"read": "a.md"}
    #[arg(long)]
    pub(crate) batch: bool,
    /// Where the call is made [default: the working directory]
    #[arg(long, value_name = "DIR")]
    pub(crate) cwd: Option<PathBuf>,
    /// The soul that the agent is
    #[arg(long)]
    pub(crate) soul: Option<String>,
    /// The harness that makes the call, for rules with `harnesses`
    #[arg(long, value_parser = soulfs_door::gate::HARNESSES)]
    pub(crate) harness: Option<String>,
    /// The tool that reads, writes or runs, for rules with `tools`
    #[arg(long, value_name = "TOOL", conflicts_with = "tool")]
    pub(crate) via: Option<String>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum GateCommand {
    /// Print the gate's verdict on a call, and the rule behind it
    #[command(after_help = example!("soulfs check --shell 'git push origin main'", "soulfs check --read ~/.ssh/id_ed25519"))]
    Check(CheckArgs),
    /// Show or set how freely agents may change this project
    #[command(after_help = example!("soulfs mode plan"))]
    Mode {
        /// ask: every change asks. plan: only .md files change. agent: the policy alone decides
        #[arg(value_parser = ["ask", "plan", "agent"])]
        mode: Option<String>,
        /// A folder of the project [default: the working directory]
        #[arg(long, value_name = "DIR")]
        cwd: Option<PathBuf>,
    },
    /// List the calls that wait for approval, and what each would do
    #[command(after_help = example!("soulfs approvals"))]
    Approvals,
    /// Let a waiting call through when the agent makes it again
    #[command(after_help = example!("soulfs approve 3f9a1c27", "soulfs approve 3f9a1c27 --pattern 'shell:git push origin *'"))]
    Approve {
        /// The id, as `soulfs approvals` prints it
        id: String,
        /// Also approve the patterns that `soulfs approvals` shows, for the rest of that conversation
        #[arg(long)]
        conversation: bool,
        /// The same, for this pattern in place of those; may be repeated. In a command, `*` stands for no option
        #[arg(long = "pattern", value_name = "KIND:PATTERN")]
        patterns: Vec<String>,
    },
    /// Refuse a waiting call, for the rest of its conversation
    #[command(after_help = example!("soulfs reject 3f9a1c27"))]
    Reject {
        /// The id, as `soulfs approvals` prints it
        id: String,
    },
    /// List the approvals and rejections that still hold
    #[command(after_help = example!("soulfs grants"))]
    Grants,
    /// Take back an approval or a rejection, so that its call asks again
    #[command(after_help = example!("soulfs revoke 3f9a1c27"))]
    Revoke {
        /// The id, as `soulfs grants` prints it
        id: String,
    },
    /// Let a project's .soulfs.toml allow things, until the file changes
    #[command(after_help = example!("soulfs trust ~/project"))]
    Trust {
        /// A folder of the project [default: the working directory]
        dir: Option<PathBuf>,
        /// End the trust instead
        #[arg(long)]
        revoke: bool,
    },
    /// Print what the gate has denied and asked, and the answers, oldest first
    #[command(after_help = example!("soulfs log --limit 20"))]
    Log {
        /// Only the last N entries, or all if 0
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: usize,
    },
}
