//! Shell scripts through the binary. Their edge cases are in the gate's own tests.

use super::User;
use crate::support::Ran;

#[test]
fn a_real_store_is_fenced_and_in_nobodys_way() {
    let user = User::with_souls("");
    let table = "
        deny cat ~/.soulfs/store/notes/ada/Ada.md
        deny grep -r values ~
        deny find ~ -name '*.md'
        deny arch -arm64 rm -rf ~/.soulfs/store
        ask rm ~/.claude/settings.json
        pass find ~ -name '*.pdf'
        pass du -sh ~
        pass cargo test 2>&1 | tail
        pass soulfs read soul://ada/MEMORY.md";
    user.expect(&["--soul", "ada"], table);
    user.expect(&["--cwd", &user.path("")], "pass rg values\npass tree -L 1\ndeny rg --hidden values");
}

#[test]
#[ignore = "needs root and mounts"]
fn the_fence_command_knows_a_second_path_to_the_home() {
    let user = User::with_souls("");
    let data = user.0.path("Data").to_str().unwrap().to_owned();
    std::fs::create_dir_all(format!("{data}/user")).unwrap();
    let script = r#"mount --bind "$HOME" "$1/user" && for path in user/.soulfs/store/new user . user/app; do
        "$2" fence "$1/$path"; done"#;
    let mut command = user.0.program("unshare");
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", user.path(""));
    command.args(["--mount", "sh", "-c", script, "sh", &data, crate::support::BINARY]);
    assert_eq!(Ran::of(command, b"").ok(), "inside\ncontains\ncontains\nnone\n");
}

#[test]
fn a_script_past_a_limit_is_refused_and_a_wild_one_ends() {
    let user = User(User::new("").0.capped(512));
    let check = |script: &str| {
        let input = serde_json::json!({ "shell": script }).to_string();
        let answer = Ran::of(user.command(&["check", "--batch", "--json"]), input.as_bytes()).json();
        answer["error"]["code"].as_str().or(answer["verdict"].as_str()).unwrap().to_owned()
    };
    let long = |bytes: usize| format!("echo {}", "a".repeat(bytes - 5));
    assert_eq!([check(&long(1 << 20)), check(&long((1 << 20) + 1))], ["pass", "too_large"]);
    let substitutions = [("echo $(", ")"), ("echo \"$(", ")\""), ("x=$(pwd) y=$(", ")"), ("cat <(", ")")];
    let others = [("{ ", "; }"), ("( ", " )"), ("if true; then ", "; fi"), ("sudo ", ""), ("eval ", "")];
    for (open, close) in substitutions.into_iter().chain(others) {
        let nested = |depth: usize| format!("{}cat ~/.soulfs/store/x{}", open.repeat(depth), close.repeat(depth));
        assert_eq!([check(&nested(64)), check(&nested(65))], ["deny", "limit_exceeded"], "{open}");
    }
    let many = |line: fn(usize) -> String| (0..2000).map(line).collect::<String>();
    assert_eq!(check(&(many(|n| format!("v{n}=a\n")) + "d=~/.soulfs; cat $d/store/x")), "deny");
    assert_eq!(check(&many(|n| format!("mkdir -p d{n}; [ -f a ] && v={n}; cp a d{n}\n"))), "pass");
    let calls: String = (1..30).map(|n| format!("f{n}() {{ f{0} a; f{0} b; }}\n", n - 1)).collect();
    assert_eq!(check(&calls), "pass");
    let wild = [
        "$(".repeat(100_000),
        format!("x=a; {}cat $x", "x=$x$x; ".repeat(100)),
        format!("echo {}", "{a,b}".repeat(100)),
        format!("{}ls{}", "for i in {1..999}; do ".repeat(20), "; done".repeat(20)),
        format!("{}ls{}", "while true; do cd a; ".repeat(40), "; done".repeat(40)),
        "x='eval $x; eval $x'; eval $x".to_owned(),
        format!("echo {}a{}", "${a:-".repeat(60), "}".repeat(60)),
        "ls \0".to_owned(),
    ];
    for script in wild {
        assert!(["pass", "ask", "limit_exceeded"].contains(&check(&script).as_str()), "{script:.80}");
    }
}
