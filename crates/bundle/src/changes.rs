//! What has changed between two bundles, for a conversation that has the older one.

use similar::{ChangeTag, TextDiff};

/// The lines that `newer` has gained and lost, marked `+` and `-`, each run under the title of its part.
pub fn changes_between(older: &str, newer: &str) -> String {
    let (older, newer) = (parts_of(older), parts_of(newer));
    let mut text = String::new();
    for (title, now) in &newer {
        let before = older.iter().find(|(other, _)| other == title).map(|(_, body)| body.as_str());
        if before != Some(now) {
            text += &format!("\n{title}\n{}", changed_lines(before.unwrap_or_default(), now));
        }
    }
    for (title, _) in older.iter().filter(|(title, _)| newer.iter().all(|(other, _)| other != title)) {
        text += &format!("\n{title}\nThis is no longer part of your identity.\n");
    }
    text
}

/// The header and each note, with the line that starts it. A line in a note that repeats a title starts nothing.
fn parts_of(bundle: &str) -> Vec<(&str, String)> {
    let mut parts = vec![("===== The header =====", String::new())];
    for line in bundle.lines() {
        let is_title = line.starts_with("===== ") && line.ends_with(" =====");
        if is_title && parts.iter().all(|(title, _)| *title != line) {
            parts.push((line, String::new()));
        } else if let Some((_, body)) = parts.last_mut().filter(|_| !line.trim().is_empty()) {
            body.extend([line, "\n"]);
        }
    }
    parts
}

fn changed_lines(before: &str, now: &str) -> String {
    // Past this time the diff is still right, only longer than it need be.
    let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(before, now);
    let changes = diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Equal);
    changes.map(|change| format!("{} {}", change.tag(), change.value())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_differs_is_told() {
        let older = "Head\n\n===== a =====\n\nKept\nOld\n\n===== b =====\n\nGone\n\n===== c =====\n\nSame\n";
        let newer = "Head\n\n===== a =====\n\nKept\nNew\n\n===== c =====\n\nSame\n\n===== d =====\n\nFresh\n";
        assert_eq!(
            changes_between(older, newer),
            "\n===== a =====\n- Old\n+ New\n\n===== d =====\n+ Fresh\n\n===== b =====\nThis is no longer part of your identity.\n"
        );
        assert_eq!(changes_between(older, older), "");
    }
}
