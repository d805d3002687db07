//! The grammar of the commands about memories and projects.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

use super::notes::PreviewArgs;
use super::shared::WriteArgs;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum MemoryCommand {
    /// Add one dated line to this project's memory, or to the soul's own
    #[command(after_help = example!(
        "soulfs remember 'Deploys are on Tuesdays.'",
        "soulfs remember 'The user prefers short answers.' --global"
    ))]
    Remember(FactArgs),
    /// Remove one memory, given its text or words that only it has
    #[command(after_help = example!("soulfs forget 'Deploys are on Tuesdays.'"))]
    Forget(FactArgs),
    /// Move old memories to an archive, which does not load and which recall still finds
    #[command(after_help = example!("soulfs tidy --dry-run", "soulfs tidy --before 90d"))]
    Tidy(TidyArgs),
}

// Whose memory a command is about. A doc comment here would replace the command's own summary.
#[derive(Args)]
pub(crate) struct WhoseArgs {
    /// Only the soul's own memory, which loads in every project
    #[arg(long, conflicts_with = "project")]
    pub(crate) global: bool,
    /// The project, by a folder in it or by its name [default: this one]
    #[arg(long, value_name = "DIR|NAME")]
    pub(crate) project: Option<PathBuf>,
    /// The soul; needed only if there are several [env: SOULFS_SOUL]
    #[arg(long)]
    pub(crate) soul: Option<String>,
}

// These commands take no request id: a repeat finds its work done.
#[derive(Args)]
pub(crate) struct MessageArgs {
    /// Why, for the history
    #[arg(short, long, allow_hyphen_values = true)]
    message: Option<String>,
}

impl From<MessageArgs> for WriteArgs {
    fn from(MessageArgs { message }: MessageArgs) -> Self {
        Self { request_id: None, message }
    }
}

#[derive(Args)]
pub(crate) struct FactArgs {
    /// The fact
    #[arg(allow_hyphen_values = true)]
    pub(crate) text: String,
    /// More words of it, so that it needs no quotes
    #[arg(hide = true)]
    pub(crate) more_words: Vec<String>,
    #[command(flatten)]
    pub(crate) whose: WhoseArgs,
    #[command(flatten)]
    pub(crate) why: MessageArgs,
}

#[derive(Args)]
pub(crate) struct TidyArgs {
    /// Move what is dated before this: 90d or 2031-04-09 [default: the oldest, until the identity is small enough]
    #[arg(long, value_name = "TIME")]
    pub(crate) before: Option<String>,
    #[command(flatten)]
    pub(crate) whose: WhoseArgs,
    #[command(flatten)]
    pub(crate) preview: PreviewArgs,
    #[command(flatten)]
    pub(crate) why: MessageArgs,
}

#[derive(Args)]
pub(crate) struct ProjectArgs {
    /// A folder in the project, or its name [default: this one]
    #[arg(value_name = "DIR|NAME")]
    pub(crate) project: Option<PathBuf>,
    /// Have agents there be this soul, whichever their harness is connected to
    #[arg(long)]
    pub(crate) soul: Option<String>,
    /// Have them load this preset
    #[arg(long, allow_hyphen_values = true)]
    pub(crate) preset: Option<String>,
    /// Whether a prompt brings the notes that bear on it
    #[arg(long)]
    pub(crate) recall: Option<Switch>,
    /// With --recall: in every project
    #[arg(long, requires = "recall", conflicts_with_all = ["project", "soul", "preset", "take", "reset"])]
    pub(crate) everywhere: bool,
    /// Move that project's notes to this one, as after its remote has been renamed
    #[arg(long, value_name = "NAME")]
    pub(crate) take: Option<PathBuf>,
    /// First drop all that was chosen for it
    #[arg(long)]
    pub(crate) reset: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Switch {
    On,
    Off,
}
