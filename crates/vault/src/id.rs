//! Vault names and note ids. Both are checked when built, and refused rather than repaired.

use std::fmt;
use std::str::FromStr;

use soulfs_vfs::{Error, ErrorCode, Result};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::json::as_text;
use crate::limits::{PATH_BYTES, SEGMENT_BYTES};

const SCHEME: &str = "soul://";
const GUESTS: &str = "guest-souls";
const EXAMPLE: &str = "an id looks like soul://ada/core/values.md";

/// A broken rule: its stable name, and the words for it.
type Broken = (&'static str, &'static str);

/// The name of a vault: `ada`, or `guest-souls/kit` for a guest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VaultName(String);

impl VaultName {
    /// Checks `name`, refusing a bad one with `invalid_note_id`.
    pub fn new(name: &str) -> Result<Self> {
        match vault_problem(name) {
            None => Ok(Self(name.to_owned())),
            Some(broken) => {
                let guess = guess_vault(name.strip_prefix(SCHEME).unwrap_or(name).trim_end_matches('/'));
                let guess = vault_problem(&guess).is_none().then_some(guess);
                Err(refusal("vault name", name, broken, guess, "a vault name looks like ada or guest-souls/kit"))
            }
        }
    }

    /// The vault of the guest soul `slug`.
    pub fn guest(slug: &str) -> Result<Self> {
        Self::new(&format!("{GUESTS}/{slug}"))
    }

    /// Splits `soul://VAULT[/REST]` into the vault and the unchecked rest.
    pub fn split_url(url: &str) -> Result<(Self, &str)> {
        let (vault, rest) = split_checked(url).map_err(|broken| {
            let (vault, rest) = guess_parts(url);
            let guess = vault_problem(&vault).is_none().then(|| format!("{SCHEME}{vault}/{rest}"));
            refusal("id", url, broken, guess, EXAMPLE)
        })?;
        Ok((Self(vault.to_owned()), rest))
    }

    /// The whole name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name without `guest-souls/`.
    pub fn slug(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// Whether this is a guest's vault.
    pub fn is_guest(&self) -> bool {
        self.0.contains('/')
    }

    /// The id of the note at `path` in this vault.
    pub fn note(&self, path: &str) -> Result<NoteId> {
        match path_problem(path) {
            None => Ok(NoteId { vault: self.clone(), path: path.to_owned() }),
            Some(broken) => Err(id_refusal(&self.url(path), broken)),
        }
    }

    /// `soul://VAULT/PATH`, for naming something that may not be a valid id.
    pub(crate) fn url(&self, path: &str) -> String {
        format!("{SCHEME}{}/{path}", self.0)
    }
}

/// The logical name of a note, such as `soul://ada/core/values.md`. It says nothing of where the bytes are.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NoteId {
    vault: VaultName,
    path: String,
}

impl NoteId {
    /// Checks `id`. A bad one is `invalid_note_id`, whose `cause` detail names the rule that it breaks.
    pub fn new(id: &str) -> Result<Self> {
        let (vault, path) = split_checked(id).map_err(|broken| id_refusal(id, broken))?;
        match path_problem(path) {
            None => Ok(Self { vault: VaultName(vault.to_owned()), path: path.to_owned() }),
            Some(broken) => Err(id_refusal(id, broken)),
        }
    }

    /// The vault that holds the note.
    pub fn vault(&self) -> &VaultName {
        &self.vault
    }

    /// The path within the vault.
    pub fn path(&self) -> &str {
        &self.path
    }
}

as_text!(VaultName, { "type": "string", "pattern": "^(guest-souls/)?[a-z0-9][a-z0-9._-]*$", "examples": ["ada"] });
as_text!(NoteId, { "type": "string", "pattern": "^soul://.+/.+\\.md$", "examples": ["soul://ada/MEMORY.md"] });

impl FromStr for VaultName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::new(name)
    }
}

impl FromStr for NoteId {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self> {
        Self::new(id)
    }
}

impl fmt::Display for VaultName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Display for NoteId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}/{}", self.vault.0, self.path)
    }
}

fn split(rest: &str) -> (&str, &str) {
    let skipped = if rest.split('/').next() == Some(GUESTS) { 1 } else { 0 };
    rest.match_indices('/').nth(skipped).map_or((rest, ""), |(slash, _)| (&rest[..slash], &rest[slash + 1..]))
}

fn split_checked(url: &str) -> Result<(&str, &str), Broken> {
    let (vault, path) = split(url.strip_prefix(SCHEME).ok_or(("scheme", "it does not start with soul://"))?);
    vault_problem(vault).map_or(Ok((vault, path)), Err)
}

fn vault_problem(name: &str) -> Option<Broken> {
    let slug = name.strip_prefix(GUESTS).and_then(|rest| rest.strip_prefix('/')).unwrap_or(name);
    if name == GUESTS || (slug.is_empty() && !name.is_empty()) {
        Some(("guest_slug", "guest-souls alone is no vault; a guest's name follows it"))
    } else if slug.len() > SEGMENT_BYTES {
        Some(("too_long", "the vault's name is longer than 255 bytes"))
    } else if !is_slug(slug) {
        Some(("vault_name", "a vault's name has only a-z, 0-9, `.`, `_` and `-`, and starts with a letter or digit"))
    } else {
        None
    }
}

fn is_slug(name: &str) -> bool {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.starts_with(plain) && name.chars().all(|c| plain(c) || matches!(c, '.' | '_' | '-'))
}

fn path_problem(path: &str) -> Option<Broken> {
    shape_problem(path).or_else(|| (!path.ends_with(".md")).then_some(("extension", "it does not end in .md")))
}

/// The rules that a note's path shares with a prefix or a glob.
fn shape_problem(path: &str) -> Option<Broken> {
    if path.is_empty() {
        Some(("empty_path", "it names no note"))
    } else if path.len() > PATH_BYTES {
        Some(("too_long", "the path is longer than 1,024 bytes"))
    } else if path.starts_with('/') {
        Some(("absolute", "the path starts with `/`"))
    } else if path.starts_with('~') {
        Some(("home", "the path starts with `~`"))
    } else if path.contains('\\') {
        Some(("backslash", "it has a backslash"))
    } else if path.contains(char::is_control) {
        Some(("control_character", "it has a control character"))
    } else if let Some(broken) = path.split('/').find_map(segment_problem) {
        Some(broken)
    } else if !is_nfc(path) {
        Some(("not_nfc", "it is not in Unicode NFC"))
    } else {
        None
    }
}

fn segment_problem(segment: &str) -> Option<Broken> {
    match segment {
        "" => Some(("empty_segment", "it has an empty segment")),
        "." | ".." => Some(("dot_segment", "it has a `.` or `..` segment")),
        _ if segment.starts_with('.') => Some(("hidden_segment", "a segment starts with a dot")),
        _ if segment.len() > SEGMENT_BYTES => Some(("too_long", "a segment is longer than 255 bytes")),
        _ => None,
    }
}

/// Refuses a prefix or glob that no note's path could match.
pub(crate) fn check_pattern(vault: &VaultName, pattern: &str) -> Result<()> {
    shape_problem(pattern).map_or(Ok(()), |broken| {
        let guess = guess_parts(&vault.url(pattern)).1;
        let guess = shape_problem(&guess).is_none().then(|| vault.url(&guess));
        Err(refusal("id", &vault.url(pattern), broken, guess, EXAMPLE))
    })
}

fn id_refusal(id: &str, broken: Broken) -> Error {
    let (vault, path) = guess_parts(id);
    let stem = match path.rsplit_once('.') {
        Some((stem, end)) if ["md", "markdown", "txt"].iter().any(|known| end.eq_ignore_ascii_case(known)) => stem,
        _ => &path,
    };
    let path = format!("{stem}.md");
    let valid = vault_problem(&vault).is_none() && path_problem(&path).is_none();
    refusal("note id", id, broken, valid.then(|| format!("{SCHEME}{vault}/{path}")), EXAMPLE)
}

fn refusal(what: &str, given: &str, (cause, words): Broken, guess: Option<String>, example: &str) -> Error {
    let shown: String = given.chars().take(200).collect();
    let cut = if shown.len() < given.len() { "..." } else { "" };
    let hint = guess.as_ref().map_or_else(|| example.to_owned(), |guess| format!("write it as {guess}"));
    Error::new(ErrorCode::InvalidNoteId, format!("\"{shown}{cut}\" is not a valid {what}: {words}"), hint)
        .with("cause", cause)
        .with("suggestion", guess)
}

fn guess_vault(name: &str) -> String {
    name.trim().to_lowercase().replace(' ', "-")
}

/// What the writer of a bad id probably meant. Used only in hints.
fn guess_parts(url: &str) -> (String, String) {
    if url.len() > 4 * PATH_BYTES || url.starts_with(['/', '~', '.']) {
        return Default::default();
    }
    let url: String = url.trim().replace('\\', "/").nfc().collect();
    let rest = match url.split_once(':') {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("soul") => rest.trim_start_matches('/'),
        _ => &url,
    };
    let (vault, path) = split(rest);
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." if !segments.is_empty() => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    (guess_vault(vault), segments.join("/"))
}
