//! Steps and undos as JSON, the same for every surface. Programs rely on these fields.

use serde_json::{Value, json};
use soulfs_vault::json::Time;

use crate::entry::{Entry, EntryKind};
use crate::history::{FileDiff, FileVersion};
use crate::steps::{FileChange, Step};
use crate::undo::Undone;

impl Entry {
    fn to_json(self) -> Value {
        let kind = match self.kind() {
            EntryKind::File => "file",
            EntryKind::Link => "link",
            EntryKind::Folder => "folder",
        };
        json!({ "type": kind, "mode": format!("{:o}", self.permissions()), "revision": self.revision() })
    }
}

impl FileChange {
    fn to_json(&self) -> Value {
        let [before, after] = [self.before, self.after].map(|entry| entry.map(Entry::to_json));
        json!({ "path": self.path.to_string_lossy(), "kind": self.kind(), "before": before, "after": after })
    }
}

impl Step {
    /// With its changes, if it has been given them.
    pub fn to_json(&self) -> Value {
        json!({
            "step": self.id, "time": Time(self.time()), "actor": self.actor, "tool": self.tool, "command": self.command,
            "turn": self.turn, "uncertain": self.doubt, "or_by": self.others, "moved_head": self.moved_head,
            "unsaved": self.unsaved, "undoes": self.undoes,
            "changes": self.changes.iter().map(FileChange::to_json).collect::<Vec<_>>(),
        })
    }
}

impl FileVersion {
    /// The fields of its step are null if it has none.
    pub fn to_json(&self) -> Value {
        let step = self.step.as_ref().map(Step::to_json).unwrap_or_default();
        let mut fields =
            json!({ "revision": self.entry.and_then(|it| it.revision()), "entry": self.entry.map(Entry::to_json) });
        for name in ["step", "time", "actor", "tool", "command", "uncertain"] {
            fields[name] = step[name].clone();
        }
        fields
    }
}

impl FileDiff {
    /// Its change, with a `diff` if it has one.
    pub fn to_json(&self) -> Value {
        let mut fields = self.change.to_json();
        if !self.diff.is_empty() {
            fields["diff"] = json!(self.diff);
        }
        fields
    }
}

impl Undone {
    /// What was done, or in a dry run would be.
    pub fn to_json(&self, is_dry_run: bool) -> Value {
        let ids = |steps: &[Step]| steps.iter().map(|step| step.id).collect::<Vec<_>>();
        let conflicts =
            self.clashes.iter().map(|clash| json!({ "path": clash.path.to_string_lossy(), "why": clash.why }));
        json!({
            "dry_run": is_dry_run, "step": self.step, "undoes": ids(&self.reversed), "passed_over": ids(&self.passed_over),
            "changes": self.changes.iter().map(FileDiff::to_json).collect::<Vec<_>>(),
            "conflicts": conflicts.collect::<Vec<_>>(), "warnings": self.warnings, "confirm": self.confirm,
        })
    }
}
