//! Making a soul, and copying notes in and out.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::Path;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::{Value, json};
use soulfs_door::{
    Door, Error, ErrorCode, IdentityRequest, ImportOptions, ImportReport, ImportSource, Remark, Request, Result,
    ScanOptions, StoreChoice, VaultName,
};
use soulfs_harness::Harness;

use crate::args::transfer::{ImportArgs, InitArgs};
use crate::context::{Context, store_kind};

use crate::output::{self, counted, one_line};

/// Attachments and hidden files come in their thousands, so outside JSON only this many are named for each reason.
const SKIPS_NAMED: usize = 20;
/// Without a terminal, progress is a line for each this many notes.
const PROGRESS_STEP: usize = 1000;

pub(super) fn init(context: &Context, args: InitArgs) -> Result<()> {
    let soul = match args.soul.parse::<VaultName>() {
        Ok(name) if args.guest => VaultName::guest(name.slug())?,
        parsed => parsed?,
    };
    let (home, request) = (context.home()?, context.request(args.write)?);
    let source = args.from.as_deref().map(|dir| scan(dir, (&soul, ""), &home, args.no_ignore)).transpose()?;
    let mut choice = StoreChoice::default();
    (choice.kind, choice.dir) = (args.store.as_deref().map(store_kind).transpose()?, args.store_dir);
    Door::check_before_create(&home, &choice, Some(&soul), source.as_ref())?;
    let door = Door::create(&home, &choice, &context.door_options())?;
    door.vault().check_soul_name(&soul)?;
    let report = source.map(|source| copy_in(&door, &request, &source, args.force, args.attachments)).transpose()?;
    door.vault().create_soul(&request, &soul)?;
    let identity = IdentityRequest::of_soul(soul.clone());
    let card = door.card(&identity)?;

    if let Some((report, from)) = report.as_ref().zip(args.from) {
        output::tell(&format!(
            "{}\nThe notes were copied: edits in {} do not reach the vault.",
            summary(report, &soul),
            from.display()
        ));
    }
    // Where the bytes are is for a person, and not for an agent that runs this command.
    if let Some(notes) = door.store()?.notes_dir.filter(|_| io::stderr().is_terminal()) {
        output::tell(&format!("To edit by hand, open {} from now on.", notes.join(soul.as_str()).display()));
    }
    let as_json = || {
        let mut fields = super::identity::card_json(&card);
        fields["soul"] = json!(soul.as_str());
        fields["import"] = json!(report.as_ref().map(|report| report_json(report, &request)));
        fields
    };
    context.out.result(as_json, || card.text.clone())?;
    let [first, others @ ..] = Harness::ALL;
    output::tell(&format!(
        "\nNext: run `soulfs connect {first} --soul {soul}` (or {}). Any other agent can run \
         `soulfs card --soul {soul}` when a conversation starts.",
        others.map(|harness| harness.name).join(", ")
    ));
    Ok(())
}

pub(super) fn import(context: &Context, args: ImportArgs) -> Result<()> {
    let (home, request) = (context.home()?, context.request(args.write)?);
    let (vault, place) = match args.vault.starts_with("soul:") {
        true => VaultName::split_url(&args.vault)?,
        false => (args.vault.parse()?, ""),
    };
    let source = scan(&args.dir, (&vault, place), &home, args.no_ignore)?;
    Door::check_before_create(&home, &StoreChoice::default(), None, Some(&source))?;
    let door = Door::create(&home, &StoreChoice::default(), &context.door_options())?;
    let report = copy_in(&door, &request, &source, args.force, args.attachments)?;
    context.out.result(|| report_json(&report, &request), || summary(&report, &vault))
}

pub(super) fn export(context: &Context, vault: &str, dir: &Path, force: bool) -> Result<()> {
    let vault = vault.parse()?;
    let notes = context.door()?.export(&vault, dir, force)?;
    let as_text = || format!("Exported {} to {}.", counted(notes, "note"), dir.display());
    context.out.result(|| json!({ "vault": vault.as_str(), "dir": dir.to_string_lossy(), "notes": notes }), as_text)
}

fn scan(path: &Path, (vault, place): (&VaultName, &str), home: &Path, take_ignored: bool) -> Result<ImportSource> {
    let is_its_folder = |harness: &&Harness| {
        harness.settings_folder().is_some_and(|it| it.canonicalize().ok() == path.canonicalize().ok())
    };
    if let Some(harness) = Harness::ALL.into_iter().find(is_its_folder) {
        let message = format!(
            "{} holds {harness}'s plugins and caches, and its memories would not load from there",
            path.display()
        );
        let hint = "run `soulfs setup`, which takes in its instructions and each project's memory; or import a folder within it";
        return Err(Error::new(ErrorCode::InvalidPath, message, hint));
    }
    let mut options = ScanOptions::default();
    (options.place, options.take_ignored) = (place.to_owned(), take_ignored);
    ImportSource::scan_with(path, vault, home, &options)
}

fn copy_in(
    door: &Door,
    request: &Request,
    source: &ImportSource,
    force: bool,
    attachments: bool,
) -> Result<ImportReport> {
    let mut options = ImportOptions::default();
    (options.force, options.attachments) = (force, attachments);
    let style = ProgressStyle::with_template("importing {wide_bar} {pos}/{len} notes").expect("the template is valid");
    let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr()).with_style(style);
    let mut told = 0;
    let report = door.import(request, source, &options, &mut |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        if bar.is_hidden() && done >= told + PROGRESS_STEP {
            output::tell(&format!("importing: {done}/{total} notes"));
            told = done;
        }
    });
    bar.finish_and_clear();
    report.inspect(tell_remarks)
}

fn tell_remarks(report: &ImportReport) {
    let tell = |verb: &str, remark: &Remark| {
        output::tell(&format!("{verb} {}: {}", one_line(&remark.path), one_line(&remark.reason)))
    };
    report.renamed.iter().for_each(|(file, id)| output::tell(&format!("renamed {file} to {id}")));
    let attachments = report.attachments_skipped.iter().map(|path| (path, "an attachment"));
    let mut counts = BTreeMap::new();
    for (path, reason) in report.skipped.iter().map(|it| (&it.path, it.reason.as_str())).chain(attachments) {
        let count = counts.entry(reason).or_insert(0);
        *count += 1;
        if *count <= SKIPS_NAMED {
            output::tell(&format!("skipped {}: {}", one_line(path), one_line(reason)));
        }
    }
    for (reason, count) in counts.into_iter().filter(|(_, count)| *count > SKIPS_NAMED) {
        output::tell(&format!("skipped {} more, which --json lists: {}", count - SKIPS_NAMED, one_line(reason)));
    }
    if !report.attachments_skipped.is_empty() {
        output::tell("Pass --attachments to copy attachments too.");
    }
    if report.skipped.iter().any(|remark| remark.reason.starts_with("ignored by git")) {
        output::tell("Pass --no-ignore to copy what git ignores too.");
    }
    report.flawed.iter().for_each(|remark| tell("warning: imported", remark));
    for id in &report.gone {
        output::tell(&format!("left {id}: no longer in the folder; `soulfs rm` deletes it"));
    }
    report.kept.iter().for_each(|remark| tell("kept", remark));
    if !report.kept.is_empty() {
        output::tell("Pass --force to replace what was kept.");
    }
}

fn summary(report: &ImportReport, vault: &VaultName) -> String {
    let others = [
        (report.unchanged, "unchanged"),
        (report.kept.len(), "kept as they are in the vault"),
        (report.skipped.len() + report.attachments_skipped.len(), "skipped"),
        (
            report.notes_skipped,
            if report.notes_skipped == 1 {
                "hidden or ignored note left out"
            } else {
                "hidden or ignored notes left out"
            },
        ),
        (report.gone.len(), "no longer in the folder"),
        (report.attachments, if report.attachments == 1 { "attachment copied" } else { "attachments copied" }),
    ];
    let others: String =
        others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("; {count} {what}")).collect();
    format!("Imported {} into {vault}{others}.", counted(report.changes.len(), "note"))
}

fn report_json(report: &ImportReport, request: &Request) -> Value {
    let remarks = |remarks: &[Remark]| {
        remarks.iter().map(|it| json!({ "path": it.path, "reason": it.reason })).collect::<Vec<_>>()
    };
    let mut skipped = remarks(&report.skipped);
    skipped.extend(report.attachments_skipped.iter().map(|path| json!({ "path": path, "reason": "an attachment" })));
    let renamed: Vec<_> =
        report.renamed.iter().map(|(path, id)| json!({ "path": path, "id": id.to_string() })).collect();
    json!({
        "request_id": request.id(), "seq": report.seq, "replayed": false, "changes": report.changes,
        "batch_id": report.batch_id,
        "unchanged": report.unchanged, "kept": remarks(&report.kept), "renamed": renamed, "skipped": skipped,
        "flawed": remarks(&report.flawed), "attachments": report.attachments, "notes_skipped": report.notes_skipped,
        "gone": report.gone.iter().map(ToString::to_string).collect::<Vec<_>>(),
    })
}
