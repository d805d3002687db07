//! Says what one side may have done to the base.

use std::collections::HashSet;
use std::ops::Range;

use super::anchors::{self, Anchor};
use super::fewest_changes::{Lean, Measure, kept_lines};
use super::lines::{Line, LineKind, MergeVersions, TextId, same_words};

/// The ways in which a stretch is read. A change that could be in many places is tried in the first and the last: if
/// it merges to the same text in both, it does not pass the other side's change in between.
pub(super) const WAYS: [(Measure, Lean); 4] = [
    (Measure::MostKept, Lean::Late),
    (Measure::MostKept, Lean::Early),
    (Measure::FewestEdits, Lean::Late),
    (Measure::FewestEdits, Lean::Early),
];

/// Some lines of the base, and the lines that a side has in their place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Hunk {
    pub(super) base: Range<usize>,
    pub(super) side: Range<usize>,
    /// Whether lines may have moved out of it, into it or within it.
    pub(super) has_move: bool,
}

/// The lines between two anchors, where the side differs from the base.
pub(super) struct Stretch {
    pub(super) base: Range<usize>,
    /// One for each of the [`WAYS`], or one for them all.
    readings: Vec<Vec<Hunk>>,
}

impl Stretch {
    /// The hunks that one of the [`WAYS`] finds.
    pub(super) fn reading(&self, way: usize) -> &[Hunk] {
        self.readings.get(way).unwrap_or(&self.readings[0])
    }

    pub(super) fn has_one_reading(&self) -> bool {
        self.readings.len() == 1
    }
}

/// All that one side did to the base.
pub(super) struct Changes {
    pub(super) stretches: Vec<Stretch>,
    /// The texts of the lines that it added.
    pub(super) added: HashSet<TextId>,
}

impl Changes {
    pub(super) fn of(versions: &MergeVersions<'_>, side: &[Line]) -> Self {
        let base = &versions.base[..];
        let (mut stayed, moved) = anchors::find(versions, side);
        let headings = Headings::of(base, side);
        // `status: done` may be in the note only once, before and after, and still be another section's.
        stayed.retain(|anchor| {
            let (from, to) = (&base[anchor.base], &side[anchor.side]);
            !headings.changed_section(from, to) || !is_field(versions.words(from.text))
        });
        let moved: HashSet<TextId> = moved.iter().map(|anchor| base[anchor.base].text).collect();

        let mut stretches = Vec::new();
        let mut start = Anchor { base: 0, side: 0 };
        for end in stayed.into_iter().chain([Anchor { base: base.len(), side: side.len() }]) {
            let whole = Hunk { base: start.base..end.base, side: start.side..end.side, has_move: false };
            start = Anchor { base: end.base + 1, side: end.side + 1 };
            let (old, new) = (&base[whole.base.clone()], &side[whole.side.clone()]);
            if same_words(old, new) {
                continue;
            }
            // A moved anchor took unknown neighbours along, so no repeated line near it can be told from its like.
            let has_moved_anchor = !moved.is_empty() && old.iter().chain(new).any(|line| moved.contains(&line.text));
            let readings = if has_moved_anchor { None } else { read(base, side, &whole, &headings) };
            let readings = readings.unwrap_or_else(|| vec![vec![Hunk { has_move: true, ..whole.clone() }]]);
            stretches.push(Stretch { base: whole.base, readings });
        }

        let hunks = stretches.iter().flat_map(|stretch| stretch.reading(0));
        let added: HashSet<TextId> = hunks.flat_map(|hunk| &side[hunk.side.clone()]).map(|line| line.text).collect();
        mark_moves_of_repeated_lines(&mut stretches, base, side, &added);
        Self { stretches, added }
    }
}

/// Repeated lines that go from one place and turn up in another may have moved too. This marks both places.
fn mark_moves_of_repeated_lines(stretches: &mut [Stretch], base: &[Line], side: &[Line], added: &HashSet<TextId>) {
    let mut hunks: Vec<&mut Hunk> = stretches.iter_mut().flat_map(|stretch| &mut stretch.readings).flatten().collect();
    let mut moved = HashSet::new();
    for hunk in hunks.iter_mut().filter(|hunk| hunk.side.len() < hunk.base.len()) {
        let removed = base[hunk.base.clone()].iter().filter(|line| line.kind != LineKind::Blank);
        for line in removed.filter(|line| added.contains(&line.text)) {
            hunk.has_move = true;
            moved.insert(line.text);
        }
    }
    for hunk in hunks.iter_mut().filter(|hunk| hunk.side.len() > hunk.base.len()) {
        hunk.has_move |= side[hunk.side.clone()].iter().any(|line| moved.contains(&line.text));
    }

    // Blank lines come and go with every paragraph, so only those that do so alone count as moved.
    let are_blank = |lines: &[Line]| lines.iter().all(|line| line.kind == LineKind::Blank);
    hunks.retain(|hunk| are_blank(&base[hunk.base.clone()]) && are_blank(&side[hunk.side.clone()]));
    let removes_one = hunks.iter().any(|hunk| hunk.side.is_empty());
    let adds_one = hunks.iter().any(|hunk| hunk.base.is_empty());
    for hunk in hunks {
        hunk.has_move |= removes_one && adds_one;
    }
}

/// The headings that both the base and a side have.
struct Headings(HashSet<TextId>);

impl Headings {
    fn of(base: &[Line], side: &[Line]) -> Self {
        let [in_base, in_side]: [HashSet<TextId>; 2] = [base, side]
            .map(|lines| lines.iter().filter(|it| it.kind == LineKind::Heading).map(|it| it.text).collect());
        Self(&in_base & &in_side)
    }

    /// Whether a line is under another heading afterwards, and not just a renamed one.
    fn changed_section(&self, from: &Line, to: &Line) -> bool {
        let is_in_both = |line: &Line| line.section.is_some_and(|heading| self.0.contains(&heading));
        from.kind == LineKind::Plain && from.section != to.section && (is_in_both(from) || is_in_both(to))
    }
}

/// Whether a line has the form `name: value`, which many sections may each have.
fn is_field(words: &[u8]) -> bool {
    words.windows(2).any(|pair| pair == b": ")
}

/// Reads the stretch `whole` in each of the [`WAYS`]. Gives `None` if its lines may have been shuffled, or are too many.
fn read(base: &[Line], side: &[Line], whole: &Hunk, headings: &Headings) -> Option<Vec<Vec<Hunk>>> {
    let (old, new) = (&base[whole.base.clone()], &side[whole.side.clone()]);
    if !share_a_text(old.iter(), new.iter()) {
        return Some(vec![vec![whole.clone()]]);
    }
    let (mut readings, mut crosses_sections) = (Vec::new(), false);
    for (measure, lean) in WAYS {
        let kept = kept_lines(old, new, measure, lean)?;
        crosses_sections |= kept.iter().any(|&(from, to)| headings.changed_section(&old[from], &new[to]));
        readings.push(hunks_between(whole, &kept));
    }
    let removed = || readings[0].iter().flat_map(|hunk| &base[hunk.base.clone()]);
    let added = || readings[0].iter().flat_map(|hunk| &side[hunk.side.clone()]);
    let was_shuffled = share_a_text(removed(), added());
    // A heading alone splits or joins sections. With other lines, it may be a whole section that has a like line.
    let may_keep_a_look_alike = crosses_sections && removed().chain(added()).any(|line| line.kind == LineKind::Plain);
    if was_shuffled || may_keep_a_look_alike {
        return None;
    }
    if readings.iter().all(|reading| *reading == readings[0]) {
        readings.truncate(1);
    }
    Some(readings)
}

fn share_a_text<'a>(one: impl Iterator<Item = &'a Line>, mut other: impl Iterator<Item = &'a Line>) -> bool {
    let texts: HashSet<TextId> = one.map(|line| line.text).collect();
    other.any(|line| texts.contains(&line.text))
}

/// Cuts `whole` at the `kept` lines, which are counted from its start.
fn hunks_between(whole: &Hunk, kept: &[(usize, usize)]) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    let (mut base_start, mut side_start) = (whole.base.start, whole.side.start);
    for &(from, to) in kept.iter().chain([&(whole.base.len(), whole.side.len())]) {
        let (base, side) = (base_start..whole.base.start + from, side_start..whole.side.start + to);
        (base_start, side_start) = (base.end + 1, side.end + 1);
        if !base.is_empty() || !side.is_empty() {
            hunks.push(Hunk { base, side, has_move: false });
        }
    }
    hunks
}
