//! The simple glob: `*` and `**`, with every other character literal.
//!
//! Richer syntax was turned down because `?`, `[` and `{` are ordinary characters in people's note names.

use crate::{Error, ErrorCode, Result};

const MAX_PATTERN_BYTES: usize = 1024;

/// A pattern over `/`-separated paths.
///
/// `*` matches within one segment. `**` is a whole segment: `**/` matches zero or more folders, and a final `**`
/// everything below. Matching never backtracks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Glob {
    pattern: String,
    segments: Vec<String>,
}

impl Glob {
    /// Checks `pattern`, refusing a malformed one with `invalid_pattern`.
    pub fn new(pattern: &str) -> Result<Self> {
        let problem = if pattern.is_empty() {
            "is empty"
        } else if pattern.len() > MAX_PATTERN_BYTES {
            "is longer than 1,024 bytes"
        } else if pattern.contains(char::is_control) {
            "has a control character"
        } else if pattern.contains('\\') {
            "has a backslash"
        } else if pattern.split('/').any(|segment| segment.contains("**") && segment != "**") {
            "has `**` beside other characters"
        } else {
            let mut segments: Vec<String> = pattern.split('/').map(str::to_owned).collect();
            if segments.last().is_some_and(|last| last == "**") {
                segments.push("*".to_owned());
            }
            return Ok(Self { pattern: pattern.to_owned(), segments });
        };
        let shown: String = pattern.chars().take(80).collect();
        let hint = "use `*` within a name and `**` as a whole segment, as in notes/**/*.md";
        Err(Error::new(ErrorCode::InvalidPattern, format!("the pattern {shown:?} {problem}"), hint))
    }

    /// The pattern as it was given.
    pub fn as_str(&self) -> &str {
        &self.pattern
    }

    /// The text before the first star, with which every match starts.
    pub fn literal_prefix(&self) -> &str {
        self.pattern.split('*').next().unwrap_or_default()
    }

    /// Whether the whole of `path` matches.
    pub fn matches(&self, path: &str) -> bool {
        // The usual pattern for a whole folder needs no table.
        if let Some(folder) = self.pattern.strip_suffix("**").filter(|folder| !folder.contains('*')) {
            return path.starts_with(folder);
        }
        self.positions_after(path)[self.segments.len()]
    }

    /// Whether anything below `folder` could match, so that a walk can skip the rest.
    pub fn may_match_below(&self, folder: &str) -> bool {
        self.positions_after(folder)[..self.segments.len()].contains(&true)
    }

    /// For each position in the pattern, whether matching can stand there once it has consumed `path`.
    fn positions_after(&self, path: &str) -> Vec<bool> {
        let mut reached = vec![false; self.segments.len() + 1];
        reached[0] = true;
        self.skip_empty_folder_runs(&mut reached);
        for name in path.split('/') {
            reached[self.segments.len()] = false;
            for (position, segment) in self.segments.iter().enumerate().rev() {
                if reached[position] && segment != "**" {
                    reached[position] = false;
                    reached[position + 1] |= segment_matches(segment, name);
                }
            }
            self.skip_empty_folder_runs(&mut reached);
        }
        reached
    }

    fn skip_empty_folder_runs(&self, reached: &mut [bool]) {
        for (position, segment) in self.segments.iter().enumerate() {
            reached[position + 1] |= reached[position] && segment == "**";
        }
    }
}

fn segment_matches(segment: &str, name: &str) -> bool {
    let mut literals = segment.split('*');
    let Some(rest) = name.strip_prefix(literals.next().unwrap_or_default()) else {
        return false;
    };
    let Some(last) = literals.next_back() else {
        return rest.is_empty();
    };
    // Taking each literal at its first occurrence leaves the most room for those after it.
    literals.try_fold(rest, |rest, literal| Some(rest.split_once(literal)?.1)).is_some_and(|rest| rest.ends_with(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_match_and_everything_else_is_literal() {
        for (pattern, path, matches) in [
            ("*.md", "a.md", true),
            ("*.md", "d/a.md", false),
            ("**/*.md", "a.md", true),
            ("**/*.md", "d/e/a.md", true),
            ("core/**", "core/a/b.md", true),
            ("core/**", "core", false),
            ("core/**", "core2/a.md", false),
            ("a/**/**/b", "a/b", true),
            ("a/**/b/*", "a/b/b/b/c", true),
            ("a*b*a", "aba", true),
            ("ab*ba", "aba", false),
            ("[a]?{b}.md", "[a]?{b}.md", true),
            ("[a].md", "a.md", false),
            ("*", ".hidden", true),
        ] {
            assert_eq!(Glob::new(pattern).unwrap().matches(path), matches, "{pattern} on {path}");
        }
    }

    #[test]
    fn a_walk_can_skip_folders_that_cannot_match() {
        let glob = Glob::new("projects/*/index.md").unwrap();
        assert!(glob.may_match_below("projects") && glob.may_match_below("projects/a"));
        assert!(!glob.may_match_below("daily") && !glob.may_match_below("projects/a/b"));
        assert!(Glob::new("**").unwrap().may_match_below("a/b"));
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for pattern in ["", "a/***", "a**", "**b/c", "a\\b", "a\nb", &"a".repeat(1025)] {
            assert_eq!(Glob::new(pattern).unwrap_err().code(), ErrorCode::InvalidPattern, "{pattern}");
        }
    }
}
