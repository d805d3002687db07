//! A mounted folder under another of its paths, syncs that a volume refuses, and access lists.

use std::path::Path;
use std::process::Command;

use rustix::io::Errno;
use soulfs_contract::Volume;
use soulfs_contract::backends::fails;
use soulfs_door::vfs::{Memory, VfsRef};
use soulfs_door::{DoorOptions, ErrorCode, Host, MountSpec, Namespace, NamespaceOptions};

use crate::support::Scratch;

/// The product's namespace over these folders of `scratch`. One that ends in `:ro` is read-only.
fn namespace(scratch: &Scratch, folders: &[&str]) -> Namespace {
    let spec = |it: &&str| MountSpec::new(scratch.at(it.trim_end_matches(":ro")).into(), it.ends_with(":ro"));
    let mut options = NamespaceOptions::default();
    options.folders = folders.iter().map(spec).collect();
    Namespace::open(scratch.at("home").as_ref(), &DoorOptions::default(), &options).unwrap()
}

#[test]
fn a_path_through_scratch_space_lands_in_the_mount_that_it_leads_to() {
    let scratch = Scratch::new();
    scratch.put("private/tmp/p/sub/old", "old");
    scratch.link("private/tmp", "tmp");
    scratch.link("p/sub", "private/tmp/link");
    let folder = scratch.at("private/tmp/p");
    let vfs = VfsRef::builder().mount(&folder, Host::rooted(&folder).unwrap()).build().unwrap();
    let view = vfs.staged().with_scratch(&scratch.at("tmp"), Memory::new()).unwrap();
    let fs = view.vfs().acquire("test");

    for path in ["tmp/p/new/x", "tmp/link/y", "tmp/elsewhere"] {
        fs.write(&scratch.at(path), b"new").unwrap();
    }
    assert_eq!(fs.resolve(&scratch.at("tmp/p/new/x")).unwrap(), scratch.at("private/tmp/p/new/x"));
    // The link itself is in no mount.
    fails(fs.remove(&scratch.at("tmp/link"), true), ErrorCode::NotFound);
    view.apply("test").unwrap();

    let texts = ["tmp/p/new/x", "tmp/p/sub/y", "tmp/p/sub/old"].map(|path| scratch.text(path));
    assert_eq!(texts, ["new", "new", "old"]);
    assert!(!Path::new(&scratch.at("tmp/elsewhere")).exists());
    assert_eq!(vfs.acquire("test").read(&scratch.at("tmp/p/sub/old")).unwrap(), b"old");
}

#[test]
#[ignore = "needs the test volume"]
fn a_mount_is_one_mount_in_any_spelling() {
    let volume = Volume::mount();
    let scratch = Scratch::on(&volume);
    scratch.put("Proj/ref/r", "kept");
    for folders in [["Proj", "Proj/ref:ro"], ["proj", "PROJ/Ref:ro"]] {
        let fs = namespace(&scratch, &folders).acquire("test").unwrap();
        for path in ["Proj/Ref/r", "PROJ/ref/R", "proj/REF/new"] {
            fails(fs.write(&scratch.at(path), b"changed"), ErrorCode::ReadOnly);
        }
        fails(fs.remove(&scratch.at("proj/REF"), true), ErrorCode::ReadOnly);
        assert_eq!(fs.resolve(&scratch.at("pROJ/REF/R")).unwrap(), scratch.at("Proj/ref/r"));
        fs.write(&scratch.at("pROJ/x"), b"written").unwrap();
    }
    assert_eq!([scratch.text("Proj/ref/r"), scratch.text("Proj/x")], ["kept", "written"]);
}

/// A folder that is mounted a second time, for as long as this lives.
struct Bound(String);

impl Bound {
    fn new(folder: &str, place: String) -> Self {
        std::fs::create_dir_all(&place).unwrap();
        assert!(Command::new("mount").args(["--bind", folder, &place]).status().unwrap().success());
        Self(place)
    }
}

impl Drop for Bound {
    fn drop(&mut self) {
        let _ = Command::new("umount").args(["--lazy", &self.0]).status();
    }
}

#[test]
#[ignore = "needs root and mounts"]
fn a_second_path_that_is_no_link_reaches_the_same_mount() {
    let scratch = Scratch::new();
    scratch.put("all/users/ref/r", "kept");
    let _bound = Bound::new(&scratch.at("all/users"), scratch.at("all/data/users"));
    let layouts =
        [["all/users", "all/users/ref:ro"], ["all/users", "all/data/users/ref:ro"], ["all", "all/users/ref:ro"]];
    for folders in layouts {
        let fs = namespace(&scratch, &folders).acquire("test").unwrap();
        for path in ["all/users/ref/r", "all/data/users/ref/r"] {
            fails(fs.write(&scratch.at(path), b"changed"), ErrorCode::ReadOnly);
        }
        fs.append(&scratch.at("all/data/users/log"), b"+").unwrap();
    }
    assert_eq!([scratch.text("all/users/ref/r"), scratch.text("all/users/log")], ["kept", "+++"]);
}

#[test]
#[ignore = "needs the test volume"]
fn a_volume_without_sync_takes_changes_and_a_failed_sync_says_that_the_change_was_made() {
    let mut volume = Volume::mount();
    let scratch = Scratch::on(&volume);
    let fs = scratch.access();
    for lacking in [Errno::NOTSUP, Errno::INVAL, Errno::NOTTY].map(Errno::raw_os_error) {
        volume.fail_syncs(lacking, lacking);
        fs.write("/m/d/a", b"text").unwrap();
        fs.rename("/m/d/a", "/m/a").and(fs.remove("/m/d", false)).unwrap();
    }

    volume.fail_syncs(Errno::IO.raw_os_error(), 0);
    fails(fs.write("/m/a", b"other"), ErrorCode::IoError);
    volume.fail_syncs(0, Errno::IO.raw_os_error());
    fails(fs.rename("/m/a", "/m/b"), ErrorCode::OutcomeUnknown);
    assert_eq!(scratch.text("m/b"), "text");
    fails(fs.remove("/m/b", false), ErrorCode::OutcomeUnknown);
    fails(fs.mkdir("/m/d", false), ErrorCode::OutcomeUnknown);
    assert_eq!([fs.exists("/m/b").unwrap(), fs.exists("/m/d").unwrap()], [false, true]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_edit_keeps_the_access_list_and_gains_none_from_its_folder() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};

    /// A list in the kernel's form, which lets the user `reader` read.
    fn list(reader: u32) -> Vec<u8> {
        let (owner, user, group, mask, others, nobody) = (1_u16, 2, 4, 0x10, 0x20, u32::MAX);
        let entries =
            [(owner, 6_u16, nobody), (user, 4, reader), (group, 0, nobody), (mask, 4, nobody), (others, 0, nobody)];
        let mut bytes = 2_u32.to_le_bytes().to_vec();
        for (tag, rights, id) in entries {
            bytes.extend([&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
        }
        bytes
    }
    let scratch = Scratch::new();
    scratch.put("m/listed", "old");
    scratch.put("m/plain", "old");
    setxattr(scratch.at("m/listed"), "system.posix_acl_access", &list(1234), XattrFlags::empty()).unwrap();
    setxattr(scratch.at("m"), "system.posix_acl_default", &list(4321), XattrFlags::empty()).unwrap();
    let list_after_edit = |name: &str| {
        scratch.access().write(&format!("/m/{name}"), b"new").unwrap();
        let mut bytes = [0; 256];
        let length = getxattr(scratch.at(&format!("m/{name}")), "system.posix_acl_access", &mut bytes[..]);
        length.map(|length| bytes[..length].to_vec())
    };
    assert_eq!(list_after_edit("listed"), Ok(list(1234)));
    assert_eq!(list_after_edit("plain"), Err(Errno::NODATA));
}
