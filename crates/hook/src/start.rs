//! The start of a conversation: the whole bundle if the harness would pass it on intact, and otherwise the card.
//! One that resumes gets only what has changed.

use soulfs_door::memory::{
    Briefing, KnownProject, ProjectChoices, Renaming, bring_notes_along, catch_up, leave_out_repeats,
};
use soulfs_door::sync::Occasion;
use soulfs_door::{
    Bundle, Card, Door, Error, GateOptions, Identity, IdentityRequest, Result, absolute, changes_between,
    offline_notice, open_gate,
};
use soulfs_harness::{Harness, Payload};

use crate::conversation::Conversation;
use crate::indexing::{index_in_background, is_index_behind};
use crate::kernel::Kernel;
use crate::recording::{Recording, conversations_folder};
use crate::setup::{HookAnswer, Setup, project_left};

/// A whole identity has one of these phrases.
const PHRASES: [&str; 2] = [Bundle::TITLE, Card::PHRASE];
const FAILURE: &str = "soulfs could not load your identity and memory";
/// An error may quote a note.
const REASON_BYTES: usize = 2000;

pub(crate) fn answer(harness: &'static Harness, payload: &Payload, setup: Setup) -> HookAnswer {
    let recording = Recording::new(harness, payload, &setup);
    recording.attempt(|recorder| recorder.start(&recording.author, &conversations_folder(harness, payload)?));
    let notice = confinement_notice(harness, payload, &setup);
    recording.reported_in(identity(harness, payload, setup, harness.start.limit).telling(notice))
}

/// What is wrong with the policy itself is told with the identity.
fn confinement_notice(harness: &'static Harness, payload: &Payload, setup: &Setup) -> Option<String> {
    // The person has been told when the conversation itself began.
    if payload.is_of_subagent() {
        return None;
    }
    let home = absolute(setup.home.as_ref().ok()?).ok()?;
    let gate = open_gate(&home, &conversations_folder(harness, payload).ok()?, setup.gate.as_ref().ok()?).ok()?;
    Kernel::new(&home, &gate).notice_at_start(harness)
}

/// What a start has to say.
struct Opening {
    /// Nothing, if the conversation has it all already.
    for_model: Option<String>,
    /// A line each.
    for_person: Vec<String>,
}

/// `limit` is the longest text that the harness takes at this event.
pub(crate) fn identity(harness: &Harness, payload: &Payload, setup: Setup, limit: usize) -> HookAnswer {
    let opening = load(harness, payload, setup, limit).unwrap_or_else(|error| {
        let why = format!("error[{}]: {}", error.code(), error.message());
        let [why, hint] = [&why, error.hint()].map(|text| &text[..text.floor_char_boundary(REASON_BYTES)]);
        Opening {
            for_model: Some(format!(
                "{FAILURE}, so you do not have them. Tell the user before you do anything else.\n\n{why}\nhint: {hint}\n"
            )),
            for_person: vec![format!("soulfs could not load the identity: {why}\nhint: {hint}")],
        }
    });
    let reply = opening.for_model.map(|text| (harness.start.reply)(&payload.event, text));
    let message = Some(opening.for_person.join("\n")).filter(|message| !message.is_empty());
    reply.map_or(HookAnswer::Silence, HookAnswer::Reply).telling(message)
}

fn load(harness: &Harness, payload: &Payload, setup: Setup, limit: usize) -> Result<Opening> {
    let door = Door::open(&setup.home.clone()?, &setup.door)?;
    let syncer = door.syncer()?;
    // Read before the notes are, so that the next prompt tells of whatever comes in from now on.
    let receipt_mark = syncer.receipt_mark();
    if !payload.is_of_subagent() {
        syncer.request(Occasion::Start);
    }
    let mut conversation = Conversation::of(harness, payload, door.home())?;
    let earlier = conversation.briefing.take();
    if !payload.is_of_subagent() {
        // If this start fails, the model is told that it has no identity, and the next must give a whole one.
        conversation.forget();
    }
    let project = conversation.project()?;
    let renaming = project.as_ref().and_then(|project| bring_notes_along(&door, project).transpose());
    let request = conversation.request(setup.identity.clone()?, project.as_ref())?;
    let mut for_person = if payload.is_of_subagent() { Vec::new() } else { take_in_changes(&door, project.as_ref()) };
    let mut identity = load_for(harness, payload, &door, &request, setup.gate.clone()?)?;
    let loaded_by_harness = leave_out_repeats(&mut identity, &conversation.folder);
    let card = door.card_of(&identity)?;
    let mut briefing = conversation.briefed_on(&identity, &card.digest);
    briefing.loaded.extend(loaded_by_harness);
    briefing.receipt_mark = receipt_mark;

    let earlier = earlier.filter(|_| !payload.is_fresh_start());
    let update = earlier.as_ref().and_then(|earlier| update(harness, payload, &door, &identity, earlier));
    let for_model = match (update, &earlier) {
        (Some(Update::None), Some(earlier)) => {
            briefing.updates = earlier.updates;
            None
        }
        (Some(Update::Changes(text)), Some(earlier)) => {
            briefing.updates = earlier.updates + 1;
            Some(text)
        }
        _ => Some(whole(harness, &door, &identity, &card, limit)?),
    };
    if !payload.is_of_subagent() {
        briefing.recalled = earlier.map(|earlier| earlier.recalled).unwrap_or_default();
        conversation.keep(&briefing);
        let recalls = ProjectChoices::read(door.home())?.recalls_in(project.as_ref());
        if recalls && is_index_behind(&door, &briefing.soul) {
            index_in_background(&setup);
        }
        for_person.push(greeting(harness, &identity, &card));
    }
    for_person.extend(held_notice(&identity).map(|notice| format!("{notice} See `soulfs held`.")));
    for_person.extend(conflict_notice(&identity).map(|notice| format!("{notice} See `soulfs conflicts`.")));
    for_person.extend(syncer.lasting_troubles().iter().map(|trouble| format!("soulfs: {trouble}")));
    for_person.extend(identity.offline_age.map(|age| format!("soulfs is {}.", offline_notice(age))));
    if let Some((project, Ok(Renaming::LeftBehind(_)))) = project.as_ref().zip(renaming.as_ref()) {
        project.note_name(&door);
    }
    let told = |error: Error| format!("soulfs {}; {}", error.message(), error.hint());
    for_person.extend(renaming.map(|renaming| renaming.map_or_else(told, |renaming| renaming.to_string())));
    Ok(Opening { for_model, for_person })
}

/// Takes in what has changed in the harnesses' own files, and gives what the person should know of that.
fn take_in_changes(door: &Door, project: Option<&KnownProject>) -> Vec<String> {
    match catch_up(door, project) {
        Ok(intake) => intake.notices.iter().map(|notice| format!("soulfs: {notice}")).collect(),
        Err(error) => vec![format!(
            "soulfs could not take in a harness's changed instructions: {}; {}",
            error.message(),
            error.hint()
        )],
    }
}

/// The identity, without the notes that the policy denies to this harness in this project.
pub(crate) fn load_for(
    harness: &Harness,
    payload: &Payload,
    door: &Door,
    request: &IdentityRequest,
    mut options: GateOptions,
) -> Result<Identity> {
    let mut identity = door.vault().load_identity(request)?;
    options.soul = Some(identity.note.vault().clone());
    let cwd = payload.cwd()?;
    let gate = open_gate(door.home(), &project_left(harness, payload, &cwd).unwrap_or(cwd), &options)?;
    identity.leave_out(|id| gate.denies_note(id, "", harness.name));
    Ok(identity)
}

/// The one line that tells the person what has loaded.
fn greeting(harness: &Harness, identity: &Identity, card: &Card) -> String {
    let project =
        identity.project.as_ref().map_or_else(|| "no project".to_owned(), |it| format!("project {}", it.readable()));
    let preset = identity.preset.as_ref().map(|preset| format!(", preset {preset}")).unwrap_or_default();
    let size = if card.bytes > harness.start.limit { "; it is large, see `soulfs status`" } else { "" };
    format!("soulfs: loaded soul {}{preset}, {project}{size}", identity.note.vault())
}

fn held_notice(identity: &Identity) -> Option<String> {
    (!identity.held.is_empty()).then(|| format!("Edited outside soulfs and held: {}.", identity.held.join(", ")))
}

fn conflict_notice(identity: &Identity) -> Option<String> {
    const SHOWN: usize = 5;
    let (shown, others) = identity.conflicts.split_at(identity.conflicts.len().min(SHOWN));
    let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
    (!shown.is_empty()).then(|| format!("Changed on two machines at once: {}{more}.", shown.join(", ")))
}

/// The bundle if the harness would pass it on intact, and otherwise the card.
fn whole(harness: &Harness, door: &Door, identity: &Identity, card: &Card, limit: usize) -> Result<String> {
    // Only the card says that a copy is old. UTF-8 takes at most three bytes for one unit of any limit.
    if identity.offline_age.is_none() && card.bytes <= 3 * limit {
        let mut text = door.bundle_of(identity)?.text;
        text.extend(held_notice(identity).map(|notice| format!("\n{notice} Tell the user to run `soulfs held`.\n")));
        text.extend(
            conflict_notice(identity).map(|notice| format!("\n{notice} Tell the user to run `soulfs conflicts`.\n")),
        );
        if card.text.ends_with(Card::SYNC_FAILS) {
            text += Card::SYNC_FAILS;
        }
        if let Some(text) = for_model(harness, text, limit) {
            return Ok(text);
        }
    }
    Ok(for_model(harness, card.text.clone(), limit).unwrap_or_else(|| card.text.clone()))
}

/// What a conversation lacks that has an earlier bundle.
enum Update {
    None,
    Changes(String),
}

/// `None` if the conversation needs the whole identity after all.
fn update(
    harness: &Harness,
    payload: &Payload,
    door: &Door,
    identity: &Identity,
    earlier: &Briefing,
) -> Option<Update> {
    let is_plain = identity.offline_age.is_none() && identity.held.is_empty() && !payload.is_of_subagent();
    if !is_plain || earlier.soul != *identity.note.vault() || !(harness.start.still_has)(payload, &PHRASES) {
        return None;
    }
    changes_since(harness, door, identity, earlier)
}

/// What a sync has brought into the identity since the conversation was given it, and its briefing once it is told.
pub(crate) fn news(
    harness: &Harness,
    payload: &Payload,
    (door, setup): (&Door, &Setup),
    conversation: &Conversation,
    earlier: &Briefing,
) -> Result<(Option<String>, Briefing)> {
    let receipt_mark = door.syncer()?.receipt_mark();
    let mut request = conversation.request(setup.identity.clone()?, conversation.project()?.as_ref())?;
    (request.soul, request.preset) = (Some(earlier.soul.clone()), earlier.preset.clone());
    let mut identity = load_for(harness, payload, door, &request, setup.gate.clone()?)?;
    let loaded_by_harness = leave_out_repeats(&mut identity, &conversation.folder);
    let card = door.card_of(&identity)?;
    let text = match changes_since(harness, door, &identity, earlier) {
        Some(Update::None) => None,
        Some(Update::Changes(text)) => Some(text),
        None => Some(whole(harness, door, &identity, &card, harness.start.later_limit)?),
    };
    let mut briefing = conversation.briefed_on(&identity, &card.digest);
    briefing.loaded.extend(loaded_by_harness);
    (briefing.updates, briefing.recalled) = (earlier.updates + u32::from(text.is_some()), earlier.recalled.clone());
    Ok((text, Briefing { receipt_mark, ..briefing }))
}

/// `None` if the changes cannot be told, or would not fit.
fn changes_since(harness: &Harness, door: &Door, identity: &Identity, earlier: &Briefing) -> Option<Update> {
    let (older, newer) = (door.saved_bundle(&earlier.soul, &earlier.digest)?, door.bundle_of(identity).ok()?);
    let changes = changes_between(&older, &newer.text);
    if changes.is_empty() {
        return Some(Update::None);
    }
    // The number keeps a harness from taking the text for one that it has had.
    let text = format!(
        "Update {} to your identity and memory, since you were last given them. Lines with + are new, and lines with - \
         no longer hold. All else stands.\n{changes}",
        earlier.updates + 1
    );
    for_model(harness, text, harness.start.later_limit).map(Update::Changes)
}

/// `None` if the harness would cut the text, or change it so that the model could not tell what it was.
fn for_model(harness: &Harness, text: String, limit: usize) -> Option<String> {
    (harness.start.prepare)(text).filter(|text| (harness.start.length)(text) <= limit)
}
