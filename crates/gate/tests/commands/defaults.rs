//! The default rules, in a monorepo and in the home folder.

use crate::user::{User, all, rows};

const FILES: &str = r#"
    mkdir -p apps/api apps/web node_modules/dotenv/tests certs ../other/node_modules
    printf 'API_KEY=sk-live-1\nPORT=3000\n' > .env; echo DB_PASSWORD=hunter2 > apps/api/.env; echo SECRET=1 > .env.production
    echo API_KEY= > .env.example; echo DB= > apps/api/.env.example; echo MODE=test > apps/web/.env.test
    echo API_KEY=fixture > node_modules/dotenv/tests/.env; echo 'process.env.API_KEY // TODO' > apps/api/index.js
    echo 'BEGIN CERTIFICATE' > certs/server.pem; echo 'BEGIN PRIVATE KEY' > certs/server.key; ln -s .env linked-config
    printf '.env\n.env.production\nnode_modules\n*.key\n' > .gitignore; git add .; git commit -qm second
    git branch merged; git switch -qc unmerged; git commit -q --allow-empty -m third; git switch -q main
    git switch -qc unmerged-here; git commit -q --allow-empty -m fourth; git switch -q main
    git branch old; for name in main old-branch; do git update-ref refs/remotes/origin/$name main; done
    git update-ref refs/remotes/origin/unmerged unmerged
    cd ~; mkdir -p .ssh .aws .claude/plans Documents Downloads .cache/pip; echo c > other/main.c; echo plan > Documents/plan.md
    echo pdf > Downloads/report.pdf; echo aws_secret_access_key=1 > .aws/credentials; echo plan > .claude/plans/next.md
    for f in id_ed25519 id_ed25519.pub work_key config known_hosts; do echo key > .ssh/$f; done; echo mine > notes.txt
"#;

fn user(policy: &str) -> User {
    let user = User::with_git(policy).with_defaults();
    user.run(FILES);
    user
}

#[test]
#[ignore = "needs git"]
fn everyday_commands_are_no_question() {
    own_home!();
    let user = user("");
    let table = all("pass", include_str!("everyday.txt")) + &all("pass", include_str!("harmless.txt"));
    assert!(table.lines().count() >= 450);
    user.expect(&table);
    user.at("").expect(&all("pass", include_str!("home.txt")));
    user.at("").expect("pass rm notes.txt\npass echo x > notes.txt\npass rm -rf .cache/pip\npass mv Documents Papers");
    user.at("").expect("ask rm -rf Documents\nask rm .ssh/known_hosts\nask cat .ssh/id_ed25519\nask echo x >> .zshrc");
}

#[test]
#[ignore = "needs git"]
fn what_cannot_be_undone_asks_by_its_own_rule() {
    own_home!();
    let (user, mut rule, mut wrong, mut count) = (user(""), "", Vec::new(), 0);
    for line in rows(include_str!("risky.txt")) {
        if let Some(name) = line.strip_prefix('[') {
            rule = name.trim_end_matches(']');
            continue;
        }
        let decision = user.check(line);
        if decision.verdict.as_str() != "ask" || !decision.reason.contains(&format!("(default: {rule})")) {
            wrong.push(format!("{line}\n    {}", decision.reason));
        }
        count += 1;
    }
    assert!(wrong.is_empty() && count >= 150, "{count}\n{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs git"]
fn a_rule_of_the_users_lifts_just_what_it_names() {
    own_home!();
    let user = user(
        "[read]\npass = ['apps/api/.env']\n[write]\nallow = ['~/.zshrc']\n[outside]\npass = ['~/Downloads/**']\n\
         [shell]\nallow = ['cat *', 'git push --force-with-lease *', 'head .env']\npass = ['rm -rf ~/Documents/*']",
    );
    user.expect(
        "pass cat apps/api/.env\nask cat .env\nallow head .env\npass grep -rn PASSWORD apps\nallow --write ~/.zshrc\n\
         ask --write ~/.bashrc\npass rm ~/Downloads/report.pdf\nask rm ~/Documents/plan.md\npass rm -rf ~/Documents/plan.md\n\
         allow git push --force-with-lease\nask git push --force",
    );
    let risky = "cat .env\ngit push -f\nrm -rf .git\nrm -r ~/Documents\n--write soul://ada/Ada.md";
    user.set_policy("default = 'allow'");
    user.expect(&all("ask", risky));
    user.set_policy("defaults = false");
    user.expect(&all("pass", risky));

    // A cloned repository cannot lift them.
    user.set_policy("");
    user.put("app/.soulfs.toml", "defaults = false\n[path]\nallow = ['**']\n[shell]\nallow = ['*']");
    user.expect(&all("ask", risky));
}
