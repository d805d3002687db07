//! Two homes that push at once, through each of git's transports.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use crate::support::{Ran, Scratch};

const ROUNDS: usize = 4;

fn both_land(first: &Scratch, url: &str, ssh_command: &str) {
    let second = Scratch::new();
    let run = |home: &Scratch, line: &str| {
        let mut command = home.command_with_git(line);
        command.env("GIT_SSH_COMMAND", ssh_command);
        Ran::of(command, b"").ok();
    };
    [first, &second].iter().for_each(|home| run(home, &format!("sync add {url} --manual")));
    for round in 0..ROUNDS {
        first.save(&format!("- first {round}"));
        second.save(&format!("- second {round}"));
        thread::scope(|scope| {
            scope.spawn(|| run(first, "sync"));
            run(&second, "sync");
        });
    }
    let landed = first.git_in("remote.git", "show HEAD:ada/MEMORY.md");
    assert_eq!(["- first ", "- second "].map(|start| landed.matches(start).count()), [ROUNDS; 2], "{landed}");
    [first, &second].iter().for_each(|home| run(home, "sync"));
    assert_eq!([first.memory(), second.memory()], [landed.clone(), landed]);
}

/// Hands each connection to a port on loopback to `serve`, and gives the port.
fn listen(serve: impl Fn(TcpStream) + Clone + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for connection in listener.incoming() {
            let serve = serve.clone();
            thread::spawn(move || serve(connection.unwrap()));
        }
    });
    port
}

/// Answers one request with `git http-backend`.
fn answer_http(mut connection: TcpStream, root: &Path) {
    let mut reader = BufReader::new(connection.try_clone().unwrap());
    let head: Vec<_> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let header =
        |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default();
    let request: Vec<_> = head[0].split(' ').collect();
    let (path, query) = request[1].split_once('?').unwrap_or((request[1], ""));
    let mut body = vec![0; header("Content-Length").parse().unwrap_or(0)];
    reader.read_exact(&mut body).unwrap();
    let mut backend = Command::new("git");
    backend.arg("http-backend").env("GIT_PROJECT_ROOT", root).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "kim"),
        ("REQUEST_METHOD", request[0]),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", header("Content-Type")),
        ("HTTP_CONTENT_ENCODING", header("Content-Encoding")),
        ("GIT_PROTOCOL", header("Git-Protocol")),
    ]);
    connection.write_all(&[b"HTTP/1.0 200 OK\r\n", &Ran::of(backend, &body).stdout[..]].concat()).unwrap();
}

#[test]
#[ignore = "needs git"]
fn over_a_path() {
    let home = Scratch::with_ada();
    both_land(&home, &home.new_remote(), "false");
}

#[test]
#[ignore = "needs git"]
fn over_http() {
    let home = Scratch::with_ada();
    let root = PathBuf::from(home.new_remote()).with_file_name("");
    let port = listen(move |connection| answer_http(connection, &root));
    both_land(&home, &format!("http://127.0.0.1:{port}/remote.git"), "false");
}

#[test]
#[ignore = "needs git, OpenSSH and root"]
fn over_ssh() {
    let home = Scratch::with_ada();
    let (remote, key) = (home.new_remote(), home.path("key").display().to_string());
    assert!(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", &key]).status().unwrap().success());
    // This server does not tell the default branch of an empty repository.
    home.git_in("remote.git", "symbolic-ref HEAD refs/heads/main");
    std::fs::create_dir_all("/run/sshd").unwrap();
    let settings =
        home.put("sshd_config", format!("HostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nUsePAM yes\n"));
    let port = listen(move |connection| {
        let [input, output] = [connection.try_clone().unwrap(), connection].map(OwnedFd::from);
        let mut server = Command::new("/usr/sbin/sshd");
        server
            .args(["-i", "-e", "-f"])
            .arg(&settings)
            .stdin(input)
            .stdout(output)
            .stderr(File::create("/dev/null").unwrap());
        server.status().unwrap();
    });
    let ssh = format!(
        "ssh -F none -i {key} -o IdentitiesOnly=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile={key}.known"
    );
    both_land(&home, &format!("ssh://127.0.0.1:{port}{remote}"), &ssh);
}
