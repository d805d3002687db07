//! Projects and their memories, on real repositories and a real store.

mod lines;
mod projects;
mod tidying;

use soulfs_home::{DoorOptions, Home, StoreChoice};
use soulfs_memory::{KnownProject, Memory};
use soulfs_operations::Caller;
use soulfs_vault::{Change, Expect, IdentityRequest, ProjectName, Request};
use soulfs_vfs::Result;

const OWN: &str = "soul://ada/MEMORY.md";
const SHOP: &str = "soul://ada/projects/github.com+acme+shop/MEMORY.md";

struct Ada {
    home: Home,
    _folder: tempfile::TempDir,
}

fn request() -> Request {
    Request::new("kim").unwrap()
}

fn shop() -> KnownProject {
    ProjectName::new("github.com+acme+shop").unwrap().into()
}

impl Ada {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::create(&folder.path().join("home"), &StoreChoice::default(), &DoorOptions::default()).unwrap();
        home.vault().create_soul(&request(), &"ada".parse().unwrap()).unwrap();
        Self { home, _folder: folder }
    }

    fn put(&self, id: &str, bytes: impl Into<Vec<u8>>) {
        let change = Change::put(id.parse().unwrap(), bytes).expecting(Expect::Any);
        self.home.vault().write_batch(&request(), &[change]).unwrap();
    }

    fn bytes(&self, id: &str) -> Vec<u8> {
        self.home.vault().read(&id.parse().unwrap()).unwrap().bytes.to_vec()
    }

    fn text(&self, id: &str) -> String {
        String::from_utf8(self.bytes(id)).unwrap()
    }

    fn in_project<T>(&self, project: Option<&KnownProject>, work: impl FnOnce(&Memory<'_>) -> Result<T>) -> Result<T> {
        let mut wanted = IdentityRequest::default();
        wanted.harness = Some("codex".to_owned());
        work(&Memory::open(&self.home, &self.home.open_for(Caller::Owner), wanted, project)?)
    }

    fn in_shop<T>(&self, work: impl FnOnce(&Memory<'_>) -> Result<T>) -> Result<T> {
        self.in_project(Some(&shop()), work)
    }
}
