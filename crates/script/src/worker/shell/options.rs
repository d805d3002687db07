//! The options that Bashkit's `cp` and `mv` take and ignore.

/// Without these, other files would be written than the script meant.
const SHORT: &str = "bilstTu";
const LONG: [&str; 9] = [
    "attributes-only",
    "backup",
    "interactive",
    "link",
    "no-target-directory",
    "parents",
    "symbolic-link",
    "target-directory",
    "update",
];

fn options(args: &[String]) -> impl Iterator<Item = &String> {
    args.iter().take_while(|arg| *arg != "--").filter(|arg| arg.starts_with('-'))
}

/// The first option whose loss would change what is written.
pub(super) fn first_ignored(args: &[String]) -> Option<String> {
    options(args).find_map(|arg| match arg.strip_prefix("--") {
        Some("update=none" | "update=all") => None,
        Some(long) => LONG.contains(&long.split('=').next()?).then(|| arg.clone()),
        None => arg.chars().find(|letter| SHORT.contains(*letter)).map(|letter| format!("-{letter}")),
    })
}

/// Of `-n` and `-f`, the last one counts.
pub(super) fn has_no_clobber(args: &[String]) -> bool {
    let choice = |arg: &String| match arg.strip_prefix("--") {
        Some("no-clobber" | "update=none") => Some(true),
        Some(long) => (long == "force").then_some(false),
        None => arg.chars().rfind(|it| matches!(it, 'n' | 'f')).map(|it| it == 'n'),
    };
    options(args).filter_map(choice).last() == Some(true)
}
