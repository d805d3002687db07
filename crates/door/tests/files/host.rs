//! What only a host folder has: modes, owners, links, special files and other programs.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use soulfs_contract::backends::fails;
use soulfs_door::ErrorCode::*;
use soulfs_door::Host;
use soulfs_door::vfs::{FileType, GrepQuery, Update, VfsRef};

use crate::support::{Scratch, grep};

fn mode(scratch: &Scratch, path: &str) -> u32 {
    fs::metadata(scratch.at(path)).unwrap().mode() & 0o7777
}

fn put_with_mode(scratch: &Scratch, path: &str, mode: u32) {
    scratch.put(path, "old");
    fs::set_permissions(scratch.at(path), Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_write_keeps_the_mode_and_links_and_says_when_it_parts_hard_links() {
    let scratch = Scratch::new();
    put_with_mode(&scratch, "m/a", 0o751);
    scratch.link("a", "m/soft");
    fs::hard_link(scratch.at("m/a"), scratch.at("m/hard")).unwrap();
    let fs = scratch.access();
    assert!(fs.write("/m/soft", b"new").unwrap().parted_links);
    assert!(!fs.append("/m/soft", b"er").unwrap().parted_links);
    assert_eq!([scratch.text("m/a"), scratch.text("m/hard")], ["newer", "old"]);
    assert_eq!((mode(&scratch, "m/a"), fs.read_link("/m/soft").unwrap()), (0o751, "a".into()));
}

#[test]
#[ignore = "needs root"]
fn a_write_keeps_the_owner() {
    let scratch = Scratch::new();
    scratch.put("m/a", "old");
    std::os::unix::fs::chown(scratch.at("m/a"), Some(1234), Some(5678)).unwrap();
    assert!(!scratch.access().write("/m/a", b"new").unwrap().owner_changed);
    let meta = fs::metadata(scratch.at("m/a")).unwrap();
    assert_eq!((meta.uid(), meta.gid()), (1234, 5678));
}

#[test]
fn a_read_only_file_is_respected_even_by_a_view_and_before_it_applies_anything() {
    let scratch = Scratch::new();
    put_with_mode(&scratch, "m/z", 0o444);
    let vfs = scratch.mounting(&["m"]).build().unwrap();
    fails(vfs.acquire("test").write("/m/z", b"new"), ReadOnly);
    fails(vfs.acquire("test").str_replace("/m/z", "old", "new"), ReadOnly);
    let view = vfs.staged();
    view.vfs().acquire("test").write("/m/a", b"").unwrap();
    view.vfs().acquire("test").write("/m/z", b"new").unwrap();
    fails(view.apply("test"), ReadOnly);
    assert_eq!(fs::read_dir(scratch.at("m")).unwrap().count(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn an_unreadable_file_can_be_made_readable() {
    let scratch = Scratch::new();
    put_with_mode(&scratch, "m/a", 0);
    scratch.access().chmod("/m/a", 0o600).unwrap();
    assert_eq!(mode(&scratch, "m/a"), 0o600);
}

#[test]
fn a_move_keeps_modes_across_mounts_and_in_a_view() {
    let scratch = Scratch::new();
    put_with_mode(&scratch, "m/d/a", 0o700);
    let vfs = scratch.mounting(&["m", "n"]).build().unwrap();
    vfs.acquire("test").chmod("/m/d", 0o710).unwrap();
    vfs.acquire("test").rename("/m/d", "/n/d").unwrap();
    let view = vfs.staged();
    view.vfs().acquire("test").rename("/n/d/a", "/n/d/b").unwrap();
    view.apply("test").unwrap();
    assert_eq!([mode(&scratch, "n/d"), mode(&scratch, "n/d/b")], [0o710, 0o700]);
}

#[test]
fn a_failed_write_leaves_no_temporary_file() {
    let scratch = Scratch::new();
    scratch.put("m/a", "");
    let (fs, mut saves) = (scratch.access(), String::new());
    // Another program saves the file between each read and its write.
    let result = fs.update("/m/a", |_| {
        saves.push('x');
        scratch.put("m/a", &saves);
        Ok(Update::Write(b"lost".to_vec()))
    });
    fails(result, Busy);
    assert_eq!((scratch.text("m/a"), fs.list("/m").unwrap().entries.len()), (saves, 1));
}

#[test]
fn nothing_can_take_the_temporary_name() {
    let scratch = Scratch::new();
    scratch.put("m/a", "");
    let fs = scratch.access();
    fails(fs.write("/m/.soulfs-tmp/a", b""), InvalidPath);
    fails(fs.append("/m/.soulfs-tmp", b""), InvalidPath);
    fails(fs.mkdir("/m/.soulfs-tmp", false), InvalidPath);
    fails(fs.rename("/m/a", "/m/.soulfs-tmp"), InvalidPath);
    fails(fs.symlink("a", "/m/.soulfs-tmp"), InvalidPath);
    scratch.put("m/.soulfs-tmp", "left by a kill");
    fs.write("/m/a", b"").unwrap();
    assert_eq!(fs.list("/m").unwrap().entries.len(), 1);
}

#[test]
fn updates_through_separate_namespaces_are_all_kept() {
    let scratch = Scratch::new();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..20 {
                    scratch.access().append("/m/log", b"x").unwrap();
                }
            });
        }
    });
    assert_eq!(scratch.text("m/log").len(), 80);
}

#[test]
#[cfg(target_os = "linux")]
fn a_pipe_is_listed_and_never_opened() {
    let scratch = Scratch::new();
    let fs = scratch.access();
    rustix::fs::mkfifoat(rustix::fs::CWD, scratch.at("m/pipe"), 0o666.into()).unwrap();
    assert_eq!(fs.list("/m").unwrap().entries[0].stat.kind, FileType::Fifo);
    let view = scratch.mounting(&["m"]).build().unwrap().staged();
    for fs in [fs, view.vfs().acquire("test")] {
        fails(fs.read("/m/pipe"), Unsupported);
        fails(fs.write("/m/pipe", b""), Unsupported);
        fails(fs.append("/m/pipe", b""), Unsupported);
        fails(fs.grep("/m/pipe", &GrepQuery::literal("x")), Unsupported);
        assert!(grep(&fs, "/m", "x").is_empty());
    }
}

#[test]
fn a_loop_of_links_is_named_and_can_be_removed() {
    let scratch = Scratch::new();
    let fs = scratch.access();
    for (target, link) in [("b", "m/a"), ("a", "m/b"), ("../m/c/..", "m/c"), (".", "m/here")] {
        scratch.link(target, link);
    }
    fails(fs.read("/m/a"), InvalidPath);
    fails(fs.write("/m/c/x", b""), InvalidPath);
    assert_eq!(fs.glob("/m/**").unwrap().entries.len(), 4);
    fs.remove("/m/here/here/a", false).unwrap();
}

#[test]
fn a_claim_covers_a_links_target_and_every_link_on_the_way() {
    for removed in ["/m/first", "/m/second", "/m/file"] {
        for reads_first in [true, false] {
            let scratch = Scratch::new();
            scratch.put("m/file", "");
            scratch.link("file", "m/second");
            scratch.link("second", "m/first");
            let (_fork, arms) = scratch.access().fork(2);
            let (read, remove) = (|| arms[0].read("/m/first"), || arms[1].remove(removed, false));
            let second = if reads_first { read().map(|_| remove()) } else { remove().map(|()| read().map(drop)) };
            fails(second.unwrap(), ClaimConflict);
        }
    }
}

#[test]
fn a_name_is_found_in_either_normal_form_and_look_alikes_are_suggested() {
    let scratch = Scratch::new();
    scratch.put("m/cafe\u{301}/the\u{301}", "old");
    scratch.put("m/Shot 9\u{202f}AM.png", "");
    let fs = scratch.access();
    fs.append("/m/caf\u{e9}/th\u{e9}", b"er").unwrap();
    assert_eq!(scratch.text("m/cafe\u{301}/the\u{301}"), "older");
    let error = fs.read("/m/shot 9 AM.png").unwrap_err();
    assert!(error.hint().contains("Shot 9\u{202f}AM.png"), "{error:?}");
}

#[test]
fn grep_counts_what_gitignore_leaves_out() {
    let scratch = Scratch::new();
    scratch.put("m/.gitignore", "*.log\n/d/built/\n");
    scratch.put("m/d/.gitignore", "!keep.log\n");
    for file in [".git/a", "a.log", "d/a.log", "d/keep.log", "d/built/a", "d/built/b"] {
        scratch.put(&format!("m/{file}"), "needle");
    }
    let (fs, mut query) = (scratch.access(), GrepQuery::literal("needle"));
    assert_eq!(fs.grep("/m", &query).unwrap().matches.len(), 6);
    query.skip_ignored = true;
    for (root, ignored) in [("/m", 4), ("/m/d", 2)] {
        let result = fs.grep(root, &query).unwrap();
        assert_eq!((result.matches.len(), &*result.matches[0].path, result.ignored), (1, "/m/d/keep.log", ignored));
    }
}

#[test]
fn a_large_file_is_streamed_or_read_in_ranges() {
    let scratch = Scratch::new();
    scratch.put("m/log", format!("{}\r\n", "x".repeat(1022)).repeat(4100) + "last\r\n");
    let fs = scratch.access();
    let found = fs.grep("/m", &GrepQuery::regex("^last$")).unwrap().matches;
    assert_eq!((found.len(), found[0].line, &*found[0].text), (1, 4101, "last"));
    fs::File::create(scratch.at("m/sparse")).unwrap().set_len(2 << 30).unwrap();
    fails(fs.read("/m/sparse"), TooLarge);
    assert_eq!(fs.read_range("/m/sparse", (2 << 30) - 2, 9).unwrap(), [0, 0]);
    assert_eq!(fs.grep("/m", &GrepQuery::literal("last")).unwrap().not_text, 1);
}

#[test]
fn the_identity_backend_shows_host_paths() {
    let scratch = Scratch::new();
    let vfs = VfsRef::builder().mount("/", Host::identity().unwrap()).build().unwrap();
    vfs.acquire("test").write(&scratch.at("d/a"), b"new").unwrap();
    assert_eq!(scratch.text("d/a"), "new");
}
