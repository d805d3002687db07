//! Operations on one entry.

use soulfs_vfs::ErrorCode::*;
use soulfs_vfs::{Encoding, FileType, Update, backend};

use super::{Subject, fails, tree};

pub(super) fn writes_and_appends_make_parents_and_keep_bytes(fs: &Subject) {
    for bytes in [&b"one\r\ntwo"[..], b"", b"\0\xff"] {
        fs.write("/m/d/e/a.md", bytes).unwrap();
        assert_eq!(fs.read("/m//d\\e/./x/../a.md").unwrap(), bytes);
    }
    fs.append("/m/new/log.md", b"one").unwrap();
    fs.append("/m/new/log.md", b"two").unwrap();
    assert_eq!(fs.read("/m/new/log.md").unwrap(), b"onetwo");
    fs.write("/m/wide.md", &Encoding::Utf16Le.encode("a")).unwrap();
    fs.append_text("/m/wide.md", "é").unwrap();
    assert_eq!(fs.read("/m/wide.md").unwrap(), Encoding::Utf16Le.encode("aé"));
}

pub(super) fn a_range_is_clipped(fs: &Subject) {
    fs.put(&[("/m/a.md", "01234")]);
    for (offset, length, part) in [(1, 2, "12"), (3, u64::MAX, "34"), (2, 0, ""), (5, 1, ""), (u64::MAX, u64::MAX, "")]
    {
        assert_eq!(fs.read_range("/m/a.md", offset, length).unwrap(), part.as_bytes(), "{offset}+{length}");
    }
}

pub(super) fn the_wrong_kind_of_entry_is_named(fs: &Subject) {
    fs.put(&[("/m/d.md/a.md", "a")]);
    for (path, code) in [("/m", IsADirectory), ("/m/d.md", IsADirectory), ("/m/d.md/a.md/x.md", NotADirectory)] {
        fails(fs.read(path), code);
        fails(fs.read_range(path, 0, 1), code);
        fails(fs.write(path, b"x"), code);
        fails(fs.append(path, b"x"), code);
        fails(fs.str_replace(path, "a", "b"), code);
        fails(fs.copy(path, "/m/copy.md"), code);
        fails(fs.copy("/m/d.md/a.md", path), code);
    }
    for missing in ["/m/x.md", "/m/x/y.md", "/m/x.txt"] {
        fails(fs.read(missing), NotFound);
        fails(fs.stat(missing), NotFound);
        fails(fs.list(missing), NotFound);
        fails(fs.remove(missing, true), NotFound);
        fails(fs.rename(missing, "/m/z.md"), NotFound);
        fails(fs.str_replace(missing, "a", "b"), NotFound);
        assert!(!fs.exists(missing).unwrap());
    }
    fails(fs.list("/m/d.md/a.md"), NotADirectory);
    assert!(!fs.exists("/m/d.md/a.md/x.md").unwrap());
    assert_eq!(tree(fs, "/m").len(), 2);
}

pub(super) fn a_listing_is_sorted_and_described(fs: &Subject) {
    fs.put(&[("/m/b.md", "123"), ("/m/a/x.md", ""), ("/m/Z.md", ""), ("/m/a b.md", "")]);
    let entries = fs.list("/m").unwrap().entries;
    assert_eq!(entries.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(), ["Z.md", "a", "a b.md", "b.md"]);
    assert_eq!((entries[1].stat.kind, entries[3].stat.size), (FileType::Directory, 3));
    let stat = fs.stat("/m/b.md").unwrap();
    assert_eq!((stat.kind, stat.size), (FileType::File, 3));
    assert_eq!([stat.mode.is_some(), stat.modified.is_some()], [fs.is_native(); 2]);
}

pub(super) fn folders_are_made_once_and_removed_when_empty(fs: &Subject) {
    fails(fs.mkdir("/m/d/e", false), NotFound);
    fs.mkdir("/m/d/e", true).unwrap();
    fs.put(&[("/m/d/e/a.md", ""), ("/m/keep/a.md", "")]);
    for taken in ["/m", "/m/d", "/m/d/e/a.md"] {
        fails(fs.mkdir(taken, true), AlreadyExists);
    }
    fails(fs.mkdir("/m/d/e/a.md/f", true), NotADirectory);
    fails(fs.remove("/m/d", false), DirectoryNotEmpty);
    fails(fs.remove("/m", true), Denied);
    fs.remove("/m/d", true).unwrap();
    fs.remove("/m/keep/a.md", false).unwrap();
    assert_eq!(tree(fs, "/m").into_keys().collect::<Vec<_>>(), ["/m/keep"]);
    fs.remove("/m/keep", false).unwrap();
    assert!(tree(fs, "/m").is_empty());
}

pub(super) fn moves_replace_only_a_file_with_a_file(fs: &Subject) {
    fs.put(&[("/m/a.md", "a"), ("/m/b.md", "b"), ("/m/d/c.md", "c")]);
    fs.mkdir("/m/d/empty", false).unwrap();
    fails(fs.rename_new("/m/a.md", "/m/b.md"), AlreadyExists);
    fails(fs.rename("/m/a.md", "/m/d/empty"), AlreadyExists);
    fails(fs.rename("/m/d", "/m/a.md"), AlreadyExists);
    fails(fs.rename("/m/d", "/m/d/e"), InvalidPath);
    fails(fs.rename("/m/a.md", "/m/b.md/x.md"), NotADirectory);
    fs.rename("/m/a.md", "/m/a.md").unwrap();
    fs.rename("/m/a.md", "/m/b.md").unwrap();
    fs.rename("/m/d", "/m/x/y").unwrap();
    let paths: Vec<_> = tree(fs, "/m").into_keys().collect();
    assert_eq!(paths, ["/m/b.md", "/m/x", "/m/x/y", "/m/x/y/c.md", "/m/x/y/empty"]);
    assert_eq!(fs.read("/m/b.md").unwrap(), b"a");
}

pub(super) fn a_name_can_be_moved_away_twice(fs: &Subject) {
    fs.base.acquire("earlier").write("/m/log.md", b"first").unwrap();
    fs.rename("/m/log.md", "/m/1.md").unwrap();
    fs.put(&[("/m/log.md", "second")]);
    fs.rename("/m/log.md", "/m/2.md").unwrap();
    assert_eq!(tree(fs, "/m").into_values().flatten().collect::<Vec<_>>(), [&b"first"[..], b"second"]);
}

pub(super) fn a_copy_is_apart_from_its_source(fs: &Subject) {
    fs.put(&[("/m/a.md", "a")]);
    fs.copy("/m/a.md", "/m/a.md").unwrap();
    fs.copy("/m/a.md", "/m/d/b.md").unwrap();
    fs.append("/m/a.md", b"+").unwrap();
    assert_eq!([fs.read("/m/a.md").unwrap(), fs.read("/m/d/b.md").unwrap()], [&b"a+"[..], b"a"]);
}

pub(super) fn an_anchor_edit_changes_only_its_match(fs: &Subject) {
    fs.write("/m/a.md", &Encoding::Utf8Bom.encode("aaa\r\nb\r\nc")).unwrap();
    for (anchor, code) in [("", InvalidAnchor), ("z", AnchorNotFound), ("aa", AnchorAmbiguous)] {
        fails(fs.str_replace("/m/a.md", anchor, "x"), code);
    }
    fs.str_replace("/m/a.md", "b\nc", "x\ny").unwrap();
    assert_eq!(fs.read("/m/a.md").unwrap(), Encoding::Utf8Bom.encode("aaa\r\nx\r\ny"));
    fs.write("/m/latin.md", b"Gr\xfc\xdfe").unwrap();
    fails(fs.str_replace("/m/latin.md", "Gr", "x"), NotText);
}

pub(super) fn an_update_sees_the_file_and_decides(fs: &Subject) {
    fs.update("/m/d/a.md", |_| Ok(Update::Keep)).unwrap();
    fs.update("/m/d/a.md", |_| Ok(Update::Remove)).unwrap();
    fails(fs.update("/m/d/a.md", |_| Err(backend::changed_meanwhile())), StaleWrite);
    assert!(!fs.exists("/m/d").unwrap());
    for _ in 0..2 {
        fs.update("/m/d/a.md", |old| Ok(Update::Write([old.unwrap_or(b"none"), b"+"].concat()))).unwrap();
    }
    assert_eq!(fs.read("/m/d/a.md").unwrap(), b"none++");
    fs.update("/m/d/a.md", |_| Ok(Update::Remove)).unwrap();
    assert!(fs.list("/m/d").unwrap().entries.is_empty());
}

pub(super) fn links_and_modes_work_or_are_refused(fs: &Subject) {
    fs.put(&[("/m/a.md", "a")]);
    let (linked, changed) = (fs.symlink("a.md", "/m/link.md"), fs.chmod("/m/a.md", 0o640));
    if !fs.is_native() {
        fails(linked, Unsupported);
        // A view can stage a mode, but no link.
        if fs.backend.is_native {
            changed.unwrap();
            assert_eq!(fs.stat("/m/a.md").unwrap().mode, Some(0o640));
        } else {
            fails(changed, Unsupported);
        }
        assert!(fs.read_link("/m/a.md").is_err());
        return;
    }
    linked.and(changed).unwrap();
    assert_eq!(fs.read_link("/m/link.md").unwrap(), "a.md");
    assert_eq!(fs.resolve("/m/link.md").unwrap(), "/m/a.md");
    assert_eq!(fs.lstat("/m/link.md").unwrap().kind, FileType::Symlink);
    assert_eq!(fs.stat("/m/link.md").unwrap().mode, Some(0o640));
    fails(fs.symlink("b.md", "/m/link.md"), AlreadyExists);
}
