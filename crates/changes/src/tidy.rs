//! Keeping the histories within their age and their room, oldest first.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use soulfs_gate::CHANGES_FOLDER;
use soulfs_vfs::{Error, Result};

use crate::clock::{self, DAY, Nanos};
use crate::conversation::conversations_folder;
use crate::credit::LAST_WALK;
use crate::fault::Fallible;
use crate::histories::{Histories, PATIENCE};
use crate::journal::Journal;
use crate::project::{ProjectHistory, projects};

/// How often they are tidied for age alone.
const EVERY: Duration = Duration::from_secs(6 * 60 * 60);
/// Each time that one has grown by this share of the room, all are measured.
const SHARES: u64 = 32;
/// The fact that holds a history's size when it last asked for that.
const TIDIED_SIZE: &str = "tidied size";

fn age_of(file: &Path) -> Option<Duration> {
    Some(fs::metadata(file).ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

impl Histories {
    /// A file whose time is that of the last tidying.
    fn tidied_file(&self) -> PathBuf {
        self.home.join(CHANGES_FOLDER).join("tidied")
    }

    fn set_tidied(&self, time: SystemTime) -> std::io::Result<()> {
        File::create(self.tidied_file())?.set_modified(time)
    }

    /// Whether it is time to tidy, now that `journal` has saved what it has.
    pub(crate) fn needs_tidying(&self, journal: &Journal) -> Fallible<bool> {
        if journal.bytes_taken.get() == 0 {
            return Ok(false);
        }
        let (size, tidied_size) = (journal.size()?, journal.fact::<u64>(TIDIED_SIZE)?);
        if size > tidied_size + self.settings.room() / SHARES {
            journal.set_fact(TIDIED_SIZE, &size)?;
            // Tidying holds a history's lock for long, so growth alone is no reason for it.
            let total: u64 = projects(&self.home).iter().map(ProjectHistory::size).sum();
            let is_tight = |size: u64, room: u64| size + self.settings.room() / SHARES > room;
            if is_tight(size, self.settings.room() / 2) || is_tight(total, self.settings.room()) {
                self.set_tidied(SystemTime::UNIX_EPOCH)?;
            }
        }
        match age_of(&self.tidied_file()) {
            Some(age) => Ok(age > EVERY),
            None => Ok(self.set_tidied(SystemTime::now()).map(|()| false)?),
        }
    }

    pub(crate) fn tidy_if_due(&self) -> Result<()> {
        if age_of(&self.tidied_file()).is_some_and(|age| age > EVERY) { self.tidy() } else { Ok(()) }
    }

    pub(crate) fn tidy(&self) -> Result<()> {
        self.set_tidied(SystemTime::now()).map_err(|cause| Error::io("tidy the histories of projects", &cause))?;
        let kept_for = Duration::from_secs(u64::from(self.settings.keep_days) * 24 * 60 * 60);
        let is_old = |file: &Path| age_of(file).is_some_and(|age| age > kept_for);
        for file in fs::read_dir(conversations_folder(&self.home)).into_iter().flatten().flatten() {
            // A conversation's list of projects goes with its other file.
            if is_old(&file.path().with_extension("")) || !file.path().with_extension("").exists() {
                let _ = fs::remove_file(file.path());
            }
        }
        let cutoff = clock::now().saturating_sub(DAY.saturating_mul(self.settings.keep_days.into()));
        for project in projects(&self.home) {
            match self.in_journal(&project, PATIENCE, |journal| journal.drop_steps_before(cutoff)) {
                Ok(last_use) if last_use < cutoff => self.remove(&project)?,
                Ok(_) => {}
                Err(error) => project.note_fault(error.message()),
            }
        }
        self.make_room()
    }

    /// Drops the oldest quarter of all steps until the rest fits, and then whole histories, the least used first.
    fn make_room(&self) -> Result<()> {
        loop {
            let projects = projects(&self.home);
            // One that is over its half saves nothing more, so it is treated as all are.
            let crowded: Vec<_> = projects.iter().filter(|it| it.size() > self.settings.room() / 2).collect();
            let is_over = projects.iter().map(ProjectHistory::size).sum::<u64>() > self.settings.room();
            let concerned = if is_over { projects.iter().collect() } else { crowded };
            let mut times: Vec<Nanos> = Vec::new();
            for project in &concerned {
                times.extend(self.in_journal(project, PATIENCE, |it| {
                    it.all("SELECT time FROM steps", [], |row| row.get::<_, Nanos>(0))
                })?);
            }
            times.sort_unstable();
            let cutoff = times.get(times.len() / 4).map_or(0, |time| time + 1);
            let mut uses = Vec::new();
            for project in concerned {
                uses.push((self.in_journal(project, PATIENCE, |journal| journal.drop_steps_before(cutoff))?, project));
            }
            match uses.into_iter().min_by_key(|(last_use, _)| *last_use) {
                _ if !times.is_empty() => {}
                Some((_, project)) if is_over => self.remove(project)?,
                _ => return Ok(()),
            }
        }
    }

    fn remove(&self, project: &ProjectHistory) -> Result<()> {
        self.in_journal(project, PATIENCE, |_| Ok(fs::remove_dir_all(&project.folder)?))
    }
}

impl Journal {
    /// Gives when the history was last used: its newest step, call or walk, or else when its project was first seen.
    fn drop_steps_before(&self, cutoff: Nanos) -> Fallible<Nanos> {
        let newest: Option<Nanos> = self.one("SELECT max(time) FROM steps", [], |row| row.get(0))?.flatten();
        let calls = self.open_calls()?.into_iter().map(|call| call.began);
        let last_use = calls
            .chain(newest)
            .chain([self.fact("last use")?, self.fact(LAST_WALK)?, self.project.made_at()])
            .max()
            .unwrap_or(0);
        self.set_fact("last use", &last_use)?;
        // By their numbers, so that no step is kept from before one that is gone.
        let last_dropped: Option<i64> =
            self.one("SELECT max(id) FROM steps WHERE time < ?", [cutoff], |row| row.get(0))?.flatten();
        self.run("DELETE FROM changes WHERE step <= ?", [last_dropped])?;
        self.run("DELETE FROM steps WHERE id <= ?", [last_dropped])?;
        self.run(
            "DELETE FROM facts WHERE name LIKE 'turn %' AND substr(name, 6) NOT IN (
               SELECT record ->> 'actor' FROM steps UNION SELECT record ->> '$.template.actor' FROM calls)",
            [],
        )?;
        self.drop_unused_contents()?;
        self.set_fact(TIDIED_SIZE, &self.size()?)?;
        self.commit_durably().map(|()| last_use)
    }
}
