//! Which links a move would harm, and the move that mends them.
//!
//! A move rewrites:
//!
//! - links to the note, unless they still find it, as `[[Owl]]` does in a new folder;
//! - the note's own relative links and embeds, to notes and to attachments, also in an HTML tag's `href`, `src`,
//!   `poster` or `data`;
//! - links to another note that the new name would capture or make ambiguous.
//!
//! Attachments stay where they are, and are found in the same order as notes. So `![](assets/map.png)` becomes
//! `![](../assets/map.png)`, while `![[map.png]]` stays if it still finds the same file. Where the store has no such
//! file, a Markdown path to an attachment is taken as relative, and so is any target that starts with `./` or `../`.
//!
//! Only a link's target changes, in the style that it had. The encoding, the line endings and all other bytes stay. One
//! exception: a wikilink or bare id that cannot hold the new name, such as `C# tips`, becomes a relative Markdown link.
//!
//! A move is refused in these cases:
//!
//! | Error | When |
//! |---|---|
//! | `unsupported_capability` | Links need fixing and the store has no `atomic_batch`, as the folder store does not |
//! | `unsupported` | A rewritten note would not read back as the same links, or its front matter would break |
//! | `too_large` | The moves and the notes to fix are more than 10,000 |

use std::collections::{HashMap, HashSet};

use soulfs_vault::{Change, NoteId, Request};
use soulfs_vfs::Result;

use crate::attachments::Attachments;
use crate::find::WrittenLink;
use crate::graph::{Graph, LinkedNote};
use crate::index::KeyIndex;
use crate::keys::name_key;
use crate::paths::{folder_of, last_name, relative, starts_with_dots, without_ending};
use crate::resolve::{Destination, NameIndex, Way, dangles, is_weakened};
use crate::rewrite::{Fix, rewrite};
use crate::scene::{Nearby, Scene};
use crate::{AffectedLinks, Dialect, Link, LinkKind, Moved};

/// A vault before and after some notes move.
struct Shift<'a> {
    moves: HashMap<&'a str, &'a NoteId>,
    /// The last names that come or go.
    changed_names: HashSet<String>,
    before: NameIndex,
    after: NameIndex,
    attachments: Attachments,
}

/// What a move does to one link.
struct Harm {
    fix: Fix,
    /// Where it should lead; `None` if that is no note.
    target: Option<NoteId>,
    /// If not, it still leads there, but by luck or in another case.
    dangles: bool,
}

impl<I: KeyIndex> Graph<'_, I> {
    /// What [`move_notes`](Self::move_notes) would do to links now.
    pub fn preview(&self, moves: &[Change], only: Option<&[NoteId]>) -> Result<AffectedLinks> {
        let vault = Change::moves_in(moves)?.0;
        self.in_one_state(vault, |scene| self.plan(scene, moves, only, |_, _, _, _| Ok(())))
    }

    /// Applies `moves` and rewrites the links that they affect, as one batch. With `only`, no other notes than those,
    /// by their ids after the move, are rewritten.
    pub fn move_notes(&self, request: &Request, moves: &[Change], only: Option<&[NoteId]>) -> Result<Moved> {
        // Any catching up is done now, so that writers do not wait for it.
        let vault = Change::moves_in(moves)?.0;
        self.in_one_state(vault, |_| Ok(()))?;
        let mut links = AffectedLinks::default();
        let receipt = self.vault.move_and_rewrite(request, moves, || {
            self.in_one_state(vault, |scene| {
                let mut notes = Vec::new();
                links = self.plan(scene, moves, only, |page, id, fixes, after| {
                    notes.push((id.clone(), page.encoding.encode(&rewrite(page, id, fixes, after)?)));
                    Ok(())
                })?;
                Ok(notes)
            })
        })?;
        Ok(Moved { receipt, links })
    }

    /// Calls `mend` with each note to rewrite, its new id, its fixes, and the names after the move.
    fn plan(
        &self,
        scene: &Scene<'_>,
        moves: &[Change],
        only: Option<&[NoteId]>,
        mut mend: impl FnMut(&LinkedNote, &NoteId, &[Fix], &NameIndex) -> Result<()>,
    ) -> Result<AffectedLinks> {
        let (vault, moves) = Change::moves_in(moves)?;
        let changed: Vec<_> = moves.iter().flat_map(|(from, to)| [from.path(), to.path()]).collect();
        let mut moved = Vec::new();
        for (from, _) in &moves {
            moved.extend(scene.read(from)?.into_iter().flat_map(|page| page.links));
        }
        let Nearby { mut sources, paths } = scene.nearby(&changed, &moved)?;
        let names = NameIndex::of_notes(scene.snapshot(), vault, paths, scene.dialect)?;
        let shift = Shift::new(&moves, names, Attachments::of(vault, self.notes_dir.as_deref()));
        sources.extend(moves.iter().map(|(from, _)| (*from).clone()));
        let only: Option<HashSet<_>> = only.map(|ids| ids.iter().collect());
        let mut affected = AffectedLinks::default();
        for source in &sources {
            let Some(page) = scene.read(source)? else { continue };
            let id = shift.moves.get(source.path()).filter(|_| source.vault() == vault).map_or(source, |to| to);
            let may_rewrite = page.is_text && id.vault() == vault && only.as_ref().is_none_or(|only| only.contains(id));
            let mut fixes = Vec::new();
            for index in 0..page.links.len() {
                let Some(Harm { fix, target, dangles }) = shift.harm(&page, index, id)? else { continue };
                let link = Link { source: id.clone(), ..page.describe(index, fix.reading, target) };
                if may_rewrite {
                    affected.updated.push(link);
                    fixes.push(fix);
                } else if dangles {
                    affected.dangling.push(link);
                }
            }
            if !fixes.is_empty() {
                mend(&page, id, &fixes, &shift.after)?;
            }
        }
        Ok(affected)
    }
}

impl<'a> Shift<'a> {
    fn new(moves: &[(&'a NoteId, &'a NoteId)], before: NameIndex, attachments: Attachments) -> Self {
        let changed_names = moves.iter().flat_map(|(from, to)| [name_key(from.path()), name_key(to.path())]).collect();
        let moves: HashMap<_, _> = moves.iter().map(|(from, to)| (from.path(), *to)).collect();
        let after = before.after(|path| moves.get(path).map_or(path, |to| to.path()).to_owned());
        Self { moves, changed_names, before, after, attachments }
    }

    /// What the move does to the page's link number `index`; `None` if nothing. `id` is the page's after the move.
    fn harm(&self, page: &LinkedNote, index: usize, id: &NoteId) -> Result<Option<Harm>> {
        let link = &page.links[index];
        // The name of a page in Logseq need not be that of its file.
        let has_other_name = page.dialect != Dialect::Logseq
            && link.readings.iter().all(|it| !self.changed_names.contains(&name_key(&it.target)));
        if *id == page.id && has_other_name {
            return Ok(None);
        }
        let Some(was) = self.before.resolve(&page.id, link) else {
            let Some(way) = self.attachments.new_way(link, &page.id, id) else { return Ok(None) };
            let fix = Fix { index, reading: 0, spelling: way.spelling, path: None };
            return Ok(Some(Harm { fix, target: None, dangles: way.dangles }));
        };
        let target =
            self.moves.get(was.path).map_or_else(|| self.after.vault.note(was.path), |to| Ok((*to).clone()))?;
        let now = self.after.resolve(id, link).filter(|now| now.path == target.path());
        let dangles = dangles(link, &was, now.as_ref());
        if !dangles && now.is_some_and(|now| !is_weakened(link, &was, &now)) {
            return Ok(None);
        }
        let spelling = self.spelling(link, &was, id, &target);
        let fix = Fix { index, reading: was.reading, spelling, path: Some(target.path().to_owned()) };
        Ok(Some(Harm { fix, target: Some(target), dangles }))
    }

    /// A name for `target` that leaves no doubt, in the style that the link has.
    fn spelling(&self, link: &WrittenLink, was: &Destination<'_>, source: &NoteId, target: &NoteId) -> String {
        if was.way == Way::Id {
            return target.to_string();
        }
        if let Some(name) = self.after.page_name(target.path()).filter(|_| was.way == Way::Page) {
            return name;
        }
        let old = &link.readings[was.reading].target;
        let stem = without_ending(target.path());
        let needs_ending = without_ending(old) != old || without_ending(stem) != stem;
        let path = if needs_ending { target.path() } else { stem };
        let beside = relative(folder_of(source.path()), path);
        let dotted = if starts_with_dots(&beside) { beside.clone() } else { format!("./{beside}") };
        let is_markdown = link.kind == LinkKind::Markdown;
        let choices = match was.way {
            _ if old.starts_with('/') => return format!("/{path}"),
            _ if old.starts_with("./") || (starts_with_dots(old) && !is_markdown) => return dotted,
            Way::Relative if is_markdown => [beside.as_str(), &beside],
            _ if old.contains('/') => [path, &beside],
            _ => [last_name(path), path],
        };
        let is_sure = |choice: &&str| {
            let found = self.after.find(source, link.kind, choice);
            found.is_some_and(|(path, way)| path == target.path() && way != Way::Nearest)
        };
        choices.into_iter().find(is_sure).map_or(dotted, str::to_owned)
    }
}
