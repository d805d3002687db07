//! A namespace keeps agents from the stores' files and from other souls, even when a mounted folder holds them.

use soulfs_contract::backends::fails;
use soulfs_door::ErrorCode::*;
use soulfs_door::vfs::GrepQuery;
use soulfs_door::{Door, IdentityRequest, MigrateOptions, Namespace, StoreKind};

use crate::support::{Scratch, grep, try_everything};

#[track_caller]
fn assert_fenced(scratch: &Scratch, namespace: &Namespace, door: &Door) {
    let notes = door.store().unwrap().notes_dir.unwrap().join("ada").to_str().unwrap().to_owned();
    let (fs, root) = (namespace.acquire("agent").unwrap(), scratch.at(""));
    fs.symlink(&notes, &scratch.at("way-in")).unwrap();
    let other_case = format!("{root}{}", notes[root.len()..].to_uppercase());
    for folder in [&notes, &other_case, &scratch.at("way-in")] {
        assert_eq!(try_everything(&fs, folder, "plan.md", &scratch.at("own.md")), [""; 0], "{folder}");
    }
    let result = fs.grep(&root, &GrepQuery::literal("secret")).unwrap();
    assert!(result.matches.is_empty() && result.denied > 0, "{result:?}");
    assert_eq!(fs.glob(&scratch.at("**/plan.md")).unwrap().entries, []);
    for above in std::path::Path::new(&notes).ancestors().map(|it| it.to_str().unwrap()).take_while(|it| *it != root) {
        fails(fs.rename(above, &scratch.at("moved")), Denied);
        fails(fs.remove(above, true), Denied);
    }
    fails(fs.write(&scratch.at("user/home/record.toml"), b""), Denied);
    assert_eq!(fs.read("soul://ada/plan.md").unwrap(), b"secret of ada\n");
}

#[test]
fn a_store_is_fenced_in_the_home_or_elsewhere() {
    for (kind, dir) in [(StoreKind::Delta, None), (StoreKind::Folder, Some("far/away"))] {
        let scratch = Scratch::new();
        let door = scratch.home(kind, dir);
        assert_fenced(&scratch, &scratch.namespace(), &door);
    }
}

#[test]
fn a_store_made_while_the_namespace_is_open_is_fenced() {
    let scratch = Scratch::new();
    let (door, namespace) = (scratch.home(StoreKind::Folder, None), scratch.namespace());
    let mut options = MigrateOptions::default();
    options.dir = Some(scratch.at("new/store").into());
    door.migrate("owner", &options).unwrap();
    assert_fenced(&scratch, &namespace, &door);
}

#[test]
fn other_souls_are_not_visible() {
    let scratch = Scratch::new();
    let door = scratch.home(StoreKind::Delta, None);
    let bundle_of = |soul: &str| {
        let mut request = IdentityRequest::default();
        request.soul = Some(soul.parse().unwrap());
        door.card(&request).unwrap();
        format!("{}.md", door.bundle(&request).unwrap().digest)
    };
    let (own, other) = (bundle_of("ada"), bundle_of("kit"));
    let fs = scratch.namespace().acquire("agent").unwrap();
    let bundles = scratch.at("user/home/bundles");
    for (folder, file) in [("soul://kit", "plan.md"), ("/soul/kit", "plan.md"), (&format!("{bundles}/kit"), &other)] {
        assert_eq!(try_everything(&fs, folder, file, &scratch.at("own.md")), [""; 0], "{folder}");
    }
    assert!(fs.glob("/**").unwrap().entries.iter().all(|(path, _)| !path.contains("/kit")));
    assert_eq!(grep(&fs, "/", "secret"), ["soul://ada/plan.md:secret of ada"]);
    fs.read(&format!("{bundles}/ada/{own}")).unwrap();
    fails(fs.write(&format!("{bundles}/ada/{own}"), b""), Denied);
}

#[test]
fn the_doctrine_is_read_only() {
    let scratch = Scratch::new();
    scratch.home(StoreKind::Folder, None).vault().create_vault(&"shared".parse().unwrap()).unwrap();
    fails(scratch.namespace().acquire("agent").unwrap().write("soul://shared/a.md", b""), ReadOnly);
}
