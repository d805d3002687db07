//! Finding files by name, and lines by their text.

use std::borrow::Cow;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde_json::{Value, json};
use soulfs_door::vfs::cancel::Cancellation;
use soulfs_door::vfs::{FileType, Found, GrepQuery, Step};
use soulfs_door::{Error, ErrorCode, Result};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::work::{Answer, Work};
use crate::reply::{left_out, one_line};

const DEFAULT_MATCHES: usize = 200;
const MOST_MATCHES: usize = 100_000;
/// JSON nested deeper than this is of no use to anyone, and would be a danger to the stack.
const TREE_DEPTH: usize = 200;
/// Nested braces are compiled by recursion, which this keeps within the stack.
const GLOB_BYTES: usize = 4096;

/// Globs with `?`, `[...]` and `{a,b}`, as the replaced server has them, matched whatever the Unicode form.
struct Globs(GlobSet);

fn in_nfc(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { Cow::Borrowed(text) } else { Cow::Owned(text.nfc().collect()) }
}

/// Refuses what other tools' globs can say and these cannot, since it would match nothing and pass for an answer.
fn check_grammar(pattern: &str) -> Result<()> {
    let start = pattern.trim_start_matches("**/");
    let is_group = |(open, _)| {
        let (before, inside) = (&pattern[..open], pattern[open..].split(')').next().unwrap_or_default());
        before.ends_with(['!', '+', '@']) || (before.ends_with(['*', '?']) && inside.contains('|'))
    };
    let (what, hint) = if start.starts_with('/') {
        ("starts with `/`", "write it from the folder that is searched, as in src/**/*.rs")
    } else if start.starts_with('!') {
        ("is negated", "name what is wanted; write \\! for the character itself")
    } else if pattern.match_indices('(').any(is_group) {
        ("has a group in round brackets", "write a choice as {a,b}, and \\( for the character itself")
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorCode::InvalidPattern, format!("the glob {start:.200} {what}"), hint))
}

impl Globs {
    fn new(patterns: impl IntoIterator<Item = String>) -> Result<Self> {
        let invalid = |cause: globset::Error| {
            Error::new(
                ErrorCode::InvalidPattern,
                format!("{:.300}", cause.to_string()),
                "write a glob such as **/*.{md,txt}",
            )
        };
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            if pattern.len() > GLOB_BYTES {
                let message = format!("the glob is longer than {GLOB_BYTES} bytes");
                return Err(Error::new(ErrorCode::InvalidPattern, message, "write a shorter one"));
            }
            check_grammar(&pattern)?;
            let pattern = in_nfc(pattern.strip_prefix("./").unwrap_or(&pattern));
            set.add(
                GlobBuilder::new(&pattern)
                    .literal_separator(true)
                    .empty_alternates(true)
                    .allow_unclosed_class(true)
                    .build()
                    .map_err(invalid)?,
            );
        }
        set.build().map(Self).map_err(invalid)
    }

    fn matches(&self, path: &str) -> bool {
        !self.0.is_empty() && self.0.is_match(&*in_nfc(path))
    }
}

/// Makes a walk skip whatever is left once its call is cancelled. The reply of such a call is never sent.
fn until_cancelled(select: impl Fn(&str, FileType) -> Step + Sync) -> impl Fn(&str, FileType) -> Step + Sync {
    let cancellation = Cancellation::current();
    move |path, kind| if cancellation.is_cancelled() { Step::Skip } else { select(path, kind) }
}

fn skipped(found: &Found) -> String {
    left_out(&[(found.denied, "denied"), (found.unreadable, "unreadable")])
}

pub(super) fn search_files(work: &mut Work<'_>) -> Answer {
    let (place, pattern): (_, String) = (work.place("path")?, work.args.required("pattern")?);
    let excluded = Globs::new(work.args.or_default::<Vec<String>>("excludePatterns")?)?;
    work.args.finish()?;
    let slashes = if pattern.contains("**") { usize::MAX } else { pattern.matches('/').count() };
    let wanted = Globs::new([pattern])?;
    let select = until_cancelled(|path, kind| match excluded.matches(path) {
        true => Step::Skip,
        false => Step::new(wanted.matches(path), kind == FileType::Directory && path.matches('/').count() < slashes),
    });
    let found = work.access.search(&work.resolve(&place)?, select)?;
    let paths: Vec<_> = found.entries.iter().map(|(path, _)| one_line(path)).collect();
    let (text, skipped) =
        (if paths.is_empty() { "No matches found".to_owned() } else { paths.join("\n") }, skipped(&found));
    let rest = format!("There are {} in all; narrow the path or the pattern to see the rest.", paths.len());
    Ok(work.budget.after(&skipped).fit(text, &rest) + &skipped)
}

pub(super) fn directory_tree(work: &mut Work<'_>) -> Answer {
    let place = work.place("path")?;
    // A plain name is left out at any depth.
    let at_any_depth = |pattern: String| if pattern.contains('*') { pattern } else { format!("**/{pattern}") };
    let excluded = Globs::new(work.args.or_default::<Vec<String>>("excludePatterns")?.into_iter().map(at_any_depth))?;
    work.args.finish()?;
    let select = until_cancelled(|path, _| if excluded.matches(path) { Step::Skip } else { Step::Take });
    let found = work.access.search(&place.absolute, select)?;
    // No entry takes fewer than 40 bytes, so these are more than fit.
    let shown = &found.entries[..found.entries.len().min(work.budget.bytes() / 40 + 1)];
    let (tree, skipped) = (Value::Array(nest(&mut shown.iter().peekable(), "", 0)?), skipped(&found));
    let rest = "For the rest, ask for one subfolder at a time, or leave some out with excludePatterns.";
    Ok(work.budget.after(&skipped).fit(format!("{tree:#}"), rest) + &skipped)
}

type FoundEntries<'a> = std::iter::Peekable<std::slice::Iter<'a, (String, FileType)>>;

/// Takes the entries that lie in the folder `inside`. A folder comes just before what it holds.
fn nest(entries: &mut FoundEntries<'_>, inside: &str, depth: usize) -> Result<Vec<Value>> {
    if depth > TREE_DEPTH {
        return Err(Error::new(
            ErrorCode::LimitExceeded,
            "the folders are nested more than 200 deep",
            "use search_files",
        ));
    }
    let mut nodes = Vec::new();
    while let Some((path, kind)) = entries.next_if(|(path, _)| path.starts_with(inside)) {
        let name = path.rsplit('/').next();
        nodes.push(match kind {
            FileType::Directory => {
                json!({ "name": name, "type": "directory", "children": nest(entries, &format!("{path}/"), depth + 1)? })
            }
            _ => json!({ "name": name, "type": "file" }),
        });
    }
    Ok(nodes)
}

pub(super) fn grep(work: &mut Work<'_>) -> Answer {
    let mut query = GrepQuery::regex(work.args.required::<String>("pattern")?);
    let root = work.args.optional::<String>("path")?.map(|path| work.namespace.absolute(&path)).transpose()?;
    let at_any_depth = |glob: String| if glob.contains('/') { glob } else { format!("**/{glob}") };
    let only = work.args.optional("glob")?.map(|glob| Globs::new([at_any_depth(glob)])).transpose()?;
    query.regex = !work.args.or_default::<bool>("literal")?;
    query.ignore_case = work.args.or_default("ignore_case")?;
    query.skip_ignored = !work.args.or_default::<bool>("include_ignored")?;
    query.max_matches = work.args.optional_from_one("max_matches")?.unwrap_or(DEFAULT_MATCHES).min(MOST_MATCHES);
    work.args.finish()?;
    // With no path the search starts at the top, but a glob is still meant from each mount.
    let folders = work.namespace.folders().iter().map(|folder| format!("{}/", folder.what.trim_matches('/')));
    let vaults = work.namespace.vaults().iter().map(|vault| format!("soul/{}/", vault.what));
    let starts: Vec<String> = if root.is_some() { Vec::new() } else { folders.chain(vaults).collect() };
    let is_wanted = |path: &str| {
        only.as_ref().is_none_or(|only| {
            starts.iter().filter_map(|start| path.strip_prefix(start)).chain([path]).any(|it| only.matches(it))
        })
    };
    let select =
        |path: &str, kind| if kind == FileType::Directory { Step::Enter } else { Step::new(is_wanted(path), false) };
    let result = work.access.grep_where(root.as_deref().unwrap_or("/"), &query, until_cancelled(select))?;

    let lines: Vec<_> =
        result.matches.iter().map(|it| format!("{}:{}:{}", one_line(&it.path), it.line, it.text)).collect();
    let mut notices = left_out(&[
        (result.ignored, "ignored by git, which include_ignored=true searches"),
        (result.not_text, "not text"),
        (result.denied, "denied"),
        (result.unreadable, "unreadable"),
    ]);
    if result.truncated {
        notices += &format!("\n[Truncated at {} matches. Narrow the search, or raise max_matches.]", lines.len());
    }
    let text = if lines.is_empty() { "No matches found".to_owned() } else { lines.join("\n") };
    Ok(work.budget.after(&notices).fit(text, "Narrow the path, the glob or the pattern to see the rest.") + &notices)
}
