//! `redact`: erasing a text or a note from all that soulfs keeps.

use serde_json::json;
use soulfs_door::operations::{Redact, RedactBody, Redaction};
use soulfs_door::sync::{PeerKind, SyncOptions};
use soulfs_door::{Error, ErrorCode, MARKER, Result, decode_text, limits};

use crate::args::upkeep::RedactArgs;
use crate::confirm::{can_ask, confirm};
use crate::context::Context;
use crate::input::read_stdin;
use crate::output::{self, lines, one_line};

const ALWAYS_OUT_OF_REACH: &str = "backups, exports and clones, your harnesses' transcripts, and the logs and project \
                                   histories of other machines";

pub(super) fn run(context: &Context, RedactArgs { id, agreement }: RedactArgs) -> Result<()> {
    let mut body = RedactBody { actor: Some(context.person()), dry_run: true, ..RedactBody::default() };
    match id {
        Some(id) if id.starts_with("soul:") => body.id = Some(id.parse()?),
        // It may be the secret itself, so it is not repeated.
        Some(_) => {
            let hint = "give the text on standard input, where your shell's history does not keep it";
            return Err(Error::new(ErrorCode::InvalidNoteId, "the argument is no note's id", hint));
        }
        None => {
            let input = read_stdin(limits::NOTE_BYTES, || limits::note_too_large("the text"))?;
            body.text = Some(decode_text(&input)?.into_owned());
        }
    }
    let is_asked = !agreement.yes && !agreement.dry_run && can_ask();
    if is_asked {
        let found = context.run(Redact { body: body.clone() })?;
        if !is_empty(&found) {
            output::tell(&listed("It occurs in:", &found.places));
            confirm("Erase it for good?", false)?;
        }
    }
    let mut found = context.run(Redact { body: RedactBody { dry_run: agreement.dry_run, ..body } })?;
    let door = context.door()?;
    if !agreement.dry_run && !door.syncer()?.peers().is_empty() {
        let failure = super::sync::failure_of(&door.sync(SyncOptions::default())?);
        found.unreached.extend(failure.map(|error| format!("until the next sync that works, {}", error.message())));
        let syncer = door.syncer()?;
        for peer in syncer.peers() {
            if peer.kind == PeerKind::Git {
                found
                    .unreached
                    .push(format!("{}: its other branches, and what it keeps of replaced commits", peer.place));
            } else if syncer.state_of(peer)?.has_refused_a_redaction {
                found.unreached.push(format!("{}: the token may not redact there, so ask its owner to", peer.place));
            }
        }
    }
    let as_json = || {
        let unreached = [&found.unreached[..], &[ALWAYS_OUT_OF_REACH.to_owned()]].concat();
        json!({ "erased": !agreement.dry_run && !is_empty(&found), "places": found.places, "unreached": unreached })
    };
    context.out.result(as_json, || describe(&found, agreement.dry_run, is_asked))
}

fn is_empty(found: &Redaction) -> bool {
    found.places.is_empty() && !found.is_unfinished
}

fn listed(title: &str, places: &[String]) -> String {
    if places.is_empty() {
        String::new()
    } else {
        format!("{title}\n{}", lines(places, |place| format!("  {}", one_line(place))))
    }
}

fn describe(found: &Redaction, dry_run: bool, has_shown_places: bool) -> String {
    let mut text = if has_shown_places { String::new() } else { listed("It occurs in:", &found.places) };
    text += &match (is_empty(found), dry_run) {
        (true, _) => "It occurs nowhere in what soulfs can erase, so nothing was changed.\n".to_owned(),
        (false, true) => "Nothing was changed.\n".to_owned(),
        (false, false) => format!("Erased. {MARKER} stands in its place.\n"),
    };
    let unreached = [&found.unreached[..], &[ALWAYS_OUT_OF_REACH.to_owned()]].concat();
    text + &listed("Out of soulfs's reach:", &unreached) + "If it is a credential, revoke it too."
}
