//! The prompt hook as a whole process, among many notes.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::bench::{Bench, Sizes};
use crate::corpus::SOUL;
use crate::home::Home;
use crate::measure::interleave;
use crate::process::{self, bare_spawn};
use crate::row::{Row, Target, count};

use super::search::Question;

/// A home whose index is made, and a project in which each prompt begins a conversation.
struct Prompter<'a> {
    home: Home<'a>,
    project: &'a Path,
    notes: usize,
    prompts: usize,
}

impl<'a> Prompter<'a> {
    fn new(bench: &'a Bench, notes: usize, project: &'a Path) -> Result<Self> {
        let home = Home::with_soul(bench, notes)?;
        home.json(&["search", "index"])?;
        Ok(Self { home, project, notes, prompts: 0 })
    }

    /// Times a prompt about one of the notes, which must then be recalled.
    fn prompt(&mut self) -> Result<Duration> {
        // Among many notes, the words of a few questions are too common to recall any.
        self.next_prompt().or_else(|_| self.next_prompt()).or_else(|_| self.next_prompt())
    }

    fn next_prompt(&mut self) -> Result<Duration> {
        let question = loop {
            self.prompts += 1;
            let question = Question::about(self.prompts * 37 % self.notes);
            if question.has_one_answer() {
                break question;
            }
        };
        self.hook("SessionStart", "", "loaded soul")?;
        self.hook("UserPromptSubmit", &question.text, "soul://")
    }

    fn hook(&self, event: &str, prompt: &str, expected: &str) -> Result<Duration> {
        let file = self.project.with_file_name("payload.json");
        let conversation = self.prompts.to_string();
        let payload =
            json!({ "hook_event_name": event, "session_id": conversation, "cwd": self.project, "prompt": prompt });
        fs::write(&file, payload.to_string())?;
        process::time(self.home.command(&["hook", "claude-code", "--soul", SOUL]).stdin(File::open(file)?), expected)
    }
}

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Sizes { usual, large, few_samples, .. } = bench.sizes;
    let scratch = bench.scratch()?;
    let project = scratch.path().join("project");
    fs::create_dir_all(project.join(".git"))?;
    let (mut among_usual, mut among_large) =
        (Prompter::new(bench, usual, &project)?, Prompter::new(bench, large, &project)?);
    let [at_usual, at_large, spawn] = interleave(
        few_samples * 16,
        [&mut || among_usual.prompt(), &mut || among_large.prompt(), &mut || process::time(&mut bare_spawn(), "")],
    )?;
    let work = |notes| format!("`hook`, a prompt that recalls, {} notes", count(notes));
    Ok(vec![
        Row::new(&work(usual), at_usual, "spawn", spawn, Target::AtMost(8.0)),
        Row::new(&work(large), at_large, &format!("at {}", count(usual)), at_usual, Target::AtMost(1.5)),
    ])
}
