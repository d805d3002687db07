//! Asking the server: when a read falls back on the cache, and when a write is sent again.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;
use soulfs_vault::wire::Wire;
use soulfs_vault::{Capabilities, Capability, Request, Warnings};
use soulfs_vfs::{Error, ErrorCode, Result};

use super::cache::{Cache, Kept};
use super::http::{Client, Failure, OUT_OF_REACH, SILENT};

/// A server that was silent is sent nothing for this long, so that a command waits only once, and no write follows from
/// a copy.
const SILENT_FOR: Duration = Duration::from_secs(3);
/// Before each new attempt at a write.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(100), Duration::from_millis(400)];

pub(super) struct Server {
    pub(super) client: Client,
    pub(super) cache: Option<Cache>,
    pub(super) warnings: Warnings,
    pub(super) silent_since: Mutex<Option<Instant>>,
}

impl Server {
    fn silent_since(&self) -> MutexGuard<'_, Option<Instant>> {
        self.silent_since.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One attempt. An answer that `read` cannot make sense of, or cannot verify, counts as lost.
    fn send<T>(
        &self,
        target: &str,
        body: Option<Arc<str>>,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<(T, Value), Failure> {
        if self.silent_since().is_some_and(|since| since.elapsed() < SILENT_FOR) {
            return Err(Failure::Unsent(SILENT.to_owned()));
        }
        let answer = self.client.send(target, body);
        *self.silent_since() = matches!(answer, Err(Failure::Silent)).then(Instant::now);
        // The token itself is refused, and not just one vault.
        if let (Err(Failure::Refused(error)), Some(cache)) = (&answer, &self.cache)
            && error.code() == ErrorCode::Unauthorized
            && error.detail("cause") == Some(&"token".into())
        {
            cache.clear();
        }
        let mut answer = answer?;
        let value = read(&answer).ok_or_else(|| Failure::Lost("its answer was damaged on the way".to_owned()))?;
        let warnings = answer.as_object_mut().and_then(|fields| Vec::<String>::from_wire(&fields.remove("warnings")?));
        warnings.iter().flatten().for_each(|warning| self.warnings.warn(warning));
        Ok((value, answer))
    }

    /// A call that is safe to repeat, answered by the server or not at all.
    pub(super) fn ask<T>(
        &self,
        target: &str,
        body: Option<&Value>,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<(T, Value)> {
        let attempt = || self.send(target, body.map(|body| body.to_string().into()), &read);
        match attempt() {
            Err(Failure::Lost(_)) => attempt(),
            other => other,
        }
        .map_err(Failure::into_error)
    }

    /// Asks, and keeps the answer. With the server out of reach, gives the kept one and its age.
    pub(super) fn read<T>(&self, target: &str, read: impl Fn(&Value) -> Option<T>) -> Result<(T, Option<Duration>)> {
        self.read_or(target, read, |cache| cache.get(target))
    }

    /// [`read`](Self::read), where `kept` knows of other places to find the answer.
    pub(super) fn read_or<T>(
        &self,
        target: &str,
        read: impl Fn(&Value) -> Option<T>,
        kept: impl FnOnce(&Cache) -> Option<Kept>,
    ) -> Result<(T, Option<Duration>)> {
        let asked = self.ask(target, None, &read);
        let Some(cache) = &self.cache else { return asked.map(|(value, _)| (value, None)) };
        let error = match asked {
            Ok((value, answer)) => {
                cache.keep(target, &answer);
                return Ok((value, None));
            }
            Err(error) => error,
        };
        match error.code() {
            ErrorCode::BackendUnavailable => {
                let Some((value, age)) = kept(cache).and_then(|kept| Some((read(&kept.answer)?, kept.age))) else {
                    let message = format!("{}, and no copy of this is cached", error.message());
                    return Err(Error::new(error.code(), message, error.hint()));
                };
                self.warnings.warn_offline(age, error.message().trim_start_matches(OUT_OF_REACH));
                return Ok((value, Some(age)));
            }
            // Kept as a blank, which is newer than the note's copy in any identity.
            ErrorCode::NoteNotFound => cache.keep(target, &Value::Null),
            ErrorCode::Busy => {}
            _ => cache.forget(target),
        }
        Err(error)
    }

    /// What the server's store can do, now or when it last said.
    pub(super) fn capabilities(&self) -> Option<Capabilities> {
        match self.ask("store", None, capabilities_in) {
            Ok((capabilities, answer)) => {
                self.cache.iter().for_each(|cache| cache.keep("store", &answer));
                Some(capabilities)
            }
            Err(_) => capabilities_in(&self.cache.as_ref()?.get("store")?.answer),
        }
    }

    /// Sends a write, again under the same request id for as long as its outcome is in doubt.
    pub(super) fn write<T: Wire>(&self, target: &str, request: &Request, body: Value) -> Result<T> {
        let body: Arc<str> = { body }.to_string().into();
        let read = |answer: &Value| T::from_wire(answer).filter(|_| answer["request_id"] == request.id());
        // What has been sent cannot be taken back.
        soulfs_vfs::cancel::commit()?;
        let (mut pauses, mut is_in_doubt) = (PAUSES.iter(), false);
        loop {
            let failure = match self.send(target, Some(body.clone()), read) {
                Ok((receipt, _)) => return Ok(receipt),
                Err(failure) => failure,
            };
            let is_silent = matches!(failure, Failure::Silent);
            is_in_doubt |= is_silent || matches!(failure, Failure::Lost(_));
            let error = failure.into_error();
            is_in_doubt |= error.code() == ErrorCode::OutcomeUnknown;
            if !is_in_doubt || follows_the_look_up(error.code()) {
                return Err(error);
            }
            // A server that forgets request ids when it restarts could apply a second attempt too. It is asked now,
            // since it may have moved to such a store.
            let ask_after = |pause: &Duration| {
                std::thread::sleep(*pause);
                self.ask("store", None, capabilities_in).ok()
            };
            let answer = if is_silent { None } else { pauses.find_map(ask_after) };
            match answer.map(|(capabilities, _)| capabilities.has(Capability::DurableIdempotency)) {
                Some(true) => {}
                _ if error.code() == ErrorCode::OutcomeUnknown => return Err(error),
                _ => return Err(crate::outcome_unknown(request.id(), error.message())),
            }
        }
    }
}

pub(super) fn capabilities_in(answer: &Value) -> Option<Capabilities> {
    Capabilities::from_wire(&answer["capabilities"])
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
