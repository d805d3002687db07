//! The start of a conversation: the whole bundle if the harness would pass it on intact, and otherwise the card.

use soulfs_door::{Bundle, Card, Door, Result, absolute, offline_notice, open_gate};
use soulfs_harness::{Harness, Payload};

use crate::kernel::Kernel;
use crate::recording::{Recording, conversations_folder};
use crate::setup::{HookAnswer, Setup, project_left};

/// Each text that a start can hand over has one of these phrases.
const PHRASES: [&str; 3] = [Bundle::TITLE, Card::PHRASE, FAILURE];
const FAILURE: &str = "soulfs could not load your identity and memory";
/// An error may quote a note.
const REASON_BYTES: usize = 2000;

pub(crate) fn answer(harness: &'static Harness, payload: &Payload, setup: Setup) -> HookAnswer {
    let recording = Recording::new(harness, payload, &setup);
    recording.attempt(|recorder| recorder.start(&recording.author, &conversations_folder(harness, payload)?));
    let notice = confinement_notice(harness, payload, &setup);
    recording.reported_in(identity(harness, payload, setup).telling(notice))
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

fn identity(harness: &Harness, payload: &Payload, setup: Setup) -> HookAnswer {
    let (context, warning) = load(harness, payload, setup).unwrap_or_else(|error| {
        let why = format!("error[{}]: {}", error.code(), error.message());
        let [why, hint] = [&why, error.hint()].map(|text| &text[..text.floor_char_boundary(REASON_BYTES)]);
        let context = format!(
            "{FAILURE}, so you do not have them. Tell the user before you do anything else.\n\n{why}\nhint: {hint}\n"
        );
        (context, Some(format!("soulfs could not load the identity: {why}\nhint: {hint}")))
    });
    if warning.is_none() && (harness.start.still_has)(payload, &context, &PHRASES) {
        return HookAnswer::Silence;
    }
    HookAnswer::Reply((harness.start.reply)(&payload.event, context, warning))
}

/// What to tell the model, and what to tell the person.
fn load(harness: &Harness, payload: &Payload, setup: Setup) -> Result<(String, Option<String>)> {
    let (door, mut request) = (Door::open(&setup.home?, &setup.door)?, setup.identity?);
    request.harness = Some(harness.name.to_owned());
    let mut identity = door.vault().load_identity(&request)?;
    let cwd = payload.cwd()?;
    let gate = open_gate(door.home(), &project_left(harness, payload, &cwd).unwrap_or(cwd), &setup.gate?)?;
    identity.leave_out(|id| gate.denies_note(id, "", harness.name));
    let (card, offline) = (door.card_of(&identity)?, identity.offline_age);
    // Only the card says that a copy is old. UTF-8 takes at most three bytes for one unit of any limit.
    if offline.is_none() && card.bytes <= 3 * harness.start.limit {
        let (mut text, held) = (door.bundle_of(&identity)?.text, identity.held.join(", "));
        let warning = (!held.is_empty()).then(|| format!("Edited outside soulfs and held: {held}."));
        text.extend(warning.iter().map(|warning| format!("\n{warning} Tell the user to run `soulfs held`.\n")));
        if let Some(text) = for_model(harness, text) {
            return Ok((text, warning.map(|warning| format!("{warning} See `soulfs held`."))));
        }
    }
    let warning = offline.map(|age| format!("soulfs is {}.", offline_notice(age)));
    Ok((for_model(harness, card.text.clone()).unwrap_or(card.text), warning))
}

/// `None` if the harness would cut the text, or change it so that the model could not tell what it was.
fn for_model(harness: &Harness, text: String) -> Option<String> {
    (harness.start.prepare)(text).filter(|text| (harness.start.length)(text) <= harness.start.limit)
}
