//! The shell's start beside bash's, and what a fanout costs and saves.

use std::fs;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use soulfs_door::scripts::{Job, Language, Output, run_staged};
use soulfs_door::vfs::backend::{self, Select, Vfs, VfsAccess};
use soulfs_door::vfs::{self, Caller, DirEntry, FileType, Found, Stat, VfsPath, VfsRef, Written};

use crate::bench::Bench;
use crate::measure::{interleave, timed};
use crate::process::{self, command};
use crate::row::{Row, Target, count};

const PIPELINE: &str = "cat words.txt | grep a | sort | head -n 2";
const DELAY: Duration = Duration::from_millis(5);
const SLOW_FILES: usize = 64;

pub(super) fn measure_shell(bench: &Bench) -> Result<Vec<Row>> {
    let dir = bench.scratch()?;
    fs::write(dir.path().join("words.txt"), "pear\nfig\nbanana\napple\n")?;
    let (mut ours, mut theirs) = (command(&bench.binary), command("bash"));
    ours.arg("--home").arg(dir.path().join("home")).args(["sh", "-c", PIPELINE]).arg(dir.path());
    theirs.args(["-c", PIPELINE]).current_dir(dir.path());
    let [ours, theirs] = interleave(
        bench.sizes.many_samples,
        [&mut || process::time(&mut ours, "apple\nbanana\n"), &mut || process::time(&mut theirs, "apple\nbanana\n")],
    )?;
    Ok(vec![Row::new("`sh`, a pipeline of four commands, whole process", ours, "bash", theirs, Target::AtMost(1.5))])
}

pub(super) fn measure_fanout(bench: &Bench) -> Result<Vec<Row>> {
    let time = |vfs: &VfsRef, items: usize, body: &str| {
        let source = format!("local items = {{}} for i = 1, {items} do items[i] = i end {body} print(#results)");
        let (job, mut output) =
            (Job { worker: Some(bench.binary.clone()), ..Job::new(Language::Lua, &source) }, Output::default());
        let (time, _) = timed(|| Ok(run_staged(vfs, &job, &mut output)?))?;
        ensure!(output.stdout == format!("{items}\n").as_bytes(), "the script printed {:?}", output.stdout);
        Ok(time)
    };
    let (memory, many, samples) = (VfsRef::new(), bench.sizes.usual, bench.sizes.few_samples * 3);
    let own_files =
        "results = fanout(items, function(i) store.write('out/' .. i, i) return store.read('out/' .. i) end)";
    let [all, tenth] =
        interleave(samples, [&mut || time(&memory, many, own_files), &mut || time(&memory, many / 10, own_files)])?;

    let slow = VfsRef::builder().mount("/slow", Slow).build()?;
    let in_arms = "results = fanout(items, function(i) return fs.read('/slow/' .. i) end)";
    let in_turn = "results = {} for i in ipairs(items) do results[i] = fs.read('/slow/' .. i) end";
    let [in_arms, in_turn] =
        interleave(samples, [&mut || time(&slow, SLOW_FILES, in_arms), &mut || time(&slow, SLOW_FILES, in_turn)])?;

    let (wide, narrow) =
        (format!("A fanout of {} arms that write and read", count(many)), format!("{} arms", count(many / 10)));
    let waiting = format!("A fanout of {SLOW_FILES} reads that each take {DELAY:?}");
    Ok(vec![
        Row::new(&wide, all, &narrow, tenth, Target::AtMost(12.0)),
        Row::new(&waiting, in_arms, "a loop", in_turn, Target::Faster(8.0)),
    ])
}

/// Has every file, and takes as long to read one as a server would.
struct Slow;

impl Vfs for Slow {
    fn acquire(&self, _: &Caller) -> vfs::Result<Box<dyn VfsAccess>> {
        Ok(Box::new(Self))
    }
}

fn only_reads<T>() -> vfs::Result<T> {
    Err(backend::unsupported("listings or changes"))
}

#[rustfmt::skip]
impl VfsAccess for Slow {
    fn read(&mut self, path: &VfsPath) -> vfs::Result<Vec<u8>> {
        thread::sleep(DELAY);
        Ok(path.name().into())
    }
    fn stat(&mut self, path: &VfsPath) -> vfs::Result<Stat> {
        Ok(Stat::new(if path.is_root() { FileType::Directory } else { FileType::File }, path.name().len() as u64))
    }
    fn exists(&mut self, _: &VfsPath) -> vfs::Result<bool> { Ok(true) }
    fn list(&mut self, _: &VfsPath) -> vfs::Result<Vec<DirEntry>> { only_reads() }
    fn glob(&mut self, _: &VfsPath, _: Select<'_>) -> vfs::Result<Found> { only_reads() }
    fn write(&mut self, _: &VfsPath, _: &[u8]) -> vfs::Result<Written> { only_reads() }
    fn append(&mut self, _: &VfsPath, _: &[u8]) -> vfs::Result<Written> { only_reads() }
    fn remove(&mut self, _: &VfsPath, _: bool) -> vfs::Result<()> { only_reads() }
    fn mkdir(&mut self, _: &VfsPath, _: bool) -> vfs::Result<()> { only_reads() }
    fn rename(&mut self, _: &VfsPath, _: &VfsPath, _: bool) -> vfs::Result<()> { only_reads() }
    fn copy(&mut self, _: &VfsPath, _: &VfsPath) -> vfs::Result<Written> { only_reads() }
}
