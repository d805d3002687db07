//! The three versions as lines, in which equal words have equal numbers.

use std::collections::HashMap;

/// Stands for the words of a line, without its ending.
pub(super) type TextId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineEnding {
    Lf,
    CrLf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineKind {
    Blank,
    /// A Markdown heading, such as `## Plans`.
    Heading,
    Plain,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    pub(super) text: TextId,
    pub(super) kind: LineKind,
    /// `None` for a last line without a newline.
    pub(super) ending: Option<LineEnding>,
    /// The nearest heading above it.
    pub(super) section: Option<TextId>,
}

/// One of the two changed versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Current,
    Incoming,
}

pub(super) struct MergeVersions<'a> {
    pub(super) base: Vec<Line>,
    pub(super) current: Vec<Line>,
    pub(super) incoming: Vec<Line>,
    /// By [`TextId`].
    words: Vec<&'a [u8]>,
}

impl<'a> MergeVersions<'a> {
    /// Splits the base, the current and the incoming text.
    pub(super) fn split(texts: [&'a [u8]; 3]) -> Self {
        let mut ids: HashMap<&[u8], TextId> = HashMap::new();
        let mut all_words = Vec::new();
        let [base, current, incoming] = texts.map(|bytes| {
            let mut lines = Vec::new();
            let mut section = None;
            for line in bytes.split_inclusive(|&byte| byte == b'\n') {
                let (words, ending) = without_ending(line);
                let text = *ids.entry(words).or_insert_with(|| {
                    all_words.push(words);
                    (all_words.len() - 1) as TextId
                });
                let kind = kind_of(words);
                lines.push(Line { text, kind, ending, section });
                if kind == LineKind::Heading {
                    section = Some(text);
                }
            }
            lines
        });
        Self { base, current, incoming, words: all_words }
    }

    pub(super) fn side(&self, side: Side) -> &[Line] {
        match side {
            Side::Current => &self.current,
            Side::Incoming => &self.incoming,
        }
    }

    pub(super) fn words(&self, text: TextId) -> &'a [u8] {
        self.words[text as usize]
    }

    /// Counts how often each text occurs among `lines`, by [`TextId`].
    pub(super) fn count(&self, lines: &[Line]) -> Vec<u32> {
        let mut counts = vec![0; self.words.len()];
        for line in lines {
            counts[line.text as usize] += 1;
        }
        counts
    }
}

/// Whether two runs of lines have the same words, whatever their endings.
pub(super) fn same_words(one: &[Line], other: &[Line]) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(a, b)| a.text == b.text)
}

fn without_ending(line: &[u8]) -> (&[u8], Option<LineEnding>) {
    match line {
        [words @ .., b'\r', b'\n'] => (words, Some(LineEnding::CrLf)),
        [words @ .., b'\n'] => (words, Some(LineEnding::Lf)),
        words => (words, None),
    }
}

fn kind_of(words: &[u8]) -> LineKind {
    let level = words.iter().take_while(|&&byte| byte == b'#').count();
    if words.trim_ascii().is_empty() {
        LineKind::Blank
    } else if (1..=6).contains(&level) && words.get(level) == Some(&b' ') {
        LineKind::Heading
    } else {
        LineKind::Plain
    }
}
