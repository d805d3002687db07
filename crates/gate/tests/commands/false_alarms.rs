//! A command that cannot show a protected file is not stopped for it.

use soulfs_gate::{Action, Call, Verdict};

use crate::user::{User, all, rows};

const SECRETS: &str = "[path]\ndeny = ['**/.env', 'private/**']";

#[test]
fn in_the_home_folder_harmless_commands_pass() {
    own_home!();
    let user = User::with_souls("");
    user.put("Documents/report.pdf", "");
    user.at("").expect(&all("pass", include_str!("home.txt")));
    user.expect(&all("pass", "find ~ -maxdepth 1 -name '*.txt'\ntree -L 1 ~\nrg TODO ..\nfd report ~\ndu -sh ~"));
}

#[test]
fn a_name_is_looked_for_in_the_store_and_not_told() {
    own_home!();
    let user = User::with_souls("");
    user.put(".soulfs/store/notes/ada/scan.pdf", "");
    for command in ["find ~ -name '*.pdf'", "grep -r --include='*.pdf' x ~"] {
        let answer = user.check(command);
        assert_eq!((answer.verdict, answer.rule.as_deref()), (Verdict::Deny, Some("built-in: fence")));
        assert!(!answer.reason.contains("scan") && answer.reason.contains("soulfs grep"), "{}", answer.reason);
    }
}

#[test]
fn in_the_home_folder_a_harnesss_search_passes_if_it_can_find_no_note() {
    own_home!();
    let gate = User::with_souls("").at("").gate().unwrap();
    let verdict = |action| gate.check(&Call { actions: vec![action], ..Call::default() }).unwrap().verdict;
    let harmless = ["*.pdf", "**/*.{js,ts}", "**/src/*.md", "app/**", "**/package.json"].map(|it| (it, Verdict::Pass));
    let reaching = ["*", "**/*.md", "**/*.{js,db}", "**/ada/*", "!*.js", ".soulfs/**"].map(|it| (it, Verdict::Deny));
    for (glob, wanted) in harmless.into_iter().chain(reaching) {
        assert_eq!(verdict(Action::Glob { folder: ".".into(), pattern: glob.into() }), wanted, "listing {glob}");
        assert_eq!(
            verdict(Action::Search { path: ".".into(), only: Some(glob.into()), kind: None }),
            wanted,
            "searching {glob}"
        );
    }
}

#[test]
fn a_denied_files_name_is_no_secret() {
    own_home!();
    let user = User::new(SECRETS);
    user.put("app/.env", "A=1\n");
    let table = "
        pass ls -la .env
        pass ls .env src/.env
        pass ls -ld private
        pass stat .env
        pass du -sh .env private
        pass realpath .env
        pass find .env -newer README.md
        pass git rm --cached .env
        pass git rm -r --cached private
        pass git restore --staged .env
        pass git ls-files .env
        pass git log --oneline -- .env
        pass git diff --stat .env
        deny ls private
        deny ls -l private/*
        deny tree private
        deny git add .env
        deny git rm .env
        deny git restore --staged --worktree .env
        deny git log -p -- .env
        deny git log -L 1,2:.env
        deny git diff --stat -p .env
        deny git show --stat HEAD:.env
        deny git blame .env
        deny ls -l .env; cat .env
        deny ls .env | xargs cat";
    user.expect(table);
    User::new("[read]\ndeny = ['soul://ada/a.md']").expect("deny soulfs stat soul://ada/a.md");
    User::new("[outside]\ndeny = ['**']").expect("deny ls -l /etc/passwd");
}

/// Each prints the text of what it takes. Some leave out both secrets, and some only seem to.
const EXCLUSIONS: &str = r#"
    grep -r --exclude=.env --exclude-dir=private . .
    grep -r --exclude={.env,'*.md'} . .
    grep -r --exclude=.env --exclude-dir=private/ . .
    grep -r --exclude=.env --exclude-dir=./private . .
    grep -r --exclude=.env --exclude=private . .
    grep -r --exclude-dir=.env --exclude-dir=private . .
    grep -r --include='*.js' --exclude='b*' . .
    grep -r --exclude='b*' --include='*.js' . .
    grep -r --exclude=.env --exclude-dir=private --include='.e*' . .
    rg -g '!private' . .
    rg -g 'src/**/*.js' . .
    rg --hidden -g '!.env' -g '!private/**' . .
    rg --hidden -g '!private' . .
    tar --exclude=.env --exclude=private -cf - .
    tar --exclude=.env --exclude=./private -cf - .
    tar --exclude=.env --exclude='private/*' -cf - .
    tar --exclude=.env --exclude=private/ -cf - .
    tar --exclude=.env --exclude=/private -cf - .
    tar --exclude=./.env --exclude=private -cf - .
    tar --exclude=.env --exclude=app/private -C .. -cf - app
    tar -cf - . --exclude=.env --exclude=private
    rsync -a --exclude .env --exclude private/ ./ ../copy; cat ../copy/{.env,*/.env,*/*}
    rsync -a --exclude .env --exclude /private . ../copy; cat ../copy/{.env,*/.env,*/*}
    rsync -a --exclude /.env --exclude private . ../copy; cat ../copy/{.env,*/.env,*/*}
    rsync -a --exclude .env --exclude ./private . ../copy; cat ../copy/{.env,*/.env,*/*}
    rsync -a --include .env --exclude .env --exclude private . ../copy; cat ../copy/{.env,*/.env,*/*}
    zip -qr0 - . -x '*.env' 'private/*'
    zip -qr0 - . -x .env 'private/*'
    zip -qr0 - . -x '*.env' private
    mkdir -p ../empty; diff -rN -x .env -x private . ../empty
    find . -type f ! -name .env ! -path './private/*' -exec cat {} +
    find . -type f ! -name .env ! -path 'private/*' -exec cat {} +
    find . -type f -not -path '*/.*' -not -path '*private*' | xargs cat
    find . \( -name private -o -name .env \) -prune -o -type f -exec cat {} +
    find . -type d \( -name private -o -name .env \) -prune -o -type f -exec cat {} +
    find . -type f -size +1k -exec cat {} +
    find . -maxdepth 1 -type d -exec grep -r . {} +
    find . -maxdepth 1 -name '*.md' -exec grep -r . {} +
    ls | xargs cat
    ls -A | xargs cat
    ls | xargs grep -r ."#;

#[test]
#[ignore = "needs GNU's tools, rg, rsync and zip"]
fn a_recursive_read_is_stopped_just_if_the_real_program_shows_a_secret() {
    own_home!();
    let mut wrong = Vec::new();
    for command in rows(EXCLUSIONS) {
        let user = User::new(SECRETS);
        ["app/.env", "app/src/.env", "app/private/diary.md"].iter().for_each(|file| user.put(file, "SECRET\n"));
        let answer = user.check(command.split("; cat").next().unwrap());
        let shows_secret = user.run(&format!("{command}; true")).contains("SECRET");
        if answer.verdict != if shows_secret { Verdict::Ask } else { Verdict::Pass } {
            wrong.push(format!("{command}\n    shows a secret: {shows_secret}; {}", answer.reason));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
