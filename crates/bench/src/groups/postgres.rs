//! `soulfs serve` on PostgreSQL, beside bare transactions on the same cluster.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use soulfs_contract::Cluster;

use crate::bench::Bench;
use crate::corpus::note_text;
use crate::home::Home;
use crate::measure::{median, timed};
use crate::process::output;
use crate::row::{Figure, Row, Target};

const CLIENTS: usize = 32;
/// Each client writes this many notes in turn.
const NOTES: usize = 100;
const PEER: &str = "pgbench, one row of the same size";

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let (dir, home, each) = (bench.scratch()?, Home::empty(bench)?, bench.sizes.edits / 10);
    let cluster = Cluster::start(dir.path());
    let url = cluster.database();
    cluster.sql(&url, "CREATE TABLE bare (id bigserial PRIMARY KEY, body text)");
    output(&mut home.command(&["store", "connect", &url]))?;
    let (token, door) = (output(&mut home.command(&["token", "create", "bench", "--all"]))?, home.door()?);
    (0..CLIENTS).try_for_each(|client| door.vault().create_vault(&format!("v{client}").parse()?))?;
    let server = home.listen()?;
    let (address, idle) = (server.url.trim_start_matches("http://"), server.resident_bytes()?);

    let (mut ours, mut theirs) = (Samples::default(), Samples::default());
    for _ in 0..bench.sizes.few_samples {
        let (time, latencies) = timed(|| {
            thread::scope(|scope| {
                let token = token.trim();
                let clients: Vec<_> =
                    (0..CLIENTS).map(|it| scope.spawn(move || write(address, token, it, each))).collect();
                clients.into_iter().map(|client| client.join().expect("a client panicked")).collect::<Result<Vec<_>>>()
            })
        })?;
        ours.add(time / (CLIENTS * each) as u32, latencies.concat());
        let (time, latencies) = bare(&cluster, &url, each)?;
        theirs.add(time, latencies);
    }
    let [stored, bare] = ["soulfs.batches", "bare"].map(|it| cluster.sql(&url, &format!("SELECT count(*) FROM {it}")));
    ensure!(stored == bare, "soulfs stored {stored} batches, and pgbench {bare} rows");

    let memory = [server.resident_bytes()?, idle].map(Figure::Bytes);
    let work = "`serve` on PostgreSQL, 32 HTTP clients, 32 vaults: time for each write";
    Ok(vec![
        Row::new(work, median(ours.times), PEER, median(theirs.times), Target::AtMost(2.0)),
        Row::new("The same, p99 latency", median(ours.p99s), PEER, median(theirs.p99s), Target::None),
        Row::new("The same, the server's resident memory", memory[0], "idle", memory[1], Target::None),
    ])
}

#[derive(Default)]
struct Samples {
    /// The inverse of the rate.
    times: Vec<Duration>,
    p99s: Vec<Duration>,
}

impl Samples {
    fn add(&mut self, time: Duration, mut latencies: Vec<Duration>) {
        latencies.sort();
        self.times.push(time);
        self.p99s.extend(latencies.get(latencies.len() * 99 / 100));
    }
}

/// One client's writes on one connection, and the time that each took. It is as lean as pgbench is.
fn write(address: &str, token: &str, client: usize, count: usize) -> Result<Vec<Duration>> {
    let (mut socket, text) = (BufReader::new(TcpStream::connect(address)?), json!(note_text(0)).to_string());
    let exchange = |turn: usize| {
        let id = format!("soul://v{client}/notes/{}.md", turn % NOTES);
        let body = format!(r#"{{"changes":[{{"op":"put","id":"{id}","expect":"any","text":{text}}}]}}"#);
        let head = format!("POST /v1/batches HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {token}");
        let request = format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let (time, ()) = timed(|| {
            socket.get_mut().write_all(request.as_bytes())?;
            let head: Vec<_> = (&mut socket).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).context("no length")?;
            let mut answer = String::new();
            (&mut socket).take(length.parse()?).read_to_string(&mut answer)?;
            ensure!(answer.contains(r#""replayed":false"#), "the server answered {answer}");
            Ok(())
        })?;
        Ok(time)
    };
    (0..count).map(exchange).collect()
}

/// The time for each transaction, without that of connecting, and each one's latency.
fn bare(cluster: &Cluster, url: &str, each: usize) -> Result<(Duration, Vec<Duration>)> {
    let mut pgbench = cluster.program("pgbench");
    let dir = pgbench.get_current_dir().context("the cluster has no folder")?.to_owned();
    fs::write(dir.join("bare.sql"), "INSERT INTO bare (body) VALUES (:body)")?;
    pgbench.args(format!("-n -M prepared -f bare.sql -c {CLIENTS} -j 2 -t {each} -l --log-prefix times").split(' '));
    let report = output(pgbench.arg(format!("--define=body={}", note_text(0))).arg(url))?;
    let rate: f64 = report.split("tps = ").nth(1).and_then(|it| it.split(' ').next()).context("no rate")?.parse()?;
    let mut latencies = Vec::new();
    for log in fs::read_dir(&dir)?.flatten().filter(|it| it.file_name().to_string_lossy().starts_with("times")) {
        for line in fs::read_to_string(log.path())?.lines() {
            latencies.push(Duration::from_micros(line.split(' ').nth(2).context("no latency")?.parse()?));
        }
        fs::remove_file(log.path())?;
    }
    Ok((Duration::from_secs_f64(rate.recip()), latencies))
}
