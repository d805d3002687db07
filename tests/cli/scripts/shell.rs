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

#[test]
fn a_forced_removal_that_cannot_be_made_fails_the_run() {
    let scratch = Scratch::new();
    scratch.put("work/d/a", "");
    scratch.put("work/odd/a\\b", "");
    symlink("a", scratch.path("work/d/link")).unwrap();
    for source in ["rm -f d/link", "rm -rf d", "rm d/link 2>/dev/null", "find d -type l -delete"] {
        let ran = scratch.sh(&format!("echo > new; {source}; true"), "work");
        assert!(ran.fails("unsupported").contains("link"), "{source}");
    }
    scratch.sh("echo > new; rm -rf odd", "work").fails("invalid_path");
    assert!(scratch.path("work/d/link").is_symlink() && scratch.work_file("new").is_none());
    assert!(scratch.sh("mv d/link b 2>/dev/null", "work").stderr.starts_with("warning: unsupported: "));
    let ran = scratch.sh("rmdir d 2>/dev/null; rm -rf none d/a/none d/a", "work");
    assert_eq!((&*ran.ok(), &*ran.stderr, scratch.work_file("d/a")), ("", "", None));
}

#[test]
fn braces_expand_whole_or_end_the_run() {
    let (scratch, pairs) = (Scratch::new(), |count: usize| "{a,b}".repeat(count));
    for word in [
        pairs(14),
        pairs(101),
        "{1..9000}{a,b,c,d,e,f,g,h,i,j,k,l,m}".into(),
        "{1..999}' '{1..999}".into(),
        format!("{{x}}{{c,{}}}", pairs(14)),
        format!("{{1..9000}}{}", "x".repeat(2000)),
    ] {
        scratch.sh(&format!("echo {word} > f"), "work").fails("limit_exceeded");
    }
    for source in [
        "for w in @; do :; done",
        "x=(@)",
        "declare -a x=(@)",
        "x=\"$(echo @)\"",
        "f() { if :; then echo `echo @`; fi; }; f",
        "eval 'echo @'",
        "sh -c 'echo @'",
        "echo 'echo @' > /tmp/s; . /tmp/s",
    ] {
        scratch.sh(&format!("{}; echo > f", source.replace('@', &pairs(14))), "work").fails("limit_exceeded");
    }
    assert_eq!(scratch.work_file("f"), None);
    for (source, said) in [
        (format!("echo {} | wc -w", pairs(13)), "8192\n"),
        ("echo {1..5000}{a,b,c} | wc -w".into(), "15000\n"),
        (format!("x={0}; echo '{0}' \"{0}\" $x | wc -w; wc -w <<E\n{0}\nE", pairs(20)), "3\n1\n"),
    ] {
        let ran = scratch.sh(&source, "");
        assert_eq!((&*ran.ok(), &*ran.stderr), (said, ""), "{source}");
    }
}

#[test]
fn printf_past_its_width_ends_the_run_wherever_its_message_goes() {
    let scratch = Scratch::new();
    scratch.put("work/a", "kept");
    for args in ["%10001s x", "%-.10001f 1", "'%s%*s' a 1 b c -10001 d", "-v x -- '%%%020000d' 1", "%f 1e10001"] {
        scratch.sh(&format!("printf {args} 2>/dev/null > a; true"), "work").fails("limit_exceeded");
    }
    assert_eq!(scratch.work_file("a").unwrap(), "kept");
    let ran = scratch.sh("printf '%10000s%%20000s%*d%s' x 5 20000 %20000s | wc -c", "");
    assert_eq!((&*ran.ok(), &*ran.stderr), ("10019\n", ""));
}

#[test]
fn a_closed_pipe_hides_neither_the_status_nor_a_warning() {
    let scratch = Scratch::new();
    for (option, warns) in [("--read-only", true), ("--dry-run", true), ("--json", false)] {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
        ours.shutdown(std::net::Shutdown::Both).unwrap();
        let mut command = scratch.command(&["sh", "-c", "cat /nowhere/x; echo said; exit 3", option]);
        let output = command.stdout(std::os::fd::OwnedFd::from(theirs)).output().unwrap();
        let has_warned = String::from_utf8_lossy(&output.stderr).contains("warning: denied");
        assert_eq!((output.status.code(), has_warned), (Some(3), warns), "{option}");
    }
}
