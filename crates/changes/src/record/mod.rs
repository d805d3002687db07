//! What happens around a call: [`Recorder`].

mod after;
mod before;
mod carrying;
mod formatters;
mod saving;
mod turns;
mod waiting;

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io, thread};

use soulfs_gate::{EffectKind, Effects, Objection};
use soulfs_vault::Revision;
use soulfs_vfs::{Error, FileLock, Result};

pub use self::after::CallEnd;
pub use self::before::ToolUse;
use self::waiting::Timing;
use crate::calls::Author;
use crate::conversation::{Conversation, Glimpse};
use crate::credit::Sitting;
use crate::fault::Fallible;
use crate::histories::{Histories, PATIENCE};
use crate::look::Scan;
use crate::project::{ProjectHistory, real};
use crate::seat::Seat;
use crate::{clock, entry};

/// How long a hook looks. With the wait for the lock and the commit, the two hooks of a call stay within 2 s.
const HOOK_TIME: Duration = Duration::from_millis(600);
const HOOK_PATIENCE: Duration = Duration::from_millis(900);
/// In the background a look is cut into parts this long, so that hooks get the lock in between.
const BACKGROUND_TIME: Duration = Duration::from_millis(150);
const BACKGROUND_PAUSE: Duration = Duration::from_millis(10);

/// Records calls in the histories of one home. None of its errors is a reason to refuse a call.
#[derive(Clone)]
pub struct Recorder {
    histories: Histories,
    /// The soulfs binary, which is started for long work. Without it that is left for [`tend`](Self::tend).
    program: Option<PathBuf>,
}

impl Recorder {
    /// `None` if there is no home at the absolute `home`, or it keeps no histories.
    pub fn of(home: &Path, program: Option<PathBuf>) -> Result<Option<Self>> {
        if !home.join("record.toml").exists() {
            return Ok(None);
        }
        let histories = Histories::of(home)?;
        Ok((!histories.settings.is_off).then_some(Self { histories, program }))
    }

    /// A conversation starts in `folder`. What has changed until now is not work that it could have missed.
    pub fn start(&self, author: &Author, folder: &Path) -> Result<()> {
        let project = ProjectHistory::around(&self.histories.home, &real(folder));
        let is_looked_at = project.is_walked() && self.histories.settings.is_on_in(&project.root);
        self.conversation(author).begin().map_err(unwritable)?;
        if is_looked_at {
            self.sit(&project, |sitting| Ok(((), sitting.catch_up(None)?)))?;
        }
        Ok(())
    }

    /// A call is about to run. Saves what it may change, and gives the reasons against it.
    ///
    /// Follow it with [`end`](Self::end), or if the call will not run, with [`cancel`](Self::cancel).
    pub fn begin(&self, call: &ToolUse<'_>, effects: &Effects) -> Result<Vec<Objection>> {
        let conversation = self.conversation(call.author);
        conversation.begin().map_err(unwritable)?;
        let mut objections = Vec::new();
        for part in before::parts(&self.histories, call.folders, effects) {
            let entered = conversation.enter(&part.project.root);
            objections.extend(self.sit(&part.project, |sitting| {
                entered?;
                sitting.begin_call(call, &part, &conversation)
            })?);
        }
        Ok(objections)
    }

    /// The agent will be shown the files that `effects` show, if `call` runs.
    ///
    /// A person may yet refuse a call that `is_asked_about`, or that does more than read. That one counts from its end.
    pub fn note_shown(&self, call: &ToolUse<'_>, effects: &Effects, is_asked_about: bool) -> Result<()> {
        let mut glimpses = Vec::new();
        for shown in effects.files.iter().filter(|file| file.kind == EffectKind::Shows) {
            let time = clock::earliest_stamp();
            if let Ok(meta) = fs::metadata(&shown.path)
                && meta.is_file()
            {
                let revision = entry::read_bytes(&shown.path, &meta).map(|bytes| Revision::of(&bytes));
                glimpses.push((shown.path.as_path(), Glimpse { time, revision }));
            }
        }
        let conversation = self.conversation(call.author);
        let may_be_refused = is_asked_about || !effects.writes_from.is_empty();
        if may_be_refused && !glimpses.is_empty() {
            return conversation.may_see(call.key, &glimpses).map_err(unwritable);
        }
        glimpses.iter().try_for_each(|(path, it)| conversation.saw(path, it.time, it.revision)).map_err(unwritable)
    }

    /// Takes a [`Seat`] of `client`, for its server that has `started` under the name `actor`.
    pub fn take_seat(&self, client: &str, actor: &str, started: SystemTime) -> Result<Seat> {
        Seat::take(&self.histories.home, client, actor, started).map_err(unwritable)
    }

    /// The agent has just been shown this version of the file at the real `path`.
    pub fn note_version_shown(&self, author: &Author, path: &Path, revision: Option<Revision>) -> Result<()> {
        // A change between the read and now must count as a later one.
        let time = clock::earliest_stamp() - clock::SECOND;
        self.conversation(author).saw(path, time, revision).map_err(unwritable)
    }

    /// The call that began with this `key` has been refused.
    pub fn cancel(&self, author: &Author, key: &str) -> Result<()> {
        self.in_projects_of(author, |sitting| sitting.cancel_call(author, key).map(|()| true))
    }

    /// The call that began with this `key` has returned. One that only read has nothing to end.
    pub fn end(&self, author: &Author, key: &str, end: &CallEnd<'_>) -> Result<()> {
        let conversation = self.conversation(author);
        // A wait for the history's lock is no wait of the call's.
        let timing = Timing::of(end.duration);
        let shown = conversation.has_ended(key).map_err(unwritable);
        self.in_projects_of(author, |sitting| sitting.end_call(author, key, end, timing, &conversation)).and(shown)
    }

    /// The calls with these `keys` are all over, whether they ran or not, and so are the harness's own hooks after them.
    pub fn end_batch(&self, author: &Author, keys: &[String]) -> Result<()> {
        self.in_projects_of(author, |sitting| sitting.end_batch(author, keys))
    }

    /// The agent's turn is over.
    pub fn end_turn(&self, author: &Author) -> Result<()> {
        self.in_projects_of(author, |sitting| sitting.end_turn(author))
    }

    /// Does what takes too long for a hook: finishes the look at the project at `root`, and keeps all within bounds.
    pub fn tend(&self, root: &Path) -> Result<()> {
        let project = ProjectHistory::spelled(&self.histories.home, root);
        if project.exists() && project.is_walked() && self.histories.settings.is_on_in(root) {
            let lock = fs::File::create(project.folder.join("tending"))
                .and_then(|it| FileLock::take(it, true, Duration::ZERO));
            // Without the lock, another process is at it.
            let Some(_lock) = lock.map_err(unwritable)? else { return Ok(()) };
            self.finish_look(&project).inspect_err(|error| project.note_fault(error.message()))?;
        }
        self.histories.tidy_if_due()
    }

    fn finish_look(&self, project: &ProjectHistory) -> Result<()> {
        // Calls that end during one round leave their changes for the next.
        for _ in 0..3 {
            let spent = self.histories.sit(project, PATIENCE, None, |sitting| Ok(sitting.spent_calls()))?;
            let Some(scan) = Scan::of(&project.root, &self.histories.ignoring(project), None) else { continue };
            let next_part = |sitting: &mut Sitting<'_>| {
                sitting.look.deadline = Some(Instant::now() + BACKGROUND_TIME);
                Ok((sitting.catch_up_from(&scan, &spent)?, sitting.spent_calls().is_empty()))
            };
            loop {
                match self.histories.sit(project, PATIENCE, None, next_part)? {
                    (true, true) => return Ok(()),
                    (true, false) => break,
                    (false, _) => thread::sleep(BACKGROUND_PAUSE),
                }
            }
        }
        Ok(())
    }

    fn conversation(&self, author: &Author) -> Conversation {
        Conversation::of(&self.histories.home, author)
    }

    /// `work` gives whether its look has finished.
    fn in_projects_of(&self, author: &Author, work: impl Fn(&mut Sitting<'_>) -> Fallible<bool>) -> Result<()> {
        for root in self.conversation(author).projects().map_err(unwritable)? {
            let project = ProjectHistory::spelled(&self.histories.home, &root);
            if project.exists() && self.histories.settings.is_on_in(&root) {
                self.sit(&project, |sitting| Ok(((), work(sitting)?)))?;
            }
        }
        Ok(())
    }

    /// Does a hook's `work`, which also gives whether its look has finished. What is left goes to the background.
    fn sit<T>(
        &self,
        project: &ProjectHistory,
        work: impl FnOnce(&mut Sitting<'_>) -> Fallible<(T, bool)>,
    ) -> Result<T> {
        let deadline = Instant::now() + HOOK_TIME;
        let done = self.histories.sit(project, HOOK_PATIENCE, Some(deadline), |sitting| {
            let (answer, is_finished) = work(sitting)?;
            Ok((answer, is_finished && !self.histories.needs_tidying(sitting.journal)?))
        });
        let (answer, is_finished) = done.inspect_err(|error| project.note_fault(error.message()))?;
        if !is_finished {
            self.tend_in_background(&project.root);
        }
        Ok(answer)
    }

    /// If it cannot be started, later hooks do the work bit by bit.
    fn tend_in_background(&self, root: &Path) {
        let Some(mut command) = self.program.as_ref().map(Command::new) else { return };
        command.args(["changes", "--tend", "--home"]).arg(&self.histories.home).arg(root).current_dir("/");
        // A harness waits for its hook's pipes to close, and may end the hook's whole group.
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        if let Ok(mut child) = command.spawn() {
            let _ = thread::Builder::new().spawn(move || child.wait());
        }
    }
}

fn unwritable(cause: io::Error) -> Error {
    Error::io("keep what this conversation has seen and done", &cause)
}
