//! What confining a command costs, beside bubblewrap hiding the same paths.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::bench::Bench;
use crate::corpus::SOUL;
use crate::home::Home;
use crate::measure::{interleave, timed};
use crate::process::{self, bare_spawn, output};
use crate::row::{Row, Target, count};

const TRUE: &str = "/bin/true";
const FIXED_RULES: &str = "[path]\ndeny = ['~/.ssh/**', '.env']";
const SEARCHING_RULES: &str = "[path]\ndeny = ['~/.ssh/**', '**/.env']";
/// What soulfs hides in its home, whatever the policy says.
const OWN_FOLDERS: [&str; 9] =
    ["store", "gate", "agents", "changes", "imports", "relays", "retired", "runs", "secrets"];

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    output(process::command("bwrap").arg("--version")).context("bubblewrap is a peer: `apt install bubblewrap`")?;
    let files = bench.sizes.large / 2;
    let (home, user, project) =
        (Home::with_soul(bench, bench.sizes.small)?, bench.scratch()?, bench.own_corpus(files)?);
    let (secret, keys) = (project.path().join(".env"), user.path().join(".ssh"));
    fs::write(&secret, "KEY=1\n")?;
    [&keys, &project.path().join(".git")].into_iter().try_for_each(fs::create_dir)?;
    let in_project = |mut command: Command| {
        command.env("HOME", user.path()).current_dir(project.path());
        command
    };
    let exec = |program: &[&str]| in_project(home.command(&[&["exec", "--"], program].concat()));
    let set_policy = |rules: &str| {
        fs::write(home.path().join("policy.toml"), rules)?;
        let is_read = exec(&["cat", ".env"]).output()?.status.success();
        ensure!(is_read == rules.is_empty(), "the denied file can be read, or the other cannot");
        Ok(())
    };
    let bubblewrap = || in_project(bubblewrap(home.path(), &keys, &secret));
    let mut rows = Vec::new();

    set_policy(FIXED_RULES)?;
    let [ours, theirs] = interleave(
        bench.sizes.many_samples,
        [&mut || process::time(&mut exec(&[TRUE]), ""), &mut || process::time(&mut bubblewrap(), "")],
    )?;
    rows.push(Row::new("`exec -- true`", ours, "bubblewrap", theirs, Target::AtMost(1.0)));

    set_policy(SEARCHING_RULES)?;
    let mut list = || Ok(timed(|| output(in_project(process::command("rg")).args(["--files", "."])))?.0);
    let [ours, theirs, listing] = interleave(
        bench.sizes.few_samples * 7,
        [&mut || process::time(&mut exec(&[TRUE]), ""), &mut || process::time(&mut bubblewrap(), ""), &mut list],
    )?;
    let work = format!("`exec -- true` with a `**/NAME` rule, {} files", count(files));
    rows.push(Row::new(&work, ours, "bubblewrap + `rg --files`", theirs + listing, Target::AtMost(1.0)));

    set_policy("")?;
    output(&mut in_project(home.command(&["connect", "pi", "--soul", SOUL])))?;
    let shell = |program: &Path| process::time(in_project(process::command(program)).args(["-c", ":"]), "");
    let [wrapped, bare, spawn] = interleave(
        bench.sizes.many_samples,
        [&mut || shell(&home.path().join("bin/pi-shell")), &mut || shell("/bin/bash".as_ref()), &mut || {
            process::time(&mut bare_spawn(), "")
        }],
    )?;
    let added = wrapped.saturating_sub(bare);
    rows.push(Row::new("What the wrapper adds with nothing to confine", added, "spawn", spawn, Target::AtMost(3.0)));
    Ok(rows)
}

fn bubblewrap(home: &Path, keys: &Path, secret: &Path) -> Command {
    let mut command = process::command("bwrap");
    command.args(["--dev-bind", "/", "/", "--ro-bind"]).args([home, home]);
    for folder in OWN_FOLDERS.iter().map(|name| home.join(name)).chain([keys.to_owned()]) {
        command.args(["--perms", "000", "--tmpfs"]).arg(&folder).arg("--remount-ro").arg(folder);
    }
    command.args(["--ro-bind", "/dev/null"]).arg(secret).args(["--", TRUE]);
    command
}
