//! An allowance for a command covers no write that it was not written for.

use crate::user::{User, all};

const ALLOWED: &str = "[shell]\nallow = ['ls *', 'git diff *', 'git log *', 'sort *', 'sed *', 'awk *', 'find *', 'uniq *',
    'xxd *', 'tree *', 'curl *', 'yq *', 'rg *', 'exec *', 'cargo *', 'npm test *', 'go test *', 'gcc *', 'python3 -m pytest *',
    'kubectl get *', 'grep *', 'touch *', 'cp *', 'tee *', 'tar *', 'sh -c *']\n";

const WRITES_ON_THE_SIDE: &str = r#"
    ls > src/a.js
    ls >> src/a.js
    ls 2> src/a.js
    ls &> src/a.js
    ls >| src/a.js
    ls >! src/a.js
    ls >& src/a.js
    ls 1<> src/a.js
    > src/a.js ls
    git diff | sort > src/a.js
    { ls; } > src/a.js
    (ls) > src/a.js
    for f in a b; do ls $f; done > src/a.js
    exec > src/a.js; ls
    f() { ls; } > src/a.js
    sh -c 'ls > src/a.js'
    touch src/a.js; ls > src/a.js
    ls > ~/.bashrc
    git log --output=src/a.js
    git log --output src/a.js
    git diff --outp=src/a.js
    git diff --ext-diff
    sort -o src/a.js README.md
    sort -rosrc/a.js README.md
    uniq README.md src/a.js
    xxd README.md src/a.js
    tree -o src/a.js
    sed -i s/a/b/ src/a.js
    sed -ni.bak p src/a.js
    sed -i '' s/a/b/ src/a.js
    sed -n 'w src/a.js' README.md
    awk '{ print > "src/a.js" }' README.md
    find src -delete
    find . -fprint src/a.js
    curl -sSo src/a.js example.com
    curl -O example.com/README.md
    yq -i .a=1 a.yml
    rg --pre ./x a
    cargo clippy --fix
    cargo test -- --logfile src/a.js
    npm test -- --outputFile=src/a.js
    go test -coverprofile=src/a.js
    gcc a.c -o src/a.js
    python3 -m pytest --junitxml src/a.js"#;

#[test]
fn a_write_on_the_side_gets_the_default() {
    own_home!();
    for default in ["pass", "ask", "deny"] {
        User::new(&format!("default = '{default}'\n{ALLOWED}")).expect(&all(default, WRITES_ON_THE_SIDE));
    }
    User::new(ALLOWED).expect(&all("pass", WRITES_ON_THE_SIDE));
}

#[test]
fn what_a_command_is_for_stays_allowed() {
    own_home!();
    let list = "
        ls 2>/dev/null
        ls >/dev/null 2>&1
        ls >&2
        sort < README.md
        sort -o /dev/stdout README.md
        curl -o - example.com
        sed -n p README.md
        grep -o a.b README.md
        kubectl get pods -o json
        cargo test -- --nocapture
        touch src/b.js
        cp -t src README.md
        ls | tee list.txt
        tar czf out.tgz src";
    User::new(&format!("default = 'ask'\n{ALLOWED}")).expect(&all("allow", list));
}

#[test]
fn a_rule_can_be_written_for_it() {
    own_home!();
    let user = User::new(
        "[shell]\nallow = ['ls *', 'sed *', 'sed -i *', 'sort -o sorted *', 'git log --output=*', 'find * -delete', 'uniq a b']\n\
         [write]\nallow = ['out/**']\n[read]\nallow = ['src/**']",
    );
    let table = "
        allow sed -i s/a/b/ src/a.js
        allow sort -o sorted README.md
        allow git log --output=log.txt
        allow find src -name x -delete
        allow uniq a b
        allow ls > out/list.txt
        pass ls > out/../src/a.js
        pass sed -i s/a/b/ README.md > src/a.js
        pass sed -i 'w src/a.js' README.md
        pass sort -o sorted -o src/a.js README.md
        pass find src -fprint src/a.js -delete
        pass uniq a b > src/a.js";
    user.expect(table);
    User::new("[shell]\nallow = ['*']").expect("allow ls > src/a.js\nallow sed -i d src/a.js");
}

#[test]
fn a_formatter_rewrites_by_a_letter_too() {
    own_home!();
    User::new("[shell]\nallow = ['prettier *', 'gofmt *', 'clang-format *', 'node *']").expect(
        "pass prettier -w .
         pass gofmt -l -w src
         pass clang-format -i src/a.js
         allow prettier --check .
         allow node -i",
    );
}
