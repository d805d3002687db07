//! Claims: who has touched what, among callers that run at the same time.
//!
//! The separately acquired accesses of a namespace contend in one arena, and the children of each fork in another. A
//! claim is entered in every arena above its caller, there under the ancestor that contends in it. So a child never
//! meets its idle parent's claims, its own outlive it, and a join has only to close the fork's arena.

mod region;

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::sync::{Arc, Mutex, RwLock};

pub(crate) use self::region::{Claim, Region};
use crate::path::ancestors;
use crate::{Caller, ExecId, locked};

/// For each claim, who made it under each contender.
type Holders = HashMap<Claim, BTreeMap<ExecId, Caller>>;

#[derive(Default)]
pub(crate) struct Arena {
    register: Mutex<Register>,
    /// Whether the fork has been joined. Operations hold it shared, so that a join waits for those under way.
    pub(crate) closed: RwLock<bool>,
}

/// The claims that have been entered in one arena.
#[derive(Default)]
struct Register {
    /// By anchor. Reads are kept apart, since a read need not look at other reads.
    reads: BTreeMap<Box<str>, Holders>,
    writes: BTreeMap<Box<str>, Holders>,
    by_contender: HashMap<ExecId, Vec<Claim>>,
}

/// An arena, and who contends in it for some caller.
pub(crate) type Seat = (Arc<Arena>, ExecId);

pub(crate) struct Conflict {
    pub(crate) own: Claim,
    pub(crate) other: Claim,
    pub(crate) holder: Caller,
}

/// Takes all of `claims`, or none. `seats` go from the outermost arena in, which is also the order of their locks.
pub(crate) fn take(seats: &[Seat], claims: &[Claim], caller: &Caller) -> Result<(), Box<Conflict>> {
    let mut registers: Vec<_> = seats.iter().map(|(arena, contender)| (locked(&arena.register), *contender)).collect();
    for (register, contender) in registers.iter().rev() {
        if let Some(conflict) = claims.iter().find_map(|claim| register.conflict(claim, *contender)) {
            return Err(Box::new(conflict));
        }
    }
    for (register, contender) in &mut registers {
        for claim in claims {
            register.enter(claim, *contender, caller);
        }
    }
    Ok(())
}

impl Arena {
    pub(crate) fn release(&self, contender: ExecId) {
        let mut register = locked(&self.register);
        for claim in register.by_contender.remove(&contender).unwrap_or_default() {
            let side = register.side_mut(claim.writes);
            let Some(holders) = side.get_mut(claim.anchor.as_str()) else { continue };
            let Some(by) = holders.get_mut(&claim) else { continue };
            by.remove(&contender);
            if by.is_empty() {
                holders.remove(&claim);
            }
            if holders.is_empty() {
                side.remove(claim.anchor.as_str());
            }
        }
    }

    pub(crate) fn close(&self) {
        *self.closed.write().unwrap_or_else(std::sync::PoisonError::into_inner) = true;
        *locked(&self.register) = Register::default();
    }
}

impl Register {
    fn side_mut(&mut self, writes: bool) -> &mut BTreeMap<Box<str>, Holders> {
        if writes { &mut self.writes } else { &mut self.reads }
    }

    fn conflict(&self, claim: &Claim, contender: ExecId) -> Option<Conflict> {
        let anchor = claim.anchor.as_str();
        let own_side = if claim.writes { &self.writes } else { &self.reads };
        let is_held = own_side.get(anchor).and_then(|it| it.get(claim)).is_some_and(|by| by.contains_key(&contender));
        if is_held || self.by_contender.keys().all(|other| *other == contender) {
            return None;
        }
        let inside = format!("{}/", anchor.trim_end_matches('/'));
        let sides = [Some(&self.writes), claim.writes.then_some(&self.reads)];
        sides.into_iter().flatten().find_map(|side| {
            let above = ancestors(anchor).chain([anchor]).filter_map(|folder| side.get(folder));
            let below = side
                .range::<str, _>((Bound::Excluded(&*inside), Bound::Unbounded))
                .take_while(|(other, _)| other.starts_with(&inside))
                .map(|(_, holders)| holders);
            above.chain(below).find_map(|holders| {
                let colliding = holders.iter().filter_map(|(other, by)| {
                    let (_, holder) = by.iter().find(|(id, _)| **id != contender)?;
                    claim.collides_with(other).then_some((other, holder))
                });
                // Not just the first, whose place in the map differs from run to run.
                let (other, holder) = colliding.min_by_key(|&(other, holder)| (holder.id(), other.pattern()))?;
                Some(Conflict { own: claim.clone(), other: other.clone(), holder: holder.clone() })
            })
        })
    }

    fn enter(&mut self, claim: &Claim, contender: ExecId, caller: &Caller) {
        let holders = self.side_mut(claim.writes).entry(claim.anchor.as_str().into()).or_default();
        if let std::collections::btree_map::Entry::Vacant(seat) =
            holders.entry(claim.clone()).or_default().entry(contender)
        {
            seat.insert(caller.clone());
            self.by_contender.entry(contender).or_default().push(claim.clone());
        }
    }
}
