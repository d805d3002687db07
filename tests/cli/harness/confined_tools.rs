//! git and ssh in a confined command.

use super::confined::{ALL, Machine};
use super::user::User;
use crate::support::Ran;

const NEW_REPOSITORY: &str = "git init -qb main; git config user.name kim; git config user.email kim@example.test";

impl User {
    /// Runs `script` unconfined. git's index has each file's owner, who has another number on each machine.
    fn sh_on(&self, machine: Machine, script: &str) -> String {
        let mut command = self.on(machine);
        command.args(["sh", "-ec", script]);
        Ran::of(command, b"").ok()
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn git_commits_around_the_hidden_files_that_it_tracks() {
    for machine in ALL {
        let user = User::new();
        let files = "mkdir secrets; echo heron | tee secrets/key .env.example; sleep 0.05";
        user.sh_on(machine, &format!("{NEW_REPOSITORY}; {files}; git add .; git commit -qm one; echo two >> a.md"));
        user.policy("[path]\ndeny = ['**/secrets/**', '.env.*']");
        for script in ["cat .env.example", "cat secrets/key", "echo x > .env.example"] {
            assert_ne!(user.confined(machine, script).status, Some(0), "{machine:?}, {script}");
        }
        let ran = user.confined(machine, "git diff && git add -A && git commit -qam two");
        assert!(ran.status == Some(0) && ran.text().contains("+two"), "{machine:?}: {ran:?}");
        assert_eq!(user.sh_on(machine, "git diff --name-only HEAD^ HEAD; git status -s"), "a.md\n", "{machine:?}");
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn git_still_sees_a_change_that_only_the_content_shows() {
    let user = User::new();
    // All in one second, and with the same size.
    let script = "echo heron > .env; touch -d @1000000000.1 .env a.md; git add .; git config core.trustctime false
        echo two > a.md; touch -d @1000000000.3 a.md; touch -d @1000000000.2 .git/index";
    user.sh_on(Machine::Ordinary, &format!("{NEW_REPOSITORY}; {script}"));
    user.policy("[path]\ndeny = ['.env']");
    assert_eq!(user.confined(Machine::Ordinary, "git diff --name-only a.md").ok(), "a.md\n");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_projects_settings_stay_as_they_are_though_git_tracks_them() {
    for machine in ALL {
        let user = User::new();
        let settings = [".soulfs.toml", ".claude/settings.json", ".claude/settings.local.json"];
        let files =
            "mkdir .claude; touch .soulfs.toml; echo '{}' | tee .claude/settings.json .claude/settings.local.json";
        user.sh_on(machine, &format!("{NEW_REPOSITORY}; {files}; git add .; git commit -qm one"));
        user.policy("confine = 'always'");
        assert_eq!(user.confined(machine, "git checkout -qb other; git status -s").ok(), "", "{machine:?}");
        for file in settings {
            assert_ne!(user.confined(machine, &format!("echo >> {file}")).status, Some(0), "{machine:?}, {file}");
        }
        user.soulfs("connect pi").ok();
        assert!(user.soulfs("doctor").stderr.contains(".soulfs.toml, so a confined git cannot"));
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn the_settings_of_roots_that_ssh_includes_have_an_owner_that_it_accepts() {
    let user = User::new().install_in("bin");
    user.put("user/.ssh/config", "Include conf.d/*.conf\n");
    user.put("user/.ssh/conf.d/a.conf", "  include \"/etc/passwd\"\n");
    user.sh("chmod -R a+rX ..");
    let mut command = user.in_project("/usr/bin/setpriv");
    if rustix::process::geteuid().is_root() {
        command.args(["--reuid=4242", "--regid=4242", "--clear-groups"]);
    }
    command.arg(&user.binary).args(["--home", "/nonexistent", "exec", "--", "/bin/sh", "-c"]);
    command.arg("test -O /etc/passwd && ! test -w /etc/passwd && ! test -O /etc/group && /bin/cat /etc/passwd");
    assert_eq!(Ran::of(command, b"").ok(), std::fs::read_to_string("/etc/passwd").unwrap());
}
