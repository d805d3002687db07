use soulfs_vfs::ErrorCode::*;
use soulfs_vfs::{Detail, LineRange, VfsRef};

use crate::code;

#[test]
fn a_path_is_refused_by_the_first_rule_that_it_breaks() {
    let vfs = VfsRef::new();
    let access = vfs.acquire("script");
    for (path, cause) in [
        ("", "empty"),
        (&"/".repeat(1025), "too_long"),
        ("/\n", "absolute"),
        ("\\\x7f", "control"),
        ("../a\\b", "backslash"),
        ("a//..", "empty_segment"),
        ("a/", "empty_segment"),
        ("../con", "traversal"),
        ("con./..", "unsafe_suffix"),
        ("a /b", "unsafe_suffix"),
        ("d/Lpt9.tar.gz", "reserved_name"),
    ] {
        let error = vfs.store(&access).str_replace(path, "", "").unwrap_err();
        assert_eq!((error.code(), error.detail("cause")), (InvalidPath, Some(&Detail::from(cause))), "{path}");
    }
    for path in [".hidden", "com0", "console", &"a".repeat(1024)] {
        vfs.store(&access).write(path, "").unwrap();
    }
}

#[test]
fn the_eight_operations_work_on_text() {
    let vfs = VfsRef::new();
    let access = vfs.acquire("script");
    let store = vfs.store(&access);
    store.write("a/b.md", "one\r\n").unwrap();
    store.append("a/b.md", "two\n").unwrap();
    store.append("a.md", "").unwrap();
    store.str_replace("a/b.md", "two", "2").unwrap();
    assert_eq!(store.read("a/b.md", None).unwrap(), "one\r\n2\n");
    assert_eq!(store.read("a/b.md", Some(LineRange::ALL)).unwrap(), "one\n2");
    assert_eq!(store.read_numbered("a/b.md", LineRange::new(2, Some(9)).ok()).unwrap(), "2| 2");
    assert_eq!(store.glob("**").unwrap(), ["a.md", "a/b.md"]);
    for pattern in ["", "/**", "../*", "***"] {
        assert_eq!(code(store.glob(pattern)), Some(InvalidPattern), "{pattern}");
    }
    for _ in 0..2 {
        store.delete("a.md").unwrap();
        assert!(!store.exists("a.md").unwrap());
    }
    assert_eq!(code(store.str_replace("a.md", "", "x")), Some(InvalidAnchor));
}
