//! A move or a copy loses no file, and opens none to more readers.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::Scratch;

#[test]
fn a_file_is_never_left_only_in_scratch_space() {
    let scratch = Scratch::with_ada();
    scratch.put("work/d/f", "only\n");
    scratch.sh("echo note > n.md", "--soul ada").ok();
    for source in [
        "mv d/f /tmp/x",
        "mv d /tmp/x",
        "mkdir -p /tmp/a/b; mv d/f /tmp/a/b; mv /tmp/a /tmp/x",
        "mv d/f /tmp/x; echo more >> /tmp/x; sed -i s/o/0/ /tmp/x",
        "mv d/f /tmp/x; echo new > d/f",
        "mv d/f g; mv g /tmp/x",
        "mv d/f /tmp/a; cp /tmp/a /tmp/x; rm /tmp/a",
        "cp -r d /tmp/x; rm -r d",
        "cat d/f > /tmp/x; rm d/f",
        "mv soul://ada/n.md /tmp/x",
    ] {
        let ran = scratch.sh(&format!("echo > new; {source}"), "work --soul ada");
        assert!(ran.fails("unsupported").contains("only copy would be /tmp/x"), "{source}: {ran:?}");
    }
    scratch.sh("mv d/f /tmp/x", "work --dry-run").fails("unsupported");
    for source in ["fs.move('d/f', '/tmp/x')", "store.write('x', fs.read('d/f')) fs.delete('d/f')"] {
        scratch.lua(source, "work").fails("unsupported");
    }
    assert_eq!([scratch.work_file("d/f").unwrap(), scratch.note_text("n.md")], ["only\n", "note\n"]);
    assert_eq!(scratch.work_file("new"), None);
}

#[test]
fn a_file_may_pass_through_scratch_space() {
    for (source, f, g) in [
        ("mv f /tmp/x; mv /tmp/x f", Some("a\n"), None),
        ("mv f /tmp/x; sed -i s/a/b/ /tmp/x; mv /tmp/x g", None, Some("b\n")),
        ("mv f /tmp/x; cp /tmp/x g; echo b >> g", None, Some("a\nb\n")),
        ("mv f /tmp/x; cat /tmp/x > g", None, Some("a\n")),
        ("mv f /tmp/x; rm /tmp/x", None, None),
        ("mkdir /tmp/d; mv f /tmp/d; rm -r /tmp/d", None, None),
        ("mv f /tmp/x; sed s/a/b/ /tmp/x > f; rm /tmp/x", Some("b\n"), None),
        ("cp f /tmp/x; sed s/a/b/ /tmp/x > f", Some("b\n"), None),
        ("cp f /tmp/x; mv f g", None, Some("a\n")),
        ("echo b > g; mv g /tmp/x; ls > /tmp/list; xargs rm < /tmp/list", None, None),
    ] {
        let scratch = Scratch::new();
        scratch.put("work/f", "a\n");
        scratch.sh(source, "work").ok();
        assert_eq!([scratch.work_file("f").as_deref(), scratch.work_file("g").as_deref()], [f, g], "{source}");
    }
}

#[test]
fn a_mode_goes_along_and_what_is_private_stays_so() {
    let cases: [(&str, &[(&str, u32)]); 18] = [
        ("mv closed new", &[("new", 0o700), ("new/in", 0o750), ("new/in/f", 0o640)]),
        ("mv closed ../other/new", &[("../other/new", 0o700), ("../other/new/in/f", 0o640)]),
        ("cp -r closed new", &[("new", 0o700), ("new/in", 0o750), ("new/in/f", 0o640)]),
        ("cp -r closed /tmp/x; mv /tmp/x new", &[("new", 0o700), ("new/in/f", 0o640)]),
        ("mv open old; mv closed open", &[("old", 0o755), ("open", 0o700)]),
        ("mv plain x; mv closed plain", &[("plain", 0o700), ("plain/in/f", 0o640)]),
        ("mv tool plain", &[("plain", 0o755)]),
        ("mv tool twin", &[("twin", 0o755)]),
        ("mv tool secret", &[("secret", 0o700)]),
        ("mv secret plain", &[("plain", 0o600)]),
        ("cp secret plain", &[("plain", 0o600)]),
        ("cp plain secret; cp plain tool", &[("secret", 0o600), ("tool", 0o755)]),
        ("cp secret new; echo >> new; cp tool ../other/t", &[("new", 0o600), ("../other/t", 0o755)]),
        ("mv secret ../other/new; echo >> ../other/new", &[("../other/new", 0o600)]),
        ("mv secret /tmp/x; echo >> /tmp/x; mv /tmp/x new", &[("new", 0o600)]),
        ("mv secret x; mv plain secret; mv x plain", &[("plain", 0o600), ("secret", 0o644)]),
        ("sed s/s/x/ secret > x; mv x secret; sed s/t/x/ tool > x; mv x tool", &[("secret", 0o600), ("tool", 0o644)]),
        ("sed -i.bak s/s/x/ secret", &[("secret", 0o600), ("secret.bak", 0o600)]),
    ];
    for (source, modes) in cases {
        let scratch = Scratch::new();
        let at = |name: &str| scratch.path("work").join(name);
        for name in ["secret", "plain", "tool", "closed/in/f", "open/f", "../other/f"] {
            scratch.put(&format!("work/{name}"), name);
        }
        scratch.put("work/twin", "tool");
        let files = [("secret", 0o600), ("plain", 0o644), ("tool", 0o755), ("twin", 0o644), ("closed/in/f", 0o640)];
        for (name, mode) in files.into_iter().chain([("closed", 0o700), ("closed/in", 0o750), ("open", 0o755)]) {
            fs::set_permissions(at(name), Permissions::from_mode(mode)).unwrap();
        }
        let ran = scratch.sh(source, "work other");
        assert_eq!((&*ran.ok(), &*ran.stderr), ("", ""), "{source}");
        for (name, mode) in modes {
            let found = fs::metadata(at(name)).unwrap().permissions().mode() & 0o777;
            assert_eq!(format!("{found:o}"), format!("{mode:o}"), "{name} after {source}");
        }
        assert!(!scratch.sh("ls -A", "work").ok().contains(".soulfs"), "{source}");
    }
}

#[test]
fn a_move_that_must_not_replace_leaves_both_files() {
    for (source, left) in [
        ("mv -n a b", "a:1\nb:2\nc:3\nd/a:4\n"),
        ("mv --no-clobber a b d", "a:1\nc:3\nd/a:4\nd/b:2\n"),
        ("mv -vn a b; mv c b", "a:1\nb:3\nd/a:4\n"),
        ("mv -n -f a b", "b:1\nc:3\nd/a:4\n"),
    ] {
        let scratch = Scratch::new();
        scratch.sh("echo 1 > a; echo 2 > b; echo 3 > c; mkdir d; echo 4 > d/a", "work").ok();
        scratch.sh(source, "work").ok();
        assert_eq!(scratch.sh("grep -r . * | sort", "work").ok(), left, "{source}");
    }
}

#[test]
fn an_option_that_the_shell_lacks_ends_the_run_by_name() {
    let scratch = Scratch::new();
    scratch.sh("echo 1 > a; echo 2 > b", "work").ok();
    for (source, named) in [
        ("mv -vb a b", "mv -b"),
        ("cp -l a c 2>/dev/null; true", "cp -l"),
        ("echo a | xargs mv --backup=numbered -t .", "mv --backup"),
    ] {
        assert!(scratch.sh(&format!("rm b; {source}"), "work").fails("unsupported").contains(named), "{source}");
    }
    assert_eq!(scratch.sh("cat *", "work").ok(), "1\n2\n");
}
