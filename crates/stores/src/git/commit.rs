//! One commit for each batch. Its trailers carry all that is needed to rebuild the batch's rows.

use std::collections::BTreeMap;

use gix_object::{CommitRef, Kind};
use soulfs_vault::storage::{Origin, StoredChange, Verb};
use soulfs_vault::{BatchId, Revision, VaultName};
use soulfs_vfs::Result;

use super::{HASH, ObjectId, PackWriter, Repo, damaged, tree};
use crate::format::{from_millis, newer_format, to_millis};

/// The newest format. A commit that has none of its trailers says 1, so that a batch makes the commit it always has.
const FORMAT: u64 = 2;

/// What a commit says beyond its tree.
pub(crate) struct CommitInfo {
    pub(crate) vault: VaultName,
    pub(crate) seq: u64,
    pub(crate) origin: Origin,
    /// The paths from and to, in the batch's order.
    moves: Vec<(String, String)>,
    /// The appends and edits, by path.
    verbs: BTreeMap<String, Verb>,
    /// Paths that the batch wrote without changing, which the tree cannot show.
    unchanged: Vec<String>,
}

impl CommitInfo {
    /// For a batch whose changes have yet to be [described](Self::describe).
    pub(crate) fn new(vault: VaultName, seq: u64, origin: Origin) -> Self {
        Self { vault, seq, origin, moves: Vec::new(), verbs: BTreeMap::new(), unchanged: Vec::new() }
    }

    /// Keeps what the tree cannot show of a change.
    pub(crate) fn describe(&mut self, StoredChange { path, moved_from, verb, .. }: StoredChange, changes_tree: bool) {
        self.moves.extend(moved_from.map(|from| (from, path.clone())));
        self.verbs.extend(verb.map(|verb| (path.clone(), verb)));
        if !changes_tree {
            self.unchanged.push(path);
        }
    }

    /// Gives the function from a path, and the revision that the batch left there, to that change.
    pub(crate) fn change_at(&self) -> impl Fn(String, Option<Revision>) -> StoredChange {
        let sources: BTreeMap<_, _> = self.moves.iter().map(|(from, to)| (to, from)).collect();
        move |path, revision| StoredChange {
            moved_from: sources.get(&path).map(|from| from.to_string()),
            verb: self.verbs.get(&path).copied(),
            path,
            revision,
        }
    }

    /// Adds the commit to `pack`. One batch on one parent always gives the same, so an interrupted seal can be redone.
    pub(crate) fn write(
        &self,
        pack: &mut PackWriter<'_>,
        tree: ObjectId,
        parent: Option<ObjectId>,
    ) -> Result<ObjectId> {
        let parent = parent.map(|id| format!("parent {id}\n")).unwrap_or_default();
        let author = self.origin.actor.replace(['<', '>'], "_");
        let stamp = format!("<soulfs@localhost> {} +0000", to_millis(self.origin.time) / 1000);
        let head = format!("tree {tree}\n{parent}author {} {stamp}\ncommitter soulfs {stamp}", author.trim());
        let trailers: String = self.trailers().iter().map(|(key, value)| format!("Soulfs-{key}: {value}\n")).collect();
        pack.add_commit(format!("{head}\n\n{}\n\n{trailers}", defuse(&self.origin.message)).as_bytes())
    }

    fn trailers(&self) -> Vec<(&'static str, String)> {
        let Origin { batch_id, request_id, request_hash, actor, token, time, undoes, .. } = &self.origin;
        let given_id =
            Some(batch_id).filter(|id| **id != BatchId::derive(&self.vault, request_id, request_hash, *time));
        let format = if given_id.is_some() || !self.verbs.is_empty() { FORMAT } else { 1 };
        let mut trailers = vec![
            ("Format", format.to_string()),
            ("Vault", self.vault.to_string()),
            ("Seq", self.seq.to_string()),
            ("Actor", quote(actor)),
        ];
        trailers.extend(token.iter().map(|token| ("Token", token.clone())));
        trailers.extend([
            ("Time", to_millis(*time).to_string()),
            ("Request-Id", quote(request_id)),
            ("Request-Hash", hex::encode(request_hash)),
        ]);
        trailers.extend(given_id.map(|id| ("Batch-Id", id.to_string())));
        trailers.extend(undoes.iter().map(|seq| ("Undoes", seq.to_string())));
        trailers.extend(self.moves.iter().map(|pair| ("Move", serde_json::json!(pair).to_string())));
        trailers.extend(self.verbs.iter().map(|(path, verb)| ("Verb", format!("{} {}", verb.as_str(), quote(path)))));
        trailers.extend(self.unchanged.iter().map(|path| ("Unchanged", quote(path))));
        trailers
    }

    /// `None` unless soulfs wrote `text`. Only the last paragraph is read, so no user's message can pass for a trailer.
    fn parse(text: &str) -> Result<Option<Self>> {
        let Some((message, trailers)) = text.rsplit_once("\n\n") else { return Ok(None) };
        match values(trailers, "Format").next().and_then(|format| format.parse().ok()) {
            Some(format) if format > FORMAT => Err(newer_format("git history", format)),
            _ => Ok(Self::from_trailers(trailers, undefuse(message))),
        }
    }

    fn from_trailers(trailers: &str, message: String) -> Option<Self> {
        let all = |key| values(trailers, key);
        let one = |key| all(key).next();
        let vault = VaultName::new(one("Vault")?).ok()?;
        let request_id = unquote(one("Request-Id")?)?;
        let request_hash = hex::FromHex::from_hex(one("Request-Hash")?).ok()?;
        let time = from_millis(one("Time")?.parse().ok()?);
        let origin = Origin {
            batch_id: match one("Batch-Id") {
                Some(given) => given.parse().ok()?,
                None => BatchId::derive(&vault, &request_id, &request_hash, time),
            },
            request_id,
            request_hash,
            actor: unquote(one("Actor")?)?,
            token: one("Token").map(str::to_owned),
            time,
            message,
            undoes: all("Undoes").map(|seq| seq.parse().ok()).collect::<Option<_>>()?,
        };
        let verb_at_path = |value: &str| {
            let (verb, path) = value.split_once(' ')?;
            Some((unquote(path)?, Verb::named(verb)?))
        };
        Some(Self {
            vault,
            seq: one("Seq")?.parse().ok()?,
            origin,
            moves: all("Move").map(|pair| serde_json::from_str(pair).ok()).collect::<Option<_>>()?,
            verbs: all("Verb").map(verb_at_path).collect::<Option<_>>()?,
            unchanged: all("Unchanged").map(unquote).collect::<Option<_>>()?,
        })
    }
}

/// The value of each trailer `Soulfs-KEY`.
fn values<'a>(trailers: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    trailers.split('\n').filter_map(move |line| line.strip_prefix("Soulfs-")?.strip_prefix(key)?.strip_prefix(": "))
}

/// A message in which no line can be taken for the start of the trailers.
///
/// Git stops looking for trailers at a `---` or scissors line, and people grep for `^Soulfs-`. Such lines of a
/// message are indented by one space, as are their indented look-alikes, so that this can be undone.
fn defuse(message: &str) -> String {
    message.split_inclusive('\n').flat_map(|line| [if is_special(line) { " " } else { "" }, line]).collect()
}

fn undefuse(message: &str) -> String {
    message
        .split_inclusive('\n')
        .map(|line| line.strip_prefix(' ').filter(|_| is_special(line)).unwrap_or(line))
        .collect()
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
        let foreign = || damaged(format!("the commit {commit} was not made by soulfs"));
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
