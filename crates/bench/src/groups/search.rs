//! Ranked search beside ripgrep and SQLite's FTS5 on the same notes, and how the making of its index grows.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rusqlite::Connection;
use serde_json::json;

use super::bulk::MEMORY_LIMIT;
use crate::bench::{Bench, Sizes};
use crate::corpus;
use crate::home::Home;
use crate::mcp::Server;
use crate::measure::{interleave, settle_disk};
use crate::process::{self, time, usage};
use crate::row::{Figure, Row, Target, count};

const QUESTION_WORDS: usize = 8;

/// Some consecutive words of a note: a rare one, and others as common as they come.
pub(super) struct Question {
    pub(super) text: String,
    rare_word: String,
    /// What a search must print.
    answer: String,
}

impl Question {
    pub(super) fn about(number: usize) -> Self {
        let text = corpus::note_text(number);
        let words: Vec<_> = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
        // The long words are the rare ones.
        let rare = words.windows(QUESTION_WORDS).max_by_key(|words| words[0].len()).unwrap_or(&words);
        // Every note in the unspaced script has nearly every pair of its few characters, so any of them may win.
        let answer = if text.contains('の') { "soul://".to_owned() } else { corpus::note_id(number) };
        Self { text: rare.join(" "), rare_word: rare[0].to_owned(), answer }
    }

    /// Whether one note answers it better than all the others.
    pub(super) fn has_one_answer(&self) -> bool {
        self.answer.ends_with(".md")
    }

    fn put_to(&self, server: &mut Server) -> Result<Duration> {
        let (time, reply) = server.call("search_notes", json!({ "query": self.text }))?;
        ensure!(reply.contains(&self.answer), "search_notes did not find {}:\n{reply}", self.answer);
        Ok(time)
    }

    fn put_to_fts5(&self, db: &Connection) -> Result<Duration> {
        let any_word = self.text.split(' ').map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(" OR ");
        let started = Instant::now();
        let mut select = db.prepare_cached("SELECT id FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10")?;
        let ids = select.query_map([any_word], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?;
        let time = started.elapsed();
        ensure!(!ids.is_empty(), "FTS5 found nothing for {}", self.text);
        Ok(time)
    }
}

/// At its quickest: in memory, and merged into one segment.
fn in_fts5(notes: usize) -> Result<Connection> {
    let db = Connection::open_in_memory()?;
    db.execute_batch(
        "CREATE VIRTUAL TABLE notes USING fts5(id UNINDEXED, text, tokenize = 'porter unicode61'); BEGIN",
    )?;
    for number in 0..notes {
        db.execute("INSERT INTO notes VALUES (?, ?)", [corpus::note_id(number), corpus::note_text(number)])?;
    }
    db.execute_batch("INSERT INTO notes(notes) VALUES ('optimize'); COMMIT")?;
    Ok(db)
}

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Sizes { usual, large, few_samples, .. } = bench.sizes;
    let (home, large_home, mut peak) = (Home::with_notes(bench, usual)?, Home::with_notes(bench, large)?, 0);
    let mut index_large = || {
        let used = first_search(&large_home)?;
        peak = used.peak_bytes.max(peak);
        Ok(used.time)
    };
    let [at_usual, at_large] = interleave(few_samples, [&mut || Ok(first_search(&home)?.time), &mut index_large])?;

    let mut rows = warm(bench, &home)?;
    let (work, peer) = (format!("Making the search index, {} notes", count(large)), format!("at {}", count(usual)));
    rows.push(Row::new(&work, at_large, &peer, at_usual, Target::AtMost(12.0)));
    let peak = Figure::Bytes(peak);
    rows.push(Row::new(&format!("{work}, peak memory"), peak, "limit", MEMORY_LIMIT, Target::AtMost(1.0)));
    Ok(rows)
}

/// A search that finds no index.
fn first_search(home: &Home<'_>) -> Result<process::Usage> {
    let index = home.history_dir()?.with_file_name("index");
    if index.exists() {
        fs::remove_dir_all(&index)?;
    }
    // Every run starts with the files' stamps known, which the first look after an import has to learn.
    home.json(&["status"])?;
    settle_disk();
    let Question { text, answer, .. } = Question::about(0);
    let used = usage(&mut home.command(&["search", &text]))?;
    ensure!(index.exists(), "the search saved no index");
    time(&mut home.command(&["search", &text]), &answer)?;
    Ok(used)
}

fn warm(bench: &Bench, home: &Home<'_>) -> Result<Vec<Row>> {
    let (notes, dir) = (bench.sizes.usual, bench.corpus(bench.sizes.usual)?);
    let start = || Server::start(home.command(&["mcp", "--vault", corpus::SOUL]));
    // Each contender asks about the same notes, in every script.
    let questions = || {
        let mut turn = 0;
        move || {
            turn += 1;
            Question::about(turn * 37 % notes)
        }
    };
    let (mut server, db) = (start()?, in_fts5(notes)?);
    let [mut for_tool, mut for_new_server, mut for_command, mut for_rg, mut for_fts5] = [(); 5].map(|()| questions());
    let mut by_command = || {
        let Question { text, answer, .. } = for_command();
        time(&mut home.command(&["search", &text]), &answer)
    };
    let [tool, first_call, command, rg, fts5] = interleave(
        bench.sizes.few_samples * 16,
        [
            &mut || for_tool().put_to(&mut server),
            &mut || for_new_server().put_to(&mut start()?),
            &mut by_command,
            &mut || time(process::command("rg").args(["-l", &for_rg().rare_word]).arg(&dir), ".md"),
            &mut || for_fts5().put_to_fts5(&db),
        ],
    )?;
    let work = |what: &str| format!("{what}, {QUESTION_WORDS} words, {} notes", count(notes));
    let row = |what: &str, ours, target| Row::new(&work(what), ours, "`rg -l`, one word", rg, target);
    Ok(vec![
        row("`search_notes`", tool, Target::Faster(10.0)),
        Row::new(&work("`search_notes`"), tool, "FTS5 in process, ids only", fts5, Target::AnyFaster),
        row("`search_notes` when it also looks for hand edits", first_call, Target::AnyFaster),
        row("`search`, whole process", command, Target::Faster(4.0)),
    ])
}
