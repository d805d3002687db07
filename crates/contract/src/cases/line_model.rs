//! Notes whose lines each have an identity, so that the right result of a merge is known without a diff.

use std::collections::{HashMap, HashSet};

/// What the lines that repeat say.
const REPEATED: &[&str] = &["status: open", "status: done", "- coffee", ""];

#[derive(Clone, Debug, PartialEq)]
struct Line {
    id: usize,
    text: String,
}

/// A heading and its lines. One that was removed stays as an empty place.
#[derive(Clone, Debug, PartialEq)]
struct Section {
    id: usize,
    lines: Vec<Line>,
}

#[derive(Clone, Debug)]
pub(super) struct Note {
    sections: Vec<Section>,
    ending: &'static str,
    has_final_newline: bool,
}

impl Note {
    fn lines(&self) -> impl Iterator<Item = &Line> {
        self.sections.iter().flat_map(|section| &section.lines)
    }

    pub(super) fn text(&self) -> String {
        let lines: Vec<_> = self.lines().map(|line| line.text.as_str()).collect();
        // An empty last line is nothing without its ending.
        let is_ended = lines.last().is_some_and(|last| self.has_final_newline || last.is_empty());
        lines.join(self.ending) + if is_ended { self.ending } else { "" }
    }

    fn texts_by_id(&self) -> HashMap<usize, &str> {
        self.lines().map(|line| (line.id, line.text.as_str())).collect()
    }
}

/// What a writer can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Edit {
    Replace,
    Add,
    Remove,
    AddSection,
    RemoveSection,
    MoveLine,
    MoveSection,
}

impl Edit {
    pub(super) const IN_PLACE: &[Self] =
        &[Self::Replace, Self::Add, Self::Remove, Self::AddSection, Self::RemoveSection];
    pub(super) const MOVES: &[Self] = &[Self::MoveLine, Self::MoveSection];
}

/// Makes notes and edits them, by a seed.
pub(super) struct Writers {
    random: u64,
    next_id: usize,
    /// Of a hundred new lines, how many say something that repeats.
    repeats: usize,
    moved_lines: HashSet<usize>,
}

impl Writers {
    pub(super) fn new(seed: u64, repeats: usize) -> Self {
        Self { random: seed, next_id: 0, repeats, moved_lines: HashSet::new() }
    }

    /// A number below `bound`, from SplitMix64.
    pub(super) fn below(&mut self, bound: usize) -> usize {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.random ^ (self.random >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    fn id(&mut self) -> usize {
        self.next_id += 1;
        self.next_id
    }

    fn line(&mut self) -> Line {
        let id = self.id();
        let does_repeat = self.below(100) < self.repeats;
        Line { id, text: if does_repeat { REPEATED[self.below(REPEATED.len())].to_owned() } else { format!("- {id}") } }
    }

    fn section(&mut self) -> Section {
        let id = self.id();
        let mut lines = vec![Line { id, text: format!("## {id}") }];
        for _ in 0..=self.below(4) {
            lines.push(self.line());
        }
        Section { id, lines }
    }

    pub(super) fn note(&mut self) -> Note {
        let sections = (0..3 + self.below(3)).map(|_| self.section()).collect();
        Note { sections, ending: ["\n", "\r\n"][self.below(2)], has_final_newline: self.below(2) == 0 }
    }

    /// Makes one of the `edits`, and now and then saves the note as another editor would.
    pub(super) fn edit(&mut self, note: &mut Note, edits: &[Edit]) {
        let before = note.text();
        // An edit that cannot be seen, such as swapping equal lines, is given up for another. A tiny note may have none.
        for _ in 0..100 {
            let edit = edits[self.below(edits.len())];
            let (mut edited, moved_before) = (note.clone(), self.moved_lines.clone());
            self.apply(&mut edited, edit);
            if edited.text() != before {
                *note = edited;
                break;
            }
            self.moved_lines = moved_before;
        }
        match self.below(12) {
            0 => note.ending = if note.ending == "\n" { "\r\n" } else { "\n" },
            1 => note.has_final_newline = !note.has_final_newline,
            _ => {}
        }
    }

    fn apply(&mut self, note: &mut Note, edit: Edit) {
        let sections = &mut note.sections;
        let (at, other) = (self.below(sections.len()), self.below(sections.len()));
        let length = sections[at].lines.len();
        match edit {
            Edit::AddSection => sections.insert(at + 1, self.section()),
            _ if length == 0 => {}
            Edit::Add => sections[at].lines.insert(1 + self.below(length), self.line()),
            Edit::RemoveSection => sections[at].lines.clear(),
            Edit::MoveSection => {
                let section = sections.remove(at);
                sections.insert(other, section);
            }
            Edit::Replace => {
                let (index, new) = (self.below(length), self.line());
                let line = &mut sections[at].lines[index];
                line.text = match (index, REPEATED.contains(&&*new.text)) {
                    (0, _) => format!("## {} as {}", line.id, new.id),
                    (_, true) => new.text,
                    (_, false) => format!("- {} as {}", line.id, new.id),
                };
            }
            _ if length == 1 => {}
            Edit::Remove => drop(sections[at].lines.remove(1 + self.below(length - 1))),
            Edit::MoveLine if sections[other].lines.is_empty() => {}
            Edit::MoveLine => {
                let line = sections[at].lines.remove(1 + self.below(length - 1));
                self.moved_lines.insert(line.id);
                let place = 1 + self.below(sections[other].lines.len());
                sections[other].lines.insert(place, line);
            }
        }
    }

    /// Whether `merged` has both sides' changes to `base` and nothing else. Only the side `mover` has moved anything.
    ///
    /// Lines that the two sides added at one place may be in either order.
    pub(super) fn is_right(&self, base: &Note, mover: &Note, other: &Note, merged: &str) -> bool {
        let Some(texts) = merged_texts(base, mover, other) else { return false };
        let mut other = other.clone();
        let mut place = 0;
        let mut sections = Vec::new();
        for section in other.sections {
            // A new section follows the one before it.
            place = mover.sections.iter().position(|it| it.id == section.id).unwrap_or(place);
            sections.push((place, section));
        }
        sections.sort_by_key(|(place, _)| *place);
        other.sections = sections.into_iter().map(|(_, section)| section).collect();

        let survivors =
            |note: &Note| -> Vec<usize> { note.lines().map(|it| it.id).filter(|id| texts.contains_key(id)).collect() };
        let (one, mut two) = (survivors(mover), survivors(&other));
        two.retain(|id| !self.moved_lines.contains(id) || !one.contains(id));
        let expected = Interleaving { texts, shared: one.iter().copied().filter(|id| two.contains(id)).collect() };

        // A side without a line break does not show which ending its editor would have used.
        let has_new_ending = |side: &&Note| side.ending != base.ending && side.text().contains('\n');
        let ending = [mover, &other].into_iter().find(has_new_ending).unwrap_or(base).ending;
        let keeps_its_ending = merged.matches('\n').count() == merged.matches(ending).count()
            && merged.matches('\r').count() == merged.matches(ending).count() * (ending.len() - 1);
        keeps_its_ending && expected.allows(&one, &two, &merged.lines().collect::<Vec<_>>())
    }
}

/// Whether the two sides changed or removed no line in common.
pub(super) fn changed_different_lines(base: &Note, one: &Note, other: &Note) -> bool {
    let (one, other) = (one.texts_by_id(), other.texts_by_id());
    base.texts_by_id().iter().all(|(id, text)| one.get(id) == Some(text) || other.get(id) == Some(text))
}

/// Whether both sides changed lines under one heading.
pub(super) fn share_a_section(base: &Note, one: &Note, other: &Note) -> bool {
    let has_changed = |side: &Note, section: &Section| side.sections.iter().all(|it| it != section);
    base.sections.iter().any(|section| has_changed(one, section) && has_changed(other, section))
}

/// Whether `side` changed both lines between which `other` added one. If it wrote others in their place, no text need
/// show which of them come first.
pub(super) fn changed_around_an_addition(base: &Note, side: &Note, other: &Note) -> bool {
    let (in_base, in_side) = (base.texts_by_id(), side.texts_by_id());
    let is_changed = |line: &&Line| in_side.get(&line.id) != Some(&line.text.as_str());
    let lines: Vec<_> = base.lines().collect();
    let others: Vec<_> = other.lines().map(|line| line.id).collect();
    let adds_after = |line: &Line| {
        let next = others.iter().position(|id| *id == line.id).and_then(|at| others.get(at + 1));
        next.is_some_and(|id| !in_base.contains_key(id))
    };
    lines.windows(2).any(|pair| pair.iter().all(is_changed) && adds_after(pair[0]))
}

/// What each line that survives says, or `None` if the sides changed one in different ways.
fn merged_texts(base: &Note, one: &Note, other: &Note) -> Option<HashMap<usize, String>> {
    let [base, one, other] = [base, one, other].map(Note::texts_by_id);
    let mut texts = HashMap::new();
    for id in one.keys().chain(other.keys()) {
        let text = match (base.get(id), one.get(id), other.get(id)) {
            (was, unchanged, text) | (was, text, unchanged) if was == unchanged => text,
            (_, text, same) if text == same => text,
            _ => return None,
        };
        if let Some(text) = text {
            texts.insert(*id, (*text).to_owned());
        }
    }
    Some(texts)
}

struct Interleaving {
    texts: HashMap<usize, String>,
    /// The lines that are in both lists.
    shared: HashSet<usize>,
}

impl Interleaving {
    /// Whether `merged` is the lines of both lists, each in its own order.
    fn allows(&self, one: &[usize], two: &[usize], merged: &[&str]) -> bool {
        let Some((line, rest)) = merged.split_first() else { return one.is_empty() && two.is_empty() };
        let fits = |ids: &[usize]| ids.first().is_some_and(|id| self.texts[id] == *line);
        let fits_alone = |ids: &[usize]| fits(ids) && !self.shared.contains(&ids[0]);
        (fits(one) && one.first() == two.first() && self.allows(&one[1..], &two[1..], rest))
            || (fits_alone(one) && self.allows(&one[1..], two, rest))
            || (fits_alone(two) && self.allows(one, &two[1..], rest))
    }
}
