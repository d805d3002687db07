//! Regular expressions, on ripgrep's libraries.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};
use soulfs_vfs::backend::Matcher;
use soulfs_vfs::{Error, ErrorCode, GrepQuery, GrepResult, Result};

/// A larger file is streamed.
const WHOLE_BYTES: u64 = 4 << 20;
/// The longest line that a streamed file may have.
const LINE_BYTES: usize = 64 << 20;

/// Compiles a query with ripgrep's regex engine. Give it to a namespace's builder for the backends that have none.
pub fn regex_engine(query: &GrepQuery) -> Result<Arc<dyn Matcher>> {
    Ok(Arc::new(Regex::new(query)?))
}

struct Regex(RegexMatcher);

impl Regex {
    fn new(query: &GrepQuery) -> Result<Self> {
        let mut builder = RegexMatcherBuilder::new();
        builder
            .case_insensitive(query.ignore_case)
            .fixed_strings(!query.regex)
            .size_limit(32 << 20)
            .dfa_size_limit(8 << 20);
        builder.multi_line(true).crlf(true).line_terminator(Some(b'\n'));
        builder.build(&query.pattern).map(Self).map_err(|cause| {
            let hint = "escape `( ) [ ] { } . * + ? | ^ $ \\` with a backslash, or search for it as a literal";
            Error::new(ErrorCode::InvalidPattern, format!("{:.1000}", cause.to_string()), hint)
        })
    }
}

impl Matcher for Regex {
    fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        grep_matcher::Matcher::find(&self.0, text).ok()?.map(|found| found.start()..found.end())
    }
}

pub(crate) struct FileSearch<'q> {
    query: &'q GrepQuery,
    regex: Regex,
}

impl<'q> FileSearch<'q> {
    pub(crate) fn new(query: &'q GrepQuery) -> Result<Self> {
        Ok(Self { query, regex: Regex::new(query)? })
    }

    pub(crate) fn file(&self, file: File, path: &str, buffer: &mut Vec<u8>, result: &mut GrepResult) -> io::Result<()> {
        buffer.clear();
        buffer.reserve(64 << 10);
        if (&file).take(WHOLE_BYTES).read_to_end(buffer)? < WHOLE_BYTES as usize {
            result.search(path, buffer, &self.regex, self.query);
            return Ok(());
        }
        let mut sink = LineSink { search: self, path, found: GrepResult::default() };
        let mut builder = SearcherBuilder::new();
        builder.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(LINE_BYTES));
        builder.build().search_reader(&self.regex.0, buffer.chain(file), &mut sink)?;
        if sink.found.not_text > 0 {
            sink.found.matches.clear();
        }
        result.absorb(sink.found);
        result.bound(self.query);
        Ok(())
    }
}

struct LineSink<'a> {
    search: &'a FileSearch<'a>,
    path: &'a str,
    found: GrepResult,
}

impl Sink for LineSink<'_> {
    type Error = io::Error;

    fn matched(&mut self, searcher: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        let Ok(text) = str::from_utf8(line.bytes()) else { return self.binary_data(searcher, 0) };
        let at = self.search.regex.find(line.bytes()).map_or(0, |found| found.start);
        self.found.add(self.path, line.line_number().unwrap_or_default(), text, at);
        Ok(self.found.matches.len() <= self.search.query.max_matches)
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.found.not_text = 1;
        Ok(false)
    }
}
