use soulfs_vfs::ErrorCode::*;
use soulfs_vfs::{Access, Caller, GrepQuery, Mode, ModePolicy, Operation, Policy, Update, Verdict};

use crate::{code, glob, mounting, with_files};

/// Denies these operations on one path, to all but the setup.
struct Deny(&'static [Operation], &'static str);

impl Policy for Deny {
    fn check(&self, operation: Operation, path: &str, caller: &Caller) -> Verdict {
        let is_denied = caller.name() != "setup" && path == self.1 && self.0.contains(&operation);
        if is_denied { Verdict::Deny("keep out".into()) } else { Verdict::Allow }
    }
}

fn denying(operations: &'static [Operation], path: &'static str) -> Access {
    let builder = mounting(&["/"]).alias("/alias", "/d").policy(Deny(operations, path));
    with_files(builder, &["/d/open", "/d/e/key"]).acquire("agent")
}

#[test]
fn both_spellings_are_judged() {
    for denied in ["/d/e/key", "/alias/e/key"] {
        let fs = denying(&[Operation::Read], denied);
        assert!(fs.read("/alias/e/key").unwrap_err().message().contains("keep out"));
        let result = fs.grep("/alias", &GrepQuery::literal("/")).unwrap();
        assert_eq!((result.matches.len(), result.denied), (1, 1));
    }
}

#[test]
fn nothing_shows_a_file_that_may_not_be_read() {
    let fs = denying(&[Operation::Read], "/d/e/key");
    let codes = [
        code(fs.str_replace("/d/e/key", "kex", "")),
        code(fs.update("/d/e/key", |_| Ok(Update::Keep))),
        code(fs.copy("/d/e/key", "/x")),
        code(fs.rename("/d/e/key", "/x")),
        code(fs.rename("/d", "/x")),
    ];
    assert_eq!(codes, [Some(Denied); 5]);
}

#[test]
fn searches_leave_out_what_is_denied_and_count_it() {
    let fs = denying(&[Operation::Stat, Operation::List], "/d/e");
    let (listing, found) = (fs.list("/d").unwrap(), fs.glob("/d/**").unwrap());
    assert_eq!([listing.entries.len(), listing.denied, found.entries.len(), found.denied], [1; 4]);
    assert_eq!(code(fs.grep("/d/e", &GrepQuery::literal("/"))), Some(Denied));
}

#[test]
fn one_denied_entry_stops_a_whole_removal_or_move() {
    let fs = denying(&[Operation::Remove], "/d/e/key");
    let codes = [fs.remove("/d", true), fs.rename("/d", "/x"), fs.update("/d/e/key", |_| Ok(Update::Remove)).map(drop)];
    assert_eq!(codes.map(code), [Some(Denied); 3]);
    assert_eq!(glob(&fs, "/d/**"), "/d/e /d/e/key /d/open");
    assert_eq!(code(denying(&[Operation::Write], "/x/e/key").rename("/d", "/x")), Some(Denied));
}

#[test]
fn each_mode_holds_from_the_next_operation() {
    let policy = ModePolicy::new(Mode::Agent);
    let fs = with_files(mounting(&["/"]).policy(policy.clone()), &["/a.rs"]).acquire("agent");
    let ask = Some(ApprovalNeeded);
    for (mode, notes, others) in [(Mode::Ask, ask, ask), (Mode::Plan, None, Some(Denied)), (Mode::Agent, None, None)] {
        policy.set(mode);
        fs.read("/a.rs").unwrap();
        assert_eq!([code(fs.copy("/a.rs", "/a.md")), code(fs.mkdir(&format!("/{mode:?}"), false))], [notes; 2]);
        assert_eq!([code(fs.write("/x.md/b.rs", b"")), code(fs.rename("/a.rs", "/b.md"))], [others; 2]);
    }
}
