//! The steps that every operation takes: canonicalise, ask the policy, claim, call the backend.

use std::collections::HashMap;
use std::sync::{Arc, MutexGuard, PoisonError, RwLockReadGuard};

use super::Access;
use crate::backend::{self, VfsAccess};
use crate::claims::{self, Claim, Conflict, Region};
use crate::mounts::Mounts;
use crate::{Error, ErrorCode, FileType, Operation, Result, Verdict, VfsPath, locked};

/// Past this many, the remembered targets are forgotten and worked out again.
const REMEMBERED: usize = 1 << 16;

/// What one access keeps from one operation to the next.
#[derive(Default)]
pub(super) struct AccessState {
    /// Its session with each mount's backend, opened on first use.
    pub(super) sessions: Vec<Option<Box<dyn VfsAccess>>>,
    /// What this caller has claimed, and where the paths that it typed are mounted. With these, touching a file again
    /// writes to nothing that another thread uses: no lock, and not even an interned path's count of users.
    claimed: HashMap<VfsPath, Vec<(Region, bool)>>,
    routes: HashMap<Box<str>, Arc<Target>>,
}

/// What a path names.
pub(crate) struct Target {
    /// As the caller spelled it.
    pub(crate) given: VfsPath,
    /// Where its links lead, spelled as it is stored.
    pub(crate) real: VfsPath,
    /// What all its spellings have in common, even if it does not exist. `None` where it has only one.
    pub(crate) identity: Option<VfsPath>,
    /// The spellings that it had on the way from one to the other.
    pub(crate) via: Vec<Hop>,
    /// The mount, and the path as its backend sees it.
    pub(crate) place: Option<(usize, VfsPath)>,
}

/// A path as it stood before one of its links was followed.
#[derive(Clone)]
pub(crate) struct Hop {
    pub(super) path: VfsPath,
    pub(super) identity: Option<VfsPath>,
}

impl Target {
    /// What `given` names, on the assumption that it is really at `real`.
    pub(super) fn new(given: VfsPath, real: VfsPath, mounts: &Mounts) -> Self {
        Self { place: mounts.route(&real), given, real, identity: None, via: Vec::new() }
    }

    /// This target, once it has turned out to be at `real`.
    pub(super) fn at(&self, real: VfsPath, mounts: &Mounts) -> Self {
        Self { via: self.via.clone(), ..Self::new(self.given.clone(), real, mounts) }
    }

    pub(super) fn is_mount_point(&self) -> bool {
        self.place.as_ref().is_some_and(|(_, path)| path.is_root())
    }
}

/// One operation under way.
pub(crate) struct Op<'a> {
    pub(super) access: &'a Access,
    state: MutexGuard<'a, AccessState>,
    _open_forks: Vec<RwLockReadGuard<'a, bool>>,
}

impl Access {
    /// Starts an operation, unless the work has been cancelled or this caller's fork has been joined.
    pub(crate) fn begin(&self) -> Result<Op<'_>> {
        crate::cancel::check()?;
        let state = locked(&self.state);
        let forks: Vec<_> = self.seats[1..]
            .iter()
            .map(|(arena, _)| arena.closed.read().unwrap_or_else(PoisonError::into_inner))
            .collect();
        if forks.iter().any(|closed| **closed) {
            let message = format!("{} has been joined, and can do nothing more", self.caller);
            return Err(Error::new(ErrorCode::Denied, message, "use the parent's access"));
        }
        Ok(Op { access: self, state, _open_forks: forks })
    }

    /// Asks the policy about the path as given, as it really is, and at each link between the two. A denial of one
    /// outweighs a question about another.
    pub(super) fn judge(&self, target: &Target, operation: Operation) -> Result<()> {
        let given = target.given.as_str();
        let mut verdict = self.judge_spellings(given, target.real.as_str(), operation);
        // The first hop is the path as given.
        for hop in target.via.iter().skip(1) {
            if verdict.as_ref().is_err_and(|error| error.code() == ErrorCode::Denied) {
                break;
            }
            verdict = self.judge_spellings(given, hop.path.as_str(), operation).and(verdict);
        }
        verdict
    }

    pub(crate) fn judge_spellings(&self, given: &str, real: &str, operation: Operation) -> Result<()> {
        let ask = |path| self.namespace.policy.check(operation, path, &self.caller);
        let error = match (ask(given), if real == given { Verdict::Allow } else { ask(real) }) {
            (Verdict::Allow, Verdict::Allow) => return Ok(()),
            (Verdict::Deny(reason), _) | (_, Verdict::Deny(reason)) => Error::new(
                ErrorCode::Denied,
                format!("access denied: {reason}"),
                "do the work another way, or ask the user",
            ),
            (Verdict::Ask(reason), _) | (_, Verdict::Ask(reason)) => {
                Error::new(ErrorCode::ApprovalNeeded, reason, "ask the user to approve it, and try again")
            }
        };
        Err(name(&self.namespace.mounts, given, error))
    }
}

/// Gives an error its `path` detail, and puts the path in front of a message that does not mention it yet.
pub(super) fn name(mounts: &Mounts, path: &str, error: Error) -> Error {
    let shown = mounts.display(path.to_owned());
    let is_named = shown.len() > 1 && error.message().contains(&shown);
    match error.detail("path") {
        Some(_) => error,
        None if is_named => error.with("path", shown),
        None => error.about(&shown).with("path", shown),
    }
}

impl<'a> Op<'a> {
    pub(super) fn mounts(&self) -> &'a Mounts {
        &self.access.namespace.mounts
    }

    pub(super) fn name(&self, target: &Target, error: Error) -> Error {
        name(self.mounts(), target.given.as_str(), error)
    }

    /// Works out what `typed` names, and refuses `operation` on it if the policy or the mount does.
    pub(crate) fn target(&mut self, typed: &str, operation: Operation, follow: bool) -> Result<Arc<Target>> {
        let route = match self.state.routes.get(typed) {
            Some(route) => Arc::clone(route),
            None => {
                let given = VfsPath::intern(&self.mounts().parse(typed)?);
                let real = self.mounts().unalias(&given)?;
                let route = Arc::new(Target::new(given, real, self.mounts()));
                if self.state.routes.len() == REMEMBERED {
                    self.state.routes.clear();
                }
                self.state.routes.insert(typed.into(), Arc::clone(&route));
                route
            }
        };
        match self.trace(Arc::clone(&route), follow) {
            Ok(target) => self.permit(&target, operation).map(|()| target),
            // What the policy denies must not show through the way that it fails.
            Err(error) => self.access.judge(&route, operation).and(Err(self.name(&route, error))),
        }
    }

    pub(crate) fn permit(&self, target: &Target, operation: Operation) -> Result<()> {
        self.access.judge(target, operation)?;
        if let Some(ledger) = self.access.ledger() {
            ledger.check_modes(&target.real, operation).map_err(|error| self.name(target, error))?;
        }
        let refusal = match &target.place {
            Some(_) if operation.is_change() && self.is_read_only(target) => {
                Error::new(ErrorCode::ReadOnly, "it is mounted read-only", "write somewhere else, or ask the user")
            }
            Some(_) if operation != Operation::Stat && self.is_beside_a_mount(target) => self.mounts().outside("it is"),
            None if operation != Operation::Stat && !self.holds_mounts(target) => self.mounts().outside("it is"),
            _ => return Ok(()),
        };
        Err(self.name(target, refusal))
    }

    /// Claims each region, or none of them. The flag says whether it is written.
    pub(crate) fn claim(&mut self, wanted: &[(&Target, Region, bool)]) -> Result<()> {
        let mut claims = Vec::new();
        for (target, region, writes) in wanted {
            // Whoever changes a link on the way changes what the path means.
            let links = target
                .via
                .iter()
                .flat_map(|hop| std::iter::once(&hop.path).chain(&hop.identity))
                .map(|link| (link, &Region::Path, false));
            // Two spellings of a name that does not exist yet meet only under their identity.
            let folded = target.identity.as_ref().map(|identity| (identity, region.in_lower_case()));
            let folded = folded.iter().map(|(identity, region)| (*identity, region, *writes));
            for (anchor, region, writes) in [(&target.real, region, *writes)].into_iter().chain(folded).chain(links) {
                let mut held = self.state.claimed.get(anchor).into_iter().flatten();
                if !held.any(|(held_region, held_writes)| held_region == region && *held_writes == writes) {
                    claims.push(Claim { anchor: anchor.clone(), region: region.clone(), writes });
                }
            }
        }
        if !claims.is_empty() {
            claims::take(&self.access.seats, &claims, &self.access.caller)
                .map_err(|conflict| self.describe(&conflict))?;
            for Claim { anchor, region, writes } in claims {
                self.state.claimed.entry(anchor).or_default().push((region, writes));
            }
        }
        Ok(())
    }

    /// Words a conflict as an error, in the same way whichever of the two callers came second.
    fn describe(&self, Conflict { own, other, holder }: &Conflict) -> Error {
        let mut sides = [(&self.access.caller, own), (holder, other)];
        sides.sort_by_key(|(caller, _)| (caller.arm(), caller.id()));
        let place = |claim: &Claim| self.mounts().display(crate::path::join(claim.anchor.as_str(), claim.pattern()));
        let verb = |claim: &Claim| if claim.writes { "writes" } else { "reads" };
        let [first, second] = sides.map(|(caller, claim)| format!("{caller} {} {}", verb(claim), place(claim)));
        let hint = "give each caller files of its own, and merge them once both have finished";
        Error::new(ErrorCode::ClaimConflict, format!("{first} while {second}"), hint)
            .with("path", place(if sides[0].1.writes { sides[0].1 } else { sides[1].1 }))
            .with("callers", sides.map(|(caller, _)| caller.to_string()).to_vec())
    }

    pub(crate) fn session(&mut self, mount: usize) -> Result<&mut dyn VfsAccess> {
        let table = &self.mounts().table;
        self.state.sessions.resize_with(table.len(), || None);
        match &mut self.state.sessions[mount] {
            Some(session) => Ok(&mut **session),
            unopened => Ok(&mut **unopened.insert(table[mount].backend.acquire(&self.access.caller)?)),
        }
    }

    pub(super) fn holds_mounts(&self, target: &Target) -> bool {
        self.mounts().below(&target.real).next().is_some()
    }

    /// Calls the backend that serves `target`.
    pub(super) fn on_file<T>(
        &mut self,
        target: &Target,
        work: impl FnOnce(&mut dyn VfsAccess, &VfsPath) -> Result<T>,
    ) -> Result<T> {
        let done = match &target.place {
            Some((mount, path)) if !self.is_only_on_the_way(target) => {
                self.session(*mount).and_then(|it| work(it, path))
            }
            _ if self.holds_mounts(target) => Err(backend::is_a_directory()),
            _ => Err(self.mounts().outside("it is")),
        };
        done.map_err(|error| self.name(target, error))
    }

    /// Whether `target` is a folder only because something is mounted below it.
    pub(super) fn is_only_on_the_way(&mut self, target: &Target) -> bool {
        self.holds_mounts(target)
            && target.place.as_ref().is_none_or(|(mount, path)| {
                !self.session(*mount).and_then(|it| it.stat(path)).is_ok_and(|stat| stat.kind == FileType::Directory)
            })
    }
}
