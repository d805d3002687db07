//! Asking the server: when a read falls back on the cache, and when a write is sent again.
//!
//! A server that refuses connections, or gives no sign of life for 1.5 seconds, is out of reach; one that is only slow
//! is waited for, for about a minute. One that cannot use its own store, as when its database is down, is treated
//! alike, and the warning gives its reason.
//!
//! After a silence, a process sends the server nothing for 3 seconds. Where the cache cannot be written, an identity is
//! fetched fresh and kept for the life of the process. Copies that have not been fetched for 30 days are removed when
//! an identity next loads from the server.
//!
//! A write whose reply is lost is sent again up to three times under the same request id, and applies once. It is not
//! sent again to a folder store, which forgets request ids when its server stops: there, read the note before you
//! retry.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use soulfs_vault::messages::{Delivery, Message};
use soulfs_vault::storage::Remote;
use soulfs_vault::{Capabilities, Capability, Identity, IdentityRequest, Warnings};
use soulfs_vfs::{Error, ErrorCode, Result, locked};

use super::cache::{Cache, CachedAnswer};
use super::http::{CallFailure, HttpClient, SILENT};
use super::target::{target, target_of};
use crate::notes::{DescribeStore, StoreTraits};

/// A server that was silent is sent nothing for this long, so that a command waits only once, and no write follows from
/// a copy.
const SILENT_FOR: Duration = Duration::from_secs(3);
/// Before each new attempt at a write.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(100), Duration::from_millis(400)];

pub(super) struct Server {
    pub(super) client: HttpClient,
    pub(super) cache: Option<Cache>,
    pub(super) warnings: Warnings,
    pub(super) silent_since: Mutex<Option<Instant>>,
}

impl Server {
    /// For [sending](Remote) a message as its `DELIVERY` says.
    pub(super) fn as_remote(&self) -> &(dyn Remote + 'static) {
        self
    }

    /// One attempt. An answer that `read` cannot make sense of, or cannot verify, counts as lost.
    fn send<T>(
        &self,
        target: &str,
        body: Option<Arc<str>>,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<(T, Value), CallFailure> {
        if locked(&self.silent_since).is_some_and(|since| since.elapsed() < SILENT_FOR) {
            return Err(CallFailure::Unsent(SILENT.to_owned()));
        }
        let answer = self.client.send(target, body);
        *locked(&self.silent_since) = matches!(answer, Err(CallFailure::Silent)).then(Instant::now);
        // The token itself is refused, and not just one vault.
        if let (Err(CallFailure::Refused(error)), Some(cache)) = (&answer, &self.cache)
            && error.code() == ErrorCode::Unauthorized
            && error.detail("cause") == Some(&"token".into())
        {
            cache.clear();
        }
        let mut answer = answer?;
        let value = read(&answer).ok_or_else(|| CallFailure::Lost("its answer was damaged on the way".to_owned()))?;
        let warnings = answer.as_object_mut().and_then(|fields| fields.remove("warnings")).unwrap_or_default();
        for warning in warnings.as_array().into_iter().flatten().filter_map(Value::as_str) {
            self.warnings.warn(warning);
        }
        Ok((value, answer))
    }

    /// A call that is safe to repeat, answered by the server or not at all.
    fn ask<T>(
        &self,
        target: &str,
        body: Option<&Value>,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<(T, Value), CallFailure> {
        let attempt = || self.send(target, body.map(|body| body.to_string().into()), &read);
        match attempt() {
            Err(CallFailure::Lost(_)) => attempt(),
            other => other,
        }
    }

    /// What the server says of its store now, and that as JSON.
    pub(super) fn describe_store(&self) -> Result<(StoreTraits, Value)> {
        self.ask(DescribeStore::ROUTE, None, |json| DescribeStore {}.read_answer(json)).map_err(CallFailure::into_error)
    }

    /// Asks, and keeps the answer. With the server out of reach, gives the one that `kept` finds.
    pub(super) fn answer_or_copy<M: Message>(
        &self,
        message: &M,
        kept: impl FnOnce(&Cache) -> Option<CachedAnswer>,
    ) -> Result<M::Answer> {
        self.read(&target_of(message), |json| message.read_answer(json), kept).map(|(answer, _)| answer)
    }

    /// [`answer_or_copy`](Self::answer_or_copy) for any target, with the age of a copy.
    fn read<T>(
        &self,
        target: &str,
        read: impl Fn(&Value) -> Option<T>,
        kept: impl FnOnce(&Cache) -> Option<CachedAnswer>,
    ) -> Result<(T, Option<Duration>)> {
        let asked = self.ask(target, None, &read);
        let Some(cache) = &self.cache else {
            return asked.map(|(value, _)| (value, None)).map_err(CallFailure::into_error);
        };
        let (why, error) = match asked {
            Ok((value, answer)) => {
                cache.keep(target, &answer);
                keep_under_full_name(cache, target, &answer);
                return Ok((value, None));
            }
            Err(failure) => (failure.why_out_of_reach(), failure.into_error()),
        };
        match (why, error.code()) {
            (Some(why), _) => {
                let Some((value, age)) = kept(cache).and_then(|kept| Some((read(&kept.answer)?, kept.age))) else {
                    let message = format!("{}, and no copy of this is cached", error.message());
                    return Err(Error::new(error.code(), message, error.hint()));
                };
                self.warnings.warn_offline(age, &why);
                return Ok((value, Some(age)));
            }
            // Kept as a blank, which is newer than the note's copy in any identity.
            (None, ErrorCode::NoteNotFound) => cache.keep(target, &Value::Null),
            (None, ErrorCode::Busy) => {}
            (None, _) => cache.forget(target),
        }
        Err(error)
    }

    /// What the server's store can do, now or when it last said.
    pub(super) fn capabilities(&self) -> Option<Capabilities> {
        let traits = match self.describe_store() {
            Ok((traits, answer)) => {
                self.cache.iter().for_each(|cache| cache.keep(DescribeStore::ROUTE, &answer));
                traits
            }
            Err(_) => DescribeStore {}.read_answer(&self.cache.as_ref()?.get(DescribeStore::ROUTE)?.answer)?,
        };
        Some(traits.capabilities)
    }

    /// Sends a write, again under the same request id for as long as its outcome is in doubt.
    fn write(&self, target: &str, mut body: Value, accept: &dyn Fn(&Value) -> Option<()>) -> Result<()> {
        let request_id = body["request_id"].as_str().unwrap_or_default().to_owned();
        let body: Arc<str> = body.take().to_string().into();
        let accept = |answer: &Value| accept(answer).filter(|()| answer["request_id"] == request_id);
        // What has been sent cannot be taken back.
        soulfs_vfs::cancel::commit()?;
        let (mut pauses, mut is_in_doubt) = (PAUSES.iter(), false);
        loop {
            let Err(failure) = self.send(target, Some(body.clone()), accept) else { return Ok(()) };
            let is_silent = matches!(failure, CallFailure::Silent);
            is_in_doubt |= is_silent || matches!(failure, CallFailure::Lost(_));
            let error = failure.into_error();
            is_in_doubt |= error.code() == ErrorCode::OutcomeUnknown;
            if !is_in_doubt || follows_the_look_up(error.code()) {
                return Err(error);
            }
            // A server that forgets request ids when it restarts could apply a second attempt too. It is asked now,
            // since it may have moved to such a store.
            let ask_after = |pause: &Duration| {
                std::thread::sleep(*pause);
                self.describe_store().ok()
            };
            let store = if is_silent { None } else { pauses.find_map(ask_after) };
            match store.map(|(traits, _)| traits.capabilities.has(Capability::DurableIdempotency)) {
                Some(true) => {}
                _ if error.code() == ErrorCode::OutcomeUnknown => return Err(error),
                _ => return Err(soulfs_stores::outcome_unknown(&request_id, error.message())),
            }
        }
    }
}

impl Remote for Server {
    fn exchange(
        &self,
        route: &str,
        delivery: Delivery,
        mut fields: Value,
        accept: &dyn Fn(&Value) -> Option<()>,
    ) -> Result<Option<Duration>> {
        let target = target(route, &fields);
        let body = fields.get_mut("body").map_or_else(|| json!({}), Value::take);
        let ask = |body| self.ask(&target, body, accept).map(|_| None).map_err(CallFailure::into_error);
        match delivery {
            Delivery::Cached => self.read(&target, accept, |cache| cache.get(&target)).map(|((), age)| age),
            Delivery::Fresh => ask(None),
            Delivery::Repeatable => ask(Some(&body)),
            Delivery::Once => self.write(&target, body, accept).map(|()| None),
        }
    }
}

/// Keeps an identity also under its soul's full name. A card's command names the soul so, and must work offline too.
///
/// One with a project is also kept without it, for a start in a project that this machine has not yet seen online.
fn keep_under_full_name(cache: &Cache, asked_as: &str, answer: &Value) {
    let is_identity = asked_as.starts_with(IdentityRequest::ROUTE);
    let Some(mut identity) = is_identity.then(|| Identity::deserialize(answer).ok()).flatten() else { return };
    let in_full = target_of(&identity.request());
    if in_full != asked_as {
        cache.keep(&in_full, answer);
    }
    if identity.project.is_some() {
        identity.leave_project();
        cache.keep(&target_of(&identity.request()), &json!(identity));
    }
}

/// Whether the server gives this only once it has found the request id unused. No other refusal tells of an earlier
/// attempt.
fn follows_the_look_up(code: ErrorCode) -> bool {
    use ErrorCode::*;
    matches!(
        code,
        RequestReused
            | RevisionConflict
            | MergeConflict
            | IdentityProtected
            | InvalidIdentity
            | InvalidNoteId
            | NoteNotFound
            | NotFound
            | AlreadyExists
            | NotText
            | AnchorNotFound
            | AnchorAmbiguous
    )
}
