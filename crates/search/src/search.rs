//! One search: look for hand edits, rank, filter, and cut the snippets.
//!
//! `soulfs search` and the server look through a delta store's files every time, and so does `search_notes` in a vault
//! of up to 1,000 notes. In a larger one it looks at most once in 5 seconds for each 10,000 notes. In between, it
//! checks the files of its hits, and looks again before it finds nothing. So it never shows text that was edited away,
//! but can miss a note that was just typed if others match.

use std::time::{Duration, Instant};

use soulfs_links::searchable;
use soulfs_vault::storage::Scope;
use soulfs_vault::{NoteId, Vault, VaultName};
use soulfs_vfs::{Result, locked};
use unicode_normalization::UnicodeNormalization;

use crate::index::{Index, IndexView, Segment, TermKind};
use crate::note::{NoteOutline, plain_tag};
use crate::pace::Pace;
use crate::query::{SearchHit, SearchPassage, SearchQuery};
use crate::rank::{Ranking, Scored};
use crate::snippet::passages;

/// A vault of up to this many notes is looked through for every search.
const FEW_NOTES: usize = 1000;
/// Recall looks through a vault of up to this many notes. For a larger one it relies on the looks of searches.
pub(crate) const ALWAYS_LOOKED_AT: usize = 300;
/// For how long one look through a larger vault serves, for each of its notes: some 200 times what it took.
const PAUSE_PER_NOTE: Duration = Duration::from_micros(500);

/// When a search looks through a vault's files for hand edits, which in a large vault is most of its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    /// Every time.
    Always,
    /// Not again so soon in a large vault. It still looks before it finds nothing, and at the files of its hits.
    Sparingly,
}

impl Index {
    /// The best hits among the notes that the caller `may_read`. `query` names its vaults.
    pub fn search(
        &self,
        vault: &Vault,
        query: &SearchQuery,
        look: Look,
        may_read: &dyn Fn(&NoteId) -> bool,
    ) -> Result<Vec<SearchHit>> {
        let (hits, spared) = self.read_after(look, vault, &query.vaults, |views| best_hits(views, query, may_read))?;
        for name in spared {
            let shown = hits.iter().filter(|hit| hit.id.vault() == name).map(|hit| hit.id.path());
            if hits.is_empty() || vault.has_outside_changes(name, &Scope::paths(shown))? {
                return self.search(vault, query, Look::Always, may_read);
            }
        }
        Ok(hits)
    }

    /// [`read`](Self::read), after a `look` for hand edits. Also gives the vaults that were spared it.
    pub(crate) fn read_after<'a, T>(
        &self,
        look: Look,
        vault: &Vault,
        names: &'a [VaultName],
        mut work: impl FnMut(&[IndexView<'_>]) -> Result<T>,
    ) -> Result<(T, Vec<&'a VaultName>)> {
        let started = Instant::now();
        let is_recent = |name: &VaultName| locked(&self.looked_over).get(name).is_some_and(|until| started < *until);
        let (spared, due): (Vec<_>, Vec<_>) = names.iter().partition(|it| look == Look::Sparingly && is_recent(it));
        spared.iter().for_each(|name| vault.look_at_attached(name));
        due.iter().try_for_each(|name| vault.refresh(name, &Scope::all()).map(drop))?;
        self.read(vault, names, |views| {
            for view in views.iter().filter(|view| due.contains(&view.vault)) {
                let notes = view.state.live_notes();
                if notes > ALWAYS_LOOKED_AT {
                    self.record_look(view.vault);
                }
                if notes > FEW_NOTES {
                    locked(&self.looked_over).insert(view.vault.clone(), started + PAUSE_PER_NOTE * notes as u32);
                }
            }
            Ok((work(views)?, spared.clone()))
        })
    }
}

fn best_hits(
    views: &[IndexView<'_>],
    query: &SearchQuery,
    may_read: &dyn Fn(&NoteId) -> bool,
) -> Result<Vec<SearchHit>> {
    let (views, segments): (Vec<&IndexView<'_>>, Vec<&Segment>) =
        views.iter().flat_map(|view| view.state.segments.iter().map(move |segment| (view, segment))).unzip();
    let passes = segments.iter().map(|segment| filter(segment, query)).collect::<Result<Vec<_>>>()?;
    let mut ranking = Ranking::new(query.words(), &segments, Pace::Thorough, |segment, note| passes[segment][note])?;
    let mut found: Vec<(Scored, NoteId)> = Vec::new();
    while found.len() < query.limit {
        let likeliest = ranking.next(query.limit - found.len());
        if likeliest.is_empty() {
            break;
        }
        // Equals are taken together, so that their ids decide between them.
        for equals in likeliest.chunk_by(|a, b| a.score == b.score) {
            for scored in equals {
                let id = views[scored.segment].vault.note(&segments[scored.segment].path(scored.note)?)?;
                if may_read(&id) {
                    found.push((*scored, id));
                }
            }
            if found.len() >= query.limit {
                break;
            }
        }
    }
    found.sort_by(|(a, a_id), (b, b_id)| b.score.total_cmp(&a.score).then_with(|| a_id.cmp(b_id)));
    let mut hits = Vec::new();
    for (scored, id) in found.into_iter().take(query.limit) {
        // Where the files are the truth, one can go at any moment.
        let Some(content) = views[scored.segment].snapshot.read(id.vault(), id.path())? else { continue };
        let text = searchable(&content.bytes);
        let NoteOutline { title, body, .. } = NoteOutline::of(id.path(), &text);
        let (best, more_passages) = passages(&text, ranking.best_stretches(&scored), body);
        let SearchPassage { snippet, start_line, end_line } = best;
        let score = (f64::from(scored.score) * 1e4).round() / 1e4;
        hits.push(SearchHit {
            id,
            revision: content.revision,
            score,
            title,
            snippet,
            start_line,
            end_line,
            more_passages,
        });
    }
    Ok(hits)
}

/// For each note of `segment`, whether it is in the query's folder and has its tags.
fn filter(segment: &Segment, query: &SearchQuery) -> Result<Vec<bool>> {
    let mut met = vec![0; segment.lengths.len()];
    let folder = query.folder.as_deref().map(|it| it.trim_start_matches("./").trim_matches('/'));
    let folder = folder.filter(|folder| !matches!(*folder, "" | "."));
    if let Some(folder) = folder {
        segment.notes(&folder.nfc().chain(['/']).collect::<String>(), |_, note, _| met[note as usize] += 1)?;
    }
    for tag in &query.tags {
        segment.postings(TermKind::Tag, &[plain_tag(tag)])?.list.iter().for_each(|it| met[it.note as usize] += 1);
    }
    Ok(met.into_iter().map(|met| met == query.tags.len() + usize::from(folder.is_some())).collect())
}
