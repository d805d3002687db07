//! `grep`, in a folder or a vault.

use std::path::{Path, PathBuf};

use serde_json::json;
use soulfs_door::vfs::{FileType, GrepMatch, GrepQuery};
use soulfs_door::{Error, MountSpec, Namespace, NamespaceOptions, Result, VaultName};

use super::files::home_for;
use crate::args::files::GrepArgs;
use crate::context::Context;
use crate::output::{self, lines};

pub(super) fn run(context: &Context, args: GrepArgs) -> Result<()> {
    let mut mounts = NamespaceOptions::default();
    mounts.skip_policy = true;
    let root = match args.path.as_deref() {
        Some(id) if id.starts_with("soul:") => {
            mounts.vaults.push(MountSpec::new(VaultName::split_url(id)?.0, true));
            id.to_owned()
        }
        path => {
            let path = Path::new(path.unwrap_or("."));
            let real = path.canonicalize().map_err(|cause| Error::io(format!("search {}", path.display()), &cause))?;
            mounts.folders.push(MountSpec::new(project_of(&real), true));
            real.to_string_lossy().into_owned()
        }
    };
    let mut query = if args.fixed_strings { GrepQuery::literal(args.pattern) } else { GrepQuery::regex(args.pattern) };
    (query.ignore_case, query.skip_ignored) = (args.ignore_case, !args.no_ignore);
    query.max_matches = args.limit.unwrap_or(usize::MAX);
    let access = Namespace::open(&home_for(context, &mounts)?, &context.door_options(), &mounts)?.acquire("grep")?;
    let result = access.grep(&root, &query)?;

    // Files are shown from the path as it was typed, as grep shows them.
    let is_folder = access.stat(&root)?.kind == FileType::Directory;
    let shown =
        |found: &GrepMatch| match (&args.path, found.path.strip_prefix(&root).filter(|_| mounts.vaults.is_empty())) {
            (Some(typed), Some(rest)) if is_folder => {
                format!("{}/{}", typed.trim_end_matches('/'), rest.trim_start_matches('/'))
            }
            (Some(typed), Some(_)) => typed.clone(),
            (None, Some(rest)) => rest.trim_start_matches('/').to_owned(),
            (_, None) => found.path.clone(),
        };
    let as_json = || {
        let matches: Vec<_> =
            result.matches.iter().map(|it| json!({ "path": shown(it), "line": it.line, "text": it.text })).collect();
        let skipped = json!({ "ignored": result.ignored, "not_text": result.not_text, "denied": result.denied, "unreadable": result.unreadable });
        json!({ "matches": matches, "truncated": result.truncated, "skipped": skipped })
    };
    context.out.result(as_json, || {
        lines(&result.matches, |it| format!("{}:{}:{}", output::one_line(&shown(it)), it.line, it.text))
    })?;
    let notices = [
        (result.ignored, "ignored by git; --no-ignore searches them"),
        (result.not_text, "that may match but are not text"),
        (result.denied, "of soulfs's own; search notes by their soul:// ids"),
        (result.unreadable, "that cannot be read"),
    ];
    for (count, why) in notices.into_iter().filter(|(count, _)| *count > 0 && !context.out.json) {
        output::tell(&format!("skipped {count} {why}"));
    }
    if result.truncated && !context.out.json {
        output::tell("there are more matches than --limit");
    }
    Ok(())
}

/// The repository that holds `path`, whose `.gitignore` files bear on it, or else its own folder.
fn project_of(path: &Path) -> PathBuf {
    let folders = || path.ancestors().filter(|folder| folder.is_dir());
    folders().find(|folder| folder.join(".git").exists()).or_else(|| folders().next()).unwrap_or(path).to_owned()
}
