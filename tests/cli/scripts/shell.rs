//! The shell across mounts, and where it differs from bash on purpose. `tests/shell` compares the rest with bash.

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
fn a_script_that_fails_applies_nothing_and_says_so() {
    let scratch = Scratch::with_ada();
    scratch.put("work/a", "old\n");
    let source = "echo new > a; chmod +x a; echo > soul://ada/n.md; mkdir d; echo oh >&2; exit 7";
    let ran = scratch.sh(source, "work --soul ada");
    let said = "oh\nwarning: the script ended with status 7, so none of its changes was applied\n";
    assert_eq!((ran.status, &*ran.stderr), (Some(7), said));
    assert_eq!(
        scratch.sh("ls; cat a; test -x a || test -e /soul/ada/n.md || echo no", "work --soul ada").ok(),
        "a\nold\nno\n"
    );
    assert_eq!(scratch.sh(source, "work --soul ada --dry-run").text(), "");
    assert!(scratch.sh(source, "work --soul ada --json").text().contains(r#""changes":[]"#));
}

#[test]
fn a_script_gets_its_input_and_may_have_been_saved_on_windows() {
    let scratch = Scratch::new();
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
    assert_eq!(scratch.sh("sed -i --follow-symlinks s/old/new/ link && find . -type l", "work").ok(), "./link\n");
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
        scratch.sh(source, "work").ok();
        assert_eq!(fs::read(&file).unwrap(), b"gr\xfc\xdfe new\n", "{source}");
    }
}

#[test]
fn a_new_mode_or_time_is_a_change_like_any_other() {
    let scratch = Scratch::with_ada();
    let file = scratch.put("work/a", "");
    let mode = || fs::metadata(&file).unwrap().permissions().mode() & 0o777;
    let before = mode();
    assert!(scratch.sh("chmod 700 a", "work --dry-run").ok().starts_with("New mode or time: "));
    scratch.sh("chmod 700 a", "work:ro").fails("read_only");
    scratch.put("home/policy.toml", "[write]\nask = ['**/a']");
    scratch.sh("chmod 700 a", "work").fails("approval_needed");
    scratch.sh("touch a", "work").fails("approval_needed");
    assert_eq!(mode(), before);
    scratch.put("home/policy.toml", "");
    let retouched = &scratch.sh("chmod 700 a", "work --json").json()["retouched"];
    assert_eq!((retouched[0].as_str(), mode()), (file.to_str(), 0o700));
    // A note has neither.
    assert_ne!(scratch.sh("chmod 600 Ada.md", "--soul ada").status, Some(0));
    scratch.sh("cp -p a soul://ada/a.md; touch soul://ada/a.md", "work --soul ada").ok();
}

#[test]
fn an_empty_operand_never_stands_for_a_mount() {
    let scratch = Scratch::new();
    scratch.put("work/d/a", "kept");
    for source in [r#"rm -rf "$UNSET""#, r#"rm -rf "$UNSET"/"#, r#"rm -rf "$UNSET"/*"#, "rm -rf .", r#"mv d "$UNSET""#]
    {
        scratch.sh(source, "work");
        assert_eq!(scratch.work_file("d/a").as_deref(), Some("kept"), "{source}");
    }
}

#[test]
fn a_file_is_not_destroyed_while_what_was_made_of_it_lies_only_in_scratch_space() {
    let scratch = Scratch::new();
    scratch.put("work/d/a", "b\na\n");
    for source in [
        "tar czf /tmp/d.tgz d && rm -r d",
        "gzip -c d/a > /tmp/a.gz; rm d/a",
        "grep a d/a >> /tmp/moved; sed -i /a/d d/a",
        "cp d/a /tmp/a; truncate -s 1 d/a",
        "split -l1 d/a /tmp/p; mv /tmp/paa d/a",
        "mv d/a /tmp/a; head -1 /tmp/a > first",
        "sort d/a > /tmp/sorted; : > d/a",
        "x=$(cat d/a); echo \"$x!\" > /tmp/x; rm d/a",
        "base64 d/a | rev > /tmp/x; mv /tmp/x /tmp/y; echo gone > d/a",
    ] {
        assert!(scratch.sh(source, "work").fails("unsupported").contains("scratch space"), "{source}");
        assert_eq!(scratch.work_file("d/a").unwrap(), "b\na\n", "{source}");
    }
    for source in [
        "sort d/a > /tmp/sorted; cp /tmp/sorted d/a",
        "cp d/a /tmp/before; sed -i s/a/c/ d/a",
        "grep -v a d/a > /tmp/rest; sort /tmp/rest | nl > d/a",
        "tar cf /tmp/d.tar d; cp /tmp/d.tar .; rm -r d",
        "wc -l d/a > /tmp/count; find d -type f > /tmp/list; rm d/a",
    ] {
        scratch.sh(source, "work --dry-run").ok();
    }
}

#[test]
fn a_write_beside_a_project_is_refused_also_below_tmp() {
    let scratch = Scratch::new();
    scratch.put("work/a", "kept");
    for source in ["cp a ../a", "echo x > ../new", "mkdir ../d"] {
        scratch.sh(source, "work").fails("denied");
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
    scratch.sh("mv d/link b 2>/dev/null", "work").fails("unsupported");
    let ran = scratch.sh("rmdir d 2>/dev/null; rm -rf none d/a/none d/a", "work");
    assert_eq!((&*ran.ok(), &*ran.stderr, scratch.work_file("d/a")), ("", "", None));
}

#[test]
fn braces_expand_whole_or_end_the_run() {
    let scratch = Scratch::new();
    assert_eq!(scratch.sh("echo {1..1000}{1..100} | wc -w", "").ok(), "100000\n");
    for source in
        ["echo {0..100000}", "echo {1..999}{1..999}", "eval 'x=({0..100000})'", "sh -c 'bash -c \"echo {0..100000}\"'"]
    {
        scratch.sh(&format!("{source} 2>/dev/null; echo > f"), "work").fails("limit_exceeded");
    }
    assert_eq!(scratch.work_file("f"), None);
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
