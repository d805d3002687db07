//! What a call of a file or note tool would change, worked out without changing anything.

use std::collections::HashMap;

use serde_json::{Map, Value};
use soulfs_door::gate::{Call, Preview, Proposal, ShownChange, Staged};
use soulfs_door::vfs::{Access, Operation, append_on_new_line, append_text};
use soulfs_door::{Change, ErrorCode, Namespace, decode_text, json};

use crate::sent_change::{discards_section, drop_blanks};

/// A larger file gets no diff.
const FILE_BYTES: u64 = 16 << 20;

/// What the call would put into the one file that it names.
pub(crate) fn proposal(tool: &str, arguments: &Map<String, Value>) -> Option<Proposal> {
    match tool {
        "write_file" | "append_file" => Some(Proposal::Text(arguments.get("content")?.as_str()?.to_owned())),
        "edit_file" => {
            let edits = arguments.get("edits")?.as_array()?.iter();
            edits.map(|edit| pair(edit, "oldText", "newText")).collect::<Option<_>>().map(Proposal::Replacements)
        }
        _ => None,
    }
}

fn pair(edit: &Value, old: &str, new: &str) -> Option<(String, String)> {
    Some((edit[old].as_str()?.to_owned(), edit[new].as_str()?.to_owned()))
}

/// Whether the tool can discard what a file holds, which a person must then have seen.
pub(crate) fn may_discard(tool: &str) -> bool {
    ["write_file", "delete_file", "write_notes"].contains(&tool)
}

/// What the call would change, and the files that it would discard. There is no preview unless all of it can be worked
/// out, and the person is then shown the arguments.
pub(crate) fn of(namespace: &Namespace, call: &Call) -> (Option<Preview>, Staged) {
    let Ok(access) = namespace.acquire("preview") else { return (None, Staged::replacing(&[])) };
    let mut trial = Trial { namespace, access, files: HashMap::new(), changes: Vec::new(), discarded: Vec::new() };
    let done = trial.run(call);
    (done.map(|()| Preview::of_changes(trial.changes)), Staged::replacing(&trial.discarded))
}

struct Trial<'a> {
    namespace: &'a Namespace,
    access: Access,
    /// What the changes so far have left in each file.
    files: HashMap<String, Option<Vec<u8>>>,
    changes: Vec<ShownChange>,
    discarded: Vec<Vec<u8>>,
}

impl Trial<'_> {
    fn run(&mut self, call: &Call) -> Option<()> {
        let arguments: Value = serde_json::from_str(&call.input).ok()?;
        let text = |name: &str| arguments[name].as_str();
        match call.tool.as_str() {
            "write_file" => self.replace(text("path")?, Some(text("content")?)),
            "edit_file" => self.rewrite(text("path")?, |before| call.proposal.as_ref()?.applied_to(before)),
            "append_file" => self.append(text("path")?, text("content")?, arguments["raw"] == true),
            "delete_file" => self.remove(text("path")?),
            "move_file" => self.rename(text("source")?, text("destination")?),
            "write_notes" => arguments["changes"].as_array()?.iter().try_for_each(|change| self.note_change(change)),
            _ => None,
        }
    }

    fn note_change(&mut self, change: &Value) -> Option<()> {
        let id = change["id"].as_str()?;
        if change["base64"].as_str().is_some_and(|bytes| !bytes.is_empty()) {
            return None;
        }
        match change["op"].as_str()? {
            "put" => self.replace(id, Some(change["text"].as_str()?)),
            "append" => self.append(id, change["text"].as_str()?, change["raw"] == true),
            "edit" => {
                let edit = Proposal::Replacements(vec![pair(change, "old", "new")?]);
                self.rewrite(id, |before| edit.applied_to(before))
            }
            "delete" => self.remove(id),
            "move" => self.rename(id, change["to"].as_str()?),
            _ => self.edit_part(id, change),
        }
    }

    /// An edit of a section or a key.
    fn edit_part(&mut self, id: &str, sent: &Value) -> Option<()> {
        let mut fields = sent.as_object()?.clone();
        drop_blanks(&mut fields);
        let change: Change = json::from_value(&Value::Object(fields)).ok()?;
        if discards_section(change.name()) {
            let before = self.bytes_at(&self.place(id)?)?;
            self.discarded.push(before.unwrap_or_default());
        }
        self.rewrite(id, |before| change.preview_part(before?)?.ok())
    }

    /// Where a path really leads. Where the policy asks before saying so, as it was named.
    fn place(&self, typed: &str) -> Option<String> {
        let absolute = self.namespace.absolute(typed).ok()?;
        Some(self.access.resolve(&absolute).unwrap_or(absolute))
    }

    /// The outer `None` is a file that cannot be shown. One whose reading only asks is shown, to the person who would
    /// be asked. One that is denied is not, since a prompt passes through the agent's client.
    fn bytes_at(&self, path: &str) -> Option<Option<Vec<u8>>> {
        if let Some(bytes) = self.files.get(path) {
            return Some(bytes.clone());
        }
        if self.access.authorize(path, Operation::Read).is_err_and(|error| error.code() != ErrorCode::ApprovalNeeded) {
            return None;
        }
        let bytes = if path.starts_with("soul://") {
            match self.namespace.door()?.vault().read(&path.parse().ok()?) {
                Err(error) if error.code() == ErrorCode::NoteNotFound => return Some(None),
                note => note.ok()?.bytes.to_vec(),
            }
        } else {
            match std::fs::metadata(path) {
                Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Some(None),
                Ok(meta) if meta.is_file() && meta.len() <= FILE_BYTES => std::fs::read(path).ok()?,
                _ => return None,
            }
        };
        decode_text(&bytes).ok()?;
        Some(Some(bytes))
    }

    fn rewrite(&mut self, typed: &str, make: impl FnOnce(Option<&[u8]>) -> Option<Vec<u8>>) -> Option<()> {
        let path = self.place(typed)?;
        let before = self.bytes_at(&path)?;
        let after = make(before.as_deref())?;
        self.changes.push(ShownChange::of_text(&path, before.as_deref(), Some(&after)));
        self.files.insert(path, Some(after));
        Some(())
    }

    fn append(&mut self, typed: &str, text: &str, is_raw: bool) -> Option<()> {
        let is_on_new_line = !is_raw && self.place(typed)?.starts_with("soul://");
        let append = if is_on_new_line { append_on_new_line } else { append_text };
        self.rewrite(typed, |before| append(before.unwrap_or_default(), text.as_bytes()).ok())
    }

    fn remove(&mut self, typed: &str) -> Option<()> {
        // Removing a link leaves what it leads to.
        if std::path::Path::new(&self.namespace.absolute(typed).ok()?).is_symlink() {
            return None;
        }
        self.replace(typed, None)
    }

    /// Puts `text`, or no file at all, in place of whatever is there.
    fn replace(&mut self, typed: &str, text: Option<&str>) -> Option<()> {
        let path = self.place(typed)?;
        let before = self.bytes_at(&path)?;
        self.changes.push(ShownChange::of_text(&path, before.as_deref(), text.map(str::as_bytes)));
        self.discarded.push(before.unwrap_or_default());
        self.files.insert(path, text.map(Vec::from));
        Some(())
    }

    fn rename(&mut self, from: &str, to: &str) -> Option<()> {
        let (from, to) = (self.namespace.absolute(from).ok()?, self.place(to)?);
        self.changes.push(ShownChange::of_move(&from, &to));
        if let Some(bytes) = self.bytes_at(&from) {
            self.files.extend([(from, None), (to, bytes)]);
        }
        Some(())
    }
}
