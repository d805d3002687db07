//! PostgreSQL behind a real PgBouncer.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use soulfs_contract::Cluster;

use super::served::{CLUSTER, Running, eventually};
use crate::mcp::client::Client;
use crate::support::Scratch;

/// Fails in a session that still has a setting or a lock of soulfs.
const IS_CLEAN: &str = "SELECT 1 / (
    NOT EXISTS (SELECT FROM pg_settings WHERE source = 'session' AND name <> 'application_name')
    AND current_setting('application_name') <> 'soulfs'
    AND NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()))::integer";

/// A PgBouncer in front of a new database.
struct Pooler {
    process: Running,
    files: Scratch,
    port: u16,
    direct_url: String,
    url: String,
}

impl Pooler {
    fn start(settings: &str) -> Self {
        let files = Scratch::new();
        fs::set_permissions(files.path(""), fs::Permissions::from_mode(0o755)).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let direct_url = CLUSTER.database();
        files.put("clean.sql", IS_CLEAN);
        let mut command = Command::new("pgbouncer");
        command.env("PATH", "/usr/sbin:/usr/bin:/usr/local/bin:/opt/homebrew/bin").arg("--quiet");
        if rustix::process::geteuid().is_root() {
            command.args(["--user", "nobody"]);
        }
        let config = files.put("pgbouncer.ini", config(&direct_url, port, settings));
        let process = Running(command.arg(config).spawn().expect("install PgBouncer"));
        eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { process, files, port, direct_url, url: format!("postgres://soulfs@127.0.0.1:{port}/souls") }
    }

    fn change(&self, settings: &str) {
        self.files.put("pgbouncer.ini", config(&self.direct_url, self.port, settings));
        kill_process(Pid::from_child(&self.process.0), Signal::HUP).unwrap();
    }

    /// Other clients, which fail as soon as one finds something of soulfs in its session.
    fn other_clients(&self, options: &str) -> Running {
        let mut pgbench = CLUSTER.program("pgbench");
        pgbench.args(["--no-vacuum", "--file"]).arg(self.files.path("clean.sql")).args(options.split(' '));
        Running(pgbench.arg(&self.url).stdout(Stdio::null()).spawn().unwrap())
    }

    #[track_caller]
    fn assert_clean(&self, clients: usize) {
        let mut others = self.other_clients(&format!("--client {clients} --transactions 5"));
        assert!(others.0.wait().unwrap().success(), "something leaked into the pool");
    }
}

fn config(direct_url: &str, port: u16, settings: &str) -> String {
    let (server_port, database) = direct_url.rsplit_once(':').unwrap().1.split_once('/').unwrap();
    let password = Cluster::PASSWORD;
    format!(
        "[databases]\nsouls = host=127.0.0.1 port={server_port} dbname={database} user=soulfs password='{password}'\n\
         [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n{settings}\n"
    )
}

#[track_caller]
fn assert_refused(home: &Scratch, line: &str) {
    let ran = home.line(line);
    let words = ran.fails("invalid_config");
    assert!(words.contains("pooler in transaction or statement mode") && words.contains("session mode"), "{words}");
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_pooler_that_shares_sessions_is_refused_and_left_as_it_was() {
    let (new, old) = (Scratch::new(), Scratch::with_ada());
    for (mode, size, in_rotation) in
        [("transaction", 1, 0), ("transaction", 2, 1), ("transaction", 5, 0), ("statement", 1, 0), ("statement", 3, 1)]
    {
        let settings = format!("pool_mode = {mode}\ndefault_pool_size = {size}\nserver_round_robin = {in_rotation}");
        let pooler = Pooler::start(&settings);
        let connect = format!("store connect {}", pooler.url);
        assert_refused(&new, &connect);
        // This also fills the pool with idle sessions.
        pooler.assert_clean(size + 1);
        assert_refused(&new, &connect);
        assert_refused(&old, &format!("store migrate --to {}", pooler.url));

        let mut others = pooler.other_clients(&format!("--client {} --time 600", size + 1));
        for _ in 0..5 {
            assert_refused(&new, &connect);
        }
        assert!(others.0.try_wait().unwrap().is_none(), "something leaked into the pool");
        drop(others);
        pooler.assert_clean(size);
        assert_eq!(CLUSTER.sql(&pooler.direct_url, "SELECT to_regnamespace('soulfs') IS NULL"), "t\n");
    }
    assert!(!new.home().exists());
    assert_eq!(old.line("store show --json").json()["kind"], "delta");
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_pooler_in_session_mode_works_even_with_one_session_to_spare() {
    for (size, other_clients) in [(1, 0), (2, 1), (20, 0), (20, 2)] {
        // The pooler only drops prepared statements between clients, so a setting of ours would stay.
        let settings = format!("pool_mode = session\ndefault_pool_size = {size}\nserver_reset_query = DEALLOCATE ALL");
        let pooler = Pooler::start(&settings);
        let others = (other_clients > 0).then(|| pooler.other_clients(&format!("-c {other_clients} -T 600 --rate 50")));
        let home = Scratch::new();
        // A migration needs several sessions at once.
        if size > 2 {
            home.line("init kit").ok();
            home.run(&["store", "migrate", "--to", &pooler.url]).ok();
        }
        home.run(&["store", "connect", &pooler.url]).ok();
        home.line("init ada").ok();
        home.feed(&["append", "soul://ada/log.md"], "[[Owl]]\n").ok();
        assert!(home.line("links soul://ada").ok().contains("[[Owl]]"));
        home.line("mv soul://ada/log.md soul://ada/old.md --update-links --request-id moved").ok();
        home.line("undo ada --request moved").ok();
        home.line("doctor").ok();

        let mut client = Client::start(&home, "--soul ada");
        client.ok("append_file", json!({ "path": "log.md", "content": "heron\n" }));
        assert!(client.ok("search_notes", json!({ "query": "heron" })).contains("log.md"));
        drop((client, others));
        pooler.assert_clean(size.min(3));
    }
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_url_that_comes_to_share_sessions_is_refused_from_then_on() {
    let pooler = Pooler::start("pool_mode = session\ndefault_pool_size = 3");
    let home = Scratch::connected(&pooler.url, "");
    home.line("init ada").ok();
    pooler.change("pool_mode = transaction\ndefault_pool_size = 3");
    eventually(|| home.line("vaults").status != Some(0));
    for line in ["card", "rm soul://ada/MEMORY.md", "doctor", "serve --listen 127.0.0.1:0"] {
        assert_refused(&home, line);
    }
    pooler.assert_clean(3);
    home.run(&["store", "connect", &pooler.direct_url]).ok();
    home.line("read soul://ada/MEMORY.md").ok();
}
