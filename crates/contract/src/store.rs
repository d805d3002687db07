//! The store under test, and the words in which cases talk to it.

use std::fmt::Debug;
use std::ops::Deref;

use soulfs_vault::{
    Capability, Change, Event, Expect, NoteId, NoteStat, Receipt, Request, Vault, VaultName, VaultOptions,
};
use soulfs_vfs::{Detail, Error, ErrorCode, Result};

/// One store of some kind, which lasts as long as this value.
pub trait Fixture: 'static {
    /// Makes a new store with no vaults.
    fn create() -> Self
    where
        Self: Sized;

    /// Opens a new handle on the store, as another program would.
    fn open(&self, options: VaultOptions) -> Vault;
}

/// The plain vault that every case starts with, empty.
pub(crate) fn desk() -> VaultName {
    vault("desk")
}

pub(crate) fn vault(name: &str) -> VaultName {
    VaultName::new(name).unwrap()
}

/// A whole `soul://` id, or a path in [`desk`].
pub(crate) fn id(name: &str) -> NoteId {
    if name.starts_with("soul://") { NoteId::new(name) } else { desk().note(name) }.unwrap()
}

pub(crate) fn by(actor: &str) -> Request {
    Request::new(actor).unwrap()
}

/// A request with a chosen id.
pub(crate) fn request(request_id: &str) -> Request {
    by("ann").with_id(request_id)
}

pub(crate) fn create(name: &str, bytes: impl Into<Vec<u8>>) -> Change {
    Change::put(id(name), bytes)
}

pub(crate) fn overwrite(name: &str, bytes: impl Into<Vec<u8>>) -> Change {
    create(name, bytes).expecting(Expect::Any)
}

pub(crate) fn append(name: &str, bytes: impl Into<Vec<u8>>) -> Change {
    Change::append(id(name), bytes)
}

pub(crate) fn edit(name: &str, old: &str, new: &str) -> Change {
    Change::edit(id(name), old, new)
}

pub(crate) fn delete(name: &str) -> Change {
    Change::delete(id(name))
}

pub(crate) fn rename(from: &str, to: &str) -> Change {
    Change::rename(id(from), id(to))
}

#[track_caller]
pub(crate) fn assert_detail(error: &Error, name: &str, value: impl Into<Detail>) {
    assert_eq!(error.detail(name), Some(&value.into()), "`{name}` of {error:?}");
}

#[track_caller]
pub(crate) fn assert_hints(error: &Error, text: &str) {
    assert!(error.hint().contains(text), "the hint lacks {text:?}: {error:?}");
}

/// A handle on the store under test.
pub(crate) struct Store {
    // Declared first, so that it closes before the fixture removes the store.
    handle: Vault,
    fixture: Box<dyn Fixture>,
    create_fixture: fn() -> Box<dyn Fixture>,
}

impl Deref for Store {
    type Target = Vault;

    fn deref(&self) -> &Vault {
        &self.handle
    }
}

impl Store {
    pub(crate) fn with_desk<F: Fixture>() -> Self {
        let store = Self::blank(|| Box::new(F::create()));
        store.create_vault(&desk()).unwrap();
        store
    }

    fn blank(create_fixture: fn() -> Box<dyn Fixture>) -> Self {
        let fixture = create_fixture();
        Self { handle: fixture.open(VaultOptions::default()), fixture, create_fixture }
    }

    /// A second store of the same kind, with no vaults.
    pub(crate) fn another_store(&self) -> Self {
        Self::blank(self.create_fixture)
    }

    pub(crate) fn another_handle(&self) -> Vault {
        self.open(VaultOptions::default())
    }

    pub(crate) fn open(&self, options: VaultOptions) -> Vault {
        self.fixture.open(options)
    }

    /// Closes this handle before opening the next, so that nothing lives on in it.
    pub(crate) fn reopened(self) -> Self {
        let Self { handle, fixture, create_fixture } = self;
        drop(handle);
        Self { handle: fixture.open(VaultOptions::default()), fixture, create_fixture }
    }

    pub(crate) fn has(&self, capability: Capability) -> bool {
        self.capabilities().has(capability)
    }

    #[track_caller]
    pub(crate) fn apply(&self, change: Change) -> Receipt {
        self.apply_as(&by("ann"), change)
    }

    #[track_caller]
    pub(crate) fn apply_as(&self, request: &Request, change: Change) -> Receipt {
        self.write_batch(request, &[change]).unwrap()
    }

    /// Creates notes that each hold their own name.
    #[track_caller]
    pub(crate) fn seed(&self, names: &[&str]) {
        for name in names {
            self.apply(create(name, *name));
        }
    }

    #[track_caller]
    pub(crate) fn bytes(&self, name: &str) -> Vec<u8> {
        self.read(&id(name)).unwrap().bytes
    }

    #[track_caller]
    pub(crate) fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// The paths in [`desk`] that `filter` selects.
    #[track_caller]
    pub(crate) fn paths(&self, filter: &str) -> Vec<String> {
        self.list(&desk(), filter).unwrap().iter().map(|note| note.id.path().to_owned()).collect()
    }

    pub(crate) fn replay(&self, vault: &VaultName, since: u64) -> Result<Vec<Event>> {
        self.events(vault, since)?.collect()
    }

    /// Runs `call`, asserting that it changes nothing that a caller could see.
    #[track_caller]
    pub(crate) fn unchanged_by<T>(&self, call: impl FnOnce() -> T) -> T {
        let before = self.everything();
        let outcome = call();
        assert_eq!(self.everything(), before, "the store changed");
        outcome
    }

    fn everything(&self) -> Vec<(VaultName, Vec<NoteStat>, Option<Vec<Event>>)> {
        let look = |vault: VaultName| {
            let notes = self.list(&vault, "").unwrap();
            let events = self.has(Capability::ReplayableEvents).then(|| self.replay(&vault, 0).unwrap());
            (vault, notes, events)
        };
        self.vaults().unwrap().into_iter().map(look).collect()
    }

    /// Asserts that `call` fails with `code` and a next step, and changes nothing.
    #[track_caller]
    pub(crate) fn fails<T: Debug>(&self, code: ErrorCode, call: impl FnOnce() -> Result<T>) -> Error {
        let error = self.unchanged_by(call).expect_err(code.as_str());
        assert_eq!(error.code(), code, "{error:?}");
        assert!(!error.hint().is_empty(), "{error:?}");
        error
    }

    #[track_caller]
    pub(crate) fn refuses(&self, code: ErrorCode, change: Change) -> Error {
        self.fails(code, || self.write_batch(&by("ann"), &[change]))
    }

    /// What `call` gives if the store has `capability`. `None` means that the refusal has been asserted instead.
    #[track_caller]
    pub(crate) fn given<T: Debug>(&self, capability: Capability, call: impl FnOnce() -> Result<T>) -> Option<T> {
        if self.has(capability) {
            return Some(call().unwrap());
        }
        assert_detail(&self.fails(ErrorCode::UnsupportedCapability, call), "capability", capability.as_str());
        None
    }

    /// [`fails`](Self::fails) if the store has `capability`. `None` means that the refusal has been asserted instead.
    #[track_caller]
    pub(crate) fn fails_given<T: Debug>(
        &self,
        capability: Capability,
        code: ErrorCode,
        call: impl FnOnce() -> Result<T>,
    ) -> Option<Error> {
        if self.has(capability) {
            return Some(self.fails(code, call));
        }
        self.given(capability, call);
        None
    }

    /// Applies changes that must land at once, [`given`](Self::given) atomic batches.
    #[track_caller]
    pub(crate) fn apply_together(&self, changes: &[Change]) -> Option<Receipt> {
        self.given(Capability::AtomicBatch, || self.write_batch(&by("ann"), changes))
    }

    /// Asserts that several changes at once fail with `code`, [`given`](Self::given) atomic batches.
    #[track_caller]
    pub(crate) fn refuses_together(&self, code: ErrorCode, changes: &[Change]) -> Option<Error> {
        self.fails_given(Capability::AtomicBatch, code, || self.write_batch(&by("ann"), changes))
    }
}
