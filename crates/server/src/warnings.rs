//! The warnings of one request, which go to its client and not to the server's log.

use std::sync::{Arc, Mutex};

use soulfs_door::Warnings;
use soulfs_door::vfs::locked;

#[derive(Clone, Default)]
pub(crate) struct Collected(Arc<Mutex<Vec<String>>>);

impl Collected {
    pub(crate) fn receiver(&self) -> Warnings {
        let said = Arc::clone(&self.0);
        Warnings::new(move |warning| locked(&said).push(warning.to_owned()))
    }

    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.0))
    }
}
