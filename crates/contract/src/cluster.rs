//! A throwaway PostgreSQL cluster on loopback, for tests and the benchmark. It panics if PostgreSQL is not installed.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

pub struct Cluster {
    programs: PathBuf,
    dir: PathBuf,
    port: u16,
    databases: AtomicUsize,
    /// Stops and removes the cluster when its stdin closes, so also when this process is killed.
    janitor: Child,
}

impl Cluster {
    /// It needs escaping in a URL, where it is [`Self::ESCAPED_PASSWORD`].
    pub const PASSWORD: &str = "hunter2@/#";
    pub const ESCAPED_PASSWORD: &str = "hunter2%40%2F%23";

    /// Starts a cluster in a new folder of `parent`.
    pub fn start(parent: &Path) -> Self {
        let (programs, dir) = (programs(), tempfile::tempdir_in(parent).unwrap().keep());
        chown(&dir, owner().map(|it| it.0), None).unwrap();
        let script = r#"read -r _; "$0" stop -D "$1/data" -m immediate; rm -rf "$1""#;
        let mut janitor = as_owner(Path::new("/bin/sh"), &dir);
        janitor.args(["-c", script]).arg(programs.join("pg_ctl")).arg(&dir).process_group(0);
        let janitor = janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let cluster = Self { programs, dir, port, databases: AtomicUsize::new(0), janitor };
        cluster.put("password", Self::PASSWORD);
        let arguments = "-D data -U soulfs -A scram-sha-256 --pwfile password -E UTF8 --locale C --no-sync";
        run(cluster.program("initdb").args(arguments.split(' ')));
        let settings = format!("listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\n");
        cluster.put("data/postgresql.conf", &format!("{settings}max_connections = 200\n"));
        cluster.control(&["start"]);
        cluster
    }

    fn put(&self, name: &str, text: &str) {
        let file = self.dir.join(name);
        fs::write(&file, text).unwrap();
        chown(&file, owner().map(|it| it.0), None).unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    }

    /// One of PostgreSQL's programs, such as `pgbench`.
    pub fn program(&self, name: &str) -> Command {
        as_owner(&self.programs.join(name), &self.dir)
    }

    /// Runs `pg_ctl`, as in `["restart", "-m", "immediate"]`.
    pub fn control(&self, arguments: &[&str]) {
        run(self.program("pg_ctl").args(["-D", "data", "-l", "log", "-w"]).args(arguments));
    }

    /// Restarts with TLS, given a certificate and its key as PEM.
    pub fn use_tls(&self, certificate: &str, key: &str) {
        self.put("data/server.crt", certificate);
        self.put("data/server.key", key);
        self.put("data/postgresql.auto.conf", "ssl = on\n");
        self.put("data/pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256\n");
        self.control(&["restart"]);
    }

    /// The URL of a new, empty database, with its password.
    pub fn database(&self) -> String {
        let url = |name: &str| format!("postgres://soulfs:{}@127.0.0.1:{}/{name}", Self::ESCAPED_PASSWORD, self.port);
        let name = format!("db{}", self.databases.fetch_add(1, Ordering::Relaxed));
        self.sql(&url("postgres"), &format!("CREATE DATABASE {name}"));
        url(&name)
    }

    /// What `psql` prints for `sql`.
    pub fn sql(&self, url: &str, sql: &str) -> String {
        run(self.program("psql").args(["-X", "-A", "-t", "-c", sql, url]))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        let _ = self.janitor.wait();
    }
}

/// The folder of `initdb`, which Debian keeps off `PATH`.
fn programs() -> PathBuf {
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().map(|it| it.path().join("bin"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    debian.chain(std::env::split_paths(&path)).find(|dir| dir.join("initdb").exists()).expect("install PostgreSQL")
}

/// PostgreSQL refuses to run as root.
fn owner() -> Option<(u32, u32)> {
    let nobody = || uzers::get_user_by_name("nobody").expect("there is no user `nobody`");
    (uzers::get_current_uid() == 0).then(nobody).map(|user| (user.uid(), user.primary_group_id()))
}

fn as_owner(program: &Path, dir: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", "/usr/bin:/bin").env("LC_ALL", "C").current_dir(dir);
    if let Some((user, group)) = owner() {
        command.uid(user).gid(group);
    }
    command
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
