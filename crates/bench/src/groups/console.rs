//! The console's first view, whose cost must not depend on the size of the store.
//!
//! A view is timed as its requests, in turn on one connection. The browser's own work is left out.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::bench::{Bench, Sizes};
use crate::corpus::{SOUL, note_path};
use crate::home::Home;
use crate::measure::{interleave, timed};
use crate::row::{Row, Target, count};

type View = fn(&Console) -> Result<()>;

const VIEWS: [(&str, View); 2] = [("The console's first view", first_view), ("A page of a folder in it", folder)];

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Sizes { small, large, many_samples, .. } = bench.sizes;
    let homes = [Home::with_soul(bench, large)?, Home::with_soul(bench, small)?];
    let (on_large, on_small) = (Console::start(&homes[0])?, Console::start(&homes[1])?);
    let row = |(name, view): (&str, View)| {
        let time = |console| -> Result<Duration> { Ok(timed(|| view(console))?.0) };
        let [at_large, at_small] = interleave(many_samples, [&mut || time(&on_large), &mut || time(&on_small)])?;
        let work = format!("{name}, among {} notes", count(large));
        Ok(Row::new(&work, at_large, &format!("among {}", count(small)), at_small, Target::AtMost(1.25)))
    };
    VIEWS.into_iter().map(row).collect()
}

/// The page and all that it loads, the top of the tree, and the identity note.
fn first_view(console: &Console) -> Result<()> {
    let (mut files, mut fetched) = (vec![String::new()], 0);
    while let Some(file) = files.get(fetched) {
        let text = console.agent.get(format!("{}/{file}", console.url)).call()?.body_mut().read_to_string()?;
        let prefix = if file.is_empty() { "\"console/" } else { " from \"./" };
        for name in text.split(prefix).skip(1).filter_map(|rest| rest.split('"').next()) {
            let file = format!("console/{name}");
            files.extend((!files.contains(&file)).then_some(file));
        }
        fetched += 1;
    }
    ensure!(files.iter().any(|file| file.ends_with("notes.js")), "the page loads only {files:?}");
    let overview = console.call("overview", &json!({}))?;
    let names = console.call("folder", &json!({ "vault": SOUL }))?;
    let note = console.call("note", &json!({ "id": overview["vaults"][0]["front"] }))?;
    ensure!(names["names"][0].is_string() && note["page"].to_string().contains("Ada"), "the view is {names} {note}");
    Ok(())
}

fn folder(console: &Console) -> Result<()> {
    let path = note_path(0);
    let page = console.call("folder", &json!({ "vault": SOUL, "folder": path.split_inclusive('/').next() }))?;
    ensure!(page["names"][0].is_string(), "the folder is {page}");
    Ok(())
}

/// A running `soulfs console`, signed in.
struct Console {
    process: Child,
    agent: ureq::Agent,
    url: String,
    secret: String,
}

impl Console {
    fn start(home: &Home) -> Result<Self> {
        let mut process =
            home.command(&["console", "--no-open"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (mut link, stdout) = (String::new(), process.stdout.take().context("the console has no output")?);
        let agent = ureq::Agent::config_builder().proxy(None).build().into();
        let mut console = Self { process, agent, url: String::new(), secret: String::new() };
        BufReader::new(stdout).read_line(&mut link)?;
        let (url, pass) = link.trim().split_once("/#pass=").context("the console printed no link")?;
        (console.url, console.secret) = (url.to_owned(), pass.to_owned());
        console.secret = console.call("sign-in", &json!({}))?["key"].as_str().context("there is no key")?.to_owned();
        Ok(console)
    }

    fn call(&self, name: &str, fields: &Value) -> Result<Value> {
        let request = self.agent.post(format!("{}/console/api/{name}", self.url));
        let mut response =
            request.header("authorization", format!("Bearer {}", self.secret)).send(fields.to_string())?;
        Ok(serde_json::from_slice(&response.body_mut().read_to_vec()?)?)
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
