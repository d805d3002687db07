//! The gate's look at all that a recursive search would reach, beside only listing those files.

use std::fs::{self, File};

use anyhow::{Result, ensure};
use serde_json::json;

use super::hook::call;
use crate::bench::Bench;
use crate::corpus::SOUL;
use crate::home::Home;
use crate::measure::{interleave, timed};
use crate::process;
use crate::row::{Row, Target, count};

const FILES_PER_FOLDER: usize = 100;
const FOLDERS_PER_PARENT: usize = 50;

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let (home, user) = (Home::with_soul(bench, bench.sizes.small)?, bench.scratch()?);
    let (project, payload) = (user.path().join("project"), user.path().join("payload.json"));
    let files = 2 * bench.sizes.large;
    fs::create_dir_all(project.join(".git"))?;
    for number in 0..files / FILES_PER_FOLDER {
        let folder = project.join(format!("package-{}/module-{number}", number / FOLDERS_PER_PARENT));
        fs::create_dir_all(&folder)?;
        for file in 0..FILES_PER_FOLDER {
            File::create(folder.join(format!("source-{file}.rs")))?;
        }
    }
    fs::write(&payload, call(&project, "Bash", json!({ "command": "grep -r needle ." })))?;
    // A project's first look would go on in the background.
    process::output(home.command(&["changes", "--off"]).arg(&project))?;
    let hook = || {
        let mut command = home.command(&["hook", "claude-code", "--soul", SOUL]);
        command.env("HOME", user.path()).stdin(File::open(&payload)?);
        timed(|| process::output(&mut command))
    };
    let mut pass = || {
        let (time, reply) = hook()?;
        ensure!(reply.is_empty(), "the hook has answered {reply}");
        Ok(time)
    };
    let mut list = || process::time(process::command("rg").args(["--files", "."]).current_dir(&project), "./package-");

    let mut rows = Vec::new();
    for (what, policy) in [("the defaults", ""), ("a rule on `**/.env` too", "[read]\ndeny = ['**/.env']")] {
        fs::write(home.path().join("policy.toml"), policy)?;
        // It must find what is there, or this would time a hook that does not look.
        let secret = project.join("package-0/module-0/.env");
        fs::write(&secret, "needle=1\n")?;
        ensure!(hook()?.1.contains("\"ask\""), "the hook has let the search reach a secret");
        fs::remove_file(secret)?;
        let [hook, list] = interleave(bench.sizes.few_samples * 5, [&mut pass, &mut list])?;
        let work = format!("`hook` passes `grep -r` over {} files, {what}", count(files));
        rows.push(Row::new(&work, hook, "`rg --files`", list, Target::AtMost(1.0)));
    }
    Ok(rows)
}
