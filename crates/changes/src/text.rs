//! Steps and undos in words, the same for every surface. Each string is one line, which the surface must escape.

use crate::steps::{FileChange, Step};
use crate::undo::Undone;

/// How many paths or steps are listed. The JSON has them all.
const LISTED_PATHS: usize = 10;
const LISTED_IN_UNDO: usize = 30;
const COMMAND_CHARS: usize = 100;

fn listed<'a>(changes: impl ExactSizeIterator<Item = &'a FileChange>, most: usize) -> Vec<String> {
    let more = changes.len().saturating_sub(most);
    let mut lines: Vec<_> = changes.take(most).map(|it| format!("{:8}  {}", it.kind(), it.shown_path())).collect();
    if more > 0 {
        lines.push(format!("and {more} more"));
    }
    lines
}

impl FileChange {
    /// Its path, with a slash at the end of a folder's.
    fn shown_path(&self) -> String {
        let is_folder = self.after.or(self.before).is_some_and(|entry| entry.is_folder());
        format!("{}{}", self.path.display(), if is_folder { "/" } else { "" })
    }
}

impl Step {
    /// Who made it and how, and what is in doubt about it.
    pub fn heading(&self) -> String {
        let start: String = self.command.lines().next().unwrap_or_default().chars().take(COMMAND_CHARS).collect();
        let command = if start.len() < self.command.trim_end().len() { start + " [...]" } else { start };
        let mut words = vec![self.actor.clone(), self.tool.clone(), command];
        if let Some(doubt) = self.doubt {
            words.push(format!("[uncertain: {}]", doubt.describe()));
        }
        if !self.others.is_empty() {
            words.push(format!("[or by {}]", self.others.join(", ")));
        }
        if self.moved_head {
            words.push("[moved HEAD]".to_owned());
        }
        match &self.undoes[..] {
            [] => {}
            [only] => words.push(format!("[of step {only}]")),
            several => words.push(format!("[of {} steps]", several.len())),
        }
        words.retain(|word| !word.is_empty());
        words.join("  ")
    }

    /// What it changed, and what could not be saved.
    pub fn details(&self) -> Vec<String> {
        let mut lines = listed(self.changes.iter(), LISTED_PATHS);
        lines.extend(self.unsaved.iter().map(|path| format!("unsaved   {path}")));
        lines
    }
}

impl Undone {
    /// What was done. A dry run has diffs in place of this.
    pub fn summary(&self) -> Vec<String> {
        let mut lines = listed(self.changes.iter().map(|it| &it.change), LISTED_IN_UNDO);
        lines.push(match self.step {
            Some(step) => format!("done as step {step}, which can be undone in turn"),
            None => "nothing to change".to_owned(),
        });
        lines
    }

    /// What was left as it is, and why.
    pub fn notices(&self) -> Vec<String> {
        let mut lines = self.warnings.clone();
        lines.extend(self.clashes.iter().map(|it| format!("left {} as it is: {}", it.path.display(), it.why)));
        let passed_over = self.passed_over.iter().take(LISTED_IN_UNDO);
        lines.extend(passed_over.map(|step| format!("passed over step {}: {}", step.id, step.heading())));
        if self.passed_over.len() > LISTED_IN_UNDO {
            lines.push(format!("passed over {} more steps", self.passed_over.len() - LISTED_IN_UNDO));
        }
        lines
    }
}
