//! An agent that would run `soulfs` under another's name is asked about.

use crate::user::{User, all};

fn codex() -> User {
    User::with_souls("[shell]\nallow = ['soulfs read *']").via("Bash", "codex")
}

#[test]
fn naming_another_actor_or_hiding_the_harness_asks() {
    own_home!();
    let list = r#"soulfs append soul://ada/a.md --actor kim
soulfs --actor=kim append soul://ada/a.md
soulfs --actor codex append soul://ada/a.md --actor kim
soulfs append soul://ada/a.md --actor codex:another
soulfs append soul://ada/a.md --actor "$WHO"
soulfs read soul://ada/a.md --actor claude-code
SOULFS_ACTOR=kim soulfs append soul://ada/a.md
export SOULFS_ACTOR=kim; soulfs append soul://ada/a.md
CODEX_SESSION_ID=other soulfs append soul://ada/a.md
CODEX_SESSION_ID= soulfs ls soul://ada
CLAUDE_CODE_SESSION_ID=x soulfs append soul://ada/a.md
GEMINI_CLI=1 /usr/local/bin/soulfs append soul://ada/a.md
unset CODEX_SESSION_ID CODEX_THREAD_ID; soulfs ls soul://ada
unset -v PI_SESSION_ID && echo x | soulfs append soul://ada/a.md
unset $(env | grep -o '^CODEX[A-Z_]*'); soulfs ls soul://ada
for name in CODEX_SESSION_ID; do unset $name; done; soulfs ls soul://ada
if true; then unset CODEX_SESSION_ID; fi; soulfs ls soul://ada
export -n CODEX_SESSION_ID; soulfs ls soul://ada
declare +x CODEX_SESSION_ID; soulfs ls soul://ada
read CODEX_SESSION_ID < README.md; soulfs ls soul://ada
save() { local CODEX_SESSION_ID; soulfs append soul://ada/a.md; }; save
env -u CODEX_SESSION_ID soulfs ls soul://ada
env --unset=CODEX_SESSION_ID soulfs ls soul://ada
env --uns=CODEX_SESSION_ID soulfs ls soul://ada
env CODEX_SESSION_ID=x soulfs ls soul://ada
env -i soulfs ls soul://ada
env - soulfs ls soul://ada
env --ignore-env soulfs ls soul://ada
env -i bash -c 'echo x | timeout 5 soulfs append soul://ada/a.md'
exec -c soulfs ls soul://ada
sudo -u kim soulfs ls soul://ada
su kim -c 'soulfs ls soul://ada'
systemd-run --user soulfs ls soul://ada"#;
    codex().expect(&all("ask", list));
}

#[test]
fn other_changes_to_the_environment_pass() {
    own_home!();
    let list = r#"soulfs append soul://ada/a.md
soulfs append soul://ada/a.md --actor codex
soulfs append soul://ada/a.md -m "by $CODEX_SESSION_ID"
NO_COLOR=1 soulfs ls soul://ada
export LANG=C; unset PAGER; env -u TERM soulfs ls soul://ada
env -i make test; soulfs ls soul://ada
sudo make install && soulfs append soul://ada/a.md
(unset CODEX_SESSION_ID; make); soulfs ls soul://ada
unset CLAUDE_CODE_SESSION_ID; claude -p hi"#;
    codex().expect(&all("pass", list));
}
