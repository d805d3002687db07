//! One memory, not two: taking in what a harness keeps by itself, following its changes, and giving back what it lacks.
//!
//! A harness's instructions stay its own. They are copied for the other harnesses, and looked at again at each start.
//! Its memory is copied and then turned off, so disconnecting writes back what was saved meanwhile.

mod belongings;
mod erasing;
mod giving_back;
mod ledger;
mod repeats;
mod taking;

use std::path::Path;

use soulfs_harness::Harness;
use soulfs_home::Home;
use soulfs_vault::VaultName;
use soulfs_vfs::Result;

pub use self::belongings::{Belongings, OwnNote, ProjectMemory};
pub use self::erasing::{keep_erased, own_files_holding, own_files_of};
pub use self::giving_back::give_back;
use self::ledger::Ledger;
pub use self::repeats::leave_out_repeats;
pub use self::taking::Intake;
use self::taking::Taking;
use crate::project::KnownProject;

/// Copies `belongings` into `soul`, and from now on follows them. A repeat takes only what has changed since.
pub fn take_in(home: &Home, soul: &VaultName, belongings: &Belongings) -> Result<Intake> {
    if belongings.folder.is_none() && !belongings.harness.has_own_memory() {
        return Ok(Intake::default());
    }
    Ledger::change(home.dir(), |ledger| {
        let mut taking = Taking::new(home, ledger.follow(belongings, soul));
        taking.take_instructions(belongings)?;
        belongings.memories.iter().try_for_each(|memory| taking.take_memory(memory))?;
        taking.note_global_memory()?;
        Ok(taking.intake)
    })
}

/// At the start of a conversation in `project`: takes in what has changed in the files that are followed.
pub fn catch_up(home: &Home, project: Option<&KnownProject>) -> Result<Intake> {
    if !Ledger::exists(home.dir()) {
        return Ok(Intake::default());
    }
    Ledger::change(home.dir(), |ledger| {
        let mut intake = Intake::default();
        for followed in &mut ledger.followed {
            let Some(harness) = Harness::named(&followed.harness) else { continue };
            let mut belongings = Belongings::none_of(harness);
            // A folder that is missing may be on a volume that is not mounted.
            if let Some(folder) = followed.folder.clone().filter(|folder| folder.is_dir()) {
                belongings.add_instructions(folder);
            }
            let root = project.and_then(|project| project.root.as_deref()).filter(|_| followed.replaces_memory);
            if let Some(folder) = root.and_then(|root| harness.memory_folder_of(root)) {
                belongings.add_memory(home.dir(), folder)?;
            }
            let mut taking = Taking::new(home, followed);
            taking.take_instructions(&belongings)?;
            belongings.memories.iter().try_for_each(|memory| taking.take_memory(memory))?;
            intake.add(taking.intake);
        }
        Ok(intake)
    })
}

/// Has what was taken into the soul `from` go on in `to`, or with none stops following it.
pub fn follow_soul(home: &Path, from: &VaultName, to: Option<&VaultName>) -> Result<()> {
    if !Ledger::exists(home) {
        return Ok(());
    }
    Ledger::change(home, |ledger| {
        ledger.followed.retain(|followed| followed.soul != *from || to.is_some());
        for (followed, to) in
            ledger.followed.iter_mut().filter(|followed| followed.soul == *from).filter_map(|it| Some((it, to?)))
        {
            followed.soul = to.clone();
        }
        Ok(())
    })
}
