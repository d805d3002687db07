//! A user with a home folder and a project, and tables of what the gate must answer there.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use soulfs_gate::{Decision, Gate, Project, Query, Settings, Surroundings, mode_named};
use soulfs_vfs::{ErrorCode, Result};

/// Set in a process that runs one test, to the folder that holds its `HOME`.
const SCRATCH: &str = "SOULFS_TEST_SCRATCH";
const HOME: &str = "Users/kim";
const HARNESS_FILES: [&str; 2] = [".claude/settings.json", ".codex/hooks.json"];
const PROJECT_FILES: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];

/// Starts each test. The gate takes `~` and git's settings from the environment, so the test goes on in a process of its
/// own, whose `HOME` is a new folder below `$parent`.
macro_rules! own_home {
    () => {
        own_home!(&std::env::temp_dir())
    };
    ($parent:expr) => {
        if !$crate::user::has_own_home() {
            return $crate::user::run_with_own_home($parent);
        }
    };
}

pub(crate) fn has_own_home() -> bool {
    env::var_os(SCRATCH).is_some()
}

pub(crate) fn run_with_own_home(parent: &Path) {
    let folder = tempfile::Builder::new().prefix("gate").tempdir_in(parent).unwrap();
    let scratch = folder.path().canonicalize().unwrap();
    let mut test = Command::new(env::current_exe().unwrap());
    test.args([std::thread::current().name().unwrap(), "--exact", "--include-ignored"]);
    test.env_clear().env("PATH", env::var_os("PATH").unwrap()).env(SCRATCH, &scratch).env("HOME", scratch.join(HOME));
    let output = test.output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.contains(" 1 passed"), "{said}");
}

/// The folder that holds the home folder, as `/` does on a Mac.
pub(crate) fn scratch() -> PathBuf {
    env::var_os(SCRATCH).expect("start the test with own_home!()").into()
}

/// The rows that the program hands down, as its own tests keep them.
fn own_row(name: &str) -> Option<&'static str> {
    let rows = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/snapshots/gate-rows.txt"));
    rows.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
}

/// A user whose home folder holds the project `app`. A new one takes the place of the last.
#[derive(Clone, Default)]
pub(crate) struct User {
    /// Where calls start, from the home folder.
    folder: String,
    soul: Option<String>,
    tool: Option<String>,
    harness: Option<String>,
    has_defaults: bool,
}

impl User {
    pub(crate) fn new(policy: &str) -> Self {
        let user = Self { folder: "app".to_owned(), ..Self::default() };
        if Path::new(&user.path("")).exists() {
            fs::remove_dir_all(user.path("")).unwrap();
        }
        for file in [".git/HEAD", "README.md", "src/a.js", "private/diary.md"] {
            user.put(&format!("app/{file}"), "placeholder\n");
        }
        if !policy.is_empty() {
            user.set_policy(policy);
        }
        user
    }

    /// With the files of a store that holds the souls `ada` and `bob`.
    pub(crate) fn with_souls(policy: &str) -> Self {
        let user = Self::new(policy);
        for file in ["notes/ada/Ada.md", "notes/ada/core/values.md", "notes/bob/Bob.md", "state.db", "history.git/HEAD"]
        {
            user.put(&format!(".soulfs/store/{file}"), "values\n");
        }
        user
    }

    /// With a real repository, in which every file is committed.
    pub(crate) fn with_git(policy: &str) -> Self {
        let user = Self::new(policy);
        fs::remove_dir_all(user.path("app/.git")).unwrap();
        user.put(".gitconfig", "[user]\nname = Kim\nemail = kim@example.com\n[init]\ndefaultBranch = main\n");
        user.run("git init && git add . && git commit -m first");
        user
    }

    pub(crate) fn set_policy(&self, policy: &str) {
        self.put(".soulfs/policy.toml", policy.replace("<home>", &self.path("")));
    }

    /// The same user in another folder, which is absolute or starts from the home folder.
    pub(crate) fn at(&self, folder: &str) -> Self {
        Self { folder: folder.to_owned(), ..self.clone() }
    }

    /// The same user, with the default rules in force.
    pub(crate) fn with_defaults(&self) -> Self {
        Self { has_defaults: true, ..self.clone() }
    }

    pub(crate) fn as_soul(&self, soul: &str) -> Self {
        Self { soul: Some(soul.to_owned()), ..self.clone() }
    }

    pub(crate) fn via(&self, tool: &str, harness: &str) -> Self {
        Self { tool: Some(tool.to_owned()), harness: Some(harness.to_owned()), ..self.clone() }
    }

    pub(crate) fn path(&self, relative: &str) -> String {
        scratch().join(HOME).join(relative).to_str().unwrap().trim_end_matches('/').to_owned()
    }

    pub(crate) fn put(&self, relative: &str, bytes: impl AsRef<[u8]>) {
        let file = PathBuf::from(self.path(relative));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
    }

    pub(crate) fn link(&self, link: &str, target: &str) {
        symlink(self.path(target), self.path(link)).unwrap();
    }

    /// Sets the mode of the project that the user is in.
    pub(crate) fn set_mode(&self, mode: &str) {
        let project = Project::of(self.path(&self.folder).as_ref());
        Settings::set_mode(self.path(".soulfs").as_ref(), &project, mode_named(mode).unwrap()).unwrap();
    }

    /// Really runs a script, which must succeed, and gives what it prints.
    #[track_caller]
    pub(crate) fn run(&self, script: &str) -> String {
        let output = Command::new("bash").args(["-c", script]).current_dir(self.path(&self.folder)).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub(crate) fn gate(&self) -> Result<Gate> {
        let harness_files = HARNESS_FILES.map(|file| PathBuf::from(self.path(file)));
        let around = Surroundings {
            own_rows: Some(own_row),
            home: self.path(".soulfs").into(),
            stores: vec![self.path(".soulfs/store").into()],
            has_home: self.has_defaults,
            doctrine: "shared".to_owned(),
            soul: self.soul.clone(),
            guarded: [harness_files, PROJECT_FILES.map(PathBuf::from)].concat(),
            ..Surroundings::default()
        };
        Gate::open(&around, self.path(&self.folder).as_ref())
    }

    /// Why the gate cannot be opened, and what to do about it.
    #[track_caller]
    pub(crate) fn refusal(&self) -> String {
        let error = self.gate().err().expect("the policy was accepted");
        assert_eq!(error.code(), ErrorCode::InvalidConfig);
        format!("{}; {}", error.message(), error.hint())
    }

    /// The answer to a script, or to `--read PATH`, `--write PATH` or `--tool NAME`.
    pub(crate) fn check(&self, asked: &str) -> Decision {
        let query = match asked.split_once(' ') {
            Some(("--read", path)) => Query::Read(path.to_owned()),
            Some(("--write", path)) => Query::Write(path.to_owned()),
            Some(("--tool", name)) => Query::Tool(name.to_owned()),
            _ => Query::Shell(asked.to_owned()),
        };
        let call = query.into_call(self.tool.clone(), self.harness.clone());
        self.gate().and_then(|gate| gate.check(&call)).unwrap_or_else(|error| panic!("{asked}: {error}"))
    }

    /// Each line of `table` is a verdict, and what to [`check`](Self::check). A line that starts with `| ` goes on with
    /// the script above it. `<home>` is the user's home folder.
    #[track_caller]
    pub(crate) fn expect(&self, table: &str) {
        let table = rows(table).collect::<Vec<_>>().join("\0").replace("\0| ", "\n").replace("<home>", &self.path(""));
        let mut wrong = Vec::new();
        for (wanted, asked) in table.split('\0').map(|row| row.split_once(' ').unwrap()) {
            let Decision { verdict, reason, .. } = self.check(asked.trim_start());
            if verdict.as_str() != wanted {
                wrong.push(format!("{wanted} {asked}\n    {}: {reason}", verdict.as_str()));
            }
        }
        assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    }
}

/// The lines of a table, without comments.
pub(crate) fn rows(table: &str) -> impl Iterator<Item = &str> {
    table.lines().map(str::trim_start).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// A table in which every script of `list` has one verdict.
pub(crate) fn all(verdict: &str, list: &str) -> String {
    rows(list)
        .map(|line| if line.starts_with('|') { format!("{line}\n") } else { format!("{verdict} {line}\n") })
        .collect()
}
