//! Random operations on a few names that often meet, with the memory backend as the model.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use soulfs_vfs::{Access, ErrorCode, GrepQuery, Memory, Result, VfsRef};

use super::{Backend, Subject, tree};

/// One operation below `/m`.
#[derive(Clone, Debug)]
pub enum Action {
    Write(String, u8),
    Append(String),
    Edit(String),
    Mkdir(String, bool),
    Remove(String, bool),
    Rename(String, String),
    RenameNew(String, String),
    Copy(String, String),
    Read(String),
    Exists(String),
    Stat(String),
    List(String),
    Glob(String),
    Grep(String),
}

fn path_of(names: &'static [&'static str]) -> impl Strategy<Value = String> {
    let names = prop_oneof![3 => vec(select(names), 1), 3 => vec(select(names), 2), 1 => vec(select(names), 3)];
    names.prop_map(|names| format!("/m/{}", names.join("/")))
}

impl Action {
    /// Any operation.
    pub fn any() -> BoxedStrategy<Self> {
        let path = || path_of(&["a.md", "b.md", "c.md"]);
        prop_oneof![
            5 => (path(), 0..4_u8).prop_map(|(path, digit)| Self::Write(path, digit)),
            1 => path().prop_map(Self::Append),
            1 => path().prop_map(Self::Edit),
            2 => (path(), any::<bool>()).prop_map(|(path, recursive)| Self::Mkdir(path, recursive)),
            3 => (path(), any::<bool>()).prop_map(|(path, recursive)| Self::Remove(path, recursive)),
            4 => (path(), path()).prop_map(|(from, to)| Self::Rename(from, to)),
            1 => (path(), path()).prop_map(|(from, to)| Self::RenameNew(from, to)),
            1 => (path(), path()).prop_map(|(from, to)| Self::Copy(from, to)),
            1 => path().prop_map(Self::Read),
            1 => path().prop_map(Self::Exists),
            1 => path().prop_map(Self::Stat),
            1 => path().prop_map(Self::List),
            2 => path_of(&["a.md", "b*", "*", "**"]).prop_map(Self::Glob),
            1 => path().prop_map(Self::Grep),
        ]
        .boxed()
    }

    /// Does it, and gives as much of the outcome as is the same on every backend.
    pub fn run(&self, fs: &Access) -> Result<String, ErrorCode> {
        fn shown<T: std::fmt::Debug>(result: Result<T>) -> Result<String, ErrorCode> {
            result.map(|value| format!("{value:?}")).map_err(|error| error.code())
        }
        match self {
            Self::Write(path, digit) => shown(fs.write(path, format!("x{digit}\n").as_bytes())),
            Self::Append(path) => shown(fs.append(path, b"x\n")),
            Self::Edit(path) => shown(fs.str_replace(path, "x", "y")),
            Self::Mkdir(path, recursive) => shown(fs.mkdir(path, *recursive)),
            Self::Remove(path, recursive) => shown(fs.remove(path, *recursive)),
            Self::Rename(from, to) => shown(fs.rename(from, to)),
            Self::RenameNew(from, to) => shown(fs.rename_new(from, to)),
            Self::Copy(from, to) => shown(fs.copy(from, to)),
            Self::Read(path) => shown(fs.read(path)),
            Self::Exists(path) => shown(fs.exists(path)),
            Self::Stat(path) => shown(fs.stat(path).map(|stat| stat.kind)),
            Self::List(path) => shown(fs.list(path).map(|listing| {
                listing.entries.into_iter().map(|entry| (entry.name, entry.stat.kind)).collect::<Vec<_>>()
            })),
            Self::Glob(pattern) => shown(fs.glob(pattern)),
            Self::Grep(root) => shown(fs.grep(root, &GrepQuery::literal("x"))),
        }
    }
}

/// Checks the same `cases` values on every run, and shrinks one that fails.
pub fn check_seeded<S: Strategy>(cases: u32, strategy: S, check: impl Fn(S::Value)) {
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 300, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&strategy, |value| {
        check(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// Runs some operations on the backend itself, and more on a view over it, which is then applied.
pub fn compare_with_memory(backend: Backend) {
    check_seeded(24, [vec(Action::any(), 0..25), vec(Action::any(), 0..40)], |[direct, staged]| {
        let model = VfsRef::builder().mount("/m", Memory::new()).build().unwrap().acquire("model");
        let mut subject = Subject::new(backend);
        for (actions, in_view) in [(direct, false), (staged, true)] {
            subject = subject.staged_if(in_view);
            for action in actions {
                assert_eq!(action.run(&subject), action.run(&model), "{action:?}, staged: {in_view}");
            }
            assert_eq!(tree(&subject, "/m"), tree(&model, "/m"));
        }
        subject.finish();
    });
}
