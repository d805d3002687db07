use std::panic::{AssertUnwindSafe, catch_unwind};

use soulfs_vfs::ErrorCode::*;
use soulfs_vfs::{Access, GrepQuery, Memory, Planned, Result, VfsRef};

use crate::{code, mounting, with_files};

fn root() -> VfsRef {
    with_files(mounting(&["/"]), &["/d/e/f", "/r/a.md"])
}

fn run(fs: &Access, command: &str) -> Result<()> {
    match command.split(' ').collect::<Vec<_>>()[..] {
        ["write", path] => fs.write(path, b"").map(drop),
        ["read", path] => fs.read(path).map(drop),
        ["exists", path] => fs.exists(path).map(drop),
        ["list", path] => fs.list(path).map(drop),
        ["glob", pattern] => fs.glob(pattern).map(drop),
        ["grep", path] => fs.grep(path, &GrepQuery::literal("x")).map(drop),
        ["mkdir", path] => fs.mkdir(path, false),
        ["mkdir-p", path] => fs.mkdir(path, true),
        ["edit", path] => fs.str_replace(path, "f", "g").map(drop),
        ["remove", path] => fs.remove(path, true),
        ["move", from, to] => fs.rename(from, to),
        ["copy", from, to] => fs.copy(from, to).map(drop),
        _ => panic!("unknown command {command}"),
    }
}

#[test]
fn each_pair_has_one_verdict_in_both_orders() {
    for (one, other, conflicts) in [
        ("write /x", "write /x/f", true),
        ("remove /d", "remove /d/e", true),
        ("remove /d/e", "list /d", true),
        ("write /d/new/f", "list /d", true),
        ("write /d/new/f", "glob /d/n*", true),
        ("write /d/new/f", "exists /d/new", true),
        ("write /r/new.md", "glob /r/*.md", true),
        ("write /r/x.txt", "glob /r/*.md", false),
        ("write /f", "list /", true),
        ("move /d /n", "read /n/e/f", true),
        ("move /d /n", "glob /*/e/f", true),
        ("write /d/e/g", "grep /d", true),
        ("copy /r/a.md /x", "write /r/a.md", true),
        ("copy /r/a.md /x", "read /r/a.md", false),
        ("write /new/1", "write /new/2", false),
        ("write /new/1", "mkdir /new/2", true),
        ("mkdir /d/1", "mkdir /d/2", false),
        ("write /1", "mkdir /2", false),
        ("remove /d", "write /d2", false),
    ] {
        for (first, second) in [(one, other), (other, one)] {
            let (_fork, mut arms) = root().acquire("lead").fork(2);
            // The first arm has ended by the time that the second starts.
            assert_ne!(code(run(&arms.remove(0), first)), Some(ClaimConflict));
            assert_eq!(code(run(&arms[0], second)) == Some(ClaimConflict), conflicts, "{first}, then {second}");
        }
    }
}

#[test]
fn a_reservation_conflicts_as_its_operation_would_and_changes_nothing() {
    let to = || "/n".to_owned();
    let others = ["write /d/e/f", "read /d/e/f", "write /d/e/g", "write /d/e/x/y", "list /d", "read /n", "write /r/b"];
    for (command, planned) in [
        ("read /d/e/f", Planned::Read),
        ("exists /d/e/f", Planned::Stat),
        ("write /d/e/f", Planned::Write),
        ("edit /d/e/f", Planned::Edit),
        ("mkdir-p /d/e/x", Planned::Mkdir),
        ("list /d/e", Planned::List),
        ("glob /d/*/g", Planned::Glob),
        ("grep /d", Planned::Grep),
        ("remove /d/e", Planned::Remove { recursive: true }),
        ("move /d/e /n", Planned::Move { to: to() }),
        ("copy /d/e/f /n", Planned::Copy { to: to() }),
    ] {
        let path = command.split(' ').nth(1).unwrap();
        let conflicts_after = |first: &dyn Fn(&Access) -> Result<()>| {
            others.map(|other| {
                let (_fork, arms) = root().acquire("lead").fork(2);
                first(&arms[0]).unwrap();
                code(run(&arms[1], other)) == Some(ClaimConflict)
            })
        };
        let when_done = conflicts_after(&|fs| run(fs, command));
        assert!(when_done.contains(&true), "{command}");
        assert_eq!(conflicts_after(&|fs| fs.reserve(path, &planned)), when_done, "{command}");

        let fs = root().acquire("lead");
        fs.reserve(path, &planned).unwrap();
        assert_eq!(crate::glob(&fs, "/**"), "/d /d/e /d/e/f /r /r/a.md");
        assert_eq!(fs.read("/d/e/f").unwrap(), b"/d/e/f");
    }
}

#[test]
fn a_conflict_reads_the_same_in_both_orders_and_changes_nothing() {
    for (first, second) in [(0, 1), (1, 0)] {
        let (fork, arms) = root().acquire("lead").fork(2);
        arms[first].write("/x", b"first").unwrap();
        let error = arms[second].write("/x", b"second").unwrap_err();
        assert_eq!(error.message(), "lead (arm 1) writes /x while lead (arm 2) writes /x");
        assert_eq!(fork.join().read("/x").unwrap(), b"first");
    }
}

#[test]
fn a_refused_operation_leaves_no_claim() {
    for refused in ["move /r/a.md /held", "copy /r/a.md /held", "move /held /r/a.md", "move /r/a.md /fixed/a"] {
        let vfs = with_files(mounting(&["/"]).mount_read_only("/fixed", Memory::new()), &["/r/a.md"]);
        let (holder, mover) = (vfs.acquire("holder"), vfs.acquire("mover"));
        holder.write("/held", b"").unwrap();
        run(&mover, refused).unwrap_err();
        holder.write("/r/a.md", b"").unwrap();
    }
}

#[test]
fn claims_pass_to_the_parent_and_end_with_it_whatever_lingers() {
    let vfs = root();
    let (lead, other) = (vfs.acquire("lead"), vfs.overlay("/o", Memory::new()).unwrap().acquire("other"));
    lead.write("/before", b"").unwrap();
    let (fork, arms) = lead.fork(1);
    arms[0].copy("/before", "/x").unwrap();
    assert_eq!(code(other.read("/before")), Some(ClaimConflict));
    let lead = fork.join();
    assert_eq!(code(arms[0].read("/x")), Some(Denied));
    assert_eq!(code(other.read("/x")), Some(ClaimConflict));
    drop(lead);
    other.write("/x", b"").unwrap();
}

#[test]
fn ten_thousand_arms_lose_no_claim() {
    let vfs = root();
    let (fork, arms) = vfs.acquire("lead").fork(10_000);
    for (index, arm) in arms.iter().enumerate() {
        arm.copy("/r/a.md", &format!("/out/{index}")).unwrap();
    }
    assert_eq!(code(arms[9_999].read("/out/0")), Some(ClaimConflict));
    assert_eq!(code(vfs.acquire("other").read("/out/0")), Some(ClaimConflict));
    assert_eq!(fork.join().list("/out").unwrap().entries.len(), 10_000);
}

#[test]
fn a_panic_in_one_holder_harms_no_other() {
    let vfs = root();
    let access = vfs.acquire("clumsy");
    catch_unwind(AssertUnwindSafe(|| access.update("/x", |_| panic!("on purpose")))).unwrap_err();
    access.write("/x", b"").unwrap();
    catch_unwind(AssertUnwindSafe(move || access.search("/", |_, _| panic!("on purpose")))).unwrap_err();
    vfs.acquire("other").write("/x", b"").unwrap();
}
