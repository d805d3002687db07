//! One commit for each batch. Its trailers carry all that is needed to rebuild the batch's rows.

use std::collections::BTreeMap;
use std::fmt::Write;

use gix_object::{CommitRef, Kind};
use soulfs_vault::VaultName;
use soulfs_vault::storage::Origin;
use soulfs_vfs::{Error, Result};

use super::{HASH, ObjectId, PackWriter, Repo, damaged, tree};
use crate::format::{from_millis, newer_format, to_millis};

const FORMAT: u64 = 1;

/// What a commit says beyond its tree.
#[derive(Debug, PartialEq)]
pub(crate) struct CommitInfo {
    pub(crate) vault: VaultName,
    pub(crate) seq: u64,
    pub(crate) origin: Origin,
    /// From and to.
    pub(crate) moves: Vec<(String, String)>,
    /// Paths that the batch wrote without changing, which the tree cannot show.
    pub(crate) unchanged: Vec<String>,
}

impl CommitInfo {
    /// The same batch on the same parent always gives the same commit, so an interrupted seal can simply be redone.
    pub(crate) fn write(
        &self,
        pack: &mut PackWriter<'_>,
        tree: ObjectId,
        parent: Option<ObjectId>,
    ) -> Result<ObjectId> {
        let Origin { request_id, request_hash, actor, token, time, message, undoes } = &self.origin;
        let name = actor.replace(['<', '>'], "_");
        let stamp = format!("{} +0000", to_millis(*time) / 1000);
        let mut text = format!("tree {tree}\n{}", parent.map(|id| format!("parent {id}\n")).unwrap_or_default());
        text += &format!("author {} <soulfs@localhost> {stamp}\n", name.trim());
        text += &format!("committer soulfs <soulfs@localhost> {stamp}\n\n{}\n\n", defuse(message));
        let mut trailer = |key: &str, value: &str| writeln!(text, "Soulfs-{key}: {value}").unwrap_or_default();
        trailer("Format", &FORMAT.to_string());
        trailer("Vault", self.vault.as_str());
        trailer("Seq", &self.seq.to_string());
        trailer("Actor", &quote(actor));
        token.iter().for_each(|token| trailer("Token", token));
        trailer("Time", &to_millis(*time).to_string());
        trailer("Request-Id", &quote(request_id));
        trailer("Request-Hash", &hex::encode(request_hash));
        undoes.iter().for_each(|seq| trailer("Undoes", &seq.to_string()));
        self.moves.iter().for_each(|pair| trailer("Move", &serde_json::json!(pair).to_string()));
        self.unchanged.iter().for_each(|path| trailer("Unchanged", &quote(path)));
        pack.add_commit(text.as_bytes())
    }

    /// Reads only the last paragraph, so that nothing in a user's message can pass for a trailer.
    fn parse(text: &str) -> Result<Option<Self>> {
        let Some((message, trailers)) = text.rsplit_once("\n\n") else { return Ok(None) };
        let all = |key: &'static str| {
            let values = trailers.split('\n').filter_map(|line| line.strip_prefix("Soulfs-")?.split_once(": "));
            values.filter(move |(name, _)| *name == key).map(|(_, value)| value)
        };
        let one = |key| all(key).next();
        if let Some(format) = one("Format").and_then(|it| it.parse().ok()).filter(|&format| format > FORMAT) {
            return Err(newer_format("git history", format));
        }
        let parsed = || {
            Some(Self {
                vault: VaultName::new(one("Vault")?).ok()?,
                seq: one("Seq")?.parse().ok()?,
                origin: Origin {
                    request_id: unquote(one("Request-Id")?)?,
                    request_hash: hex::decode(one("Request-Hash")?).ok()?.try_into().ok()?,
                    actor: unquote(one("Actor")?)?,
                    token: one("Token").map(str::to_owned),
                    time: from_millis(one("Time")?.parse().ok()?),
                    message: undefuse(message),
                    undoes: all("Undoes").map(|seq| seq.parse().ok()).collect::<Option<_>>()?,
                },
                moves: all("Move").map(|pair| serde_json::from_str(pair).ok()).collect::<Option<_>>()?,
                unchanged: all("Unchanged").map(unquote).collect::<Option<_>>()?,
            })
        };
        Ok(parsed())
    }
}

/// Git stops looking for trailers at a `---` or scissors line, and people grep for `^Soulfs-`. Such lines of a
/// message are indented by one space, as are their indented look-alikes, so that this can be undone.
fn defuse(message: &str) -> String {
    message.split_inclusive('\n').flat_map(|line| [if is_special(line) { " " } else { "" }, line]).collect()
}

fn undefuse(message: &str) -> String {
    let lines = message.split_inclusive('\n');
    lines.map(|line| line.strip_prefix(' ').filter(|_| is_special(line)).unwrap_or(line)).collect()
}

fn is_special(line: &str) -> bool {
    ["---", "# ---", "Soulfs-"].iter().any(|start| line.trim_start_matches(' ').starts_with(start))
}

/// A JSON string wherever git would trim or misread the plain text.
fn quote(value: &str) -> String {
    if value.trim() == value && !value.starts_with('"') {
        value.to_owned()
    } else {
        serde_json::json!(value).to_string()
    }
}

fn unquote(value: &str) -> Option<String> {
    if value.starts_with('"') { serde_json::from_str(value).ok() } else { Some(value.to_owned()) }
}

/// A batch as git holds it.
pub(crate) struct SealedBatch {
    pub(crate) commit: ObjectId,
    pub(crate) info: CommitInfo,
    /// Each path in the vault that the batch wrote, with its blob afterwards.
    pub(crate) changes: BTreeMap<String, Option<ObjectId>>,
}

/// The batches up to a commit, oldest first.
pub(crate) struct History<'r> {
    repo: &'r Repo,
    newest_first: Vec<ObjectId>,
    tree: Option<ObjectId>,
    last_trees: tree::LastTrees,
}

impl Repo {
    pub(crate) fn history(&self, tip: Option<ObjectId>) -> Result<History<'_>> {
        let (mut newest_first, mut next) = (Vec::new(), tip);
        while let Some(commit) = next {
            newest_first.push(commit);
            next = self.commit_links(&commit)?.1;
        }
        Ok(History { repo: self, newest_first, tree: None, last_trees: tree::LastTrees::new() })
    }

    /// A commit's tree and parent.
    pub(super) fn commit_links(&self, id: &ObjectId) -> Result<(ObjectId, Option<ObjectId>)> {
        self.with_commit(id, |commit| Ok((commit.tree(), commit.parents().next())))
    }

    fn with_commit<T>(&self, id: &ObjectId, read: impl FnOnce(CommitRef<'_>) -> Result<T>) -> Result<T> {
        let bytes = self.read(id, Kind::Commit)?;
        read(CommitRef::from_bytes(&bytes, HASH).map_err(|_| damaged(format!("the commit {id} is malformed")))?)
    }
}

impl History<'_> {
    fn read(&mut self, commit: ObjectId) -> Result<SealedBatch> {
        let foreign = || foreign_commit(&commit);
        let (tree, info) = self.repo.with_commit(&commit, |parsed| {
            Ok((parsed.tree(), CommitInfo::parse(&String::from_utf8_lossy(parsed.message))?.ok_or_else(foreign)?))
        })?;
        let mut changed = BTreeMap::new();
        tree::diff(self.repo, &mut self.last_trees, "", [self.tree.as_ref(), Some(&tree)], &mut changed)?;
        self.tree = Some(tree);
        let prefix = format!("{}/", info.vault);
        let mut changes = BTreeMap::new();
        for (path, blob) in changed {
            changes.insert(path.strip_prefix(&prefix).ok_or_else(foreign)?.to_owned(), blob);
        }
        for path in &info.unchanged {
            changes.insert(path.clone(), tree::find(self.repo, tree, &format!("{prefix}{path}"))?);
        }
        Ok(SealedBatch { commit, info, changes })
    }
}

impl Iterator for History<'_> {
    type Item = Result<SealedBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.newest_first.pop().map(|commit| self.read(commit))
    }
}

fn foreign_commit(commit: &ObjectId) -> Error {
    damaged(format!("the commit {commit} was not made by soulfs"))
}
