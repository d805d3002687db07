//! Showing paths into the folders where notes once lived as `soul://` ids. Only text is looked at, never the disk.
//!
//! | In a note | In the bundle |
//! |---|---|
//! | `~/notes/ada/core/x.md`, also spelled in full, or with `$HOME/`, `${HOME}/` or `file://` | `soul://ada/core/x.md` |
//! | `~/notes/tools/run.sh`, where `tools` is no vault, or a path there with a `..` | Unchanged, and listed under "References outside the soul vault" |
//! | Any other path | Unchanged |
//!
//! Only the vault's name is checked, nothing is opened, and stored bytes never change. A store's `reference_roots` work
//! the same way, and go on working after that store is retired. `~/` stands for the home of the user who loads, so a
//! root below it can give another digest for another user.

use std::borrow::Cow;
use std::collections::BTreeSet;

use soulfs_vault::VaultName;

const LONGEST_PATH: usize = 4096;

/// Every spelling of the folders whose subfolders were vaults.
#[derive(Clone, Debug, Default)]
pub struct OldRoots {
    /// Each ends in `/`; the longest comes first.
    spellings: Vec<String>,
}

impl OldRoots {
    /// Spells out `roots`, which are absolute or start with `~/` or `$HOME/`. `user_home` is what those two stand for.
    pub fn new<'a>(roots: impl IntoIterator<Item = &'a str>, user_home: Option<&str>) -> Self {
        const HOME_NAMES: [&str; 3] = ["~/", "$HOME/", "${HOME}/"];
        let home = user_home.map(|home| format!("{}/", home.trim_end_matches('/'))).filter(|home| home != "/");
        let homes: Vec<&str> = HOME_NAMES.into_iter().chain(home.as_deref()).collect();
        let mut spellings = Vec::new();
        for root in roots.into_iter().map(|root| format!("{}/", root.trim_end_matches('/'))) {
            match homes.iter().find_map(|home| root.strip_prefix(home)) {
                Some(rest) => spellings.extend(homes.iter().map(|home| format!("{home}{rest}"))),
                None => spellings.push(root),
            }
        }
        let urls: Vec<_> = spellings.iter().filter(|it| it.starts_with('/')).map(|it| format!("file://{it}")).collect();
        spellings.extend(urls);
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        Self { spellings }
    }

    /// The roots that another machine has spelled out.
    pub fn from_spellings(mut spellings: Vec<String>) -> Self {
        spellings.retain(|spelling| spelling.ends_with('/'));
        Self { spellings }
    }

    /// Every spelling, for another machine.
    pub fn into_spellings(self) -> Vec<String> {
        self.spellings
    }

    /// `text` with each path that names a vault turned into an id. The other paths under a root go to `outside`.
    pub fn rewrite<'t>(&self, text: &'t str, vaults: &[VaultName], outside: &mut BTreeSet<String>) -> Cow<'t, str> {
        let found = self.spellings.iter().flat_map(|spelling| text.match_indices(spelling.as_str()));
        let starts: BTreeSet<usize> = found.map(|(start, _)| start).collect();
        let (mut rewritten, mut copied) = (String::new(), 0);
        for start in starts {
            let before = text[..start].chars().next_back();
            if start < copied || self.continues_a_path(&text[..start]) {
                continue;
            }
            let here = &text[start..];
            let roots: Vec<usize> = self.spellings.iter().filter(|it| here.starts_with(*it)).map(String::len).collect();
            let rest_after = |root: usize| rest_of_path(&here[root..], before);
            match roots.iter().find(|&&root| names_a_vault(rest_after(root), vaults)) {
                Some(root) => {
                    rewritten.extend([&text[copied..start], "soul://"]);
                    copied = start + root;
                }
                None => {
                    let named = roots.iter().find(|&&root| !rest_after(root).is_empty());
                    outside.extend(named.map(|&root| here[..root + rest_after(root).len()].to_owned()));
                }
            }
        }
        if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(rewritten + &text[copied..]) }
    }

    /// Whether a root after this text is only the tail of some longer path.
    fn continues_a_path(&self, before: &str) -> bool {
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_PATH))..];
        let word = before.rsplit(ends_a_path).next().unwrap_or_default();
        match word.chars().next_back() {
            Some(last) if last.is_ascii_alphanumeric() || "/.-~$}".contains(last) => true,
            // Emphasis and unspaced prose also come right before a path, and may join it to an earlier one.
            Some(last) if last == '_' || last.is_alphanumeric() => {
                word.contains('/') && !self.spellings.iter().any(|root| word.contains(root))
            }
            _ => false,
        }
    }
}

fn ends_a_path(c: char) -> bool {
    c.is_whitespace() || "`\"'<>|()[],;。，、）」".contains(c)
}

/// The path's text after its root. It runs to the closing quote if it was `opened_by` one, else to a space.
fn rest_of_path(text: &str, opened_by: Option<char>) -> &str {
    let line = text[..text.floor_char_boundary(LONGEST_PATH)].split(['\n', '\r']).next().unwrap_or_default();
    let closing = match opened_by {
        Some('<') => Some('>'),
        other => other.filter(|quote| "`\"'".contains(*quote)),
    };
    if let Some((quoted, _)) = closing.and_then(|closing| line.split_once(closing)) {
        return quoted;
    }
    let word = line.split(ends_a_path).next().unwrap_or_default();
    if word.ends_with("..") && !word.ends_with("...") {
        word
    } else {
        word.trim_end_matches(['.', ':', '!', '?', '*', '_'])
    }
}

fn names_a_vault(path: &str, vaults: &[VaultName]) -> bool {
    let is_in =
        |vault: &VaultName| path.strip_prefix(vault.as_str()).is_some_and(|it| it.is_empty() || it.starts_with('/'));
    vaults.iter().any(is_in) && !path.split('/').any(|segment| segment == "..")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewrite(text: &str) -> (String, Vec<String>) {
        let roots = OldRoots::new(["/home/kim/souls/", "~/My Notes", "/srv/old"], Some("/home/kim"));
        let vaults = ["ada", "guest-souls/kit"].map(|name| VaultName::new(name).unwrap());
        let mut outside = BTreeSet::new();
        (roots.rewrite(text, &vaults, &mut outside).into_owned(), outside.into_iter().collect())
    }

    #[test]
    fn a_path_into_a_vault_is_shown_as_its_id() {
        for (text, shown) in [
            ("see /home/kim/souls/ada/core/a b.md.", "see soul://ada/core/a b.md."),
            ("[x](~/souls/ada/x.md) and `$HOME/souls/ada/`", "[x](soul://ada/x.md) and `soul://ada/`"),
            ("/home/kim/My Notes/guest-souls/kit/Kit.md", "soul://guest-souls/kit/Kit.md"),
            ("in /srv/old/ada, and file:///srv/old/ada/x.md", "in soul://ada, and soul://ada/x.md"),
            ("**/srv/old/ada/x.md** 见/srv/old/ada/y.md。", "**soul://ada/x.md** 见soul://ada/y.md。"),
            (
                "_/srv/old/ada/x.md_ /srv/old/ada/y.md和/srv/old/ada/z.md",
                "_soul://ada/x.md_ soul://ada/y.md和soul://ada/z.md",
            ),
        ] {
            assert_eq!(rewrite(text), (shown.to_owned(), vec![]));
        }
    }

    #[test]
    fn a_path_under_a_root_that_names_no_vault_is_kept_and_listed() {
        for (text, listed) in [
            ("run /srv/old/tools/x.sh.", "/srv/old/tools/x.sh"),
            ("~/souls/adam/x.md", "~/souls/adam/x.md"),
            ("/srv/old/guest-souls/x.md", "/srv/old/guest-souls/x.md"),
            ("/srv/old/ada/../keys.md", "/srv/old/ada/../keys.md"),
            ("`~/My Notes/tax 2031.md` then", "~/My Notes/tax 2031.md"),
        ] {
            assert_eq!(rewrite(text), (text.to_owned(), vec![listed.to_owned()]));
        }
    }

    #[test]
    fn other_paths_are_neither_changed_nor_listed() {
        for text in [
            "/srv/older/ada/x.md",
            "/mnt/srv/old/ada/x.md",
            "https://a.example/srv/old/ada/x.md",
            "/srv/old/ is",
            "/home/josé/srv/old/ada/x.md",
            "/mnt/copy_/srv/old/tools",
        ] {
            assert_eq!(rewrite(text), (text.to_owned(), vec![]));
        }
    }
}
