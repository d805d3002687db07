//! Listing, globbing and grepping. They show and cross mount points, and leave out what the policy does not allow.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Access, Op, Target};
use crate::backend::{Select, VfsAccess, if_found};
use crate::claims::Region;
use crate::path::{self, ancestors, tree_order};
use crate::{
    DirEntry, Error, ErrorCode, FileType, Found, Glob, GrepQuery, GrepResult, Listing, Operation, Result, Stat, Step,
    VfsPath,
};

/// One backend's share of a search: its session, the folder to search, and that folder's path below the search's root.
type Visit<'a> = &'a mut dyn FnMut(&mut dyn VfsAccess, &VfsPath, &str, Select<'_>) -> Result<()>;

impl Access {
    /// A folder's entries.
    pub fn list(&self, path: &str) -> Result<Listing> {
        let (mut op, target) = self.begin_on(path, Operation::List, Region::Listing)?;
        let own =
            if op.is_only_on_the_way(&target) { Vec::new() } else { op.on_file(&target, |it, path| it.list(path))? };
        let mut entries: BTreeMap<String, Stat> = own.into_iter().map(|entry| (entry.name, entry.stat)).collect();
        for (_, rest) in op.mounts().below(&target.real) {
            let name = rest.split('/').next().unwrap_or_default();
            if entries.get(name).is_none_or(|stat| stat.kind != FileType::Directory) {
                entries.insert(name.to_owned(), Stat::new(FileType::Directory, 0));
            }
        }
        let total = entries.len();
        entries.retain(|name, _| self.judge_below(&target, name, Operation::Stat).is_ok());
        let denied = total - entries.len();
        for (name, stat) in &mut entries {
            op.describe_staged(&target, name, stat)?;
        }
        Ok(Listing { entries: entries.into_iter().map(|(name, stat)| DirEntry { name, stat }).collect(), denied })
    }

    /// The files and folders that match an absolute [`Glob`].
    pub fn glob(&self, pattern: &str) -> Result<Found> {
        let Some((op, folder, glob)) = if_found(self.begin_glob(pattern))? else { return Ok(Found::default()) };
        let select =
            |path: &str, kind| Step::new(glob.matches(path), kind == FileType::Directory && glob.may_match_below(path));
        if_found(self.find(op, &folder, &select)).map(Option::unwrap_or_default)
    }

    /// Starts a glob, and gives the folder before the pattern's first star, and the pattern below that folder.
    pub(super) fn begin_glob(&self, pattern: &str) -> Result<(Op<'_>, Arc<Target>, Arc<Glob>)> {
        let literal = pattern.split('*').next().unwrap_or_default();
        let (folder, rest) = pattern.split_at(literal.rfind('/').map_or(0, |slash| slash + 1));
        let glob = Arc::new(Glob::new(rest).map_err(|error| error.about(pattern))?);
        if folder.is_empty() || rest.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
            let message = format!("the pattern {pattern:?} is relative, or has an empty, `.` or `..` segment");
            return Err(Error::new(ErrorCode::InvalidPattern, message, "write it as in /project/**/*.md"));
        }
        let (op, folder) = self.begin_on(folder, Operation::List, Region::Pattern(Arc::clone(&glob)))?;
        Ok((op, folder, glob))
    }

    /// The entries below the folder `root` that `select` takes. It is given their paths from there.
    pub fn search(&self, root: &str, select: impl Fn(&str, FileType) -> Step + Sync) -> Result<Found> {
        let (op, root) = self.begin_on(root, Operation::List, Region::Subtree)?;
        self.find(op, &root, &select)
    }

    /// The entries below `root` that `select` takes and the policy allows, by their paths as replies show them.
    fn find(&self, mut op: Op<'_>, root: &Target, select: Select<'_>) -> Result<Found> {
        let mut found = op.find(root, select, true)?;
        for (path, _) in &mut found.entries {
            *path = self.show_below(root, path);
        }
        Ok(found)
    }

    /// The matching lines of the file `root`, or of every file below it. Links below it are not followed.
    pub fn grep(&self, root: &str, query: &GrepQuery) -> Result<GrepResult> {
        self.grep_where(root, query, |_, _| Step::Take)
    }

    /// [`grep`](Self::grep), in the files that `select` takes.
    pub fn grep_where(
        &self,
        root: &str,
        query: &GrepQuery,
        select: impl Fn(&str, FileType) -> Step + Sync,
    ) -> Result<GrepResult> {
        if query.pattern.is_empty() || query.pattern.contains('\n') {
            let hint = "search for something within one line";
            return Err(Error::new(ErrorCode::InvalidPattern, "the pattern is empty, or spans lines", hint));
        }
        let query = GrepQuery { engine: self.namespace.engine, ..query.clone() };
        let (mut op, target) = self.begin_grep(root)?;
        let mut result = GrepResult::default();
        let (_, denied) =
            op.traverse(&target, &select, Some(Operation::Read), &mut |backend, folder, offset, select| {
                let mut part = backend.grep(folder, &query, select)?;
                for found in &mut part.matches {
                    found.path = path::join(offset, &found.path);
                }
                result.absorb(part);
                Ok(())
            })?;
        result.denied += denied;
        result.finish(&query);
        for found in &mut result.matches {
            found.path = self.show_below(&target, &found.path);
        }
        Ok(result)
    }

    /// Starts a grep. Of a folder, that is a listing too.
    pub(super) fn begin_grep(&self, root: &str) -> Result<(Op<'_>, Arc<Target>)> {
        let mut op = self.begin()?;
        let target = op.target(root, Operation::Read, true)?;
        if let Err(refusal) = op.permit(&target, Operation::List)
            && op.stat(&target)?.kind == FileType::Directory
        {
            return Err(refusal);
        }
        op.claim(&[(&target, Region::Subtree, false)])?;
        Ok((op, target))
    }

    pub(super) fn judge_below(&self, folder: &Target, rest: &str, operation: Operation) -> Result<()> {
        let given = path::join(folder.given.as_str(), rest);
        let real = (folder.real != folder.given).then(|| path::join(folder.real.as_str(), rest));
        self.judge_spellings(&given, real.as_deref().unwrap_or(&given), operation)
    }

    fn show_below(&self, folder: &Target, rest: &str) -> String {
        self.namespace.mounts.display(path::join(folder.given.as_str(), rest))
    }
}

impl Op<'_> {
    /// The entries that `select` takes, by their paths below `folder`. The policy is asked only if `filtered`.
    pub(super) fn find(&mut self, folder: &Target, select: Select<'_>, filtered: bool) -> Result<Found> {
        let mut found = Found::default();
        let (on_the_way, denied) = self.traverse(
            folder,
            select,
            filtered.then_some(Operation::Stat),
            &mut |backend, folder, offset, select| {
                let part = backend.glob(folder, select)?;
                found.entries.extend(
                    part.entries
                        .into_iter()
                        .map(|(it, kind)| (if offset.is_empty() { it } else { path::join(offset, &it) }, kind)),
                );
                found.unreadable += part.unreadable;
                Ok(())
            },
        )?;
        found.entries.extend(on_the_way.into_iter().map(|folder| (folder, FileType::Directory)));
        found.entries.sort_unstable_by(|(a, _), (b, _)| tree_order(a, b));
        found.denied = denied;
        Ok(found)
    }

    /// Visits each backend at or below `root`. Gives the folders taken on the way to mount points, and the number of
    /// entries on which the policy did not allow `operation`.
    fn traverse(
        &mut self,
        root: &Target,
        select: Select<'_>,
        operation: Option<Operation>,
        visit: Visit<'_>,
    ) -> Result<(Vec<String>, usize)> {
        let access = self.access;
        let denied = AtomicUsize::new(0);
        let step_at = |path: &str, kind| {
            let step = select(path, kind);
            let allows = |operation| access.judge_below(root, path, operation).is_ok();
            let Some(operation) = operation else { return step };
            let enters = kind == FileType::Directory && step.enters();
            let allowed = Step::new(step.takes() && allows(operation), enters && allows(Operation::List));
            if allowed != Step::new(step.takes(), enters) {
                denied.fetch_add(1, Ordering::Relaxed);
            }
            allowed
        };
        // The folders that lead to mount points are decided here, once, since a backend may or may not have them too.
        let below: Vec<(usize, &str)> = self.mounts().below(&root.real).collect();
        let on_the_way: BTreeSet<&str> = below.iter().flat_map(|(_, rest)| ancestors(rest).chain([*rest])).collect();
        let mut steps: BTreeMap<&str, Step> = BTreeMap::new();
        for folder in on_the_way {
            let reached = ancestors(folder).next_back().is_none_or(|parent| steps[parent].enters());
            steps.insert(folder, if reached { step_at(folder, FileType::Directory) } else { Step::Skip });
        }
        let select_in = |offset: &str, path: &str, kind| {
            let joined = (!offset.is_empty()).then(|| path::join(offset, path));
            let path = joined.as_deref().unwrap_or(path);
            match steps.get(path) {
                Some(step) => Step::new(false, step.enters() && below.iter().all(|(_, mount)| *mount != path)),
                None => step_at(path, kind),
            }
        };
        if !self.is_only_on_the_way(root) {
            self.on_file(root, |backend, folder| visit(backend, folder, "", &|path, kind| select_in("", path, kind)))?;
        }
        for &(mount, offset) in below.iter().filter(|(_, offset)| steps[offset].enters()) {
            let visited = self.session(mount).and_then(|backend| {
                visit(backend, &VfsPath::intern("/"), offset, &|path, kind| select_in(offset, path, kind))
            });
            visited.map_err(|error| {
                super::pipeline::name(self.mounts(), &path::join(root.given.as_str(), offset), error)
            })?;
        }
        let taken = steps.iter().filter(|(_, step)| step.takes()).map(|(folder, _)| (*folder).to_owned()).collect();
        Ok((taken, denied.load(Ordering::Relaxed)))
    }
}
