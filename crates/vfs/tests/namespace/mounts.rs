use soulfs_vfs::ErrorCode::*;
use soulfs_vfs::{GrepQuery, Memory};

use crate::{code, glob, mounting, with_files};

#[test]
fn the_longest_prefix_wins_by_whole_segments() {
    let inner = Memory::new();
    with_files(mounting(&["/a"]).mount("/a/b", inner.clone()), &["/a/b/in", "/a/bc", "/a/out"]);
    assert_eq!(glob(&mounting(&[]).mount("/", inner).build().unwrap().acquire("test"), "/**"), "/in");
    assert_eq!(code(mounting(&["/a", "/a/"]).build()), Some(AlreadyExists));
    assert_eq!(code(mounting(&["a"]).build()), Some(InvalidPath));
}

#[test]
fn searches_show_and_cross_mount_points() {
    let fs = with_files(mounting(&["/a", "/a/way/b", "/c"]), &["/a/1", "/a/way/b/2", "/c/3"]).acquire("test");
    assert_eq!(glob(&fs, "/**"), "/a /a/1 /a/way /a/way/b /a/way/b/2 /c /c/3");
    assert_eq!(fs.list("/a").unwrap().entries.iter().map(|it| &it.name).collect::<Vec<_>>(), ["1", "way"]);
    let found = fs.grep("/", &GrepQuery::literal("/")).unwrap().matches;
    assert_eq!(found.iter().map(|it| &it.path).collect::<Vec<_>>(), ["/a/1", "/a/way/b/2", "/c/3"]);
    assert_eq!(code(fs.write("/a/way", b"")), Some(IsADirectory));
    assert_eq!(code(fs.remove("/a/way", true)), Some(Denied));
    assert_eq!(code(fs.write("/elsewhere", b"")), Some(Denied));
    fs.mkdir("/a/way/new", false).unwrap();
    assert_eq!(glob(&fs, "/a/way/*"), "/a/way/b /a/way/new");
}

#[test]
fn overlays_hide_and_nest() {
    let base = with_files(mounting(&["/", "/a/m"]), &["/a/hidden", "/a/m/hidden", "/kept"]);
    let one = base.overlay("/a", Memory::new()).unwrap();
    one.acquire("test").write("/a/b/one", b"").unwrap();
    let two = one.overlay("/a/b", Memory::new()).unwrap();
    two.acquire("test").write("/a/b/two", b"").unwrap();
    assert_eq!(glob(&two.acquire("test"), "/**"), "/a /a/b /a/b/two /kept");
    assert_eq!(glob(&one.acquire("test"), "/a/b/*"), "/a/b/one");
    assert_eq!(glob(&base.acquire("test"), "/a/*"), "/a/hidden /a/m");
}

#[test]
fn a_read_only_mount_refuses_every_change() {
    let memory = Memory::new();
    with_files(mounting(&[]).mount("/fixed", memory.clone()), &["/fixed/a"]);
    let fs = mounting(&["/"]).mount_read_only("/fixed", memory).build().unwrap().acquire("test");
    fs.copy("/fixed/a", "/a").unwrap();
    let codes = [
        code(fs.append("/fixed/a", b"")),
        code(fs.str_replace("/fixed/a", "a", "b")),
        code(fs.remove("/fixed/a", false)),
        code(fs.mkdir("/fixed/d", true)),
        code(fs.rename("/fixed/a", "/b")),
        code(fs.rename("/a", "/fixed/b")),
        code(fs.copy("/a", "/fixed/b")),
        code(fs.symlink("a", "/fixed/b")),
        code(fs.chmod("/fixed/a", 0)),
    ];
    assert_eq!(codes, [Some(ReadOnly); 9]);
}

#[test]
fn a_move_across_mounts_is_whole_or_leaves_the_source() {
    let builder = mounting(&["/a", "/b"]).mount("/small", Memory::with_cap(300));
    let fs = with_files(builder, &["/a/d/1", "/a/d/e/2", "/b/taken"]).acquire("test");
    assert_eq!(code(fs.rename("/a/d", "/small/d")), Some(LimitExceeded));
    assert_eq!(code(fs.rename_new("/a/d/1", "/b/taken")), Some(AlreadyExists));
    fs.rename("/a/d", "/b/d").unwrap();
    assert_eq!(glob(&fs, "/*/**"), "/b/d /b/d/1 /b/d/e /b/d/e/2 /b/taken");
    assert_eq!(fs.read("/b/d/e/2").unwrap(), b"/a/d/e/2");
}

#[test]
fn memory_stays_within_its_cap_and_gets_its_room_back() {
    let fs = mounting(&[]).mount("/", Memory::with_cap(1000)).build().unwrap().acquire("test");
    for _ in 0..10 {
        fs.write("/d/a", &[0; 700]).unwrap();
        fs.write("/d/a", &[1; 700]).unwrap();
        let codes = [code(fs.append("/d/a", &[0; 100])), code(fs.copy("/d/a", "/b")), code(fs.mkdir("/e", false))];
        assert_eq!(codes, [Some(LimitExceeded); 3]);
        fs.rename("/d", "/f").unwrap();
        fs.remove("/f", true).unwrap();
    }
}
