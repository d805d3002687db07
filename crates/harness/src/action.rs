//! What a tool's call would do, in terms that are the same for every harness.

use serde_json::Value;
use soulfs_vfs::replace_anchor;

/// What harnesses call the two texts of an edit.
const EDIT_KEYS: [(&str, &str); 4] =
    [("old_string", "new_string"), ("oldText", "newText"), ("old_str", "new_str"), ("oldString", "newString")];

/// Something that a call would do. A path is as the model typed it: absolute, relative, from `~`, or a note's id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Reads a file, or lists one folder.
    Read(String),
    /// Creates or replaces a file.
    Write(String),
    /// Reads a file and changes it.
    Edit(String),
    /// Lists the names that match a glob, which may be absolute, below a folder.
    Glob {
        /// Where it starts.
        folder: String,
        /// The glob.
        pattern: String,
    },
    /// Searches a file, or the files below a folder that git does not ignore, hidden ones too.
    Search {
        /// Where it starts.
        path: String,
        /// Only the files that match this glob, as in `rg -g`.
        only: Option<String>,
        /// Only the files of this type, as in `rg -t`.
        kind: Option<String>,
    },
    /// Runs a shell script.
    Shell {
        /// The script.
        command: String,
        /// Where it starts, if not in the working directory.
        folder: Option<String>,
    },
    /// Applies a patch in Codex's format.
    Patch(String),
    /// Gives a tool that the gate does not know a text that may be a path.
    Mention(String),
    /// Calls soulfs's own MCP server, which applies the policy itself.
    OwnServer {
        /// Whether the call touches nothing but notes.
        only_notes: bool,
    },
}

/// What a call would put into a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proposal {
    /// This text.
    Text(String),
    /// The second text of each pair in place of the first, in turn.
    Replacements(Vec<(String, String)>),
}

impl Proposal {
    /// What a file that holds `before` would come to hold. `None` if that is not certain: an editing tool may refuse
    /// an old text that is missing or repeated, or replace each, or guess.
    pub fn applied_to(&self, before: Option<&[u8]>) -> Option<Vec<u8>> {
        match self {
            Self::Text(text) => Some(text.clone().into_bytes()),
            Self::Replacements(pairs) => {
                pairs.iter().try_fold(before?.to_vec(), |bytes, (old, new)| replace_anchor(&bytes, old, new).ok())
            }
        }
    }

    /// That of a harness's file tool, so that a question can show the diff. Any other tool has none, and its arguments
    /// are shown as they are.
    pub fn of(actions: &[Action], input: &Value) -> Option<Self> {
        match actions.first()? {
            Action::Write(_) => Some(Self::Text(input["content"].as_str()?.to_owned())),
            Action::Edit(_) => {
                let edits = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
                // A call that has both forms could mean either.
                let is_plain = !input["edits"].is_array() || replacement(input).is_none();
                let replacements = edits.iter().map(replacement).collect::<Option<_>>();
                replacements.filter(|_| is_plain).map(Self::Replacements)
            }
            _ => None,
        }
    }
}

pub(crate) fn replacement(edit: &Value) -> Option<(String, String)> {
    let text = |key: &str| edit[key].as_str().map(str::to_owned);
    let mut found = EDIT_KEYS.iter().filter_map(|(old, new)| text(old).zip(text(new)));
    found.next().filter(|_| found.next().is_none())
}
