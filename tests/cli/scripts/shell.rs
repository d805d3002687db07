//! The shell, across mounts.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::Scratch;

#[test]
fn the_usual_tools_work_across_a_folder_a_vault_and_scratch_space() {
    let scratch = Scratch::with_ada();
    scratch.put("work/p.json", r#"{"name": "kit"}"#);
    let source = r#"set -e
        ls; jq -r .name p.json > /tmp/name
        echo "owner: $(cat /tmp/name)" > soul://ada/team/lead.md
        sed -i 's/owner/lead/' /soul/ada/team/lead.md p.json /tmp/name
        grep -r lead: /soul/ada/team; cat soul://ada/team/*.md | awk '{ print $2 }'
        mkdir -p out; cp /soul/ada/team/lead.md out/; mv /tmp/name out/name; find out -type f | sort"#;
    let ran = scratch.sh(source, "work --soul ada");
    assert_eq!(ran.ok(), "p.json\n/soul/ada/team/lead.md:lead: kit\nkit\nout/lead.md\nout/name\n");
    assert_eq!([scratch.note_text("team/lead.md"), scratch.work_file("out/lead.md").unwrap()], ["lead: kit\n"; 2]);
    assert_eq!(scratch.work_file("out/name").unwrap(), "kit\n");
}

#[test]
fn a_script_reads_the_same_in_scratch_space_in_a_folder_and_in_a_vault() {
    let source = "mkdir d; cd d; printf 'b\\na\\n' > x.md; sort x.md > y.md; echo c >> y.md; touch e.md; mv x.md z.md
        ls; wc -l < y.md; rm z.md; cat z.md 2>&1; test -e z.md || echo gone; cd ..; rm -r d; ls d 2>/dev/null";
    let scratch = Scratch::with_ada();
    for mounts in ["", "work", "--soul ada"] {
        let ran = scratch.sh(source, mounts);
        assert_eq!(ran.text(), "e.md\ny.md\nz.md\n3\ncat: z.md: No such file or directory\ngone\n", "{mounts}");
        assert_eq!((ran.status, &*ran.stderr), (Some(2), ""));
    }
}

#[test]
fn a_status_is_passed_on_and_what_was_done_is_applied() {
    let scratch = Scratch::new();
    let ran = scratch.sh("echo kept > a; echo oh >&2; exit 7", "work");
    assert_eq!((ran.status, &*ran.stderr, scratch.work_file("a")), (Some(7), "oh\n", Some("kept\n".into())));
    assert_eq!(scratch.feed(&["sh", "-c", "cat; echo $v", "--stdin", "--arg", "v=1"], b"\xff\n").stdout, b"\xff\n1\n");
    assert_eq!(scratch.sh("\u{feff}#!/bin/bash\r\nif true; then\r\n echo a\r\nfi\r", "").ok(), "a\n");
}

#[test]
fn a_syntax_error_gives_its_line_and_nothing_runs() {
    let scratch = Scratch::new();
    assert!(scratch.sh("echo x > a\n\nif then fi", "work").fails("script_error").contains("line 3"));
    assert_eq!(scratch.work_file("a"), None);
}

#[test]
fn editing_in_place_keeps_the_mode_the_link_and_every_other_byte() {
    let scratch = Scratch::new();
    let file = scratch.put("work/run.sh", "\u{feff}old\r\nlast");
    fs::set_permissions(&file, Permissions::from_mode(0o751)).unwrap();
    symlink("run.sh", scratch.path("work/link")).unwrap();
    assert_eq!(scratch.sh("sed -i s/old/new/ link && find . -type l", "work").ok(), "./link\n");
    assert_eq!(scratch.work_file("run.sh").unwrap(), "\u{feff}new\r\nlast");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o751);
    assert!(scratch.path("work/link").is_symlink());
}

#[test]
fn bytes_that_are_not_utf8_are_never_mangled() {
    let scratch = Scratch::new();
    let file = scratch.put("work/latin", b"gr\xfc\xdfe old\n");
    scratch.sh("cat latin > copy; cp latin twin; echo more >> twin", "work").ok();
    assert_eq!(fs::read(scratch.path("work/copy")).unwrap(), b"gr\xfc\xdfe old\n");
    for source in ["sed -i s/old/new/ latin", "awk 1 latin > t; mv t latin", "x=$(cat latin); echo \"$x\" > latin"] {
        scratch.sh(source, "work");
        assert!(fs::read(&file).unwrap().starts_with(b"gr\xfc\xdfe "), "{source}");
    }
    scratch.sh("sort latin > sorted", "work").fails("not_text");
}

#[test]
fn what_cannot_be_staged_is_said() {
    let scratch = Scratch::new();
    scratch.put("work/a", "");
    for (source, words) in [("chmod +x a", "mode"), ("ln -s a b", "links"), ("touch a", "time")] {
        assert!(scratch.sh(source, "work").stderr.contains(words), "{source}");
    }
}

#[test]
fn what_a_search_only_passes_by_does_not_spoil_the_run() {
    let scratch = Scratch::new();
    scratch.put("work/a", "0");
    symlink("/nowhere", scratch.path("work/python")).unwrap();
    let source =
        "rg -l 0 . | xargs sed -i s/0/1/; grep -rl 1 . | xargs sed -i s/1/2/; find . -type f -exec sed -i s/2/3/ {} +";
    let ran = scratch.sh(source, "work");
    assert_eq!((&*ran.stderr, scratch.work_file("a")), ("", Some("3".into())));
    scratch.sh("echo x > python", "work").fails("denied");
}

#[test]
fn a_builtins_own_cap_ends_the_run_wherever_its_message_goes() {
    let scratch = Scratch::new();
    scratch.put("work/a", "line\n");
    scratch.put("work/count.sh", "echo {1..20000}\n");
    scratch.sh("echo : > /tmp/s; source /tmp/s; cat count.sh > copy.sh", "work").ok();
    for source in [
        "source count.sh > a",
        ". ./count.sh > a",
        "bash -e count.sh > a",
        "sed -i ':a;s/$/x/;ta' a 2>/dev/null",
        "exec 2>&-; echo a | xargs sed -i ':a;s/$/x/;ta'",
        "{ yes | wc -l > a; } 2>/tmp/log",
        "seq -s $(printf %9999s | tr ' ' x) 200 2>&1 | wc -c > a",
        "find a -printf $(printf '%%9999p%.0s' {1..110}) &>a; true",
    ] {
        scratch.sh(source, "work").fails("limit_exceeded");
        assert_eq!(scratch.work_file("a").unwrap(), "line\n");
    }
    let ran = scratch.sh("yes 2>/dev/null | wc -l", "");
    assert!(ran.status == Some(0) && ran.stderr.starts_with("warning: limit_exceeded: yes: "), "{ran:?}");
}

#[test]
fn a_builtin_with_a_cap_behaves_as_any_other() {
    let scratch = Scratch::new();
    for (source, said) in [
        ("seq 2 | sed s/1/x/ | sed \"s/2/' \\$y/\" | awk 1", "x\n' $y\n"),
        ("seq 2 | while read n; do find /tmp; done", "/tmp\n/tmp\n"),
        ("trap 'echo trap' ERR; awk 'BEGIN { exit 3 }'; echo $?; false; true", "trap\n3\ntrap\n"),
        ("(set -e; seq 1; sed p none; echo on) 2>&1 | cut -c1-4", "1\nsed:\n"),
        ("x=1 awk 'BEGIN { print ENVIRON[\"x\"] }'; jq . <(seq 1)", "1\n1\n"),
        ("eval() { echo e; }; command() { echo c; }; set() { echo s; }; trap() { echo t; }; seq 2", "1\n2\n"),
    ] {
        let ran = scratch.sh(source, "");
        assert_eq!((&*ran.ok(), &*ran.stderr), (said, ""), "{source}");
    }
    scratch.sh("builtin() { :; }; seq 2", "").fails("script_error");
}

#[test]
fn printf_writes_a_zero_byte_that_is_spelled_in_hex() {
    let scratch = Scratch::new();
    for (source, said) in [
        (r"printf 'a\x00b\x001\x0z\x0a\x0'", "a\0b\u{0}1\0z\n\0"),
        (r"printf -- '\\x00%s\\\x00' '\x00'", "\\x00\\x00\\\0"),
        (r"printf -v x '\\x00'; echo $x", "\\x00\n"),
    ] {
        assert_eq!(scratch.sh(source, "").ok(), said, "{source}");
    }
}

#[test]
fn completions_leave_the_worker_out() {
    let script = Scratch::new().run(&["completions", "bash"]).ok();
    assert!(script.contains("--max-arms") && script.contains("--home") && !script.contains("worker"));
}
