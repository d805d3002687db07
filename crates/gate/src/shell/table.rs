//! The table of common commands in `commands.txt`, whose head explains its form.

use std::collections::HashMap;
use std::sync::LazyLock;

const TABLE: &str = include_str!("commands.txt");

/// Each name's row, not yet parsed: a hook needs only a few.
static ROWS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let (mut rows, mut rest) = (HashMap::with_capacity(1024), TABLE);
    while !rest.is_empty() {
        let end = rest.match_indices('\n').map(|(at, _)| at + 1).find(|at| !rest[*at..].starts_with(' '));
        let (row, after) = rest.split_at(end.unwrap_or(rest.len()));
        if let Some((names, words)) = row.split_once(':').filter(|_| !row.starts_with('#')) {
            rows.extend(names.split_ascii_whitespace().map(|name| (name, words)));
        }
        rest = after;
    }
    rows
});

macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum $name { $($variant,)* }

        impl $name {
            fn named(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

words! {
    /// What an operand, or an option's value, is.
    Role {
        Text = "text", Any = "any", Near = "near", Look = "look", Read = "read", Write = "write", Edit = "edit",
        Remove = "remove", Move = "move", Mkdir = "mkdir", Into = "into", Folder = "folder", Revision = "revision",
        Pair = "pair", Vault = "vault", Cd = "cd", Base = "base", Variable = "variable",
        Code = "code", Sed = "sed", Awk = "awk", Script = "script", Words = "words", Command = "command",
        Subcommand = "subcommand", Placeholder = "placeholder", Only = "only", Skip = "skip", SkipFolder = "skip-folder",
        Glob = "glob", Type = "type", Depth = "depth",
    }
}

words! {
    /// What holds of a command, always or because of an option.
    Trait {
        Safe = "safe", SafeBare = "safe-bare", Acts = "acts", Owner = "owner", Here = "here", Deep = "deep",
        Names = "names", Lists = "lists", Edits = "edits", Given = "given", Attached = "attached", Ends = "ends",
        NoHidden = "no-hidden", NoIgnored = "no-ignored", Hidden = "hidden", Ignored = "ignored", Follows = "follows",
        Exact = "exact", Contents = "contents", WritesHere = "writes-here", Interprets = "interprets", Feeds = "feeds",
        Batch = "batch", Inline = "inline", Assigns = "assigns", Soul = "soul", Second = "second",
        Keeps = "keeps", Modes = "modes", Patches = "patches", Runs = "runs", Locates = "locates", Matches = "matches",
        Inverts = "inverts",
    }
}

#[derive(Default)]
pub(super) struct Spec {
    /// With whether it repeats, which at most one does.
    pub(super) operands: Vec<(Role, bool)>,
    pub(super) traits: Vec<Trait>,
    options: Vec<&'static str>,
}

pub(super) struct Opt {
    pub(super) value: Option<Role>,
    pub(super) traits: Vec<Trait>,
}

impl Spec {
    /// `python3.12` has the row of `python`.
    pub(super) fn of(name: &str) -> Option<Self> {
        let row =
            ROWS.get(name).or_else(|| ROWS.get(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')))?;
        let mut spec = Self::default();
        for word in row.split_ascii_whitespace() {
            match word.strip_prefix('+') {
                Some(name) => spec.traits.extend(Trait::named(name)),
                None if word.starts_with('-') => spec.options.push(word),
                None => {
                    spec.operands.extend(Role::named(word.trim_end_matches('*')).map(|it| (it, word.ends_with('*'))))
                }
            }
        }
        Some(spec)
    }

    /// Of a command that the table lacks, any argument may be a path.
    pub(super) fn unknown() -> Self {
        Self { operands: vec![(Role::Any, true)], ..Self::default() }
    }

    /// The options of `outer` may come after its subcommand too.
    pub(super) fn within(mut self, outer: &Self) -> Self {
        self.options.extend(outer.options.iter().filter(|word| word.starts_with("--")));
        self
    }

    pub(super) fn option(&self, name: &str) -> Option<Opt> {
        let has_name =
            |word: &&&str| word.split(['=', '+']).next().is_some_and(|it| it.split(',').any(|it| it == name));
        let mut parts = self.options.iter().find(has_name)?.split('+');
        let value = parts.next()?.split_once('=').and_then(|(_, role)| Role::named(role));
        Some(Opt { value, traits: parts.filter_map(Trait::named).collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_of_the_table_means_something() {
        let rows =
            TABLE.lines().filter(|line| !line.starts_with('#')).map(|line| format!("{line}\n")).collect::<String>();
        let rows = rows.replace("\n ", " ");
        let names = rows.lines().filter_map(|row| row.split_once(':')).flat_map(|it| it.0.split_whitespace());
        let mut seen = std::collections::HashSet::new();
        names.for_each(|name| assert!(seen.insert(name) && ROWS.contains_key(name), "{name} is there twice"));
        assert!(rows.lines().all(|row| row.is_empty() || row.contains(':')));
        for (name, row) in ROWS.iter() {
            for word in row.split_whitespace() {
                let mut parts = word.split('+');
                let first = parts.next().unwrap();
                let role = if first.starts_with('-') { first.split_once('=').map(|it| it.1) } else { Some(first) };
                assert!(
                    role.is_none_or(|it| it.is_empty() || Role::named(it.trim_end_matches('*')).is_some()),
                    "{name} {word}"
                );
                assert!(parts.all(|it| Trait::named(it).is_some()), "{name} {word}");
            }
            assert!(Spec::of(name).unwrap().operands.iter().filter(|it| it.1).count() <= 1, "{name}");
        }
    }
}
