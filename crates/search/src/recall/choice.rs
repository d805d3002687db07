//! Choosing the passages for a prompt: rank the notes, judge the best parts of the best ones, and fill an answer.
//!
//! Of a long prompt, the first and the last 512 bytes are read. Then recall takes these steps:
//!
//! 1. It ranks the notes as search does, passing over those that are loaded, hidden from the caller or another
//!    project's.
//! 2. It cuts the best five into passages of up to 440 bytes. A dated line, such as `- 2031-04-09: fact`, is a passage
//!    by itself. The cuts do not depend on the prompt, so a passage that was given is known again and left out.
//! 3. It compares each passage's words with the prompt's. A passage has a word if its text, its heading or its note's
//!    title does, and has half of it by a synonym or another ending. "Rollback" stands for "roll back".
//! 4. If a passage bears on the prompt, it is given. The best passages of the top three notes come too, if those notes
//!    score 30% as well.

use soulfs_links::searchable;
use soulfs_vault::{NoteId, Revision};
use soulfs_vfs::Result;

use super::parts::{Part, parts};
use super::prompt::{Naming, Prompt, Terms};
use super::query::{RecallQuery, RecalledPassage};
use super::rule::{Bearing, Evidence, bearing};
use crate::index::{IndexView, Segment};
use crate::note::NoteOutline;
use crate::pace::Pace;
use crate::rank::{Ranking, Scored};
use crate::snippet::passage;
use crate::text::pieces;

const MOST_PASSAGES: usize = 3;
/// Of the passages' texts and ids together.
const MOST_BYTES: usize = 1600;
/// How many notes are read, besides those with a passage that was given.
const NOTES_READ: usize = 5;
/// The part of the best passage's score that another must have.
const GOOD_PASSAGE: f32 = 0.6;
/// The part of the best note's score that another must have.
const GOOD_NOTE: f32 = 0.3;
/// How many of the names and tags over a passage count for it, and how much of each.
const MOST_LABELS: usize = 16;
const LABEL_BYTES: usize = 200;

/// A passage that has been judged.
struct Candidate {
    passage: RecalledPassage,
    bearing: Bearing,
    is_given: bool,
    score: f32,
    /// Its note's place in the ranking, from 0.
    place: usize,
    note_score: f32,
}

/// What is the same for each note that is judged.
struct Judge<'a> {
    query: &'a RecallQuery,
    prompt: Prompt,
    ranking: Ranking,
}

pub(super) fn passages(
    views: &[IndexView<'_>],
    query: &RecallQuery,
    may_read: &dyn Fn(&NoteId) -> bool,
) -> Result<Vec<RecalledPassage>> {
    let words = query.words();
    let prompt = Prompt::of(&words);
    if prompt.words.is_empty() {
        return Ok(Vec::new());
    }
    let (views, segments): (Vec<&IndexView<'_>>, Vec<&Segment>) =
        views.iter().flat_map(|view| view.state.segments.iter().map(move |segment| (view, segment))).unzip();
    let ranking = Ranking::new(&prompt.with_compounds(&words), &segments, Pace::Hurried, |_, _| true)?;
    let mut judge = Judge { query, prompt, ranking };
    let (mut candidates, mut likeliest) = (Vec::new(), Vec::new().into_iter());
    let (mut place, mut notes_to_read) = (0, NOTES_READ);
    while place < notes_to_read {
        if likeliest.len() == 0 {
            likeliest = judge.ranking.next(NOTES_READ).into_iter();
        }
        let Some(scored) = likeliest.next() else { break };
        let view = views[scored.segment];
        let id = view.vault.note(&segments[scored.segment].path(scored.note)?)?;
        if query.leaves_out(&id) || !may_read(&id) {
            continue;
        }
        // Where the files are the truth, one can go at any moment.
        let Some(content) = view.snapshot.read(id.vault(), id.path())? else { continue };
        let of_note = judge.candidates(&id, &searchable(&content.bytes), &scored, place);
        if of_note.iter().any(|candidate| candidate.is_given) {
            notes_to_read += 1;
        }
        candidates.extend(of_note);
        place += 1;
    }
    Ok(fill(worth_giving(candidates)))
}

impl Judge<'_> {
    /// The best passages of a note that are not unrelated, those that bear on the prompt first.
    fn candidates(&self, id: &NoteId, text: &str, scored: &Scored, place: usize) -> Vec<Candidate> {
        let outline = NoteOutline::of(id.path(), text);
        let parts = parts(text, &outline);
        let (mut candidates, mut not_given) = (Vec::new(), 0);
        // A line that was given may be repeated thousands of times.
        let most_judged = MOST_PASSAGES + self.query.given.len();
        for (part, score) in self.best_parts(text, &parts, scored).into_iter().take(most_judged) {
            let bearing = bearing(&self.prompt, &self.evidence(id, text, &outline, part), &self.ranking);
            let shown = passage(text, part.span.clone());
            let digest = Revision::of(shown.snippet.as_bytes()).short();
            let is_given = self.query.given.contains(&digest);
            // How well a list of memories ranks says nothing for any one of them.
            if bearing == Bearing::Bears || (bearing == Bearing::Touches && !part.is_memory) {
                let (line, text) = (shown.start_line as usize, shown.snippet);
                let passage = RecalledPassage { id: id.clone(), line, text, digest };
                candidates.push(Candidate { passage, bearing, is_given, score, place, note_score: scored.score });
            }
            if !is_given {
                not_given += 1;
            }
            if not_given == MOST_PASSAGES {
                break;
            }
        }
        candidates.sort_by_key(|candidate| candidate.bearing != Bearing::Bears);
        candidates
    }

    /// The parts that score nearly as well as the best, best first. The first part, if the note matches only by its
    /// names.
    fn best_parts<'a>(&self, text: &str, parts: &'a [Part], scored: &Scored) -> Vec<(&'a Part, f32)> {
        let mut numbered = pieces(text).zip(0..).peekable();
        let part_at = |position: u32| {
            while numbered.next_if(|(_, number)| *number < position).is_some() {}
            let start = numbered.peek()?.0.start;
            let number = parts.partition_point(|part| part.span.end <= start);
            parts.get(number)?.span.contains(&start).then_some(number)
        };
        let scores = self.ranking.score_parts(scored, part_at);
        if scores.is_empty() {
            return parts.iter().take(1).map(|part| (part, 0.0)).collect();
        }
        let best = scores.iter().map(|(_, score)| *score).fold(0.0, f32::max);
        let good = scores.into_iter().filter(|(_, score)| *score >= GOOD_PASSAGE * best);
        let mut good: Vec<_> = good.map(|(number, score)| (&parts[number], score)).collect();
        // Among equal memories the later one comes first, since it may correct the others.
        let lateness = |part: &Part| if part.is_memory { part.span.start } else { 0 };
        good.sort_by(|(a, a_score), (b, b_score)| b_score.total_cmp(a_score).then(lateness(b).cmp(&lateness(a))));
        good
    }

    /// A part, with what it stands under: its note's names, tags and date, and the heading above it.
    fn evidence<'a>(&'a self, id: &NoteId, text: &'a str, outline: &NoteOutline, part: &Part) -> Evidence<'a> {
        let terms = Terms::for_prompt(&self.prompt);
        let mut evidence = Evidence { text: &text[part.span.clone()], terms, naming: Naming::None };
        evidence.terms.add(evidence.text);
        // "MEMORY" or "Archive" says nothing of one line, and neither does the date of the first.
        if part.is_memory {
            return evidence;
        }
        let file = id.path().rsplit('/').next().unwrap_or_default().trim_end_matches(".md");
        let heading = outline.headings.iter().rfind(|heading| heading.start <= part.span.start);
        let names = outline.names.iter().chain(&outline.tags).map(String::as_str);
        for label in
            [file].into_iter().chain(heading.map(|heading| &text[heading.clone()])).chain(names).take(MOST_LABELS)
        {
            evidence.terms.add(&label[..label.floor_char_boundary(LABEL_BYTES)]);
        }
        evidence.terms.add_dates(&text[..text.floor_char_boundary(outline.dateline_end())]);
        evidence.naming = self.prompt.naming(&outline.title).max(self.prompt.naming(file));
        evidence
    }
}

/// Those of the `candidates` to give, if there is room: each note's best first, and then the notes' others.
///
/// Passages that were given still set the standard, so that no worse one takes their place.
fn worth_giving(candidates: Vec<Candidate>) -> Vec<RecalledPassage> {
    let bearing = || candidates.iter().filter(|candidate| candidate.bearing == Bearing::Bears);
    let least_score = GOOD_PASSAGE * bearing().map(|candidate| candidate.score).fold(0.0, f32::max);
    let least_note_score = GOOD_NOTE * bearing().map(|candidate| candidate.note_score).fold(0.0, f32::max);
    let is_best_new = bearing().next().is_some_and(|candidate| !candidate.is_given);
    let (mut firsts, mut others, mut last_place) = (Vec::new(), Vec::new(), None);
    for Candidate { passage, bearing, is_given, score, place, note_score } in candidates {
        let is_first_of_note = last_place.replace(place) != Some(place);
        let is_of_good_note = is_first_of_note && note_score >= least_note_score;
        let is_worth_it = match bearing {
            Bearing::Bears => score >= least_score || is_of_good_note,
            // An answer is often worded unlike its question, so a note that ranks as well comes along.
            _ => is_best_new && is_of_good_note && place < MOST_PASSAGES,
        };
        if is_worth_it && !is_given {
            let list = if is_first_of_note { &mut firsts } else { &mut others };
            list.push(passage);
        }
    }
    firsts.extend(others);
    firsts
}

/// As many of the `passages` as an answer has room for, and none twice.
fn fill(passages: Vec<RecalledPassage>) -> Vec<RecalledPassage> {
    let (mut answer, mut room) = (Vec::<RecalledPassage>::new(), MOST_BYTES);
    for passage in passages {
        let bytes = passage.text.len() + passage.id.to_string().len();
        let is_repeated = answer.iter().any(|earlier| earlier.digest == passage.digest);
        if answer.len() < MOST_PASSAGES && bytes <= room && !is_repeated {
            room -= bytes;
            answer.push(passage);
        }
    }
    answer
}
