//! What a project's history adds to each tool call, beside a shadow git repository.

use std::fs::{self, File, OpenOptions};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::history::bytes_below;
use crate::bench::Bench;
use crate::corpus::{self, SOUL, note_path};
use crate::git::Git;
use crate::home::Home;
use crate::measure::{interleave, median, settle_disk, timed};
use crate::process::{self, bare_spawn};
use crate::row::{Figure, Row, Target, count};

const MEMORY_LIMIT: u64 = 100_000_000;
/// The gate cannot tell what this writes, so the whole tree is compared.
const WRITING_COMMAND: &str = "python3 generate.py";
const READING_COMMAND: &str = "git status --short && ls | head -n 5";

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for files in [bench.sizes.usual, bench.sizes.large] {
        let agent = Agent::new(bench, files)?;
        let first_look = process::usage(agent.home.command(&["changes", "--tend"]).arg(agent.project.path()))?;
        let shadow = Shadow::new(bench, files)?;
        settle_disk();

        // First, while both histories hold nothing else.
        rows.extend(edits(bench, &agent, &shadow)?);
        rows.extend(reading_command(bench, &agent)?);
        rows.push(writing_command(bench, &agent, &shadow)?);

        let walk = process::usage(&mut agent.hook("PreToolUse", &shell_call(WRITING_COMMAND, "measured"))?)?;
        for (what, usage) in [("The first look at", first_look), ("A hook that compares", walk)] {
            let work = format!("{what} {} files, peak memory", count(files));
            let (peak, limit) = (Figure::Bytes(usage.peak_bytes), Figure::Bytes(MEMORY_LIMIT));
            rows.push(Row::new(&work, peak, "limit", limit, Target::AtMost(1.0)));
        }
    }
    Ok(rows)
}

/// Claude Code at work in a project, with default settings.
struct Agent<'a> {
    home: Home<'a>,
    user: TempDir,
    project: TempDir,
    files: usize,
}

impl<'a> Agent<'a> {
    fn new(bench: &'a Bench, files: usize) -> Result<Self> {
        let home = Home::with_soul(bench, bench.sizes.small)?;
        let agent = Self { home, user: bench.scratch()?, project: bench.own_corpus(files)?, files };
        fs::create_dir(agent.project.path().join(".git"))?;
        // This gives the project a history. A start would too, but would leave its first look to the background.
        let input =
            json!({ "file_path": agent.project.path().join(note_path(0)), "old_string": "a", "new_string": "a" });
        agent.call(&json!({ "tool_name": "Edit", "tool_input": input, "tool_use_id": "first" }), || Ok(()))?;
        Ok(agent)
    }

    fn hook(&self, event: &str, fields: &Value) -> Result<Command> {
        let mut payload = fields.clone();
        payload["session_id"] = json!("bench");
        payload["cwd"] = json!(self.project.path());
        payload["hook_event_name"] = json!(event);
        payload["permission_mode"] = json!("default");
        let file = self.user.path().join("payload.json");
        fs::write(&file, payload.to_string())?;
        let mut command = self.home.command(&["hook", "claude-code", "--soul", SOUL]);
        command.env("HOME", self.user.path()).stdin(File::open(&file)?);
        Ok(command)
    }

    /// The times of the hooks before and after `work`. Neither may object, or report a fault.
    fn call(&self, call: &Value, work: impl FnOnce() -> Result<()>) -> Result<[Duration; 2]> {
        let run = |event| {
            let mut hook = self.hook(event, call)?;
            let (time, said) = timed(|| process::output(&mut hook))?;
            ensure!(said.is_empty(), "the {event} hook said {said}");
            Ok(time)
        };
        let before = run("PreToolUse")?;
        work()?;
        Ok([before, run("PostToolUse")?])
    }

    /// Each call must have made one step, of which it is certain.
    fn check_steps(&self, tool: &str, expected: usize) -> Result<()> {
        let listed = self.home.json(&["changes", &self.project.path().to_string_lossy()])?;
        let steps = listed["steps"].as_array().into_iter().flatten();
        let found = steps.filter(|step| step["tool"] == tool && step["uncertain"].is_null()).count();
        ensure!(found == expected, "{found} calls of {tool} are certain steps, not {expected}");
        Ok(())
    }
}

/// A git repository outside a copy of the same project.
struct Shadow {
    git: Git,
    dir: TempDir,
    project: TempDir,
}

impl Shadow {
    fn new(bench: &Bench, files: usize) -> Result<Self> {
        let (dir, project) = (bench.scratch()?, bench.own_corpus(files)?);
        let git = Git::init(dir.path(), project.path())?;
        git.add_and_commit("-A")?;
        Ok(Self { git, dir, project })
    }

    fn snapshot(&self) -> Result<Duration> {
        let (time, _) = timed(|| {
            self.git.run(&["add", "-A"])?;
            self.git.run(&["write-tree"])
        })?;
        Ok(time)
    }

    /// Its bytes with a commit for each of these additions, packed as tightly as `git gc` packs loose objects.
    fn room_after(&self, additions: &[(usize, String)]) -> Result<u64> {
        // One process makes the commits: `git commit` would rewrite the whole index for each.
        let mut stream = BufWriter::new(tempfile::tempfile()?);
        let branch = self.git.run(&["symbolic-ref", "HEAD"])?;
        write!(stream, "reset {branch}from {}", self.git.run(&["rev-parse", "HEAD"])?)?;
        for (file, line) in additions {
            let text = fs::read_to_string(append(self.project.path(), *file, line)?)?;
            write!(stream, "commit {branch}committer bench <bench@example.com> 0 +0000\ndata 0\n")?;
            write!(stream, "M 100644 inline {}\ndata {}\n{text}\n", note_path(*file), text.len())?;
        }
        self.git.import(stream.into_inner()?)?;
        self.git.check_commits(1 + additions.len())?;
        self.snapshot()?;
        self.git.run(&["repack", "-a", "-d", "-F"])?;
        self.git.run(&["gc", "--prune=now"])?;
        bytes_below(self.dir.path())
    }
}

fn append(project: &Path, file: usize, line: &str) -> Result<PathBuf> {
    let path = project.join(note_path(file));
    OpenOptions::new().append(true).open(&path)?.write_all(line.as_bytes())?;
    Ok(path)
}

fn shell_call(command: &str, id: &str) -> Value {
    json!({ "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": id })
}

/// A row for each hook of `samples` calls, beside spawns that take turns with them.
fn hook_rows(what: &str, samples: usize, mut call: impl FnMut(usize) -> Result<[Duration; 2]>) -> Result<[Row; 2]> {
    let (mut before, mut after, mut spawns) = (Vec::new(), Vec::new(), Vec::new());
    for sample in 0..samples {
        let [first, second] = call(sample)?;
        before.push(first);
        after.push(second);
        spawns.push(process::time(&mut bare_spawn(), "")?);
    }
    let spawn = median(spawns);
    Ok([("before", before), ("after", after)].map(|(when, times)| {
        Row::new(&format!("The hook {when} {what}"), median(times), "spawn", spawn, Target::AtMost(4.0))
    }))
}

fn edits(bench: &Bench, agent: &Agent, shadow: &Shadow) -> Result<Vec<Row>> {
    let changes = std::iter::repeat_with(corpus::changes(agent.files)).take(bench.sizes.small);
    let additions: Vec<_> = changes.map(|(file, mut prose)| (file, prose.sentence() + "\n")).collect();
    let files = count(agent.files);

    let mut rows = Vec::from(hook_rows(&format!("an edit, {files} files"), additions.len(), |sample| {
        let (file, line) = &additions[sample];
        let path = agent.project.path().join(note_path(*file));
        let text = fs::read_to_string(&path)?;
        let ending = &text[text.floor_char_boundary(text.len() - 80)..];
        let input = json!({ "file_path": path, "old_string": ending, "new_string": format!("{ending}{line}") });
        let call = json!({ "tool_name": "Edit", "tool_input": input, "tool_use_id": format!("edit-{sample}") });
        agent.call(&call, || append(agent.project.path(), *file, line).map(drop))
    })?);
    agent.check_steps("Edit", additions.len())?;

    let ours = Figure::Bytes(bytes_below(&agent.home.path().join("changes"))?);
    let theirs = Figure::Bytes(shadow.room_after(&additions)?);
    let work = format!("The history of {files} files after {} small edits", count(additions.len()));
    rows.push(Row::new(&work, ours, "shadow git after `gc`", theirs, Target::AtMost(2.0)));
    Ok(rows)
}

fn reading_command(bench: &Bench, agent: &Agent) -> Result<[Row; 2]> {
    hook_rows(&format!("a read-only command, {} files", count(agent.files)), bench.sizes.many_samples, |sample| {
        agent.call(&shell_call(READING_COMMAND, &format!("read-{sample}")), || Ok(()))
    })
}

fn writing_command(bench: &Bench, agent: &Agent, shadow: &Shadow) -> Result<Row> {
    let samples = bench.sizes.few_samples * 5;
    let (mut our_calls, mut their_calls) = (0, 0);
    let mut ours = || {
        our_calls += 1;
        let write = || append(agent.project.path(), our_calls, "Generated.\n").map(drop);
        let [before, after] = agent.call(&shell_call(WRITING_COMMAND, &format!("write-{our_calls}")), write)?;
        Ok(before + after)
    };
    let mut theirs = || {
        their_calls += 1;
        let before = shadow.snapshot()?;
        append(shadow.project.path(), their_calls, "Generated.\n")?;
        Ok(before + shadow.snapshot()?)
    };
    let [ours, theirs] = interleave(samples, [&mut ours, &mut theirs])?;
    agent.check_steps("Bash", samples)?;
    let work = format!("Both hooks of a command that writes, {} files", count(agent.files));
    Ok(Row::new(&work, ours, "shadow git, twice", theirs, Target::AtMost(0.6)))
}
