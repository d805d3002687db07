//! `edit_file`: anchor edits, and the one case in which a wrongly indented anchor is still certain.

use serde::Deserialize;
use serde_json::Value;
use soulfs_door::vfs::backend::not_found;
use soulfs_door::vfs::{Amendment, Written, replace_anchor};
use soulfs_door::{ErrorCode, Result, decode_text, patch};

use super::work::{Answer, Work};
use super::write::{Amended, remarks};
use crate::args::{is_blank, may_mean_nothing};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AnchorEdit {
    old_text: String,
    new_text: String,
    /// Misplaced here, and refused, since ignoring it would change the file.
    #[serde(default, alias = "dry_run")]
    dry_run: Value,
}

pub(super) fn edit_file(work: &mut Work<'_>) -> Answer {
    let (place, edits): (_, Vec<AnchorEdit>) = (work.place("path")?, work.args.required("edits")?);
    let dry_run: bool = work.args.or_default("dryRun")?;
    work.args.finish()?;
    let wants_dry_run = |edit: &AnchorEdit| !is_blank(&edit.dry_run) && !may_mean_nothing(&edit.dry_run);
    if !dry_run && edits.iter().any(wants_dry_run) {
        return Err(work.args.wrong("`dryRun` goes beside `edits`, not in one of them"));
    }
    let apply_all = |now: Option<&[u8]>| {
        let now = now.ok_or_else(not_found)?;
        decode_text(now)?;
        edits.iter().zip(1..).try_fold(now.to_vec(), |bytes, (edit, number)| {
            apply(&bytes, edit).map_err(|error| {
                if edits.len() > 1 { error.about(format!("edit {number}, so none was made")) } else { error }
            })
        })
    };
    let path = work.resolve(&place)?;
    let Amended { before, after, written } = if dry_run {
        let before = work.access.read(&place.absolute)?;
        let after = apply_all(Some(&before)).map_err(|error| error.about(&path))?;
        Amended { before: Some(before), after, written: Written::default() }
    } else {
        work.change(&place, Amendment::Edit, apply_all)?
    };
    // The edit has been made, so nothing may fail from here on.
    let [before, after] = [before.as_deref().unwrap_or_default(), &after]
        .map(|it| decode_text(it).unwrap_or_else(|_| String::from_utf8_lossy(it)));
    let (diff, remarks) = (patch::fenced(&path, &before, &after), remarks(written));
    let rest = if dry_run { "The diff goes on." } else { "The edit was made; read the file to see the rest." };
    Ok(work.budget.after(&remarks).fit(diff, rest) + &remarks)
}

fn apply(bytes: &[u8], edit: &AnchorEdit) -> Result<Vec<u8>> {
    match replace_anchor(bytes, &edit.old_text, &edit.new_text) {
        Err(missed) if missed.code() == ErrorCode::AnchorNotFound => {
            let (old, new) = reindent(&decode_text(bytes)?, edit).ok_or(missed)?;
            replace_anchor(bytes, &old, &new)
        }
        other => other,
    }
}

fn split_indent(line: &str) -> (&str, &str) {
    line.split_at(line.len() - line.trim_start_matches([' ', '\t']).len())
}

/// The edit as it would have been typed with the file's indentation.
///
/// Only if the anchor's lines match in one place once indentation is ignored, and all of them are off by the same
/// characters. Anything else, such as spaces for tabs, would mean guessing how deep the new lines belong.
fn reindent(text: &str, edit: &AnchorEdit) -> Option<(String, String)> {
    let (lines, anchor): (Vec<&str>, Vec<&str>) = (text.lines().collect(), edit.old_text.lines().collect());
    let first = anchor.iter().position(|line| !split_indent(line).1.is_empty())?;
    let mut matches = lines
        .windows(anchor.len())
        .filter(|window| window.iter().zip(&anchor).all(|(a, b)| split_indent(a).1 == split_indent(b).1));
    let found = matches.next().filter(|_| matches.next().is_none())?;
    let (actual, typed) = (split_indent(found[first]).0, split_indent(anchor[first]).0);
    let (added, removed) =
        actual.strip_suffix(typed).map(|added| (added, "")).or_else(|| Some(("", typed.strip_suffix(actual)?)))?;
    let shift = |line: &str| {
        if split_indent(line).1.trim_end().is_empty() {
            Some(line.to_owned())
        } else {
            Some(format!("{added}{}", line.strip_prefix(removed)?))
        }
    };
    let is_uniform = anchor
        .iter()
        .zip(found)
        .all(|(typed, actual)| actual.trim().is_empty() || shift(typed).as_deref() == Some(actual));
    // A tab in the file where the new lines go on in spaces, or the reverse, leaves their depth a guess.
    let indents: String = found.iter().copied().chain(edit.new_text.lines()).map(|line| split_indent(line).0).collect();
    if !is_uniform || (indents.contains(' ') && indents.contains('\t')) {
        return None;
    }
    let old = found.join("\n") + if edit.old_text.ends_with('\n') { "\n" } else { "" };
    Some((old, edit.new_text.split_inclusive('\n').map(shift).collect::<Option<_>>()?))
}
