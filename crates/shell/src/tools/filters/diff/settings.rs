//! The options of `diff`.

use bstr::{BString, ByteSlice};

use super::text::{IgnoredSpace, Likeness};
use crate::bytes::decimal;
use crate::options::{Args, Syntax};
use crate::pattern::Pattern;
use crate::stop::Result;

pub(super) const OPTIONS: &str = "-u -U= --unified? -q,--brief -s,--report-identical-files -r,--recursive \
    -N,--new-file -x,--exclude= -w,--ignore-all-space -b,--ignore-space-change -Z,--ignore-trailing-space \
    -B,--ignore-blank-lines -i,--ignore-case --strip-trailing-cr -a,--text -d,--minimal -L,--label= --color?";

const DEFAULT_CONTEXT: usize = 3;

pub(super) struct DiffSettings {
    pub(super) args: Args,
    /// The words that are not operands.
    pub(super) option_words: Vec<BString>,
    /// The lines of context in the unified format. `None` for the normal format.
    pub(super) context: Option<usize>,
    pub(super) likeness: Likeness,
    pub(super) excluded: Vec<Pattern>,
}

impl DiffSettings {
    /// Parses the words of `diff`. It gets them as they were `typed`, since it repeats its options in its output.
    pub(super) fn parse(typed: &Args) -> Result<Self> {
        let words = &typed.operands;
        let args = typed.parse_again(Syntax::Anywhere, words)?;
        if args.operands.len() != 2 || args.count("-L") > 2 {
            return Err(args.refuse("without exactly two files"));
        }
        // The output is never a terminal, so only `always` would bring colour.
        if let Some(when) = args.values("--color").find(|when| !matches!(when.as_bytes(), b"never" | b"auto")) {
            return Err(args.refuse(format!("--color={when}")));
        }
        let mut option_words = Vec::new();
        for (index, word) in words.iter().enumerate() {
            let operands_seen = index - option_words.len();
            if !typed
                .parse_again(Syntax::Anywhere, &words[..=index])
                .is_ok_and(|start| start.operands.len() > operands_seen)
            {
                option_words.push(word.clone());
            }
        }
        let spaces = [("-w", IgnoredSpace::All), ("-b", IgnoredSpace::Amount), ("-Z", IgnoredSpace::Trailing)];
        let likeness = Likeness {
            ignored_space: spaces.iter().find(|(name, _)| args.has(name)).map_or(IgnoredSpace::Nothing, |it| it.1),
            ignores_case: args.has("-i"),
            ignores_blank_lines: args.has("-B"),
        };
        let excluded = args.values("-x").map(|text| Pattern::new(text)).collect::<Result<_>>()?;
        Ok(Self { option_words, context: context(&args)?, likeness, excluded, args })
    }
}

/// The most context that any option asks for.
fn context(args: &Args) -> Result<Option<usize>> {
    let mut most = None;
    for given in args.options.iter().filter(|given| matches!(given.name, "-u" | "-U" | "--unified")) {
        let lines = match &given.value {
            Some(text) => decimal(text).ok_or_else(|| args.refuse(format!("{} {text}", given.name)))?,
            None => DEFAULT_CONTEXT,
        };
        most = most.max(Some(lines));
    }
    Ok(most)
}
