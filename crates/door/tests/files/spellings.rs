//! One identity for a file on a volume that ignores case and Unicode form.

use std::fs;
use std::os::unix::fs::MetadataExt;

use proptest::prelude::*;
use soulfs_contract::Volume;
use soulfs_contract::backends::{check_seeded, fails, tree};
use soulfs_door::vfs::{Access, Memory, VfsRef};
use soulfs_door::{ErrorCode, Host, Result};

use crate::support::Scratch;

const NFC: &str = "caf\u{e9}";
const NFD: &str = "cafe\u{301}";

/// Each entry below `/m`, as `PATH=TEXT` or `PATH/`.
fn shown(fs: &Access) -> String {
    let line = |(path, bytes): (String, Option<Vec<u8>>)| match bytes {
        Some(bytes) => format!("{}={}", &path[3..], String::from_utf8_lossy(&bytes)),
        None => format!("{}/", &path[3..]),
    };
    tree(fs, "/m").into_iter().map(line).collect::<Vec<_>>().join(" ")
}

/// Does `work` directly, and again in a view that is then applied. Both must leave `expected`.
#[track_caller]
fn check(volume: &Volume, files: &[&str], work: impl Fn(&Access) -> Result<()>, expected: &str) {
    for is_staged in [false, true] {
        let scratch = Scratch::on(volume);
        files.iter().for_each(|path| scratch.put(&format!("m/{path}"), path));
        let vfs = scratch.mounting(&["m"]).build().unwrap();
        if is_staged {
            let view = vfs.staged();
            work(&view.vfs().acquire("test")).unwrap();
            assert_eq!(shown(&view.vfs().acquire("look")), expected, "in the view");
            view.apply("test").unwrap();
        } else {
            work(&vfs.acquire("test")).unwrap();
        }
        assert_eq!(shown(&vfs.acquire("look")), expected, "staged: {is_staged}");
    }
}

#[test]
#[ignore = "needs the test volume"]
fn a_change_of_spelling_renames_and_never_deletes() {
    let volume = &Volume::mount();
    check(volume, &["Notes"], |fs| fs.rename("/m/Notes", "/m/notes"), "notes=Notes");
    check(volume, &["Notes"], |fs| fs.rename_new("/m/NOTES", "/m/notes"), "notes=Notes");
    check(volume, &["Notes"], |fs| fs.rename("/m/Notes", "/m/t").and(fs.rename("/m/t", "/m/notes")), "notes=Notes");
    check(volume, &["A"], |fs| fs.rename("/m/A", "/m/a").and(fs.rename("/m/a", "/m/A")), "A=A");
    check(volume, &["D/E/x"], |fs| fs.rename("/m/D", "/m/d"), "d/ d/E/ d/E/x=D/E/x");
    check(volume, &["D/x"], |fs| fs.rename("/m/D", "/m/t").and(fs.rename("/m/t", "/m/d")), "d/ d/x=D/x");
    check(volume, &["A"], |fs| fs.remove("/m/a", false).and(fs.write("/m/a", b"new").map(drop)), "a=new");
    check(volume, &["A"], |fs| fs.remove("/m/A", false).and(fs.write("/m/a/x", b"new").map(drop)), "a/ a/x=new");
    let renormalise = |fs: &Access| fs.rename(&format!("/m/{NFD}"), &format!("/m/{NFC}"));
    check(volume, &[NFD], renormalise, &format!("{NFC}={NFD}"));
}

#[test]
#[ignore = "needs the test volume"]
fn a_staged_change_of_spelling_keeps_the_very_file_and_yields_to_an_edit() {
    let volume = Volume::mount();
    let scratch = Scratch::on(&volume);
    scratch.put("m/Notes", "old");
    let vfs = scratch.mounting(&["m"]).build().unwrap();
    let inode = || fs::metadata(scratch.at("m/notes")).unwrap().ino();
    let (before, views) = (inode(), [vfs.staged(), vfs.staged()]);
    let [first, second] = views;

    first.vfs().acquire("test").rename("/m/Notes", "/m/notes").unwrap();
    first.apply("test").unwrap();
    assert_eq!(inode(), before);

    second.vfs().acquire("test").rename("/m/notes", "/m/NOTES").unwrap();
    scratch.put("m/notes", "edited");
    fails(second.apply("test"), ErrorCode::StaleWrite);
    assert_eq!(shown(&vfs.acquire("look")), "notes=edited");
}

#[test]
#[ignore = "needs the test volume"]
fn every_spelling_reaches_one_file() {
    let volume = &Volume::mount();
    let append_to =
        |paths: [String; 2]| move |fs: &Access| paths.iter().try_for_each(|it| fs.append(it, b"+").map(drop));
    check(volume, &[], append_to(["/m/log".into(), "/m/LOG".into()]), "log=++");
    check(volume, &["Log"], append_to(["/m/log".into(), "/m/LOG".into()]), "Log=Log++");
    check(volume, &[], append_to(["/m/New/a".into(), "/m/new/A".into()]), "New/ New/a=++");
    check(volume, &[], append_to([format!("/m/{NFD}"), format!("/m/{}", NFC.to_uppercase())]), &format!("{NFD}=++"));
    let resolve_both = |fs: &Access| {
        fs.write("/m/d/New", b"")?;
        assert_eq!([fs.resolve("/m/d/NEW")?, fs.resolve("/m/d/X")?], ["/m/D/New", "/m/D/x"]);
        Ok(())
    };
    check(volume, &["D/x"], resolve_both, "D/ D/New= D/x=D/x");
}

#[test]
#[ignore = "needs the test volume"]
fn claims_meet_under_any_spelling_even_on_an_empty_volume() {
    let volume = Volume::mount();
    let vfs = VfsRef::builder().mount("/m", Host::rooted(volume.path()).unwrap()).build().unwrap();
    let (first, second) = (vfs.acquire("first"), vfs.acquire("second"));
    assert!(!first.exists("/m/New").unwrap());
    fails(second.write("/m/NEW", b""), ErrorCode::ClaimConflict);
    assert!(first.glob("/m/Out/*.Txt").unwrap().entries.is_empty());
    fails(second.write("/m/out/a.Txt", b""), ErrorCode::ClaimConflict);
    second.write("/m/other", b"").unwrap();
}

#[test]
#[ignore = "needs the test volume"]
fn two_names_that_would_become_one_are_not_moved_onto_the_volume() {
    let volume = Volume::mount();
    let scratch = Scratch::on(&volume);
    let vfs = scratch.mounting(&["m"]).mount("/exact", Memory::new()).build().unwrap();
    let view = vfs.staged();
    for fs in [view.vfs().acquire("test"), vfs.acquire("test")] {
        fs.write("/exact/d/a", b"lower").and(fs.write("/exact/d/A", b"upper")).unwrap();
        fails(fs.rename("/exact/d", "/m/d"), ErrorCode::AlreadyExists);
        assert_eq!((shown(&fs), tree(&fs, "/exact/d").len()), (String::new(), 2));
    }
}

#[test]
#[ignore = "needs the test volume"]
fn a_view_with_a_name_that_the_volume_refuses_applies_nothing() {
    let volume = Volume::mount();
    let scratch = Scratch::on(&volume);
    let vfs = scratch.mounting(&["m"]).build().unwrap();
    let view = vfs.staged();
    for name in [NFC, &format!("new/z{}", Volume::REFUSED)] {
        view.vfs().acquire("test").write(&format!("/m/{name}"), b"text").unwrap();
    }
    fails(view.apply("test"), ErrorCode::InvalidPath);
    assert_eq!(shown(&vfs.acquire("look")), "");
}

#[test]
fn a_volume_that_tells_spellings_apart_keeps_them_apart() {
    let scratch = Scratch::new();
    scratch.put("m/Notes", "first");
    let vfs = scratch.mounting(&["m"]).build().unwrap();
    let view = vfs.staged();
    let (first, second) = (view.vfs().acquire("first"), view.vfs().acquire("second"));
    first.write("/m/notes", b"second").and(second.write("/m/NOTES", b"third")).unwrap();
    view.apply("test").unwrap();
    assert_eq!(shown(&vfs.acquire("look")), "NOTES=third Notes=first notes=second");
}

#[derive(Clone, Debug)]
enum Step {
    Append(String),
    Remove(String),
    MakeFolder(String),
    Rename(String, String),
    Copy(String, String),
}

impl Step {
    fn any() -> impl Strategy<Value = Self> {
        let name = prop::sample::select(vec!["a", "A", "b", "B", "\u{e9}", "E\u{301}"]);
        let path = prop::collection::vec(name, 1..3).prop_map(|names| format!("/m/{}", names.join("/")));
        prop_oneof![
            2 => path.clone().prop_map(Self::Append),
            1 => path.clone().prop_map(Self::Remove),
            1 => path.clone().prop_map(Self::MakeFolder),
            5 => (path.clone(), path.clone()).prop_map(|(from, to)| Self::Rename(from, to)),
            1 => (path.clone(), path).prop_map(|(from, to)| Self::Copy(from, to)),
        ]
    }

    fn succeeds(&self, fs: &Access, number: usize) -> bool {
        match self {
            Self::Append(path) => fs.append(path, format!("+{number}").as_bytes()).is_ok(),
            Self::Remove(path) => fs.remove(path, true).is_ok(),
            Self::MakeFolder(path) => fs.mkdir(path, true).is_ok(),
            Self::Rename(from, to) => fs.rename(from, to).is_ok(),
            Self::Copy(from, to) => fs.copy(from, to).is_ok(),
        }
    }
}

#[test]
#[ignore = "needs the test volume"]
fn random_steps_in_a_view_end_as_they_do_on_the_volume_itself() {
    let volume = Volume::mount();
    check_seeded(200, prop::collection::vec(Step::any(), 1..12), |steps| {
        let scratches = [Scratch::on(&volume), Scratch::on(&volume)];
        let [direct, base] = scratches.each_ref().map(|scratch| {
            let files = [("m/A", "1"), ("m/b/a", "2"), ("m/b/B", "3")];
            files.into_iter().for_each(|(path, text)| scratch.put(path, text));
            scratch.mounting(&["m"]).build().unwrap()
        });
        let view = base.staged();
        let (direct, staged) = (direct.acquire("test"), view.vfs().acquire("test"));
        for (number, step) in steps.iter().enumerate() {
            assert_eq!(step.succeeds(&staged, number), step.succeeds(&direct, number), "{step:?}");
        }
        assert_eq!(shown(&staged), shown(&direct), "in the view");
        view.apply("test").unwrap();
        assert_eq!(shown(&base.acquire("look")), shown(&direct));
    });
}
