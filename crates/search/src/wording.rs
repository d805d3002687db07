//! Whether two short texts are about the same thing.

use std::collections::BTreeSet;

use crate::text::english::{Worth, worth};
use crate::text::{pieces, plain, term};

/// The terms of a short text that say what it is about.
pub struct Wording {
    terms: BTreeSet<String>,
    /// The first of them, which is most often its subject.
    subject: Option<String>,
}

impl Wording {
    /// That of `text`.
    pub fn of(text: &str) -> Self {
        let words = pieces(text).map(|piece| piece.of(text));
        let terms: Vec<_> = words.filter(|word| worth(&plain(word)) == Worth::Full).map(term).collect();
        Self { subject: terms.first().cloned(), terms: terms.into_iter().collect() }
    }

    /// How alike the two are, up to 1. `None` unless they share half of the shorter one's terms, or a third and their subject.
    pub fn closeness(&self, other: &Self) -> Option<f32> {
        let shared = self.terms.intersection(&other.terms).count();
        let shorter = self.terms.len().min(other.terms.len());
        let parts = if self.subject == other.subject { 3 } else { 2 };
        let is_close = shared > 0 && shared * parts >= shorter;
        is_close.then(|| 2.0 * shared as f32 / (self.terms.len() + other.terms.len()) as f32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_correction_is_close_and_another_subject_is_not() {
        let closeness = |one, other| Wording::of(one).closeness(&Wording::of(other));
        assert!(closeness("Deploys are on Tuesdays.", "We now deploy on Thursdays").is_some());
        assert!(closeness("The staging database listens on port 5433", "Staging database: port 6000").is_some());
        assert_eq!(closeness("Deploys are on Tuesdays.", "The tests are on the slow side"), None);
        assert_eq!(closeness("Staging runs Node 18.19", "Run the linter with flake8"), None);
        assert_eq!(closeness("", "the"), None);
    }
}
