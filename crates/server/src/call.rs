//! What a handler works with. It can have the vault only by naming what it will read or write.

use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::Query;
use axum::http::request::Parts;
use serde_json::Value;
use soulfs_door::{Change, Door, Error, ErrorCode, Request, Result, Token, Vault, VaultName, Warnings, wire};

use crate::routes::Route;

/// The query, with only the route's own parameters and each of them once.
pub(crate) struct Parameters {
    pairs: Vec<(String, String)>,
    pub(crate) last_event_id: Option<String>,
}

impl Parameters {
    pub(crate) fn of(route: &Route, head: &Parts) -> Result<Self> {
        let hint = format!("{} takes: {}", route.path, route.parameters().collect::<Vec<_>>().join(", "));
        let invalid = |message: String| Error::new(ErrorCode::InvalidConfig, message, &hint);
        let query = Query::<Vec<(String, String)>>::try_from_uri(&head.uri);
        let Query(pairs) = query.map_err(|_| invalid("the query cannot be read".to_owned()))?;
        for (index, (name, _)) in pairs.iter().enumerate() {
            if route.parameters().all(|known| known != name) || pairs[..index].iter().any(|it| it.0 == *name) {
                return Err(invalid(format!("the parameter {name:.80?} is unknown, or given twice")));
            }
        }
        let last_event_id = head.headers.get("last-event-id").map(|id| String::from_utf8_lossy(id.as_bytes()).into());
        Ok(Self { pairs, last_event_id })
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.pairs.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub(crate) fn required(&self, name: &str) -> Result<&str> {
        let missing = || Error::new(ErrorCode::InvalidConfig, format!("the parameter `{name}` is missing"), "add it");
        self.text(name).ok_or_else(missing)
    }

    pub(crate) fn parsed<T: FromStr<Err = Error>>(&self, name: &str) -> Result<T> {
        self.required(name)?.parse()
    }
}

pub(crate) struct Call<'a> {
    pub(crate) door: &'a Door,
    pub(crate) token: Token,
    pub(crate) parameters: Parameters,
    pub(crate) body: Vec<u8>,
    vault: Vault,
    warnings: Arc<Mutex<Vec<String>>>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(door: &'a Door, token: Token, parameters: Parameters, body: Vec<u8>) -> Self {
        let (rights, warnings) = (token.rights.clone(), Arc::new(Mutex::new(Vec::new())));
        let said = Arc::clone(&warnings);
        let collect = Warnings::new(move |it| said.lock().unwrap_or_else(PoisonError::into_inner).push(it.to_owned()));
        let vault = door.vault().seen_by(move |vault| rights.may_read(vault), collect);
        Self { door, token, parameters, body, vault, warnings }
    }

    /// Runs `handler`, and adds what the vault warned of meanwhile.
    pub(crate) fn answer(&self, handler: fn(&Call<'_>) -> Result<Value>) -> Result<Value> {
        let mut answer = handler(self)?;
        let warnings = std::mem::take(&mut *self.warnings.lock().unwrap_or_else(PoisonError::into_inner));
        if !warnings.is_empty() {
            answer["warnings"] = warnings.into();
        }
        Ok(answer)
    }

    /// For a question about no one vault. Those that the token may not read do not exist in it.
    pub(crate) fn visible(&self) -> &Vault {
        &self.vault
    }

    pub(crate) fn reading(&self, vault: &VaultName) -> Result<&Vault> {
        self.allowed(self.token.rights.may_read(vault), format_args!("read {vault}"))
    }

    pub(crate) fn writing(&self, vault: &VaultName) -> Result<&Vault> {
        self.allowed(self.token.rights.may_write(vault), format_args!("write {vault}"))
    }

    /// Judged by the name alone, so that the refusal is the same whether or not the vault exists.
    pub(crate) fn allowed(&self, is_allowed: bool, action: std::fmt::Arguments<'_>) -> Result<&Vault> {
        if is_allowed {
            return Ok(&self.vault);
        }
        let message = format!("the token {} may not {action}", self.token.name);
        let hint = "make one that may on the server, with `soulfs token create`";
        Err(Error::new(ErrorCode::Unauthorized, message, hint).with("cause", "scope"))
    }

    /// The request in the body, and its changes if it is to have any.
    pub(crate) fn request(&self, with_changes: bool) -> Result<(Request, Vec<Change>)> {
        let body = if self.body.is_empty() { b"{}" } else { &self.body[..] };
        let (request, changes) = wire::parse_request(body, with_changes, &self.token.name)?;
        Ok((request.through(&self.token.name), changes))
    }
}
