//! What the rules say of the files that a recursive call reaches below a folder.

use std::path::Path;

use soulfs_rules::{Rule, Text, Verdict};

use super::look::{Look, MAX_ENTRIES, Reached, Takes};
use super::{Inquiry, Resolver};
use crate::finding::{Finding, Subject};
use crate::intent::{Access, Filter, Reach};
use crate::place::NOTES;

impl Resolver {
    /// Notes in `inquiry` the objections to what lies below the path of `subject`.
    pub(super) fn judge_below(&self, subject: &Subject, access: Access, reach: &Reach, inquiry: &mut Inquiry<'_>) {
        let Some(real) = subject.values.last().filter(|real| !real.starts_with(NOTES)) else { return };
        self.judge_folder(&subject.values, subject, access, reach, inquiry);
        if let Some((home, depth)) = self.aliases.home_below(real)
            && let Some(reach) = reach.at_depth(depth)
        {
            self.judge_folder(&[home], subject, access, &reach, inquiry);
        }
    }

    fn judge_folder(
        &self,
        spellings: &[String],
        subject: &Subject,
        access: Access,
        reach: &Reach,
        inquiry: &mut Inquiry<'_>,
    ) {
        let is_above_store = spellings.iter().any(|folder| self.built_in.fence.may_match_below(&Text::new(folder)));
        if is_above_store && reach.filter().is_none_or(Filter::leaves_nothing_out) {
            return inquiry.findings.push(fenced(subject));
        }
        let is_denied = inquiry.findings.iter().any(|finding| finding.verdict == Verdict::Deny);
        let (Some(filter), Some(real), false) = (reach.filter(), spellings.last(), is_denied) else { return };
        let takes = match (reach, access) {
            (Reach::Names(_), _) => Takes::Names,
            (_, Access::Remove) => Takes::Entries,
            _ => Takes::Files,
        };
        let mut sets = vec![&self.built_in.searched];
        if takes != Takes::Names {
            sets.extend([&self.rules, &self.untrusted]);
        }
        if access.is_change() && !filter.keeps_contents {
            sets.push(&self.built_in.guarded);
        }
        let rules = sets.into_iter().flat_map(|rules| rules.on(subject.surface, inquiry.source));
        let mut rules: Vec<_> = rules.filter(|rule| rule.verdict >= Verdict::Ask).collect();
        let entries_seen = inquiry.entries_seen.get_or_insert_default();
        let look = Look { folder: Path::new(real), spellings, filter, takes, entries_seen };
        // A yes sets aside only the rules that the question named, so each rule that is reached gets a finding.
        loop {
            match look.find(&rules) {
                Reached::Nothing => return,
                Reached::TooMany => return inquiry.findings.push(too_many(subject, filter)),
                Reached::Match(_, reached) if self.built_in.fence.matches(&Text::new(&reached)) => {
                    return inquiry.findings.push(fenced(subject));
                }
                Reached::Match(rule, reached) => {
                    let finding = reaching(rule, subject, reached, access);
                    let is_final = finding.verdict == Verdict::Deny;
                    inquiry.findings.push(finding);
                    if is_final {
                        return;
                    }
                    rules.retain(|other| !std::ptr::eq(*other, rule));
                }
            }
        }
    }
}

/// It does not name what was reached, which may be a note that the agent is denied.
fn fenced(subject: &Subject) -> Finding {
    let why = "that would reach the folder where soulfs keeps notes. Name a narrower folder, or leave that one out; to \
               search notes, use `soulfs grep PATTERN soul://VAULT`";
    Finding::built_in(Verdict::Deny, "fence", why, subject.clone())
}

pub(super) fn too_many(subject: &Subject, filter: &Filter) -> Finding {
    let (extent, advice) = match filter.git {
        Some(_) => ("more commits or files than git lists in time".to_owned(), "A path or `-n` may need no approval"),
        None => (format!("more than {MAX_ENTRIES} entries"), "A narrower folder may need no approval"),
    };
    let why = format!("it reaches {extent}, too many to check for protected files");
    let finding = Finding::built_in(Verdict::Ask, "large folder", why, subject.clone());
    Finding { may_reach_denied: true, advice: Some(advice), ..finding }
}

/// What `rule` says of a recursive call that would reach the file `reached`. A read only asks, and then a yes is for
/// that very call.
fn reaching(rule: &Rule, subject: &Subject, reached: String, access: Access) -> Finding {
    let mut finding = Finding::by(rule, Subject { reached: Some(reached), ..subject.clone() });
    finding.advice = Some("To go on without it, leave that out or name a narrower folder");
    if !access.is_change() && !rule.is_built_in {
        finding.verdict = Verdict::Ask;
    }
    finding
}
