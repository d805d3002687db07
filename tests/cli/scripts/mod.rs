//! `soulfs run` and `soulfs sh`.

mod confinement;
mod examples;
mod fanout;
mod gate;
mod lua;
mod moves;
mod shell;
mod staging;

use std::fs;

use soulfs_door::Result;
use soulfs_door::scripts::{Finished, Job, Language, Output, run_staged};
use soulfs_door::vfs::VfsRef;

use crate::support::{BINARY, Ran, Scratch};

impl Scratch {
    /// Runs `source` as `t.lua`, with these words after it and the folder `work` in place.
    fn lua(&self, source: &str, args: &str) -> Ran {
        self.put("t.lua", source);
        self.script(&["run", "t.lua"], args)
    }

    fn sh(&self, source: &str, args: &str) -> Ran {
        self.script(&["sh", "-c", source], args)
    }

    fn script(&self, start: &[&str], args: &str) -> Ran {
        fs::create_dir_all(self.path("work")).unwrap();
        self.run(&start.iter().copied().chain(args.split_whitespace()).collect::<Vec<_>>())
    }

    fn work_file(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path("work").join(name)).ok()
    }

    pub(crate) fn note_text(&self, path: &str) -> String {
        self.run(&["read", &format!("soul://ada/{path}")]).ok()
    }
}

/// Runs a script as an embedder would, on a namespace that the test has put together.
fn staged(vfs: &VfsRef, language: Language, source: &str) -> (Result<Finished>, Output) {
    let (job, mut output) = (Job { worker: Some(BINARY.into()), ..Job::new(language, source) }, Output::default());
    (run_staged(vfs, &job, &mut output), output)
}
