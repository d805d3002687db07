//! Redaction: erasing a text, or every revision of a note, from all that a home keeps.
//!
//! Each place is first looked through, then erased, then looked through again. Every step can be repeated, so a killed run
//! is finished by the same command.
//!
//! The places:
//!
//! | Where | What happens |
//! |---|---|
//! | Notes, their names and history, messages and labels, in the current store and in retired ones | Rewritten. Every batch keeps its number and its id, so `history`, `undo` and migration go on. Git's commits get new ids |
//! | Held and displaced files, attachments that are text, the gate's log and questions, scripts' receipts, and project history | Rewritten |
//! | Bundles, caches and the search index | Deleted, and made again when they are needed |
//! | What a repair set aside in `damaged/` | Deleted whole, since it cannot be searched |
//! | Synced remotes, folders and machines | Erased at once, or at their next sync |
//! | Through a server | Erased there and here, with a token that has `--all`. Each other client drops its copies when it next reaches the server |
//!
//! A note's revisions go under every id that it has had, in any vault. A text that is part of a project's name is
//! refused, since that memory would no longer load.

mod files;
mod stores;
mod target;

use soulfs_changes::traces_in_histories;
use soulfs_home::{Home, redactions};
use soulfs_operations::{Redact, RedactBody, Redaction};
use soulfs_vault::replica::RedactionNotice;
use soulfs_vault::storage::Wait;
use soulfs_vault::{Erasure, Request};
use soulfs_vfs::{Error, ErrorCode, Result};

use self::stores::KeptStore;
use self::target::erasure_of;
use crate::unfinished::{Unfinished, lock_record};

/// How often to start again when the text keeps being written meanwhile.
const ROUNDS: usize = 5;

/// One redaction of one home.
struct Redacting<'a> {
    home: &'a Home,
    request: &'a Request,
    erasure: Erasure,
    /// The retired stores, and then the current one unless it is a server's.
    stores: Vec<KeptStore>,
}

/// Finds what `body` names and, unless that is a dry run, erases it. With a `notice`, it repeats another machine's.
pub fn redact(
    home: &Home,
    request: &Request,
    body: &RedactBody,
    notice: Option<&RedactionNotice>,
) -> Result<Redaction> {
    let _alone = lock_record(home.dir(), Wait::Fully)?;
    // A sync that was under way could bring the text back.
    let syncer = home.syncer()?;
    let remotes = syncer.peers().iter().filter(|peer| !peer.is_folder() && !body.dry_run);
    let _no_sync = remotes.map(|peer| syncer.lock(peer)).collect::<Result<Vec<_>>>()?;
    let (stores, out_of_reach) = KeptStore::all_of(home)?;
    let retired: Vec<_> = stores.iter().filter(|store| store.is_retired).map(|store| &store.vault).collect();
    let redacting = Redacting { home, request, erasure: erasure_of(body, home, &retired)?, stores };
    let unfinished = Unfinished::of(home.dir(), "redact");
    let mut found = redacting.look()?;
    found.is_unfinished = unfinished.is_set();
    found.unreached.extend(out_of_reach);
    let has_work_here = found.is_unfinished || !found.places.is_empty();
    if let Some(server) = home.vault().remote() {
        // Asked first, so that a token without full rights changes nothing here.
        let there = server.send(&Redact { body: RedactBody { dry_run: true, ..body.clone() } })?;
        found.places.extend(there.places.iter().map(|place| format!("on the server: {place}")));
        found.unreached.extend(there.unreached.iter().map(|place| format!("on the server: {place}")));
        found.is_unfinished |= there.is_unfinished;
    }
    if !body.dry_run {
        syncer.drop_mirrors()?;
        // First for this machine's own, so that the peers hear of it even if this is killed.
        if notice.is_none() {
            tell_peers(home, body, &redacting.erasure)?;
        }
    }
    if body.dry_run || (found.places.is_empty() && !found.is_unfinished) {
        return Ok(found);
    }
    unfinished.set()?;
    if has_work_here {
        redacting.erase(found.is_unfinished)?;
    }
    if let Some(server) = home.vault().remote() {
        server.send(&Redact { body: body.clone() })?;
    }
    home.note_erasure()?;
    unfinished.clear().map(|()| found)
}

/// Keeps a notice of the redaction, if any other machine may have to repeat it.
fn tell_peers(home: &Home, body: &RedactBody, erasure: &Erasure) -> Result<()> {
    let generation = home.generation()?;
    let may_have_peers = || Ok::<_, Error>(!generation.record.sync.is_empty() || !home.tokens()?.is_empty());
    if home.syncer()?.check_store().is_err() || !may_have_peers()? {
        return Ok(());
    }
    let notice = match &body.id {
        Some(id) => RedactionNotice::of_note(home.vault(), id)?,
        None => RedactionNotice::of_text(erasure)?,
    };
    redactions::add(home.dir(), &generation.store, &notice)
}

impl Redacting<'_> {
    fn look(&self) -> Result<Redaction> {
        let mut found = Redaction::default();
        for store in &self.stores {
            store.look(self, &mut found)?;
        }
        self.visit_histories(false, &mut found)?;
        files::visit_home(self, false, &mut found)?;
        Ok(found)
    }

    /// With `is_unfinished`, a store in which nothing shows any more is rewritten too, since its files may still hold bytes.
    fn erase(&self, is_unfinished: bool) -> Result<()> {
        for _ in 0..ROUNDS {
            // The current store's history comes last: until then, a repeat can still tell which revisions a note had.
            self.visit_histories(true, &mut Redaction::default())?;
            files::visit_home(self, true, &mut Redaction::default())?;
            match self.stores.iter().try_for_each(|store| store.erase(self, is_unfinished)) {
                Err(error) if error.code() == ErrorCode::RevisionConflict || error.code() == ErrorCode::Busy => {
                    continue;
                }
                erased => erased?,
            }
            soulfs_home::copies::drop_all(self.home.dir())?;
            if self.look()?.places.is_empty() {
                return Ok(());
            }
        }
        let message = "the text kept being written, or a store was in use, so it is not yet erased everywhere";
        Err(Error::new(ErrorCode::Busy, message, "stop the agents and editors that write it, and redact again"))
    }

    fn visit_histories(&self, erase: bool, found: &mut Redaction) -> Result<()> {
        for traces in traces_in_histories(self.home.dir(), &self.erasure, erase)? {
            if traces.versions + traces.records > 0 {
                let (versions, records) =
                    (counted(traces.versions, "saved version"), counted(traces.records, "command"));
                found
                    .places
                    .push(self.shown(format!("the history of {}: {versions}, {records}", traces.root.display())));
            }
            for file in &traces.files {
                let why = "a project's own file; change it, or its history will save the text again";
                found.unreached.push(self.shown(format!("{}: {why}", file.display())));
            }
        }
        Ok(())
    }

    /// `words` without the text, which may be part of a name in them.
    fn shown(&self, words: String) -> String {
        self.erasure.in_record(&words).into_owned()
    }
}

/// `1 revision`, `2 revisions`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
