//! The scripts in `examples/scripts`.

use crate::support::Scratch;

#[test]
fn retag_renames_tags_and_nothing_that_only_looks_like_one() {
    let note = |tag: &str| {
        format!(
            "---\r\ntitle: todo\r\ntags: [{tag}, todos]\r\n---\r\n#{tag} todo #todo/x `a #todo` a#todo #{tag}.\r\n```\r\n#todo\r\n```"
        )
    };
    let listed = |tag: &str| format!("---\ntags:\n  - {tag}\nother:\n  - todo\n---\n");
    let scratch =
        Scratch::with_soul("delta", &[("a.md", &note("todo")), ("d/b.md", &listed("todo")), ("c.md", "todo")]);
    let ran =
        scratch.lua(include_str!("../../../examples/scripts/retag.lua"), "--soul ada --arg from=todo --arg to=open");
    assert_eq!(ran.ok(), "a.md\nd/b.md\n");
    assert_eq!([scratch.note_text("a.md"), scratch.note_text("d/b.md")], [note("open"), listed("open")]);
}

#[test]
fn merge_month_moves_the_days_into_one_note() {
    let days = [
        ("journal/2026-03-02.md", "# 2026-03-02\n\nrain\n"),
        ("journal/2026-03-01.md", "\u{feff}sun\r\n"),
        ("journal/2026-03-plans.md", "not a day"),
        ("journal/2026-04-01.md", "later"),
    ];
    let scratch = Scratch::with_soul("delta", &days);
    let run =
        || scratch.lua(include_str!("../../../examples/scripts/merge-month.lua"), "--soul ada --arg month=2026-03");
    assert_eq!(run().ok(), "merged 2 notes into journal/2026-03.md\n");
    assert_eq!(scratch.note_text("journal/2026-03.md"), "# 2026-03\n\n## 2026-03-01\n\nsun\n\n## 2026-03-02\n\nrain\n");
    assert_eq!(scratch.sh("ls journal", "--soul ada").ok(), "2026-03-plans.md\n2026-03.md\n2026-04-01.md\n");
    run().fails("script_error");
}

#[test]
fn replace_takes_its_texts_literally_and_leaves_git_alone() {
    let scratch = Scratch::new();
    for name in ["src/a b.js", "top.md", ".git/config"] {
        scratch.put(&format!("work/{name}"), "a.b[0]/c aXb0/c a.b[0]/c\n");
    }
    let ran =
        scratch.sh(include_str!("../../../examples/scripts/replace.sh"), "work --arg old=a.b[0]/c --arg new=&\\1/");
    assert_eq!(ran.ok(), "./src/a b.js\n./top.md\n");
    assert_eq!(scratch.work_file("src/a b.js").unwrap(), "&\\1/ aXb0/c &\\1/\n");
    assert!(scratch.work_file(".git/config").unwrap().starts_with("a.b"));
}
