//! `project`: which project a folder is, and what the owner chooses for it.

use std::path::Path;

use serde_json::json;
use soulfs_door::memory::{
    KnownProject, ProjectChoice, ProjectChoices, Renaming, bring_notes_along, notes_of, take_notes,
};
use soulfs_door::{Door, Error, ErrorCode, IdentityRequest, ProjectName, Result, working_folder};

use super::memory::connected_soul;
use crate::args::memory::{ProjectArgs, Switch};
use crate::context::Context;
use crate::output::{self, lines, one_line};

/// The project that an option names: by a folder in it, or by its name in either spelling.
pub(super) fn named_project(context: &Context, named: &Path) -> Result<KnownProject> {
    match name_in(named) {
        Some(name) => Ok(name.into()),
        None => project_around(context, named),
    }
}

fn name_in(named: &Path) -> Option<ProjectName> {
    ProjectName::new(&named.to_str()?.replace('/', "+")).ok().filter(|_| !named.is_dir())
}

/// The same, but a name must be one that has notes, so that a slip makes no new project.
pub(super) fn existing_project(context: &Context, door: &Door, named: &Path) -> Result<KnownProject> {
    match name_in(named) {
        Some(name) if notes_of(door, &name)?.is_empty() => {
            let hint = "give a folder of the project; `soulfs ls soul://SOUL/projects` lists the names";
            Err(Error::new(ErrorCode::NotFound, format!("no soul has notes in a project named {name}"), hint))
        }
        _ => named_project(context, named),
    }
}

fn project_around(context: &Context, named: &Path) -> Result<KnownProject> {
    let folder = working_folder(Some(named.to_owned()))?;
    KnownProject::around(&context.home()?, &folder)?.ok_or_else(|| {
        Error::new(ErrorCode::NotFound, format!("{} is no project", folder.display()), "name a project's own folder")
    })
}

pub(super) fn run(context: &Context, args: ProjectArgs) -> Result<()> {
    let (door, recall) = (context.door()?, args.recall.map(|switch| switch == Switch::On));
    if let Some(is_on) = recall.filter(|_| args.everywhere) {
        ProjectChoices::update(door.home(), |choices| choices.set_recall_everywhere(is_on))?;
        return context
            .out
            .result(|| json!({ "recall": is_on }), || format!("Recall is {} in every project.", on_or_off(is_on)));
    }
    let project = existing_project(context, &door, args.project.as_deref().unwrap_or(Path::new(".")))?;
    let mut renaming = bring_notes_along(&door, &project)?;
    if let Some(other) = &args.take {
        let other = existing_project(context, &door, other)?.name;
        renaming = Some(Renaming::Moved(take_notes(&door, &other, &project)?, other));
        project.note_name(&door);
    }
    renaming.iter().for_each(|renaming| output::tell(&renaming.to_string()));
    let mut choices = ProjectChoices::read(door.home())?;
    let mut choice = if args.reset { ProjectChoice::default() } else { choices.of(Some(&project)) };
    if let Some(soul) = &args.soul {
        let soul = door.vault().find_soul(Some(&soul.parse()?))?;
        // The preset was the other soul's.
        choice.preset = choice.preset.filter(|_| choice.soul.as_ref().is_none_or(|earlier| *earlier == soul));
        choice.soul = Some(soul);
    }
    choice.preset = args.preset.clone().or(choice.preset);
    choice.recall = recall.or(choice.recall);
    if choice != choices.of(Some(&project)) {
        check_loads(&door, &choice)?;
        choices = ProjectChoices::update(door.home(), |choices| choices.set(&project, choice.clone()))?;
    }
    show(context, &door, &project, &choice, choices.recalls_in(Some(&project)))
}

/// A choice that does not load would leave every conversation there without its identity.
fn check_loads(door: &Door, choice: &ProjectChoice) -> Result<()> {
    if choice.preset.is_none() {
        return Ok(());
    }
    let mut request = IdentityRequest::default();
    request.soul = connected_soul(door.home());
    choice.apply_to(&mut request);
    door.vault().load_identity(&request).map(drop)
}

fn show(context: &Context, door: &Door, project: &KnownProject, choice: &ProjectChoice, recalls: bool) -> Result<()> {
    let usual_soul = || connected_soul(door.home()).or_else(|| door.vault().find_soul(None).ok());
    let memory = choice.soul.clone().or_else(usual_soul).map(|soul| project.name.memory_note(&soul)).transpose()?;
    let as_json = || json!({ "project": project.name, "memory": memory, "soul": choice.soul, "preset": choice.preset, "recall": recalls });
    let as_connected = || "as each harness is connected".to_owned();
    let rows = [
        ("project", project.name.to_string()),
        (
            "memory",
            memory.as_ref().map_or_else(|| format!("in {} of each soul", project.name.folder()), ToString::to_string),
        ),
        ("soul", choice.soul.as_ref().map_or_else(as_connected, ToString::to_string)),
        ("preset", choice.preset.clone().unwrap_or_else(as_connected)),
        ("recall", on_or_off(recalls).to_owned()),
    ];
    context.out.result(as_json, || lines(&rows, |(label, value)| format!("{label:8} {}", one_line(value))))
}

fn on_or_off(is_on: bool) -> &'static str {
    if is_on { "on" } else { "off" }
}
