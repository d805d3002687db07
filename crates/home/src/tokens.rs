//! The tokens that a server accepts. Only their hashes are kept: in the database if the store is one, else in the home.

use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use soulfs_operations::{Caller, Rights};
use soulfs_vault::storage::only_on_the_server;
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::current::lock_home;
use crate::home::Home;
use crate::secrets;
use crate::store::Opened;

const PREFIX: &str = "soulfs_";
const RANDOM_BYTES: usize = 32;

/// A token, without its secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Token {
    /// Recorded with each write that it lets in.
    pub name: String,
    /// What it may do.
    pub rights: Rights,
    /// When it was made.
    pub created: SystemTime,
    hash: String,
}

impl Token {
    /// Whoever shows this token.
    pub fn caller(&self) -> Caller<'_> {
        Caller::Token { name: &self.name, rights: &self.rights }
    }
}

/// 256 random bits, in hex.
pub fn new_secret() -> Result<String> {
    let mut random = [0; RANDOM_BYTES];
    getrandom::fill(&mut random)
        .map_err(|cause| Error::new(ErrorCode::IoError, format!("cannot make a secret: {cause}"), "try again"))?;
    Ok(hex::encode(random))
}

/// What is kept of a secret. It is 256 random bits, so a fast hash is enough.
fn hash(secret: &str) -> String {
    Revision::of(secret.as_bytes()).to_string()
}

/// Where a store's tokens are.
pub struct Keyring<'a> {
    /// The home, whose secrets hold them unless the store is a database.
    pub home: &'a Path,
    /// The store.
    pub store: &'a Opened,
}

impl Keyring<'_> {
    fn file(&self) -> std::path::PathBuf {
        self.home.join(secrets::FOLDER).join("tokens.json")
    }

    /// Every token, by name.
    pub fn list(&self) -> Result<Vec<Token>> {
        match self.store {
            Opened::Remote(_) => Err(only_on_the_server()),
            Opened::Postgres(store) => store.tokens()?.iter().map(|entry| parse(entry)).collect(),
            _ => secrets::read(&self.file()),
        }
    }

    fn find(&self, hash: &str) -> Result<Option<Token>> {
        match self.store {
            Opened::Postgres(store) => store.token(hash)?.as_deref().map(parse).transpose(),
            _ => Ok(self.list()?.into_iter().find(|token| token.hash == hash)),
        }
    }

    /// Adds `token`, and says whether its name was free.
    fn add(&self, token: Token) -> Result<bool> {
        if let Opened::Postgres(store) = self.store {
            return store.add_token(&token.name, &token.hash, &serde_json::json!(token).to_string());
        }
        let mut tokens = self.list()?;
        let Err(place) = tokens.binary_search_by(|it| it.name.cmp(&token.name)) else { return Ok(false) };
        tokens.insert(place, token);
        secrets::write(&self.file(), &tokens).map(|()| true)
    }

    /// Removes the token of this name, and says whether there was one.
    fn remove(&self, name: &str) -> Result<bool> {
        if let Opened::Postgres(store) = self.store {
            return store.remove_token(name);
        }
        let (gone, kept): (Vec<_>, Vec<_>) = self.list()?.into_iter().partition(|token| token.name == name);
        if gone.is_empty() { Ok(false) } else { secrets::write(&self.file(), &kept).map(|()| true) }
    }

    /// Makes these the only tokens, so that a migration neither locks a client out nor revives a revoked token.
    pub fn replace_with(&self, tokens: Vec<Token>) -> Result<()> {
        for old in self.list()?.iter().filter(|old| tokens.iter().all(|token| token.hash != old.hash)) {
            self.remove(&old.name)?;
        }
        tokens.into_iter().try_for_each(|token| self.add(token).map(drop))
    }
}

fn parse(entry: &str) -> Result<Token> {
    serde_json::from_str(entry).map_err(|_| {
        let message = "the database has a token that this soulfs cannot read";
        Error::new(ErrorCode::BackendUnavailable, message, "upgrade soulfs, or revoke that token")
    })
}

#[doc(hidden)]
impl Home {
    fn with_keyring<T>(&self, work: impl FnOnce(Keyring<'_>) -> Result<T>) -> Result<T> {
        work(Keyring { home: self.dir(), store: &self.generation()?.store })
    }

    /// Makes a token, and gives its secret, which cannot be had again.
    pub fn create_token(&self, name: &str, rights: Rights) -> Result<String> {
        let is_plain = |c: char| c.is_alphanumeric() || "._-@".contains(c);
        if name.is_empty() || name.len() > 64 || !name.chars().all(is_plain) {
            let hint = "use up to 64 letters, digits, `.`, `_`, `-` and `@`, such as kim@laptop";
            return Err(Error::new(ErrorCode::InvalidConfig, format!("{name:.80?} cannot name a token"), hint));
        }
        rights.read.iter().chain(&rights.write).try_for_each(|vault| VaultName::new(vault).map(drop))?;
        let secret = format!("{PREFIX}{}", new_secret()?);
        let token = Token { name: name.to_owned(), rights, created: SystemTime::now(), hash: hash(&secret) };
        let _lock = lock_home(self.dir())?;
        self.with_keyring(|keyring| keyring.add(token))?.then_some(secret).ok_or_else(|| {
            let hint = format!("choose another name, or run `soulfs token revoke {name}` first");
            Error::new(ErrorCode::AlreadyExists, format!("there already is a token named {name}"), hint)
        })
    }

    /// Every token, by name.
    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.with_keyring(|keyring| keyring.list())
    }

    /// Ends a token. Servers keep no copy, so its next request fails.
    pub fn revoke_token(&self, name: &str) -> Result<()> {
        let _lock = lock_home(self.dir())?;
        // The name is not repeated: someone may have given the secret instead.
        let unknown = || Error::new(ErrorCode::NotFound, "no token has that name", "`soulfs token list` shows them");
        self.with_keyring(|keyring| keyring.remove(name))?.then_some(()).ok_or_else(unknown)
    }

    /// The token that has this secret.
    pub fn authenticate(&self, secret: &str) -> Result<Option<Token>> {
        if secret.strip_prefix(PREFIX).is_none_or(|digits| digits.len() != 2 * RANDOM_BYTES) {
            return Ok(None);
        }
        self.with_keyring(|keyring| keyring.find(&hash(secret)))
    }
}
