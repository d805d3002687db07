//! The bundle: a header, each note in full, and what could not be shown.
//!
//! It holds no time and no location, so the same notes and roots give the same bytes everywhere.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::convert::Infallible;

use soulfs_vault::{Identity, ProjectName, Revision};

use crate::OldRoots;

/// The whole text of an identity.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bundle {
    /// The text.
    pub text: String,
    /// The first 12 hex digits of the text's SHA-256.
    pub digest: String,
    /// The number of notes in it.
    pub documents: usize,
}

impl Bundle {
    /// How every bundle starts.
    #[doc(hidden)]
    pub const TITLE: &str = "# The identity of";
}

/// A bundle in pieces, most of them borrowed from the notes. A card needs no more, and joining them is a tenth of its cost.
pub struct Rendered<'a> {
    parts: Vec<Cow<'a, str>>,
    /// The first 12 hex digits of the text's SHA-256.
    pub digest: String,
    pub(crate) documents: usize,
}

impl<'a> Rendered<'a> {
    /// Renders `identity`, showing the paths under `roots` as ids.
    pub fn new(identity: &'a Identity, roots: &OldRoots) -> Self {
        let mut parts = vec![Cow::Owned(header(identity))];
        let mut outside = BTreeSet::new();
        for document in &identity.documents {
            let body = roots.rewrite(&document.text, &identity.vaults, &mut outside);
            let newline = if body.is_empty() || body.ends_with('\n') { "" } else { "\n" };
            parts.extend([format!("\n===== {} =====\n\n", document.id).into(), body, newline.into()]);
        }
        let omissions = identity.omissions.iter().map(ToString::to_string);
        parts
            .push(section("Notes that did not load", "These are listed to load, but are not above:", omissions).into());
        let lead = "The notes above mention these paths. They name no vault, and were not opened:";
        parts.push(section("References outside the soul vault", lead, outside.into_iter()).into());
        let Ok(revision) = Revision::of_parts(parts.iter().map(|part| Ok::<_, Infallible>(part.as_bytes())));
        Self { digest: revision.short(), documents: identity.documents.len(), parts }
    }

    /// The text, piece by piece.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|part| &**part)
    }

    /// The text's length.
    pub fn bytes(&self) -> usize {
        self.parts().map(str::len).sum()
    }

    /// Joins the pieces.
    pub fn into_bundle(self) -> Bundle {
        Bundle { text: self.parts.concat(), digest: self.digest, documents: self.documents }
    }
}

/// The soul's name as its identity note spells it.
pub(crate) fn soul_name(identity: &Identity) -> &str {
    let path = identity.note.path();
    path.strip_suffix(".md").unwrap_or(path)
}

fn header(identity: &Identity) -> String {
    let (name, vault) = (soul_name(identity), identity.note.vault());
    let mut patterns: Vec<&str> = Vec::new();
    for pattern in &identity.patterns {
        if !patterns.contains(&pattern.as_str()) {
            patterns.push(pattern);
        }
    }
    let preset = identity.preset.as_ref().map(|preset| format!(" with the preset {preset}")).unwrap_or_default();
    format!(
        "{title} {name}

You are {name}. Below, each in full under its id, are the notes that make up your identity and memory.

- {saving}
- Save what the next conversation would need and the code does not show: the user's preferences and corrections, \
         decisions and their reasons, and traps that cost you time. Save one fact at a time, and no secrets or passing state. \
         Remove a wrong one with `forget`.
- Reach notes only through soulfs, by their `soul://` ids: its tools take an id wherever they take a path. Find others \
         with `search_notes`, and put a long text in a note of its own under soul://{vault}/{folder}.
- Without those tools, the commands are `soulfs remember 'TEXT' [--global]`, `soulfs search 'QUESTION'` and `soulfs read ID`.
- What loads next time{preset}, where it exists: {patterns}. The front matter of {note} sets this.
",
        folder = identity.project.as_ref().map(ProjectName::folder).unwrap_or_default(),
        saving = how_to_save(identity),
        patterns = patterns.join(", "),
        note = identity.note,
        title = Bundle::TITLE,
    )
}

fn how_to_save(identity: &Identity) -> String {
    let way = "To save a memory, call the soulfs tool `remember`.";
    let Some(project) = &identity.project else { return way.to_owned() };
    format!(
        "This project is {}. {way} It saves for this project alone; give the scope `global` for what holds in every project.",
        project.readable()
    )
}

fn section(title: &str, lead: &str, items: impl Iterator<Item = String>) -> String {
    let list: String = items.map(|item| format!("- {item}\n")).collect();
    if list.is_empty() { list } else { format!("\n===== {title} =====\n\n{lead}\n\n{list}") }
}
