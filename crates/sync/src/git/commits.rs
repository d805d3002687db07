//! Reading a remote's commits as batches.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use soulfs_stores::path_from_git;
use soulfs_vault::replica::BatchLabel;
use soulfs_vault::storage::{Obstacle, Verb};
use soulfs_vault::{VaultName, limits};
use soulfs_vfs::Result;

use super::mirror::Mirror;
use crate::OUTSIDE;
use crate::peer::{Blob, PeerBatch, PeerChange, PeerContent, refusal_of_name};

/// The committer of every commit that soulfs makes. Stock git replaces it in an amended or rebased one.
pub(super) const COMMITTER: &str = "soulfs <soulfs@localhost>";
/// Starts the last line of a commit that soulfs has made.
pub(super) const BATCH_TRAILER: &str = "Soulfs-Batch: ";
/// Starts the last line of any other commit that a redaction has rewritten, and is followed by the id that it first had.
pub(super) const FIRST_ID_TRAILER: &str = "Soulfs-Was: ";
/// The year 9999. A later time cannot be shown.
const LATEST_SECOND: u64 = 253_402_000_000;

/// What a commit says of its batch that its tree cannot show.
#[derive(Serialize, Deserialize)]
pub(super) struct Trailer {
    pub(super) vault: VaultName,
    /// Without its message, which is the commit's.
    #[serde(flatten)]
    pub(super) label: BatchLabel,
    /// By a note's new path, its old one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) moves: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) verbs: BTreeMap<String, String>,
}

pub(super) struct Commit {
    id: String,
    parents: Vec<String>,
    author: String,
    seconds: u64,
    message: String,
    trailer: Option<Trailer>,
}

/// Splits a commit's message at a last line that starts with `key`.
pub(super) fn split_trailer<'a>(message: &'a str, key: &str) -> Option<(&'a str, &'a str)> {
    let (text, last_line) = message.trim_end().rsplit_once("\n\n")?;
    Some((text, last_line.strip_prefix(key)?))
}

impl Commit {
    fn parse([id, parents, author, seconds, committer, message]: &[&str; 6]) -> Self {
        let parts = split_trailer(message, BATCH_TRAILER).filter(|_| *committer == COMMITTER);
        let trailer = parts.and_then(|(text, json)| {
            let mut trailer: Trailer = serde_json::from_str(json).ok()?;
            trailer.label.message = text.to_owned();
            Some(trailer)
        });
        Self {
            id: id.to_string(),
            parents: parents.split_whitespace().map(str::to_owned).collect(),
            author: author.to_string(),
            seconds: seconds.parse().unwrap_or(0).min(LATEST_SECOND),
            message: message.to_string(),
            trailer,
        }
    }

    fn outside_label(&self, vault: &VaultName) -> BatchLabel {
        let (message, first_id) = split_trailer(&self.message, FIRST_ID_TRAILER).unwrap_or((&self.message, &self.id));
        let time = UNIX_EPOCH + Duration::from_secs(self.seconds);
        BatchLabel::keyed(&format!("{vault} {first_id}"), &format!("{OUTSIDE}:{}", self.author), time, message.trim())
    }
}

/// The commits that lead from `cursor` to `head`, oldest first. `None` if none do.
///
/// Where someone has merged with stock git, it takes the way with the most of soulfs's own commits, since those were the
/// branch. A merge commit then stands for all that came from the other side.
pub(super) fn line(mirror: &Mirror, cursor: &str, head: &str) -> Result<Option<Vec<Commit>>> {
    if head.is_empty() || !cursor.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(None);
    }
    let (format, known) = ("--format=%x00%H%x00%P%x00%an%x00%at%x00%cn <%ce>%x00%B%x00", format!("^{cursor}"));
    let args = ["rev-list", "--topo-order", "--reverse", format, head, &known];
    let listed = match cursor {
        "" => Some(mirror.run(&args[..5], b"")?),
        _ => mirror.try_run(&args, b"")?,
    };
    let Some(listed) = listed else { return Ok(None) };
    let listed = String::from_utf8_lossy(&listed);
    let fields: Vec<_> = listed.split('\0').collect();
    let commits = fields.chunks_exact(7).filter_map(|fields| Some(Commit::parse(fields[1..].try_into().ok()?)));

    // By commit: how many of soulfs's commits the best way to it has, the commit before it on that way, and itself.
    let mut ways = HashMap::<String, (usize, String, Commit)>::new();
    for commit in commits {
        let score_of = |parent: &String| if parent == cursor { Some(0) } else { ways.get(parent).map(|way| way.0) };
        let start = (commit.parents.is_empty() && cursor.is_empty()).then(|| (0, String::new()));
        let by_parents = commit.parents.iter().rev().filter_map(|parent| Some((score_of(parent)?, parent.clone())));
        if let Some((score, parent)) = by_parents.chain(start).max_by_key(|(score, _)| *score) {
            ways.insert(commit.id.clone(), (score + usize::from(commit.trailer.is_some()), parent, commit));
        }
    }
    let (mut line, mut id) = (Vec::new(), head.to_owned());
    while id != cursor {
        let Some((_, parent, commit)) = ways.remove(&id) else { return Ok(None) };
        line.push(commit);
        id = parent;
    }
    line.reverse();
    Ok(Some(line))
}

/// What a commit has done to one file.
struct FileChange {
    /// In the vault.
    path: String,
    old: Option<String>,
    /// Its mode and its object, unless it is deleted.
    new: Option<(String, String)>,
}

/// The batches of `vault` in a `line` that starts after `cursor`.
pub(super) fn batches(mirror: &Mirror, vault: &VaultName, cursor: &str, line: Vec<Commit>) -> Result<Vec<PeerBatch>> {
    let parents = [cursor].into_iter().chain(line.iter().map(|commit| commit.id.as_str()));
    let pairs: String = line
        .iter()
        .zip(parents)
        .map(|(commit, parent)| format!("{} {parent}", commit.id).trim().to_owned() + "\n")
        .collect();
    let diff_tree =
        ["diff-tree", "--stdin", "--root", "-r", "-z", "--no-renames", "--raw", "--no-abbrev", "--", vault.as_str()];
    let mut files = files_by_commit(vault, &String::from_utf8_lossy(&mirror.run(&diff_tree, pairs.as_bytes())?));
    let sizes = sizes_of(mirror, files.values().flatten().filter_map(|file| Some(file.new.as_ref()?.1.as_str())))?;

    let mut batches = Vec::new();
    for mut commit in line {
        let change_of = |file: FileChange| {
            let content = content_of(vault, &file, &sizes);
            (PeerChange::new(file.path, content), file.old)
        };
        let changes: Vec<_> = files.remove(&commit.id).into_iter().flatten().map(change_of).collect();
        match commit.trailer.take().filter(|trailer| trailer.vault == *vault) {
            Some(trailer) => batches.push(own_batch(mirror, &commit.id, trailer, changes)?),
            None => batches.extend(PeerBatch::of_outside_change(commit.outside_label(vault), changes)),
        }
    }
    Ok(batches)
}

fn own_batch(
    mirror: &Mirror,
    commit: &str,
    trailer: Trailer,
    changes: Vec<(PeerChange, Option<String>)>,
) -> Result<PeerBatch> {
    let Trailer { vault, label, moves, verbs } = trailer;
    let mut changes: BTreeMap<_, _> = changes.into_iter().map(|(change, _)| (change.path.clone(), change)).collect();
    // A path that a move leaves with the bytes that it had is in no diff.
    for path in moves.iter().flat_map(|(to, from)| [to, from]).filter(|path| vault.note(path).is_ok()) {
        let key = format!("{commit}:{vault}/{}", soulfs_stores::path_in_git(path));
        if !changes.contains_key(path) && mirror.object(&key)?.is_some() {
            changes.insert(
                path.clone(),
                PeerChange::new(path.clone(), PeerContent::Note(Blob { key, size: None, revision: None })),
            );
        }
    }
    let mut unclaimed: std::collections::HashSet<_> = changes.keys().cloned().collect();
    for (path, change) in changes.iter_mut().filter(|(_, change)| change.blob().is_some()) {
        change.moved_from = moves.get(path).filter(|from| *from != path && unclaimed.remove(*from)).cloned();
        change.verb = verbs.get(path).and_then(|verb| Verb::named(verb));
    }
    Ok(PeerBatch { label, changes: changes.into_values().collect() })
}

fn content_of(vault: &VaultName, file: &FileChange, sizes: &HashMap<String, u64>) -> PeerContent {
    let Some((mode, key)) = &file.new else { return PeerContent::Gone };
    let size = sizes.get(key).copied();
    if !mode.starts_with("100") {
        PeerContent::Refused(Obstacle::NotAFile.to_string())
    } else if size > Some(limits::NOTE_BYTES as u64) {
        PeerContent::Refused(Obstacle::TooLarge.to_string())
    } else {
        refusal_of_name(vault, &file.path).unwrap_or(PeerContent::Note(Blob { key: key.clone(), size, revision: None }))
    }
}

/// Reads the output of `git diff-tree`. Hidden files and those that are not Markdown are left alone.
fn files_by_commit(vault: &VaultName, diff: &str) -> HashMap<String, Vec<FileChange>> {
    let (mut files, mut commit) = (HashMap::<_, Vec<_>>::new(), "");
    let (mut fields, prefix) = (diff.split('\0'), format!("{vault}/"));
    while let Some(field) = fields.next() {
        let Some(entry) = field.strip_prefix(':') else {
            commit = field.trim();
            continue;
        };
        let path = fields.next().and_then(|path| path.strip_prefix(&prefix)).map(path_from_git).unwrap_or_default();
        let is_markdown = [".md", ".markdown"].iter().any(|ending| path.to_lowercase().ends_with(ending));
        if let [_, mode, old, new, status] = entry.split(' ').collect::<Vec<_>>()[..]
            && is_markdown
            && !path.split('/').any(|name| name.starts_with('.'))
        {
            let (old, new) =
                ((status != "A").then(|| old.to_owned()), (status != "D").then(|| (mode.to_owned(), new.to_owned())));
            files.entry(commit.to_owned()).or_default().push(FileChange { path, old, new });
        }
    }
    files
}

fn sizes_of<'a>(mirror: &Mirror, objects: impl Iterator<Item = &'a str>) -> Result<HashMap<String, u64>> {
    let input: String = objects.flat_map(|object| [object, "\n"]).collect();
    if input.is_empty() {
        return Ok(HashMap::new());
    }
    let listed =
        mirror.run(&["cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)"], input.as_bytes())?;
    let listed = String::from_utf8_lossy(&listed);
    let pairs = listed.lines().filter_map(|line| line.split_once(' '));
    Ok(pairs.filter_map(|(object, size)| Some((object.to_owned(), size.parse().ok()?))).collect())
}
