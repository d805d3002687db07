//! Listing folders and describing files.

use std::time::SystemTime;

use soulfs_door::vfs::{DirEntry, FileType};
use unicode_normalization::UnicodeNormalization;

use super::work::{Answer, Work};
use crate::reply::{left_out, one_line};

const FOR_THE_REST: &str = "For the rest, call search_files with a narrower pattern, such as n*.";

fn is_folder(entry: &DirEntry) -> bool {
    entry.stat.kind == FileType::Directory
}

fn label(entry: &DirEntry) -> &'static str {
    if is_folder(entry) { "[DIR]" } else { "[FILE]" }
}

pub(super) fn list_directory(work: &mut Work<'_>) -> Answer {
    let place = work.place("path")?;
    work.args.finish()?;
    let listing = work.access.list(&place.absolute)?;
    let lines: Vec<_> =
        listing.entries.iter().map(|entry| format!("{} {}", label(entry), one_line(&entry.name))).collect();
    let denied = left_out(&[(listing.denied, "denied")]);
    Ok(work.budget.after(&denied).fit(lines.join("\n"), FOR_THE_REST) + &denied)
}

pub(super) fn list_directory_with_sizes(work: &mut Work<'_>) -> Answer {
    let (place, order) = (work.place("path")?, work.args.optional::<String>("sortBy")?);
    work.args.finish()?;
    let mut listing = work.access.list(&place.absolute)?;
    // A link has its target's size, if that can be reached.
    for link in listing.entries.iter_mut().filter(|entry| entry.stat.kind == FileType::Symlink) {
        link.stat.size = work.access.stat(&format!("{}/{}", place.absolute, link.name)).map_or(0, |stat| stat.size);
    }
    match order.as_deref() {
        None | Some("name") => listing.entries.sort_by_cached_key(|entry| dictionary_key(&entry.name)),
        Some("size") => listing.entries.sort_by_key(|entry| std::cmp::Reverse(entry.stat.size)),
        Some(_) => return Err(work.args.wrong("`sortBy` is \"name\" or \"size\"")),
    }
    let line = |entry: &DirEntry| {
        let size = if is_folder(entry) { String::new() } else { format!("{:>10}", size_in_words(entry.stat.size)) };
        format!("{} {:30} {size}\n", label(entry), one_line(&entry.name))
    };
    let (folders, files): (Vec<_>, Vec<_>) = listing.entries.iter().partition(|entry| is_folder(entry));
    let summary = format!(
        "\nTotal: {} files, {} directories\nCombined size: {}{}",
        files.len(),
        folders.len(),
        size_in_words(files.iter().map(|entry| entry.stat.size).fold(0, u64::saturating_add)),
        left_out(&[(listing.denied, "denied")])
    );
    Ok(work.budget.after(&summary).fit(listing.entries.iter().map(line).collect(), FOR_THE_REST) + &summary)
}

/// Close to the Unicode collation that the replaced server sorts by: punctuation, digits, then letters whatever their
/// accents and case.
fn dictionary_key(name: &str) -> (Vec<u32>, String, Vec<bool>) {
    const PUNCTUATION: &str = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
    let rank = |c: char| PUNCTUATION.find(c).map_or(c as u32 + 0x100, |position| position as u32);
    let lower: String = name.nfd().flat_map(char::to_lowercase).collect();
    let letters = lower.chars().filter(|&c| !unicode_normalization::char::is_combining_mark(c)).map(rank).collect();
    (letters, lower, name.chars().map(char::is_uppercase).collect())
}

fn size_in_words(bytes: u64) -> String {
    match bytes.checked_ilog(1024).unwrap_or(0).min(4) {
        0 => format!("{bytes} B"),
        power => {
            let hundredths = (bytes as f64 / 1024_f64.powi(power as i32) * 100.0).round();
            format!("{:.2} {}", hundredths / 100.0, ["KB", "MB", "GB", "TB"][power as usize - 1])
        }
    }
}

pub(super) fn get_file_info(work: &mut Work<'_>) -> Answer {
    let place = work.place("path")?;
    work.args.finish()?;
    let stat = work.access.stat(&place.absolute)?;
    let date = |time: Option<SystemTime>| {
        let time = jiff::Timestamp::try_from(time?).ok()?;
        Some(time.strftime("%a %b %d %Y %H:%M:%S GMT+0000 (Coordinated Universal Time)").to_string())
    };
    let facts = [
        ("size", Some(stat.size.to_string())),
        ("created", date(stat.created)),
        ("modified", date(stat.modified)),
        ("accessed", date(stat.accessed)),
        ("isDirectory", Some((stat.kind == FileType::Directory).to_string())),
        ("isFile", Some((stat.kind == FileType::File).to_string())),
        ("permissions", stat.mode.map(|mode| format!("{:03o}", mode & 0o777))),
    ];
    Ok(facts.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?))).collect::<Vec<_>>().join("\n"))
}

pub(super) fn list_allowed_directories(work: &Work<'_>) -> String {
    let folders = work.namespace.folders().iter().map(|folder| (folder.what.clone(), folder.read_only));
    let vaults = work.namespace.vaults().iter().map(|vault| (format!("soul://{}", vault.what), vault.read_only));
    let line = |(name, read_only)| if read_only { format!("{name} (read-only)") } else { name };
    format!("Allowed directories:\n{}", folders.chain(vaults).map(line).collect::<Vec<_>>().join("\n"))
}
