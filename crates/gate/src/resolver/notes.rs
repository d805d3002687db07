//! The notes that a call reaches without naming them: below a folder, through a move in history, or in a bundle file.
//!
//! No finding names the note that was reached, since the agent reads the reason.
//!
//! For a note that a `deny` rule keeps from being read:
//!
//! | The agent | Then |
//! |---|---|
//! | Lists or searches with the MCP tools or a script | The note is left out |
//! | Runs a plain `soulfs ls`, `grep` or `search` on notes | The note is left out. `ls` and `grep` say how many were |
//! | Runs one after a `cd`, beside a command that is not known to be read-only, or so that soulfs would not know the agent | `ask`. The note is still left out, unless soulfs does not know the agent or the project |
//! | Runs a `soulfs links` on its vault | `ask`. Even then, `links`, `events` and `undo` fail rather than show or change the note |
//! | Asks for its history, also by an id that it had before a move, or restores it | `deny` |
//! | Moves or removes a folder that holds it | `deny` |
//! | Starts, or loads its identity | It is left out, and named as left out |
//! | Reads an older bundle that holds it | `deny` |
//!
//! To tell, the gate asks the store for the notes' names, and asks you if the store does not answer. What other notes
//! say of a denied note, as in a link, is not hidden. An agent's `soulfs bundle` or `card` that would run outside a
//! project with a `.soulfs.toml` counts as a read of all notes, since it would not find that project's rules there.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ignore::WalkBuilder;
use soulfs_rules::{Rule, Source, Surface, Text, Verdict};
use soulfs_vfs::Result;

use super::Resolver;
use crate::finding::{Finding, Subject, clip};
use crate::intent::{Access, Reach};
use crate::place::{NOTES, UNKNOWN_PART, is_within, text};
use crate::surroundings::NoteNames;

/// The user's rules that could object to some note, for one caller.
struct NoteRules<'a>(Vec<&'a Rule>);

impl<'a> NoteRules<'a> {
    /// The strictest that matches any of `ids`.
    fn strictest(&self, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Option<&'a Rule> {
        let about_one = |id: &str| {
            let id = Text::new(id);
            self.0.iter().copied().filter(|rule| rule.matches(&id)).max_by_key(|rule| rule.verdict)
        };
        ids.into_iter().filter_map(|id| about_one(id.as_ref())).max_by_key(|rule| rule.verdict)
    }
}

/// How a call on one id gets to other notes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    /// It reads or changes the notes below a folder.
    Contents,
    /// It lists the ids that start so.
    Names,
    /// It removes or moves a folder, and a refusal would name the note in the way.
    Removal,
    /// It looks into a note's history, which follows moves.
    History,
}

impl Route {
    fn of(url: &str, access: Access, reach: &Reach) -> Option<Self> {
        match (reach, access) {
            (Reach::Files(filter), _) if filter.follows_links => Some(Self::History),
            (Reach::Files(_), _) => Some(Self::Contents),
            (Reach::Below, Access::Read | Access::Look) => Some(Self::Names),
            (Reach::Below, Access::Remove) if !url.ends_with(".md") => Some(Self::Removal),
            _ => None,
        }
    }

    fn ids(self, url: &str, store: &dyn NoteNames) -> Result<Vec<String>> {
        let wild = [url.find('*'), url.find(UNKNOWN_PART)].into_iter().flatten().min();
        if self == Self::History {
            return if url.contains(UNKNOWN_PART) { Ok(Vec::new()) } else { store.trail(url) };
        }
        let start = &url[..wild.unwrap_or(url.len())];
        let is_prefix = self == Self::Names || wild.is_some() || start == NOTES;
        let mut ids = store.in_vault_of(url)?;
        ids.retain(|id| if is_prefix { id.starts_with(start) } else { is_within(id, start) });
        Ok(ids)
    }
}

impl Resolver {
    fn note_rules(&self, surface: Surface, mildest: Verdict, source: Source<'_>) -> NoteRules<'_> {
        let any_note = Text::new(NOTES);
        let rules = self.rules.on(surface, source).chain(self.untrusted.on(surface, source));
        NoteRules(rules.filter(|rule| rule.verdict >= mildest && rule.may_match_below(&any_note)).collect())
    }

    /// Whether a `deny` rule keeps the note `id` from `source`.
    pub(crate) fn denies_note(&self, id: &str, source: Source<'_>) -> bool {
        self.denials(source).strictest([id]).is_some()
    }

    /// The strictest rule about `source` reading the note `id`, of the user's and the built-in ones.
    pub(crate) fn note_verdict(&self, id: &str, source: Source<'_>) -> Verdict {
        let mut rules = self.note_rules(Surface::Read, Verdict::Ask, source);
        rules.0.extend(self.built_in.named.on(Surface::Read, source));
        rules.strictest([id]).map_or(Verdict::Pass, |rule| rule.verdict)
    }

    /// Only the built-in rule about other souls denies reading a note.
    pub(crate) fn is_of_another_soul(&self, id: &str, harness: &str) -> bool {
        let built_in = self.built_in.named.on(Surface::Read, Source { tool: "", harness });
        NoteRules(built_in.collect()).strictest([id]).is_some()
    }

    fn denials(&self, source: Source<'_>) -> NoteRules<'_> {
        self.note_rules(Surface::Read, Verdict::Deny, source)
    }

    /// The objection to the notes behind a path, which is given by its spellings with the real one last.
    pub(super) fn notes_behind(
        &self,
        values: &[String],
        access: Access,
        reach: &Reach,
        source: Source<'_>,
    ) -> Option<Finding> {
        let real = values.last()?;
        if real.starts_with(NOTES) {
            return self.behind_id(real, access, Route::of(real, access, reach)?, source);
        }
        self.in_store_folder(real, access, source).or_else(|| self.in_bundles(real, access, reach, source))
    }

    fn behind_id(&self, url: &str, access: Access, route: Route, source: Source<'_>) -> Option<Finding> {
        let surface = access.surface();
        let rules = match route {
            // A name is never worth a question.
            Route::Names | Route::Removal => self.denials(source),
            Route::Contents | Route::History => self.note_rules(surface, Verdict::Ask, source),
        };
        // A rule about the id itself has spoken already, and then the store need not be opened.
        let is_denied_itself = rules.strictest([url]).is_some_and(|rule| rule.verdict == Verdict::Deny);
        if rules.0.is_empty() || (is_denied_itself && route != Route::Removal) {
            return None;
        }
        let subject = Subject::new(surface, &[url.to_owned()]);
        let ids = match route.ids(url, self.note_names.as_deref()?) {
            Ok(ids) => ids,
            Err(error) => {
                let why = format!("the store does not say which notes it would reach ({})", clip(error.message()));
                return Some(Finding::built_in(Verdict::Ask, "unknown notes", why, subject));
            }
        };
        let rule = rules.strictest(ids.iter().filter(|id| *id != url))?;
        let why = match route {
            Route::Contents | Route::Names => {
                "it would reach a protected note; name a narrower folder, or use soulfs's MCP tools, which leave it out"
            }
            Route::Removal => "it holds a note that may not be read; take the other notes one by one",
            Route::History => "its history is that of a protected note, which has been moved",
        };
        let mut finding = because(why, rule, subject);
        if !access.is_change() && route != Route::History {
            finding.verdict = Verdict::Ask;
        }
        Some(finding)
    }

    /// The fence's denial, naming only the store's folder: a glob there may have been expanded to a denied note's file.
    fn in_store_folder(&self, real: &str, access: Access, source: Source<'_>) -> Option<Finding> {
        let fence = &self.built_in.fence;
        let is_fenced = |folder: &&Path| fence.matches(&Text::new(&folder.to_string_lossy()));
        let store = text(Path::new(real).ancestors().take_while(is_fenced).last()?);
        let has_denied_notes = !self.denials(source).0.is_empty();
        has_denied_notes.then(|| Finding::by(fence, Subject::new(access.surface(), &[store])))
    }

    /// A bundle that was saved before a rule was written, or for another harness, may hold a denied note.
    fn in_bundles(&self, real: &str, access: Access, reach: &Reach, source: Source<'_>) -> Option<Finding> {
        let is_deep = matches!(reach, Reach::Files(_)) || real.contains(UNKNOWN_PART);
        let (bundles, path) = (&self.built_in.bundles, Text::new(real));
        let reaches_bundles = bundles.matches(&path) || (is_deep && bundles.may_match_below(&path));
        if !matches!(access, Access::Read | Access::Mention | Access::Near) || !reaches_bundles {
            return None;
        }
        // A bundle is made for a harness, whichever tool then reads it.
        let rules = self.denials(Source { tool: "", ..source });
        if rules.0.is_empty() {
            return None;
        }
        let ids = self.bundled_ids(real, is_deep);
        let rule = rules.strictest(&ids).or_else(|| rules.strictest(self.later_ids(&ids)))?;
        let why = "a bundle there holds a note that this agent may not read; `load_identity` gives the identity without \
                   it, and a search must name another folder";
        Some(because(why, rule, Subject::new(Surface::Read, &[real.to_owned()])))
    }

    /// The ids of the notes in the bundle file `real`, or with `is_deep` in any below it.
    fn bundled_ids(&self, real: &str, is_deep: bool) -> BTreeSet<String> {
        let known = Path::new(real).ancestors().find(|folder| !text(folder).contains(UNKNOWN_PART));
        let bundles = self.built_in.bundles.clone();
        let mut walk = WalkBuilder::new(known.unwrap_or(Path::new(real)));
        walk.standard_filters(false).max_depth(if is_deep { None } else { Some(0) }).filter_entry(move |entry| {
            let path = text(entry.path());
            bundles.matches(&Text::new(&path)) || bundles.may_match_below(&Text::new(&path))
        });
        let files = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let mut ids = BTreeSet::new();
        // What this process cannot read, the agent cannot read either.
        for bytes in files.filter_map(|file| fs::read(file.path()).ok()) {
            let bundle = String::from_utf8_lossy(&bytes);
            let titles = bundle.lines().filter_map(|line| line.strip_prefix("===== ")?.strip_suffix(" ====="));
            ids.extend(titles.filter(|title| title.starts_with(NOTES)).map(str::to_owned));
        }
        ids
    }

    /// Where those of `ids` that are gone have been moved. Offline this finds none, since an agent needs its bundle.
    fn later_ids(&self, ids: &BTreeSet<String>) -> Vec<String> {
        let Some(store) = self.note_names.as_deref() else { return Vec::new() };
        let (mut present, mut later) = (BTreeSet::new(), Vec::new());
        for id in ids {
            if !present.contains(id) {
                let Ok(in_vault) = store.in_vault_of(id) else { break };
                present.extend(in_vault);
            }
            if !present.contains(id) {
                let trail = store.trail(id).unwrap_or_default();
                // On a store without history, any note could be this one.
                later.extend(if trail.is_empty() { Vec::from_iter(present.clone()) } else { trail });
            }
        }
        later
    }
}

/// What `rule` says of `subject`, with `why` before the rule's own reason.
fn because(why: &str, rule: &Rule, subject: Subject) -> Finding {
    let mut finding = Finding::by(rule, subject);
    let more = finding.why.map(|own| format!(". {own}")).unwrap_or_default();
    finding.why = Some(format!("{why}{more}"));
    finding
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use soulfs_vfs::{Error, ErrorCode};

    use super::*;
    use crate::{Decision, Gate, Query, Surroundings};

    /// The notes of a store, which is out of reach if there are none.
    #[derive(Debug)]
    struct Listed(Option<&'static [&'static str]>);

    impl NoteNames for Listed {
        fn in_vault_of(&self, _: &str) -> Result<Vec<String>> {
            let ids = self.0.ok_or_else(|| Error::new(ErrorCode::BackendUnavailable, "no answer", "try again"))?;
            Ok(ids.iter().map(|id| (*id).to_owned()).collect())
        }

        fn trail(&self, id: &str) -> Result<Vec<String>> {
            self.in_vault_of(id).map(|_| vec![id.to_owned()])
        }
    }

    fn own_row(name: &str) -> Option<&'static str> {
        let rows = include_str!("../../../../tests/snapshots/gate-rows.txt");
        rows.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
    }

    fn check(policy: &str, store: Listed, line: &str) -> Decision {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join("policy.toml"), policy).unwrap();
        let around = Surroundings {
            home: home.path().into(),
            note_names: Some(Arc::new(store)),
            own_rows: Some(own_row),
            ..Default::default()
        };
        let call = Query::Shell(line.to_owned()).into_call(None, None);
        Gate::open(&around, Path::new("/")).unwrap().check(&call).unwrap()
    }

    #[test]
    fn a_listing_asks_if_it_would_reach_a_denied_note_and_does_not_name_it() {
        let notes = &["soul://ada/core/a.md", "soul://ada/d/x-walrus.md", "soul://guest-souls/kit/x-walrus.md"];
        for (verdict, line) in [
            (Verdict::Ask, "soulfs ls soul://ada/d/x"),
            (Verdict::Ask, "soulfs ls 'soul://ada/*/'"),
            (Verdict::Ask, "soulfs ls soul://guest-souls/kit"),
            (Verdict::Ask, "soulfs grep a soul://ada/$(./which)"),
            (Verdict::Ask, "soulfs grep a soul://$(./which)"),
            (Verdict::Ask, "soulfs search a"),
            (Verdict::Pass, "soulfs ls soul://ada/co"),
            (Verdict::Pass, "soulfs ls 'soul://ada/core/*.md'"),
            (Verdict::Pass, "soulfs grep a soul://ada/d/x"),
        ] {
            let decision = check("[read]\ndeny = ['**/x-*']", Listed(Some(notes)), line);
            assert!(decision.verdict == verdict && !decision.reason.contains("walrus"), "{line}: {decision:?}");
        }
    }

    #[test]
    fn a_store_that_does_not_answer_asks_but_only_where_it_is_needed() {
        let (of_notes, of_files) = ("[read]\ndeny = ['soul://ada/journal/**']", "[read]\ndeny = ['/etc/**']");
        for (verdict, policy, line) in [
            (Verdict::Ask, of_notes, "soulfs grep a soul://ada"),
            (Verdict::Ask, of_notes, "soulfs history soul://ada/a.md"),
            (Verdict::Pass, of_notes, "soulfs read soul://ada/a.md"),
            (Verdict::Pass, of_notes, "soulfs append soul://ada/a.md"),
            (Verdict::Pass, of_files, "soulfs grep a soul://ada"),
        ] {
            assert_eq!(check(policy, Listed(None), line).verdict, verdict, "{line}");
        }
    }
}
