//! Recording what soulfs's own tools and scripts do to a project's files, as a harness's hooks do for its tools.

use std::path::{Path, PathBuf};

use soulfs_changes::{Author, CallEnd, History, Recorder, ToolUse, UNSEEN_WORK, Viewer};
use soulfs_gate::{EffectKind, Effects, FileEffect, Objection};
use soulfs_home::{GateOptions, open_gate, working_folder};
use soulfs_vault::{Request, Revision};
use soulfs_vfs::{Access, Error, ErrorCode, Operation, Result};

use crate::mounts::Workspace;

/// One call of a tool of soulfs's own.
#[derive(Clone, Copy)]
pub struct OwnCall<'a> {
    /// Who makes it.
    pub author: &'a Author,
    /// The tool's name.
    pub tool: &'a str,
    /// Its script, or nothing.
    pub command: &'a str,
}

impl Workspace {
    /// A fault of the history stops nothing, and is a warning.
    fn with_recorder<T: Default>(&self, work: impl FnOnce(&Recorder) -> Result<T>) -> T {
        let recorder = Recorder::of(&self.home_dir, self.door_options.program.clone());
        recorder
            .and_then(|recorder| recorder.as_ref().map(work).transpose())
            .unwrap_or_else(|error| {
                self.door_options.warnings.warn(&format!(
                    "a change may not be recorded: {}; {}",
                    error.message(),
                    error.hint()
                ));
                None
            })
            .unwrap_or_default()
    }

    /// Does `work` as one step. `effects` gives what it will do to host files, and is asked only if a history is kept.
    ///
    /// It is refused if it would destroy work that its agent has not seen, and asks if it could not be undone.
    pub fn recorded<T, E: From<Error>>(
        &self,
        call: OwnCall<'_>,
        effects: impl FnOnce() -> Vec<FileEffect>,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let begun = self.with_recorder(|recorder| {
            let effects = Effects { files: effects(), ..Effects::default() };
            if effects.files.is_empty() {
                return Ok(None);
            }
            let key = Request::new(&call.author.actor)?.id().to_owned();
            let folders: Vec<PathBuf> = self.folders.iter().map(|folder| PathBuf::from(&folder.what)).collect();
            let OwnCall { author, tool, command } = call;
            let objections = recorder
                .begin(&ToolUse { author, folders: &folders, key: &key, tool, command, turn: None }, &effects)?;
            Ok(Some((key, objections)))
        });
        let Some((key, objections)) = begun else { return work() };
        if let Err(refusal) = objections.iter().try_for_each(|objection| self.hear(objection, call.author)) {
            self.with_recorder(|recorder| recorder.cancel(call.author, &key));
            return Err(refusal.into());
        }
        let done = work();
        self.with_recorder(|recorder| recorder.end(call.author, &key, &CallEnd::OWN_TOOL));
        done
    }

    fn hear(&self, objection: &Objection, author: &Author) -> Result<()> {
        if objection.rule != UNSEEN_WORK {
            return self.policy().hear(objection);
        }
        let path = objection.path.to_string_lossy();
        let may_read = self.vfs.acquire(&author.actor).authorize(&path, Operation::Read).is_ok();
        let diff =
            if may_read && !objection.diff.is_empty() { format!(":\n{}", objection.diff) } else { String::new() };
        let hint = "nothing was changed; read it again and redo your change, or use edit_file or append_file";
        Err(Error::new(ErrorCode::StaleWrite, format!("{}{diff}", objection.why), hint).about(path))
    }

    /// Does `work` on the history of the first folder, or else of the working directory, as far as an agent may.
    pub fn in_history<T>(
        &self,
        author: &Author,
        will_change: bool,
        work: impl FnOnce(&History<'_>) -> Result<T>,
    ) -> Result<T> {
        if will_change && (self.options.read_only || self.folders.iter().any(|folder| folder.read_only)) {
            return Err(Error::new(
                ErrorCode::ReadOnly,
                "this server has read-only mounts",
                "ask the user to run `soulfs undo`",
            ));
        }
        let folder = working_folder(self.folders.first().map(|folder| folder.what.clone().into()))?;
        let mut options = GateOptions::default();
        (options.soul, options.guarded) = (self.options.soul.clone(), self.options.guarded.clone());
        let (gate, harness) = (open_gate(&self.home_dir, &folder, &options)?, self.policy().harness());
        work(&History::of(
            &self.home_dir,
            &folder,
            Viewer::Agent { author: author.clone(), harness: &harness, gate: &gate },
        )?)
    }

    /// Keeps which versions of host files an agent has been shown, so that it outlasts this process.
    pub fn note_shown(&self, author: &Author, versions: &[(String, Option<Revision>)]) {
        for (path, revision) in versions.iter().filter(|(path, _)| path.starts_with('/')) {
            self.with_recorder(|recorder| recorder.note_version_shown(author, Path::new(path), *revision));
        }
    }
}

/// What doing `kind` to the absolute `path` comes to. Nothing, for a note or for what `access` may not change.
///
/// With `is_entry`, a link at its end is not followed.
pub fn effect_on(access: &Access, path: &str, kind: EffectKind, is_entry: bool) -> Option<FileEffect> {
    let real = match path.rsplit_once('/') {
        _ if path.starts_with("soul://") => return None,
        Some((folder, name)) if is_entry && !matches!(name, "" | "." | "..") => access
            .resolve(folder)
            .map(|folder| format!("{}/{name}", folder.trim_end_matches('/')))
            .or_else(|_| access.resolve(path)),
        _ => access.resolve(path),
    };
    let operation = if is_entry { Operation::Remove } else { Operation::Write };
    let real = real.ok().filter(|real| real.starts_with('/') && access.authorize(path, operation).is_ok())?;
    Some(FileEffect { path: real.into(), kind })
}
