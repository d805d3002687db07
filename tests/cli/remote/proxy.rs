//! An HTTP proxy that loses requests and drops, delays, cuts and alters replies.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    None,
    LoseRequest,
    /// The client is hung up on at once, and its request arrives after its retry.
    LateRequest,
    DropReply,
    DelayReply,
    CutReply,
    /// Answers with this error code, as a server does before it has looked at the request.
    Refuse(&'static str),
    /// Swaps one word in the reply for another of its length.
    Alter(&'static str, &'static str),
}

#[derive(Default)]
pub(super) struct State {
    /// Requests go to these in turn.
    pub(super) servers: Vec<String>,
    /// Requests get these in turn.
    pub(super) faults: Vec<Fault>,
    /// The first line of each request but the checks of health.
    pub(super) seen: Vec<String>,
}

pub(super) struct Proxy {
    pub(super) url: String,
    pub(super) state: Arc<Mutex<State>>,
}

impl Proxy {
    pub(super) fn to(servers: &[&str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let servers = servers.iter().map(ToString::to_string).collect();
        let state = Arc::new(Mutex::new(State { servers, faults: vec![Fault::None], seen: Vec::new() }));
        let proxy = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: state.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let state = state.clone();
                thread::spawn(move || while relay(&client, &state).is_ok_and(|goes_on| goes_on) {});
            }
        });
        proxy
    }

    pub(super) fn inject(&self, faults: &[Fault]) {
        let mut state = self.state.lock().unwrap();
        (state.faults, state.seen) = (faults.to_vec(), Vec::new());
    }
}

/// One request or reply, whose body has a known length.
fn read_message(stream: &TcpStream) -> io::Result<String> {
    let (mut reader, mut message, mut length) = (BufReader::new(stream), String::new(), 0);
    while !message.ends_with("\r\n\r\n") {
        let start = message.len();
        if reader.read_line(&mut message)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let header = message[start..].to_lowercase();
        length = header.strip_prefix("content-length:").map_or(length, |it| it.trim().parse().unwrap());
    }
    reader.take(length).read_to_string(&mut message).map(|_| message)
}

/// Says whether the connection goes on.
fn relay(mut client: &TcpStream, state: &Mutex<State>) -> io::Result<bool> {
    let request = read_message(client)?;
    let (server, fault) = {
        let (mut state, is_health) = (state.lock().unwrap(), request.starts_with("GET /v1/health"));
        let turn = state.seen.len();
        state.seen.extend(request.lines().next().filter(|_| !is_health).map(str::to_owned));
        let fault = if is_health { Fault::None } else { state.faults[turn % state.faults.len()] };
        (state.servers[turn % state.servers.len()].clone(), fault)
    };
    match fault {
        Fault::LoseRequest => return Ok(false),
        Fault::Refuse(code) => {
            let body = format!(r#"{{"error":{{"code":"{code}","message":"no","hint":"send it again"}}}}"#);
            return write!(client, "HTTP/1.1 400 Bad\r\ncontent-length: {}\r\n\r\n{body}", body.len()).map(|()| true);
        }
        Fault::LateRequest => {
            client.shutdown(std::net::Shutdown::Both)?;
            thread::sleep(Duration::from_millis(150));
        }
        _ => {}
    }
    let mut server = TcpStream::connect(server)?;
    server.write_all(request.as_bytes())?;
    let reply = read_message(&server)?;
    match fault {
        Fault::DropReply | Fault::LateRequest => return Ok(false),
        Fault::CutReply => return client.write_all(&reply.as_bytes()[..reply.len() - 9]).map(|()| false),
        Fault::Alter(word, other) => return client.write_all(reply.replace(word, other).as_bytes()).map(|()| true),
        Fault::DelayReply => thread::sleep(Duration::from_millis(600)),
        Fault::None | Fault::LoseRequest | Fault::Refuse(_) => {}
    }
    client.write_all(reply.as_bytes()).map(|()| true)
}
