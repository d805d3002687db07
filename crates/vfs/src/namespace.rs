//! What every handle and every access of one namespace shares.

use std::sync::{Arc, Mutex};

use crate::Policy;
use crate::backend::RegexEngine;
use crate::claims::Arena;
use crate::mounts::Mounts;
use crate::staged::Ledger;

#[derive(Clone)]
pub(crate) struct SharedNamespace {
    pub(crate) mounts: Mounts,
    pub(crate) policy: Arc<dyn Policy>,
    pub(crate) engine: Option<RegexEngine>,
    pub(crate) claims: Arc<Arena>,
    /// Where each file came from. Only a staged view keeps track of that.
    pub(crate) ledger: Option<Arc<Mutex<Ledger>>>,
}
