//! A client behind the proxy that its environment names.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

use super::served::Served;
use crate::support::{Ran, Scratch};

/// Only the proxies here know this name.
const SERVER: &str = "http://desk.test:7685";

/// Answers a client's opening words, and says whether a tunnel follows.
type Greeting = fn(&mut TcpStream) -> io::Result<bool>;

/// Starts a proxy whose tunnels all lead to `server`, and gives its address.
fn proxy_to(server: &Served, greeting: Greeting) -> String {
    let (listener, upstream) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.address().to_owned());
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            if greeting(&mut client).unwrap_or(false) {
                let server = TcpStream::connect(&upstream).unwrap();
                relay(&client, &server);
                relay(&server, &client);
            }
        }
    });
    address
}

fn relay(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    thread::spawn(move || io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write)));
}

fn answer_connect(client: &mut TcpStream, status: u16) -> io::Result<bool> {
    let head: Vec<_> = BufReader::new(&*client).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    assert_eq!(head[0], "CONNECT desk.test:7685 HTTP/1.1");
    write!(client, "HTTP/1.1 {status} Said\r\n\r\n")?;
    Ok(status == 200)
}

/// SOCKS 5, with no login.
fn answer_socks(client: &mut TcpStream) -> io::Result<bool> {
    let mut offer = [0; 2];
    client.read_exact(&mut offer)?;
    client.read_exact(&mut vec![0; offer[1].into()])?;
    client.write_all(&[5, 0])?;
    let mut request = [0; 16];
    client.read_exact(&mut request)?;
    assert_eq!(&request[5..14], b"desk.test");
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(true)
}

#[test]
fn a_client_goes_through_its_proxy_and_a_write_that_it_stops_has_not_left() {
    let (home, client) = (Scratch::with_ada(), Scratch::new());
    let (token, server) = (home.token("laptop --all"), Served::start(&home));
    let through = |variable: &str, proxy: &str, args: &[&str]| {
        let mut command = client.command(args);
        command.env("SOULFS_TOKEN", &token).env(variable, proxy);
        Ran::of(command, b"line\n")
    };
    let append = ["append", "soul://ada/log.md"];
    let open = proxy_to(&server, |client| answer_connect(client, 200));
    through("http_proxy", &open, &["store", "connect", SERVER]).ok();
    through("http_proxy", &open, &append).ok();
    through("ALL_PROXY", &format!("socks5h://{}", proxy_to(&server, answer_socks)), &append).ok();

    let refusing: [Greeting; 3] = [|it| answer_connect(it, 403), |it| answer_connect(it, 407), |_| Ok(false)];
    for greeting in refusing {
        let stopped = through("http_proxy", &proxy_to(&server, greeting), &append);
        assert!(stopped.fails("backend_unavailable").contains("through the proxy in http_proxy"));
    }
    assert!(through("http_proxy", "ftp://127.0.0.1", &append).fails("invalid_config").contains("http_proxy"));
    assert_eq!(home.line("read soul://ada/log.md").ok(), "line\nline\n");
}
