//! A soulfs server as a peer. Its line is the history of its own vault.

use std::cell::RefCell;
use std::sync::Arc;

use soulfs_vault::replica::{
    DescribeReplicas, LoggedBatch, PushBatches, PushBody, ReadLog, ReadVersions, RedactionNotice, RepeatRedaction,
    Replicas, SentBatch, VersionsBody,
};
use soulfs_vault::storage::{Remote, Verb};
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::peer::{Blob, Outgoing, PART_CHANGES, Peer, PeerBatch, PeerChange, PeerContent, PeerLog, refusal_of_name};

/// One request of a push ends at this many bytes of notes,
const REQUEST_BYTES: usize = 8 << 20;
/// or this many batches, since the server's other writers wait for it.
const REQUEST_BATCHES: usize = 200;

/// One server.
pub struct ServerPeer {
    server: Arc<dyn Remote>,
    replicas: RefCell<Replicas>,
}

impl ServerPeer {
    /// The server that is reached by `server`.
    pub fn new(server: Arc<dyn Remote>) -> Self {
        Self { server, replicas: RefCell::default() }
    }

    fn head_of(&self, vault: &VaultName) -> String {
        let replicas = self.replicas.borrow();
        replicas.heads.iter().find(|(name, _)| name == vault).map(|(_, head)| head.clone()).unwrap_or_default()
    }
}

fn garbled() -> Error {
    Error::new(ErrorCode::BackendUnavailable, "the server's answer does not fit its own history", "sync again")
}

fn batch_of(vault: &VaultName, LoggedBatch { seq, label, changes }: LoggedBatch) -> PeerBatch {
    let empty = Revision::of(b"");
    let change_of = |change: soulfs_vault::replica::LoggedChange| {
        let content = refusal_of_name(vault, &change.path).unwrap_or_else(|| match change.revision {
            None => PeerContent::Gone,
            revision => {
                let size = (revision == Some(empty)).then_some(0);
                PeerContent::Note(Blob { key: format!("{seq}:{}", change.path), size, revision })
            }
        });
        let verb = change.verb.as_deref().and_then(Verb::named);
        PeerChange { path: change.path, content, moved_from: change.moved_from, verb }
    };
    PeerBatch { label, changes: changes.into_iter().map(change_of).collect() }
}

impl Peer for ServerPeer {
    fn fetch(&self) -> Result<()> {
        self.replicas.replace(self.server.send(&DescribeReplicas {})?);
        Ok(())
    }

    fn vaults(&self) -> Result<Vec<VaultName>> {
        Ok(self.replicas.borrow().heads.iter().map(|(vault, _)| vault.clone()).collect())
    }

    fn may_write(&self, vault: &VaultName) -> bool {
        self.replicas.borrow().writable.as_ref().is_none_or(|names| names.iter().any(|name| name == vault.as_str()))
    }

    fn log(&self, vault: &VaultName, cursor: &str) -> Result<Option<PeerLog>> {
        let (mut log, head) = (PeerLog { batches: Vec::new(), head: cursor.to_owned() }, self.head_of(vault));
        if head.is_empty() && !cursor.is_empty() && !self.may_write(vault) {
            let message = format!("the server no longer shows {vault} to this token");
            return Err(Error::new(
                ErrorCode::Unauthorized,
                message,
                "get a token that may read it, or sync only the other vaults",
            ));
        }
        if head.is_empty() {
            return Ok(cursor.is_empty().then_some(log));
        }
        // A batch that has come since the fetch may follow a redaction that this machine has not heard of.
        while log.head != head {
            let after = Some(log.head.clone()).filter(|cursor| !cursor.is_empty());
            let page = self.server.send(&ReadLog { vault: vault.clone(), after })?;
            let Some(batches) = page.batches else { return Ok(None) };
            if batches.is_empty() {
                return Err(garbled());
            }
            for batch in batches {
                if log.head != head {
                    log.head = batch.cursor();
                    log.batches.push(batch_of(vault, batch));
                }
            }
        }
        Ok(Some(log))
    }

    fn read(&self, vault: &VaultName, blobs: &[&Blob]) -> Result<Vec<Vec<u8>>> {
        let mut all = Vec::new();
        while all.len() < blobs.len() {
            let wanted = &blobs[all.len()..blobs.len().min(all.len() + PART_CHANGES)];
            let version_of = |blob: &&Blob| {
                blob.key.split_once(':').and_then(|(seq, path)| Some((seq.parse().ok()?, path.to_owned())))
            };
            let versions = wanted.iter().map(version_of).collect::<Option<_>>().ok_or_else(garbled)?;
            let answer = self.server.send(&ReadVersions { body: VersionsBody { vault: vault.clone(), versions } })?;
            if answer.versions.is_empty() {
                return Err(garbled());
            }
            for (blob, bytes) in wanted.iter().zip(answer.versions) {
                all.push(bytes.0.filter(|bytes| blob.revision == Some(Revision::of(bytes))).ok_or_else(garbled)?);
            }
        }
        Ok(all)
    }

    fn push(
        &self,
        vault: &VaultName,
        head: &str,
        next: &mut dyn FnMut() -> Result<Option<Outgoing>>,
    ) -> Result<Option<String>> {
        let mut head = head.to_owned();
        loop {
            let (mut batches, mut size) = (Vec::new(), 0);
            while size < REQUEST_BYTES
                && batches.len() < REQUEST_BATCHES
                && let Some(Outgoing { label, writes }) = next()?
            {
                size += writes.iter().flat_map(|write| &write.bytes).map(Vec::len).sum::<usize>();
                batches.push(SentBatch::new(label, writes));
            }
            if batches.is_empty() {
                return Ok(Some(head));
            }
            let pushed =
                self.server.send(&PushBatches { body: PushBody { vault: vault.clone(), after: head, batches } })?;
            let Some(new_head) = pushed.head else { return Ok(None) };
            head = new_head;
        }
    }

    fn redactions(&self) -> Result<Vec<RedactionNotice>> {
        Ok(self.replicas.borrow().redactions.clone())
    }

    fn erase(&self, notice: &RedactionNotice) -> Result<bool> {
        self.server.send(&RepeatRedaction { body: notice.clone() }).map(|_| true)
    }
}
