//! A server as a peer: the messages by which a machine reads a vault's history, and adds to it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vfs::Result;

use super::{BatchLabel, NoteWrite, RedactionNotice};
use crate::json::optional_bytes;
use crate::remote::{Delivery, Message};
use crate::storage::{Snapshot, Verb};
use crate::{Capability, Revision, Vault, VaultName};

/// An answer ends once it has this many changes,
const PAGE_CHANGES: usize = 10_000;
/// or this many bytes of notes.
const PAGE_BYTES: usize = 8 << 20;

/// The vaults that can be synced, and what has been redacted.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DescribeReplicas {}

/// What a server has to sync.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Replicas {
    /// Each vault that the token may read, with the cursor of its newest batch.
    pub heads: Vec<(VaultName, String)>,
    /// The vaults that it may write; null for all.
    pub writable: Option<Vec<String>>,
    /// Each redaction that a client must repeat.
    pub redactions: Vec<RedactionNotice>,
}

impl Message for DescribeReplicas {
    type Answer = Replicas;
    const ROUTE: &'static str = "sync/heads";
    const DELIVERY: Delivery = Delivery::Fresh;
}

/// The batches after a cursor, as sync needs them; ask again until there are none.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReadLog {
    /// The vault.
    pub vault: VaultName,
    /// The cursor of the last batch already seen; from the start if left out.
    pub after: Option<String>,
}

/// A few batches.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LogPage {
    /// Oldest first. Null if the vault has no batch with that cursor, as after a restore from a backup.
    pub batches: Option<Vec<LoggedBatch>>,
}

/// A batch without its notes' bytes.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LoggedBatch {
    /// Its number.
    pub seq: u64,
    /// Who made it.
    pub label: BatchLabel,
    /// What it did.
    pub changes: Vec<LoggedChange>,
}

/// What a batch did to one path.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LoggedChange {
    /// The path.
    pub path: String,
    /// What it left there; null for a deletion.
    pub revision: Option<Revision>,
    /// The path that the note had, if it was moved here.
    pub moved_from: Option<String>,
    /// `append` or `edit`, if it was one.
    pub verb: Option<String>,
}

impl LoggedBatch {
    /// The cursor that stands for this batch.
    pub fn cursor(&self) -> String {
        format!("{}:{}", self.seq, self.label.name.batch_id)
    }
}

impl Message for ReadLog {
    type Answer = LogPage;
    const ROUTE: &'static str = "sync/log";
    const DELIVERY: Delivery = Delivery::Fresh;
}

/// Which revisions to read.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
#[schemars(example = serde_json::json!({ "vault": "ada", "versions": [[1, "MEMORY.md"]] }))]
pub struct VersionsBody {
    /// The vault.
    pub vault: VaultName,
    /// For each, the number of the batch that stored it, and its path.
    pub versions: Vec<(u32, String)>,
}

/// The bytes of some revisions; ask again for those that did not fit.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReadVersions {
    /// Which.
    pub body: VersionsBody,
}

/// The first of the revisions that were asked for.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Versions {
    /// In the order asked for.
    pub versions: Vec<SentBytes>,
}

/// A note's bytes, or none.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SentBytes(
    #[serde(with = "optional_bytes")]
    #[schemars(with = "Option<crate::json::Bytes>")]
    pub Option<Vec<u8>>,
);

impl Message for ReadVersions {
    type Answer = Versions;
    const ROUTE: &'static str = "sync/versions";
    const DELIVERY: Delivery = Delivery::Repeatable;
}

/// Batches that were made on another machine.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
#[schemars(example = serde_json::json!({ "vault": "ada", "after": "", "batches": [] }))]
pub struct PushBody {
    /// The vault, which is made if need be.
    pub vault: VaultName,
    /// The cursor of the batch that must still be its newest; empty for none.
    pub after: String,
    /// Oldest first.
    pub batches: Vec<SentBatch>,
}

/// A batch with its notes' bytes.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SentBatch {
    /// Who made it.
    pub label: BatchLabel,
    changes: Vec<SentChange>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct SentChange {
    path: String,
    bytes: SentBytes,
    moved_from: Option<String>,
    verb: Option<String>,
}

impl SentBatch {
    /// The batch that makes `writes`.
    pub fn new(label: BatchLabel, writes: Vec<NoteWrite>) -> Self {
        let sent = |NoteWrite { path, bytes, moved_from, verb }| SentChange {
            path,
            bytes: SentBytes(bytes),
            moved_from,
            verb: verb.map(|verb| verb.as_str().to_owned()),
        };
        Self { label, changes: writes.into_iter().map(sent).collect() }
    }

    fn split(self) -> (BatchLabel, Vec<NoteWrite>) {
        let write = |SentChange { path, bytes, moved_from, verb }| NoteWrite {
            path,
            bytes: bytes.0,
            moved_from,
            verb: verb.as_deref().and_then(Verb::named),
        };
        (self.label, self.changes.into_iter().map(write).collect())
    }
}

/// Add batches to a vault, unless another writer has come first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PushBatches {
    /// The batches.
    pub body: PushBody,
}

/// How a push has ended.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Pushed {
    /// The cursor of the last batch; null if another writer came first, and nothing was added.
    pub head: Option<String>,
}

impl Message for PushBatches {
    type Answer = Pushed;
    const ROUTE: &'static str = "sync/batches";
    const DELIVERY: Delivery = Delivery::Repeatable;
}

/// Repeat a redaction that another machine has made.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RepeatRedaction {
    /// Its notice.
    pub body: RedactionNotice,
}

impl Message for RepeatRedaction {
    type Answer = crate::bodies::Done;
    const ROUTE: &'static str = "sync/redactions";
    const DELIVERY: Delivery = Delivery::Repeatable;
}

/// The cursor of batch `seq`; empty if there is none.
pub fn cursor_at(snapshot: &dyn Snapshot, vault: &VaultName, seq: u64) -> Result<String> {
    let batch = snapshot.batch_outline(vault, seq, 1)?;
    Ok(batch.map(|(batch, _)| format!("{seq}:{}", batch.origin.batch_id)).unwrap_or_default())
}

/// The number of the batch that `cursor` stands for, if `vault` still has it. The empty cursor is 0.
pub fn seq_of(snapshot: &dyn Snapshot, vault: &VaultName, cursor: &str) -> Result<Option<u64>> {
    let seq: u32 = cursor.split_once(':').and_then(|(seq, _)| seq.parse().ok()).unwrap_or(0);
    Ok((cursor_at(snapshot, vault, seq.into())? == cursor).then_some(seq.into()))
}

fn head_of(snapshot: &dyn Snapshot, vault: &VaultName) -> Result<String> {
    cursor_at(snapshot, vault, snapshot.cursors(vault)?.last)
}

impl Vault {
    /// Each vault, with the cursor of its newest batch.
    pub fn heads(&self) -> Result<Vec<(VaultName, String)>> {
        self.capabilities().require(Capability::DurableHistory)?;
        let vaults = self.vaults()?;
        vaults.iter().for_each(|vault| self.look_at_attached(vault));
        let snapshot = self.storage.snapshot()?;
        vaults.into_iter().map(|vault| head_of(&*snapshot, &vault).map(|head| (vault, head))).collect()
    }

    /// Performs [`ReadLog`].
    pub fn read_log(&self, ReadLog { vault, after }: &ReadLog) -> Result<LogPage> {
        let snapshot = self.snapshot_of(vault)?;
        let Some(mut seq) = seq_of(&*snapshot, vault, after.as_deref().unwrap_or_default())? else {
            return Ok(LogPage { batches: None });
        };
        let (mut batches, mut size) = (Vec::new(), 0);
        while size < PAGE_CHANGES
            && let Some(batch) = snapshot.batch(vault, seq + 1)?
        {
            seq += 1;
            size += 10 + batch.changes.len();
            let logged = |change: crate::storage::StoredChange| LoggedChange {
                path: change.path,
                revision: change.revision,
                moved_from: change.moved_from,
                verb: change.verb.map(|verb| verb.as_str().to_owned()),
            };
            let label = BatchLabel::of(&batch.origin, &*snapshot, vault)?;
            batches.push(LoggedBatch { seq, label, changes: batch.changes.into_iter().map(logged).collect() });
        }
        Ok(LogPage { batches: Some(batches) })
    }

    /// Performs [`ReadVersions`].
    pub fn read_versions(&self, VersionsBody { vault, versions: wanted }: &VersionsBody) -> Result<Versions> {
        let (snapshot, mut versions, mut size) = (self.snapshot_of(vault)?, Vec::new(), 0);
        for (seq, path) in wanted.iter().take(PAGE_CHANGES) {
            vault.note(path)?;
            let stored = snapshot.versions(vault, path, u64::from(*seq) + 1, 1)?.pop();
            let stored = stored.filter(|version| version.change.revision.is_some());
            let bytes = stored.map(|version| snapshot.read_version(vault, path, version.seq)).transpose()?;
            size += bytes.as_ref().map_or(0, Vec::len);
            versions.push(SentBytes(bytes));
            if size >= PAGE_BYTES {
                break;
            }
        }
        Ok(Versions { versions })
    }

    /// Performs [`PushBatches`], for a client with this `token`.
    pub fn take_push(&self, PushBody { vault, after, batches }: PushBody, token: Option<&str>) -> Result<Pushed> {
        let batches: Vec<_> = batches.into_iter().map(SentBatch::split).collect();
        let paths = || batches.iter().flat_map(|(_, writes)| writes).map(|write| write.path.as_str());
        paths().try_for_each(|path| vault.note(path).map(drop))?;
        let mut replica = self.replica(&vault)?;
        replica.adopt_edits(paths())?;
        if head_of(&*self.snapshot_of(&vault)?, &vault)? != after {
            return Ok(Pushed { head: None });
        }
        for (label, writes) in batches {
            replica.apply(&BatchLabel { token: token.map(str::to_owned), ..label }, &writes)?;
        }
        Ok(Pushed { head: Some(head_of(&*self.snapshot_of(&vault)?, &vault)?) })
    }
}
