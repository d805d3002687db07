//! A parsed pattern, and what can be told of it without a text.

use std::collections::BTreeMap;

use super::characters::{Assertion, CaseFolding, Hazard, Set, Unit};

/// How deeply the parts of a pattern may nest.
pub(super) const MAX_DEPTH: usize = 60;

pub(super) enum Node {
    Literal(Unit, CaseFolding),
    Set(Set),
    Look(Assertion),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat {
        inner: Box<Node>,
        least: usize,
        most: Option<usize>,
        is_lazy: bool,
    },
    Group(usize, Box<Node>),
    BackReference(usize, CaseFolding),
    /// Perl's `(?=...)` and its kin. `behind` is how many characters before the position `inner` starts.
    Around {
        inner: Box<Node>,
        behind: usize,
        is_negated: bool,
    },
    /// Perl's `(?>...)`.
    Atomic(Box<Node>),
    /// Perl's `\K`.
    Keep,
}

type LiteralRun = Vec<(Unit, CaseFolding)>;

impl Node {
    /// The one node of `nodes`, or else `combine` of them.
    pub(super) fn one_or(mut nodes: Vec<Self>, combine: fn(Vec<Self>) -> Self) -> Self {
        if nodes.len() == 1 { nodes.swap_remove(0) } else { combine(nodes) }
    }

    /// A choice in no order. Plain words share their starts, so that thousands of them cost little more than one.
    pub(super) fn any_of(nodes: Vec<Self>) -> Self {
        if nodes.len() == 1 {
            return Self::one_or(nodes, Self::Choice);
        }
        let mut words = Vec::new();
        let mut others = Vec::new();
        for node in nodes {
            match node.as_word() {
                Some(word) => words.push(word),
                None => others.push(node),
            }
        }
        others.push(Self::of_words(words.iter().map(Vec::as_slice).collect(), 0));
        Self::one_or(others, Self::Choice)
    }

    fn of_words(words: Vec<&[(Unit, CaseFolding)]>, depth: usize) -> Self {
        let spell =
            |word: &[(Unit, CaseFolding)]| Self::Sequence(word.iter().map(|it| Self::Literal(it.0, it.1)).collect());
        if words.len() == 1 || depth == MAX_DEPTH {
            return Self::one_or(words.into_iter().map(spell).collect(), Self::Choice);
        }
        let mut by_first = BTreeMap::<_, Vec<_>>::new();
        for word in words {
            by_first.entry(word.first().copied()).or_default().push(word.get(1..).unwrap_or_default());
        }
        let branch = |(first, rests)| match first {
            Some((unit, case)) => Self::Sequence(vec![Self::Literal(unit, case), Self::of_words(rests, depth + 1)]),
            None => Self::Sequence(Vec::new()),
        };
        Self::one_or(by_first.into_iter().map(branch).collect(), Self::Choice)
    }

    fn as_word(&self) -> Option<LiteralRun> {
        match self {
            Self::Literal(unit, case) => Some(vec![(*unit, *case)]),
            Self::Sequence(parts) => Some(parts.iter().map(Self::as_word).collect::<Option<Vec<_>>>()?.concat()),
            _ => None,
        }
    }

    pub(super) fn between(self, before: Assertion, after: Assertion) -> Self {
        Self::Sequence(vec![Self::Look(before), self, Self::Look(after)])
    }

    fn children(&self) -> &[Self] {
        match self {
            Self::Sequence(children) | Self::Choice(children) => children,
            Self::Repeat { inner, .. } | Self::Group(_, inner) | Self::Around { inner, .. } | Self::Atomic(inner) => {
                std::slice::from_ref(inner)
            }
            _ => &[],
        }
    }

    /// Whether it, or any part of it, passes `test`.
    pub(super) fn has(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.has(test))
    }

    /// How many parts it has once each count is written out.
    pub(super) fn size(&self) -> usize {
        let own = self.children().iter().map(Self::size).fold(1, usize::saturating_add);
        match self {
            Self::Repeat { least, most, .. } => own.saturating_mul(most.unwrap_or(least + 1)),
            _ => own,
        }
    }

    pub(super) fn may_be_empty(&self) -> bool {
        match self {
            Self::Literal(..) | Self::Set(_) => false,
            Self::Repeat { least: 0, .. } | Self::Around { .. } => true,
            Self::Choice(branches) => branches.iter().any(Self::may_be_empty),
            _ => self.children().iter().all(Self::may_be_empty),
        }
    }

    /// How many characters it matches, if that is always the same.
    pub(super) fn fixed_length(&self) -> Option<usize> {
        match self {
            Self::Literal(..) | Self::Set(_) => Some(1),
            Self::Look(_) | Self::Around { .. } => Some(0),
            Self::BackReference(..) | Self::Keep => None,
            Self::Repeat { inner, least, most, .. } if *most == Some(*least) => {
                inner.fixed_length()?.checked_mul(*least)
            }
            Self::Repeat { .. } => None,
            Self::Choice(branches) => {
                let length = branches.first()?.fixed_length()?;
                branches[1..].iter().all(|branch| branch.fixed_length() == Some(length)).then_some(length)
            }
            _ => self.children().iter().try_fold(0, |sum: usize, child| sum.checked_add(child.fixed_length()?)),
        }
    }

    /// Whether an automaton can match it.
    pub(super) fn is_regular(&self) -> bool {
        !self.has(&|node| matches!(node, Self::BackReference(..) | Self::Around { .. } | Self::Atomic(_)))
    }

    /// Whether it matches one string of bytes and no other.
    pub(super) fn is_plain_text(&self) -> bool {
        !self.has(&|node| !matches!(node, Self::Literal(_, CaseFolding::Exact) | Self::Sequence(_)))
    }

    /// Whether every way through it ends with a condition such as `$`.
    pub(super) fn ends_with_look(&self) -> bool {
        match self {
            Self::Look(_) => true,
            Self::Sequence(_) | Self::Group(..) => self.children().last().is_some_and(Self::ends_with_look),
            _ => false,
        }
    }

    /// Whether the C library is known to fill its groups by the rule that is followed here.
    pub(super) fn has_certain_groups(&self) -> bool {
        let has_reference = !self.is_regular();
        let is_doubtful = |node: &Self| match node {
            Self::Repeat { inner, .. } if has_reference => inner.has(&|it| matches!(it, Self::Group(..))),
            Self::Repeat { inner, most, .. } => *most != Some(1) && inner.may_be_empty(),
            _ => false,
        };
        !self.has(&is_doubtful)
    }

    /// The longest string of bytes that is plainly a part of every match.
    pub(super) fn required_bytes(&self) -> Vec<u8> {
        let mut runs = vec![Vec::new()];
        self.add_required_runs(&mut runs);
        runs.into_iter().max_by_key(Vec::len).unwrap_or_default()
    }

    fn add_required_runs(&self, runs: &mut Vec<Vec<u8>>) {
        match self {
            Self::Literal(unit, CaseFolding::Exact) => {
                if let Some(run) = runs.last_mut() {
                    unit.push_to(run);
                }
            }
            Self::Sequence(_) | Self::Group(..) => {
                for child in self.children() {
                    child.add_required_runs(runs);
                }
            }
            Self::Look(_) | Self::Keep => {}
            _ => runs.push(Vec::new()),
        }
    }

    /// What a text must not hold for this pattern to be matched against it.
    pub(super) fn hazards(&self, is_perl: bool, is_multiline: bool) -> Vec<Hazard> {
        let mut hazards = Vec::new();
        self.add_stray_bytes(&mut hazards);
        if is_perl && self.has(&|node| matches!(node, Self::Look(_) | Self::Around { .. })) {
            hazards.push(Hazard::Byte);
        }
        if !is_perl && !is_multiline && self.has_anchor_by_newline(false, false) {
            hazards.push(Hazard::Newline);
        }
        hazards
    }

    fn add_stray_bytes(&self, hazards: &mut Vec<Hazard>) {
        if let Self::Literal(Unit::Byte(byte), _) = self {
            hazards.push(Hazard::PartOfCharacter(*byte));
        }
        for child in self.children() {
            child.add_stray_bytes(hazards);
        }
    }

    /// Whether a match may hold a newline before a `^` or after a `$`, given whether it may before and after `self`.
    fn has_anchor_by_newline(&self, before: bool, after: bool) -> bool {
        match self {
            Self::Look(Assertion::Start) => before,
            Self::Look(Assertion::End) => after,
            Self::Sequence(parts) => {
                let first = parts.iter().position(Self::may_take_newline).unwrap_or(parts.len());
                let last = parts.iter().rposition(Self::may_take_newline).unwrap_or(0);
                let mut parts = parts.iter().enumerate();
                parts.any(|(index, part)| part.has_anchor_by_newline(before || index > first, after || index < last))
            }
            Self::Repeat { inner, most, .. } if *most != Some(1) && inner.may_take_newline() => {
                inner.has_anchor_by_newline(true, true)
            }
            _ => self.children().iter().any(|child| child.has_anchor_by_newline(before, after)),
        }
    }

    fn may_take_newline(&self) -> bool {
        const NEWLINE: Unit = Unit::Character('\n');
        self.has(&|node| match node {
            Self::Literal(unit, _) => *unit == NEWLINE,
            Self::Set(set) => set.holds(NEWLINE),
            _ => false,
        })
    }
}
