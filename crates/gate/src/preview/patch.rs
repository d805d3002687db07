//! A patch in Codex's format, as changes to the files that it names.

use super::change::{ShownChange, bytes_at};
use crate::Proposal;
use crate::call::absolute;

/// One file's part of a patch.
struct FilePatch<'a> {
    /// `Add`, `Update` or `Delete`.
    verb: &'a str,
    path: String,
    to: Option<String>,
    lines: Vec<&'a str>,
}

/// `None` for a patch that is not in the plain form, which Codex may read in a way of its own.
fn sections<'a>(patch: &'a str, cwd: &str) -> Option<Vec<FilePatch<'a>>> {
    let mut sections: Vec<FilePatch<'_>> = Vec::new();
    for line in patch.trim().lines() {
        match line.strip_prefix("*** ") {
            Some("Begin Patch" | "End Patch" | "End of File") => {}
            Some(header) if let Some(to) = header.strip_prefix("Move to: ") => {
                sections.last_mut()?.to = Some(absolute(cwd, to.trim()));
            }
            Some(header) => {
                let (verb, path) = header.split_once(" File: ")?;
                sections.push(FilePatch { verb, path: absolute(cwd, path.trim()), to: None, lines: Vec::new() });
            }
            None if line.trim_start().starts_with("*** ") => return None,
            None => sections.last_mut()?.lines.push(line),
        }
    }
    Some(sections)
}

/// The lines without `other_sign`, each without its own.
fn side(lines: &[&str], other_sign: char) -> Option<String> {
    let own = lines.iter().filter(|line| !line.starts_with(other_sign));
    let unsigned = own.map(|line| if line.is_empty() { Some("") } else { line.strip_prefix([' ', '+', '-']) });
    unsigned.map(|line| Some(format!("{}\n", line?))).collect()
}

impl FilePatch<'_> {
    fn change(&self) -> Option<ShownChange> {
        let before = bytes_at(&self.path)?;
        soulfs_vfs::decode_text(before.as_deref().unwrap_or_default()).ok()?;
        let after = match self.verb {
            "Add" => Some(side(&self.lines, '-')?.into_bytes()),
            "Delete" => None,
            "Update" => {
                let hunks = self.lines.split(|line| line.starts_with("@@")).filter(|hunk| !hunk.is_empty());
                let pairs = hunks.map(|hunk| side(hunk, '+').zip(side(hunk, '-'))).collect::<Option<_>>()?;
                Some(Proposal::Replacements(pairs).applied_to(before.as_deref())?)
            }
            _ => return None,
        };
        let change = ShownChange::of_text(&self.path, before.as_deref(), after.as_deref());
        match &self.to {
            Some(to) => Some(change.moving_to(to)),
            None => Some(change),
        }
    }
}

/// `None` unless all of them can be worked out.
pub(super) fn changes(patch: &str, cwd: &str) -> Option<Vec<ShownChange>> {
    sections(patch, cwd)?.iter().map(FilePatch::change).collect()
}

/// The files that the patch adds or deletes, whatever they hold.
pub(super) fn replaced_whole(patch: &str, cwd: &str) -> Vec<String> {
    let sections = sections(patch, cwd).unwrap_or_default();
    sections.into_iter().filter(|section| section.verb != "Update").map(|section| section.path).collect()
}
