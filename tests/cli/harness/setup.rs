//! `setup`, on a home folder like that of someone who has used Claude Code and Codex for a while.

use std::fs;

use super::user::User;
use crate::every_store::is_versioned;
use crate::support::Scratch;

pub(super) const SETTINGS: [&str; 3] = ["user/.claude/settings.json", "user/.claude.json", "user/.codex/config.toml"];

impl User {
    /// The folder of Claude Code's memory for the project in `folder`.
    pub(super) fn claude_memory(&self, folder: &str) -> String {
        let name = self.text(folder).replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        format!("user/.claude/projects/{name}/memory")
    }

    /// Gives the user instructions, plugins, and memories of `project`, `other` and a project that is gone.
    pub(super) fn with_own_files(self) -> Self {
        self.put("user/.claude/CLAUDE.md", "Answer in haiku.\n@style/git.md\n");
        self.put("user/.claude/style/git.md", "\u{feff}Never rebase main.\r\n");
        self.put("user/.claude/rules/tests.md", "Run the tests first.\n");
        self.put("user/.claude/rules/sql.md", "---\npaths: ['*.sql']\n---\nQuote each name.\n");
        self.put("user/.claude/plugins/x/README.md", "A plugin.\n");
        self.put("user/.claude/settings.json", "{\n  \"env\": { \"EDITOR\": \"vi\" }\n}\n");
        self.put("user/.claude.json", "{}\n");
        self.put("user/.codex/AGENTS.md", "Prefer small commits.\n");
        for (folder, fact) in
            [("project", "The shop runs on port 4100."), ("other", "The blog uses Hugo."), ("gone", "Old.")]
        {
            self.put(&format!("{}/MEMORY.md", self.claude_memory(folder)), format!("- [Facts](facts.md) {fact}"));
            self.put(&format!("{}/facts.md", self.claude_memory(folder)), format!("More about {folder}.\n"));
        }
        self
    }

    fn set_up() -> Self {
        let user = Self::new().with_three_repositories().with_own_files();
        user.put(SETTINGS[2], "model = 'mine'\n");
        user.soulfs("setup --yes").ok();
        user
    }

    fn opening(&self, harness: &str, folder: &str) -> String {
        self.starts_in(harness, folder, "startup").context()
    }
}

#[test]
fn a_new_user_is_shown_the_plan_and_nothing_happens_without_their_word() {
    let user = User::of(Scratch::new()).with_three_repositories().with_own_files();
    let plan = user.soulfs("setup Ada --dry-run").ok();
    for expected in
        ["name is ada", "~/.claude/CLAUDE.md", "github.com/acme/blog (2 files)", "folder is gone", "Found codex"]
    {
        assert!(plan.contains(expected), "{expected}: {plan}");
    }
    assert!(!plan.contains("gemini") && !plan.contains("plugin"), "{plan}");
    assert!(user.soulfs("setup").fails("approval_needed").contains("--yes"));
    assert!(!user.home().exists());

    let told = user.soulfs("setup --yes").ok();
    assert!(told.contains("Your agent is called assistant, in claude-code, codex."), "{told}");
    assert!(told.contains("/hooks") && told.contains("soulfs project --take local+"), "{told}");
}

#[test]
fn each_harness_gets_the_others_instructions_and_the_right_projects_memory() {
    let user = User::set_up();
    let (claude, codex) = (user.opening("claude-code", "clone"), user.opening("codex", "other"));
    for text in ["Answer in haiku.", "Never rebase main.", "Run the tests first."] {
        assert!(codex.contains(text) && !claude.contains(text), "{text}");
    }
    assert!(claude.contains("Prefer small commits.") && !codex.contains("Prefer small commits."));
    assert!(
        claude.contains("port 4100") && !claude.contains("Hugo") && codex.contains("Hugo") && !codex.contains("4100")
    );
    assert!(!["Quote each name", "A plugin", "Old."].iter().any(|text| codex.contains(text)), "{codex}");
    assert_eq!(user.soulfs("read soul://ada/projects/github.com+acme+blog/facts.md").ok(), "More about other.\n");
}

#[test]
fn a_repeat_changes_nothing_and_brings_back_nothing_that_was_forgotten() {
    let user = User::set_up();
    user.soulfs("forget 4100").ok();
    user.put(
        &format!("{}/MEMORY.md", user.claude_memory("project")),
        "- [Facts](facts.md) The shop runs on port 4100.\n",
    );
    let settings = SETTINGS.map(|file| user.read(file));
    assert_eq!(user.soulfs("setup --yes --json").json()["notes_changed"], 0);
    assert_eq!(SETTINGS.map(|file| user.read(file)), settings);
    assert!(!user.opening("codex", "project").contains("4100"));
}

#[test]
fn a_later_edit_of_a_harnesss_own_file_reaches_the_others() {
    let user = User::set_up();
    user.put("user/.claude/CLAUDE.md", "Answer in sonnets.\n\nBe kind.\n\nBe brief.\n");
    user.put(
        &format!("{}/MEMORY.md", user.claude_memory("project")),
        "- Saved by a conversation that was still open.\n",
    );
    let codex = user.opening("codex", "project");
    assert!(codex.contains("sonnets") && codex.contains("still open") && codex.contains("4100"), "{codex}");
    assert!(!codex.contains("haiku") && !codex.contains("Never rebase"), "{codex}");

    let copy = "soul://ada/imported/instructions/claude-code/CLAUDE.md";
    user.feed(&["append", copy], "Use metric units.\n").ok();
    user.put("user/.claude/CLAUDE.md", "Answer in limericks.\n\nBe kind.\n\nBe brief.\n");
    let started = user.starts_in("codex", "project", "startup");
    assert!(started.context().contains("limericks"));
    // Without a history there is nothing to merge by, so the note's own text is put aside.
    assert_eq!(started.context().contains("metric"), is_versioned());
    assert_eq!(started.text().contains("imported/other/replaced/CLAUDE.md"), !is_versioned());
}

#[test]
fn one_text_that_two_harnesses_share_reaches_each_once() {
    let user = User::new().with_own_files();
    fs::remove_file(user.path("user/.codex/AGENTS.md")).unwrap();
    std::os::unix::fs::symlink("../.claude/CLAUDE.md", user.path("user/.codex/AGENTS.md")).unwrap();
    user.put("user/.gemini/settings.json", "{}");
    user.soulfs("setup --yes").ok();
    let counts =
        ["claude-code", "codex", "gemini-cli"].map(|harness| user.opening(harness, "project").matches("haiku").count());
    assert_eq!(counts, [0, 0, 1]);
}

#[test]
fn disconnecting_restores_the_settings_and_gives_back_what_was_saved_meanwhile() {
    let user = User::new().with_three_repositories().with_own_files();
    user.put(SETTINGS[2], "model = 'mine'\n");
    let (before, index) =
        (SETTINGS.map(|file| user.read(file)), format!("{}/MEMORY.md", user.claude_memory("project")));
    let own_lines = user.read(&index);
    user.soulfs("setup --yes").ok();
    assert!(user.read(SETTINGS[0]).contains("\"CLAUDE_CODE_DISABLE_AUTO_MEMORY\": \"1\""));
    assert_eq!(user.read(&index), own_lines);
    user.memory_command(&["remember", "Deploys are on Tuesdays."]).ok();
    user.memory_command(&["remember", "The user likes tea.", "--global"]).ok();
    user.feed(&["write", "soul://ada/projects/github.com+acme+shop/design.md"], "A design.\n").ok();

    user.soulfs("disconnect --all").ok();
    assert_eq!(SETTINGS.map(|file| user.read(file)), before);
    let (shop, blog) = (user.read(&index), user.read(&format!("{}/MEMORY.md", user.claude_memory("other"))));
    assert!(shop.starts_with(&own_lines) && shop.matches("4100").count() == 1, "{shop}");
    assert!(["Tuesdays", "likes tea", "(design.md)"].iter().all(|text| shop.contains(text)), "{shop}");
    assert!(blog.contains("likes tea") && !blog.contains("Tuesdays"), "{blog}");
    assert_eq!(user.read(&format!("{}/design.md", user.claude_memory("project"))), "A design.\n");

    user.soulfs("setup --yes").ok();
    assert_eq!(user.opening("codex", "project").matches("likes tea").count(), 1);
}

#[test]
fn a_harness_whose_settings_are_broken_does_not_keep_the_others_from_being_set_up() {
    let user = User::new().with_own_files();
    user.put(SETTINGS[0], "{ broken");
    assert!(user.soulfs("setup --yes").fails("invalid_config").contains("settings.json"));
    assert!(user.read(SETTINGS[2]).contains("soulfs"));
}

#[test]
fn a_note_that_changed_on_both_sides_or_was_erased_here_keeps_every_line_there() {
    let user = User::set_up();
    let [shop, blog] = ["project", "other"].map(|folder| format!("{}/facts.md", user.claude_memory(folder)));
    user.feed(&["append", "soul://ada/projects/github.com+acme+shop/facts.md"], "Saved here.\n").ok();
    user.put(&shop, "More about project.\nSaved there.\n");
    let told = user.soulfs("redact soul://ada/projects/github.com+acme+blog/facts.md").ok();
    assert!(told.contains("facts.md: a harness's own file"), "{told}");
    user.soulfs("disconnect --all").ok();
    assert_eq!(user.read(&shop), "More about project.\nSaved there.\nSaved here.\n");
    assert_eq!(user.read(&blog), "More about other.\n");
}

#[test]
fn an_erased_text_stays_erased_when_its_file_is_edited_and_a_projects_name_is_not_erased() {
    let user = User::set_up();
    user.feed(&["redact"], "in haiku").ok();
    user.put("user/.claude/CLAUDE.md", "Answer in haiku.\n@style/git.md\nBe brief.\n");
    let codex = user.opening("codex", "project");
    assert!(codex.contains("Answer (redacted).") && codex.contains("Be brief.") && !codex.contains("haiku"), "{codex}");
    user.feed(&["redact"], "acme+shop").fails("unsupported");
}

#[test]
fn a_harness_gets_only_the_new_lines_of_its_own_edited_copy() {
    let user = User::set_up();
    user.feed(&["append", "soul://ada/imported/instructions/claude-code/CLAUDE.md"], "Use metric units.\n").ok();
    let claude = user.opening("claude-code", "project");
    assert!(claude.contains("metric") && !claude.contains("haiku"), "{claude}");
}

#[test]
fn the_memory_of_the_home_folder_loads_in_no_project_and_another_name_strands_nothing() {
    let user = User::new().with_own_files();
    user.put(&format!("{}/MEMORY.md", user.claude_memory("user")), "- The tax return is due.\n");
    user.soulfs("setup --yes").ok();
    assert!(!user.opening("codex", "project").contains("tax return"));
    assert!(user.soulfs("search tax").ok().contains("imported/other/outside-projects/MEMORY.md"));
    assert!(user.soulfs("setup kit --yes").fails("already_exists").contains("vault rename ada kit"));
}
