//! Ranked search beside ripgrep scanning the same notes, and how the making of its index grows.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use super::bulk::MEMORY_LIMIT;
use crate::bench::{Bench, Sizes};
use crate::corpus;
use crate::home::Home;
use crate::mcp::Server;
use crate::measure::{interleave, median, settle_disk};
use crate::process::{self, time, usage};
use crate::row::{Figure, Row, Target, count};

const QUESTION_WORDS: usize = 8;

/// Some consecutive words of a note: a rare one, and others as common as they come.
struct Question {
    text: String,
    rare_word: String,
    /// What a search must print.
    answer: String,
}

impl Question {
    fn about(number: usize) -> Self {
        let text = corpus::note_text(number);
        let words: Vec<_> = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
        // The long words are the rare ones.
        let rare = words.windows(QUESTION_WORDS).max_by_key(|words| words[0].len()).unwrap_or(&words);
        // Every note in the unspaced script has nearly every pair of its few characters, so any of them may win.
        let answer = if text.contains('の') { "soul://".to_owned() } else { corpus::note_id(number) };
        Self { text: rare.join(" "), rare_word: rare[0].to_owned(), answer }
    }

    fn put_to(&self, server: &mut Server) -> Result<Duration> {
        let (time, reply) = server.call("search_notes", json!({ "query": self.text }))?;
        ensure!(reply.contains(&self.answer), "search_notes did not find {}:\n{reply}", self.answer);
        Ok(time)
    }
}

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Sizes { usual, large, few_samples, .. } = bench.sizes;
    let home = Home::with_notes(bench, usual)?;
    let at_usual = median((0..few_samples).map(|_| Ok(first_search(&home)?.time)).collect::<Result<_>>()?);
    let mut rows = warm(bench, &home)?;

    let at_large = first_search(&Home::with_notes(bench, large)?)?;
    let (work, peer) = (format!("Making the search index, {} notes", count(large)), format!("at {}", count(usual)));
    rows.push(Row::new(&work, at_large.time, &peer, at_usual, Target::AtMost(12.0)));
    let peak = Figure::Bytes(at_large.peak_bytes);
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
    let (mut server, [mut for_tool, mut for_new_server, mut for_command, mut for_rg]) =
        (start()?, [(); 4].map(|()| questions()));
    let mut by_command = || {
        let Question { text, answer, .. } = for_command();
        time(&mut home.command(&["search", &text]), &answer)
    };
    let [tool, first_call, command, rg] = interleave(
        bench.sizes.few_samples * 16,
        [
            &mut || for_tool().put_to(&mut server),
            &mut || for_new_server().put_to(&mut start()?),
            &mut by_command,
            &mut || time(process::command("rg").args(["-l", &for_rg().rare_word]).arg(&dir), ".md"),
        ],
    )?;
    let row = |what: &str, ours, target| {
        let work = format!("{what}, {QUESTION_WORDS} words, {} notes", count(notes));
        Row::new(&work, ours, "`rg -l`, one word", rg, target)
    };
    Ok(vec![
        row("`search_notes`", tool, Target::Faster(10.0)),
        row("`search_notes` when it also looks for hand edits", first_call, Target::AnyFaster),
        row("`search`, whole process", command, Target::Faster(1.5)),
    ])
}
