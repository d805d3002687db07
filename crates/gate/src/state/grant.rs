//! A grant: the patterns that a yes for the rest of a conversation covers, each written `KIND:PATTERN`.
//!
//! A grant always covers the very call that was asked about, and a question offers these patterns besides:
//!
//! | Asked about | Pattern offered | Still asks |
//! |---|---|---|
//! | `git push origin topic`; likewise `pull`, `fetch`, `add` | `shell:git push *` | `--force` or any other option, `+main`, `:main`, a URL, `$(...)` |
//! | Another command with a subcommand: `npm run test` | `shell:npm run test *` | `npm run deploy` |
//! | Any other command, or one with options | That command | Any other word |
//! | Reading or changing a file | `read:` or `write:`, with `FOLDER/*` | Subfolders, removing, moving |
//! | Reading all below a folder | `read:FOLDER/**` | |
//! | Removing a file | `remove:` with that file | Other files |
//! | A tool, a command that is given input, or a recursive change | None | Other arguments, other input |
//! | A search that would reach a protected file | None | Any other search |
//!
//! In a `shell:` pattern, also one of your own, `*` stands only for names: letters, digits and `._/-`, with no `-`
//! first. Write out any other word, as in `shell:git push -u origin *`. A pattern matches what was typed, so not behind
//! `sudo`, a variable or `git -C`, and never a command that is given input by `|` or `<`. `tool:NAME` covers a tool
//! whatever its arguments. No pattern covers a call that may reach a denied file.

use soulfs_rules::{Case, Pattern, Text, alternatives, escape_glob, split_fixed};

use super::deed::{Deed, DeedKind, is_folder};
use super::words;
use crate::finding::{Finding, Subject};
use crate::intent::Access;
use crate::place::NOTES;

/// The patterns to offer for what `finding` asks about. Where no pattern could tell its reader what it lets through,
/// there is none, and a grant covers only that very call.
pub(super) fn offered(finding: &Finding) -> Vec<String> {
    let (subject, deed) = (&finding.subject, Deed::of(&finding.subject));
    let for_each_spelling = |pattern: fn(&str) -> String| subject.values.iter().map(|it| pattern(it)).collect();
    let patterns = match deed.kind {
        _ if finding.may_reach_denied || subject.reached.is_some() || deed.is_fed => Vec::new(),
        // Other arguments would have a tool, or an unknown program, do something else.
        DeedKind::Tool => Vec::new(),
        _ if subject.access == Some(Access::Mention) => Vec::new(),
        DeedKind::Shell => for_command(&deed.value, subject),
        DeedKind::Read if deed.is_below => for_each_spelling(|folder| format!("{}/**", escape_glob(folder))),
        _ if deed.is_below => Vec::new(),
        DeedKind::Remove => for_each_spelling(escape_glob),
        DeedKind::Read | DeedKind::Write | DeedKind::Mkdir => for_each_spelling(with_neighbours),
    };
    patterns.into_iter().map(|pattern| format!("{}:{pattern}", deed.kind.name())).collect()
}

fn for_command(plain: &str, subject: &Subject) -> Vec<String> {
    let Some(pattern) = words::pattern_for(plain, subject.stem.as_deref()) else { return Vec::new() };
    let typed = subject.typed.as_deref().filter(|typed| !words::covers(&pattern, typed));
    let as_typed = typed.and_then(|typed| words::pattern_for(typed, None));
    [pattern].into_iter().chain(as_typed).collect()
}

fn with_neighbours(path: &str) -> String {
    match path.rsplit_once('/') {
        Some((folder, _)) if !is_folder(path) => format!("{}/*", escape_glob(folder)),
        _ => escape_glob(path),
    }
}

/// One pattern of a grant, ready to match.
#[derive(Clone)]
pub(super) struct Granted {
    kind: DeedKind,
    text: String,
    /// Empty for a command or a tool.
    globs: Vec<Pattern>,
}

impl Granted {
    pub(super) fn parse(written: &str) -> Result<Self, &'static str> {
        let (kind, text) = written.split_once(':').unwrap_or_default();
        let kind = DeedKind::named(kind).ok_or("it must start with shell:, tool:, read:, write: or remove:")?;
        let mut globs = Vec::new();
        if !matches!(kind, DeedKind::Shell | DeedKind::Tool) {
            if !text.starts_with('/') && !text.starts_with(NOTES) {
                return Err("its path is not absolute");
            }
            for glob in alternatives(text)? {
                let (fixed, rest) = split_fixed(&glob);
                globs.push(Pattern::glob(&fixed, rest, Case::Exact)?);
            }
        }
        Ok(Self { kind, text: text.to_owned(), globs })
    }

    /// Whether it covers `deed` under the spelling `value`.
    pub(super) fn covers(&self, deed: &Deed, value: &str) -> bool {
        match self.kind {
            _ if self.kind.name() != deed.kind.name() => false,
            DeedKind::Shell => !deed.is_fed && words::covers(&self.text, value),
            DeedKind::Tool => Pattern::wildcard(&self.text).matches(&Text::new(value)),
            // `src/*` matches the folder `src/lib`, and says nothing of what that holds.
            _ if deed.is_below && !self.text.ends_with("/**") => false,
            _ => self.globs.iter().any(|glob| glob.matches(&Text::new(value))),
        }
    }

    /// A command has more spellings than the gate can know: `git push origin HEAD` may be `git push origin main`. So a
    /// pattern that takes in a rejected command can no longer be relied on. A path has only one real spelling.
    pub(super) fn is_overruled_by(&self, rejected: &Deed) -> bool {
        match self.kind {
            DeedKind::Shell => self.covers(rejected, &words::without_slight_options(&rejected.value)),
            DeedKind::Tool => self.covers(rejected, &rejected.value),
            _ => false,
        }
    }
}
