//! `grep`, in a folder or a vault.

use std::path::{Path, PathBuf};

use serde_json::json;
use soulfs_door::vfs::{GrepMatch, GrepQuery, GrepResult};
use soulfs_door::{Error, MountSpec, Namespace, NamespaceOptions, Result};

use crate::args::files::GrepArgs;
use crate::context::Context;
use crate::output::{self, lines};

pub(super) fn run(context: &Context, args: GrepArgs) -> Result<()> {
    let mut query = if args.fixed_strings { GrepQuery::literal(args.pattern) } else { GrepQuery::regex(args.pattern) };
    (query.ignore_case, query.skip_ignored) = (args.ignore_case, !args.no_ignore);
    query.max_matches = args.limit.unwrap_or(usize::MAX);
    let (result, why_denied) = match args.path.as_deref() {
        Some(url) if url.starts_with("soul:") => {
            let caller = context.caller()?.naming([url.to_owned()]);
            (context.door()?.open_for(caller).grep(url, &query)?, "that the policy keeps from this agent")
        }
        typed => (in_files(context, typed, &query)?, "of soulfs's own; search notes by their soul:// ids"),
    };
    let as_json = || {
        let matches: Vec<_> =
            result.matches.iter().map(|it| json!({ "path": it.path, "line": it.line, "text": it.text })).collect();
        let skipped = json!({
            "ignored": result.ignored, "not_text": result.not_text,
            "denied": result.denied, "unreadable": result.unreadable,
        });
        json!({ "matches": matches, "truncated": result.truncated, "skipped": skipped })
    };
    let line = |it: &GrepMatch| format!("{}:{}:{}", output::one_line(&it.path), it.line, it.text);
    context.out.result(as_json, || lines(&result.matches, line))?;
    let notices = [
        (result.ignored, "ignored by git; --no-ignore searches them"),
        (result.not_text, "that may match but are not text"),
        (result.denied, why_denied),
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

/// Searches a host file or folder. Files are named from the path as it was `typed`, as grep names them.
fn in_files(context: &Context, typed: Option<&str>, query: &GrepQuery) -> Result<GrepResult> {
    let path = Path::new(typed.unwrap_or("."));
    let real = path.canonicalize().map_err(|cause| Error::io(format!("search {}", path.display()), &cause))?;
    let mut mounts = NamespaceOptions::default();
    mounts.skip_policy = true;
    mounts.folders.push(MountSpec::new(project_of(&real), true));
    let (root, namespace) =
        (real.to_string_lossy(), Namespace::open(&context.home_or_none(), &context.door_options(), &mounts)?);
    let mut result = namespace.acquire("grep")?.grep(&root, query)?;
    for found in &mut result.matches {
        let Some(below) = found.path.strip_prefix(&*root).map(|rest| rest.trim_start_matches('/')) else { continue };
        found.path = match typed {
            Some(file) if below.is_empty() => file.to_owned(),
            Some(folder) => format!("{}/{below}", folder.trim_end_matches('/')),
            None => below.to_owned(),
        };
    }
    Ok(result)
}

/// The repository that holds `path`, whose `.gitignore` files bear on it, or else its own folder.
fn project_of(path: &Path) -> PathBuf {
    let folders = || path.ancestors().filter(|folder| folder.is_dir());
    folders().find(|folder| folder.join(".git").exists()).or_else(|| folders().next()).unwrap_or(path).to_owned()
}
