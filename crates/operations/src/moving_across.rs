//! Moving a note to another vault. No batch spans two, so it is copied and then deleted, and a repeat finishes the work.

use std::collections::BTreeMap;

use soulfs_links::{AffectedLinks, Link, LinkKind, pointing_at};
use soulfs_vault::messages::{BatchBody, ReadNote, RehearseBatch, WriteBatch};
use soulfs_vault::{Change, Expect, Note, NoteId, Receipt, Request};
use soulfs_vfs::{ErrorCode, Result};

use crate::act::Act;
use crate::layer::Layer;
use crate::links::{ReadLinks, Shown};

impl Layer<'_> {
    /// Moves the note `from` to `to`, which is in another vault. Its history stays where it was.
    ///
    /// With `update_links`, its own links and those to it become `soul://` ids, the only links that lead out of a vault.
    pub fn mv_across(
        &self,
        request: &Request,
        (from, expect): (&NoteId, Expect),
        to: &NoteId,
        update_links: bool,
    ) -> Result<(Receipt, Shown<AffectedLinks>)> {
        let body = |change: Change| BatchBody::new(request, vec![change]);
        let note = self.run(ReadNote { id: from.clone(), rev: None })?;
        self.run(RehearseBatch { body: body(Change::delete(from.clone()).expecting(expect)) })?;
        let Shown { shown: found, unlisted } = self.run(ReadLinks { id: from.clone() })?;
        let leads_to_another = |link: &Link| link.target.as_ref().is_some_and(|target| target != from);
        let own = found.links.outgoing.into_iter().filter(|link| link.kind != LinkKind::Id && leads_to_another(link));
        let (mut own, mut incoming) = (Vec::from_iter(own), found.links.incoming);
        own.iter_mut().for_each(|link| link.source = to.clone());
        incoming.iter_mut().for_each(|link| link.target = Some(to.clone()));

        let mut links = AffectedLinks::default();
        let mended = update_links.then(|| pointing_at(&self.vault, &note, &own).ok()).flatten();
        if mended.is_some() { &mut links.updated } else { &mut links.dangling }.extend(own);
        let mut receipt = self.copy(request, to, mended.unwrap_or_else(|| note.bytes.clone()))?;
        let removal = self.run(WriteBatch { body: body(Change::delete(from.clone()).expecting(note.revision)) });
        let removal = removal.map_err(|error| error.about(format!("{to} is written, but {from} is still there")))?;
        receipt.changes.splice(..0, removal.changes);

        let mut by_note = BTreeMap::<_, Vec<_>>::new();
        incoming.into_iter().for_each(|link| by_note.entry(link.source.clone()).or_default().push(link));
        for (source, in_note) in by_note {
            let is_mended = update_links && self.mend(request, &source, &in_note).is_ok();
            if is_mended { &mut links.updated } else { &mut links.dangling }.extend(in_note);
        }
        Ok((receipt, Shown { shown: links, unlisted }))
    }

    /// Makes the note `to`, unless an interrupted move has.
    fn copy(&self, request: &Request, to: &NoteId, bytes: Vec<u8>) -> Result<Receipt> {
        let there = match self.run(ReadNote { id: to.clone(), rev: None }) {
            Err(error) if error.code() == ErrorCode::NoteNotFound => None,
            read => Some(read?),
        };
        let expect = there.filter(|note| note.bytes == bytes).map_or(Expect::Absent, |note| note.revision.into());
        self.run(WriteBatch { body: BatchBody::new(request, vec![Change::put(to.clone(), bytes).expecting(expect)]) })
    }

    fn mend(&self, request: &Request, source: &NoteId, links: &[Link]) -> Result<()> {
        self.caller.authorize(Act::Edit.on(source), &self.vault)?;
        let note: Note = self.run(ReadNote { id: source.clone(), rev: None })?;
        let changes =
            vec![Change::put(source.clone(), pointing_at(&self.vault, &note, links)?).expecting(note.revision)];
        self.authorize_unnamed(&changes)?;
        self.run(WriteBatch { body: BatchBody::new(&request.new_part("mend links to a moved note")?, changes) })
            .map(drop)
    }
}
