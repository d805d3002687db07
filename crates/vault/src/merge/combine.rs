//! Fits the two sides' changes together.

use std::cell::OnceCell;
use std::ops::Range;

use super::FirstAtEnd;
use super::likeness::{LineWords, MOST_PAIRS, edited_lines};
use super::lines::{Line, LineKind, MergeVersions, Side, TextId, same_words};
use super::readings::{Changes, Hunk, Stretch, WAYS};

/// Why two changes do not fit together.
#[derive(Clone, Copy, Debug)]
pub(super) enum ConflictCause {
    SameLines,
    Moved,
    /// They fit in several ways, with different results.
    Unclear,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Collision {
    /// The line's number in the current text.
    pub(super) line: usize,
    pub(super) cause: ConflictCause,
}

/// One side's hunk, as a part of the merged text.
#[derive(Clone, Debug)]
pub(super) struct MergeStep {
    pub(super) side: Side,
    pub(super) hunk: Hunk,
    /// Whether the other side made the same change, so that this one adds no lines.
    pub(super) is_repeat: bool,
}

/// Gives both sides' hunks in the order in which they make up the merged text.
pub(super) fn steps(versions: &MergeVersions<'_>, first: FirstAtEnd) -> Result<Vec<MergeStep>, Vec<Collision>> {
    let merger = Merger::new(versions, first);
    let (mut current, mut incoming) = (&merger.current.stretches[..], &merger.incoming.stretches[..]);
    let (mut steps, mut collisions) = (Vec::new(), Vec::new());
    while let Some(meeting) = Meeting::take(&mut current, &mut incoming) {
        match merger.settle(&meeting) {
            Ok(settled) => steps.extend(settled),
            Err(collision) => collisions.push(collision),
        }
    }
    if collisions.is_empty() { Ok(steps) } else { Err(collisions) }
}

/// A run of the merged text, as each side would have it.
pub(super) struct Passage {
    pub(super) current: Vec<TextId>,
    pub(super) incoming: Vec<TextId>,
    /// Where they differ: the number of the current text's line that collides, if that side wrote it.
    pub(super) written_line: Option<usize>,
}

/// Merges what fits, and keeps both sides of what does not.
pub(super) fn passages(versions: &MergeVersions<'_>) -> Vec<Passage> {
    let merger = Merger::new(versions, FirstAtEnd::Current);
    let (mut current, mut incoming) = (&merger.current.stretches[..], &merger.incoming.stretches[..]);
    let agreed = |texts: Vec<TextId>| Passage { current: texts.clone(), incoming: texts, written_line: None };
    let unchanged = |lines: &[Line]| agreed(lines.iter().map(|line| line.text).collect());
    let (mut passages, mut position) = (Vec::new(), 0);
    while let Some(meeting) = Meeting::take(&mut current, &mut incoming) {
        passages.push(unchanged(&versions.base[position..meeting.base.start]));
        position = meeting.base.end;
        passages.push(match merger.settle(&meeting) {
            Ok(steps) => agreed(merger.outcome(&meeting, steps).texts),
            Err(collision) => merger.both_sides(&meeting, collision),
        });
    }
    passages.push(unchanged(&versions.base[position..]));
    passages
}

/// Stretches of the two sides that overlap or touch, or one stretch that is alone.
struct Meeting<'a> {
    base: Range<usize>,
    current: &'a [Stretch],
    incoming: &'a [Stretch],
}

impl<'a> Meeting<'a> {
    /// Takes the first meeting off the two sides' stretches.
    fn take(current: &mut &'a [Stretch], incoming: &mut &'a [Stretch]) -> Option<Self> {
        let start = current.first().into_iter().chain(incoming.first()).map(|it| it.base.start).min()?;
        let (mut end, mut from_current, mut from_incoming) = (start, 0, 0);
        loop {
            if let Some(next) = current.get(from_current).filter(|it| it.base.start <= end) {
                end = end.max(next.base.end);
                from_current += 1;
            } else if let Some(next) = incoming.get(from_incoming).filter(|it| it.base.start <= end) {
                end = end.max(next.base.end);
                from_incoming += 1;
            } else {
                break;
            }
        }
        let (current, incoming) = (current.split_off(..from_current)?, incoming.split_off(..from_incoming)?);
        Some(Self { base: start..end, current, incoming })
    }

    fn has_one_reading(&self) -> bool {
        self.current.iter().chain(self.incoming).all(Stretch::has_one_reading)
    }
}

fn read(stretches: &[Stretch], way: usize) -> Vec<Hunk> {
    stretches.iter().flat_map(|stretch| stretch.reading(way)).cloned().collect()
}

/// What a meeting comes to under one reading of each side.
struct MeetingOutcome {
    steps: Vec<MergeStep>,
    texts: Vec<TextId>,
    /// Where both sides added lines at one place: the two runs in `texts`, which could as well be swapped.
    ties: Vec<[Range<usize>; 2]>,
}

impl MeetingOutcome {
    /// Whether `texts` is a right result under this reading.
    fn admits(&self, texts: &[TextId]) -> bool {
        if texts.len() != self.texts.len() {
            return false;
        }
        let mut own = self.texts.clone();
        for [first, second] in &self.ties {
            let both = first.start..second.end;
            if own[both.clone()] != texts[both.clone()] {
                own[both].rotate_left(first.len());
            }
        }
        own == texts
    }
}

struct Merger<'a> {
    versions: &'a MergeVersions<'a>,
    first: FirstAtEnd,
    current: Changes,
    incoming: Changes,
    /// How often each text is in the base.
    in_base: Vec<u32>,
    /// The lines that one side added and the other did not.
    added_by_one: OnceCell<Vec<LineWords>>,
}

impl<'a> Merger<'a> {
    fn new(versions: &'a MergeVersions<'a>, first: FirstAtEnd) -> Self {
        Self {
            versions,
            first,
            current: Changes::of(versions, &versions.current),
            incoming: Changes::of(versions, &versions.incoming),
            in_base: versions.count(&versions.base),
            added_by_one: OnceCell::new(),
        }
    }

    /// What each side alone has made of a meeting.
    fn both_sides(&self, meeting: &Meeting<'_>, collision: Collision) -> Passage {
        let alone = |side: Side, stretches: &[Stretch]| {
            let steps = read(stretches, 0).into_iter().map(|hunk| MergeStep { side, hunk, is_repeat: false });
            self.outcome(meeting, steps.collect()).texts
        };
        let is_written = read(meeting.current, 0).iter().any(|hunk| hunk.side.contains(&(collision.line - 1)));
        Passage {
            current: alone(Side::Current, meeting.current),
            incoming: alone(Side::Incoming, meeting.incoming),
            written_line: is_written.then_some(collision.line),
        }
    }

    /// Gives the steps whose result is right under every reading.
    ///
    /// Both sides are read with the same lean. Whether a paragraph was added with the blank line before it or the one
    /// after it cannot be known, but two writers of one note are taken to do the same.
    fn settle(&self, meeting: &Meeting<'_>) -> Result<Vec<MergeStep>, Collision> {
        let is_alone = meeting.current.is_empty() || meeting.incoming.is_empty();
        if is_alone || meeting.has_one_reading() {
            return self.fit(read(meeting.current, 0), read(meeting.incoming, 0), true);
        }
        let mut outcomes = Vec::new();
        for (current_way, (_, lean)) in WAYS.iter().enumerate() {
            for incoming_way in (0..WAYS.len()).filter(|&way| WAYS[way].1 == *lean) {
                let steps =
                    self.fit(read(meeting.current, current_way), read(meeting.incoming, incoming_way), false)?;
                outcomes.push(self.outcome(meeting, steps));
            }
        }
        match outcomes.iter().position(|it| outcomes.iter().all(|other| other.admits(&it.texts))) {
            Some(agreed) => Ok(outcomes.swap_remove(agreed).steps),
            None => Err(self.collision(meeting.current[0].reading(0)[0].side.start, ConflictCause::Unclear)),
        }
    }

    fn outcome(&self, meeting: &Meeting<'_>, steps: Vec<MergeStep>) -> MeetingOutcome {
        let base = &self.versions.base;
        let (mut texts, mut ties, mut position) = (Vec::new(), Vec::new(), meeting.base.start);
        let mut last_run: Option<(&Hunk, Range<usize>)> = None;
        for step in steps.iter().filter(|step| !step.is_repeat) {
            texts.extend(base[position.min(step.hunk.base.start)..step.hunk.base.start].iter().map(|it| it.text));
            position = position.max(step.hunk.base.end);
            let start = texts.len();
            texts.extend(self.added(step.side, &step.hunk).iter().map(|line| line.text));
            if let Some((earlier, run)) = last_run.replace((&step.hunk, start..texts.len()))
                && earlier.base.is_empty()
                && earlier.base == step.hunk.base
            {
                ties.push([run, start..texts.len()]);
            }
        }
        texts.extend(base[position..meeting.base.end].iter().map(|line| line.text));
        MeetingOutcome { steps, texts, ties }
    }

    /// Fits one reading of each side together. `is_sure` says that they have no other.
    fn fit(&self, current: Vec<Hunk>, incoming: Vec<Hunk>, is_sure: bool) -> Result<Vec<MergeStep>, Collision> {
        let mut steps = Vec::new();
        let mut repeats = vec![false; incoming.len()];
        for ours in &current {
            for index in touching(&incoming, ours) {
                let is_same = self.judge(ours, &incoming[index], is_sure);
                repeats[index] |= is_same.map_err(|cause| self.collision(ours.side.start, cause))?;
            }
        }
        for ours in &current {
            let pieces = self
                .make_room(Side::Current, ours, &incoming[touching(&incoming, ours)])
                .ok_or_else(|| self.collision(ours.side.start, ConflictCause::Unclear))?;
            steps.extend(pieces.into_iter().map(|hunk| MergeStep { side: Side::Current, hunk, is_repeat: false }));
        }
        for (theirs, is_repeat) in incoming.iter().zip(repeats) {
            let neighbours = &current[touching(&current, theirs)];
            let pieces = self
                .make_room(Side::Incoming, theirs, neighbours)
                .ok_or_else(|| self.collision(neighbours[0].side.start, ConflictCause::Unclear))?;
            steps.extend(pieces.into_iter().map(|hunk| MergeStep { side: Side::Incoming, hunk, is_repeat }));
        }
        steps.sort_by_key(|step| (step.hunk.base.start, step.hunk.base.end, self.rank(step)));
        Ok(steps)
    }

    /// Orders two runs that were added at one place. A run that starts a section goes last, so that the other stays
    /// under the heading that it was written under.
    fn rank(&self, step: &MergeStep) -> (bool, bool) {
        let mut lines = self.added(step.side, &step.hunk).iter();
        let starts_section = lines.any(|line| line.kind == LineKind::Heading);
        let incoming_first = self.first == FirstAtEnd::Incoming && step.hunk.base.start == self.versions.base.len();
        (starts_section, (step.side == Side::Incoming) != incoming_first)
    }

    /// Checks that two hunks which overlap or touch can both be applied, and says whether they are the same change.
    fn judge(&self, ours: &Hunk, theirs: &Hunk, is_sure: bool) -> Result<bool, ConflictCause> {
        let (our_lines, their_lines) = (self.added(Side::Current, ours), self.added(Side::Incoming, theirs));
        let is_same = ours.base == theirs.base && same_words(our_lines, their_lines);
        let shared = ours.base.start.max(theirs.base.start)..ours.base.end.min(theirs.base.end);

        if !shared.is_empty() {
            if ours.has_move || theirs.has_move {
                return Err(ConflictCause::Moved);
            }
            let both_only_remove = our_lines.is_empty() && their_lines.is_empty();
            if !is_same && !both_only_remove {
                return Err(ConflictCause::SameLines);
            }
            self.check_gone(&self.versions.base[shared], is_sure)?;
            return Ok(is_same);
        }

        // A line added beside moved ones may belong with them, or with those that stayed.
        let adds_beside_our_move = ours.has_move && self.may_add_lines(Side::Incoming, theirs);
        let adds_beside_their_move = theirs.has_move && self.may_add_lines(Side::Current, ours);
        if adds_beside_our_move || adds_beside_their_move {
            return Err(ConflictCause::Moved);
        }
        // The same new words in the same place are one addition. One more of a line that repeats anyway may be two.
        let is_new = |line: &Line| line.kind != LineKind::Blank && self.in_base[line.text as usize] == 0;
        if is_same {
            return if our_lines.iter().any(is_new) { Ok(true) } else { Err(ConflictCause::Unclear) };
        }
        let ours_may_be_there = ours.base.is_empty() && is_among(our_lines, their_lines);
        let theirs_may_be_there = theirs.base.is_empty() && is_among(their_lines, our_lines);
        if ours_may_be_there || theirs_may_be_there { Err(ConflictCause::Unclear) } else { Ok(false) }
    }

    /// Whether `hunk` may do more than remove lines, or edit one.
    fn may_add_lines(&self, side: Side, hunk: &Hunk) -> bool {
        let words = |line: &Line| LineWords::of(self.versions.words(line.text));
        match (&self.versions.base[hunk.base.clone()], self.added(side, hunk)) {
            (_, []) => false,
            ([old], [new]) => words(old).likeness(&words(new)) == 0,
            _ => true,
        }
    }

    /// Checks that lines which both sides removed were the same ones for both, and live on in neither.
    fn check_gone(&self, removed: &[Line], is_sure: bool) -> Result<(), ConflictCause> {
        let has_unique_line = removed.iter().any(|line| self.in_base[line.text as usize] == 1);
        if !is_sure && !has_unique_line {
            return Err(ConflictCause::Unclear);
        }
        let (by_current, by_incoming) = (&self.current.added, &self.incoming.added);
        let added = self.added_by_one.get_or_init(|| {
            by_current.symmetric_difference(by_incoming).map(|&text| LineWords::of(self.versions.words(text))).collect()
        });
        if removed.len().saturating_mul(added.len()) > MOST_PAIRS {
            return Err(ConflictCause::SameLines);
        }
        for line in removed {
            let words = LineWords::of(self.versions.words(line.text));
            let is_back = by_current.contains(&line.text) != by_incoming.contains(&line.text);
            if is_back || added.iter().any(|other| other.likeness(&words) > 0) {
                return Err(ConflictCause::Moved);
            }
        }
        Ok(())
    }

    /// Cuts `hunk` wherever one of the other side's `neighbours` adds lines inside it. Gives `None` if it is not clear
    /// which of its new lines come before those, and which after.
    fn make_room(&self, side: Side, hunk: &Hunk, neighbours: &[Hunk]) -> Option<Vec<Hunk>> {
        let is_inside = |other: &&Hunk| hunk.base.start < other.base.start && other.base.end < hunk.base.end;
        let additions = neighbours.iter().filter(|other| other.base.is_empty()).filter(is_inside);
        let cuts: Vec<usize> = additions.map(|other| other.base.start - hunk.base.start).collect();
        let mut edited = Vec::new();
        if !cuts.is_empty() && !hunk.side.is_empty() {
            let words = |lines: &[Line]| -> Vec<_> {
                lines.iter().map(|it| LineWords::of(self.versions.words(it.text))).collect()
            };
            edited = edited_lines(&words(&self.versions.base[hunk.base.clone()]), &words(self.added(side, hunk)))?;
        }
        let (mut pieces, mut rest) = (Vec::new(), hunk.clone());
        for cut in cuts {
            let (base_cut, side_cut) = (hunk.base.start + cut, hunk.side.start + matching_cut(hunk, &edited, cut)?);
            pieces.push(Hunk { base: rest.base.start..base_cut, side: rest.side.start..side_cut, ..rest });
            (rest.base.start, rest.side.start) = (base_cut, side_cut);
        }
        pieces.push(rest);
        Some(pieces)
    }

    fn added(&self, side: Side, hunk: &Hunk) -> &[Line] {
        &self.versions.side(side)[hunk.side.clone()]
    }

    fn collision(&self, index_in_current: usize, cause: ConflictCause) -> Collision {
        Collision { line: (index_in_current + 1).min(self.versions.current.len().max(1)), cause }
    }
}

/// The indexes of the `hunks` that overlap or touch `other`.
fn touching(hunks: &[Hunk], other: &Hunk) -> Range<usize> {
    let first = hunks.partition_point(|hunk| hunk.base.end < other.base.start);
    first..hunks.partition_point(|hunk| hunk.base.start <= other.base.end)
}

/// How many of a hunk's new lines stand for its first `cut` old ones, given the lines that were `edited`.
fn matching_cut(hunk: &Hunk, edited: &[(usize, usize)], cut: usize) -> Option<usize> {
    let (before, after) = edited.split_at(edited.partition_point(|&(from, _)| from < cut));
    let (old_start, new_start) = before.last().map_or((0, 0), |&(from, to)| (from + 1, to + 1));
    let (old_end, new_end) = after.first().copied().unwrap_or((hunk.base.len(), hunk.side.len()));
    if new_start == new_end || cut == old_start {
        Some(new_start)
    } else if cut == old_end {
        Some(new_end)
    } else if old_end - old_start == new_end - new_start {
        Some(new_start + cut - old_start)
    } else {
        None
    }
}

/// Whether all the words of `run` are among `others`, in order and in the same section, so that they may be the same
/// lines.
fn is_among(run: &[Line], others: &[Line]) -> bool {
    let mut wanted = run.iter().filter(|line| line.kind != LineKind::Blank).peekable();
    let has_words = wanted.peek().is_some();
    let has_heading = run.iter().any(|line| line.kind == LineKind::Heading);
    let mut others = others.iter().take_while(|line| has_heading || line.kind != LineKind::Heading);
    has_words && wanted.all(|line| others.any(|other| other.text == line.text))
}
