//! Signing in to `soulfs console`.
//!
//! A link carries a pass, which the page trades for a key. The pass may be left in a browser's history, a terminal or
//! the list of processes, so it works once and not for long. The key is never in a URL, and dies with the process.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use soulfs_door::vfs::locked;
use soulfs_door::{Result, Revision, new_secret};

const PASS_LIFE: Duration = Duration::from_secs(10 * 60);

/// The unused passes and the keys of one console.
#[derive(Default)]
pub struct Passes(Mutex<Hashes>);

/// Looking a hash up tells nothing, by its timing, of the secret.
#[derive(Default)]
struct Hashes {
    /// With each one's end, by a clock that runs on while the machine sleeps.
    passes: HashMap<Revision, SystemTime>,
    keys: HashSet<Revision>,
}

fn hash(secret: &str) -> Revision {
    Revision::of(secret.as_bytes())
}

impl Passes {
    /// A link that signs in, once, to the console at `url`. A browser sends no server the part after `#`.
    pub fn link(&self, url: &str) -> Result<String> {
        Ok(format!("{url}/#pass={}", self.issue(SystemTime::now() + PASS_LIFE)?))
    }

    fn issue(&self, end: SystemTime) -> Result<String> {
        let pass = new_secret()?;
        locked(&self.0).passes.insert(hash(&pass), end);
        Ok(pass)
    }

    /// Uses a pass up, and gives a key for it.
    pub(super) fn redeem(&self, pass: &str) -> Result<Option<String>> {
        let mut hashes = locked(&self.0);
        if hashes.passes.remove(&hash(pass)).is_none_or(|end| end < SystemTime::now()) {
            return Ok(None);
        }
        let key = new_secret()?;
        hashes.keys.insert(hash(&key));
        Ok(Some(key))
    }

    pub(super) fn admits(&self, key: &str) -> bool {
        locked(&self.0).keys.contains(&hash(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_expires() {
        let (passes, now) = (Passes::default(), SystemTime::now());
        let [old, new] = [now - Duration::from_secs(1), now + PASS_LIFE].map(|end| passes.issue(end).unwrap());
        assert_eq!(passes.redeem(&old).unwrap(), None);
        assert!(passes.admits(&passes.redeem(&new).unwrap().unwrap()));
    }
}
