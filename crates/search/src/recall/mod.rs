//! Recall: the few passages that bear on a prompt, in a time that the prompt can wait for.
//!
//! Recall does a bounded amount of work, and answers `is_behind` where a search must do the rest.
//!
//! | When | Recall |
//! |---|---|
//! | The index lacks up to 500 notes and 1 MiB | Brings it up to date, in memory if another process holds it |
//! | It lacks more | Gives nothing, and is behind |
//! | A vault has up to 300 notes | Looks through its files for hand edits |
//! | It has more | Checks the files of its passages, and drops one that was edited. It is then behind, as it is when no search has looked for 10 minutes |
//! | The prompt's words have over 96 KiB of postings | Ranks without the commonest of them. They still count in a passage |
//! | The vaults have over 8 MiB of notes | Ranks without words that differ only in their endings |
//! | The store is a folder | Reads every note, as a search does, which is too slow for a prompt beyond a few thousand |

mod choice;
mod parts;
mod prompt;
mod query;
mod rarity;
mod rule;

use std::time::Duration;

use soulfs_vault::storage::Scope;
use soulfs_vault::{Capability, NoteId, Vault, VaultName};
use soulfs_vfs::Result;

pub use self::query::{RecallQuery, Recalled, RecalledPassage};
use crate::index::{Index, IndexView};
use crate::pace::Pace;
use crate::search::ALWAYS_LOOKED_AT;

/// How long a search's look through a large vault's files serves.
const LOOK_SERVES: Duration = Duration::from_secs(10 * 60);

/// An answer from what is committed, which hand edits may have overtaken.
struct Draft {
    passages: Vec<RecalledPassage>,
    /// The vaults with too many notes to look through.
    large: Vec<VaultName>,
}

impl Index {
    /// The passages that bear on a prompt, among the notes that the caller `may_read`. `query` names its vaults.
    ///
    /// It sees every finished write, or says that it is behind. The process may be killed at any point.
    pub fn recall(&self, vault: &Vault, query: &RecallQuery, may_read: &dyn Fn(&NoteId) -> bool) -> Result<Recalled> {
        query.vaults.iter().for_each(|name| vault.look_at_attached(name));
        let make_draft = || self.read_at(Pace::Hurried, vault, &query.vaults, |views| draft(views, query, may_read));
        let too_far_behind = Recalled { passages: Vec::new(), is_behind: true };
        // The draft comes before any look, since only an index that has caught up tells cheaply which vaults are small.
        let Some(mut draft) = make_draft()? else { return Ok(too_far_behind) };
        let mut has_hand_edits = false;
        for name in query.vaults.iter().filter(|name| !draft.large.contains(name)) {
            if vault.has_outside_changes(name, &Scope::all())? {
                vault.refresh(name, &Scope::all())?;
                has_hand_edits = true;
            }
        }
        if has_hand_edits {
            let Some(again) = make_draft()? else { return Ok(too_far_behind) };
            draft = again;
        }

        // A store without events has just had every note read.
        let relies_on_looks = vault.capabilities().has(Capability::ReplayableEvents);
        let is_look_overdue = draft.large.iter().any(|name| self.is_look_older_than(name, LOOK_SERVES));
        let mut recalled = Recalled { passages: Vec::new(), is_behind: relies_on_looks && is_look_overdue };
        for passage in draft.passages {
            let (name, path) = (passage.id.vault(), passage.id.path());
            // In a small vault, a hand edit that is held is still there after the refresh.
            let may_differ = has_hand_edits || draft.large.contains(name);
            if may_differ && vault.has_outside_changes(name, &Scope::paths([path]))? {
                recalled.is_behind = true;
            } else {
                recalled.passages.push(passage);
            }
        }
        Ok(recalled)
    }
}

fn draft(views: &[IndexView<'_>], query: &RecallQuery, may_read: &dyn Fn(&NoteId) -> bool) -> Result<Draft> {
    let large = views.iter().filter(|view| view.state.live_notes() > ALWAYS_LOOKED_AT);
    let passages = choice::passages(views, query, may_read)?;
    Ok(Draft { passages, large: large.map(|view| view.vault.clone()).collect() })
}
