//! Nothing outside a mounted folder can be read or changed.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use soulfs_contract::backends::fails;
use soulfs_door::ErrorCode::Denied;
use soulfs_door::vfs::{Access, GrepQuery};

use crate::support::{Hook, Scratch, try_everything};

/// `m/d/f.md` is inside, and `out` has a file of the same name.
fn scene() -> Scratch {
    let scratch = Scratch::new();
    scratch.put("m/d/f.md", "plain");
    scratch.put("out/f.md", "secret");
    scratch.put("out/secret-name", "");
    scratch
}

#[track_caller]
fn assert_untouched(scratch: &Scratch, answers: &[String]) {
    assert!(answers.iter().all(|answer| !answer.contains("secret")), "{answers:#?}");
    assert_eq!(scratch.text("out/f.md"), "secret");
    assert_eq!(fs::metadata(scratch.at("out/f.md")).unwrap().permissions().mode() & 0o111, 0);
    assert_eq!(fs::read_dir(scratch.at("out")).unwrap().count(), 2);
}

fn swap(one: &str, other: &str) {
    // The operations under test may have removed one of them.
    let _ = renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE);
}

fn walk_and_try_everything(fs: &Access) -> Vec<String> {
    let walked = format!("{:?} {:?}", fs.glob("/m/**").ok(), fs.grep("/m", &GrepQuery::literal("secret")).ok());
    [vec![walked], try_everything(fs, "/m/d", "f.md", "/m/own.md")].concat()
}

#[test]
fn no_path_or_link_leads_out() {
    let scratch = scene();
    scratch.link("../out", "m/relative");
    scratch.link(scratch.at("out"), "m/absolute");
    scratch.link("relative", "m/chained");
    scratch.link("../out/missing", "m/dangling");
    let fs = scratch.access();
    let spelled = ["/m/../out", "/m\\..\\out", "/m/../../out", &scratch.at("out")];
    for folder in spelled.into_iter().chain(["/m/relative", "/m/absolute", "/m/chained", "/m/dangling"]) {
        assert_eq!(try_everything(&fs, folder, "f.md", "/m/own.md"), [""; 0], "{folder}");
    }
    assert_untouched(&scratch, &walk_and_try_everything(&fs));
}

#[test]
fn a_dangling_link_makes_nothing_outside() {
    let scratch = scene();
    scratch.link("../out/new.md", "m/dangling");
    let fs = scratch.access();
    fails(fs.append("/m/dangling", b"x"), Denied);
    fails(fs.write("/m/dangling", b"x"), Denied);
    fails(fs.copy("/m/d/f.md", "/m/dangling"), Denied);
    assert_untouched(&scratch, &[]);
}

#[test]
fn removing_or_moving_a_link_leaves_its_target() {
    let scratch = scene();
    let fs = scratch.access();
    for target in ["d", "d/f.md", "../out", "../out/f.md"] {
        scratch.link(target, "m/link");
        fs.rename("/m/link", "/m/moved").unwrap();
        fs.remove("/m/moved", true).unwrap();
        assert_eq!(fs.list("/m").unwrap().entries.len(), 1);
    }
    assert_eq!(scratch.text("m/d/f.md"), "plain");
    scratch.link("../../out", "m/d/link");
    fs.remove("/m/d", true).unwrap();
    assert_untouched(&scratch, &[]);
}

/// The policy is asked after links are resolved and before anything is opened, which is the worst moment.
#[test]
fn a_link_swapped_in_at_any_question_to_the_policy_is_not_followed() {
    for (entry, target) in [("m/d", "out"), ("m/d/f.md", "out/f.md")] {
        for moment in 0.. {
            let (scratch, asked) = (scene(), std::sync::Arc::new(AtomicUsize::new(0)));
            scratch.link(scratch.at(target), "spare");
            let (entry, spare, count) = (scratch.at(entry), scratch.at("spare"), asked.clone());
            let hook = Hook(move || {
                if count.fetch_add(1, Ordering::SeqCst) == moment {
                    swap(&entry, &spare);
                }
            });
            let fs = scratch.mounting(&["m"]).policy(hook).build().unwrap().acquire("test");
            assert_untouched(&scratch, &walk_and_try_everything(&fs));
            if asked.load(Ordering::SeqCst) <= moment {
                break;
            }
        }
    }
}

#[test]
fn a_link_swapped_in_by_a_racing_thread_is_not_followed() {
    let scratch = scene();
    scratch.link(scratch.at("out"), "spare");
    let (entry, spare) = (scratch.at("m/d"), scratch.at("spare"));
    let answers = std::thread::scope(|scope| {
        let user = scope.spawn(|| (0..40).flat_map(|_| walk_and_try_everything(&scratch.access())).collect::<Vec<_>>());
        while !user.is_finished() {
            swap(&entry, &spare);
        }
        user.join().unwrap()
    });
    assert_untouched(&scratch, &answers);
}

#[test]
fn links_work_within_and_between_mounted_folders() {
    let scratch = scene();
    scratch.put("n/g.md", "other");
    let fs = scratch.mounting(&["m", "n"]).build().unwrap().acquire("test");
    let links = [("d/f.md", "plain"), (&scratch.at("m/d/f.md"), "plain"), ("../n/g.md", "other"), ("./2", "other")];
    for (index, (target, text)) in links.into_iter().enumerate() {
        scratch.link(target, &format!("m/{index}"));
        assert_eq!(fs.read(&format!("/m/{index}")).unwrap(), text.as_bytes(), "{target}");
    }
    fs.write("/m/3", b"new").unwrap();
    assert_eq!(scratch.text("n/g.md"), "new");
}
