//! A page of the manual, as its fenced blocks and the prose between them.

use std::fs;
use std::path::Path;

use crate::fixtures::files_below;

pub(super) const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub(super) struct Page {
    /// From the root of the repository.
    pub(super) path: String,
    pub(super) blocks: Vec<Block>,
    pub(super) prose: String,
}

pub(super) struct Block {
    pub(super) line: usize,
    pub(super) language: String,
    pub(super) text: String,
    /// Whether `<!-- not run: REASON -->` stands before it.
    pub(super) is_excused: bool,
}

impl Page {
    pub(super) fn all() -> Vec<Self> {
        let docs = files_below(&Path::new(ROOT).join("docs")).into_keys().map(|name| format!("docs/{name}"));
        let paths = docs.filter(|path| path.ends_with(".md")).chain(["README.md".into()]);
        paths.map(|path| Self::read(&path)).collect()
    }

    pub(super) fn read(path: &str) -> Self {
        Self::parse(path, &fs::read_to_string(Path::new(ROOT).join(path)).unwrap())
    }

    pub(super) fn parse(path: &str, text: &str) -> Self {
        let (mut blocks, mut prose) = (Vec::new(), String::new());
        let mut lines = text.lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            let Some(fence) = ["```", "~~~"].into_iter().find(|fence| line.trim_start().starts_with(fence)) else {
                prose += &format!("{line}\n");
                continue;
            };
            let before = prose.trim_end().lines().last().unwrap_or_default().trim();
            let reason = before.strip_prefix("<!-- not run:").and_then(|rest| rest.strip_suffix("-->"));
            let is_excused = reason.is_some_and(|reason| !reason.trim().is_empty());
            let inside = lines.by_ref().map(|(line, _)| line).take_while(|line| line.trim() != fence);
            let text = inside.map(|line| format!("{line}\n")).collect();
            blocks.push(Block { line: number, language: line.trim()[fence.len()..].into(), text, is_excused });
            // A mark does not reach past its block.
            prose += "(block)\n";
        }
        Self { path: path.into(), blocks, prose }
    }

    /// Its `code spans`, with line breaks as spaces.
    pub(super) fn spans(&self) -> Vec<String> {
        let in_paragraph =
            |text: &str| Vec::from_iter(text.split('`').skip(1).step_by(2).map(|it| it.replace('\n', " ")));
        self.prose.split("\n\n").flat_map(in_paragraph).collect()
    }

    /// The anchor that GitHub gives each heading.
    pub(super) fn anchors(&self) -> Vec<String> {
        let anchor = |line: &str| {
            let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            title.chars().filter(|it| it.is_alphanumeric() || "-_".contains(*it)).collect()
        };
        self.prose.lines().filter(|line| line.starts_with('#')).map(anchor).collect()
    }
}
