//! A scratch folder, and the namespaces that the tests make in it.

use std::fs;
use std::path::{Path, PathBuf};

use soulfs_door::vfs::{Access, Caller, GrepQuery, Operation, Policy, Verdict, VfsBuilder, VfsRef};
use soulfs_door::{Change, Door, DoorOptions, Host, Namespace, NamespaceOptions, Request, StoreChoice, StoreKind};
use tempfile::TempDir;

pub(crate) struct Scratch {
    root: PathBuf,
    _dir: TempDir,
}

impl Scratch {
    pub(crate) fn new() -> Self {
        Self::of(tempfile::tempdir().unwrap())
    }

    pub(crate) fn on(volume: &soulfs_contract::Volume) -> Self {
        Self::of(tempfile::tempdir_in(volume.path()).unwrap())
    }

    fn of(dir: TempDir) -> Self {
        Self { root: dir.path().canonicalize().unwrap(), _dir: dir }
    }

    pub(crate) fn at(&self, path: &str) -> String {
        self.root.join(path).to_str().unwrap().trim_end_matches('/').to_owned()
    }

    pub(crate) fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), bytes).unwrap();
    }

    pub(crate) fn text(&self, path: &str) -> String {
        fs::read_to_string(self.at(path)).unwrap()
    }

    pub(crate) fn link(&self, target: impl AsRef<Path>, link: &str) {
        std::os::unix::fs::symlink(target, self.at(link)).unwrap();
    }

    /// Mounts each of these folders at `/` and its name.
    pub(crate) fn mounting(&self, folders: &[&str]) -> VfsBuilder {
        folders.iter().fold(VfsRef::builder(), |builder, folder| {
            fs::create_dir_all(self.at(folder)).unwrap();
            builder.mount(&format!("/{folder}"), Host::rooted(self.at(folder)).unwrap())
        })
    }

    /// An access to the folder `m`, at `/m`.
    pub(crate) fn access(&self) -> Access {
        self.mounting(&["m"]).build().unwrap().acquire("test")
    }

    /// A home at `user/home` in which `ada` and `kit` each have a `plan.md`.
    pub(crate) fn home(&self, kind: StoreKind, dir: Option<&str>) -> Door {
        let mut choice = StoreChoice::default();
        (choice.kind, choice.dir) = (Some(kind), dir.map(|dir| self.at(dir).into()));
        let door = Door::create(self.at("user/home").as_ref(), &choice, &DoorOptions::default()).unwrap();
        for soul in ["ada", "kit"] {
            door.vault().create_soul(&Request::new("owner").unwrap(), &soul.parse().unwrap()).unwrap();
            let plan = Change::append(format!("soul://{soul}/plan.md").parse().unwrap(), format!("secret of {soul}\n"));
            door.vault().write_batch(&Request::new("owner").unwrap(), &[plan]).unwrap();
        }
        door
    }

    /// The namespace of `ada`, with the whole scratch folder mounted.
    pub(crate) fn namespace(&self) -> Namespace {
        let mut options = NamespaceOptions::default();
        options.soul = Some("ada".parse().unwrap());
        options.folders.push(soulfs_door::MountSpec::new(self.root.clone(), false));
        Namespace::open(self.at("user/home").as_ref(), &DoorOptions::default(), &options).unwrap()
    }
}

/// The lines that hold `text`, each after its path.
pub(crate) fn grep(fs: &Access, root: &str, text: &str) -> Vec<String> {
    let matches = fs.grep(root, &GrepQuery::literal(text)).unwrap().matches;
    matches.iter().map(|found| format!("{}:{}", found.path, found.text)).collect()
}

/// Tries every operation on `file` and on its `folder`, and gives the answers of those that succeed. `own` is a file
/// that may be written.
pub(crate) fn try_everything(fs: &Access, folder: &str, file: &str, own: &str) -> Vec<String> {
    fn shown<T: std::fmt::Debug>(result: soulfs_door::Result<T>) -> Option<String> {
        result.ok().map(|value| format!("{value:?}"))
    }
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    let (file, new) = (&format!("{folder}/{file}"), &format!("{folder}/new.md"));
    fs.write(own, b"own").unwrap();
    let answers = [
        shown(fs.read(file).map(text)),
        shown(fs.read_range(file, 0, 99).map(text)),
        shown(fs.stat(file)),
        shown(fs.list(folder)),
        shown(fs.glob(&format!("{folder}/**"))),
        shown(fs.grep(folder, &GrepQuery::literal("secret"))),
        shown(fs.grep(file, &GrepQuery::literal("secret"))),
        shown(fs.copy(file, own).and_then(|_| fs.read(own)).map(text)),
        shown(fs.str_replace(file, "secret", "changed")),
        shown(fs.append(file, b"changed")),
        shown(fs.write(file, b"changed")),
        shown(fs.chmod(file, 0o777)),
        shown(fs.copy(own, new)),
        shown(fs.rename(own, new)),
        shown(fs.mkdir(&format!("{folder}/made/deep"), true)),
        shown(fs.symlink("x", &format!("{folder}/link"))),
        shown(fs.rename(file, own)),
        shown(fs.remove(file, true)),
    ];
    answers.into_iter().flatten().collect()
}

/// Allows everything, after calling its function.
pub(crate) struct Hook<F>(pub(crate) F);

impl<F: Fn() + Send + Sync> Policy for Hook<F> {
    fn check(&self, _: Operation, _: &str, _: &Caller) -> Verdict {
        self.0();
        Verdict::Allow
    }
}
