//! Copying a folder in and out, byte for byte.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use soulfs_door::{Door, DoorOptions, ImportOptions, ImportSource, Request};

use crate::fixtures::{Files, STORES, column, files_below, sections};
use crate::support::{BINARY, Ran, Scratch};

const KOREAN_NFD: &str = "\u{1112}\u{1161}\u{11ab}/\u{1100}\u{1173}\u{11af}.md";

/// The file, the note that it becomes, and its bytes.
const AWKWARD: [(&str, &str, &[u8]); 12] = [
    ("bom.md", "bom.md", b"\xef\xbb\xbf---\r\ntitle: Kite\r\n---\r\nx\r\n"),
    ("utf16.md", "utf16.md", b"\xff\xfeh\0\xe9\0\r\0\n\0"),
    ("latin1.md", "latin1.md", b"Gr\xfc\xdfe\n"),
    ("broken.md", "broken.md", b"---\ntitle: Soup: part two\n---\nx\n"),
    ("rule.md", "rule.md", b"---\njust a rule above\n"),
    ("empty.md", "empty.md", b""),
    ("tea time.md", "tea time.md", b"1\n"),
    ("tea-time.md", "tea-time.md", b"2"),
    ("100% [a]#?.md", "100% [a]#?.md", b"odd\r"),
    ("LOUD.MD", "LOUD.md", b"loud\n"),
    ("long.markdown", "long.md", b"long\n"),
    (KOREAN_NFD, "한/글.md", "한글\n".as_bytes()),
];

#[test]
fn awkward_notes_come_out_as_they_went_in_and_the_rest_is_reported() {
    for store in STORES {
        let scratch = Scratch::with_soul(store, &[]);
        let mut expected = Files::from([("inside.md".to_owned(), b"2".to_vec())]);
        for (file, note, bytes) in AWKWARD {
            scratch.put(&format!("src/{file}"), bytes);
            expected.insert(note.to_owned(), bytes.to_vec());
        }
        for file in ["src/.obsidian/a.md", "src/img/a.png", "private.md"] {
            scratch.put(file, "not a note");
        }
        let links = [("tea-time.md", "inside.md"), ("../private.md", "leaves.md"), ("no", "dead.md"), (".", "loop")];
        links.iter().for_each(|(target, link)| symlink(target, scratch.path("src").join(link)).unwrap());
        let source = files_below(&scratch.path("src"));

        let report = scratch.line("import src box --json").json();
        assert_eq!(column(&report["skipped"], "path"), [".obsidian", "dead.md", "leaves.md", "loop", "img/a.png"]);
        assert_eq!(column(&report["renamed"], "path"), ["LOUD.MD", "long.markdown", KOREAN_NFD]);
        assert_eq!(column(&report["flawed"], "path"), ["broken.md", "latin1.md"]);
        assert_eq!(scratch.exported("box"), expected);
        assert_eq!(files_below(&scratch.path("src")), source);

        assert_eq!(scratch.line("read soul://box/latin1.md").stdout, expected["latin1.md"]);
        assert_eq!(scratch.line("read soul://box/latin1.md --json").json()["base64"], "R3L832UK");
        scratch.line("read soul://box/latin1.md --lines 1:1").fails("not_text");
        assert_eq!(scratch.line("read soul://box/utf16.md --numbered").ok(), "1| hé\n");
        let again = scratch.line("import src box");
        assert_eq!(
            again.ok(),
            "Imported 0 notes into box; 13 unchanged; 5 skipped; 1 hidden or ignored note left out.\n"
        );
        assert!(again.stderr.contains("skipped leaves.md: a link that leaves the folder\n"), "{}", again.stderr);
    }
}

#[test]
fn many_skips_for_one_reason_do_not_bury_the_others() {
    let scratch = Scratch::with_source(&[("~z.md", "")]);
    for number in 0..25 {
        scratch.put(&format!("src/{number}/.DS_Store"), "");
    }
    let told = scratch.line("import src box").stderr;
    assert_eq!(told.matches(".DS_Store: hidden\n").count(), 20);
    assert!(told.contains("skipped ~z.md: ") && told.ends_with("5 more, which --json lists: hidden\n"), "{told}");
}

#[test]
#[ignore = "needs setpriv if run as root"]
fn missing_permissions_stop_an_import_before_it_starts() {
    let scratch = Scratch::with_source(&[("a.md", ""), ("z.md", "")]);
    let chmod = |path, mode| fs::set_permissions(scratch.path(path), fs::Permissions::from_mode(mode)).unwrap();
    let init = || {
        let mut command = scratch.program(BINARY);
        if rustix::process::geteuid().is_root() {
            command = scratch.program("setpriv");
            command.args(["--bounding-set=-all", "--inh-caps=-all", BINARY]);
        }
        command.args(["--home", "home", "init", "ada", "--from", "src", "--store", "folder"]);
        Ran::of(command, b"")
    };
    chmod("src/z.md", 0o000);
    assert!(init().fails("io_error").contains("z.md"));
    assert!(!scratch.home().exists());

    chmod("src/z.md", 0o600);
    scratch.line("init kit --store folder").ok();
    chmod("home", 0o500);
    init().fails("read_only");
    chmod("home", 0o700);
    assert_eq!(scratch.line("vaults").ok(), "kit\nshared\n");
}

#[test]
fn a_start_that_fails_leaves_no_home() {
    let sources: [(&[_], _, _); 3] = [
        (&[("a.md", ""), ("a.markdown", "")], "invalid_note_id", "a.markdown and a.md"),
        (&[("A.markdown", ""), ("a.md/b.md", "")], "invalid_note_id", "A.markdown and a.md/b.md"),
        (&[("Ada.md", "---\nload: [a\n---\n")], "invalid_identity", "line 3"),
    ];
    for (files, code, said) in sources {
        let scratch = Scratch::with_source(files);
        for command in ["init ada --from src", "import src ada"] {
            assert!(scratch.line(command).fails(code).contains(said));
        }
        scratch.line("init shared").fails("invalid_identity");
        scratch.line("init ada --from nowhere").fails("not_found");
        assert!(!scratch.home().exists());
    }
}

#[test]
fn a_name_that_collides_with_a_stored_one_stops_the_whole_import() {
    for store in STORES {
        let scratch = Scratch::with_soul(store, &[("Work/plan.md", "one\n")]);
        let before = scratch.exported("ada");
        scratch.put("other/a.md", "fine");
        scratch.put("other/work/b.md", "two\n");
        assert!(scratch.line("import other ada --force").fails("invalid_note_id").contains("Work/plan.md"));
        assert!(scratch.line("write soul://ada/Work/Plan.md").fails("invalid_note_id").contains("Work/plan.md"));
        assert_eq!(scratch.exported("ada"), before);
    }
}

#[test]
fn a_repeat_brings_in_only_what_changed_in_the_source() {
    let names = ["both.md", "deleted.md", "gone.md", "source.md", "vault.md"];
    for store in STORES {
        let scratch = Scratch::with_soul(store, &names.map(|name| (name, "1")));
        let texts = || {
            let notes = scratch.exported("ada");
            names.map(|name| notes.get(name).map_or("-", |it| str::from_utf8(it).unwrap())).join(" ")
        };
        for name in ["both.md", "source.md"] {
            scratch.put(&format!("src/{name}"), "2");
        }
        fs::remove_file(scratch.path("src/gone.md")).unwrap();
        for id in ["soul://ada/both.md", "soul://ada/vault.md"] {
            scratch.feed(&["write", id, "--force"], "mine").ok();
        }
        scratch.line("rm soul://ada/deleted.md").ok();

        let report = scratch.line("import src ada --json").json();
        assert_eq!(column(&report["changes"], "id"), ["soul://ada/source.md"]);
        assert_eq!(column(&report["kept"], "path"), ["both.md", "deleted.md", "vault.md"]);
        assert_eq!(report["gone"], json!(["soul://ada/gone.md"]));
        assert_eq!(texts(), "mine - 1 2 mine");
        scratch.line("init ada --from src").ok();
        assert_eq!(texts(), "mine - 1 2 mine");
        scratch.line("import src ada --force").ok();
        assert_eq!(texts(), "2 1 1 2 1");
    }
}

#[test]
fn a_vault_that_was_removed_is_imported_afresh() {
    let scratch = Scratch::with_soul("folder", &[("a.md", "1")]);
    fs::remove_dir_all(scratch.path("home/store/ada")).unwrap();
    assert_eq!(scratch.line("import src ada").ok(), "Imported 1 note into ada.\n");
}

#[test]
fn attachments_lie_beside_the_notes_and_are_no_notes() {
    for (store, notes) in [("delta", "home/store/notes/box"), ("folder", "home/store/box")] {
        let scratch = Scratch::with_soul(store, &[("a.md", "![](img/a.png)"), ("img/a.png", "old")]);
        assert_eq!(
            scratch.line("import src box --attachments").ok(),
            "Imported 1 note into box; 1 attachment copied.\n"
        );
        assert_eq!(files_below(&scratch.path(notes)), files_below(&scratch.path("src")));
        assert_eq!(scratch.line("ls soul://box").ok(), "soul://box/a.md\n");
        scratch.put("src/img/a.png", "new");
        assert_eq!(column(&scratch.line("import src box --attachments --json").json()["kept"], "path"), ["img/a.png"]);
        scratch.line("import src box --attachments --force").ok();
        assert_eq!(fs::read(scratch.path(notes).join("img/a.png")).unwrap(), b"new");
    }
}

#[test]
fn a_large_import_is_split_and_tells_its_progress_on_stderr() {
    let scratch = Scratch::new();
    for number in 0..2600 {
        scratch.put(&format!("src/{}/{number}.md", number % 7), number.to_string());
    }
    let ran = scratch.line("import src box --json");
    let batches = ran.json()["seq"].as_u64().unwrap() as usize;
    let is_progress = |line: &str| line.starts_with("importing: ") && line.ends_with("/2600 notes");
    assert!(batches > 1 && (1..batches).contains(&ran.stderr.lines().count()), "{batches} {}", ran.stderr);
    assert!(ran.stderr.lines().all(is_progress), "{}", ran.stderr);
    assert_eq!(scratch.exported("box"), files_below(&scratch.path("src")));
}

#[test]
fn other_agents_folders_give_an_identity_with_no_editing() {
    let layouts = [
        (
            "AGENTS.md HEARTBEAT.md IDENTITY.md MEMORY.md SOUL.md TOOLS.md USER.md memory/2031-04-09.md",
            "SOUL.md IDENTITY.md USER.md AGENTS.md TOOLS.md MEMORY.md",
        ),
        ("MEMORY.md feedback_tests.md user_role.md", "MEMORY.md"),
        (
            "system/persona.md system/human/prefs.md reference/api.md",
            "system/human/prefs.md system/persona.md MEMORY.md",
        ),
        ("Claude.md memory.md", "Claude.md memory.md"),
    ];
    for (files, loaded) in layouts {
        let texts: Vec<_> = files.split(' ').map(|file| format!("---\nname: a: b\n---\n{file}\n")).collect();
        let files: Vec<_> = files.split(' ').zip(texts.iter().map(String::as_str)).collect();
        let scratch = Scratch::with_soul("delta", &files);
        let bundle = scratch.line("bundle").ok();
        let own: Vec<_> = sections(&bundle).iter().map(|id| id.trim_start_matches("ada/")).collect();
        assert_eq!(own.join(" "), format!("shared/instructions.md Ada.md {loaded}"));
        let saved = scratch.line("remember Kelp --global --json").json();
        assert_eq!(saved["id"], format!("soul://ada/{}", own.last().unwrap()));
    }
}

#[test]
fn a_guest_has_its_own_vault_and_inherits_the_doctrine() {
    for store in STORES {
        let scratch = Scratch::with_soul(store, &[("core/a.md", "")]);
        for name in ["kit", "guest-souls/kit"] {
            assert_eq!(
                scratch.line(&format!("init {name} --guest --from src --json")).json()["soul"],
                "guest-souls/kit"
            );
        }
        assert_eq!(scratch.line("vaults").ok(), "ada\nguest-souls/kit\nshared\n");
        let bundle = scratch.line("bundle --soul guest-souls/kit").ok();
        assert_eq!(
            sections(&bundle)[..3],
            ["shared/instructions.md", "guest-souls/kit/Kit.md", "guest-souls/kit/core/a.md"]
        );
        assert!(scratch.line("card").fails("invalid_config").contains("--soul"));
    }
}

#[test]
fn a_folder_of_vaults_is_used_in_place_but_a_folder_of_notes_is_not() {
    let nfd = format!("ada/core/{KOREAN_NFD}");
    let scratch = Scratch::with_source(&[("ada/Ada.md", "# Ada\n"), (&nfd, "by hand\n")]);
    assert!(scratch.line("init ada --store folder --store-dir src/ada").fails("invalid_config").contains("--from"));
    assert!(scratch.line("init ada --store-dir src").fails("invalid_config").contains("--store folder"));
    scratch.line("init ada --store folder --store-dir src --from src").fails("invalid_path");
    assert!(!scratch.home().exists());

    let mut expected = files_below(&scratch.path("src"));
    scratch.line("init ada --store folder --store-dir src").ok();
    scratch.feed(&["append", "soul://ada/core/한/글.md"], "by soulfs\n").ok();
    for itself in ["src", "home"] {
        scratch.line(&format!("import {itself} ada")).fails("invalid_path");
    }
    scratch.line("init ada --store delta").fails("invalid_config");
    let mut found = files_below(&scratch.path("src"));
    found.remove("shared/instructions.md").unwrap();
    found.retain(|path, _| !path.starts_with('.'));
    expected.insert(nfd, b"by hand\nby soulfs\n".to_vec());
    assert_eq!(found, expected);
}

#[test]
fn an_export_that_cannot_finish_writes_nothing() {
    let scratch = Scratch::with_soul("delta", &[("store/notes/ada/z.md", "z")]);
    scratch.put("edited/MEMORY.md", "mine");
    scratch.put("file/store", "");
    scratch.put("folder/MEMORY.md/a", "");
    fs::create_dir(scratch.path("linked")).unwrap();
    symlink("../home/store", scratch.path("linked/store")).unwrap();
    for (args, code) in [
        ("edited", "already_exists"),
        ("edited/MEMORY.md", "not_a_directory"),
        ("file --force", "not_a_directory"),
        ("folder --force", "is_a_directory"),
        ("home/store/notes/copy", "invalid_path"),
        ("home", "invalid_path"),
        ("linked", "invalid_path"),
    ] {
        scratch.line(&format!("export ada {args}")).fails(code);
        assert!(!scratch.path(args.split(' ').next().unwrap()).join("Ada.md").exists(), "{args}");
    }
    scratch.line("export ada edited --force").ok();
    scratch.line("export ada edited").ok();
    assert_eq!(files_below(&scratch.path("edited")), scratch.exported("ada"));
}

#[test]
fn a_note_from_elsewhere_is_kept_and_not_called_changed() {
    let scratch = Scratch::with_soul("delta", &[("a.md", "1")]);
    scratch.put("other/a.md", "2");
    let kept = json!([{ "path": "a.md", "reason": "the vault has another note by this name" }]);
    assert_eq!(scratch.line("import other ada --json").json()["kept"], kept);
    assert_eq!(scratch.line("read soul://ada/a.md").ok(), "1");
}

#[test]
fn an_import_that_stops_halfway_says_what_it_wrote() {
    let scratch = Scratch::with_soul("folder", &[("a.md", "1"), ("b.md", "2")]);
    let door = Door::open(&scratch.home(), &DoorOptions::default()).unwrap();
    let source = ImportSource::scan(&scratch.path("src"), &"box".parse().unwrap(), &scratch.home()).unwrap();
    fs::remove_file(scratch.path("src/b.md")).unwrap();
    let error = door.import(&Request::new("kim").unwrap(), &source, &ImportOptions::default(), &mut |_, _| {});
    assert!(error.unwrap_err().message().starts_with("the import stopped after 1 of 2 notes"));
    scratch.put("src/b.md", "2");
    assert_eq!(scratch.line("import src box").ok(), "Imported 1 note into box; 1 unchanged.\n");
}

#[test]
fn an_import_is_undone_by_its_request_id_however_long() {
    let scratch = Scratch::with_source(&[("a.md", "1")]);
    scratch.put("other/b.md", "2");
    let stem = "r".repeat(255);
    scratch.line(&format!("import src box --request-id {stem}1")).ok();
    scratch.line(&format!("import other box --request-id {stem}2")).ok();
    scratch.line(&format!("undo box --request {stem}1")).ok();
    assert_eq!(scratch.line("ls soul://box").ok(), "soul://box/b.md\n");
}

#[test]
fn a_vault_is_not_imported_into_itself() {
    for (store, folder) in [("folder", "home/store/ada"), ("delta", "home/store/notes/ada")] {
        let scratch = Scratch::with_soul(store, &[("inbox/a.md", "a\n")]);
        scratch.put(&format!("{folder}/q.markdown"), "q\n");
        let before = files_below(&scratch.path(folder));
        for line in [format!("init ada --from {folder}"), format!("import {folder}/inbox ada")] {
            assert!(scratch.line(&line).fails("invalid_path").contains("without --from"));
        }
        assert_eq!(files_below(&scratch.path(folder)), before);
    }
}

#[test]
fn an_empty_soul_takes_the_spellings_of_the_folder_that_it_is_given() {
    let memory = ("memory.md", "- mine\n");
    for store in STORES {
        for files in [&[memory][..], &[memory, ("ada.md", "---\nload: [memory.md]\n---\n")]] {
            let at_once = Scratch::with_soul(store, files);
            for line in ["init ada --from src", "import src ada"] {
                let later = Scratch::with_source(files);
                later.line(&format!("init ada --store {store}")).ok();
                for _ in 0..2 {
                    later.line(line).ok();
                    assert_eq!(later.exported("ada"), at_once.exported("ada"));
                }
            }
        }
        let used = Scratch::with_source(&[memory]);
        used.line(&format!("init ada --store {store}")).ok();
        used.feed(&["append", "soul://ada/MEMORY.md"], "- kept\n").ok();
        assert!(used.line("init ada --from src").fails("invalid_note_id").contains("MEMORY.md"));
    }
}
