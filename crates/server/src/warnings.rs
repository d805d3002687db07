//! The warnings of one request, which go to its client and not to the server's log.

use std::sync::{Arc, Mutex, PoisonError};

use soulfs_door::Warnings;

#[derive(Clone, Default)]
pub(crate) struct Collected(Arc<Mutex<Vec<String>>>);

impl Collected {
    pub(crate) fn receiver(&self) -> Warnings {
        let said = Arc::clone(&self.0);
        Warnings::new(move |warning| said.lock().unwrap_or_else(PoisonError::into_inner).push(warning.to_owned()))
    }

    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
