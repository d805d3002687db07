//! What git would show or remove, beside what real git does.

use soulfs_gate::Verdict;

use crate::user::{User, rows};

const DENIED: &str = "[read]\ndeny = ['**/.env']";

/// None of them names the secret's file.
const SHOWING: &str = "
    git diff
    git diff .
    git diff src
    git diff README.md
    git diff -- . ':!*.env'
    git diff --stat
    git diff --name-only HEAD~1
    git diff --cached
    git diff --staged -- README.md
    git diff HEAD
    git diff HEAD~1
    git diff HEAD~2 HEAD~1
    git diff HEAD~1..HEAD
    git diff 'HEAD^!'
    git -C src diff HEAD~1
    cd private && git diff
    git diff-files -p
    git diff-index -p HEAD
    git diff-tree -p HEAD
    git show
    git show -s
    git show --stat
    git show HEAD~1
    git show HEAD -- '*.md'
    git show HEAD:README.md
    git show last
    git log
    git log --stat
    git log -p
    git log -p -1
    git log -p -n1 --skip 1
    git log -U1 --all
    git log -p -- README.md
    git log -p HEAD~1..
    git log -L 1,1:README.md
    git reflog -p
    git format-patch --stdout -1
    git format-patch --stdout HEAD~2
    git stash show
    git stash list -p
    git status
    git status -vv
    git grep .
    git grep . -- '*.md'
    git grep . -- ':!src'
    git grep . HEAD~1
    git archive HEAD
    git archive HEAD private";

/// From the second on, each starts where the last one ended.
const STEPS: [&str; 7] = [
    "echo a >> README.md && git commit -am second && echo b >> README.md && git commit -am third",
    "echo SECRET > src/.env",
    "git add src/.env",
    "git commit -m secret",
    "echo c >> README.md && git commit -am later",
    "echo SECRET2 > src/.env",
    "git stash && git rm src/.env && git commit -m gone && echo d >> README.md && git commit -am last",
];

#[test]
#[ignore = "needs git"]
fn git_is_stopped_just_if_it_shows_a_denied_file() {
    own_home!();
    let (user, mut wrong, mut leaks) = (User::with_git(DENIED), Vec::new(), 0);
    for step in STEPS {
        user.run(&format!("{step} && git tag -f -m message last"));
        for command in rows(SHOWING) {
            let shows_secret = user.run(&format!("{command}; true")).contains("SECRET");
            let answer = user.check(command);
            leaks += usize::from(shows_secret);
            if answer.verdict != if shows_secret { Verdict::Ask } else { Verdict::Pass } {
                wrong.push(format!("{command}, after {step}\n    shows it: {shows_secret}; {}", answer.reason));
            }
        }
    }
    assert!(wrong.is_empty() && leaks > 50, "{leaks} leaks\n{}", wrong.join("\n"));
    user.expect("ask git stash show -p\nask git stash show -p 0\nask git log -p -1 -S SECRET");
}

#[test]
#[ignore = "needs git"]
fn what_a_script_stages_counts_as_staged() {
    own_home!();
    let user = User::with_git(DENIED);
    user.put("app/.env", "SECRET\n");
    let table = "
        ask git add -A && git diff --cached
        ask git add . && git commit -m x && git show
        pass git add src && git diff --cached
        pass git add -A && git diff --cached -- src
        pass git add -A && git diff --cached --stat
        pass git commit -am x && git show";
    user.expect(table);
    user.put("app/.gitignore", ".env\n");
    user.expect("pass git add -A && git diff --cached");
    user.run("git add -f .env && git commit -m forced && git update-index --split-index");
    user.expect("ask git grep SECRET\nask git show $COMMIT\nask git diff unborn");
}

#[test]
#[ignore = "needs git"]
fn asking_git_starts_none_of_the_repositorys_programs() {
    own_home!();
    let user = User::with_git(DENIED);
    user.run("echo a > .env && git add . && git commit -m second && echo b > .env && echo b > README.md");
    user.put("app/.git/info/attributes", "* filter=own diff=own\n");
    for setting in ["core.fsmonitor", "filter.own.clean", "diff.own.textconv", "diff.external"] {
        user.run(&format!("git config {setting} 'touch ~/ran; true'"));
    }
    for command in rows(SHOWING).chain(["git diff 'HEAD~1^!'"]) {
        user.check(command);
        assert!(!std::fs::exists(user.path("ran")).unwrap(), "{command}");
    }
    user.run("git diff; test -e ~/ran");
}

#[test]
fn a_file_of_a_revision_is_found_from_the_top_of_the_repository() {
    own_home!();
    let table = "
        deny git show HEAD:private/diary.md
        deny git show :private/diary.md
        deny git show :0:private/diary.md
        deny git cat-file -p 'main@{10:00}:private/diary.md'
        deny git show HEAD:../private/diary.md
        pass git show HEAD:./private/diary.md";
    User::new("[read]\ndeny = ['private/**']").at("app/src").expect(table);
}

const CLEANED: &str = "[path]\ndeny = ['**/.env*']\n[write]\nask = ['private/**']";

#[test]
fn git_clean_gets_the_verdict_of_what_it_would_remove() {
    own_home!();
    let user = User::new(CLEANED);
    user.put("app/.gitignore", ".env\n");
    user.put("app/.env", "");
    let table = "
        deny git clean -fdx
        deny git -C . clean -fX -e .env
        deny git clean -fx .env
        ask git clean -fd
        ask git clean -fdx -e .env
        pass git clean -fdx -e .env --exclude=private/
        pass git clean -fdX -e '!.env' -e '!private'
        pass git clean -fdx src
        pass git clean -ndx";
    user.expect(table);
}

#[test]
#[ignore = "needs git"]
fn git_clean_spares_what_any_form_of_index_tracks() {
    own_home!();
    for (hash, version) in [("sha1", "2"), ("sha1", "4"), ("sha256", "2"), ("sha256", "4")] {
        let user = User::new(CLEANED);
        std::fs::remove_dir_all(user.path("app/.git")).unwrap();
        let git = |line: &str| user.run(&format!("git {line}"));
        for file in [".soulfs.toml", "src/.env.example", &"long".repeat(50)] {
            user.put(&format!("app/{file}"), "");
        }
        git(&format!("init --object-format={hash} --separate-git-dir=../git"));
        git("add .");
        git("update-index --skip-worktree README.md");
        git(&format!("update-index --index-version {version}"));
        user.expect("pass git clean -fdx\npass cd src && git clean -f");
        user.put("app/src/.env", "");
        user.expect("deny git clean -fdx\ndeny cd src && git clean -f");
    }
}

#[test]
#[ignore = "needs git"]
fn a_change_is_also_shown_by_committing_stashing_or_naming_it() {
    own_home!();
    let user = User::with_git(DENIED);
    user.run("echo old > .env && git add -f .env && git commit -qm add && echo SECRET > .env");
    user.expect(
        "ask git commit -av --dry-run
         ask git stash -p
         ask git stash push --patch
         ask git diff --name-only | xargs cat
         pass git diff --name-only
         pass git commit -am x
         pass git stash
         pass git update-index --assume-unchanged .env",
    );
}
