//! A running `soulfs serve`, and its clients.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use soulfs_contract::Cluster;
use soulfs_door::{Door, DoorOptions};

use crate::support::{Ran, Scratch};

/// For the tests that leave it running.
pub(crate) static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| Cluster::start(&std::env::temp_dir()));

/// A process that is killed when this is dropped.
pub(super) struct Running(pub(super) Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[track_caller]
pub(super) fn eventually(holds: impl Fn() -> bool) {
    for _ in 0..3000 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    panic!("it never came to hold");
}

pub(crate) struct Served {
    pub(super) process: Child,
    pub(crate) url: String,
    log: PathBuf,
}

impl Served {
    pub(crate) fn start(home: &Scratch) -> Self {
        Self::with(home, &[])
    }

    pub(crate) fn with(home: &Scratch, options: &[&str]) -> Self {
        Self::running(home, home.command(&[&["serve", "--listen", "127.0.0.1:0"], options].concat()))
    }

    /// Any command whose first line is a URL.
    pub(crate) fn running(home: &Scratch, mut command: Command) -> Self {
        let log = home.path("serve.log");
        let stderr = File::options().append(true).create(true).open(&log).unwrap();
        let mut process = command.stdout(Stdio::piped()).stderr(stderr).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next();
        let served = Self { process, url: url.and_then(Result::ok).unwrap_or_default(), log };
        assert!(served.url.starts_with("http"), "{}", served.log());
        served
    }

    pub(super) fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub(super) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    pub(super) fn respond(&self, token: &str, target: &str, body: Option<&Value>) -> ureq::http::Response<ureq::Body> {
        let agent: ureq::Agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let method = if body.is_some() { "POST" } else { "GET" };
        let mut request = ureq::http::Request::builder().method(method).uri(format!("{}{target}", self.url));
        if !token.is_empty() {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        agent.run(request.body(body.map(Value::to_string).unwrap_or_default()).unwrap()).unwrap()
    }

    /// The status and the body. It is a POST if it has a body, and an empty token is none.
    pub(crate) fn call(&self, token: &str, target: &str, body: Option<&Value>) -> (u16, String) {
        let mut response = self.respond(token, target, body);
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Scratch {
    /// Makes a token from a name and its rights.
    pub(crate) fn token(&self, arguments: &str) -> String {
        self.line(&format!("token create {arguments}")).ok().trim().to_owned()
    }

    pub(crate) fn with_token(&self, token: &str, args: &[&str]) -> Ran {
        let mut command = self.command(args);
        command.env("SOULFS_TOKEN", token);
        Ran::of(command, b"")
    }

    /// A new home on another machine.
    pub(crate) fn connected(url: &str, token: &str) -> Self {
        let scratch = Self::new();
        scratch.with_token(token, &["store", "connect", url]).ok();
        scratch
    }

    pub(super) fn door(&self) -> Door {
        Door::open(&self.home(), &DoorOptions::default()).unwrap()
    }

    pub(super) fn digest(&self) -> Value {
        self.line("card --harness codex --json").json()["digest"].clone()
    }
}

/// An authority's certificate, and a certificate for 127.0.0.1 that it signed, with its key. All are PEM.
pub(crate) fn private_authority() -> [String; 3] {
    let mut authority = rcgen::CertificateParams::default();
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "a test's authority");
    let authority = rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap()).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let signed = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    [authority.pem(), signed.pem(), key.serialize_pem()]
}
