//! Some machines, and the peer between them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, from_value, json};
use soulfs_stores::DeltaStore;
use soulfs_sync::{Answer, FolderPeer, GitPeer, Link, LinkOutcome, Peer, ServerPeer};
use soulfs_vault::messages::{Delivery, Message};
use soulfs_vault::replica::{DescribeReplicas, PushBatches, ReadLog, ReadVersions, Replicas};
use soulfs_vault::storage::Remote;
use soulfs_vault::{CONFLICTS, Change, ClashKind, Expect, NoteId, Request, Vault, VaultName, VaultOptions, Warnings};
use soulfs_vfs::Result;
use tempfile::TempDir;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Git,
    Server,
    Folder,
}

pub(crate) fn ada() -> VaultName {
    "ada".parse().unwrap()
}

pub(crate) fn id(path: &str) -> NoteId {
    ada().note(path).unwrap()
}

fn open_store(dir: &Path) -> Vault {
    if !dir.exists() {
        DeltaStore::create(dir).unwrap();
    }
    Vault::new(Arc::new(DeltaStore::open(dir, Warnings::default()).unwrap()), VaultOptions::default())
}

/// A server's own work, with JSON in the place of the network.
struct Server(Vault);

impl Remote for Server {
    fn exchange(
        &self,
        route: &str,
        _: Delivery,
        fields: Value,
        accept: &dyn Fn(&Value) -> Option<()>,
    ) -> Result<Option<Duration>> {
        let answer = match route {
            DescribeReplicas::ROUTE => json!(Replicas { heads: self.0.heads()?, ..Replicas::default() }),
            ReadLog::ROUTE => json!(self.0.read_log(&from_value(fields).unwrap())?),
            ReadVersions::ROUTE => json!(self.0.read_versions(&from_value::<ReadVersions>(fields).unwrap().body)?),
            PushBatches::ROUTE => json!(self.0.take_push(from_value::<PushBatches>(fields).unwrap().body, None)?),
            _ => panic!("{route}"),
        };
        accept(&answer).unwrap();
        Ok(None)
    }
}

pub(crate) struct World {
    pub(crate) kind: Kind,
    server: Option<Arc<Server>>,
    dir: TempDir,
}

pub(crate) struct Machine {
    pub(crate) name: String,
    pub(crate) notes: Vault,
    pub(crate) dir: PathBuf,
}

impl World {
    pub(crate) fn new(kind: Kind) -> Self {
        let dir = TempDir::new().unwrap();
        let peer = dir.path().join("peer");
        match kind {
            Kind::Git => assert!(
                Command::new("git")
                    .args(["init", "-q", "--bare", "--template="])
                    .arg(&peer)
                    .status()
                    .unwrap()
                    .success()
            ),
            Kind::Folder => fs::create_dir(&peer).unwrap(),
            Kind::Server => {}
        }
        Self { kind, server: (kind == Kind::Server).then(|| Arc::new(Server(open_store(&peer)))), dir }
    }

    pub(crate) fn machine(&self, name: &str) -> Machine {
        let dir = self.dir.path().join(name);
        fs::create_dir_all(&dir).unwrap();
        let notes = open_store(&dir.join("store"));
        notes.create_vault(&ada()).unwrap();
        Machine { name: name.to_owned(), notes, dir }
    }

    /// A machine that has been made from a backup of `original`.
    pub(crate) fn copy_of(&self, original: &Machine, name: &str) -> Machine {
        assert!(
            Command::new("cp").arg("-R").arg(&original.dir).arg(self.dir.path().join(name)).status().unwrap().success()
        );
        self.machine(name)
    }

    pub(crate) fn peer_of(&self, machine: &Machine) -> Box<dyn Peer> {
        let peer = self.dir.path().join("peer");
        match &self.server {
            Some(server) => Box::new(ServerPeer::new(server.clone())),
            None if self.kind == Kind::Git => Box::new(GitPeer::new(peer.to_str().unwrap(), &machine.dir, false)),
            None => Box::new(FolderPeer::new(&peer, &ada(), &machine.dir)),
        }
    }

    pub(crate) fn try_sync(&self, machine: &Machine, answer: Option<Answer>) -> Result<()> {
        machine.sync_with(&*self.peer_of(machine), answer)
    }

    /// Syncs each in turn.
    #[track_caller]
    pub(crate) fn sync(&self, machines: &[&Machine]) {
        machines.iter().for_each(|machine| self.try_sync(machine, None).unwrap());
    }
}

impl Machine {
    pub(crate) fn sync_with(&self, peer: &dyn Peer, answer: Option<Answer>) -> Result<()> {
        let link = Link {
            notes: &self.notes,
            peer,
            dir: &self.dir,
            vaults: &[ada()],
            redactions: &[],
            after_fetch: &|| Ok(()),
        };
        let LinkOutcome::Synced(mut vaults) = link.sync(answer)? else { panic!("nothing was redacted") };
        vaults.remove(&ada()).unwrap().failure.map_or(Ok(()), Err)
    }

    pub(crate) fn try_write(&self, changes: &[Change]) -> Result<()> {
        self.notes.write_batch(&Request::new(&self.name)?, changes).map(drop)
    }

    #[track_caller]
    pub(crate) fn write(&self, change: Change) {
        self.try_write(&[change]).unwrap();
    }

    #[track_caller]
    pub(crate) fn put(&self, path: &str, text: &str) {
        self.write(Change::put(id(path), text).expecting(Expect::Any));
    }

    /// Every note, with those that record a clash.
    pub(crate) fn everything(&self) -> BTreeMap<String, String> {
        let mut notes = BTreeMap::new();
        let visit = |note: soulfs_vault::Note| {
            notes.insert(note.id.path().to_owned(), note.text()?.into_owned());
            Ok(())
        };
        self.notes.for_each_note(&ada(), visit).unwrap();
        notes
    }

    pub(crate) fn texts(&self) -> BTreeMap<String, String> {
        self.everything().into_iter().filter(|(path, _)| !path.starts_with(CONFLICTS)).collect()
    }

    pub(crate) fn clashes(&self) -> Vec<(String, ClashKind)> {
        self.notes.conflicts(&ada()).unwrap().iter().map(|it| (it.subject().path().to_owned(), it.kind)).collect()
    }
}
