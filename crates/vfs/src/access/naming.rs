//! From a path as it was typed to the one file that it names: other ways into a mount, other spellings, and links.

use std::path::Path;
use std::sync::Arc;

use super::pipeline::Hop;
use super::{Op, Target};
use crate::backend::Resolved;
use crate::mounts::Mount;
use crate::{Error, ErrorCode, Result, VfsPath};

/// More links in a row than this go in a circle.
const MAX_HOPS: usize = 40;

impl Op<'_> {
    /// Gives `target` with the path that it really has. A link at its end is followed only if `follow`.
    pub(super) fn trace(&mut self, target: Arc<Target>, follow: bool) -> Result<Arc<Target>> {
        let mounts = self.mounts();
        let mut target = self.enter_mount(target, follow)?;
        for _ in 0..MAX_HOPS {
            target = self.spell(target)?;
            let Some((mount, path)) = &target.place else { return Ok(target) };
            let real = match self.session(*mount)?.resolve(path, follow)? {
                Resolved::Same => return Ok(target),
                Resolved::Inside(rest) => mounts.table[*mount].prefix.join(&rest)?,
                Resolved::Host(host) => mounts.locate(&host).ok_or_else(|| mounts.outside("its link leads"))??,
            };
            let mut next = target.at(real, mounts);
            next.via.push(Hop { path: target.real.clone(), identity: target.identity.clone() });
            target = Arc::new(next);
        }
        Err(Error::new(ErrorCode::InvalidPath, "its links go in a circle", "remove one of the links"))
    }

    /// Takes a path that seems to be mounted nowhere, or to be scratch space, to the mounted folder that it reaches on
    /// the host, if there is one. On a Mac, `/tmp/p` is such a path for `/private/tmp/p`.
    fn enter_mount(&self, target: Arc<Target>, follow: bool) -> Result<Arc<Target>> {
        let mounts = self.mounts();
        let is_mounted = target.place.is_some() && !self.is_scratch(&target);
        if is_mounted {
            return Ok(target);
        }
        match mounts.nearest(Path::new(target.real.as_str()), follow, Mount::is_at_host_path) {
            Some((mount, rest)) => Ok(Arc::new(target.at(mount.prefix.join(&rest)?, mounts))),
            None => Ok(target),
        }
    }

    pub(super) fn is_scratch(&self, target: &Target) -> bool {
        target.place.as_ref().is_some_and(|(mount, _)| self.mounts().table[*mount].is_scratch)
    }

    /// Whether `target` is scratch space only because a mounted folder happens to lie below `/tmp`.
    ///
    /// With `/tmp/work/project` mounted, `../notes.txt` means a real file, and a write to it must not be dropped.
    pub(super) fn is_beside_a_mount(&self, target: &Target) -> bool {
        let Some((mount, path)) = &target.place else { return false };
        let Some((first, _)) = path.relative().split_once('/') else { return false };
        let leads_to_a_mount = |top: VfsPath| self.mounts().below(&top).next().is_some();
        self.is_scratch(target)
            && self.mounts().table[*mount].prefix.join(first).is_ok_and(leads_to_a_mount)
            && !self.holds_mounts(target)
    }

    /// Gives `target` the spelling that its volume has stored, which may be that of a mount further in.
    fn spell(&mut self, mut target: Arc<Target>) -> Result<Arc<Target>> {
        let mounts = self.mounts();
        while let Some((mount, path)) = &target.place {
            let Some(spelling) = self.session(*mount)?.spell(path)? else { break };
            let prefix = &mounts.table[*mount].prefix;
            let mut spelled = target.at(prefix.join(&spelling.stored)?, mounts);
            if spelled.place.as_ref().is_some_and(|(other, _)| other == mount) {
                spelled.identity = Some(prefix.join(&spelling.identity)?);
                return Ok(Arc::new(spelled));
            }
            target = Arc::new(spelled);
        }
        Ok(target)
    }

    /// Whether `target` lies in a read-only mount, also if it is reached by a second path such as a bind mount's.
    pub(super) fn is_read_only(&self, target: &Target) -> bool {
        let mounts = self.mounts();
        let Some((own, _)) = &target.place else { return false };
        let own = &mounts.table[*own];
        let has_read_only_folder = mounts.table.iter().any(|mount| mount.read_only && mount.is_at_host_path());
        if own.read_only || !has_read_only_folder || !own.is_at_host_path() {
            return own.read_only;
        }
        mounts
            .nearest(Path::new(target.real.as_str()), false, Mount::is_at_host_path)
            .is_some_and(|(mount, _)| mount.read_only)
    }

    /// The new path of `from`, if moving it to `to` would only spell its name another way.
    pub(super) fn respelling(&self, from: &Target, to: &Target) -> Result<Option<Target>> {
        let name = to.given.name();
        let is_another_spelling = to.real == from.real && name != from.real.name() && name != from.given.name();
        match from.real.parent() {
            Some(folder) if is_another_spelling => {
                Ok(Some(Target { identity: to.identity.clone(), ..to.at(folder.join(name)?, self.mounts()) }))
            }
            _ => Ok(None),
        }
    }
}
