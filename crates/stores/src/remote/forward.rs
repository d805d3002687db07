//! The calls that go to the server as they were sent.

use serde_json::Value;
use soulfs_vault::storage::Transport;
use soulfs_vault::wire::{Wire, batch_body, request_body};
use soulfs_vault::{
    Change, Confirmation, Event, Held, HistoryEntry, Identity, IdentityRequest, Note, NoteId, Outline, Receipt,
    Request, Reversal, RevisionPrefix, Sides, UndoTarget, VaultName,
};
use soulfs_vfs::Result;

use super::http::target;
use super::server::Server;

impl Server {
    /// One field of an answer that is never cached.
    fn field<T: Wire>(&self, target: &str, key: &str) -> Result<T> {
        self.ask(target, None, |answer| T::from_wire(&answer[key])).map(|(value, _)| value)
    }
}

fn revision_target(route: &str, id: &NoteId, revision: &RevisionPrefix, shown: Option<Confirmation>) -> String {
    let (id, revision, shown) = (id.to_string(), revision.to_string(), shown.map(|it| it.to_string()));
    target(route, &[("id", Some(&id)), ("rev", Some(&revision)), ("confirm", shown.as_deref())])
}

fn undo_target(vault: &VaultName, which: &UndoTarget, shown: Option<Confirmation>) -> String {
    let shown = shown.map(|it| it.to_string());
    let (vault, confirm) = (("vault", Some(vault.as_str())), ("confirm", shown.as_deref()));
    match which {
        UndoTarget::Request(id) => target("undo", &[vault, ("request", Some(id)), confirm]),
        UndoTarget::Actor { name, since } => {
            target("undo", &[vault, ("by", Some(name)), ("since", since.to_wire().as_str()), confirm])
        }
        _ => target("undo", &[vault, confirm]),
    }
}

impl Transport for Server {
    fn write_batch(&self, request: &Request, changes: &[Change]) -> Result<Receipt> {
        self.write("batches", request, batch_body(request, changes))
    }

    fn rehearse_batch(&self, request: &Request, changes: &[Change]) -> Result<()> {
        self.ask("rehearsals", Some(&batch_body(request, changes)), |_| Some(())).map(drop)
    }

    fn restore(
        &self,
        request: &Request,
        id: &NoteId,
        revision: &RevisionPrefix,
        shown: Option<Confirmation>,
    ) -> Result<Receipt> {
        self.write(&revision_target("restore", id, revision, shown), request, request_body(request))
    }

    fn preview_restore(&self, id: &NoteId, revision: &RevisionPrefix) -> Result<Vec<Reversal>> {
        self.field(&revision_target("restore", id, revision, None), "reversals")
    }

    fn undo(
        &self,
        request: &Request,
        vault: &VaultName,
        target: &UndoTarget,
        shown: Option<Confirmation>,
    ) -> Result<Receipt> {
        self.write(&undo_target(vault, target, shown), request, request_body(request))
    }

    fn preview_undo(&self, vault: &VaultName, target: &UndoTarget) -> Result<Vec<Reversal>> {
        self.field(&undo_target(vault, target, None), "reversals")
    }

    fn load_identity(&self, request: &IdentityRequest) -> Result<Identity> {
        let (harness, preset) = (("harness", request.harness.as_deref()), ("preset", request.preset.as_deref()));
        let of =
            |soul: Option<&VaultName>| target("identity", &[("soul", soul.map(VaultName::as_str)), harness, preset]);
        let (mut identity, age) = self.read(&of(request.soul.as_ref()), Identity::from_wire)?;
        // A card's command names the soul in full, and must work offline too.
        if let (Some(cache), None) = (&self.cache, age)
            && request.soul.as_ref() != Some(identity.note.vault())
        {
            cache.keep(&of(Some(identity.note.vault())), &identity.to_wire());
        }
        identity.offline_age = age;
        Ok(identity)
    }

    fn history(&self, id: &NoteId) -> Result<Vec<HistoryEntry>> {
        self.field(&target("history", &[("id", Some(&id.to_string()))]), "entries")
    }

    fn read_revision(&self, id: &NoteId, revision: &RevisionPrefix) -> Result<Note> {
        let read = |answer: &Value| Note::from_wire(answer).filter(|it| it.id == *id && revision.matches(&it.revision));
        self.ask(&revision_target("note", id, revision, None), None, read).map(|(note, _)| note)
    }

    fn held(&self, vault: &VaultName) -> Result<Vec<Held>> {
        self.field(&target("held", &[("vault", Some(vault.as_str()))]), "held")
    }

    fn events(&self, vault: &VaultName, since: u64) -> Result<Vec<Event>> {
        let target = target("events", &[("vault", Some(vault.as_str())), ("since", Some(&since.to_string()))]);
        let has_no_gap =
            |events: &Vec<Event>| events.iter().zip(1..).all(|(it, nth)| it.seq.checked_sub(nth) == Some(since));
        self.ask(&target, None, |answer| Wire::from_wire(&answer["events"]).filter(has_no_gap))
            .map(|(events, _)| events)
    }

    fn timeline(&self, vault: &VaultName, before: u64, limit: usize) -> Result<Vec<Outline>> {
        let (before, limit) = (before.to_string(), limit.to_string());
        let query = [("vault", Some(vault.as_str())), ("before", Some(&before)), ("count", Some(&limit))];
        self.field(&target("timeline", &query), "batches")
    }

    fn sides(&self, id: &NoteId, seq: u64) -> Result<Sides> {
        let target = target("change", &[("id", Some(&id.to_string())), ("seq", Some(&seq.to_string()))]);
        self.ask(&target, None, Sides::from_wire).map(|(sides, _)| sides)
    }
}
