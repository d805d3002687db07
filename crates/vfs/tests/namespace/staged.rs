use soulfs_vfs::ErrorCode::*;
use soulfs_vfs::{Access, Caller, Detail, Memory, Operation, Policy, Result, Verdict};

use crate::{code, glob, mounting, with_files};

#[test]
fn a_view_shows_its_diff_and_can_be_dropped() {
    let base = with_files(mounting(&["/m"]), &["/m/edited", "/m/moved", "/m/same"]);
    let view = base.staged();
    let fs = view.vfs().acquire("script");
    fs.append("/m/edited", b"!").unwrap();
    fs.rename("/m/moved", "/m/new").unwrap();
    fs.write("/m/same", b"/m/same").unwrap();
    let changes = view.changes();
    let sizes = changes.iter().map(|it| (it.path.as_str(), [&it.before, &it.after].map(|it| Some(it.as_ref()?.len()))));
    let expected = [("/m/edited", [Some(9), Some(10)]), ("/m/moved", [Some(8), None]), ("/m/new", [None, Some(8)])];
    assert_eq!(sizes.collect::<Vec<_>>(), expected);
    assert_eq!(changes[2].moved_from.as_ref().unwrap().as_str(), "/m/moved");
    drop((fs, view));
    assert_eq!(glob(&base.acquire("check"), "/m/*"), "/m/edited /m/moved /m/same");
}

#[test]
fn a_change_underneath_applies_nothing() {
    type Use = fn(&Access) -> Result<()>;
    let cases: [(Use, &str); 7] = [
        (|fs| fs.read("/m/d/a").map(drop), "/m/d/a"),
        (|fs| fs.write("/m/d/a", b"").map(drop), "/m/d/a"),
        (|fs| fs.write("/m/x", b"").map(drop), "/m/x"),
        (|fs| fs.write("/m/x", b"").map(drop), "/m/x/below"),
        (|fs| fs.exists("/m/x").map(drop), "/m/x"),
        (|fs| fs.mkdir("/m/x", false), "/m/x"),
        (|fs| fs.remove("/m/d", true), "/m/d/new"),
    ];
    for (index, (in_view, changed)) in cases.into_iter().enumerate() {
        let base = with_files(mounting(&["/m", "/other"]), &["/m/d/a"]);
        let view = base.staged();
        view.vfs().acquire("script").write("/other/a", b"").unwrap();
        in_view(&view.vfs().acquire("script")).unwrap();
        base.acquire("person").write(changed, b"theirs").unwrap();
        assert_eq!(code(view.apply("script")), Some(StaleWrite), "case {index}");
        assert_eq!(glob(&base.acquire("check"), "/other/*"), "");
    }
}

#[test]
fn a_failure_partway_lists_what_was_applied_and_loses_nothing_that_was_moved() {
    for source in ["/long-name/source", "/m/source"] {
        let builder = mounting(&["/long-name"]).mount("/m", Memory::with_cap(1000));
        let base = with_files(builder, &[source, "/m/target"]);
        let view = base.staged();
        let fs = view.vfs().acquire("script");
        fs.write("/m/a", b"").unwrap();
        fs.rename(source, "/m/target").unwrap();
        fs.append("/m/target", &[0; 1000]).unwrap();
        let error = view.apply("script").unwrap_err();
        assert_eq!((error.code(), error.detail("applied")), (LimitExceeded, Some(&Detail::from(vec!["/m/a"]))));
        assert!(base.acquire("check").exists(source).unwrap());
    }
}

#[test]
fn applying_respects_the_claims_of_the_base() {
    let base = with_files(mounting(&["/"]), &["/a"]);
    let (view, reader) = (base.staged(), base.acquire("reader"));
    reader.read("/a").unwrap();
    view.vfs().acquire("script").write("/a", b"").unwrap();
    assert_eq!(code(view.apply("script")), Some(ClaimConflict));
}

#[test]
fn a_cap_counts_what_a_view_holds_now() {
    let base = with_files(mounting(&["/m"]), &[]);
    base.acquire("person").write("/m/large", &[0; 2000]).unwrap();
    let view = base.staged().with_cap(2000);
    let fs = view.vfs().acquire("script");
    for _ in 0..9 {
        fs.write("/m/a", &[0; 1000]).unwrap();
    }
    assert_eq!(code(fs.write("/m/b", &[0; 1000])), Some(LimitExceeded));
    assert_eq!(code(fs.read("/m/large")), Some(LimitExceeded));
    fs.remove("/m/a", false).unwrap();
    fs.write("/m/b", &[0; 1000]).unwrap();
}

#[test]
fn scratch_space_hides_no_mount_and_is_never_applied() {
    let base = with_files(mounting(&["/tmp/project", "/m"]), &[]);
    let view = base.staged().with_scratch("/tmp", Memory::new()).and_then(|it| it.with_scratch("/m", Memory::new()));
    let view = view.unwrap();
    for path in ["/tmp/a", "/tmp/project/a", "/m/a"] {
        view.vfs().acquire("script").write(path, b"").unwrap();
    }
    view.apply("script").unwrap();
    assert_eq!(glob(&base.acquire("check"), "/**/a"), "/m/a /tmp/project/a");
}

#[test]
fn a_question_about_another_spelling_is_still_asked_and_a_denial_outweighs_it() {
    struct Rules;
    impl Policy for Rules {
        fn check(&self, operation: Operation, path: &str, _: &Caller) -> Verdict {
            match path {
                _ if operation == Operation::Mkdir => Verdict::Deny("no folders".into()),
                "/alias/a" | "/m/asked" => Verdict::Ask("may it?".into()),
                _ => Verdict::Allow,
            }
        }
    }
    let base = mounting(&["/m"]).alias("/alias", "/m").policy(Rules).build().unwrap();
    for (paths, expected) in [(["/m/b", "/alias/a"], ApprovalNeeded), (["/m/asked", "/m/new/b"], Denied)] {
        let view = base.staged();
        for path in paths {
            view.vfs().acquire("script").write(path, b"").unwrap();
        }
        assert_eq!(code(view.apply("script")), Some(expected));
        assert_eq!(glob(&base.acquire("check"), "/m/*"), "");
    }
}

#[test]
fn a_failure_at_any_file_loses_none_that_was_moved() {
    let plans: [&[(&str, &str)]; 5] = [
        &[("/a/x", "/b/new"), ("/b/y", "/a/new")],
        &[("/a/x", "/a/t"), ("/b/y", "/a/x"), ("/a/t", "/b/y")],
        &[("/a/x", "/a/t"), ("/a/z", "/a/x"), ("/a/t", "/a/z")],
        &[("/b/y", "/b/new"), ("/a/z", "/b/y"), ("/a/x", "/a/z")],
        &[("/a/x", "/a/t"), ("/a/t", "/a/x/inside")],
    ];
    let files = ["/a/x", "/a/z", "/b/y"];
    for moves in plans {
        for too_large in moves.iter().map(|(_, to)| Some(*to)).filter(|to| *to != Some("/a/t")).chain([None]) {
            let builder = mounting(&[]).mount("/a", Memory::with_cap(2000)).mount("/b", Memory::with_cap(2000));
            let base = with_files(builder, &files);
            let (view, check) = (base.staged(), base.acquire("check"));
            let fs = view.vfs().acquire("script");
            moves.iter().for_each(|(from, to)| fs.rename(from, to).unwrap());
            too_large.iter().for_each(|path| _ = fs.append(path, &[0; 2000]).unwrap());
            let error = view.apply("script").err();
            assert_eq!(error.as_ref().map(|error| error.code()), too_large.map(|_| LimitExceeded));
            let paths = glob(&check, "/**");
            let left: Vec<_> = paths.split(' ').filter_map(|path| check.read(path).ok()).collect();
            assert!(files.iter().all(|it| left.contains(&it.as_bytes().to_vec())), "{moves:?}, {too_large:?}: {paths}");
            for spare in paths.split(' ').filter(|path| path.contains(".soulfs-kept")) {
                assert!(error.as_ref().unwrap().message().contains(spare), "{error:?}");
            }
        }
    }
}
