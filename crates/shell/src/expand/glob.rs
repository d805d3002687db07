//! Replacing a pattern with the paths that match it.

use bstr::{BString, ByteSlice};

use super::fields::Field;
use crate::interpreter::Shell;
use crate::pattern::Pattern;
use crate::stop::{Result, unsupported};
use crate::{FolderEntry, Kind};

/// What stands between two slashes of a pattern.
enum GlobSegment {
    Plain(Vec<u8>),
    Wild(Pattern),
    /// `**`, under `globstar`.
    AnyDepth,
}

impl Shell {
    /// The sorted paths that `field` matches, or the field itself if it is no pattern or matches none.
    pub(super) fn glob(&mut self, field: Field) -> Result<Vec<BString>> {
        if !field.may_be_pattern || self.state.settings.noglob {
            return Ok(vec![field.text]);
        }
        let segments =
            field.pattern.split(|byte| *byte == b'/').map(|text| self.segment(text)).collect::<Result<Vec<_>>>()?;
        if segments.iter().all(|segment| matches!(segment, GlobSegment::Plain(_))) {
            return Ok(vec![field.text]);
        }
        if segments.iter().filter(|segment| matches!(segment, GlobSegment::AnyDepth)).count() > 1 {
            return Err(unsupported("a pattern with more than one `**`"));
        }
        let mut found = Vec::new();
        self.search(BString::default(), &segments, &mut found)?;
        found.sort();
        if found.is_empty() && !self.state.settings.nullglob {
            found.push(field.text);
        }
        Ok(found)
    }

    fn segment(&self, text: &[u8]) -> Result<GlobSegment> {
        if text == b"**" && self.state.settings.globstar {
            return Ok(GlobSegment::AnyDepth);
        }
        let pattern = Pattern::new(text)?;
        Ok(if pattern.is_plain() { GlobSegment::Plain(without_escapes(text)) } else { GlobSegment::Wild(pattern) })
    }

    /// Adds the matches of `segments` below `start`, which is empty or ends in a slash.
    fn search(&mut self, start: BString, segments: &[GlobSegment], found: &mut Vec<BString>) -> Result<()> {
        let Some((segment, rest)) = segments.split_first() else { return Ok(()) };
        let below = |name: &[u8], end: &str| BString::from([start.as_bytes(), name, end.as_bytes()].concat());
        match segment {
            GlobSegment::Plain(name) if rest.is_empty() => {
                let path = below(name, "");
                if self.lstat(&path).is_ok() {
                    found.push(path);
                }
            }
            GlobSegment::Plain(name) => self.search(below(name, "/"), rest, found)?,
            GlobSegment::Wild(pattern) => {
                for FolderEntry { name, stat } in self.visible_entries(&start, pattern.starts_with_dot()) {
                    self.expect_characters(name.as_bytes())?;
                    if !pattern.matches(name.as_bytes()) {
                        continue;
                    } else if rest.is_empty() {
                        found.push(below(name.as_bytes(), ""));
                    } else if matches!(stat.kind, Kind::Folder | Kind::Link) {
                        self.search(below(name.as_bytes(), "/"), rest, found)?;
                    }
                }
            }
            GlobSegment::AnyDepth => {
                if rest.is_empty() && self.stat(&start).is_ok() {
                    found.push(start.clone());
                }
                self.search_any_depth(start, rest, found)?;
            }
        }
        Ok(())
    }

    fn search_any_depth(&mut self, start: BString, rest: &[GlobSegment], found: &mut Vec<BString>) -> Result<()> {
        self.search(start.clone(), rest, found)?;
        for FolderEntry { name, stat } in self.visible_entries(&start, false) {
            let mut path = start.clone();
            path.extend_from_slice(name.as_bytes());
            if rest.is_empty() {
                found.push(path.clone());
            }
            path.push(b'/');
            if stat.is_folder() {
                self.search_any_depth(path, rest, found)?;
            } else if stat.kind == Kind::Link && !rest.is_empty() && self.stat(&path).is_ok() {
                // Bash looks into such a link or not by where the `**` stands.
                return Err(unsupported(format!("`**` over {path:.80}, which is a link to a folder")));
            }
        }
        Ok(())
    }

    /// A folder that cannot be listed matches nothing, as in bash. The host keeps its own record of a refusal.
    fn visible_entries(&mut self, start: &[u8], wants_hidden: bool) -> Vec<FolderEntry> {
        let shows_hidden = wants_hidden || self.state.settings.dotglob;
        let mut entries = self.list(if start.is_empty() { b"." } else { start }).unwrap_or_default();
        entries.retain(|entry| shows_hidden || !entry.name.starts_with('.'));
        entries
    }
}

fn without_escapes(text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    let mut bytes = text.iter();
    while let Some(&byte) = bytes.next() {
        plain.push(if byte == b'\\' { bytes.next().copied().unwrap_or(byte) } else { byte });
    }
    plain
}
