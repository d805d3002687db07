//! Showing the rules in force, and writing a policy.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use soulfs_door::gate::{ListedRule, POLICY_TEMPLATE, PolicyImport, USER_POLICY};
use soulfs_door::{Error, ErrorCode, Result, open_gate, working_folder};
use soulfs_harness::{ConfigChange, ConfigPlan, permission_rules};

use crate::args::policy::PolicyCommand;
use crate::context::Context;
use crate::output::{self, counted, lines, one_line};

pub(super) fn run(context: &Context, command: PolicyCommand) -> Result<()> {
    match command {
        PolicyCommand::Show { cwd } => show(context, cwd),
        PolicyCommand::Init => init(context),
        PolicyCommand::Import { file, dry_run } => import(context, file, dry_run),
    }
}

fn show(context: &Context, cwd: Option<PathBuf>) -> Result<()> {
    let gate = open_gate(&context.home_or_none(), &working_folder(cwd)?, &context.gate_options(None)?)?;
    let (rules, confine) = (gate.rules()?, gate.confine().as_str());
    let line = |it: &ListedRule| {
        let about = it.about.as_ref().map(|about| format!(": {about}")).unwrap_or_default();
        let state = if it.in_force { "" } else { " (not in force until `soulfs trust`)" };
        format!("  {:5}  {}", it.verdict, one_line(&format!("{}{about}{state}", it.rule)))
    };
    let of_source = |same: &[ListedRule]| format!("{}\n{}", one_line(&same[0].source), lines(same, line));
    context.out.result(
        || json!({ "project": gate.project().to_string_lossy(), "rules": rules, "confine": confine }),
        || {
            rules.chunk_by(|a, b| a.source == b.source).map(of_source).collect::<String>()
                + &format!("confine = {confine:?}")
        },
    )
}

/// Writes as `connect` does: whole or not at all, through a link, and only if nobody has changed the file meanwhile.
fn write(path: &Path, before: Option<String>, after: String) -> Result<()> {
    let changes = vec![ConfigChange { path: path.to_owned(), before, after: Some(after) }];
    ConfigPlan { changes, ..ConfigPlan::default() }.apply()
}

fn init(context: &Context) -> Result<()> {
    let path = context.door()?.home().join(USER_POLICY);
    if path.symlink_metadata().is_ok() {
        let message = format!("{} is there already", path.display());
        return Err(Error::new(ErrorCode::AlreadyExists, message, "edit it; `soulfs policy show` lists its rules"));
    }
    write(&path, None, POLICY_TEMPLATE.to_owned())?;
    let shown = path.to_string_lossy();
    context.out.result(|| json!({ "path": shown }), || format!("Wrote {}, which has only comments.", one_line(&shown)))
}

fn import(context: &Context, file: Option<PathBuf>, dry_run: bool) -> Result<()> {
    let home = context.door()?.home().to_owned();
    let path = home.join(USER_POLICY);
    let before = fs::read_to_string(&path).ok();
    let import = PolicyImport::of(&home, &permission_rules(file)?)?;
    if !dry_run && !import.added.is_empty() {
        write(&path, before, import.text)?;
    }
    let as_json = || {
        let added: Vec<_> = import.added.iter().map(|(from, rule)| json!({ "from": from, "rule": rule })).collect();
        let left_out: Vec<_> = import.left_out.iter().map(|(from, why)| json!({ "from": from, "why": why })).collect();
        let path = path.to_string_lossy();
        json!({ "path": path, "dry_run": dry_run, "added": added, "unchanged": import.unchanged, "left_out": left_out, "warnings": import.warnings })
    };
    context.out.result(as_json, || {
        let verb = if dry_run { "Would add" } else { "Added" };
        let (count, path) = (counted(import.added.len(), "rule"), path.to_string_lossy());
        lines(&import.added, |(from, rule)| one_line(&format!("{rule}  from {from}")).into_owned())
            + &format!("{verb} {count} to {}; {} there already.", one_line(&path), import.unchanged)
    })?;
    for (from, why) in import.left_out.iter().filter(|_| !context.out.json) {
        output::warn(&one_line(&format!("left out {from}: {why}")));
    }
    import.warnings.iter().for_each(|warning| output::warn(&one_line(warning)));
    Ok(())
}
