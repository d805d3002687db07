//! A server behind a real nginx, with nothing but `proxy_pass`.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::json;

use super::over_mcp::Hosted;
use super::served::{Running, Served, eventually, private_authority};
use crate::support::{Ran, Scratch};

struct Nginx {
    _process: Running,
    files: Scratch,
    url: String,
    /// The same server with TLS, by the authority in the file `ca.pem`.
    tls_url: String,
}

impl Nginx {
    fn before(server: &Served) -> Self {
        let (files, [authority, certificate, key]) = (Scratch::new(), private_authority());
        files.put("ca.pem", authority);
        files.put("cert.pem", certificate);
        files.put("key.pem", key);
        let [plain, tls] =
            [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|it| it.local_addr().unwrap());
        let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};"));
        let (folders, upstream) = (folders.concat(), &server.url);
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
             http {{ access_log access.log; {folders}
               server {{ listen {plain}; listen {tls} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
                 location / {{ proxy_pass {upstream}; }} }} }}"
        );
        let mut command = files.program("nginx");
        command.env("PATH", "/usr/sbin:/usr/bin:/usr/local/bin:/opt/homebrew/bin").args(["-e", "error.log"]);
        command.arg("-p").arg(files.path("")).arg("-c").arg(files.put("nginx.conf", config));
        let process = Running(command.spawn().expect("install nginx"));
        eventually(|| TcpStream::connect(tls).is_ok());
        Self { _process: process, files, url: format!("http://{plain}"), tls_url: format!("https://{tls}") }
    }
}

#[test]
#[ignore = "needs nginx"]
fn a_write_that_nginx_finds_too_large_is_refused_as_such_and_sent_once() {
    let home = Scratch::with_ada();
    let (token, server) = (home.token("laptop --all"), Served::start(&home));
    let nginx = Nginx::before(&server);
    let client = Scratch::connected(&nginx.url, &token);
    assert_eq!(client.digest(), home.digest());
    client.feed(&["write", "soul://ada/fits.md"], "x".repeat(500_000)).ok();

    let refused = client.feed(&["write", "soul://ada/large.md"], "x".repeat(2_000_000));
    assert!(refused.fails("too_large").contains("client_max_body_size"));
    home.line("read soul://ada/large.md").fails("note_not_found");
    let refusals = || std::fs::read_to_string(nginx.files.path("access.log")).unwrap().matches("\" 413 ").count();
    eventually(|| refusals() > 0);
    assert_eq!(refusals(), 1);

    let (over_tls, authority) = (Scratch::new(), nginx.files.path("ca.pem"));
    over_tls.with_token(&token, &["store", "connect", &nginx.tls_url, "--ca", authority.to_str().unwrap()]).ok();
    over_tls.feed(&["write", "soul://ada/large.md"], "x".repeat(2_000_000)).fails("too_large");
    over_tls.feed(&["write", "soul://ada/also.md"], "x".repeat(500_000)).ok();

    // A 502 does not say whether the server had the request.
    drop(server);
    assert!(client.line("read soul://ada/MEMORY.md").stderr.contains("502"));
    client.feed(&["append", "soul://ada/MEMORY.md"], "- later\n").fails("outcome_unknown");
}

#[test]
#[ignore = "needs nginx"]
fn events_and_mcp_pass_through_nginx() {
    let home = Scratch::with_ada();
    let (token, server) = (home.token("laptop --all"), Served::start(&home));
    let nginx = Nginx::before(&server);
    let config = ureq::Agent::config_builder().proxy(None).timeout_global(Some(Duration::from_secs(60)));
    let request = config.build().new_agent().get(format!("{}/v1/events/stream?vault=ada&since=0", nginx.url));
    let stream = request.header("authorization", format!("Bearer {token}")).call().unwrap();

    Hosted::at(&nginx.url, &token).ok("append_file", json!({ "path": "log.md", "content": "heron\n" }));
    let mut lines = BufReader::new(stream.into_body().into_reader()).lines();
    assert!(lines.any(|line| line.unwrap().contains("soul://ada/log.md")));
}

#[test]
#[ignore = "needs nginx"]
fn the_authorities_in_ssl_cert_file_are_trusted_unless_the_home_has_its_own() {
    let (home, client) = (Scratch::with_ada(), Scratch::new());
    let (token, server) = (home.token("laptop --all"), Served::start(&home));
    let nginx = Nginx::before(&server);
    let connect = |authorities: &str, options: &[&str]| {
        let mut command = client.command(&[&["store", "connect", &nginx.tls_url], options].concat());
        command.env("SOULFS_TOKEN", &token).env("SSL_CERT_FILE", nginx.files.path(authorities));
        Ran::of(command, b"")
    };
    for unusable in ["missing.pem", "nginx.conf"] {
        assert!(connect(unusable, &[]).fails("invalid_config").contains("SSL_CERT_FILE"));
    }
    client.put("other.pem", &private_authority()[0]);
    connect("ca.pem", &["--ca", "other.pem"]).fails("backend_unavailable");
    connect("ca.pem", &[]).ok();
    // Without the variable the handshake fails, so the write has not left.
    assert!(client.feed(&["append", "soul://ada/MEMORY.md"], "- x\n").fails("backend_unavailable").contains("--ca"));
}
