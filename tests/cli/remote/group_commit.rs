//! On PostgreSQL, writes to different vaults commit together, and each still has its own outcome.

use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use soulfs_door::{Change, ErrorCode, NoteId, Request, Vault};

use super::faults::append_to;
use super::served::CLUSTER;
use crate::support::Scratch;

const VAULTS: usize = 12;

fn log(vault: usize) -> NoteId {
    format!("soul://v{vault}/log.md").parse().unwrap()
}

fn home_with_vaults() -> (Scratch, String) {
    let url = CLUSTER.database();
    let home = Scratch::connected(&url, "");
    (0..VAULTS).for_each(|vault| home.door().vault().create_vault(log(vault).vault()).unwrap());
    (home, url)
}

fn lines(vault: &Vault, note: &NoteId) -> Vec<String> {
    String::from_utf8(vault.read(note).unwrap().bytes).unwrap().lines().map(str::to_owned).collect()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_batch_that_the_database_refuses_fails_alone() {
    let (home, url) = home_with_vaults();
    CLUSTER.sql(&url, "ALTER TABLE soulfs.batches ADD CHECK (vault != 'v0' OR request_id = '0')");
    let door = home.door();
    let write = |vault: usize, turn: usize| {
        let request = Request::new("kim").unwrap().with_id(turn.to_string());
        let outcome = door.vault().write_batch(&request, &[Change::append(log(vault), format!("{vault} {turn}\n"))]);
        let expected =
            if vault == 0 && turn > 0 { Err(ErrorCode::BackendUnavailable) } else { Ok(Some(turn as u64 + 1)) };
        assert_eq!(outcome.map(|receipt| receipt.seq).map_err(|error| error.code()), expected);
    };
    thread::scope(|scope| {
        (0..VAULTS).for_each(|vault| _ = scope.spawn(move || (0..40).for_each(|turn| write(vault, turn))))
    });
    for vault in 0..VAULTS {
        let expected: Vec<_> = (0..if vault == 0 { 1 } else { 40 }).map(|turn| format!("{vault} {turn}")).collect();
        assert_eq!(lines(door.vault(), &log(vault)), expected);
    }
    assert_eq!(CLUSTER.sql(&url, "SELECT count(DISTINCT xmin::text) < count(*) FROM soulfs.batches"), "t\n");
    assert_eq!(locks(&url, true), 0);
    home.line("doctor").ok();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn appends_land_once_while_the_sessions_that_they_share_are_ended() {
    let (home, url) = home_with_vaults();
    // Each vault has two writers in each of two processes' worth of connections.
    let (doors, done) = ([home.door(), home.door()], AtomicBool::new(false));
    let written: Vec<(usize, Vec<String>)> = thread::scope(|scope| {
        let write = |writer: usize| {
            let (vault, door, done) = (writer / 4, &doors[writer % 2], &done);
            scope.spawn(move || {
                let ids =
                    (0..).take_while(|&turn| turn == 0 || !done.load(SeqCst)).map(|turn| format!("{writer}-{turn}"));
                (vault, ids.inspect(|id| _ = append_to(door.vault(), &log(vault), id)).collect())
            })
        };
        let writers: Vec<_> = (0..4 * VAULTS / 2).map(write).collect();
        let end_one = "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_database ON oid = database
                       WHERE locktype = 'advisory' AND granted AND datname = current_database() LIMIT 1";
        let ended = (0..400).filter(|_| CLUSTER.sql(&url, end_one) == "t\n").take(12).count();
        done.store(true, SeqCst);
        assert_eq!(ended, 12);
        writers.into_iter().map(|writer| writer.join().unwrap()).collect()
    });
    for vault in 0..VAULTS / 2 {
        let mut sent: Vec<_> = written.iter().filter(|it| it.0 == vault).flat_map(|it| it.1.clone()).collect();
        let mut stored = lines(doors[0].vault(), &log(vault));
        sent.sort();
        stored.sort();
        assert_eq!(stored, sent);
    }
    home.line("doctor").ok();
}

/// How many advisory locks of the database are held, or else awaited.
fn locks(url: &str, is_granted: bool) -> usize {
    let sql = format!(
        "SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database
         WHERE locktype = 'advisory' AND granted = {is_granted} AND datname = current_database()"
    );
    CLUSTER.sql(url, &sql).trim().parse().unwrap()
}

fn append(vault: &Vault, number: usize, text: String) -> Result<(), ErrorCode> {
    let outcome = vault.write_batch(&Request::new("kim").unwrap(), &[Change::append(log(number), text)]);
    outcome.map(drop).map_err(|error| error.code())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn writes_that_wait_for_one_vault_hold_up_no_other() {
    let (home, url) = home_with_vaults();
    let mut holder =
        CLUSTER.program("psql").args(["-Xq", &url]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let hold = "SELECT pg_advisory_lock(1936684396, lock_key) FROM soulfs.vaults WHERE name = 'v0';";
    writeln!(holder.stdin.as_ref().unwrap(), "{hold}").unwrap();
    assert!((0..1000).any(|_| locks(&url, true) == 1));
    let door = home.door();
    thread::scope(|scope| {
        // More than there are sessions. Were the other write behind them, it would get in only once they had given up.
        let waiting: Vec<_> = (0..30).map(|_| scope.spawn(|| append(door.vault(), 0, "waited\n".into()))).collect();
        assert!((0..1000).any(|_| locks(&url, false) >= 12));
        assert_eq!(append(door.vault(), 1, "passed\n".into()), Ok(()));
        holder.wait().unwrap();
        waiting.into_iter().for_each(|writer| assert_eq!(writer.join().unwrap(), Ok(())));
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lock_that_is_granted_as_its_wait_times_out_is_given_back() {
    let (home, url) = home_with_vaults();
    let too_late = "CREATE FUNCTION public.pg_advisory_lock(integer, integer) RETURNS void LANGUAGE plpgsql AS
                    'BEGIN PERFORM pg_catalog.pg_advisory_lock($1, $2); RAISE lock_not_available; END'";
    CLUSTER.sql(&url, too_late);
    CLUSTER
        .sql(&url, &format!("ALTER DATABASE {} SET search_path = public, pg_catalog", url.rsplit('/').next().unwrap()));
    let door = home.door();
    assert_eq!(append(door.vault(), 0, "too large for a lane\n".repeat(20_000)), Err(ErrorCode::Busy));
    assert_eq!(locks(&url, true), 0);
}
