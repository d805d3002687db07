//! Whatever fails between a writer and the disk, no acknowledged write is lost and none applies twice.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use soulfs_contract::Cluster;
use soulfs_door::{Change, ErrorCode, NoteId, Receipt, Request, Vault};

use super::proxy::{Fault, Proxy};
use super::served::Served;
use crate::support::Scratch;

const LOG: &str = "soul://ada/log.md";
const ROUGH: [Fault; 11] = {
    use Fault::*;
    [DropReply, None, CutReply, None, None, LateRequest, None, DelayReply, LoseRequest, None, None]
};

/// Appends the request's own id, as a careful caller would: again under the same id until it is acknowledged.
pub(super) fn append_to(vault: &Vault, note: &NoteId, id: &str) -> Receipt {
    let (request, started) = (Request::new("kim").unwrap().with_id(id), Instant::now());
    loop {
        match vault.write_batch(&request, &[Change::append(note.clone(), format!("{id}\n"))]) {
            Ok(receipt) => return receipt,
            Err(error) => {
                use ErrorCode::{BackendUnavailable, Busy, OutcomeUnknown};
                assert!(matches!(error.code(), OutcomeUnknown | BackendUnavailable | Busy), "{error:?}");
                assert!(started.elapsed() < Duration::from_secs(120), "it never recovered: {error:?}");
                thread::sleep(Duration::from_millis(20));
            }
        }
    }
}

/// Four clients append while `upset` runs `times`, with some acknowledged between one time and the next.
fn write_through(proxy: &Proxy, token: &str, times: usize, mut upset: impl FnMut()) {
    let client = Scratch::connected(&proxy.url, token);
    let (done, acknowledged, ada) = (AtomicBool::new(false), AtomicUsize::new(0), "ada".parse().unwrap());
    let before = client.door().vault().events(&ada, 0).unwrap().count() as u64;
    proxy.inject(&ROUGH);
    let mut receipts: Vec<Receipt> = thread::scope(|scope| {
        let write = |writer: usize| {
            let (door, done, acknowledged) = (client.door(), &done, &acknowledged);
            scope.spawn(move || {
                let receipts = (0..)
                    .take_while(|_| !done.load(SeqCst))
                    .map(|n| append_to(door.vault(), &LOG.parse().unwrap(), &format!("{writer}-{n}")));
                receipts.inspect(|_| _ = acknowledged.fetch_add(1, SeqCst)).collect::<Vec<_>>()
            })
        };
        let writers: Vec<_> = (0..4).map(write).collect();
        for time in 0..=times {
            let enough = acknowledged.load(SeqCst) + 10;
            while acknowledged.load(SeqCst) < enough && !writers.iter().any(|it| it.is_finished()) {
                thread::sleep(Duration::from_millis(1));
            }
            if time < times { upset() } else { done.store(true, SeqCst) }
        }
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    proxy.inject(&[Fault::None]);
    assert!(receipts.iter().any(|receipt| receipt.replayed), "no fault hit a write");
    receipts.sort_by_key(|receipt| receipt.seq);
    let expected: Vec<_> = receipts.iter().map(|it| (it.seq.unwrap(), it.request_id.clone())).collect();
    assert!(expected.iter().map(|it| it.0).eq(before + 1..=before + expected.len() as u64), "{expected:?}");
    let events = client.door().vault().events(&ada, before).unwrap().map(|it| it.map(|it| (it.seq, it.request_id)));
    assert_eq!(events.collect::<Result<Vec<_>, _>>().unwrap(), expected);
    assert_eq!(client.run(&["read", LOG]).ok(), expected.iter().map(|it| format!("{}\n", it.1)).collect::<String>());
}

#[test]
fn writes_land_once_through_a_rough_proxy_while_the_server_is_killed() {
    let home = Scratch::with_ada();
    let (token, mut server) = (home.token("laptop --write ada"), Served::start(&home));
    let proxy = Proxy::to(&[server.address()]);
    write_through(&proxy, &token, 6, || {
        server.process.kill().unwrap();
        server = Served::start(&home);
        proxy.state.lock().unwrap().servers = vec![server.address().to_owned()];
    });
    home.line("doctor").ok();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn writes_land_once_through_two_servers_while_postgres_restarts() {
    let cluster = Cluster::start(&std::env::temp_dir());
    let url = cluster.database();
    let homes = [(); 2].map(|()| Scratch::connected(&url, ""));
    homes[0].line("init ada").ok();
    let (token, servers) = (homes[1].token("fleet --write ada"), homes.each_ref().map(Served::start));
    let proxy = Proxy::to(&servers.each_ref().map(Served::address));
    let mut modes = ["immediate", "fast"].into_iter().cycle();
    write_through(&proxy, &token, 4, || cluster.control(&["restart", "-m", modes.next().unwrap()]));
    assert!(servers.iter().all(|it| it.log().contains("/v1/batches 200") && !it.log().contains("hunter2")));
    homes[0].line("doctor").ok();
}

#[test]
fn a_lost_reply_is_retried_unseen_or_else_named_with_its_request_id() {
    let home = Scratch::with_ada();
    let (token, server) = (home.token("laptop --all"), Served::start(&home));
    let proxy = Proxy::to(&[server.address()]);
    let client = Scratch::connected(&proxy.url, &token);
    proxy.inject(&[Fault::CutReply, Fault::None, Fault::None]);
    assert_eq!(client.feed(&["append", LOG, "--json"], "one\n").json()["replayed"], true);
    proxy.inject(&[Fault::DropReply]);
    let error = client.feed(&["append", LOG, "--json"], "two\n").fails_as_json("outcome_unknown");
    proxy.inject(&[Fault::None]);
    client.feed(&["append", LOG, "--request-id", error["request_id"].as_str().unwrap()], "two\n").ok();
    assert_eq!(home.run(&["read", LOG]).ok(), "one\ntwo\n");
}

#[test]
fn a_write_is_not_sent_twice_to_a_store_that_may_forget_request_ids() {
    let home = Scratch::with_soul("delta", &[]);
    let (token, server) = (home.token("laptop --all"), Served::start(&home));
    let proxy = Proxy::to(&[server.address()]);
    let client = Scratch::connected(&proxy.url, &token);
    // The client's copy of what the store can do is now wrong.
    home.line("store migrate --to folder --drop-history").ok();
    for next in [Fault::LoseRequest, Fault::None] {
        proxy.inject(&[Fault::DropReply, next, next, Fault::None, Fault::None]);
        client.feed(&["append", LOG], "one\n").fails("outcome_unknown");
        assert_eq!(proxy.state.lock().unwrap().seen.iter().filter(|it| it.starts_with("POST")).count(), 1);
    }
}

#[test]
fn a_retry_that_is_turned_away_at_the_door_does_not_pass_for_a_write_that_failed() {
    let home = Scratch::with_ada();
    let (token, server) = (home.token("laptop --all"), Served::start(&home));
    let proxy = Proxy::to(&[server.address()]);
    let client = Scratch::connected(&proxy.url, &token);
    for code in ["invalid_batch", "limit_exceeded", "invalid_config"] {
        proxy.inject(&[Fault::DropReply, Fault::None, Fault::Refuse(code), Fault::None, Fault::None]);
        assert_eq!(client.feed(&["append", LOG, "--json"], "x").json()["replayed"], true);
    }
    proxy.inject(&[Fault::LoseRequest, Fault::None, Fault::None]);
    client.feed(&["write", LOG], "y").fails("revision_conflict");
    assert_eq!(home.run(&["read", LOG]).ok(), "x\nx\nx");
}

#[test]
fn bytes_that_were_altered_on_the_way_are_neither_shown_nor_cached() {
    let home = Scratch::with_soul("delta", &[("MEMORY.md", "deploy on tuesday\n")]);
    let (token, server) = (home.token("laptop --all"), Served::start(&home));
    let proxy = Proxy::to(&[server.address()]);
    let client = Scratch::connected(&proxy.url, &token);
    for fault in [Fault::Alter("tuesday", "fridays"), Fault::LoseRequest] {
        proxy.inject(&[fault]);
        client.line("read soul://ada/MEMORY.md").fails("backend_unavailable");
        client.line("bundle").fails("backend_unavailable");
    }
}
