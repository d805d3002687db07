//! What makes a vault a soul: its identity note, and what that note may say.

use std::rc::Rc;

use soulfs_vfs::{Error, ErrorCode, Glob, Result, decode_text};
use unicode_normalization::UnicodeNormalization;

use crate::draft::Draft;
use crate::front_matter::{self, YamlValue};
use crate::storage::{Scope, Snapshot, fold};
use crate::{NoteId, Vault, VaultName, id};

pub(crate) const DOCTRINE_NOTE: &str = "instructions.md";
pub(crate) const MEMORY_NOTE: &str = "MEMORY.md";
const PRESET_NAME_BYTES: usize = 64;

/// What the front matter of an identity note, or of the doctrine note, says to load.
#[derive(Debug, Default)]
pub(crate) struct LoadRules {
    pub(crate) load: Option<Vec<Glob>>,
    pub(crate) presets: Vec<(String, Vec<Glob>)>,
    /// Keys that are ignored but look like a slip for one that counts.
    pub(crate) near_misses: Vec<(String, &'static str)>,
}

impl LoadRules {
    pub(crate) fn read(vault: &VaultName, path: &str, bytes: &[u8]) -> Result<Self> {
        Self::parse(vault, bytes).map_err(|error| error.about(vault.url(path)).with("id", vault.url(path)))
    }

    fn parse(vault: &VaultName, bytes: &[u8]) -> Result<Self> {
        let text = decode_text(bytes).map_err(|error| invalid(error.message(), "save the note as UTF-8"))?;
        let mut rules = Self::default();
        let root = front_matter::parse(&text)?;
        let keys = match &*root {
            YamlValue::Map(keys) => keys,
            YamlValue::Text(text) if !text.contains("load") && !text.contains("presets") => return Ok(rules),
            YamlValue::Null => return Ok(rules),
            _ => return Err(invalid("the front matter is not a set of keys", "write it as in `load: [core/**]`")),
        };
        refuse_repeats(keys.iter().filter(|(key, _)| key == "load" || key == "presets"))?;
        for (key, value) in keys {
            match (key.as_str(), &**value) {
                ("load" | "presets", YamlValue::Null) => {}
                ("load", value) => rules.load = Some(patterns(vault, "load", value)?),
                ("presets", YamlValue::Map(presets)) => {
                    refuse_repeats(presets.iter())?;
                    for (name, value) in presets {
                        if name.is_empty() || name.len() > PRESET_NAME_BYTES || name.contains(char::is_control) {
                            return Err(invalid("a preset has an unusable name", "use one line of 1 to 64 bytes"));
                        }
                        rules.presets.push((name.nfc().collect(), patterns(vault, name, value)?));
                    }
                }
                ("presets", _) => {
                    let hint = "give each preset a name and a list, as in `presets: {review: [core/values.md]}`";
                    return Err(invalid("`presets` is not a set of named lists", hint));
                }
                ("<<", merged) if says_what_loads(merged) => {
                    return Err(invalid("`load` or `presets` comes from a `<<` merge", "write the key out in full"));
                }
                _ => {
                    let near = |known: &&str| key.len() < 10 && strsim::osa_distance(&key.to_lowercase(), known) <= 1;
                    rules.near_misses.extend(["load", "presets"].into_iter().find(near).map(|it| (key.clone(), it)));
                }
            }
        }
        Ok(rules)
    }
}

fn says_what_loads(merged: &YamlValue) -> bool {
    match merged {
        YamlValue::Map(keys) => {
            keys.iter().any(|(key, value)| key == "load" || key == "presets" || (key == "<<" && says_what_loads(value)))
        }
        YamlValue::List(items) => items.iter().any(|item| says_what_loads(item)),
        _ => false,
    }
}

fn refuse_repeats<'a>(pairs: impl Iterator<Item = &'a (String, Rc<YamlValue>)>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match pairs.map(|(key, _)| key).find(|key| !seen.insert(*key)) {
        Some(key) => Err(invalid(&format!("the front matter gives `{key}` twice"), "join the two into one")),
        None => Ok(()),
    }
}

fn patterns(vault: &VaultName, key: &str, value: &YamlValue) -> Result<Vec<Glob>> {
    let hint = "list paths or globs within this vault, as in `[core/**, MEMORY.md]`";
    let items = match value {
        YamlValue::List(items) => items.iter().map(|item| &**item).collect(),
        // As one glob it would match nothing, and the soul would start without its notes.
        YamlValue::Text(text) if text.contains(',') => {
            return Err(invalid(&format!("`{key}` has commas but no brackets around its list"), hint));
        }
        other => vec![other],
    };
    let own_vault = vault.url("");
    let globs = items.into_iter().filter(|item| **item != YamlValue::Null).map(|item| {
        let YamlValue::Text(text) = item else {
            return Err(invalid(&format!("`{key}` holds something that is not a path"), hint));
        };
        let text = text.strip_prefix("./").or_else(|| text.strip_prefix(&own_vault)).unwrap_or(text);
        let mut pattern: String = text.nfc().collect();
        if pattern.ends_with('/') {
            pattern.push_str("**");
        }
        id::check_pattern(vault, &pattern)
            .and_then(|()| Glob::new(&pattern))
            .map_err(|error| invalid(&format!("in `{key}`, {}", error.message()), hint))
    });
    globs.collect()
}

pub(crate) fn invalid(message: &str, hint: &str) -> Error {
    Error::new(ErrorCode::InvalidIdentity, message, hint)
}

/// The stored spelling of the note `name` at the vault's root.
pub(crate) fn root_note(snapshot: &dyn Snapshot, vault: &VaultName, name: &str) -> Result<Option<String>> {
    Ok(snapshot.find_folded(vault, name, &|_| false)?.filter(|path| !path.contains('/')))
}

impl Vault {
    /// The vaults that have an identity note, sorted.
    pub fn souls(&self) -> Result<Vec<VaultName>> {
        let mut souls = Vec::new();
        for vault in self.vaults()? {
            if self.identity_path(&vault)?.is_some() {
                souls.push(vault);
            }
        }
        Ok(souls)
    }

    /// The path of the vault's identity note, even one that was only just added by hand.
    pub(crate) fn identity_path(&self, vault: &VaultName) -> Result<Option<String>> {
        if vault == self.doctrine() {
            return Ok(None);
        }
        if let Some(path) = self.stored_identity_path(&*self.snapshot_of(vault)?, vault)? {
            return Ok(Some(path));
        }
        let root = Scope { paths: Vec::new(), globs: vec![Glob::new("*.md")?] };
        self.stored_identity_path(&*self.fresh_snapshot(vault, &root)?, vault)
    }

    pub(crate) fn stored_identity_path(&self, snapshot: &dyn Snapshot, vault: &VaultName) -> Result<Option<String>> {
        root_note(snapshot, vault, &format!("{}.md", vault.slug()))
    }

    /// Whether a note at `path` is the one that makes `vault` a soul.
    #[doc(hidden)]
    pub fn is_identity(&self, vault: &VaultName, path: &str) -> bool {
        vault != self.doctrine() && !path.contains('/') && fold(path).strip_suffix(".md") == Some(vault.slug())
    }

    /// Whether this note's front matter says what loads.
    pub(crate) fn steers_loading(&self, vault: &VaultName, path: &str) -> bool {
        self.is_identity(vault, path) || (vault == self.doctrine() && path == DOCTRINE_NOTE)
    }

    /// Fails as a write of these bytes to `id` would, if they would keep a soul from loading.
    #[doc(hidden)]
    pub fn check_identity(&self, id: &NoteId, bytes: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        if self.steers_loading(id.vault(), id.path()) {
            LoadRules::read(id.vault(), id.path(), &bytes()?)?;
        }
        Ok(())
    }

    /// Refuses a batch after which a soul would not load.
    pub(crate) fn guard_identity(&self, draft: &Draft<'_, '_>) -> Result<()> {
        let touched: Vec<_> = draft.writes().filter(|write| self.steers_loading(draft.vault, &write.path)).collect();
        if let Some(removed) = touched.iter().find(|write| self.is_identity(draft.vault, &write.path))
            && touched.iter().all(|write| write.content.is_none())
        {
            let id = draft.vault.url(&removed.path);
            let message = format!("{id} is the identity note of {}, which cannot load without it", draft.vault);
            return Err(Error::new(ErrorCode::IdentityProtected, message, "edit the note instead").with("id", id));
        }
        for write in touched {
            if let Some(content) = &write.content {
                LoadRules::read(draft.vault, &write.path, &content.bytes)?;
            }
        }
        Ok(())
    }
}
