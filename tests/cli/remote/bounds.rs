//! Clients that send too much, too slowly or too often, and stopping.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use super::served::{CLUSTER, Served};
use crate::support::{ADA, Ran, Scratch};

fn served() -> (Scratch, String, Served) {
    let home = Scratch::with_ada();
    let (token, server) = (home.token("laptop --all"), Served::start(&home));
    (home, token, server)
}

fn send(server: &Served, text: &str) -> TcpStream {
    let mut socket = TcpStream::connect(server.address()).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(40))).unwrap();
    let _ = socket.write_all(text.as_bytes());
    socket
}

fn batch_head(token: &str, length: u64) -> String {
    format!("POST /v1/batches HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {token}\r\ncontent-length: {length}\r\n\r\n")
}

/// A request whose body the server has asked for.
fn begun(server: &Served, head: &str) -> TcpStream {
    let (mut socket, go_on) =
        (send(server, &head.replacen("\r\n", "\r\nexpect: 100-continue\r\n", 1)), "HTTP/1.1 100 Continue\r\n\r\n");
    let mut said = vec![0; go_on.len()];
    socket.read_exact(&mut said).unwrap();
    assert_eq!(String::from_utf8_lossy(&said), go_on);
    socket
}

/// All that the server says before it hangs up, which it must.
#[track_caller]
fn last_words(mut socket: TcpStream) -> String {
    let mut said = Vec::new();
    let ended = socket.read_to_end(&mut said).map_err(|error| error.kind());
    assert!(matches!(ended, Ok(_) | Err(std::io::ErrorKind::ConnectionReset)), "{ended:?}");
    String::from_utf8_lossy(&said).into_owned()
}

#[test]
fn what_is_too_large_is_refused_before_it_is_sent() {
    let (_home, token, server) = served();
    let said = last_words(send(&server, &batch_head(&token, 1 << 40)));
    assert!(said.starts_with("HTTP/1.1 413") && said.contains("too_large"), "{said}");
    assert!(last_words(send(&server, &batch_head("stranger", 1 << 20))).starts_with("HTTP/1.1 401"));
    let endless = format!("GET /v1/health HTTP/1.1\r\nx: {}", "x".repeat(1 << 20));
    assert!(!last_words(send(&server, &endless)).contains("200 OK"));
    let changes = vec![json!({ "op": "delete", "id": "soul://ada/a.md" }); 10_001];
    assert!(server.call(&token, "/v1/batches", Some(&json!({ "changes": changes }))).1.contains("limit_exceeded"));
}

#[test]
fn slow_clients_are_dropped_and_hold_up_nobody() {
    let (_home, token, server) = served();
    let starts = [String::new(), "GET /v1/hea".to_owned(), batch_head(&token, 100) + "{", batch_head(&token, 1 << 20)];
    let slow: Vec<_> = starts.iter().cycle().take(80).map(|start| send(&server, start)).collect();
    let dripping = send(&server, &batch_head(&token, 10_000));
    assert_eq!(server.call(&token, "/v1/identity", None).0, 200);
    let drips = (0..10_000).take_while(|_| {
        std::thread::sleep(Duration::from_millis(100));
        (&dripping).write_all(b" ").is_ok()
    });
    assert!(drips.take(400).count() < 400, "the server waits for as long as bytes drip in");
    assert_eq!(slow.into_iter().map(last_words).filter(|said| said.contains("limit_exceeded")).count(), 40);
}

#[test]
fn floods_of_connections_and_streams_are_refused_and_the_server_goes_on() {
    for (target, sent, answered, refusal) in
        [("/v1/health", 560, 512, None), ("/v1/events/stream?vault=ada", 140, 128, Some("429"))]
    {
        let (_home, token, server) = served();
        let get = |it| send(&server, &format!("GET {it} HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {token}\r\n\r\n"));
        let status = |mut socket: &TcpStream| {
            let mut start = [0; 12];
            socket.read_exact(&mut start).map(|()| String::from_utf8_lossy(&start[9..]).into_owned()).ok()
        };
        let sockets: Vec<_> = (0..sent).map(|_| get(target)).collect();
        let answers: Vec<_> = sockets.iter().map(status).collect();
        let counts = [Some("200"), refusal].map(|word| answers.iter().filter(|it| it.as_deref() == word).count());
        assert_eq!(counts, [answered, sent - answered], "{target}");
        drop(sockets);
        assert_eq!((0..10_000).find_map(|_| status(&get("/v1/identity"))).as_deref(), Some("200"));
    }
}

#[test]
fn a_signal_ends_the_streams_and_lets_a_write_finish() {
    let (home, token, mut server) = served();
    let body = json!({ "changes": [{ "op": "put", "id": "soul://ada/last.md", "text": "words" }] }).to_string();
    let mut writer = begun(&server, &batch_head(&token, body.len() as u64));
    let mut stream = server.respond(&token, "/v1/events/stream?vault=ada", None);
    server.signal(Signal::TERM);
    stream.body_mut().read_to_string().unwrap();
    writer.write_all(body.as_bytes()).unwrap();
    assert!(last_words(writer).starts_with("HTTP/1.1 200"));
    assert!(server.process.wait().unwrap().success());
    assert_eq!(home.line("read soul://ada/last.md").ok(), "words");
}

#[test]
fn a_token_revoked_while_its_body_is_awaited_writes_nothing() {
    let batch = json!({ "changes": [{ "op": "put", "id": "soul://ada/late.md", "text": "words" }] });
    let save = json!({ "id": "soul://ada/late.md", "text": "words" });
    for (route, body) in [("/v1/batches", batch.to_string()), ("/console/api/save", save.to_string())] {
        let (home, token, server) = served();
        let address = server.address();
        let from_the_page = format!("host: {address}\r\norigin: http://{address}\r\nconnection: close");
        let head =
            batch_head(&token, body.len() as u64).replace("/v1/batches", route).replace("host: x", &from_the_page);
        let mut writer = begun(&server, &head);
        home.line("token revoke laptop").ok();
        writer.write_all(body.as_bytes()).unwrap();
        assert!(last_words(writer).starts_with("HTTP/1.1 401"), "{route}");
    }
}

#[test]
fn a_request_whose_client_leaves_is_logged() {
    let (home, token, server) = served();
    let body = json!({ "changes": [{ "op": "put", "id": "soul://ada/left.md", "text": "words" }] }).to_string();
    let lock = std::fs::File::open(home.home().join("store/locks/vault.ada")).unwrap();
    lock.lock().unwrap();
    begun(&server, &batch_head(&token, body.len() as u64)).write_all(body.as_bytes()).unwrap();
    let is_logged = |_| {
        std::thread::sleep(Duration::from_millis(20));
        server.log().contains(" POST /v1/batches 499 ")
    };
    assert!((0..500).any(is_logged), "{}", server.log());
}

#[test]
#[ignore = "needs schemathesis and PostgreSQL"]
fn schemathesis_finds_no_server_error_and_no_answer_outside_the_document() {
    for home in [Scratch::new(), Scratch::connected(&CLUSTER.database(), "")] {
        home.run(&["init", "ada", "--from", ADA]).ok();
        let (token, server) = (home.token("fuzzer --all"), Served::start(&home));
        let mut schemathesis = Command::new("schemathesis");
        schemathesis.current_dir(home.path("")).args(["run", &format!("{}/v1/openapi.json", server.url)]);
        schemathesis.args(["--header", &format!("Authorization: Bearer {token}"), "--max-examples", "30"]);
        schemathesis.args(["--checks", "not_a_server_error,response_schema_conformance,content_type_conformance"]);
        // A stream that opens never ends; it reads its parameters as /v1/events does.
        schemathesis.args(["--exclude-path", "/v1/events/stream", "--phases", "examples,coverage,fuzzing"]);
        Ran::of(schemathesis, b"").ok();
        assert!(server.log().contains("POST /v1/batches 200"), "no write got through");
        home.line("doctor").ok();
    }
}
