//! The merge of last resort. A line that either side has removed goes, and a line that either has added stays.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::{Reconciled, are_alike};

/// After this a diff is still right, only longer than it need be.
const PATIENCE: Duration = Duration::from_secs(5);
/// Two short texts can be alike by chance, as in a heading and a date.
const LEAST_ALIKE: usize = 4;

/// A line without its ending.
type Line<'a> = &'a [u8];

/// What one side has done to the base.
struct Edits<'a> {
    /// For each line of the base.
    is_removed: Vec<bool>,
    /// The lines that stand in the place of the base's line with this number, and of those removed after it.
    replacing: BTreeMap<usize, Vec<Line<'a>>>,
    /// The lines that are added before the base's line with this number.
    inserted: BTreeMap<usize, Vec<Line<'a>>>,
}

/// Whether a line says anything by itself. A blank one, a rule or a fence only gives shape to others.
pub(super) fn is_telling(line: Line<'_>) -> bool {
    line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
        && !line.trim_ascii_start().starts_with(b"```")
}

fn is_heading(line: &Line<'_>) -> bool {
    line.starts_with(b"#")
}

fn lines_of(bytes: &[u8]) -> Vec<Line<'_>> {
    let without_ending = |line| <[u8]>::strip_suffix(line, b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
    bytes.split_inclusive(|byte| *byte == b'\n').map(without_ending).collect()
}

fn diff(old: &[Line<'_>], new: &[Line<'_>]) -> Vec<DiffOp> {
    capture_diff_slices_deadline(Algorithm::Patience, old, new, Some(Instant::now() + PATIENCE))
}

impl<'a> Edits<'a> {
    fn between(base: &[Line<'a>], side: &[Line<'a>]) -> Self {
        let mut edits =
            Self { is_removed: vec![false; base.len()], replacing: BTreeMap::new(), inserted: BTreeMap::new() };
        // A diff could take some appended lines for earlier ones.
        if let Some(appended) = side.strip_prefix(base) {
            edits.inserted.insert(base.len(), appended.to_vec());
            return edits;
        }
        let mut next_old = 0;
        for op in diff(base, side) {
            let (old, new) = (next_old..next_old + op.old_range().len(), &side[op.new_range()]);
            next_old = old.end;
            if !matches!(op, DiffOp::Equal { .. }) {
                let added = if old.is_empty() { &mut edits.inserted } else { &mut edits.replacing };
                added.entry(old.start).or_default().extend(new);
                edits.is_removed[old].fill(true);
            }
        }
        edits
    }

    fn added(&self) -> HashSet<Line<'a>> {
        self.replacing.values().chain(self.inserted.values()).flatten().copied().collect()
    }

    fn drop_added(&mut self, is_dropped: impl Fn(Line<'a>) -> bool) {
        self.replacing
            .values_mut()
            .chain(self.inserted.values_mut())
            .for_each(|lines| lines.retain(|line| !is_dropped(line)));
    }
}

/// Merges three versions by their lines.
pub(super) fn keep_both(base_bytes: &[u8], local_bytes: &[u8], peer_bytes: &[u8]) -> Reconciled {
    let [base, local, peer] = [base_bytes, local_bytes, peer_bytes].map(lines_of);
    let (mut local, mut peer) = (Edits::between(&base, &local), Edits::between(&base, &peer));
    drop_moves_of_removed_lines(&base, &mut local, &mut peer);

    let is_removed = |number: usize| local.is_removed[number] || peer.is_removed[number];
    let (mut merged, mut has_clash, mut number) = (Vec::new(), false, 0);
    let in_front_matter =
        |merged: &[Line<'_>]| merged.first() == Some(&&b"---"[..]) && !merged[1..].contains(&&b"---"[..]);
    loop {
        let [local_lines, peer_lines] =
            [&local, &peer].map(|side| side.inserted.get(&number).cloned().unwrap_or_default());
        if !local_lines.is_empty() || !peer_lines.is_empty() {
            merged.extend(joined(peer_lines, local_lines, in_front_matter(&merged)));
        }
        if number == base.len() {
            break;
        }
        if !is_removed(number) {
            merged.push(base[number]);
            number += 1;
            continue;
        }
        // What stands for a run of removed lines stays together, so that two versions of a line are neighbours.
        let run = number..(number..base.len()).find(|&later| !is_removed(later)).unwrap_or(base.len());
        let [local_lines, peer_lines] = [&local, &peer].map(|side| {
            let inside =
                side.inserted.range(run.start + 1..run.end.max(run.start + 1)).map(|(at, lines)| (2 * at, lines));
            let replacing = side.replacing.range(run.clone()).map(|(at, lines)| (2 * at + 1, lines));
            let in_order: BTreeMap<_, _> = inside.chain(replacing).collect();
            Vec::from_iter(in_order.into_values().flatten().copied())
        });
        let is_contested = run.clone().any(|line| local.is_removed[line] && peer.is_removed[line]);
        has_clash |= is_contested && local_lines != peer_lines;
        merged.extend(joined(peer_lines, local_lines, in_front_matter(&merged)));
        number = run.end;
    }
    let has_crlf =
        |bytes: &[u8]| bytes.split_inclusive(|byte| *byte == b'\n').next().is_some_and(|it| it.ends_with(b"\r\n"));
    let is_crlf = has_crlf(if has_crlf(local_bytes) == has_crlf(base_bytes) { peer_bytes } else { local_bytes });
    let ending: &[u8] = if is_crlf { b"\r\n" } else { b"\n" };
    Reconciled { bytes: merged.into_iter().flat_map(|line| [line, ending]).flatten().copied().collect(), has_clash }
}

/// A line that one side has only moved must not come back where the other has removed, changed or moved it.
fn drop_moves_of_removed_lines<'a>(base: &[Line<'a>], local: &mut Edits<'a>, peer: &mut Edits<'a>) {
    let mut places = HashMap::<Line<'a>, Option<usize>>::new();
    for (number, line) in base.iter().enumerate().filter(|(_, line)| is_telling(line)) {
        places.entry(line).and_modify(|place| *place = None).or_insert(Some(number));
    }
    let (local_removed, peer_removed) = (local.is_removed.clone(), peer.is_removed.clone());
    let left_by_both =
        |line: Line<'a>| places.get(line).copied().flatten().is_some_and(|at| local_removed[at] && peer_removed[at]);
    let kept_locally = local.added();
    peer.drop_added(|line| left_by_both(line) && !kept_locally.contains(line));
    local.drop_added(left_by_both);
}

/// Two runs of lines that were added at one place: both whole, and what they repeat of each other once.
fn joined<'a>(first: Vec<Line<'a>>, second: Vec<Line<'a>>, are_keys: bool) -> Vec<Line<'a>> {
    // Below a heading of its own, the same line says something else.
    let holds = |outer: &[Line<'_>], inner: &[Line<'_>]| {
        let start = if inner.is_empty() { Some(0) } else { outer.windows(inner.len()).position(|it| it == inner) };
        start.is_some_and(|start| inner.first().is_some_and(is_heading) || !outer[..start].iter().any(is_heading))
    };
    if holds(&first, &second) {
        return first;
    }
    if holds(&second, &first) {
        return second;
    }
    let is_item =
        |line: &Line<'_>| line.starts_with(b"- ") || (are_keys && line.contains(&b':') && !line.starts_with(b" "));
    if first.iter().chain(&second).all(is_item) {
        let known: HashSet<_> = first.iter().copied().collect();
        return first.into_iter().chain(second.into_iter().filter(|line| !known.contains(line))).collect();
    }
    let is_long = first.len().min(second.len()) >= LEAST_ALIKE;
    let are_versions = are_keys || (is_long && are_alike(&first.join(&b'\n'), &second.join(&b'\n')));
    if !are_versions {
        return [first, second].concat();
    }
    // They are two versions of one text.
    let mut union = Vec::new();
    for op in diff(&first, &second) {
        union.extend(&first[op.old_range()]);
        if !matches!(op, DiffOp::Equal { .. }) {
            union.extend(&second[op.new_range()]);
        }
    }
    union
}
