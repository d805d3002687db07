//! Ranking, on model-labelled questions, beside plain FTS5 BM25 with Porter stemming.
//!
//! Every second question is held out, as are all of `turns.txt`: look only at the others when changing a weight or a word list.

use soulfs_door::{Door, DoorOptions, SearchQuery};

use crate::support::Scratch;

const COLLECTIONS: [&str; 2] = [include_str!("chats.txt"), include_str!("diary.txt")];

#[derive(Default)]
struct Note {
    name: String,
    text: String,
    /// Each with whether it is held out.
    questions: Vec<(&'static str, bool)>,
}

/// The collection, with so many sessions in each note.
fn notes(collection: &'static str, sessions: usize) -> Vec<Note> {
    let (mut notes, mut is_held_out) = (Vec::<Note>::new(), true);
    for (number, session) in collection.split("\n== ").skip(1).enumerate() {
        let (head, body) = session.split_once('\n').unwrap();
        let (name, date) = head.split_once(" | ").unwrap_or((head, head));
        if number % sessions == 0 {
            notes.push(Note { name: name.to_owned(), ..Note::default() });
        }
        let note = notes.last_mut().unwrap();
        note.text += &format!("{date}\n\n");
        for line in body.lines() {
            match line.strip_prefix("? ") {
                Some(question) => {
                    is_held_out = !is_held_out;
                    note.questions.push((question, is_held_out));
                }
                None => note.text += &format!("{line}\n\n"),
            }
        }
    }
    notes
}

/// The messages, with up to so many dated turns in each note.
fn turns(most: usize) -> Vec<Note> {
    let mut notes = Vec::<Note>::new();
    for day in include_str!("turns.txt").split("\n== ").skip(1) {
        let (head, body) = day.split_once('\n').unwrap();
        let ((number, date), mut turn) = (head.split_once(" | ").unwrap(), 0);
        for line in body.lines() {
            if let Some(question) = line.strip_prefix("? ") {
                notes.last_mut().unwrap().questions.push((question, true));
                continue;
            }
            if turn % most == 0 {
                notes.push(Note { name: format!("s{number}t{turn}"), text: format!("{date}\n\n"), ..Note::default() });
            }
            notes.last_mut().unwrap().text += &format!("{line}\n\n");
            turn += 1;
        }
    }
    notes
}

/// Gives the names of the notes for a question, best first.
type Ranker = Box<dyn Fn(&str) -> Vec<String>>;

fn soulfs(notes: &[Note]) -> Ranker {
    let scratch = Scratch::new();
    notes.iter().for_each(|note| drop(scratch.put(&format!("src/{}.md", note.name), &note.text)));
    scratch.line("import src box").ok();
    Box::new(move |question| {
        let hits = Door::open(&scratch.home(), &DoorOptions::default()).unwrap().search(&SearchQuery::new(question));
        hits.unwrap().iter().map(|hit| hit.id.path().replace(".md", "")).collect()
    })
}

fn plain_bm25(notes: &[Note]) -> Ranker {
    let db = rusqlite::Connection::open_in_memory().unwrap();
    db.execute_batch("CREATE VIRTUAL TABLE notes USING fts5(name, text, tokenize = 'porter unicode61')").unwrap();
    for note in notes {
        db.execute("INSERT INTO notes VALUES (?, ?)", [&note.name, &note.text]).unwrap();
    }
    Box::new(move |question| {
        let words = question.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let any_word = words.map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(" OR ");
        let mut select = db.prepare("SELECT name FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10").unwrap();
        select.query_map([any_word], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    })
}

/// Recall at 1 and at 3, and the mean reciprocal rank.
fn figures(ranks: &[Option<usize>]) -> [f64; 3] {
    let mean =
        |value: &dyn Fn(usize) -> f64| ranks.iter().flatten().map(|it| value(*it)).sum::<f64>() / ranks.len() as f64;
    [mean(&|rank| (rank < 1).into()), mean(&|rank| (rank < 3).into()), mean(&|rank| 1.0 / (rank + 1) as f64)]
}

/// With `--nocapture`, it prints the table of `docs/search.md`.
#[test]
fn whole_questions_rank_at_least_as_well_as_with_plain_bm25() {
    for sessions in [1, 2] {
        // By whether the question is held out, and then by ranker.
        let mut ranks: [[Vec<Option<usize>>; 2]; 2] = Default::default();
        for notes in COLLECTIONS.map(|collection| notes(collection, sessions)) {
            for (number, rank) in [soulfs(&notes), plain_bm25(&notes)].iter().enumerate() {
                for (note, &(question, is_held_out)) in
                    notes.iter().flat_map(|it| it.questions.iter().map(move |q| (it, q)))
                {
                    let place = rank(question).iter().position(|name| *name == note.name);
                    if number == 0 && !is_held_out && place != Some(0) {
                        println!("not first ({place:?}): {question}");
                    }
                    ranks[usize::from(is_held_out)][number].push(place);
                }
            }
        }
        for (part, [ours, plain]) in ["tuning", "held out"].iter().zip(ranks) {
            let (count, ours, plain) = (ours.len(), figures(&ours), figures(&plain));
            println!("{sessions} a note, {part}, {count} questions: soulfs {ours:.3?}, plain {plain:.3?}");
            assert!(count >= 50 && plain[2] > 0.5, "the baseline is broken");
            assert!(ours.iter().zip(plain).all(|(ours, plain)| *ours >= plain), "{ours:?} is below {plain:?}");
        }
    }
}

#[test]
fn so_do_questions_about_single_turns() {
    for most in [1, 3, usize::MAX] {
        let notes = turns(most);
        let [ours, plain] = [soulfs(&notes), plain_bm25(&notes)].map(|rank| {
            let asked = notes.iter().flat_map(|note| note.questions.iter().map(move |it| (note, it.0)));
            figures(&Vec::from_iter(asked.map(|(note, it)| rank(it).iter().position(|name| *name == note.name))))
        });
        println!("turns in {} notes: soulfs {ours:.3?}, plain {plain:.3?}", notes.len());
        assert!(plain[2] > 0.3, "the baseline is broken");
        assert!(ours.iter().zip(plain).all(|(ours, plain)| *ours >= plain), "{ours:?} is below {plain:?}");
    }
}
