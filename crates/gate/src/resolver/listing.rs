//! Listing the rules of a project with their sources.

use std::path::Path;

use soulfs_rules::{Rule, Verdict};
use soulfs_vfs::Result;

use super::Resolver;
use super::defaults::DefaultRule;
use crate::listing::ListedRule;
use crate::place::text;
use crate::policy::{Anchors, PolicyFile, USER_POLICY};

fn listed(source: &str, rule: &Rule, in_force: bool) -> ListedRule {
    let (source, verdict) = (source.to_owned(), rule.verdict.as_str());
    ListedRule { source, rule: rule.name.clone(), verdict, about: rule.reason.clone(), in_force }
}

impl Resolver {
    pub(crate) fn listing(&self, home: &Path) -> Result<Vec<ListedRule>> {
        let built_in = [&self.built_in.searched, &self.built_in.guarded].into_iter().flat_map(|rules| &rules.0);
        let mut all: Vec<_> = built_in.map(|rule| listed("built-in", rule, true)).collect();
        all.extend(DefaultRule::ALL.iter().filter(|_| self.defaults.is_some()).map(|rule| ListedRule {
            source: "default".to_owned(),
            rule: rule.full_name(),
            verdict: Verdict::Ask.as_str(),
            about: Some(rule.about.to_owned()),
            in_force: true,
        }));

        let has_own_file = self.has_project_rules();
        let projects = std::iter::successors(Some(self.project.clone()), |it| it.enclosing().filter(|_| has_own_file));
        let files = projects.map(|project| (project.policy_file(), Some(project)));
        for (path, project) in [(home.join(USER_POLICY), None)].into_iter().chain(files) {
            let anchors = Anchors::new(project.as_ref().unwrap_or(&self.project));
            let Some(file) = PolicyFile::read(&path, &anchors)? else { continue };
            let is_trusted = project.is_none_or(|it| it == self.project && self.settings.trusts(&it, &file));
            all.extend(file.default.iter().map(|rule| listed(&text(&path), rule, is_trusted)));
            let in_force = |rule: &Rule| is_trusted || rule.verdict >= Verdict::Ask;
            all.extend(file.rules.iter().map(|rule| listed(&text(&path), rule, in_force(rule))));
        }
        Ok(all)
    }
}
