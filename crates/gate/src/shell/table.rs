//! The table of common commands in `commands.txt`, whose head explains its form.

const TABLE: &str = include_str!("commands.txt");
const SLOTS: usize = 2048;

/// Where a name starts in the table, or 0, in the first free slot from its hash on. Made while compiling, since a hook
/// lives too briefly to repay an index.
static STARTS: [u16; SLOTS] = {
    let (table, mut starts) = (TABLE.as_bytes(), [0; SLOTS]);
    assert!(table.len() <= u16::MAX as usize);
    let (mut at, mut is_in_names) = (1, false);
    while at < table.len() {
        let (before, byte) = (table[at - 1], table[at]);
        is_in_names = byte != b':' && (is_in_names || (before == b'\n' && !matches!(byte, b'#' | b' ' | b'\n')));
        if is_in_names && before.is_ascii_whitespace() && !byte.is_ascii_whitespace() {
            let mut slot = hash(table.split_at(at).1);
            while starts[slot] != 0 {
                slot = (slot + 1) % SLOTS;
            }
            starts[slot] = at as u16;
        }
        at += 1;
    }
    starts
};

/// Of the name that `text` starts with.
const fn hash(mut text: &[u8]) -> usize {
    let mut hash = 0;
    while let [byte, rest @ ..] = text
        && !matches!(byte, b':' | b' ' | b'\n')
    {
        (hash, text) = ((hash * 31 + *byte as usize) % SLOTS, rest);
    }
    hash
}

/// Gives the row of `soulfs`, or of one of its commands such as `soulfs/read`, in the words of the table.
pub type OwnRows = fn(&str) -> Option<&'static str>;

/// The words of a name's row.
fn row(name: &str) -> Option<&'static str> {
    let starts = (hash(name.as_bytes())..).map(|slot| usize::from(STARTS[slot % SLOTS])).take_while(|at| *at != 0);
    let from_name = starts.map(|at| &TABLE[at..]).find(|it| it.split([':', ' ', '\n']).next() == Some(name))?;
    let (_, words) = from_name.split_once(':')?;
    let end = words.match_indices('\n').find(|(at, _)| !words[at + 1..].starts_with(' '));
    Some(end.map_or(words, |(at, _)| &words[..at]))
}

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
        Text = "text", Any = "any", Near = "near", Look = "look", Name = "name", List = "list", Read = "read",
        Write = "write", Output = "output", Edit = "edit", Lines = "lines",
        Remove = "remove", Move = "move", Mkdir = "mkdir", Into = "into", Folder = "folder", Revision = "revision",
        Pair = "pair", Vault = "vault", Cd = "cd", Base = "base", Variable = "variable", Unset = "unset",
        Code = "code", Sed = "sed", Awk = "awk", Script = "script", Words = "words", Command = "command",
        Subcommand = "subcommand", Placeholder = "placeholder", Only = "only", Skip = "skip", SkipFolder = "skip-folder",
        SkipName = "skip-name", SkipNames = "skip-names", SkipPath = "skip-path", Exclude = "exclude",
        Extension = "extension", Glob = "glob", Type = "type", Depth = "depth",
    }
}

words! {
    /// What holds of a command, always or because of an option.
    Trait {
        Safe = "safe", SafeBare = "safe-bare", Acts = "acts", Owner = "owner", Here = "here", Deep = "deep",
        Names = "names", Lists = "lists", Edits = "edits", Given = "given", Attached = "attached", Ends = "ends",
        NoHidden = "no-hidden", NoIgnored = "no-ignored", Hidden = "hidden", Ignored = "ignored", Follows = "follows",
        Exact = "exact", Contents = "contents", WritesHere = "writes-here", Interprets = "interprets", Feeds = "feeds",
        Batch = "batch", Inline = "inline", Assigns = "assigns", Soul = "soul", Second = "second", Clears = "clears",
        Keeps = "keeps", Modes = "modes", Patches = "patches", Runs = "runs", Locates = "locates", Matches = "matches",
        Inverts = "inverts", WholeVault = "whole-vault", Searches = "searches", Untracked = "untracked",
        Shallow = "shallow", Unfiltered = "unfiltered", InOrder = "in-order", Many = "many", LongOptions = "long-options",
        Diffs = "diffs", Summary = "summary", InFull = "in-full", OnDisk = "on-disk", ByName = "by-name",
        Filtered = "filtered", OwnSteps = "own-steps",
    }
}

#[derive(Default)]
pub(super) struct Spec {
    /// With whether it repeats, which at most one does.
    pub(super) operands: Vec<(Role, bool)>,
    pub(super) traits: Vec<Trait>,
    options: Vec<&'static str>,
    /// An option, and the options that it means.
    synonyms: Vec<(&'static str, &'static str)>,
}

pub(super) struct Opt {
    pub(super) value: Option<Role>,
    pub(super) traits: Vec<Trait>,
}

impl Spec {
    /// `python3.12` has the row of `python`.
    pub(super) fn of(name: &str) -> Option<Self> {
        row(name).or_else(|| row(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))).map(Self::read)
    }

    /// [`of`](Self::of), for any program. Of `soulfs` and its commands, only `own_rows` can tell.
    pub(super) fn of_any(name: &str, own_rows: Option<OwnRows>) -> Option<Self> {
        match (name.split('/').next(), own_rows) {
            (Some("soulfs"), Some(own_row)) => own_row(name).map(Self::read),
            (Some("soulfs"), None) => Some(Self::read("+owner text*")),
            _ => Self::of(name),
        }
    }

    fn read(row: &'static str) -> Self {
        let mut spec = Self::default();
        for word in row.split_ascii_whitespace() {
            match word.strip_prefix('+') {
                Some(name) => spec.traits.extend(Trait::named(name)),
                None if let Some(synonym) = word.split_once('>') => spec.synonyms.push(synonym),
                None if word.starts_with('-') => spec.options.push(word),
                None => {
                    spec.operands.extend(Role::named(word.trim_end_matches('*')).map(|it| (it, word.ends_with('*'))))
                }
            }
        }
        spec
    }

    /// `program` is the name of a row, such as `git` or `git/stash`.
    pub(super) fn of_subcommand(program: &str, name: &str, own_rows: Option<OwnRows>) -> Self {
        let listed = |name: &str| Self::of_any(&format!("{program}/{name}"), own_rows);
        listed(name).or_else(|| listed("*")).unwrap_or_else(Self::unknown)
    }

    /// Which operand starts the command or subcommand that it runs.
    pub(super) fn runs_at(&self) -> Option<usize> {
        self.operands.iter().position(|(role, _)| matches!(role, Role::Command | Role::Words | Role::Subcommand))
    }

    /// The names of each option together, such as `-o,--output`.
    fn option_groups(&self) -> impl Iterator<Item = &'static str> {
        self.options.iter().map(|word| word.split(['=', '+']).next().unwrap_or_default())
    }

    fn option_names(&self) -> impl Iterator<Item = &'static str> {
        self.option_groups().flat_map(|group| group.split(','))
    }

    /// The usual names of what the option `name` means.
    pub(super) fn meanings<'a>(&self, name: &'a str) -> Vec<&'a str> {
        let mut longer =
            self.option_names().filter(|listed| name.starts_with("--") && name.len() > 2 && listed.starts_with(name));
        let name = match (longer.next(), longer.next()) {
            (Some(only), None) => only,
            _ => name,
        };
        if let Some((_, meanings)) = self.synonyms.iter().find(|(synonym, _)| *synonym == name) {
            return meanings.split(',').collect();
        }
        let is_pair = |(short, long): &(&str, &str)| short.len() == 2 && long.starts_with("--") && !long.contains(',');
        let pair = self
            .option_groups()
            .filter_map(|group| group.split_once(','))
            .filter(is_pair)
            .find(|(short, _)| *short == name);
        vec![pair.map_or(name, |(_, long)| long)]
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

    /// What a long option may do if it is short for listed ones, as GNU's programs allow. It may as well be an option
    /// that the table lacks, so only what makes the gate see more counts, and no value but one after `=`.
    pub(super) fn abbreviated(&self, name: &str, has_value: bool) -> Option<Opt> {
        use Role::{Base, Cd, Folder, Output, Script, Unset, Write};
        use Trait::{
            Acts, Clears, Deep, Edits, Follows, Here, Hidden, Ignored, InFull, OnDisk, Unfiltered, WritesHere,
        };
        let options: Vec<_> = self
            .option_names()
            .filter(|it| name.len() > 2 && it.starts_with(name))
            .flat_map(|it| self.option(it))
            .collect();
        let sees_more = |it: &Trait| {
            matches!(
                it,
                Acts | Clears
                    | Deep
                    | Edits
                    | Follows
                    | Here
                    | Hidden
                    | Ignored
                    | InFull
                    | OnDisk
                    | Unfiltered
                    | WritesHere
            )
        };
        let traits = options.iter().flat_map(|option| option.traits.iter().copied()).filter(sees_more).collect();
        let value = match options[..] {
            [] => return None,
            [Opt { value: Some(role @ (Write | Output | Folder | Script | Cd | Base | Unset)), .. }] => role,
            _ => Role::Any,
        };
        Some(Opt { value: has_value.then_some(value), traits })
    }

    pub(super) fn option(&self, name: &str) -> Option<Opt> {
        let at = self.option_groups().position(|group| group.split(',').any(|it| it == name))?;
        let mut parts = self.options[at].split('+');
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
        let named = rows.lines().filter_map(|row| row.split_once(':'));
        let named = named.flat_map(|(names, words)| names.split_whitespace().map(move |name| (name, words)));
        let mut seen = std::collections::HashSet::new();
        assert!(rows.lines().all(|row| row.is_empty() || row.contains(':')));
        for (name, words) in named {
            assert!(seen.insert(name), "{name} is there twice");
            assert!(row(name).unwrap().split_whitespace().eq(words.split_whitespace()), "{name}");
            for (synonym, meanings) in words.split_whitespace().filter_map(|word| word.split_once('>')) {
                let spec = Spec::of(name).unwrap();
                assert!(meanings.split(',').chain([synonym]).all(|it| spec.option(it).is_some()), "{name} {synonym}");
            }
            for word in words.split_whitespace().filter(|word| !word.contains('>')) {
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
