//! The start of a conversation: the whole bundle if the harness would pass it on intact, and otherwise the card.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::{Value, json};
use soulfs_door::{Door, Result, offline_notice, open_gate};

use super::payload::Payload;
use super::{Setup, project_left};
use crate::Harness;

/// Gemini CLI escapes these two, and only these, in what a hook hands over.
const ESCAPES: &str = "In what follows, &lt; and &gt; stand for the less-than and greater-than signs.\n\n";
/// An error may quote a note.
const REASON_BYTES: usize = 2000;

pub(super) fn reply(harness: Harness, event: &str, payload: &Payload, setup: Setup) -> Option<Value> {
    let (context, warning) = load(harness, payload, setup).unwrap_or_else(|error| {
        let why = format!("error[{}]: {}", error.code(), error.message());
        let [why, hint] = [&why, error.hint()].map(|text| &text[..text.floor_char_boundary(REASON_BYTES)]);
        let context = format!(
            "soulfs could not load your identity and memory, so you do not have them. Tell the user before you do \
             anything else.\n\n{why}\nhint: {hint}\n"
        );
        (context, Some(format!("soulfs could not load the identity: {why}\nhint: {hint}")))
    });
    let is_resumed = harness == Harness::Codex && payload.source == "resume" && warning.is_none();
    if is_resumed && payload.transcript_path.as_deref().is_some_and(|file| is_still_there(file, &context)) {
        return None;
    }
    let mut reply = json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": context } });
    if let Some(warning) = warning {
        reply["systemMessage"] = json!(warning);
    }
    Some(reply)
}

/// What to tell the model, and what to tell the person.
fn load(harness: Harness, payload: &Payload, setup: Setup) -> Result<(String, Option<String>)> {
    let (door, mut request) = (Door::open(&setup.home?, &setup.door)?, setup.identity?);
    request.harness = Some(harness.name().to_owned());
    let mut identity = door.vault().load_identity(&request)?;
    let cwd = payload.cwd()?;
    let gate = open_gate(door.home(), &project_left(harness, payload, &cwd).unwrap_or(cwd), &setup.gate?)?;
    identity.leave_out(|id| gate.denies_note(id, "", harness.name()));
    let (card, offline) = (door.card_of(&identity)?, identity.offline_age);
    // Only the card says that a copy is old. UTF-8 takes at most three bytes for one unit of any limit.
    if offline.is_none() && card.bytes <= 3 * limit(harness) {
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

/// The longest text that is known to arrive whole: UTF-16 units for Claude Code, and bytes for the others.
fn limit(harness: Harness) -> usize {
    match harness {
        Harness::ClaudeCode | Harness::Codex => 10_000,
        Harness::GeminiCli | Harness::Pi => 200_000,
    }
}

/// `None` if the harness would cut the text, or change it so that the model could not tell what it was.
fn for_model(harness: Harness, mut text: String) -> Option<String> {
    if harness == Harness::GeminiCli && text.contains(['<', '>']) {
        if text.contains("&lt;") || text.contains("&gt;") {
            return None;
        }
        text.insert_str(0, ESCAPES);
    }
    let length = if harness == Harness::ClaudeCode { text.encode_utf16().count() } else { text.len() };
    (length <= limit(harness)).then_some(text)
}

/// Codex keeps the earlier copy when it resumes, and would add one each time. In any doubt this says no: a copy too
/// many costs little, and one too few loses the identity.
fn is_still_there(transcript: &Path, context: &str) -> bool {
    let Some(file) = transcript.is_file().then(|| File::open(transcript).ok()).flatten() else { return false };
    let same = json!(context).to_string();
    let may_replace = ["# The identity of ", "our identity and memory", "\"compacted\"", "rolled_back"];
    let after = |is_there: bool, line: std::io::Result<String>| {
        let line = line.ok()?;
        Some(
            line.contains(&same) && line.contains("\"developer\"")
                || is_there && !may_replace.iter().any(|it| line.contains(it)),
        )
    };
    BufReader::new(file).lines().try_fold(false, after).unwrap_or(false)
}
