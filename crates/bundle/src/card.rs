//! The card: what fits in a harness's start hook, and points to the bundle.
//!
//! It is always under 9,000 bytes. Where no file can be written, as in a read-only sandbox, it points at an existing
//! file only if that has exactly these bytes. Failing that, it says why and gives a `soulfs bundle` command with the
//! same soul, project, harness and preset, and a way to page it. The command carries `--digest`, so if the notes move
//! on between pages it fails with `bundle_changed` instead of mixing two versions.

use soulfs_vault::{Identity, ProjectName, offline_notice};

use crate::Rendered;
use crate::bundle::soul_name;

/// A card's lists must end within this, which leaves room under 9,000 bytes for the words around them.
const LISTS_END: usize = 8700;
/// Each list and reason on a card is cut at this.
const PART_BYTES: usize = 1000;
/// A page of about this size passes every harness's limit on a command's output.
const PAGE_BYTES: usize = 8000;

/// Where the bundle can be read.
pub enum CardPlace {
    /// In this file.
    File(String),
    /// Nowhere, for this reason.
    Unsaved(String),
}

/// The short pointer to a bundle.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Card {
    /// What to give the agent; always under 9,000 bytes.
    pub text: String,
    /// The bundle's digest.
    pub digest: String,
    /// The number of notes in the bundle.
    pub documents: usize,
    /// The bundle's length.
    pub bytes: usize,
    /// The file that holds the bundle, if one does.
    pub path: Option<String>,
    /// A shell command that prints the bundle, or fails with `bundle_changed`.
    pub command: String,
    /// Whether the identity came from a cache because its server was out of reach.
    pub offline: bool,
}

impl Card {
    /// Words that every card has.
    #[doc(hidden)]
    pub const PHRASE: &str = "Your identity and memory are";

    /// Ends a card while a sync keeps failing. Its cause may name a note that is denied to the agent.
    #[doc(hidden)]
    pub const SYNC_FAILS: &str =
        "\nSync keeps failing, so notes may be out of date. Tell the user to run `soulfs sync status`.\n";

    #[doc(hidden)]
    pub fn render(identity: &Identity, bundle: &Rendered<'_>, place: CardPlace, program: &str, home: &str) -> Self {
        let (bytes, digest, documents) = (bundle.bytes(), &bundle.digest, bundle.documents);
        let command = command(identity, digest, program, home);
        let plural = if documents == 1 { "" } else { "s" };
        let mut text = format!(
            "You are {} (soul://{}). {} {documents} document{plural}, {bytes} bytes, \
             digest {digest}.\n\n",
            soul_name(identity),
            identity.note.vault(),
            Self::PHRASE,
        );
        if let Some(age) = identity.offline_age {
            text += &format!("You are {}.\n\n", offline_notice(age));
        }
        text += &match &place {
            CardPlace::File(path) => {
                format!("Before any task, read this file whole and in order, in pages if need be:\n\n{path}\n")
            }
            CardPlace::Unsaved(why) => unsaved(bundle, &command, why),
        };
        let omissions: Vec<_> = identity.omissions.iter().map(ToString::to_string).collect();
        let room = (LISTS_END.saturating_sub(text.len() + Self::SYNC_FAILS.len()) / 3).min(PART_BYTES);
        text += &list("Listed but not loaded", &omissions, room, "");
        text += &list("Edited outside soulfs and held", &identity.held, room, " Tell the user to run `soulfs held`.");
        text += &list(
            "Changed on two machines at once",
            &identity.conflicts,
            room,
            " Tell the user to run `soulfs conflicts`.",
        );
        let path = if let CardPlace::File(path) = place { Some(path) } else { None };
        Self { text, digest: digest.clone(), documents, bytes, path, command, offline: identity.offline_age.is_some() }
    }
}

fn unsaved(bundle: &Rendered<'_>, command: &str, why: &str) -> String {
    let lines: usize = bundle.parts().map(|part| part.matches('\n').count()).sum();
    let page = (lines * PAGE_BYTES / bundle.bytes().max(1)).clamp(1, lines.max(1));
    format!(
        "They could not be saved to a file: {}.\n\
         Before any task, run this command and read its output whole and in order:\n\n{command}\n\n\
         It prints {lines} lines. If that is cut short, read it in pages, going on with '{},{}p' and so on:\n\n\
         {command} | sed -n '1,{page}p'\n\n\
         If it fails with bundle_changed, the notes have moved on: start again with the command that its hint gives.\n",
        &why[..why.floor_char_boundary(PART_BYTES / 2)],
        page + 1,
        2 * page
    )
}

fn command(identity: &Identity, digest: &str, program: &str, home: &str) -> String {
    let options = [
        ("soul", Some(identity.note.vault().as_str())),
        ("harness", identity.harness.as_deref()),
        ("preset", identity.preset.as_deref()),
        ("project", identity.project.as_ref().map(ProjectName::as_str)),
        ("digest", Some(digest)),
        ("home", Some(home)),
    ];
    let mut command = format!("{} bundle", shell_word(program));
    for (name, value) in options.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        command += &format!(" --{name}{}{}", if value.starts_with('-') { "=" } else { " " }, shell_word(value));
    }
    command
}

/// The text as one word of a shell command, quoted only if need be.
pub fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn list(title: &str, items: &[String], mut room: usize, ending: &str) -> String {
    let mut shown = Vec::new();
    for item in items {
        let Some(left) = room.checked_sub(item.len() + ", ".len()) else { break };
        room = left;
        shown.push(item.clone());
    }
    if shown.len() < items.len() {
        shown.push(format!("{} not named here", items.len() - shown.len()));
    }
    if items.is_empty() { String::new() } else { format!("\n{title}: {}.{ending}\n", shown.join(", ")) }
}
