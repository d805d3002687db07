//! One agent's ordinary calls raise no alarm.

use soulfs_gate::Action;

use crate::desk::{A, Desk, by, shell};

/// Each line is a call. `@` is the round. After ` => ` comes what a tool or an unknown program does.
const CALLS: &str = r#"
ls -la
Read src/main.rs => true
Edit src/main.rs => echo '// round @' >> src/main.rs
Write src/m@.rs => echo 'fn  f() {}' > src/m@.rs
cargo fmt => sed -i 's/fn  f/fn f/' src/*.rs
Write src/m@.rs => echo 'fn  g() {}' > src/m@.rs
cargo build => mkdir -p target/debug; echo @ > target/debug/app; echo @ >> Cargo.lock
echo reset > Cargo.lock
echo stub > target/debug/app
cargo test > test.log 2>&1 => echo ok @ > test.log
tail -n 5 test.log
rm test.log
python3 gen.py => mkdir -p gen __pycache__; echo @ > gen/a; echo @ > gen/b; echo @ > __pycache__/gen.pyc
cp gen/a gen/b
mv gen/b gen/c
find . -name '*.pyc' -delete
rm -rf gen __pycache__
npm install => mkdir -p node_modules/left; echo @ > node_modules/left/index.js; echo @ > package-lock.json
rm -rf node_modules package-lock.json
cp .env.example .env
echo PORT=@ >> .env
sed -i 's/round/turn/' src/main.rs
sort README.md > README.tmp && mv README.tmp README.md
cat README.md | tee notes.md
git status --short
git diff
git stash -q
git stash pop -q
echo scrap >> README.md
git checkout -q README.md
echo scrap > scrap.txt
git clean -qf scrap.txt
git add -A
git commit -qm 'round @'
echo scrap >> src/main.rs
git reset -q --hard
git checkout -qb topic@
rm -r target
touch src/main.rs
cat src/main.rs > copy.rs && rm copy.rs
"#;

#[test]
#[ignore = "needs git"]
fn three_hundred_calls_pass_and_none_is_taken_for_someone_elses() {
    let desk = Desk::new(
        "git init -q .; mkdir src; echo 'fn main() {}' > src/main.rs; seq 3 > README.md; echo K= > .env.example
         printf 'target\nnode_modules\n__pycache__\n.env\n*.log\n' > .gitignore; git add -A; git commit -qm first",
    );
    let before = desk.tree();
    for round in 0..8 {
        for line in CALLS.trim().lines().map(|line| line.replace('@', &round.to_string())) {
            let (call, script) = line.split_once(" => ").unwrap_or((&line, &line));
            let action = match call.split_once(' ') {
                Some(("Read", path)) => Action::Read(path.into()),
                Some(("Edit", path)) => Action::Edit(path.into()),
                Some(("Write", path)) => Action::Write(path.into()),
                _ => shell(call),
            };
            desk.calls(A, action, script);
        }
        desk.end_turn(A);
    }
    assert!(desk.steps().iter().all(|step| step.actor == A && step.reservation().is_none()), "{:?}", desk.told());
    desk.undo(&by(A)).unwrap();
    // What its build made and it then removed is put back too.
    let mut after = desk.tree();
    after.retain(|path, _| !["target", "node_modules", "__pycache__"].iter().any(|built| path.starts_with(built)));
    assert_eq!(after, before);
}
